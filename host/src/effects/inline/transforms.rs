//! Library calls that compute paths, texts and lists.

use super::Language::{Node, Python};
use super::calls::Arguments;
use super::library::Transform;
use super::reader::CodeReader;
use super::value::{ABSENT, NOTHING, Value};
use crate::effects::connections::is_url;
use crate::text::UNKNOWN;

/// Stands for the random part of a temporary name.
const RANDOM: &str = "XXXXXX";

impl CodeReader<'_> {
    pub fn compute(&mut self, transform: Transform, arguments: &Arguments) -> Value {
        let all = arguments.positional.as_slice();
        let at = |index: usize| all.get(index).unwrap_or(ABSENT);
        let rest = all.get(1..).unwrap_or_default();
        let here = Value::text(".");
        let folder = all.first().unwrap_or(&here);
        let pairs = |pick: fn(&(Value, Value)) -> Value| {
            at(0).map(|value| {
                if let Value::Map(entries) = value {
                    Value::List(entries.iter().map(pick).collect())
                } else {
                    Value::Unknown
                }
            })
        };
        match transform {
            // Python makes a list of the names.
            Transform::Same if at(0).is_environment() && self.language == super::Language::Python => Value::Unknown,
            Transform::Same => all.first().cloned().unwrap_or(Value::List(Vec::new())),
            Transform::Trim if rest.is_empty() || matches!(at(1).known(), Some("/" | "\n")) => at(0).clone(),
            Transform::Trim => Value::Unknown,
            Transform::Listed => Value::List(all.to_vec()),
            Transform::Join(restarts) => {
                rest.iter().fold(folder.map_text(str::to_owned), |path, name| path.child(name, restarts))
            }
            Transform::Sibling if at(0).texts().iter().all(|text| is_url(text)) => at(0).clone(),
            Transform::Sibling => {
                let base =
                    if self.language == Node { at(1).map_text(parent) } else { all.get(1).unwrap_or(&here).clone() };
                base.child(&self.with_home(at(0)), true)
            }
            Transform::Absolute => all.iter().fold(Value::Text(self.process.directory()), |path, name| {
                // A path that starts with an unknown part may be absolute already.
                name.map(|name| {
                    if name.summary().starts_with(UNKNOWN) { name.clone() } else { path.clone().child(name, true) }
                })
            }),
            Transform::Parent => at(0).map_text(parent),
            Transform::BaseName => {
                at(0).map_text(|path| base_name(path).trim_end_matches(at(1).known().unwrap_or("/")).to_owned())
            }
            Transform::SplitExtension => at(0)
                .map(|path| Value::List(vec![path.map_text(|path| stem(path).into()), path_property(path, "suffix")])),
            Transform::WithName => at(0).map_text(parent).child(at(1), false),
            Transform::WithSuffix => at(0).map_text(|path| stem(path).into()).followed_by(at(1)),
            Transform::ExpandHome => self.with_home(at(0)),
            Transform::Directory => Value::Text(self.process.directory()),
            Transform::Home => self.environment("HOME"),
            Transform::TempFolder => self.temp_folder(),
            Transform::Temporary => {
                let folder = arguments.option("dir DIR").filter(|folder| **folder != NOTHING).cloned();
                let path = folder.unwrap_or_else(|| self.temp_folder()).child(&Value::text(RANDOM), false);
                if arguments.option("dir DIR").is_some() {
                    self.touch("a temporary file", super::library::WRITE, &path);
                }
                path.map(|path| Value::Output(path.summary()))
            }
            Transform::Unique => at(0).clone().followed_by(&Value::text(RANDOM)),
            Transform::Variable => {
                match at(0).map(|name| name.known().map_or(Value::Unknown, |name| self.environment(name))) {
                    value if value.known().is_none() && (value == Value::Unknown || !value.marks().is_empty()) => {
                        Value::either([value, at(1).clone()])
                    }
                    value => value,
                }
            }
            Transform::Dump if self.language == super::Language::Ruby => Value::Name("ENV".to_owned()),
            Transform::Dump => {
                Some(at(0).marks()).filter(|marks| !marks.is_empty()).map_or(Value::Unknown, Value::Text)
            }
            Transform::Entries if at(0).is_environment() => {
                Value::List(vec![Value::List(vec![Value::Unknown, Value::Text(at(0).marks())])])
            }
            Transform::Glob => self.matches(&at(0).flattened()),
            Transform::GlobBelow(at_any_depth) => {
                let start = if at_any_depth { at(0).clone().child(&Value::text("**"), false) } else { at(0).clone() };
                self.matches(&start.child(at(1), false))
            }
            Transform::Children => self.matches(&folder.clone().child(&Value::text("*"), false)),
            // The folder may be filled earlier in the call, and a name never leaves it.
            Transform::Names if arguments.positional.len() > 1 || folder.known() != Some(".") => {
                Value::List(vec![Value::Unknown])
            }
            Transform::Names => self.matches(&Value::text("*")),
            Transform::Descendants => Value::List(vec![at(0).clone().child(&Value::Unknown, false)]),
            Transform::Walk => {
                let folders = Value::either([folder.clone(), folder.clone().child(&Value::Unknown, false)]);
                Value::List(vec![Value::List(vec![folders, Value::Unknown, Value::Unknown])])
            }
            Transform::Split => at(0).map(|text| match (text, at(1).known()) {
                (Value::Text(text), None) if rest.is_empty() => {
                    shlex::split(text).map_or(Value::Unknown, Value::list_of)
                }
                (Value::Text(text), Some(separator)) => Value::list_of(text.split(separator).map(str::to_owned)),
                _ => Value::Unknown,
            }),
            Transform::JoinText => match if self.language == Python { (at(1), at(0)) } else { (at(0), at(1)) } {
                (Value::List(items), Value::Text(separator)) if items.len() * separator.len() <= self.fuel => {
                    Value::Text(items.iter().map(Value::summary).collect::<Vec<_>>().join(separator))
                }
                (path @ Value::Text(_), name) if self.language != Python => path.clone().child(name, true),
                _ => Value::Unknown,
            },
            Transform::Format => at(0).map(|template| self.fill_braces(&template.summary(), rest, arguments)),
            Transform::Percent => at(0).map(|template| fill_percent(&template.summary(), rest)),
            Transform::Replace => at(0).map_text(|text| match (at(1).known(), at(2).known()) {
                (Some(old), Some(new)) if text.matches(old).count() * new.len() <= self.fuel => text.replace(old, new),
                _ => UNKNOWN.into(),
            }),
            Transform::Slice => at(0).items_from(at(1).known().and_then(|start| start.parse().ok()).unwrap_or(0)),
            Transform::Get => Value::either([
                at(0).map(|map| if let Value::Map(_) = map { map.at(at(1)) } else { Value::Unknown }),
                at(2).clone(),
            ]),
            Transform::Entries => pairs(|(key, value)| Value::List(vec![key.clone(), value.clone()])),
            // Python prints the values with them.
            Transform::Keys if at(0).is_environment() && self.language == super::Language::Python => at(0).clone(),
            Transform::Keys => pairs(|(key, _)| key.clone()),
            Transform::Values => pairs(|(_, value)| value.clone()),
            Transform::Enumerate => Value::List(vec![Value::List(vec![Value::Unknown, at(0).element()])]),
            Transform::Zip => Value::List(vec![Value::List(all.iter().map(Value::element).collect())]),
        }
    }

    fn temp_folder(&self) -> Value {
        Value::Text(self.process.variable("TMPDIR").unwrap_or_else(|| "/tmp".to_owned()))
    }

    fn with_home(&self, paths: &Value) -> Value {
        let home = self.environment("HOME").summary();
        paths.map_text(|path| path.strip_prefix('~').map_or_else(|| path.to_owned(), |rest| format!("{home}{rest}")))
    }

    fn matches(&mut self, patterns: &Value) -> Value {
        let mut paths = Vec::new();
        for pattern in patterns.texts() {
            if pattern.contains(UNKNOWN) {
                paths.push(pattern.replace(['*', '?'], UNKNOWN.encode_utf8(&mut [0; 4])));
            } else {
                paths.extend(self.process.glob(&pattern));
            }
        }
        Value::list_of(paths)
    }

    /// Python's `str.format`.
    fn fill_braces(&mut self, template: &str, values: &[Value], arguments: &Arguments) -> Value {
        let mut parts = template.split('{');
        let start = Value::text(parts.next().unwrap_or_default());
        parts.enumerate().fold(start, |text, (count, part)| {
            let (field, after) = part.split_once('}').unwrap_or(("?", part));
            let field = field.split([':', '!']).next().unwrap_or_default();
            let index = if field.is_empty() { Some(count) } else { field.parse().ok() };
            let value = index.map_or_else(|| arguments.option(field), |index| values.get(index));
            let value = self.afford(value.cloned().unwrap_or(Value::Unknown));
            text.followed_by(&value).followed_by(&Value::text(after))
        })
    }
}

