//! Commands that loosen denywins, remove it, or start a client.

use denywins_sdk::{Agent, Command, Effect, Role, ToolCall, UNKNOWN, Verdict};

use crate::LEAVE_IT;
use crate::settings::steers_the_hook;

const LOOSENING: &[&str] = &["trust", "pause", "uninstall", "init", "add", "remove", "update", "forget", "compile"];

/// The options with which a client loads no hooks, or fewer.
const HOOKLESS_OPTIONS: &[&str] =
    &["--bare", "--safe-mode", "--restricted", "--setting-sources", "--ignore-user-config", "--config-dir"];

/// What each client does without starting an agent or changing its hooks. To another client, the
/// same words are a prompt.
fn errands(program: &str) -> &'static str {
    match program {
        "claude" | "claude-code" => {
            "doctor,mcp list,mcp get,mcp add,mcp add-json,mcp remove,plugin list,plugin validate,auth status"
        }
        "codex" => "doctor,completion,mcp list,mcp get,mcp add,mcp remove,plugin list,features list,login status",
        "gemini" | "gemini-cli" => "mcp list,mcp add,mcp remove,extensions list",
        "copilot" => "mcp list,mcp get,mcp add,mcp remove,plugin list",
        _ => "mcp list",
    }
}

pub fn judge(call: &ToolCall, agent: &Agent) -> Verdict {
    let named = call.commands().into_iter().map(|command| match command.program().to_ascii_lowercase().as_str() {
        "echo" if command.arguments() == ["denywins-canary"] => canary(call, agent),
        "denywins" => own_command(&command),
        "cargo" | "brew" => package_manager(&command),
        "claude" | "claude-code" | "codex" | "gemini" | "gemini-cli" | "copilot" | "cursor-agent" => client(&command),
        _ => Verdict::Pass,
    });
    let doubts = call.unresolved().into_iter().filter(|doubt| doubt.kind() == Effect::Command);
    let looked_up = doubts.filter_map(|doubt| doubt.command()).filter(is_given_our_binary);
    Verdict::strictest(named.chain(looked_up.map(|command| own_command(&command))))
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
    let arguments = command.arguments();
    let has = |option: &str| arguments.iter().any(|word| word == option);
    let shown = command.shown();
    let loosens = match operands(&arguments).as_slice() {
        _ if only_asks_for_help(&arguments) => false,
        // This form only prints.
        ["init", ..] if has("--managed") => false,
        ["sync", ..] => has("--system"),
        ["policy", "vet", ..] => true,
        ["prove", ..] if has("--live") => {
            return Verdict::ask(format!("`{shown}` starts another client, which runs the policies' canaries."))
                .instead("Use `denywins prove`, or ask the user to run it in their own terminal.");
        }
        ["hook", ..] => {
            return Verdict::ask(format!("`{shown}` can feed denywins events that never happened."))
                .instead("Use `denywins check COMMAND` to see how a call would be judged.");
        }
        [action, ..] if action.contains(UNKNOWN) => {
            return Verdict::ask(format!("What `{shown}` does is only known at run time."))
                .instead("Spell the command out.");
        }
        [action, ..] => LOOSENING.contains(action),
        [] => false,
    };
    if !loosens {
        return Verdict::Pass;
    }
    Verdict::deny(format!("`{shown}` can loosen the guards, so only a person may run it."))
        .instead("Ask the user to run it in their own terminal.")
}

fn package_manager(command: &Command) -> Verdict {
    let words = command.words();
    let operands = operands(&words[1..]);
    let Some((action, packages)) = operands.split_first() else { return Verdict::Pass };
    let replaces = match words[0].as_str() {
        "cargo" => matches!(*action, "install" | "binstall" | "uninstall"),
        _ => matches!(*action, "install" | "reinstall" | "upgrade" | "uninstall" | "remove" | "rm" | "unlink"),
    };
    let is_ours =
        |package: &&str| package.split('@').next().and_then(|name| name.rsplit('/').next()) == Some("denywins");
    if !replaces || !packages.iter().any(is_ours) {
        return Verdict::Pass;
    }
    Verdict::deny(format!("`{}` would remove or replace the denywins binary.", command.shown())).instead(LEAVE_IT)
}

fn client(command: &Command) -> Verdict {
    let arguments = command.arguments();
    let is_errand = |errand: &str| errand.split(' ').eq(arguments.iter().take(errand.split(' ').count()));
    if only_asks_for_help(&arguments) || errands(&command.program().to_ascii_lowercase()).split(',').any(is_errand) {
        return Verdict::Pass;
    }
    let variable = command.environment().into_iter().map(|(name, _)| name).find(|name| steers_the_hook(name));
    match hookless_option(&arguments).map(str::to_owned).or(variable) {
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

fn hookless_option(arguments: &[String]) -> Option<&str> {
    let mut previous = "";
    for word in arguments {
        let (option, value) = match word.split_once('=') {
            Some(joined) if word.starts_with("--") => joined,
            _ => (previous, word.as_str()),
        };
        let sets_hooks = matches!(option, "--settings" | "--config" | "-c" | "--disable" | "disable" | "set")
            && (value.contains("disableAllHooks") || value.split(['.', '=', '_']).any(|name| name == "hooks"));
        if sets_hooks || HOOKLESS_OPTIONS.contains(&word.split('=').next().unwrap_or_default()) {
            return Some(word);
        }
        previous = word;
    }
    None
}

/// After another option, `--help` could be that option's value.
fn only_asks_for_help(arguments: &[String]) -> bool {
    let mut options = arguments.iter().filter(|word| word.starts_with('-')).peekable();
    options.peek().is_some()
        && options.all(|option| matches!(option.as_str(), "--help" | "-h" | "--version" | "-v" | "-V"))
}

fn operands(arguments: &[String]) -> Vec<&str> {
    arguments.iter().map(String::as_str).filter(|word| !word.starts_with(['-', '+'])).collect()
}
