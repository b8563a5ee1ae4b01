//! Plain data in place of the host. Each field is the value of the accessor of the same name.
#![allow(missing_docs)]

use std::cell::RefCell;

use crate::host::Outcome;
use crate::{Hit, UNKNOWN};

/// The facts of a [`ToolCall`](crate::ToolCall).
#[derive(Clone, Debug, Default)]
pub struct Event {
    pub client: String,
    pub tool: String,
    pub input: String,
    pub command_line: Option<String>,
    pub delegate: Option<String>,
    pub commands: Vec<Command>,
    pub accesses: Vec<Access>,
    pub queries: Vec<Query>,
    pub unresolved: Vec<Unresolved>,
}

/// The facts of an [`Agent`](crate::Agent).
#[derive(Clone, Debug, Default)]
pub struct Agent {
    pub role: String,
    pub name: Option<String>,
    pub id: Option<String>,
}

/// The facts of a [`Command`](crate::Command).
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub program: String,
    pub invoked_as: String,
    pub arguments: Vec<String>,
    pub global_options: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub directory: String,
    pub stdin: Option<String>,
    pub fed_by: Vec<Command>,
    pub parent: Option<Box<Command>>,
    pub is_wrapper: bool,
    pub remote: Option<String>,
    pub script: Option<String>,
    pub spans: Vec<(u32, u32)>,
    pub shown: String,
}

/// The facts of an [`Access`](crate::Access).
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub kind: String,
    pub manner: Option<String>,
    pub path: String,
    pub real_path: String,
    pub shown: String,
    pub is_tree: bool,
    pub exists: bool,
    pub source: Option<String>,
    pub before: Option<String>,
    pub after: Option<String>,
    pub origin: String,
    pub command: Option<Command>,
}

/// The facts of a [`Query`](crate::Query).
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub text: String,
    pub dialect: Option<String>,
    pub origin: String,
    pub command: Option<Command>,
}

/// The facts of an [`Unresolved`](crate::Unresolved) effect.
#[derive(Clone, Debug, Default)]
pub struct Unresolved {
    pub kind: String,
    pub reason: String,
    pub origin: String,
    pub access: Option<Access>,
    pub command: Option<Command>,
}

impl Event {
    /// A call of this tool with no input and no effects.
    pub fn new(tool: &str) -> Self {
        Self { client: "claude".into(), tool: tool.into(), input: "{}".into(), ..Self::default() }
    }

    pub(crate) fn argument(&self, name: &str) -> Option<String> {
        Some(serde_json::from_str::<serde_json::Value>(&self.input).ok()?.get(name)?.as_str()?.to_owned())
    }
}

impl Agent {
    pub(crate) fn matches(&self, patterns: &[String]) -> bool {
        patterns.iter().any(|pattern| match (pattern.strip_prefix('@'), &self.name) {
            (Some(role), _) => role == self.role,
            (None, Some(name)) => glob_matches(&pattern.to_lowercase(), &name.to_lowercase()),
            (None, None) => false,
        })
    }
}

impl Command {
    /// A command in the project root, whose words are split at spaces.
    pub fn new(line: &str) -> Self {
        let mut words = line.split(' ').map(str::to_owned);
        let invoked_as = words.next().unwrap_or_default();
        let mut start = 0;
        let spans = line.split(' ').map(|word| {
            let span = (start, start + word.len() as u32);
            start = span.1 + 1;
            span
        });
        Self {
            program: invoked_as.rsplit('/').next().unwrap_or_default().to_owned(),
            invoked_as,
            arguments: words.collect(),
            directory: PROJECT.into(),
            spans: spans.collect(),
            shown: line.into(),
            ..Self::default()
        }
    }
}

impl Access {
    /// An access of one file, by a path that is absolute or from the project root.
    pub fn new(kind: &str, path: &str) -> Self {
        let (shown, path) = (path.to_owned(), absolute(path));
        Self { kind: kind.into(), real_path: path.clone(), path, shown, origin: "a test".into(), ..Self::default() }
    }
}

