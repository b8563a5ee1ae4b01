//! psql's command line, and its lexing of SQL: quotes, comments, variables and backslashes.

use std::collections::HashMap;

use super::session::{Client, Session, literal, quoted_length};
use crate::effects::process::Process;
use crate::effects::{AccessKind, Dialect};
use crate::text::UNKNOWN;

pub(super) struct Psql<'a> {
    pub session: Session<'a>,
    /// SQL that is read and not yet reported.
    buffer: String,
    /// Where the buffer's last statement starts.
    statement: usize,
    pub variables: HashMap<String, String>,
    /// After `\gset`, any variable may have any value.
    pub variables_are_open: bool,
    /// How many `\if`s are open.
    pub conditions: usize,
    /// The folder of the script being read, with its last slash, for `\ir`.
    pub folder: String,
}

pub(super) fn read(process: &mut dyn Process, words: &[String], dialect: Option<Dialect>) {
    let parsed = super::parse("psql", words);
    let options = || parsed.options().map(|option| (option.name.as_str(), option.value.unwrap_or_default()));
    let mut psql = Psql {
        session: Session::new(process, dialect),
        buffer: String::new(),
        statement: 0,
        variables: HashMap::new(),
        variables_are_open: false,
        conditions: 0,
        folder: String::new(),
    };
    let mut reads_stdin = true;
    for option in options() {
        match option {
            ("--set" | "--variable", assignment) => match assignment.split_once('=') {
                Some((name, value)) if !name.contains(UNKNOWN) => psql.set(name, value.to_owned()),
                _ => psql.variables_are_open |= assignment.contains(UNKNOWN),
            },
            ("--output", target) => psql.session.output(target),
            ("--log-file", path) => psql.session.touch(AccessKind::Write, path),
            ("--command" | "--file" | "--list" | "--version" | "--help", _) => {
                reads_stdin = false;
            }
            _ => {}
        }
    }
    if let Some(startup) = psql.session.process.variable("PSQLRC") {
        psql.run_file(&startup);
    }
    for option in options() {
        match option {
            ("--command", command) if command.starts_with('\\') => psql.script(command),
            // The server gets it as it is, without variables.
            ("--command" | "--init-command", sql) => psql.session.send(sql),
            ("--file", path) => psql.run_file(path),
            _ => {}
        }
    }
    if reads_stdin {
        psql.read_stdin();
    }
}

impl<'a> Client<'a> for Psql<'a> {
    fn session(&mut self) -> &mut Session<'a> {
        &mut self.session
    }

    fn script(&mut self, text: &str) {
        let outer = (std::mem::take(&mut self.buffer), std::mem::take(&mut self.statement));
        self.scan(text);
        self.flush();
        (self.buffer, self.statement) = outer;
    }
}

