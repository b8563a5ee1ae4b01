//! Reads the journal back.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::entry::{Entry, VERSION};
use super::{Stream, store};
use crate::fault::Fault;
use crate::paths::{AbsPath, Disk, Style};
use crate::site::{Site, no_home};
use crate::storage;

const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);
/// Small enough to stay in the processor's cache from being read to being parsed.
const BLOCK_BYTES: u64 = 128 << 10;

pub struct Journal {
    state: PathBuf,
    /// Opened all at once, so that a rotation does not show one twice. The newest is first.
    files: Vec<(PathBuf, File)>,
    pub skipped: Skipped,
}

/// Lines that were passed over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Skipped {
    pub damaged: usize,
    pub newer: usize,
    /// In collected journals, those that had come before.
    pub repeated: usize,
}

/// The entries of one project: those of clients started in its folder or below it.
pub struct Scope<'a> {
    disk: &'a Disk,
    pub folder: AbsPath,
    known: HashMap<String, bool>,
}

/// When each client last really called the hook in this project. Proofs are never in the journal.
pub fn last_calls(site: &Site) -> BTreeMap<String, SystemTime> {
    let (mut last, mut scope) = (BTreeMap::new(), Scope::of(site));
    // A journal that cannot be read shows no calls, and `denywins log` says why.
    _ = Journal::open(site).and_then(|mut journal| {
        journal.newest_first(|entry, _| {
            if let Some(client) = entry.client.as_ref().filter(|client| !last.contains_key(*client))
                && scope.holds(&entry)
            {
                last.extend(entry.when().map(|time| (client.clone(), time)));
            }
            ControlFlow::Continue(())
        })
    });
    last
}

impl Journal {
    pub fn open(site: &Site) -> Result<Self, Fault> {
        let state = site.folders.state.clone().ok_or_else(no_home)?;
        let mut files = Vec::new();
        for path in store::files(&state) {
            files.extend(open(&path)?.map(|file| (path, file)));
        }
        Ok(Self { state, files, skipped: Skipped::default() })
    }

    pub fn into_stream(self) -> Stream {
        Stream::of(self.files)
    }

    /// Visits each entry with its line, until the visitor has had enough.
    pub fn newest_first(&mut self, mut visit: impl FnMut(Entry, &str) -> ControlFlow<()>) -> Result<(), Fault> {
        for (path, file) in &mut self.files {
            let visit_line = |line: &str| match self.skipped.parse(line) {
                Some((entry, line)) => visit(entry, line),
                None => ControlFlow::Continue(()),
            };
            if last_line_first(file, BLOCK_BYTES, visit_line).map_err(|error| unreadable(path, &error))?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Visits the entries that are written after those of [`Journal::newest_first`], for ever.
    pub fn follow(mut self, mut visit: impl FnMut(Result<(Entry, &str), Skipped>)) -> Result<(), Fault> {
        let path = store::file(&self.state, 0);
        let mut current = self.files.drain(..).next().filter(|(newest, _)| *newest == path).map(|(_, file)| file);
        let mut pending = Vec::new();
        loop {
            thread::sleep(FOLLOW_INTERVAL);
            if current.is_none() {
                current = open(&path)?;
            }
            let Some(file) = &mut current else { continue };
            // Asked before reading, so that the last lines of a rotated file are not missed.
            let position = file.stream_position().map_err(|error| unreadable(&path, &error))?;
            let is_replaced = fs::metadata(&path).map_or(true, |now| now.len() < position || !is_same(&now, file));
            file.read_to_end(&mut pending).map_err(|error| unreadable(&path, &error))?;
            let whole = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
            let arrived: Vec<u8> = pending.drain(..if is_replaced { pending.len() } else { whole }).collect();
            for line in String::from_utf8_lossy(&arrived).lines() {
                let mut skipped = Skipped::default();
                visit(skipped.parse(line).ok_or(skipped));
            }
            if is_replaced {
                current = None;
            }
        }
    }
}

/// Reads no more than the visitor wants, and leaves the file at the end of what it could have seen.
fn last_line_first(
    file: &mut (impl Read + Seek),
    mut block_bytes: u64,
    mut visit: impl FnMut(&str) -> ControlFlow<()>,
) -> io::Result<ControlFlow<()>> {
    let length = file.seek(SeekFrom::End(0))?;
    let (mut end, mut block, mut flow) = (length, Vec::new(), ControlFlow::Continue(()));
    while end > 0 && flow.is_continue() {
        let start = file.seek(SeekFrom::Start(end.saturating_sub(block_bytes)))?;
        block.resize((end - start) as usize, 0);
        file.read_exact(&mut block)?;
        // What comes before the first line break belongs with the block before this one.
        let Some(first) = (start == 0).then_some(0).or_else(|| block.iter().position(|byte| *byte == b'\n')) else {
            block_bytes *= 2;
            continue;
        };
        flow = as_text(&block[first..]).lines().rev().try_for_each(&mut visit);
        end = start + first as u64;
    }
    file.seek(SeekFrom::Start(length)).map(|_| flow)
}

/// The strict check is several times quicker than the lossy one.
pub(super) fn as_text(block: &[u8]) -> Cow<'_, str> {
    str::from_utf8(block).map_or_else(|_| String::from_utf8_lossy(block), Cow::from)
}

#[cfg(unix)]
fn is_same(now: &fs::Metadata, file: &File) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.metadata().is_ok_and(|opened| opened.ino() == now.ino())
}

