//! The folders of denywins on this machine.
//!
//! A client's environment is often not that of the user's shell, and a project can change it. So the
//! user's rules are read from every folder that is known to be theirs, and not only from the one
//! that the environment names.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::fault::Fault;
use crate::paths::{AbsPath, Disk};
use crate::storage::{self, Record};

const CONFIG: &str = ".config";
const DATA: &str = ".local/share";

/// The user's folders are `None` where there is no home.
#[derive(Clone, Debug, Default)]
pub struct Folders {
    pub home: Option<PathBuf>,
    pub system: PathBuf,
    /// Where a new config of the user's goes.
    pub config: Option<PathBuf>,
    pub other_configs: Vec<PathBuf>,
    /// A config folder in the project that only a variable names, which the project itself may have set.
    pub doubted_config: Option<PathBuf>,
    /// A config folder that a hook without this environment would not find.
    pub unregistered_config: Option<PathBuf>,
    pub cache: Option<PathBuf>,
    pub state: Option<PathBuf>,
    pub data: Option<PathBuf>,
    /// Where else fetched components may lie.
    pub other_data: Vec<PathBuf>,
    pub temp: PathBuf,
}

/// The folders that a person's commands have used in place of the default ones.
#[derive(Default, Serialize, Deserialize)]
struct Registered {
    config: Vec<PathBuf>,
    data: Vec<PathBuf>,
}

impl Record for Registered {
    const VERSION: u64 = 1;
}

fn own(home: &Path, default: &str) -> PathBuf {
    home.join(default).join("denywins")
}

fn register_of(home: &Path) -> PathBuf {
    own(home, CONFIG).join("folders.json")
}

impl Folders {
    pub(super) fn find(home: Option<PathBuf>, disk: &Disk, projects: [&AbsPath; 2]) -> Result<Self, Fault> {
        // A project's settings can set the hook's environment, so folders inside the project are not used for
        // native code or trust. That does not apply to a client started in the home, which holds all of them.
        let holds_home = |project: &AbsPath| disk.home.as_ref().is_some_and(|home| home.is_within(project, disk.style));
        let real = |path: &PathBuf| AbsPath::from_os(path).map(|path| disk.real(&path));
        let is_in_project = |path: &PathBuf| {
            let holds =
                |project: &&AbsPath| real(path).is_some_and(|folder| folder.is_within(&disk.real(project), disk.style));
            projects.iter().any(|project| holds(project) && !holds_home(project))
        };
        let given = |name| Some(PathBuf::from(env::var_os(name)?)).filter(|path| AbsPath::from_os(path).is_some());
        let variable = |name| given(name).filter(|path| !is_in_project(path));
        let default = |folder| Some(own(home.as_ref()?, folder));
        let folder = |name, usual| variable(name).map(|path| path.join("denywins")).or_else(|| default(usual));
        let (system, temp) = if cfg!(windows) {
            (variable("ProgramData").unwrap_or_else(|| r"C:\ProgramData".into()).join("denywins"), env::temp_dir())
        } else {
            ("/etc/denywins".into(), variable("TMPDIR").unwrap_or_else(|| "/tmp".into()))
        };

        let registered =
            home.as_deref().map_or(Ok(Registered::default()), |home| Registered::load(&register_of(home)))?;
        let mut configs: Vec<PathBuf> = Vec::new();
        for known in default(CONFIG).into_iter().chain(registered.config) {
            configs.extend(configs.iter().all(|other| real(other) != real(&known)).then_some(known));
        }
        let named = given("XDG_CONFIG_HOME").map(|path| path.join("denywins")).or_else(|| default(CONFIG));
        let same = configs
            .iter()
            .position(|known| named.as_ref() == Some(known) || named.as_ref().and_then(real) == real(known));
        let unregistered_config = named.clone().filter(|_| same.is_none());
        let data = folder("XDG_DATA_HOME", DATA);
        Ok(Self {
            system,
            config: same.map(|at| configs.remove(at)).or(named),
            other_configs: configs,
            doubted_config: unregistered_config.clone().filter(is_in_project),
            unregistered_config,
            cache: folder("XDG_CACHE_HOME", ".cache"),
            state: folder("XDG_STATE_HOME", ".local/state"),
            other_data: default(DATA)
                .into_iter()
                .chain(registered.data)
                .filter(|folder| Some(folder) != data.as_ref())
                .collect(),
            data,
            temp,
            home,
        })
    }

    /// Every folder that may hold a config of the user's.
    pub fn configs(&self) -> impl Iterator<Item = &PathBuf> {
        self.other_configs.iter().chain(&self.config)
    }

    /// Where copies of what calls destroy are kept.
    pub fn saved(&self) -> Option<PathBuf> {
        Some(self.state.as_ref()?.join("saved"))
    }

    /// Writes down where this environment puts the user's config and components, for hooks that get another.
    pub fn register(&self) -> Result<()> {
        let Some(home) = &self.home else { return Ok(()) };
        let (file, data) = (register_of(home), self.data.as_ref().filter(|data| **data != own(home, DATA)));
        let mut registered = Registered::load(&file)?;
        let data = data.filter(|data| !registered.data.contains(data));
        if self.unregistered_config.is_none() && data.is_none() {
            return Ok(());
        }
        registered.config.extend(self.unregistered_config.clone());
        registered.data.extend(data.cloned());
        storage::write_shared(&file, &registered.to_json()?).with_context(|| format!("cannot write {}", file.display()))
    }
}
