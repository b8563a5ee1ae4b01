//! Whether a list of rules accounts for all that a command line does.

use denywins_sdk::{Access, Command, CommandSet, Effect, PathSet, Place, ToolCall};

/// Builtins that only steer the line itself.
const INERT: &[&str] = &["true", "false", ":", "exit", "wait", "set", "test", "["];
const MOVES: &[&str] = &["cd", "pushd", "popd"];

/// Wrappers that run the named program itself, here and with the same rights. `npx` is not one,
/// since it downloads whatever package has that name.
const PLAIN_WRAPPERS: &str = "env command builtin exec eval time timeout nice nohup stdbuf xargs sh bash zsh dash \
    python python3 uv poetry pipenv pdm hatch bundle";

/// With options that start so, uv takes code or settings from outside the project.
const FETCHING: &[&str] = &["--with", "--from", "--index", "--env-file", "--python", "--project"];

/// Variables that change what a program prints or connects to, but not what code it runs.
const PLAIN_VARIABLES: &str = "CI NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE CARGO_TERM_COLOR TERM COLUMNS LINES LANG \
    LC_ALL TZ DEBUG VERBOSE LOG_LEVEL RUST_LOG RUST_BACKTRACE NODE_ENV RAILS_ENV PYTHONUNBUFFERED PYTHONHASHSEED \
    PYTHONDONTWRITEBYTECODE PGHOST PGPORT PGUSER PGPASSWORD PGDATABASE MYSQL_PWD";

/// The first thing that the rules do not account for, as the subject of a sentence.
pub fn gap(rules: &CommandSet, call: &ToolCall) -> Option<String> {
    let commands = call.commands();
    // Permitting a script permits the commands in it, so only those in the call's own text are checked.
    let typed = || commands.iter().filter(|command| command.script().is_none());
    let runs_script = commands.iter().any(|command| command.script().is_some());
    let wrappers = CommandSet::new(PLAIN_WRAPPERS.split(' '));
    let mut may_stray = false;
    for command in typed() {
        let (is_listed, invoked_as) = (rules.holds(command), command.invoked_as());
        let is_builtin = |names: &[&str]| names.contains(&invoked_as.as_str());
        may_stray |= is_listed && is_builtin(MOVES);
        if !(is_listed || is_builtin(INERT) || is_builtin(MOVES) || is_transparent(command, &wrappers, runs_script)) {
            return Some(format!("`{}`", command.shown()));
        }
        let is_permitted =
            |(name, value): &(String, String)| is_plain(name, value) || rules.allows_variable(command, name, value);
        if let Some((name, _)) = command.environment().into_iter().find(|variable| !is_permitted(variable)) {
            return Some(format!("Setting {name} for `{}`", command.shown()));
        }
    }
    if let Some(first) = commands.first().filter(|_| !may_stray) {
        // Another folder has other tests, scripts and git config.
        let (project, start) = (PathSet::of(Place::Project), format!("{}/", first.directory()));
        let is_below_start = |folder: &str| format!("{folder}/").starts_with(&start);
        let mut folders = typed().filter(|command| command.remote().is_none()).map(Command::works_in);
        if let Some(folder) = folders.find(|folder| !is_below_start(folder) && !project.contains(folder)) {
            return Some(format!("Working in {folder}, outside the project,"));
        }
    }
    let temp = PathSet::of(Place::Temp);
    if let Some(write) = call.changes().find(|change| sends_output(change) && !temp.holds(change)) {
        return Some(format!("Sending output to {}", write.shown()));
    }
    let is_its_own_business =
        |command: Command| command.script().is_some() || !command.is_wrapper() && rules.holds(&command);
    let mut unread = call.unresolved().into_iter().filter(|doubt| doubt.kind() == Effect::Command);
    let code = unread.find(|code| !code.command().is_some_and(is_its_own_business))?;
    Some(format!("`{}`, where {},", code.origin(), code.reason()))
}

/// Whether the command does nothing but start others, which are judged in their turn.
fn is_transparent(command: &Command, wrappers: &CommandSet, runs_script: bool) -> bool {
    let fetches = || {
        command.subcommand().is_some_and(|subcommand| subcommand == "tool")
            || command.options().iter().any(|(name, _)| FETCHING.iter().any(|start| name.starts_with(start)))
    };
    command.is_wrapper()
        && wrappers.holds(command)
        && match command.program().as_str() {
            "uv" => !fetches(),
            shell if shell.ends_with("sh") => !runs_script || command.has_option("-c"),
            _ => true,
        }
}

fn is_plain(name: &str, value: &str) -> bool {
    // A variable with a lower-case name is taken to be local to the line, as a loop's is.
    let is_local = !name.contains(|c: char| c.is_ascii_uppercase())
        && name != "path"
        && !name.contains("_config_")
        && !name.ends_with("_proxy");
    is_local
        || PLAIN_VARIABLES.split(' ').any(|plain| plain == name)
        || name.ends_with("PAGER") && matches!(value, "cat" | "")
}

/// Permitting a program permits what it writes by itself, but not a redirect of its output to a file.
fn sends_output(change: &Access) -> bool {
    change.command().is_none_or(|command| {
        let is_gits_output = || command.program() == "git" && command.has_option("--output");
        command.script().is_none() && (change.is_redirect() || command.is_wrapper() || is_gits_output())
    })
}
