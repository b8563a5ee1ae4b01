//! The files through which a confined program could switch denywins off.

use std::path::{Path, PathBuf};

use super::Region;
use crate::client::Client;
use crate::client::settings::Holds;
use crate::paths::{AbsPath, FileKind};
use crate::site::Site;

/// A folder with more entries than this has only its settings protected.
const MAX_ENTRIES: usize = 200;

pub struct OwnFiles {
    pub regions: Vec<Region>,
    /// Those that a program could still create, or point elsewhere.
    pub unmounted: Vec<AbsPath>,
}

impl OwnFiles {
    /// `ours` are the files and folders of denywins itself.
    pub fn of(site: &Site, client: Client, ours: Vec<AbsPath>) -> Self {
        let disk = &site.disk;
        let settings = client.settings.files.iter().filter(|file| matches!(file.holds, Holds::Settings | Holds::Hooks));
        let mut clients: Vec<PathBuf> = settings.flat_map(|file| site.settings_paths(client, file)).collect();
        if let Some((folder, shell)) = site.user_folder(client).zip(client.shell()) {
            clients.extend(shell.script_folders().iter().map(|name| folder.join(name)));
        }
        let clients: Vec<AbsPath> = clients.iter().map(Path::new).filter_map(AbsPath::from_os).collect();

        // The whole folder is mounted, so that a missing file of settings cannot be made.
        let mut regions: Vec<Region> = Vec::new();
        for folder in clients.iter().filter_map(AbsPath::parent) {
            let root = disk.real(&folder);
            let is_new = disk.is_folder(&root) && regions.iter().all(|region| region.root != root);
            let Some(entries) = is_new.then(|| disk.list(&root, MAX_ENTRIES)).flatten() else { continue };
            let others = entries.iter().filter(|entry| entry.kind != FileKind::Symlink);
            let others = others.filter(|entry| !clients.contains(&folder.child(&entry.name)));
            regions.push(Region { writable: others.map(|entry| root.child(&entry.name)).collect(), root });
        }
        let mut unmounted = Vec::new();
        for path in clients.into_iter().chain(ours) {
            let (real, entry) = (disk.real(&path), disk.resolve(&path, path.as_str(), false));
            let is_held = |regions: &[Region], path: &AbsPath| regions.iter().any(|region| region.refuses(path, false));
            if disk.kind(&real).is_some() && !is_held(&regions, &real) {
                regions.push(Region::whole(real));
            }
            unmounted.extend((!is_held(&regions, &entry)).then_some(entry));
        }
        Self { regions, unmounted }
    }
}
