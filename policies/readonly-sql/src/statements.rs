//! The statements that are known to read. Any other is refused.

use crate::effort::Effort;
use crate::reading::{Fault, check_statement};
use crate::{grammar, is_one_of, settings};
use denywins_sdk::sql::Dialect::Postgres;
use denywins_sdk::sql::{Lexing, Statements, Token, after_group, bare};

/// How deep statements may wrap one another, as `EXPLAIN` and `PREPARE` do.
const MAX_WRAPPING: usize = 4;
const MAX_PREPARED: usize = 100;

/// Statements that change something. The forms of them that only read are accepted before this list is used.
const CHANGING: &str = "abort alter analyse analyze backup begin binlog cache call case change check checkpoint clone \
    cluster comment commit copy create declare delete do drop end execute export flush for grant if import \
    insert install kill load lock loop merge notify optimize prepare purge reassign refresh reindex release rename \
    repair repeat replace reset restart restore revoke rollback security shutdown start stop truncate uninstall \
    update upsert vacuum while xa";

const TRANSACTION_WORDS: &str = ", and chain committed consistent deferrable deferred exclusive immediate isolation \
    level no not only read release repeatable serializable snapshot transaction uncommitted with work";

const EXPLAIN_WORDS: &str = "= analyse analyze extended format json partitions plan query traditional tree verbose";

pub struct Checker<'a> {
    pub lexing: Lexing,
    pub must_parse: bool,
    pub prepared: &'a mut Vec<String>,
    pub effort: &'a mut Effort,
    pub depth: usize,
}

pub fn changes<T>(why: impl Into<String>) -> Result<T, Fault> {
    Err(Fault::Changes(why.into()))
}

