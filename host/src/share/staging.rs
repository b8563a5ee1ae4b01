//! A throwaway store, in which what was fetched meets the hook's own checks before anything is kept.

use std::path::Path;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::artifact::Artifact;
use super::transaction::Transaction;
use crate::site::Site;

pub struct Staging {
    folder: TempDir,
    /// The site, with this as one more store.
    pub site: Site,
}

impl Staging {
    pub fn new(site: &Site) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("denywins-").tempdir().context("cannot make a temp folder")?;
        let mut site = site.clone();
        site.folders.other_data.push(folder.path().to_owned());
        Ok(Self { folder, site })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn put(&self, artifact: &Artifact) -> Result<()> {
        let mut transaction = Transaction::default();
        transaction.store_in(self.folder(), artifact)?;
        transaction.commit();
        Ok(())
    }
}
