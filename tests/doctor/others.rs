//! Codex, Gemini CLI, Cursor and Copilot CLI.

use serde_json::json;

use super::{expect, expect_in, expect_only, report_in};
use crate::clients::{edit, guarded, install_script};
use crate::harness::Project;
use crate::harness::claude::clients_folder;

const CODEX: &str = "~/.codex/config.toml";

/// With a policy that needs no identity.
fn plain(client: &str) -> Project {
    let project = guarded(client);
    project.configure("[policy.block-skip]");
    project
}

#[test]
fn codex_needs_trust_in_the_project_and_in_each_hook() {
    let project = plain("codex");
    expect(&project, "off", "untrusted-folder", &["dev/.codex/config.toml", "trust the project"]);
    project.trust_codex_project();
    expect(&project, "off", "untrusted-hook", &[".codex/hooks.json", "/hooks"]);
    let records = project.record_codex_trust();
    let trusted = project.read(CODEX);
    expect(&project, "warning", "unhooked-terminal", &["config.toml", "unified_exec_tty = false"]);
    project.write(".codex/config.toml", "[features]\nunified_exec_tty = false");
    expect_only(&project, &[]);
    let sound = project.read(".codex/hooks.json");
    edit(&project, ".codex/hooks.json", |file| file["hooks"]["PreToolUse"][0]["matcher"] = "bash".into());
    expect(&project, "off", "misspelt-tool", &["`Bash`"]);
    project.write(".codex/hooks.json", sound);
    project.sh("git worktree add -q ~/other");
    project.write("~/other/denywins.toml", "[policy.block-skip]");
    assert_eq!(report_in(&project, "~/other")["ok"], true);
    project.write(CODEX, trusted.clone() + &records[0].replace("trusted_hash = \"sha256:0\"", "enabled = false"));
    expect(&project, "off", "hooks-disabled", &["hooks.state"]);
    project.write(CODEX, trusted + "features.hooks = false");
    expect(&project, "off", "hooks-disabled", &["features.hooks"]);
}

#[test]
#[ignore = "needs Codex"]
fn doctor_agrees_with_codex_on_a_modified_hook() {
    let mut project = guarded("codex");
    install_script(&mut project, "codex", &format!("exec {} \"$@\"", clients_folder().join("codex").display()));
    project.trust_codex();
    let home = || project.sh("find ~/.codex -printf '%p %s %T@\\n' | sort").stdout;
    let before = home();
    expect_only(&project, &["unhooked-terminal"]);
    assert_eq!(home(), before);
    edit(&project, ".codex/hooks.json", |file| file["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"] = 31.into());
    expect(&project, "off", "untrusted-hook", &["modified"]);
    project.codex(".", &[project.step("main", "Write", "src/unguarded.py")]);
    assert!(project.path("src/unguarded.py").exists());
}

#[test]
fn gemini_needs_trust_its_root_and_hooks_switched_on() {
    let project = plain("gemini");
    let settings = ".gemini/settings.json";
    expect(&project, "off", "untrusted-folder", &["trustedFolders.json"]);
    project.trust_gemini();
    expect(&project, "warning", "subdirectory", &["init --user"]);
    expect_in(&project, "src", "off", "subdirectory", &[settings]);
    project.denywins(&["init", "--user", "--client", "gemini", "--policy", "block-skip"]).expect(0, &[]);
    assert_eq!(report_in(&project, "src")["findings"], json!([]));
    project.denywins(&["uninstall", "--user"]).expect(0, &[]);
    edit(&project, settings, |file| file["hooksConfig"] = json!({ "enabled": false }));
    expect(&project, "off", "hooks-disabled", &[settings, "hooksConfig.enabled"]);
    edit(&project, settings, |file| {
        file["hooksConfig"] = json!({ "disabled": [file["hooks"]["BeforeTool"][0]["hooks"][0]["command"]] })
    });
    expect(&project, "off", "hooks-disabled", &["hooksConfig.disabled"]);
}

#[test]
fn one_misspelt_event_voids_cursors_file() {
    let project = plain("cursor");
    expect_only(&project, &[]);
    edit(&project, ".cursor/hooks.json", |file| file["hooks"]["PostToolUse"] = json!([]));
    expect(&project, "off", "discarded-file", &[".cursor/hooks.json", "PostToolUse"]);
}

