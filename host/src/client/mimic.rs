//! The client's side of a hook call, for sending canaries.

/// The `apply_patch` text that creates a file.
pub fn patch_that_adds(path: &str, content: &str) -> String {
    let lines: String = content.lines().map(|line| format!("+{line}\n")).collect();
    format!("*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n")
}
