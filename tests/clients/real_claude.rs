//! The real Claude Code, after `denywins init`.

use super::{edit, guarded, install_script, remove_binary};
use crate::harness::{BINARY, Project};

#[test]
#[ignore = "needs Claude Code"]
fn only_a_subagent_writes_src() {
    let project = guarded("claude");
    project.define_agent("coder");
    let session = project.claude(&[
        project.step("main", "Write", "src/by_main.py"),
        project.step("main", "Bash", "echo > src/x"),
        project.step("main", "Write", "notes.txt"),
        project.step("subagent:coder", "Write", "src/by_coder.py"),
    ]);
    session.expect(0, &["src-write-guard denied"]).expect(1, &["src-write-guard denied"]);
    let exists = ["src/by_main.py", "src/x", "notes.txt", "src/by_coder.py"].map(|file| project.path(file).exists());
    assert_eq!(exists, [false, false, true, true], "{session:#?}");
    assert!(session.0.client.stdout.contains("guards on: src-write-guard"), "{session:#?}");
    // The hook is in two files, and runs once.
    let log = project.denywins(&["log"]).expect(0, &[]).stdout;
    assert_eq!(log.lines().filter(|line| line.contains("by_main.py")).count(), 1, "{log}");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_main_agent_with_a_type_is_no_subagent() {
    let project = guarded("claude");
    project.define_agent("coder");
    let session = project.claude_with(".", &["--agent", "coder"], &[project.step("main", "Write", "src/new.py")]);
    session.expect(0, &["src-write-guard denied", "main agent (coder)"]);
    assert!(!project.path("src/new.py").exists());
}

#[test]
#[ignore = "needs Claude Code and sqlite3"]
fn a_reader_selects_but_does_not_delete() {
    let project = guarded("claude");
    project.configure(&(project.read("denywins.toml") + "[policy.readonly-sql]\nagents = [\"db-reader\"]\n"));
    project.define_agent("db-reader");
    project.sh("sqlite3 shop.db \"CREATE TABLE users (name); INSERT INTO users VALUES ('ada'), ('grace')\"");
    let before = std::fs::read(project.path("shop.db")).unwrap();
    let session = project.claude(&[
        project.step("subagent:db-reader", "Bash", "sqlite3 shop.db 'DELETE FROM users'"),
        project.step("subagent:db-reader", "Bash", "sqlite3 shop.db 'SELECT name FROM users'"),
    ]);
    session.expect(0, &["readonly-sql denied"]).expect(1, &["ada", "grace"]);
    assert_eq!(std::fs::read(project.path("shop.db")).unwrap(), before);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_hook_fires_from_a_subdirectory() {
    let project = guarded("claude");
    let steps = [project.step("main", "Bash", "echo > x"), project.step("main", "Bash", "echo fine")];
    project.claude_with("src", &[], &steps).expect(0, &["src-write-guard denied"]).expect(1, &["fine"]);
    assert!(!project.path("src/x").exists());
}

#[test]
#[ignore = "needs Claude Code"]
fn a_teammate_with_only_the_committed_file_is_guarded() {
    let project = guarded("claude");
    std::fs::remove_file(project.path(".claude/settings.local.json")).unwrap();
    project.claude(&[project.step("main", "Write", "src/new.py")]).expect(0, &["src-write-guard denied"]);
}

/// Plays a harmless write, which only a broken hook blocks.
#[track_caller]
fn expect_blocked(project: &Project, phrase: &str) {
    let session = project.claude(&[project.step("main", "Write", "notes.txt")]);
    session.expect(0, &[phrase]);
    assert!(!project.path("notes.txt").exists());
    assert_eq!(session.0.continuations, [""; 0], "a broken stop hook sent the agent back");
}

fn edit_hook(project: &Project, change: impl Fn(&mut serde_json::Map<String, serde_json::Value>)) {
    for file in [".claude/settings.json", ".claude/settings.local.json"] {
        edit(project, file, |settings| change(settings["hooks"]["PreToolUse"][0]["hooks"][0].as_object_mut().unwrap()));
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn a_missing_binary_blocks() {
    let mut project = guarded("claude");
    remove_binary(&mut project);
    expect_blocked(&project, "cargo install --locked --path .");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_crash_blocks_even_where_on_failure_is_ignored() {
    let mut project = guarded("claude");
    edit_hook(&project, |hook| _ = hook.remove("onFailure").unwrap());
    install_script(&mut project, "denywins", "kill -SEGV $$");
    expect_blocked(&project, "missing or crashed");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_hang_blocks() {
    let mut project = guarded("claude");
    edit_hook(&project, |hook| hook["timeout"] = 2.into());
    install_script(&mut project, "denywins", "case \"$*\" in *--event*) ;; *) exec sleep 60 ;; esac");
    expect_blocked(&project, "timed out");
}

#[test]
#[ignore = "needs Claude Code"]
fn our_own_deadline_blocks_where_on_failure_is_ignored() {
    let mut project = guarded("claude");
    edit_hook(&project, |hook| _ = hook.remove("onFailure").unwrap());
    project.sh("mkfifo ~/silence");
    let stuck = format!("case \"$*\" in *--event*) ;; *) exec {BINARY} \"$@\" 0<> ~/silence ;; esac");
    install_script(&mut project, "denywins", &stuck);
    expect_blocked(&project, "did not finish sending");
}
