//! Cursor. It may take silence for a block, so every reply is an object.

use serde_json::{Map, Value, json};

use super::payload::{self, Named, owned, required, text};
use super::vocabulary;
use super::{Adapt, Answer, Client, Payload, Sign};
use crate::decision::Outcome;
use crate::event::{Event, EventBody, EventKind, ToolCall};
use crate::fault::Fault;

pub(super) struct Adapter;

/// `preToolUse` does not say which server an MCP tool belongs to.
const UNNAMED_SERVER: &str = "unknown";

const BEFORE_SHELL: &str = "beforeShellExecution";
const BEFORE_MCP: &str = "beforeMCPExecution";
const BEFORE_READ: &str = "beforeReadFile";
const BEFORE_SUBAGENT: &str = "subagentStart";

impl Adapt for Adapter {
    fn sign_in(&self, payload: &Payload) -> Option<Sign> {
        payload.contains_key("cursor_version").then_some(Sign::Own)
    }

    fn directory(&self, payload: &Payload) -> Option<String> {
        payload.get("workspace_roots")?.get(0)?.as_str().map(|root| without_uri_slash(root).to_owned())
    }

    fn event(&self, client: Client, payload: &mut Payload, flag: Option<&str>) -> Result<Event, Fault> {
        let own = Named::read(client, payload, flag)?;
        let named = match own.name {
            BEFORE_SHELL | BEFORE_READ | BEFORE_SUBAGENT => Named { kind: Some(EventKind::BeforeTool), ..own },
            // A follow-up would restart an agent that the user has just stopped.
            _ if own.kind == Some(EventKind::Stop) && text(payload, "status")? == Some("aborted") => {
                Named::passed_over("aborted")
            }
            _ => own,
        };
        let folder = self.directory(payload);
        let body =
            named.body(payload, || Ok(vocabulary::in_shell_of(folder.as_deref(), call(client, payload, own.name)?)))?;
        let cwd = payload::working_directory(payload, &body, &["working_directory", "cwd"])?;
        Ok(Event {
            body,
            client: client.name(),
            agent: named.unidentified(payload)?,
            session: owned(payload, &["conversation_id", "session_id"])?,
            cwd: cwd.map(|cwd| without_uri_slash(&cwd).to_owned()),
        })
    }

    fn event_id(&self, payload: &Payload) -> Option<String> {
        match payload.get("loop_count") {
            Some(count) => Some(format!("{} {count}", payload.get("generation_id")?)),
            None => payload.get("tool_use_id")?.as_str().map(str::to_owned),
        }
    }

    fn takes_advice(&self, kind: EventKind) -> bool {
        matches!(kind, EventKind::AfterTool | EventKind::SessionStart)
    }

    /// On any other event Cursor lets the call run after an `ask`: always on `preToolUse`, and for an allowed MCP tool.
    fn can_ask(&self, payload: &Payload) -> bool {
        payload.get("hook_event_name").is_some_and(|event| event == BEFORE_SHELL)
    }

    fn reply(&self, client: Client, answer: &Answer) -> String {
        let Answer { decision, message, notices, .. } = answer;
        let to_other_event = match (&answer.event.body, decision.stops()) {
            (EventBody::BeforeTool(_), _) => None,
            (EventBody::Prompt(_), true) => Some(json!({ "continue": false, "user_message": message })),
            (EventBody::Prompt(_), false) => Some(json!({ "continue": true })),
            (EventBody::AfterTool { .. } | EventBody::SessionStart, _) if !message.is_empty() => {
                Some(json!({ "additional_context": message }))
            }
            (_, true) => Some(json!({ "followup_message": message })),
            (_, false) => Some(json!({})),
        };
        if let Some(reply) = to_other_event {
            return reply.to_string();
        }
        let event = text(answer.payload, "hook_event_name").ok().flatten().unwrap_or_default();
        let stop = |permission, reason: &str| json!({ "permission": permission, "user_message": reason, "agent_message": reason });
        let mut reply = match (answer.refusal(client), &decision.rewrite) {
            (Some(_), None) if self.can_ask(answer.payload) && decision.outcome == Outcome::Ask => stop("ask", message),
            (Some(reason), _) => stop("deny", &reason),
            (None, Some(changes)) if [BEFORE_SHELL, BEFORE_MCP, BEFORE_READ, BEFORE_SUBAGENT].contains(&event) => {
                stop("deny", &Answer::refused_rewrite(changes))
            }
            (None, Some(changes)) => {
                json!({ "permission": "allow", "updated_input": answer.rewritten(client, changes) })
            }
            (None, None) => json!({ "permission": "allow" }),
        };
        if !notices.is_empty() {
            let lines = reply["user_message"].as_str().into_iter().chain(notices.iter().map(String::as_str));
            reply["user_message"] = lines.collect::<Vec<_>>().join("\n").into();
        }
        reply.to_string()
    }
}

fn call(client: Client, payload: &Payload, event: &str) -> Result<ToolCall, Fault> {
    let of_field = |tool: &str, key: &str| -> Result<ToolCall, Fault> {
        let input = Map::from_iter([(key.to_owned(), Value::from(required(payload, key)?))]);
        Ok(ToolCall { tool: tool.to_owned(), input })
    };
    match event {
        BEFORE_SHELL => return of_field("Bash", "command"),
        BEFORE_READ => return of_field("Read", "file_path"),
        BEFORE_SUBAGENT => return of_field("Agent", "subagent_type"),
        _ => {}
    }
    let name = required(payload, "tool_name")?;
    let read = if name == "ApplyPatch" { payload::input_or_patch } else { payload::input };
    let input = read(payload, "tool_input")?;
    if let Some(tool) = name.strip_prefix("MCP:").or((event == BEFORE_MCP).then_some(name)) {
        return Ok(ToolCall {
            tool: vocabulary::mcp(text(payload, "mcp_server_name")?.unwrap_or(UNNAMED_SERVER), tool),
            input,
        });
    }
    let call = vocabulary::neutral(client, name, input);
    // Edits arrive under the name `Write` too.
    let is_edit = call.tool == "Write" && !call.input.contains_key("content") && call.input.contains_key("new_string");
    Ok(if is_edit { ToolCall { tool: "Edit".to_owned(), ..call } } else { call })
}

/// On Windows, folders arrive as the path of a URI: `/c:/work`.
fn without_uri_slash(folder: &str) -> &str {
    folder.strip_prefix('/').filter(|rest| rest.get(1..2) == Some(":")).unwrap_or(folder)
}
