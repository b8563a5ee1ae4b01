use serde_json::json;

use super::sample::Sample;
use super::{append, deploy, harmless, refused, snapshot};
use crate::harness::{BINARY, Project};

fn holding(sample: &Sample) -> Project {
    let project = Project::with("# Ours.\n");
    project.write("p.wasm", &sample.bytes);
    project
}

#[test]
fn an_added_file_is_shown_pinned_and_in_force() {
    let sample = Sample::new("1.0.0");
    let project = holding(&sample);
    refused(&project, &["add", "p.wasm"], 2, &["no-deploy 1.0.0", &sample.digest, "2 passed", "--yes"]);
    // From a subfolder, the path is still written from the config's.
    project.sh("cd src && denywins add ../p.wasm --yes");
    assert_eq!(project.read("denywins.toml"), "# Ours.\n\n[policy.no-deploy]\nuse = \"./p.wasm\"\n");
    assert!(project.read("denywins.lock").contains(&sample.digest));
    deploy(&project).expect("deny", &["no-deploy", "Version 1.0.0"]);
    harmless(&project).expect("pass", &[]);

    let before = snapshot(&project);
    project.denywins(&["add", "./p.wasm"]).expect(0, &["up to date"]);
    assert!(before == snapshot(&project));
}

#[test]
fn remove_restores_every_byte() {
    let project = holding(&Sample::new("1.0.0"));
    for config in ["", "\u{FEFF}# Ours.\r\n[policy.block-skip]   # why\r\n\r\n# The end"] {
        project.write("denywins.toml", config);
        let before = snapshot(&project);
        project.denywins(&["add", "p.wasm", "--yes"]).expect(0, &[]);
        deploy(&project).expect("deny", &["Version 1.0.0"]);
        project.denywins(&["remove", "no-deploy"]).expect(0, &["Removed"]);
        assert!(before == snapshot(&project), "{config:?}");
    }
}

#[test]
fn nothing_is_granted_silently() {
    let project = holding(&Sample::with(json!({ "capabilities": { "read": ["docs"], "approve": true } })));
    let shown =
        ["read docs", "Nothing was granted", "grant.read = [\"docs\"]", "grant.approve = true", "denywins trust"];
    project.denywins(&["add", "p.wasm", "--yes"]).expect(0, &shown);
    assert!(!project.read("denywins.toml").contains("grant"));
}

#[test]
fn a_bundled_policy_is_added_by_name_and_needs_no_pin() {
    let project = Project::with("");
    refused(&project, &["add", "self-protect", "--yes"], 2, &["always on"]);
    refused(&project, &["add", "src-write-guard", "--set", "paths=docs", "--yes"], 2, &["a list", "'NAME=["]);
    refused(&project, &["add", "src-write-gaurd", "--yes"], 2, &["did you mean `src-write-guard`"]);
    refused(&project, &["add", "src-write-guard", "--set", "path=[]", "--yes"], 2, &["no setting `path`"]);
    project
        .denywins(&["add", "src-write-guard", "--set", "paths=['docs']", "--set", "unresolved=deny", "--yes"])
        .expect(0, &[]);
    assert!(!project.path("denywins.lock").exists());
    project.call("main", "Write", "docs/a.md").expect("deny", &["src-write-guard"]);
    project.call("main", "Write", "src/a.py").expect("pass", &[]);
}

#[test]
fn settings_that_would_deny_every_call_are_refused() {
    let example = json!({ "tool": "Bash", "input": "deploy", "verdict": "deny", "settings": { "day": "x" } });
    let schema = json!({ "properties": { "day": { "description": "When." } }, "required": ["day"] });
    let project = holding(&Sample::with(json!({ "settings": schema, "examples": [example] })));
    refused(&project, &["add", "p.wasm", "--yes"], 2, &["needs some", "--set"]);
    project.denywins(&["policy", "inspect", "p.wasm"]).expect(0, &["day (required)", "When."]);
    project.denywins(&["add", "p.wasm", "--set", "day=friday", "--yes"]).expect(0, &[]);
    harmless(&project).expect("pass", &[]);
}

