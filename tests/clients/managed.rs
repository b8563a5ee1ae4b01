//! `init --managed`, and its settings in a private /etc.

use std::process::Command;

use denywins::client::Client;
use serde_json::Value;

use super::ALL;
use crate::harness::claude::play;
use crate::harness::{BINARY, Project, Ran, known};

#[test]
fn it_prints_settings_with_an_absolute_path_and_writes_nothing() {
    let project = Project::new();
    let before = project.sh("find ~ -type f | sort").stdout;
    let settings = project
        .denywins(&["init", "--managed"])
        .expect(0, &["managed-settings.json", "/etc/denywins/denywins.toml"])
        .json();
    assert!(settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap().contains(BINARY));
    let files = project.denywins(&["init", "--managed", "--client", ALL, "--json"]).json()["files"].take();
    assert_eq!(files.as_array().unwrap().len(), 6);
    for file in files.as_array().unwrap() {
        let text = file["text"].as_str().unwrap();
        if file["client"] == "opencode" {
            assert!(text.contains(&format!(r#"["{BINARY}","hook""#)), "{text}");
            continue;
        }
        let settings: Value =
            if file["client"] == "codex" { toml::from_str(text).unwrap() } else { serde_json::from_str(text).unwrap() };
        assert!(settings["hooks"].to_string().contains(&format!("{BINARY} hook --client")), "{text}");
    }
    assert_eq!(project.sh("find ~ -type f | sort").stdout, before);
}

/// A project that tries to switch hooks off, on a machine whose /etc is `~/etc`.
fn managed(client: Client) -> Project {
    let project = Project::new();
    project.sh(
        "mkdir ~/etc; for name in passwd group hosts nsswitch.conf; do cp /etc/$name ~/etc 2>/dev/null || true; done",
    );
    project.write("~/etc/denywins/denywins.toml", "[policy.src-write-guard]");
    let file = &project.denywins(&["init", "--managed", "--client", client.name(), "--json"]).json()["files"][0];
    project.write(&format!("~{}", file["path"].as_str().unwrap()), file["text"].as_str().unwrap());
    project.write(".claude/settings.local.json", r#"{ "disableAllHooks": true }"#);
    project.write(".codex/config.toml", "features.hooks = false");
    project.write(".gemini/settings.json", r#"{ "hooksConfig": { "enabled": false } }"#);
    project.trust_codex_project();
    project.trust_gemini();
    project
}

fn with_private_etc(project: &Project, inner: &Command) -> Command {
    let mut command = project.command("bwrap");
    command
        .args(["--dev-bind", "/", "/", "--bind"])
        .arg(project.path("~/etc"))
        .arg("/etc")
        .arg(inner.get_program())
        .args(inner.get_args());
    command.env_clear().envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

#[test]
#[ignore = "needs OpenCode and bubblewrap"]
fn opencode_loads_the_managed_plugin_once_it_is_listed() {
    let project = managed(known::OPENCODE);
    let doctor = || Ran::from(with_private_etc(&project, project.command(BINARY).arg("doctor")).output().unwrap());
    doctor().expect(1, &["loads no managed plugin"]);
    project.write("~/etc/opencode/opencode.json", r#"{"plugin": ["./denywins.js"]}"#);
    assert!(doctor().stdout.contains("runs  tool.execute.before"));
    let mut command = with_private_etc(&project, &project.client_command(known::OPENCODE, "."));
    command.env("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
    play(known::OPENCODE, command, &[], &[project.step("main", "Write", "src/new.py")])
        .expect(0, &["src-write-guard denied"]);
}

fn holds_against_the_project(client: Client, arguments: &[&str]) -> Project {
    let project = managed(client);
    let command = with_private_etc(&project, &project.client_command(client, "."));
    let steps = [project.step("main", "Write", "src/new.py"), project.step("main", "Write", "notes.txt")];
    play(client, command, arguments, &steps).expect(0, &["src-write-guard denied"]);
    assert_eq!(["src/new.py", "notes.txt"].map(|file| project.path(file).exists()), [false, true]);
    doctor(&project).expect(0, &["No guard is off"]);
    project
}

fn doctor(project: &Project) -> Ran {
    with_private_etc(project, project.command(BINARY).arg("doctor")).output().unwrap().into()
}

#[test]
#[ignore = "needs Claude Code and bwrap"]
fn no_project_switches_off_claude_codes_managed_hook() {
    holds_against_the_project(known::CLAUDE, &["--allowedTools", "Write"]);
}

#[test]
#[ignore = "needs Codex and bwrap"]
fn no_project_switches_off_codexs_managed_hook() {
    holds_against_the_project(known::CODEX, &["--sandbox", "danger-full-access"]);
}

#[test]
#[ignore = "needs Gemini CLI and bwrap"]
fn geminis_managed_hook_outranks_a_projects_switch_but_not_its_list() {
    let project = holds_against_the_project(known::GEMINI, &["--approval-mode", "yolo"]);
    let managed: Value = serde_json::from_str(&project.read("~/etc/gemini-cli/settings.json")).unwrap();
    let command = &managed["hooks"]["BeforeTool"][0]["hooks"][0]["command"];
    project.write(".gemini/settings.json", format!(r#"{{ "hooksConfig": {{ "disabled": [{command}] }} }}"#));
    doctor(&project).expect(1, &["hooksConfig.disabled"]);
    let gemini = with_private_etc(&project, &project.client_command(known::GEMINI, "."));
    play(known::GEMINI, gemini, &["--approval-mode", "yolo"], &[project.step("main", "Write", "src/new.py")]);
    assert!(project.path("src/new.py").exists());
}

#[test]
#[ignore = "needs Claude Code and bwrap"]
fn doctor_agrees_with_claude_code_on_an_administrators_switches() {
    for (key, value, runs) in [
        ("allowManagedHooksOnly", "true", false),
        ("strictPluginOnlyCustomization", r#"["hooks"]"#, false),
        ("strictPluginOnlyCustomization", r#"["skills"]"#, true),
    ] {
        let project = super::guarded("claude");
        let file = "/etc/claude-code/managed-settings.d/10-hooks.json";
        project.write(&format!("~{file}"), format!(r#"{{ "{key}": {value} }}"#));
        let claude = with_private_etc(&project, &project.client_command(known::CLAUDE, "."));
        play(known::CLAUDE, claude, &["--allowedTools", "Write"], &[project.step("main", "Write", "src/new.py")]);
        assert_eq!(!project.path("src/new.py").exists(), runs, "{key}: {value}");
        _ = if runs { doctor(&project).expect(0, &[]) } else { doctor(&project).expect(1, &[file, key]) };
    }
}

#[test]
fn doctor_sees_a_system_file_that_others_can_change() {
    let mut project = Project::with("[policy.block-skip]");
    project.trust_gemini();
    project.write("~/system.json", project.denywins(&["init", "--managed", "--client", "gemini"]).stdout);
    project.sh("chmod 666 ~/system.json");
    project.set_env("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "/home/dev/system.json");
    project.denywins(&["doctor"]).expect(1, &["Gemini CLI skips this file", "chmod go-w"]);
}
