//! Programs that exist to change a database, and send SQL of their own making.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use crate::{Command, Deeds, Interest, Words};

/// What a command does to a database.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Change {
    /// It writes to it, or changes its schema.
    Writes,
    /// It empties it, or takes migrations back with the data in their tables.
    Resets,
}

/// The programs, the phrases with which they write, and those with which they reset. See [`Deeds`].
#[rustfmt::skip]
const PROGRAMS: &[(&str, &str, &str)] = &[
    ("createdb dropdb createuser dropuser vacuumdb reindexdb clusterdb vacuumlo", "!-V|-?", ""),
    ("pg_repack pgloader pgbench pg_upgrade pg_rewind", "!-V|-?", ""),
    ("pg_resetwal pg_dropcluster", "", "!-V|-?"),
    ("pg_restore", "!-V|-?|-l|--list|-f*|--file*", "-c|--clean !-V|-?|-l|--list|-f*|--file*"),
    ("pg_ctl pg_ctlcluster", "stop|restart|promote|kill|init|initdb", ""),
    ("mysqlimport mariadb-import mysql_upgrade mariadb-upgrade myloader", "!-V|-?", ""),
    ("mysqlslap pt-online-schema-change pt-archiver gh-ost", "!-V|-?", ""),
    ("mysqladmin mariadb-admin", "create|drop|flush-*|kill|password|old-password|reload|refresh|shutdown|start-*|stop-*", ""),
    ("mysqlcheck mariadb-check", "-r|--repair|--auto-repair|-o|--optimize|-a|--analyze", ""),
    ("sqlite-utils", "insert*|upsert|bulk|create-*|drop-*|add-*|transform|extract|convert|duplicate|rename-table, \
        vacuum|optimize|analyze|enable-*|disable-*|populate-fts|rebuild-fts|index-foreign-keys", "^ drop-table"),
    ("django django-admin manage.py", "migrate|loaddata|dbshell|createsuperuser|changepassword|clearsessions|createcachetable",
        "flush|reset_db|reset_schema, migrate .. zero !--fake"),
    ("alembic aerich", "upgrade|stamp", "downgrade"),
    ("flask", "db upgrade|stamp", "db downgrade"),
    ("yoyo", "apply|develop|mark|unmark", "rollback|reapply"),
    ("rails rake", "db:migrate|db:migrate:up|db:create*|db:prepare|db:seed*|db:fixtures:load",
        "db:migrate:down*|db:migrate:redo*|db:migrate:reset|db:rollback*|db:drop*|db:reset*|db:setup|db:purge*, \
        db:schema:load*|db:structure:load|db:truncate_all|db:seed:replant, db:migrate .. VERSION=0"),
    ("artisan", "migrate|migrate:install|db:seed", "migrate:fresh|migrate:refresh|migrate:reset|migrate:rollback|db:wipe"),
    ("console", "doctrine:migrations:migrate|doctrine:migrations:execute|doctrine:database:*|doctrine:schema:create|doctrine:fixtures:load",
        "doctrine:database:drop|doctrine:schema:drop, doctrine:fixtures:load !--append, doctrine:migrations:migrate prev|first|0, \
        doctrine:migrations:execute --down"),
    ("prisma", "migrate dev|deploy|resolve, db push|seed", "migrate reset, db push --force-reset|--accept-data-loss"),
    ("drizzle-kit", "push*|migrate", "push* --force"),
    ("knex", "migrate:latest|migrate:up|migrate:unlock|seed:run", "migrate:down|migrate:rollback"),
    ("sequelize sequelize-cli", "db:migrate|db:seed*|db:create", "db:migrate:undo*|db:seed:undo*|db:drop"),
    ("typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm", "migration:run|schema:sync|query", "migration:revert|schema:drop"),
    ("mikro-orm", "migration:up|schema:create|schema:update", "migration:down|migration:fresh|schema:drop|schema:fresh"),
    ("goose dbmate migrate sql-migrate node-pg-migrate db-migrate", "up|up-*|force|goto|migrate|load|skip",
        "down|down-*|redo|reset|drop|rollback|fresh|refresh !create|new"),
    ("flyway", "migrate|baseline|repair", "clean|undo"),
    ("liquibase", "* !status|history|validate|diff*|snapshot|generate*|*sql|*SQL|list-locks", "drop-all|dropAll|rollback* !*sql|*SQL"),
    ("sqitch", "deploy|checkout", "revert|rebase"),
    ("atlas", "migrate apply|set, schema apply", "migrate down, schema clean"),
    ("diesel sqlx", "migration|migrate run, database|db *, setup", "migration|migrate revert|redo, database|db drop|reset"),
    ("mix", "ecto.migrate|ecto.create|ecto.setup|ecto.load", "ecto.rollback|ecto.drop|ecto.reset"),
    ("dotnet", "ef database *", "ef database drop, ef database update 0"),
    ("dbt", "run|build|seed|snapshot|run-operation", ""),
    ("supabase", "db push, migration up|repair", "db reset, migration down, stop --no-backup"),
    ("wrangler", "d1 migrations apply", "d1 delete, d1 time-travel restore"),
    ("heroku", "pg:push|pg:kill*", "pg:reset|pg:copy|pg:backups:restore"),
    ("npm pnpm yarn bun make just",
        "^ migrate|db:migrate|db:push|db:seed|db-migrate|migrate:up|migrate:deploy|migration:run, \
        ^ run migrate|db:migrate|db:push|db:seed|db-migrate|migrate:up|migrate:deploy|migration:run",
        "^ db:reset|db:drop|db:rollback|db-reset|migrate:down, ^ run db:reset|db:drop|db:rollback|db-reset|migrate:down"),
];

/// With one of these, any of them only prints.
const ONLY_PRINTS: &str = "--help|--version|--dry-run|--dryrun|--pretend|--plan|--check|--sql";

/// A call can have thousands of commands, and nearly all are of other programs.
static NAMES: LazyLock<BTreeSet<&str>> = LazyLock::new(|| PROGRAMS.iter().flat_map(|row| row.0.split(' ')).collect());

/// The rows for this change and any worse one.
fn rows(least: Change) -> impl Iterator<Item = (Change, Deeds)> {
    let all = PROGRAMS.iter().flat_map(|&(programs, writes, resets)| {
        [(Change::Resets, Deeds { programs, phrases: resets }), (Change::Writes, Deeds { programs, phrases: writes })]
    });
    all.filter(move |(change, deeds)| *change >= least && !deeds.phrases.is_empty())
}

/// What the command is known to do to a database, if anything.
pub fn change_by(command: &Command) -> Option<Change> {
    let words = Words::of(command, |program| NAMES.contains(program)).filter(|words| !words.say(ONLY_PRINTS))?;
    rows(Change::Writes).find(|(_, deeds)| deeds.hold(&words)).map(|(change, _)| change)
}

/// The effects for which a policy must be loaded to see this change, and any worse one.
pub fn effects(least: Change) -> Vec<Interest<'static>> {
    Deeds::as_effects(rows(least).map(|(_, deeds)| deeds))
}
