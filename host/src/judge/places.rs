//! The places on this machine that policies may ask for by name.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::config::{self, Config, Exception, LOCK_NAME};
use crate::paths::{AbsPath, Anchor, Repository, Style, escape};
use crate::site::{Folders, Site};

pub(super) struct Places {
    folders: Folders,
    directory: AbsPath,
    /// The files of components and baselines.
    parts: Vec<PathBuf>,
    /// The project, if an exception goes by its remotes.
    known_by_remotes: Option<Rc<Anchor>>,
}

impl Places {
    pub fn new(site: &Site, config: &Config) -> Self {
        let reads_remotes = |exception: &Exception| !exception.remotes.is_empty() && !exception.has_ended();
        let mut exceptions = config.instances.iter().flat_map(|instance| &instance.exceptions);
        Self {
            folders: site.folders.clone(),
            directory: site.directory.clone(),
            parts: config.parts().filter_map(|part| part.source.file().map(Path::to_owned)).collect(),
            known_by_remotes: exceptions.any(reads_remotes).then(|| site.root.clone()),
        }
    }

    pub fn patterns(&self, name: &str, anchor: &Anchor) -> Vec<String> {
        match name {
            "temp" => self.temp(anchor),
            "denywins" => self.own().iter().map(|path| escape(path.as_str())).collect(),
            "remotes" => self.files_of_remotes().iter().map(|path| escape(path.as_str())).collect(),
            _ => Vec::new(),
        }
    }

    pub fn saved(&self) -> Option<AbsPath> {
        AbsPath::from_os(&self.folders.saved()?)
    }

    fn files_of_remotes(&self) -> Vec<AbsPath> {
        let Some(project) = &self.known_by_remotes else { return Vec::new() };
        let disk = &project.disk;
        // A `.git` below the top would make another repository of the client's directory.
        let below_top = self.directory.ancestors().take_while(|folder| *folder != project.folder);
        let dot_gits = below_top.chain(project.tops().cloned()).map(|folder| folder.child(".git"));
        let pointers = dot_gits.map(|dot_git| if disk.is_folder(&dot_git) { dot_git.child("config") } else { dot_git });
        pointers.chain(Repository::at(disk, &project.folder).iter().flat_map(Repository::files_of_remotes)).collect()
    }

    fn temp(&self, anchor: &Anchor) -> Vec<String> {
        let disk = &anchor.disk;
        let mut folders: Vec<AbsPath> = [Path::new("/tmp"), Path::new("/var/tmp"), &self.folders.temp]
            .into_iter()
            .filter_map(|folder| AbsPath::parse(folder.to_str()?, disk.style))
            .collect();
        if disk.style == Style::Windows {
            folders.extend(disk.home.iter().map(|home| home.child("AppData/Local/Temp")));
        }
        // The home is only cut out where it lies in a temp folder: on Windows it is the other way round.
        let is_inside =
            |kept: &&AbsPath| folders.iter().any(|temp| disk.real(kept).is_within(&disk.real(temp), disk.style));
        let kept = [Some(&anchor.folder), disk.home.as_ref()].into_iter().flatten().filter(is_inside);
        let exclusions: Vec<String> = kept.map(|kept| format!("!{}", escape(kept.as_str()))).collect();
        folders.iter().map(|folder| escape(folder.as_str())).chain(exclusions).collect()
    }

    pub fn own(&self) -> Vec<AbsPath> {
        let Folders { system, cache, state, data, other_data, .. } = &self.folders;
        let binary = std::env::current_exe().ok();
        let users = [cache, state, data, &binary].into_iter().flatten().chain(self.folders.configs()).chain(other_data);
        let on_this_machine = users.chain([system]).chain(&self.parts);
        let configs =
            self.directory.ancestors().flat_map(|folder| [folder.child(config::CONFIG_NAME), folder.child(LOCK_NAME)]);
        on_this_machine.filter_map(|path| AbsPath::from_os(path)).chain(configs).collect()
    }
}
