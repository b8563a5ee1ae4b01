//! What PowerShell code would do.

use super::process::Process;

/// Reads the process's command line if it is PowerShell, and says whether it was.
pub(super) fn read(_process: &mut dyn Process) -> bool {
    false
}

pub(super) fn read_script(process: &mut dyn Process, _script: &str) {
    process.unresolved_command("it is not analysed");
}
