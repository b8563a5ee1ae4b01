//! How a hook learns that `denywins prove` has caused its event.

use std::env;
use std::path::{Path, PathBuf};

/// Names a file that `denywins prove` has made, to which the hook writes in place of the journal.
pub const VARIABLE: &str = "DENYWINS_PROOF";

pub fn folder(state: &Path) -> PathBuf {
    state.join("proofs")
}

/// A project can set the variable, but cannot make the file, so it cannot pass for a proof.
pub fn file(state: &Path) -> Option<PathBuf> {
    let name = env::var(VARIABLE).ok().filter(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric()))?;
    Some(folder(state).join(name)).filter(|file| file.is_file())
}
