//! The real Claude Code, after `denywins init`.

use crate::harness::Project;

fn guarded() -> Project {
    let project = Project::new();
    project.denywins(&["init", "--client", "claude", "--policy", "src-write-guard", "--yes"]).expect(0, &[]);
    project
}

#[test]
#[ignore = "needs Claude Code"]
fn only_a_subagent_writes_src() {
    let project = guarded();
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
}
