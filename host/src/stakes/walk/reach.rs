//! Which of the files at a path a command takes.

use std::fs;

use super::{Pending, Walk};
use crate::effects::{CommandId, Extent, GitDeed, Pick};
use crate::paths::{AbsPath, FileKind};
use crate::stakes::checkout::{Checkout, Standing};
use crate::stakes::earlier::{self, Keeper, Outlook};

#[derive(Clone, Copy)]
pub(in crate::stakes) enum Reach<'e> {
    Deleted,
    Overwritten,
    Picked(&'e Pick),
    /// The tracked files of a checkout.
    Reset,
    /// All that is uncommitted in a checkout that git removes.
    Cleared,
    /// What an earlier command has stashed or committed.
    KeptBy(Keeper),
}

impl<'w> Walk<'w> {
    /// What is destroyed in a folder, if anything. One that is a checkout of its own is judged by that.
    pub(super) fn reach_inside(&self, folder: &mut Pending<'w>) -> Option<Reach<'w>> {
        let Self { stakes, .. } = self;
        let (disk, outer, at) =
            (&stakes.disk, folder.checkout.clone(), folder.moved_to.as_ref().unwrap_or(&folder.path));
        let is_top = outer.as_ref().is_some_and(|outer| outer.repository.top == folder.path);
        let is_nested = !is_top && fs::symlink_metadata(folder.path.child(".git")).is_ok();
        let inner = is_nested.then(|| stakes.checkout_at(&folder.path)).flatten();
        let Some(outer) =
            outer.filter(|_| !is_top && !matches!(folder.reach, Reach::Deleted | Reach::Overwritten | Reach::Cleared))
        else {
            folder.checkout = inner.or(folder.checkout.take());
            return Some(folder.reach);
        };
        let tracks = outer.tracks(disk, at);
        let is_ignored = !self.changes_ignore_rules && outer.ignored.holds(at, FileKind::Folder) == Some(true);
        let takes_untracked = self.earlier.iter().any(|step| match step.deed {
            GitDeed::Adds { extent, .. } | GitDeed::Stashes(extent) => {
                extent == Extent::Ignored || extent == Extent::Untracked && !is_ignored
            }
            _ => false,
        });
        let reach = match folder.reach {
            Reach::Picked(Pick::Untracked(cleaning)) if is_nested => {
                // The repository goes with its files, so it brings none of them back.
                return (cleaning.in_repositories && !tracks).then_some(Reach::Deleted);
            }
            Reach::Picked(Pick::Untracked(cleaning)) => {
                let is_named = self.step.is_some_and(|step| self.effects.commands[step.command].works_in == *at);
                let is_entered = (cleaning.in_folders || is_named) && (cleaning.ignored || !is_ignored);
                return (tracks || is_entered).then_some(folder.reach);
            }
            Reach::Picked(Pick::Tracked) if is_nested && tracks => Reach::Cleared,
            Reach::Picked(Pick::Unstaged { in_submodules } | Pick::From { in_submodules, .. })
                if is_nested && tracks =>
            {
                (*in_submodules || outer.repository.recurses(disk)).then_some(Reach::Reset)?
            }
            _ if is_nested => return None,
            Reach::Picked(_) | Reach::Reset if outer.has_file_at(disk, at) => Reach::Deleted,
            Reach::Picked(Pick::From { revision, .. }) if outer.may_be_in(stakes, revision, at) => folder.reach,
            reach => (tracks || takes_untracked).then_some(reach)?,
        };
        folder.checkout = inner.or(Some(outer));
        Some(reach)
    }

    pub(super) fn outlook(&self, standing: Standing, real: &AbsPath, since: Option<CommandId>) -> Option<Outlook> {
        let standing = Standing { is_ignored: standing.is_ignored.filter(|_| !self.changes_ignore_rules), ..standing };
        Some(earlier::outlook(standing, real, &self.earlier, self.step?, since, self.stakes.disk.style))
    }

    pub(super) fn is_reached(
        &self,
        reach: Reach,
        standing: Standing,
        outlook: Option<Outlook>,
        checkout: Option<&Checkout>,
        real: &AbsPath,
    ) -> bool {
        // Without a checkout that we can read, git may take any file.
        let (Some(outlook), Some(checkout)) = (outlook, checkout) else { return true };
        match reach {
            Reach::Deleted | Reach::Overwritten | Reach::Cleared => true,
            Reach::Reset | Reach::Picked(Pick::Tracked) => outlook.may_be_tracked,
            Reach::Picked(Pick::Unstaged { .. }) => outlook.may_be_tracked && !outlook.is_staged,
            Reach::Picked(Pick::From { revision, .. }) => {
                outlook.may_be_tracked || checkout.may_be_in(self.stakes, revision, real)
            }
            Reach::Picked(Pick::Untracked(cleaning)) => {
                let is_ignored =
                    standing.is_ignored.filter(|_| !self.changes_ignore_rules && standing.is_tracked == Some(false));
                outlook.may_be_untracked
                    && is_ignored
                        .is_none_or(|is_ignored| if is_ignored { cleaning.ignored } else { cleaning.unignored })
            }
            Reach::KeptBy(keeper) => outlook.possible_keeper == Some(keeper),
        }
    }

    pub(super) fn is_unkept(&self, reach: Reach, outlook: Option<Outlook>) -> bool {
        matches!(reach, Reach::KeptBy(_) | Reach::Cleared | Reach::Reset)
            || outlook.is_none_or(|outlook| outlook.keeper.is_none())
    }
}
