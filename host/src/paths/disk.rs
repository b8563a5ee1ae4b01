//! A read-only view of the file system for one call, which never blocks and never loops.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::rc::Rc;

use super::{AbsPath, Style, Tracked};

type HashMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;

/// Linux gives up after as many symlinks in one path.
const MAX_LINKS: usize = 40;
/// Linux opens no longer path, so there is nothing to look up past it.
const MAX_PATH_BYTES: usize = 4096;
/// Past so many entries, a listing is only kept once it is asked for again. One walk then takes little memory.
const READILY_KEPT_ENTRIES: usize = 30_000;
const MAX_GIT_CONFIG_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Folder,
    Symlink,
    /// A device, FIFO or socket.
    Special,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: Box<str>,
    pub kind: FileKind,
}

/// Remembers what it has looked up, since many patterns and paths share their folders.
pub struct Disk {
    pub style: Style,
    pub home: Option<AbsPath>,
    kinds: RefCell<HashMap<AbsPath, Option<FileKind>>>,
    real_folders: RefCell<HashMap<String, (AbsPath, bool)>>,
    /// `None` for a folder that was listed, and not kept.
    listings: RefCell<HashMap<AbsPath, Option<Rc<[Entry]>>>>,
    listed_entries: Cell<usize>,
    last_index: RefCell<Option<(AbsPath, Tracked)>>,
    git_configs: RefCell<HashMap<AbsPath, Option<Rc<gix_config::File>>>>,
}

impl Disk {
    pub fn new(style: Style, home: Option<AbsPath>) -> Self {
        let (kinds, real_folders, listings, listed_entries, last_index, git_configs) = Default::default();
        Self { style, home, kinds, real_folders, listings, listed_entries, last_index, git_configs }
    }

    /// The index of the checkout at `top`. Several policies may ask for it, and it can be megabytes.
    pub(super) fn index(&self, top: &AbsPath, read: impl FnOnce() -> Option<Tracked>) -> Option<Tracked> {
        let mut last = self.last_index.borrow_mut();
        last.take_if(|(known, _)| known != top);
        if last.is_none() {
            *last = read().map(|tracked| (top.clone(), tracked));
        }
        last.as_ref().map(|(_, tracked)| tracked.clone())
    }

    /// One of git's config files. A call asks for several settings, in different places.
    pub(super) fn git_config(&self, file: &AbsPath) -> Option<Rc<gix_config::File>> {
        let read = || {
            let (bytes, metadata) = (Self::read(file, MAX_GIT_CONFIG_BYTES).ok()?, gix_config::file::Metadata::api());
            gix_config::File::from_bytes_no_includes(&bytes, metadata, Default::default()).ok().map(Rc::new)
        };
        self.git_configs.borrow_mut().entry(file.clone()).or_insert_with(read).clone()
    }

    /// What is at `path`, not following a symlink there.
    pub fn kind(&self, path: &AbsPath) -> Option<FileKind> {
        if !is_reachable(path) {
            return None;
        }
        if let Some(kind) = self.kinds.borrow().get(path) {
            return *kind;
        }
        let kind = fs::symlink_metadata(path).ok().map(|found| found.file_type().into());
        self.kinds.borrow_mut().insert(path.clone(), kind);
        kind
    }

    /// Whether `path` leads to a folder.
    pub fn is_folder(&self, path: &AbsPath) -> bool {
        self.kind(&self.real(path)) == Some(FileKind::Folder)
    }

    /// `path` through all its symlinks, as far as it exists.
    pub fn real(&self, path: &AbsPath) -> AbsPath {
        // Most paths are a few names below a folder that has been resolved already.
        let text = path.as_str();
        let Some((folder, name)) = text.rsplit_once('/').filter(|(folder, _)| folder.len() > path.root().len()) else {
            return self.resolve(path, text, true);
        };
        let known = self.real_folders.borrow().get(folder).cloned();
        let (folder, exists) = known.unwrap_or_else(|| {
            let real = self.resolve(path, folder, true);
            let found = (real.clone(), self.kind(&real).is_some());
            self.real_folders.borrow_mut().insert(folder.to_owned(), found.clone());
            found
        });
        let real = folder.child(name);
        if exists && self.kind(&real) == Some(FileKind::Symlink) { self.resolve(&folder, name, true) } else { real }
    }

    /// Where `text` really leads from `folder`: `..` after a symlink leaves the link's target.
    /// Removing or renaming a link acts on the link itself, which `follow_last` turned off says.
    pub fn resolve(&self, folder: &AbsPath, text: &str, follow_last: bool) -> AbsPath {
        let spelt = self.style.respell(text);
        let (start, rest) = folder.start_of(&spelt, self.style);
        let route = format!("{}/{rest}", &start.as_str()[start.root().len()..]);
        let mut pending: Vec<Cow<str>> = route.rsplit('/').map(Cow::from).collect();
        let mut path = start.join(start.root(), self.style);
        let mut links = 0;
        while let Some(name) = pending.pop() {
            path.step(self.style.stored_name(&name));
            let follows = links < MAX_LINKS && (follow_last || !pending.is_empty());
            if follows
                && self.kind(&path) == Some(FileKind::Symlink)
                && let Ok(target) = fs::read_link(&path)
            {
                links += 1;
                let target = target.to_string_lossy();
                let target = self.style.respell(&target);
                path.step("..");
                let (start, rest) = path.start_of(&target, self.style);
                pending.extend(rest.rsplit('/').map(|name| name.to_owned().into()));
                path = start;
            }
        }
        path
    }

