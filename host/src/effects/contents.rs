//! The text of a file before and after each access of a call, and what an access adds to it.

use std::collections::HashMap;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::rc::Rc;

use super::{Access, AccessKind, Effects, Manner};
use crate::paths::{AbsPath, Disk};
use crate::syntax::lines::{Passage, new_lines};

pub(super) const MAX_FILE_BYTES: usize = 16 << 20;
/// How many bytes may be read or made for one policy. Past that, texts are unknown.
const ALLOWANCE: usize = 96 << 20;
/// Running a script such as sed's on a text is slow, so each byte counts this many times, and each run has a least
/// cost.
const SCRIPT_WEIGHT: usize = 16;
const MIN_WORK: usize = 4 << 10;
/// How many copies of copies are followed.
const MAX_SOURCES: usize = 8;

/// `None` where the text is not known. A missing file has an empty text.
type Text = Option<Rc<str>>;

/// Works texts out as they are asked for, taking every change of the call to happen, in order.
pub struct Contents {
    /// The indexes of the accesses that change each real path.
    changes: HashMap<AbsPath, Vec<usize>>,
    /// The text that each access leaves, by its index.
    results: HashMap<usize, Text>,
    originals: HashMap<AbsPath, Text>,
    may_read: Box<dyn Fn(&AbsPath) -> bool>,
    allowance: usize,
}

impl Contents {
    /// The text of a file is unknown unless `may_read` allows its real path.
    pub fn new(effects: &Effects, may_read: impl Fn(&AbsPath) -> bool + 'static) -> Self {
        let mut changes: HashMap<_, Vec<_>> = HashMap::new();
        for (index, access) in effects.accesses.iter().enumerate().filter(|(_, access)| changes_text(access)) {
            changes.entry(access.target.real.clone()).or_default().push(index);
        }
        let (results, originals) = Default::default();
        Self { changes, results, originals, may_read: Box::new(may_read), allowance: ALLOWANCE }
    }

    /// The file as access `index` finds it.
    pub fn before(&mut self, effects: &Effects, disk: &Disk, index: usize) -> Text {
        self.text_at(effects, disk, &effects.accesses.get(index)?.target.real, index, 0)
    }

    /// The file as access `index` leaves it.
    pub fn after(&mut self, effects: &Effects, disk: &Disk, index: usize) -> Text {
        self.text_at(effects, disk, &effects.accesses.get(index)?.target.real, index + 1, 0)
    }

    /// The lines that the call itself gives, less those that were there. `index` is that of `access`,
    /// if its path is known.
    pub fn added(&mut self, effects: &Effects, disk: &Disk, access: &Access, index: usize) -> Option<Vec<Passage>> {
        if access.kind == AccessKind::Delete || !changes_text(access) {
            return Some(Vec::new());
        }
        let (given, old) = (unified(access.after.as_deref()?), self.before(effects, disk, index));
        let line_at = |start: &str| start.matches('\n').count() as u32 + 1;
        Some(match (access.before.as_deref().map(unified), access.manner) {
            (Some(replaced), _) => {
                let start = old.as_deref().filter(|_| !replaced.is_empty()).and_then(|old| old.split_once(&replaced));
                new_lines(&replaced, &given, start.map_or(0, |(start, _)| line_at(start)))
            }
            (None, Some(Manner::Append)) => new_lines("", &given, old.as_deref().map_or(0, line_at)),
            (None, _) => new_lines(old.as_deref().unwrap_or_default(), &given, 1),
        })
    }