/// `printf`'s format.
pub(super) fn fill_percent(template: &str, values: &[Value]) -> Value {
    let is_plain = !template.contains("%%");
    let mut parts = template.split('%');
    let start = Value::text(parts.next().unwrap_or_default());
    parts.enumerate().fold(start, |text, (count, part)| {
        let after = part.split_once(char::is_alphabetic).map_or("", |(_, after)| after);
        let value = values.get(count).filter(|_| part.starts_with(['s', 'd']) && is_plain);
        text.followed_by(value.unwrap_or(&Value::Unknown)).followed_by(&Value::text(after))
    })
}

/// The properties of `pathlib.Path`, of a temporary file and of a folder's entry.
pub(super) fn path_property(path: &Value, name: &str) -> Value {
    match name {
        "name" if matches!(path, Value::Output(_)) => path.map_text(str::to_owned),
        "path" => path.clone(),
        "name" => path.map_text(|path| base_name(path).to_owned()),
        "stem" => path.map_text(|path| base_name(stem(path)).to_owned()),
        "suffix" => path.map_text(|path| path[stem(path).len()..].to_owned()),
        "parent" => path.map_text(parent),
        "parents" => {
            Value::list_of(std::iter::successors(Some(parent(&path.summary())), |path| Some(parent(path))).take(8))
        }
        _ => Value::Unknown,
    }
}

pub(super) fn parent(path: &str) -> String {
    match path.trim_end_matches('/').rsplit_once('/') {
        // An unknown name may be several names, and then the parent lies deeper.
        Some((folder, name)) if name.contains(UNKNOWN) => format!("{folder}/{UNKNOWN}"),
        Some((_, "." | "..")) => format!("{path}/.."),
        Some(("", _)) => "/".to_owned(),
        Some((folder, _)) => folder.to_owned(),
        None if path.contains(UNKNOWN) => UNKNOWN.into(),
        None => ".".to_owned(),
    }
}

fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

/// The path without its extension.
fn stem(path: &str) -> &str {
    path.rsplit_once('.')
        .filter(|(start, end)| !end.contains('/') && !start.is_empty() && !start.ends_with('/'))
        .map_or(path, |(start, _)| start)
}
