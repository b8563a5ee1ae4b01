//! Looks through trees and long lists for a path that a set covers.
//!
//! A path can only be covered if one of its names is what some pattern ends in. That is quick to
//! test, so few paths are matched in full.

use std::cell::Cell;
use std::collections::HashSet;
use std::rc::Rc;

use super::{Hit, PathSet, Placed, Target};
use crate::paths::{AbsPath, FileKind, Frontier, Pattern, Style};
use crate::syntax::path_pattern::{Progress, name_matches};

// Costs are roughly nanoseconds. `docs/limits.md` says how many files that comes to.
const ALLOWANCE: usize = 400_000_000;
const FOLDER_COST: usize = 8000;
const ENTRY_COST: usize = 500;
const LITERAL_NAME_COST: usize = 5;
const PATTERN_COST: usize = 100;

/// What searches may still cost. Past that, a search finds that there may be a match.
#[derive(Clone)]
pub struct SearchAllowance(Rc<Cell<usize>>);

impl Default for SearchAllowance {
    fn default() -> Self {
        Self(Rc::new(Cell::new(ALLOWANCE)))
    }
}

impl SearchAllowance {
    pub fn left(&self) -> usize {
        self.0.get()
    }

    fn pay(&self, cost: usize) -> Result<(), TooLarge> {
        let left = self.left().checked_sub(cost);
        self.0.set(left.unwrap_or(0));
        left.map(drop).ok_or(TooLarge)
    }
}

struct TooLarge;

/// What the patterns of a list end in.
struct Endings<'a> {
    globs: Vec<&'a Pattern>,
    names: Vec<&'a str>,
    style: Style,
}

impl<'a> Endings<'a> {
    fn of(set: &'a PathSet, patterns: &'a [Placed]) -> Self {
        let (literal, globs): (Vec<_>, Vec<_>) = patterns.iter().partition(|placed| placed.pattern.is_literal());
        let names = literal.into_iter().flat_map(|placed| set.folders(placed)).map(AbsPath::name).collect();
        Self { globs: globs.into_iter().map(|placed| &placed.pattern).collect(), names, style: set.style }
    }

    fn may_be(&self, name: &str) -> bool {
        self.names.iter().any(|own| own.is_empty() || self.style.same_name(own, name))
            || self.globs.iter().any(|pattern| pattern.may_end_in(name, self.style.case()))
    }
}

struct Search<'a> {
    set: &'a PathSet,
    included: Endings<'a>,
    excluded: Endings<'a>,
    /// Globs on the names of the files that count. Empty means all, and `None` is one that is not understood.
    names: Vec<Option<glob::Pattern>>,
    skipped_files: Vec<glob::Pattern>,
    skipped_folders: Vec<glob::Pattern>,
    name_cost: usize,
    match_cost: usize,
}

impl PathSet {
    pub(super) fn search(&self, top: &AbsPath, target: &Target) -> Option<Hit> {
        hit(Search::new(self, target).below(top), top)
    }

    pub(super) fn among_members(&self, target: &Target) -> Option<Hit> {
        let found = (!target.members.is_empty()).then(|| Search::new(self, target).among(target))?;
        hit(found, &target.path)
    }
}

fn hit(found: Result<Option<Hit>, TooLarge>, searched: &AbsPath) -> Option<Hit> {
    found.unwrap_or_else(|TooLarge| Some(Hit { path: searched.clone(), certain: false }))
}

fn certain(path: &AbsPath) -> Option<Hit> {
    Some(Hit { path: path.clone(), certain: true })
}

impl<'a> Search<'a> {
    fn new(set: &'a PathSet, Target { names, skipped, .. }: &Target) -> Self {
        let (folders, files): (Vec<_>, Vec<_>) = skipped.iter().partition(|glob| glob.ends_with('/'));
        let compiled = |globs: Vec<&String>| {
            globs.iter().flat_map(|glob| glob::Pattern::new(glob.trim_end_matches('/'))).collect()
        };
        let last = |placed: &Placed| placed.pattern.costs().next_back().unwrap_or(LITERAL_NAME_COST);
        let whole = |placed: &Placed| PATTERN_COST + 4 * placed.pattern.costs().sum::<usize>();
        Self {
            set,
            included: Endings::of(set, &set.included),
            excluded: Endings::of(set, &set.excluded),
            names: names.iter().map(|name| glob::Pattern::new(name).ok()).collect(),
            skipped_files: compiled(files),
            skipped_folders: compiled(folders),
            name_cost: set
                .included
                .iter()
                .map(last)
                .chain(names.iter().chain(skipped).map(|name| 10 * name.len()))
                .sum(),
            match_cost: set.included.iter().chain(&set.excluded).map(whole).sum(),
        }
    }

    /// Whether the folder could be covered whole.
    fn may_lie_in(&self, folder: &str) -> Result<bool, TooLarge> {
        self.set.allowance.pay(self.name_cost * folder.matches('/').count())?;
        Ok(folder.split('/').any(|name| self.included.may_be(name)))
    }

    fn counts(&self, name: &str, kind: FileKind) -> bool {
        let is_named =
            |glob: &Option<_>| glob.as_ref().is_none_or(|glob| name_matches(glob, name, self.set.style.case()));
        (self.names.is_empty() || kind != FileKind::Folder && self.names.iter().any(is_named))
            && !self.skips(name, kind)
    }

