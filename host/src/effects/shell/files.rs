//! The disk as the commands so far would leave it.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::ops::Bound;
use std::rc::Rc;

use super::allowance::{Allowance, Cost};
use super::limits;
use super::stream::Output;
use crate::effects::Edit;
use crate::paths::{AbsPath, Disk, Entry, FileKind};

#[derive(Clone)]
pub enum Planned {
    File(Content),
    /// A compiler's output, which is run as any other binary is.
    Program,
    Folder,
    Link(AbsPath),
    Gone,
}

/// The text of `base` as it is on disk, then `edits`, then `added`.
#[derive(Clone, Default)]
pub struct Content {
    pub base: Option<AbsPath>,
    pub edits: Vec<Edit>,
    pub added: Output,
}

struct Change {
    planned: Planned,
    /// The innermost uncertain branch that it was made in, with its depth.
    branch: Option<(usize, usize)>,
    replaces: bool,
}

pub struct Files<'a> {
    pub disk: &'a Disk,
    changes: BTreeMap<AbsPath, Change>,
    /// The open branches that may or may not run, by number.
    pub branches: Vec<usize>,
    branch_count: usize,
    relinked: bool,
    allowance: Rc<Allowance>,
}

impl Planned {
    pub fn text(added: Output) -> Self {
        Self::File(Content { added, ..Content::default() })
    }
}

impl<'a> Files<'a> {
    pub fn new(disk: &'a Disk, allowance: Rc<Allowance>) -> Self {
        let (changes, branches) = Default::default();
        Self { disk, changes, branches, branch_count: 0, relinked: false, allowance }
    }

    pub fn open_branch(&mut self) {
        self.branch_count += 1;
        self.branches.push(self.branch_count);
    }

    fn is_certain(&self, change: &Change) -> bool {
        change.branch.is_none_or(|(depth, number)| self.branches.get(depth) == Some(&number))
    }

    pub fn plan(&mut self, path: &AbsPath, planned: Planned) {
        if !path.is_known() && !matches!(planned, Planned::Folder) {
            return;
        }
        let old = self.kind(path);
        self.relinked |= old == Some(FileKind::Symlink) || matches!(planned, Planned::Link(_));
        if matches!(planned, Planned::Gone) && self.branches.is_empty() {
            let below: Vec<_> = self.changes_below(path).map(|(path, _)| path.clone()).collect();
            below.iter().for_each(|path| _ = self.changes.remove(path));
        }
        let branch = self.branches.last().map(|number| (self.branches.len() - 1, *number));
        let replaces =
            old.is_some() && !matches!(&planned, Planned::File(content) if content.base.as_ref() == Some(path));
        self.changes.insert(path.clone(), Change { planned, branch, replaces });
    }

    pub fn planned(&self, path: &AbsPath) -> Option<&Planned> {
        let change = self.changes.get(path)?;
        (self.is_certain(change) || !matches!(change.planned, Planned::Gone)).then_some(&change.planned)
    }

    fn changes_below(&self, folder: &AbsPath) -> impl Iterator<Item = (&AbsPath, &Change)> {
        // Paths sort as text, and nothing sorts between `folder/` and what lies in it.
        let start = folder.child("\0");
        let prefix = start.as_str().trim_end_matches('\0').to_owned();
        let later = self.changes.range((Bound::Excluded(start), Bound::Unbounded));
        later.take_while(move |(path, _)| path.as_str().starts_with(&prefix))
    }

    /// What is at a real path, not following a link there.
    pub fn kind(&self, path: &AbsPath) -> Option<FileKind> {
        match self.planned(path) {
            Some(Planned::File(_) | Planned::Program) => Some(FileKind::File),
            Some(Planned::Folder) => Some(FileKind::Folder),
            Some(Planned::Link(_)) => Some(FileKind::Symlink),
            Some(Planned::Gone) => None,
            None => self.disk.kind(path),
        }
    }

    /// Like [`Disk::resolve`], through the links that the call makes and not those that it removes.
    pub fn resolve(&self, folder: &AbsPath, text: &str, follow_last: bool) -> AbsPath {
        let style = self.disk.style;
        // On disk these would lead to the hook's own folders.
        if let Some((_, rest)) = text.strip_prefix("/proc/").and_then(|rest| rest.split_once('/')) {
            match rest.split_once('/').unwrap_or((rest, "")) {
                ("cwd", below) => return self.resolve(folder, &format!("./{below}"), follow_last),
                ("root", below) if !below.starts_with("proc/") => {
                    return self.resolve(folder, &format!("/{below}"), follow_last);
                }
                _ => {}
            }
        }
        if !self.relinked || text.len() > 4096 {
            return self.disk.resolve(folder, text, follow_last);
        }
        let whole = super::partial::joined(folder.as_str(), text);
        let mut names = whole.split('/').peekable();
        let mut path = folder.join(&format!("{}/", names.next().unwrap_or_default()), style);
        while let Some(name) = names.next() {
            path = path.join(&format!("./{name}"), style);
            if follow_last || names.peek().is_some() {
                path = match self.planned(&path) {
                    Some(Planned::Link(target)) => target.clone(),
                    None if self.disk.kind(&path) == Some(FileKind::Symlink) => self.disk.real(&path),
                    _ => path,
                };
            }
        }
        path
    }

