//! Dropping or emptying databases and tables.

use denywins_sdk::{Action, Command, Query, Verdict};

use crate::ASK_THE_USER;

pub fn judge_program(program: &str, command: &Command, in_project: Action) -> Verdict {
    let has = |wanted: &[&str]| {
        command.arguments().iter().any(|word| wanted.iter().any(|wanted| word.eq_ignore_ascii_case(wanted)))
    };
    let drops = |code: &String| code.contains(".dropDatabase(") || code.contains(".drop(");
    let action = match program {
        "dropdb" => Action::Deny,
        "mysqladmin" | "mariadb-admin" if has(&["drop"]) => Action::Deny,
        "redis-cli" | "valkey-cli" if has(&["flushall", "flushdb"]) => Action::Deny,
        "mongo" | "mongosh" if command.arguments().iter().chain(&command.stdin()).any(drops) => Action::Deny,
        // These rebuild the project's own database, which a person may well have asked for.
        "prisma" | "supabase" if has(&["reset", "--force-reset"]) => in_project,
        "rails" | "rake" if has(&["db:drop", "db:drop:all", "db:reset", "db:purge", "db:truncate_all"]) => in_project,
        _ => return Verdict::Pass,
    };
    if has(&["--help", "--version"]) {
        return Verdict::Pass;
    }
    action.because(format!("`{}` would drop or empty a database.", command.shown())).instead(ASK_THE_USER)
}

pub fn judge_query(query: &Query) -> Verdict {
    if query.command().is_some_and(|command| command.arguments().iter().any(|word| word == ":memory:")) {
        return Verdict::Pass;
    }
    let text = query.text().to_ascii_uppercase();
    // Where the dialect is not known, the text must be harmless however its quotes are read.
    let readings: &[bool] = match query.dialect().as_deref() {
        Some("mysql") => &[true],
        Some(_) => &[false],
        None => &[false, true],
    };
    let losses = readings.iter().flat_map(|mysql| {
        let words = words(&text, *mysql);
        words.split(|word| *word == ";").filter_map(loss).max_by_key(|(action, _)| *action)
    });
    Verdict::strictest(losses.map(|(action, what)| {
        action.because(format!("The SQL sent by `{}` would {what}.", query.origin())).instead(ASK_THE_USER)
    }))
}

fn loss(statement: &[&str]) -> Option<(Action, &'static str)> {
    let opens = |at: usize| at == 0 || matches!(statement[at - 1], "BEGIN" | "THEN" | "ELSE" | "LOOP" | "EXECUTE");
    let filter = statement.iter().rposition(|word| matches!(*word, "WHERE" | "LIMIT" | "USING" | "JOIN"));
    (0..statement.len()).filter(|at| opens(*at)).find_map(|at| match &statement[at..] {
        ["DROP", "DATABASE" | "SCHEMA" | "OWNED", ..] => Some((Action::Deny, "drop a database or a schema")),
        ["DROP", "TABLE" | "TABLES", ..] => Some((Action::Deny, "drop a table")),
        ["TRUNCATE", next, ..] if *next != "(" => Some((Action::Deny, "truncate a table")),
        ["DELETE", "FROM", ..] if filter.is_none_or(|filter| filter < at) => {
            Some((Action::Ask, "delete every row of a table"))
        }
        _ => None,
    })
}

/// The keywords, names, `(` and `;` of upper-case SQL. A quoted text or name is the one word `'`.
fn words(sql: &str, mysql: bool) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut words = Vec::new();
    // The strings of a DO block are code that runs.
    let mut in_block = false;
    let mut rest = sql;
    while let Some(first) = rest.chars().next() {
        let past = |from: usize, end: &str| rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len());
        let length = match first {
            '-' if rest.starts_with("--") && (!mysql || rest[2..].starts_with(char::is_whitespace)) => past(0, "\n"),
            '#' if mysql => past(0, "\n"),
            // MySQL runs what these comments hold.
            '/' if mysql && (rest.starts_with("/*!") || rest.starts_with("/*M!")) => {
                rest.len() - rest[2..].trim_start_matches(|c: char| c.is_ascii_digit() || c == '!' || c == 'M').len()
            }
            '/' if rest.starts_with("/*") => past(2, "*/"),
            '\'' if in_block && matches!(words.last(), Some(&("EXECUTE" | "DO"))) => 1,
            '\'' | '"' | '`' => {
                let escapes = mysql && first != '`' || words.last() == Some(&"E");
                words.push("'");
                quoted_length(rest, escapes)
            }
            '$' if !mysql => match rest[1..].find(|c| !is_word(c)).filter(|at| rest[1 + at..].starts_with('$')) {
                Some(at) if in_block => at + 2,
                Some(at) => past(at + 2, &rest[..at + 2]),
                None => 1,
            },
            ';' | '(' => {
                words.push(&rest[..1]);
                1
            }
            _ if is_word(first) => {
                let word = &rest[..rest.find(|c| !is_word(c)).unwrap_or(rest.len())];
                in_block |= word == "DO" && words.last().is_none_or(|last| *last == ";");
                words.push(word);
                word.len()
            }
            _ => first.len_utf8(),
        };
        rest = &rest[length..];
    }
    words
}

fn quoted_length(text: &str, escapes: bool) -> usize {
    let bytes = text.as_bytes();
    let mut at = 1;
    while at < bytes.len() && bytes[at] != bytes[0] {
        at += if escapes && bytes[at] == b'\\' { 2 } else { 1 };
    }
    bytes.len().min(at + 1)
}
