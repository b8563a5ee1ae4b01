//! Where the files that a client's description names lie on this machine.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Site;
use crate::client::Client;
use crate::client::settings::{File, Holds, LookedIn, Scope};
use crate::paths::{Disk, Repository};

const MAX_BYTES: u64 = 1 << 20;

fn variable(name: &Option<String>) -> Option<PathBuf> {
    env::var_os(name.as_ref()?).filter(|value| !value.is_empty()).map(PathBuf::from)
}

impl Site {
    pub fn user_folder(&self, client: Client) -> Option<PathBuf> {
        let home = || variable(&client.home_variable).or_else(|| self.folders.home.clone());
        let in_parent = || Some(variable(&client.parent_variable)?.join(Path::new(&client.folder).file_name()?));
        variable(&client.folder_variable).or_else(in_parent).or_else(|| Some(home()?.join(&client.folder)))
    }

    /// The nearest folder of the repository that has a config, else its top level.
    pub fn project_folder(&self) -> PathBuf {
        let root: &Path = self.root.folder.as_ref();
        let mut inside = self.local.ancestors().take_while(|folder| folder.starts_with(root));
        inside.find(|folder| folder.join(super::CONFIG_NAME).exists()).unwrap_or(root).to_owned()
    }

    /// The folders of the project above the one in which the client starts, the nearest first.
    pub fn folders_above(&self) -> impl Iterator<Item = &Path> {
        self.local.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.root.folder))
    }

    /// The project's root in the checkout that its worktrees were added to.
    pub fn main_checkout(&self) -> PathBuf {
        let main = Repository::at(&self.disk, &self.root.folder).and_then(|repository| repository.main_checkout());
        PathBuf::from(main.as_ref().unwrap_or(&self.root.folder).as_str())
    }

    /// What each of the client's own files of settings and hooks holds, the weakest first.
    pub fn hook_settings(&self, client: Client) -> impl Iterator<Item = (Scope, Value)> {
        let files = client.description().settings.files.iter();
        let own =
            files.filter(|file| matches!(file.holds, Holds::Settings | Holds::Hooks) && file.scope != Scope::Plugin);
        own.flat_map(move |file| {
            let texts = self.settings_paths(client, file).into_iter().flat_map(|path| Disk::read(path, MAX_BYTES));
            texts.map(move |bytes| {
                (file.scope, client.settings.parse(file, &String::from_utf8_lossy(&bytes)).unwrap_or_default())
            })
        })
    }

    /// The paths at which the client reads one of its files, the weakest first. They need not exist.
    pub fn settings_paths(&self, client: Client, file: &File) -> Vec<PathBuf> {
        if let Some(moved) = variable(&file.variable) {
            return vec![moved];
        }
        let root: &Path = self.root.folder.as_ref();
        let folders = match (file.scope, file.from) {
            (Scope::Managed, _) => {
                // The others lie beside the main one, wherever that has been moved to.
                let main = client.settings.files.iter().find(|file| file.scope == Scope::Managed && file.init);
                let moved = main.and_then(|main| Some(variable(&main.variable)?.parent()?.to_owned()));
                vec![moved.unwrap_or_else(|| managed_folder(client))]
            }
            (Scope::User | Scope::Plugin | Scope::Agent, _) => self.user_folder(client).into_iter().collect(),
            (_, LookedIn::Root) => vec![root.to_owned()],
            (_, LookedIn::Start) => vec![self.local.clone()],
            (_, LookedIn::Project) => vec![self.project_folder()],
            (_, LookedIn::Each | LookedIn::MainCheckout) => {
                let main = if file.from == LookedIn::Each { root.to_owned() } else { self.main_checkout() };
                let inside = std::iter::once(&*self.local).chain(self.folders_above());
                let mut folders: Vec<_> =
                    inside.map(|folder| main.join(folder.strip_prefix(root).unwrap_or(folder))).collect();
                folders.reverse();
                folders
            }
        };
        let paths = |folder: PathBuf| {
            if file.path.contains('*') { matching(&folder, &file.path) } else { vec![folder.join(&file.path)] }
        };
        folders.into_iter().flat_map(paths).collect()
    }
}

pub fn managed_folder(client: Client) -> PathBuf {
    let folder = &client.managed_folder;
    PathBuf::from(match env::consts::OS {
        "windows" => &folder.windows,
        "macos" => &folder.macos,
        _ => &folder.linux,
    })
}

/// The files below `folder` that match a glob, in order.
pub fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
    glob::glob(&pattern).into_iter().flatten().flatten().collect()
}
