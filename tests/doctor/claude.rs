//! Claude Code's settings, plugins and version.

use serde_json::{Value, json};

use super::{expect, expect_in, expect_only, report_in};
use crate::clients::{edit, guarded, install_script, remove_binary};
use crate::harness::Project;
use crate::harness::claude::clients_folder;

const SETTINGS: &str = ".claude/settings.json";
const LOCAL: &str = ".claude/settings.local.json";
const USER: &str = "~/.claude/settings.json";

fn hooks(event: &str, command: &str) -> Value {
    json!({ "hooks": { event: [{ "hooks": [{ "type": "command", "command": command }] }] } })
}

fn edit_hooks(project: &Project, change: impl Fn(&mut Value)) {
    [SETTINGS, LOCAL].iter().for_each(|file| edit(project, file, |settings| change(&mut settings["hooks"])));
}

#[test]
fn a_missing_binary() {
    let mut project = guarded("claude");
    remove_binary(&mut project);
    expect(&project, "off", "missing-program", &[SETTINGS, "`denywins` is not on the PATH"]);
}

#[test]
fn someone_elses_script_that_cannot_run() {
    let project = guarded("claude");
    for command in ["./check.sh", "\"$CLAUDE_PROJECT_DIR\"/check.sh --strict", "bash ~/project/check.sh"] {
        project.write(USER, hooks("PreToolUse", command).to_string());
        expect(&project, "off", "missing-program", &["dev/.claude/settings.json", "check.sh"]);
    }
    project.write("check.sh", "#!/bin/sh\n");
    expect_only(&project, &[]);
    project.write(USER, hooks("PreToolUse", "./check.sh").to_string());
    expect(&project, "off", "not-executable", &["chmod +x"]);
    project.write(USER, hooks("PostToolUse", "./check.sh").to_string());
    expect(&project, "warning", "not-executable", &[]);
    project.sh("chmod +x check.sh");
    expect_only(&project, &[]);
}

#[test]
fn a_shell_line_is_not_taken_for_a_missing_program() {
    let project = guarded("claude");
    for command in [
        "cd docs && ./x",
        "if true; then :; fi",
        "X=1 sh -c 'exit 0'",
        "$(git root)/x",
        "$TOOLS/x",
        "(true)",
        "input=$(cat | tr a b); exit 0",
    ] {
        project.write(USER, hooks("PreToolUse", command).to_string());
        expect_only(&project, &[]);
    }
}

