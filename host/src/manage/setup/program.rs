//! Finds other programs, clients above all, and their versions.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::client::{Client, Version};
use crate::process;

const TIME_TO_SAY_VERSION: Duration = Duration::from_secs(30);

pub(super) fn version(client: Client, program: &Path) -> Option<Version> {
    // Clients write to their home even when asked only this.
    let scratch = tempfile::tempdir().ok()?;
    let own = client.folder_variable.iter().chain(&client.home_variable).map(String::as_str);
    // Not for the others, since a version manager may need these to find the program.
    let xdg = ["XDG_CONFIG_HOME", "XDG_STATE_HOME"].into_iter().filter(|_| client.parent_variable.is_some());
    let homes = own.chain(xdg).map(|name| (name, scratch.path()));
    Version::find(&process::run(Command::new(program).arg("--version").envs(homes), TIME_TO_SAY_VERSION).ok()?.stdout)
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
