//! Brings a save back. It first saves what it replaces, and writes nowhere but at the saved paths.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;
use std::{env, io};

use anyhow::{Context, Result, anyhow};

use super::record::{Kind, Save, SavedCommits, SavedFile};
use super::save::{Plan, mode_of};
use super::store::Store;
use crate::paths::{AbsPath, Style};
use crate::process::git;
use crate::stakes::{Commits, Doomed};
use crate::storage;

/// A file is written under this name and then renamed. The next undo removes one that a kill has left.
const DRAFT: &str = ".denywins-undo";
const GIT_TIME: Duration = Duration::from_secs(300);

/// What restoring one saved path would do.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    None,
    Creates,
    /// With the stamp of what is there now.
    Replaces(String),
    Refused(String),
}

pub struct Restoration<'s> {
    store: &'s Store,
    save: &'s Save,
    /// One for each saved path.
    pub changes: Vec<(&'s SavedFile, Change)>,
}

/// What an undo did.
#[derive(Default)]
pub struct Restored {
    pub paths: Vec<AbsPath>,
    /// A phrase for each branch or stash.
    pub commits: Vec<String>,
    /// The id of the save that holds what was replaced.
    pub replaced: Option<String>,
    pub failures: Vec<anyhow::Error>,
}

impl<'s> Restoration<'s> {
    /// Looks at the saved paths, and changes nothing.
    pub fn new(store: &'s Store, save: &'s Save) -> Result<Self> {
        for blob in save.contents().map(|content| &content.blob).collect::<BTreeSet<_>>() {
            let damaged = || format!("nothing was changed, since a copy in the save {} is damaged", save.id);
            store.contents.verify(blob).with_context(damaged)?;
        }
        let mut changes = Vec::new();
        // The saved folders in whose place something else now lies. It goes, with whatever it leads to.
        let mut replaced_folders: Vec<&AbsPath> = Vec::new();
        for file in &save.files {
            let is_cleared = replaced_folders.iter().any(|folder| file.path.is_within(folder, Style::Posix));
            let change = if is_cleared { Change::Creates } else { change_at(store, file) };
            if matches!((&file.kind, &change), (Kind::Folder { .. }, Change::Replaces(_))) {
                replaced_folders.push(&file.path);
            }
            changes.push((file, change));
        }
        Ok(Self { store, save, changes })
    }

    /// What it replaces is saved under `id`. It moves this process from folder to folder.
    pub fn carry_out(&self, id: &str) -> Result<Restored> {
        // In a client's sandbox the store may be read-only, which only matters if something is replaced.
        let turn = self.store.take_turn();
        let mut restored = Restored::default();
        let replaced = self.changes.iter().filter(|(_, change)| matches!(change, Change::Replaces(_)));
        let replaced: Vec<_> =
            replaced.map(|(file, _)| Doomed { path: file.path.clone(), bytes: 0, is_committed: false }).collect();
        if !replaced.is_empty() {
            turn.as_ref()
                .map_err(|error| anyhow!("nothing was changed, since what it replaces cannot be saved: {error}"))?;
            let saved = Plan::of_replaced(&replaced).write(self.store, id, &self.save.project);
            restored.replaced = Some(saved.map_err(|why| anyhow!("nothing was changed: {why}"))?.id);
        }
        let mut made_folders = Vec::new();
        for (file, change) in self.changes.iter().filter(|(_, change)| *change != Change::None) {
            match (self.restore(file, change), &file.kind) {
                (Err(error), _) => restored.failures.push(anyhow!("cannot restore {}: {error}", file.path)),
                (Ok(()), Kind::Folder { mode }) => made_folders.push((&file.path, *mode)),
                (Ok(()), _) => restored.paths.push(file.path.clone()),
            }
        }
        // A folder may be read-only, so it gets its mode once it is full.
        for (folder, mode) in made_folders.into_iter().rev() {
            let done = enter(folder).and_then(|()| fs::set_permissions(".", permissions(&fs::metadata(".")?, mode)));
            restored.failures.extend(done.err().map(|error| anyhow!("cannot restore the mode of {folder}: {error}")));
        }
        for commits in &self.save.commits {
            match self.restore_commits(commits) {
                Ok(done) => restored.commits.extend(done),
                Err(error) => {
                    let what = Commits::shown(&commits.reference, &commits.message);
                    restored.failures.push(anyhow!("cannot restore {what} in {}: {error}", commits.top));
                }
            }
        }
        Ok(restored)
    }

    fn restore(&self, file: &SavedFile, change: &Change) -> io::Result<()> {
        if let Change::Refused(why) = change {
            return Err(io::Error::other(why.clone()));
        }
        enter(&file.path.parent().unwrap_or_else(|| file.path.clone()))?;
        let name = file.path.name();
        let is_as_planned = || {
            let now = fs::symlink_metadata(name)
                .ok()
                .map_or(Change::Creates, |found| Change::Replaces(storage::stamp(&found)));
            if now == *change { Ok(()) } else { Err(io::Error::other("it has just changed: try again")) }
        };
        _ = fs::remove_file(DRAFT);
        let drafted = match &file.kind {
            Kind::Folder { .. } => {
                is_as_planned()?;
                _ = fs::remove_file(name);
                return storage::create_private_folder(Path::new(name));
            }
            Kind::Symlink { target } => link(target),
            Kind::File { mode, content } => create_draft().and_then(|mut draft| {
                io::copy(&mut self.store.contents.open(content)?, &mut draft)?;
                draft.set_permissions(permissions(&draft.metadata()?, *mode))
            }),
        };
        drafted
            .and_then(|()| is_as_planned())
            .and_then(|()| fs::rename(DRAFT, name))
            .inspect_err(|_| _ = fs::remove_file(DRAFT))
    }

