//! What one checkout's index and commits say of its files.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::fs::{self, Metadata};
use std::io;
use std::rc::Rc;

use super::Stakes;
use crate::paths::{AbsPath, Disk, FileKind, Ignored, Repository, Tracked};
use crate::process::git;
use crate::text::UNKNOWN;

const MAX_INDEX_BYTES: u64 = 256 << 20;
/// With more paths than this, git lists a whole commit.
const MAX_PATHSPECS: usize = 100;
pub(super) const IGNORE_FILE: &str = ".gitignore";
/// Files that are committed only so that their folder exists.
const PLACEHOLDERS: [&str; 3] = [".gitkeep", ".keep", IGNORE_FILE];

/// A commit's files, each with its mode and object, by their paths from the top.
type Tree = BTreeMap<String, String>;
/// By revision, and by whether they hold only the likely paths.
type Trees = HashMap<(String, bool), Option<Rc<Tree>>>;

pub(super) struct Checkout {
    pub repository: Repository,
    pub ignored: Ignored,
    /// `None` if the index cannot be read.
    index: OnceCell<Option<Tracked>>,
    /// The paths that are likely to be asked about.
    likely: Rc<[AbsPath]>,
    trees: RefCell<Trees>,
    pub references: OnceCell<Result<BTreeMap<String, String>, String>>,
}

/// How a file stands with git before the call.
#[derive(Clone, Copy, Debug)]
pub(super) struct Standing {
    /// `None` where that cannot be told.
    pub is_tracked: Option<bool>,
    pub is_ignored: Option<bool>,
    /// The index has its present content.
    pub is_staged: bool,
}

impl Standing {
    pub const OUTSIDE: Self = Self { is_tracked: Some(false), is_ignored: Some(false), is_staged: false };
}

pub(super) fn is_placeholder(path: &[u8]) -> bool {
    let name = path.rsplit(|byte| *byte == b'/').next().unwrap_or_default();
    PLACEHOLDERS.iter().any(|placeholder| placeholder.as_bytes() == name)
}

impl Checkout {
    pub fn open(disk: &Disk, repository: Repository, likely: Rc<[AbsPath]>) -> Self {
        let ignored = Ignored::new(disk, repository.top.clone());
        Self {
            repository,
            ignored,
            index: OnceCell::new(),
            likely,
            trees: RefCell::default(),
            references: OnceCell::new(),
        }
    }

    fn index(&self, disk: &Disk) -> Option<&Tracked> {
        self.index.get_or_init(|| self.repository.tracked(disk, MAX_INDEX_BYTES)).as_ref()
    }

    /// Whether the path is, or may be, a tracked file or a folder with one.
    pub fn tracks(&self, disk: &Disk, real: &AbsPath) -> bool {
        self.index(disk).is_none_or(|index| index.reaches(disk, real))
    }

    /// The same, without placeholders.
    pub fn tracks_work(&self, disk: &Disk, real: &AbsPath) -> bool {
        self.index(disk).is_none_or(|index| index.has_file(disk, real) || !index.below(disk, real).all(is_placeholder))
    }

    /// Whether git has a file where there is now a folder, and so would remove all of that.
    pub fn has_file_at(&self, disk: &Disk, real: &AbsPath) -> bool {
        self.index(disk).and_then(|index| index.staged(disk, real)).is_some_and(|staged| !staged.is_submodule())
    }

    /// `found` is `None` for a file that the call will have changed.
    pub fn standing(&self, disk: &Disk, real: &AbsPath, found: Option<&Metadata>) -> Standing {
        let staged = self.index(disk).and_then(|index| index.staged(disk, real));
        let is_tracked = self.index(disk).map(|index| staged.is_some() || index.reaches(disk, real));
        Standing {
            is_tracked,
            is_ignored: if is_tracked == Some(true) { Some(false) } else { self.ignored.holds(real, FileKind::File) },
            is_staged: staged.zip(found).is_some_and(|(staged, found)| staged.matches(real, found)),
        }
    }

