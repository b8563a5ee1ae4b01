//! What `init` and `uninstall` do to files.

use std::fs;

use serde_json::{Value, json};

use super::{ALL, guarded, install_script, remove_binary};
use crate::harness::{BINARY, Project, Ran};

const SETTINGS: &str = ".claude/settings.json";
const THEIRS: &str = r#"{
    "model":   "opus",
    "env": {"N": "1e3", "NAME": "caf\u00e9"},
    "hooks": {
        "PreToolUse": [
            {"matcher": "Bash", "hooks": [{"type": "command", "command": "echo denywins hook", "timeout": 1.50}]}
        ]
    }
}
"#;

fn snapshot(project: &Project) -> String {
    project.sh("find . -type f -not -path './.git/index' -exec cksum {} + | sort -k3").stdout
}

fn init(project: &Project, arguments: &[&str]) -> Ran {
    project.denywins(&[&["init", "--yes"], arguments].concat())
}

fn policies(ran: Ran) -> Value {
    ran.expect(0, &[]).json()["policies"].take()
}

#[test]
fn the_defaults_guard_at_once() {
    let project = Project::new();
    let listed = policies(init(&project, &["--json"]));
    assert_eq!(listed, json!(["block-destructive", "block-skip", "protect-files", "self-protect"]));
    project.call("main", "Bash", "rm -rf ~").expect("deny", &["block-destructive"]);
    project.call("main", "Bash", "ls").expect("pass", &[]);
}

#[test]
fn every_bundled_policy_can_be_turned_on_and_its_hints_are_real_settings() {
    let project = Project::new();
    let names: Vec<_> = denywins::component::BUNDLED.iter().map(|bundled| bundled.name).collect();
    assert_eq!(
        policies(init(&project, &["--json", "--policy", &names.join(",")])).as_array().unwrap().len(),
        names.len()
    );
    let hints = ["# settings.", "# agents =", "# grant."];
    project.write(
        "denywins.toml",
        hints.iter().fold(project.read("denywins.toml"), |text, hint| text.replace(hint, &hint[2..])),
    );
    project.denywins(&["list"]).expect(0, &["db-reader"]);
}

#[test]
fn it_compiles_ahead() {
    let project = Project::with_cold_cache();
    init(&project, &["--policy", "src-write-guard"]).expect(0, &[]);
    let cache = || project.sh("ls -lR ~/.cache/denywins/compiled").stdout;
    let before = cache();
    project.call("main", "Write", "src/x").expect("deny", &["src-write-guard"]);
    assert_eq!(cache(), before);
}

#[test]
fn a_second_run_changes_nothing() {
    let project = guarded(ALL);
    let before = snapshot(&project);
    let files = init(&project, &["--client", ALL, "--policy", "src-write-guard", "--json"]).json()["files"].take();
    assert!(files.as_array().unwrap().iter().all(|file| file["change"] == "unchanged"), "{files}");
    assert_eq!(snapshot(&project), before);
}

#[test]
fn uninstall_gives_back_every_byte() {
    let crlf = THEIRS.replace('\n', "\r\n");
    let gemini = "{\n  // Mine.\n  \"ui\": { \"theme\": \"dark\" } /* too */\n}\n";
    for (client, file, text) in [
        ("claude", SETTINGS, THEIRS),
        ("claude", SETTINGS, &format!("\u{FEFF}{crlf}")),
        ("claude", SETTINGS, "{\n\t\"model\": \"opus\"\n}"),
        ("gemini", ".gemini/settings.json", gemini),
    ] {
        let project = Project::new();
        project.write(file, text);
        init(&project, &["--client", client, "--policy", "block-skip"]).expect(0, &[]);
        let edited = project.read(file);
        assert!(edited.contains("denywins hook --client"), "{edited}");
        assert_eq!(edited.matches("\r\n").count(), if text.contains('\r') { edited.matches('\n').count() } else { 0 });
        project.denywins(&["uninstall", "--yes"]).expect(0, &["removed"]);
        assert_eq!(project.read(file), text);
    }
}

