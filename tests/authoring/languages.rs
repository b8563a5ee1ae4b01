//! A new policy in each language, from `policy new` to the hook.
//!
//! An interpreter takes long to compile, so Python and JavaScript are each built once: as the new
//! policy, wrapped in one that also uses the rest of the language's layer.

use std::fs;

use serde_json::json;

use super::{cargo_home, facts, with_rust, with_tools};
use crate::harness::Project;

#[track_caller]
fn assert_new_policy_works(project: &Project) {
    let as_saved_on_windows = format!("\u{FEFF}{}", project.read("frozen/examples.json").replace('\n', "\r\n"));
    project.write("frozen/examples.json", as_saved_on_windows);
    let built = project.denywins(&["policy", "build", "frozen", "--json"]).expect(0, &[]);
    assert!(!built.stderr.contains("UNRESOLVED") && !built.stderr.contains("warning"), "{built:?}");
    project.denywins(&["policy", "test", "frozen"]).expect(0, &["6 passed, 0 failed"]);
    let component = fs::read(project.path("frozen/frozen.wasm")).unwrap();
    assert_eq!(built.json()["digest"], denywins::component::digest(&component), "testing built it again");
    let text = String::from_utf8_lossy(&component);
    for builders in [project.home.to_str().unwrap(), "node_modules/@bytecodealliance/jco-std"] {
        assert!(!text.contains(builders), "it holds {builders}");
    }

    project.denywins(&["add", "./frozen/frozen.wasm", "--yes"]).expect(0, &[]);
    let denial = ["denywins: frozen denied", "migrations/1.sql is frozen.\nAsk the user"];
    project.call("main", "Bash", "cd migrations && echo x > 1.sql").expect("deny", &denial);
    project.call("main", "Write", "docs/migrations.md").expect("pass", &[]);

    configure(project, "settings.paths = ['a', '[']");
    project.call("main", "Read", "a").expect("fault", &["bad setting `paths[1]`", "not a valid path pattern"]);
    configure(project, "settings.path = ['a']");
    project.call("main", "Read", "a").expect("fault", &["did you mean `paths`?"]);
}

fn configure(project: &Project, table: &str) {
    project.configure(&format!("[policy.frozen]\nuse = './frozen/frozen.wasm'\n{table}"));
}

