//! Which branch a git command works on, as the earlier commands of the call leave it.

use std::collections::BTreeMap;

use denywins_sdk::{Command, PathSet, Place, UNKNOWN, host};

use crate::git::Arguments;

#[derive(Clone)]
pub enum Head {
    Branch(String),
    /// On no branch, or in no repository.
    Detached,
    Unknown,
}

impl Head {
    pub fn named(name: &str) -> Self {
        // A repository in the reftable format keeps the real name elsewhere.
        if name.contains(UNKNOWN) || name == "-" || name.starts_with("@{") || name.ends_with("/.invalid") {
            return Self::Unknown;
        }
        Self::Branch(short(name).to_owned())
    }
}

/// The heads that the call has moved, by the top folder of their checkout.
#[derive(Default)]
pub struct Heads(BTreeMap<String, Head>);

impl Heads {
    pub fn current(&self, command: &Command) -> Head {
        self.checkout(&directory(command)).1
    }

    /// Notes where the command leaves the head, taking it to succeed.
    pub fn follow(&mut self, command: &Command, action: &str, arguments: &Arguments) {
        let created = arguments.value(&["-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan"]);
        let head = match (action, created, arguments.operands.as_slice()) {
            ("worktree", _, ["add", folder, rest @ ..]) => {
                let name = created.or(rest.first().copied()).or(folder.rsplit('/').next());
                let head = name.filter(|_| !arguments.has(&["--detach", "-d"])).map_or(Head::Detached, Head::named);
                self.0.insert(join(&directory(command), folder), head);
                return;
            }
            ("switch" | "checkout", Some(name), _) => Head::named(name),
            ("switch" | "checkout", None, _) if arguments.has(&["--detach", "-d"]) => Head::Detached,
            ("switch" | "checkout", None, [remote]) if arguments.has(&["--track", "-t"]) => {
                Head::named(remote.split_once('/').map_or(remote, |(_, name)| name))
            }
            ("switch", None, [name]) => Head::named(name),
            // A name that is a file or a folder restores it, and moves nothing.
            ("checkout", None, [name]) if !arguments.has_paths && is_absent(&join(&directory(command), name)) => {
                Head::named(name)
            }
            ("branch", _, [name]) if arguments.has(&["-m", "-M", "--move"]) => Head::named(name),
            _ => return,
        };
        self.0.insert(self.checkout(&directory(command)).0, head);
    }

    /// The top folder and the head of the checkout that holds `folder`.
    fn checkout(&self, folder: &str) -> (String, Head) {
        if folder.contains(UNKNOWN) {
            return (folder.to_owned(), self.0.get(folder).cloned().unwrap_or(Head::Unknown));
        }
        let mut upward = std::iter::successors(Some(folder), |folder| Some(folder.rsplit_once('/')?.0));
        let found =
            upward.find_map(|top| Some((top.to_owned(), self.0.get(top).cloned().or_else(|| stored_head(top))?)));
        found.unwrap_or_else(|| (folder.to_owned(), Head::Detached))
    }
}

fn stored_head(top: &str) -> Option<Head> {
    let read = |path: String| host::read_file(&path).ok().flatten();
    // In a worktree or a submodule, `.git` is a file that names the real folder.
    let linked = read(format!("{top}/.git")).and_then(|text| Some(join(top, text.strip_prefix("gitdir:")?.trim())));
    let head = read(format!("{}/HEAD", linked.unwrap_or_else(|| format!("{top}/.git"))))?;
    Some(head.strip_prefix("ref:").map_or(Head::Detached, |name| Head::named(name.trim())))
}

fn is_absent(path: &str) -> bool {
    path.contains(UNKNOWN) || host::read_file(path) == Ok(None)
}

/// Where git works, after each `-C`.
fn directory(command: &Command) -> String {
    let options = command.global_options();
    let moves = options.windows(2).filter(|pair| pair[0] == "-C");
    moves.fold(command.directory(), |folder, pair| join(&folder, &pair[1]))
}

fn join(folder: &str, path: &str) -> String {
    let path = path.replace('\\', "/");
    let is_absolute = path.starts_with(['/', UNKNOWN]) || path.get(1..3) == Some(":/");
    let whole = if is_absolute { path } else { format!("{folder}/{path}") };
    let mut names = Vec::new();
    for name in whole.split('/') {
        match name {
            "" | "." if !names.is_empty() => {}
            ".." if names.len() > 1 => drop(names.pop()),
            _ => names.push(name),
        }
    }
    names.join("/")
}

/// Whether the command works on a throwaway repository in the temp folder.
pub fn is_scratch(command: &Command) -> bool {
    PathSet::of(Place::Temp).contains(&directory(command))
}

pub fn is_given_the_head(command: &Command) -> bool {
    let prints_head = |word: &String| matches!(word.as_str(), "--show-current" | "--abbrev-ref" | "symbolic-ref");
    command.fed_by().iter().any(|source| source.program() == "git" && source.arguments().iter().any(prints_head))
}

fn short(name: &str) -> &str {
    name.strip_prefix("refs/heads/").or_else(|| name.strip_prefix("heads/")).unwrap_or(name)
}

/// The protected branch that `name` stands for. A refspec can hold a wildcard too.
pub fn protected<'a>(patterns: &'a [String], name: &'a str) -> Option<&'a str> {
    let matches = |pattern, name| glob::Pattern::new(pattern).is_ok_and(|glob| glob.matches(name));
    patterns.iter().map(|pattern| short(pattern.trim())).find_map(|pattern| {
        matches(pattern, name).then_some(name).or_else(|| matches(name, pattern).then_some(pattern))
    })
}

pub fn check_pattern(pattern: &str) -> Result<(), String> {
    if pattern.trim().is_empty() || pattern.trim().contains(char::is_whitespace) || pattern.starts_with('!') {
        return Err(format!("`{pattern}` is not a branch: give one name or glob in each string"));
    }
    glob::Pattern::new(pattern).map(drop).map_err(|error| format!("`{pattern}` is not a valid glob: {}", error.msg))
}
