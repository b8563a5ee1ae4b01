//! Finds and runs other programs, clients above all.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

const POLL: Duration = Duration::from_millis(5);
const TIME_TO_TIDY: Duration = Duration::from_secs(2);
const TIME_TO_SAY_VERSION: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub struct Finished {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub timed_out: bool,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    /// The first thing in `text` that looks like one.
    pub fn find(text: &str) -> Option<Self> {
        text.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| {
            let mut numbers = word.split('.').map(|number| number.parse().ok());
            Some(Self(numbers.next()??, numbers.next()??, numbers.next()??))
        })
    }

    pub fn of(program: &Path) -> Option<Self> {
        // Clients write to their home even when asked only this.
        let scratch = tempfile::tempdir().ok()?;
        let homes = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME"];
        let mut command = Command::new(program);
        command.arg("--version").envs(homes.map(|name| (name, scratch.path())));
        Self::find(&run(&mut command, TIME_TO_SAY_VERSION).ok()?.stdout)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

/// Where our own PATH finds a program.
pub fn find(name: &str) -> Option<PathBuf> {
    candidates(name, &env::var_os("PATH")?).find(|file| is_executable(file))
}

/// Every file that `path`, a list like PATH, offers for a program's name. Relative folders are left
/// out, since they would let a project choose the program.
pub fn candidates<'a>(name: &'a str, path: &'a OsStr) -> impl Iterator<Item = PathBuf> + 'a {
    let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ".bat", ""] } else { &[""] };
    (env::split_paths(path).filter(|folder| folder.is_absolute()))
        .flat_map(move |folder| endings.iter().map(move |ending| folder.join(format!("{name}{ending}"))))
        .filter(|file| file.is_file())
}

pub fn is_executable(file: &Path) -> bool {
    #[cfg(unix)]
    return file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok();
    #[cfg(not(unix))]
    file.is_file()
}

/// Runs a program without input, and ends it with its children after `timeout`.
pub fn run(command: &mut Command, timeout: Duration) -> io::Result<Finished> {
    run_until(command.stdin(Stdio::null()), b"", timeout, |_| false)
}

/// Like [`run`], with all of `input` and then its end.
pub fn feed(command: &mut Command, input: &str, timeout: Duration) -> io::Result<Finished> {
    let mut file = tempfile::tempfile()?;
    io::Write::write_all(&mut file, input.as_bytes())?;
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
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let mut child = command.stdout(stdout.reopen()?).stderr(stderr.try_clone()?).spawn()?;
    if let Some(stdin) = &mut child.stdin {
        _ = io::Write::write_all(stdin, input);
    }
    let timed_out = !wait(&mut child, timeout, || is_enough(stdout.path()));
    end(&mut child);
    let text = |mut file: &File| -> io::Result<String> {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok(Finished { status: child.wait()?.code(), timed_out, stdout: text(stdout.as_file())?, stderr: text(&stderr)? })
}

/// False if the time ran out.
fn wait(child: &mut Child, time: Duration, is_enough: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + time;
    while matches!(child.try_wait(), Ok(None)) && !is_enough() {
        if Instant::now() >= deadline {
            return false;
        }
        thread::sleep(POLL);
    }
    true
}

/// Asks first, so that a client can stop the hooks and shells that it keeps in other groups.
#[cfg(unix)]
fn end(child: &mut Child) {
    use rustix::process::{Pid, Signal, kill_process_group};
    _ = kill_process_group(Pid::from_child(child), Signal::TERM);
    wait(child, TIME_TO_TIDY, || false);
    _ = kill_process_group(Pid::from_child(child), Signal::KILL);
}

#[cfg(not(unix))]
fn end(child: &mut Child) {
    drop(child.stdin.take());
    if !wait(child, TIME_TO_TIDY, || false) {
        _ = Command::new("taskkill").args(["/F", "/T", "/PID", &child.id().to_string()]).output();
        _ = child.kill();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_found_and_compared_by_number() {
        assert_eq!(Version::find("2.1.68 (Claude Code)"), Some(Version(2, 1, 68)));
        assert_eq!(Version::find("codex-cli 0.177.3-alpha.1\n"), Some(Version(0, 177, 3)));
        assert_eq!(Version::find("error 404. Try again."), None);
        assert!(Version::find("2.1.295") > Version::find("2.1.69"));
    }
}
