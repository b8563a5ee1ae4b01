//! The facts that analysis yields. `wit/v1.1/policy.wit` says what each means to a policy.
//!
//! Text holds [`UNKNOWN`](crate::text::UNKNOWN) where a part is only known at run time.

use std::cell::OnceCell;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use super::connections::Opened;
use super::flow::{Carried, Flows, Wiring};
use super::{GitStep, Search};
use crate::paths::{AbsPath, Disk, Head, Repository, Target};
use crate::syntax::command_line::CommandLine;
use crate::syntax::command_pattern::Candidate;
pub use crate::syntax::sql::Dialect;

#[derive(Debug, Default)]
pub struct Effects {
    pub commands: Vec<Command>,
    /// Accesses whose paths are wholly known.
    pub accesses: Vec<Access>,
    pub queries: Vec<Query>,
    pub opened: Vec<Opened>,
    pub unresolved: Vec<Unresolved>,
    pub head_moves: Vec<HeadMove>,
    pub git_steps: Vec<GitStep>,
    pub flows: Flows,
}

/// A command takes a checkout to another branch, if it succeeds.
#[derive(Clone, Debug)]
pub struct HeadMove {
    pub command: CommandId,
    pub top: AbsPath,
    pub head: Head,
}

/// An index into [`Effects::commands`].
pub type CommandId = usize;

#[derive(Clone, Debug)]
pub struct Command {
    pub program: String,
    pub invoked_as: String,
    pub arguments: Vec<String>,
    /// How many leading arguments are options of the program rather than of its subcommand.
    pub global_options: usize,
    pub environment: Rc<Vec<(String, String)>>,
    pub directory: AbsPath,
    /// `directory`, after options such as git's `-C`.
    pub works_in: AbsPath,
    pub stdin: Option<Rc<str>>,
    pub fed_by: Vec<CommandId>,
    pub parent: Option<CommandId>,
    pub is_wrapper: bool,
    /// It is a function of the shell, whatever program has that name.
    pub is_function: bool,
    pub remote: Option<String>,
    pub script: Option<AbsPath>,
    pub spans: Vec<Range<usize>>,
    pub wiring: Wiring,
    /// Filled when a policy first asks.
    pub parsed: OnceCell<CommandLine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    Read,
    Write,
    Delete,
    Checkout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Manner {
    /// A read of names and sizes, not of content.
    List,
    /// A read that prints matching content.
    Search,
    Append,
    Copy,
    Move,
    /// A change of mode or owner.
    Permissions,
    /// A change of times or attributes, which may create an empty file.
    Metadata,
    CreateFolder,
    /// Git throwing away uncommitted work.
    Discard,
    /// `denywins undo` bringing a saved file back.
    Restore,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub kind: AccessKind,
    pub manner: Option<Manner>,
    pub target: Target,
    pub source: Option<AbsPath>,
    pub before: Option<Rc<str>>,
    pub after: Option<Rc<str>>,
    /// What becomes of the file's text, where that is not to replace `before` once.
    pub edit: Option<Edit>,
    /// `None` if the call names the path.
    pub choice: Option<Rc<Choice>>,
    pub is_redirect: bool,
    /// What a redirect or a copy writes.
    pub carried: Carried,
    /// What a tool or a cmdlet looks for in it. A command's arguments say that.
    pub search: Option<Rc<Search>>,
    /// The tool, or the part of the command, such as `sed -i`.
    pub origin: String,
    pub command: Option<CommandId>,
}

/// A change to a file's text, worked out only when it is needed. It gives `None` if it cannot be.
#[derive(Clone)]
pub struct Edit(Rc<EditFunction>);

type EditFunction = dyn Fn(&str) -> Option<String>;

/// How a call came by a path that it does not name.
#[derive(Debug)]
pub struct Choice {
    pub by: ChosenBy,
    /// Where the glob or the search starts.
    pub folder: AbsPath,
    /// Globs of which a chosen name matches one. Empty if any name will do.
    pub names: Vec<String>,
    /// The command that lists the paths. The shell expands a glob itself.
    pub command: Option<CommandId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ChosenBy {
    Glob,
    Walk,
    Git,
}

#[derive(Clone, Debug)]
pub struct Query {
    pub text: String,
    pub dialect: Option<Dialect>,
    /// The database has no file, and ends with the command.
    pub is_in_memory: bool,
    pub origin: String,
    pub command: Option<CommandId>,
}

#[derive(Clone, Debug)]
pub struct Unresolved {
    pub doubt: Doubt,
    pub reason: String,
    pub origin: String,
    pub command: Option<CommandId>,
}

#[derive(Clone, Debug)]
pub enum Doubt {
    /// An access whose path holds an unknown part.
    Access(Box<Access>),
    /// Code that could do anything.
    Command,
    Query,
    /// Some of the call's own text was not read, so the facts lack what it says. It comes with a
    /// `Command` doubt.
    Unread,
}

impl Effects {
    /// Files an access under the resolved or the unresolved ones, as its path requires.
    pub fn record(&mut self, access: Access) {
        if access.target.path.is_known() && access.target.real.is_known() {
            return self.accesses.push(access);
        }
        self.unresolved.push(Unresolved {
            reason: "the path is only known at run time".to_owned(),
            origin: access.origin.clone(),
            command: access.command,
            doubt: Doubt::Access(Box::new(access)),
        });
    }

