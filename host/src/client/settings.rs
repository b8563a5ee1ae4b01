//! A client's settings files: where they lie, and which texts make it drop their hooks in silence.
//!
//! self-protect compiles this file too, so that it and `doctor` cannot disagree. Nothing here may use
//! the rest of the host.

use std::collections::{BTreeMap, BTreeSet};

use jsonc_parser::ast::{self, Object};
use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub const BYTE_ORDER_MARK: &str = "\u{FEFF}";

/// From here on, JavaScript does not count a number as whole.
const MAX_EXACT: f64 = (1_u64 << 53) as f64;

/// A path of keys, and what must be there if anything is. `*` is every member or item, and `a|b` either key.
type Rule = (String, Shape);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// The weakest first.
    pub files: Vec<File>,
    /// An event lists groups of a matcher and handlers, rather than handlers.
    pub groups_handlers: bool,
    /// A hook that moves in its list has to be trusted again.
    pub trusts_by_position: bool,
    /// The `env` of any file reaches every hook.
    pub hands_env_to_hooks: bool,
    pub takes_byte_order_mark: bool,
    /// The members that a new file of hooks starts with.
    pub required: Map<String, Value>,
    /// The events that we do not register.
    pub other_events: Vec<String>,
    /// Other clients' names for events, with its own.
    pub foreign_events: BTreeMap<String, String>,
    pub switches: Vec<Switch>,
    /// Paths of keys that name hooks or say where they are loaded, so that no agent may change them.
    pub fixed: Vec<String>,
    /// Settings that no agent may take away once they have this value.
    pub kept: Map<String, Value>,
    /// Keys that change who the main agent appears to be.
    pub identity_keys: Vec<String>,
    /// One value that breaks a rule voids the file.
    rules: Vec<Rule>,
    /// The events for whose items `item_rules` hold, as a path's key.
    checked_events: String,
    item_rules: Vec<Rule>,
    /// Rules of which it is not known whether they void the file.
    doubted_rules: Vec<Rule>,
    /// It checks the values of further keys than `rules` names.
    /// Each object then needs a rule of its own, by whose path its members' rules are found.
    has_unlisted_keys: bool,
    /// Objects in which it takes any members.
    free_objects: Vec<String>,
    refuses_unknown_events: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct File {
    pub scope: Scope,
    /// From the project, the user's folder or the managed folder, by its scope. It may be a glob.
    pub path: String,
    #[serde(default)]
    pub from: LookedIn,
    /// Names another file to read in its place.
    pub variable: Option<String>,
    #[serde(default)]
    pub holds: Holds,
    /// `init` registers the hook here. For a `*`, it puts `denywins`.
    #[serde(default)]
    pub init: bool,
    #[serde(default)]
    takes_comments: bool,
    #[serde(default)]
    takes_trailing_commas: bool,
    /// If given, another key at the top voids the file, and so does one that stands twice.
    #[serde(default)]
    only_keys: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Managed,
    User,
    Project,
    Local,
    Plugin,
    /// An agent's frontmatter.
    Agent,
}

