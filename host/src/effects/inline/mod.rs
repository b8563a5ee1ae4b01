//! What Python, Node, Perl and Ruby code would do.

use super::process::Process;

/// Reads the process's command line if it is an interpreter, and says whether it was.
pub(super) fn read(_process: &mut dyn Process) -> bool {
    false
}

/// Reads a script that is run directly, if its `#!` line names `interpreter`, and says whether it did.
pub(super) fn read_script(_process: &mut dyn Process, _interpreter: &str, _path: &str, _code: &str) -> bool {
    false
}
