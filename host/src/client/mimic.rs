//! The client's side of a hook call, for sending canaries: its payload, and what it makes of a reply.

use serde_json::{Map, Value, json};

use super::setup::{Moment, Product};
use super::vocabulary::{self, Tool};
use super::{codex, copilot, cursor, gemini};
use crate::decision::Verdict;
use crate::event::{Agent, EventKind, Role, ToolCall};

const SESSION: &str = "denywins-canary";

/// The event of `client` on which it would send this, if it has one.
pub fn event_name(client: Product, kind: &EventKind, agent: &Agent) -> Option<&'static str> {
    let moments: &[Moment] = match kind {
        EventKind::BeforeTool(call) if call.mcp().is_some() => &[Moment::BeforeMcpTool, Moment::BeforeTool],
        EventKind::BeforeTool(_) => &[Moment::BeforeTool],
        EventKind::Stop { .. } if agent.role == Role::Subagent => &[Moment::SubagentStop],
        EventKind::Stop { .. } => &[Moment::Stop],
        EventKind::SessionStart => &[Moment::SessionStart],
        EventKind::Other(_) => &[],
    };
    moments.iter().find_map(|wanted| client.events().iter().find(|(_, moment)| moment == wanted)).map(|(name, _)| *name)
}

/// What `client`, started in `directory`, would send. One that sends no identity leaves `agent` out.
pub fn payload(client: Product, kind: &EventKind, agent: &Agent, directory: &str) -> Option<Value> {
    let event = event_name(client, kind, agent)?;
    let mut payload = match client {
        Product::Claude => json!({ "prompt_id": SESSION }),
        Product::Codex => json!({ "turn_id": SESSION }),
        Product::Cursor => json!({ "cursor_version": "0", "conversation_id": SESSION, "workspace_roots": [directory] }),
        Product::Gemini => json!({ "timestamp": "1970-01-01T00:00:00.000Z" }),
        Product::Copilot => json!({ "sessionId": SESSION, "timestamp": 0 }),
    };
    payload["cwd"] = directory.into();
    if client != Product::Copilot {
        (payload["hook_event_name"], payload["session_id"]) = (event.into(), SESSION.into());
    }
    if client.sends_identity() || client.moment(event) == Some(Moment::SubagentStop) {
        let (id, kind) = if client == Product::Copilot { ("agentId", "agentType") } else { ("agent_id", "agent_type") };
        if agent.role == Role::Subagent {
            payload[id] = agent.id.as_deref().unwrap_or(SESSION).into();
        }
        if let Some(name) = &agent.name {
            payload[kind] = name.as_str().into();
        }
    }
    match kind {
        EventKind::BeforeTool(call) => add_call(&mut payload, client, call),
        EventKind::Stop { repeated } => payload["stop_hook_active"] = (*repeated).into(),
        _ => {}
    }
    Some(payload)
}

fn add_call(payload: &mut Value, client: Product, call: &ToolCall) {
    let input = Value::from(call.input.clone());
    let (name, input) = match (client, call.mcp()) {
        (Product::Claude, _) | (Product::Codex, Some(_)) => (call.tool.clone(), input),
        (Product::Cursor, Some((server, tool))) => {
            payload["mcp_server_name"] = server.into();
            (tool.to_owned(), input.to_string().into())
        }
        (Product::Gemini, Some((server, tool))) => {
            payload["mcp_context"] = json!({ "server_name": server, "tool_name": tool });
            (format!("mcp_{server}_{tool}"), input)
        }
        (Product::Copilot, Some((server, tool))) => (format!("{server}-{tool}"), input),
        (Product::Codex, None) => match as_patch(call) {
            Some(patch) => ("apply_patch".to_owned(), json!({ "command": patch })),
            None => native(codex::TOOLS, call),
        },
        (Product::Cursor, None) => native(cursor::TOOLS, call),
        (Product::Gemini, None) => native(gemini::TOOLS, call),
        (Product::Copilot, None) => native(copilot::TOOLS, call),
    };
    let keys = if client == Product::Copilot { ("toolName", "toolArgs") } else { ("tool_name", "tool_input") };
    (payload[keys.0], payload[keys.1]) = (name.into(), input);
}