    fn skips(&self, name: &str, kind: FileKind) -> bool {
        let globs = if kind == FileKind::Folder { &self.skipped_folders } else { &self.skipped_files };
        globs.iter().any(|glob| glob.matches(name))
    }

    fn is_covered(&self, path: &AbsPath) -> Result<bool, TooLarge> {
        self.set.allowance.pay(self.match_cost).map(|()| self.set.contains(path))
    }

    fn among(&self, target: &Target) -> Result<Option<Hit>, TooLarge> {
        let PathSet { anchor, allowance, .. } = self.set;
        let mut last_folder = (String::new(), false);
        for member in target.members.iter() {
            let member = &member;
            let (folder, name) = member.as_str().rsplit_once('/').unwrap_or_default();
            if folder != last_folder.0 {
                last_folder = (folder.to_owned(), self.may_lie_in(folder)?);
            }
            allowance.pay(self.name_cost)?;
            let is_folder = target.tree && anchor.disk.kind(member) == Some(FileKind::Folder);
            let may_match = (self.names.is_empty() || !is_folder) && (last_folder.1 || self.included.may_be(name));
            if may_match && self.is_covered(member)? {
                return Ok(certain(member));
            } else if is_folder && let Some(hit) = allowance.pay(self.match_cost).and_then(|()| self.below(member))? {
                return Ok(Some(hit));
            }
        }
        Ok(None)
    }

    fn below(&self, top: &AbsPath) -> Result<Option<Hit>, TooLarge> {
        let PathSet { anchor, included, .. } = self.set;
        let (disk, style) = (&anchor.disk, anchor.disk.style);
        let (mut starts, mut seen) = (Vec::new(), HashSet::new());
        for (placed, folder) in
            included.iter().flat_map(|placed| self.set.folders(placed).map(move |folder| (placed, folder)))
        {
            // Only a pattern's literal folder needs searching, however large the tree around it.
            let start = if folder.is_within(top, style) { folder } else { top };
            let mut on_the_way = start.below(top, style).unwrap_or_default().rsplit('/').skip(1);
            let is_skipped = on_the_way.any(|name| self.skips(name, FileKind::Folder));
            if !start.is_within(folder, style) || is_skipped || !seen.insert(start) {
                continue;
            }
            match disk.kind(start) {
                Some(kind) if start != top && self.counts(start.name(), kind) && self.is_covered(start)? => {
                    return Ok(certain(start));
                }
                Some(kind) if start != top && self.skips(start.name(), kind) => {}
                Some(FileKind::Folder) => starts.push(start.clone()),
                // A project that this machine cannot see is taken to hold what its patterns name.
                None if start != top
                    && disk.kind(&anchor.folder).is_none()
                    && start.is_within(&anchor.folder, style) =>
                {
                    let certain = self.names.is_empty() && placed.pattern.is_literal();
                    return Ok(Some(Hit { path: start.clone(), certain }));
                }
                _ => {}
            }
        }
        let reaches_everywhere = included.iter().any(|placed| {
            placed.pattern.is_open_ended() && self.set.folders(placed).any(|folder| top.is_within(folder, style))
        });
        let mut pending = Frontier::new(starts.into_iter().map(|start| (start, true)));
        while let Some((folder, may_be_excluded)) = pending.pop() {
            if !reaches_everywhere || may_be_excluded {
                // The caller has paid for one match of the top.
                self.set.allowance.pay(if folder == *top { 0 } else { self.match_cost })?;
                if self.set.excludes(&folder) || self.set.progress(included, &folder) == Progress::Apart {
                    continue;
                }
            }
            if let Some(hit) = self.in_folder(&folder, &mut pending)? {
                return Ok(Some(hit));
            }
        }
        Ok(None)
    }

    /// Adds the folders in it to `pending`, each with whether an exclusion could name it.
    fn in_folder(&self, folder: &AbsPath, pending: &mut Frontier<(AbsPath, bool)>) -> Result<Option<Hit>, TooLarge> {
        let PathSet { anchor, allowance, .. } = self.set;
        allowance.pay(FOLDER_COST)?;
        // With names, the search also goes through folders that are covered whole.
        let is_inside = !self.names.is_empty() && self.may_lie_in(folder.as_str())?;
        let entry_cost = ENTRY_COST + self.name_cost;
        let entries = anchor.disk.list(folder, allowance.left() / entry_cost);
        allowance.pay(entries.as_ref().map_or(usize::MAX, |entries| entries.len() * entry_cost))?;
        for entry in entries.iter().flat_map(|entries| entries.iter()) {
            let may_match = self.counts(&entry.name, entry.kind) && (is_inside || self.included.may_be(&entry.name));
            if may_match && self.is_covered(&folder.child(&entry.name))? {
                return Ok(certain(&folder.child(&entry.name)));
            }
            if entry.kind == FileKind::Folder && &*entry.name != ".git" && !self.skips(&entry.name, entry.kind) {
                pending.push(&entry.name, (folder.child(&entry.name), self.excluded.may_be(&entry.name)));
            }
        }
        Ok(None)
    }
}
