//! Raw payloads, secrets and all, kept only while a person asks for them.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::storage;

pub(super) const VARIABLE: &str = "DENYWINS_CAPTURE";
const MAX_FILES: usize = 1000;
const MAX_BYTES: u64 = 256 << 20;

pub(super) fn is_on() -> bool {
    env::var_os(VARIABLE).is_some_and(|value| value == "1")
}

pub(super) fn folder(state: &Path) -> PathBuf {
    state.join("captures")
}

/// The payload of the entry with this id, if it was captured and is still kept.
pub fn file(state: &Path, id: &str) -> Option<PathBuf> {
    let is_plain = id.bytes().all(|byte| byte.is_ascii_hexdigit());
    Some(folder(state).join(format!("{id}.json"))).filter(|file| is_plain && file.is_file())
}

pub(super) fn keep(state: &Path, id: &str, raw: &[u8]) -> io::Result<()> {
    storage::write_private(&folder(state).join(format!("{id}.json")), raw)?;
    let described = |found: fs::DirEntry| {
        let metadata = found.metadata().ok()?;
        Some((Reverse(metadata.modified().ok()?), metadata.len(), found.path()))
    };
    let mut kept: Vec<_> = fs::read_dir(folder(state))?.flatten().filter_map(described).collect();
    kept.sort();
    let mut total = 0;
    for (newer, (_, bytes, file)) in kept.into_iter().enumerate() {
        total += bytes;
        if newer >= MAX_FILES || total > MAX_BYTES {
            // Another hook may have removed it first.
            _ = fs::remove_file(file);
        }
    }
    Ok(())
}
