//! Keeps a client's local settings out of git, without touching a tracked file.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::edit::Change;

/// `None` where git ignores the file already, or there is no repository.
pub fn local_settings(project: &Path, file: &str) -> Option<Change> {
    let git = |arguments: &[&str]| {
        // A repository's own config could name a program as its file monitor.
        Command::new("git").args(["-c", "core.fsmonitor=false"]).args(arguments).current_dir(project).output().ok()
    };
    if git(&["check-ignore", "--quiet", "--no-index", file])?.status.code() != Some(1) {
        return None;
    }
    let named = String::from_utf8(git(&["rev-parse", "--git-path", "info/exclude"])?.stdout).ok()?;
    let path = project.join(named.lines().next()?);
    let before = if path.exists() { Some(fs::read_to_string(&path).ok()?) } else { None };
    let (old, pattern) = (before.as_deref().unwrap_or_default(), format!("**/{file}"));
    let line_break = if old.is_empty() || old.ends_with('\n') { "" } else { "\n" };
    let after = (!old.lines().any(|line| line == pattern)).then(|| format!("{old}{line_break}{pattern}\n"))?;
    Some(Change { path, before, after: Some(after) })
}
