//! Sets of path patterns, and whether an access reaches them.

mod search;

use std::cell::OnceCell;
use std::rc::Rc;

pub use self::search::SearchAllowance;
use super::{AbsPath, Anchor, FileKind, PathList, Pattern, Style};
use crate::syntax::path_pattern::Progress;
use crate::text::UNKNOWN;

/// What an access reaches on disk.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// As it was named.
    pub path: AbsPath,
    /// Through symlinks.
    pub real: AbsPath,
    /// It reaches what lies below the path now.
    pub tree: bool,
    /// If not empty, a tree access reaches only files whose names match one of these globs.
    pub names: Vec<String>,
    /// Globs on the names of the files that a tree access passes over. One that ends in `/` is for folders.
    pub skipped: Vec<String>,
    /// The paths that a partly unknown one summarises, where a list was too long to follow.
    pub members: PathList,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    pub path: AbsPath,
    pub certain: bool,
}

/// A pattern with its literal folder made absolute.
struct Placed {
    pattern: Pattern,
    folder: AbsPath,
    real: OnceCell<AbsPath>,
}

pub struct PathSet {
    anchor: Rc<Anchor>,
    included: Vec<Placed>,
    excluded: Vec<Placed>,
    allowance: SearchAllowance,
    /// How names are compared.
    style: Style,
}

impl Target {
    /// One file, by a path that has no symlinks.
    pub fn file(real: AbsPath) -> Self {
        Self {
            path: real.clone(),
            real,
            tree: false,
            names: Vec::new(),
            skipped: Vec::new(),
            members: PathList::default(),
        }
    }
}

impl PathSet {
    pub fn new<T: AsRef<str>>(anchor: Rc<Anchor>, patterns: &[T]) -> Result<Self, String> {
        let parsed: Result<Vec<_>, _> = patterns.iter().map(|typed| Pattern::parse(typed.as_ref())).collect();
        Ok(Self::of_parsed(anchor, parsed?.into_iter().flatten().collect()))
    }

    pub fn of_parsed(anchor: Rc<Anchor>, patterns: Vec<Pattern>) -> Self {
        // Without a home, nothing lies under `~`.
        let placed = (patterns.into_iter())
            .filter(|pattern| anchor.disk.home.is_some() || !pattern.literal.starts_with("~/"))
            .map(|pattern| Placed { folder: anchor.locate(&pattern.literal), pattern, real: OnceCell::new() });
        let (excluded, included) = placed.partition(|placed| placed.pattern.excludes);
        Self { style: anchor.disk.style, anchor, included, excluded, allowance: SearchAllowance::default() }
    }

    /// Makes the set's searches draw on an allowance that others share.
    pub fn sharing(self, allowance: &SearchAllowance) -> Self {
        Self { allowance: allowance.clone(), ..self }
    }

    /// Makes single files match in any letter case, whatever the platform.
    pub fn in_any_case(self) -> Self {
        Self { style: if self.style.folds_case() { self.style } else { Style::Mac }, ..self }
    }

    pub fn includes_any(&self) -> bool {
        !self.included.is_empty()
    }

    pub fn pattern_count(&self) -> usize {
        self.included.len() + self.excluded.len()
    }

    /// Whether this very path is covered. No symlink in it is followed.
    pub fn contains(&self, path: &AbsPath) -> bool {
        self.progress(&self.included, path) == Progress::Covered && !self.excludes(path)
    }

    /// The folders or files below which all that is covered lies, as they are named and through symlinks.
    pub fn starts(&self) -> impl Iterator<Item = &AbsPath> {
        self.included.iter().flat_map(|placed| self.folders(placed))
    }

    /// Whether this very path is covered, or something below it may be.
    pub fn progress_at(&self, path: &AbsPath) -> Progress {
        if self.excludes(path) { Progress::Apart } else { self.progress(&self.included, path) }
    }

    /// Like [`PathSet::contains`], in any worktree of the project.
    pub fn covers(&self, real: &AbsPath) -> bool {
        self.contains(real) || self.anchor.in_own_checkout(real).is_some_and(|own| self.contains(&own))
    }

    /// Whether a folder, or something below it, may be covered.
    pub fn may_cover_below(&self, real: &AbsPath) -> bool {
        let may = |path: &AbsPath| self.progress_at(path) != Progress::Apart;
        // A worktree may lie below any folder on the way to it.
        may(real)
            || self.anchor.in_own_checkout(real).is_some_and(|own| may(&own))
            || self.anchor.leads_to_worktree(real)
    }

