//! What stops a hook that its client has loaded: its event, its matcher or its program.

use std::env;
use std::path::{Path, PathBuf};

use super::{Obstacle, Registration};
use crate::client::description::StartsIn;
use crate::client::{TOOLS, settings};
use crate::manage::setup::{authorship, entry, program};
use crate::site::{Site, hook_copy};

/// Words after which a shell line does not simply name a program.
const SHELL_WORDS: &[&str] = &[
    ".", ":", "[", "[[", "!", "case", "cd", "command", "echo", "eval", "exit", "export", "false", "for", "hash", "if",
    "printf", "read", "set", "source", "test", "trap", "true", "type", "unset", "until", "while",
];
const INTERPRETERS: &[&str] = &["bash", "sh", "zsh", "python", "python3", "node", "ruby", "perl"];

pub(super) fn obstacle(hook: &Registration, site: &Site) -> Option<Obstacle> {
    let found = |kind, problem: String, fix: String| Some(Obstacle::new(kind, &hook.file, problem, fix));
    if let Some(meant) = hook.client.settings.event_meant(&hook.event, &hook.client.event_names()) {
        return found(
            "misspelt-event",
            format!("{} has no event `{}`", hook.client, hook.event),
            format!("write `{meant}`"),
        );
    }
    let slips: Option<Vec<_>> = hook
        .listed_names()
        .and_then(|names| names.into_iter().map(|name| settings::meant(name, TOOLS.iter().copied())).collect());
    if let Some((matcher, meant)) = hook.matcher.as_ref().zip(slips).filter(|_| hook.is_guard()) {
        let problem = format!("the matcher `{matcher}` matches no tool, since letter case counts");
        return found("misspelt-tool", problem, format!("write `{}`", meant.join("|")));
    }
    if let Some(key) = ["async", "asyncRewake"].into_iter().find(|key| hook.ours && hook.handler[key] == true) {
        let problem = format!("the client does not wait for the verdict of a hook with `{key}`");
        return found("ignored-hook", problem, format!("remove `{key}`"));
    }
    // A client that has no groups takes a hook without a type for a command.
    let kind = hook.handler["type"].as_str().or((!hook.client.settings.groups_handlers).then_some("command"));
    let has_command = ["command", "bash", "powershell", "exec"].iter().any(|key| hook.handler[key].is_string());
    if kind.is_none_or(|kind| kind == "command" && !has_command) {
        let problem = format!("a {} hook lacks its `type` or its `command`, so it is ignored", hook.event);
        return found("malformed-hook", problem, r#"write it as { "type": "command", "command": "…" }"#.to_owned());
    }

    let words = entry::words(&entry::command_of(&hook.handler)?);
    let name = expand(words.first()?, hook, site).filter(|name| !SHELL_WORDS.contains(&name.as_str()))?;
    let (what, install) = match hook.ours {
        true if !authorship::is_only_ours(&hook.handler) => ("", "install denywins there, or correct your line"),
        true => ("", "install denywins there, or run `denywins init` again"),
        false => (", so its hook fails", "install it, or correct the hook's command"),
    };
    let files = files(&name, hook, site);
    let Some(first) = files.first() else {
        let lack = if name.contains('/') { "does not exist" } else { "is not on the PATH" };
        return found("missing-program", format!("`{name}` {lack}{what}"), install.to_owned());
    };
    if !files.iter().any(|file| program::is_executable(file)) {
        return found(
            "not-executable",
            format!("{} is not executable{what}", first.display()),
            format!("run `chmod +x {}`", first.display()),
        );
    }
    let script = words.get(1).filter(|word| INTERPRETERS.contains(&name.as_str()) && !word.starts_with('-'))?;
    let script = expand(script, hook, site).filter(|script| !folder(hook, site).join(script).exists())?;
    found("missing-program", format!("`{script}` does not exist{what}"), "correct the hook's command".to_owned())
}

fn files(name: &str, hook: &Registration, site: &Site) -> Vec<PathBuf> {
    if name.contains('/') {
        return Some(folder(hook, site).join(name)).filter(|file| file.exists()).into_iter().collect();
    }
    let set = hook.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.into());
    let path = set.or_else(|| env::var_os("PATH")).unwrap_or_default();
    let absolute = env::join_paths(env::split_paths(&path).map(|entry| site.local.join(entry))).unwrap_or(path);
    let copy = site.folders.home.as_deref().map(hook_copy::path).filter(|copy| copy.exists());
    let copy = copy.filter(|_| name == entry::BARE_PROGRAM && hook.command.contains(hook_copy::FOLDER));
    copy.into_iter().chain(program::candidates(name, &absolute)).collect()
}

/// Where the hook's relative paths start.
fn folder(hook: &Registration, site: &Site) -> PathBuf {
    let beside = hook.file.parent().unwrap_or(Path::new(""));
    match hook.client.hook.starts_in {
        StartsIn::BesideSettings if hook.scope == super::Scope::Project => beside.with_file_name(""),
        StartsIn::BesideSettings => beside.to_owned(),
        StartsIn::Root => Path::new(site.root.folder.as_str()).join(hook.handler["cwd"].as_str().unwrap_or_default()),
        StartsIn::ClientDirectory => site.local.clone(),
    }
}

/// `None` if the word holds something that only a shell could settle.
fn expand(word: &str, hook: &Registration, site: &Site) -> Option<String> {
    let home = site.folders.home.as_deref().unwrap_or(Path::new("~")).to_string_lossy().into_owned();
    let has_shell = !hook.handler["args"].is_array();
    let mut word = word.trim_end_matches(';').to_owned();
    if has_shell && word.starts_with("~/") {
        word.replace_range(..1, "${HOME}");
    }
    for (name, value) in hook.env.iter().rev().chain(has_shell.then_some(&("HOME".to_owned(), home))) {
        word = word.replace(&format!("${{{name}}}"), value);
        if has_shell {
            word = word.replace(&format!("${name}"), value);
        }
    }
    (!has_shell || !word.contains(['$', '`', '(', ')', '*', '<', '>', '|', '&', ';', '%'])).then_some(word)
}
