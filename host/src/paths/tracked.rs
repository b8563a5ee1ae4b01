//! The files in a checkout's index, and whether those on disk still match them.

use std::fs::{self, Metadata};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::rc::Rc;

use gix_index::entry::{Flags, Mode, Stat, stat};
use gix_index::hash::{Kind, ObjectId};

use super::{AbsPath, Disk};

/// A larger file counts as changed once it has been touched.
const MAX_COMPARED_BYTES: u64 = 128 << 20;

#[derive(Clone)]
pub struct Tracked {
    top: AbsPath,
    index: Rc<gix_index::State>,
    /// Whether git notices that a file has become executable.
    heeds_modes: bool,
    pub bytes: u64,
}

/// A file as the index has it.
pub struct Staged<'t> {
    tracked: &'t Tracked,
    entry: &'t gix_index::Entry,
}

impl Tracked {
    /// A repository has no index until something is added, and then tracks nothing.
    pub(super) fn read(top: &AbsPath, file: &AbsPath, limit: u64, is_sha256: bool, heeds_modes: bool) -> Option<Self> {
        let hash = if is_sha256 { Kind::Sha256 } else { Kind::Sha1 };
        let (index, bytes) = match Disk::open(file).and_then(|file| file.metadata()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => (gix_index::State::new(hash), 0),
            found => {
                let bytes = found.ok().map(|found| found.len()).filter(|bytes| *bytes <= limit)?;
                let options = gix_index::decode::Options {
                    thread_limit: Some(1),
                    alloc_limit_bytes: Some(4 * limit as usize),
                    ..Default::default()
                };
                (gix_index::File::at(Path::new(file.as_str()), hash, true, options).ok()?.into(), bytes)
            }
        };
        Some(Self { top: top.clone(), index: Rc::new(index), heeds_modes: heeds_modes && cfg!(unix), bytes })
    }

    pub fn has_file(&self, disk: &Disk, real: &AbsPath) -> bool {
        self.staged(disk, real).is_some()
    }

    /// Whether the path is a tracked file, or a folder with one below it.
    pub fn reaches(&self, disk: &Disk, real: &AbsPath) -> bool {
        self.has_file(disk, real) || self.below(disk, real).next().is_some()
    }

    /// The tracked files in a folder, by their paths from the top.
    pub fn below(&self, disk: &Disk, folder: &AbsPath) -> impl Iterator<Item = &[u8]> + use<'_> {
        let start = |path: &str| if path.is_empty() { String::new() } else { format!("{path}/") };
        let entries = folder
            .below(&self.top, disk.style)
            .and_then(|path| self.index.prefixed_entries(start(path).as_str().into()));
        entries.into_iter().flatten().map(|entry| entry.path(&self.index).as_ref())
    }

    pub fn staged(&self, disk: &Disk, real: &AbsPath) -> Option<Staged<'_>> {
        let at = self.index.entry_index_by_path(real.below(&self.top, disk.style)?.into()).ok()?;
        Some(Staged { tracked: self, entry: self.index.entry(at) })
    }
}

impl Staged<'_> {
    /// Its mode and its object, as `git ls-tree` prints them.
    pub fn version(&self) -> String {
        format!("{:06o} {}", self.entry.mode.bits(), self.entry.id)
    }

    pub fn is_submodule(&self) -> bool {
        self.entry.mode.is_submodule()
    }

    /// Whether the file on disk is the staged one. No filter is run, so a file that git converts matches only while
    /// it is untouched.
    pub fn matches(&self, real: &AbsPath, found: &Metadata) -> bool {
        let (id, is_small) = (self.entry.id, found.len() <= MAX_COMPARED_BYTES);
        let has_content = || is_small && object_id(real, found, id.kind()).is_ok_and(|own| own == id);
        self.compare_metadata(real).unwrap_or_else(has_content)
    }

    /// The same, where that shows without reading the file.
    pub fn is_untouched(&self, real: &AbsPath) -> bool {
        self.compare_metadata(real) == Some(true)
    }

    /// `None` if only the content can tell.
    fn compare_metadata(&self, real: &AbsPath) -> Option<bool> {
        let Self { tracked, entry } = self;
        let Ok(about) = gix_index::fs::Metadata::from_path_no_follow(real.as_ref()) else { return Some(false) };
        let has_mode = !tracked.heeds_modes
            || about.is_symlink() == (entry.mode == Mode::SYMLINK)
                && (about.is_symlink() || about.is_executable() == (entry.mode == Mode::FILE_EXECUTABLE));
        if !has_mode || entry.stage_raw() != 0 || entry.flags.contains(Flags::INTENT_TO_ADD) {
            return Some(false);
        }
        let strict = stat::Options { trust_ctime: true, check_stat: true, use_nsec: true, use_stdev: false };
        let is_untouched = Stat::from_fs(&about).is_ok_and(|now| now.matches(&entry.stat, strict))
            && !entry.stat.is_racy(tracked.index.timestamp(), strict);
        is_untouched.then_some(true)
    }
}

fn object_id(real: &AbsPath, found: &Metadata, hash: Kind) -> io::Result<ObjectId> {
    let mut hasher = gix_index::hash::hasher(hash);
    hasher.update(format!("blob {}\0", found.len()).as_bytes());
    if found.is_symlink() {
        hasher.update(fs::read_link(real)?.as_os_str().as_encoded_bytes());
    } else {
        let mut file = BufReader::with_capacity(found.len().clamp(1, 1 << 16) as usize, Disk::open(real)?);
        while let bytes @ [_, ..] = file.fill_buf()? {
            hasher.update(bytes);
            let length = bytes.len();
            file.consume(length);
        }
    }
    hasher.try_finalize().map_err(|error| io::Error::other(error.to_string()))
}
