//! The credentials that `docker login` or `podman login` keeps for a registry.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use base64::Engine;
use serde::Deserialize;

use super::reference::{DOCKER_HUB, Reference};
use crate::{storage, text};

const VARIABLE: &str = "DOCKER_AUTH_CONFIG";
/// What a helper gives for the user's name beside an identity token.
const TOKEN_USER: &str = "<token>";

pub enum Credentials {
    Password { user: String, password: String },
    IdentityToken(String),
}

/// Docker's `config.json`, Podman's `auth.json` and the variable all have this form.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Logins {
    auths: Option<BTreeMap<String, Login>>,
    cred_helpers: Option<BTreeMap<String, String>>,
    creds_store: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Login {
    auth: String,
    username: String,
    password: String,
    identitytoken: String,
}

/// The first that are found, and where. The error says why there are none, for when a registry turns out to need them.
pub fn find(reference: &Reference) -> Result<(Credentials, String), String> {
    let Reference { host, repository, .. } = reference;
    let is_hub = host == DOCKER_HUB;
    let for_docker = vec![if is_hub { "https://index.docker.io/v1/" } else { host }.to_owned()];
    // Podman also takes a repository, or the folders above it, the longest first.
    let whole = format!("{}/{repository}/", if is_hub { "docker.io" } else { host });
    let for_podman = Vec::from_iter(whole.rmatch_indices('/').map(|(end, _)| whole[..end].to_owned()));

    let read = |file: PathBuf| (file.display().to_string(), fs::read_to_string(file));
    let given = env::var(VARIABLE).ok().filter(|json| !json.is_empty()).map(|json| (VARIABLE.to_owned(), Ok(json)));
    let dockers = given.into_iter().chain(docker_file().map(read)).map(|source| (source, &for_docker));
    let mut reasons = Vec::new();
    for ((place, json), keys) in dockers.chain(podman_files().map(|file| (read(file), &for_podman))) {
        let json = match json {
            Err(error) if storage::is_absent(&error) => continue,
            json => json.map_err(|error| format!("cannot read {place}: {error}"))?,
        };
        // The parser's message could quote a secret.
        let logins =
            serde_json::Deserializer::from_str(json.trim_start_matches('\u{FEFF}')).into_iter::<Logins>().next();
        match logins.transpose().map_err(|_| format!("{place} is malformed"))?.unwrap_or_default().find(keys, &place) {
            Ok(found) => return Ok(found),
            Err(why) => reasons.push(why),
        }
    }
    Err(if reasons.is_empty() { "neither Docker nor Podman has any here".to_owned() } else { text::listed(&reasons) })
}

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn docker_file() -> Option<PathBuf> {
    Some(path_in("DOCKER_CONFIG").or_else(|| Some(env::home_dir()?.join(".docker")))?.join("config.json"))
}

fn podman_files() -> impl Iterator<Item = PathBuf> {
    let config = path_in("XDG_CONFIG_HOME").or_else(|| Some(env::home_dir()?.join(".config")));
    let usual = [path_in("XDG_RUNTIME_DIR"), config].into_iter().flatten();
    path_in("REGISTRY_AUTH_FILE").into_iter().chain(usual.map(|folder| folder.join("containers/auth.json")))
}

impl Logins {
    /// The last of the `keys` is the registry's own. As in Docker, a helper takes the place of the file's entries.
    fn find(self, keys: &[String], place: &str) -> Result<(Credentials, String), String> {
        let server = keys.last().map_or("", String::as_str);
        let helper = self.cred_helpers.unwrap_or_default().remove(server).or(self.creds_store);
        if let Some(helper) = helper.filter(|helper| !helper.is_empty()) {
            let program = format!("docker-credential-{helper}");
            return ask(&program, server).map(|found| (found, text::line(&program, 100)));
        }
        let auths = self.auths.unwrap_or_default();
        // Old versions of Docker wrote a URL.
        let is_its_url =
            |key: &str| key.split_once("://").is_some_and(|(_, rest)| rest.split('/').next() == Some(server));
        let by_url = || Some(auths.iter().find(|(key, _)| is_its_url(key))?.1);
        let login = keys.iter().find_map(|key| auths.get(key)).or_else(by_url);
        let found = login.and_then(Login::credentials).ok_or_else(|| format!("{place} has none for it"))?;
        Ok((found, place.to_owned()))
    }
}

impl Login {
    fn credentials(&self) -> Option<Credentials> {
        if !self.identitytoken.is_empty() {
            return Some(Credentials::IdentityToken(self.identitytoken.clone()));
        }
        let decoded = String::from_utf8(base64::engine::general_purpose::STANDARD.decode(&self.auth).ok()?).ok()?;
        let (user, password) = decoded.split_once(':').unwrap_or((&self.username, &self.password));
        (!user.is_empty()).then(|| Credentials::Password { user: user.to_owned(), password: password.to_owned() })
    }
}

/// The helper's output is not shown, since it may hold a secret.
fn ask(program: &str, server: &str) -> Result<Credentials, String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Answer {
        username: String,
        secret: String,
    }
    let shown = text::line(program, 100);
    let mut command = Command::new(program);
    let output = command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().and_then(|mut helper| {
        // A helper that does not read its input may have ended already.
        _ = helper.stdin.take().map(|mut input| input.write_all(server.as_bytes()));
        helper.wait_with_output()
    });
    let output = output.map_err(|error| format!("{shown} cannot be run: {error}"))?;
    match serde_json::from_slice(&output.stdout).ok().filter(|_| output.status.success()) {
        Some(Answer { username, secret }) if username == TOKEN_USER => Ok(Credentials::IdentityToken(secret)),
        Some(Answer { username, secret }) if !secret.is_empty() => {
            Ok(Credentials::Password { user: username, password: secret })
        }
        _ => Err(format!("{shown} gave none for it")),
    }
}
