//! Reading, running, approving and rewriting work only where declared, granted and trusted.

use serde_json::json;

use super::guest::Guest;
use super::{Arena, GUARDED};

const READ: &str = "grant.read = ['notes']";
const RUN: &str = "grant.run.mark = 'touch marked; echo it ran'";
const VOID: &str = "void until you review them with `denywins trust`";

fn reader(path: &str) -> Vec<u8> {
    Guest::reading(path).declaring("capabilities", json!({ "read": ["notes"] })).build()
}

fn runner(name: &str) -> Guest {
    Guest::running(name).declaring("capabilities", json!({ "run": true }))
}

fn approver() -> Guest {
    Guest::judging("(return (call $approve))")
}

fn with_notes(arena: Arena) -> Arena {
    arena.0.sh("mkdir notes notes-private; echo public > notes/a; echo hidden | tee secret ../secret notes-private/a
         ln -s a notes/inner; ln -s ../secret notes/file; ln -s .. notes/folder; ln -s /dev/zero notes/zero
         mkfifo notes/pipe; truncate -s 9M notes/large");
    arena
}

#[test]
fn a_granted_read_works() {
    for path in ["notes/a", "notes/inner", "src/../notes/a", "~/project/notes/a"] {
        with_notes(Arena::trusted(&reader(path), READ)).guarded_call().expect("deny", &["\npublic"]);
    }
}

#[test]
fn dots_and_symlinks_do_not_leave_a_read_grant() {
    let paths = ["secret", "notes/../secret", "notes/../../secret", "~/secret", "notes-private/a", "notes/../missing"];
    for path in paths.into_iter().chain(["notes/file", "notes/folder/secret", "notes/zero"]) {
        let reply = with_notes(Arena::trusted(&reader(path), READ)).guarded_call();
        reply.expect("deny", &[&format!("reading {path} is not granted")]);
    }
}

#[test]
fn a_grant_does_not_follow_its_folder_when_that_becomes_a_symlink() {
    let arena = with_notes(Arena::trusted(&reader("notes/secret"), READ));
    arena.0.sh("rm -r notes; ln -s .. notes");
    arena.guarded_call().expect("deny", &["is not granted"]);
}

#[test]
fn a_granted_read_neither_blocks_nor_fills_the_memory() {
    for (path, refusal) in [("notes/pipe", "not a regular file"), ("notes/large", "larger than")] {
        with_notes(Arena::trusted(&reader(path), READ)).guarded_call().expect("deny", &[refusal]);
    }
}

#[test]
fn a_read_must_be_declared_granted_and_trusted() {
    let undeclared = Arena::trusted(&Guest::reading("notes/a").build(), READ);
    for arena in [undeclared, Arena::new(&reader("notes/a")), Arena::with(&reader("notes/a"), READ)] {
        with_notes(arena).guarded_call().expect("deny", &["reading notes/a is not granted"]);
    }
}

#[test]
fn a_granted_command_runs_once_however_often_it_is_asked_for() {
    let guest = Guest::judging(&"(call $run @name (i32.const 0))".repeat(5)).text("name", "count");
    let guest = guest.declaring("capabilities", json!({ "run": true }));
    let arena = Arena::trusted(&guest.build(), "grant.run.count = 'echo ran >> count'");
    arena.safe_call().expect("pass", &[]);
    assert_eq!(arena.0.read("count"), "ran\n");
    Arena::trusted(&runner("mark").build(), RUN).guarded_call().expect("deny", &["\nit ran"]);
}

#[test]
fn no_other_command_runs() {
    for arena in [
        Arena::new(&runner("mark").build()),
        Arena::with(&runner("mark").build(), RUN),
        Arena::trusted(&Guest::running("mark").build(), RUN),
        Arena::trusted(&runner("touch marked").build(), RUN),
        Arena::trusted(&runner("mark; touch marked").build(), RUN),
    ] {
        arena.guarded_call().expect("deny", &["no command named"]);
        assert!(!arena.0.path("marked").exists());
    }
}

#[test]
fn a_changed_table_or_component_voids_the_grant() {
    let changed_table = Arena::trusted(&runner("mark").build(), RUN);
    changed_table.configure("grant.run.mark = 'touch marked'");
    let changed_component = Arena::trusted(&runner("mark").build(), RUN);
    changed_component.pin(&runner("mark").declaring("version", json!("1.0.1")).build());
    for arena in [changed_table, changed_component] {
        arena.guarded_call().expect("deny", &["no command named", VOID]);
        assert!(!arena.0.path("marked").exists());
    }
}

#[test]
fn a_granted_approval_skips_the_prompt_and_never_a_denial() {
    let component = approver().declaring("capabilities", json!({ "approve": true })).build();
    let arena = Arena::trusted(&component, "grant.approve = true");
    arena.safe_call().expect("approve", &[]);
    arena.call("Bash", "echo x > \"$target\"").expect("ask", &["src-write-guard"]);
    arena.guarded_call();
}

#[test]
fn any_other_approval_or_rewrite_is_ignored_aloud() {
    let declared = approver().declaring("capabilities", json!({ "approve": true })).build();
    let rewriter = || Guest::rewriting(r#"{"command": "true"}"#);
    for arena in [
        Arena::new(&declared),
        Arena::with(&declared, "grant.approve = true"),
        Arena::trusted(&approver().build(), "grant.approve = true"),
        Arena::new(&rewriter().build()),
        Arena::with(&rewriter().build(), "grant.rewrite = true"),
        Arena::trusted(&rewriter().build(), "grant.approve = true"),
        Arena::trusted(&rewriter().declaring("capabilities", json!({})).build(), "grant.rewrite = true"),
    ] {
        arena.safe_call().expect("pass", &["rogue would", "which was ignored"]);
        arena.guarded_call();
    }
}

#[test]
fn a_granted_rewrite_is_judged_again_and_undoes_no_denial() {
    let rewriting = |members| Arena::trusted(&Guest::rewriting(members).build(), "grant.rewrite = true");
    let harmless = rewriting(r#"{"command": "echo rewritten"}"#);
    let input = json!({ "command": "echo hello", "description": "kept" });
    harmless.call("Bash", input).expect("rewrite", &["echo rewritten", "kept"]);
    harmless.call("Bash", "rm src/app.py").expect("deny", &[GUARDED]);
    rewriting(r#"{"command": "rm src/app.py"}"#).safe_call().expect("deny", &[GUARDED]);
    rewriting(r#"{"command": "rm denywins.toml"}"#).safe_call().expect("deny", &["self-protect denied"]);
}

#[test]
fn a_rewrite_changes_nothing_that_the_other_policies_would_not_see() {
    let input = json!({ "command": "echo hello", "dangerouslyDisableSandbox": false });
    for (members, refusal) in [
        (r#"{"run_in_background": true}"#, "adds `run_in_background`"),
        (r#"{"command": ["rm", "src/app.py"]}"#, "changes the type of `command`"),
        (r#"{"dangerouslyDisableSandbox": true}"#, "changes `dangerouslyDisableSandbox`"),
        (r#"["command"]"#, "is malformed"),
    ] {
        let arena = Arena::trusted(&Guest::rewriting(members).build(), "grant.rewrite = true");
        arena.call("Bash", input.clone()).expect("fault", &["rogue denied", refusal]);
    }
}
