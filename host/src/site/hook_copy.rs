//! The copy of the binary that the hook runs, where denywins came as an npm or Python package.
//!
//! A package's own file will not do: npm's command starts Node first, npx and uvx keep theirs in a cache,
//! and a virtual environment is seldom on a client's PATH.

use std::env;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::storage::{self, Record};

/// In the home, whatever the XDG variables say, since a committed line names it.
pub const FOLDER: &str = ".local/share/denywins/bin";

/// The binary that was copied.
#[derive(Default, Serialize, Deserialize)]
struct Origin {
    path: PathBuf,
    /// While it has this stamp, it need not be read to be compared.
    stamp: Option<String>,
}

impl Record for Origin {
    const VERSION: u64 = 1;
}

pub fn path(home: &Path) -> PathBuf {
    home.join(FOLDER).join(format!("denywins{}", env::consts::EXE_SUFFIX))
}

fn origin_file(home: &Path) -> PathBuf {
    home.join(FOLDER).join("origin.json")
}

fn stamp_of(binary: &Path) -> Option<String> {
    fs::metadata(binary).ok().as_ref().map(storage::stamp)
}

pub fn is_packaged(binary: &Path) -> bool {
    binary.ancestors().any(|folder| folder.ends_with("node_modules"))
        || binary.ancestors().nth(2).is_some_and(|environment| environment.join("pyvenv.cfg").exists())
}

/// Whether the hook is to run a copy of `binary`. Once there is a copy, it is found before any other denywins.
pub fn is_used(home: &Path, binary: &Path) -> bool {
    is_packaged(binary) || path(home).exists()
}

/// Whether there is a copy with other bytes than `binary`.
pub fn differs_from(home: &Path, binary: &Path) -> bool {
    have_same_bytes(&path(home), binary).is_ok_and(|are_same| !are_same)
}

/// In pieces, since the hook asks too, and has little memory.
fn have_same_bytes(one: &Path, other: &Path) -> io::Result<bool> {
    const PIECE: u64 = 64 << 10;
    let mut files = [(File::open(one)?, Vec::new()), (File::open(other)?, Vec::new())];
    loop {
        for (file, piece) in &mut files {
            piece.clear();
            file.take(PIECE).read_to_end(piece)?;
        }
        let [(_, one), (_, other)] = &files;
        if one != other || one.is_empty() {
            return Ok(one == other);
        }
    }
}

/// Says whether the copy has changed.
pub fn make(home: &Path, binary: &Path) -> io::Result<bool> {
    let (copy, origin) = (path(home), Origin { path: binary.to_owned(), stamp: stamp_of(binary) });
    let is_outdated = !copy.exists() || differs_from(home, binary);
    if is_outdated {
        storage::write_shared(&copy, &fs::read(binary)?)?;
    }
    #[cfg(unix)]
    fs::set_permissions(&copy, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    if copy.canonicalize()? != binary.canonicalize()? {
        storage::write_shared(&origin_file(home), &origin.to_json()?)?;
    }
    Ok(is_outdated)
}

/// What the user should hear from a hook that runs as `binary`, at the start of a session.
pub fn notice(home: &Path, binary: &Path) -> Option<String> {
    if is_packaged(binary) {
        return Some(
            "The hook runs from a package, which is slower and may not last: run `denywins init` here.".to_owned(),
        );
    }
    let origin = Origin::load(&origin_file(home)).ok()?;
    let is_the_copy = path(home).canonicalize().ok()? == binary.canonicalize().ok()?;
    (is_the_copy && stamp_of(&origin.path) != origin.stamp && differs_from(home, &origin.path)).then(|| {
        "Another version of denywins has been installed, and the hook still runs the old one: run `denywins init`."
            .to_owned()
    })
}
