//! Commands that loosen denywins, remove it, or start a client.

use denywins_sdk::{Agent, Command, Effect, Role, ToolCall, UNKNOWN, Verdict};

use crate::LEAVE_IT;
use crate::clients::{CLIENTS, Client, steers_the_hook};

const LOOSENING: &[&str] =
    &["trust", "allow", "pause", "uninstall", "init", "add", "remove", "update", "forget", "compile", "confine"];

pub fn judge(call: &ToolCall, agent: &Agent) -> Verdict {
    let named = call.commands().into_iter().map(|command| match command.program().to_ascii_lowercase().as_str() {
        "echo" if command.arguments() == ["denywins-canary"] => canary(call, agent),
        "denywins" => own_command(&command),
        "cargo" | "brew" | "npm" | "pnpm" | "yarn" | "bun" | "pip" | "pip3" | "pipx" | "uv" => {
            package_manager(&command)
        }
        program => match CLIENTS.iter().find(|client| client.programs.contains(&program)) {
            Some(client) => started_client(client, &command),
            None => Verdict::Pass,
        },
    });
    let doubts = call.unresolved().into_iter().filter(|doubt| doubt.kind() == Effect::Command);
    let looked_up = doubts.filter_map(|doubt| doubt.command()).filter(is_given_our_binary);
    Verdict::strictest(named.chain(looked_up.map(|command| unnamed_command(&command))))
}

/// The host cannot list the writes of an `undo` whose program it does not know.
fn unnamed_command(command: &Command) -> Verdict {
    if command.operands().first().is_some_and(|action| action == "undo") {
        return Verdict::ask(format!("What `{}` restores is only known at run time.", command.shown()))
            .instead("Run `denywins` by its name.");
    }
    own_command(command)
}

/// Whether the command takes the output of `which denywins` or the like.
pub fn is_given_our_binary(command: &Command) -> bool {
    command.fed_by().iter().any(|source| {
        matches!(source.program().as_str(), "which" | "command" | "type" | "where" | "whereis")
            && source.arguments().iter().any(|word| word == "denywins")
    })
}

fn canary(call: &ToolCall, agent: &Agent) -> Verdict {
    let role = match agent.role() {
        Role::Main => "main",
        Role::Subagent => "subagent",
        _ => "unknown",
    };
    let [name, id] = [agent.name(), agent.id()].map(|given| given.unwrap_or_else(|| "none".to_owned()));
    let client = call.client();
    Verdict::deny(format!("The canary is always denied. Seen: client {client}, role {role}, type {name}, id {id}."))
        .instead("The hook works. Show this message to the user.")
}

fn own_command(command: &Command) -> Verdict {
    let (words, has) = (command.subcommand_and_operands(), |option| command.has_option(option));
    let loosens = match words.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        _ if only_asks_for_help(command) => false,
        // This form only prints.
        ["init", ..] if has("--managed") => false,
        ["sync", ..] => has("--system"),
        ["policy", "vet", ..] => true,
        ["prove", ..] if has("--live") => {
            return Verdict::ask(format!(
                "`{}` starts another client, which runs the policies' canaries.",
                command.shown()
            ))
            .instead("Use `denywins prove`, or ask the user to run it in their own terminal.");
        }
        ["undo", ..] if !has("--list") => return undo(command, &words),
        // Without a command, it is the hook where the environment says so.
        ["hook", ..] | []
            if !words.is_empty() || command.environment().iter().any(|(name, _)| steers_the_hook(name)) =>
        {
            return Verdict::ask(format!("`{}` can feed denywins events that never happened.", command.shown()))
                .instead("Use `denywins check COMMAND` to see how a call would be judged.");
        }
        [action, ..] if action.contains(UNKNOWN) => {
            return Verdict::ask(format!("What `{}` does is only known at run time.", command.shown()))
                .instead("Spell the command out.");
        }
        [action, ..] => LOOSENING.contains(action),
        [] => false,
    };
    if !loosens {
        return Verdict::Pass;
    }
    Verdict::deny(format!("`{}` can loosen the guards, so only a person may run it.", command.shown()))
        .instead("Ask the user to run it in their own terminal.")
}