/// Without inode numbers, a rotation shows only in the file's size.
#[cfg(not(unix))]
fn is_same(_now: &fs::Metadata, _file: &File) -> bool {
    true
}

fn open(path: &Path) -> Result<Option<File>, Fault> {
    match Disk::open(path) {
        Err(error) if storage::is_absent(&error) => Ok(None),
        opened => opened.map(Some).map_err(|error| unreadable(path, &error)),
    }
}

fn unreadable(path: &Path, error: &io::Error) -> Fault {
    Fault::new(format!("cannot read {}: {error}", path.display()), "repair or delete that file")
}

impl Skipped {
    /// The line's entry, and its JSON. A line that has none is counted.
    pub fn parse<'a>(&mut self, line: &'a str) -> Option<(Entry, &'a str)> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let line = line.trim_start_matches('\u{FEFF}').trim();
        match serde_json::from_str::<Entry>(line) {
            Ok(entry) if entry.version <= VERSION && entry.is_in_utc() => return Some((entry, line)),
            _ if line.is_empty() => {}
            _ if serde_json::from_str(line).is_ok_and(|Versioned { version }| version > VERSION) => self.newer += 1,
            _ => self.damaged += 1,
        }
        None
    }

    pub fn warnings(self) -> Vec<String> {
        let lines = |count| if count == 1 { "line" } else { "lines" };
        let Self { damaged, newer, repeated } = self;
        let warnings = [
            (damaged, format!("warning: skipped {damaged} damaged {} of the journal", lines(damaged))),
            (newer, format!("warning: skipped {newer} {} from a newer denywins; upgrade to read on", lines(newer))),
            (repeated, format!("note: skipped {repeated} repeated {}", lines(repeated))),
        ];
        warnings.into_iter().filter(|(count, _)| *count > 0).map(|(_, warning)| warning).collect()
    }
}

impl std::iter::Sum for Skipped {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, one| Self {
            damaged: sum.damaged + one.damaged,
            newer: sum.newer + one.newer,
            repeated: sum.repeated + one.repeated,
        })
    }
}

impl<'a> Scope<'a> {
    pub fn of(site: &'a Site) -> Self {
        Self { disk: &site.disk, folder: site.checkout_at(&site.directory), known: HashMap::new() }
    }

    pub fn holds(&mut self, entry: &Entry) -> bool {
        let Some(directory) = &entry.directory else { return false };
        if let Some(holds) = self.known.get(directory) {
            return *holds;
        }
        let path = AbsPath::parse(directory, Style::of(directory));
        let holds = path.is_some_and(|path| self.disk.real(&path).is_within(&self.folder, self.disk.style));
        self.known.insert(directory.clone(), holds);
        holds
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_whole_wherever_a_block_ends() {
        let text = "\none\r\n\nés and a line of several blocks\nx\nunended";
        let mut file = io::Cursor::new(text);
        for block_bytes in 1..60 {
            let mut seen = Vec::new();
            let keep = |line: &str| {
                seen.extend(Some(line.trim().to_owned()).filter(|line| !line.is_empty()));
                ControlFlow::Continue(())
            };
            assert!(last_line_first(&mut file, block_bytes, keep).unwrap().is_continue());
            assert_eq!(seen, ["unended", "x", "és and a line of several blocks", "one"], "{block_bytes}");
            assert_eq!(file.position(), text.len() as u64);
        }
    }
}
