//! Where denywins is running: the project, and its own folders on this machine.

use std::env;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::fault::Fault;
use crate::paths::{AbsPath, Anchor, Disk, Style, git_top_level};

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
}

/// The user's folders are `None` where there is no home.
#[derive(Clone, Debug, Default)]
pub struct Folders {
    pub home: Option<PathBuf>,
    pub system: PathBuf,
    pub config: Option<PathBuf>,
    pub cache: Option<PathBuf>,
    pub state: Option<PathBuf>,
    pub data: Option<PathBuf>,
    pub temp: PathBuf,
}

impl Site {
    /// The site of a command that a person runs.
    pub fn here() -> Result<Self, Fault> {
        Self::new(None)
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

        let home = env::home_dir().filter(|home| home.is_absolute());
        let client_home = env::var("USERPROFILE").ok().filter(|_| style == Style::Windows);
        let client_home = client_home.as_deref().or(home.as_deref().and_then(Path::to_str));
        let disk = Rc::new(Disk::new(style, client_home.and_then(|home| AbsPath::parse(home, style))));
        let root = git_top_level(&disk, &directory).unwrap_or_else(|| directory.clone());
        let folders = Folders::find(home, &disk, [&root, &directory]);
        let root = Rc::new(Anchor::new(disk.clone(), root));
        Ok(Self { directory, local: local.as_str().into(), disk, root, folders })
    }

    pub fn temp(&self) -> AbsPath {
        AbsPath::from_os(&self.folders.temp).unwrap_or_else(AbsPath::unknown)
    }
}

impl Folders {
    fn find(home: Option<PathBuf>, disk: &Disk, projects: [&AbsPath; 2]) -> Self {
        // A project's settings can set the hook's environment, and so must not choose where native
        // code and trust are read from. A client started in the home has no project to blame.
        let holds_home = |project: &AbsPath| disk.home.as_ref().is_some_and(|home| home.is_within(project, disk.style));
        let is_in_project = |path: &AbsPath| {
            let real = disk.real(path);
            projects.iter().any(|project| real.is_within(&disk.real(project), disk.style) && !holds_home(project))
        };
        let variable = |name| {
            let path = PathBuf::from(env::var_os(name)?);
            AbsPath::from_os(&path).is_some_and(|absolute| !is_in_project(&absolute)).then_some(path)
        };
        let own = |name, default| Some(variable(name).or_else(|| Some(home.as_ref()?.join(default)))?.join("denywins"));
        let (system, temp) = if cfg!(windows) {
            (variable("ProgramData").unwrap_or_else(|| r"C:\ProgramData".into()).join("denywins"), env::temp_dir())
        } else {
            ("/etc/denywins".into(), variable("TMPDIR").unwrap_or_else(|| "/tmp".into()))
        };
        Self {
            system,
            config: own("XDG_CONFIG_HOME", ".config"),
            cache: own("XDG_CACHE_HOME", ".cache"),
            state: own("XDG_STATE_HOME", ".local/state"),
            data: own("XDG_DATA_HOME", ".local/share"),
            temp,
            home,
        }
    }
}

/// The error for a command that needs one of the user's folders and has none.
pub fn no_home() -> Fault {
    Fault::new("there is no home folder to keep this in", "set HOME")
}
