//! Compiles for the hook in a process of its own. On a busy machine the call may reach its deadline
//! first, and the work must not end with it, or every later call would start it again.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::Sandbox;
use crate::component::{Component, MAX_COMPONENT_BYTES};

static IS_AWAITED: AtomicBool = AtomicBool::new(false);

pub fn is_awaited() -> bool {
    IS_AWAITED.load(SeqCst)
}

pub(super) fn awaiting<T>(work: impl FnOnce() -> T) -> T {
    IS_AWAITED.store(true, SeqCst);
    let result = work();
    IS_AWAITED.store(false, SeqCst);
    result
}

/// Returns when the cache has the code, or the compiler has failed.
pub(super) fn run(cache_folder: &Path, component: &[u8]) -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    // The client waits for whatever holds the hook's output open, and may end the hook's whole group.
    command.arg("compile").arg(cache_folder).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command.spawn()?;
    let sent = child.stdin.take().map_or(Ok(()), |mut input| input.write_all(component));
    child.wait().and(sent)
}

/// The other side of [`run`].
pub fn serve(cache_folder: &Path) -> anyhow::Result<()> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_COMPONENT_BYTES).read_to_end(&mut bytes)?;
    Ok(Sandbox::new(Some(cache_folder)).compile(&Component::from_bytes(bytes)).map(drop)?)
}
