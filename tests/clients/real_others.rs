//! The real Codex and Gemini CLI, after `denywins init`.

use denywins::manage::scripted::Step;
use serde_json::json;

use super::{guarded, remove_binary};
use crate::harness::Project;

const REWRITE: &str = "[policy.command-rules]\ngrant.rewrite = true\nsettings.ask = [\"git push\"]\nsettings.rewrite = { \"echo old\" = \"echo new\", \"echo file\" = \"touch\" }";
const FAILING_TESTS: &str = "[policy.require-tests]\ngrant.run.tests = \"false\"";

#[test]
#[ignore = "needs every client but Cursor"]
fn one_config_blocks_the_same_write_in_all_five() {
    let project = guarded("claude,codex,gemini,copilot,opencode");
    project.trust_copilot();
    project.trust_codex();
    project.trust_gemini();
    let steps = [
        project.step("main", "Write", "src/new.py"),
        project.step("main", "Bash", "echo > src/x"),
        project.step("main", "Write", "notes.txt"),
    ];
    let clients: [&dyn Fn() -> _; 5] = [
        &|| project.claude(&steps),
        &|| project.codex(".", &steps),
        &|| project.gemini(".", &steps),
        &|| project.copilot(".", &steps),
        &|| project.opencode(".", &steps),
    ];
    for play in clients {
        let session = play();
        session.expect(0, &["src-write-guard denied"]).expect(1, &["src-write-guard denied"]);
        assert_eq!(
            ["src/new.py", "src/x", "notes.txt"].map(|file| project.path(file).exists()),
            [false, false, true],
            "{session:#?}"
        );
        std::fs::remove_file(project.path("notes.txt")).unwrap();
    }
}

#[test]
#[ignore = "needs Codex"]
fn codex_tells_its_subagent_from_its_main_agent() {
    let project = guarded("codex");
    project.trust_codex();
    let in_src = Step::new("main", "exec_command", json!({ "cmd": "echo > x", "workdir": project.path("src") }));
    let session = project.codex(
        "docs",
        &[
            project.step("main", "Write", "src/by_main.py"),
            in_src,
            project.step("subagent:worker", "Bash", "echo > by_worker"),
        ],
    );
    session.expect(0, &["src-write-guard denied", "main agent"]).expect(1, &["src-write-guard denied"]);
    assert!(project.path("docs/by_worker").exists(), "{session:#?}");
    project.codex(".", &[project.step("subagent:worker", "Write", "src/by_worker.py")]);
    assert_eq!(
        ["src/by_main.py", "src/x", "src/by_worker.py"].map(|file| project.path(file).exists()),
        [false, false, true]
    );
}

#[test]
#[ignore = "needs Codex"]
fn a_rewrite_skips_no_prompt_of_codex_and_a_question_denies() {
    let project = guarded("codex");
    project.configure(REWRITE);
    project.write(".codex/rules/ask.rules", "prefix_rule(pattern = [\"touch\"], decision = \"prompt\")\n");
    project.trust_codex();
    let steps = ["echo old", "echo file made", "git push"].map(|command| project.step("main", "Bash", command));
    project
        .codex(".", &steps)
        .expect(0, &["new"])
        .expect(1, &["approval required"])
        .expect(2, &["cannot ask the user"]);
    assert!(!project.path("made").exists());
}

#[test]
#[ignore = "needs Gemini CLI"]
fn gemini_takes_rewrites_and_its_subagents_are_bound_like_anyone() {
    let project = guarded("gemini");
    project.configure(&format!("[policy.src-write-guard]\n{REWRITE}"));
    project.trust_gemini();
    let session = project.gemini(
        ".",
        &[
            project.step("main", "Bash", "echo old"),
            project.step("main", "Bash", "git push"),
            Step::new("main", "run_shell_command", json!({ "command": "touch x", "dir_path": "src" })),
            project.step("subagent:generalist", "Write", "src/new.py"),
        ],
    );
    session
        .expect(0, &["Output: new"])
        .expect(1, &["cannot ask the user"])
        .expect(2, &["src/x"])
        .expect(3, &["does not identify"]);
    assert!(!project.path("src/new.py").exists() && !project.path("src/x").exists());
}

#[test]
#[ignore = "needs Claude Code, Codex and Gemini CLI"]
fn a_refused_stop_sends_the_agent_back_three_times() {
    let project = guarded("claude,codex,gemini");
    project.configure(FAILING_TESTS);
    project.trust_codex();
    project.trust_gemini();
    let write = |name| [project.step("main", "Write", name)];
    for session in
        [project.claude(&write("a.py")), project.codex(".", &write("b.py")), project.gemini(".", &write("c.py"))]
    {
        let reasons = &session.0.continuations;
        assert!(reasons.len() == 3 && reasons.iter().all(|reason| reason.contains("require-tests")), "{session:#?}");
    }
}

fn expect_blocked_without_binary(
    client: &str,
    trust: fn(&Project),
    play: fn(&Project, &str, &[Step]) -> crate::harness::claude::Session,
) {
    let mut project = guarded(client);
    trust(&project);
    remove_binary(&mut project);
    let session = play(&project, ".", &[project.step("main", "Write", "notes.txt")]);
    session.expect(0, &["cargo install"]);
    assert!(!project.path("notes.txt").exists() && session.0.continuations.is_empty(), "{session:#?}");
}

#[test]
#[ignore = "needs Codex and Gemini CLI"]
fn a_missing_binary_blocks_and_loops_nobody() {
    expect_blocked_without_binary("codex", Project::trust_codex, Project::codex);
    expect_blocked_without_binary("gemini", Project::trust_gemini, Project::gemini);
}
