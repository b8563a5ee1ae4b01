//! Which files hold secrets, by their names.

use crate::paths::{AbsPath, Anchor};
use crate::syntax::stars;

/// How readily a value in a file is taken for a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holding {
    /// An env file: whatever does not look like a plain setting.
    Settings,
    /// A key or a login: whatever is not known to be a plain setting.
    Credentials,
    /// Such a file is often harmless: only what looks like a secret.
    Perhaps,
}

// Globs on a file's name, with spaces between them.
const ENV_FILES: &str = ".env .env.* .env-* *.env .dev.vars";
const SSH_KEYS: &str = "id_rsa id_ecdsa id_ed25519";
const IN_PROJECT: &str = "*.pem *.key *.p12 *.pfx credentials.json secrets.json secrets.y*ml secrets.toml";
const BY_CONTENT: &str = ".envrc .envrc.* *.tfvars *.tfvars.json *.tfstate *.tfstate.backup .npmrc .yarnrc.yml .pypirc \
    .netrc .pgpass .git-credentials *mcp.json mcp_*.json settings.local.json local.settings.json *service*account*.json *service*Account*.json kubeconfig secrets.*sh \
    credentials.*sh client_secret*.json";
const CERTIFICATES: &str = "*cert.pem *chain.pem *pub.pem *public.pem ca.pem *bundle.pem";
const TEMPLATES: &str = "*.env*.example* *.env*.sample* *.env*.template* *.env*.tmpl* *.env*.tpl* *.env*.dist* \
    *.env*.defaults* *.env*.schema* *example.env *sample.env *template.env .env-example .env-sample .env-template \
    .env*.ts .env*.md";
/// In these, `secrets.json` holds the words of a page about secrets.
const TRANSLATIONS: &str = "locales locale i18n translations";
/// Folders that packages are installed in. One named `.env` is a Python environment.
const PACKAGE_FOLDERS: &str = "node_modules site-packages .env";

// Paths from the home. A folder stands for all that it holds.
const IN_HOME: &str = ".ssh .aws .azure .gnupg .netrc .npmrc .pypirc .pgpass .my.cnf .git-credentials .vault-token \
    .kube/config .docker/config.json .config/gcloud .config/gh/hosts.yml .cargo/credentials.toml \
    .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .cache/huggingface/token .gem/credentials \
    .config/sops/age .local/share/opencode/auth.json .local/share/opencode/mcp-auth.json";
const IN_HOME_BY_CONTENT: &str = ".bashrc .bash_profile .profile .zshrc .zshenv .zprofile .config/fish/config.fish \
    .gitconfig .m2/settings.xml .gradle/gradle.properties .terraformrc .terraform.d/credentials.tfrc.json .ssh/config .aws/config \
    .bash_history .zsh_history .config/pip/pip.conf .pip/pip.conf .claude.json .claude/settings.json .codex/config.toml \
    .gemini/settings.json .kaggle/kaggle.json .databrickscfg .s3cfg .config/rclone/rclone.conf .config/doctl/config.yaml \
    .config/glab-cli/config.yml .config/stripe/config.toml .fly/config.yml .pulumi/credentials.json \
    .config/opencode/opencode.json .config/opencode/opencode.jsonc";
/// Globs on what may be read in those folders, though not changed.
const PUBLIC_IN_HOME: &str = ".ssh/*.pub .ssh/known_hosts* .ssh/authorized_keys";
/// The logins whose values are known on every call.
const LOGINS: &str = ".aws/credentials .netrc .npmrc .pypirc .pgpass .git-credentials .vault-token .config/gh/hosts.yml \
    .docker/config.json .cargo/credentials.toml .cache/huggingface/token .ssh/id_rsa .ssh/id_ecdsa .ssh/id_ed25519";

fn fits(globs: &str, name: &str) -> bool {
    globs.split(' ').any(|glob| stars::fits(glob, name))
}

