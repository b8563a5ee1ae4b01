//! One adapter for each agent client: its payload to an event, and a decision to its reply.
//! `setup`, `survey` and `mimic` serve the commands that people run, and the hook uses none of them.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
pub mod mimic;
mod payload;
mod ruling;
pub mod setup;
pub mod survey;
mod vocabulary;

use serde_json::{Map, Value};

use crate::decision::Decision;
use crate::event::Event;
use crate::fault::Fault;

pub type Payload = Map<String, Value>;

pub trait Client: Sync {
    /// As `--client` spells it.
    fn name(&self) -> &'static str;

    /// The client's own directory, where it names one. Never the payload's `cwd`.
    fn directory(&self, _payload: &Payload) -> Option<String> {
        None
    }

    /// May take the tool's input out of the payload, since it can be megabytes. `named` is `--event`.
    fn event(&self, payload: &mut Payload, named: Option<&str>) -> Result<Event, Fault>;

    /// What to print. The exit status is 0.
    fn reply(&self, answer: &Answer) -> String;
}

/// What the client is to be told.
pub struct Answer<'a> {
    /// What [`Client::event`] left of the payload.
    pub payload: &'a Payload,
    pub event: &'a Event,
    pub decision: &'a Decision,
    /// For the agent, if the call is stopped.
    pub message: &'a str,
    /// For the user.
    pub notices: &'a [String],
}

pub static CLIENTS: &[&dyn Client] =
    &[&claude::Claude, &codex::Codex, &cursor::Cursor, &gemini::Gemini, &copilot::Copilot];

pub fn named(name: &str) -> Option<&'static dyn Client> {
    CLIENTS.iter().copied().find(|client| client.name().eq_ignore_ascii_case(name))
}

/// The client that sent `payload`. Its own marker outranks the flag, because Cursor and Copilot
/// also run the hooks in Claude Code's settings.
pub fn detect(payload: &Payload, flag: Option<&'static dyn Client>) -> &'static dyn Client {
    let has = |key| payload.contains_key(key);
    match payload.get("hook_event_name").and_then(Value::as_str) {
        _ if has("cursor_version") => &cursor::Cursor,
        _ if has("sessionId") => &copilot::Copilot,
        Some("BeforeTool" | "AfterAgent") => &gemini::Gemini,
        _ if has("turn_id") => &codex::Codex,
        // Only Claude Code sends this, so a timestamp that it may add one day changes nothing.
        _ if has("prompt_id") => &claude::Claude,
        Some("PreToolUse" | "Stop" | "SubagentStop") if has("timestamp") => &copilot::Copilot,
        _ => flag.unwrap_or(&claude::Claude),
    }
}

/// Whether `--event` names an event on which blocking would loop the agent or stop the session.
pub fn must_not_block(named_event: &str) -> bool {
    matches!(
        payload::Stage::of(named_event),
        payload::Stage::Stop | payload::Stage::SubagentStop | payload::Stage::Start
    )
}

pub fn malformed(what: impl std::fmt::Display) -> Fault {
    Fault::new(
        format!("the client's payload is malformed: {what}"),
        "run `denywins doctor`, and upgrade denywins if the client is newer",
    )
}
