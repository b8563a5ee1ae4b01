//! A project root, under all the names that it has on disk.

use std::cell::OnceCell;
use std::rc::Rc;

use super::{AbsPath, Disk, Repository, git_top_level};
use crate::text::UNKNOWN;

/// Where agent clients put worktrees, which count before git has registered them.
const AGENT_WORKTREES: &str = ".claude/worktrees";

/// The folder that relative patterns start from.
pub struct Anchor {
    pub disk: Rc<Disk>,
    pub folder: AbsPath,
    real: OnceCell<AbsPath>,
    /// The top of the folder's own checkout, and the tops of the repository's others.
    checkouts: OnceCell<(AbsPath, Vec<AbsPath>)>,
    remotes: OnceCell<Vec<String>>,
}

impl Anchor {
    pub fn new(disk: Rc<Disk>, folder: AbsPath) -> Self {
        Self { disk, folder, real: OnceCell::new(), checkouts: OnceCell::new(), remotes: OnceCell::new() }
    }

    fn real(&self) -> &AbsPath {
        self.real.get_or_init(|| self.disk.real(&self.folder))
    }

    /// Where a path from this folder, `~` or a root leads.
    pub fn locate(&self, text: &str) -> AbsPath {
        match (text.strip_prefix("~/"), &self.disk.home) {
            (Some(rest), Some(home)) => home.join(&format!("./{rest}"), self.disk.style),
            _ => self.folder.join(text, self.disk.style),
        }
    }

    /// The path through only those symlinks that the user chose: any above this folder or the home, and all of a
    /// path that lies in neither.
    pub fn without_own_links(&self, path: &AbsPath) -> AbsPath {
        let disk = &self.disk;
        let mut starts = [Some(&self.folder), disk.home.as_ref()].into_iter().flatten();
        let below = starts.find_map(|start| Some(disk.real(start).child(path.below(start, disk.style)?)));
        below.unwrap_or_else(|| disk.real(path))
    }

    /// The path from this folder, or from its counterpart in another worktree, if it lies there.
    pub fn relative(&self, path: &AbsPath) -> Option<String> {
        let style = self.disk.style;
        let own = self.in_own_checkout(path);
        let path = own.as_ref().unwrap_or(path);
        path.below(&self.folder, style).or_else(|| path.below(self.real(), style)).map(str::to_owned)
    }

    /// A path for a message: relative to this folder or the home, where it lies in one.
    pub fn show(&self, path: &AbsPath) -> String {
        let style = self.disk.style;
        let in_home = || self.disk.home.as_ref().and_then(|home| path.below(home, style));
        let shown = match path.below(&self.folder, style).or_else(|| path.below(self.real(), style)) {
            Some("") => "the project folder".to_owned(),
            Some(relative) => relative.to_owned(),
            None => in_home()
                .map_or_else(|| path.as_str().replacen(&format!("/{UNKNOWN}"), "/…", 1), |rest| format!("~/{rest}")),
        };
        crate::text::line(&shown, 300)
    }

    fn checkouts(&self) -> &(AbsPath, Vec<AbsPath>) {
        self.checkouts.get_or_init(|| {
            let top = git_top_level(&self.disk, self.real()).unwrap_or_else(|| self.real().clone());
            let others = Repository::at(&self.disk, &top).map(|repository| repository.other_checkouts(&self.disk));
            (top, others.unwrap_or_default())
        })
    }

    /// The top of each checkout of the repository, or this folder if there is none.
    pub fn tops(&self) -> impl Iterator<Item = &AbsPath> {
        let (top, others) = self.checkouts();
        std::iter::once(top).chain(others)
    }

    /// The [names](Repository::names) of the repository, if this folder is the top of a checkout.
    pub fn remotes(&self) -> &[String] {
        let names = || Repository::at(&self.disk, &self.folder).map(|repository| repository.names(&self.disk));
        self.remotes.get_or_init(|| names().unwrap_or_default())
    }

    /// Whether the innermost checkout around a path is one of this repository's. `None` if there is none.
    pub fn owns(&self, path: &AbsPath) -> Option<bool> {
        let top = git_top_level(&self.disk, &self.disk.real(path)).filter(|_| path.is_known())?;
        Some(self.tops().any(|own| *own == top))
    }

    /// This folder's counterpart in each other worktree.
    pub fn counterparts(&self) -> impl Iterator<Item = AbsPath> {
        let (top, others) = self.checkouts();
        others.iter().filter_map(|other| Some(other.child(self.real().below(top, self.disk.style)?)))
    }

    /// This folder's counterpart in another worktree of the project, if `path` lies in one.
    pub fn counterpart_at(&self, path: &AbsPath) -> Option<AbsPath> {
        let (style, path) = (self.disk.style, self.disk.real(path));
        let (top, others) = self.checkouts();
        let holders = others.iter().chain([top]).filter(|checkout| path.is_within(checkout, style));
        let innermost = holders.max_by_key(|checkout| checkout.as_str().len()).filter(|checkout| *checkout != top)?;
        Some(innermost.child(self.real().below(top, style)?))
    }

    /// Whether a folder is another worktree of the project, or lies above one.
    pub(super) fn leads_to_worktree(&self, folder: &AbsPath) -> bool {
        self.checkouts().1.iter().any(|checkout| checkout.is_within(folder, self.disk.style))
    }

    /// The same path in this project, if `path` lies in another of its worktrees.
    pub(super) fn in_own_checkout(&self, path: &AbsPath) -> Option<AbsPath> {
        let style = self.disk.style;
        let (top, others) = self.checkouts();
        let registered = others.iter().chain([top]).filter_map(|checkout| path.below(checkout, style));
        let unregistered = path.below(&top.child(AGENT_WORKTREES), style).and_then(|rest| rest.split_once('/'));
        // Checkouts nest, and the innermost one owns the path.
        let rest = registered.chain(unregistered.map(|(_, rest)| rest)).min_by_key(|rest| rest.len())?;
        // Removing a whole worktree leaves the project as it was.
        Some(top.child(rest)).filter(|own| own != path && !rest.is_empty())
    }
}
