use serde_json::json;

use super::GUARD;
use crate::harness::Project;

#[test]
fn a_worktree_counts_as_the_project() {
    let mut project = Project::with(GUARD);
    project.sh("git worktree add -q ../beside feature && git worktree add -q --detach .claude/worktrees/agent-1");
    for (path, verdict) in [
        ("../beside/src/a.py", "deny"),
        (".claude/worktrees/agent-1/src/a.py", "deny"),
        ("../beside/docs/a.md", "pass"),
        ("../unrelated/src/a.py", "pass"),
    ] {
        project.call("main", "Write", path).expect(verdict, &[]);
    }
    project.write("../beside/denywins.toml", GUARD);
    project.set_env("CLAUDE_PROJECT_DIR", "/home/dev/beside");
    project.call("main", "Write", "src/a.py").expect("deny", &[]);
}

#[test]
fn symlinks_count_in_both_directions() {
    let mut project = Project::with(GUARD);
    project.sh("ln -s project ../alias && ln -s ../src/new.py docs/dangling.py && ln -s loop loop");
    project.call("main", "Write", "../alias/src/a.py").expect("deny", &[]);
    project.call("main", "Write", "docs/dangling.py").expect("deny", &["src/new.py"]);
    project.call("main", "Write", "loop/a.py").expect("pass", &[]);
    project.set_env("CLAUDE_PROJECT_DIR", "/home/dev/alias");
    project.call("main", "Write", "src/a.py").expect("deny", &[]);
}

#[test]
fn a_windows_root_brings_windows_rules() {
    let mut project = Project::with(GUARD);
    project.set_env("CLAUDE_PROJECT_DIR", r"D:\work");
    for (tool, input, verdict) in [
        ("Write", json!({ "file_path": r"D:\work\src\app.py" }), "deny"),
        ("Write", json!({ "file_path": r"d:/WORK/Src/app.py" }), "deny"),
        ("Write", json!({ "file_path": r"\\?\D:\work\docs\..\src.\app.py" }), "deny"),
        ("Write", json!({ "file_path": r"src\app.py" }), "deny"),
        ("Bash", json!({ "command": "echo x > /d/work/src/app.py" }), "deny"),
        ("Bash", json!({ "command": "rm -rf /d/work" }), "deny"),
        ("Write", json!({ "file_path": r"C:\work\src\app.py" }), "pass"),
        ("Write", json!({ "file_path": r"D:\work\src-old\app.py" }), "pass"),
        ("Bash", json!({ "command": "cat src/app.py > /d/work/docs/app.py" }), "pass"),
    ] {
        let mut payload = Project::payload("main", tool, input);
        payload["cwd"] = r"D:\work".into();
        let reply = project.send(&payload);
        assert_eq!(reply.verdict, verdict, "{payload}: {reply:?}");
    }
}

#[test]
fn the_temp_folder_covers_neither_the_project_nor_the_home() {
    let project = Project::with("[policy.write-scope]\nsettings.paths = [\"docs\"]");
    assert!(project.home.starts_with(std::fs::canonicalize("/var/tmp").unwrap()));
    project.call("main", "Write", "/var/tmp/notes.txt").expect("pass", &[]);
    project.call("main", "Write", "src/a.py").expect("deny", &[]);
    project.call("main", "Write", "../notes.txt").expect("deny", &[]);
}
