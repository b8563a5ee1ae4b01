//! The files that are protected without any setting.

use denywins_sdk::{Access, Manner};

/// Env files and credentials, less their templates and the folders that packages are installed in.
pub const PATTERNS: &[&str] = &[
    "/**/{.env,.env.*,.env-*,*.env,.dev.vars,id_rsa,id_ecdsa,id_ed25519}",
    "**/{*.pem,*.key,*.p12,*.pfx,credentials.json,secrets.json,secrets.y*ml,secrets.toml}",
    "~/{.ssh,.aws,.azure,.gnupg,.netrc,.npmrc,.pypirc,.pgpass,.my.cnf,.git-credentials,.vault-token}",
    "~/{.kube/config,.docker/config.json,.config/gcloud,.config/gh/hosts.yml,.cargo/credentials.toml}",
    "~/{.claude/.credentials.json,.codex/auth.json,.gemini/oauth_creds.json}",
    "!/**/{.env*,*.env}{.example,.sample,.template,.tmpl,.tpl,.dist,.defaults,.schema}*",
    "!/**/{*example,*sample,*template}.env",
    "!/**/.env{-example,-sample,-template,*.ts,*.md}",
    "!**/{*cert,*chain,*pub,*public,ca,*bundle}.pem",
    // A folder named `.env` is a Python environment.
    "!/**/{node_modules,site-packages,.env/*}",
];

/// What may be read in the protected folders, though not changed.
pub const PUBLIC: &[&str] = &["!~/.ssh/{*.pub,known_hosts,config}", "!~/.aws/config"];

const TEMPLATE_WORDS: &[&str] = &["example", "sample", "template", "tmpl", "tpl", "dist", "defaults"];

/// Whether the write starts an env file from a template, and overwrites nothing.
pub fn is_start_from_template(write: &Access) -> bool {
    let source = match write.command() {
        Some(cat) if cat.program() == "cat" => {
            Some(cat.arguments()).filter(|words| words.len() == 1).and_then(|mut words| words.pop())
        }
        _ => write.source().filter(|_| matches!(write.manner(), Some(Manner::Copy | Manner::Move))),
    };
    let keeps_existing = || write.command().is_some_and(|command| command.has_option("--no-clobber"));
    let has_word = |path: &str, wanted: &[&str]| {
        path.rsplit('/').next().unwrap_or_default().split(['.', '-', '_']).any(|word| wanted.contains(&word))
    };
    source.is_some_and(|source| has_word(&source, TEMPLATE_WORDS))
        && has_word(&write.path(), &["env", "vars"])
        && (!write.exists() || keeps_existing())
}
