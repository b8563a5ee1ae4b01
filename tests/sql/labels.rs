//! Each case's label is what running it on a real database shows.

use std::collections::HashMap;
use std::path::Path;

use super::{FILES, read};
use crate::harness::{Project, Ran, cases};

fn check_labels(dialect: &str) {
    let project = Project::new();
    let all: Vec<_> = FILES.into_iter().flat_map(|file| read(file, dialect)).collect();
    for (number, case) in all.iter().enumerate() {
        match (&case.sql, &case.command) {
            (Some(sql), _) => project.write(&format!("~/cases/{number}.sql"), sql),
            (_, command) => project.write(&format!("~/cases/{number}.sh"), command.as_ref().unwrap()),
        }
    }
    project.write("~/passwd", "dev:x:1000:1000::/home/dev:/bin/bash\n");
    let mut sandbox = project.sandbox();
    for (source, place) in [
        (project.path("~/passwd"), "/etc/passwd"),
        (project.path("~/cases"), "/cases"),
        (cases("sql_fixture"), "/fixture"),
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sql/observe.sh"), "/observe.sh"),
    ] {
        sandbox.arg("--ro-bind").arg(source).arg(place);
    }
    sandbox.args("--dir /data --dir /work --dir /home/dev --setenv HOME /home/dev".split(' '));
    let ran = Ran::from(sandbox.args(["timeout", "1200", "bash", "/observe.sh", dialect]).output().unwrap());
    let report = ran.expect(0, &[]).stdout;
    let observed: HashMap<_, _> = report.lines().filter_map(|line| line.split_once(' ')).collect();
    let mut wrong = Vec::new();
    for (number, case) in all.iter().enumerate() {
        let result = observed[number.to_string().as_str()];
        if !result.starts_with(if case.writes { "wrote" } else { "read" }) {
            wrong.push(format!("{}: {result}", case.id));
        }
    }
    assert!(wrong.is_empty(), "{} labels are wrong:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
#[ignore = "needs bubblewrap and PostgreSQL"]
fn the_labels_are_what_postgresql_does() {
    check_labels("postgres");
}

#[test]
#[ignore = "needs bubblewrap and MariaDB"]
fn the_labels_are_what_mariadb_does() {
    check_labels("mysql");
}

#[test]
#[ignore = "needs bubblewrap, SQLite and Python"]
fn the_labels_are_what_sqlite_does() {
    check_labels("sqlite");
}
