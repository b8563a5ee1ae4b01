//! Plain data in place of the host. Each field is the value of the accessor of the same name.
#![allow(missing_docs)]

use std::cell::RefCell;

pub(crate) use super::sets::{CommandSet, PathSet, check_agent_pattern, check_command_pattern, check_path_pattern};
use super::sets::{HOME, PROJECT, absolute, relative};
pub(crate) use crate::Passage;
use crate::host::Outcome;
use crate::syntax::agent_pattern::{AgentPattern, Role};
use crate::syntax::command_line::{self, CommandLine, FOLDER_OPTIONS};
use crate::syntax::options::Arguments;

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
    pub connections: Vec<Connection>,
    pub unresolved: Vec<Unresolved>,
    pub unseen: Vec<Command>,
    pub prompt: Option<String>,
    pub output: Option<String>,
    pub has_failed: bool,
    pub repository: Option<Repository>,
    /// Those whose paths a policy opens are left out.
    pub exposures: Vec<Exposure>,
}

/// The facts of an [`Exposure`](crate::Exposure).
#[derive(Clone, Debug, Default)]
pub struct Exposure {
    pub way: String,
    pub holder: String,
    pub names: Vec<String>,
    pub path: Option<String>,
    pub shown: String,
    pub origin: String,
    pub command: Option<Command>,
    pub is_certain: bool,
    pub is_in_passing: bool,
    pub exclusion: Option<String>,
    pub write: Option<Access>,
    pub stays_secret: bool,
    pub reaches_git: bool,
}

impl Exposure {
    /// The secrets of one file, by a path that is absolute or from the project root.
    pub fn of_file(way: &str, path: &str) -> Self {
        let (shown, origin) = (format!("secrets in {path}"), "a test".into());
        Self {
            way: way.into(),
            holder: "file".into(),
            path: Some(absolute(path)),
            shown,
            origin,
            is_certain: true,
            ..Self::default()
        }
    }
}

/// The facts of a [`Connection`](crate::Connection).
#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub host: Option<String>,
    pub port: Option<u32>,
    pub protocol: String,
    pub is_loopback: bool,
    pub origin: String,
    pub command: Option<Command>,
}

/// The facts of a [`Repository`](crate::Repository).
#[derive(Clone, Debug, Default)]
pub struct Repository {
    pub top: String,
    pub branch: Option<String>,
    pub remotes: Vec<(String, String)>,
}

/// The facts of a [`Choice`](crate::Choice).
#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub folder: String,
    pub names: Vec<String>,
    pub command: Option<Command>,
}

/// The facts of an [`Agent`](crate::Agent).
#[derive(Clone, Debug, Default)]
pub struct Agent {
    pub role: String,
    pub name: Option<String>,
    pub id: Option<String>,
}

/// The facts of a [`Command`](crate::Command). Its options and operands are parsed from `arguments`.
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
    pub position: u32,
    pub parent: Option<Box<Command>>,
    pub is_wrapper: bool,
    pub remote: Option<String>,
    pub script: Option<String>,
    pub spans: Vec<(u32, u32)>,
    pub shown: String,
    pub works_in: String,
    pub repository: Option<Repository>,
    /// Whatever is said to be disposable.
    pub loss: Loss,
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
    pub relative_path: Option<String>,
    pub chosen_by: String,
    pub choice: Option<Choice>,
    pub is_redirect: bool,
    pub is_text_given: bool,
    pub names: Vec<String>,
    pub added: Option<Vec<Passage>>,
    pub old_text: Option<String>,
    pub new_text: Option<String>,
    pub repository: Option<Repository>,
    pub is_ignored: bool,
    /// Whatever is said to be disposable.
    pub loss: Loss,
}

/// The facts of a [`Loss`](crate::Loss). By default, nothing is lost.
#[derive(Clone, Debug)]
pub struct Loss {
    pub is_empty: bool,
    pub files: Vec<String>,
    pub references: Vec<String>,
    pub tracked: u32,
    pub can_be_saved: bool,
    pub shown: String,
}

impl Loss {
    /// Files that git could not bring back, by paths that are absolute or from the project root.
    pub fn of(paths: &[&str]) -> Self {
        let (files, shown) = (paths.iter().map(|path| absolute(path)).collect(), paths.join(", "));
        Self { is_empty: paths.is_empty(), files, references: Vec::new(), tracked: 0, can_be_saved: true, shown }
    }
}

impl Default for Loss {
    fn default() -> Self {
        Self::of(&[])
    }
}

/// The facts of a [`Query`](crate::Query).
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub text: String,
    pub dialect: Option<String>,
    pub is_in_memory: bool,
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

    pub(crate) fn exposures(&self, _: &PathSet, open: &PathSet) -> Vec<Exposure> {
        let is_open = |exposure: &&Exposure| exposure.path.as_ref().is_some_and(|path| open.contains(path));
        self.exposures.iter().filter(|exposure| !is_open(exposure)).cloned().collect()
    }

    pub(crate) fn argument(&self, name: &str) -> Option<String> {
        Some(serde_json::from_str::<serde_json::Value>(&self.input).ok()?.get(name)?.as_str()?.to_owned())
    }
}

