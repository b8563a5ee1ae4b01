//! The SQL that database clients and MCP tools would send.

use super::process::Process;

/// Reads the process's command line if it is a database client, and says whether it was.
pub(super) fn read(_process: &mut dyn Process) -> bool {
    false
}

/// Records the SQL in an MCP call's arguments.
pub(super) fn read_mcp_call(_call: &crate::event::ToolCall, _effects: &mut super::Effects) {}