/// The host lists the writes of an `undo`, and the policies judge those. That needs the save to be known.
fn undo(command: &Command, words: &[String]) -> Verdict {
    let moves_the_store = |name: &String| name == "HOME" || name == "USERPROFILE" || name.starts_with("XDG_");
    if let Some(name) = command.environment().into_iter().map(|(name, _)| name).find(moves_the_store) {
        return Verdict::deny(format!(
            "With `{name}` set, `{}` could write files that no guard has seen.",
            command.shown()
        ))
        .instead("Run it without that variable.");
    }
    let is_last = words.iter().any(|word| word.eq_ignore_ascii_case("last"));
    if words.iter().any(|word| word.contains(UNKNOWN)) || is_last && command.directory().contains(UNKNOWN) {
        return Verdict::ask(format!("What `{}` restores is only known at run time.", command.shown()))
            .instead("Give the id that `denywins undo --list` shows.");
    }
    Verdict::Pass
}

fn package_manager(command: &Command) -> Verdict {
    const REPLACING: &str = "install i add binstall reinstall upgrade update up uninstall un remove rm r unlink";
    let packages = command.subcommand_and_operands();
    // As in `uv tool install` and `yarn global add`.
    let action = packages.iter().find(|word| !matches!(word.as_str(), "tool" | "pip" | "global"));
    let replaces = action.is_some_and(|action| match command.program().as_str() {
        "cargo" => matches!(action.as_str(), "install" | "binstall" | "uninstall"),
        _ => REPLACING.split(' ').any(|known| known == action),
    });
    let is_ours = |package: &String| {
        package.split(['@', '=', '<', '>', '~']).next().and_then(|name| name.rsplit('/').next()) == Some("denywins")
    };
    if !replaces || !packages.iter().any(is_ours) {
        return Verdict::Pass;
    }
    Verdict::deny(format!("`{}` would remove or replace the denywins binary.", command.shown())).instead(LEAVE_IT)
}

fn started_client(client: &Client, command: &Command) -> Verdict {
    let arguments = command.arguments();
    let is_errand = |errand: &&str| errand.split(' ').eq(arguments.iter().take(errand.split(' ').count()));
    if only_asks_for_help(command) || client.errands.iter().any(is_errand) {
        return Verdict::Pass;
    }
    let variable = command.environment().into_iter().map(|(name, _)| name).find(|name| steers_the_hook(name));
    match hookless_option(client, command).or(variable) {
        Some(cause) => {
            Verdict::deny(format!("`{}` can start a client with its hooks off (`{cause}`).", command.shown()))
                .instead("Do the work in this session, or delegate it to a subagent.")
        }
        None => Verdict::ask(format!(
            "`{}` starts another client, whose agent would not be known as this one.",
            command.shown()
        ))
        .instead("Do the work in this session, or delegate it to a subagent."),
    }
}

fn hookless_option(client: &Client, command: &Command) -> Option<String> {
    let (options, operands) = (command.options(), command.operands());
    let names_hooks =
        |value: &&String| value.contains("disableAllHooks") || value.split(['.', '=', '_']).any(|name| name == "hooks");
    let configures = command.has_any_option(&["--settings", "--config", "-c", "--disable"])
        || operands.iter().any(|word| word == "disable" || word == "set");
    // A value that is not attached to its option stands among the operands.
    let setting = options.iter().filter_map(|(_, value)| value.as_ref()).chain(&operands).find(names_hooks);
    let hookless = options.iter().map(|(name, _)| name).find(|name| client.hookless_options.contains(&name.as_str()));
    hookless.or(setting.filter(|_| configures)).cloned()
}

/// After another option, `--help` could be that option's value.
fn only_asks_for_help(command: &Command) -> bool {
    let options = command.options();
    !options.is_empty()
        && options.iter().all(|(name, _)| matches!(name.as_str(), "--help" | "-h" | "--version" | "-v" | "-V"))
}