    /// A branch that has moved on stays where it is, and the commits get a branch of their own.
    fn restore_commits(
        &self,
        SavedCommits { top, reference, tip, message, pack }: &SavedCommits,
    ) -> io::Result<Option<String>> {
        let git = |arguments: &[&str]| git::text(top.as_ref(), arguments, "", GIT_TIME);
        git::run(top.as_ref(), &["unpack-objects", "-q"], &self.store.contents.read(pack)?, GIT_TIME)?;
        git(&["rev-list", "--objects", "--quiet", tip, "--not", "--all"])
            .map_err(|_| io::Error::other("the commits that they build on are gone too"))?;
        if reference == Commits::STASH {
            let stashes = git(&["rev-list", "--walk-reflogs", Commits::STASH, "--"]).unwrap_or_default();
            if stashes.lines().any(|stash| stash == tip) {
                return Ok(None);
            }
            git(&["update-ref", "--create-reflog", "-m", message, Commits::STASH, tip])?;
            return Ok(Some(Commits::shown(reference, message)));
        }
        let own = reference.strip_prefix("refs/heads/").filter(|name| !name.starts_with(['@', '-']));
        let beside = format!("{}saved-{}", own.map_or_else(String::new, |name| format!("{name}-")), self.save.id);
        for name in own.into_iter().chain([beside.as_str()]) {
            let reference = format!("refs/heads/{name}");
            if git(&["merge-base", "--is-ancestor", tip, &reference]).is_ok() {
                return Ok(None);
            } else if git(&["update-ref", &reference, tip, ""]).is_ok() {
                return Ok(Some(format!("the branch {name}")));
            }
        }
        Err(io::Error::other(format!("git would not make a branch at {tip}")))
    }
}

fn change_at(store: &Store, SavedFile { path, kind }: &SavedFile) -> Change {
    let is_in_the_way = |folder: &AbsPath| fs::symlink_metadata(folder).is_ok_and(|found| !found.is_dir());
    if let Some(folder) = path.ancestors().skip(1).filter(is_in_the_way).last() {
        return Change::Refused(format!("{folder} is no longer a folder: move it away, and undo again"));
    }
    let Ok(found) = fs::symlink_metadata(path) else { return Change::Creates };
    let is_same = match kind {
        Kind::Folder { .. } => found.is_dir(),
        Kind::Symlink { target } => fs::read_link(path).is_ok_and(|now| now.as_os_str() == target.as_str()),
        Kind::File { mode, content } => {
            found.is_file() && mode_of(&found) == *mode && store.contents.is_in(content, path.as_ref(), &found)
        }
    };
    match () {
        _ if is_same => Change::None,
        _ if found.is_file() || found.is_symlink() => Change::Replaces(storage::stamp(&found)),
        _ => Change::Refused("a folder or a special file lies there now: move it away, and undo again".to_owned()),
    }
}

/// Makes the folder this process's own, and makes it if need be. Unlike a path, that cannot be led elsewhere by a
/// symlink that appears later.
fn enter(folder: &AbsPath) -> io::Result<()> {
    let style = Style::of(folder.as_str());
    let is_at = |wanted: &AbsPath| {
        let here = env::current_dir().ok().as_deref().and_then(AbsPath::from_os);
        here.is_some_and(|here| here.below(wanted, style) == Some(""))
    };
    if is_at(folder) {
        return Ok(());
    }
    env::set_current_dir(folder.root())?;
    for step in folder.ancestors().collect::<Vec<_>>().iter().rev().skip(1) {
        match fs::symlink_metadata(step.name()) {
            Err(error) if storage::is_absent(&error) => fs::create_dir(step.name())?,
            Ok(found) if !found.is_dir() => return Err(io::Error::other(format!("{step} is no longer a folder"))),
            found => _ = found?,
        }
        env::set_current_dir(step.name())?;
        if !is_at(step) {
            return Err(io::Error::other(format!("{step} leads somewhere else now")));
        }
    }
    Ok(())
}

fn create_draft() -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(DRAFT)
}

fn link(target: &str) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, DRAFT);
    #[cfg(windows)]
    match Path::new(target).is_dir() {
        true => std::os::windows::fs::symlink_dir(target, DRAFT),
        false => std::os::windows::fs::symlink_file(target, DRAFT),
    }
}

fn permissions(present: &fs::Metadata, mode: u32) -> fs::Permissions {
    let mut permissions = present.permissions();
    #[cfg(unix)]
    std::os::unix::fs::PermissionsExt::set_mode(&mut permissions, mode);
    #[cfg(not(unix))]
    permissions.set_readonly(mode & 0o200 == 0);
    permissions
}