impl Checker<'_> {
    pub fn statement(&mut self, tokens: &[Token]) -> Result<(), Fault> {
        if self.depth > MAX_WRAPPING {
            return changes("it wraps too many statements in one another");
        }
        self.depth += 1;
        let checked = self.by_first_word(tokens);
        self.depth -= 1;
        checked
    }

    /// SQL that stands in a string. One with backslashes could spell anything.
    pub fn quoted_sql(&mut self, sql: &str) -> Result<(), Fault> {
        if sql.contains('\\') {
            return changes("it runs a string with escapes as SQL");
        }
        Statements::new(sql, self.lexing).try_for_each(|statement| check_statement(&statement, self))
    }

    fn by_first_word(&mut self, tokens: &[Token]) -> Result<(), Fault> {
        let (first, second) = (bare(tokens, 0), bare(tokens, 1));
        let rest = tokens.get(1..).unwrap_or_default();
        let only = |words: &str| rest.iter().all(|token| is_one_of(token.bare(), words));
        let find = |word: &str| tokens.iter().position(|token| token.bare() == word);
        match first {
            "select" | "with" | "values" | "table" | "from" | "(" => self.query(tokens),
            "explain" | "describe" | "desc" | "summarize" => self.explain(tokens),
            // MariaDB's form of EXPLAIN ANALYZE. Elsewhere, ANALYZE stores statistics.
            "analyze" if is_one_of(second, "select format with update delete") => self
                .statement(&rest[rest.iter().take_while(|token| is_one_of(token.bare(), "format = json")).count()..]),
            "show" | "use" | "help" | "fetch" | "move" | "close" | "deallocate" | "discard" | "listen" | "unlisten"
            | "savepoint" | "detach" | "checksum" | "unlock" | "attach" | "handler" => self.expressions(rest),
            "check" if second == "table" => Ok(()),
            "begin" | "start" | "commit" | "end" | "abort" | "rollback"
                if only(TRANSACTION_WORDS) && (first != "start" || second == "transaction") =>
            {
                Ok(())
            }
            "rollback" if find("to").is_some_and(|to| to <= 2) && tokens.len() <= 5 => Ok(()),
            "release" if tokens.len() <= 3 => Ok(()),
            "set"
                if second == "statement"
                    && let Some(at) = find("for") =>
            {
                settings::check_set(&tokens[2..at])?;
                self.expressions(&tokens[2..at])?;
                self.statement(&tokens[at + 1..])
            }
            "set" => settings::check_set(rest).and_then(|()| self.expressions(rest)),
            "reset" => settings::check_reset(rest),
            "pragma" => settings::check_pragma(rest),
            "declare" if let Some(at) = find("for").filter(|at| find("cursor").is_some_and(|cursor| cursor < *at)) => {
                self.query(&tokens[at + 1..])
            }
            "prepare" if second != "transaction" => self.prepare(rest, find("as")),
            "execute" => self.execute(rest),
            "drop" if second == "prepare" => Ok(()),
            "copy" => self.copy(rest),
            // A temporary copy of a result lasts as long as the connection and is nobody else's.
            "create" if is_one_of(second, "temp temporary") && is_one_of(bare(tokens, 2), "table view") => {
                match find("as").filter(|at| tokens[3..*at].iter().all(|token| token.name().is_some())) {
                    Some(at) => self.query(&tokens[at + 1..]),
                    None => {
                        changes("a temporary table counts as a read only in the form CREATE TEMP TABLE … AS SELECT")
                    }
                }
            }
            _ if is_one_of(first, CHANGING) => changes(format!("{} is not a read", first.to_ascii_uppercase())),
            // A label starts one of MariaDB's compound statements.
            _ if second == ":" => changes("it starts a block of statements"),
            _ => Err(Fault::Unreadable("it starts as no known statement does".into())),
        }
    }

    fn query(&mut self, tokens: &[Token]) -> Result<(), Fault> {
        if !is_one_of(bare(tokens, 0), "select with values table from (") {
            return changes("what it runs is not a query");
        }
        self.expressions(tokens)?;
        if self.must_parse { grammar::check_query(tokens, self.lexing.dialect, self.effort) } else { Ok(()) }
    }

    /// Looks for the writes that can stand within a read.
    fn expressions(&mut self, tokens: &[Token]) -> Result<(), Fault> {
        for (at, token) in tokens.iter().enumerate() {
            let before = |steps: usize| at.checked_sub(steps).map_or("", |index| bare(tokens, index));
            let next = tokens.get(at + 1);
            match token.bare() {
                "into" if is_one_of(before(1), "insert merge replace") => {
                    return changes("it holds an INSERT or MERGE");
                }
                "into" if matches!(next, Some(Token::Variable(_))) || bare(tokens, at + 1) == "@" => {}
                "into" if is_one_of(bare(tokens, at + 1), "outfile dumpfile") => return changes("it writes a file"),
                "into" => return changes("INTO stores its result"),
                "update" if before(1) == "for" || (before(3), before(2), before(1)) == ("for", "no", "key") => {}
                word @ ("update" | "delete")
                    if next.and_then(Token::name).is_some() && !is_one_of(before(1), "select , where and or by") =>
                {
                    return changes(format!("it holds {}", if word == "update" { "an UPDATE" } else { "a DELETE" }));
                }
                "next" if (bare(tokens, at + 1), bare(tokens, at + 2)) == ("value", "for") => {
                    return changes("NEXT VALUE advances a sequence");
                }
                "uescape" => return changes("UESCAPE can disguise a function's name"),
                _ => {}
            }
        }
        self.calls(tokens)
    }

    fn explain(&mut self, tokens: &[Token]) -> Result<(), Fault> {
        let has_options = bare(tokens, 1) == "(" && !is_one_of(bare(tokens, 2), "select with values table (");
        let end = match has_options {
            true => after_group(tokens, 1),
            false => 1 + tokens[1..].iter().take_while(|token| is_one_of(token.bare(), EXPLAIN_WORDS)).count(),
        };
        let (options, explained) = tokens.split_at(end);
        let runs = options.iter().enumerate().any(|(at, option)| {
            let is_off = is_one_of(bare(options, at + 1), "false off")
                || options.get(at + 1) == Some(&Token::Number("0".into()));
            option.name().is_some_and(|name| is_one_of(name, "analyze analyse") && !is_off || name.contains('\\'))
        });
        let first = bare(explained, 0);
        match first {
            // SQLite carries out a pragma while it compiles it.
            _ if runs || first == "pragma" => self.statement(explained),
            "select" | "values" | "(" => self.query(explained),
            // Planning alone changes nothing, but it may call functions.
            "execute" => self.calls(explained.get(2..).unwrap_or_default()),
            _ if self.lexing.dialect != Postgres => self.calls(explained),
            _ => Ok(()),
        }
    }

    fn prepare(&mut self, rest: &[Token], keyword_as: Option<usize>) -> Result<(), Fault> {
        match (rest, keyword_as) {
            ([_, from, Token::Text(sql)], _) if from.bare() == "from" => self.quoted_sql(sql)?,
            (_, Some(at)) => self.query(&rest[at..])?,
            _ => return changes("the statement that it prepares is not written out"),
        }
        if self.prepared.len() < MAX_PREPARED {
            self.prepared.extend(rest.first().and_then(Token::name).map(str::to_owned));
        }
        Ok(())
    }

    fn execute(&mut self, rest: &[Token]) -> Result<(), Fault> {
        match rest {
            [immediate, Token::Text(sql)] if immediate.bare() == "immediate" => self.quoted_sql(sql),
            [Token::Word(name), arguments @ ..] if name != "immediate" && self.prepared.contains(name) => {
                self.expressions(arguments)
            }
            _ => changes("it runs a statement that is not written out in this call"),
        }
    }

    fn copy(&mut self, rest: &[Token]) -> Result<(), Fault> {
        let source = if bare(rest, 0) == "(" { after_group(rest, 0) } else { 0 };
        let direction = rest.iter().skip(source).position(|token| is_one_of(token.bare(), "to from"));
        match direction.map(|at| (bare(rest, source + at), bare(rest, source + at + 1))) {
            Some(("to", "stdout")) if source > 0 => self.query(&rest[..source]),
            Some(("to", "stdout")) => Ok(()),
            Some(("to", _)) => changes("COPY TO writes a file or runs a program on the server"),
            _ => changes("COPY FROM adds rows"),
        }
    }
}
