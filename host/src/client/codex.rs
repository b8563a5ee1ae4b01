//! Codex. It takes a reply with any key that it does not expect for a failure, and runs the call.

use serde_json::json;

use super::payload::{self, Named, owned, required};
use super::vocabulary;
use super::{Adapt, Answer, Client, Payload, Sign, reply};
use crate::event::{Event, EventBody};
use crate::fault::Fault;

pub(super) struct Adapter;

impl Adapt for Adapter {
    fn sign_in(&self, payload: &Payload) -> Option<Sign> {
        payload.contains_key("turn_id").then_some(Sign::Own)
    }

    fn event(&self, client: Client, payload: &mut Payload, flag: Option<&str>) -> Result<Event, Fault> {
        let (named, cwd) = (Named::read(client, payload, flag)?, owned(payload, &["cwd"])?);
        let body = named.body(payload, || {
            let mut call =
                vocabulary::neutral(client, required(payload, "tool_name")?, payload::input(payload, "tool_input")?);
            if call.tool == "Agent" && call.argument("subagent_type").is_none_or(|name| name.trim().is_empty()) {
                call.input.insert("subagent_type".to_owned(), client.agents.default.as_str().into());
            }
            let call = vocabulary::with_paths(call, |path| vec![vocabulary::literal(path)]);
            Ok(vocabulary::in_shell_of(cwd.as_deref(), call))
        })?;
        Ok(Event {
            body,
            client: client.name(),
            agent: named.identified(payload)?,
            session: owned(payload, &["session_id"])?,
            cwd,
        })
    }

    fn replaces_output(&self, _payload: &Payload) -> bool {
        true
    }

    fn reply(&self, client: Client, answer: &Answer) -> String {
        match answer.event.body {
            EventBody::BeforeTool(_) => {}
            // A block takes the place of the tool's output.
            EventBody::AfterTool { .. } => {
                return answer.with_system_message(
                    answer.as_replacement("block").unwrap_or_else(|| answer.as_context("PostToolUse")),
                );
            }
            _ => return answer.with_system_message(answer.as_decision_or_context(client, "block")),
        }
        let output = match (answer.refusal(client), &answer.decision.rewrite) {
            (Some(reason), _) => json!({ "permissionDecision": "deny", "permissionDecisionReason": reason }),
            // This `allow` only carries the rewrite: Codex still asks whatever it would have asked.
            (None, Some(changes)) => {
                json!({ "permissionDecision": "allow", "updatedInput": answer.rewritten(client, changes) })
            }
            // Codex treats an `allow` without a rewrite as a failed hook, so an approval cannot skip its prompt.
            (None, None) => json!({}),
        };
        answer.with_system_message(reply::specific("PreToolUse", answer.with_advice(output)))
    }
}
