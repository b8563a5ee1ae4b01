//! Programs that exist to change a database, and send SQL of their own making.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use denywins_sdk::Interest::Command as Runs;
use denywins_sdk::{Command, Interest};

use crate::is_one_of;

/// When a program changes a database, by its words that are not options. A `*` is any text.
enum Changes {
    /// Unless it has one of these options.
    Always(&'static str),
    /// If it has any of these options.
    WithOption(&'static str),
    /// If one of these phrases stands among its words.
    With(&'static [&'static str]),
    /// If its first word, after any `run`, is one of these.
    Script(&'static [&'static str]),
    /// If it has words, and none of these phrases is among them.
    Unless(&'static [&'static str]),
}
use Changes::{Always, Script, Unless, With, WithOption};

/// Options with which any of them only prints.
const ONLY_PRINTS: &str = "--help --version --dry-run --dryrun --pretend --plan --check --sql";

const DJANGO: Changes = With(&[
    "migrate",
    "flush",
    "loaddata",
    "dbshell",
    "createsuperuser",
    "changepassword",
    "clearsessions",
    "createcachetable",
    "reset_db",
]);
const ALEMBIC: Changes = With(&["upgrade", "downgrade", "stamp"]);
const RAILS: Changes = With(&[
    "db:migrate",
    "db:migrate:up",
    "db:migrate:down",
    "db:migrate:redo",
    "db:migrate:reset",
    "db:rollback",
    "db:create*",
    "db:drop*",
    "db:reset",
    "db:setup",
    "db:prepare",
    "db:purge*",
    "db:seed*",
    "db:schema:load",
    "db:structure:load",
    "db:fixtures:load",
    "db:truncate_all",
]);
const UP_OR_DOWN: Changes = With(&[
    "up", "up-*", "down", "down-*", "redo", "reset", "drop", "force", "goto", "migrate", "rollback", "load", "fresh",
    "refresh", "skip",
]);

