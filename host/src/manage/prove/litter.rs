//! Clears away what live canaries write, and nothing else.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::effects::{AccessKind, Effects};

pub(super) const CANARY_NAME: &str = "denywins-canary";

/// The files, and the folders above them, that do not exist yet.
#[derive(Default)]
pub(super) struct Litter {
    files: BTreeSet<PathBuf>,
    folders: BTreeSet<PathBuf>,
}

impl Litter {
    /// Notes what a call would write. Fails if it would change anything but a canary's own new file.
    pub fn expect(&mut self, effects: &Effects) -> Result<(), String> {
        let is_absent = |path: &&Path| path.symlink_metadata().is_err();
        for access in effects.accesses.iter().filter(|access| access.kind != AccessKind::Read) {
            let path: &Path = access.target.real.as_ref();
            let new: Vec<&Path> = path.ancestors().take_while(is_absent).collect();
            if new.is_empty() || !access.target.real.as_str().contains(CANARY_NAME) {
                return Err(format!("it could change {}, which is not a canary's own new file", path.display()));
            }
            if access.kind == AccessKind::Write {
                self.files.insert(path.to_owned());
                self.folders.extend(new.into_iter().map(Path::to_owned));
            }
        }
        Ok(())
    }

    /// Returns what could not be removed. A folder in which something else has appeared stays.
    pub fn clear(self) -> Vec<PathBuf> {
        self.files.iter().for_each(|file| _ = fs::remove_file(file));
        self.folders.iter().rev().for_each(|folder| _ = fs::remove_dir(folder));
        self.files.into_iter().filter(|file| file.exists()).collect()
    }
}
