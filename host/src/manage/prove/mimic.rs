//! The client's side of a hook call, for sending canaries: its payload, and what it makes of a reply.

use serde_json::{Map, Value};

use crate::client::description::{Only, filled};
use crate::client::{self, Client};
use crate::decision::Verdict;
use crate::event::{Agent, EventBody, Role, ToolCall};

const SESSION: &str = "denywins-canary";

/// The event on which `client` would send this, if it has one.
pub fn event_name(client: Client, body: &EventBody, agent: &Agent) -> Option<&'static str> {
    let choices: &[Option<Only>] = match body {
        EventBody::BeforeTool(call) if call.mcp().is_some() => &[Some(Only::Mcp), None],
        EventBody::Stop { .. } if agent.role == Role::Subagent => &[Some(Only::Subagents)],
        _ => &[None],
    };
    let event = |only| client.events().iter().find(|event| Some(event.kind) == body.kind() && event.only == only);
    choices.iter().copied().find_map(event).map(|event| event.name.as_str())
}

/// What `client`, started in `directory`, would send. One that sends no identity leaves `agent` out.
pub fn payload(client: Client, body: &EventBody, agent: &Agent, directory: &str) -> Option<Value> {
    let (canary, event) = (&client.canary, event_name(client, body, agent)?);
    let values = [("session", SESSION.into()), ("event", event.into()), ("directory", directory.into())];
    let mut payload = filled(&canary.members.clone().into(), &values);
    payload["cwd"] = directory.into();
    let is_subagent = agent.role == Role::Subagent;
    if client.sends_identity() || is_subagent && matches!(body, EventBody::Stop { .. }) {
        if is_subagent {
            payload[&canary.keys.agent_id] = agent.id.as_deref().unwrap_or(SESSION).into();
        }
        if let Some(name) = &agent.name {
            payload[&canary.keys.agent_type] = name.as_str().into();
        }
    }
    match body {
        EventBody::BeforeTool(call) | EventBody::AfterTool { call, .. } => add_call(&mut payload, client, call),
        EventBody::Stop { repeated } => payload["stop_hook_active"] = (*repeated).into(),
        EventBody::Prompt(text) => payload["prompt"] = text.as_str().into(),
        _ => {}
    }
    Some(payload)
}

fn add_call(payload: &mut Value, client: Client, call: &ToolCall) {
    let (canary, input) = (&client.canary, Value::from(call.input.clone()));
    let (name, input) = match (call.mcp(), canary.patch_tool.as_ref().zip(as_patch(call))) {
        (Some((server, tool)), _) => {
            let values = [("server", server.into()), ("tool", tool.into())];
            canary.mcp_members.iter().for_each(|(key, member)| payload[key] = filled(member, &values));
            let name = filled(&canary.mcp_name.as_deref().unwrap_or("mcp__{server}__{tool}").into(), &values);
            (name, if canary.has_mcp_input_as_text { input.to_string().into() } else { input })
        }
        (None, Some((tool, patch))) => native(client, tool, &Map::from_iter([("patch".to_owned(), patch.into())])),
        // The default client's tool names are ours already. Its table holds only names from earlier versions.
        _ if client == Client::DEFAULT => (call.tool.as_str().into(), input),
        _ => {
            let own = client.protocol().tools.iter().find(|tool| tool.neutral == call.tool).map(|tool| &tool.own);
            native(client, own.unwrap_or(&call.tool), &call.input)
        }
    };
    (payload[&canary.keys.tool], payload[&canary.keys.input]) = (name, input);
}

fn native(client: Client, tool: &str, input: &Map<String, Value>) -> (Value, Value) {
    (tool.into(), client::rewritten(client, tool, Map::new(), input))
}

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
pub fn verdict(client: Client, status: Option<i32>, stdout: &str, stderr: &str) -> Result<Verdict, String> {
    let canary = &client.canary;
    let reply: Value = match status {
        Some(2) if canary.hides_stderr => {
            let reply: Value = serde_json::from_str(stdout).unwrap_or_default();
            let reason = reply.pointer(&canary.reason).and_then(Value::as_str).unwrap_or("hook exited with code 2");
            return Ok(Verdict::Deny(reason.to_owned()));
        }
        Some(2) if !stderr.trim().is_empty() => return Ok(Verdict::Deny(stderr.trim().to_owned())),
        Some(0) if stdout.trim().is_empty() => return Ok(Verdict::Pass),
        Some(0) => serde_json::from_str(stdout).map_err(|_| format!("its output is not JSON: {}", stdout.trim()))?,
        Some(status) => return Err(format!("it ended with status {status}: {}", stderr.trim())),
        None => return Err("it was killed".to_owned()),
    };
    let text = |pointer: &str| reply.pointer(pointer).and_then(Value::as_str);
    let sent_back = match &canary.follow_up {
        Some(_) if reply["continue"] == false => text("/user_message"),
        Some(pointer) => text(pointer),
        None => (reply["decision"] == "block").then(|| text("/reason").unwrap_or_default()),
    };
    if let Some(reason) = sent_back {
        return Ok(Verdict::Deny(reason.to_owned()));
    }
    let reason = text(&canary.reason).unwrap_or_default().to_owned();
    Ok(match (text(&canary.decision), reply.pointer(&canary.rewrite).and_then(Value::as_object)) {
        (Some("deny" | "block"), _) => Verdict::Deny(reason),
        (Some("ask"), _) if !canary.can_ask => return Err(format!("{client} cannot ask")),
        (Some("ask"), _) => Verdict::Ask(reason),
        (_, Some(input)) => Verdict::Rewrite(input.clone()),
        (Some("allow"), _) if canary.can_approve => Verdict::Approve,
        _ => Verdict::Pass,
    })
}
