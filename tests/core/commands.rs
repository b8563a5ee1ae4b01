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
