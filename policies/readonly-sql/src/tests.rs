use denywins_sdk::testing::{self, Event, configured, main_agent};

use super::*;

fn verdict(settings: &str, call: &ToolCall) -> &'static str {
    configured::<ReadonlySql>(settings).unwrap().before_tool(call, &main_agent()).name()
}

#[track_caller]
fn check(dialect: Option<&str>, expected: &str, texts: &[&str]) {
    let wrong: Vec<_> = texts.iter().filter(|text| verdict("{}", &testing::sql(text, dialect)) != expected).collect();
    assert!(wrong.is_empty(), "not {expected}: {wrong:#?}");
}

#[test]
fn without_a_dialect_the_reads_of_each_pass() {
    check(
        None,
        "pass",
        &[
            "SELECT profile #> '{a}', x::int, tags[1] FROM users",
            r"SELECT E'don\'t; DELETE FROM users' AS warning",
            "# it's a count\nSELECT count(*) FROM `order`",
            r"SELECT 'it\'s' FROM t LIMIT 1, 2",
            "SELECT [delete] FROM t",
            "SELECT $$it's$$",
            "PRAGMA table_info(users)",
            "SHOW CREATE TABLE users",
            "SELECT 1 INTO @n",
            "",
        ],
    );
}

#[test]
fn without_a_dialect_a_write_in_any_is_denied() {
    check(
        None,
        "deny",
        &[
            r"SELECT 'a\'; DELETE FROM t; -- '",
            r"SELECT 'a\''; DELETE FROM t; -- '",
            "SELECT 1 # 2; DELETE FROM t",
            "SELECT 1 --1; DELETE FROM t",
            "SELECT 1 /* /* */; DELETE FROM t; -- */",
            "SELECT 1 /*!; DELETE FROM t */",
            "SELECT 1 /*!INTO OUTFILE '/tmp/x' */",
            "SELECT $a$; DELETE FROM t; SELECT $a$",
            "SELECT 1 AS ['] ; DELETE FROM t; -- ']",
            "SELECT 1 -- x\r; DELETE FROM t",
            "SELECT $a(') ; DELETE FROM t; -- ')",
        ],
    );
}

#[test]
fn other_server_settings_cannot_hide_a_write() {
    check(
        Some("mysql"),
        "deny",
        &[
            r"SELECT 'a\'; DELETE FROM t; -- '",
            "/*!99999 EXPLAIN */ DELETE FROM t",
            "/*!99999 EXPLAIN */ /*!50000 DELETE FROM t */",
            "SET NAMES gbk",
            "SET sql_mode = 'ORACLE'",
        ],
    );
    check(Some("postgres"), "deny", &[r"SELECT 'a\''; DELETE FROM t; -- '", "SET client_encoding = 'SJIS'"]);
}

#[test]
fn changes_that_no_dump_shows_are_denied() {
    check(
        Some("postgres"),
        "deny",
        &[
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity",
            "SELECT (pid).pg_cancel_backend FROM pg_stat_activity",
            "SELECT pg_advisory_lock(1)",
            "SELECT pg_stat_reset()",
            "NOTIFY jobs",
            "LOCK TABLE users",
            "VACUUM",
            "BEGIN READ WRITE",
            "SET default_transaction_read_only = off",
            "SELECT set_config('transaction_read_only', 'off', false)",
            "COMMIT PREPARED 'x'",
            "EXECUTE earlier",
        ],
    );
    check(Some("mysql"), "deny", &["KILL 7", "FLUSH TABLES", "RESET MASTER", "START SLAVE", "SET @@global.x = 1"]);
}

#[test]
fn text_that_does_not_parse_is_denied() {
    let texts =
        ["SELEC 1", "SELECT * FROM", "SELECT (1", "SELECT count(", "SELECT 'a", "show me; the users", "SELECT 1 2 3"];
    for dialect in [None, Some("postgres"), Some("mysql"), Some("sqlite")] {
        check(dialect, "deny", &texts);
    }
}

#[test]
fn deep_nesting_is_denied() {
    let nested = |open: &str, close: &str| format!("SELECT {}1{}", open.repeat(10_000), close.repeat(10_000));
    let explained = format!("{}SELECT 1", "EXPLAIN ANALYZE ".repeat(10_000));
    check(None, "deny", &[&nested("(", ")"), &nested("(SELECT ", ")"), &nested("ARRAY[", "]"), &explained]);
}

#[test]
fn a_users_function_is_judged_by_its_name_and_place() {
    check(
        Some("postgres"),
        "pass",
        &[
            "SELECT money_text(total) FROM orders",
            "SELECT * FROM get_open_orders(7)",
            "SELECT * FROM notes WHERE owner = auth.uid()",
            "SELECT ST_Distance(a, b) FROM places",
            "WITH delete_candidates(id) AS (SELECT 1) SELECT * FROM delete_candidates",
        ],
    );
    check(
        Some("postgres"),
        "deny",
        &[
            "SELECT archive_order(id) FROM orders",
            "SELECT get_or_create_user('a')",
            "SELECT nightly()",
            "SELECT cron.schedule('* * * * *', 'VACUUM')",
        ],
    );
}

#[test]
fn the_dialect_setting_applies_where_the_call_shows_none() {
    let (text, mysql) = ("SELECT 1 # ; DELETE FROM t", r#"{"dialect": "mysql"}"#);
    assert_eq!(verdict(mysql, &testing::sql(text, None)), "pass");
    assert_eq!(verdict(mysql, &testing::sql(text, Some("postgres"))), "deny");
}

#[test]
fn listed_tools_take_sql_under_any_name() {
    let call = |input: &str| Event { input: input.into(), ..Event::new("mcp__reports__run") }.into();
    let listed = r#"{"tools": ["mcp__reports__*"]}"#;
    assert_eq!(verdict(listed, &call(r#"{"body": "DROP TABLE t"}"#)), "deny");
    assert_eq!(verdict(listed, &call(r#"{"query": "VACUUM"}"#)), "deny");
    assert_eq!(verdict(listed, &call(r#"{"query": "SELECT 1", "title": "drop rate"}"#)), "pass");
    assert_eq!(verdict("{}", &call(r#"{"body": "DROP TABLE t"}"#)), "pass");
    assert_eq!(configured::<ReadonlySql>(r#"{"tools": ["run"]}"#).err().unwrap().setting, "tools[0]");
}

#[test]
fn programs_are_denied_only_when_they_change_a_database() {
    for (changing, harmless) in [
        ("dropdb shop", "dropdb --help"),
        ("pg_restore -d shop x.dump", "pg_restore -l x.dump"),
        ("mysqladmin -u root drop shop", "mysqladmin -u root processlist"),
        ("python3 manage.py migrate", "python3 manage.py showmigrations"),
        ("python -m alembic upgrade head", "alembic upgrade head --sql"),
        ("rails db:migrate", "rails db:migrate:status"),
        ("prisma migrate deploy", "prisma migrate status"),
        ("php artisan migrate:fresh", "php artisan migrate --pretend"),
        ("liquibase update", "liquibase update-sql"),
        ("npm run db:migrate", "npm test"),
        ("yarn migrate", "yarn prisma migrate status"),
        ("goose up", "goose create update_users sql"),
    ] {
        assert_eq!(verdict("{}", &testing::command(changing)), "deny", "{changing}");
        assert_eq!(verdict("{}", &testing::command(harmless)), "pass", "{harmless}");
    }
}