    /// Notes code that could do anything.
    pub fn doubt(&mut self, reason: &str, origin: &str, command: Option<CommandId>) {
        let (reason, origin) = (reason.to_owned(), origin.to_owned());
        self.unresolved.push(Unresolved { doubt: Doubt::Command, reason, origin, command });
    }

    /// Notes that some of the call's own text was not read. That is listed once, before all other doubts.
    pub fn mark_unread(&mut self, reason: &str, origin: &str) {
        if !self.is_unread() {
            let (reason, origin) = (reason.to_owned(), origin.to_owned());
            self.unresolved.insert(0, Unresolved { doubt: Doubt::Unread, reason, origin, command: None });
        }
    }

    /// The known accesses, then what is known of the unresolved ones.
    pub fn possible_accesses(&self) -> impl Iterator<Item = &Access> {
        self.accesses.iter().chain(self.unresolved.iter().filter_map(Unresolved::access))
    }

    /// The same, each with the number by which policies know it.
    pub fn numbered_accesses(&self) -> impl Iterator<Item = (usize, &Access)> {
        let doubted = self.unresolved.iter().zip(self.accesses.len()..);
        self.accesses.iter().enumerate().chain(doubted.filter_map(|(doubt, index)| Some((index, doubt.access()?))))
    }

    /// The top and the head of the checkout that holds `folder`, as the commands before `command` leave it.
    pub fn checkout_at(&self, disk: &Disk, folder: &AbsPath, command: CommandId) -> Option<(AbsPath, Head)> {
        let earlier = &self.head_moves[..self.head_moves.partition_point(|moved| moved.command < command)];
        let moved = |top: &AbsPath| earlier.iter().rfind(|moved| moved.top == *top).map(|moved| moved.head.clone());
        if !folder.is_known() || folder.is_too_long() {
            return Some((folder.clone(), moved(folder).unwrap_or(Head::Unknown)));
        }
        let on_disk = |top: &AbsPath| Some(disk.is_folder(top).then(|| Repository::at(disk, top))??.head());
        let head_of = |top: &AbsPath| moved(top).or_else(|| on_disk(top));
        disk.real(folder).ancestors().find_map(|top| Some((top.clone(), head_of(&top)?)))
    }

    /// The steps of the git commands that come before `command`.
    pub fn git_steps_before(&self, command: CommandId) -> &[GitStep] {
        &self.git_steps[..self.git_steps.partition_point(|step| step.command < command)]
    }

    pub fn is_unread(&self) -> bool {
        matches!(self.unresolved.first(), Some(Unresolved { doubt: Doubt::Unread, .. }))
    }
}

impl Unresolved {
    pub fn access(&self) -> Option<&Access> {
        match &self.doubt {
            Doubt::Access(access) => Some(access),
            _ => None,
        }
    }
}

impl Command {
    pub fn subcommand(&self) -> Option<&str> {
        Some(&self.arguments[self.line().subcommand?])
    }

