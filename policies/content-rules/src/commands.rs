//! The text that a call gives to its commands.

use denywins_sdk::{Command, CommandSet, Effect, Interest, ToolCall, host};

/// The commands that take a message from a file.
pub const TAKE_FILES: &[Interest<'static>] = &[
    Interest::CommandWith("git", &["commit", "tag", "merge", "notes"]),
    Interest::CommandWith("gh", &[]),
    Interest::CommandWith("glab", &[]),
];
const FILE_OPTIONS: [&str; 4] = ["-F", "--file", "--body-file", "--notes-file"];
const SEARCHES: [&str; 6] = ["grep", "egrep", "fgrep", "rg", "ag", "ack"];
const GIT_SEARCHES: [&str; 4] = ["grep", "log", "shortlog", "rev-list"];
const MAX_FILE_BYTES: usize = 256 << 10;

/// Each command's name, with all that it is given as lines: its words together, each alone, its input and its message.
pub fn given(call: &ToolCall, listed: Option<&CommandSet>) -> Vec<(String, String)> {
    let is_due = |command: &Command| match listed {
        Some(listed) => listed.touched_by(command).is_some(),
        // What a script says was there before, and a wrapper's words are judged with the command that it starts.
        None => command.script().is_none() && !command.is_wrapper() && !is_search(command),
    };
    let described = |command: Command| {
        let (program, arguments) = (command.program(), command.arguments());
        let mut texts = vec![format!("{program} {}", arguments.join(" ").replace('\n', " "))];
        texts.extend(arguments.into_iter().chain(command.options().into_iter().filter_map(|(_, value)| value)));
        texts.extend(command.stdin());
        let messages = message_files(&command).into_iter().filter_map(|path| text_at(call, &path));
        texts.extend(messages.filter(|text| text.len() <= MAX_FILE_BYTES));
        (command.subcommand().map_or(program.clone(), |name| format!("{program} {name}")), texts.join("\n"))
    };
    call.commands().into_iter().filter(is_due).map(described).collect()
}

fn is_search(command: &Command) -> bool {
    match command.program().as_str() {
        "git" => command.subcommand().is_some_and(|name| GIT_SEARCHES.contains(&name.as_str())),
        program => SEARCHES.contains(&program),
    }
}

/// As in `git commit -F FILE` and `gh pr create --body "$(cat FILE)"`.
fn message_files(command: &Command) -> Vec<String> {
    if !["git", "gh", "glab"].contains(&command.program().as_str()) || command.remote().is_some() {
        return Vec::new();
    }
    let located = |by: &Command, path: &str| match path.starts_with('/') || path.get(1..2) == Some(":") {
        true => path.to_owned(),
        false => format!("{}/{}", by.works_in(), path.trim_start_matches("./")),
    };
    // The host does not know which options of `gh` take a value.
    let arguments = command.arguments();
    let apart =
        arguments.windows(2).filter(|pair| FILE_OPTIONS.contains(&pair[0].as_str())).map(|pair| pair[1].clone());
    let options = command.options().into_iter().filter(|(name, _)| FILE_OPTIONS.contains(&name.as_str()));
    let mut paths =
        Vec::from_iter(options.filter_map(|(_, value)| value).chain(apart).map(|path| located(command, &path)));
    for cat in command.fed_by().iter().filter(|feeder| feeder.program() == "cat") {
        paths.extend(cat.operands().iter().map(|path| located(cat, path)));
    }
    paths.dedup();
    paths
}

/// The file as the call leaves it, unless it then deletes it.
fn text_at(call: &ToolCall, path: &str) -> Option<String> {
    match call.accesses().iter().rfind(|access| access.kind() == Effect::Write && access.path() == path) {
        Some(write) => write.new_text(),
        None => host::read_file(path).ok()?,
    }
}
