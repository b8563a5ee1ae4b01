//! Each client: its payloads and replies, its settings files, and the real program.

mod copilot;
mod deny_lists;
mod events;
mod init;
mod managed;
mod opencode;
mod opened_paths;
mod packaged;
mod payloads;
mod peoples_files;
mod real_claude;
mod real_opencode;
mod real_others;
mod registration;
mod saved_files;
mod tools;
mod twice;
mod windows;
mod without_shell;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use denywins::client::Client;

use crate::harness::Project;

pub const ALL: &str = "claude,codex,cursor,gemini,copilot,opencode";

/// All but those that load a plugin, which only the real client can run.
pub fn with_hooks() -> impl Iterator<Item = Client> {
    Client::all().filter(|client| client.plugin().is_none())
}

/// The fixture after `init` with src-write-guard. `clients` has commas between them.
pub fn guarded(clients: &str) -> Project {
    let project = Project::new();
    project.denywins(&["init", "--client", clients, "--policy", "src-write-guard", "--yes"]).expect(0, &[]);
    project
}

/// Puts a shell script first on the project's PATH.
pub fn install_script(project: &mut Project, name: &str, body: &str) {
    let file = format!("~/bin/{name}");
    project.write(&file, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(project.path(&file), fs::Permissions::from_mode(0o755)).unwrap();
    let path = project.env.iter().find(|(name, _)| name == "PATH").unwrap().1.clone();
    project.set_env("PATH", &format!("{}:{path}", project.path("~/bin").display()));
}

pub fn remove_binary(project: &mut Project) {
    project.set_env("PATH", "/usr/bin:/bin");
}

/// Changes a JSON file of the project.
pub fn edit(project: &Project, file: &str, change: impl FnOnce(&mut serde_json::Value)) {
    let mut value = serde_json::from_str(&project.read(file)).unwrap();
    change(&mut value);
    project.write(file, value.to_string());
}
