//! The mysql and mariadb clients: options, delimiters, comments and their own commands.

use super::session::{Client, Session, literal, quoted_length, split_line, split_word};
use crate::effects::process::Process;
use crate::effects::{AccessKind, Dialect};
use crate::text::UNKNOWN;

/// The client's commands: the name, the letter after a backslash, and whether it takes an argument.
const COMMANDS: &[(&str, char, bool)] = &[
    ("?", '?', true),
    ("charset", 'C', true),
    ("clear", 'c', false),
    ("connect", 'r', true),
    ("delimiter", 'd', true),
    ("edit", 'e', false),
    ("ego", 'G', false),
    ("exit", 'q', false),
    ("go", 'g', false),
    ("help", 'h', true),
    ("nopager", 'n', false),
    ("notee", 't', false),
    ("nowarning", 'w', false),
    ("pager", 'P', true),
    ("print", 'p', false),
    ("prompt", 'R', true),
    ("quit", 'q', false),
    ("rehash", '#', false),
    ("resetconnection", 'x', false),
    ("sandbox", '-', false),
    ("source", '.', true),
    ("status", 's', false),
    ("system", '!', true),
    ("tee", 'T', true),
    ("use", 'u', true),
    ("warnings", 'W', false),
];

/// The client keeps no more of a delimiter.
const MAX_DELIMITER_CHARS: usize = 15;

struct Mysql<'a> {
    session: Session<'a>,
    /// The statement so far, without leading space or comments.
    buffer: String,
    delimiter: String,
    /// `--named-commands`: a command's name counts within a statement too.
    names_anywhere: bool,
}

pub(super) fn read(process: &mut dyn Process, words: &[String]) {
    let session = Session::new(process, Some(Dialect::Mysql));
    let mut client = Mysql { session, buffer: String::new(), delimiter: ";".to_owned(), names_anywhere: false };
    let mut executed = Vec::new();
    let mut reads_stdin = true;
    let words: Vec<_> = words.iter().map(|word| plainly_spelt(word)).collect();
    for option in super::parse("mysql", &words).options() {
        match (option.name.as_str(), option.value.unwrap_or_default()) {
            ("--execute", text) => executed.push(text),
            ("--init-command" | "--init-command-add", sql) => client.session.send(sql),
            ("--delimiter", delimiter) => client.run('d', delimiter),
            ("--tee", path) => client.run('T', path),
            ("--named-commands", _) => client.names_anywhere = true,
            ("--version" | "--help" | "-I", _) => reads_stdin = false,
            _ => {}
        }
    }
    if !executed.is_empty() {
        // The client joins them with spaces.
        client.script(&executed.join(" "));
    } else if reads_stdin {
        client.read_stdin();
    }
}

/// In a long option, the client takes any letter case, `_` for `-`, and the prefix `loose-`.
fn plainly_spelt(word: &str) -> String {
    let (name, value) = word.split_at(word.find('=').unwrap_or(word.len()));
    if !name.starts_with("--") || name.contains(char::is_whitespace) {
        return word.to_owned();
    }
    name.to_ascii_lowercase().replace('_', "-").replacen("--loose-", "--", 1) + value
}

impl<'a> Client<'a> for Mysql<'a> {
    fn session(&mut self) -> &mut Session<'a> {
        &mut self.session
    }

    fn script(&mut self, mut rest: &str) {
        let mut starts_line = true;
        while let Some(first) = rest.chars().next() {
            if starts_line && (self.buffer.is_empty() || self.names_anywhere) {
                let (line, after) = split_line(rest);
                if let Some((letter, argument)) = named_command(line)
                    && (letter == 'd' || !line.contains(&self.delimiter) && !line.contains(r"\g"))
                {
                    self.run(letter, argument);
                    (rest, starts_line) = (after, false);
                    continue;
                }
            }
            starts_line = first == '\n';
            rest = self.step(rest, first);
        }
        self.end_statement();
    }
}

