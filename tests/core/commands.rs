use serde_json::json;

use super::GUARD;
use crate::harness::Project;

#[test]
fn check_shows_effects_and_verdicts_and_runs_nothing() {
    let project = Project::with(GUARD);
    project
        .denywins(&["check", "echo x > src/new.py"])
        .expect(1, &["write", "src/new.py", "src-write-guard  deny", "Delegate"]);
    project
        .denywins(&["check", "--as", "coder", "echo x > src/new.py"])
        .expect(0, &["the subagent coder", "Decision: pass"]);
    project.denywins(&["check", "--", "touch", "src/my new.py"]).expect(1, &["src/my new.py"]);
    assert!(!project.path("src/new.py").exists());

    let report = project.denywins(&["check", "--json", "rm -r src"]).expect(1, &[]).json();
    assert_eq!(report["verdict"], "deny");
    assert_eq!(report["policies"][0]["name"], "src-write-guard");
    assert_eq!(report["effects"]["accesses"][0]["path"], json!(project.path("src")));
}

#[test]
fn check_tries_a_policy_without_any_config() {
    let project = Project::new();
    project.denywins(&["check", "ls"]).expect(2, &["denywins init"]);
    project.denywins(&["check", "--policy", "src-write-guard", "sed -i s/a/b/ src/app.py"]).expect(1, &["denied"]);
    project.denywins(&["check", "--policy", "block-skip,protect-files", "cat .env"]).expect(1, &["block-skip  "]);
    let component = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/0.1.0/project/frozen.wasm");
    std::fs::copy(component, project.path("mine.wasm")).unwrap();
    project.denywins(&["check", "--policy", "mine.wasm", "ls"]).expect(0, &["mine  "]);
    project.denywins(&["check", "--policy", "block-skp", "ls"]).expect(2, &["error: --policy: there", "`block-skip`"]);
}

#[test]
fn check_says_what_is_wrong_once_and_gives_no_verdict() {
    let project = Project::with("[policy.src-write-guard]\nsettings.writer = []\n[policy.write-scope]");
    let ran = project.denywins(&["check", "ls"]).expect(2, &["`writers`", "`paths`"]);
    assert_eq!((ran.stdout.as_str(), ran.stderr.matches("error:").count()), ("", 2));
    project.denywins(&["check", "rm", "-rf", "src"]).expect(2, &["in quotes"]);
}

#[test]
fn help_shows_only_the_shared_flags_that_a_command_uses() {
    let project = Project::with(GUARD);
    for (command, shown) in
        [("add", [true, true]), ("log", [false, true]), ("policy test", [false, true]), ("hook", [false, false])]
    {
        let help = project.sh(&format!("denywins {command} --help")).stdout;
        assert_eq!(["--yes", "--json"].map(|flag| help.contains(flag)), shown, "{help}");
    }
    for arguments in [["--yes", "--json", "list"], ["list", "--yes", "--json"]] {
        assert_eq!(project.denywins(&arguments).json()["policies"][0]["name"], "src-write-guard");
    }
}

#[test]
fn pause_and_resume_say_what_they_did() {
    let project = Project::with("[policy.block-skip]\n[policy.protect-files]\n[policy.src-write-guard]");
    project.denywins(&["pause", "1m", "--policy", "block-skp"]).expect(2, &["did you mean `block-skip`?"]);
    let paused = project.denywins(&["pause", "1m", "--policy", "block-skip,protect-files", "--json"]).json();
    assert_eq!(paused["still_on"], json!(["src-write-guard", "self-protect"]));
    for resumed in [true, false] {
        assert_eq!(
            project.denywins(&["resume", "--json"]).json(),
            json!({ "resumed": resumed, "ended_allowances": 0 })
        );
    }
}

#[test]
fn check_keeps_control_characters_off_the_terminal() {
    let project = Project::with(GUARD);
    for json in [&[][..], &["--json"]] {
        let ran = project.denywins(&[&["check", "touch 'src/\x1b[2J\u{9b}'"], json].concat()).expect(1, &[]);
        assert!(!ran.stdout.contains(['\x1b', '\u{9b}']), "{ran:?}");
    }
}

#[test]
fn list_shows_what_is_on_and_what_else_there_is() {
    let project = Project::new();
    project.denywins(&["list"]).expect(0, &["denywins init", "readonly-sql"]);
    project.configure("[policy.reports]\nuse = \"readonly-sql\"\nagents = [\"db-*\"]\nexcept-agents = [\"db-admin\"]");
    project.denywins(&["list"]).expect(0, &["reports", "db-* except db-admin", "self-protect", "Also bundled"]);
    let listed = project.denywins(&["list", "--json"]).json();
    assert_eq!(listed["policies"][0]["use"], "readonly-sql");
    assert_eq!(listed["policies"][0]["state"], "on");
}

#[test]
fn completions_name_the_commands() {
    Project::new().denywins(&["completions", "bash"]).expect(0, &["check", "pause"]);
}

#[test]
fn the_committed_schema_is_the_one_that_the_binary_prints() {
    let printed = Project::new().denywins(&["schema"]).expect(0, &["except-agents", "protected-branches"]);
    let committed = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/denywins.schema.json")).unwrap();
    assert!(printed.stdout == committed, "run `cargo run -- schema > docs/denywins.schema.json`");
}
