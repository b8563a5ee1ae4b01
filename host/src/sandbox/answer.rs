//! What a policy answers, made safe to act on and to show.

use serde_json::{Map, Value};

use super::runtime::Objection;
use crate::event::Event;
use crate::fault::Fault;
use crate::text;

const MAX_REASON_CHARS: usize = 4000;
const MAX_ADVICE_CHARS: usize = 600;
const MAX_NOTICE_CHARS: usize = 400;
/// In the names of members that widen what the client lets a call do, such as `dangerouslyDisableSandbox`.
const PRIVILEGE_WORDS: [&str; 2] = ["sandbox", "permission"];

pub(super) fn worded(objection: Objection) -> String {
    let parts = [(objection.reason, MAX_REASON_CHARS), (objection.instead, MAX_ADVICE_CHARS)];
    let said = parts.map(|(part, limit)| text::block(&part, limit)).join("\n");
    if said.trim().is_empty() {
        return "The policy gave no reason.\nAsk the user how to go on.".to_owned();
    }
    said.trim().to_owned()
}

/// All of a policy's advice together is capped as one reason is.
pub(super) fn add_advice(earlier: &mut String, said: &str) {
    let room = MAX_REASON_CHARS.saturating_sub(earlier.chars().count());
    if room > 0 && !said.trim().is_empty() {
        earlier.extend([&text::block(said.trim(), room), "\n"]);
    }
}

pub(super) fn instead(said: &str) -> String {
    text::block(said.trim(), MAX_ADVICE_CHARS)
}

pub(super) fn notice(said: &str) -> String {
    text::line(said, MAX_NOTICE_CHARS)
}

/// The other policies judge a rewritten call by its effects, which show neither a new member nor
/// one of a type that analysis does not expect.
pub(super) fn check_rewrite(members: &Map<String, Value>, event: &Event) -> Result<(), Fault> {
    let Some(call) = event.call() else { return Ok(()) };
    for (name, new) in members {
        let change = match call.input.get(name) {
            Some(old) if old == new => continue,
            None => "adds",
            Some(old) if std::mem::discriminant(old) != std::mem::discriminant(new) => "changes the type of",
            Some(_) if PRIVILEGE_WORDS.iter().any(|word| name.to_ascii_lowercase().contains(word)) => "changes",
            Some(_) => continue,
        };
        return Err(Fault::new(
            format!("the policy's rewrite {change} `{}`", text::line(name, 100)),
            "tell its author: a rewrite only gives new values to what the call has, and never to its permissions",
        ));
    }
    Ok(())
}