#[test]
fn uninstall_removes_the_files_it_emptied_and_keeps_the_config() {
    let project = guarded(ALL);
    project.denywins(&["uninstall", "--client", "cursor"]).expect(0, &[".cursor/hooks.json"]);
    assert!(!project.path(".cursor").exists() && project.path(SETTINGS).exists());
    assert_eq!(project.denywins(&["uninstall", "--json"]).json()["files"].as_array().unwrap().len(), 6);
    assert_eq!(project.sh("grep -rl 'denywins hook' . || true").stdout, "");
    assert!(project.path("denywins.toml").exists());
    project.denywins(&["uninstall"]).expect(0, &["not registered"]);
}

#[test]
fn an_older_entry_is_replaced_in_its_place() {
    let project = Project::new();
    let handler = |command: &str| json!({ "type": "command", "command": command });
    let old = json!({ "type": "command", "command": "/opt/bin/denywins", "args": ["hook"] });
    let groups =
        json!([{ "matcher": "Bash", "hooks": [old] }, { "hooks": [handler("lint"), handler("denywins hook")] }]);
    project.write(SETTINGS, json!({ "hooks": { "PreToolUse": groups } }).to_string());
    init(&project, &["--client", "claude"]).expect(0, &[]);
    let groups = serde_json::from_str::<Value>(&project.read(SETTINGS)).unwrap()["hooks"]["PreToolUse"].take();
    assert!(groups[0].get("matcher").is_none() && groups[0]["hooks"][0]["onFailure"] == "block", "{groups}");
    assert_eq!((&groups[1], groups.get(2)), (&json!({ "hooks": [handler("lint")] }), None));
}