    /// A folder's entries by name, or `None` if there are more than `limit`.
    /// Whatever is not a readable folder has no entries.
    pub fn list(&self, folder: &AbsPath, limit: usize) -> Option<Rc<[Entry]>> {
        let earlier = self.listings.borrow().get(folder).cloned();
        if let Some(Some(entries)) = earlier {
            return (entries.len() <= limit).then_some(entries);
        }
        let found = is_reachable(folder).then(|| fs::read_dir(folder).ok()).flatten();
        let mut entries: Vec<Entry> = (found.into_iter().flatten().flatten())
            .take(limit.saturating_add(1))
            .map(|entry| Entry {
                name: entry.file_name().to_string_lossy().into(),
                kind: entry.file_type().map_or(FileKind::Special, FileKind::from),
            })
            .collect();
        if entries.len() > limit {
            return None;
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let entries: Rc<[Entry]> = entries.into();
        self.listed_entries.update(|count| count + entries.len());
        let is_kept = earlier.is_some() || self.listed_entries.get() <= READILY_KEPT_ENTRIES;
        self.listings.borrow_mut().insert(folder.clone(), is_kept.then(|| entries.clone()));
        Some(entries)
    }

    /// Opens a regular file. A FIFO or device is an error, since reading one could block.
    pub fn open(path: impl AsRef<Path>) -> io::Result<File> {
        Self::size_of_regular(path.as_ref())?;
        File::open(path)
    }

    fn size_of_regular(path: &Path) -> io::Result<u64> {
        let metadata = fs::metadata(path)?;
        let irregular = || io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file");
        metadata.is_file().then_some(metadata.len()).ok_or_else(irregular)
    }

    /// The content of a regular file of at most `limit` bytes.
    pub fn read(path: impl AsRef<Path>, limit: u64) -> io::Result<Vec<u8>> {
        let too_large = || io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {limit} bytes"));
        let size = Self::size_of_regular(path.as_ref())?;
        if size > limit {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(size as usize + 1);
        // Files under /proc claim to be empty.
        if File::open(path)?.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
            return Err(too_large());
        }
        Ok(bytes)
    }
}

fn is_reachable(path: &AbsPath) -> bool {
    path.as_str().len() < MAX_PATH_BYTES && path.is_known() && Path::new(path.as_str()).is_absolute()
}

impl From<fs::FileType> for FileKind {
    fn from(file_type: fs::FileType) -> Self {
        match file_type {
            found if found.is_file() => Self::File,
            found if found.is_dir() => Self::Folder,
            found if found.is_symlink() => Self::Symlink,
            _ => Self::Special,
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn symlinks_resolve_as_the_kernel_resolves_them() {
        let scratch = tempfile::tempdir().unwrap();
        let root = AbsPath::from_os(&scratch.path().canonicalize().unwrap()).unwrap();
        fs::create_dir_all(root.child("src/lib")).unwrap();
        symlink("src/lib", root.child("lib")).unwrap();
        symlink(root.child("src/new.py"), root.child("dangling")).unwrap();
        symlink("loop", root.child("loop")).unwrap();
        let disk = Disk::new(Style::Posix, None);
        for (text, follow_last, expected) in [
            ("lib/a.py", false, "src/lib/a.py"),
            ("lib/../a.py", true, "src/a.py"),
            ("lib", false, "lib"),
            ("lib/", false, "src/lib"),
            ("dangling", true, "src/new.py"),
            ("missing/../lib", true, "src/lib"),
            ("loop/x", true, "loop/x"),
        ] {
            assert_eq!(disk.resolve(&root, text, follow_last), root.child(expected), "{text}");
        }
    }

    #[test]
    fn no_folder_is_read_more_than_twice() {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, disk) = (AbsPath::from_os(scratch.path()).unwrap(), Disk::new(Style::Posix, None));
        disk.listed_entries.set(READILY_KEPT_ENTRIES);
        let counts = ["a", "b", "c"].map(|name| {
            fs::write(folder.child(name), "").unwrap();
            disk.list(&folder, 10).unwrap().len()
        });
        assert_eq!(counts, [1, 2, 2]);
    }

    #[test]
    fn only_regular_files_within_the_limit_are_read() {
        assert_eq!(Disk::read("/dev/zero", 10).unwrap_err().kind(), io::ErrorKind::InvalidInput);
        assert_eq!(Disk::read("Cargo.toml", 10).unwrap_err().kind(), io::ErrorKind::FileTooLarge);
    }
}
