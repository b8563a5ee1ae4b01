//! The agent clients. Each has a description in `host/clients`, and an adapter here that turns its
//! payload into an event and a decision into its reply.

mod claude;
mod claude_shell;
mod codex;
mod copilot;
mod cursor;
pub mod description;
mod gemini;
mod gemini_paths;
mod opencode;
mod payload;
mod reply;
pub mod settings;
mod shell;
mod version;
mod vocabulary;

use std::fmt;
use std::ops::Deref;
use std::sync::LazyLock;
use std::time::Duration;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use self::description::{ClientEvent, Description, Protocol};
pub use self::payload::{MAX_PAYLOAD_BYTES, decode, from_json, result_of};
pub use self::reply::Answer;
pub use self::shell::Shell;
pub use self::version::Version;
pub use self::vocabulary::{TOOLS, rewritten};
use crate::event::{Event, EventKind};
use crate::fault::Fault;

macro_rules! clients {
    ($($name:ident),*) => {
        const NAMES: &[&str] = &[$(stringify!($name)),*];
        static KNOWN: [Known; NAMES.len()] = [$(Known {
            adapter: &$name::Adapter,
            protocol: LazyLock::new(|| described(include_str!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".protocol.json")))),
            description: LazyLock::new(|| described(include_str!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".json")))),
        }),*];
    };
}

clients!(claude, codex, cursor, gemini, copilot, opencode);

pub type Payload = Map<String, Value>;

/// One of the clients. It dereferences to its description.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Client(usize);

struct Known {
    adapter: &'static dyn Adapt,
    protocol: LazyLock<Protocol>,
    description: LazyLock<Description>,
}

/// A test reads every description.
fn described<T: serde::de::DeserializeOwned>(json: &str) -> T {
    serde_json::from_str(json).unwrap_or_else(|error| panic!("a client's description is wrong: {error}"))
}

/// How surely a payload comes from a client.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    Likely,
    /// It has a member or an event that no other client has.
    Own,
}

/// What a description cannot say. `client` is the one that is adapted.
trait Adapt: Sync {
    fn plugin(&self) -> Option<&'static str> {
        None
    }

    fn sign_in(&self, payload: &Payload) -> Option<Sign>;

    /// Whether it is this client that runs a hook which was registered for `other`.
    fn stands_in_for(&self, _other: Client) -> bool {
        false
    }

    fn directory(&self, _payload: &Payload) -> Option<String> {
        None
    }

    fn event(&self, client: Client, payload: &mut Payload, named: Option<&str>) -> Result<Event, Fault>;

    fn event_id(&self, payload: &Payload) -> Option<String> {
        call_id(payload)
    }

    fn can_ask(&self, _payload: &Payload) -> bool {
        false
    }

    fn takes_advice(&self, kind: EventKind) -> bool {
        kind != EventKind::Stop
    }

    fn replaces_output(&self, _payload: &Payload) -> bool {
        false
    }

    fn shell(&self) -> Option<&'static dyn Shell> {
        None
    }

    fn has_background_work(&self, _payload: &Payload) -> bool {
        false
    }

    fn refusal(&self, _reason: &str) -> Option<String> {
        None
    }

    fn reply(&self, client: Client, answer: &Answer) -> String;
}