    /// The file at `real` after the accesses before index `end`.
    fn text_at(&mut self, effects: &Effects, disk: &Disk, real: &AbsPath, end: usize, sources: usize) -> Text {
        let before_end = |indexes: &[usize]| indexes.partition_point(|index| *index < end);
        let trees = real.ancestors().skip(1).filter_map(|folder| {
            let indexes = self.changes.get(&folder)?;
            indexes[..before_end(indexes)].iter().copied().rfind(|index| effects.accesses[*index].target.tree)
        });
        let last_tree = trees.max();
        let own = self.changes.get(real).map_or(&[][..], |indexes| &indexes[..before_end(indexes)]);
        let since_tree = own.iter().rev().copied().take_while(|index| last_tree.is_none_or(|tree| tree < *index));
        let mut pending = Vec::new();
        let mut text = None;
        for index in since_tree {
            if let Some(known) = self.results.get(&index) {
                text = Some(known.clone());
                break;
            }
            pending.push(index);
        }
        let needs_start = pending.last().is_none_or(|first| builds_on_old(&effects.accesses[*first]));
        let mut text = match (text, last_tree.map(|tree| &effects.accesses[tree])) {
            (Some(known), _) => known,
            (None, Some(tree)) => empties(tree).then(|| "".into()),
            (None, None) => needs_start.then(|| self.on_disk(real)).flatten(),
        };
        for index in pending.into_iter().rev() {
            let access = &effects.accesses[index];
            text = match (&access.source, &access.after) {
                (Some(source), None) if access.kind == AccessKind::Write && sources < MAX_SOURCES => {
                    self.text_at(effects, disk, &disk.real(source), index, sources + 1)
                }
                _ => self.changed(access, text),
            };
            self.results.insert(index, text.clone());
        }
        text
    }

    pub fn on_disk(&mut self, real: &AbsPath) -> Text {
        if let Some(known) = self.originals.get(real) {
            return known.clone();
        }
        self.spend(MIN_WORK).filter(|()| (self.may_read)(real))?;
        let text = match Disk::read(real, MAX_FILE_BYTES.min(self.allowance) as u64) {
            Ok(bytes) => self.spend(bytes.len()).map(|()| unified(&String::from_utf8_lossy(&bytes)).into()),
            Err(error) => matches!(error.kind(), NotFound | NotADirectory).then(|| "".into()),
        };
        self.originals.insert(real.clone(), text.clone());
        text
    }

    fn changed(&mut self, access: &Access, old: Text) -> Text {
        if access.kind != AccessKind::Write {
            return empties(access).then(|| "".into());
        }
        self.spend(old.as_ref().map_or(0, |old| old.len()) + access.after.as_ref().map_or(0, |after| after.len()))?;
        let new = match (&access.edit, access.before.as_deref().map(unified), access.after.as_deref().map(unified)) {
            (Some(edit), ..) => {
                let old = old?;
                self.spend(SCRIPT_WEIGHT * old.len().max(MIN_WORK / 4))?;
                edit.apply(&old).filter(|new| self.spend(new.len()).is_some())?
            }
            (None, Some(before), Some(after)) if before.is_empty() => old?.is_empty().then_some(after)?,
            (None, Some(before), Some(after)) => {
                // Which of several matches a tool would take is not known.
                let old = old.filter(|old| old.matches(&before).take(2).count() == 1)?;
                old.replacen(&before, &after, 1)
            }
            (None, None, Some(after)) if access.manner == Some(Manner::Append) => format!("{}{after}", old?),
            (None, _, after) => after?,
        };
        Some(new.into())
    }

    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.allowance = self.allowance.checked_sub(bytes)?;
        Some(())
    }
}

impl Access {
    /// Whether it gives all of the file's new text, so that only the old text shows which lines are new.
    pub fn replaces_whole_text(&self) -> bool {
        self.kind == AccessKind::Write && changes_text(self) && !builds_on_old(self)
    }
}

fn changes_text(access: &Access) -> bool {
    access.kind != AccessKind::Read
        && !matches!(access.manner, Some(Manner::Permissions | Manner::Metadata | Manner::CreateFolder))
}

fn builds_on_old(access: &Access) -> bool {
    access.edit.is_some() || access.before.is_some() || access.manner == Some(Manner::Append)
}

/// `git clean` removes only some of what it is given.
fn empties(access: &Access) -> bool {
    access.kind == AccessKind::Delete && !(access.target.tree && access.manner == Some(Manner::Discard))
}

/// Clients' edit tools find their text whichever way its lines end.
pub(super) fn unified(text: &str) -> String {
    text.replace("\r\n", "\n")
}
