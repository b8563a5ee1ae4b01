//! What one save holds. `docs/undo.md` says what each member means.

use serde::{Deserialize, Serialize};

use crate::paths::{AbsPath, Anchor};
use crate::stakes::Commits;
use crate::storage::Record;
use crate::text;

const NAMED_IN_SUMMARIES: usize = 3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Save {
    pub id: String,
    pub time: String,
    pub project: String,
    /// The tools or the parts of the command that were about to destroy it.
    pub cause: String,
    /// By path, so a folder comes before what it holds.
    pub files: Vec<SavedFile>,
    pub commits: Vec<SavedCommits>,
    /// How many committed files there was no room for.
    pub left_to_git: usize,
}

impl Record for Save {
    const VERSION: u64 = 1;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedFile {
    /// No folder above it was a symlink.
    pub path: AbsPath,
    #[serde(flatten)]
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Kind {
    File { mode: u32, content: Content },
    Folder { mode: u32 },
    Symlink { target: String },
}

/// A stretch of a stored blob.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Content {
    /// Its SHA-256.
    pub blob: String,
    pub offset: u64,
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedCommits {
    /// The top of a checkout of their repository.
    pub top: AbsPath,
    pub reference: String,
    pub tip: String,
    pub message: String,
    /// In git's pack format.
    pub pack: Content,
}

impl Save {
    /// The paths of its files and symlinks.
    pub fn paths(&self) -> impl Iterator<Item = &AbsPath> {
        self.files.iter().filter(|file| !matches!(file.kind, Kind::Folder { .. })).map(|file| &file.path)
    }

    pub fn bytes(&self) -> u64 {
        self.contents().map(|content| content.bytes).sum()
    }

    pub(super) fn contents(&self) -> impl Iterator<Item = &Content> {
        let of_files = self.files.iter().filter_map(|file| match &file.kind {
            Kind::File { content, .. } => Some(content),
            _ => None,
        });
        of_files.chain(self.commits.iter().map(|commits| &commits.pack))
    }

    /// Each thing that it holds, for a message.
    pub fn items<'s>(&'s self, anchor: &'s Anchor) -> impl Iterator<Item = String> + 's {
        let commits = self.commits.iter().map(|commits| Commits::shown(&commits.reference, &commits.message));
        commits.chain(self.paths().map(|path| anchor.show(path)))
    }

    /// The first few of its items.
    pub fn summary(&self, anchor: &Anchor) -> String {
        let mut names: Vec<_> = self.items(anchor).take(NAMED_IN_SUMMARIES).collect();
        let more = self.commits.len() + self.paths().count() - names.len();
        names.extend((more > 0).then(|| format!("{more} more")));
        text::listed(&names)
    }
}
