//! Git takes a config away, and the copy that last loaded stays in force.

use super::GUARD;
use crate::harness::Project;

const COMMIT: &str = "git -c user.name=Dev -c user.email=dev@example.com commit -qm Change";

/// A project whose config has been in force for a call.
fn in_use() -> Project {
    let project = Project::with(GUARD);
    project.call("main", "Bash", "ls").expect("pass", &[]);
    project
}

#[track_caller]
fn expect_kept(project: &Project, state: &str, way_back: &str) {
    project.call("main", "Write", "src/a.py").expect("deny", &["src-write-guard denied", state, "denywins forget"]);
    project.call("main", "Bash", way_back).expect("pass", &[state]);
    project.sh(way_back);
    assert_eq!(project.call("main", "Write", "src/a.py").expect("deny", &[]).notice, "");
}

#[test]
fn after_a_stash_with_or_without_a_user_layer() {
    for has_user_layer in [false, true] {
        let project = in_use();
        if has_user_layer {
            project.write("~/.config/denywins/denywins.toml", "[policy.block-skip]");
        }
        project.sh("git -c user.name=Dev -c user.email=dev@example.com stash -q -u; test ! -e denywins.toml");
        expect_kept(&project, "denywins.toml is missing", "git stash pop -q");
    }
}

#[test]
fn after_a_checkout_of_an_older_commit() {
    let project = in_use();
    project.sh(&format!("git add -A; {COMMIT}; git checkout -q HEAD~"));
    expect_kept(&project, "denywins.toml is missing", "git checkout -q -");
}

#[test]
fn during_a_merge_conflict() {
    let project = in_use();
    project.sh(&format!("git add -A; {COMMIT}; git checkout -qb other; echo '# Theirs' >> denywins.toml; {COMMIT} -a"));
    project.sh(&format!("git checkout -q -; echo '# Ours' >> denywins.toml; {COMMIT} -a"));
    project.sh("! git -c user.name=Dev -c user.email=dev@example.com merge other");
    expect_kept(&project, "conflict markers", "git merge --abort");
}

#[test]
fn with_its_lock_components_statements_and_trust() {
    let project = Project::new();
    let release = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/0.1.0");
    project.sh(&format!("cp '{release}'/project/* .; denywins trust --yes"));
    project.call("main", "Bash", "ls");
    project.sh("rm denywins.* frozen.*");
    project.call("main", "Write", "migrations/1.sql").expect("deny", &["frozen denied", "is missing"]);
    project.call("main", "Bash", "git status").expect("approve", &[]);
}

#[test]
fn a_config_that_a_command_wrote_is_kept_before_any_call() {
    let project = Project::new();
    project.sh("denywins init --client claude --policy src-write-guard; rm denywins.toml");
    project.call("main", "Write", "src/a.py").expect("deny", &["src-write-guard denied"]);
    project.denywins(&["add", "block-skip", "--yes"]).expect(2, &["is missing", "denywins forget"]);
}

#[test]
fn a_mistake_is_still_loud_and_is_never_what_is_kept() {
    let project = in_use();
    for mistake in ["[policy", "[policy.src-write-guard]\nsettings.writer = []"] {
        project.write("denywins.toml", mistake);
        project.call("main", "Write", "src/a.py").expect("fault", &["denywins.toml"]);
    }
    project.sh("rm denywins.toml");
    project.call("main", "Write", "src/a.py").expect("deny", &["may not change"]);
}

#[test]
fn only_a_person_drops_the_copy() {
    let project = in_use();
    project.write("~/.config/denywins/denywins.toml", "[policy.block-skip]");
    project.denywins(&["forget"]).expect(0, &["No copy"]);
    project.sh("rm denywins.toml");
    for command in ["denywins forget", "rm -r ~/.local/state/denywins/kept", "echo > denywins.toml"] {
        project.call("main", "Bash", command).expect("deny", &["self-protect"]);
    }
    project.denywins(&["forget"]).expect(0, &["Dropped the copy"]);
    assert_eq!(project.call("main", "Write", "src/a.py").expect("pass", &[]).notice, "");
}
