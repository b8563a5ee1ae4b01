//! A git repository, read without running git or anything that it configures.

use std::collections::BTreeSet;

use super::remote::{repository_name, without_credentials};
use super::{AbsPath, Disk, FileKind, Tracked};

const MAX_WORKTREES: usize = 1000;
const MAX_POINTER_BYTES: u64 = 8 << 10;

/// One checkout of a repository.
#[derive(Clone, Debug)]
pub struct Repository {
    pub top: AbsPath,
    /// Git's folder for this checkout, with its `HEAD` and index.
    own: AbsPath,
    /// The folder that all checkouts share, with the config and the branches.
    shared: AbsPath,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Head {
    Branch(String),
    Detached,
    Unknown,
}

/// The nearest folder at or above `folder` that is the top of a checkout.
pub fn git_top_level(disk: &Disk, folder: &AbsPath) -> Option<AbsPath> {
    folder.ancestors().find(|candidate| disk.kind(&candidate.child(".git")).is_some())
}

impl Repository {
    /// The checkout whose top is this very folder.
    pub fn at(disk: &Disk, top: &AbsPath) -> Option<Self> {
        let dot_git = top.child(".git");
        // In a linked worktree or a submodule, `.git` is a file that names the folder.
        let own = match disk.kind(&disk.real(&dot_git))? {
            FileKind::File => pointed_to(disk, &dot_git)?,
            _ => dot_git,
        };
        let shared = pointed_to(disk, &own.child("commondir")).unwrap_or_else(|| own.clone());
        Some(Self { top: top.clone(), own, shared })
    }

    /// The top of the checkout that the others were added to. A bare repository has none.
    pub fn main_checkout(&self) -> Option<AbsPath> {
        self.shared.parent().filter(|_| self.shared.name() == ".git")
    }

    /// The tops of the repository's other checkouts.
    pub fn other_checkouts(&self, disk: &Disk) -> Vec<AbsPath> {
        let registry = self.shared.child("worktrees");
        let entries = disk.list(&registry, MAX_WORKTREES).unwrap_or_default();
        let linked = entries.iter().filter_map(|entry| pointed_to(disk, &registry.child(&entry.name).child("gitdir")));
        let tops = linked.filter_map(|dot_git| dot_git.parent()).chain(self.main_checkout());
        tops.filter(|top| *top != self.top).collect()
    }

    pub fn head(&self) -> Head {
        let Ok(bytes) = Disk::read(self.own.child("HEAD"), MAX_POINTER_BYTES) else { return Head::Unknown };
        match String::from_utf8_lossy(&bytes).strip_prefix("ref:").map(str::trim) {
            // A repository in the reftable format keeps the real name elsewhere.
            Some("refs/heads/.invalid") => Head::Unknown,
            Some(name) => Head::Branch(name.trim_start_matches("refs/heads/").to_owned()),
            None => Head::Detached,
        }
    }

    /// Only finds a branch that git has not packed away.
    pub fn has_branch(&self, disk: &Disk, name: &str) -> bool {
        disk.kind(&self.shared.child("refs/heads").child(name)) == Some(FileKind::File)
    }

    /// Each remote's name and address, once for each address that it fetches from or pushes to.
    /// Credentials are left out.
    pub fn remotes(&self, disk: &Disk) -> Vec<(String, String)> {
        self.addresses(disk, &["url", "pushurl"])
    }

    /// The repositories that it fetches from, as [`repository_name`] gives them. That of `origin` is the first.
    pub fn names(&self, disk: &Disk) -> Vec<String> {
        let mut remotes = self.addresses(disk, &["url"]);
        remotes.sort_by_key(|(name, _)| name != "origin");
        remotes.iter().map(|(_, address)| repository_name(address)).collect()
    }

    fn addresses(&self, disk: &Disk, keys: &[&str]) -> Vec<(String, String)> {
        let Some(config) = disk.git_config(&self.config_file()) else { return Vec::new() };
        let mut remotes = Vec::new();
        for section in config.sections_by_name("remote").into_iter().flatten() {
            let name = section.header().subsection_name().unwrap_or_default().to_string();
            let addresses = keys.iter().flat_map(|key| section.values(key));
            remotes.extend(addresses.map(|address| (name.clone(), without_credentials(&address.to_string()))));
        }
        remotes
    }

    /// The files that decide which remotes it has.
    pub fn files_of_remotes(&self) -> [AbsPath; 2] {
        [self.config_file(), self.own.child("commondir")]
    }

    /// The folder that holds the commits.
    pub fn store(&self) -> &AbsPath {
        &self.shared
    }

