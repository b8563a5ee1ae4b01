//! The paths that a policy keeps unseen programs out of, and the folders among them that hold nobody's work.

use std::cell::OnceCell;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::paths::{AbsPath, Anchor, Disk, Ignored, PathSet, Repository, Tracked, git_top_level};
use crate::text;

const MAX_INDEX_BYTES: u64 = 256 << 20;
/// Tools make these wherever they run, whether or not git is told to ignore them.
const CACHE_FOLDERS: [&str; 4] = ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guarded {
    /// The folders that the patterns start from: the project's, and its counterparts in worktrees.
    pub roots: Vec<AbsPath>,
    /// They are known to be valid.
    pub patterns: Vec<String>,
}

/// The guarded paths of one checkout.
pub(super) struct Ground {
    pub set: PathSet,
    anchor: Rc<Anchor>,
    top: AbsPath,
    ignored: OnceCell<Ignored>,
    /// `Err` if there is a repository, and its index cannot be read.
    index: OnceCell<Result<Option<Tracked>, ()>>,
}

impl Guarded {
    /// For a message: "src and tests (less src/generated)".
    pub fn shown(&self) -> String {
        let (less, all): (Vec<_>, Vec<_>) =
            self.patterns.iter().map(|one| one.trim()).partition(|one| one.starts_with('!'));
        let all = text::listed(&Vec::from_iter(all.iter().map(|one| if *one == "." { "the project" } else { one })));
        let less = text::listed(&Vec::from_iter(less.iter().map(|one| &one[1..])));
        text::line(&if less.is_empty() { all } else { format!("{all} (less {less})") }, 300)
    }

    pub(super) fn grounds<'g>(&'g self, disk: &'g Rc<Disk>) -> impl Iterator<Item = Ground> + 'g {
        self.roots.iter().filter_map(|root| {
            let anchor = Rc::new(Anchor::new(disk.clone(), disk.real(root)));
            let top = git_top_level(disk, &anchor.folder).unwrap_or_else(|| anchor.folder.clone());
            let set = PathSet::new(anchor.clone(), &self.patterns).ok()?;
            Some(Ground { set, anchor, top, ignored: OnceCell::new(), index: OnceCell::new() })
        })
    }
}

impl Ground {
    /// Whether no folder above the path is a symlink. The path itself may be one.
    pub fn is_direct(&self, path: &AbsPath) -> bool {
        path.parent().is_none_or(|folder| self.anchor.disk.real(&folder) == folder)
    }

    /// Git's own folder, another worktree, or a folder of output: ignored, and without a tracked file.
    pub fn spares(&self, folder: &AbsPath) -> bool {
        let disk = &self.anchor.disk;
        let ignored = || self.ignored.get_or_init(|| Ignored::new(disk, self.top.clone()));
        let is_output = || CACHE_FOLDERS.contains(&folder.name()) || ignored().ruling(folder, true) == Some(true);
        let is_tracked = || match self.read_index() {
            Ok(index) => index.as_ref().is_some_and(|index| index.reaches(disk, folder)),
            Err(()) => true,
        };
        folder.name() == ".git"
            || *folder != self.top && self.anchor.tops().any(|top| top == folder)
            || is_output() && !is_tracked()
    }

    pub fn index(&self) -> Option<&Tracked> {
        self.read_index().as_ref().ok()?.as_ref()
    }

    fn read_index(&self) -> &Result<Option<Tracked>, ()> {
        let read = |repository: Repository| repository.tracked(&self.anchor.disk, MAX_INDEX_BYTES).ok_or(());
        self.index.get_or_init(|| Repository::at(&self.anchor.disk, &self.top).map(read).transpose())
    }
}
