//! The saved bytes, in blobs that are named by their digests.

use std::fs;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::record::Content;
use crate::paths::Disk;

pub(super) struct Contents {
    pub folder: PathBuf,
}

/// A blob that is being written. It has no name that a record could refer to until it is whole.
pub(super) struct Draft {
    file: Hashing<BufWriter<NamedTempFile>>,
    pub bytes: u64,
}

struct Hashing<W> {
    inner: W,
    hash: Sha256,
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes).inspect(|written| self.hash.update(&bytes[..*written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// Turns every bit, on the way in and out. A saved file may hold secrets, which a search of the home must not meet.
/// Encryption would add only a key to lose, since `undo` must work with no passphrase.
struct Inverted<R>(R);

pub(super) fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

impl<R: Read> Read for Inverted<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(bytes)?;
        invert(&mut bytes[..count]);
        Ok(count)
    }
}

fn name_of(hash: Sha256) -> String {
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Draft {
    /// Adds all that `source` gives, and says how much that was.
    pub fn add(&mut self, source: impl Read) -> io::Result<u64> {
        io::copy(&mut Inverted(source), &mut self.file).inspect(|bytes| self.bytes += bytes)
    }
}

impl Contents {
    pub fn draft(&self) -> io::Result<Draft> {
        let inner = BufWriter::with_capacity(1 << 16, NamedTempFile::new_in(&self.folder)?);
        Ok(Draft { file: Hashing { inner, hash: Sha256::new() }, bytes: 0 })
    }

    /// Puts the blob on the disk, and gives its name. One that is there already is replaced, and so kept for longer.
    pub fn keep(&self, Draft { file: Hashing { inner, hash }, .. }: Draft) -> io::Result<String> {
        let (file, name) = (inner.into_inner().map_err(io::IntoInnerError::into_error)?, name_of(hash));
        file.as_file().sync_data()?;
        file.persist(self.folder.join(&name))?;
        Ok(name)
    }

    pub fn open(&self, content: &Content) -> io::Result<impl Read + use<>> {
        let mut file = Disk::open(self.path_of(&content.blob)?)?;
        file.seek(SeekFrom::Start(content.offset))?;
        Ok(Inverted(file.take(content.bytes)))
    }

    pub fn read(&self, content: &Content) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(content)?.read_to_end(&mut bytes).map(|_| bytes)
    }

    pub fn verify(&self, blob: &str) -> io::Result<()> {
        let mut hashing = Hashing { inner: io::sink(), hash: Sha256::new() };
        io::copy(&mut Disk::open(self.path_of(blob)?)?, &mut hashing)?;
        if name_of(hashing.hash) == blob { Ok(()) } else { Err(io::Error::other("its content has changed")) }
    }

    /// Whether a file holds exactly this content.
    pub fn is_in(&self, content: &Content, file: &Path, found: &fs::Metadata) -> bool {
        found.len() == content.bytes
            && Disk::read(file, content.bytes).ok().is_some_and(|own| self.read(content).ok() == Some(own))
    }

    pub fn remove(&self, blob: &str) {
        _ = self.path_of(blob).and_then(fs::remove_file);
    }

    fn path_of(&self, blob: &str) -> io::Result<PathBuf> {
        let is_plain = blob.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_plain.then(|| self.folder.join(blob)).ok_or_else(|| io::Error::other("its name is not a digest"))
    }
}
