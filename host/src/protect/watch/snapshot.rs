//! The guarded files before a call, and how they differ after it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, Metadata};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::rc::Rc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::scan::Scan;
use crate::paths::{AbsPath, Disk};
use crate::protect::guarded::{Ground, Guarded};
use crate::stakes::Doomed;
use crate::storage;

/// Past this, nothing is kept, and files are told by their times. `docs/limits.md` states these values.
const MAX_KEPT: usize = 100_000;
pub const MAX_SCANNED: usize = 1_000_000;
/// How many files that look touched are read, to see whether git has them.
const MAX_COMPARED: usize = 500;
const MAX_COMPARED_BYTES: u64 = 8 << 20;
const FOLDER: u64 = 0;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Snapshot {
    /// Each path with a digest of its metadata, and one of its version in git's index if it matches that.
    entries: Vec<(AbsPath, u64, Option<u64>)>,
    /// The paths that are read-only, and so were left out.
    skipped: Vec<AbsPath>,
    spared: Vec<AbsPath>,
    is_too_large: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub path: AbsPath,
    pub kind: ChangeKind,
    /// It is now as git's index has it.
    pub(super) is_clean: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ChangeKind {
    Created,
    Changed,
    Deleted,
}

/// What is known of a call that has ended.
#[derive(Clone, Copy)]
pub(super) struct Ended {
    pub began: SystemTime,
    /// The skipped paths were not read-only after all.
    pub has_escaped: bool,
}

fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

fn stamp(found: &Metadata) -> u64 {
    if found.is_dir() { FOLDER } else { digest(storage::stamp(found)) | 1 }
}

/// On Unix no program can set it.
fn last_change(found: &Metadata) -> SystemTime {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        SystemTime::UNIX_EPOCH + std::time::Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32)
    }
    #[cfg(not(unix))]
    found.modified().unwrap_or(SystemTime::UNIX_EPOCH)
}

impl Snapshot {
    /// Also gives the files that git could not bring back, the newest first.
    pub fn take(guarded: &Guarded, skipped: Vec<AbsPath>, disk: &Rc<Disk>) -> (Self, Vec<Doomed>) {
        let (mut snapshot, mut uncommitted) = (Self::default(), Vec::new());
        let unwanted = HashSet::from_iter(skipped.iter().cloned());
        for ground in guarded.grounds(disk) {
            let entries_left = MAX_KEPT.saturating_sub(snapshot.entries.len());
            let mut scan = Scan { ground: &ground, skipped: &unwanted, entries_left, spared: Vec::new() };
            let (entries, mut touched) = (&mut snapshot.entries, Vec::new());
            let is_whole = scan.run(|path, found| {
                let staged = (!found.is_dir()).then(|| ground.index()?.staged(disk, path)).flatten();
                let version = staged.filter(|staged| staged.is_untouched(path)).map(|staged| digest(staged.version()));
                touched.extend((version.is_none() && found.is_file()).then(|| (entries.len(), found.clone())));
                entries.push((path.clone(), stamp(found), version));
            });
            if !is_whole {
                return (Self { is_too_large: true, skipped, ..Self::default() }, Vec::new());
            }
            snapshot.spared.append(&mut scan.spared);
            uncommitted.extend(snapshot.sort_out(touched, &ground, disk));
        }
        (Self { skipped, ..snapshot }, uncommitted)
    }

    /// Notes which of the touched files are as git has them all the same, and gives the others.
    fn sort_out(&mut self, mut touched: Vec<(usize, Metadata)>, ground: &Ground, disk: &Disk) -> Vec<Doomed> {
        touched.sort_by_key(|(_, found)| std::cmp::Reverse(found.modified().ok()));
        let (mut uncommitted, mut bytes_left) = (Vec::new(), MAX_COMPARED_BYTES);
        for (at, found) in touched.iter().take(MAX_COMPARED) {
            let Some(left) = bytes_left.checked_sub(found.len()) else { continue };
            bytes_left = left;
            let (path, _, version) = &mut self.entries[*at];
            *version = clean_version(ground, disk, path, found);
            let doomed = || Doomed { path: path.clone(), bytes: found.len(), is_committed: false };
            uncommitted.extend(version.is_none().then(doomed));
        }
        uncommitted
    }

    /// In the order of their paths, and whether everything could be looked at.
    pub fn changes(&self, guarded: &Guarded, disk: &Rc<Disk>, ended: Ended) -> (Vec<Change>, bool) {
        let mut unseen: HashMap<_, _> =
            self.entries.iter().map(|(path, stamp, version)| (path, (*stamp, *version))).collect();
        let escaped: HashSet<_> = self.skipped.iter().filter(|_| ended.has_escaped).collect();
        let skipped = self.spared.iter().chain(self.skipped.iter().filter(|_| !ended.has_escaped)).cloned().collect();
        let (mut changes, mut is_whole) = (BTreeMap::new(), true);
        let grounds: Vec<_> = guarded.grounds(disk).collect();
        for ground in &grounds {
            let mut scan = Scan { ground, skipped: &skipped, entries_left: MAX_SCANNED, spared: Vec::new() };
            let mut seen = HashSet::new();
            is_whole &= scan.run(|path, found| {
                let goes_by_time = || self.is_too_large || path.ancestors().any(|above| escaped.contains(&above));
                let kind = match unseen.get(path) {
                    Some((old, _)) if *old == stamp(found) => None,
                    Some((_, old @ Some(_))) if *old == clean_version(ground, disk, path, found) => None,
                    Some(_) => Some(ChangeKind::Changed),
                    None if goes_by_time() => (last_change(found) >= ended.began).then_some(ChangeKind::Changed),
                    None => Some(ChangeKind::Created),
                };
                seen.extend(unseen.get_key_value(path).map(|(path, _)| *path));
                if let Some(kind) = kind {
                    let is_clean = clean_version(ground, disk, path, found).is_some();
                    changes.insert(path.clone(), Change { path: path.clone(), kind, is_clean });
                }
            });
            unseen.retain(|path, _| !seen.contains(path));
        }
        for path in unseen.into_keys().filter(|path| fs::symlink_metadata(path).is_err()) {
            let is_clean = !grounds.iter().any(|ground| ground.index().is_some_and(|index| index.reaches(disk, path)));
            changes.insert(path.clone(), Change { path: path.clone(), kind: ChangeKind::Deleted, is_clean });
        }
        // A folder is only named if nothing in it is.
        let holders: HashSet<_> = changes.keys().flat_map(|path| path.ancestors().skip(1)).collect();
        (changes.into_values().filter(|change| !holders.contains(&change.path)).collect(), is_whole)
    }
}

fn clean_version(ground: &Ground, disk: &Disk, path: &AbsPath, found: &Metadata) -> Option<u64> {
    let staged = ground.index()?.staged(disk, path).filter(|staged| !found.is_dir() && staged.matches(path, found))?;
    Some(digest(staged.version()))
}