impl Mysql<'_> {
    /// Reads one token and returns what follows it.
    fn step<'t>(&mut self, text: &'t str, first: char) -> &'t str {
        if first == '\\' {
            return self.short_command(text);
        }
        if let Some(rest) = text.strip_prefix(&self.delimiter) {
            self.end_statement();
            return rest;
        }
        if let Some(length) = self.comment_length(text) {
            // Text that is only known at run time could end the comment.
            self.push(if text[..length].contains(UNKNOWN) { &text[..length] } else { " " });
            return &text[length..];
        }
        let length = match first {
            '\'' | '"' | '`' => quoted_length(text, first != '`').unwrap_or(text.len()),
            _ => first.len_utf8(),
        };
        self.push(&text[..length]);
        &text[length..]
    }

    fn push(&mut self, token: &str) {
        self.buffer.push_str(if self.buffer.is_empty() { token.trim_start() } else { token });
    }

    fn comment_length(&self, text: &str) -> Option<usize> {
        let dashes = text.strip_prefix("--");
        if text.starts_with('#')
            || dashes.is_some_and(|rest| {
                self.buffer.is_empty() || rest.chars().next().is_none_or(|c| c.is_ascii_whitespace())
            })
        {
            return Some(split_line(text).0.len());
        }
        // The server runs what stands in `/*! … */` and `/*M! … */`.
        let body = text.strip_prefix("/*").filter(|body| !body.starts_with('!') && !body.starts_with("M!"))?;
        Some(body.find("*/").map_or(text.len(), |end| end + 4))
    }

    fn short_command<'t>(&mut self, text: &'t str) -> &'t str {
        let Some(letter) = text[1..].chars().next() else { return "" };
        let (command, rest) = text.split_at(1 + letter.len_utf8());
        match COMMANDS.iter().find(|(_, short, _)| *short == letter) {
            Some((_, _, true)) => {
                let ends = |at: &usize| rest[*at..].starts_with('\n') || rest[*at..].starts_with(&self.delimiter);
                let end = rest.char_indices().map(|(at, _)| at).find(ends).unwrap_or(rest.len());
                // A shell gets the whole line, and the client still goes on after the delimiter.
                let is_whole_line = matches!(letter, '!' | 'd');
                let argument = if is_whole_line { split_line(rest).0 } else { &rest[..end] };
                let after = rest[end..].strip_prefix(&self.delimiter).unwrap_or(&rest[end..]);
                if is_whole_line && split_line(after).0.contains('\\') {
                    self.session.doubt("several of the client's commands share a line");
                    self.run(letter, argument.trim());
                    return split_line(after).1;
                }
                self.run(letter, argument.trim());
                return after;
            }
            Some(_) => self.run(letter, ""),
            None => self.push(command),
        }
        rest
    }

    fn end_statement(&mut self) {
        let statement = std::mem::take(&mut self.buffer);
        match named_command(&statement) {
            Some((letter, argument)) => self.run(letter, argument),
            None => self.session.send(&statement),
        }
    }

    fn run(&mut self, letter: char, argument: &str) {
        let unquoted = argument.trim_matches(['\'', '"', '`']);
        match letter {
            'g' | 'G' => {
                let statement = std::mem::take(&mut self.buffer);
                self.session.send(&statement);
            }
            'c' => self.buffer.clear(),
            '.' => {
                let outer = std::mem::take(&mut self.buffer);
                self.include(&self.session.with_home(unquoted));
                self.buffer = outer;
            }
            '!' => self.session.process.run_line(argument),
            'P' if !argument.is_empty() => self.session.pipe_to(argument),
            'T' => self.session.touch(AccessKind::Write, unquoted),
            'C' => self.session.send(&format!("SET NAMES {}", literal(unquoted))),
            'e' => self.session.doubt("it runs what an editor leaves"),
            'd' if argument.contains(UNKNOWN) => self.session.doubt("the delimiter is only known at run time"),
            'd' => {
                let word = split_word(argument).0.trim_matches(['\'', '"', '`']);
                if !word.is_empty() && !word.contains('\\') {
                    self.delimiter = word.chars().take(MAX_DELIMITER_CHARS).collect();
                }
            }
            _ => {}
        }
    }
}

/// The letter and argument of the client's command that `text` spells by name.
fn named_command(text: &str) -> Option<(char, &str)> {
    let (word, argument) = split_word(text);
    let (_, letter, has_argument) = COMMANDS.iter().find(|(name, ..)| name.eq_ignore_ascii_case(word))?;
    // Under another delimiter `use a; DROP …` is one statement, which some clients send whole.
    let hides_more = !matches!(letter, 'd' | '!' | 'P') && argument.trim_end_matches(';').contains([';', '\n']);
    ((*has_argument || argument.is_empty()) && !hides_more).then_some((*letter, argument))
}
