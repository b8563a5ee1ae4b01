//! Claude Code.

use serde_json::{Map, Value, json};

use super::{Answer, Client, Payload, malformed};
use crate::decision::Outcome;
use crate::event::{Agent, Event, EventKind, Role, ToolCall};
use crate::fault::Fault;

pub struct Claude;

impl Client for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn directory(&self, _payload: &Payload) -> Option<String> {
        std::env::var("CLAUDE_PROJECT_DIR").ok()
    }

    fn event(&self, payload: &mut Payload, named: Option<&str>) -> Result<Event, Fault> {
        let input = payload.remove("tool_input");
        let text = |key: &str| match payload.get(key) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.as_str()).filter(|text| !text.is_empty())),
            Some(_) => Err(malformed(format_args!("`{key}` is not a string"))),
        };
        let tool = text("tool_name")?;
        let kind = match text("hook_event_name")?.or(named).or(tool.map(|_| "PreToolUse")) {
            Some("PreToolUse") => {
                let Some(Value::Object(input)) = input else { return Err(malformed("`tool_input` is not an object")) };
                let tool = tool.ok_or_else(|| malformed("it has no `tool_name`"))?;
                EventKind::BeforeTool(ToolCall { tool: if tool == "Task" { "Agent" } else { tool }.to_owned(), input })
            }
            Some("Stop" | "SubagentStop") => {
                EventKind::Stop { repeated: payload.get("stop_hook_active") == Some(&json!(true)) }
            }
            Some("SessionStart") => EventKind::SessionStart,
            Some(other) => EventKind::Other(other.to_owned()),
            None => return Err(malformed("it has no `hook_event_name`")),
        };
        let id = text("agent_id")?;
        let is_subagent = id.is_some() || text("hook_event_name")? == Some("SubagentStop");
        let agent = Agent {
            role: if is_subagent { Role::Subagent } else { Role::Main },
            name: text("agent_type")?.map(str::to_owned),
            id: id.map(str::to_owned),
            assumed: !is_subagent && !payload.contains_key("prompt_id") && matches!(kind, EventKind::BeforeTool(_)),
        };
        let (session, cwd) = (text("session_id")?.map(str::to_owned), text("cwd")?.map(str::to_owned));
        Ok(Event { kind, client: self.name(), agent, session, cwd })
    }

    fn reply(&self, answer: &Answer) -> String {
        let Answer { event, decision, message, notices, .. } = answer;
        let mut reply = Map::new();
        match &event.kind {
            EventKind::BeforeTool(call) if decision.outcome != Outcome::Pass || decision.rewrite.is_some() => {
                let mut output = json!({ "hookEventName": "PreToolUse" });
                if decision.stops() {
                    output["permissionDecision"] = decision.name().into();
                    output["permissionDecisionReason"] = (*message).into();
                } else if decision.outcome == Outcome::Approve {
                    output["permissionDecision"] = "allow".into();
                }
                if let Some(changes) = &decision.rewrite {
                    // The client replaces the whole input.
                    output["updatedInput"] = call.input.clone().into_iter().chain(changes.clone()).collect();
                }
                reply.insert("hookSpecificOutput".to_owned(), output);
            }
            EventKind::Stop { .. } if decision.stops() => {
                reply.extend([("decision".to_owned(), "block".into()), ("reason".to_owned(), (*message).into())]);
            }
            _ => {}
        }
        if !notices.is_empty() {
            reply.insert("systemMessage".to_owned(), notices.join("\n").into());
        }
        if reply.is_empty() { String::new() } else { Value::Object(reply).to_string() }
    }
}
