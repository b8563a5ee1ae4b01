//! Writes files so that a crash leaves either the old content or the new.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::fault::Fault;
use crate::paths::Disk;

const MAX_RECORD_BYTES: u64 = 16 << 20;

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

/// Replaces a file of the user's, such as a config. A symlink and the file's mode stay as they are.
pub fn write_shared(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    builder.prefix(".denywins-");
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let draft = builder.tempfile_in(folder)?;
    if let Ok(old) = fs::metadata(&path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    replace(&path, content, draft).map(drop)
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

    fn save(&self, path: &Path) -> Result<(), Fault> {
        #[derive(Serialize)]
        struct Versioned<'a, T> {
            version: u64,
            #[serde(flatten)]
            record: &'a T,
        }
        let json = serde_json::to_vec_pretty(&Versioned { version: Self::VERSION, record: self });
        json.map_err(io::Error::from).and_then(|json| write_private(path, &json)).map(drop).map_err(|error| {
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
