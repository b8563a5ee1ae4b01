//! Captured payloads of Codex, Gemini CLI and Copilot CLI. Those named `.documented` are model-composed,
//! after a client's documentation.

use std::fs;

use denywins::client;
use serde_json::{Value, json};

use crate::harness::{Project, cases};

pub fn payload(name: &str) -> Value {
    let file = [".json", ".documented.json"].map(|ending| cases(&format!("payloads/{name}{ending}")));
    serde_json::from_slice(&fs::read(&file[0]).or_else(|_| fs::read(&file[1])).unwrap()).unwrap()
}

pub fn with(name: &str, pointer: &str, value: impl Into<Value>) -> Value {
    let mut payload = payload(name);
    *payload.pointer_mut(pointer).unwrap() = value.into();
    payload
}

/// Null for silence. The flag is Claude Code's, as when another client runs its settings.
fn reply(project: &Project, payload: &Value) -> Value {
    let ran =
        project.feed(&["hook", "--client", "claude"], project.localise(&payload.to_string()).as_bytes()).expect(0, &[]);
    if ran.stdout.is_empty() { Value::Null } else { ran.json() }
}

/// The reply with every reason cut down to its first words.
fn shape(mut reply: Value) -> Value {
    match &mut reply {
        Value::Object(members) => members.values_mut().for_each(|member| *member = shape(member.take())),
        Value::String(text) if text.starts_with("denywins:") => *text = "why".to_owned(),
        _ => {}
    }
    reply
}

#[test]
fn tools_arrive_in_one_vocabulary() {
    const PATCH: &str = "*** Begin Patch\n*** Add File: new.txt\n+hello\n*** End Patch\n";
    let in_src = "*** Begin Patch\n*** Add File: src/p.txt\n+x\n*** End Patch\n";
    let (new, old) = ("/home/dev/project/new.txt", "/home/dev/project/a.txt");
    for (name, caller, tool, members) in [
        ("codex/apply_patch_add", "main", "Edit", json!({ "patch": PATCH })),
        ("codex/view_image", "main", "Read", json!({ "file_path": "a.png" })),
        ("codex/spawn_agent", "main", "Agent", json!({ "subagent_type": "worker" })),
        ("codex/subagent_custom_type_shell", "subagent:reviewer", "Bash", json!({ "command": "echo from reviewer" })),
        ("gemini/replace", "unknown", "Edit", json!({ "file_path": "a.txt", "new_string": "two" })),
        ("gemini/list_directory", "unknown", "Glob", json!({ "path": "sub" })),
        ("gemini/mcp_query", "unknown", "mcp__db__query", json!({ "sql": "SELECT 1" })),
        ("gemini/invoke_agent", "unknown", "Agent", json!({ "subagent_type": "worker" })),
        ("cursor/write", "unknown", "Write", json!({ "file_path": new, "content": "hello\n" })),
        ("cursor/mcp_query", "unknown", "mcp__unknown__query", json!({ "sql": "SELECT 1" })),
        ("cursor/before_mcp", "unknown", "mcp__db__query", json!({ "sql": "SELECT 1" })),
        ("cursor/before_shell", "unknown", "Bash", json!({ "command": "echo hello" })),
        ("cursor/before_read", "unknown", "Read", json!({ "file_path": old })),
        ("cursor/subagent_start", "unknown", "Agent", json!({ "subagent_type": "generalPurpose" })),
        ("copilot/create", "unknown", "Write", json!({ "file_path": "/home/dev/project/src/n.txt", "content": "x\n" })),
        ("copilot/subagent_create", "subagent:coder", "Write", json!({ "content": "x\n" })),
        ("copilot/task", "unknown", "Agent", json!({ "subagent_type": "coder" })),
        ("copilot/edit", "unknown", "Edit", json!({ "file_path": old, "old_string": "one", "new_string": "two" })),
        ("copilot/apply_patch", "unknown", "Edit", json!({ "patch": in_src })),
        ("copilot/claude_format_patch", "unknown", "Edit", json!({ "patch": in_src })),
        ("copilot/shell_string_args", "unknown", "Bash", json!({ "command": "echo hello" })),
    ] {
        let mut payload = payload(name).as_object().unwrap().clone();
        let event = client::Client::of_payload(&payload, None).event(&mut payload, None).unwrap();
        let call = event.call().unwrap();
        assert_eq!(
            (event.client, &*event.agent.caller(), &*call.tool),
            (name.split('/').next().unwrap(), caller, tool)
        );
        assert!(
            members.as_object().unwrap().iter().all(|(key, value)| call.input.get(key) == Some(value)),
            "{name}: {call:?}"
        );
    }
}

