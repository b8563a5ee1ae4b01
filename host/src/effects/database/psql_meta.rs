//! psql's backslash commands.

use super::psql::Psql;
use super::session::{Client, literal, quoted_length, split_line, split_word};
use crate::effects::AccessKind;
use crate::text::UNKNOWN;

/// A longer variable counts as unknown: `\set a :a:a` doubles it each time.
const MAX_VARIABLE_BYTES: usize = 1 << 16;

impl Psql<'_> {
    /// Runs the command that `text` starts with, after its backslash, and returns what follows it.
    pub fn meta_command<'t>(&mut self, text: &'t str) -> &'t str {
        let (name, rest) = text.split_at(text.find(|c: char| c.is_whitespace() || c == '\\').unwrap_or(text.len()));
        let sends = matches!(name, "g" | "gx" | "gset" | "gexec" | "gdesc" | "watch" | "crosstabview");
        // These commands end or may drop the SQL before them, so it must not be joined to the SQL after.
        if sends || matches!(name, "r" | "reset" | "if" | "elif" | "else" | "endif" | "parse" | "sendpipeline") {
            self.flush();
        }
        let has_output = matches!(name, "g" | "gx" | "o" | "out" | "w" | "write");
        let is_copy = name.eq_ignore_ascii_case("copy");
        if is_copy
            || matches!(name, "!" | "h" | "help" | "sf" | "sf+" | "sv" | "sv+")
            || has_output && rest.trim_start_matches([' ', '\t']).starts_with('|')
        {
            let (line, rest) = split_line(rest);
            match name {
                "!" => self.session.process.run_line(line.trim()),
                _ if is_copy => self.copy(line.trim()),
                _ if has_output => self.session.output(line.trim()),
                _ => {}
            }
            return rest;
        }
        let (arguments, rest) = self.meta_arguments(rest);
        self.run_meta(name, &arguments);
        rest.strip_prefix(r"\\").unwrap_or(rest)
    }

    fn run_meta(&mut self, name: &str, arguments: &[String]) {
        let argument = |index: usize| arguments.get(index).map_or("", String::as_str);
        // Scripts often end a command with a semicolon, which psql drops from a file's name.
        let file = argument(0).trim_end_matches(';');
        match name {
            "g" | "gx" => {
                let options = arguments.iter().position(|word| word.ends_with(')')).filter(|_| file.starts_with('('));
                let target = arguments[options.map_or(0, |last| last + 1)..].join(" ");
                self.session.output(target.trim_end_matches(';'));
            }
            "o" | "out" | "w" | "write" | "s" => self.session.output(file),
            "i" | "include" => self.run_file(file),
            "ir" | "include_relative" if file.starts_with(['/', '~']) => self.run_file(file),
            "ir" | "include_relative" => self.run_file(&format!("{}{file}", self.folder)),
            "cd" => self.session.process.change_directory(file),
            "set" | "getenv" | "prompt" if argument(0).contains(UNKNOWN) => self.forget_variables(),
            "set" if !arguments.is_empty() => self.set(argument(0), arguments[1..].concat()),
            "unset" if self.conditions == 0 => _ = self.variables.remove(argument(0)),
            "getenv" => {
                let value = self.session.process.variable(argument(1));
                self.set(argument(0), value.unwrap_or_else(|| UNKNOWN.into()));
            }
            "prompt" => self.set(arguments.last().map_or("", String::as_str), UNKNOWN.into()),
            "gset" => self.forget_variables(),
            "if" => self.conditions += 1,
            "endif" => self.conditions = self.conditions.saturating_sub(1),
            "encoding" if !arguments.is_empty() => {
                self.session.send(&format!("SET client_encoding = {}", literal(argument(0))));
            }
            "password" => self.session.send("ALTER USER CURRENT_USER PASSWORD ''"),
            "lo_import" => {
                self.session.touch(AccessKind::Read, file);
                self.session.send(&format!("SELECT lo_import({})", literal(file)));
            }
            "lo_unlink" => self.session.send(&format!("SELECT lo_unlink({})", literal(file))),
            "lo_export" => self.session.touch(AccessKind::Write, argument(1)),
            "gexec" => self.session.doubt(r"\gexec runs a query's results as SQL"),
            "e" | "edit" | "ef" | "ev" => self.session.doubt("it runs what an editor leaves"),
            _ if name.contains(UNKNOWN) => self.session.doubt("a backslash command is only known at run time"),
            _ => {}
        }
    }

    fn forget_variables(&mut self) {
        self.variables.clear();
        self.variables_are_open = true;
    }

    /// A command's arguments, which end at the line's end or the next backslash.
    fn meta_arguments<'t>(&mut self, mut rest: &'t str) -> (Vec<String>, &'t str) {
        let mut arguments = Vec::new();
        let mut word: Option<String> = None;
        while let Some(first) = rest.chars().next().filter(|c| !matches!(c, '\n' | '\\')) {
            let (length, part) = match first {
                '\'' | '"' | '`' => {
                    let (length, inner) = quoted_in_line(rest, first);
                    (length, self.unquote(first, inner))
                }
                ':' if let Some((length, value)) = self.variable_at(rest) => {
                    let mut part = UNKNOWN.to_string();
                    if value.len() + word.as_ref().map_or(0, String::len) < MAX_VARIABLE_BYTES {
                        self.nested(value.len(), |_| part = value);
                    }
                    (length, part)
                }
                _ => (first.len_utf8(), first.to_string()),
            };
            if first.is_whitespace() {
                arguments.extend(word.take());
            } else {
                word.get_or_insert_default().push_str(&part);
            }
            rest = &rest[length..];
        }
        arguments.extend(word);
        (arguments, rest)
    }

    fn unquote(&mut self, quote: char, inner: &str) -> String {
        match quote {
            '"' => format!("\"{inner}\""),
            '`' => {
                self.session.process.run_line(inner);
                UNKNOWN.into()
            }
            _ => {
                let mut text = String::new();
                let mut chars = inner.chars();
                while let Some(c) = chars.next() {
                    text.push(match (c, if matches!(c, '\\' | '\'') { chars.next() } else { None }) {
                        ('\\', Some('n')) => '\n',
                        ('\\', Some('r')) => '\r',
                        ('\\', Some('t' | 'f')) => '\t',
                        ('\\', Some('0'..='7' | 'x' | 'b')) => UNKNOWN,
                        (_, escaped) => escaped.unwrap_or(c),
                    });
                }
                text
            }
        }
    }

    /// `\copy` sends `COPY … FROM STDIN` or `TO STDOUT`, and handles the file itself.
    fn copy(&mut self, line: &str) {
        let Some(at) = direction_at(line) else { return self.session.send(&format!("COPY {line}")) };
        let is_import = line[at..].starts_with(['f', 'F']);
        let mut rest = line[at + if is_import { 4 } else { 2 }..].trim_start();
        let is_program = rest.get(..7).is_some_and(|word| word.eq_ignore_ascii_case("program"))
            && rest[7..].trim_start().starts_with('\'');
        if is_program {
            rest = rest[7..].trim_start();
        }
        let (target, options) = if rest.starts_with('\'') {
            let length = quoted_length(rest, false).unwrap_or(rest.len());
            (rest[1..length].strip_suffix('\'').unwrap_or_default().replace("''", "'"), &rest[length..])
        } else {
            let (word, options) = rest.split_at(split_word(rest).0.split(';').next().map_or(0, str::len));
            let is_stream = ["stdin", "stdout", "pstdin", "pstdout"].iter().any(|s| word.eq_ignore_ascii_case(s));
            (if is_stream { String::new() } else { word.to_owned() }, options)
        };
        match (is_program, is_import) {
            (true, true) => self.session.process.run_line(&target),
            (true, false) => self.session.pipe_to(&target),
            (false, true) => self.session.touch(AccessKind::Read, &target),
            (false, false) => self.session.touch(AccessKind::Write, &target),
        }
        let stream = if is_import { "FROM STDIN" } else { "TO STDOUT" };
        self.session.send(&format!("COPY {} {stream} {}", line[..at].trim_end(), options.trim_start()));
    }
}

