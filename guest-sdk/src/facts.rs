//! What the host says about a call. Each accessor asks the host, so what is not asked is not copied.

use std::fmt;

use crate::{Connection, PathSet, backend};

/// Stands for a part of a path, word or query that is only known at run time.
pub const UNKNOWN: char = '\u{F8FF}';

const CACHES: [&str; 5] = ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"];

/// Turns what the backend returns into the public type.
pub(crate) trait Lift<T> {
    fn lift(self) -> T;
}

macro_rules! lifts_as_it_is {
    ($($plain:ty),*) => {$(
        impl Lift<$plain> for $plain {
            fn lift(self) -> Self {
                self
            }
        }
    )*};
}
lifts_as_it_is!(bool, u32, String, (String, String));

/// Lines that follow one another.
#[derive(Clone, Debug, PartialEq)]
pub struct Passage {
    /// The number of the first in the file, or 0 where that is not known.
    pub line: u32,
    /// With their line breaks.
    pub text: String,
}

impl Lift<Passage> for backend::Passage {
    fn lift(self) -> Passage {
        Passage { line: self.line, text: self.text }
    }
}

impl Lift<std::ops::Range<usize>> for (u32, u32) {
    fn lift(self) -> std::ops::Range<usize> {
        self.0 as usize..self.1 as usize
    }
}

impl<T, Raw: Lift<T>> Lift<Vec<T>> for Vec<Raw> {
    fn lift(self) -> Vec<T> {
        self.into_iter().map(Lift::lift).collect()
    }
}

impl<T, Raw: Lift<T>> Lift<Option<T>> for Option<Raw> {
    fn lift(self) -> Option<T> {
        self.map(Lift::lift)
    }
}

#[cfg(not(target_arch = "wasm32"))]
impl Lift<Command> for Box<backend::Command> {
    fn lift(self) -> Command {
        Command(*self)
    }
}

/// An enum over a set of strings that later hosts may add to.
macro_rules! open_set {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
            /// One that a later host has added.
            Other,
        }

        impl Lift<$name> for String {
            fn lift(self) -> $name {
                match self.as_str() {
                    $($text => $name::$variant,)*
                    _ => $name::Other,
                }
            }
        }
    };
}