impl Psql<'_> {
    pub fn run_file(&mut self, path: &str) {
        let path = self.session.with_home(path);
        let folder = path[..path.rfind('/').map_or(0, |slash| slash + 1)].to_owned();
        let outer = std::mem::replace(&mut self.folder, folder);
        self.include(&path);
        self.folder = outer;
    }

    pub fn flush(&mut self) {
        self.session.send(&self.buffer);
        self.buffer.clear();
        self.statement = 0;
    }

    pub fn set(&mut self, name: &str, value: String) {
        let differs = self.conditions > 0 && self.variables.get(name).is_some_and(|old| *old != value);
        self.variables.insert(name.to_owned(), if differs { UNKNOWN.into() } else { value });
    }

    fn value(&self, name: &str) -> Option<String> {
        // psql fills these in with text from the server, which a query can choose.
        let is_open = self.variables_are_open || matches!(name, "LAST_ERROR_MESSAGE" | "DBNAME" | "USER");
        self.variables.get(name).cloned().or_else(|| is_open.then(|| UNKNOWN.into()))
    }

    /// The length of the `:name`, `:'name'` or `:"name"` that `text` starts with, and what it becomes.
    pub fn variable_at(&self, text: &str) -> Option<(usize, String)> {
        let quote = text[1..].chars().next().filter(|c| matches!(c, '\'' | '"'));
        let rest = &text[1 + usize::from(quote.is_some())..];
        let name = &rest[..rest.find(|c| !is_name_part(c)).unwrap_or(rest.len())];
        // `:2` is far more often the end of an array slice than a variable.
        if name.is_empty() || name.starts_with(|c: char| c.is_ascii_digit()) && !self.variables.contains_key(name) {
            return None;
        }
        let Some(quote) = quote else { return Some((1 + name.len(), self.value(name)?)) };
        let length = rest[name.len()..].starts_with(quote).then_some(3 + name.len())?;
        let value = self.value(name)?;
        Some(match quote {
            '"' => (length, format!("\"{}\"", value.replace('"', "\"\""))),
            // Whatever the value, it becomes one string, as a parameter would.
            _ if value.contains(UNKNOWN) => (length, " $1 ".to_owned()),
            _ if value.contains('\\') => (length, format!(" E{}", literal(&value.replace('\\', r"\\")))),
            _ => (length, literal(&value)),
        })
    }

    /// Adds SQL to the buffer and runs the commands in it. False if it ends within a quote or comment.
    fn scan(&mut self, mut rest: &str) -> bool {
        while let Some(first) = rest.chars().next() {
            let length = match first {
                '\\' if rest[1..].starts_with([';', ':']) => {
                    rest = &rest[1..];
                    Some(1)
                }
                '\\' => {
                    rest = self.meta_command(&rest[1..]);
                    continue;
                }
                ':' if rest.starts_with("::") => Some(2),
                ':' if let Some((length, value)) = self.variable_at(rest) => {
                    self.nested(value.len(), |psql| {
                        if !psql.scan(&value) {
                            psql.session.doubt("a variable leaves a quote or comment open");
                        }
                    });
                    rest = &rest[length..];
                    continue;
                }
                ';' => {
                    rest = self.end_statement(&rest[1..]);
                    continue;
                }
                _ => token_length(rest, first),
            };
            let (token, after) = rest.split_at(length.unwrap_or(rest.len()));
            self.buffer.push_str(token);
            if length.is_none() {
                return false;
            }
            // A statement starts after its leading comments.
            if self.buffer.len() - self.statement == token.len() && (token.starts_with("--") || first.is_whitespace()) {
                self.statement = self.buffer.len();
            }
            rest = after;
        }
        true
    }

    /// Skips the rows that follow `COPY … FROM stdin;` in a dump.
    fn end_statement<'t>(&mut self, rest: &'t str) -> &'t str {
        let statement = self.buffer[self.statement..].trim();
        let has_rows = statement.starts_with("COPY ") && statement.ends_with(" FROM stdin");
        self.buffer.push(';');
        self.statement = self.buffer.len();
        if has_rows && rest.starts_with(['\n', '\r']) {
            return rest.find("\n\\.").map_or("", |end| &rest[end + 3..]);
        }
        rest
    }
}

fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii()
}

/// The length of the SQL token that `text` starts with, or `None` if it never closes.
fn token_length(text: &str, first: char) -> Option<usize> {
    match first {
        '\'' | '"' => quoted_length(text, false),
        'e' | 'E' if text[1..].starts_with('\'') => Some(1 + quoted_length(&text[1..], true)?),
        '-' if text.starts_with("--") => Some(text.find(['\n', '\r']).unwrap_or(text.len())),
        '/' if text.starts_with("/*") => nested_comment_length(text),
        '$' => {
            let tag = text[1..].find(|c| !is_name_part(c)).map_or(text.len(), |length| length + 1);
            if !text[tag..].starts_with('$') || text[1..].starts_with(|c: char| c.is_ascii_digit()) {
                return Some(1);
            }
            let (opener, body) = text.split_at(tag + 1);
            Some(body.find(opener)? + 2 * opener.len())
        }
        _ if is_name_part(first) && !first.is_ascii_digit() => {
            Some(text.find(|c| !is_name_part(c) && c != '$').unwrap_or(text.len()))
        }
        _ => Some(1),
    }
}

fn nested_comment_length(text: &str) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        match text.as_bytes().get(at..at + 2)? {
            b"/*" => (at, depth) = (at + 2, depth + 1),
            b"*/" => (at, depth) = (at + 2, depth - 1),
            _ => at += 1,
        }
    }
    Some(at)
}
