//! Calls of database drivers: connections, and the SQL that is sent over them.

use super::Language::Python;
use super::calls::Arguments;
use super::reader::CodeReader;
use super::value::{ABSENT, Value};
use crate::effects::{Dialect, database};

impl CodeReader<'_> {
    /// `address` is a file's name, a URL or one of DBI's strings.
    pub fn connect(&mut self, dialect: Option<Dialect>, address: &str) -> Value {
        let scheme = address.trim_start_matches("dbi:").trim_start_matches("DBI:").split([':', '+']).next();
        let (dialect, file) = match (dialect, scheme.unwrap_or_default()) {
            (Some(Dialect::Sqlite), _) => (dialect, address),
            (None, "sqlite") => (Some(Dialect::Sqlite), address.split_once(":///").map_or("", |(_, file)| file)),
            (None, "SQLite") => (Some(Dialect::Sqlite), address.rsplit(['=', ':']).next().unwrap_or_default()),
            (None, "postgres" | "postgresql" | "Pg") => (Some(Dialect::Postgres), ""),
            (None, "mysql" | "mariadb" | "MariaDB") => (Some(Dialect::Mysql), ""),
            _ => (dialect, ""),
        };
        self.driver.get_or_insert(dialect);
        Value::Database(dialect, file.to_owned())
    }

    pub fn sql(&mut self, name: &str, arguments: &Arguments, may_be_connection: bool) -> Value {
        let owner = arguments.positional.first().unwrap_or(ABSENT);
        let Some(statements) = arguments.get(1, "sql query text") else { return Value::Unknown };
        let mut candidates = arguments.positional.iter().flat_map(Value::alternatives);
        let (dialect, file) = match candidates.find(|value| matches!(value, Value::Database(..))) {
            Some(Value::Database(dialect, file)) => (*dialect, file.as_str()),
            _ if may_be_connection && (self.driver.is_some() || database::looks_like_sql(&statements.summary())) => {
                (self.driver.flatten(), "")
            }
            _ => return Value::Unknown,
        };
        let has_parameters = arguments.positional.len() > 2 || arguments.option("params").is_some();
        for text in statements.texts() {
            let sql = if has_parameters && self.language == Python { with_placeholders(&text, dialect) } else { text };
            self.process.query(&sql, dialect, file == ":memory:");
            if dialect == Some(Dialect::Sqlite) {
                database::sqlite_file_effects(self.process, file, &sql);
            }
        }
        // A prepared statement has the same methods, which then take parameters.
        if name == "prepare" || name == "query" { Value::Unknown } else { owner.clone() }
    }
}

/// Python's drivers fill in `%s` and `%(name)s`, quoted, before the server sees them.
fn with_placeholders(sql: &str, dialect: Option<Dialect>) -> String {
    let placeholder = if dialect == Some(Dialect::Postgres) { "$1" } else { "?" };
    let mut parts = sql.split('%');
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let after_name = part
            .strip_prefix('(')
            .and_then(|rest| rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_').strip_prefix(')'));
        match after_name.unwrap_or(part).strip_prefix('s') {
            Some(rest) => filled.extend([placeholder, rest]),
            None => filled.extend(["%", part]),
        }
    }
    filled
}
