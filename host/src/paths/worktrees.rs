//! The checkouts of a git repository, found without running git.

use super::{AbsPath, Disk, FileKind};

const MAX_WORKTREES: usize = 1000;

/// The nearest folder at or above `folder` that is the top of a checkout.
pub fn git_top_level(disk: &Disk, folder: &AbsPath) -> Option<AbsPath> {
    folder.ancestors().find(|candidate| disk.kind(&candidate.child(".git")).is_some())
}

/// The tops of all other checkouts of the repository whose top is `top`.
pub(super) fn other_checkouts(disk: &Disk, top: &AbsPath) -> Vec<AbsPath> {
    let pointer = |file: AbsPath| {
        let text = String::from_utf8(Disk::read(&file, 8192).ok()?).ok()?;
        Some(disk.resolve(&file.parent()?, text.trim().trim_start_matches("gitdir: "), true))
    };
    let dot_git = top.child(".git");
    let shared = match disk.kind(&dot_git) {
        Some(FileKind::File) => pointer(dot_git).map(|own| pointer(own.child("commondir")).unwrap_or(own)),
        _ => Some(dot_git),
    };
    let Some(shared) = shared else { return Vec::new() };
    let registry = shared.child("worktrees");
    let linked = disk.list(&registry, MAX_WORKTREES).unwrap_or_default();
    (linked.iter())
        .filter_map(|entry| pointer(registry.child(&entry.name).child("gitdir")))
        .chain((shared.name() == ".git").then(|| shared.clone()))
        .filter_map(|dot_git| dot_git.parent())
        .filter(|checkout| checkout != top)
        .collect()
}