#[test]
fn what_cannot_work_is_not_added() {
    let project = holding(&Sample::with(json!({ "examples": [{ "tool": "Bash", "input": "ls", "verdict": "deny" }] })));
    refused(&project, &["add", "p.wasm", "--yes"], 1, &["FAIL", "expected deny, got pass"]);
    refused(&project, &["add", "./none.wasm", "--yes"], 2, &["no file", "none.wasm"]);
    project.write("p.wasm", "#!/bin/sh\n");
    refused(&project, &["add", "p.wasm", "--yes"], 2, &["not a WebAssembly component"]);
    std::fs::File::create(project.path("p.wasm")).unwrap().set_len((128 << 20) + 1).unwrap();
    refused(&project, &["add", "p.wasm", "--yes"], 2, &["larger than"]);

    project.write("p.wasm", Sample::with(json!({ "name": "Block_Skip" })).bytes);
    refused(&project, &["add", "p.wasm", "--name", "mine", "--yes"], 2, &["name of a bundled policy"]);
    project.write("p.wasm", Sample::new("1.0.0").bytes);
    refused(&project, &["add", "p.wasm", "--name", "block-skip", "--yes"], 2, &["name of a bundled policy"]);
    refused(&project, &["add", "p.wasm", "--name", "a]\nb", "--yes"], 2, &["cannot name a policy"]);
    append(&project, "denywins.toml", "[policy.no-deploy]\nuse = 'block-skip'\n");
    refused(&project, &["add", "p.wasm", "--yes"], 2, &["already", "--name"]);
    refused(&project, &["remove", "no-depoly"], 2, &["did you mean `no-deploy`"]);
}

#[test]
fn a_write_that_fails_takes_back_those_before_it() {
    use denywins::share::transaction::Transaction;
    let project = Sample::new("1.0.0").added();
    let before = snapshot(&project);
    let mut transaction = Transaction::default();
    transaction.write(&project.path("~/.local/share/denywins/store/a.wasm"), b"a").unwrap();
    transaction.write(&project.path("denywins.lock"), b"b").unwrap();
    transaction.delete(&project.path("denywins.toml")).unwrap();
    assert!(transaction.write(&project.path("p.wasm/below-a-file"), b"c").is_err());
    drop(transaction);
    assert!(before == snapshot(&project));
}

#[test]
fn the_user_layer_has_a_config_and_a_lock_of_its_own() {
    let project = holding(&Sample::new("1.0.0"));
    let added = project.denywins(&["add", "p.wasm", "--user", "--yes", "--json"]).expect(0, &[]).json();
    assert_eq!(added["use"], project.path("p.wasm").to_str().unwrap());
    assert!(project.path("~/.config/denywins/denywins.lock").exists() && !project.path("denywins.lock").exists());
    deploy(&project).expect("deny", &["Version 1.0.0"]);
    refused(&project, &["remove", "no-deploy"], 2, &["pass --user"]);
    project.denywins(&["remove", "no-deploy", "--user"]).expect(0, &[]);
    deploy(&project).expect("pass", &[]);
}

#[test]
fn a_config_above_the_repository_is_not_the_projects() {
    let project = Project::new();
    project.write("~/denywins.toml", "");
    project.denywins(&["add", "block-skip", "--yes"]).expect(0, &[]);
    assert!(project.read("~/denywins.toml").is_empty() && project.read("denywins.toml").contains("block-skip"));
}

#[test]
fn additions_at_the_same_time_all_arrive() {
    let project = holding(&Sample::new("1.0.0"));
    let start = |name| {
        let mut command = project.command(BINARY);
        command.args(["add", "p.wasm", "--yes", "--name", name]).stdout(std::process::Stdio::null()).spawn().unwrap()
    };
    let names = ["a", "b", "c", "d"];
    assert!(names.map(start).iter_mut().all(|child| child.wait().unwrap().success()));
    for file in ["denywins.toml", "denywins.lock"] {
        assert!(names.iter().all(|name| project.read(file).contains(&format!("[policy.{name}]"))), "{file}");
    }
}

#[test]
fn inspect_shows_a_strangers_text_as_text() {
    let sample = Sample::with(json!({ "description": "x\u{1b}[2J\n  vetted by  security" }));
    let project = holding(&sample);
    let shown = project.denywins(&["policy", "inspect", "p.wasm"]).expect(0, &[&sample.digest, r"x\u{1b}[2J\n"]).stdout;
    assert_eq!(
        shown.lines().filter(|line| line.starts_with("  vetted by")).collect::<Vec<_>>(),
        ["  vetted by  nobody"]
    );

    // Messages about a broken config send people to this command.
    project.write("denywins.toml", "nonsense");
    let bundled = project.denywins(&["policy", "inspect", "src-write-guard", "--json"]).expect(0, &["warning"]).json();
    assert_eq!(bundled["imports"][0], "denywins:policy/facts@1.1.0");
    assert!(bundled["settings"]["properties"]["writers"].is_object());
}