#[test]
fn a_file_that_the_client_discards() {
    let project = guarded("claude");
    let sound = project.read(SETTINGS);
    for (text, cause) in [
        (sound.replace("\"block\"", "\"deny\""), "onFailure"),
        (sound.replacen("3630", "\"30\"", 1), "timeout"),
        (sound.replacen('{', r#"{ "permissions": { "allow": "Bash" },"#, 1), "permissions.allow"),
        (format!("{},}}", sound.trim_end().strip_suffix('}').unwrap()), "comma"),
        (sound[..40].to_owned(), "cannot parse"),
    ] {
        project.write(SETTINGS, text);
        expect(&project, "off", "discarded-file", &[SETTINGS, cause]);
    }
    project.write(SETTINGS, format!("\u{FEFF}{}", sound.replace('\n', "\r\n")));
    expect_only(&project, &[]);
    project.write(USER, r#"{ "theme": "dark", }"#);
    expect(&project, "warning", "discarded-file", &["dev/.claude/settings.json"]);
}

#[test]
fn the_strongest_file_decides_whether_hooks_are_disabled() {
    let project = guarded("claude");
    project.write(USER, r#"{ "disableAllHooks": true }"#);
    expect(&project, "off", "hooks-disabled", &["dev/.claude/settings.json", "disableAllHooks"]);
    edit(&project, SETTINGS, |settings| settings["disableAllHooks"] = false.into());
    expect_only(&project, &[]);
    edit(&project, LOCAL, |settings| settings["disableAllHooks"] = true.into());
    expect(&project, "off", "hooks-disabled", &[LOCAL]);
}

#[test]
fn a_start_in_a_subdirectory() {
    let project = guarded("claude");
    assert_eq!(report_in(&project, "src")["findings"], json!([]));
    std::fs::remove_file(project.path(LOCAL)).unwrap();
    expect_in(&project, "src", "off", "subdirectory", &[SETTINGS, "denywins init"]);
    expect(&project, "warning", "subdirectory", &[SETTINGS]);
}

#[test]
fn a_weakened_registration() {
    type Change = fn(&mut Value);
    let cases: [(Change, _, _); 8] = [
        (|hooks| hooks["PreToolUse"][0]["matcher"] = "Bash|Write".into(), "off", "narrow-matcher"),
        (|hooks| hooks["PreToolUse"][0]["matcher"] = "bash".into(), "off", "misspelt-tool"),
        (|hooks| hooks["PreToolUse"][0]["hooks"][0]["async"] = true.into(), "off", "ignored-hook"),
        (|hooks| hooks["PreToolUse"][0]["hooks"][0]["asyncRewake"] = true.into(), "off", "ignored-hook"),
        (|hooks| hooks["PreToolUse"] = json!([]), "off", "not-registered"),
        (
            |hooks| hooks["PreToolUse"][0]["hooks"][0] = json!({ "type": "command", "command": "denywins hook" }),
            "warning",
            "fails-open",
        ),
        (|hooks| hooks["PreToolUse"][0]["hooks"][0]["timeout"] = 5.into(), "warning", "short-timeout"),
        (|hooks| hooks["Stop"][0]["hooks"][0]["command"] = "denywins hook || exit 2".into(), "warning", "may-loop"),
    ];
    for (change, level, kind) in cases {
        let project = guarded("claude");
        edit_hooks(&project, change);
        expect(&project, level, kind, &[SETTINGS]);
    }
}

#[test]
fn a_missing_stop_hook_matters_to_a_policy_that_judges_stops() {
    let project = guarded("claude");
    edit_hooks(&project, |hooks| hooks["Stop"] = json!([]));
    expect(&project, "warning", "not-registered", &["Stop"]);
    project.configure("[policy.require-tests]\ngrant.run.tests = \"true\"");
    expect(&project, "off", "not-registered", &["Stop"]);
}

#[test]
fn a_path_that_the_project_sets() {
    let project = guarded("claude");
    edit(&project, SETTINGS, |settings| settings["env"] = json!({ "PATH": "/usr/bin" }));
    expect(&project, "off", "missing-program", &["denywins"]);
    let path = &project.env.iter().find(|(name, _)| name == "PATH").unwrap().1;
    edit(&project, SETTINGS, |settings| settings["env"]["PATH"] = format!("tools:{path}").into());
    expect(&project, "warning", "path-override", &[SETTINGS]);
}

#[test]
fn folders_that_the_project_moves() {
    let project = guarded("claude");
    edit(&project, SETTINGS, |settings| settings["env"] = json!({ "XDG_CONFIG_HOME": "/var/empty" }));
    expect(&project, "warning", "moved-folder", &["XDG_CONFIG_HOME"]);
    project.write("~/.config/denywins/denywins.toml", "[policy.block-skip]");
    expect(&project, "warning", "moved-folder", &[SETTINGS]);
    edit(&project, SETTINGS, |settings| settings["env"] = json!({ "HOME": "/var/empty" }));
    expect(&project, "off", "moved-folder", &[SETTINGS]);
}

#[test]
fn hooks_are_listed_wherever_they_are() {
    let project = guarded("claude");
    let plugin = project.path("~/.claude/plugins/cache/market/lint/1");
    project.write(
        "~/.claude/plugins/installed_plugins.json",
        json!({ "plugins": { "lint@market": [{ "installPath": plugin }] } }).to_string(),
    );
    project.write(
        "~/.claude/plugins/cache/market/lint/1/hooks/hooks.json",
        hooks("PreToolUse", "${CLAUDE_PLUGIN_ROOT}/run").to_string(),
    );
    project.write(
        "~/.claude/agents/a.md",
        "---\nname: a\ndescription: b\nhooks:\n  Stop:\n    - hooks: [{ type: command, command: 'true' }]\n---\n",
    );
    project.write(USER, hooks("Notification", "true").to_string());
    let listed = report_in(&project, ".")["clients"][0]["hooks"].take();
    let others = listed.as_array().unwrap().iter().filter(|hook| hook["ours"] == false);
    let others: Value = others.map(|hook| json!([hook["scope"], hook["event"], hook["runs"]])).collect();
    assert_eq!(
        others,
        json!([["user", "Notification", true], ["plugin", "PreToolUse", false], ["agent", "Stop", true]])
    );
    expect_only(&project, &[]);
    edit(&project, USER, |settings| settings["enabledPlugins"] = json!({ "lint@market": true }));
    expect(&project, "off", "missing-program", &["lint/1/run"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_new_version_since_the_last_live_proof() {
    let mut project = guarded("claude");
    install_script(&mut project, "claude", &format!("exec {} \"$@\"", clients_folder().join("claude").display()));
    project.denywins(&["prove", "--live", "--yes"]).expect(0, &[]);
    expect_only(&project, &[]);
    install_script(&mut project, "claude", "echo '99.0.0 (Claude Code)'");
    expect(&project, "warning", "version-changed", &["to 99.0.0", "prove --live"]);
}

#[test]
fn a_client_too_old_for_identity_or_for_failing_closed() {
    let mut project = guarded("claude");
    install_script(&mut project, "claude", "echo '2.1.295 (Claude Code)'");
    expect_only(&project, &[]);
    install_script(&mut project, "claude", "echo '2.1.294 (Claude Code)'");
    expect(&project, "warning", "old-client", &["bin/claude", "fail closed"]);
    install_script(&mut project, "claude", "echo '2.1.68 (Claude Code)'");
    expect(&project, "warning", "old-client", &["2.1.69"]);
    project.configure("[policy.readonly-sql]\nagents = [\"Explore\"]");
    expect(&project, "off", "no-identity", &["readonly-sql", "upgrade"]);
}