#[rustfmt::skip]
const PROGRAMS: &[(&str, Changes)] = &[
    ("createdb dropdb createuser dropuser vacuumdb reindexdb clusterdb vacuumlo", Always("-V -?")),
    ("pg_repack pgloader pgbench pg_resetwal pg_upgrade pg_rewind pg_dropcluster", Always("-V -?")),
    ("pg_restore", Always("-V -? -l --list -f* --file*")),
    ("pg_ctl pg_ctlcluster", With(&["stop", "restart", "promote", "kill", "init", "initdb"])),
    ("mysqlimport mariadb-import mysql_upgrade mariadb-upgrade myloader", Always("-V -?")),
    ("mysqlslap pt-online-schema-change pt-archiver gh-ost", Always("-V -?")),
    ("mysqladmin mariadb-admin", With(&[
        "create", "drop", "flush-*", "kill", "password", "old-password", "reload", "refresh", "shutdown",
        "start-*", "stop-*",
    ])),
    ("mysqlcheck mariadb-check", WithOption("-r --repair --auto-repair -o --optimize -a --analyze")),
    ("sqlite-utils", With(&[
        "insert*", "upsert", "bulk", "create-*", "drop-*", "add-*", "transform", "extract", "convert", "duplicate",
        "rename-table", "vacuum", "optimize", "analyze", "enable-*", "disable-*", "populate-fts", "rebuild-fts",
        "index-foreign-keys",
    ])),
    ("django-admin manage.py", DJANGO),
    ("alembic aerich", ALEMBIC),
    ("flask", With(&["db upgrade", "db downgrade", "db stamp"])),
    ("yoyo", With(&["apply", "rollback", "reapply", "develop", "mark", "unmark"])),
    ("rails rake", RAILS),
    ("artisan", With(&[
        "migrate", "migrate:fresh", "migrate:refresh", "migrate:reset", "migrate:rollback", "migrate:install",
        "db:seed", "db:wipe",
    ])),
    ("console", With(&[
        "doctrine:migrations:migrate", "doctrine:migrations:execute", "doctrine:database:*", "doctrine:schema:drop",
        "doctrine:schema:create", "doctrine:fixtures:load",
    ])),
    ("prisma", With(&["migrate dev", "migrate deploy", "migrate reset", "migrate resolve", "db push", "db seed"])),
    ("drizzle-kit", With(&["push*", "migrate"])),
    ("knex", With(&["migrate:latest", "migrate:up", "migrate:down", "migrate:rollback", "migrate:unlock", "seed:run"])),
    ("sequelize sequelize-cli", With(&["db:migrate", "db:migrate:undo*", "db:seed*", "db:create", "db:drop"])),
    ("typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm", With(&[
        "migration:run", "migration:revert", "schema:sync", "schema:drop", "query",
    ])),
    ("goose dbmate migrate sql-migrate node-pg-migrate db-migrate", UP_OR_DOWN),
    ("flyway", With(&["migrate", "clean", "undo", "baseline", "repair"])),
    ("liquibase", Unless(&[
        "status", "history", "validate", "diff*", "snapshot", "generate*", "*sql", "*SQL", "list-locks",
    ])),
    ("sqitch", With(&["deploy", "revert", "rebase", "checkout"])),
    ("atlas", With(&["migrate apply", "migrate down", "migrate set", "schema apply", "schema clean"])),
    ("diesel sqlx", With(&[
        "migration run", "migration revert", "migration redo", "migrate run", "migrate revert", "database *", "db *",
        "setup",
    ])),
    ("mix", With(&[
        "ecto.migrate", "ecto.rollback", "ecto.create", "ecto.drop", "ecto.reset", "ecto.setup", "ecto.load",
    ])),
    ("dotnet", With(&["ef database *"])),
    ("dbt", With(&["run", "build", "seed", "snapshot", "run-operation"])),
    ("supabase", With(&["db push", "db reset", "migration up", "migration down", "migration repair"])),
    ("wrangler", With(&["d1 delete", "d1 migrations apply", "d1 time-travel restore"])),
    ("heroku", With(&["pg:reset", "pg:push", "pg:copy", "pg:kill*", "pg:backups:restore"])),
    ("npm pnpm yarn bun make just", Script(&[
        "migrate", "db:migrate", "db:push", "db:reset", "db:seed", "db:drop", "db:rollback", "db-migrate", "db-reset",
        "migrate:up", "migrate:down", "migrate:deploy", "migration:run",
    ])),
];

/// They run the program that their first word names: `python manage.py`, `php artisan`.
const INTERPRETERS: &str = "python python3 python3.10 python3.11 python3.12 python3.13 python3.14 py php ruby";

/// The calls for which the policy is loaded. A test keeps the programs in step with the table.
#[rustfmt::skip]
pub const EFFECTS: &[Interest] = &[
    Interest::Sql, Interest::AnyMcpTool, Interest::UnresolvedQuery, Interest::UnresolvedCommand, Runs("createdb"),
    Runs("dropdb"), Runs("createuser"), Runs("dropuser"), Runs("vacuumdb"), Runs("reindexdb"), Runs("clusterdb"),
    Runs("vacuumlo"), Runs("pg_repack"), Runs("pgloader"), Runs("pgbench"), Runs("pg_resetwal"), Runs("pg_upgrade"),
    Runs("pg_rewind"), Runs("pg_dropcluster"), Runs("pg_restore"), Runs("pg_ctl"), Runs("pg_ctlcluster"),
    Runs("mysqlimport"), Runs("mariadb-import"), Runs("mysql_upgrade"), Runs("mariadb-upgrade"), Runs("myloader"),
    Runs("mysqlslap"), Runs("pt-online-schema-change"), Runs("pt-archiver"), Runs("gh-ost"), Runs("mysqladmin"),
    Runs("mariadb-admin"), Runs("mysqlcheck"), Runs("mariadb-check"), Runs("sqlite-utils"), Runs("django-admin"),
    Runs("manage.py"), Runs("alembic"), Runs("aerich"), Runs("flask"), Runs("yoyo"), Runs("rails"), Runs("rake"),
    Runs("artisan"), Runs("console"), Runs("prisma"), Runs("drizzle-kit"), Runs("knex"), Runs("sequelize"),
    Runs("sequelize-cli"), Runs("typeorm"), Runs("typeorm-ts-node-commonjs"), Runs("typeorm-ts-node-esm"),
    Runs("goose"), Runs("dbmate"), Runs("migrate"), Runs("sql-migrate"), Runs("node-pg-migrate"), Runs("db-migrate"),
    Runs("flyway"), Runs("liquibase"), Runs("sqitch"), Runs("atlas"), Runs("diesel"), Runs("sqlx"), Runs("mix"),
    Runs("dotnet"), Runs("dbt"), Runs("supabase"), Runs("wrangler"), Runs("heroku"), Runs("django"),
    Runs("npm *migrat*"), Runs("npm *db*"), Runs("pnpm *migrat*"), Runs("pnpm *db*"), Runs("yarn *migrat*"),
    Runs("yarn *db*"), Runs("bun *migrat*"), Runs("bun *db*"), Runs("make *migrat*"), Runs("make *db*"),
    Runs("just *migrat*"), Runs("just *db*"),
];

