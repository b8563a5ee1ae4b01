//! Git's index, which says what files are tracked. The format is in gitformat-index(5).

use std::collections::BTreeSet;

use super::super::super::allowance::Cost;
use super::super::super::invocation::Invocation;
use super::super::super::{limits, partial};
use super::super::walk::Ignored;
use crate::paths::{AbsPath, Disk};

/// The bytes of an entry before its flags: ten numbers and a SHA-1.
const STAT_BYTES: usize = 60;
const EXTENDED: u16 = 0x4000;
const NAME_LENGTH: u16 = 0xFFF;

/// What git leaves out of its listings: the paths that an ignore rule matches, unless they are tracked.
#[derive(Default)]
pub struct Unlisted {
    ignored: Ignored,
    tracked: BTreeSet<String>,
}

impl Unlisted {
    /// Where the index cannot be read, or the call may have added to it, any file may be tracked.
    pub fn read(it: &mut Invocation, top: &str) -> Self {
        let forces = |words: &[String]| {
            words.first().is_some_and(|name| name == "add")
                && words.iter().any(|word| word == "-f" || word == "--force")
        };
        let ignored = Ignored::read(top);
        if ignored.is_empty() || super::earlier(it).any(forces) {
            return Self::default();
        }
        tracked(it, top).map(|tracked| Self { ignored, tracked }).unwrap_or_default()
    }

    /// `real` is where `path` leads.
    pub fn holds(&self, path: &str, real: &AbsPath) -> bool {
        let is_in_ignored_folder = || path.match_indices('/').any(|(slash, _)| self.ignored.holds(&path[..slash]));
        let is_tracked = || {
            let folder = format!("{real}/");
            self.tracked.contains(real.as_str())
                || self.tracked.range(folder.clone()..).next().is_some_and(|file| file.starts_with(&folder))
        };
        !self.ignored.is_empty() && !is_tracked() && (self.ignored.holds(path) || is_in_ignored_folder())
    }
}

/// The absolute paths that the working tree at `top` tracks. `None` if its index cannot be read.
pub fn tracked(it: &mut Invocation, top: &str) -> Option<BTreeSet<String>> {
    // In a linked worktree `.git` is a file that names the folder.
    let link = Disk::read(partial::inside(top, ".git"), 4096).unwrap_or_default();
    let link = String::from_utf8_lossy(&link);
    let folder = partial::joined(top, link.trim().strip_prefix("gitdir: ").unwrap_or(".git"));
    let limit = limits::INDEX_BYTES.min(it.analysis.allowance.room(Cost::Text) as u64);
    let index = Disk::read(partial::inside(&folder, "index"), limit).ok()?;
    it.analysis.afford(index.len() / 2);
    Some(names(&index)?.into_iter().map(|name| partial::inside(top, &String::from_utf8_lossy(name))).collect())
}

/// Reads versions 2 and 3 with SHA-1, which git writes unless it is told otherwise.
fn names(index: &[u8]) -> Option<Vec<&[u8]>> {
    let [b'D', b'I', b'R', b'C', 0, 0, 0, 2 | 3, rest @ ..] = index else { return None };
    let (count, mut rest) = rest.split_first_chunk()?;
    let entry = |_| {
        let flags = u16::from_be_bytes(*rest.get(STAT_BYTES..)?.first_chunk()?);
        let start = STAT_BYTES + if flags & EXTENDED == 0 { 2 } else { 4 };
        let name = rest.get(start..)?.split(|byte| *byte == 0).next()?;
        // Zeros end the name and fill the entry up to a multiple of eight bytes.
        rest = rest.get((start + name.len() + 1).next_multiple_of(8)..)?;
        (name.len() == usize::from(flags & NAME_LENGTH)).then_some(name)
    };
    (0..u32::from_be_bytes(*count)).map(entry).collect()
}
