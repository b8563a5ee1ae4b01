//! Whether a list of rules accounts for all that a command line does.

use denywins_sdk::{Access, Command, Effect, PathSet, Place, ToolCall};

use crate::rule::{Rule, Words};

/// Builtins that only steer the line itself.
const INERT: &[&str] = &["true", "false", ":", "exit", "wait", "set", "test", "["];
const MOVES: &[&str] = &["cd", "pushd", "popd"];

/// Wrappers that run a command with other rights or in another place.
const ELEVATING: &[&str] =
    &["sudo", "doas", "su", "runuser", "pkexec", "chroot", "nsenter", "ssh", "docker", "podman", "kubectl"];

/// Options with which a launcher such as `npx` takes the program, or its settings, from elsewhere.
const FETCHING: &[&str] =
    &["--package", "--from", "--with", "--spec", "--registry", "--index", "--env-file", "--rcfile"];

/// Variables that change what a program prints or connects to, but not what code it runs.
const PLAIN_VARIABLES: &str = "CI NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE CARGO_TERM_COLOR TERM COLUMNS LINES LANG \
    LC_ALL TZ DEBUG VERBOSE LOG_LEVEL RUST_LOG RUST_BACKTRACE NODE_ENV RAILS_ENV PYTHONUNBUFFERED PYTHONHASHSEED \
    PYTHONDONTWRITEBYTECODE PGHOST PGPORT PGUSER PGPASSWORD PGDATABASE MYSQL_PWD";

/// The first thing that the rules do not account for, as the subject of a sentence.
pub fn gap(rules: &[Rule], call: &ToolCall) -> Option<String> {
    let commands = call.commands();
    // A script's commands are the business of the command that runs the script.
    let typed = || commands.iter().filter(|command| command.script().is_none());
    let mut moves = false;
    for command in typed() {
        let words = Words::of(command);
        let rule = permitting(rules, command, &words);
        let is_builtin = |names: &[&str]| names.contains(&words.invoked_as.as_str());
        moves |= rule.is_none() && is_builtin(MOVES);
        if rule.is_none() && !is_builtin(INERT) && !is_builtin(MOVES) && !is_transparent(command, &words, &commands) {
            return Some(format!("`{}`", command.shown()));
        }
        let is_permitted = |(name, value): &(String, String)| {
            is_plain(name, value)
                || rules
                    .iter()
                    .any(|rule| rule.permits_setting(name, value) && (rule.permits(&words) || command.is_wrapper()))
        };
        if let Some((name, _)) = command.environment().into_iter().find(|setting| !is_permitted(setting)) {
            return Some(format!("Setting {name} for `{}`", command.shown()));
        }
    }
    if moves {
        let (project, start) = (PathSet::of(Place::Project), format!("{}/", commands[0].directory()));
        let strays = |folder: &String| !project.contains(folder) && !format!("{folder}/").starts_with(&start);
        if let Some(folder) = typed().map(Command::directory).find(strays) {
            return Some(format!("Working in {folder}, outside the project,"));
        }
    }
    let temp = PathSet::of(Place::Temp);
    if let Some(write) = call.changes().find(|change| is_redirect(change) && !temp.holds(change)) {
        return Some(format!("Sending output to {}", write.shown()));
    }
    let is_its_own_business = |command: Command| {
        command.script().is_some()
            || !command.is_wrapper() && permitting(rules, &command, &Words::of(&command)).is_some()
    };
    let mut unread = call.unresolved().into_iter().filter(|doubt| doubt.kind() == Effect::Command);
    let code = unread.find(|code| !code.command().is_some_and(is_its_own_business))?;
    Some(format!("`{}`, where {},", code.origin(), code.reason()))
}

/// The rule for the command itself, or one such as `uv run pytest` for the wrapper that starts it.
fn permitting<'a>(rules: &'a [Rule], command: &Command, words: &Words) -> Option<&'a Rule> {
    rules.iter().find(|rule| rule.permits(words)).or_else(|| {
        let wrappers = std::iter::successors(command.parent(), Command::parent).take_while(Command::is_wrapper);
        wrappers.map(|wrapper| Words::of(&wrapper)).find_map(|wrapper| {
            // `sh -c` starts whatever a text says, and no rule for it says which text.
            let starts_it = wrapper.arguments.contains(&words.invoked_as);
            rules.iter().find(|rule| starts_it && rule.has_arguments() && rule.permits(&wrapper))
        })
    })
}

/// Whether the command does nothing but start others, which are judged in their turn.
fn is_transparent(command: &Command, words: &Words, all: &[Command]) -> bool {
    let fetches = |option: &String| {
        FETCHING.contains(&option.split('=').next().unwrap_or_default())
            || option == "-p" && words.program.ends_with('x')
    };
    let runs_script = || all.iter().any(|other| other.script().is_some());
    command.is_wrapper()
        && words.is_genuine()
        && !ELEVATING.contains(&words.program.as_str())
        && !words.arguments.iter().take_while(|word| word.starts_with('-') || *word == "run").any(fetches)
        && !(words.program.ends_with("sh") || matches!(words.program.as_str(), "source" | "."))
            .then(runs_script)
            .unwrap_or(false)
}

fn is_plain(name: &str, value: &str) -> bool {
    // A lower-case name is the line's own, such as a loop's.
    let is_local = !name.contains(|c: char| c.is_ascii_uppercase())
        && name != "path"
        && !name.contains("_config_")
        && !name.ends_with("_proxy");
    is_local
        || PLAIN_VARIABLES.split(' ').any(|plain| plain == name)
        || name.ends_with("PAGER") && matches!(value, "cat" | "")
}

/// What a permitted program writes by itself is part of permitting it. Where its output is sent is not.
fn is_redirect(change: &Access) -> bool {
    let command = change.command();
    let names_output = |command: &Command| {
        command.program() == "git" && command.arguments().iter().any(|word| word.split('=').next() == Some("--output"))
    };
    command
        .as_ref()
        .is_none_or(|command| command.script().is_none() && (change.origin().contains('>') || names_output(command)))
}
