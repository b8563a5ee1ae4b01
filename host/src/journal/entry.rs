//! A line of the journal. `docs/journal.md` says what each member means.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::client::Client;
use crate::config::SELF_PROTECT;
use crate::config::format::Mode;
use crate::event::{Agent, Event, EventBody, EventKind, ToolCall};
use crate::judge::{Ready, Standing};
use crate::{component, text};

/// A member may be added without a new version.
pub(super) const VERSION: u64 = 1;

/// The bundled policies that ask for the text that a call writes, and the one that asks for its whole
/// input. A test holds these to the components' imports.
const TEXT_READERS: [&str; 3] = ["block-skip", "content-rules", SELF_PROTECT];
const INPUT_READER: &str = "readonly-sql";

/// The entry of a policy that was involved holds one of these words.
const INVOLVEMENT: [&str; 3] = ["reason", "excepted", "paused"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    pub version: u64,
    pub id: String,
    pub time: String,
    /// The version of denywins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denywins: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub directory: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// `None` if the payload was not understood.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Agent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// This and `policies` are most of a line, and are parsed only for those who ask.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) input: Option<Box<RawValue>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omitted: Vec<Omission>,
    pub verdict: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rewrite: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The id of the save that was made for the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<String>,
    /// Why none could be made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unsaved: Option<String>,
    /// The secrets that were masked in the tool's output, by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub masked: Vec<String>,
    /// Those that the model saw, because the client cannot mask there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shown: Vec<String>,
    /// The guarded files that changed during the call: the first few, as they were shown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    /// A policy asked whether the client could confine the call, and it could.
    #[serde(default, skip_serializing_if = "is_default")]
    pub confinable: bool,
    /// Stands for the exact call, if `denywins allow` can let it through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// What a person did, if the event is one of our commands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(default)]
    pub micros: u64,
    /// Identifies the event, so that a second hook that gets the same one writes no second entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) mark: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) policies: Option<Box<RawValue>>,
}

/// What one policy made of the call.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PolicyEntry {
    pub name: String,
    /// Its own, before its mode is applied.
    pub verdict: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layer: Option<String>,
    /// The source of the baseline that it comes from, unless it is idle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: Mode,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub rewritten: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub allowed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub excepted: bool,
    /// The model was given its advice, or its warning.
    #[serde(default, skip_serializing_if = "is_default")]
    pub advised: bool,
    /// `confined` or `watched`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restraint: Option<String>,
    /// The file that configures it, if it objects or restrains.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// See [`settings_mark`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settings: Option<String>,
    pub micros: u64,
}

impl PolicyEntry {
    /// Whether it did no more than pass.
    pub fn is_idle(&self) -> bool {
        !self.advised
            && matches!(self.verdict.as_str(), "pass" | "other-agents" | "other-branches" | "excepted" | "paused")
    }

    /// Whether it had something to say, or was kept from saying it.
    pub(super) fn is_involved(&self) -> bool {
        self.reason.is_some() || self.excepted || matches!(self.verdict.as_str(), "excepted" | "paused")
    }
}

/// What was left out of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Omission {
    Secret,
    /// File contents, a prompt or other prose.
    Text,
    /// Something that may decide what the call does, such as the end of a long command.
    #[serde(other)]
    Part,
}

impl Omission {
    /// What stands in its place: one plain word to a shell, so that the rest keeps its meaning.
    pub fn mark(self) -> &'static str {
        match self {
            Self::Secret => "‹secret›",
            Self::Text => "‹text›",
            Self::Part => "‹part›",
        }
    }

    pub fn is_marked_in(text: &str) -> bool {
        [Self::Secret, Self::Text, Self::Part].iter().any(|omission| text.contains(omission.mark()))
    }
}

impl Entry {
    pub fn when(&self) -> Option<SystemTime> {
        humantime::parse_rfc3339(&self.time).ok()
    }

    /// Times are sorted and shown as they are written, so one that a shipper has moved to its own zone would mislead.
    pub(super) fn is_in_utc(&self) -> bool {
        self.time.ends_with("+00:00") || !self.time.get(19..).is_some_and(|rest| rest.contains(['+', '-']))
    }

    /// The call, with marks where something was left out.
    pub fn call(&self) -> Option<ToolCall> {
        Some(ToolCall { tool: self.tool.clone()?, input: serde_json::from_str(self.input.as_ref()?.get()).ok()? })
    }

    pub fn policies(&self) -> Vec<PolicyEntry> {
        self.policies.as_ref().and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }

    /// Those that are wanted, each of which has one of these words. Most entries lack it, and are spared the parsing.
    fn policies_with(&self, keys: &[&str], is_wanted: fn(&PolicyEntry) -> bool) -> Vec<PolicyEntry> {
        if self.policies.as_ref().is_none_or(|raw| !keys.iter().any(|key| raw.get().contains(key))) {
            return Vec::new();
        }
        self.policies().into_iter().filter(is_wanted).collect()
    }

    /// The policies that denied, asked or failed, in any mode.
    pub fn objectors(&self) -> Vec<PolicyEntry> {
        self.policies_with(&["reason"], |policy| policy.reason.is_some())
    }

    /// Those that gave the model advice, and had no objection.
    pub fn advisers(&self) -> Vec<PolicyEntry> {
        self.policies_with(&["advised"], |policy| policy.advised && policy.reason.is_none())
    }

    pub(super) fn involved(&self) -> Vec<PolicyEntry> {
        self.policies_with(&INVOLVEMENT, PolicyEntry::is_involved)
    }

