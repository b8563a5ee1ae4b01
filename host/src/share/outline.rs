//! What a baseline says, rule by rule, and how two versions of one differ.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use crate::config::{Config, Instance, Layer, Source, format};
use crate::text;

/// No rule can have this name.
const VETTING: &str = "[vetting]";

/// A table's values by their dotted keys, less those that are the default.
pub type Values = BTreeMap<String, Value>;

/// The tables of a baseline and of those that it extends. One of another baseline has that one's name in front.
#[derive(Default, Serialize)]
pub struct Outline(pub BTreeMap<String, Values>);

#[derive(Serialize)]
pub struct Difference {
    pub rule: String,
    /// `added`, `removed` or `changed`.
    pub change: &'static str,
    pub values: Vec<Changed>,
}

/// A value that is absent is null.
#[derive(Serialize)]
pub struct Changed {
    pub key: String,
    pub from: Value,
    pub to: Value,
}

impl Outline {
    /// `config` is a trial of one baseline.
    pub fn of(config: &Config) -> Self {
        let mut tables = BTreeMap::new();
        let mut insert = |layer: &Layer, name: &str, values: Values| {
            let inner = layer.baselines().count().saturating_sub(1);
            let mut title =
                layer.baselines().take(inner).fold(name.to_owned(), |title, outer| format!("{}/{title}", outer.name));
            // Two baselines may have one name, and a person must see the rules of both.
            while tables.contains_key(&title) {
                title.insert(0, '\'');
            }
            tables.insert(title, values);
        };
        for instance in config.instances.iter().filter(|instance| instance.layer.baseline.is_some()) {
            insert(&instance.layer, &instance.name, values_of(instance));
        }
        for layer in config.layers.iter().filter(|layer| layer.baseline.is_some()) {
            if let Some(vetting) = layer.document.parse().ok().and_then(|file| file.vetting) {
                insert(layer, VETTING, flattened(json!(vetting), &json!(format::Vetting::default())));
            }
        }
        Self(tables)
    }

    pub fn since(&self, old: &Self) -> Vec<Difference> {
        let none = Values::new();
        let difference = |(rule, before, now): (&String, Option<&Values>, Option<&Values>)| {
            let change = if before.is_none() {
                "added"
            } else if now.is_none() {
                "removed"
            } else {
                "changed"
            };
            let changed = |(key, from, to): (&String, Option<&Value>, Option<&Value>)| Changed {
                key: key.clone(),
                from: from.cloned().unwrap_or_default(),
                to: to.cloned().unwrap_or_default(),
            };
            let values = unequal(before.unwrap_or(&none), now.unwrap_or(&none));
            let values = in_reading_order(values, |(key, ..)| key).map(changed).collect();
            Difference { rule: rule.clone(), change, values }
        };
        unequal(&old.0, &self.0).map(difference).collect()
    }
}

/// Each key whose value is not the same in both.
fn unequal<'a, T: PartialEq>(
    old: &'a BTreeMap<String, T>,
    new: &'a BTreeMap<String, T>,
) -> impl Iterator<Item = (&'a String, Option<&'a T>, Option<&'a T>)> {
    let keys = std::collections::BTreeSet::from_iter(old.keys().chain(new.keys()));
    keys.into_iter().map(|key| (key, old.get(key), new.get(key))).filter(|(_, old, new)| old != new)
}

fn values_of(instance: &Instance) -> Values {
    let mut values = flattened(json!(instance.table), &json!(format::Policy::default()));
    if !matches!(instance.source, Source::Bundled(_)) {
        values.extend(instance.part().pin().map(|pin| ("digest".to_owned(), pin.digest.into())));
    }
    let exceptions = values.get_mut("exception").and_then(Value::as_array_mut).into_iter().flatten();
    for (typed, exception) in exceptions.zip(&instance.exceptions) {
        typed["until"] = json!(exception.until.as_ref().map(|(day, _)| day));
        let blank = json!({ "commands": [], "exact": false, "paths": [], "until": null });
        *typed = Value::from_iter(flattened(typed.take(), &blank));
    }
    values
}

fn flattened(table: Value, defaults: &Value) -> Values {
    let mut values = Values::new();
    let Value::Object(members) = table else { return values };
    for (key, value) in members.into_iter().filter(|(key, value)| defaults.get(key) != Some(value)) {
        let shown = toml_edit::Key::new(&key).display_repr().into_owned();
        match value {
            Value::Object(inner) if !inner.is_empty() => {
                let inner = flattened(inner.into(), &defaults[&key]).into_iter();
                values.extend(inner.map(|(inner, value)| (format!("{shown}.{inner}"), value)));
            }
            value => _ = values.insert(shown, value),
        }
    }
    values
}

/// What a rule is comes first, and its exceptions last.
pub fn in_reading_order<T>(values: impl Iterator<Item = T>, key_of: impl Fn(&T) -> &String) -> impl Iterator<Item = T> {
    let mut values = Vec::from_iter(values);
    values.sort_by_key(|value| (key_of(value) != "use", key_of(value) == "exception"));
    values.into_iter()
}

/// Inert lines, as a config would have them. A person decides on this text, so none of it is cut.
pub fn lines_of(key: &str, value: &Value) -> Vec<String> {
    let line = |value: &Value| text::line(&format!("{key} = {}", as_toml(value)), usize::MAX);
    match value {
        Value::Null => Vec::new(),
        Value::Array(tables) if tables.first().is_some_and(Value::is_object) => tables.iter().map(line).collect(),
        value => vec![line(value)],
    }
}

fn as_toml(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(as_toml).collect::<Vec<_>>().join(", ")),
        Value::Object(members) => {
            let members = members.iter().map(|(key, value)| format!("{key} = {}", as_toml(value)));
            format!("{{ {} }}", members.collect::<Vec<_>>().join(", "))
        }
        // Invisible characters would otherwise be dropped, and two values that differ would look the same.
        other => other
            .to_string()
            .chars()
            .map(|c| if c.is_ascii() || c.is_alphanumeric() { c.into() } else { c.escape_debug().to_string() })
            .collect(),
    }
}

impl Changed {
    /// Of a list that stays, only the items that come and go.
    pub fn lines(&self) -> Vec<String> {
        let marked = |mark: &str, lines: Vec<String>| Vec::from_iter(lines.iter().map(|line| format!("{mark} {line}")));
        if let (Value::Array(from), Value::Array(to)) = (&self.from, &self.to) {
            let only_in = |these: &[Value], others: &[Value]| {
                let others = std::collections::HashSet::<_>::from_iter(others);
                let shown = |item: &Value| text::line(&format!("{}: {}", self.key, as_toml(item)), usize::MAX);
                these.iter().filter(|item| !others.contains(item)).map(shown).collect()
            };
            let lines = [marked("-", only_in(from, to)), marked("+", only_in(to, from))].concat();
            if !lines.is_empty() {
                return lines;
            }
        }
        [marked("-", lines_of(&self.key, &self.from)), marked("+", lines_of(&self.key, &self.to))].concat()
    }
}

impl Difference {
    /// The name that denials and the journal give the rule.
    pub fn policy(&self) -> &str {
        self.rule.rsplit('/').next().unwrap_or(&self.rule)
    }
}
