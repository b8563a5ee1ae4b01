//! The journal's files: appended to by many processes at once, and rotated by size.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use crate::site::proof;
use crate::storage;

const MAX_FILE_BYTES: u64 = 16 << 20;
const FILES: usize = 8;
/// How far back to look for the same event: some ten entries.
const RECENT_BYTES: usize = 12 << 10;
const LOCK_TRIES: usize = 50;

/// From the newest to the oldest.
pub(super) fn files(state: &Path) -> impl Iterator<Item = PathBuf> {
    (0..FILES).map(|age| file(state, age))
}

pub(super) fn file(state: &Path, age: usize) -> PathBuf {
    state.join(if age == 0 { "journal.jsonl".to_owned() } else { format!("journal.{age}.jsonl") })
}

/// Adds a line with one write, which the system keeps whole among those of other processes.
/// With a `mark`, it does not if another hook has just recorded the same event, and gives the id of that entry.
pub(super) fn append(state: &Path, line: &[u8], mark: Option<&str>) -> io::Result<Option<String>> {
    if let Some(proof) = proof::file(state) {
        return OpenOptions::new().append(true).open(proof)?.write_all(line).map(|()| None);
    }
    let path = file(state, 0);
    let mut journal = match open(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            storage::create_private_folder(state).and_then(|()| open(&path))
        }
        opened => opened,
    }?;
    let metadata = journal.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        if metadata.permissions().mode() & 0o077 != 0 {
            journal.set_permissions(fs::Permissions::from_mode(0o600))?;
        }
    }
    let _turn = mark.and_then(|_| take_turn(state));
    if let Some(mark) = mark
        && let Some(id) = recorded_id(&mut journal, mark, line.len())?
    {
        return Ok(Some(id));
    }
    if ends_torn(&mut journal, metadata.len())? {
        journal.write_all(&[b"\n", line].concat())?;
    } else {
        journal.write_all(line)?;
    }
    if metadata.len() >= MAX_FILE_BYTES { rotate(state).map(|()| None) } else { Ok(None) }
}

/// Holds other hooks off until the result is dropped. A stuck one is not waited for.
fn take_turn(state: &Path) -> Option<File> {
    let turn = open(&state.join("journal.turn")).ok()?;
    for _ in 0..LOCK_TRIES {
        match turn.try_lock() {
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(1)),
            _ => break,
        }
    }
    Some(turn)
}

fn recorded_id(journal: &mut File, mark: &str, line_bytes: usize) -> io::Result<Option<String>> {
    let length = journal.seek(SeekFrom::End(0))?;
    let mut recent = vec![0; (RECENT_BYTES + line_bytes).min(length as usize)];
    journal.seek(SeekFrom::Start(length - recent.len() as u64))?;
    journal.read_exact(&mut recent)?;
    let (event, receiver) = mark.split_at(mark.find('.').unwrap_or(mark.len()));
    let sought = format!(r#","mark":"{event}"#);
    let Some(at) = memchr::memmem::find_iter(&recent, &sought).last() else { return Ok(None) };
    let is_same = receiver.is_empty() || !recent[at + sought.len()..].starts_with(receiver.as_bytes());
    let line = String::from_utf8_lossy(recent[..at].rsplit(|byte| *byte == b'\n').next().unwrap_or_default());
    // The id is a line's first text.
    let id = line.split_once(r#","id":""#).and_then(|(_, rest)| rest.split('"').next());
    Ok(id.filter(|_| is_same).map(str::to_owned))
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    // Also opened for reading, so that a FIFO in the file's place cannot block us.
    options.read(true).append(true).create(true).open(path)
}

/// Whether a crash or a full disk left half a line, which would spoil the next one too.
fn ends_torn(journal: &mut File, length: u64) -> io::Result<bool> {
    let mut last = *b"\n";
    if length > 0 {
        journal.seek(SeekFrom::Start(length - 1))?;
        journal.read_exact(&mut last)?;
    }
    if last == *b"\n" {
        return Ok(false);
    }
    // Another process may be in the middle of its write.
    thread::sleep(Duration::from_millis(10));
    Ok(journal.metadata()?.len() == length)
}

/// A process that still has the old file open adds its line there, so none is lost.
fn rotate(state: &Path) -> io::Result<()> {
    let lock = open(&state.join("journal.lock"))?;
    // Whoever holds the lock is rotating it, or just has.
    if lock.try_lock().is_err() || !fs::metadata(file(state, 0)).is_ok_and(|now| now.len() >= MAX_FILE_BYTES) {
        return Ok(());
    }
    for age in (1..FILES).rev() {
        match fs::rename(file(state, age - 1), file(state, age)) {
            Err(error) if !storage::is_absent(&error) => return Err(error),
            _ => {}
        }
    }
    Ok(())
}
