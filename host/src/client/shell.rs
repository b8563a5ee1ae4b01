//! What confinement needs to know of the way in which a client runs shell commands.

use std::path::PathBuf;

use serde_json::Value;

use super::Payload;

/// For a client that pastes a hook's lines into the script of every command.
pub trait Shell: Sync {
    /// At the start of a session, the file that holds those lines.
    fn prelude_file(&self) -> Option<PathBuf>;

    /// The client's own process.
    fn process_id(&self) -> Option<u32>;

    /// The call's text in such a script. `None` if the script has another form than we know.
    fn command_in(&self, script: &str) -> Option<String>;

    /// Whether it puts commands in a sandbox of its own. `settings` are those of its files, the weakest first.
    fn has_own_sandbox(&self, settings: &[Value]) -> bool;

    /// The file to which it adds the result of this event's call.
    fn transcript(&self, payload: &Payload) -> Option<PathBuf>;

    /// Whether a line of that file says that a call has failed or was refused.
    fn tells_of_failure(&self, line: &str, call_id: &str) -> bool;

    /// The folders in its own that hold code for every later shell.
    fn script_folders(&self) -> &'static [&'static str];
}
