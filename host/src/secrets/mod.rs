//! What a secret looks like, and which secrets a project and the environment hold.
//!
//! Values are only ever held in memory.

mod content;
pub mod files;
mod index;
mod known;
pub mod names;
pub mod tokens;
pub mod typed;
mod values;
pub mod walk;

use std::cell::{OnceCell, RefCell};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

pub use self::content::Span;
pub use self::files::Holding;
use self::index::Index;
pub use self::known::{Known, Label, Value};
use crate::paths::{AbsPath, Anchor, Disk, FileKind};
use crate::storage;

/// A mask is this, the secret's name and `]`.
pub const MASK_START: &str = "[masked:";

/// The name of a key that has no other.
pub const PRIVATE_KEY: &str = "private key";

// `docs/limits.md` states these values.
/// A larger file is not told apart into secrets and settings.
pub const MAX_FILE_BYTES: u64 = 1 << 20;
/// What is read on every call, to know the values.
const MAX_KNOWN_FILES: usize = 100;
const MAX_KNOWN_BYTES: u64 = 256 << 10;
/// So that the files that calls name leave room for the project's own.
const MAX_REMEMBERED_BYTES: u64 = 8 << 10;

pub struct Secrets {
    pub project: Rc<Anchor>,
    index_file: Option<PathBuf>,
    index: RefCell<Option<Index>>,
    environment: OnceCell<Vec<Variable>>,
    /// The home's secret places that are symlinks, each after where it leads.
    links: OnceCell<Vec<(AbsPath, AbsPath)>>,
    known: RefCell<Option<Rc<Known>>>,
    /// The files whose values are not known, because of a limit.
    unread: RefCell<Vec<AbsPath>>,
}

/// A variable of the hook's own environment, which is the client's.
pub struct Variable {
    pub name: String,
    pub value: String,
    pub spans: Vec<Span>,
}

/// The text of a secret file.
pub struct Content {
    pub text: String,
    pub spans: Vec<Span>,
    /// It holds zero bytes, which `text` is without.
    pub is_binary: bool,
    identities: Vec<std::ops::Range<usize>>,
}

impl Content {
    pub fn read(real: &AbsPath, holding: Holding) -> io::Result<Self> {
        Ok(Self::of(&Disk::read(real, MAX_FILE_BYTES)?, holding))
    }

    pub fn of(bytes: &[u8], holding: Holding) -> Self {
        let (text, is_binary) = text_of(bytes);
        let content::Found { spans, identities } = content::read(&text, holding);
        Self { text, spans, is_binary, identities }
    }
}

/// The text, and whether it is binary. Without its zero bytes, UTF-16 reads as ripgrep reads it.
pub fn text_of(bytes: &[u8]) -> (String, bool) {
    let (text, is_binary) = (String::from_utf8_lossy(bytes), bytes.contains(&0));
    (if is_binary { text.replace(['\0', '\u{FFFD}'], "") } else { text.into_owned() }, is_binary)
}

impl Secrets {
    pub fn new(project: Rc<Anchor>, cache: Option<&Path>) -> Self {
        let index_file =
            cache.map(|cache| cache.join("secrets").join(storage::name_for(project.folder.as_str().as_bytes())));
        let (index, environment, links, known, unread) = Default::default();
        Self { project, index_file, index, environment, links, known, unread }
    }

    /// For a made-up project, which must learn nothing of this machine.
    pub fn without_environment(self) -> Self {
        Self { environment: Vec::new().into(), ..self }
    }

    /// Walks the project again, unless that was done within `max_age`.
    pub fn refresh(&self, max_age: Duration) {
        self.index.replace(Some(Index::load(self.index_file.as_deref(), &self.project, max_age)));
        self.known.take();
    }

    fn with_index<T>(&self, work: impl FnOnce(&mut Index) -> T) -> T {
        let load = || Index::load(self.index_file.as_deref(), &self.project, index::MAX_AGE);
        work(self.index.borrow_mut().get_or_insert_with(load))
    }

    /// The files that may hold secrets, as far as they are known without a walk. Some may be gone.
    pub fn files(&self) -> Vec<AbsPath> {
        let style = self.project.disk.style;
        self.with_index(|index| {
            index.named.iter().chain(&index.files).filter_map(|path| AbsPath::parse(path, style)).collect()
        })
    }

    /// Whether [`Secrets::files`] has all those below a folder, but for the newest.
    pub fn has_walked(&self, real: &AbsPath) -> bool {
        let disk = &self.project.disk;
        real.is_within(&disk.real(&self.project.folder), disk.style) && !self.with_index(|index| index.is_partial)
    }

    /// Makes the values of a file that a call names known, also after the call.
    pub fn remember(&self, real: &AbsPath) {
        let is_small = std::fs::metadata(real).map_or(true, |found| found.len() <= MAX_REMEMBERED_BYTES);
        if is_small && self.with_index(|index| index.add(real, self.index_file.as_deref())) {
            self.known.take();
        }
    }

