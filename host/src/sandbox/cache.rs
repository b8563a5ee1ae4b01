//! The user's cache of native code.
//!
//! An entry is two files. `.code` is wasmtime's. `.json` holds the manifest's summary, the
//! settings that the policy has accepted, and the stamp and digest by which a changed `.code` is
//! noticed; its own first line is a checksum of the rest.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wasmtime::Engine;
use wasmtime::component::Component;

use super::{Narrowed, Summary};
use crate::component::digest;
use crate::paths::Disk;
use crate::storage;

const MAX_CACHE_BYTES: u64 = 1 << 30;
const MAX_RECORD_BYTES: u64 = 4 << 20;
const MAX_ACCEPTED_BYTES: usize = 64 << 10;
const BYTES_PER_ACCEPTED: usize = 100;
const KEPT_UNUSED: Duration = Duration::from_secs(30 * 24 * 3600);
const KEPT_DRAFTS: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub struct Cache {
    folder: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub summary: Arc<Summary>,
    accepted: Vec<(u64, Narrowed)>,
    /// Of the component, so that one entry cannot be passed off as another.
    component: String,
    stamp: String,
    code_digest: String,
}

impl Record {
    pub fn new(component: &str, summary: Summary) -> Self {
        Self {
            summary: summary.into(),
            accepted: Vec::new(),
            component: component.to_owned(),
            stamp: String::new(),
            code_digest: String::new(),
        }
    }

    /// The record that ships with a bundled policy. Without settings, it needs no other until a call concerns it.
    pub fn shipped(component: &crate::component::Component) -> Option<Self> {
        #[derive(Deserialize)]
        struct Shipped {
            summary: Summary,
            narrowed_effects: Narrowed,
        }
        let Shipped { summary, narrowed_effects } = serde_json::from_str(component.shipped_summary()?).ok()?;
        let mut record = Self::new(&component.digest, summary);
        record.accept("{}", narrowed_effects);
        Some(record)
    }

    pub fn accepted(&self, settings: &str) -> Option<Narrowed> {
        let key = checksum(settings);
        self.accepted.iter().find(|(accepted, _)| *accepted == key).map(|(_, narrowed)| narrowed.clone())
    }

    pub fn accept(&mut self, settings: &str, narrowed: Narrowed) {
        self.accepted.insert(0, (checksum(settings), narrowed));
        // The lists are limited in size, since every call reads them all.
        let mut bytes = 0;
        self.accepted.retain(|(_, narrowed)| {
            bytes += BYTES_PER_ACCEPTED + narrowed.iter().flat_map(|wanted| wanted.iter()).map(str::len).sum::<usize>();
            bytes <= MAX_ACCEPTED_BYTES
        });
    }
}

/// Against accidents only, and quicker than a digest.
fn checksum(text: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(text)
}