#[test]
fn a_file_that_the_client_would_discard_is_refused_before_any_is_written() {
    let string_timeout = THEIRS.replace("1.50", "\"5\"");
    for (file, text, cause) in [
        (SETTINGS, "{ \"model\": ", "cannot parse"),
        (SETTINGS, "{\n\"model\": \"opus\",\n}", "trailing comma at line 3"),
        (SETTINGS, "// Mine.\n{}", "a comment on line 1"),
        (SETTINGS, "{\u{a0}}", "cannot parse"),
        (".gemini/settings.json", "/* é\n */ { 'ui': {} }", "line 2"),
        (SETTINGS, "[]", "not an object"),
        (SETTINGS, r#"{ "hooks": [] }"#, "`hooks` is not an object"),
        (SETTINGS, &string_timeout, "hooks.PreToolUse[0].hooks[0].timeout"),
        (".claude/settings.local.json", r#"{ "permissions": { "allow": "Bash" } }"#, "permissions.allow"),
        (".codex/hooks.json", "\u{FEFF}{}", "byte-order mark"),
        (".codex/hooks.json", r#"{ "version": 1 }"#, "`version`"),
        (".cursor/hooks.json", r#"{ "version": 1, "hooks": { "PreToolUse": [] } }"#, "`PreToolUse`"),
        (".github/hooks/denywins.json", r#"{ "version": 2 }"#, "`version` is not 1"),
        ("denywins.toml", "[policy.src-write-guard]\nsettings.writer = []", "denywins.toml:2"),
    ] {
        let project = Project::new();
        project.write(file, text);
        let before = snapshot(&project);
        init(&project, &["--client", ALL]).expect(2, &[file, cause, "help:"]);
        assert_eq!(snapshot(&project), before, "{text}");
    }
}

#[test]
fn an_empty_file_is_as_good_as_none() {
    let project = Project::new();
    project.write(SETTINGS, "\n");
    init(&project, &["--client", "Claude"]).expect(0, &[]);
    assert!(serde_json::from_str::<Value>(&project.read(SETTINGS)).unwrap()["hooks"]["Stop"].is_array());
}

#[test]
fn a_failed_write_puts_the_others_back() {
    let project = Project::new();
    project.write(SETTINGS, THEIRS);
    project.write(".codex", "a file where the folder should be");
    let before = snapshot(&project);
    init(&project, &["--client", "claude,codex"]).expect(2, &["cannot write", "Nothing was changed"]);
    assert_eq!(snapshot(&project), before);
}

#[test]
fn a_symlinked_settings_file_stays_one() {
    let project = Project::new();
    project.write("~/dotfiles/settings.json", THEIRS);
    project.sh("mkdir -p .claude; ln -sf ~/dotfiles/settings.json .claude/settings.json");
    init(&project, &["--client", "claude"]).expect(0, &[]);
    assert!(
        project.path(SETTINGS).is_symlink() && project.read("~/dotfiles/settings.json").contains("--client claude")
    );
}

#[test]
fn policies_are_added_to_an_existing_config() {
    let mine = "# Ours.\r\n[policy.reports]\r\nuse = \"readonly-sql\"";
    let project = Project::with(mine);
    assert_eq!(policies(init(&project, &["--json"])), json!(["reports", "self-protect"]));
    let listed = policies(init(&project, &["--json", "--policy", "readonly-sql", "--policy", "block-skip"]));
    assert_eq!(listed, json!(["block-skip", "reports", "self-protect"]));
    assert!(project.read("denywins.toml").starts_with(mine) && project.read("denywins.toml").ends_with("\r\n"));
    init(&project, &["--policy", "block-skp"]).expect(2, &["did you mean `block-skip`?"]);
}

#[test]
fn from_a_subdirectory_it_sets_up_the_root_and_keeps_the_local_file_out_of_git() {
    let project = Project::new();
    project.sh("cd src && denywins init --client claude");
    let status = project.sh("git status --porcelain --untracked-files=all").stdout;
    assert!(status.contains(" denywins.toml") && status.contains(" .claude/settings.json"), "{status}");
    assert!(!status.contains("settings.local.json"), "{status}");
    assert_eq!(project.read(SETTINGS), project.read(".claude/settings.local.json"));
    assert!(!project.read(SETTINGS).contains(BINARY));
}

#[test]
fn for_the_user_the_path_is_absolute_and_quoted() {
    let mut project = Project::new();
    let copy = project.path("~/it's my tools/denywins");
    fs::create_dir(copy.parent().unwrap()).unwrap();
    fs::hard_link(BINARY, &copy).or_else(|_| fs::copy(BINARY, &copy).map(drop)).unwrap();
    remove_binary(&mut project);
    project.set_env("CLAUDE_CONFIG_DIR", "/home/dev/claude");
    let before = snapshot(&project);
    project.sh("\"$HOME/it's my tools/denywins\" init --user --client claude --policy src-write-guard");
    assert_eq!(snapshot(&project), before);
    let settings: Value = serde_json::from_str(&project.read("~/claude/settings.json")).unwrap();
    project.write("~/payload", project.localise(&Project::payload("main", "Write", "src/x").to_string()));
    let command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    project.sh(&format!("exec < ~/payload; {command}")).expect(0, &["src-write-guard denied"]);
    project.denywins(&["uninstall"]).expect(0, &["uninstall --user"]);
    project.denywins(&["uninstall", "--user"]).expect(0, &[]);
    assert!(!project.path("~/claude/settings.json").exists());
}

#[test]
fn without_a_client_named_it_takes_those_in_use() {
    let mut project = Project::new();
    install_script(&mut project, "codex", "echo codex-cli 0.177.3");
    project.write("~/.gemini/settings.json", "{}");
    let clients = init(&project, &["--json"]).json()["clients"].take();
    let has = |name: &str| clients.as_array().unwrap().contains(&json!(name));
    assert!(has("codex") && has("gemini") && !has("cursor"), "{clients}");
}

#[test]
fn it_names_the_steps_of_trust_and_takes_none() {
    let project = Project::new();
    let phrases = ["trust each denywins hook", "trust the workspace", "start `gemini` here", "start `copilot` here"];
    init(&project, &["--client", ALL]).expect(0, &phrases);
    assert!(
        [".codex", ".cursor", ".gemini", ".copilot", ".claude.json"]
            .iter()
            .all(|name| !project.home.join(name).exists())
    );
}

#[test]
fn it_warns_of_what_will_not_work() {
    let mut project = Project::new();
    let warnings = |project: &Project, client| {
        init(project, &["--client", client, "--policy", "src-write-guard"]).expect(0, &[]).stderr
    };
    install_script(&mut project, "claude", "echo '2.1.295 (Claude Code)'");
    assert_eq!(warnings(&project, "claude"), "");
    assert!(warnings(&project, "gemini").contains("`writers` of src-write-guard cannot work there"));
    install_script(&mut project, "claude", "echo '2.1.68 (Claude Code)'");
    assert!(warnings(&project, "claude").contains("2.1.68 is too old to say which agent calls"));
    remove_binary(&mut project);
    assert!(warnings(&project, "claude").contains("`denywins` is not on the PATH"));
}
