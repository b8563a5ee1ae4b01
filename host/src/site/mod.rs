//! Where denywins is running: the project, and its own folders on this machine.

mod folders;
pub mod hook_copy;
pub mod proof;
pub mod settings_files;

use std::env;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::OnceLock;

pub use self::folders::Folders;
use crate::fault::Fault;
use crate::paths::{AbsPath, Anchor, Disk, Repository, Style, git_top_level};
use crate::secrets::Secrets;

pub const CONFIG_NAME: &str = "denywins.toml";

static REGISTERED_HOME: OnceLock<PathBuf> = OnceLock::new();

/// Puts the home that `init --user` registered in place of the environment's, if it is on this machine.
pub fn use_home(home: PathBuf) {
    if home.is_absolute() && home.is_dir() {
        _ = REGISTERED_HOME.set(home);
    }
}

#[derive(Clone)]
pub struct Site {
    /// The client's directory, as the client spells it.
    pub directory: AbsPath,
    /// The same folder on this machine. It differs only where a Windows client's path cannot be
    /// opened here, as under WSL, and is then the hook's own directory.
    pub local: PathBuf,
    pub disk: Rc<Disk>,
    /// The git top level, else the client's directory. The user and system layers anchor here.
    pub root: Rc<Anchor>,
    pub folders: Folders,
    pub secrets: Rc<Secrets>,
}

impl Site {
    /// The site of a command that a person runs.
    pub fn here() -> Result<Self, Fault> {
        Self::new(None)
    }

    /// The same for a command that changes a config. Under `sudo` with the user's home, it keeps
    /// nothing there, since the user's hook could not use folders that root had made.
    pub fn for_changes() -> Result<Self, Fault> {
        let mut site = Self::here()?;
        if site.folders.home.as_deref().is_some_and(crate::storage::is_borrowed) {
            (site.folders.cache, site.folders.state) = (None, None);
        }
        Ok(site)
    }

    /// `directory` is the client's, where the client names one.
    pub fn new(directory: Option<&str>) -> Result<Self, Fault> {
        let own = || {
            let problem = |why: &dyn std::fmt::Display| {
                Fault::new(format!("the working directory is unusable: {why}"), "start again from the project's folder")
            };
            AbsPath::from_os(&env::current_dir().map_err(|error| problem(&error))?)
                .ok_or_else(|| problem(&"its name is not Unicode"))
        };
        let directory = match directory.filter(|text| !text.is_empty()) {
            Some(text) => match AbsPath::parse(text, Style::of(text)) {
                Some(absolute) => absolute,
                None => own()?.join(text, Style::of(text)),
            },
            None => own()?,
        };
        let style = Style::of(directory.as_str());
        let local = if Path::new(directory.as_str()).is_absolute() { directory.clone() } else { own()? };

        let home = REGISTERED_HOME.get().cloned().or_else(env::home_dir).filter(|home| home.is_absolute());
        let client_home = env::var("USERPROFILE").ok().filter(|_| style == Style::Windows);
        let client_home = client_home.as_deref().or(home.as_deref().and_then(Path::to_str));
        let disk = Rc::new(Disk::new(style, client_home.and_then(|home| AbsPath::parse(home, style))));
        let root = git_top_level(&disk, &directory).unwrap_or_else(|| directory.clone());
        let folders = Folders::find(home, &disk, [&root, &directory])?;
        let root = Rc::new(Anchor::new(disk.clone(), root));
        let secrets = Rc::new(Secrets::new(root.clone(), folders.cache.as_deref()));
        Ok(Self { directory, local: local.as_str().into(), disk, root, folders, secrets })
    }

    /// The git checkout around a folder, else the nearest folder with a config, else the folder itself.
    pub fn checkout_at(&self, folder: &AbsPath) -> AbsPath {
        let configured = || folder.ancestors().find(|folder| self.disk.kind(&folder.child(CONFIG_NAME)).is_some());
        self.disk.real(&git_top_level(&self.disk, folder).or_else(configured).unwrap_or_else(|| folder.clone()))
    }

    /// The same, but one folder for all worktrees of a repository.
    pub fn project_at(&self, folder: &AbsPath) -> AbsPath {
        let top = self.checkout_at(folder);
        Repository::at(&self.disk, &top).and_then(|repository| repository.main_checkout()).unwrap_or(top)
    }

    pub fn temp(&self) -> AbsPath {
        AbsPath::from_os(&self.folders.temp).unwrap_or_else(AbsPath::unknown)
    }
}

/// The error for a command that needs one of the user's folders and has none.
pub fn no_home() -> Fault {
    Fault::new("there is no home folder to keep this in", "set HOME")
}
