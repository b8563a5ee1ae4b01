//! The private file to which the hook writes its entries during a proof.

use std::io::Read;
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::journal::{Entry, Skipped};
use crate::site::{Site, no_home, proof};
use crate::storage;

/// Removed when it is dropped.
pub(super) struct Ledger(NamedTempFile);

impl Ledger {
    pub fn new(site: &Site) -> Result<Self> {
        let folder = proof::folder(site.folders.state.as_ref().ok_or_else(no_home)?);
        storage::create_private_folder(&folder)
            .and_then(|()| tempfile::Builder::new().prefix("").rand_bytes(24).tempfile_in(&folder))
            .map(Self)
            .with_context(|| format!("cannot make a file in {}", folder.display()))
    }

    /// Has every hook that `command` starts write here.
    pub fn attach(&self, command: &mut Command) {
        command.env(proof::VARIABLE, self.0.path().file_name().unwrap_or_default());
    }

    /// The entries that were written since the last call.
    pub fn take(&mut self) -> Result<Vec<Entry>> {
        let mut text = String::new();
        self.0.read_to_string(&mut text)?;
        Ok(text.lines().filter_map(|line| Some(Skipped::default().parse(line)?.0)).collect())
    }
}
