//! The sqlite3 shell: options, dot commands, and where a statement ends.

use super::session::{Client, Session, literal, split_line, split_word};
use super::statements::{sqlite_file, sqlite_file_effects};
use crate::effects::process::{Process, Touch};
use crate::effects::{AccessKind, Dialect};
use crate::syntax::options::Arguments;
use crate::syntax::sql::{self, Lexing, Piece};
use crate::text::{self, UNKNOWN};

/// The dot commands that do more than to print, each with the shortest prefix that selects it.
const ACTING: &[(&str, usize)] = &[
    ("archive", 2),
    ("backup", 3),
    ("cd", 2),
    ("clone", 2),
    ("import", 1),
    ("load", 2),
    ("log", 3),
    ("once", 2),
    ("open", 2),
    ("output", 1),
    ("parameter", 3),
    ("read", 3),
    ("restore", 3),
    ("save", 3),
    ("shell", 2),
    ("system", 2),
    ("trace", 2),
];

/// The dot commands that only print, or change how results are printed.
const PRINTING: &str = "auth bail binary changes columns connection crlf crnl databases dbconfig dbinfo dbtotxt dump \
    echo eqp excel exit expert explain fullschema headers help highlight indexes indices intck limits lint maxrows \
    maxwidth mode nullvalue print progress prompt quit recover rows scanstats schema separator sha3sum show stats \
    tables timeout timer version vfsinfo vfslist vfsname width www";

struct Sqlite<'a> {
    session: Session<'a>,
    /// The open database's name.
    database: String,
    read_only: bool,
}

pub(super) fn read(process: &mut dyn Process, words: &[String], dialect: Option<Dialect>) {
    let mut shell = Sqlite { session: Session::new(process, dialect), database: String::new(), read_only: false };
    let (mut operands, mut startup, mut commands) = (Vec::new(), Vec::new(), Vec::new());
    let mut words = words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        // No option holds a space, but SQL that starts with a comment does.
        let Some(option) = word.strip_prefix('-').filter(|option| !option.contains(char::is_whitespace)) else {
            operands.push(word);
            continue;
        };
        match option.strip_prefix('-').unwrap_or(option) {
            "" => operands.extend(words.by_ref()),
            "version" | "help" => return,
            "readonly" => shell.read_only = true,
            "cmd" => startup.extend(words.next().map(str::to_owned)),
            "init" => startup.extend(words.next().map(|path| format!(".read '{path}'"))),
            "c" | "s" => commands.extend(words.next().map(str::to_owned)),
            "f" => commands.extend(words.next().map(|path| format!(".read '{path}'"))),
            "separator" | "newline" | "nullvalue" | "vfs" | "mmap" | "maxsize" | "heap" | "nonce" | "escape"
            | "key" => {
                words.next();
            }
            "lookaside" | "pagecache" => _ = words.nth(1),
            archive if archive.starts_with('A') => {
                let rest: Vec<&str> = words.by_ref().collect();
                commands.push(format!(".archive {} {}", &archive[1..], rest.join(" ")));
            }
            _ => {}
        }
    }
    shell.open(operands.first().copied().unwrap_or_default());
    commands.extend(operands.iter().skip(1).map(|&command| command.to_owned()));
    for command in startup.iter().chain(&commands) {
        match command.strip_prefix('.') {
            Some(line) => shell.dot_command(line),
            None => shell.send(command),
        }
    }
    if commands.is_empty() {
        shell.read_stdin();
    }
    shell.close();
}

pub(super) fn read_litecli(process: &mut dyn Process, words: &[String]) {
    let session = Session::new(process, Some(Dialect::Sqlite));
    let mut shell = Sqlite { session, database: String::new(), read_only: false };
    let parsed = Arguments::parse(words, "-e --execute -D --database -R --prompt -l --logfile");
    parsed.values("-D --database").chain(parsed.operands.iter().copied()).for_each(|name| shell.open(name));
    match parsed.value("-e --execute") {
        Some(text) => shell.script(text),
        None => shell.read_stdin(),
    }
    shell.close();
}

impl<'a> Client<'a> for Sqlite<'a> {
    fn session(&mut self) -> &mut Session<'a> {
        &mut self.session
    }

    fn script(&mut self, text: &str) {
        // `text[start..at]` is SQL that is not yet reported.
        let (mut start, mut at, mut within_statement) = (0, 0, false);
        while at < text.len() {
            let line = split_line(&text[at..]).0;
            let is_command = !within_statement && line.starts_with(['.', '#']);
            if is_command || line.trim() == "/" || line.trim().eq_ignore_ascii_case("go") {
                self.send(&text[start..at]);
                if let Some(command) = line.strip_prefix('.') {
                    self.dot_command(command);
                } else if line.contains(UNKNOWN) {
                    self.session.doubt("a line of its script is only known at run time");
                }
                at += line.len();
                (start, within_statement) = (at, false);
            }
            for (piece, spelling) in sql::pieces(&text[at..], Lexing::usual(Dialect::Sqlite)) {
                at += spelling.len();
                if spelling == "\n" {
                    break;
                }
                if piece != Piece::Blank {
                    within_statement = spelling != ";";
                }
            }
        }
        self.send(&text[start..]);
    }
}