/// What `wrapper.py` and `wrapper.js` both do.
#[track_caller]
fn assert_layer_works(project: &Project) {
    for (settings, refusal) in [
        ("settings.max-size = 'big'", "bad setting `max-size`: expected a"),
        ("settings.max-size = -1", "bad setting `max-size`: it is negative"),
        ("settings.tone = 'rude'", "expected one of kind, curt"),
        ("settings.words = ['a', 1]", "bad setting `words[1]`"),
        ("settings.admins = ['@admin']", "is not a role"),
    ] {
        configure(project, settings);
        project.call("main", "Read", "a").expect("fault", &[refusal]);
    }

    configure(project, "");
    project.call("main", "Bash", "read").expect("fault", &["reading note is not granted"]);
    project.call("main", "Bash", "crash").expect("fault", &["the policy failed", "Error: on purpose"]);
    project.call("main", "Bash", "forget").expect("fault", &["the policy failed", "which is not a verdict"]);

    project.write("note", "héllo ✓");
    configure(
        project,
        "settings = { max-size = 7, tone = 'curt', words = ['a', 'b'], admins = ['boss'] }
         grant = { read = ['note'], run.tests = 'echo red $1; false', approve = true, rewrite = true }",
    );
    project.call("main", "Bash", "settings").expect("ask", &["7 curt a+b"]);
    project.call("main", "Bash", "read").expect("deny", &["héllo ✓"]);
    project.call("main", "Bash", "echo > note").expect("deny", &["red note\nfalse"]);
    project.call("main", "Bash", "rewrite").expect("rewrite", &[r#""command":"true""#]);
    project.call("subagent:boss", "Bash", "ls").expect("approve", &[]);
    project.call("main", "Stop", "").expect("deny", &["red"]);
    project.call("main", "SessionStart", "").expect("pass", &["frozen says: hello, main"]);
    let large = json!({ "file_path": project.path("big.txt"), "content": "x".repeat(10 << 20) });
    project.call("main", "Write", large).expect("ask", &["10485760 characters"]);

    configure(project, "settings.commands = ['git \"push']");
    project.call("main", "Read", "a").expect("fault", &["bad setting `commands[0]`"]);
    configure(project, facts::TABLE);
    facts::assert_all_are_seen(project);
}

#[track_caller]
fn assert_idle_handler_is_refused(project: &Project, source: &str) {
    project.write(source, project.read(source).replace("\"after-tool\", ", ""));
    project.denywins(&["policy", "build", "frozen"]).expect(2, &["would never be called", "after-tool"]);
}

#[test]
#[ignore = "needs Rust's wasm32-unknown-unknown target"]
fn a_rust_policy_denies_and_builds_the_same_in_any_folder() {
    let project = with_rust();
    // A workspace around the policy must not claim it.
    project.write("Cargo.toml", "[workspace]");
    project.denywins(&["policy", "new", "frozen"]).expect(0, &[]);
    assert_new_policy_works(&project);

    let component = |folder: &str| fs::read(project.path(folder).join("frozen.wasm")).unwrap();
    assert!(!String::from_utf8_lossy(&component("frozen")).contains(&cargo_home()));
    project.sh("mkdir 'other place'; cp -R frozen 'other place'; denywins policy build 'other place/frozen'");
    assert!(component("frozen") == component("other place/frozen"));

    for (source, complaint) in [("fn (", "cargo failed"), ("", "export_policy!")] {
        project.write("frozen/src/lib.rs", source);
        project.denywins(&["policy", "test", "frozen"]).expect(2, &[complaint]);
        assert!(component("frozen") == component("other place/frozen"));
    }

    project.write("frozen/src/lib.rs", include_str!("probe.rs"));
    project.denywins(&["policy", "build", "frozen"]).expect(0, &[]);
    project.write("denywins.toml", "");
    project.denywins(&["add", "./frozen/frozen.wasm", "--set", "commands=[]", "--yes"]).expect(0, &[]);
    configure(&project, facts::TABLE);
    facts::assert_all_are_seen(&project);
}

#[test]
#[ignore = "needs componentize-py, ruff and mypy"]
fn a_python_policy_denies_and_is_typed() {
    let project = with_tools(&[]);
    project.denywins(&["policy", "new", "frozen", "--lang", "python"]).expect(0, &[]);
    project.sh("cd frozen; ruff check; ruff format --check");
    project.write("frozen/frozen.py", project.read("frozen/policy.py").replace("@export_policy\n", ""));
    project.write("frozen/policy.py", include_str!("wrapper.py"));
    project.write("frozen/probe.py", include_str!("probe.py"));
    project.sh("cd frozen; mypy --strict .; ruff check policy.py probe.py");
    assert_new_policy_works(&project);
    assert_layer_works(&project);
    assert_idle_handler_is_refused(&project, "frozen/policy.py");
}

#[test]
#[ignore = "needs jco and tsc"]
fn a_javascript_policy_denies_and_is_typed() {
    let project = with_tools(&[]);
    project.denywins(&["policy", "new", "frozen", "--lang", "js"]).expect(0, &[]);
    project.sh("cd frozen; tsc -p jsconfig.json; mv policy.js frozen.js");
    project.write("frozen/policy.js", include_str!("wrapper.js"));
    project.write("frozen/probe.js", include_str!("probe.js"));
    assert_new_policy_works(&project);
    assert_layer_works(&project);
    assert_idle_handler_is_refused(&project, "frozen/policy.js");
}
