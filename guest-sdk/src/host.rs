//! What a policy may do besides judging.
//!
//! Reading and running must be declared in [`Policy::CAPABILITIES`](crate::Policy::CAPABILITIES)
//! and granted in the config.

use crate::{Access, Command, Loss, PathSet, backend};

/// How a granted command ended.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// It exited with status 0 in time.
    pub passed: bool,
    /// It was ended, with its children, at its timeout.
    pub timed_out: bool,
    /// The command, as the config gives it.
    pub command: String,
    /// The end of its standard output and error.
    pub output: String,
}

impl Outcome {
    /// The last whole lines of the output, within so many bytes. The host cuts a long message at its end, where test
    /// runners put their summary.
    pub fn end_of_output(&self, bytes: usize) -> &str {
        let output = self.output.trim_end();
        let start = output.ceil_char_boundary(output.len().saturating_sub(bytes));
        match output[start..].split_once('\n') {
            Some((_, whole_lines)) if start > 0 => whole_lines,
            _ => &output[start..],
        }
    }

    /// For a message: "`make test` fails. Its output ends:", and up to so many bytes of that.
    pub fn failure(&self, bytes: usize) -> String {
        let how = if self.timed_out { "timed out" } else { "fails" };
        match self.end_of_output(bytes) {
            "" => format!("`{}` {how}. It printed nothing.", self.command),
            end => format!("`{}` {how}. Its output ends:\n{end}", self.command),
        }
    }
}

/// What comes of asking to [`confine`] a call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Confinement {
    /// The paths will be read-only.
    Confined,
    /// They will not.
    Unconfined,
    /// They will not, but would if this command, such as `git switch`, were a call of its own. It is for a message.
    Mixed(String),
}

/// Leaves a line for the user, whatever the verdict.
pub fn notify(text: &str) {
    backend::notify(text);
}

/// Tells the model something, and stops nothing. At a stop, the user is told instead.
/// Needs [`Capabilities::advise`](crate::Capabilities::advise).
pub fn advise(text: &str) {
    backend::advise(text);
}

/// Before a tool, has a copy kept for `denywins undo`, unless the call is denied. If that fails, the user is
/// asked in this policy's name.
pub fn save(loss: &Loss) {
    backend::save(&loss.0);
}

/// After a tool, has each known secret in its output replaced with its name, unless only files in `open` hold it.
/// Where the client cannot do that, the user is told what was shown.
pub fn mask(open: &PathSet) {
    backend::mask(open.handle());
}

/// Before a tool, has the call run with `paths` read-only. Where it cannot, and unless the policy's effects hold
/// [`Interest::Confine`](crate::Interest::Confine), they are [watched](watch) instead. The agent is told `instead` if a
/// write is refused.
pub fn confine(paths: &PathSet, instead: &str) -> Confinement {
    match backend::confine(paths.handle(), instead) {
        Ok(true) => Confinement::Confined,
        Ok(false) => Confinement::Unconfined,
        Err(command) => Confinement::Mixed(command),
    }
}

/// Before a tool, has `paths` compared before and after the call. The agent and the user are told which files
/// changed, and the agent also `instead`.
pub fn watch(paths: &PathSet, instead: &str) {
    backend::watch(paths.handle(), instead);
}

/// The text of a file, or `None` if there is no such file. The path is absolute or from the
/// project root.
///
/// # Errors
/// If the path, through symlinks, is not granted, or the file is not a regular one of at most 8 MiB.
pub fn read_file(path: &str) -> Result<Option<String>, String> {
    backend::read_file(path)
}

/// The names of the commands that this policy may [`run`].
pub fn granted_commands() -> Vec<String> {
    backend::granted_commands()
}

/// Runs a granted command in the project root.
///
/// # Errors
/// If no command of that name is granted, or it cannot be started.
pub fn run(name: &str) -> Result<Outcome, String> {
    backend::run(name)
}

/// Like [`run`], with the files that these accesses reach as its `"$@"`, and in their worktree. Files that do not
/// exist or lie outside the project are left out, and if that is all of them, nothing runs.
///
/// # Errors
/// As for [`run`].
pub fn run_on(name: &str, files: &[Access]) -> Result<Option<Outcome>, String> {
    backend::run_on(name, &Vec::from_iter(files.iter().map(|file| &file.0)))
}

/// Like [`run`], in the worktree where one of the call's commands works.
///
/// # Errors
/// As for [`run`].
pub fn run_for(name: &str, command: &Command) -> Result<Outcome, String> {
    backend::run_for(name, &command.0)
}

/// Whether the project is known to be as it was when this command last passed, or when the session
/// began.
pub fn unchanged_since_pass(name: &str) -> bool {
    backend::unchanged_since_pass(name)
}
