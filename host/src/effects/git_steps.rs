//! What git's commands do to the work that a repository holds, which accesses alone do not say.

use super::CommandId;
use crate::paths::AbsPath;

#[derive(Clone, Debug)]
pub struct GitStep {
    pub command: CommandId,
    /// The top of the checkout that it works on.
    pub top: AbsPath,
    /// The parts of the call around it that may or may not run, by number, from the outermost inward.
    pub conditions: Vec<usize>,
    pub deed: GitDeed,
}

#[derive(Clone, Debug)]
pub enum GitDeed {
    /// Of the files at the paths of its accesses, it destroys only these.
    Picks(Pick),
    /// `paths` is `None` where they are not known.
    Adds {
        paths: Option<Vec<AbsPath>>,
        extent: Extent,
    },
    /// With `all`, also the changes that are not staged.
    Commits {
        all: bool,
    },
    Stashes(Extent),
    /// Takes changes out of the index or out of a commit, and leaves them in the files.
    Unstages,
    /// With `drops`, the stash is then gone.
    Unstashes {
        drops: bool,
    },
    /// Drops one stash, such as `stash@{1}`, or else all of them.
    DropsStash(Option<String>),
    /// Gives this revision a further name, or merges it.
    Holds(String),
    /// Points a branch, or a detached `HEAD`, at a revision, or else deletes it.
    Moves {
        reference: String,
        to: Option<String>,
    },
    /// Takes a branch back to a revision, and leaves the work of its commits in the files.
    Uncommits {
        reference: String,
        to: String,
    },
    /// Throws away the uncommitted work of another checkout, in a worktree or a submodule.
    Clears {
        folder: AbsPath,
        extent: Extent,
    },
}

/// How far beyond the tracked files a command reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    Tracked,
    Untracked,
    Ignored,
}

#[derive(Clone, Debug)]
pub enum Pick {
    /// The tracked files, which it deletes.
    Tracked,
    /// The files that differ from the index.
    Unstaged {
        in_submodules: bool,
    },
    /// The tracked files, and others that this revision has, which it resets.
    From {
        revision: String,
        in_submodules: bool,
    },
    Untracked(Cleaning),
}

/// Which untracked files `git clean` deletes.
#[derive(Clone, Copy, Debug)]
pub struct Cleaning {
    pub ignored: bool,
    pub unignored: bool,
    /// Also those in folders that have no tracked file.
    pub in_folders: bool,
    pub in_repositories: bool,
}

impl GitDeed {
    /// Whether it may destroy something that is not among the command's accesses.
    pub fn drops(&self) -> bool {
        matches!(self, Self::DropsStash(_) | Self::Moves { .. } | Self::Clears { .. })
    }
}

impl GitStep {
    /// Whether this step has run whenever the other does.
    pub fn always_precedes(&self, other: &Self) -> bool {
        self.command < other.command && other.conditions.starts_with(&self.conditions)
    }
}