impl Cache {
    /// Refuses a folder into which another user could put code.
    pub fn open(cache_folder: &Path) -> io::Result<Self> {
        let folder = cache_folder.join("compiled");
        let metadata = fs::metadata(&folder)
            .or_else(|_| storage::create_private_folder(&folder).and_then(|()| fs::metadata(&folder)))?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
                return Err(io::Error::other(format!("other users can write to {}", folder.display())));
            }
        }
        if !metadata.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        Ok(Self { folder })
    }

    fn file(&self, component: &str, extension: &str) -> PathBuf {
        let hex: String = component.trim_start_matches("sha256:").chars().filter(char::is_ascii_hexdigit).collect();
        let variant = if super::runtime::has_little_address_space() { "-compact" } else { "" };
        self.folder.join(format!("{hex}{variant}-{}.{extension}", env!("CARGO_PKG_VERSION")))
    }

    /// The folder that [`Cache::open`] was given.
    pub fn top(&self) -> &Path {
        self.folder.parent().unwrap_or(&self.folder)
    }

    pub fn forbids_running(&self) -> bool {
        #[cfg(target_os = "linux")]
        return rustix::fs::statvfs(&self.folder)
            .is_ok_and(|mount| mount.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC));
        #[cfg(not(target_os = "linux"))]
        false
    }

    /// Makes parallel first calls wait for one compiler rather than all compile.
    pub fn lock(&self, component: &str) -> Option<File> {
        storage::lock(&self.file(component, "code")).ok()
    }

    pub fn record(&self, component: &str) -> Option<Record> {
        let bytes = Disk::read(self.file(component, "json"), MAX_RECORD_BYTES).ok()?;
        let (sum, json) = str::from_utf8(&bytes).ok()?.split_once('\n')?;
        let record: Record = (sum.parse() == Ok(checksum(json))).then(|| serde_json::from_str(json).ok())??;
        (record.component == component).then_some(record)
    }

    /// Puts the stored record in place of a shipped one, which knows nothing of code or of other settings.
    pub fn complete(&self, record: &mut Record) {
        if record.code_digest.is_empty()
            && let Some(stored) = self.record(&record.component)
        {
            *record = stored;
        }
    }

    pub fn save_record(&self, record: &Record) -> io::Result<()> {
        let json = serde_json::to_string(record)?;
        let text = format!("{}\n{json}", checksum(&json));
        storage::write_private(&self.file(&record.component, "json"), text.as_bytes()).map(drop)
    }

    /// `None` if the code is missing, has changed, or is for another wasmtime or processor.
    pub fn load(&self, engine: &Engine, record: &mut Record) -> Option<Component> {
        self.complete(record);
        let path = self.file(&record.component, "code");
        let stamp = storage::stamp(&fs::metadata(&path).ok()?);
        // Hashing megabytes on every call is too slow, so that is left for a file whose stamp has
        // changed, as it does when a home is copied or restored.
        if stamp != record.stamp {
            let mut code = Vec::new();
            Disk::open(&path).ok()?.read_to_end(&mut code).ok()?;
            if digest(&code) != record.code_digest {
                return None;
            }
            record.stamp = stamp;
            _ = self.save_record(record);
        }
        // SAFETY: the file lies in a folder that only this user can write to, and its stamp or
        // digest shows it to be what `store` wrote from wasmtime's own output. Entries are
        // replaced by renaming, so the mapped file does not change.
        #[allow(unsafe_code)]
        unsafe {
            // Where a file may not be mapped as code, a copy in memory may.
            let copied = || Component::deserialize(engine, fs::read(&path).ok()?).ok();
            Component::deserialize_file(engine, &path).ok().or_else(copied)
        }
    }

    pub fn store(&self, record: &mut Record, code: &[u8]) -> io::Result<()> {
        self.prune();
        let file = storage::write_private(&self.file(&record.component, "code"), code)?;
        record.stamp = storage::stamp(&file.metadata()?);
        record.code_digest = digest(code);
        self.save_record(record)
    }

    /// Removes drafts that a killed process left, the old entries of other versions, and the least
    /// used of too many: each build of a Python policy leaves tens of megabytes.
    fn prune(&self) {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.filter_map(|entry| Some((entry.metadata().ok()?, entry))).collect();
        let last_use = |metadata: &fs::Metadata| metadata.accessed().ok().max(metadata.modified().ok());
        files.sort_by_key(|(metadata, _)| Reverse(last_use(metadata)));
        let mut bytes = 0;
        for (metadata, entry) in files {
            bytes += metadata.len();
            let is_older = |kept| last_use(&metadata).and_then(|time| time.elapsed().ok()) > Some(kept);
            let is_unwanted = match entry.file_name().to_string_lossy() {
                name if name.starts_with(".tmp") => is_older(KEPT_DRAFTS),
                name if name.ends_with(".code") && bytes > MAX_CACHE_BYTES => true,
                name => !name.contains(concat!("-", env!("CARGO_PKG_VERSION"), ".")) && is_older(KEPT_UNUSED),
            };
            if is_unwanted {
                _ = fs::remove_file(entry.path());
            }
        }
    }
}
