//! Whether a list of rules accounts for all that a command line does.

use denywins_sdk::{Access, Command, Effect, PathSet, Place, ToolCall, UNKNOWN};

use crate::rule::{Rule, Words};

/// Builtins that only steer the line itself.
const INERT: &[&str] = &["true", "false", ":", "exit", "wait", "set", "test", "["];
const MOVES: &[&str] = &["cd", "pushd", "popd"];

/// Wrappers that run the named program itself, here and with the same rights. `npx` is not one,
/// since it downloads whatever package has that name.
const PLAIN_WRAPPERS: &str = "env command builtin exec eval time timeout nice nohup stdbuf xargs sh bash zsh dash \
    python python3 uv poetry pipenv pdm hatch bundle";

/// With these, uv takes code or settings from outside the project.
const FETCHING: &[&str] = &["tool", "--with", "--from", "--index", "--env-file", "--python", "--project"];

/// Variables that change what a program prints or connects to, but not what code it runs.
const PLAIN_VARIABLES: &str = "CI NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE CARGO_TERM_COLOR TERM COLUMNS LINES LANG \
    LC_ALL TZ DEBUG VERBOSE LOG_LEVEL RUST_LOG RUST_BACKTRACE NODE_ENV RAILS_ENV PYTHONUNBUFFERED PYTHONHASHSEED \
    PYTHONDONTWRITEBYTECODE PGHOST PGPORT PGUSER PGPASSWORD PGDATABASE MYSQL_PWD";

/// The first thing that the rules do not account for, as the subject of a sentence.
pub fn gap(rules: &[Rule], call: &ToolCall) -> Option<String> {
    let commands = call.commands();
    // A script's commands are the business of the command that runs the script.
    let typed = || commands.iter().filter(|command| command.script().is_none());
    let runs_script = commands.iter().any(|command| command.script().is_some());
    let mut may_stray = false;
    for command in typed() {
        let words = Words::of(command);
        let is_listed = permitting(rules, command, &words).is_some();
        let is_builtin = |names: &[&str]| names.contains(&words.invoked_as.as_str());
        may_stray |= is_listed && is_builtin(MOVES);
        if !(is_listed || is_builtin(INERT) || is_builtin(MOVES) || is_transparent(command, &words, runs_script)) {
            return Some(format!("`{}`", command.shown()));
        }
        let is_permitted = |(name, value): &(String, String)| {
            is_plain(name, value)
                || rules.iter().any(|rule| {
                    rule.permits_setting(name, value) && (rule.permits(&words, rules) || command.is_wrapper())
                })
        };
        if let Some((name, _)) = command.environment().into_iter().find(|setting| !is_permitted(setting)) {
            return Some(format!("Setting {name} for `{}`", command.shown()));
        }
    }
    if let Some(first) = commands.first().filter(|_| !may_stray) {
        // Another folder has other tests, scripts and git config.
        let (project, start) = (PathSet::of(Place::Project), format!("{}/", first.directory()));
        let is_below_start = |folder: &str| format!("{folder}/").starts_with(&start) && !folder.contains("..");
        let mut folders = typed().filter(|command| command.remote().is_none()).map(working_folder);
        if let Some(folder) = folders.find(|folder| !is_below_start(folder) && !project.contains(folder)) {
            return Some(format!("Working in {folder}, outside the project,"));
        }
    }
    let temp = PathSet::of(Place::Temp);
    let names_output = typed().any(|git| {
        git.program() == "git" && git.arguments().iter().any(|word| word.split('=').next() == Some("--output"))
    });
    if let Some(write) = call.changes().find(|change| is_redirect(change, names_output) && !temp.holds(change)) {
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
    rules.iter().find(|rule| rule.permits(words, rules)).or_else(|| {
        let wrappers = std::iter::successors(command.parent(), Command::parent).take_while(Command::is_wrapper);
        wrappers.map(|wrapper| Words::of(&wrapper)).find_map(|wrapper| {
            // `sh -c` starts whatever a text says, and no rule for it says which text.
            let starts_it = wrapper.arguments.contains(&words.invoked_as);
            rules.iter().find(|rule| starts_it && rule.has_arguments() && rule.permits(&wrapper, rules))
        })
    })
}

/// Whether the command does nothing but start others, which are judged in their turn.
fn is_transparent(command: &Command, words: &Words, runs_script: bool) -> bool {
    let fetches =
        |word: &String| FETCHING.iter().any(|start| word == start || word.starts_with("--") && word.starts_with(start));
    command.is_wrapper()
        && words.is_genuine()
        && PLAIN_WRAPPERS.split(' ').any(|plain| plain == words.program)
        && !(words.program == "uv" && words.arguments.iter().any(fetches))
        && !(words.program.ends_with("sh")
            && runs_script
            && !words.arguments.iter().any(|word| word.starts_with('-') && word.ends_with('c')))
}

fn working_folder(command: &Command) -> String {
    let options = command.global_options();
    let moves = options.windows(2).filter(|pair| pair[0] == "-C").map(|pair| pair[1].replace('\\', "/"));
    moves.fold(command.directory(), |folder, path| {
        if path.starts_with(['/', UNKNOWN]) || path.contains(":/") { path } else { format!("{folder}/{path}") }
    })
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
fn is_redirect(change: &Access, git_names_output: bool) -> bool {
    change.command().is_none_or(|command| {
        let is_output = git_names_output && command.program() == "git";
        command.script().is_none() && (change.origin().contains('>') || command.is_wrapper() || is_output)
    })
}