impl Sqlite<'_> {
    fn open(&mut self, name: &str) {
        name.clone_into(&mut self.database);
        self.session.is_in_memory = sqlite_file(name).is_none();
        if let Some(path) = sqlite_file(name) {
            self.session.touch(AccessKind::Read, path);
        }
    }

    /// SQL that is not known may change the database's file.
    fn close(&mut self) {
        if self.session.in_doubt {
            self.change_file();
        }
    }

    fn change_file(&mut self) {
        if let Some(path) = sqlite_file(&self.database).filter(|_| !self.read_only) {
            self.session.touch(AccessKind::Write, path);
        }
    }

    fn send(&mut self, sql: &str) {
        self.session.send(sql);
        sqlite_file_effects(self.session.process, if self.read_only { "" } else { &self.database }, sql);
    }

    fn dot_command(&mut self, line: &str) {
        let (typed, rest) = split_word(line);
        let typed = typed.trim_matches(['\'', '"']);
        let words = dot_arguments(rest);
        let has = |flag: &str| words.iter().any(|word| word.starts_with('-') && word.trim_start_matches('-') == flag);
        let operands: Vec<&str> = words.iter().map(String::as_str).filter(|word| !word.starts_with('-')).collect();
        let last = operands.last().copied().unwrap_or_default();
        let acting = ACTING.iter().find(|(name, shortest)| typed.len() >= *shortest && name.starts_with(typed));
        match acting.map_or("", |(name, _)| name) {
            "read" if last.starts_with('|') => {
                self.session.process.run_line(&last[1..]);
                self.session.doubt(".read runs a command's output as SQL");
            }
            "read" => self.include(last),
            "cd" => self.session.process.change_directory(last),
            "shell" | "system" => {
                let quoted = |word: &String| if word.contains(' ') { format!("\"{word}\"") } else { word.clone() };
                self.session.process.run_line(&words.iter().map(quoted).collect::<Vec<_>>().join(" "));
            }
            "once" | "output" | "log" | "trace" if !matches!(last, "stdout" | "stderr" | "on" | "off") => {
                self.session.output(&operands.join(" "));
            }
            "open" => {
                self.close();
                self.open(last);
                self.read_only = has("readonly");
                if has("new") {
                    self.session.doubt(".open --new empties a database");
                }
            }
            // They replace whatever database is at the path.
            "backup" | "save" | "clone" => self.send(&format!("VACUUM INTO {}", literal(last))),
            "restore" => {
                self.session.touch(AccessKind::Read, last);
                self.session.doubt(".restore replaces the whole database");
            }
            "import" => {
                match operands.iter().rev().nth(1).copied().unwrap_or_default() {
                    command if command.starts_with('|') => self.session.process.run_line(&command[1..]),
                    file => self.session.touch(AccessKind::Read, file),
                }
                self.send(&format!("INSERT INTO \"{}\" VALUES (?)", last.replace('"', "\"\"")));
            }
            "load" => self.send(&format!("SELECT load_extension({})", literal(last))),
            // The shell evaluates the value as SQL, and takes it for text if that fails.
            "parameter" if operands.first() == Some(&"set") && last.contains(['(', ';', UNKNOWN]) => {
                self.send(&format!("SELECT {last}"));
            }
            "archive" => self.archive(words.first().map_or("", String::as_str)),
            "" if !PRINTING.split(' ').any(|name| name.starts_with(typed.trim_end_matches(';'))) => {
                self.session.doubt(&format!("what .{} does is not known", text::line(typed, 40)));
            }
            _ => {}
        }
    }

    fn archive(&mut self, action: &str) {
        let is = |long: &str, letter: char| action == long || !action.starts_with("--") && action.contains(letter);
        if is("--extract", 'x') {
            self.session.process.touch(Touch::new(AccessKind::Write, format!("./{UNKNOWN}")));
        } else if !is("--list", 't') {
            self.session.doubt(".archive stores files in the database");
        }
    }
}

/// Words are split at spaces, unless they start with a quote.
fn dot_arguments(mut rest: &str) -> Vec<String> {
    let mut words = Vec::new();
    while let Some(first) = rest.chars().next() {
        let (word, after) = match first {
            '\'' | '"' => rest[1..].split_once(first).unwrap_or((&rest[1..], "")),
            _ => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
        };
        // Double quotes take C escapes, which could spell anything.
        words.push(if first == '"' && word.contains('\\') {
            word.replace('\\', &UNKNOWN.to_string())
        } else {
            word.to_owned()
        });
        rest = after.trim_start();
    }
    words
}
