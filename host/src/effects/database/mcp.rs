//! The SQL in an MCP call's arguments. Servers follow no standard, so we go by the names of tools and arguments.

use serde_json::{Map, Value};

use super::statements::looks_like_sql;
use crate::effects::{Dialect, Doubt, Effects, Query, Unresolved};
use crate::event::ToolCall;

/// Words in a server's or tool's name that show the dialect. A word may also start with one.
const DIALECTS: &[(Dialect, &str)] = &[
    (Dialect::Postgres, "postgres pg psql supabase neon cockroach timescale alloydb redshift"),
    (Dialect::Mysql, "mysql maria tidb singlestore vitess"),
    (Dialect::Sqlite, "sqlite libsql turso d1"),
];
const DATABASES: &str = "db dbs database databases dbhub rds aurora planetscale duckdb motherduck snowflake bigquery \
    clickhouse oracle databricks trino athena warehouse";
/// Databases whose queries are not SQL.
const OTHER_STORES: &str = "mongo mongodb nosql graph graphql cypher neo4j redis vector chroma qdrant pinecone dynamo \
    elastic elasticsearch firestore influx notion airtable";
/// Tools that take words to look for, or a question.
const SEARCHES: &str = "search find lookup docs doc documentation ask grep resolve";
/// Tools that change a database through arguments of their own.
const CHANGES: &str = "insert update upsert delete drop truncate create alter write import migrate apply restore reset";

/// Records the SQL in an MCP call's arguments.
pub(in crate::effects) fn read_mcp_call(call: &ToolCall, effects: &mut Effects) {
    let Some((server, tool)) = call.mcp() else { return };
    let (server, tool) = (words_of(server), words_of(tool));
    let named = |list: &str| has_any(&tool, list) || has_any(&server, list);
    let dialect = dialect_of(&tool).or_else(|| dialect_of(&server));
    let says_sql = server.iter().chain(&tool).any(|word| word.contains("sql"));
    let is_database = (dialect.is_some() || says_sql || named(DATABASES)) && !named(OTHER_STORES);
    let searches = has_any(&tool, SEARCHES) || has_any(&server, SEARCHES) && !is_database;
    // The `query` of `list_tables` filters names.
    let browses = has_any(&tool, "list describe schema") && !has_any(&tool, "query sql");
    let takes_sql = |name: &str, text: &str| match words_of(name).concat().as_str() {
        "sql" | "sqls" | "sqlquery" | "sqlstatement" | "sqlstatements" | "sqltext" | "sqlscript" | "rawsql"
        | "querysql" | "migrationsql" | "ddl" | "dml" => true,
        "query" | "queries" | "statement" | "statements" | "stmt" | "querystring" | "querytext" if !searches => {
            is_database && !browses
                || looks_like_sql(text) && has_any(&tool, "query execute exec run statement transaction")
        }
        "q" | "command" | "script" | "code" | "text" | "input" => is_database && !searches && looks_like_sql(text),
        _ => false,
    };
    let mut found = Vec::new();
    collect(&call.input, &takes_sql, &mut found);
    let origin = || crate::text::line(&call.tool, 120);
    // Servers such as Supabase's also manage projects and branches, which are not data.
    let changes_data = has_any(&tool, CHANGES) && !has_any(&tool, "get list describe show");
    if found.is_empty() && is_database && changes_data {
        let reason = "the server writes the SQL for this change itself".to_owned();
        effects.unresolved.push(Unresolved { doubt: Doubt::Query, reason, origin: origin(), command: None });
    }
    if found.iter().map(|text| text.len()).sum::<usize>() > super::session::MAX_SQL_BYTES {
        const TOO_LONG: &str = "its SQL is too long to analyse";
        let doubt = |doubt| Unresolved { doubt, reason: TOO_LONG.to_owned(), origin: origin(), command: None };
        effects.unresolved.extend([Doubt::Query, Doubt::Command].map(doubt));
        return effects.mark_unread(TOO_LONG, &origin());
    }
    let query =
        |text: &str| Query { text: text.to_owned(), dialect, is_in_memory: false, origin: origin(), command: None };
    effects.queries.extend(found.into_iter().map(query));
}

/// The JSON parser has bounded the depth.
fn collect<'a>(members: &'a Map<String, Value>, takes_sql: &dyn Fn(&str, &str) -> bool, found: &mut Vec<&'a str>) {
    // What is bound to a statement's placeholders is data, whatever its names.
    for (name, value) in members.iter().filter(|(name, _)| !matches!(name.as_str(), "values" | "data" | "bindings")) {
        for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            match item {
                Value::String(text) if takes_sql(name, text) => found.push(text),
                Value::Object(inner) => collect(inner, takes_sql, found),
                _ => {}
            }
        }
    }
}

fn dialect_of(words: &[String]) -> Option<Dialect> {
    let shows = |names: &str| {
        names.split(' ').any(|name| words.iter().any(|word| word == name || name.len() > 4 && word.starts_with(name)))
    };
    // `MySQL` and `SQLite` fall into two words at their capitals.
    let joined = words.concat();
    let mut shown = DIALECTS.iter().filter(|(dialect, names)| shows(names) || joined.contains(dialect.name()));
    shown.next().filter(|_| shown.next().is_none()).map(|(dialect, _)| *dialect)
}

fn has_any(words: &[String], list: &str) -> bool {
    list.split(' ').any(|name| words.iter().any(|word| word == name))
}

/// The words of `snake_case`, `kebab-case` or `camelCase`, in lower case.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in name.chars().take(200) {
        if after_lower && c.is_uppercase() {
            spaced.push(' ');
        }
        after_lower = c.is_lowercase();
        spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
