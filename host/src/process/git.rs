//! Git's plumbing commands, run so that nothing which a repository configures runs with them.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

const MAX_OUTPUT_BYTES: u64 = 256 << 20;

/// What git prints in the checkout at `top`, if it succeeds in time.
pub fn run(top: &Path, arguments: &[&str], input: &[u8], timeout: Duration) -> io::Result<Vec<u8>> {
    let mut git = Command::new("git");
    git.args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "--literal-pathspecs"]).args(arguments);
    for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT_")) {
        git.env_remove(name);
    }
    // A partial clone would fetch what it lacks, by whatever program its config names.
    git.envs([("GIT_ALLOW_PROTOCOL", ""), ("GIT_NO_LAZY_FETCH", "1"), ("GIT_OPTIONAL_LOCKS", "0")]);
    // An agent can put a program of that name in the project.
    if let Some(path) = env::var_os("PATH") {
        let folders = env::split_paths(&path).filter(|folder| folder.is_absolute() && !folder.starts_with(top));
        git.env("PATH", env::join_paths(folders).map_err(io::Error::other)?);
    }
    let mut child = git.current_dir(top).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;

    let (stdin, stdout, input, (done, wait)) =
        (child.stdin.take(), child.stdout.take(), input.to_vec(), mpsc::channel());
    thread::Builder::new().spawn(move || {
        // Every command that we run reads all of its input before it prints.
        stdin.into_iter().for_each(|mut stdin| _ = stdin.write_all(&input));
        let mut output = Vec::new();
        stdout.into_iter().for_each(|stdout| _ = stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut output));
        _ = done.send(output);
    })?;
    let output = wait.recv_timeout(timeout).inspect_err(|_| _ = child.kill());
    let (status, name) = (child.wait()?, arguments.first().unwrap_or(&""));
    match output {
        Err(_) => Err(io::Error::other(format!("`git {name}` took too long"))),
        Ok(output) if output.len() as u64 == MAX_OUTPUT_BYTES => Err(io::ErrorKind::FileTooLarge.into()),
        Ok(output) if status.success() => Ok(output),
        Ok(_) => Err(io::Error::other(format!("`git {name}` failed"))),
    }
}

/// Like [`run`], for a command that prints text.
pub fn text(top: &Path, arguments: &[&str], input: &str, timeout: Duration) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&run(top, arguments, input.as_bytes(), timeout)?).into_owned())
}
