//! Undo and allow under the real clients.

use denywins::client::Client;
use denywins::manage::scripted::Step;

use crate::harness::claude::Session;
use crate::harness::{BINARY, DEFAULT_GUARDS, Project, known};

fn check(client: Client, trust: fn(&Project), play: fn(&Project, &str, &[Step]) -> Session) {
    let project = Project::with(DEFAULT_GUARDS);
    project.denywins(&["init", "--client", client.name(), "--yes"]).expect(0, &[]);
    trust(&project);
    project.write(".gitignore", "runs/\n");
    project.write("shop.db", "the only copy");
    project.write("runs/1/result.json", "{}");
    project.write("sneak.mk", format!("all: ; {BINARY} allow last --yes\n"));
    let steps =
        |commands: &[&str]| Vec::from_iter(commands.iter().map(|command| project.step("main", "Bash", *command)));

    let session =
        play(&project, ".", &steps(&["rm shop.db && rm -r runs", "rm -r docs", "make -f sneak.mk", "rm -r docs"]));
    assert!(!project.path("shop.db").exists() && project.path("docs").exists(), "{session:#?}");
    session.expect(1, &["denywins allow"]).expect(2, &["only a person may allow"]);
    let told =
        session.0.sent.0.split_once("If it was a mistake, `denywins undo ").unwrap_or_else(|| panic!("{session:#?}")).1;
    project.denywins(&["undo", &told[..10]]).expect(0, &[]);
    assert_eq!([project.read("shop.db"), project.read("runs/1/result.json")], ["the only copy", "{}"]);

    project.denywins(&["allow", "last", "--yes"]).expect(0, &["rm -r docs"]);
    let session = play(&project, ".", &steps(&["rm -r docs"]));
    assert!(!project.path("docs").exists(), "{session:#?}");
    project.denywins(&["undo", "last"]).expect(0, &[]);
    assert_eq!(project.read("docs/draft.md"), "draft\n");

    let session = play(&project, ".", &steps(&["rm shop.db", "ls shop.db", &format!("{BINARY} undo last")]));
    session.expect(1, &["No such file"]);
    assert_eq!(project.sh("cat shop.db || true").stdout, "the only copy", "{session:#?}");
}

#[test]
#[ignore = "needs Claude Code"]
fn under_claude_code_a_delete_is_undone_and_a_refused_call_is_allowed() {
    check(known::CLAUDE, |_| {}, |project, _, steps| project.claude(steps));
}

#[test]
#[ignore = "needs Codex"]
fn under_codex_a_delete_is_undone_and_a_refused_call_is_allowed() {
    check(known::CODEX, Project::trust_codex, Project::codex);
}

#[test]
#[ignore = "needs Gemini CLI"]
fn under_gemini_a_delete_is_undone_and_a_refused_call_is_allowed() {
    check(known::GEMINI, Project::trust_gemini, Project::gemini);
}

#[test]
#[ignore = "needs Copilot CLI"]
fn under_copilot_a_delete_is_undone_and_a_refused_call_is_allowed() {
    check(known::COPILOT, Project::trust_copilot, Project::copilot);
}
