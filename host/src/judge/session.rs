//! What the host remembers of one session of a client.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::component::digest;
use crate::event::Event;
use crate::storage::{self, Record};

const KEPT: Duration = Duration::from_secs(14 * 24 * 3600);

/// Fingerprints are `None` where the tree could not be read.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Session {
    /// For each project folder, its fingerprint when the session began.
    pub began: BTreeMap<String, Option<String>>,
    /// For each folder and command, the fingerprint after its last run, if that passed.
    pub passed: BTreeMap<String, Option<String>>,
    /// By agent id.
    pub refused_stops: BTreeMap<String, u32>,
}

impl Record for Session {
    const VERSION: u64 = 1;
}

impl Session {
    pub fn file(state_folder: &Path, event: &Event) -> PathBuf {
        // The id is the client's text, and must not choose a path.
        let key = digest(format!("{}\n{}", event.client, event.session.as_deref().unwrap_or_default()).as_bytes());
        state_folder.join("sessions").join(&key[key.len() - 32..]).with_extension("json")
    }

    /// `None` if the change could not be stored.
    pub fn change<T>(file: &Path, change: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if Self::load(file).is_err() {
            _ = fs::remove_file(file);
        }
        if !file.exists() {
            storage::forget_old(file.parent()?, KEPT);
        }
        Self::update(file, change).ok()
    }
}
