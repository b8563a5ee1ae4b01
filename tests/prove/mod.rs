//! `denywins prove`.

mod live;
mod registered;

use serde_json::{Value, json};

use crate::harness::{Project, Ran};

const GUARD: &str = "[policy.src-write-guard]\n";

/// A project with this config, in which `init` has registered the hook.
fn hooked(client: &str, config: &str) -> Project {
    let project = Project::with(config);
    project.denywins(&["init", "--yes", "--client", client]).expect(0, &[]);
    project
}

/// Claude Code's only settings, with this command as the hook before a tool call.
fn register(project: &Project, matcher: &str, command: &str) {
    let hooks = json!({ "PreToolUse": [{ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] }] });
    project.write(".claude/settings.json", json!({ "hooks": hooks }).to_string());
    project.write(".claude/settings.local.json", "{}");
}

/// The distinct `agent result` pairs of one guard in the output of `--json`.
#[track_caller]
fn results(ran: &Ran, guard: &str) -> Vec<String> {
    let report = ran.json();
    let rows = report["clients"].as_array().unwrap().iter().flat_map(|proof| proof["checks"].as_array().unwrap());
    let described = |row: &Value| {
        let agent = row["agent"]["type"].as_str().or(row["agent"]["role"].as_str()).unwrap_or("-");
        format!("{agent} {}", row["result"].as_str().unwrap())
    };
    let mut results: Vec<_> = rows.filter(|row| row["guard"] == guard).map(described).collect();
    results.dedup();
    results
}

/// A policy that is not bundled, from the bytes of one that is.
fn add_foreign_guard(project: &Project) {
    let component = concat!(env!("CARGO_MANIFEST_DIR"), "/host/components/src-write-guard.wasm");
    project.write("foreign.wasm", std::fs::read(component).unwrap());
    project.denywins(&["add", "./foreign.wasm", "--name", "foreign", "--yes"]).expect(0, &[]);
}