const PROJECT: &str = "/project";
const HOME: &str = "/home/dev";

pub(crate) fn absolute(path: &str) -> String {
    let path = match path.strip_prefix('~') {
        Some(rest) => format!("{HOME}{rest}"),
        None if path.starts_with(['/', UNKNOWN]) => path.to_owned(),
        None => format!("{PROJECT}/{path}"),
    };
    path.split('/').filter(|name| !matches!(*name, "" | ".")).flat_map(|name| ["/", name]).collect()
}

fn glob_matches(pattern: &str, text: &str) -> bool {
    let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    glob::Pattern::new(pattern).is_ok_and(|glob| glob.matches_with(text, options))
}

pub(crate) struct PathSet(Vec<String>);

impl PathSet {
    pub fn new(patterns: &[String]) -> Self {
        Self(patterns.to_vec())
    }

    pub fn touched_by(&self, access: &Access) -> Option<Hit> {
        let certain = self.contains(&access.path) || self.holds(access);
        let known = access.path.split(UNKNOWN).next().unwrap_or_default();
        let reaches_on = access.is_tree || access.path.contains(UNKNOWN);
        let above = reaches_on && self.0.iter().any(|pattern| absolute(pattern).starts_with(known));
        let certain = certain || above && !access.path.contains(UNKNOWN);
        (certain || above).then(|| Hit { shown: access.shown.clone(), certain })
    }

    pub fn holds(&self, access: &Access) -> bool {
        self.contains(&access.real_path)
    }

    pub fn contains(&self, path: &str) -> bool {
        let path = absolute(path);
        let covers = |pattern: &str| {
            let pattern = absolute(pattern.replace('\\', "/").trim_end_matches("/**"));
            glob_matches(&pattern, &path) || glob_matches(&format!("{pattern}/**"), &path)
        };
        self.0.iter().any(|pattern| covers(pattern))
            && !self.0.iter().filter_map(|pattern| pattern.strip_prefix('!')).any(covers)
    }
}

pub(crate) fn check_path_pattern(pattern: &str) -> Result<(), String> {
    glob::Pattern::new(pattern).map(drop).map_err(|error| format!("`{pattern}` is not a valid pattern: {}", error.msg))
}

pub(crate) use check_path_pattern as check_agent_pattern;

pub(crate) fn place(name: &str) -> Vec<String> {
    let pattern = match name {
        "project" => PROJECT,
        "home" => HOME,
        "temp" => "/tmp",
        _ => "/project/denywins.toml",
    };
    vec![pattern.to_owned()]
}

#[derive(Default)]
pub(crate) struct Machine {
    pub files: Vec<(String, String)>,
    pub commands: Vec<(String, Outcome)>,
    pub notices: Vec<String>,
}

thread_local! {
    pub(crate) static MACHINE: RefCell<Machine> = RefCell::default();
}

pub(crate) fn notify(text: &str) {
    MACHINE.with_borrow_mut(|machine| machine.notices.push(text.to_owned()));
}

pub(crate) fn read_file(path: &str) -> Result<Option<String>, String> {
    let path = absolute(path);
    Ok(MACHINE.with_borrow(|machine| machine.files.iter().rfind(|file| file.0 == path).map(|file| file.1.clone())))
}

pub(crate) fn granted_commands() -> Vec<String> {
    MACHINE.with_borrow(|machine| machine.commands.iter().map(|(name, _)| name.clone()).collect())
}

pub(crate) fn run(name: &str) -> Result<Outcome, String> {
    let outcome = MACHINE.with_borrow(|machine| machine.commands.iter().rfind(|granted| granted.0 == name).cloned());
    outcome.map(|(_, outcome)| outcome).ok_or_else(|| format!("no command named `{name}` is granted"))
}

pub(crate) fn unchanged_since_pass(_name: &str) -> bool {
    false
}