    pub fn holding_of(&self, path: &AbsPath) -> Option<Holding> {
        self.names_of(path).find_map(|path| files::holding_of(&path, &self.project))
    }

    /// Whether the file is among [`files::patterns`].
    pub fn is_guarded(&self, path: &AbsPath) -> bool {
        self.names_of(path).any(|path| files::is_guarded(&path, &self.project))
    }

    /// The files and folders of the home that may hold secrets, and where the symlinks among them lead.
    pub fn home_places(&self) -> impl Iterator<Item = AbsPath> {
        let places = self.project.disk.home.iter().flat_map(|home| files::home_places().map(|place| home.child(place)));
        places.chain(self.links().iter().map(|(real, _)| real.clone()))
    }

    /// The path, and what the home calls it: people keep their dotfiles in a repository, and link to them.
    fn names_of(&self, path: &AbsPath) -> impl Iterator<Item = AbsPath> {
        let style = self.project.disk.style;
        // The links are looked up only if the path's own name does not settle the matter.
        let links = std::iter::once_with(|| self.links()).flatten();
        let linked = links.filter(move |(real, _)| path.is_within(real, style));
        let in_home = linked.map(move |(real, place)| place.join(path.below(real, style).unwrap_or_default(), style));
        std::iter::once(path.clone()).chain(in_home)
    }

    fn links(&self) -> &[(AbsPath, AbsPath)] {
        let disk = &self.project.disk;
        self.links.get_or_init(|| {
            let Some(home) = &disk.home else { return Vec::new() };
            let is_home_linked = disk.real(home) != *home;
            // Most places are absent, which their first name shows.
            let has_link = |place: &&str| {
                let ends = place.match_indices('/').map(|(at, _)| at).chain([place.len()]);
                ends.map_while(|end| disk.kind(&home.child(&place[..end]))).any(|kind| kind == FileKind::Symlink)
            };
            let linked = files::home_places().filter(|place| is_home_linked || has_link(place));
            linked.map(|place| home.child(place)).map(|place| (disk.real(&place), place)).collect()
        })
    }

    pub fn environment(&self) -> &[Variable] {
        self.environment.get_or_init(|| {
            let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
            let variables = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
            variables
                .map(|(name, value)| Variable { spans: content::of_variable(&name, &value), name, value })
                .collect()
        })
    }

    pub fn known(&self) -> Rc<Known> {
        let known = self.known.borrow().clone();
        known.unwrap_or_else(|| self.known.borrow_mut().insert(Rc::new(self.read_values())).clone())
    }

    /// What the user should know about secrets that cannot be masked.
    pub fn shortfall(&self) -> Option<String> {
        self.known();
        let unread = self.unread.borrow();
        match unread.first() {
            Some(first) => {
                let more = if unread.len() > 1 { format!(" and {} more", unread.len() - 1) } else { String::new() };
                Some(format!(
                    "the values in {}{more} are not masked, because the secret files are too many or too large to read on every call",
                    self.project.show(first)
                ))
            }
            None => self.with_index(|index| index.is_partial).then(|| {
                "this folder is too large to search whole, so a secret file deep in it may not be masked".to_owned()
            }),
        }
    }

    fn read_values(&self) -> Known {
        let (mut known, mut bytes_left, mut unread) = (Known::default(), MAX_KNOWN_BYTES, Vec::new());
        // Masking a name of the project's own folders would garble every path.
        let is_in_paths = |secret: &str| self.project.folder.as_str().contains(secret);
        for (count, file) in self.files().into_iter().enumerate() {
            let holding = self.holding_of(&file).unwrap_or(Holding::Settings);
            let bytes = match Disk::read(&file, if count < MAX_KNOWN_FILES { bytes_left } else { 0 }) {
                Ok(bytes) => bytes,
                Err(error) => {
                    unread.extend((error.kind() == io::ErrorKind::FileTooLarge).then_some(file));
                    continue;
                }
            };
            bytes_left -= bytes.len() as u64;
            let Content { text, spans, identities, .. } = Content::of(&bytes, holding);
            let identities: std::collections::HashSet<_> = identities.into_iter().map(|place| &text[place]).collect();
            for span in spans.iter().filter(|span| span.is_sure) {
                let secret = &text[span.place.clone()];
                if !is_in_paths(secret) && !identities.contains(secret) {
                    known.add(if span.name.is_empty() { file.name() } else { &span.name }, secret, Some(&file));
                }
            }
        }
        for Variable { name, value, spans } in self.environment() {
            let secrets = spans.iter().map(|span| &value[span.place.clone()]);
            secrets.filter(|secret| !is_in_paths(secret)).for_each(|secret| known.add(name, secret, None));
        }
        self.unread.replace(unread);
        known
    }
}
