//! Finds the statements that destroy data. The text may be megabytes, so it is read once and little of it is kept.

use denywins_sdk::sql::{self, Lexing, Piece, Token};

/// From the least to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    UpdatesAll,
    DeletesAll,
    Truncates,
    DropsTable,
    DropsDatabase,
}

/// How deep code may stand in the strings of other code.
const MAX_QUOTING: usize = 3;
/// How many words of a statement are kept. Those of a longer one that names tables cannot all be checked.
const KEPT_WORDS: usize = 40;
const MAX_TEMPORARY_TABLES: usize = 100;
/// Words around the names of the tables that a statement works on.
const FILLERS: [&str; 10] = ["table", "tables", "if", "not", "exists", "only", "from", "cascade", "restrict", ","];

/// `sql` is in lower case.
pub fn worst_harm(sql: &str, lexing: Lexing) -> Option<Harm> {
    quoted_harm(sql, lexing, 0)
}

fn quoted_harm(sql: &str, lexing: Lexing, quoting: usize) -> Option<Harm> {
    let mut scan = Scan { last: [";"; 4], ..Scan::default() };
    scan.read(sql, lexing, quoting);
    scan.take(";");
    scan.worst
}

#[derive(Default)]
struct Scan<'s> {
    last: [&'s str; 4],
    /// The start of the present statement.
    words: Vec<&'s str>,
    /// How many parentheses are open.
    depth: usize,
    /// A `DELETE` or an `UPDATE`, with its depth and whether it has had a filter so far.
    rows: Option<(Harm, usize, bool)>,
    /// What the present statement does to the tables that it names.
    pending: Option<Harm>,
    /// The statements of a trigger's body do not run now.
    is_in_trigger: bool,
    /// The tables that the text has made for this session alone.
    temporary: Vec<&'s str>,
    worst: Option<Harm>,
}

impl<'s> Scan<'s> {
    fn read(&mut self, sql: &'s str, lexing: Lexing, quoting: usize) {
        for (piece, spelling) in sql::pieces(sql, lexing) {
            match piece {
                Piece::Blank => {}
                Piece::CodeComment(code) => self.read(code, lexing, quoting),
                Piece::Token(Token::Text(code)) => {
                    if (self.words.first() == Some(&"do") || self.last[3] == "execute") && quoting < MAX_QUOTING {
                        self.worst = self.worst.max(quoted_harm(&code, lexing, quoting + 1));
                    }
                    self.take("'");
                }
                Piece::Token(_) => self.take(spelling),
            }
        }
    }

    fn take(&mut self, word: &'s str) {
        let [.., before, verb] = self.last;
        let opens = matches!(before, ";" | "begin" | "then" | "else" | "loop");
        // After a parenthesis, it is part of a `WITH`, or the statement that follows one.
        let may_open = (opens || matches!(before, "(" | ")")) && !self.is_in_trigger;
        let is_own_depth = self.rows.is_some_and(|(_, depth, _)| depth == self.depth);
        match (verb, word) {
            ("drop", "database" | "schema" | "owned") if opens => self.worst = Some(Harm::DropsDatabase),
            ("drop", "table" | "tables") if opens => self.pending = self.pending.max(Some(Harm::DropsTable)),
            ("truncate", _) if opens && !matches!(word, "(" | ";") => {
                self.pending = self.pending.max(Some(Harm::Truncates))
            }
            ("delete", "from") if may_open => self.start_rows(Harm::DeletesAll),
            ("update", _) if may_open && !matches!(word, "set" | "(" | ")" | "," | ";") => {
                self.start_rows(Harm::UpdatesAll)
            }
            (_, "where" | "limit" | "using" | "join") if is_own_depth => {
                self.rows.iter_mut().for_each(|rows| rows.2 = true)
            }
            (_, ")" | "returning") if is_own_depth => self.end_rows(),
            ("end", ";") => self.is_in_trigger = false,
            (_, "begin") if self.words.first() == Some(&"create") && self.words.contains(&"trigger") => {
                self.is_in_trigger = true
            }
            _ => {}
        }
        match word {
            "(" => self.depth += 1,
            ")" => self.depth = self.depth.saturating_sub(1),
            ";" => self.end_statement(),
            _ => {}
        }
        if word != ";" && self.words.len() < KEPT_WORDS {
            self.words.push(word);
        }
        self.last = [self.last[1], before, verb, word];
    }

    fn start_rows(&mut self, harm: Harm) {
        self.end_rows();
        self.rows = Some((harm, self.depth, false));
    }

    fn end_rows(&mut self) {
        let is_always_true = matches!(self.last, [.., "where", "true" | "1"] | ["where", "1", "=", "1"]);
        let unfiltered = self.rows.take().filter(|(.., is_filtered)| !is_filtered || is_always_true);
        self.pending = self.pending.max(unfiltered.map(|(harm, ..)| harm));
    }

    fn end_statement(&mut self) {
        self.end_rows();
        if self.pending.is_some() && !self.names_only_temporary_tables() {
            self.worst = self.worst.max(self.pending);
        }
        match self.words.as_slice() {
            // Such a table is gone with its transaction, and its name then means another.
            ["create", ..]
                if self.last[2..] == ["commit", "drop"]
                    || self.words.windows(2).any(|pair| pair == ["commit", "drop"]) => {}
            ["create", "temp" | "temporary", "table", rest @ ..] if self.temporary.len() < MAX_TEMPORARY_TABLES => {
                self.temporary.extend(rest.iter().find(|word| !FILLERS.contains(word)))
            }
            ["drop", names @ ..] => self.temporary.retain(|table| !names.contains(table)),
            ["rollback" | "abort" | "discard" | "alter" | "rename" | "use" | "set" | "do", ..] => {
                self.temporary.clear()
            }
            _ => {}
        }
        (self.depth, self.pending) = (0, None);
        self.words.clear();
    }

    fn names_only_temporary_tables(&self) -> bool {
        let ["drop" | "truncate" | "delete" | "update", rest @ ..] = self.words.as_slice() else { return false };
        let end = rest.iter().position(|word| matches!(*word, "set" | "where" | "returning"));
        let mut names =
            rest[..end.unwrap_or(rest.len())].iter().copied().filter(|word| !FILLERS.contains(word)).peekable();
        let is_whole = names.peek().is_some() && (end.is_some() || self.words.len() < KEPT_WORDS);
        while let Some(name) = names.next() {
            let is_temporary = match names.next_if_eq(&".") {
                Some(_) => name == "pg_temp" && names.next().is_some(),
                None => self.temporary.contains(&name),
            };
            if !is_temporary {
                return false;
            }
        }
        is_whole
    }
}
