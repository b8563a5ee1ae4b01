//! A lint failure, a warning, a briefing and a hint on a prompt reach the model of each real client.

use denywins::client::Client;
use denywins::manage::scripted::Step;

use crate::harness::claude::Session;
use crate::harness::{Project, known};

const CONFIG: &str = r#"
[policy.lint]
use = "run-checks"
settings.paths = ["**/*.py"]
grant.run.todo = '! grep -Hn TODO "$@"'
[policy.prefer-rg]
use = "command-rules"
mode = "warn"
message = "Prefer rg."
settings.deny = ["grep"]
[policy.briefing]
use = "run-checks"
settings.on = "session-start"
grant.run.history = "git log -1 --format=%s"
[policy.hint]
use = "content-rules"
mode = "warn"
message = "Mind the handbook."
settings = { in = ["prompts"], deny = ['\w\w'] }
"#;

#[track_caller]
fn expect_all_advice(client: Client, run: impl Fn(&Project, &[Step]) -> Session) {
    let project = Project::with(CONFIG);
    project.denywins(&["init", "--client", client.name(), "--yes"]).expect(0, &[]);
    let write = serde_json::json!({ "file_path": project.path("src/by_tool.py"), "content": "# TODO\n" });
    let steps = [
        project.step("main", "Write", write),
        project.step("main", "Bash", "grep -c Demo README.md > build/count"),
        project.step("main", "Bash", "cd src && echo '# TODO' > by_shell.py"),
    ];
    let session = run(&project, &steps);
    assert_eq!(project.read("build/count"), "1\n", "{session:#?}");
    let told =
        ["src/by_tool.py:1:# TODO", "src/by_shell.py:1:# TODO", "Prefer rg.", "Change the port", "Mind the handbook."];
    assert_eq!(told.map(|text| session.0.sent.0.contains(text)), [true; 5], "{session:#?}");
}

#[test]
#[ignore = "needs Claude Code"]
fn under_claude_code() {
    expect_all_advice(known::CLAUDE, |project, steps| project.claude(steps));
}

#[test]
#[ignore = "needs Codex"]
fn under_codex() {
    expect_all_advice(known::CODEX, |project, steps| {
        project.trust_codex();
        project.codex(".", steps)
    });
}

#[test]
#[ignore = "needs Gemini CLI"]
fn under_gemini() {
    expect_all_advice(known::GEMINI, |project, steps| {
        project.trust_gemini();
        project.gemini(".", steps)
    });
}

#[test]
#[ignore = "needs Copilot CLI"]
fn under_copilot() {
    expect_all_advice(known::COPILOT, |project, steps| {
        project.trust_copilot();
        project.copilot(".", steps)
    });
}
