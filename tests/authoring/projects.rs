//! What `policy new` makes, and what `policy build` says when it cannot build. No toolchain is needed.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::harness::Project;
use crate::sandbox::guest::Guest;

/// A project with a new policy `p`, and with no tools but those put in `~/bin`.
fn with_new(language: &str) -> Project {
    let mut project = Project::new();
    project.denywins(&["policy", "new", "p", "--lang", language]).expect(0, &["Made p"]);
    project.set_env("PATH", "/home/dev/bin");
    project
}

fn install(project: &Project, path: &str, script: &str) {
    project.write(path, format!("#!/bin/sh\n{}\n", project.localise(script)));
    fs::set_permissions(project.path(path), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_new_rust_policy_carries_an_sdk_that_needs_no_workspace() {
    let project = Project::new();
    let made = project.denywins(&["policy", "new", "rules/no-2-ways/", "--json"]).expect(0, &[]).json();
    assert_eq!(made["name"], "no-2-ways");
    assert!(project.read("rules/no-2-ways/Cargo.toml").contains("name = \"no-2-ways\""));
    assert_eq!(project.read("rules/no-2-ways/denywins-sdk/wit/policy.wit"), include_str!("../../wit/v1.1/policy.wit"));
    assert!(!project.read("rules/no-2-ways/denywins-sdk/Cargo.toml").contains("workspace"));
    assert_eq!(fs::read_dir(project.path("rules")).unwrap().count(), 1);
}

#[test]
fn new_refuses_a_bad_name_and_overwrites_nothing() {
    let project = Project::new();
    for name in ["My Policy", "2fa", "a--b", "a\"b", "..", ".", &"a".repeat(65)] {
        project.denywins(&["policy", "new", name]).expect(2, &["cannot name a policy"]);
    }
    project.denywins(&["policy", "new", "block-skip"]).expect(2, &["is a bundled policy"]);
    project.denywins(&["policy", "new", "p", "--lang", "cobol"]).expect(2, &["rust, python, js"]);
    project.write("taken/policy.py", "mine");
    project.denywins(&["policy", "new", "taken", "--lang", "Python"]).expect(2, &["exists already"]);
    assert_eq!(project.read("taken/policy.py"), "mine");
    project.sh("mkdir empty; denywins policy new empty --lang javascript; test -f empty/policy.js");
}

#[test]
fn build_says_what_to_install() {
    for (language, advice) in [
        ("rust", "https://rustup.rs"),
        ("python", "pip install componentize-py"),
        ("js", "npm install --global @bytecodealliance/jco"),
    ] {
        with_new(language).denywins(&["policy", "build", "p"]).expect(2, &["is not installed", advice]);
    }
    let project = with_new("rust");
    install(&project, "~/bin/rustc", "echo /home/dev/sysroot");
    project.denywins(&["policy", "build", "p"]).expect(2, &["`rustup target add wasm32-unknown-unknown`"]);
}

#[test]
fn build_names_the_file_at_fault() {
    let project = with_new("js");
    project.denywins(&["policy", "build"]).expect(2, &["there is no policy in", "policy new"]);
    project.write("p/examples.json", "[\n  {},\n]");
    project.denywins(&["policy", "build", "p"]).expect(2, &["examples.json: trailing comma at line 3"]);
    project.write("p/package.json", r#"{ "name": "../p" }"#);
    project.denywins(&["policy", "build", "p"]).expect(2, &["package.json needs a plain `name`"]);
}

#[test]
fn test_builds_a_folder_only_when_a_source_has_changed() {
    let project = with_new("python");
    let cases = serde_json::json!([{ "tool": "Bash", "input": "ls", "verdict": "pass" }]);
    project.write("~/made.wasm", Guest::new().declaring("examples", cases).build());
    install(&project, "p/.venv/bin/componentize-py", "for last; do :; done; /bin/cp /home/dev/made.wasm \"$last\"");
    let builds = || project.denywins(&["policy", "test", "p"]).expect(0, &["1 passed"]).stderr.contains("Building");
    assert!(builds() && !builds());

    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(60);
    let touch = |file| fs::File::create(project.path(file)).unwrap().set_modified(later).unwrap();
    touch("p/p.wasm.statement");
    assert!(!builds());
    touch("p/denywins/extra.py");
    for file in ["p/examples.json", "p/pyproject.toml"] {
        project.write(file, format!("\u{FEFF}{}", project.read(file).replace('\n', "\r\n")));
    }
    assert!(builds());
}

#[test]
fn the_type_declarations_name_every_function_of_the_interface() {
    let python = include_str!("../../host/templates/python/denywins/wit.pyi").replace('_', "").to_lowercase();
    let js = include_str!("../../host/templates/js/denywins/wit.d.ts").to_lowercase();
    let wit = include_str!("../../wit/v1.1/policy.wit").replace('-', "");
    let functions: Vec<_> = wit.lines().filter_map(|line| Some(line.trim().split_once(": func(")?.0)).collect();
    for name in functions.iter().filter(|name| !name.starts_with("export")) {
        let count = functions.iter().filter(|other| *other == name).count();
        let declared = |text: &str| text.matches(&format!(" {name}(")).count();
        assert_eq!((declared(&python), declared(&js)), (count, count), "{name}");
    }
}
