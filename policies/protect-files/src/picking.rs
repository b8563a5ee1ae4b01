//! How a command came by a file: whether it was aimed at it, or met it among many.

use denywins_sdk::{Access, Command, PathSet, ToolCall};

/// The command behind the access, those that start it, and those that feed any of them.
fn involved(access: &Access) -> impl Iterator<Item = Command> {
    std::iter::successors(access.command(), Command::parent).flat_map(|starter| {
        let mut commands = starter.fed_by();
        commands.push(starter);
        commands
    })
}

fn is_walker(command: &Command) -> bool {
    matches!(command.program().as_str(), "find" | "fd" | "fdfind")
}

/// Whether no word of the command line spells the file's name.
fn is_unnamed(access: &Access, line: &str) -> bool {
    !line.contains(access.path().rsplit('/').next().unwrap_or_default())
}

/// The names that a search is narrowed to, as in `--include=.env*`, without their wildcards.
pub fn name_filters(call: &ToolCall, search: &Access) -> Vec<String> {
    const OPTIONS: &[&str] = &["--include", "--glob", "--iglob", "-g", "-name", "-iname"];
    let mut globs = Vec::from_iter(call.argument("glob"));
    for arguments in involved(search).map(|command| command.arguments()) {
        let words: Vec<_> = arguments.iter().flat_map(|word| word.splitn(2, '=')).collect();
        globs.extend(words.windows(2).filter(|pair| OPTIONS.contains(&pair[0])).map(|pair| pair[1].to_owned()));
    }
    let names = globs.iter().filter(|glob| !glob.starts_with('!')).filter_map(|glob| glob.rsplit('/').next());
    names.map(|name| name.replace('*', "")).filter(|name| !name.is_empty()).collect()
}

/// Whether a walk of a wider tree came upon the file.
pub fn is_found_in_passing(access: &Access, set: &PathSet) -> bool {
    let starts_inside = |walker: Command| walker.arguments().first().is_some_and(|start| set.contains(start));
    involved(access).find(is_walker).is_some_and(|walker| !starts_inside(walker))
}

/// Whether the file only stands in for what git lists. Analysis cannot ask git, so it reports
/// every file, and secrets are not among the tracked ones.
pub fn is_tracked(call: &ToolCall, access: &Access) -> bool {
    let lists_tracked = |command: Command| {
        let words = command.words();
        words[0] == "git"
            && words.iter().any(|word| word == "ls-files" || word == "--name-only")
            && !words.iter().any(|word| word == "--ignored" || word == "--others" || has_letter(word, ['o', 'i']))
    };
    involved(access).any(lists_tracked) && is_unnamed(access, &call.command_line().unwrap_or_default())
}

/// Whether `git clean` is told to remove ignored files too.
pub fn reaches_ignored(discard: &Access) -> bool {
    discard.command().is_some_and(|git| git.words().iter().any(|word| has_letter(word, ['x', 'X'])))
}

fn has_letter(word: &str, letters: [char; 2]) -> bool {
    word.starts_with('-') && !word.starts_with("--") && word.contains(letters)
}
