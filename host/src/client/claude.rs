//! Claude Code, whose tools are the one vocabulary.

use serde_json::Value;

use super::claude_shell::ClaudeShell;
use super::payload::{Named, owned, required};
use super::vocabulary;
use super::{Adapt, Answer, Client, Payload, Shell, Sign, malformed, reply};
use crate::event::{Event, EventBody, EventKind, Role};
use crate::fault::Fault;

pub(super) struct Adapter;

impl Adapt for Adapter {
    fn sign_in(&self, payload: &Payload) -> Option<Sign> {
        payload.contains_key("prompt_id").then_some(Sign::Own)
    }

    fn directory(&self, _payload: &Payload) -> Option<String> {
        std::env::var("CLAUDE_PROJECT_DIR").ok()
    }

    fn event(&self, client: Client, payload: &mut Payload, flag: Option<&str>) -> Result<Event, Fault> {
        let input = payload.remove("tool_input");
        let named = Named::read(client, payload, flag)?;
        let body = named.body(payload, || match input {
            Some(Value::Object(input)) => {
                // It trims every path, and that of a search only after the hook has seen it.
                let trimmed =
                    |path: &str| vec![path.trim_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}').into()];
                Ok(vocabulary::with_paths(vocabulary::neutral(client, required(payload, "tool_name")?, input), trimmed))
            }
            _ => Err(malformed("`tool_input` is not an object")),
        })?;
        let mut agent = named.identified(payload)?;
        agent.assumed =
            agent.role == Role::Main && named.kind == Some(EventKind::BeforeTool) && !payload.contains_key("prompt_id");
        Ok(Event {
            body,
            client: client.name(),
            agent,
            session: owned(payload, &["session_id"])?,
            cwd: owned(payload, &["cwd"])?,
        })
    }

    fn can_ask(&self, _payload: &Payload) -> bool {
        true
    }

    /// Not after a call that has failed.
    fn replaces_output(&self, payload: &Payload) -> bool {
        payload.contains_key("tool_response")
    }

    fn shell(&self) -> Option<&'static dyn Shell> {
        Some(&ClaudeShell)
    }

    /// A command that outlasts its timeout goes on in the background too.
    fn has_background_work(&self, payload: &Payload) -> bool {
        let tasks = payload.get("background_tasks").and_then(Value::as_array);
        payload.get("tool_response").is_some_and(|response| response.get("backgroundTaskId").is_some())
            || tasks.is_some_and(|tasks| !tasks.is_empty())
    }

    fn reply(&self, client: Client, answer: &Answer) -> String {
        let call = match &answer.event.body {
            EventBody::BeforeTool(call) => call,
            EventBody::AfterTool { has_failed: true, .. } if answer.payload.contains_key("error") => {
                return answer.with_system_message(answer.as_context("PostToolUseFailure"));
            }
            EventBody::AfterTool { .. } if let Some(masked) = answer.masked => {
                let mut reply = if answer.decision.stops() {
                    answer.as_decision("block")
                } else {
                    answer.as_context("PostToolUse")
                };
                reply["hookSpecificOutput"]["hookEventName"] = "PostToolUse".into();
                reply["hookSpecificOutput"]["updatedToolOutput"] = masked.clone();
                return answer.with_system_message(reply);
            }
            EventBody::AfterTool { .. } if !answer.decision.stops() => {
                return answer.with_system_message(answer.as_context("PostToolUse"));
            }
            _ => return answer.with_system_message(answer.as_decision_or_context(client, "block")),
        };
        let mut output = reply::permission(answer);
        if let Some(changes) = &answer.decision.rewrite {
            // The client replaces the whole input.
            output["updatedInput"] = vocabulary::rewritten(client, &call.tool, call.input.clone(), changes);
        }
        answer.with_system_message(reply::specific("PreToolUse", answer.with_advice(output)))
    }
}