    /// Like [`PathSet::contains`], for a path without symlinks. If a pattern names a symlink, its target is not
    /// covered.
    pub fn really_contains(&self, real: &AbsPath) -> bool {
        let style = self.anchor.disk.style;
        let covers = |placed: &Placed| {
            real.below(&self.anchor.without_own_links(&placed.folder), style)
                .is_some_and(|below| placed.pattern.progress(below, style.case()) == Progress::Covered)
        };
        self.included.iter().any(covers) && !self.excludes(real)
    }

    /// Whether all that `target` really reaches is covered.
    pub fn holds(&self, target: &Target) -> bool {
        let own = self.anchor.in_own_checkout(&target.real);
        let known_start = !target.real.as_str().starts_with(AbsPath::unknown().as_str());
        let held = |path: &AbsPath| {
            self.contains(path)
                && !(target.tree && self.exclusion_below(path))
                && !self.may_reach(&self.excluded, path, true)
        };
        known_start && own.iter().chain([&target.real]).any(held)
    }

    /// Where `target` reaches a covered path, under any of its spellings.
    pub fn touched_by(&self, target: &Target) -> Option<Hit> {
        let own = self.anchor.in_own_checkout(&target.real);
        let named = (target.path != target.real).then_some(&target.path);
        let mut doubtful = self.among_members(target);
        if doubtful.as_ref().is_some_and(|hit| hit.certain) {
            return doubtful;
        }
        for path in [Some(&target.real), named, own.as_ref()].into_iter().flatten() {
            let hit = if self.contains(path) && (target.names.is_empty() || !self.anchor.disk.is_folder(path)) {
                Some(Hit { path: path.clone(), certain: true })
            } else if !path.is_known() {
                self.may_reach(&self.included, path, target.tree).then(|| Hit { path: path.clone(), certain: false })
            } else if target.tree && Some(path) != named {
                self.search(path, target)
            } else {
                None
            };
            match hit {
                Some(Hit { certain: true, .. }) => return hit,
                _ => doubtful = doubtful.or(hit),
            }
        }
        doubtful
    }

    fn folders<'a>(&'a self, placed: &'a Placed) -> impl Iterator<Item = &'a AbsPath> {
        let real = placed.real.get_or_init(|| self.anchor.disk.real(&placed.folder));
        std::iter::once(&placed.folder).chain((*real != placed.folder).then_some(real))
    }

    fn progress(&self, patterns: &[Placed], path: &AbsPath) -> Progress {
        let style = self.style;
        let of_one = |placed: &Placed, folder: &AbsPath| match path.below(folder, style) {
            Some(below) => placed.pattern.progress(below, style.case()),
            None if folder.is_within(path, style) => Progress::Above,
            None => Progress::Apart,
        };
        let each = patterns.iter().flat_map(|placed| self.folders(placed).map(move |folder| of_one(placed, folder)));
        each.max().unwrap_or(Progress::Apart)
    }

    pub fn excludes(&self, path: &AbsPath) -> bool {
        self.progress(&self.excluded, path) == Progress::Covered
    }

    pub fn exclusion_below(&self, path: &AbsPath) -> bool {
        self.progress(&self.excluded, path) == Progress::Above
    }

    /// Whether ordinary values for the unknown parts of `path` could lead to one of `patterns`.
    fn may_reach(&self, patterns: &[Placed], path: &AbsPath, tree: bool) -> bool {
        let Some((start, _)) = path.as_str().split_once(UNKNOWN) else { return false };
        let disk = &self.anchor.disk;
        let (folder, stem) = start.rsplit_once('/').unwrap_or(("", start));
        let Some(folder) = AbsPath::parse(&format!("{folder}/"), disk.style) else { return true };
        let end = path.as_str().rsplit(UNKNOWN).next().unwrap_or_default().to_lowercase();
        if self.excludes(&folder) && !std::ptr::eq(patterns, self.excluded.as_slice()) {
            return false;
        }
        patterns.iter().any(|placed| {
            self.folders(placed).any(|literal| {
                let one_file = placed.pattern.is_literal() && disk.kind(literal) == Some(FileKind::File);
                if one_file && !tree && !literal.as_str().to_lowercase().ends_with(&end) {
                    return false;
                }
                match (literal.below(&folder, disk.style), folder.below(literal, disk.style)) {
                    (_, Some(below)) => placed.pattern.progress(below, disk.style.case()) != Progress::Apart,
                    (Some(rest), _) => rest.to_lowercase().starts_with(&stem.to_lowercase()),
                    // On Windows, a path that starts unknown may be on any drive.
                    (None, None) => start == "/",
                }
            })
        })
    }
}

#[cfg(all(test, unix))]
mod tests;
