//! The credentials that `docker login` keeps for a registry.

use std::env;
use std::fs;
use std::path::PathBuf;

use docker_credential::{CredentialRetrievalError, DockerCredential};

/// The error says why there are none, for when a registry turns out to need them.
pub fn find(host: &str) -> Result<DockerCredential, String> {
    let folder = env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = folder.or_else(|| Some(env::home_dir()?.join(".docker"))).ok_or("there is no home folder")?;
    let file = folder.join("config.json");
    let shown = file.display();
    let json = fs::read_to_string(&file).map_err(|error| format!("cannot read {shown}: {error}"))?;
    // Docker files its own hub under this name.
    let server = if host == "index.docker.io" { "https://index.docker.io/v1/" } else { host };
    let found = docker_credential::get_credential_from_reader(json.trim_start_matches('\u{FEFF}').as_bytes(), server);
    found.map_err(|error| match error {
        CredentialRetrievalError::NoCredentialConfigured => format!("{shown} has none for it"),
        CredentialRetrievalError::ConfigReadError => format!("{shown} is malformed"),
        // The helper's output is not shown, since it may hold a secret.
        CredentialRetrievalError::HelperFailure { helper, .. } => format!("{helper} gave none for it"),
        error => format!("{shown}: {error}"),
    })
}