impl Client {
    /// Claude Code. Policies know all tools by its names, and a payload with no sign of another client is taken to
    /// be its.
    pub const DEFAULT: Self = Self(0);

    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..NAMES.len()).map(Self)
    }

    pub const fn named(name: &str) -> Option<Self> {
        let mut index = 0;
        while index < NAMES.len() {
            if NAMES[index].as_bytes().eq_ignore_ascii_case(name.as_bytes()) {
                return Some(Self(index));
            }
            index += 1;
        }
        None
    }

    /// The client that sent `payload`. Its own sign outranks the flag, because some clients also run
    /// the hooks in another's settings.
    pub fn of_payload(payload: &Payload, flag: Option<Self>) -> Self {
        let signs = Self::all().filter_map(|client| Some((client.adapter().sign_in(payload)?, client)));
        match signs.max() {
            Some((_, client)) => client,
            None if payload.contains_key("timestamp") => Self::presumed(flag),
            None => flag.unwrap_or(Self::DEFAULT),
        }
    }

    /// The client to answer while the payload is not yet read, or does not show one.
    pub fn presumed(flag: Option<Self>) -> Self {
        let Some(flag) = flag else { return Self::DEFAULT };
        Self::all().find(|client| client.adapter().stands_in_for(flag)).unwrap_or(flag)
    }

    /// As `--client` spells it.
    pub fn name(self) -> &'static str {
        NAMES[self.0]
    }

    pub fn description(self) -> &'static Description {
        &KNOWN[self.0].description
    }

    pub fn protocol(self) -> &'static Protocol {
        &KNOWN[self.0].protocol
    }

    /// The events that we register.
    pub fn events(self) -> &'static [ClientEvent] {
        &self.protocol().events
    }

    pub fn event_names(self) -> Vec<&'static str> {
        self.events().iter().map(|event| event.name.as_str()).collect()
    }

    /// Another client's name for an event counts too, so that a wrong `--client` cannot turn a tool
    /// call into an event that nobody judges.
    pub fn event_named(self, name: &str) -> Option<&'static ClientEvent> {
        let clients = std::iter::once(self).chain(Self::all());
        clients.flat_map(Self::events).find(|event| event.name.eq_ignore_ascii_case(name))
    }

    /// For a client without hooks, the source of the plugin that calls ours.
    pub fn plugin(self) -> Option<&'static str> {
        self.adapter().plugin()
    }

    /// The client's own directory, where it names one. Never the payload's `cwd`.
    pub fn directory(self, payload: &Payload) -> Option<String> {
        self.adapter().directory(payload)
    }

    /// May take the tool's input and output out of the payload, since they can be megabytes. `named`
    /// is `--event`.
    pub fn event(self, payload: &mut Payload, named: Option<&str>) -> Result<Event, Fault> {
        self.adapter().event(self, payload, named)
    }

    /// What tells this event from all others of its session, where the payload has such a thing.
    pub fn event_id(self, payload: &Payload) -> Option<String> {
        self.adapter().event_id(payload)
    }

    /// Whether it would put a question about this event's call to the user, rather than refuse the call.
    pub fn can_ask(self, payload: &Payload) -> bool {
        self.adapter().can_ask(payload)
    }

    /// Whether the reply to such an event can give the model a text, and stop nothing.
    pub fn takes_advice(self, kind: EventKind) -> bool {
        self.adapter().takes_advice(kind)
    }

    /// How long it waits for a hook. `None` where its default applies.
    pub fn timeout_of(self, handler: &Value) -> Option<Duration> {
        let number = ["timeoutSec", "timeout"].iter().find_map(|key| handler[key].as_f64())?;
        let is_in_milliseconds = self.hook.handler.values().any(|template| template == "{milliseconds}");
        Duration::try_from_secs_f64(if is_in_milliseconds { number / 1000.0 } else { number }).ok()
    }

    /// Whether the reply to this event after a call can give the model another result.
    pub fn replaces_output(self, payload: &Payload) -> bool {
        self.adapter().replaces_output(payload)
    }

    /// How it runs shell commands, if a hook can have them confined.
    pub fn shell(self) -> Option<&'static dyn Shell> {
        self.adapter().shell()
    }

    /// After a call, whether it says that the call goes on. At a stop, whether any command does.
    pub fn has_background_work(self, payload: &Payload) -> bool {
        self.adapter().has_background_work(payload)
    }

    /// What to print beside exit status 2, for a client that shows its model nothing of stderr.
    pub fn refusal(self, reason: &str) -> Option<String> {
        self.adapter().refusal(reason)
    }

    /// What to print. The exit status is 0.
    pub fn reply(self, answer: &Answer) -> String {
        self.adapter().reply(self, answer)
    }

    fn adapter(self) -> &'static dyn Adapt {
        KNOWN[self.0].adapter
    }
}

impl Deref for Client {
    type Target = Description;

    fn deref(&self) -> &Description {
        self.description()
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.title)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Client {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// The same before and after a call, where the client gives one.
pub fn call_id(payload: &Payload) -> Option<String> {
    payload.get("tool_use_id")?.as_str().map(str::to_owned)
}

pub fn malformed(what: impl fmt::Display) -> Fault {
    Fault::new(
        format!("the client's payload is malformed: {what}"),
        "run `denywins doctor`, and upgrade denywins if the client is newer",
    )
}
