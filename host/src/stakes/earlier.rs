//! How the earlier commands of a call change what a later one destroys.

use std::collections::{BTreeMap, BTreeSet};

use super::Stakes;
use super::checkout::{IGNORE_FILE, Standing};
use crate::effects::{AccessKind, CommandId, Effects, Extent, GitDeed, GitStep, Manner, Pick};
use crate::paths::{AbsPath, Disk, Head, Style};

/// How many places are searched for what has been moved to one path.
const MAX_ORIGINS: usize = 2000;

/// The moves of a call, each with the index of its access.
pub(super) struct Moves {
    sources_by_destination: BTreeMap<String, Vec<(usize, AbsPath)>>,
    first_by_source: BTreeMap<AbsPath, usize>,
    style: Style,
}

/// Files that lie at `path` before the call, and will lie at `moved_to`.
pub(super) struct Origin {
    pub path: AbsPath,
    pub moved_to: AbsPath,
}

impl Moves {
    pub fn of(effects: &Effects, disk: &Disk) -> Self {
        let mut moves =
            Self { sources_by_destination: BTreeMap::new(), first_by_source: BTreeMap::new(), style: disk.style };
        for (index, access) in effects.accesses.iter().enumerate() {
            let (AccessKind::Write, Some(Manner::Move), Some(source)) = (access.kind, access.manner, &access.source)
            else {
                continue;
            };
            let source = disk.resolve(source, source.as_str(), false);
            moves.first_by_source.entry(source.clone()).or_insert(index);
            moves
                .sources_by_destination
                .entry(access.target.real.as_str().to_owned())
                .or_default()
                .push((index, source));
        }
        moves
    }

    pub fn is_empty(&self) -> bool {
        self.first_by_source.is_empty()
    }

    /// Whether an access before `index` moves the path away.
    pub fn has_left(&self, real: &AbsPath, index: usize) -> bool {
        real.ancestors().any(|path| self.first_by_source.get(&path).is_some_and(|moved| *moved < index))
    }

    /// What the accesses before `index` move to the path or into it. `None` if that is too much to follow.
    pub fn origins(&self, real: &AbsPath, index: usize) -> Option<Vec<Origin>> {
        let mut found: Vec<Origin> = Vec::new();
        let mut pending = vec![(real.clone(), real.clone(), index)];
        while let Some((path, moved_to, end)) = pending.pop().filter(|_| !self.is_empty()) {
            let start = format!("{}/", path.as_str().trim_end_matches('/'));
            let inside =
                self.sources_by_destination.range(start.clone()..).take_while(|(to, _)| to.starts_with(&start));
            let around = path.ancestors().filter_map(|to| self.sources_by_destination.get_key_value(to.as_str()));
            let around: Vec<_> = around.collect();
            for (to, sources) in around.into_iter().rev().chain(inside) {
                for (moved, source) in sources.iter().filter(|(moved, _)| *moved < end) {
                    let origin = match (to.strip_prefix(&start), path.as_str().strip_prefix(to.as_str())) {
                        (Some(below), _) => Origin { path: source.clone(), moved_to: moved_to.child(below) },
                        (_, rest) => {
                            let rest = rest.unwrap_or_default().trim_start_matches('/');
                            Origin { path: source.child(rest), moved_to: moved_to.clone() }
                        }
                    };
                    // A moved folder's entries are listed after it, and the folder stands for them.
                    if found.last().is_none_or(|last| !origin.path.is_within(&last.path, self.style)) {
                        pending.push((origin.path.clone(), origin.moved_to.clone(), *moved));
                        found.push(origin);
                    }
                }
            }
            if found.len() > MAX_ORIGINS {
                return None;
            }
        }
        Some(found)
    }
}

/// Where an earlier command has put uncommitted work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Keeper {
    Commit,
    Stash,
}

/// How a file may stand with git by the time of a step.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outlook {
    pub may_be_tracked: bool,
    pub may_be_untracked: bool,
    /// The index is certain to have its present content.
    pub is_staged: bool,
    /// What will hold its content, if the commands succeed.
    pub keeper: Option<Keeper>,
    /// The same, where those commands may not run at all.
    pub possible_keeper: Option<Keeper>,
}

/// The steps in the same checkout before `step`.
pub(super) fn steps_before<'e>(
    effects: &'e Effects,
    step: &'e GitStep,
) -> impl DoubleEndedIterator<Item = &'e GitStep> {
    effects.git_steps_before(step.command).iter().filter(|other| other.top == step.top)
}

