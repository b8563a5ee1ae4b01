//! Reads whole journals on every core, in no order: the user's own, or those collected from other machines.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use super::Entry;
use super::read::{Skipped, as_text};
use crate::fault::Fault;

const BLOCK_BYTES: u64 = 512 << 10;
const MAX_LINE_BYTES: usize = 16 << 20;
const MAX_FOLDER_DEPTH: usize = 8;
const STANDARD_INPUT: &str = "-";

pub struct Stream {
    blocks: Mutex<Blocks>,
    /// A shipper may send a line twice, so those that were collected are told apart by a hash.
    seen: Option<Mutex<HashSet<u64>>>,
    hasher: RandomState,
}

#[derive(Default)]
struct Blocks {
    /// A file that is not open yet is opened in its turn, since there may be thousands.
    waiting: VecDeque<(PathBuf, Option<File>)>,
    current: Option<(PathBuf, Box<dyn Read + Send>)>,
    /// The start of a line that the last block ended in.
    rest: Vec<u8>,
    fault: Option<Fault>,
}

/// One thread's share of the entries.
pub struct Share<'a> {
    stream: &'a Stream,
    skipped: Skipped,
}

impl Stream {
    pub(super) fn of(files: Vec<(PathBuf, File)>) -> Self {
        let waiting = files.into_iter().map(|(path, file)| (path, Some(file))).collect();
        Self { blocks: Mutex::new(Blocks { waiting, ..Blocks::default() }), seen: None, hasher: RandomState::new() }
    }

    /// Each path is a file, a folder of `.jsonl` files, or `-`.
    pub fn collected(paths: &[PathBuf]) -> Result<Self, Fault> {
        let mut files = Vec::new();
        for path in paths {
            let found = if path.is_dir() { journals_in(path, MAX_FOLDER_DEPTH)? } else { vec![path.clone()] };
            if found.is_empty() {
                return Err(Fault::new(
                    format!("{} holds no .jsonl file", path.display()),
                    "name the files themselves",
                ));
            }
            files.extend(found);
        }
        let blocks = Blocks { waiting: files.into_iter().map(|path| (path, None)).collect(), ..Blocks::default() };
        Ok(Self { blocks: Mutex::new(blocks), seen: Some(Mutex::default()), hasher: RandomState::new() })
    }

    /// Runs `work` on each of several threads.
    pub fn share_out<T: Send>(self, work: impl Fn(&mut Share) -> T + Sync) -> Result<(Vec<T>, Skipped), Fault> {
        let run = || {
            let mut share = Share { stream: &self, skipped: Skipped::default() };
            (work(&mut share), share.skipped)
        };
        let shares = thread::scope(|scope| {
            let helpers = 1..thread::available_parallelism().map_or(1, usize::from).min(8);
            let helpers = Vec::from_iter(helpers.flat_map(|_| thread::Builder::new().spawn_scoped(scope, run)));
            let own = run();
            let others = helpers
                .into_iter()
                .map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            Vec::from_iter(others.chain([own]))
        });
        let (results, skipped): (Vec<T>, Vec<Skipped>) = shares.into_iter().unzip();
        locked(&self.blocks).fault.take().map_or(Ok((results, skipped.into_iter().sum())), Err)
    }
}

impl Share<'_> {
    /// Visits each entry with its line. With `involved_only`, an entry may lack `policies` if none of them was involved.
    pub fn each(&mut self, involved_only: bool, mut visit: impl FnMut(Entry, &str)) {
        let (Stream { blocks, seen, hasher }, mut block) = (self.stream, Vec::new());
        while locked(blocks).fill(&mut block) {
            for line in as_text(&block).lines() {
                let short = involved_only.then(|| Entry::without_idle_policies(line)).flatten();
                let Some((entry, line)) = short.map(|entry| (entry, line)).or_else(|| self.skipped.parse(line)) else {
                    continue;
                };
                let identity = || hasher.hash_one((&entry.id, &entry.time, &entry.machine));
                if seen.as_ref().is_some_and(|seen| !locked(seen).insert(identity())) {
                    self.skipped.repeated += 1;
                } else {
                    visit(entry, line);
                }
            }
        }
    }
}

impl Blocks {
    /// Puts some whole lines in `block`. False at the end, and after a fault.
    fn fill(&mut self, block: &mut Vec<u8>) -> bool {
        block.clear();
        block.append(&mut self.rest);
        while self.fault.is_none() {
            if self.current.is_none() {
                let Some((path, file)) = self.waiting.pop_front() else { return false };
                match open(&path, file) {
                    Ok(reader) => self.current = Some((path, reader)),
                    Err(error) => self.fault = Some(unreadable(&path, &error)),
                }
            }
            let Some((path, reader)) = &mut self.current else { break };
            let start = block.len();
            match reader.take(BLOCK_BYTES).read_to_end(block) {
                Err(error) => self.fault = Some(unreadable(path, &error)),
                Ok(0) => {
                    self.current = None;
                    return true;
                }
                Ok(_) if let Some(end) = block[start..].iter().rposition(|byte| *byte == b'\n') => {
                    self.rest.extend(block.drain(start + end..));
                    return true;
                }
                Ok(_) if block.len() > MAX_LINE_BYTES => {
                    self.fault = Some(unreadable(path, &io::Error::other("it has a line of more than 16 MiB")))
                }
                Ok(_) => {}
            }
        }
        false
    }
}

fn open(path: &Path, file: Option<File>) -> io::Result<Box<dyn Read + Send>> {
    Ok(match file {
        Some(file) => Box::new(file),
        None if path == Path::new(STANDARD_INPUT) => Box::new(io::stdin()),
        // As logrotate leaves them.
        None if path.extension().is_some_and(|ending| ending == "gz") => {
            Box::new(flate2::read::MultiGzDecoder::new(File::open(path)?))
        }
        None => Box::new(File::open(path)?),
    })
}

/// Also those with a further ending, as rotation gives them.
fn journals_in(folder: &Path, depth: usize) -> Result<Vec<PathBuf>, Fault> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)
        .and_then(Iterator::collect::<io::Result<Vec<_>>>)
        .map_err(|error| unreadable(folder, &error))?
    {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) && depth > 0 {
            found.extend(journals_in(&path, depth - 1)?);
        } else if entry.file_name().to_string_lossy().to_lowercase().contains(".jsonl") && path.is_file() {
            found.push(path);
        }
    }
    Ok(found)
}

fn unreadable(path: &Path, error: &io::Error) -> Fault {
    Fault::new(
        format!("cannot read {}: {error}", path.display()),
        "a journal is a file with one JSON entry on each line",
    )
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