/// The folder of the project in which the client looks for a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LookedIn {
    #[default]
    Root,
    /// Only the one in which it is started.
    Start,
    /// The one that holds denywins's config.
    Project,
    /// Each from the root down to where it is started.
    Each,
    /// The same, but for a worktree those of the main checkout.
    MainCheckout,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Holds {
    #[default]
    Settings,
    /// Hooks alone. A switch in it covers only them.
    Hooks,
    /// A plugin, which runs inside the client.
    Code,
    /// The folders in which hooks run.
    Trust,
    /// Settings that are not always in force, or the client's own state.
    Other,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Switch {
    /// A path of keys.
    pub key: String,
    /// The value that leaves hooks on, as leaving the key out does.
    pub on: Value,
    /// Hooks are off if the value is one of these, or a list that holds one.
    off: Vec<Value>,
    /// The scopes whose hooks run all the same.
    #[serde(default)]
    pub spares: Vec<Scope>,
    /// It counts only in a managed file. Any other switch spares nothing there.
    #[serde(default)]
    pub only_if_managed: bool,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Shape {
    Object,
    List,
    Text,
    Texts,
    Flag,
    Null,
    Positive,
    /// A whole number above 0, however it is written.
    Count,
    /// A number written in digits alone.
    Digits,
    One,
    Group,
    /// With one of these types.
    Handler(Vec<String>),
    OneOf(Vec<String>),
    AnyOf(Vec<Shape>),
}

/// Why a client drops a file's hooks.
#[derive(Debug, PartialEq)]
pub enum Flaw {
    ByteOrderMark,
    /// With what is wrong, as a clause.
    Syntax(String),
    /// With the value's path, and what it must be.
    Value(String, String),
    UnknownKey(String),
    RepeatedKey(String),
}

impl File {
    pub fn is_toml(&self) -> bool {
        self.path.ends_with(".toml")
    }
}

impl Switch {
    pub fn is_off_at(&self, value: &Value) -> bool {
        self.off.iter().any(|off| value == off || value.as_array().is_some_and(|items| items.contains(off)))
    }
}

impl Settings {
    /// The settings in a text, if the client can parse it.
    pub fn parse(&self, file: &File, text: &str) -> Result<Value, Flaw> {
        if text.starts_with(BYTE_ORDER_MARK) && !self.takes_byte_order_mark && !file.is_toml() {
            return Err(Flaw::ByteOrderMark);
        }
        let text = text.trim_start_matches(BYTE_ORDER_MARK);
        let value = if file.is_toml() {
            toml::from_str(text).map_err(|error| {
                let line = line_at(text, error.span().map_or(0, |span| span.start));
                Flaw::Syntax(format!("{} on line {line}", error.message().trim()))
            })?
        } else {
            match as_plain_json(text, file)?.trim_end() {
                "" => Map::new().into(),
                plain => serde_json::from_str::<Value>(plain).map_err(|error| Flaw::Syntax(error.to_string()))?,
            }
        };
        if value.is_object() { Ok(value) } else { Err(Flaw::Syntax("it is not an object".to_owned())) }
    }

    /// The settings in a text, if the client keeps its hooks. `events` are those that we register.
    pub fn load(&self, file: &File, text: &str, events: &[&str]) -> Result<Value, Flaw> {
        let value = self.parse(file, text)?;
        for (path, shape) in self.all_rules() {
            if let Some((place, _)) = select(&value, &path).into_iter().find(|(_, value)| !shape.fits(value)) {
                return Err(Flaw::Value(place, shape.described()));
            }
        }
        let is_foreign = |key: &&str| !file.only_keys.is_empty() && file.only_keys.iter().all(|known| known != key);
        let is_slip = |event: &&str| self.refuses_unknown_events && self.event_meant(event, events).is_some();
        if let Some(key) = keys(&value).find(is_foreign).or_else(|| keys(&value["hooks"]).find(is_slip)) {
            return Err(Flaw::UnknownKey(key.to_owned()));
        }
        match (!file.only_keys.is_empty()).then(|| repeated_key(text)).flatten() {
            Some(key) => Err(Flaw::RepeatedKey(key)),
            None => Ok(value),
        }
    }

    /// Values that we accept, but for which the client might still discard the file. Each comes with its path.
    pub fn doubts<'v>(&self, value: &'v Value, events: &[&str]) -> Vec<(String, &'v Value)> {
        let unlisted = if self.has_unlisted_keys { self.unlisted(value) } else { Vec::new() };
        let is_known = |name: &str| events.contains(&name) || self.other_events.iter().any(|other| other == name);
        let unknown_events = select(value, "hooks.*")
            .into_iter()
            .filter(|(path, _)| self.refuses_unknown_events && !is_known(path.trim_start_matches("hooks.")));
        let misfits = self
            .doubted_rules
            .iter()
            .flat_map(|(path, shape)| select(value, path).into_iter().filter(|(_, value)| !shape.fits(value)));
        unlisted.into_iter().chain(unknown_events).chain(misfits).collect()
    }

    fn all_rules(&self) -> Vec<Rule> {
        let checked = format!("hooks.{}", self.checked_events);
        let of_items = self.item_rules.iter().map(|(rest, shape)| (format!("{checked}.*{rest}"), shape.clone()));
        let of_hooks = [("hooks".to_owned(), Shape::Object), (checked.clone(), Shape::List)];
        of_hooks.into_iter().chain(of_items).chain(self.rules.iter().cloned()).collect()
    }

    /// The members, at any depth, of which no rule says what they must be.
    fn unlisted<'v>(&self, value: &'v Value) -> Vec<(String, &'v Value)> {
        let rules = self.all_rules();
        let paths = || rules.iter().map(|(path, _)| path).chain(self.switches.iter().map(|switch| &switch.key));
        let mut unlisted = Vec::new();
        let holders = rules.iter().filter(|(path, _)| path != "hooks" && !self.free_objects.contains(path));
        for (holder, shape) in
            std::iter::once(("", &Shape::Object)).chain(holders.map(|(path, shape)| (&**path, shape)))
        {
            let last = |path: &'_ String| match holder {
                "" => Some(path.clone()),
                _ => Some(path.strip_prefix(holder)?.strip_prefix('.')?.to_owned()),
            };
            let listed: Vec<_> = paths().filter_map(last).filter(|keys| !keys.contains('.')).collect();
            let listed: BTreeSet<_> = listed.iter().flat_map(|keys| keys.split('|')).collect();
            let objects = if holder.is_empty() { vec![(String::new(), value)] } else { select(value, holder) };
            for (place, object) in objects.into_iter().filter(|_| !listed.contains("*")) {
                let is_unlisted = |(key, _): &(&String, _)| !listed.contains(&***key) && !shape.covers(object, key);
                let members = object.as_object().into_iter().flatten().filter(is_unlisted);
                unlisted.extend(members.map(|(key, member)| (member_of(&place, key), member)));
            }
        }
        unlisted
    }

    /// The event that `typed` is a misspelling of. Clients keep adding events, so an unknown name alone is no
    /// mistake.
    pub fn event_meant<'s>(&'s self, typed: &str, events: &[&'s str]) -> Option<&'s str> {
        let known = events.iter().copied().chain(self.other_events.iter().map(String::as_str));
        // A client without a list of its other events may take several spellings of each.
        let slip = || meant(typed, known).filter(|_| !self.other_events.is_empty());
        self.foreign_events.get(typed).map(String::as_str).or_else(slip)
    }

    /// Each handler in the `hooks` of a file, with its event, its group, and its place in the event's list.
    pub fn handlers<'v>(hooks: &'v Value) -> impl Iterator<Item = Handler<'v>> {
        let lists = hooks.as_object().into_iter().flatten();
        let items = lists
            .flat_map(|(event, list)| list.as_array().into_iter().flatten().enumerate().map(move |item| (event, item)));
        items.filter(|(_, (_, item))| item.is_object()).flat_map(|(event, (outer, item))| {
            let handlers = item["hooks"].as_array().map_or(std::slice::from_ref(item), Vec::as_slice);
            let placed = move |(inner, handler)| Handler { event, item, handler, position: (outer, inner) };
            handlers.iter().enumerate().map(placed)
        })
    }
}