/// Every program above. A call can have thousands of commands, and nearly all are others.
static LISTED: LazyLock<BTreeSet<&str>> = LazyLock::new(|| {
    PROGRAMS.iter().map(|(names, _)| *names).chain([INTERPRETERS]).flat_map(str::split_whitespace).collect()
});

/// Whether the command is known to change a database.
pub fn changes_database(command: &Command) -> bool {
    let program = &command.program();
    if !LISTED.contains(program.as_str()) {
        return false;
    }
    let (options, words) = (command.options(), command.subcommand_and_operands());
    let mut words: Vec<&str> = words.iter().map(String::as_str).collect();
    let program = match words.first() {
        Some(script) if is_one_of(program, INTERPRETERS) => {
            let name = script.rsplit(['/', '\\']).next().unwrap_or_default();
            words.remove(0);
            if name == "django" { "django-admin" } else { name }
        }
        _ => program,
    };
    let Some((_, changes)) = PROGRAMS.iter().find(|(names, _)| is_one_of(program, names)) else { return false };
    let has_option =
        |patterns: &str| patterns.split(' ').any(|pattern| options.iter().any(|(name, _)| fits(pattern, name)));
    let has_phrase = |phrase: &&str| {
        let parts: Vec<&str> = phrase.split(' ').collect();
        words.windows(parts.len()).any(|window| parts.iter().zip(window).all(|(part, word)| fits(part, word)))
    };
    !has_option(ONLY_PRINTS)
        && match changes {
            Always(unless) => !has_option(unless),
            WithOption(patterns) => has_option(patterns),
            With(phrases) => phrases.iter().any(has_phrase),
            Script(names) => words.iter().find(|word| **word != "run").is_some_and(|word| names.contains(word)),
            Unless(phrases) => !words.is_empty() && !phrases.iter().any(has_phrase),
        }
}

fn fits(pattern: &str, word: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => word.starts_with(start) && word.ends_with(end),
        None => pattern == word,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_policy_is_loaded_for_each_program_and_script() {
        let patterns =
            EFFECTS.iter().filter_map(|effect| if let Runs(pattern) = effect { Some(*pattern) } else { None });
        let set = denywins_sdk::CommandSet::new(patterns);
        let is_loaded = |program: &str, word: &str| {
            set.touched_by(&denywins_sdk::testing::Command::new(&format!("{program} run {word}")).into()).is_some()
        };
        for (programs, changes) in PROGRAMS {
            let words: &[&str] = if let Script(names) = changes { names } else { &[""] };
            for program in programs.split(' ') {
                assert!(words.iter().all(|word| is_loaded(program, word)), "{program}");
            }
        }
    }
}
