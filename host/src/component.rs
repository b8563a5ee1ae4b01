//! A policy's WebAssembly, known by its digest and read only when it must be compiled.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use sha2::{Digest, Sha256};

use crate::fault::Fault;
use crate::paths::Disk;

pub const MAX_COMPONENT_BYTES: u64 = 128 << 20;

pub struct Bundled {
    pub name: &'static str,
    pub digest: &'static str,
    bytes: &'static [u8],
    /// JSON of its summary and its narrowed effects, if it works without settings.
    summary: Option<&'static str>,
}

pub static BUNDLED: &[Bundled] = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));

#[derive(Clone)]
pub struct Component {
    /// `sha256:` and 64 hex digits.
    pub digest: String,
    content: Content,
}

#[derive(Clone)]
enum Content {
    Bundled(&'static Bundled),
    Memory(Rc<[u8]>),
    File(PathBuf),
}

pub fn digest(bytes: &[u8]) -> String {
    let hex = |nibble| char::from_digit(u32::from(nibble), 16).unwrap_or_default();
    "sha256:".chars().chain(Sha256::digest(bytes).iter().flat_map(|byte| [hex(byte >> 4), hex(byte & 15)])).collect()
}

impl Component {
    pub fn bundled(name: &str) -> Option<Self> {
        let bundled = BUNDLED.iter().find(|bundled| bundled.name == name)?;
        Some(Self { digest: bundled.digest.to_owned(), content: Content::Bundled(bundled) })
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { digest: digest(&bytes), content: Content::Memory(bytes.into()) }
    }

    pub fn read(path: &Path) -> Result<Self, Fault> {
        read_file(path).map(Self::from_bytes)
    }

    /// A file whose digest is already known. It is checked again if the file is ever read.
    pub fn stored(digest: String, path: PathBuf) -> Self {
        Self { digest, content: Content::File(path) }
    }

    pub fn is_bundled(&self) -> bool {
        matches!(self.content, Content::Bundled(_))
    }

    /// What is known of it without compiling it.
    pub fn shipped_summary(&self) -> Option<&'static str> {
        if let Content::Bundled(bundled) = self.content { bundled.summary } else { None }
    }

    pub fn bytes(&self) -> Result<Cow<'_, [u8]>, Fault> {
        match &self.content {
            Content::Bundled(bundled) => Ok(bundled.bytes.into()),
            Content::Memory(bytes) => Ok(bytes.as_ref().into()),
            Content::File(path) => match read_file(path)? {
                bytes if digest(&bytes) == self.digest => Ok(bytes.into()),
                _ => Err(Fault::new(format!("{} is not {}", path.display(), self.digest), "run `denywins sync`")
                    .mended_by_sync()),
            },
        }
    }
}

fn read_file(path: &Path) -> Result<Vec<u8>, Fault> {
    Disk::read(path, MAX_COMPONENT_BYTES).map_err(|error| {
        Fault::new(format!("cannot read {}: {error}", path.display()), "restore the component, or correct its path")
    })
}
