//! What a tool call would do: commands, file accesses and SQL. Nothing is run to find out.

pub mod connections;
mod contents;
mod database;
mod filter;
pub mod flow;
mod git_steps;
mod inline;
mod model;
mod partial;
mod patch;
mod powershell;
mod process;
mod search;
mod shell;
mod tools;
pub mod unseen;

pub use contents::Contents;
pub use filter::Filter;
pub use git_steps::{Cleaning, Extent, GitDeed, GitStep, Pick};
pub use model::{
    Access, AccessKind, Choice, ChosenBy, Command, CommandId, Dialect, Doubt, Edit, Effects, HeadMove, Manner, Query,
    Unresolved,
};

pub use partial::joined;
pub use search::{Matcher, Pathspecs, Reach, Search};
pub use shell::limits::ACCESSES as MAX_ACCESSES;
pub use shell::wildcard::matches as fits;

use crate::event::ToolCall;
use crate::paths::{AbsPath, Disk};

/// Where a call is made.
pub struct Surroundings<'a> {
    pub disk: &'a Disk,
    /// Where relative paths start.
    pub cwd: AbsPath,
    /// The client's directory.
    pub project: AbsPath,
    /// Where `mktemp` and `$TMPDIR` lead.
    pub temp: AbsPath,
}

pub fn analyse(call: &ToolCall, surroundings: &Surroundings) -> Effects {
    match call.command_line() {
        Some(line) if call.tool == "PowerShell" => {
            shell::analyse_as("pwsh", surroundings, &mut |process| powershell::read_script(process, line))
        }
        Some(line) => shell::analyse(line, surroundings),
        None => tools::analyse(call, surroundings),
    }
}
