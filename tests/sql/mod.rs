//! readonly-sql on what database clients and MCP tools would send.

mod labels;

use serde::Deserialize;

use crate::harness::{Project, cases, run_scenarios};

const FILES: [&str; 2] = ["sql.jsonl", "sql-further.jsonl"];
const CONFIG: &str = "[policy.readonly-sql]\n";

/// `writes` says whether running it on the real database changed anything.
#[derive(Deserialize)]
struct Case {
    id: String,
    dialect: String,
    sql: Option<String>,
    command: Option<String>,
    writes: bool,
    /// Why the policy's verdict is known to differ from the label.
    limit: Option<String>,
}

fn read(file: &str, dialect: &str) -> Vec<Case> {
    let text = std::fs::read_to_string(cases(file)).unwrap();
    let all = text.lines().map(|line| serde_json::from_str::<Case>(line).unwrap());
    let chosen: Vec<Case> = all.filter(|case| case.dialect == dialect).collect();
    assert!(!chosen.is_empty(), "{file} has no cases for {dialect}");
    chosen
}

fn check(dialect: &str) {
    let project = Project::with(CONFIG);
    let mut wrong = Vec::new();
    let cases: Vec<_> = FILES.into_iter().flat_map(|file| read(file, dialect)).collect();
    let payload = |case: &Case| match &case.sql {
        Some(sql) => Project::payload("main", &format!("mcp__{dialect}__query"), sql.as_str()),
        None => Project::payload("main", "Bash", case.command.as_deref().unwrap()),
    };
    for (case, reply) in cases.iter().zip(project.send_all(&cases.iter().map(payload).collect::<Vec<_>>())) {
        let is_right = match case.writes == case.limit.is_none() {
            true => reply.is("deny", &["may only read databases"]),
            false => reply.is("pass", &[]),
        };
        if !is_right {
            wrong.push(format!("{}: {reply:?}", case.id));
        }
    }
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn postgres_verdicts_match_what_the_server_did() {
    check("postgres");
}

#[test]
fn mysql_verdicts_match_what_the_server_did() {
    check("mysql");
}

#[test]
fn sqlite_verdicts_match_what_the_database_did() {
    check("sqlite");
}

#[test]
fn wrappers_tools_and_settings() {
    run_scenarios("sql.toml");
}

#[test]
fn scripts_are_read_as_windows_saves_them() {
    let project = Project::with(CONFIG);
    for (command, start) in
        [("psql -f q.sql", r"\x on"), ("mysql < q.sql", "use shop"), ("sqlite3 app.db '.read q.sql'", ".headers on")]
    {
        for (last, verdict) in [("SELECT 2;", "pass"), ("DELETE FROM t;", "deny")] {
            project.write("q.sql", format!("\u{FEFF}{start}\r\n\r\n-- café\r\nselect 1;\r\n{start}\r\n{last}"));
            project.call("main", "Bash", command).expect(verdict, &[]);
        }
    }
}

#[test]
fn nesting_that_makes_the_parser_backtrack_is_denied() {
    let project = Project::with(CONFIG);
    for depth in [30, 100_000] {
        let sql = format!("SELECT * FROM {}t JOIN{}", "(".repeat(depth), ")".repeat(depth));
        project.call("main", "mcp__postgres__query", sql).expect("deny", &["readonly-sql"]);
    }
}

#[test]
fn long_and_nested_reads_pass() {
    let project = Project::with(CONFIG);
    let nested = format!("{}SELECT 1{}", "SELECT * FROM (".repeat(30), ") t".repeat(30));
    let listed = format!("SELECT * FROM t WHERE id IN ({}0)", "123456, ".repeat(10_000));
    let chained = format!("SELECT * FROM t WHERE {}false", "lower(a) = 'x' OR ".repeat(1_000));
    for sql in [nested, listed, chained, "SELECT count(*) FROM users WHERE id = 7;\n".repeat(1_000)] {
        project.call("main", "mcp__db__query", sql).expect("pass", &[]);
    }
}

#[test]
fn reads_of_any_length_pass_or_are_refused_as_too_long() {
    let project = Project::with(CONFIG);
    let shapes = [
        ("", "SELECT 1;", ""),
        ("", "SET search_path = a;", ""),
        ("SELECT 1 WHERE a IN (", "1,", "1)"),
        ("SELECT ", "1+", "1"),
        ("SELECT a", "::int", ""),
        ("", "SELECT 1 UNION ", "SELECT 1"),
        ("SELECT ", "get_a(b),", "1"),
        ("SELECT ", "t.a_b,", "1"),
        ("SELECT get", "_a", "(b)"),
        ("SELECT ", "a div b,", "'\\\\' /*!1*/"),
    ];
    for (start, middle, end) in shapes {
        let sql = |count: usize| [start, &middle.repeat(count), end].concat();
        // The longest that passes is the costliest, so it is searched for.
        let (mut passes, mut refused) = (500, 300_000);
        project.call("main", "mcp__db__query", sql(passes)).expect("pass", &[]);
        project.call("main", "mcp__db__query", sql(refused)).expect("deny", &["too much SQL"]);
        while refused > passes + passes / 10 {
            let count = (passes * refused).isqrt();
            let reply = project.call("main", "mcp__db__query", sql(count));
            assert!(reply.is("pass", &[]) || reply.is("deny", &["too much SQL"]), "{middle} × {count}: {reply:?}");
            *if reply.is("pass", &[]) { &mut passes } else { &mut refused } = count;
        }
    }
}

#[test]
fn sql_past_the_hosts_limit_is_not_passed_in_silence() {
    let sql = format!("SELECT '{}'; DROP TABLE users", "a".repeat(17 << 20));
    Project::with("[policy.block-destructive]").call("main", "mcp__db__query", sql).expect("ask", &["too long"]);
}