    /// What a real path holds, without opening it. `None` if it is no file.
    pub fn content(&self, path: &AbsPath) -> Option<Content> {
        let unknown = |producers: &[_]| Content {
            added: Output { producers: producers.to_vec(), ..Output::unknown() },
            ..Content::default()
        };
        match (self.planned(path), self.changes.get(path)) {
            (Some(Planned::File(content)), Some(change)) if change.replaces && !self.is_certain(change) => {
                Some(unknown(&content.added.producers))
            }
            (Some(Planned::File(content)), _) => Some(content.clone()),
            (Some(Planned::Program), _) => Some(unknown(&[])),
            (Some(_), _) => None,
            (None, _) if !path.is_known() => Some(unknown(&[])),
            (None, _) => match self.disk.kind(path)? {
                FileKind::File => Some(Content { base: Some(path.clone()), ..Content::default() }),
                FileKind::Special if path.as_str() == "/dev/null" => Some(Content::default()),
                FileKind::Special => Some(unknown(&[])),
                FileKind::Folder | FileKind::Symlink => None,
            },
        }
    }

    pub fn append(&mut self, path: &AbsPath, more: &Output) {
        if let Some(Change { planned: Planned::File(content), .. }) = self.changes.get_mut(path) {
            return content.added.append(more);
        }
        let mut content = self.content(path).unwrap_or_default();
        content.added.append(more);
        self.plan(path, Planned::File(content));
    }

    pub fn edit(&mut self, path: &AbsPath, edit: Edit) {
        let Some(mut content) = self.content(path) else { return };
        let added = std::mem::take(&mut content.added.text);
        content.edits.push(Edit::new(move |text| edit.apply(&format!("{text}{added}"))));
        let is_short = content.edits.len() <= limits::NESTING;
        self.plan(path, if is_short { Planned::File(content) } else { Planned::text(Output::unknown()) });
    }

    /// The commands that wrote a file.
    pub fn producers(&self, path: &AbsPath) -> &[crate::effects::CommandId] {
        match self.planned(path) {
            Some(Planned::File(content)) => &content.added.producers,
            _ => &[],
        }
    }

    /// Counts one more opened file, and says whether that is within the limit.
    pub fn may_follow(&mut self) -> bool {
        self.allowance.spend(Cost::Files, 1)
    }

    /// The text of a real path. `None` if it is no file.
    pub fn read(&mut self, path: &AbsPath) -> Option<Output> {
        let content = self.content(path)?;
        let mut text = Some(String::new());
        if let Some(base) = &content.base {
            let limit = limits::FILE_BYTES.min(self.allowance.room(Cost::Text) / 2);
            text = match self.may_follow().then(|| Disk::read(base, limit as u64)) {
                Some(Ok(bytes)) => {
                    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}').replace("\r\n", "\n"))
                }
                Some(Err(error)) if error.kind() == ErrorKind::PermissionDenied => return None,
                _ => None,
            };
        }
        let edit = |text: String, edit: &Edit| edit.apply(&text).filter(|text| text.len() <= limits::FILE_BYTES);
        let text = text.and_then(|text| content.edits.iter().try_fold(text, edit));
        let mut output = text.map_or_else(Output::unknown, Output::of);
        output.append(&content.added);
        Some(output)
    }

    /// The entries of a real folder by name, or `None` past the limit on walking. Each counts `weight` times
    /// towards it.
    pub fn list(&mut self, folder: &AbsPath, weight: usize) -> Option<Rc<[Entry]>> {
        // Opening a folder costs as much as several entries.
        const OPENING: usize = 4;
        // A folder may use only part of the allowance, so that one huge folder does not hide those beside it.
        let room = self.allowance.room(Cost::Entries).checked_sub(OPENING)?;
        let room = room - room / 8;
        let Some(entries) = self.disk.list(folder, room / weight) else {
            self.allowance.spend(Cost::Entries, OPENING + room);
            return None;
        };
        let changed: Vec<_> = self.changes_below(folder).map(|(path, _)| path).collect();
        let cost = OPENING + entries.len() * weight + changed.len() / 8;
        let entries = if changed.is_empty() {
            entries
        } else {
            let mut kinds: BTreeMap<_, _> = entries.iter().map(|entry| (&*entry.name, Some(entry.kind))).collect();
            let direct = changed.into_iter().filter(|path| path.parent().as_ref() == Some(folder));
            kinds.extend(direct.map(|path| (path.name(), self.kind(path))));
            kinds.into_iter().filter_map(|(name, kind)| Some(Entry { name: name.into(), kind: kind? })).collect()
        };
        self.allowance.spend(Cost::Entries, cost);
        self.allowance.grant(Cost::Text, entries.len() * limits::EXPANDED_PER_ENTRY);
        Some(entries)
    }
}
