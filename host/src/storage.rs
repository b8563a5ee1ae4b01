//! Writes files so that a crash leaves either the old content or the new.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::fault::Fault;
use crate::paths::Disk;

pub const MAX_RECORD_BYTES: u64 = 16 << 20;

/// Makes a folder, and those above it, that only the user can enter.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Replaces a file that only the user may read.
pub fn write_private(path: &Path, content: &[u8]) -> io::Result<File> {
    let folder = path.parent().unwrap_or(Path::new("."));
    create_private_folder(folder)?;
    replace(path, content, tempfile::Builder::new().tempfile_in(folder)?)
}

/// The same for a file that can be made again, so it does not wait for the disk.
pub fn write_disposable(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    create_private_folder(folder)?;
    let mut draft = tempfile::Builder::new().tempfile_in(folder)?;
    draft.write_all(content)?;
    Ok(draft.persist(path).map(drop)?)
}

/// Replaces the content of a file of the user's, such as a config. Its links, owner and mode stay as
/// they are.
pub fn write_shared(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().unwrap_or(Path::new("."));
    create_shared_folder(folder)?;
    let mut builder = tempfile::Builder::new();
    builder.prefix(".denywins-");
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let draft = builder.tempfile_in(folder)?;
    match fs::metadata(&path) {
        // Renaming would part the file from its other names, or from its owner.
        Ok(old) if has_other_names(&path) || give_owner_of(&old, draft.path()).is_err() => {
            let mut file = File::options().write(true).open(&path)?;
            file.write_all(content)?;
            return file.set_len(content.len() as u64).and_then(|()| file.sync_data());
        }
        Ok(old) => draft.as_file().set_permissions(old.permissions())?,
        Err(_) => adopt(draft.path()),
    }
    replace(&path, content, draft).map(drop)
}

/// Makes a folder of the user's, and those above it.
pub fn create_shared_folder(folder: &Path) -> io::Result<()> {
    let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
    let missing: Vec<_> = folder.ancestors().take_while(is_missing).collect();
    fs::create_dir_all(folder)?;
    missing.into_iter().rev().for_each(adopt);
    Ok(())
}

/// Whether the path is a symlink, or one of a file's hard links.
pub fn has_other_names(path: &Path) -> bool {
    #[cfg(unix)]
    if path.metadata().is_ok_and(|file| std::os::unix::fs::MetadataExt::nlink(&file) > 1) {
        return true;
    }
    path.is_symlink()
}

/// Whether root is at work in a folder that is someone else's, as under `sudo`.
#[cfg_attr(not(unix), allow(unused_variables))]
pub fn is_borrowed(folder: &Path) -> bool {
    #[cfg(unix)]
    return rustix::process::geteuid().is_root()
        && folder.metadata().is_ok_and(|folder| std::os::unix::fs::MetadataExt::uid(&folder) != 0);
    #[cfg(not(unix))]
    false
}

/// Gives what root has made in someone's folder to them.
fn adopt(path: &Path) {
    if let Some(folder) = path.parent().filter(|folder| is_borrowed(folder)) {
        _ = folder.metadata().and_then(|folder| give_owner_of(&folder, path));
    }
}

#[cfg_attr(not(unix), allow(unused_variables))]
fn give_owner_of(model: &fs::Metadata, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, lchown};
        let own = path.symlink_metadata()?;
        if (own.uid(), own.gid()) != (model.uid(), model.gid()) {
            return lchown(path, Some(model.uid()), Some(model.gid()));
        }
    }
    Ok(())
}

fn replace(path: &Path, content: &[u8], mut draft: tempfile::NamedTempFile) -> io::Result<File> {
    draft.write_all(content)?;
    draft.as_file().sync_data()?;
    Ok(draft.persist(path)?)
}

/// Holds other processes off `path`'s lock until the result is dropped.
pub fn lock(path: &Path) -> io::Result<File> {
    create_private_folder(path.parent().unwrap_or(Path::new(".")))?;
    let file = File::options().create(true).append(true).open(path.with_added_extension("lock"))?;
    file.lock()?;
    Ok(file)
}

/// A name for a file of our own that stands for some text, such as another file's path.
pub fn name_for(text: &[u8]) -> String {
    crate::component::digest(text)["sha256:".len()..][..32].to_owned()
}

/// Ten hex digits that name a journal entry or a save.
pub fn new_id() -> String {
    format!("{:010x}", RandomState::new().hash_one((SystemTime::now(), std::process::id())) >> 24)
}

/// How long ago a file was last modified.
pub fn age_of(file: &Path) -> Option<Duration> {
    file.symlink_metadata().ok()?.modified().ok()?.elapsed().ok()
}

/// Removes the files in a folder that have not changed for so long.
pub fn forget_old(folder: &Path, kept: Duration) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if age_of(&entry.path()) > Some(kept) {
            _ = fs::remove_file(entry.path());
        }
    }
}

/// A JSON file of our own, with a `version` member. A missing file is the default value.
pub trait Record: Default + Serialize + DeserializeOwned {
    const VERSION: u64;

    fn load(path: &Path) -> Result<Self, Fault> {
        let damaged = |error: &dyn std::fmt::Display| {
            Fault::new(format!("cannot read {}: {error}", path.display()), "delete that file to start it afresh")
        };
        let bytes = match Disk::read(path, MAX_RECORD_BYTES) {
            Err(error) if is_absent(&error) => return Ok(Self::default()),
            read => read.map_err(|error| damaged(&error))?,
        };
        let value: serde_json::Value = serde_json::from_slice(&bytes).map_err(|error| damaged(&error))?;
        if value["version"].as_u64().is_some_and(|version| version > Self::VERSION) {
            return Err(Fault::new(format!("{} is from a newer denywins", path.display()), "upgrade denywins"));
        }
        serde_json::from_value(value).map_err(|error| damaged(&error))
    }

    fn to_json(&self) -> serde_json::Result<Vec<u8>> {
        #[derive(Serialize)]
        struct Versioned<'a, T> {
            version: u64,
            #[serde(flatten)]
            record: &'a T,
        }
        serde_json::to_vec_pretty(&Versioned { version: Self::VERSION, record: self })
    }

    fn save(&self, path: &Path) -> Result<(), Fault> {
        self.to_json().map_err(io::Error::from).and_then(|json| write_private(path, &json)).map(drop).map_err(|error| {
            Fault::new(
                format!("cannot write {}: {error}", path.display()),
                "check its folder's permissions and free space",
            )
        })
    }

    /// Loads, changes and saves, with other processes held off.
    fn update<T>(path: &Path, change: impl FnOnce(&mut Self) -> T) -> Result<T, Fault> {
        // Where the lock cannot be made, neither can the file, and saving says so.
        let _lock = lock(path);
        let mut record = Self::load(path)?;
        let result = change(&mut record);
        record.save(path).map(|()| result)
    }
}

pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// For work that has nothing to do if its path is gone.
pub fn unless_gone(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if is_absent(&error) { Ok(()) } else { Err(error) })
}

/// Changes whenever a file does. On Unix that includes the change time, which no program can set.
pub fn stamp(metadata: &fs::Metadata) -> String {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let m = metadata;
        format!("{}:{}:{}.{}:{}.{}", m.ino(), m.len(), m.mtime(), m.mtime_nsec(), m.ctime(), m.ctime_nsec())
    }
    #[cfg(not(unix))]
    format!("{}:{:?}:{:?}", metadata.len(), metadata.modified().ok(), metadata.created().ok())
}
