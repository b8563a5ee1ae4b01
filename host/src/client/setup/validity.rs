//! The values for which a client silently drops every hook in a settings file.

use serde_json::Value;

use super::Product;
use crate::fault::Fault;

#[derive(Clone, Copy)]
enum Shape {
    Object,
    List,
    Text,
    Texts,
    Flag,
    Positive,
    OneOf(&'static [&'static str]),
}

/// A path of keys, in which `*` is every member or item, and what must be there if anything is.
type Rule = (&'static str, Shape);

const EVERY_CLIENT: &[Rule] = &[("hooks", Shape::Object)];

const CLAUDE: &[Rule] = &[
    ("hooks.*", Shape::List),
    ("hooks.*.*", Shape::Object),
    ("hooks.*.*.matcher", Shape::Text),
    ("hooks.*.*.hooks", Shape::List),
    ("hooks.*.*.hooks.*", Shape::Object),
    ("hooks.*.*.hooks.*.command", Shape::Text),
    ("hooks.*.*.hooks.*.args", Shape::Texts),
    ("hooks.*.*.hooks.*.timeout", Shape::Positive),
    ("hooks.*.*.hooks.*.async", Shape::Flag),
    ("hooks.*.*.hooks.*.onFailure", Shape::OneOf(&["block", "continue"])),
    ("permissions", Shape::Object),
    ("permissions.allow", Shape::List),
    ("permissions.deny", Shape::List),
    ("permissions.ask", Shape::List),
    ("env", Shape::Object),
    ("model", Shape::Text),
    ("disableAllHooks", Shape::Flag),
];

const CODEX: &[Rule] = &[];
const GEMINI: &[Rule] = &[];
const FLAT: &[Rule] = &[("hooks.*", Shape::List), ("hooks.*.*", Shape::Object)];

pub(super) fn check(client: Product, settings: &Value) -> Result<(), Fault> {
    let own = match client {
        Product::Claude => CLAUDE,
        Product::Codex => CODEX,
        Product::Gemini => GEMINI,
        Product::Cursor | Product::Copilot => FLAT,
    };
    for (path, shape) in EVERY_CLIENT.iter().chain(own) {
        if let Some((place, _)) = select(settings, path).into_iter().find(|(_, value)| !shape.fits(value)) {
            let wanted = shape.described();
            return Err(Fault::new(format!("`{place}` is not {wanted}"), format!("make it {wanted}, or remove it")));
        }
    }
    Ok(())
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
            Self::Positive => "a positive number".to_owned(),
            Self::OneOf(words) => format!("\"{}\"", words.join("\" or \"")),
        }
    }
}
