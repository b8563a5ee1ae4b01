//! Several files changed as one: each write is atomic, and a failure undoes those before it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::artifact::Artifact;
use crate::component::MAX_COMPONENT_BYTES;
use crate::config::LayerKind;
use crate::config::statement::{self, Signed};
use crate::paths::Disk;
use crate::site::{Site, no_home};
use crate::storage;

/// Undoes its changes when dropped, unless it was committed.
#[derive(Default)]
pub struct Transaction {
    /// Whether the files are the system's, which everyone must be able to read whatever the umask.
    for_everyone: bool,
    undo: Vec<Step>,
}

enum Step {
    Restore(PathBuf, Vec<u8>),
    DeleteFile(PathBuf),
    DeleteFolder(PathBuf),
}

impl Transaction {
    pub fn for_layer(kind: LayerKind) -> Self {
        Self { for_everyone: kind == LayerKind::System, undo: Vec::new() }
    }

    /// Puts an artifact and its statements in the system's store or the user's.
    pub fn store(&mut self, site: &Site, artifact: &Artifact) -> Result<()> {
        let folder = if self.for_everyone { Some(&site.folders.system) } else { site.folders.data.as_ref() };
        self.store_in(folder.ok_or_else(no_home)?, artifact)
    }

    pub(super) fn store_in(&mut self, folder: &Path, artifact: &Artifact) -> Result<()> {
        let digest = &artifact.component.digest;
        let file = artifact.form.in_store(folder, digest);
        for new in &artifact.statements {
            // A statement is two files, so replacing a sound one could be interrupted half way.
            let old = Signed::read(&file, &statement::signer_id(&new.signer), digest).and_then(Result::ok);
            self.write_statement(&file, old.as_ref().filter(|old| old.signer == new.signer).unwrap_or(new))?;
        }
        self.write(&file, &artifact.component.bytes()?)?;
        Ok(file.parent().map_or(Ok(()), |store| self.open_up(store, 0o555))?)
    }

    pub fn write_statement(&mut self, component: &Path, signed: &Signed) -> Result<()> {
        let [text, signature] = statement::files(component, &statement::signer_id(&signed.signer));
        self.write(&signature, &signed.signature)?;
        self.write(&text, &signed.text)
    }

    pub fn write(&mut self, file: &Path, content: &[u8]) -> Result<()> {
        self.try_write(file, content).with_context(|| format!("nothing was changed: cannot write {}", file.display()))
    }

    pub fn delete(&mut self, file: &Path) -> Result<()> {
        let deleted = fs::read(file).and_then(|old| fs::remove_file(file).map(|()| old));
        match deleted {
            Err(error) if storage::is_absent(&error) => {}
            deleted => {
                let old = deleted.with_context(|| format!("nothing was changed: cannot delete {}", file.display()))?;
                self.undo.push(Step::Restore(file.to_owned(), old));
            }
        }
        Ok(())
    }

    pub fn commit(mut self) {
        self.undo.clear();
    }

    fn try_write(&mut self, file: &Path, content: &[u8]) -> io::Result<()> {
        let undo = match Disk::read(file, MAX_COMPONENT_BYTES) {
            Ok(old) if old == content => return self.open_up(file, 0o444),
            Ok(old) => Step::Restore(file.to_owned(), old),
            Err(error) if storage::is_absent(&error) || error.kind() == io::ErrorKind::FileTooLarge => {
                Step::DeleteFile(file.to_owned())
            }
            Err(error) => return Err(error),
        };
        let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
        for folder in file.ancestors().skip(1).take_while(is_missing).collect::<Vec<_>>().into_iter().rev() {
            storage::create_shared_folder(folder)?;
            self.undo.push(Step::DeleteFolder(folder.to_owned()));
            self.open_up(folder, 0o555)?;
        }
        storage::write_shared(file, content)?;
        self.undo.push(undo);
        self.open_up(file, 0o444)
    }

    /// On Windows, what lies in ProgramData is readable by every user already.
    #[cfg_attr(not(unix), allow(unused_variables))]
    fn open_up(&self, path: &Path, bits: u32) -> io::Result<()> {
        if self.for_everyone {
            #[cfg(unix)]
            {
                use std::os::unix::fs::PermissionsExt;
                let mode = fs::metadata(path)?.permissions().mode();
                if mode & bits != bits {
                    fs::set_permissions(path, fs::Permissions::from_mode(mode | bits))?;
                }
            }
        }
        Ok(())
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        while let Some(step) = self.undo.pop() {
            // Writes are ordered so that every earlier state works, should this fail too.
            _ = match step {
                Step::Restore(file, old) => storage::write_shared(&file, &old),
                Step::DeleteFile(file) => fs::remove_file(file),
                Step::DeleteFolder(folder) => fs::remove_dir(folder),
            };
        }
    }
}