    /// Whether a hook of one of these names is installed.
    pub fn has_hook(&self, disk: &Disk, names: &[&str]) -> bool {
        let named = self.setting(disk, "core.hooksPath").map(|folder| self.expand(disk, &folder));
        let folder = named.unwrap_or_else(|| Some(self.shared.child("hooks")));
        folder.is_some_and(|folder| names.iter().any(|name| disk.kind(&folder.child(name)).is_some()))
    }

    /// A path from a setting. `None` if it is in the home, and there is none.
    fn expand(&self, disk: &Disk, path: &str) -> Option<AbsPath> {
        match path.strip_prefix("~/") {
            Some(rest) => Some(disk.home.as_ref()?.join(rest, disk.style)),
            None => Some(self.top.join(path, disk.style)),
        }
    }

    pub fn index_file(&self) -> AbsPath {
        self.own.child("index")
    }

    /// `None` if the index cannot be read, or is larger than `limit` bytes.
    pub fn tracked(&self, disk: &Disk, limit: u64) -> Option<Tracked> {
        disk.index(&self.top, || self.read_index(disk, limit)).filter(|tracked| tracked.bytes <= limit)
    }

    fn read_index(&self, disk: &Disk, limit: u64) -> Option<Tracked> {
        let config = disk.git_config(&self.config_file());
        let setting = |key| config.as_ref()?.string(key);
        let is_sha256 = setting("extensions.objectFormat").is_some_and(|format| format == "sha256");
        let heeds_modes = setting("core.fileMode").is_none_or(|value| value != "false");
        Tracked::read(&self.top, &self.index_file(), limit, is_sha256, heeds_modes)
    }

    /// Whether commands that reset files also do so in submodules, unasked.
    pub fn recurses(&self, disk: &Disk) -> bool {
        self.setting(disk, "submodule.recurse").is_some_and(|value| value != "false")
    }

    /// The repository's value, or else the user's.
    fn setting(&self, disk: &Disk, key: &str) -> Option<String> {
        let mut files = std::iter::once(self.config_file()).chain(Self::users_config_files(disk));
        files.find_map(|file| Some(disk.git_config(&file)?.string(key)?.to_string()))
    }

    pub fn config_file(&self) -> AbsPath {
        self.shared.child("config")
    }

    pub fn users_config_files(disk: &Disk) -> impl Iterator<Item = AbsPath> {
        disk.home.iter().flat_map(|home| [".gitconfig", ".config/git/config"].map(|path| home.join(path, disk.style)))
    }

    /// Each key and value of one such file, as `git config --list` spells them.
    pub fn settings_in(disk: &Disk, file: &AbsPath) -> Vec<(String, String)> {
        let mut settings = Vec::new();
        for section in disk.git_config(file).iter().flat_map(|config| config.sections()) {
            let kind = section.header().name().to_string().to_lowercase();
            let start =
                section.header().subsection_name().map_or_else(|| kind.clone(), |name| format!("{kind}.{name}"));
            for name in BTreeSet::from_iter(section.value_names().map(|name| name.to_lowercase())) {
                let values = section.values(&name).into_iter();
                settings.extend(values.map(|value| (format!("{start}.{name}"), value.to_string())));
            }
        }
        settings
    }

    /// The files of ignore rules that hold in the whole repository, the strongest first.
    pub(super) fn exclude_files(&self, disk: &Disk) -> Vec<AbsPath> {
        let named = self.setting(disk, "core.excludesFile").unwrap_or_else(|| "~/.config/git/ignore".to_owned());
        std::iter::once(self.shared.child("info/exclude")).chain(self.expand(disk, &named)).collect()
    }

    /// The path of each submodule of the checkout at `top`.
    pub fn submodules(disk: &Disk, top: &AbsPath) -> Vec<String> {
        let Some(config) = disk.git_config(&top.child(".gitmodules")) else { return Vec::new() };
        let sections = config.sections_by_name("submodule").into_iter().flatten();
        sections.filter_map(|section| Some(section.value("path")?.to_string())).collect()
    }
}

/// Where a file leads that holds one path, as `.git`, `gitdir` and `commondir` do.
fn pointed_to(disk: &Disk, file: &AbsPath) -> Option<AbsPath> {
    // Most checkouts have no `commondir`, and the disk remembers that.
    disk.kind(file)?;
    let text = String::from_utf8(Disk::read(file, MAX_POINTER_BYTES).ok()?).ok()?;
    Some(disk.resolve(&file.parent()?, text.trim_start_matches("gitdir:").trim(), true))
}