    /// A decision's entry without its `policies`, if none of them was involved. With many rules they are most of the line.
    pub(super) fn without_idle_policies(line: &str) -> Option<Self> {
        let (start, policies) = line.split_at(memchr::memmem::find(line.as_bytes(), br#","policies":[{"name":"#)?);
        // A second `version` would be that of an entry which a torn line has run into.
        let is_idle = !INVOLVEMENT.iter().chain(&[r#""version":"#]).any(|word| policies.contains(word));
        let entry: Self =
            serde_json::from_str(&(is_idle && policies.ends_with("}]}")).then(|| [start, "}"].concat())?).ok()?;
        (entry.version <= VERSION && entry.is_in_utc() && entry.note.is_none()).then_some(entry)
    }

    /// Whether it is about a tool call that had not run yet.
    pub fn is_call(&self) -> bool {
        self.event.as_deref() == Some(EventKind::BeforeTool.name()) && self.tool.is_some()
    }

    /// Whether a policy or a fault stopped the event, or objected to it.
    pub fn is_stop(&self) -> bool {
        matches!(self.verdict.as_str(), "ask" | "deny")
    }

    pub fn is_stopped_call(&self) -> bool {
        self.is_call() && self.is_stop()
    }

    pub fn has_failed(&self) -> bool {
        self.error.is_some() || self.objectors().iter().any(|policy| policy.verdict == "error")
    }

    /// The policies that confined or watched a call which was not stopped.
    pub fn restrainers(&self) -> Vec<PolicyEntry> {
        if self.is_stopped_call() {
            return Vec::new();
        }
        self.policies_with(&["restraint"], |policy| policy.restraint.is_some())
    }

    /// Whether it is about a call that has run, and has met the paths that it was kept out of.
    pub fn is_hindered_call(&self) -> bool {
        self.event.as_deref() == Some(EventKind::AfterTool.name()) && !self.restrainers().is_empty()
    }

    /// The call as it came, apart from what was left out.
    pub fn event_of(&self, call: ToolCall) -> Option<Event> {
        let client = self.client.as_deref().and_then(Client::named).unwrap_or(Client::DEFAULT).name();
        Some(Event {
            body: EventBody::BeforeTool(call),
            client,
            agent: self.agent.clone()?,
            session: None,
            cwd: self.cwd.clone(),
        })
    }

    /// The call or the event as one inert line.
    pub fn summary(&self, limit: usize) -> String {
        match self.call() {
            Some(call) => text::line(&call.summary(self.directory.as_deref().unwrap_or_default()), limit),
            None => {
                let problem = self.error.as_deref().and_then(|error| error.lines().next());
                text::line(self.note.as_deref().or(self.event.as_deref()).or(problem).unwrap_or_default(), limit)
            }
        }
    }
}

impl ToolCall {
    /// The tool and its main argument, with a path made relative to `directory`.
    pub fn summary(&self, directory: &str) -> String {
        const MAIN: [&str; 8] =
            ["command", "file_path", "notebook_path", "sql", "query", "pattern", "url", "subagent_type"];
        match MAIN.iter().find_map(|key| self.argument(key)) {
            Some(main) => {
                let relative = main.strip_prefix(directory).and_then(|rest| rest.strip_prefix('/'));
                format!("{} {}", self.tool, relative.filter(|_| !directory.is_empty()).unwrap_or(main))
            }
            None => format!("{} {}", self.tool, serde_json::to_string(&self.input).unwrap_or_default()),
        }
    }
}

/// Why a policy denied, asked or failed.
pub fn reason_of(standing: &Standing) -> Option<String> {
    match standing {
        Standing::Judged(verdict) => verdict.reason().map(str::to_owned),
        Standing::Failed(fault) => Some(fault.to_string()),
        _ => None,
    }
}

/// Tells whether a policy's settings and exceptions are the same as they were. `None` if it has none.
pub fn settings_mark(ready: &Ready) -> Option<String> {
    let exceptions =
        ready.context.exceptions.iter().map(|one| format!("{:?}", (&one.commands, one.is_exact, &one.paths)));
    let branches = ready.context.branches.iter().map(|branches| format!("{branches:?}"));
    let all = exceptions.chain(branches).fold(ready.settings.clone(), |all, exception| all + &exception);
    (all != "{}").then(|| component::digest(all.as_bytes())["sha256:".len()..][..8].to_owned())
}

/// Whether a policy's verdict may turn on what was left out.
pub fn may_read(ready: &Ready, event: &Event, omission: Omission) -> bool {
    let policy = &ready.policy;
    match omission {
        _ if !policy.component.is_bundled() => true,
        Omission::Secret => policy.summary.name == "content-rules",
        // It takes any argument of the MCP tools in its settings for SQL.
        Omission::Text if policy.summary.name == INPUT_READER => {
            event.call().is_some_and(|call| call.mcp().is_some()) && ready.settings.contains("\"tools\"")
        }
        Omission::Text => TEXT_READERS.contains(&policy.summary.name.as_str()),
        Omission::Part => true,
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::component::{BUNDLED, Component};

    /// A component holds the names of only those functions that it calls.
    fn callers_of(function: &str) -> Vec<&'static str> {
        let calls = |name: &&str| {
            String::from_utf8_lossy(&Component::bundled(name).unwrap().bytes().unwrap()).contains(function)
        };
        BUNDLED.iter().map(|bundled| bundled.name).filter(calls).collect()
    }

    #[test]
    fn the_policies_that_can_see_text_are_known() {
        assert_eq!(callers_of("[method]access.before"), TEXT_READERS);
        assert_eq!(callers_of("[method]access.after"), TEXT_READERS);
        for text in ["added", "old-text", "new-text"] {
            assert!(callers_of(&format!("[method]access.{text}")).iter().all(|name| TEXT_READERS.contains(name)));
        }
        assert_eq!(callers_of("[method]event.input"), [INPUT_READER]);
    }
}