pub struct Handler<'v> {
    pub event: &'v str,
    /// The item of the event's list: a group, or the handler itself.
    pub item: &'v Value,
    pub handler: &'v Value,
    /// Its item's place in the event's list, and its own in the group.
    pub position: (usize, usize),
}

impl Handler<'_> {
    /// Whether it names denywins at all. `init` and `doctor` look closer.
    pub fn may_be_ours(&self) -> bool {
        self.handler.to_string().contains("denywins")
    }
}

impl Flaw {
    /// What is wrong, as a clause.
    pub fn problem(&self) -> String {
        match self {
            Self::ByteOrderMark => "it starts with a byte-order mark".to_owned(),
            Self::Syntax(why) => why.clone(),
            Self::Value(place, wanted) => format!("`{place}` is not {wanted}"),
            Self::UnknownKey(key) => format!("it does not know the key `{key}`"),
            Self::RepeatedKey(key) => format!("the key `{key}` stands twice"),
        }
    }
}

/// The known name that `typed` differs from only in letter case and punctuation.
pub fn meant<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
    let wanted = plain(typed);
    known.into_iter().find(|name| plain(name) == wanted).filter(|name| *name != typed)
}

/// The values at a path of keys, each with its own path.
pub fn select<'a>(root: &'a Value, path: &str) -> Vec<(String, &'a Value)> {
    let step = |(place, value): (String, &'a Value), key: &str| -> Vec<(String, &'a Value)> {
        let member = |name: &str| member_of(&place, name);
        match (value, key) {
            (Value::Array(items), "*") => {
                items.iter().enumerate().map(|(index, item)| (format!("{place}[{index}]"), item)).collect()
            }
            (Value::Object(members), "*") => members.iter().map(|(name, value)| (member(name), value)).collect(),
            _ => key.split('|').filter_map(|key| Some((member(key), value.get(key)?))).collect(),
        }
    };
    path.split('.')
        .fold(vec![(String::new(), root)], |found, key| found.into_iter().flat_map(|one| step(one, key)).collect())
}

fn member_of(place: &str, name: &str) -> String {
    if place.is_empty() { name.to_owned() } else { format!("{place}.{name}") }
}

