//! Runs other programs for a limited time, and leaves none of their children behind.

pub mod git;
mod group;

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

pub use group::Group;

/// Time for a client to stop the hooks and shells that it runs in other process groups.
const TIME_TO_TIDY: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub struct Finished {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub timed_out: bool,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a program without input, and ends it with its children after `timeout`.
pub fn run(command: &mut Command, timeout: Duration) -> io::Result<Finished> {
    run_until(command.stdin(Stdio::null()), b"", timeout, |_| false)
}

/// Like [`run`], with all of `input` and then its end.
pub fn feed(command: &mut Command, input: &str, timeout: Duration) -> io::Result<Finished> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input.as_bytes())?;
    file.rewind()?;
    run_until(command.stdin(file), b"", timeout, |_| false)
}

/// Like [`run`], for a server: its input stays open until `is_enough` is content with its output.
pub fn converse(
    command: &mut Command,
    input: &[u8],
    timeout: Duration,
    is_enough: impl Fn(&str) -> bool,
) -> io::Result<Finished> {
    run_until(command.stdin(Stdio::piped()), input, timeout, |stdout| {
        std::fs::read_to_string(stdout).is_ok_and(|text| is_enough(&text))
    })
}

fn run_until(
    command: &mut Command,
    input: &[u8],
    timeout: Duration,
    is_enough: impl Fn(&Path) -> bool,
) -> io::Result<Finished> {
    // Files, because a pipe stays open for as long as any grandchild lives.
    let (stdout, stderr) = (tempfile::NamedTempFile::new()?, tempfile::tempfile()?);
    let mut group = Group::spawn(command.stdout(stdout.reopen()?).stderr(stderr.try_clone()?))?;
    if let Some(stdin) = group.stdin() {
        _ = stdin.write_all(input);
    }
    let timed_out = !group.wait(timeout, || is_enough(stdout.path()));
    let status = group.end(TIME_TO_TIDY)?.code();
    let text = |mut file: &File| -> io::Result<String> {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok(Finished { status, timed_out, stdout: text(stdout.as_file())?, stderr: text(&stderr)? })
}
