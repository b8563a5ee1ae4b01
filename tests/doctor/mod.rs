//! Each way of losing a guard, and what `doctor` says of it.

mod agent_files;
mod agents;
mod claude;
mod config;
mod others;
mod void_files;

use serde_json::Value;

use crate::clients::{ALL, guarded, install_script};
use crate::harness::{Project, Ran};

/// The report of a `doctor` started in `folder`.
fn report_in(project: &Project, folder: &str) -> Value {
    let mut command = project.command(crate::harness::BINARY);
    let ran = Ran::from(command.args(["doctor", "--json"]).current_dir(project.path(folder)).output().unwrap());
    let report = ran.json();
    let is_off = report["findings"].as_array().unwrap().iter().any(|finding| finding["level"] == "off");
    assert_eq!((ran.status, &report["ok"]), (Some(is_off.into()), &Value::Bool(!is_off)), "{report:#}");
    report
}

/// Checks that there is such a finding, that it has each phrase, and that it decides the status.
#[track_caller]
fn expect_in(project: &Project, folder: &str, level: &str, kind: &str, phrases: &[&str]) {
    let report = report_in(project, folder);
    let is_it = |finding: &Value| {
        let text = ["file", "problem", "fix"].map(|key| finding[key].as_str().unwrap()).join("\n");
        finding["level"] == level && finding["kind"] == kind && phrases.iter().all(|phrase| text.contains(phrase))
    };
    let findings = &report["findings"];
    assert!(findings.as_array().unwrap().iter().any(is_it), "wanted {level} {kind} with {phrases:?}, got {findings:#}");
    assert_eq!(report["ok"], level != "off", "{findings:#}");
}

#[track_caller]
fn expect(project: &Project, level: &str, kind: &str, phrases: &[&str]) {
    expect_in(project, ".", level, kind, phrases);
}

/// Checks the kinds of all findings.
#[track_caller]
fn expect_only(project: &Project, kinds: &[&str]) {
    let findings = report_in(project, ".")["findings"].take();
    let found: Vec<_> = findings.as_array().unwrap().iter().map(|finding| finding["kind"].as_str().unwrap()).collect();
    assert_eq!(found, kinds, "{findings:#}");
}

#[test]
fn a_fresh_setup_is_sound() {
    let project = guarded("claude");
    expect_only(&project, &[]);
    project.denywins(&["doctor"]).expect(0, &["No guard is off.", "runs  PreToolUse", ".claude/settings.json"]);
}

#[test]
fn a_project_without_the_hook_or_a_config_is_unguarded() {
    let project = Project::new();
    expect(&project, "off", "not-registered", &["denywins init"]);
    expect_only(&project, &["not-registered"]);
    let project = guarded("claude");
    project.sh("rm denywins.toml; denywins forget");
    expect(&project, "off", "broken-config", &["there is no denywins.toml"]);
}

#[test]
fn a_client_without_the_hook_is_a_warning_while_another_has_it() {
    let mut project = guarded("claude");
    install_script(&mut project, "codex", "echo codex-cli 0.177.3");
    expect(&project, "warning", "not-registered", &["init --client codex"]);
}

#[test]
fn it_changes_nothing() {
    let project = guarded(ALL);
    let snapshot = || project.sh("find ~ -printf '%p %s %T@\\n' | sort").stdout;
    let before = snapshot();
    project.denywins(&["doctor"]).expect(1, &["A guard is off"]);
    assert_eq!(snapshot(), before);
}

#[test]
fn it_shows_when_a_client_last_called() {
    let project = guarded("claude");
    project.denywins(&["doctor"]).expect(0, &["Claude Code has never called denywins here"]);
    project.call("main", "Bash", "ls").expect("pass", &[]);
    project.denywins(&["doctor"]).expect(0, &["Claude Code last called denywins"]);
    assert!(report_in(&project, ".")["clients"][0]["last_call"].is_string());
}

#[test]
fn a_hooks_text_never_reaches_the_terminal_raw() {
    let project = guarded("claude");
    let hook = r#"{ "matcher": "a\u001b[2J", "hooks": [{ "type": "command", "command": "./x\u001b[2J\u0007" }] }"#;
    project.write("~/.claude/settings.json", format!(r#"{{ "hooks": {{ "PreToolUse": [{hook}] }} }}"#));
    assert!(!project.denywins(&["doctor"]).expect(1, &[r"\u{1b}"]).stdout.contains(['\x1b', '\x07']));
}
