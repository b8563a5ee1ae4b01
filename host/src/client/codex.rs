//! Codex. It takes a reply with any key that it does not expect for a failure, and runs the call.

use serde_json::json;

use super::payload::{self, Stage, owned, required};
use super::vocabulary::{self, PATH, Tool};
use super::{Answer, Client, Payload, ruling};
use crate::event::Event;
use crate::fault::Fault;

pub struct Codex;

const SPAWN: vocabulary::Arguments = &[("agent_type", "subagent_type"), ("message", "prompt")];

pub(super) const TOOLS: &[Tool] = &[
    Tool("apply_patch", "Edit", &[("command", "patch")]),
    Tool("view_image", "Read", &[PATH]),
    Tool("collaborationspawn_agent", "Agent", SPAWN),
    Tool("spawn_agent", "Agent", SPAWN),
    Tool("update_plan", "TodoWrite", &[]),
    Tool("request_user_input", "AskUserQuestion", &[]),
];

/// The type of a subagent that is started without one.
const DEFAULT_AGENT: &str = "default";

impl Client for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn event(&self, payload: &mut Payload, named: Option<&str>) -> Result<Event, Fault> {
        let (stage, cwd) = (Stage::read(payload, named)?, owned(payload, &["cwd"])?);
        let kind = stage.kind(payload, || {
            let mut call =
                vocabulary::neutral(TOOLS, required(payload, "tool_name")?, payload::input(payload, "tool_input")?);
            if call.tool == "Agent" && call.argument("subagent_type").is_none_or(|name| name.trim().is_empty()) {
                call.input.insert("subagent_type".to_owned(), DEFAULT_AGENT.into());
            }
            let call = vocabulary::with_paths(call, |path| vec![vocabulary::literal(path)]);
            Ok(vocabulary::in_shell_of(cwd.as_deref(), call))
        })?;
        Ok(Event {
            kind,
            client: self.name(),
            agent: stage.identified(payload)?,
            session: owned(payload, &["session_id"])?,
            cwd,
        })
    }

    fn reply(&self, answer: &Answer) -> String {
        if answer.event.call().is_none() {
            return answer.with_system_message(answer.stop_reply("block"));
        }
        let output = match (answer.refusal("Codex"), &answer.decision.rewrite) {
            (Some(reason), _) => json!({ "permissionDecision": "deny", "permissionDecisionReason": reason }),
            // This `allow` only carries the rewrite: Codex still asks whatever it would have asked.
            (None, Some(changes)) => {
                json!({ "permissionDecision": "allow", "updatedInput": answer.rewritten(TOOLS, changes) })
            }
            // An `allow` alone is a failure, so an approval leaves the prompt in place.
            (None, None) => json!({}),
        };
        answer.with_system_message(ruling::specific("PreToolUse", output))
    }
}
