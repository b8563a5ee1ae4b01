//! Matches patterns with the host's own readers, as the host does on a disk that holds no files.
//! As there, a broken pattern ends the policy.

use std::cell::OnceCell;

use super::backend::{Access, Command};
use crate::syntax::agent_pattern::AgentPattern;
use crate::syntax::command_line::CommandLine;
use crate::syntax::command_pattern::{self, Candidate, CommandPattern, Match};
use crate::syntax::path_pattern::{Case, Pattern, Progress};
use crate::{Hit, UNKNOWN};

pub(super) const PROJECT: &str = "/project";
pub(super) const HOME: &str = "/home/dev";

pub(super) fn absolute(path: &str) -> String {
    let whole = match path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => format!("{HOME}{rest}"),
        None if path.starts_with(['/', UNKNOWN]) => path.to_owned(),
        None => format!("{PROJECT}/{path}"),
    };
    let mut names = Vec::new();
    for name in whole.split('/').filter(|name| !matches!(*name, "" | ".")) {
        if name != ".." {
            names.push(name);
        // An unknown part may be many names deep, so `..` cannot be said to undo it.
        } else if names.pop().is_some_and(|left| left.contains(UNKNOWN))
            && !names.last().is_some_and(|last| last.ends_with(UNKNOWN))
        {
            names.push("\u{F8FF}");
        }
    }
    format!("/{}", names.join("/"))
}

pub(super) fn relative(path: &str) -> Option<&str> {
    below(path, PROJECT)
}

fn below<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

pub(crate) fn check_path_pattern(pattern: &str) -> Result<(), String> {
    Pattern::parse(pattern).map(drop)
}

pub(crate) fn check_command_pattern(pattern: &str) -> Result<(), String> {
    CommandPattern::parse(pattern).map(drop)
}

pub(crate) fn check_agent_pattern(pattern: &str) -> Result<(), String> {
    pattern.parse::<AgentPattern>().map(drop)
}

/// Each pattern with its literal folder made absolute.
type Placed = Vec<(String, Pattern)>;

pub(crate) struct PathSet {
    included: Placed,
    excluded: Placed,
}

impl PathSet {
    pub fn new(patterns: &[String]) -> Self {
        let parsed = patterns.iter().flat_map(|typed| Pattern::parse(typed).unwrap_or_else(|why| panic!("{why}")));
        let placed = parsed.map(|pattern| (absolute(&pattern.literal), pattern));
        let (excluded, included) = placed.partition(|(_, pattern)| pattern.excludes);
        Self { included, excluded }
    }

    pub fn contains(&self, path: &str) -> bool {
        let path = absolute(path);
        progress(&self.included, &path) == Progress::Covered && !self.excludes(&path)
    }

    pub fn holds(&self, access: &Access) -> bool {
        let real = &access.real_path;
        let holds_excluded = access.is_tree && progress(&self.excluded, real) == Progress::Above;
        let may_be_anywhere = real.trim_start_matches('/').starts_with(UNKNOWN);
        self.contains(real) && !may_be_anywhere && !holds_excluded && !may_reach(&self.excluded, real)
    }

    pub fn touched_by(&self, access: &Access) -> Option<Hit> {
        let hit = |path: &str, certain| Hit { shown: relative(path).unwrap_or(path).to_owned(), certain };
        let at = |path: &String| match path.split_once(UNKNOWN) {
            _ if self.contains(path) => Some(hit(path, true)),
            Some((start, _)) => {
                let folder = start.rsplit_once('/').map_or("", |(folder, _)| folder);
                (!self.excludes(folder) && may_reach(&self.included, path)).then(|| hit(path, false))
            }
            // A tree is taken to hold what the patterns name in the project.
            None => {
                let is_inside = |folder: &str| below(folder, path).is_some_and(|rest| !rest.is_empty());
                let mut named =
                    self.included.iter().filter(|(folder, _)| is_inside(folder) && relative(folder).is_some());
                let (folder, pattern) = named.next().filter(|_| access.is_tree)?;
                Some(hit(folder, pattern.is_literal() && access.names.is_empty()))
            }
        };
        [&access.real_path, &access.path].into_iter().rev().filter_map(at).max_by_key(|hit| hit.certain)
    }

    fn excludes(&self, path: &str) -> bool {
        progress(&self.excluded, path) == Progress::Covered
    }
}

fn progress(patterns: &Placed, path: &str) -> Progress {
    let of_one = |(folder, pattern): &(String, Pattern)| match below(path, folder) {
        Some(rest) => pattern.progress(rest, Case::Exact),
        None if below(folder, path).is_some() => Progress::Above,
        None => Progress::Apart,
    };
    patterns.iter().map(of_one).max().unwrap_or(Progress::Apart)
}

/// Whether some value for the unknown parts of `path` could lead to one of `patterns`.
fn may_reach(patterns: &Placed, path: &str) -> bool {
    let Some((folder, stem)) = path.split_once(UNKNOWN).and_then(|(start, _)| start.rsplit_once('/')) else {
        return false;
    };
    patterns.iter().any(|(literal, pattern)| match (below(folder, literal), below(literal, folder)) {
        (Some(rest), _) => pattern.progress(rest, Case::Exact) != Progress::Apart,
        (None, rest) => rest.is_some_and(|rest| rest.to_lowercase().starts_with(&stem.to_lowercase())),
    })
}

pub(crate) struct CommandSet(command_pattern::CommandSet);

impl CommandSet {
    pub fn new(patterns: &[String]) -> Self {
        let parsed = patterns.iter().map(|typed| CommandPattern::parse(typed).unwrap_or_else(|why| panic!("{why}")));
        Self(command_pattern::CommandSet(parsed.collect()))
    }

    pub fn touched_by(&self, command: &Command) -> Option<Hit> {
        let (pattern, fit) = self.0.catching(candidate(command, &OnceCell::new()))?;
        Some(Hit { shown: pattern.typed.clone(), certain: fit == Match::Yes })
    }

    pub fn holds(&self, command: &Command) -> bool {
        let parents = std::iter::successors(command.parent.as_deref(), |command| command.parent.as_deref());
        let wrappers: Vec<_> =
            parents.take_while(|parent| parent.is_wrapper).map(|parent| (parent, OnceCell::new())).collect();
        self.0.holds(
            candidate(command, &OnceCell::new()),
            wrappers.iter().map(|(parent, parsed)| candidate(parent, parsed)),
        )
    }

    pub fn excepts(&self, command: &Command) -> bool {
        self.0.excepts(candidate(command, &OnceCell::new()))
    }

    pub fn allows_variable(&self, command: &Command, name: &str, value: &str) -> bool {
        self.0.allows_variable(candidate(command, &OnceCell::new()), command.is_wrapper, name, value)
    }
}

fn candidate<'a>(command: &'a Command, parsed: &'a OnceCell<CommandLine>) -> Candidate<'a> {
    Candidate { program: &command.program, invoked_as: &command.invoked_as, arguments: &command.arguments, parsed }
}
