//! What all clients share: script files, standard input, output files and shell escapes.

use std::rc::Rc;

use crate::effects::process::{Input, Process, Touch};
use crate::effects::{AccessKind, Dialect};
use crate::text::{self, UNKNOWN};

/// How deep script files and variables may include one another.
const MAX_DEPTH: usize = 16;
/// How much text they may add up to, since each can be included many times.
pub(super) const MAX_SQL_BYTES: usize = 16 << 20;
/// Each inclusion counts as at least this many bytes, which limits the number of short ones.
const MIN_INCLUDED_BYTES: usize = 256;

/// One run of a client.
pub(super) struct Session<'a> {
    pub process: &'a mut dyn Process,
    pub dialect: Option<Dialect>,
    /// Whether some of what the client sends is unknown.
    pub in_doubt: bool,
    /// The open database has no file.
    pub is_in_memory: bool,
    depth: usize,
    included: usize,
}

/// A reader of one client's input language.
pub(super) trait Client<'a> {
    fn session(&mut self) -> &mut Session<'a>;

    /// Reads SQL mixed with the client's own commands.
    fn script(&mut self, text: &str);

    /// Runs `read` on text that other text pulls in, within the limits.
    fn nested(&mut self, length: usize, read: impl FnOnce(&mut Self)) {
        let session = self.session();
        if session.included > MAX_SQL_BYTES {
            return;
        }
        session.included += length.max(MIN_INCLUDED_BYTES);
        if session.depth == MAX_DEPTH || session.included > MAX_SQL_BYTES {
            session.included = usize::MAX;
            return session.doubt("its scripts and variables include too much");
        }
        session.depth += 1;
        read(self);
        self.session().depth -= 1;
    }

    fn include(&mut self, path: &str) {
        if let Some(text) = self.session().file(path) {
            self.nested(text.len(), |client| client.script(without_mark(&text)));
        }
    }

    fn read_stdin(&mut self) {
        self.include("-");
    }
}

fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{FEFF}').unwrap_or(text)
}

impl<'a> Session<'a> {
    pub fn new(process: &'a mut dyn Process, dialect: Option<Dialect>) -> Self {
        Self { process, dialect, in_doubt: false, is_in_memory: false, depth: 0, included: 0 }
    }

    pub fn send(&mut self, sql: &str) {
        if !sql.trim_matches(|c: char| c.is_whitespace() || c == ';').is_empty() {
            self.in_doubt |= sql.contains(UNKNOWN);
            self.process.query(sql.trim(), self.dialect, self.is_in_memory);
        }
    }

    pub fn doubt(&mut self, reason: &str) {
        self.in_doubt = true;
        self.process.unresolved_query(reason);
    }

    /// A script's text. One that is missing may be made by a program that analysis knows nothing of.
    pub fn file(&mut self, path: &str) -> Option<Rc<str>> {
        let is_stdin = matches!(path, "-" | "/dev/stdin" | "/dev/fd/0");
        match if is_stdin { self.process.stdin() } else { self.process.read(path) } {
            Input::Text(text) => return Some(text),
            Input::Absent if is_stdin || path == "/dev/null" => {}
            Input::Unknown if is_stdin => self.doubt("its standard input is only known at run time"),
            _ => self.doubt(&format!("the script {} cannot be read", text::line(path, 120))),
        }
        None
    }

    pub fn touch(&mut self, kind: AccessKind, path: &str) {
        if !matches!(path, "" | "-" | "/dev/null" | "/dev/stdout" | "/dev/stderr") {
            let path = self.with_home(path);
            self.process.touch(Touch::new(kind, path));
        }
    }

    /// Sends results to a file, or to the command after a `|`.
    pub fn output(&mut self, target: &str) {
        match target.strip_prefix('|') {
            Some(line) => self.pipe_to(line),
            None => self.touch(AccessKind::Write, target),
        }
    }

    /// Starts a command that reads query results.
    pub fn pipe_to(&mut self, line: &str) {
        self.process.run(vec!["sh".to_owned(), "-c".to_owned(), line.to_owned()], Input::Unknown);
    }

    /// The clients expand `~` themselves.
    pub fn with_home(&self, path: &str) -> String {
        match (path.strip_prefix("~/"), self.process.variable("HOME")) {
            (Some(rest), Some(home)) => format!("{home}/{rest}"),
            _ => path.to_owned(),
        }
    }
}

/// The length of the quoted text that `text` starts with, or `None` if it never closes.
pub(super) fn quoted_length(text: &str, backslashes: bool) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at = 1;
    loop {
        match *bytes.get(at)? {
            b'\\' if backslashes => at += 2,
            byte if byte != bytes[0] => at += 1,
            _ if bytes.get(at + 1) == Some(&bytes[0]) => at += 2,
            _ => return Some(at + 1),
        }
    }
}

/// The text up to the end of its first line, and the rest from the line break on.
pub(super) fn split_line(text: &str) -> (&str, &str) {
    text.split_at(text.find('\n').unwrap_or(text.len()))
}

/// The first word and what follows it, both trimmed.
pub(super) fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// `text` as an SQL string.
pub(super) fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
