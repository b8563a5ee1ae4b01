//! One adapter for each agent client: its payload to an event, and a decision to its reply.

mod claude;
pub mod mimic;
pub mod setup;

use serde_json::{Map, Value};

use crate::decision::Decision;
use crate::event::Event;
use crate::fault::Fault;

pub type Payload = Map<String, Value>;

pub trait Client: Sync {
    /// As `--client` spells it.
    fn name(&self) -> &'static str;

    /// The client's own directory, where it names one. Never the payload's `cwd`.
    fn directory(&self, payload: &Payload) -> Option<String>;

    /// Takes the tool's input out of the payload, which may be megabytes. `named` is `--event`.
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

pub static CLIENTS: &[&dyn Client] = &[&claude::Claude];

pub fn named(name: &str) -> Option<&'static dyn Client> {
    CLIENTS.iter().copied().find(|client| client.name().eq_ignore_ascii_case(name))
}

/// The client that sent `payload`. Its own marker outranks the flag.
pub fn detect(_payload: &Payload, flag: Option<&'static dyn Client>) -> &'static dyn Client {
    flag.unwrap_or(&claude::Claude)
}

/// Whether `--event` names an event on which blocking would loop the agent or stop the session.
pub fn must_not_block(named_event: &str) -> bool {
    ["stop", "afteragent", "sessionstart"].iter().any(|name| named_event.to_ascii_lowercase().ends_with(name))
}

pub fn malformed(what: impl std::fmt::Display) -> Fault {
    Fault::new(
        format!("the client's payload is malformed: {what}"),
        "run `denywins doctor`, and upgrade denywins if the client is newer",
    )
}
