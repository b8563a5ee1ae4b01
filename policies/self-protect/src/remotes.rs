//! Changes to the project's git remotes, where an exception goes by them.

use denywins_sdk::{Access, Command, Effect, PathSet, Place, ToolCall, UNKNOWN, Verdict};

use crate::LEAVE_IT;
use crate::files::Changes;

pub fn judge(call: &ToolCall, changes: &Changes) -> Verdict {
    let files = PathSet::of(Place::Remotes);
    if files.patterns().is_empty() {
        return Verdict::Pass;
    }
    let is_in_project = |command: &Command| {
        let top = command.repository().map_or_else(|| command.works_in(), |repository| repository.top());
        let names_a_file =
            command.subcommand().as_deref() == Some("config") && command.has_any_option(&["--file", "-f"]);
        command.remote().is_none()
            && (names_a_file || top.contains(UNKNOWN) || files.contains(&format!("{top}/.git/config")))
    };
    let command = call.commands().into_iter().find(|command| changes_a_remote(command) && is_in_project(command));
    let reaches = |change: &&Access| match change.kind() {
        // Removing a whole worktree takes its `.git` along, which changes no remote.
        Effect::Delete if !change.path().ends_with("/.git") => files.contains(&change.real_path()),
        _ => files.touched_by(change).is_some_and(|hit| hit.certain),
    };
    let cause = match (command, changes.all.iter().find(reaches)) {
        (Some(command), _) => format!("`{}`", command.shown()),
        (None, Some(change)) => format!("A change to {} (`{}`)", change.shown(), change.origin()),
        (None, None) => return Verdict::Pass,
    };
    Verdict::ask(format!("{cause} can change this repository's remotes, which decide whether an exception holds here."))
        .instead(format!("To fetch or push just once, give git the address itself. {LEAVE_IT}"))
}

fn changes_a_remote(command: &Command) -> bool {
    let words = command.subcommand_and_operands();
    let words = Vec::from_iter(words.iter().map(String::as_str));
    match (command.program().to_ascii_lowercase().as_str(), words.as_slice()) {
        ("git", ["remote", action, ..]) => {
            matches!(*action, "add" | "set-url" | "rename" | "remove" | "rm") || action.contains(UNKNOWN)
        }
        ("git", ["config", operands @ ..]) => configures_a_remote(command, operands),
        ("gh", ["repo", "fork" | "rename", ..]) => true,
        ("gh", ["repo", "create", ..]) => command.has_any_option(&["--source", "-s"]),
        _ => false,
    }
}

fn configures_a_remote(command: &Command, operands: &[&str]) -> bool {
    let does = |actions: &[&str]| {
        actions.iter().any(|action| operands.first() == Some(action) || command.has_option(&format!("--{action}")))
    };
    let is_section = |word: &&str| word.to_ascii_lowercase().starts_with("remote.") || word.contains(UNKNOWN);
    let is_address =
        |word: &&str| is_section(word) && (word.to_ascii_lowercase().ends_with(".url") || word.contains(UNKNOWN));
    does(&["edit"])
        || command.has_option("-e")
        || does(&["rename-section", "remove-section"]) && operands.iter().any(is_section)
        || does(&["unset", "unset-all"]) && operands.iter().any(is_address)
        // A key that is followed by a value.
        || operands.iter().rev().skip(1).any(is_address)
}