impl Agent {
    pub(crate) fn matches(&self, patterns: &[String]) -> bool {
        let role = [Role::Main, Role::Subagent].into_iter().find(|role| role.name() == self.role);
        let mut parsed =
            patterns.iter().map(|pattern| pattern.parse::<AgentPattern>().unwrap_or_else(|why| panic!("{why}")));
        parsed.any(|pattern| pattern.matches(role.unwrap_or(Role::Unknown), self.name.as_deref()))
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
        let (program, arguments): (_, Vec<_>) =
            (invoked_as.rsplit('/').next().unwrap_or_default().to_owned(), words.collect());
        let global_options = arguments[..command_line::global_options(&program, &arguments)].to_vec();
        let global =
            Arguments::parse(&global_options, command_line::valued_global_options(&program).unwrap_or_default());
        Self {
            works_in: absolute(global.value(FOLDER_OPTIONS).unwrap_or(".")),
            program,
            invoked_as,
            arguments,
            global_options,
            directory: PROJECT.into(),
            spans: spans.collect(),
            shown: line.into(),
            ..Self::default()
        }
    }

    pub(crate) fn loss(&self, _: &PathSet, _: &PathSet) -> Loss {
        self.loss.clone()
    }

    fn line(&self) -> CommandLine {
        CommandLine::parse(&self.program, &self.arguments)
    }

    pub(crate) fn subcommand(&self) -> Option<String> {
        self.line().subcommand.map(|index| self.arguments[index].clone())
    }

    pub(crate) fn options(&self) -> Vec<(String, Option<String>)> {
        self.line().options.into_iter().map(|option| (option.name, option.value)).collect()
    }

    pub(crate) fn has_option(&self, names: &[String]) -> bool {
        names.iter().any(|name| self.line().has(name))
    }

    pub(crate) fn operands(&self) -> Vec<String> {
        self.line().operands.iter().map(|index| self.arguments[*index].clone()).collect()
    }
}

impl Access {
    pub(crate) fn loss(&self, _: &PathSet, _: &PathSet) -> Loss {
        self.loss.clone()
    }

    /// An access of one file, by a path that is absolute or from the project root.
    pub fn new(kind: &str, path: &str) -> Self {
        let (shown, path) = (path.to_owned(), absolute(path));
        let (relative_path, chosen_by) = (relative(&path).map(str::to_owned), "name".into());
        Self {
            kind: kind.into(),
            real_path: path.clone(),
            path,
            relative_path,
            chosen_by,
            shown,
            origin: "a test".into(),
            ..Self::default()
        }
    }
}

pub(crate) fn place(name: &str) -> Vec<String> {
    let pattern = match name {
        "project" => PROJECT,
        "home" => HOME,
        "temp" => "/tmp",
        "secrets" => "/**/.env",
        "remotes" => return Vec::new(),
        "saved" => "/home/dev/.local/state/denywins/saved",
        _ => "/project/denywins.toml",
    };
    vec![pattern.to_owned()]
}

#[derive(Default)]
pub(crate) struct Machine {
    pub files: Vec<(String, String)>,
    pub commands: Vec<(String, Outcome)>,
    pub notices: Vec<String>,
    pub advice: Vec<String>,
    pub saved: Vec<String>,
    pub has_masked: bool,
    pub can_confine: bool,
    pub restraints: Vec<&'static str>,
}

thread_local! {
    pub(crate) static MACHINE: RefCell<Machine> = RefCell::default();
}

pub(crate) fn notify(text: &str) {
    MACHINE.with_borrow_mut(|machine| machine.notices.push(text.to_owned()));
}

pub(crate) fn advise(text: &str) {
    MACHINE.with_borrow_mut(|machine| machine.advice.push(text.to_owned()));
}

pub(crate) fn save(loss: &Loss) {
    MACHINE.with_borrow_mut(|machine| machine.saved.extend(loss.files.iter().chain(&loss.references).cloned()));
}

pub(crate) fn mask(_: &PathSet) {
    MACHINE.with_borrow_mut(|machine| machine.has_masked = true);
}

pub(crate) fn confine(_: &PathSet, _: &str) -> Result<bool, String> {
    MACHINE.with_borrow_mut(|machine| {
        machine.restraints.push(if machine.can_confine { "confined" } else { "watched" });
        Ok(machine.can_confine)
    })
}

pub(crate) fn watch(_: &PathSet, _: &str) {
    MACHINE.with_borrow_mut(|machine| machine.restraints.push("watched"));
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

pub(crate) fn run_on(name: &str, files: &[&Access]) -> Result<Option<Outcome>, String> {
    run(name).map(|outcome| Some(outcome).filter(|_| !files.is_empty()))
}

pub(crate) fn run_for(name: &str, _: &Command) -> Result<Outcome, String> {
    run(name)
}

pub(crate) fn unchanged_since_pass(_name: &str) -> bool {
    false
}