fn is_among(paths: &str, below: &str) -> bool {
    paths.split(' ').any(|path| below.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
}

/// A quick test, which every secret file outside the home's folders passes.
pub fn may_be_secret(name: &str) -> bool {
    const ENDS: &str = "pem key p12 pfx env tfvars tfstate backup";
    let holds = |part: &&str| name.as_bytes().windows(part.len()).any(|run| run.eq_ignore_ascii_case(part.as_bytes()));
    let end = name.rsplit('.').next().unwrap_or_default();
    name.starts_with('.')
        || end.len() == name.len()
        || ENDS.split(' ').any(|known| known.eq_ignore_ascii_case(end))
        || (end.ends_with("ml") || end.ends_with("sh") || end.eq_ignore_ascii_case("json"))
            && ["secret", "credentials", "auth", "account", "settings", "tfvars", "mcp"].iter().any(holds)
}

pub(super) fn is_package_folder(name: &str) -> bool {
    PACKAGE_FOLDERS.split(' ').any(|folder| folder == name)
}

/// What a file of this name holds, wherever it lies.
pub fn holding_by_name(name: &str) -> Option<Holding> {
    Some(match name {
        _ if !may_be_secret(name) || fits(TEMPLATES, name) => return None,
        _ if fits(ENV_FILES, name) => Holding::Settings,
        _ if fits(SSH_KEYS, name) => Holding::Credentials,
        _ if fits(BY_CONTENT, name) || fits(IN_PROJECT, name) => Holding::Perhaps,
        _ => return None,
    })
}

/// What the file at a path of this machine holds, if it may hold secrets.
pub(super) fn holding_of(path: &AbsPath, project: &Anchor) -> Option<Holding> {
    let style = project.disk.style;
    let folded = |text: &str| if style.folds_case() { text.to_lowercase() } else { text.to_owned() };
    let is_composers = |folder: AbsPath| project.disk.kind(&folder.child("composer.json")).is_some();
    match project.disk.home.as_ref().and_then(|home| path.below(home, style)).filter(|below| below.starts_with('.')) {
        Some(below) if fits(PUBLIC_IN_HOME, &folded(below)) => return None,
        Some(below) if is_among(IN_HOME_BY_CONTENT, &folded(below)) => return Some(Holding::Perhaps),
        Some(below) if is_among(IN_HOME, &folded(below)) => return Some(Holding::Credentials),
        _ if path.as_str().ends_with("/.git/config") => return Some(Holding::Perhaps),
        // Elsewhere, a file of this name mostly holds the words of a login page.
        _ if path.name() == "auth.json" && path.parent().is_some_and(is_composers) => return Some(Holding::Perhaps),
        _ => {}
    }
    let name = folded(Some(path.name()).filter(|name| may_be_secret(name))?);
    let holding = holding_by_name(&name).filter(|_| !path.as_str().rsplit('/').skip(1).any(is_package_folder))?;
    if name.starts_with("secrets.")
        && project.relative(path).is_some_and(|below| below.split('/').any(|folder| fits(TRANSLATIONS, folder)))
    {
        return None;
    }
    let is_own_key = fits(IN_PROJECT, &name) && !fits(CERTIFICATES, &name) && project.relative(path).is_some();
    Some(if is_own_key { Holding::Credentials } else { holding })
}

/// The same for a path on another machine, where the content cannot tell.
pub fn is_secret_elsewhere(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let mut ends = std::iter::once(path).chain(path.match_indices('/').map(|(slash, _)| &path[slash + 1..]));
    let is_login =
        |end: &str| is_among(IN_HOME, end) && !fits(PUBLIC_IN_HOME, end) && !is_among(IN_HOME_BY_CONTENT, end);
    holding_by_name(name).is_some() && !fits(CERTIFICATES, name)
        || path.contains("/run/secrets/")
        || path.len() < 4096 && ends.any(is_login)
}

pub(super) fn is_guarded(path: &AbsPath, project: &Anchor) -> bool {
    let disk = &project.disk;
    let in_home = disk.home.as_ref().and_then(|home| path.below(home, disk.style));
    in_home.is_some_and(|below| is_among(IN_HOME, &below.to_lowercase()))
        || holding_of(path, project).is_some_and(|holding| holding != Holding::Perhaps)
}

/// Path patterns for the files that are secret by their names.
pub fn patterns() -> Vec<String> {
    let each = |start: &'static str, list: &'static str| list.split(' ').map(move |item| format!("{start}{item}"));
    let included = [each("/**/", ENV_FILES), each("/**/", SSH_KEYS), each("**/", IN_PROJECT), each("~/", IN_HOME)];
    let excluded =
        [each("!/**/", TEMPLATES), each("!**/", CERTIFICATES), each("!/**/", "node_modules site-packages .env/*")];
    let translations = TRANSLATIONS.split(' ').map(|folder| format!("!**/{folder}/**/secrets.*"));
    included.into_iter().chain(excluded).flatten().chain(translations).collect()
}

pub(super) fn logins(home: &AbsPath) -> impl Iterator<Item = AbsPath> {
    LOGINS.split(' ').map(|path| home.child(path))
}

pub(super) fn home_places() -> impl Iterator<Item = &'static str> {
    IN_HOME.split(' ').chain(IN_HOME_BY_CONTENT.split(' '))
}
