//! The places on this machine that policies may ask for by name.

use std::path::{Path, PathBuf};

use crate::config::{self, Config, LOCK_NAME, Source};
use crate::paths::{AbsPath, Anchor, Style, escape};
use crate::site::{Folders, Site};

pub(super) struct Places {
    folders: Folders,
    directory: AbsPath,
    components: Vec<PathBuf>,
}

impl Places {
    pub fn new(site: &Site, config: &Config) -> Self {
        let components = config.instances.iter().filter_map(|instance| match &instance.source {
            Source::File(path) => Some(path.clone()),
            _ => None,
        });
        Self { folders: site.folders.clone(), directory: site.directory.clone(), components: components.collect() }
    }

    pub fn patterns(&self, name: &str, anchor: &Anchor) -> Vec<String> {
        match name {
            "temp" => self.temp(anchor),
            "denywins" => self.own().iter().map(|path| escape(path.as_str())).collect(),
            _ => Vec::new(),
        }
    }

    pub fn saved(&self) -> Option<AbsPath> {
        AbsPath::from_os(&self.folders.saved()?)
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
        let on_this_machine = users.chain([system]).chain(&self.components);
        let configs =
            self.directory.ancestors().flat_map(|folder| [folder.child(config::CONFIG_NAME), folder.child(LOCK_NAME)]);
        on_this_machine.filter_map(|path| AbsPath::from_os(path)).chain(configs).collect()
    }
}
