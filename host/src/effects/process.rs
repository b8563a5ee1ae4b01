//! What a reader of one program's command line can learn and report.

use std::ops::Range;
use std::rc::Rc;

use super::flow::Carried;
use super::partial::ANYTHING;
use super::{AccessKind, CommandId, Dialect, Edit, Manner, Search};

/// Text that a program would read.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// There is none: no redirect or pipe, or no such file.
    Absent,
    /// It may hold unknown parts.
    Text(Rc<str>),
    /// There is some, but analysis cannot see it.
    Unknown,
}

/// A file access as a program spells it: relative to its directory, perhaps partly unknown.
#[derive(Clone, Debug)]
pub struct Touch {
    pub kind: AccessKind,
    pub path: String,
    pub manner: Option<Manner>,
    pub tree: bool,
    /// For a tree, globs on the names of the files that are reached. Empty means all.
    pub names: Vec<String>,
    pub source: Option<String>,
    pub before: Option<Rc<str>>,
    pub after: Option<Rc<str>>,
    pub edit: Option<Edit>,
    pub is_redirect: bool,
    pub carried: Carried,
    pub search: Option<Rc<Search>>,
    /// The part of the command at fault. Defaults to the program's name.
    pub origin: Option<String>,
}

impl Touch {
    pub fn new(kind: AccessKind, path: impl Into<String>) -> Self {
        Self {
            kind,
            path: path.into(),
            manner: None,
            tree: false,
            names: Vec::new(),
            source: None,
            before: None,
            after: None,
            edit: None,
            is_redirect: false,
            carried: Vec::new(),
            search: None,
            origin: None,
        }
    }
}

/// One running program. The shell implements it, so that readers of other languages (SQL clients,
/// inline code, PowerShell) need know nothing of shell syntax.
pub trait Process {
    /// The bare name, such as `psql`.
    fn program(&self) -> &str;
    fn arguments(&self) -> &[String];
    fn stdin(&mut self) -> Input;
    /// A variable of the program's environment, where analysis knows it.
    fn variable(&self, name: &str) -> Option<String>;
    /// The absolute working directory.
    fn directory(&self) -> String;
    fn change_directory(&mut self, path: &str);
    /// A file's text as earlier commands of the call leave it. Records the read, and counts
    /// against the limit on followed files, past which the text is unknown.
    fn read(&mut self, path: &str) -> Input;
    /// Whether the call itself has written the file, or copied it there.
    fn was_written(&self, path: &str) -> bool;
    fn is_folder(&mut self, path: &str) -> bool;
    /// The paths that a glob (`**` included) matches, spelt as it spells them. Past the limit on
    /// walking, one path with an unknown part.
    fn glob(&mut self, pattern: &str) -> Vec<String>;
    /// Counts text that is made or copied, and says whether analysis goes on. If not, that is reported.
    fn afford(&mut self, bytes: usize) -> bool;
    /// `text` with `value` for each `marker`, which is paid for before it is made.
    fn replaced(&mut self, text: &str, marker: &str, value: &str) -> String {
        let is_paid =
            self.afford(0) && self.afford(text.len() + text.matches(marker).count().saturating_mul(value.len()));
        if is_paid { text.replace(marker, value) } else { ANYTHING.to_owned() }
    }
    /// Where an edit in place keeps the old file. A `*` in the suffix stands for its path.
    fn backup(&mut self, path: &str, suffix: &str) -> String {
        self.replaced(&if suffix.contains('*') { suffix.to_owned() } else { format!("*{suffix}") }, "*", path)
    }

    fn touch(&mut self, touch: Touch);
    /// Copies or moves `source` to `destination`, or into it if that is a folder.
    fn transfer(&mut self, source: &str, destination: &str, moves: bool);
    /// Reports that Perl's `code` rewrites a file, with the text of any substitutions in it.
    fn edit_with_perl(&mut self, path: &str, code: &str);
    /// Reports SQL. Text with an unknown part is reported as unresolved too.
    fn query(&mut self, text: &str, dialect: Option<Dialect>, is_in_memory: bool);
    fn unresolved_query(&mut self, reason: &str);
    fn unresolved_command(&mut self, reason: &str);
    /// Reports commands that were given as text, and cannot be read.
    fn unreadable(&mut self, reason: &str);
    /// Counts code that is about to be parsed, unless the call has too little allowance left for it.
    fn may_parse(&mut self, code: &str) -> bool;
    /// Starts `sh -c line`.
    fn run_line(&mut self, line: &str);
    /// Starts a program with arguments, and no shell.
    fn run(&mut self, words: Vec<String>, stdin: Input);
    /// Says whether the output of the programs that it starts from now on is taken rather than shown, and returns
    /// what was said before.
    fn capture(&mut self, is_captured: bool) -> bool;
    /// Notes that it loads an env file as variables.
    fn load(&mut self, path: &str);
    /// Notes that it prints a text, which may hold [marks of variables](super::partial::marked).
    fn show(&mut self, text: &str);
    /// Notes that it connects to the host of a URL.
    fn open_url(&mut self, url: &str);
    /// Notes that it sends all its variables to another machine.
    fn send_environment(&mut self);
    /// The id that the next command will get.
    fn next_command(&self) -> CommandId;
    /// Notes that the output of these commands reaches those that have been started since.
    fn pipe_from(&mut self, producers: Range<CommandId>);
}
