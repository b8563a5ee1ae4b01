//! The facts that analysis yields. `wit/v1/policy.wit` says what each means to a policy.
//!
//! Text holds [`UNKNOWN`](crate::text::UNKNOWN) where a part is only known at run time.

use std::ops::Range;
use std::rc::Rc;

use crate::paths::{AbsPath, Target};

#[derive(Debug, Default)]
pub struct Effects {
    pub commands: Vec<Command>,
    /// Accesses whose paths are wholly known.
    pub accesses: Vec<Access>,
    pub queries: Vec<Query>,
    pub unresolved: Vec<Unresolved>,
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
    pub stdin: Option<Rc<str>>,
    pub fed_by: Vec<CommandId>,
    pub parent: Option<CommandId>,
    pub is_wrapper: bool,
    pub remote: Option<String>,
    pub script: Option<AbsPath>,
    pub spans: Vec<Range<usize>>,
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
}

#[derive(Clone, Debug)]
pub struct Access {
    pub kind: AccessKind,
    pub manner: Option<Manner>,
    pub target: Target,
    pub source: Option<AbsPath>,
    pub before: Option<Rc<str>>,
    pub after: Option<Rc<str>>,
    /// The tool, or the part of the command, such as `sed -i`.
    pub origin: String,
    pub command: Option<CommandId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Postgres,
    Mysql,
    Sqlite,
}

#[derive(Clone, Debug)]
pub struct Query {
    pub text: String,
    pub dialect: Option<Dialect>,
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

    /// One such doubt is enough for a call, and it stands first.
    pub fn mark_unread(&mut self, reason: &str, origin: &str) {
        if !self.is_unread() {
            let (reason, origin) = (reason.to_owned(), origin.to_owned());
            self.unresolved.insert(0, Unresolved { doubt: Doubt::Unread, reason, origin, command: None });
        }
    }

    pub fn is_unread(&self) -> bool {
        matches!(self.unresolved.first(), Some(Unresolved { doubt: Doubt::Unread, .. }))
    }
}

impl Command {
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
            origin: origin.into(),
            command: None,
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
        }
    }
}

impl Dialect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Postgres => "postgres",
            Self::Mysql => "mysql",
            Self::Sqlite => "sqlite",
        }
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
