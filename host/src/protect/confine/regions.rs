//! Turns path patterns into the files and folders that can be mounted read-only.

use std::collections::BTreeSet;
use std::fs;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::paths::{AbsPath, Disk, FileKind, Progress, Style};
use crate::protect::guarded::{Ground, Guarded};

/// For each set of patterns. `docs/limits.md` states these values.
const MAX_REGIONS: usize = 1000;
const MAX_WRITABLE: usize = 2000;
const MAX_ENTRIES: usize = 200_000;
/// A mount over these would have no effect, or would keep the wrapper from working.
const UNMOUNTABLE: [&str; 3] = ["/proc", "/sys", "/dev"];

/// All that a confined command's view of the disk differs in.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mounts {
    pub regions: Vec<Region>,
    /// Git's index in each checkout. If git cannot lock it, git stops before it changes any file.
    pub indexes: BTreeSet<AbsPath>,
}

/// A file or folder that is read-only. Its path has no symlinks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Region {
    pub root: AbsPath,
    /// What lies below it, and stays as it was.
    pub writable: Vec<AbsPath>,
}

impl Region {
    pub fn whole(root: AbsPath) -> Self {
        Self { root, writable: Vec::new() }
    }

    /// Whether a change of this path would fail. What stays writable still cannot be removed.
    pub fn refuses(&self, real: &AbsPath, is_removal: bool) -> bool {
        let frees = |kept: &AbsPath| real.is_within(kept, Style::Posix) && !(is_removal && real == kept);
        real.is_within(&self.root, Style::Posix) && !self.writable.iter().any(frees)
    }
}

/// The regions that cover what exists of the guarded paths, and whether they cover all of that.
pub fn regions(guarded: &Guarded, disk: &Rc<Disk>) -> (Vec<Region>, bool) {
    let mut search = Search { regions: Vec::new(), is_whole: true, entries: 0, writable: 0 };
    for ground in guarded.grounds(disk) {
        for start in ground.set.starts().filter(|start| **start == disk.real(start)) {
            disk.kind(start).into_iter().for_each(|kind| search.look_at(&ground, start.clone(), kind));
        }
    }
    (search.regions, search.is_whole)
}

struct Search {
    regions: Vec<Region>,
    is_whole: bool,
    entries: usize,
    writable: usize,
}

impl Search {
    fn look_at(&mut self, ground: &Ground, start: AbsPath, kind: FileKind) {
        let mut pending = vec![(start, kind)];
        while let Some((path, kind)) = pending.pop() {
            match (ground.set.progress_at(&path), kind) {
                (Progress::Covered, FileKind::File | FileKind::Folder) => self.cover(ground, path, kind),
                (Progress::Above, FileKind::Folder) => {
                    let entries = self.list(&path, true);
                    self.is_whole &= self.entries <= MAX_ENTRIES;
                    let is_searched = |(path, kind): &(AbsPath, FileKind)| match ground.set.progress_at(path) {
                        Progress::Above => *kind == FileKind::Folder && !ground.spares(path),
                        progress => progress == Progress::Covered,
                    };
                    pending.extend(entries.into_iter().filter(is_searched));
                }
                _ => {}
            }
        }
    }

    fn cover(&mut self, ground: &Ground, root: AbsPath, kind: FileKind) {
        let is_below =
            |folder: &&str| AbsPath::parse(folder, Style::Posix).is_some_and(|top| root.is_within(&top, Style::Posix));
        if self.regions.len() >= MAX_REGIONS || root.parent().is_none() || UNMOUNTABLE.iter().any(is_below) {
            return self.is_whole = false;
        } else if self.regions.iter().any(|region| region.refuses(&root, false)) {
            return;
        }
        let mut pending = Vec::from_iter((kind == FileKind::Folder).then(|| root.clone()));
        let mut region = Region::whole(root);
        // Past a limit, the rest stays read-only.
        while let Some(folder) = pending.pop().filter(|_| self.writable < MAX_WRITABLE) {
            let has_exclusions = ground.set.exclusion_below(&folder);
            for (path, kind) in self.list(&folder, has_exclusions) {
                if has_exclusions && ground.set.excludes(&path) || kind == FileKind::Folder && ground.spares(&path) {
                    self.writable += 1;
                    let is_kept = kind != FileKind::Symlink && self.writable <= MAX_WRITABLE;
                    region.writable.extend(is_kept.then_some(path));
                } else if kind == FileKind::Folder {
                    pending.push(path);
                }
            }
        }
        self.regions.push(region);
    }

    /// A name that is not Unicode is left out, and so is left to the folder's own fate or to the watch.
    fn list(&mut self, folder: &AbsPath, wants_files: bool) -> Vec<(AbsPath, FileKind)> {
        if self.entries > MAX_ENTRIES || !wants_files && is_leaf(folder) {
            return Vec::new();
        }
        let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_ENTRIES + 1 - self.entries);
        let described = entries.inspect(|_| self.entries += 1).filter_map(|entry| {
            let kind = Some(FileKind::from(entry.file_type().ok()?))
                .filter(|kind| wants_files || *kind == FileKind::Folder)?;
            Some((folder.child(entry.file_name().to_str()?), kind))
        });
        described.collect()
    }
}

/// Most file systems count a link for each folder inside, and the others count one in all.
#[cfg_attr(not(unix), allow(unused_variables))]
fn is_leaf(folder: &AbsPath) -> bool {
    #[cfg(unix)]
    return fs::metadata(folder).is_ok_and(|found| std::os::unix::fs::MetadataExt::nlink(&found) == 2);
    #[cfg(not(unix))]
    false
}
