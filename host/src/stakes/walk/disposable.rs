//! The files that do not count as lost.

use super::{Pending, Walk};
use crate::paths::{AbsPath, FileKind, PathSet};
use crate::stakes::checkout::Checkout;

impl Walk<'_> {
    pub(super) fn is_excepted(&self, real: &AbsPath) -> bool {
        self.disposable.excepted.iter().any(|set| set.covers(real))
    }

    /// A name makes nothing disposable in a folder that holds tracked files, since that is no output.
    pub(super) fn is_disposable(&mut self, Pending { path, checkout, .. }: &Pending, kind: FileKind) -> bool {
        let (disk, checkout) = (&self.stakes.disk, checkout.as_deref());
        let output_of = |set: &PathSet| {
            let outermost = path.ancestors().take_while(|folder| set.covers(folder)).last()?;
            let holds_work =
                |checkout: &Checkout| checkout.tracks(disk, path) || checkout.tracks_work(disk, &outermost);
            (!checkout.is_some_and(holds_work)).then_some(outermost)
        };
        let is_ignored =
            |path: &AbsPath, kind| checkout.is_none_or(|checkout| checkout.ignored.holds(path, kind) == Some(true));
        let (folder, is_whole) = match output_of(self.disposable.always) {
            Some(folder) => (folder, true),
            None => match output_of(self.disposable.if_ignored).filter(|_| is_ignored(path, kind)) {
                Some(folder) => (folder.clone(), is_ignored(&folder, FileKind::Folder)),
                None => return false,
            },
        };
        self.last_output =
            (is_whole && checkout.is_none_or(|checkout| !checkout.tracks(disk, &folder))).then_some(folder);
        true
    }
}
