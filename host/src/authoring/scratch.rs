//! The throwaway home and project in which one case is judged.

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context as _, Result};
use tempfile::TempDir;

use super::case::Case;
use crate::paths::{AbsPath, Anchor, Disk, Style};
use crate::sandbox::{Context, Errand, Machine, RunOutcome};
use crate::secrets::Secrets;
use crate::site::{Folders, Site};

pub(super) struct Scratch {
    home: TempDir,
    pub site: Site,
}

impl Scratch {
    /// The client's directory lies so far `below` the top of the project. Without a `branch` there is no repository.
    pub fn new(case: &Case, below: &Path, branch: Option<&str>) -> Result<Self> {
        let home =
            tempfile::Builder::new().prefix("denywins-example-").tempdir().context("cannot make a temp folder")?;
        let top = home.path().join("project");
        let local: PathBuf = top.join(below).components().collect();
        fs::create_dir_all(&local)?;
        branch.map_or(Ok(()), |branch| make_repository(&top.join(".git"), branch, case))?;
        for (name, content) in &case.files {
            let file = local.join(name);
            fs::create_dir_all(file.parent().unwrap_or(&local))
                .and_then(|()| fs::write(&file, content))
                .with_context(|| format!("cannot make its file `{name}`"))?;
        }
        let absolute = |path| AbsPath::from_os(path).context("the temp folder is not an absolute path in Unicode");
        let (directory, top) = (absolute(&local)?, absolute(&top)?);
        let disk = Rc::new(Disk::new(Style::of(top.as_str()), top.parent()));
        let own = |base: &str| Some(home.path().join(base).join("denywins"));
        let folders = Folders {
            home: Some(home.path().to_owned()),
            config: own(".config"),
            cache: own(".cache"),
            state: own(".local/state"),
            data: own(".local/share"),
            other_configs: Vec::new(),
            doubted_config: None,
            unregistered_config: None,
            other_data: Vec::new(),
            ..Site::here()?.folders
        };
        let root = Rc::new(Anchor::new(disk.clone(), top));
        let secrets = Rc::new(Secrets::new(root.clone(), None).without_environment());
        Ok(Self { home, site: Site { root, directory, local, disk, folders, secrets } })
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// The machine, with nothing to read outside the project.
    pub fn fenced(&self, machine: Rc<dyn Machine>) -> Rc<dyn Machine> {
        let Site { disk, root, .. } = &self.site;
        Rc::new(Fenced { machine, project: disk.real(&root.folder), style: disk.style })
    }
}

/// One without commits. The case may be a stranger's, so its text must not become a setting of its own.
fn make_repository(folder: &Path, branch: &str, case: &Case) -> Result<()> {
    ["objects", "refs/heads"].iter().try_for_each(|name| fs::create_dir_all(folder.join(name)))?;
    fs::write(folder.join("HEAD"), format!("ref: refs/heads/{branch}\n"))?;
    let remotes = case.remotes.iter().map(|(name, url)| format!("[remote {name:?}]\n\turl = {url:?}\n"));
    Ok(fs::write(folder.join("config"), remotes.collect::<String>())?)
}

struct Fenced {
    machine: Rc<dyn Machine>,
    project: AbsPath,
    style: Style,
}

impl Machine for Fenced {
    fn project(&self) -> &Anchor {
        self.machine.project()
    }

    fn place(&self, name: &str, anchor: &Anchor) -> Vec<String> {
        self.machine.place(name, anchor)
    }

    fn saved_folder(&self) -> Option<AbsPath> {
        self.machine.saved_folder()
    }

    fn can_confine(&self) -> bool {
        false
    }

    fn pretends(&self, context: &Context) -> bool {
        self.machine.pretends(context)
    }

    fn run(&self, name: &str, context: &Context, errand: &Errand) -> Result<RunOutcome, String> {
        self.machine.run(name, context, errand)
    }

    fn unchanged_since_pass(&self, _: &str, _: &Context) -> bool {
        false
    }

    fn hides(&self, real: &AbsPath) -> bool {
        !real.is_within(&self.project, self.style)
    }
}
