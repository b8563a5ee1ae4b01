//! The machine-wide settings with which a company installs the hook.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::entry::{self, Launch};
use crate::client::Client;
use crate::client::settings::Scope;
use crate::site::settings_files::managed_folder;

/// Where the client reads them on this system.
pub fn file(client: Client) -> PathBuf {
    managed_folder(client).join(client.init_files(&[Scope::Managed]).pop().map(|(_, path)| path).unwrap_or_default())
}

/// The file or folder for whose owner or mode `client` would skip a managed file.
#[cfg(unix)]
pub fn unprotected(client: Client, file: &Path) -> Option<&Path> {
    use std::os::unix::fs::MetadataExt;

    use crate::client::description::Ownership;
    let checked = match client.managed.must_be_roots? {
        Ownership::File => 1,
        Ownership::FileAndFolders => usize::MAX,
    };
    let is_open = |path: &&Path| path.metadata().is_ok_and(|found| found.uid() != 0 || found.mode() & 0o022 != 0);
    file.ancestors().take(checked).find(is_open)
}

#[cfg(not(unix))]
pub fn unprotected(_: Client, _: &Path) -> Option<&Path> {
    None
}

/// The text of that file. `program` is absolute, since a project can change the PATH of hooks.
pub fn text(client: Client, program: &str) -> Result<String> {
    if client.plugin().is_some() {
        return Ok(super::plugin::text(client, &Launch::of(program)));
    }
    let items =
        client.events().iter().map(|event| (&event.name, json!([entry::item(client, event, &Launch::of(program))])));
    let mut hooks: Value = items.collect();
    if let Some(key) = &client.managed.program_folder_key {
        hooks[if cfg!(windows) { &key.windows } else { &key.unix }] = json!(Path::new(program).parent());
    }
    let mut settings = client.settings.required.clone();
    settings.extend(client.managed.settings.clone());
    settings.insert("hooks".to_owned(), hooks);
    let is_toml = file(client).extension().is_some_and(|extension| extension == "toml");
    Ok(if is_toml { toml::to_string(&settings)? } else { serde_json::to_string_pretty(&settings)? + "\n" })
}
