//! The last config that loaded from each path.
//!
//! A stash, a checkout or a merge can take a config away. Its copy then stays in force, with its lock
//! and the components and baselines that lay beside it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::pins::{self, Form};
use super::{Config, Document, LOCK_NAME, Layer, Slot, lock, slots, statement};
use crate::fault::Fault;
use crate::paths::AbsPath;
use crate::site::Site;
use crate::storage::{self, Record};

#[derive(Default, Serialize, Deserialize)]
struct Kept {
    /// The config's path, so that a person can tell the copies apart.
    file: String,
    config: String,
    lock: Option<String>,
}

impl Record for Kept {
    const VERSION: u64 = 1;
}

/// Marks a document that is a copy.
#[derive(Clone, Debug)]
pub struct StandIn {
    /// Whether the file or its lock has conflict markers. Otherwise the file is missing.
    is_conflicted: bool,
    folder: PathBuf,
}

impl StandIn {
    pub fn situation(&self, file: &Path) -> String {
        let state = if self.is_conflicted { "or its lock has conflict markers" } else { "is missing" };
        format!("{} {state}, so the copy that last loaded is in force", file.display())
    }

    pub fn remedy(&self) -> String {
        let mend = if self.is_conflicted { "resolve the conflict" } else { "bring the file back" };
        format!("{mend}, or drop the copy with `denywins forget`")
    }

    pub(super) fn file_of(&self, form: Form, digest: &str) -> PathBuf {
        form.file_in(&self.folder, digest)
    }
}

/// The folder for the components and baselines. The copy itself is the `.json` file beside it.
fn folder_for(site: &Site, file: &Path) -> Option<PathBuf> {
    let real = site.disk.real(&AbsPath::from_os(file.parent()?)?);
    Some(site.folders.state.as_ref()?.join("kept").join(storage::name_for(real.as_str().as_bytes())))
}

fn copy_in(folder: &Path) -> Option<Kept> {
    Kept::load(&folder.with_extension("json")).ok().filter(|copy| !copy.file.is_empty())
}

pub(super) fn has_conflict_markers(text: &str) -> bool {
    ["<<<<<<< ", ">>>>>>> "].iter().all(|marker| text.lines().any(|line| line.starts_with(marker)))
}

/// The slot's file, or else its copy.
pub fn read(site: &Site, slot: &Slot) -> Result<Option<Document>, Fault> {
    let found = Document::read(&slot.file);
    let is_conflicted = match &found {
        Ok(Some(document)) => {
            let lock = || Document::read(&slot.file.with_file_name(LOCK_NAME)).ok().flatten();
            has_conflict_markers(&document.text) || lock().is_some_and(|lock| has_conflict_markers(&lock.text))
        }
        _ => false,
    };
    // A symlink into a repository dangles when git takes its target.
    let is_missing = matches!(found, Ok(None)) || found.is_err() && matches!(slot.file.try_exists(), Ok(false));
    let folder = (is_missing || is_conflicted).then(|| folder_for(site, &slot.file)).flatten();
    let Some((copy, folder)) = folder.and_then(|folder| Some((copy_in(&folder)?, folder))) else { return found };
    let (stand_in, lock) = (Some(StandIn { is_conflicted, folder }), Some(copy.lock.unwrap_or_default()));
    Ok(Some(Document { stand_in, lock, ..Document::new(&slot.file, &copy.config) }))
}

/// Has `document` look for its files among those that were kept for `layer`, where the earlier text of a changed
/// baseline lies.
pub fn with_files_of(site: &Site, layer: &Layer, document: Document) -> Document {
    let stand_in = folder_for(site, &layer.document.file).map(|folder| StandIn { is_conflicted: false, folder });
    Document { stand_in, ..document }
}

/// Keeps a copy of each layer that has changed. Call it only for a config whose policies all load. A failure is not
/// reported here: the journal then fails too, and the user is told of that.
pub fn remember(site: &Site, config: &Config) {
    for layer in config.files().filter(|layer| layer.document.stand_in.is_none()) {
        let Some(folder) = folder_for(site, &layer.document.file) else { continue };
        let lock = Document::read(&lock::file_of(layer)).ok().flatten().map(|lock| lock.text);
        let copy = Kept {
            file: layer.document.file.to_string_lossy().into_owned(),
            config: layer.document.text.clone(),
            lock,
        };
        let is_same = |old: Kept| (&old.config, &old.lock) == (&copy.config, &copy.lock);
        if !copy_in(&folder).is_some_and(is_same) && keep_parts(config, layer, &folder).is_ok() {
            _ = copy.save(&folder.with_extension("json"));
        }
    }
}

/// For a command that has just changed a config.
pub fn remember_current(site: &Site) {
    let is_admitted = |config: &Config| config.instances.iter().all(|one| pins::admit(site, config, one).is_ok());
    if let Some(config) = Config::load_any(site).ok().filter(is_admitted) {
        remember(site, &config);
    }
}

fn keep_parts(config: &Config, layer: &Layer, folder: &Path) -> io::Result<()> {
    let mut wanted = Vec::new();
    for part in config.parts().filter(|part| std::ptr::eq(part.layer.root(), layer)) {
        let Some((file, pin)) = part.source.file().and_then(|file| Some((file, part.pin().ok()?))) else { continue };
        let kept = part.form.file_in(folder, &pin.digest);
        for beside in fs::read_dir(file.parent().unwrap_or(file))?.flatten() {
            let name = beside.file_name();
            let ids = statement::id_in(name.to_str().unwrap_or_default(), file);
            wanted.extend(
                ids.into_iter().flat_map(|id| statement::files(file, id).into_iter().zip(statement::files(&kept, id))),
            );
        }
        wanted.push((file.to_owned(), kept));
    }
    for (original, kept) in wanted.iter().filter(|(original, _)| original.exists()) {
        storage::write_private(kept, &fs::read(original)?)?;
    }
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|file| wanted.iter().all(|(_, kept)| kept != file)).for_each(|stale| _ = fs::remove_file(stale));
    Ok(())
}

/// Drops the copies that are in force at `site`, and returns the paths that they stood for.
pub fn forget(site: &Site) -> io::Result<Vec<PathBuf>> {
    let mut forgotten = Vec::new();
    for slot in slots(site) {
        if let Ok(Some(Document { stand_in: Some(copy), file, .. })) = read(site, &slot) {
            fs::remove_file(copy.folder.with_extension("json"))?;
            _ = fs::remove_dir_all(&copy.folder);
            forgotten.push(file);
        }
    }
    Ok(forgotten)
}