    /// Whether the index has the file as the present commit does.
    pub fn is_committed(&self, stakes: &Stakes, real: &AbsPath) -> bool {
        let staged = self.index(&stakes.disk).and_then(|index| index.staged(&stakes.disk, real));
        let committed = |(tree, path): (Rc<Tree>, &str)| tree.get(path).cloned();
        staged.is_some_and(|staged| self.tree(stakes, "HEAD", real).and_then(committed) == Some(staged.version()))
    }

    /// Whether a revision has, or may have, a file at the path or below it, or in place of a folder above it.
    pub fn may_be_in(&self, stakes: &Stakes, revision: &str, real: &AbsPath) -> bool {
        let Some((tree, path)) = self.tree(stakes, revision, real) else { return revision.contains(UNKNOWN) };
        let folder = if path.is_empty() { String::new() } else { format!("{path}/") };
        tree.contains_key(path)
            || tree.range(folder.clone()..).next().is_some_and(|(first, _)| first.starts_with(&folder))
            || path.match_indices('/').any(|(end, _)| tree.contains_key(&path[..end]))
    }

    /// Whether the files of ignore rules on disk may differ from those of a revision.
    pub fn ignores_otherwise_in(&self, stakes: &Stakes, revision: &str) -> bool {
        let (disk, top) = (&stakes.disk, &self.repository.top);
        let (Some(index), Some((tree, _))) = (self.index(disk), self.tree(stakes, revision, top)) else {
            return revision.contains(UNKNOWN);
        };
        let tracked = index.below(disk, top).filter_map(|path| str::from_utf8(path).ok());
        let paths = tracked.chain(tree.keys().map(String::as_str)).chain([IGNORE_FILE]);
        paths.filter(|path| path.rsplit('/').next() == Some(IGNORE_FILE)).any(|path| {
            let real = top.child(path);
            let Ok(found) = fs::symlink_metadata(&real) else { return tree.contains_key(path) };
            let staged = index.staged(disk, &real).filter(|staged| staged.matches(&real, &found));
            staged.is_none_or(|staged| tree.get(path) != Some(&staged.version()))
        })
    }

    /// Enough of a revision's files to look `real` up, and its path among them.
    fn tree<'p>(&self, stakes: &Stakes, revision: &str, real: &'p AbsPath) -> Option<(Rc<Tree>, &'p str)> {
        let (top, style) = (&self.repository.top, stakes.disk.style);
        let is_partial = self.likely.len() <= MAX_PATHSPECS
            && self.likely.iter().any(|path| real.is_within(path, style))
            && self.likely.iter().all(|path| !top.is_within(path, style));
        let read = || {
            let specs = self.likely.iter().filter(|_| is_partial).filter_map(|path| path.below(top, style));
            let commit = self.resolve(stakes, revision)?;
            let arguments: Vec<_> = ["ls-tree", "-r", "-z", &commit, "--"].into_iter().chain(specs).collect();
            let entry = |line: &str| {
                let (about, path) = line.split_once('\t')?;
                Some((path.to_owned(), format!("{} {}", about.split(' ').next()?, about.rsplit(' ').next()?)))
            };
            Some(Rc::new(self.git(stakes, &arguments, "").ok()?.split('\0').filter_map(entry).collect()))
        };
        let tree = self.trees.borrow_mut().entry((revision.to_owned(), is_partial)).or_insert_with(read).clone();
        tree.zip(real.below(top, style))
    }

    /// A name for the revision that git cannot take for an option. `None` if there is no such commit yet.
    pub fn resolve(&self, stakes: &Stakes, revision: &str) -> Option<String> {
        if revision == "HEAD" {
            return Some(revision.to_owned());
        }
        let commit = format!("{}^{{commit}}", if revision == "-" { "@{-1}" } else { revision });
        let found = self.git(stakes, &["rev-parse", "--verify", "--quiet", "--end-of-options", &commit], "");
        found.ok().map(|id| id.trim().to_owned())
    }

    pub fn git(&self, stakes: &Stakes, arguments: &[&str], input: &str) -> io::Result<String> {
        if stakes.remaining().is_zero() {
            return Err(io::Error::other("there was no time left to ask git"));
        }
        git::text(self.repository.top.as_ref(), arguments, input, stakes.remaining())
    }
}
