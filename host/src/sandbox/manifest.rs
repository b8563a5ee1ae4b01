//! What a component says about itself.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Context, Facts, interest};
use crate::event::EventKind;
use crate::paths::Pattern;
use crate::text;
use crate::text_list::TextList;

/// The limit on a manifest's read patterns. A person has to review them, and their parsing is not paid for in fuel.
const MAX_READ_PATTERN_BYTES: usize = 1024;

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
    #[serde(default = "usual_events")]
    pub events: Vec<String>,
    /// Empty for every tool call.
    #[serde(default)]
    pub effects: TextList,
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
    pub advise: bool,
}

/// What a policy does about programs whose effects cannot be read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unseen {
    Confine,
    Watch,
}

fn usual_events() -> Vec<String> {
    EventKind::ALL.into_iter().filter(|kind| !kind.is_optional()).map(|kind| kind.name().to_owned()).collect()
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
        if let Some(unknown) = events.iter().find(|event| EventKind::ALL.iter().all(|kind| kind.name() != *event)) {
            return Err(format!("it wants `{}`, which this denywins does not know", text::line(unknown, 80)));
        }
        interest::check(effects)?;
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
    /// `narrowed` is what the policy said of its settings.
    pub fn takes(&self, narrowed: Option<&TextList>, kind: EventKind) -> bool {
        let mut needed =
            narrowed.into_iter().flat_map(TextList::iter).filter_map(|effect| effect.strip_prefix("on:")).peekable();
        self.events.iter().any(|wanted| wanted == kind.name())
            && (needed.peek().is_none() || needed.any(|name| name == kind.name()))
    }

    pub fn takes_exposures(&self) -> bool {
        self.effects.contains("exposure")
    }

    pub fn takes_only_secret_output(&self) -> bool {
        self.effects.contains(interest::SECRET_OUTPUT)
    }

    /// Whether, under its settings, it wants to know of secrets in a tool's output.
    pub fn masks(&self, narrowed: Option<&TextList>) -> bool {
        self.takes_only_secret_output() && narrowed.is_none_or(|wanted| wanted.contains(interest::SECRET_OUTPUT))
    }

    pub fn unseen(&self, narrowed: Option<&TextList>) -> Option<Unseen> {
        let names = |name: &str| self.effects.contains(name) && narrowed.is_none_or(|wanted| wanted.contains(name));
        [("confine", Unseen::Confine), ("watch", Unseen::Watch)]
            .into_iter()
            .find(|(name, _)| names(name))
            .map(|(_, way)| way)
    }

    /// Whether it is to judge an event of this kind with these facts.
    pub fn wants(&self, narrowed: Option<&TextList>, kind: EventKind, facts: &Facts, context: &Context) -> bool {
        let event = &facts.event;
        if kind == EventKind::AfterTool && self.takes_only_secret_output() {
            return self.takes(narrowed, kind) && self.masks(narrowed) && !facts.leaks.is_empty();
        }
        let declared = Some(&self.effects).filter(|declared| !declared.is_empty());
        // The narrower list is likelier to settle it.
        let mut lists = narrowed.into_iter().chain(declared);
        self.takes(narrowed, kind)
            && event.call().is_none_or(|call| lists.all(|wanted| interest::has_any(wanted, call, facts, context)))
    }
}

impl Capabilities {
    /// One phrase for each thing asked for.
    pub fn described(&self) -> Vec<String> {
        let reads = self.read.iter().map(|pattern| format!("read {}", text::line(pattern, 200)));
        let others = [(self.run, "run"), (self.approve, "approve"), (self.rewrite, "rewrite"), (self.advise, "advise")];
        reads.chain(others.into_iter().filter(|(asked, _)| *asked).map(|(_, name)| name.to_owned())).collect()
    }
}
