//! The registered commands, run as each client runs them.

use denywins::client::Client;
use denywins::client::description::ClientEvent;
use denywins::decision::Verdict;
use denywins::event::{Agent, EventBody, ToolCall};
use denywins::manage::prove::mimic;
use denywins::manage::setup::entry;
use serde_json::{Value, json};

use super::{ALL, guarded, install_script, remove_binary};
use crate::harness::{Project, Ran, known};

fn handler(project: &Project, client: Client, event: &str) -> Value {
    let item =
        serde_json::from_str::<Value>(&project.read(&client.project_files()[0])).unwrap()["hooks"][event][0].take();
    if client.settings.groups_handlers { item["hooks"][0].clone() } else { item }
}

fn run(project: &Project, client: Client, event: &str, payload: &str) -> Ran {
    project.write("~/payload", payload);
    let line = entry::command_of(&handler(project, client, event)).unwrap();
    let input = std::fs::File::open(project.path("~/payload")).unwrap();
    project.command("/bin/sh").args(["-c", &line]).stdin(input).output().unwrap().into()
}

fn verdict(project: &Project, client: Client, caller: &str, kind: &EventBody) -> Verdict {
    let agent = Agent::from_caller(caller);
    let payload = mimic::payload(client, kind, &agent, project.root.to_str().unwrap()).unwrap();
    let ran = run(project, client, mimic::event_name(client, kind, &agent).unwrap(), &payload.to_string());
    mimic::verdict(client, ran.status, &ran.stdout, &ran.stderr).unwrap()
}

#[test]
fn one_config_gives_the_same_verdicts_in_every_client() {
    let project = guarded(ALL);
    project.configure("[policy.src-write-guard]\n[policy.readonly-sql]\n[policy.protect-files]");
    let call = |tool: &str, input| {
        EventBody::BeforeTool(serde_json::from_value::<ToolCall>(json!({ "tool": tool, "input": input })).unwrap())
    };
    let write = |path| call("Write", json!({ "file_path": path, "content": "x\n" }));
    let edit = |path| call("Edit", json!({ "file_path": path, "old_string": "a", "new_string": "b" }));
    let cases = [
        (write("src/new.py"), write("notes.txt")),
        (edit("src/app.py"), edit("README.md")),
        (call("Bash", json!({ "command": "touch src/x" })), call("Bash", json!({ "command": "ls src" }))),
        (call("Read", json!({ "file_path": ".env" })), call("Read", json!({ "file_path": "README.md" }))),
        (
            call("mcp__db__query", json!({ "sql": "DELETE FROM t" })),
            call("mcp__db__query", json!({ "sql": "SELECT 1" })),
        ),
    ];
    for client in super::with_hooks() {
        for (dangerous, safe) in &cases {
            let verdicts = [dangerous, safe].map(|kind| verdict(&project, client, "main", kind).name());
            assert_eq!(verdicts, ["deny", "pass"], "{client}: {dangerous:?}");
        }
        let by_subagent = verdict(&project, client, "subagent:coder", &cases[0].0);
        assert_eq!(by_subagent.name(), if client.sends_identity() { "pass" } else { "deny" }, "{client}");
    }
}

#[test]
fn a_broken_binary_blocks_calls_and_no_other_event() {
    for breakage in [None, Some("kill -KILL $$"), Some("exit 1"), Some("exit 101")] {
        let mut project = guarded(ALL);
        match breakage {
            Some(script) => install_script(&mut project, "denywins", script),
            None => remove_binary(&mut project),
        }
        for client in super::with_hooks() {
            for ClientEvent { name: event, kind, .. } in client.events() {
                let ran = run(&project, client, event, "{}");
                match (client, kind.fails_closed()) {
                    (known::CURSOR, blocks) => {
                        assert_eq!(handler(&project, client, event)["failClosed"] == true, blocks)
                    }
                    (_, true) => _ = ran.expect(2, &["cargo install --locked --path ."]),
                    (_, false) => {
                        assert_eq!(mimic::verdict(client, ran.status, &ran.stdout, &ran.stderr), Ok(Verdict::Pass))
                    }
                }
            }
        }
    }
}

#[test]
fn a_bad_payload_blocks_only_calls_and_does_not_blame_the_install() {
    let project = guarded(ALL);
    for client in super::with_hooks() {
        for ClientEvent { name: event, kind, .. } in client.events() {
            let ran = run(&project, client, event, "{ not json")
                .expect(if kind.fails_closed() { 2 } else { 0 }, &["malformed"]);
            assert!(!format!("{ran:?}").contains("cargo install"), "{ran:?}");
        }
    }
}

#[test]
fn each_timeout_outlasts_our_own_deadline() {
    let project = guarded(ALL);
    for client in super::with_hooks() {
        for ClientEvent { name: event, kind, .. } in client.events() {
            let handler = handler(&project, client, event);
            let number = handler.get("timeoutSec").unwrap_or(&handler["timeout"]).as_u64().unwrap();
            let seconds = if client == known::GEMINI { number / 1000 } else { number };
            assert!(seconds > denywins::hook::deadline(*kind).as_secs(), "{client} {event}");
        }
    }
}

#[test]
fn the_commands_that_cursor_runs_take_their_payload_from_an_appended_here_document() {
    let project = guarded(ALL);
    let payload = |command| {
        let (kind, agent) = (EventBody::BeforeTool(ToolCall::shell(command)), Agent::from_caller("main"));
        mimic::payload(known::CURSOR, &kind, &agent, project.root.to_str().unwrap()).unwrap()
    };
    for client in [known::CLAUDE, known::CURSOR] {
        for ClientEvent { name: event, .. } in client.events() {
            let line = entry::command_of(&handler(&project, client, event)).unwrap();
            for (command, permission) in [("touch src/x", "deny"), ("ls", "allow")] {
                let ran = project.sh(&format!("{line} <<'END'\n{}\nEND", payload(command)));
                assert_eq!(ran.json()["permission"], permission, "{line}");
            }
        }
    }
}

#[test]
fn cursors_agent_is_told_how_to_install_a_missing_binary() {
    let mut project = guarded("cursor");
    remove_binary(&mut project);
    let reply = run(&project, known::CURSOR, "sessionStart", "{}").expect(0, &[]).json();
    assert!(reply["additional_context"].as_str().unwrap().contains("denywins is missing"), "{reply}");
}
