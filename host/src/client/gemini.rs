//! Gemini CLI.

use serde_json::{Value, json};

use super::payload::{self, Named, owned, required, text};
use super::vocabulary;
use super::{Adapt, Answer, Client, Payload, Sign, gemini_paths, reply};
use crate::event::{Event, EventKind, ToolCall};
use crate::fault::Fault;

pub(super) struct Adapter;

impl Adapt for Adapter {
    fn sign_in(&self, payload: &Payload) -> Option<Sign> {
        let event = payload.get("hook_event_name")?.as_str()?;
        matches!(event, "BeforeTool" | "AfterTool" | "BeforeAgent" | "AfterAgent").then_some(Sign::Own)
    }

    fn event(&self, client: Client, payload: &mut Payload, flag: Option<&str>) -> Result<Event, Fault> {
        let named = Named::read(client, payload, flag)?;
        let body = named.body(payload, || call(client, payload))?;
        let cwd = payload::working_directory(payload, &body, &["dir_path"])?;
        Ok(Event {
            body,
            client: client.name(),
            agent: named.unidentified(payload)?,
            session: owned(payload, &["session_id"])?,
            cwd,
        })
    }

    fn event_id(&self, payload: &Payload) -> Option<String> {
        payload.get("timestamp").map(Value::to_string)
    }

    fn takes_advice(&self, kind: EventKind) -> bool {
        !matches!(kind, EventKind::BeforeTool | EventKind::Stop)
    }

    fn replaces_output(&self, _payload: &Payload) -> bool {
        true
    }

    fn reply(&self, client: Client, answer: &Answer) -> String {
        // Its `ask` hangs a headless run, and a payload does not say whether the run is one.
        answer.with_system_message(match (answer.refusal(client), &answer.decision.rewrite) {
            // A denial takes the place of the tool's output.
            _ if answer.event.is(EventKind::AfterTool) => {
                answer.as_replacement("deny").unwrap_or_else(|| answer.as_context("AfterTool"))
            }
            _ if !answer.event.is(EventKind::BeforeTool) => answer.as_decision_or_context(client, "deny"),
            (Some(reason), _) => json!({ "decision": "deny", "reason": reason }),
            (None, Some(changes)) => {
                reply::specific("BeforeTool", json!({ "tool_input": answer.rewritten(client, changes) }))
            }
            (None, None) => json!({}),
        })
    }
}

fn call(client: Client, payload: &Payload) -> Result<ToolCall, Fault> {
    let (name, input) = (required(payload, "tool_name")?, payload::input(payload, "tool_input")?);
    // The name alone, `mcp_SERVER_TOOL`, is ambiguous where the server's has an underscore.
    let mcp = match payload.get("mcp_context").and_then(Value::as_object) {
        Some(context) => Some((required(context, "server_name")?, required(context, "tool_name")?)),
        None => name.strip_prefix("mcp_").and_then(|rest| rest.split_once('_')),
    };
    if let Some((server, tool)) = mcp {
        return Ok(ToolCall { tool: vocabulary::mcp(server, tool), input });
    }
    let cwd = text(payload, "cwd")?;
    Ok(vocabulary::in_shell_of(cwd, gemini_paths::as_opened(vocabulary::neutral(client, name, input), cwd)))
}
