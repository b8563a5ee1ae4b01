//! Who calls in Copilot CLI, and what its model is told.

use serde_json::{Value, json};

use super::payloads::{payload, with};
use super::{guarded, remove_binary};
use crate::harness::Project;

const FAILING_TESTS: &str =
    "[policy.require-tests]\nagents = [\"@main\", \"coder\"]\ngrant.run.tests = \"echo >> ~/runs; false\"";

fn of_version(version: &str, config: &str) -> Project {
    let mut project = Project::with(config);
    project.set_env("COPILOT_CLI_BINARY_VERSION", version);
    project
}

fn reply(project: &Project, payload: &Value) -> String {
    project.feed(&["hook"], project.localise(&payload.to_string()).as_bytes()).expect(0, &[]).stdout
}

#[test]
fn a_call_without_an_id_is_the_main_agents_only_in_a_version_that_gives_ids() {
    let by_main = with("copilot/create", "/toolArgs/path", "src/new.py");
    for (version, caller) in
        [("1.0.102", "The main agent"), ("1.2.0-1", "The main agent"), ("1.0.92", "not identify"), ("", "not identify")]
    {
        let project = of_version(version, "[policy.src-write-guard]\nsettings.writers = [\"coder\"]");
        assert!(reply(&project, &by_main).contains(caller), "{version}");
        for by_coder in ["copilot/subagent_create", "copilot/claude_format_subagent_write"] {
            assert_eq!(reply(&project, &payload(by_coder)), "", "{by_coder}");
        }
        assert!(reply(&project, &with("copilot/subagent_create", "/agentType", "explore")).contains("deny"));
    }
}

#[test]
fn a_subagents_end_is_judged_once() {
    let project = of_version("1.0.102", FAILING_TESTS);
    for ignored in ["copilot/subagent_agent_stop", "copilot/claude_format_subagent_agent_stop"] {
        assert_eq!(reply(&project, &payload(ignored)), "");
    }
    assert!(!project.path("~/runs").exists());
    assert!(reply(&project, &payload("copilot/subagent_stop")).contains("require-tests"));
}

#[test]
fn a_fault_before_the_payload_is_read_reaches_the_model() {
    let project = of_version("1.0.102", "[policy.src-write-guard]");
    for client in ["copilot", "claude"] {
        let reply = project.feed(&["hook", "--client", client], b"{ torn").expect(2, &[]).json();
        assert!(reply["permissionDecisionReason"].as_str().unwrap().contains("malformed"), "{reply}");
    }
}

#[test]
fn a_notice_has_the_form_that_it_shows_also_through_claude_codes_hooks() {
    let project = of_version("1.0.102", "[policy.src-write-guard]");
    for start in ["copilot/session_start", "copilot/claude_format_session_start"] {
        let reply = project.feed(&["hook", "--client", "claude"], payload(start).to_string().as_bytes()).json();
        assert_eq!(reply["type"], "progress", "{reply}");
    }
}

#[test]
fn the_agent_cannot_list_the_hook_as_disabled() {
    let project = guarded("copilot");
    let write = |file: &str, content: Value| {
        project.call("main", "Write", json!({ "file_path": file, "content": content.to_string() }))
    };
    let settings = "/home/dev/.copilot/settings.json";
    write(settings, json!({ "disabledHooks": ["f8dc2a28"] })).expect("deny", &["disabledHooks"]);
    write(settings, json!({ "theme": "dark" })).expect("pass", &[]);
    for file in [".claude/settings.json", ".claude/settings.local.json"] {
        write(file, json!({ "disableAllHooks": true })).expect("deny", &["disableAllHooks"]);
    }
}

#[test]
#[ignore = "needs Copilot CLI"]
fn copilot_tells_its_subagents_from_its_main_agent() {
    // It runs Claude Code's hooks too, and gives those another format.
    for client in ["copilot", "claude"] {
        let project = guarded(client);
        project.configure("[policy.src-write-guard]\nsettings.writers = [\"coder\"]");
        project.write(".github/agents/coder.agent.md", "---\nname: coder\ndescription: Scripted.\n---\nDo the task.\n");
        project.trust_copilot();
        let steps = [
            project.step("main", "Write", "src/by_main.py"),
            project.step("subagent:general-purpose", "Bash", "touch src/by_other.py"),
            project.step("subagent:coder", "Write", "src/by_coder.py"),
        ];
        let session = project.copilot(".", &steps);
        session.expect(0, &["src-write-guard denied", "main agent"]).expect(1, &["src-write-guard denied"]);
        let made = ["by_main", "by_other", "by_coder"].map(|name| project.path(&format!("src/{name}.py")).exists());
        assert_eq!(made, [false, false, true], "{session:#?}");
    }
}

#[test]
#[ignore = "needs Copilot CLI"]
fn copilot_is_sent_back_three_times_with_its_own_and_claude_codes_hooks() {
    let project = guarded("copilot,claude");
    project.configure(FAILING_TESTS);
    project.trust_copilot();
    let session = project.copilot(".", &[project.step("subagent:general-purpose", "Write", "a.py")]);
    assert_eq!((session.0.continuations.len(), project.read("~/runs").len()), (3, 4), "{session:#?}");
}

#[test]
#[ignore = "needs Copilot CLI"]
fn copilots_model_is_told_of_a_missing_binary() {
    let mut project = guarded("copilot");
    project.trust_copilot();
    remove_binary(&mut project);
    project.copilot(".", &[project.step("main", "Write", "notes.txt")]).expect(0, &["cargo install"]);
    assert!(!project.path("notes.txt").exists());
}
