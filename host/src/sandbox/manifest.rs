//! What a component says about itself.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::effects::{Doubt, Effects};
use crate::event::Event;
use crate::paths::Pattern;
use crate::text;

/// A person has to read them, and no fuel pays for parsing them.
const MAX_READ_PATTERN_BYTES: usize = 1024;
const EVENTS: [&str; 3] = ["before-tool", "stop", "session-start"];
const EFFECTS: [&str; 9] =
    ["read", "write", "delete", "checkout", "command", "sql", "mcp", "unresolved-command", "unresolved-query"];

/// All text here is the policy's own: make it inert before showing it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    #[serde(flatten)]
    pub summary: Summary,
    #[serde(default)]
    pub description: String,
    /// A JSON Schema.
    #[serde(default)]
    pub settings: Value,
    #[serde(default)]
    pub examples: Vec<Value>,
}

/// The part of a manifest that the hook needs on every call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub name: String,
    pub version: String,
    #[serde(default = "all_events")]
    pub events: Vec<String>,
    /// Empty for every tool call.
    #[serde(default)]
    pub effects: Vec<String>,
    #[serde(default)]
    pub capabilities: Capabilities,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Capabilities {
    pub read: Vec<String>,
    pub run: bool,
    pub approve: bool,
    pub rewrite: bool,
}

fn all_events() -> Vec<String> {
    EVENTS.map(str::to_owned).into()
}

impl Manifest {
    /// An event or effect that this host does not know is refused: the policy would never be
    /// loaded for it, and nothing would say so.
    pub(super) fn parse(json: &str) -> Result<Self, String> {
        let manifest: Self = serde_json::from_str(json).map_err(|error| text::line(&error.to_string(), 300))?;
        let Summary { name, version, events, effects, capabilities } = &manifest.summary;
        for (key, word) in [("name", name), ("version", version)] {
            if !(1..=64).contains(&word.len()) || !word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
            {
                return Err(format!("its {key} must be 1 to 64 letters, digits, `-`, `_`, `.` or `+`"));
            }
        }
        let is_effect =
            |name: &str| EFFECTS.contains(&name) || name.starts_with("command:") || name.starts_with("tool:");
        let unknown_event = events.iter().find(|event| !EVENTS.contains(&event.as_str()));
        if let Some(unknown) = unknown_event.or_else(|| effects.iter().find(|effect| !is_effect(effect))) {
            return Err(format!("it wants `{}`, which this denywins does not know", text::line(unknown, 80)));
        }
        if events.is_empty() {
            return Err("it wants no events".to_owned());
        }
        if capabilities.read.iter().map(String::len).sum::<usize>() > MAX_READ_PATTERN_BYTES {
            return Err(format!("its patterns to read are longer than {MAX_READ_PATTERN_BYTES} bytes in all"));
        }
        capabilities.read.iter().try_for_each(|pattern| Pattern::parse(pattern).map(drop))?;
        Ok(manifest)
    }

    /// The names of the settings, where the schema lists them all.
    pub fn setting_names(&self) -> Option<Vec<&str>> {
        let schema = self.settings.as_object()?;
        let composed =
            ["allOf", "anyOf", "oneOf", "$ref", "patternProperties"].iter().any(|key| schema.contains_key(*key));
        let names = schema.get("properties").and_then(Value::as_object);
        let closed = schema.get("additionalProperties").map_or(names.is_some(), |others| others == false);
        (closed && !composed).then(|| names.into_iter().flatten().map(|(name, _)| name.as_str()).collect())
    }
}

impl Summary {
    pub fn wants(&self, event: &Event, effects: &Effects) -> bool {
        if !self.events.iter().any(|wanted| wanted == event.kind.name()) {
            return false;
        }
        let Some(call) = event.call().filter(|_| !self.effects.is_empty()) else { return true };
        let doubts = || effects.unresolved.iter().map(|unresolved| &unresolved.doubt);
        self.effects.iter().any(|wanted| match wanted.split_once(':').unwrap_or((wanted, "")) {
            ("command", "") => call.command_line().is_some() || !effects.commands.is_empty(),
            ("command", program) => {
                effects.commands.iter().any(|command| command.program.eq_ignore_ascii_case(program))
            }
            ("tool", tool) => call.tool.eq_ignore_ascii_case(tool),
            ("sql", _) => !effects.queries.is_empty(),
            ("mcp", _) => call.tool.starts_with("mcp__"),
            ("unresolved-command", _) => doubts().any(|doubt| matches!(doubt, Doubt::Command)),
            ("unresolved-query", _) => doubts().any(|doubt| matches!(doubt, Doubt::Query)),
            (kind, _) => {
                effects.accesses.iter().any(|access| access.kind.name() == kind)
                    || doubts().any(|doubt| matches!(doubt, Doubt::Access(access) if access.kind.name() == kind))
            }
        })
    }
}

impl Capabilities {
    /// One phrase for each thing asked for.
    pub fn described(&self) -> Vec<String> {
        let reads = self.read.iter().map(|pattern| format!("read {}", text::line(pattern, 200)));
        let others = [(self.run, "run"), (self.approve, "approve"), (self.rewrite, "rewrite")];
        reads.chain(others.into_iter().filter(|(asked, _)| *asked).map(|(_, name)| name.to_owned())).collect()
    }
}