/// Follows a file through the `earlier` steps, of which only those after the command `since` can keep it.
pub(super) fn outlook(
    standing: Standing,
    real: &AbsPath,
    earlier: &[&GitStep],
    step: &GitStep,
    since: Option<CommandId>,
    style: Style,
) -> Outlook {
    let Standing { is_tracked, is_ignored, is_staged } = standing;
    let mut outlook = Outlook {
        may_be_tracked: is_tracked != Some(false),
        may_be_untracked: is_tracked != Some(true),
        is_staged,
        keeper: None,
        possible_keeper: None,
    };
    for other in earlier {
        // The least and the most that a command may have to reach in order to take the file.
        let least = extent_for(outlook.may_be_tracked, is_ignored == Some(true));
        let most = extent_for(!outlook.may_be_untracked, is_ignored != Some(false));
        let (counts, is_certain) = (Some(other.command) > since, other.always_precedes(step));
        let mut keep = |keeper, may: bool, does: bool| {
            outlook.possible_keeper = outlook.possible_keeper.or((counts && may).then_some(keeper));
            outlook.keeper = outlook.keeper.or((counts && is_certain && does).then_some(keeper));
        };
        match &other.deed {
            GitDeed::Adds { paths, extent } => {
                let is_named = paths.as_ref().map(|paths| paths.iter().any(|path| real.is_within(path, style)));
                outlook.may_be_tracked |= is_named != Some(false) && *extent >= least;
                if is_certain && is_named == Some(true) && *extent >= most {
                    (outlook.may_be_untracked, outlook.is_staged) = (false, outlook.is_staged || counts);
                }
            }
            GitDeed::Commits { all } => {
                keep(Keeper::Commit, least == Extent::Tracked, outlook.is_staged || *all && most == Extent::Tracked)
            }
            GitDeed::Stashes(extent) => keep(Keeper::Stash, *extent >= least, *extent >= most),
            GitDeed::Unstages => {
                (outlook.may_be_untracked, outlook.is_staged) = (true, false);
                outlook.keeper.take_if(|keeper| *keeper == Keeper::Commit);
            }
            GitDeed::Unstashes { .. } => {
                outlook.keeper.take_if(|keeper| *keeper == Keeper::Stash);
                outlook.possible_keeper.take_if(|keeper| is_certain && *keeper == Keeper::Stash);
            }
            _ => {}
        }
    }
    outlook
}

fn extent_for(is_tracked: bool, is_ignored: bool) -> Extent {
    match (is_tracked, is_ignored) {
        (true, _) => Extent::Tracked,
        (false, false) => Extent::Untracked,
        (false, true) => Extent::Ignored,
    }
}

/// Whether the call has itself put work into the stash or the branch that `step` drops.
pub(super) fn has_kept_work(effects: &Effects, disk: &Disk, step: &GitStep, keeper: Keeper) -> bool {
    let is_on_dropped_branch = |commit: &GitStep| {
        let GitDeed::Moves { reference, .. } = &step.deed else { return false };
        match effects.checkout_at(disk, &commit.top, commit.command) {
            Some((_, Head::Branch(name))) => reference.strip_prefix("refs/heads/") == Some(&name),
            _ => true,
        }
    };
    for other in steps_before(effects, step).rev() {
        match (&other.deed, keeper) {
            (GitDeed::Stashes(_), Keeper::Stash) => return true,
            (GitDeed::Commits { .. }, Keeper::Commit) if is_on_dropped_branch(other) => return true,
            (GitDeed::Holds(_), Keeper::Commit) if other.always_precedes(step) => return false,
            _ => {}
        }
    }
    false
}

pub(super) fn first_change_of_ignore_rules(effects: &Effects) -> Option<CommandId> {
    let is_rules = |path: &AbsPath| path.name() == IGNORE_FILE || path.as_str().ends_with("/info/exclude");
    let mut changes = effects.accesses.iter().filter(|access| access.kind != AccessKind::Read);
    changes.find(|access| is_rules(&access.target.real)).map(|access| access.command.unwrap_or_default())
}

/// Whether git may ignore other files by the time of `step`. After `git switch`, `git clean` can take what was ignored.
pub(super) fn changes_ignore_rules(stakes: &Stakes, earlier: &[&GitStep], step: &GitStep) -> bool {
    let takes_untracked = |step: &GitStep| match step.deed {
        GitDeed::Adds { extent, .. } | GitDeed::Stashes(extent) => extent == Extent::Untracked,
        _ => matches!(step.deed, GitDeed::Picks(Pick::Untracked(_))),
    };
    if !takes_untracked(step) && !earlier.iter().any(|other| takes_untracked(other)) {
        return false;
    }
    let revisions = earlier.iter().filter_map(|other| match &other.deed {
        GitDeed::Picks(Pick::From { revision, .. }) => Some(revision.as_str()),
        GitDeed::Picks(_) | GitDeed::Stashes(_) => Some("HEAD"),
        GitDeed::Unstashes { .. } => Some(super::Commits::STASH),
        _ => None,
    });
    let differs = |revision| stakes.checkout_at(&step.top).is_some_and(|at| at.ignores_otherwise_in(stakes, revision));
    stakes.ignore_rules_change.is_some_and(|change| change < step.command)
        || BTreeSet::from_iter(revisions).into_iter().any(differs)
}
