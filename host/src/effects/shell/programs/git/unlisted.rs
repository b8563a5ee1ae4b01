//! The files that git leaves out of its listings.

use super::super::super::allowance::Cost;
use super::super::super::invocation::Invocation;
use super::super::super::limits;
use crate::paths::{AbsPath, Disk, FileKind, Ignored, Repository, Tracked};
use crate::syntax::options::lists;

/// Subcommands that add nothing to the index.
const LEAVE_THE_INDEX: &str = "status diff log show ls-files grep rev-parse branch remote config fetch blame";

pub struct Unlisted<'d> {
    disk: &'d Disk,
    ignored: Ignored,
    /// `None` where any file may be tracked.
    tracked: Option<Tracked>,
    /// Untracked files are listed too, unless they are ignored.
    lists_untracked: bool,
}

impl<'d> Unlisted<'d> {
    /// With `only_tracked`, the listing is of the index, to which the call may have added.
    pub fn read(invocation: &mut Invocation<'_, 'd>, top: &str, only_tracked: bool) -> Self {
        let is_adding = |words: &[String]| words.first().is_some_and(|name| !lists(LEAVE_THE_INDEX, name));
        let forces = |words: &[String]| {
            words.first().is_some_and(|name| name == "add") && words.iter().any(|word| lists("-f --force", word))
        };
        let lists_untracked = !only_tracked || super::earlier(invocation).any(is_adding);
        let tracked = if super::earlier(invocation).any(forces) { None } else { tracked(invocation, top) };
        let disk = invocation.analysis.place.disk;
        Self { disk, ignored: Ignored::new(disk, invocation.locate(top)), tracked, lists_untracked }
    }

    pub fn holds(&self, real: &AbsPath, kind: FileKind) -> bool {
        self.tracked.as_ref().is_some_and(|tracked| !tracked.reaches(self.disk, real))
            && (!self.lists_untracked || self.ignored.holds(real, kind) == Some(true))
    }
}

/// What the checkout at `top` tracks. `None` if its index cannot be read.
pub fn tracked(invocation: &mut Invocation, top: &str) -> Option<Tracked> {
    let limit = limits::INDEX_BYTES.min(invocation.analysis.allowance.room(Cost::Text) as u64);
    let disk = invocation.analysis.place.disk;
    let tracked = Repository::at(disk, &invocation.locate(top))?.tracked(disk, limit)?;
    invocation.analysis.afford(tracked.bytes as usize / 4);
    Some(tracked)
}
