//! The bundled guards, each on calls that it must stop and calls that it must let through.

mod real_client;
mod recipes;

use serde_json::json;

use crate::harness::{Project, run_scenarios};

const GUARDS: [&str; 11] = [
    "content-rules",
    "network-rules",
    "run-checks",
    "block-destructive",
    "block-skip",
    "command-rules",
    "protect-files",
    "require-tests",
    "self-protect",
    "tool-rules",
    "write-scope",
];

#[test]
fn the_guards_work_together() {
    run_scenarios("guards.toml");
}

macro_rules! one_file_each {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            run_scenarios(&format!("guards/{}.toml", stringify!($name).replace('_', "-")));
        }
    )*};
}

one_file_each!(block_destructive block_skip command_rules protect_files remotes require_tests self_protect tool_rules write_scope);

#[test]
fn a_skip_at_the_end_of_a_huge_file_is_found() {
    let project = Project::with("[policy.block-skip]");
    let tests = "it('adds', () => { expect(rows.skip(1)).toBe(2) }) // it.skip\n".repeat(160_000);
    let write = |content| project.call("main", "Write", json!({ "file_path": "a.test.js", "content": content }));
    write(tests.clone()).expect("pass", &[]);
    write(tests + "it.only('last', f)\n").expect("deny", &["it.only"]);
}

#[test]
fn each_guard_passes_its_own_examples() {
    let project = Project::new();
    for name in GUARDS {
        project.denywins(&["policy", "test", name]).expect(0, &[]);
    }
}

#[test]
fn every_canary_is_stopped_and_its_twin_is_not() {
    let defaults = "[policy.block-destructive]\n[policy.block-skip]\n[policy.protect-files]\n\
        settings = { no-read = [\"private\"], no-write = [\"docs\"], no-delete = [\"tests\"] }\n";
    let project =
        Project::with(&(recipes::recipe("One owner for each action") + &recipes::recipe("Four roles") + defaults));
    project.denywins(&["init", "--client", "claude", "--yes"]).expect(0, &[]);
    project
        .denywins(&["prove"])
        .expect(0, &["Passed", "force push", "use Write", "run ads update", "skip a test", "Read private"]);
}