    pub fn candidate(&self) -> Candidate<'_> {
        Candidate {
            program: &self.program,
            invoked_as: &self.invoked_as,
            arguments: &self.arguments,
            parsed: &self.parsed,
        }
    }

    pub fn line(&self) -> &CommandLine {
        self.candidate().line()
    }

    /// Where to look for the git checkout that it works on. One on another machine, or in a folder
    /// that git is told of, is not known.
    pub fn checkout_folder(&self) -> AbsPath {
        let is_moved = self.program == "git"
            && (self.line().separate_options.iter().any(|option| option.name == "--git-dir")
                || self.environment.iter().any(|(name, _)| name == "GIT_DIR"));
        if is_moved || self.remote.is_some() { AbsPath::unknown() } else { self.works_in.clone() }
    }

    /// The program and its subcommand, for a message that must hold no argument.
    pub fn deed(&self) -> String {
        let words = [Some(self.invoked_as.as_str()), self.subcommand()].into_iter().flatten();
        crate::text::line(&words.collect::<Vec<_>>().join(" "), 60)
    }

    /// The command as one inert line, short enough for a message.
    pub fn shown(&self) -> String {
        let words = std::iter::once(&self.invoked_as).chain(&self.arguments).take(40);
        let quoted = words.map(|word| {
            let short: String = word.chars().take(120).collect();
            if short.is_empty() || short.contains(char::is_whitespace) { format!("'{short}'") } else { short }
        });
        crate::text::line(&quoted.collect::<Vec<_>>().join(" "), 120)
    }
}

impl Access {
    pub fn new(kind: AccessKind, target: Target, origin: impl Into<String>) -> Self {
        Self {
            kind,
            manner: None,
            target,
            source: None,
            before: None,
            after: None,
            edit: None,
            choice: None,
            is_redirect: false,
            carried: Vec::new(),
            search: None,
            origin: origin.into(),
            command: None,
        }
    }

    /// Whether it takes away what is at its path, by deleting it or by changing its content.
    pub fn destroys(&self) -> bool {
        match self.kind {
            AccessKind::Delete => self.manner != Some(Manner::Move),
            AccessKind::Write => matches!(self.manner, None | Some(Manner::Copy | Manner::Move | Manner::Discard)),
            AccessKind::Read | AccessKind::Checkout => false,
        }
    }

    /// Whether `after` is all that it writes.
    pub fn is_text_given(&self) -> bool {
        let is_by_script = self.edit.is_some() && self.command.is_some();
        !is_by_script && self.after.as_deref().is_some_and(super::partial::is_known)
    }

    /// Whether it writes text to one file that only shows once the call has run.
    pub fn has_unknown_text(&self) -> bool {
        self.kind == AccessKind::Write
            && !self.target.tree
            && matches!(self.manner, None | Some(Manner::Append | Manner::Copy | Manner::Move))
            && !self.is_text_given()
    }

    pub fn chosen_by(&self) -> &'static str {
        match self.choice.as_ref().map(|choice| choice.by) {
            None => "name",
            Some(ChosenBy::Glob) => "glob",
            Some(ChosenBy::Walk) => "walk",
            Some(ChosenBy::Git) => "git",
        }
    }
}

impl AccessKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Delete => "delete",
            Self::Checkout => "checkout",
        }
    }
}

impl Manner {
    pub fn name(self) -> &'static str {
        match self {
            Self::List => "list",
            Self::Search => "search",
            Self::Append => "append",
            Self::Copy => "copy",
            Self::Move => "move",
            Self::Permissions => "permissions",
            Self::Metadata => "metadata",
            Self::CreateFolder => "create-folder",
            Self::Discard => "discard",
            Self::Restore => "restore",
        }
    }
}

impl Edit {
    pub fn new(change: impl Fn(&str) -> Option<String> + 'static) -> Self {
        Self(Rc::new(change))
    }

    pub fn apply(&self, text: &str) -> Option<String> {
        self.0(text)
    }
}

impl fmt::Debug for Edit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Edit")
    }
}

impl Doubt {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Access(access) if access.kind == AccessKind::Checkout => "write",
            Self::Access(access) => access.kind.name(),
            Self::Command => "command",
            Self::Query => "query",
            Self::Unread => "unread",
        }
    }
}
