//! Tools that run commands or change files under a name, or in a form, that is easy to miss.

use serde_json::{Value, json};

use crate::harness::Project;

const ROOT: &str = "/home/dev/project";

fn copilot(tool: &str, input: Value) -> Value {
    json!({ "sessionId": "1", "cwd": ROOT, "toolName": tool, "toolArgs": input })
}

/// Copilot's Claude-like format.
fn claude_like(tool: &str, input: Value) -> Value {
    json!({ "hook_event_name": "PreToolUse", "timestamp": "0", "cwd": ROOT, "tool_name": tool, "tool_input": input })
}

fn cursor(tool: &str, input: Value) -> Value {
    json!({ "cursor_version": "3", "workspace_roots": [ROOT], "tool_name": tool, "tool_input": input })
}

fn reply(project: &Project, payload: &Value) -> String {
    project.feed(&["hook"], project.localise(&payload.to_string()).as_bytes()).expect(0, &[]).stdout
}

fn patch(path: &str) -> String {
    denywins::manage::prove::mimic::patch_that_adds(path, "x")
}

#[test]
fn each_is_judged_by_the_file_that_it_changes() {
    let project = Project::with("[policy.src-write-guard]");
    let calls: [fn(&str) -> Value; 11] = [
        |path| copilot("write_bash", json!({ "shellId": "1", "input": format!("ls{{enter}}touch {path}{{enter}}") })),
        |path| copilot("write_bash", json!({ "input": format!("{{down}}touch x{{backspace}}{path}\r") })),
        |path| copilot("write_powershell", json!({ "input": format!("Set-Content {path} x{{enter}}") })),
        |path| copilot("str_replace_editor", json!({ "command": "insert", "path": path, "new_str": "x" })),
        |path| claude_like("Edit", json!({ "input": patch(path) })),
        |path| claude_like("Edit", json!({ "path": path, "old_str": "a", "new_str": "b", "input": "" })),
        |path| claude_like("Edit", json!({ "command": "create", "path": path, "file_text": "x" })),
        |path| claude_like("send_to_terminal", json!({ "id": "1", "command": format!("touch {path}") })),
        |path| claude_like("edit_notebook_file", json!({ "filePath": path, "editType": "delete" })),
        |path| cursor("ApplyPatch", patch(path).into()),
        |path| cursor("ApplyPatch", json!({ "patch": patch(path) })),
    ];
    for call in calls {
        assert!(reply(&project, &call("src/x")).contains("may not change src/x"), "{}", call("src/x"));
        assert!(!reply(&project, &call("docs/x")).contains("denywins"), "{}", call("docs/x"));
    }
}

#[test]
fn answering_a_prompt_and_viewing_a_file_change_nothing() {
    let project = Project::with("[policy.src-write-guard]\n[policy.block-destructive]");
    let mut failure = copilot("bash", json!({ "command": "touch src/x" }));
    failure["error"] = "It failed.".into();
    for payload in [
        copilot("write_bash", json!({ "input": "y{enter}" })),
        copilot("write_bash", json!({ "input": "{down}{down}" })),
        claude_like("Edit", json!({ "command": "view", "path": "src/app.py" })),
        failure,
    ] {
        assert_eq!(reply(&project, &payload), "", "{payload}");
    }
}

#[test]
fn copilots_claude_like_bash_is_powershell_on_windows() {
    let command = || json!({ "command": "dir" });
    for (mut payload, tool) in [(claude_like("Bash", command()), "PowerShell"), (copilot("bash", command()), "Bash")] {
        payload["cwd"] = r"C:\work".into();
        let payload = payload.as_object_mut().unwrap();
        let event = denywins::client::Client::of_payload(payload, None).event(payload, None).unwrap();
        assert_eq!(event.call().unwrap().tool, tool);
    }
}
