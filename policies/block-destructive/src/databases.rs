//! Dropping, emptying or resetting databases and tables.

use denywins_sdk::databases::{self, Change};
use denywins_sdk::sql::{Dialect, Lexing};
use denywins_sdk::{Action, Command, Interest, Query, Verdict};

use crate::statements::{Harm, worst_harm};
use crate::{ASK_THE_USER, BlockDestructive, InProject};

pub const EFFECTS: &[Interest] = &[
    Interest::CommandWith("dropdb", &[]),
    Interest::CommandWith("mysqladmin", &["drop"]),
    Interest::CommandWith("mariadb-admin", &["drop"]),
    Interest::CommandWith("redis-cli", &["flush"]),
    Interest::CommandWith("valkey-cli", &["flush"]),
    Interest::CommandWith("mongo*", &[]),
];

pub fn judge_program(program: &str, command: &Command, settings: &BlockDestructive) -> Verdict {
    let has = |wanted: &[&str]| {
        command.operands().iter().any(|word| wanted.iter().any(|wanted| word.eq_ignore_ascii_case(wanted)))
    };
    let drops = |code: &String| code.contains(".dropDatabase(") || code.contains(".drop(");
    let drops = match program {
        "dropdb" => true,
        "mysqladmin" | "mariadb-admin" => has(&["drop"]),
        "redis-cli" | "valkey-cli" => has(&["flushall", "flushdb"]),
        "mongo" | "mongosh" => command.arguments().iter().chain(&command.stdin()).any(drops),
        _ => false,
    };
    if drops && !command.has_any_option(&["--help", "--version"]) {
        return Verdict::deny(format!("`{}` would drop or empty a database.", command.shown())).instead(ASK_THE_USER);
    } else if databases::change_by(command) != Some(Change::Resets) {
        return Verdict::Pass;
    }
    // It is the project's own database, which a person may well have asked to have rebuilt.
    let action = match settings.in_project {
        InProject::Save | InProject::Ask => settings.elsewhere,
        chosen => chosen.unsaved(),
    };
    action
        .because(format!("`{}` would reset a database or take migrations back, and lose data.", command.shown()))
        .instead(ASK_THE_USER)
}

pub fn judge_query(query: &Query, elsewhere: Action) -> Verdict {
    let lowered = query.text().to_ascii_lowercase();
    if query.is_in_memory() || !["drop", "truncate", "delete", "update"].iter().any(|word| lowered.contains(word)) {
        return Verdict::Pass;
    }
    // Where the dialect is not known, the text must be harmless however its quotes are read.
    let named = query.dialect().and_then(|name| Dialect::named(&name));
    let dialects = named.as_ref().map_or(&Dialect::ALL[..], std::slice::from_ref);
    let (action, what) = match dialects.iter().filter_map(|dialect| worst_harm(&lowered, Lexing::usual(*dialect))).max()
    {
        None => return Verdict::Pass,
        Some(Harm::UpdatesAll) => (elsewhere, "change every row of a table"),
        Some(Harm::DeletesAll) => (Action::Ask, "delete every row of a table"),
        Some(Harm::Truncates) => (Action::Deny, "truncate a table"),
        Some(Harm::DropsTable) => (Action::Deny, "drop a table"),
        Some(Harm::DropsDatabase) => (Action::Deny, "drop a database or a schema"),
    };
    let advice = if action == Action::Deny { ASK_THE_USER } else { "Name the rows with `WHERE`, or ask the user." };
    action.because(format!("The SQL sent by `{}` would {what}.", query.origin())).instead(advice)
}