/// A wrapper whose accessors call the host in a component, and read plain fields in a native test.
macro_rules! fact {
    ($(#[$doc:meta])* $name:ident($raw:ident) { $($(#[$field_doc:meta])* $field:ident: $ty:ty,)* }) => {
        $(#[$doc])*
        pub struct $name(pub(crate) backend::$raw);

        impl $name {$(
            $(#[$field_doc])*
            pub fn $field(&self) -> $ty {
                #[cfg(target_arch = "wasm32")]
                return self.0.$field().lift();
                #[cfg(not(target_arch = "wasm32"))]
                return Clone::clone(&self.0.$field).lift();
            }
        )*}

        impl Lift<$name> for backend::$raw {
            fn lift(self) -> $name {
                $name(self)
            }
        }

        #[cfg(not(target_arch = "wasm32"))]
        impl From<backend::$raw> for $name {
            fn from(raw: backend::$raw) -> Self {
                Self(raw)
            }
        }
    };
}

pub(crate) use {fact, open_set};

open_set! {
    /// Whether an agent is the one that the user talks to.
    Role {
        /// The agent that the user started.
        Main = "main",
        /// An agent that another started.
        Subagent = "subagent",
        /// The client sends no identity.
        Unknown = "unknown",
    }
}

open_set! {
    /// What an [`Access`] or an [`Unresolved`] effect does.
    Effect {
        /// Reads a file or a tree.
        Read = "read",
        /// Creates or changes it.
        Write = "write",
        /// Removes it, or moves it away.
        Delete = "delete",
        /// Git moves the tree between commits or stashes.
        Checkout = "checkout",
        /// Unresolved only: code that could do anything.
        Command = "command",
        /// Unresolved only: SQL that cannot be read.
        Query = "query",
        /// Unresolved only: some of the call's own text was not read, so the facts lack what it says.
        /// A `Command` doubt comes with it.
        Unread = "unread",
    }
}

open_set! {
    /// Refines an access's [`Effect`].
    Manner {
        /// A read of names and sizes, not of content.
        List = "list",
        /// A read that prints matching content.
        Search = "search",
        /// A write to the end of a file.
        Append = "append",
        /// Either side of a copy.
        Copy = "copy",
        /// Either side of a move.
        Move = "move",
        /// A change of mode or owner.
        Permissions = "permissions",
        /// A change of times or attributes, which may create an empty file.
        Metadata = "metadata",
        /// Making a folder.
        CreateFolder = "create-folder",
        /// Git throwing away uncommitted work.
        Discard = "discard",
        /// `denywins undo` bringing a saved file back.
        Restore = "restore",
    }
}

open_set! {
    /// How a call came by the path of an [`Access`].
    ChosenBy {
        /// The call spells it out, or puts it together.
        Name = "name",
        /// A glob matched it.
        Glob = "glob",
        /// A search such as `find` or `grep -rl` came upon it.
        Walk = "walk",
        /// One of git's listings or pathspecs gave it.
        Git = "git",
    }
}

fact! {
    /// A tool call, and what it would do. After the tool, that is worked out again, on the files as they then are.
    ToolCall(Event) {
        /// The client, as `denywins init --client` spells it.
        client: String,
        /// The tool, by its name in Claude Code whatever the client: `Bash`, `mcp__SERVER__TOOL`.
        tool: String,
        /// The tool's whole input as JSON, which can be many megabytes.
        input: String,
        /// The text that a shell tool would run.
        command_line: Option<String>,
        /// The type of the agent that the call would start.
        delegate: Option<String>,
        /// Every command that the call may run, wrappers and what they wrap alike.
        commands: Vec<Command>,
        /// Every file or tree that the call is known to read or change.
        accesses: Vec<Access>,
        /// The SQL that the call would send to a database.
        queries: Vec<Query>,
        /// The other machines that the call is known to reach. An unknown program has none.
        connections: Vec<Connection>,
        /// What the call does that is only known at run time.
        unresolved: Vec<Unresolved>,
        /// The commands on this machine that may change files in ways that the accesses do not show: `make`, a test
        /// runner, an interpreter, or any program that the host does not know.
        unseen: Vec<Command>,
        /// After the tool, the text that it returned, or its error.
        output: Option<String>,
        /// After the tool, whether the client says that it failed. Not every client does.
        has_failed: bool,
        /// The git checkout that the agent is in.
        repository: Option<Repository>,
    }
}

/// What the user sends to the agent.
pub struct Prompt(pub(crate) backend::Event);

fact! {
    /// One checkout of a git repository.
    Repository(Repository) {
        /// Its top folder.
        top: String,
        /// `None` on a detached head. [`UNKNOWN`] alone where it is only known at run time.
        branch: Option<String>,
        /// Each remote's name and address, without credentials, as they were before the call.
        remotes: Vec<(String, String)>,
    }
}

fact! {
    /// The glob, search or listing that gave an [`Access`] its path.
    Choice(Choice) {
        /// Where it starts: `tests` for `tests/*` and `find tests`.
        folder: String,
        /// Globs of which a chosen name matches one, as from `-name`. Empty if any name will do.
        names: Vec<String>,
        /// The command that lists the paths. `None` where the shell expands a glob.
        command: Option<Command>,
    }
}

fact! {
    /// Who is calling. It displays as a phrase such as "the subagent reviewer".
    Agent(Agent) {
        /// Main agent, subagent or unknown.
        role: Role,
        /// The agent's type, such as `code-reviewer`.
        name: Option<String>,
        /// The client's id for a subagent.
        id: Option<String>,
    }
}

fact! {
    /// One program or builtin with its arguments, after expansion.
    Command(Command) {
        /// The program's bare name: `git` for `/usr/bin/git` and `git.exe`.
        program: String,
        /// The program as it was named, such as `./git`.
        invoked_as: String,
        /// The arguments, which may hold [`UNKNOWN`].
        arguments: Vec<String>,
        /// The leading arguments that are options of the program itself: `-C docs` in `git -C docs push`.
        global_options: Vec<String>,
        /// The variables that the call sets and this command may receive.
        environment: Vec<(String, String)>,
        /// The working directory.
        directory: String,
        /// The text on standard input, where the call gives it.
        stdin: Option<String>,
        /// The commands whose output reaches this one, by a pipe, a substitution or a file.
        fed_by: Vec<Command>,
        /// Its place among the call's commands, which are counted in the order in which they start.
        position: u32,
        /// The command that starts this one: `sudo` for `rm` in `sudo rm x`.
        parent: Option<Command>,
        /// Whether all that it does is to start commands that are listed too, as `timeout` does.
        is_wrapper: bool,
        /// What takes it to another machine or container: `ssh`, `docker` or `kubectl`.
        remote: Option<String>,
        /// The script file that it was found in, if it is not in the call's own text.
        script: Option<String>,
        /// Where the program and each argument stand in [`ToolCall::command_line`]. The list ends
        /// before the first word that is not written there as a word of its own.
        spans: Vec<std::ops::Range<usize>>,
        /// The command as text, shortened for a message.
        shown: String,
        /// The working directory after options such as git's `-C` and npm's `--prefix`.
        works_in: String,
        /// The git checkout that it works in, as the earlier commands of the call leave it.
        repository: Option<Repository>,
    }
}

fact! {
    /// A read or a change of one file or one tree. Match it with a [`PathSet`].
    Access(Access) {
        /// Read, write, delete or checkout.
        kind: Effect,
        /// How it is done, where that matters.
        manner: Option<Manner>,
        /// The path as it was named: absolute, normalised and with `/` on every platform.
        path: String,
        /// The path through symlinks.
        real_path: String,
        /// The path for a message: relative where it lies in the project.
        shown: String,
        /// Whether it reaches what lies below the path.
        is_tree: bool,
        /// Whether something is at the path now.
        exists: bool,
        /// Where a copy or a move takes the content from.
        source: Option<String>,
        /// The text that is replaced, where the call gives it. Each edit is an access of its own.
        before: Option<String>,
        /// The text that is written, where the call gives it. Without `before` or
        /// [`Manner::Append`], it is the whole file.
        after: Option<String>,
        /// The tool or the part of the command that does it, for a message.
        origin: String,
        /// The command that does it.
        command: Option<Command>,
        /// The path from the project root, where it lies in the project or one of its worktrees.
        relative_path: Option<String>,
        /// How the call came by the path.
        chosen_by: ChosenBy,
        /// More on that, unless the path is named.
        choice: Option<Choice>,
        /// Whether the shell opens it for a redirect such as `>`, rather than the program itself.
        is_redirect: bool,
        /// For a tree, globs on the names of the files that it reaches. Empty if it reaches all.
        names: Vec<String>,
        /// The lines that the call gives for the file, less those that were there. An edit may give only
        /// part of a line. `None` if the text is not known, as for a program's output or a copy, and
        /// after the tool for a write of the whole file, whose old lines are gone.
        added: Option<Vec<Passage>>,
        /// Whether `after` is all that is written. False for a program's output, a copy or `sed -i`.
        is_text_given: bool,
        /// The whole file as the access finds it, after the earlier changes of the call. It is empty if
        /// there is no file, and its lines end in LF alone. `None` if it is not known, or if that would
        /// take a file which the policy may not [read](crate::Capabilities::read). After the tool, the
        /// file as it was before, which is only known for a call with a write whose text is not given.
        old_text: Option<String>,
        /// The same, as the access leaves it. After the tool, the file as it is.
        new_text: Option<String>,
        /// The git checkout that holds the path, as the earlier commands of the call leave it.
        repository: Option<Repository>,
        /// Whether git ignores the path, or a folder above it.
        is_ignored: bool,
    }
}

fact! {
    /// What an [access](Access::loss) or a [command](Command::loss) destroys. [`host::save`](crate::host::save)
    /// keeps a copy of it.
    Loss(Loss) {
        /// Whether git could bring all of it back. For a path that is only known at run time, unless it is a
        /// tree in a known folder, nothing counts as lost.
        is_empty: bool,
        /// The first 1,000 files that git could not bring back, by their paths before the call.
        files: Vec<String>,
        /// Each branch or stash whose commits nothing else holds, such as `refs/heads/topic` or `refs/stash`.
        references: Vec<String>,
        /// How many tracked files it deletes or overwrites, committed ones too. Placeholders such as
        /// `.gitkeep` do not count.
        tracked: u32,
        /// False if it is too large, or holds something that cannot be copied.
        can_be_saved: bool,
        /// What git could not bring back, for a message: "a.py, b.py and 3 more".
        shown: String,
    }
}

/// The untracked files that a [`Loss`] leaves out. A folder in either set is left out whole, unless it holds
/// tracked files. By default both are empty.
#[derive(Default)]
pub struct Disposable {
    /// These never count.
    pub always: PathSet,
    /// These do not count where git ignores them, or where there is no repository.
    pub if_ignored: PathSet,
}

fact! {
    /// SQL as the server would receive it, without the client's meta-commands.
    Query(Query) {
        /// One or more statements, which may hold [`UNKNOWN`].
        text: String,
        /// `postgres`, `mysql` or `sqlite`, where the call shows which.
        dialect: Option<String>,
        /// Whether the database has no file and ends with the command, as SQLite's `:memory:` does.
        is_in_memory: bool,
        /// The tool or the part of the command that sends it, for a message.
        origin: String,
        /// The command that sends it.
        command: Option<Command>,
    }
}

fact! {
    /// An effect whose target is only known at run time.
    Unresolved(Unresolved) {
        /// A read, write, delete, command or query, or text that was not read.
        kind: Effect,
        /// Why it is not known, as a clause.
        reason: String,
        /// The part of the command at fault, for a message.
        origin: String,
        /// For a file effect, what is known of it. Its path holds [`UNKNOWN`].
        access: Option<Access>,
        /// The command that has the effect.
        command: Option<Command>,
    }
}

impl ToolCall {
    /// One member of the input, if it is a string.
    pub fn argument(&self, name: &str) -> Option<String> {
        self.0.argument(name)
    }

    /// The known accesses, then what is known of the unresolved ones.
    pub fn possible_accesses(&self) -> impl Iterator<Item = Access> {
        self.accesses().into_iter().chain(self.unresolved().into_iter().filter_map(|doubt| doubt.access()))
    }

    /// The [possible accesses](Self::possible_accesses) that are not reads.
    pub fn changes(&self) -> impl Iterator<Item = Access> {
        self.possible_accesses().filter(|access| access.kind() != Effect::Read)
    }
}

impl Prompt {
    /// All that the user typed or pasted.
    pub fn text(&self) -> String {
        #[cfg(target_arch = "wasm32")]
        return self.0.prompt().unwrap_or_default();
        #[cfg(not(target_arch = "wasm32"))]
        self.0.prompt.clone().unwrap_or_default()
    }

    /// The git checkout that the agent is in.
    pub fn repository(&self) -> Option<Repository> {
        #[cfg(target_arch = "wasm32")]
        return self.0.repository().lift();
        #[cfg(not(target_arch = "wasm32"))]
        self.0.repository.clone().lift()
    }
}

impl Access {
    /// What a delete, an overwrite or a discard destroys, with what earlier commands move there.
    pub fn loss(&self, disposable: &Disposable) -> Loss {
        Loss(self.0.loss(disposable.always.handle(), disposable.if_ignored.handle()))
    }

    /// Whether it removes what interpreters and file managers leave wherever they go: a
    /// [cache](Self::deletes_cache), or a `.pyc` file outside one. Nothing reports their making, so
    /// most policies let their removal be.
    pub fn deletes_by_product(&self) -> bool {
        self.deletes(|name| CACHES.contains(&name) || name.ends_with(".pyc") || name.ends_with(".pyo"))
    }

    /// Whether it removes a cache that is always made again, such as `__pycache__` or a `.pyc` file in it.
    pub fn deletes_cache(&self) -> bool {
        self.deletes(|name| CACHES.contains(&name))
            || self.deletes_by_product() && self.real_path().rsplit('/').nth(1) == Some(CACHES[0])
    }

    fn deletes(&self, fits: impl Fn(&str) -> bool) -> bool {
        self.kind() == Effect::Delete
            && self.manner().is_none()
            && self.real_path().rsplit('/').next().is_some_and(fits)
    }
}

impl Command {
    /// What a git command destroys besides its accesses: a stash, the commits of a branch that it deletes or
    /// moves, or the work in a worktree or a submodule.
    pub fn loss(&self, disposable: &Disposable) -> Loss {
        Loss(self.0.loss(disposable.always.handle(), disposable.if_ignored.handle()))
    }

    /// `push` in `git -C docs push origin`. `None` for a program that is not known to have any.
    pub fn subcommand(&self) -> Option<String> {
        self.0.subcommand()
    }

    /// Each option with its value. For git, the GNU file tools and a few others, clusters are split and
    /// each name is the whole long one: `--force` for `-f` and `--forc`. For other programs it is as
    /// typed, and a value that is not attached stands among the operands.
    pub fn options(&self) -> Vec<(String, Option<String>)> {
        self.0.options()
    }

    /// Whether the command has this option, under any of its spellings.
    pub fn has_option(&self, name: &str) -> bool {
        self.has_any_option(&[name])
    }

    /// Whether it has one of these.
    pub fn has_any_option(&self, names: &[&str]) -> bool {
        self.0.has_option(&names.iter().map(|name| (*name).to_owned()).collect::<Vec<_>>())
    }

    /// The arguments after the subcommand that are neither options nor their values.
    pub fn operands(&self) -> Vec<String> {
        self.0.operands()
    }

    /// The subcommand, if there is one, and then the operands.
    pub fn subcommand_and_operands(&self) -> Vec<String> {
        self.subcommand().into_iter().chain(self.operands()).collect()
    }

    /// The program and its arguments without its global options: `git push` for `git -C docs push`.
    pub fn words(&self) -> Vec<String> {
        let arguments = self.arguments().into_iter().skip(self.global_options().len());
        std::iter::once(self.program()).chain(arguments).collect()
    }

    /// This command, those that start it, and those that feed any of them: `rm`, `xargs` and `find`
    /// in `find . | xargs rm`.
    pub fn involved(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), Self::parent).flat_map(|starter| {
            let feeders = starter.fed_by();
            std::iter::once(starter).chain(feeders)
        })
    }

    /// Whether one of these letters is a short option, alone or in a cluster such as `-rf`.
    pub fn has_short_option(&self, letters: &[char]) -> bool {
        self.0.has_option(&letters.iter().map(|letter| format!("-{letter}")).collect::<Vec<_>>())
    }
}

impl Agent {
    /// The agent as the subject of a sentence: "The main agent".
    pub fn subject(&self) -> String {
        let mut phrase = self.to_string();
        phrase[..1].make_ascii_uppercase();
        phrase
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.role(), self.name()) {
            (Role::Main, None) => f.write_str("the main agent"),
            (Role::Main, Some(name)) => write!(f, "the main agent ({name})"),
            (Role::Subagent, None) => f.write_str("a subagent"),
            (Role::Subagent, Some(name)) => write!(f, "the subagent {name}"),
            _ => f.write_str("an agent that the client does not identify"),
        }
    }
}
