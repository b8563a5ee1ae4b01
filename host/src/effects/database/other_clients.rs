//! Programs with one subcommand that sends SQL.

use super::session::Session;
use super::{mysql, psql};
use crate::effects::Dialect::{self, Mysql, Postgres, Sqlite};
use crate::effects::process::Process;
use crate::syntax::options::{Arguments, lists};

/// How a subcommand takes its SQL.
enum Form {
    /// As the dialect's own client does.
    Native,
    /// In one of these options, in `--file`, or on standard input.
    Option(&'static str),
    /// In the operand after as many others, or on standard input.
    Operand(usize),
}

const CLIENTS: &[(&str, &[&str], Option<Dialect>, Form)] = &[
    ("heroku", &["pg:psql"], Some(Postgres), Form::Native),
    ("fly", &["postgres", "connect"], Some(Postgres), Form::Native),
    ("flyctl", &["postgres", "connect"], Some(Postgres), Form::Native),
    ("ddev", &["psql"], Some(Postgres), Form::Native),
    ("ddev", &["mysql"], Some(Mysql), Form::Native),
    ("lando", &["psql"], Some(Postgres), Form::Native),
    ("lando", &["mysql"], Some(Mysql), Form::Native),
    ("mysqlsh", &["--sql"], Some(Mysql), Form::Option("-e --execute")),
    ("cockroach", &["sql"], Some(Postgres), Form::Option("-e --execute")),
    ("dolt", &["sql"], Some(Mysql), Form::Option("-q --query")),
    ("wrangler", &["d1", "execute"], Some(Sqlite), Form::Option("--command")),
    ("prisma", &["db", "execute"], None, Form::Option("--command")),
    ("supabase", &["db", "query"], Some(Postgres), Form::Operand(0)),
    ("wp", &["db", "query"], Some(Mysql), Form::Operand(0)),
    ("turso", &["db", "shell"], Some(Sqlite), Form::Operand(1)),
    ("sqlite-utils", &["query"], Some(Sqlite), Form::Operand(1)),
    ("rails", &["dbconsole"], None, Form::Option("--command")),
    ("rails", &["db"], None, Form::Option("--command")),
];

pub(super) fn read(process: &mut dyn Process) -> bool {
    let found = CLIENTS.iter().filter(|(program, ..)| *program == process.program()).find_map(|client| {
        let (_, subcommand, ..) = client;
        let at = process.arguments().windows(subcommand.len()).position(|words| words == *subcommand)?;
        Some((client, process.arguments()[at + subcommand.len()..].to_vec()))
    });
    let Some(((_, _, dialect, form), words)) = found else { return false };
    let (option, skipped) = match (form, dialect) {
        (Form::Option(names), _) => (*names, None),
        (Form::Operand(skipped), _) => ("--command", Some(*skipped)),
        (Form::Native, _) => {
            match dialect {
                Some(Mysql) => mysql::read(process, &words),
                _ => psql::read(process, &words, *dialect),
            }
            return true;
        }
    };
    let mut session = Session::new(process, *dialect);
    let parsed = Arguments::parse(&words, &format!("{option} -f --file --db-url -o --output"));
    let operand = skipped.and_then(|skipped| parsed.operands.get(skipped).copied());
    let has_sql = operand.is_some() || parsed.has(option) || parsed.has("-f --file");
    parsed.values("-f --file").for_each(|path| send_file(&mut session, path));
    // Turso's shell has the dot commands that print.
    let texts = parsed.values(option).chain(operand).filter(|sql| !lists(".tables .schema .dump .indexes", sql));
    texts.for_each(|sql| session.send(sql));
    if !has_sql {
        send_file(&mut session, "-");
    }
    true
}

fn send_file(session: &mut Session, path: &str) {
    if let Some(text) = session.file(path) {
        session.send(&text);
    }
}
