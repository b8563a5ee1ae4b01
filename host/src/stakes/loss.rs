//! What one access or command would destroy.

use std::rc::Rc;

use crate::paths::{AbsPath, Anchor};
use crate::text;

/// What one call may save. `docs/limits.md` states these values.
pub const MAX_FILES: usize = 20_000;
pub const MAX_BYTES: u64 = 256 << 20;
const NAMED_IN_MESSAGES: usize = 5;

#[derive(Debug, Default)]
pub struct Loss {
    /// The tool or the part of the command, such as `git reset --hard`.
    pub origin: String,
    /// The files that git could not bring back.
    pub lost: Vec<Doomed>,
    /// The files whose changes are lost, where the call itself makes those changes.
    pub made: Vec<AbsPath>,
    /// What is worth a copy where there is room: committed files, and those that are probably safe.
    pub spare: Vec<Doomed>,
    pub folders: Vec<AbsPath>,
    pub commits: Vec<Commits>,
    /// How many tracked files it deletes or overwrites, whether or not git could bring them back.
    pub tracked: usize,
    /// It takes a folder or discards work, so people will want to know how to undo it.
    pub is_sweeping: bool,
    /// Why not all of it can be saved. The lists may then be incomplete.
    pub obstacle: Option<String>,
    lost_bytes: u64,
}

/// A file or a symlink.
#[derive(Clone, Debug)]
pub struct Doomed {
    pub path: AbsPath,
    pub bytes: u64,
    pub is_committed: bool,
}

/// A branch or a stash, and the commits that only it holds.
#[derive(Clone, Debug)]
pub struct Commits {
    pub top: AbsPath,
    /// `refs/heads/NAME`, `HEAD` or `refs/stash`.
    pub reference: String,
    pub tip: String,
    /// A stash's own.
    pub message: String,
    /// The commits that other names will still hold.
    pub bases: Rc<[String]>,
    /// The call probably keeps them.
    pub is_spare: bool,
}

pub fn too_much() -> String {
    format!("it is more than the {MAX_FILES} files or {} MiB that one call may save", MAX_BYTES >> 20)
}

impl Loss {
    pub(super) fn new(origin: &str) -> Self {
        Self { origin: origin.to_owned(), ..Self::default() }
    }

    pub(super) fn lose(&mut self, file: Doomed) {
        self.lost_bytes = self.lost_bytes.saturating_add(file.bytes);
        self.lost.push(file);
        if self.lost.len() > MAX_FILES || self.lost_bytes > MAX_BYTES {
            self.obstruct(too_much());
        }
    }

    pub(super) fn obstruct(&mut self, why: String) {
        self.obstacle.get_or_insert(why);
    }

    pub fn files(&self) -> impl Iterator<Item = &AbsPath> {
        self.lost.iter().map(|file| &file.path).chain(&self.made)
    }

    pub fn lost_commits(&self) -> impl Iterator<Item = &Commits> {
        self.commits.iter().filter(|commits| !commits.is_spare)
    }

    /// Whether git could bring all of it back.
    pub fn is_empty(&self) -> bool {
        self.files().next().is_none() && self.lost_commits().next().is_none() && self.obstacle.is_none()
    }

    /// What git could not bring back, for a message.
    pub fn shown(&self, anchor: &Anchor) -> String {
        let commits = self.lost_commits().map(|commits| Commits::shown(&commits.reference, &commits.message));
        let mut names: Vec<_> =
            commits.chain(self.files().map(|path| anchor.show(path))).take(NAMED_IN_MESSAGES).collect();
        let more = self.lost_commits().count() + self.files().count() - names.len();
        match (more, &self.obstacle) {
            (0, None) => {}
            (_, None) => names.push(format!("{more} more")),
            (_, Some(_)) if names.is_empty() => names.push("what cannot be checked".to_owned()),
            (_, Some(_)) => names.push("perhaps more".to_owned()),
        }
        text::listed(&names)
    }
}

impl Commits {
    pub const STASH: &str = "refs/stash";

    pub fn shown(reference: &str, message: &str) -> String {
        match reference.strip_prefix("refs/heads/") {
            Some(branch) => format!("the commits that only {} holds", text::line(branch, 100)),
            None if reference == Self::STASH => format!("the stash \"{}\"", text::line(message, 60)),
            None => "the commits that no branch holds".to_owned(),
        }
    }

    /// As git's `--stdin` options take them.
    pub fn range(&self) -> String {
        self.bases.iter().fold(format!("{}\n", self.tip), |range, base| range + "^" + base + "\n")
    }
}
