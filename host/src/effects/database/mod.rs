//! The SQL that database clients and MCP tools would send.

mod mcp;
mod mysql;
mod other_clients;
mod psql;
mod psql_meta;
mod session;
mod sqlite;
mod statements;

pub(super) use mcp::read_mcp_call;
pub(super) use statements::{looks_like_sql, sqlite_file_effects};

use super::Dialect;
use super::process::Process;
use crate::syntax::options::{Arguments, Grammar};

/// `client` has a row in `options.txt`.
fn parse<'w>(client: &str, words: &'w [String]) -> Arguments<'w> {
    Grammar::of(client).unwrap_or(Grammar::of_valued("")).parse(words)
}

/// Reads the process's command line if it is a database client, and says whether it was.
pub(super) fn read(process: &mut dyn Process) -> bool {
    let reader: fn(&mut dyn Process, &[String]) = match process.program() {
        "psql" | "pgcli" | "ysqlsh" => |process, arguments| psql::read(process, arguments, Some(Dialect::Postgres)),
        "usql" => |process, arguments| psql::read(process, arguments, None),
        "mysql" | "mariadb" | "mycli" => mysql::read,
        "sqlite3" | "sqlite" | "sqlcipher" | "libsql" => {
            |process, arguments| sqlite::read(process, arguments, Some(Dialect::Sqlite))
        }
        "duckdb" => |process, arguments| sqlite::read(process, arguments, None),
        "litecli" => sqlite::read_litecli,
        _ => return other_clients::read(process),
    };
    let arguments = process.arguments().to_vec();
    reader(process, &arguments);
    true
}
