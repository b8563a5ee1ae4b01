//! Dropping or emptying databases and tables.

use denywins_sdk::sql::{self, Dialect, Lexing, Piece, Token};
use denywins_sdk::{Action, Command, Query, Verdict};

use crate::ASK_THE_USER;

pub fn judge_program(program: &str, command: &Command, in_project: Action) -> Verdict {
    let has = |wanted: &[&str]| {
        command.operands().iter().any(|word| wanted.iter().any(|wanted| word.eq_ignore_ascii_case(wanted)))
    };
    let drops = |code: &String| code.contains(".dropDatabase(") || code.contains(".drop(");
    let action = match program {
        "dropdb" => Action::Deny,
        "mysqladmin" | "mariadb-admin" if has(&["drop"]) => Action::Deny,
        "redis-cli" | "valkey-cli" if has(&["flushall", "flushdb"]) => Action::Deny,
        "mongo" | "mongosh" if command.arguments().iter().chain(&command.stdin()).any(drops) => Action::Deny,
        // These rebuild the project's own database, which a person may well have asked for.
        "prisma" | "supabase" if has(&["reset"]) || command.has_option("--force-reset") => in_project,
        "rails" | "rake" if has(&["db:drop", "db:drop:all", "db:reset", "db:purge", "db:truncate_all"]) => in_project,
        _ => return Verdict::Pass,
    };
    if command.has_any_option(&["--help", "--version"]) {
        return Verdict::Pass;
    }
    action.because(format!("`{}` would drop or empty a database.", command.shown())).instead(ASK_THE_USER)
}

pub fn judge_query(query: &Query) -> Verdict {
    let text = query.text();
    let lowered = text.to_ascii_lowercase();
    if query.is_in_memory() || !["drop", "truncate", "delete"].iter().any(|word| lowered.contains(word)) {
        return Verdict::Pass;
    }
    // Where the dialect is not known, the text must be harmless however its quotes are read.
    let named = query.dialect().and_then(|name| Dialect::named(&name));
    let dialects = named.as_ref().map_or(&Dialect::ALL[..], std::slice::from_ref);
    let worst = dialects.iter().filter_map(|dialect| worst_loss(&lowered, Lexing::usual(*dialect), 0)).max();
    worst.map_or(Verdict::Pass, |(action, what)| {
        action.because(format!("The SQL sent by `{}` would {what}.", query.origin())).instead(ASK_THE_USER)
    })
}

/// The verdict that a loss calls for, and what is lost.
type Loss = (Action, &'static str);

const EVERY_ROW: Loss = (Action::Ask, "delete every row of a table");
/// How deep code may stand in the strings of other code.
const MAX_QUOTING: usize = 3;

/// `sql` is in lower case. It may be megabytes, so only the last few words are kept.
fn worst_loss(sql: &str, lexing: Lexing, quoting: usize) -> Option<Loss> {
    let mut scan = Scan { lexing, quoting, last: [";"; 2], depth: 0, unfiltered: None, is_block: false, worst: None };
    scan.read(sql);
    scan.take(";");
    scan.worst
}

struct Scan<'s> {
    lexing: Lexing,
    quoting: usize,
    last: [&'s str; 2],
    /// How many parentheses are open.
    depth: usize,
    /// The depth of a `DELETE` that has had no filter so far.
    unfiltered: Option<usize>,
    /// The statement is a `DO`, whose string is code that runs.
    is_block: bool,
    worst: Option<Loss>,
}

impl<'s> Scan<'s> {
    fn read(&mut self, sql: &'s str) {
        for (piece, spelling) in sql::pieces(sql, self.lexing) {
            match piece {
                Piece::Blank => {}
                Piece::CodeComment(code) => self.read(code),
                Piece::Token(Token::Text(code)) => {
                    if (self.is_block || self.last[1] == "execute") && self.quoting < MAX_QUOTING {
                        self.worst = self.worst.max(worst_loss(&code, self.lexing, self.quoting + 1));
                    }
                    self.take("'");
                }
                Piece::Token(_) => self.take(spelling),
            }
        }
    }

    fn take(&mut self, word: &'s str) {
        let [before, verb] = self.last;
        let opens = matches!(before, ";" | "begin" | "then" | "else" | "loop");
        let loss = match (verb, word) {
            ("drop", "database" | "schema" | "owned") if opens => Some((Action::Deny, "drop a database or a schema")),
            ("drop", "table" | "tables") if opens => Some((Action::Deny, "drop a table")),
            ("truncate", _) if opens && !matches!(word, "(" | ";") => Some((Action::Deny, "truncate a table")),
            // A `DELETE` after a parenthesis is part of a `WITH`, or the statement that follows one.
            ("delete", "from") if opens || matches!(before, "(" | ")") => {
                self.unfiltered.replace(self.depth).map(|_| EVERY_ROW)
            }
            (_, "where" | "limit" | "using" | "join") => {
                self.unfiltered.take_if(|depth| *depth == self.depth).and(None)
            }
            (_, ")") => self.unfiltered.take_if(|depth| *depth == self.depth).map(|_| EVERY_ROW),
            (_, ";") => self.unfiltered.take().map(|_| EVERY_ROW),
            _ => None,
        };
        self.worst = self.worst.max(loss);
        match word {
            "(" => self.depth += 1,
            ")" => self.depth = self.depth.saturating_sub(1),
            ";" => (self.depth, self.is_block) = (0, false),
            "do" if verb == ";" => self.is_block = true,
            _ => {}
        }
        self.last = [verb, word];
    }
}
