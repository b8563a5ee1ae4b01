//! One adapter for each agent client: its payload to an event, and a decision to its reply.
//! `setup`, `survey` and `mimic` serve the commands that people run, and the hook uses none of them.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod gemini_paths;
pub mod mimic;
mod payload;
mod ruling;
pub mod setup;
pub mod survey;
mod version;
mod vocabulary;

use serde_json::{Map, Value};

use crate::decision::Decision;
use crate::event::Event;
use crate::fault::Fault;

pub use copilot::{VERSION_VARIABLE as COPILOT_VERSION_VARIABLE, WITH_IDENTITY as COPILOT_WITH_IDENTITY};
pub use payload::from_json;
pub use version::Version;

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

    /// What tells this event from all others of its session, where the payload has such a thing.
    fn event_id(&self, payload: &Payload) -> Option<String> {
        payload.get("tool_use_id")?.as_str().map(str::to_owned)
    }

    /// What to print beside exit status 2, for a client that shows its model nothing of stderr.
    fn refusal(&self, _reason: &str) -> Option<String> {
        None
    }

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
        _ if has("timestamp") => presumed(flag),
        _ => flag.unwrap_or(&claude::Claude),
    }
}

/// The client, for as long as the payload has not said. Copilot CLI also runs Claude Code's hooks.
pub fn presumed(flag: Option<&'static dyn Client>) -> &'static dyn Client {
    match flag {
        Some(client) if client.name() == "claude" && copilot::version().is_some() => &copilot::Copilot,
        flag => flag.unwrap_or(&claude::Claude),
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
