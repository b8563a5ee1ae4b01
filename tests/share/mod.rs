//! Pinning, vetting and sharing policies and baselines.

mod add;
mod bad_registry;
mod baseline_faults;
mod baseline_story;
mod baseline_updates;
mod baselines;
mod busy_registry;
mod credentials;
mod pins;
mod registry;
mod sample;
mod server;
mod signing;
mod story;
mod system;
mod update;
mod vetting;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use crate::harness::{Project, Reply};

/// What the sample policies deny.
fn deploy(project: &Project) -> Reply {
    project.call("main", "Bash", "deploy")
}

/// A call that only a fault would deny.
fn harmless(project: &Project) -> Reply {
    project.call("main", "Bash", "true")
}

/// A rule that denies a command.
fn rule(name: &str, command: &str) -> String {
    format!("[policy.{name}]\nuse = \"command-rules\"\nsettings.deny = [\"{command}\"]\n")
}

/// A project that extends this text, as `rules/base.toml`.
fn extending(baseline: &str) -> Project {
    let project = Project::new();
    project.write("rules/base.toml", baseline);
    project.denywins(&["add", "rules/base.toml", "--yes"]).expect(0, &["Added base"]);
    project
}

/// The digest of the first baseline that the project has pinned.
fn pinned_digest(project: &Project) -> String {
    let lock: toml::Table = project.read("denywins.lock").parse().unwrap();
    lock["baseline"][0]["digest"].as_str().unwrap().to_owned()
}

fn append(project: &Project, file: &str, text: &str) {
    project.write(file, fs::read_to_string(project.path(file)).unwrap_or_default() + text);
}

/// Every config, lock and store, which a failure must leave alone.
fn snapshot(project: &Project) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let mut found = BTreeMap::new();
    let mut pending =
        Vec::from(["denywins.toml", "denywins.lock", "~/.config", "~/.local/share"].map(|name| project.path(name)));
    while let Some(path) = pending.pop() {
        pending.extend(fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
        found.extend(path.exists().then(|| (path.clone(), fs::read(&path).ok())));
    }
    found
}

/// Runs a command that must fail and change nothing.
#[track_caller]
fn refused(project: &Project, arguments: &[&str], status: i32, phrases: &[&str]) {
    let before = snapshot(project);
    let ran = project.denywins(arguments).expect(status, phrases);
    assert!(!format!("{}{}", ran.stdout, ran.stderr).contains('\x1b'), "{ran:?}");
    assert!(before == snapshot(project), "{arguments:?} changed something");
}

/// A program on the PATH of the test run, which is not the PATH that a project gets.
fn program(name: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_file());
    found.unwrap_or_else(|| panic!("{name} is not on the PATH"))
}
