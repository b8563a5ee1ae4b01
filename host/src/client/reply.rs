//! A decision, fitted to what a client can carry out.

use serde_json::{Map, Value, json};

use super::{Client, Payload, payload, vocabulary};
use crate::decision::{Decision, Outcome};
use crate::event::Event;

/// A client cuts a long output, but not a reason. This is the length at which Gemini CLI cuts.
const MAX_REPLACEMENT_BYTES: usize = 40_000;

/// What the client is to be told.
pub struct Answer<'a> {
    /// What [`Client::event`] left of the payload.
    pub payload: &'a Payload,
    pub event: &'a Event,
    pub decision: &'a Decision,
    /// For the agent: why a policy objects, or else what it should know.
    pub message: &'a str,
    /// For the user.
    pub notices: &'a [String],
    /// The tool's result with masks in place of secrets, if the model is to get that.
    pub masked: Option<&'a Value>,
}

impl Answer<'_> {
    /// The reason to deny, for a client that cannot ask: there, a question is a denial that says so.
    pub(super) fn refusal(&self, client: Client) -> Option<String> {
        match self.decision.outcome {
            Outcome::Deny => Some(self.message.to_owned()),
            Outcome::Ask => Some(format!(
                "{}\n\n{client} cannot ask the user from a hook, so the call is denied. Show the user this message.",
                self.message
            )),
            Outcome::Pass | Outcome::Approve => None,
        }
    }

    /// The payload's `tool_input` with a policy's changes.
    pub(super) fn rewritten(&self, client: Client, changes: &Map<String, Value>) -> Value {
        let name = payload::required(self.payload, "tool_name").unwrap_or_default();
        vocabulary::rewritten(client, name, payload::input(self.payload, "tool_input").unwrap_or_default(), changes)
    }

    /// The reason to deny a call whose rewrite the client would ignore.
    pub(super) fn refused_rewrite(changes: &Map<String, Value>) -> String {
        format!(
            "denywins: a policy changes this call, which this client does not allow, so it is denied.\nMake the call again with {}.",
            json!(changes)
        )
    }

    /// The reply that gives the model the message beside what it gets anyway.
    pub(super) fn as_context(&self, event: &str) -> Value {
        specific(event, if self.message.is_empty() { json!({}) } else { json!({ "additionalContext": self.message }) })
    }

    /// The reply of a client that only replaces an output with the reason for a `refusal`.
    pub(super) fn as_replacement(&self, refusal: &str) -> Option<Value> {
        let mut output = payload::output_text(self.masked?);
        if output.len() > MAX_REPLACEMENT_BYTES {
            let start = output.floor_char_boundary(MAX_REPLACEMENT_BYTES / 4);
            let end = output.ceil_char_boundary(output.len() - MAX_REPLACEMENT_BYTES * 3 / 4);
            output.replace_range(start..end, &format!("\n… {} bytes are left out …\n", end - start));
        }
        Some(json!({ "decision": refusal, "reason": format!("{}\n\n{}", self.message, output) }))
    }

    /// Adds the message to the members of a reply that lets a call run.
    pub(super) fn with_advice(&self, mut output: Value) -> Value {
        if !self.decision.stops() && !self.message.is_empty() {
            output["additionalContext"] = self.message.into();
        }
        output
    }

    /// The reply to a stop or a prompt, as Claude Code and those modelled on it take it.
    pub(super) fn as_decision(&self, refusal: &str) -> Value {
        if self.decision.stops() { json!({ "decision": refusal, "reason": self.message }) } else { json!({}) }
    }

    /// The same, with the message as advice if nothing is refused.
    pub(super) fn as_decision_or_context(&self, client: Client, refusal: &str) -> Value {
        match client.events().iter().find(|event| self.event.is(event.kind)) {
            Some(event) if !self.decision.stops() => self.as_context(&event.name),
            _ => self.as_decision(refusal),
        }
    }

    /// Adds the notices. With nothing to say, the reply is silence.
    pub(super) fn with_system_message(&self, mut reply: Value) -> String {
        if !self.notices.is_empty() {
            reply["systemMessage"] = self.notices.join("\n").into();
        }
        silent_if_empty(&reply)
    }
}

pub fn silent_if_empty(reply: &Value) -> String {
    if reply.as_object().is_some_and(Map::is_empty) { String::new() } else { reply.to_string() }
}

/// `permissionDecision` and its reason, for a client that can ask. A pass has neither, since
/// `allow` skips the user's prompt.
pub fn permission(answer: &Answer) -> Value {
    match answer.decision.outcome {
        Outcome::Pass => json!({}),
        Outcome::Approve => json!({ "permissionDecision": "allow" }),
        Outcome::Ask | Outcome::Deny => {
            json!({ "permissionDecision": answer.decision.name(), "permissionDecisionReason": answer.message })
        }
    }
}

/// Wraps the members of a reply to a tool call, if there are any.
pub fn specific(event: &str, mut output: Value) -> Value {
    match output.as_object_mut().filter(|members| !members.is_empty()) {
        Some(members) => _ = members.shift_insert(0, "hookEventName".to_owned(), event.into()),
        None => return output,
    }
    json!({ "hookSpecificOutput": output })
}
