//! The little that the host reads of SQL itself: whether text is SQL, and which files SQLite would
//! change. Judging statements is left to policies.

use crate::effects::AccessKind;
use crate::effects::process::{Process, Touch};
use crate::syntax::sql::{self, Dialect, Lexing, Piece};
use crate::text::UNKNOWN;

/// The spellings of the tokens of `sql`, by SQLite's rules.
fn words(sql: &str) -> impl Iterator<Item = &str> {
    let pieces = sql::pieces(sql, Lexing::usual(Dialect::Sqlite));
    pieces.filter(|(piece, _)| *piece != Piece::Blank).map(|(_, spelling)| spelling)
}

fn is_one_of(word: &str, names: &str) -> bool {
    names.split(' ').any(|name| name.eq_ignore_ascii_case(word))
}

/// Whether text starts as SQL does and prose or another query language does not.
pub(in crate::effects) fn looks_like_sql(text: &str) -> bool {
    let start: Vec<&str> = words(text).skip_while(|word| *word == "(").take(200).collect();
    let at = |index: usize, names: &str| start.get(index).is_some_and(|word| is_one_of(word, names));
    let within = |count: usize, names: &str| (1..count).any(|index| at(index, names));
    match start.first().map(|word| word.to_ascii_lowercase()).as_deref() {
        Some("select") => within(200, "from ( ; into") && !within(200, "{"),
        Some("with") => start.windows(2).any(|pair| is_one_of(pair[0], "as") && pair[1] == "("),
        Some("insert" | "replace" | "merge") => within(4, "into"),
        Some("delete") => within(3, "from"),
        Some("update") => within(7, "set"),
        Some("create" | "drop" | "alter") => within(4, "table index view database schema trigger sequence extension"),
        Some("truncate") => at(1, "table") || start.len() == 2 || at(2, "; ."),
        Some("grant" | "revoke") => at(1, "all select insert update delete usage"),
        Some("begin") => within(3, ";"),
        Some("pragma") => true,
        _ => false,
    }
}

/// The file behind the name of an SQLite database, if there is one.
pub(super) fn sqlite_file(name: &str) -> Option<&str> {
    let (path, parameters) =
        name.strip_prefix("file:").map_or((name, ""), |uri| uri.split_once('?').unwrap_or((uri, "")));
    (!matches!(path, "" | ":memory:") && !parameters.contains("mode=memory")).then_some(path)
}

/// Reports the files that SQLite changes when it runs `sql` on `database`.
pub(in crate::effects) fn sqlite_file_effects(process: &mut dyn Process, database: &str, sql: &str) {
    let words: Vec<&str> = words(sql).collect();
    let mut databases = vec![database.to_owned()];
    let mut changes = sql.contains(UNKNOWN);
    for statement in words.split(|word| *word == ";") {
        let at = |index: usize, names: &str| statement.get(index).is_some_and(|word| is_one_of(word, names));
        let path = |index: usize| match statement.get(index).and_then(|word| word.strip_prefix(['\'', '"'])) {
            Some(quoted) if !at(index + 1, "||") => quoted.trim_end_matches(['\'', '"']).replace("''", "'"),
            Some(quoted) => format!("{}{UNKNOWN}", quoted.trim_end_matches(['\'', '"'])),
            None => UNKNOWN.into(),
        };
        for index in (0..statement.len()).filter(|&index| at(index + 1, "(") && at(index, "writefile readfile")) {
            let kind = if at(index, "writefile") { AccessKind::Write } else { AccessKind::Read };
            process.touch(Touch::new(kind, path(index + 2)));
        }
        if at(0, "attach") {
            databases.push(path(1 + usize::from(at(1, "database"))));
        } else if let Some(into) = (1..3).find(|&index| at(0, "vacuum") && at(index, "into")) {
            process.touch(Touch::new(AccessKind::Write, path(into + 1)));
        } else {
            changes |= at(0, "insert replace update delete create drop alter vacuum analyze reindex")
                || at(0, "with") && (1..statement.len()).any(|index| at(index, "into update delete"))
                || at(0, "pragma")
                    && at(1, "user_version application_id journal_mode schema_version")
                    && at(2, "= =- =+ (");
        }
    }
    for path in
        databases.iter().filter(|name| changes && !name.contains("mode=ro")).filter_map(|name| sqlite_file(name))
    {
        process.touch(Touch::new(AccessKind::Write, path));
    }
}