/// The length of a quoted argument and the text within its quotes. None spans lines.
fn quoted_in_line(text: &str, quote: char) -> (usize, &str) {
    let mut chars = text.char_indices().skip(1).peekable();
    while let Some((at, c)) = chars.next() {
        match c {
            '\n' => return (at, &text[1..at]),
            '\\' if quote == '\'' => _ = chars.next_if(|(_, next)| *next != '\n'),
            '\'' if quote == '\'' && chars.next_if(|(_, next)| *next == '\'').is_some() => {}
            _ if c == quote => return (at + 1, &text[1..at]),
            _ => {}
        }
    }
    (text.len(), &text[1..])
}

/// Where the `from` or `to` of a `\copy` stands, outside quotes and parentheses.
fn direction_at(line: &str) -> Option<usize> {
    let (mut at, mut depth) = (0, 0);
    loop {
        let rest = &line[at..];
        at += match rest.chars().next()? {
            '\'' | '"' => quoted_length(rest, false)?,
            c if c.is_alphanumeric() || c == '_' => {
                let word = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
                if depth == 0 && (word.eq_ignore_ascii_case("from") || word.eq_ignore_ascii_case("to")) {
                    return Some(at);
                }
                word.len()
            }
            c => {
                depth += i64::from(c == '(') - i64::from(c == ')');
                c.len_utf8()
            }
        };
    }
}