fn keys(object: &Value) -> impl Iterator<Item = &str> {
    object.as_object().into_iter().flat_map(|members| members.keys()).map(String::as_str)
}

fn line_at(text: &str, offset: usize) -> usize {
    text.get(..offset).unwrap_or_default().matches('\n').count() + 1
}

/// Each comment and trailing comma that the file may have becomes spaces, so that the line and column of an error stay right.
fn as_plain_json(text: &str, file: &File) -> Result<String, Flaw> {
    let (mut scanner, mut plain) = (Scanner::new(text, &ScannerOptions::default()), text.to_owned());
    let mut blank = |span: std::ops::Range<usize>| {
        let spaces = text[span.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' });
        plain.replace_range(span, &spaces.collect::<String>());
    };
    let mut comma = None;
    while let Ok(Some(token)) = scanner.scan() {
        let span = scanner.token_start()..scanner.token_end();
        match token {
            Token::CommentLine(_) | Token::CommentBlock(_) if file.takes_comments => blank(span),
            Token::CommentLine(_) | Token::CommentBlock(_) => {
                return Err(Flaw::Syntax(format!("it has a comment on line {}", line_at(text, span.start))));
            }
            Token::CloseBrace | Token::CloseBracket => comma.take().into_iter().for_each(&mut blank),
            _ => comma = (token == Token::Comma && file.takes_trailing_commas).then_some(span),
        }
    }
    Ok(plain)
}

/// As when a second hook is pasted in, with its own `hooks` or event.
fn repeated_key(text: &str) -> Option<String> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()).ok()?;
    let Some(ast::Value::Object(root)) = &parsed.value else { return None };
    let repeated = |object: &Object| {
        let mut seen = BTreeSet::new();
        object.properties.iter().map(|member| member.name.as_str()).find(|name| !seen.insert(*name)).map(str::to_owned)
    };
    root.get_object("hooks").and_then(repeated).or_else(|| repeated(root))
}

impl Shape {
    fn fits(&self, value: &Value) -> bool {
        match self {
            Self::Object => value.is_object(),
            Self::List => value.is_array(),
            Self::Text => value.is_string(),
            Self::Texts => value.as_array().is_some_and(|items| items.iter().all(Value::is_string)),
            Self::Flag => value.is_boolean(),
            Self::Null => value.is_null(),
            Self::Count => {
                value.as_f64().is_some_and(|number| (1.0..MAX_EXACT).contains(&number) && number.fract() == 0.0)
            }
            Self::Digits => value.is_u64(),
            Self::One => value.as_f64() == Some(1.0),
            Self::Group => value["hooks"].is_array(),
            Self::Handler(kinds) => {
                let has_its_member = |kind: &str| match kind {
                    "command" => value["command"].is_string(),
                    "http" => value["url"].is_string(),
                    "mcp_tool" => value["tool"].is_string(),
                    _ => true,
                };
                kinds.iter().any(|kind| value["type"] == **kind && has_its_member(kind))
            }
            Self::Positive => value.as_f64().is_some_and(|number| number > 0.0),
            Self::OneOf(words) => words.iter().any(|word| value == word),
            Self::AnyOf(shapes) => shapes.iter().any(|shape| shape.fits(value)),
        }
    }

    /// Whether [`Shape::fits`] has checked all that this member of the object must be.
    fn covers(&self, object: &Value, key: &str) -> bool {
        match self {
            Self::Group => key == "hooks",
            Self::Handler(_) => object["type"] == "command" && matches!(key, "type" | "command"),
            _ => false,
        }
    }

    fn described(&self) -> String {
        match self {
            Self::Object => "an object".to_owned(),
            Self::List => "a list".to_owned(),
            Self::Text => "a string".to_owned(),
            Self::Texts => "a list of strings".to_owned(),
            Self::Flag => "true or false".to_owned(),
            Self::Null => "null".to_owned(),
            Self::Count => "a whole number above 0, of up to 15 digits".to_owned(),
            Self::Digits => "a number without a point or quotes".to_owned(),
            Self::One => "1".to_owned(),
            Self::Group => "a group with a `hooks` list".to_owned(),
            Self::Handler(kinds) => format!("an object with a `type` ({}) and its `command`", kinds.join(", ")),
            Self::Positive => "a positive number".to_owned(),
            Self::OneOf(words) => format!("\"{}\"", words.join("\" or \"")),
            Self::AnyOf(shapes) => {
                let named = shapes.iter().filter(|shape| !matches!(shape, Self::Null));
                named.map(Self::described).collect::<Vec<_>>().join(", or ")
            }
        }
    }
}
