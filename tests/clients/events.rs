//! The events after a tool and on a prompt: their registration, and what real clients make of the replies.

use denywins::client::Client;
use denywins::event::{Agent, EventBody, EventKind};
use denywins::manage::prove::mimic;
use denywins::manage::scripted::Step;

use super::{edit, guarded};
use crate::harness::claude::Session;
use crate::harness::{Project, known};
use crate::sandbox::guest::Guest;

#[test]
fn a_registration_without_them_keeps_guarding_and_says_what_it_lacks() {
    for client in super::with_hooks() {
        let project = guarded(client.name());
        let hook = |body: &EventBody| {
            let payload = mimic::payload(client, body, &Agent::from_caller("main"), project.root.to_str().unwrap());
            let event = mimic::event_name(client, body, &Agent::from_caller("main")).unwrap();
            let arguments = ["hook", "--client", client.name(), "--event", event];
            project.feed(&arguments, payload.unwrap().to_string().as_bytes()).expect(0, &[]).stdout
        };
        let lacking = client.events().iter().filter(|event| event.kind.is_optional());
        let lacking: Vec<_> = lacking.map(|event| event.name.as_str()).collect();
        assert!(lacking.len() >= 2, "{client}");
        for file in client.project_files() {
            edit(&project, &file, |all| {
                all["hooks"].as_object_mut().unwrap().retain(|name, _| !lacking.contains(&&**name))
            });
        }

        let write = EventBody::BeforeTool(denywins::event::ToolCall::shell("touch src/x"));
        assert!(hook(&write).contains("src-write-guard denied"), "{client}");
        let (start, report) = (hook(&EventBody::SessionStart), project.denywins(&["doctor"]).stdout);
        // Cursor has no way to tell the user anything when a session starts.
        for text in if client == known::CURSOR { vec![&report] } else { vec![&start, &report] } {
            assert!(lacking.iter().chain(&["denywins init"]).all(|name| text.contains(name)), "{client}: {text}");
        }

        project.denywins(&["init", "--client", client.name(), "--yes"]).expect(0, &[]);
        for text in [hook(&EventBody::SessionStart), project.denywins(&["doctor"]).stdout] {
            assert!(!text.contains("not registered for"), "{client}: {text}");
        }
    }
}

/// A project whose one policy objects to `kind`, with the tool's output or the prompt as its reason.
fn objecting_to(kind: EventKind, client: Client, trust: fn(&Project)) -> Project {
    let project = guarded(client.name());
    project.write("rogue.wasm", Guest::repeating_the_event().declaring("events", [kind.name()].into()).build());
    project.denywins(&["add", "./rogue.wasm", "--yes"]).expect(0, &[]);
    trust(&project);
    project
}

fn check(client: Client, trust: fn(&Project), play: fn(&Project, &str, &[Step]) -> Session) {
    let project = objecting_to(EventKind::AfterTool, client, trust);
    let steps = ["echo pass$((6 * 7))", "echo fail$((6 * 7)); false"].map(|line| project.step("main", "Bash", line));
    let session = play(&project, ".", &steps);
    session.expect(0, &["pass42"]).expect(1, &["fail42"]);
    let mut objections = session.0.sent.0.split("rogue objects to this call").skip(1);
    for output in ["pass42", "fail42"] {
        assert!(objections.any(|rest| rest.chars().take(200).collect::<String>().contains(output)), "{session:#?}");
    }

    let project = objecting_to(EventKind::Prompt, client, trust);
    let session = play(&project, ".", &[project.step("main", "Write", "notes.txt")]);
    assert!(!project.path("notes.txt").exists() && !session.0.sent.0.contains("Do the task"), "{session:#?}");
    project.denywins(&["log"]).expect(0, &["prompt", "rogue"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_code_passes_an_objection_on_and_holds_a_prompt_back() {
    check(known::CLAUDE, |_| {}, |project, _, steps| project.claude(steps));
}

#[test]
#[ignore = "needs Codex"]
fn codex_passes_an_objection_on_and_holds_a_prompt_back() {
    check(known::CODEX, Project::trust_codex, Project::codex);
}

#[test]
#[ignore = "needs Gemini CLI"]
fn gemini_passes_an_objection_on_and_holds_a_prompt_back() {
    check(known::GEMINI, Project::trust_gemini, Project::gemini);
}

#[test]
#[ignore = "needs Copilot CLI"]
fn copilot_passes_an_objection_on_and_holds_a_prompt_back() {
    check(known::COPILOT, Project::trust_copilot, Project::copilot);
}
