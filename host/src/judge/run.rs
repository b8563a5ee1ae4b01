//! Runs one granted command, and ends it with all its children.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGTERM, TERM_SIGNALS};
use signal_hook::flag;

use crate::client::Client;
use crate::process::Group;
use crate::sandbox::RunOutcome;

const KEPT_OUTPUT_BYTES: usize = 8 << 10;
/// How long to wait for output from a child that escaped its group and holds the pipe open.
const LAST_OUTPUT_WAIT: Duration = Duration::from_millis(200);

const SECRET_WORDS: [&str; 5] = ["KEY", "TOKEN", "SECRET", "CREDENTIALS", "HEADERS"];

/// A client ends the hook when the user interrupts. The command has a group of its own, and must be ended first.
struct Signals {
    is_caught: Arc<AtomicBool>,
    is_fatal: Arc<AtomicBool>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals { is_caught: Arc::default(), is_fatal: Arc::default() };
    for signal in TERM_SIGNALS {
        _ = flag::register_conditional_default(*signal, signals.is_fatal.clone());
        _ = flag::register(*signal, signals.is_caught.clone());
    }
    signals
});

impl Signals {
    fn release(&self) {
        self.is_fatal.store(true, SeqCst);
        if self.is_caught.load(SeqCst) {
            _ = signal_hook::low_level::raise(SIGTERM);
        }
    }
}

/// Programs take `-x`, `+x` and `@x` for options, and awk `a=b` for a variable.
fn unlike_an_option(file: &str) -> String {
    let is_plain = file.starts_with(|c: char| c.is_alphanumeric() || "_./".contains(c)) && !file.contains('=');
    if is_plain || Path::new(file).is_absolute() { file.to_owned() } else { format!("./{file}") }
}

fn is_client_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    name == "AWS_BEARER_TOKEN_BEDROCK"
        || SECRET_WORDS.iter().any(|word| name.contains(word))
            && Client::all().any(|client| client.credential_prefixes.iter().any(|prefix| name.starts_with(prefix)))
}

/// `files` are its `"$@"`.
pub(super) fn shell(line: &str, files: &[&str], folder: &Path, timeout: Duration) -> io::Result<RunOutcome> {
    let (mut reader, writer) = io::pipe()?;
    let mut command = shell_command(line, files.iter().map(|file| unlike_an_option(file)));
    command.current_dir(folder).stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_client_secret(&name.to_string_lossy())) {
        command.env_remove(name);
    }
    SIGNALS.is_fatal.store(false, SeqCst);
    let mut group = Group::spawn(&mut command).inspect_err(|_| SIGNALS.release())?;
    // The command holds the pipe's writing end, and the reader would never see the end of the output.
    drop(command);

    let tail = Arc::new(Mutex::new(VecDeque::new()));
    let (reading, finished) = mpsc::channel::<()>();
    let kept = tail.clone();
    thread::Builder::new().spawn(move || {
        let _reading = reading;
        let mut chunk = [0; 8192];
        while let Ok(length @ 1..) = reader.read(&mut chunk) {
            let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
            kept.extend(&chunk[..length]);
            let excess = kept.len().saturating_sub(KEPT_OUTPUT_BYTES);
            kept.drain(..excess);
        }
    })?;

    let timed_out = !group.wait(timeout, || SIGNALS.is_caught.load(SeqCst));
    let status = group.end(Duration::ZERO)?;
    SIGNALS.release();
    _ = finished.recv_timeout(LAST_OUTPUT_WAIT);
    let output =
        String::from_utf8_lossy(tail.lock().unwrap_or_else(PoisonError::into_inner).make_contiguous()).into_owned();
    Ok(RunOutcome {
        passed: !timed_out && status.success(),
        timed_out,
        command: line.to_owned(),
        output: without_colours(&output),
    })
}

/// Test runners colour their output even into a pipe, and the codes would reach the agent spelt out.
fn without_colours(output: &str) -> String {
    let mut pieces = output.split("\x1b[");
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|piece| piece.split_once(|c: char| c.is_ascii_alphabetic()).map_or(piece, |(_, text)| text));
    std::iter::once(first).chain(rest).collect()
}

#[cfg(unix)]
fn shell_command(line: &str, files: impl Iterator<Item = String>) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line, "sh"]).args(files);
    command
}

/// cmd has no arguments. It expands a variable only once, and no file's name holds a quote.
#[cfg(windows)]
fn shell_command(line: &str, files: impl Iterator<Item = String>) -> Command {
    use std::os::windows::process::CommandExt;
    let mut command = Command::new("cmd");
    let mut words = Vec::new();
    for (number, file) in files.enumerate() {
        command.env(format!("DENYWINS_{number}"), file);
        words.push(format!("\"%DENYWINS_{number}%\""));
    }
    let line = line.replace("\"$@\"", &words.join(" "));
    command.raw_arg(format!("/D /S /C \"{line}\""));
    command
}