fn native(table: &[Tool], call: &ToolCall) -> (String, Value) {
    let name = table.iter().find(|tool| tool.1 == call.tool).map_or(call.tool.as_str(), |tool| tool.0);
    (name.to_owned(), vocabulary::rewritten(table, name, Map::new(), &call.input))
}

/// Codex changes files by patch alone.
fn as_patch(call: &ToolCall) -> Option<String> {
    let path = call.argument("file_path")?;
    match call.tool.as_str() {
        "Write" => Some(patch_that_adds(path, call.argument("content")?)),
        "Edit" => {
            let lines = marked('-', call.argument("old_string")?) + &marked('+', call.argument("new_string")?);
            Some(format!("*** Begin Patch\n*** Update File: {path}\n@@\n{lines}*** End Patch\n"))
        }
        _ => None,
    }
}

/// The `apply_patch` text that creates a file.
pub fn patch_that_adds(path: &str, content: &str) -> String {
    format!("*** Begin Patch\n*** Add File: {path}\n{}*** End Patch\n", marked('+', content))
}

fn marked(mark: char, text: &str) -> String {
    text.lines().map(|line| format!("{mark}{line}\n")).collect()
}

/// What `client` makes of a hook's exit status and output. A reply in another client's format is a
/// pass, as it is for the client. The error is a failure that the client's settings decide on.
pub fn verdict(client: Product, status: Option<i32>, stdout: &str, stderr: &str) -> Result<Verdict, String> {
    let reply: Value = match status {
        // Its model gets the reason from stdout alone.
        Some(2) if client == Product::Copilot => {
            let reply: Value = serde_json::from_str(stdout).unwrap_or_default();
            let reason = reply["permissionDecisionReason"].as_str().unwrap_or("hook exited with code 2");
            return Ok(Verdict::Deny(reason.to_owned()));
        }
        Some(2) if !stderr.trim().is_empty() => return Ok(Verdict::Deny(stderr.trim().to_owned())),
        Some(0) if stdout.trim().is_empty() => return Ok(Verdict::Pass),
        Some(0) => serde_json::from_str(stdout).map_err(|_| format!("its output is not JSON: {}", stdout.trim()))?,
        Some(status) => return Err(format!("it ended with status {status}: {}", stderr.trim())),
        None => return Err("it was killed".to_owned()),
    };
    let (nested, none) = (&reply["hookSpecificOutput"], &Value::Null);
    let (decision, reason, rewrite) = match client {
        Product::Cursor if reply["followup_message"].is_string() => (&json!("deny"), &reply["followup_message"], none),
        Product::Cursor => (&reply["permission"], &reply["agent_message"], &reply["updated_input"]),
        Product::Gemini => (&reply["decision"], &reply["reason"], &nested["tool_input"]),
        _ if reply["decision"] == "block" => (&reply["decision"], &reply["reason"], none),
        Product::Copilot => (&reply["permissionDecision"], &reply["permissionDecisionReason"], &reply["modifiedArgs"]),
        _ => (&nested["permissionDecision"], &nested["permissionDecisionReason"], &nested["updatedInput"]),
    };
    let reason = reason.as_str().unwrap_or_default().to_owned();
    Ok(match (decision.as_str(), rewrite.as_object()) {
        (Some("deny" | "block"), _) => Verdict::Deny(reason),
        (Some("ask"), _) if client == Product::Codex => return Err("Codex cannot ask".to_owned()),
        (Some("ask"), _) => Verdict::Ask(reason),
        (_, Some(input)) => Verdict::Rewrite(input.clone()),
        (Some("allow"), _) if matches!(client, Product::Claude | Product::Copilot) => Verdict::Approve,
        _ => Verdict::Pass,
    })
}