#[test]
fn copilot_needs_trust_and_hooks_switched_on() {
    let project = plain("copilot");
    expect(&project, "warning", "untrusted-folder", &[".copilot/config.json"]);
    project.write("~/.copilot/config.json", json!({ "trustedFolders": [project.root] }).to_string());
    expect_only(&project, &[]);
    project.write(".github/hooks/other.json", r#"{ "version": 1, "disableAllHooks": true, "hooks": {} }"#);
    expect_only(&project, &[]);
    project.write(".github/copilot/settings.local.json", r#"{ "disableAllHooks": true }"#);
    expect(&project, "off", "hooks-disabled", &["settings.local.json"]);
}

#[test]
fn copilot_obeys_claude_codes_switch() {
    for file in [".claude/settings.json", ".claude/settings.local.json"] {
        let project = plain("copilot");
        project.write(file, r#"{ "disableAllHooks": true }"#);
        expect(&project, "off", "hooks-disabled", &[file]);
    }
}

#[test]
#[ignore = "needs Copilot CLI"]
fn copilot_is_asked_which_hooks_its_list_disables() {
    let mut project = plain("copilot");
    project.trust_copilot();
    project.write("~/.copilot/settings.json", r#"{ "disabledHooks": ["0123"] }"#);
    expect(&project, "warning", "hooks-disabled", &["did not say which"]);
    let node = denywins::manage::setup::program::find("node").unwrap();
    let copilot = format!("exec '{}' '{}' \"$@\"", node.display(), clients_folder().join("copilot").display());
    install_script(&mut project, "copilot", &copilot);
    expect_only(&project, &[]);

    // The key that Copilot CLI 1.0.102 gives this handler.
    edit(&project, ".github/hooks/denywins.json", |file| {
        file["hooks"]["preToolUse"] = json!([{ "type": "command", "bash": "denywins hook", "timeoutSec": 30 }]);
    });
    project.write(
        "~/.copilot/settings.json",
        r#"{ "disabledHooks": ["d9407cc0ec3635bd0907bd617f2bbae4a52f7e3c70bfbeba4bb76763720c26ba"] }"#,
    );
    expect(&project, "off", "hooks-disabled", &["`disabledHooks` names the hook"]);
    project.copilot(".", &[project.step("main", "Bash", "touch denywins.lock")]);
    assert!(project.path("denywins.lock").exists());
}

#[test]
fn copilots_settings_may_have_comments() {
    let project = plain("copilot");
    project.write("~/.copilot/settings.json", "// Mine.\n{ \"disableAllHooks\": true }");
    expect(&project, "off", "hooks-disabled", &[".copilot/settings.json"]);
}

#[test]
fn geminis_variables_outrank_its_record_of_trust() {
    let mut project = plain("gemini");
    edit(&project, ".gemini/settings.json", |file| file["security"] = json!({ "folderTrust": { "enabled": false } }));
    expect(&project, "off", "untrusted-folder", &[]);
    project.set_env("GEMINI_CLI_TRUST_WORKSPACE", "true");
    expect_only(&project, &["subdirectory"]);
    project.set_env("GEMINI_RESTRICTED_MODE", "true");
    expect(&project, "off", "untrusted-folder", &[]);
}

#[test]
fn a_hook_that_its_client_passes_over() {
    let project = plain("gemini");
    project.trust_gemini();
    let settings = ".gemini/settings.json";
    edit(&project, settings, |file| file["hooks"]["BeforeTool"][0]["hooks"][0]["env"] = json!({ "PATH": "/usr/bin" }));
    expect(&project, "off", "missing-program", &["`denywins` is not on the PATH"]);
    edit(&project, settings, |file| file["hooks"]["BeforeTool"][0]["hooks"][0] = json!({ "command": "denywins hook" }));
    expect(&project, "off", "malformed-hook", &["`type`"]);

    let project = plain("cursor");
    project.write("~/.cursor/hooks.json", r#"{ "version": 1, "hooks": { "preToolUse": [{ "script": "true" }] } }"#);
    expect(&project, "off", "malformed-hook", &["`command`"]);
}

#[test]
fn each_client_reads_a_matcher_in_its_own_way() {
    for (client, file, group, matcher, status) in [
        ("gemini", ".gemini/settings.json", "/hooks/BeforeTool/0", "shell|file|replace", 0),
        ("copilot", ".github/hooks/denywins.json", "/hooks/preToolUse/0", "bash|create|edit", 0),
        ("copilot", ".github/hooks/denywins.json", "/hooks/preToolUse/0", "ba.|cre.|ed.", 1),
    ] {
        let project = guarded(client);
        project.trust_gemini();
        edit(&project, file, |file| file.pointer_mut(group).unwrap()["matcher"] = matcher.into());
        project.denywins(&["prove", "--client", &format!("{client},{client}")]).expect(status, &[]);
    }
}
