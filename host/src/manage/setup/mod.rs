//! Each client's settings files, and our hook's entry in them.

pub mod authorship;
pub mod edit;
pub mod entry;
pub mod exclude;
pub mod file;
pub mod managed;
pub mod permissions;
pub mod plugin;
pub mod program;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use self::edit::Change;
use self::entry::{BARE_PROGRAM, Launch};
use self::file::SettingsFile;
use crate::client::settings::{File, Holds, Scope};
use crate::client::{Client, Version};
use crate::fault::Fault;
use crate::site::{Site, no_home};

impl Client {
    /// Whether its tool calls say which agent makes them.
    pub fn sends_identity(self) -> bool {
        // Only a client that tells its hooks its version is judged by that version.
        self.agents.identity_since.is_some_and(|first| self.told_version().is_none_or(|version| version >= first))
    }

    /// The version that it would tell a hook, if it tells one. Where none is installed, a current one is assumed.
    pub fn told_version(self) -> Option<Version> {
        static INSTALLED: Mutex<BTreeMap<Client, Option<Version>>> = Mutex::new(BTreeMap::new());
        self.version_variable.as_ref()?;
        let mut installed = INSTALLED.lock().unwrap_or_else(PoisonError::into_inner);
        installed.entry(self).or_insert_with(|| self.version()).or(self.agents.identity_since)
    }

    /// The files of these scopes that `init` registers in, each with its path from its scope's folder.
    pub fn init_files(self, scopes: &[Scope]) -> Vec<(&'static File, String)> {
        let files = self.description().settings.files.iter().filter(|file| file.init && scopes.contains(&file.scope));
        files.map(|file| (file, file.path.replace('*', BARE_PROGRAM))).collect()
    }

    /// The paths that `init` registers in, from the project's folder.
    pub fn project_files(self) -> Vec<String> {
        self.init_files(&[Scope::Project, Scope::Local]).into_iter().map(|(_, path)| path).collect()
    }

    /// The files that `init` and `uninstall` edit, with or without `--user`.
    pub fn files(self, site: &Site, user: bool) -> Result<Vec<(&'static File, PathBuf)>, Fault> {
        let (folder, scopes): (_, &[Scope]) = match user {
            true => (site.user_folder(self).ok_or_else(no_home)?, &[Scope::User]),
            false => (site.project_folder(), &[Scope::Project, Scope::Local]),
        };
        Ok(self.init_files(scopes).into_iter().map(|(file, path)| (file, folder.join(path))).collect())
    }

    /// Puts the hook into one of those files.
    pub fn register(self, described: &'static File, path: &Path, launch: &Launch) -> Result<Change, Fault> {
        match described.holds {
            Holds::Code => plugin::register(self, path, launch),
            _ => edit::register(&SettingsFile::read(self, described, path)?, launch),
        }
    }

    pub fn unregister(self, described: &'static File, path: &Path) -> Result<Change, Fault> {
        match described.holds {
            Holds::Code => plugin::unregister(path),
            _ => edit::unregister(&SettingsFile::read(self, described, path)?),
        }
    }

    /// The client's program, if it is on the PATH.
    pub fn program(self) -> Option<PathBuf> {
        program::find(self.programs.first()?)
    }

    pub fn version(self) -> Option<Version> {
        program::version(self, &self.program()?)
    }

    /// Whether it is installed, or has left a folder or its settings in the home or the project.
    pub fn is_in_use(self, site: &Site) -> bool {
        let project = site.project_folder();
        let has_folder = |file: &String| project.join(file).parent().is_some_and(Path::is_dir);
        self.program().is_some()
            || site.user_folder(self).is_some_and(|folder| folder.is_dir())
            || self.project_files().iter().any(has_folder)
            || project.join(format!(".{}", self.name())).is_dir()
            || self.settings.files.iter().any(|file| file.scope == Scope::Project && project.join(&file.path).exists())
    }

    /// What a person must still do before the client runs a new hook.
    pub fn trust_step(self, in_project: bool) -> Option<&'static str> {
        let step = &self.description().trust_step;
        if in_project { &step.project } else { &step.user }.as_deref()
    }
}

/// Whether a path is `folder` or lies in it, once symlinks are resolved.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    real(path).starts_with(real(folder))
}

pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
