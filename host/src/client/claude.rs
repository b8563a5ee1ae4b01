//! Claude Code, whose tools are the one vocabulary.

use serde_json::Value;

use super::payload::{Stage, owned, required};
use super::vocabulary::{self, Tool};
use super::{Answer, Client, Payload, malformed, ruling};
use crate::event::{Event, Role};
use crate::fault::Fault;

pub struct Claude;

const TOOLS: &[Tool] = &[Tool("Task", "Agent", &[])];

impl Client for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn directory(&self, _payload: &Payload) -> Option<String> {
        std::env::var("CLAUDE_PROJECT_DIR").ok()
    }

    fn event(&self, payload: &mut Payload, named: Option<&str>) -> Result<Event, Fault> {
        let input = payload.remove("tool_input");
        let stage = Stage::read(payload, named)?;
        let kind = stage.kind(payload, || match input {
            Some(Value::Object(input)) => {
                // It trims every path, and that of a search only after the hook has seen it.
                let trimmed =
                    |path: &str| vec![path.trim_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}').into()];
                Ok(vocabulary::with_paths(vocabulary::neutral(TOOLS, required(payload, "tool_name")?, input), trimmed))
            }
            _ => Err(malformed("`tool_input` is not an object")),
        })?;
        let mut agent = stage.identified(payload)?;
        agent.assumed = agent.role == Role::Main && stage == Stage::BeforeTool && !payload.contains_key("prompt_id");
        Ok(Event {
            kind,
            client: self.name(),
            agent,
            session: owned(payload, &["session_id"])?,
            cwd: owned(payload, &["cwd"])?,
        })
    }

    fn reply(&self, answer: &Answer) -> String {
        let Some(call) = answer.event.call() else { return answer.with_system_message(answer.stop_reply("block")) };
        let mut output = ruling::permission(answer);
        if let Some(changes) = &answer.decision.rewrite {
            // The client replaces the whole input.
            output["updatedInput"] = vocabulary::rewritten(&[], &call.tool, call.input.clone(), changes);
        }
        answer.with_system_message(ruling::specific("PreToolUse", output))
    }
}
