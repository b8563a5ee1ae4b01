//! The values for which a client silently drops every hook in a settings file.

use serde_json::Value;

use super::file::SettingsFile;
use super::{Product, spelling};
use crate::fault::Fault;

#[derive(Clone, Copy)]
enum Shape {
    Object,
    List,
    Text,
    Texts,
    Flag,
    Number,
    Positive,
    Group,
    Handler,
    OneOf(&'static [&'static str]),
}

/// A path of keys, in which `*` is every member or item, and what must be there if anything is.
type Rule = (&'static str, Shape);

/// From the list of an event whose items are groups.
const GROUPS: &[Rule] = &[
    ("", Shape::List),
    (".*", Shape::Object),
    (".*.matcher", Shape::Text),
    (".*.hooks", Shape::List),
    (".*.hooks.*", Shape::Handler),
    (".*.hooks.*.args", Shape::Texts),
    (".*.hooks.*.timeout", Shape::Positive),
    (".*.hooks.*.async", Shape::Flag),
    (".*.hooks.*.onFailure", Shape::OneOf(&["block", "continue"])),
];

const CLAUDE_MODES: &[&str] = &["default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"];

/// The common keys of a schema that has hundreds.
const CLAUDE: &[Rule] = &[
    ("hooks.PreToolUse.*", Shape::Group),
    ("permissions", Shape::Object),
    ("permissions.allow", Shape::List),
    ("permissions.deny", Shape::List),
    ("permissions.ask", Shape::List),
    ("permissions.defaultMode", Shape::OneOf(CLAUDE_MODES)),
    ("env", Shape::Object),
    ("model", Shape::Text),
    ("cleanupPeriodDays", Shape::Number),
    ("disableAllHooks", Shape::Flag),
];

const FLAT: &[Rule] = &[("version", Shape::Positive), ("hooks.*", Shape::List)];
const CODEX_MEMBERS: [&str; 2] = ["hooks", "description"];

pub(super) fn check(file: &SettingsFile) -> Result<(), Fault> {
    // Claude Code drops a bad hook of another event, and keeps the rest.
    let (own, strict_events): (&[Rule], Vec<&str>) = match file.client {
        Product::Claude => (CLAUDE, vec!["PreToolUse"]),
        Product::Codex => (&[], spelling::CLAUDE_EVENTS.into()),
        Product::Gemini => (&[], Vec::new()),
        Product::Cursor | Product::Copilot => (FLAT, Vec::new()),
    };
    let of_events = strict_events
        .iter()
        .flat_map(|event| GROUPS.iter().map(move |(rest, shape)| (format!("hooks.{event}{rest}"), shape)));
    let others = [("hooks", Shape::Object)].iter().chain(own).map(|(path, shape)| (path.to_string(), shape));
    for (path, shape) in of_events.chain(others) {
        if let Some((place, _)) = select(&file.value, &path).into_iter().find(|(_, value)| !shape.fits(value)) {
            let wanted = shape.described();
            return Err(Fault::new(format!("`{place}` is not {wanted}"), format!("make it {wanted}, or remove it")));
        }
    }
    let mut keys = file.value.as_object().into_iter().flat_map(|members| members.keys());
    let stray = match file.client {
        Product::Codex if !file.is_toml() => keys.find(|key| !CODEX_MEMBERS.contains(&key.as_str())),
        Product::Cursor => {
            let mut events = file.value["hooks"].as_object().into_iter().flat_map(|events| events.keys());
            events.find(|event| spelling::event_meant(Product::Cursor, event).is_some())
        }
        _ => None,
    };
    stray.map_or(Ok(()), |key| {
        Err(Fault::new(format!("it does not know the key `{key}`"), "correct or remove that key"))
    })
}

/// The values at a rule's path, each with its own path.
fn select<'a>(root: &'a Value, path: &str) -> Vec<(String, &'a Value)> {
    let step = |(place, value): (String, &'a Value), key: &str| -> Vec<(String, &'a Value)> {
        let member = |name: &str| if place.is_empty() { name.to_owned() } else { format!("{place}.{name}") };
        match (value, key) {
            (Value::Array(items), "*") => {
                items.iter().enumerate().map(|(index, item)| (format!("{place}[{index}]"), item)).collect()
            }
            (Value::Object(members), "*") => members.iter().map(|(name, value)| (member(name), value)).collect(),
            _ => value.get(key).map(|value| (member(key), value)).into_iter().collect(),
        }
    };
    path.split('.')
        .fold(vec![(String::new(), root)], |found, key| found.into_iter().flat_map(|one| step(one, key)).collect())
}

impl Shape {
    fn fits(self, value: &Value) -> bool {
        match self {
            Self::Object => value.is_object(),
            Self::List => value.is_array(),
            Self::Text => value.is_string(),
            Self::Texts => value.as_array().is_some_and(|items| items.iter().all(Value::is_string)),
            Self::Flag => value.is_boolean(),
            Self::Number => value.is_number(),
            Self::Group => value.get("hooks").is_some(),
            Self::Handler => {
                value["type"].as_str().is_some_and(|kind| kind != "command" || value["command"].is_string())
            }
            Self::Positive => value.as_f64().is_some_and(|number| number > 0.0),
            Self::OneOf(words) => words.iter().any(|word| value == word),
        }
    }

    fn described(self) -> String {
        match self {
            Self::Object => "an object".to_owned(),
            Self::List => "a list".to_owned(),
            Self::Text => "a string".to_owned(),
            Self::Texts => "a list of strings".to_owned(),
            Self::Flag => "true or false".to_owned(),
            Self::Number => "a number".to_owned(),
            Self::Group => "a group with a `hooks` list".to_owned(),
            Self::Handler => "a hook with a `type` and its `command`".to_owned(),
            Self::Positive => "a positive number".to_owned(),
            Self::OneOf(words) => format!("\"{}\"", words.join("\" or \"")),
        }
    }
}