#[test]
fn every_call_is_denied_or_passed_in_its_clients_own_form() {
    let denying = Project::with("[policy.tool-rules]\nsettings.deny = [\"*\"]");
    let passing = Project::with("[policy.src-write-guard]\nsettings.paths = [\"vendor\"]");
    let flat = json!({ "permissionDecision": "deny", "permissionDecisionReason": "why" });
    let nested =
        json!({ "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "why" });
    let mut denied = 0;
    for client in ["codex", "cursor", "gemini", "copilot"] {
        for file in fs::read_dir(cases(&format!("payloads/{client}"))).unwrap().flatten() {
            let name = file.file_name().into_string().unwrap();
            let payload: Value = serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap();
            let is_other =
                ["stop", "post_", "session_", "prompt", "before_agent"].iter().any(|word| name.contains(word))
                    || name.starts_with("subagent_start") && client != "cursor";
            let (denial, pass) = match client {
                _ if name.ends_with("session_start.json") => {
                    assert!(reply(&passing, &payload).to_string().contains("guards on"));
                    continue;
                }
                "cursor" if is_other => (json!({}), json!({})),
                _ if is_other => (Value::Null, Value::Null),
                "cursor" => (
                    json!({ "permission": "deny", "user_message": "why", "agent_message": "why" }),
                    json!({ "permission": "allow" }),
                ),
                "codex" => (json!({ "hookSpecificOutput": nested }), Value::Null),
                "gemini" => (json!({ "decision": "deny", "reason": "why" }), Value::Null),
                _ if name.starts_with("claude_format") => (
                    json!({ "permissionDecision": "deny", "permissionDecisionReason": "why", "hookSpecificOutput": nested }),
                    Value::Null,
                ),
                _ => (flat.clone(), Value::Null),
            };
            assert_eq!(
                (shape(reply(&denying, &payload)), reply(&passing, &payload)),
                (denial, pass),
                "{client}/{name}"
            );
            denied += usize::from(!is_other);
        }
    }
    assert!(denied > 45, "{denied}");
}

#[test]
fn a_question_is_a_denial_where_the_client_cannot_ask() {
    let project = Project::with("[policy.tool-rules]\nsettings.ask = [\"Bash\", \"mcp__db__*\"]");
    for (name, pointer, expected) in [
        ("codex/shell", "/hookSpecificOutput/permissionDecision", "deny"),
        ("gemini/shell", "/decision", "deny"),
        ("cursor/shell", "/permission", "deny"),
        ("cursor/before_shell", "/permission", "ask"),
        ("cursor/before_mcp", "/permission", "deny"),
        ("copilot/shell", "/permissionDecision", "ask"),
    ] {
        let reply = reply(&project, &payload(name));
        assert_eq!(reply.pointer(pointer).unwrap(), expected, "{name}");
        assert_eq!(reply.to_string().contains("cannot ask the user"), expected == "deny", "{reply}");
    }
}

#[test]
fn a_rewrite_goes_back_in_the_clients_own_input() {
    let project = Project::with(
        "[policy.command-rules]\ngrant.rewrite = true\nsettings.rewrite = { echo = \"printf\", sleep = \"echo\" }",
    );
    let new = json!({ "command": "printf hello" });
    let codex = json!({ "hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": new });
    let gemini = json!({ "hookEventName": "BeforeTool", "tool_input": { "command": "echo 1", "is_background": true } });
    let cursor = json!({ "command": "printf hello", "cwd": "", "timeout": 30000 });
    for (name, expected) in [
        ("codex/shell", json!({ "hookSpecificOutput": codex })),
        ("gemini/shell_background", json!({ "hookSpecificOutput": gemini })),
        ("cursor/shell_empty_cwd", json!({ "permission": "allow", "updated_input": cursor })),
        ("cursor/before_shell", json!({ "permission": "deny", "user_message": "why", "agent_message": "why" })),
        // No `allow`, which would skip the prompt.
        ("copilot/shell_string_args", json!({ "modifiedArgs": new })),
    ] {
        assert_eq!(shape(reply(&project, &payload(name))), expected, "{name}");
    }
}

#[test]
fn an_approval_reaches_only_a_client_that_takes_one() {
    let project = Project::with("[policy.command-rules]\ngrant.approve = true\nsettings.approve = [\"echo\", \"ls\"]");
    let replies = ["codex/shell", "gemini/shell", "copilot/shell"].map(|name| reply(&project, &payload(name)));
    assert_eq!(replies, [Value::Null, Value::Null, json!({ "permissionDecision": "allow" })]);
}

#[test]
fn copilot_gets_a_notice_only_in_place_of_silence() {
    let project = Project::with("[policy.src-write-guard]\n[policy.block-skip]");
    project.denywins(&["pause", "5m", "--policy", "block-skip"]).expect(0, &[]);
    assert_eq!(shape(reply(&project, &payload("copilot/shell"))), json!({ "type": "progress", "message": "why" }));
    let denial = reply(&project, &with("copilot/shell", "/toolArgs/command", "touch src/x"));
    assert_eq!(shape(denial), json!({ "permissionDecision": "deny", "permissionDecisionReason": "why" }));
}

#[test]
fn a_stop_is_refused_in_each_clients_form() {
    let block = json!({ "decision": "block", "reason": "why" });
    for (payload, expected) in [
        (payload("codex/stop"), block.clone()),
        (payload("gemini/stop"), json!({ "decision": "deny", "reason": "why" })),
        (payload("cursor/stop"), json!({ "followup_message": "why" })),
        (with("cursor/stop", "/status", "aborted"), json!({})),
        (payload("copilot/stop"), block.clone()),
        (payload("copilot/claude_format_stop"), block),
        (payload("copilot/subagent_stop"), Value::Null),
    ] {
        let project = Project::with("[policy.require-tests]\ngrant.run.tests = \"false\"");
        assert_eq!(shape(reply(&project, &payload)), expected, "{payload}");
    }
}

#[test]
fn a_shell_calls_own_folder_places_its_paths_but_not_the_config() {
    let project = Project::with("[policy.src-write-guard]");
    for (name, pointer, folder) in [
        ("codex/shell_workdir", "/cwd", "/home/dev/project/"),
        ("gemini/shell_workdir", "/tool_input/dir_path", ""),
        ("cursor/shell", "/tool_input/working_directory", "/home/dev/project/"),
        ("cursor/shell_empty_cwd", "/tool_input/cwd", "/home/dev/project/"),
    ] {
        let is_denied = |folder: String, command: &str| {
            let mut payload = with(name, pointer, folder);
            payload["tool_input"]["command"] = command.into();
            reply(&project, &payload).to_string().contains("src-write-guard denied")
        };
        assert!(
            is_denied(format!("{folder}src"), "touch x") && !is_denied(format!("{folder}docs"), "touch x"),
            "{name}"
        );
        assert!(is_denied("/usr".to_owned(), "touch /home/dev/project/src/x"), "{name}");
    }
}

#[test]
fn cursor_names_its_project_and_may_be_on_windows() {
    let project = Project::with("[policy.src-write-guard]");
    let write = |path| with("cursor/write", "/tool_input/file_path", path);
    // A user's hook starts in ~/.cursor.
    project.write("~/.cursor/payload", project.localise(&write("/home/dev/project/src/x").to_string()));
    project
        .sh("cd ~/.cursor; unset CLAUDE_PROJECT_DIR; denywins hook < payload")
        .expect(0, &["src-write-guard denied"]);
    for (path, permission) in [(r"C:\Work\SRC\x.py", "deny"), (r"c:\work\docs\x.md", "allow")] {
        let mut payload = write(path);
        payload["workspace_roots"] = json!(["/c:/work"]);
        assert_eq!(project.feed(&["hook"], format!("\u{FEFF}{payload}").as_bytes()).json()["permission"], permission);
    }
}

#[test]
fn a_call_that_cannot_be_read_blocks() {
    let project = Project::with("[policy.src-write-guard]");
    for payload in [
        with("codex/shell", "/tool_input", 1),
        with("gemini/shell", "/tool_name", Value::Null),
        with("gemini/shell_workdir", "/tool_input/dir_path", json!(["src"])),
        with("cursor/before_mcp", "/tool_input", "{"),
        with("copilot/create", "/toolArgs", "{\"path\": "),
    ] {
        let ran = project.feed(&["hook"], payload.to_string().as_bytes()).expect(2, &["malformed"]);
        // Copilot CLI's model gets only what is on stdout.
        assert_eq!(ran.stdout.contains("malformed"), payload.get("toolArgs").is_some());
    }
}
