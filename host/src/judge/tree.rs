//! Tells whether a project's files have changed, without reading them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::component::digest;
use crate::process::git;
use crate::storage;

const MAX_FILES: usize = 300_000;
const LISTING_TIME: Duration = Duration::from_secs(10);

/// Covers the files that git does not ignore or, outside a repository, all of them. `None` if that
/// is too many to know.
pub(super) fn fingerprint(folder: &Path) -> Option<String> {
    let mut pending = listed_by_git(folder).unwrap_or_else(|| vec![folder.to_owned()]);
    let mut lines = Vec::new();
    while let Some(path) = pending.pop() {
        match fs::symlink_metadata(&path) {
            // Git lists a submodule as one folder.
            Ok(metadata) if metadata.is_dir() => {
                let entries = fs::read_dir(&path).ok()?.flatten().filter(|entry| entry.file_name() != ".git");
                pending.extend(entries.map(|entry| entry.path()));
            }
            Ok(metadata) => lines.push(format!("{}\0{}\0", path.display(), storage::stamp(&metadata))),
            Err(_) => {}
        }
        if lines.len() + pending.len() > MAX_FILES {
            return None;
        }
    }
    lines.sort_unstable();
    lines.dedup();
    Some(digest(lines.concat().as_bytes()))
}

fn listed_by_git(folder: &Path) -> Option<Vec<PathBuf>> {
    let arguments = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    let listing = git::run(folder, &arguments, b"", LISTING_TIME).ok().filter(|listing| !listing.is_empty())?;
    Some(String::from_utf8(listing).ok()?.split_terminator('\0').map(|name| folder.join(name)).collect())
}
