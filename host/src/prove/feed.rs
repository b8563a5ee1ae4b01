//! Runs a hook as a client does: the payload, then the end of its input.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::client::setup::program::Finished;

/// `None` if it has not ended in time.
pub(super) fn feed(command: &mut Command, input: String, timeout: Duration) -> io::Result<Option<Finished>> {
    // Files, because a pipe stays open for as long as any grandchild lives.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let mut child = command.stdin(Stdio::piped()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    #[cfg(unix)]
    let group = rustix::process::Pid::from_child(&child);
    let (ended, wait) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        // A hook that is broken may not read it.
        _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
        _ = ended.send(child.wait());
    })?;
    let Ok(status) = wait.recv_timeout(timeout) else {
        #[cfg(unix)]
        let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        return Ok(None);
    };
    Ok(Some(Finished { status: status?.code(), timed_out: false, stdout: text(stdout)?, stderr: text(stderr)? }))
}

fn text(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
