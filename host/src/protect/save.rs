//! Copies what a call would destroy into the store.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::time::{Duration, SystemTime};

use super::contents::Draft;
use super::record::{Content, Kind, Save, SavedCommits, SavedFile};
use super::store::Store;
use crate::paths::{AbsPath, Disk};
use crate::process::git;
use crate::stakes::{Commits, Doomed, Loss, MAX_BYTES, MAX_FILES, too_much};
use crate::{storage, text};

/// How much is copied of what git will probably still have. `docs/limits.md` states these values.
const MAX_SPARE_FILES: usize = 5000;
const MAX_SPARE_BYTES: u64 = 32 << 20;
/// Each blob has to be flushed to the disk, so smaller files than this share one.
const OWN_BLOB_BYTES: u64 = 256 << 10;
const PACKING_TIME: Duration = Duration::from_secs(5);
/// A second hook that gets the same call finds the first one's save for so long.
const SAME_CALL: Duration = Duration::from_secs(60);

/// All that one call saves.
#[derive(Default)]
pub struct Plan<'l> {
    /// Each with whether the save fails without it.
    files: BTreeMap<&'l AbsPath, bool>,
    commits: Vec<&'l Commits>,
    causes: Vec<&'l str>,
    bytes: u64,
    left_to_git: usize,
    /// People will want to know how to undo it.
    pub is_worth_telling: bool,
    /// It may be withdrawn, so it shares no blob with another save.
    is_provisional: bool,
}

impl<'l> Plan<'l> {
    /// `None` if there is nothing to save, and an error that says why if not all of it can be.
    pub fn of(losses: &[&'l Loss]) -> Result<Option<Self>, String> {
        if let Some(obstacle) = losses.iter().find_map(|loss| loss.obstacle.clone()) {
            return Err(obstacle);
        }
        let mut plan = Self::default();
        losses.iter().flat_map(|loss| &loss.lost).for_each(|file| plan.add(file, true));
        if plan.files.len() > MAX_FILES || plan.bytes > MAX_BYTES {
            return Err(too_much());
        }
        let mut spare: Vec<_> = losses.iter().flat_map(|loss| &loss.spare).collect();
        spare.sort_by_key(|file| file.is_committed);
        let (most_files, most_bytes) = (plan.files.len() + MAX_SPARE_FILES, plan.bytes + MAX_SPARE_BYTES);
        for file in spare {
            if plan.files.len() < most_files && plan.bytes + file.bytes <= most_bytes {
                plan.add(file, false);
            } else if file.is_committed && !plan.files.contains_key(&file.path) {
                plan.left_to_git += 1;
            }
        }
        let mut is_needed = false;
        for loss in losses {
            let takes_folder = loss.is_sweeping && loss.tracked > 0;
            if takes_folder
                || !loss.lost.is_empty()
                || !loss.commits.is_empty()
                || loss.spare.iter().any(|file| !file.is_committed)
            {
                is_needed = true;
                plan.causes
                    .extend(Some(&*loss.origin).filter(|cause| plan.causes.len() < 4 && !plan.causes.contains(cause)));
            }
            plan.is_worth_telling |=
                takes_folder || loss.is_sweeping && (!loss.lost.is_empty() || loss.lost_commits().next().is_some());
            plan.files.extend(loss.folders.iter().map(|folder| (folder, false)));
        }
        let mut commits: Vec<_> = losses.iter().flat_map(|loss| &loss.commits).collect();
        commits.sort_by_key(|one| one.is_spare);
        let mut seen = BTreeSet::new();
        plan.commits = commits.into_iter().filter(|one| seen.insert((&one.reference, &one.tip))).collect();
        Ok(is_needed.then_some(plan))
    }

    /// What `undo` is about to replace.
    pub(super) fn of_replaced(files: &'l [Doomed]) -> Self {
        let mut plan = Self { causes: vec!["denywins undo"], ..Self::default() };
        files.iter().for_each(|file| plan.add(file, true));
        plan
    }

    /// Files that a program may or may not change. [`Store::narrow`] settles the save once that is known.
    pub(super) fn provisional(program: &'l str, files: &'l [Doomed]) -> Self {
        let mut plan = Self { causes: vec![program], is_provisional: true, ..Self::default() };
        files.iter().for_each(|file| plan.add(file, false));
        plan
    }

    fn add(&mut self, file: &'l Doomed, is_required: bool) {
        if !self.files.contains_key(&file.path) {
            self.files.insert(&file.path, is_required);
            self.bytes = self.bytes.saturating_add(file.bytes);
        }
    }

    /// Saves it under `id`, unless the same has just been saved. The error is a clause that says why it failed.
    pub fn carry_out(&self, store: &Store, id: &str, project: &AbsPath) -> Result<Save, String> {
        let _turn = store.take_turn().map_err(unwritable)?;
        store.make_room(self.bytes).map_err(|error| error.to_string())?;
        self.write(store, id, project.as_str())
    }

    /// The caller has the store's turn.
    pub(super) fn write(&self, store: &Store, id: &str, project: &str) -> Result<Save, String> {
        let began = SystemTime::now();
        let mut copier = Copier {
            store,
            shared: store.contents.draft().map_err(unwritable)?,
            bytes_left: MAX_BYTES + MAX_SPARE_BYTES,
            own_blob_bytes: if self.is_provisional { u64::MAX } else { OWN_BLOB_BYTES },
        };
        if self.is_provisional {
            copier.shared.add(id.as_bytes()).map_err(unwritable)?;
        }
        let mut files = Vec::new();
        for (path, is_required) in &self.files {
            match copier.file(path) {
                Ok(kind) => files.extend(kind.map(|kind| SavedFile { path: (*path).clone(), kind })),
                Err(error) if *is_required => return Err(format!("cannot copy {path}: {error}")),
                Err(_) => {}
            }
        }
        let mut commits = Vec::new();
        for one in &self.commits {
            match copier.commits(one) {
                Ok(saved) => commits.push(saved),
                Err(_) if one.is_spare => {}
                Err(error) => {
                    return Err(format!("cannot copy {}: {error}", Commits::shown(&one.reference, &one.message)));
                }
            }
        }
        let shared = store.contents.keep(copier.shared).map_err(unwritable)?;
        for file in &mut files {
            if let Kind::File { content, .. } = &mut file.kind
                && content.blob.is_empty()
            {
                content.blob.clone_from(&shared);
            }
        }
        let (time, cause) = (humantime::format_rfc3339_seconds(began).to_string(), text::listed(&self.causes));
        let save = Save {
            id: id.to_owned(),
            time,
            project: project.to_owned(),
            cause,
            files,
            commits,
            left_to_git: self.left_to_git,
        };
        if let Some(same) = store.newest_first().next().and_then(Result::ok).filter(|newest| repeats(newest, &save)) {
            return Ok(same);
        }
        store.add(&save, began).map_err(unwritable).map(|()| save)
    }
}

fn unwritable(error: io::Error) -> String {
    format!("cannot write to the folder of saved copies: {error}")
}

fn repeats(old: &Save, new: &Save) -> bool {
    let tips =
        |save: &Save| save.commits.iter().map(|one| (one.reference.clone(), one.tip.clone())).collect::<BTreeSet<_>>();
    let is_recent =
        humantime::parse_rfc3339(&old.time).is_ok_and(|time| time.elapsed().is_ok_and(|age| age < SAME_CALL));
    is_recent
        && (&old.project, &old.cause, &old.files) == (&new.project, &new.cause, &new.files)
        && tips(old) == tips(new)
}

struct Copier<'s> {
    store: &'s Store,
    /// Holds the small files, whose contents name no blob until it is whole.
    shared: Draft,
    bytes_left: u64,
    own_blob_bytes: u64,
}

impl Copier<'_> {
    /// `None` if nothing is there any more.
    fn file(&mut self, path: &AbsPath) -> io::Result<Option<Kind>> {
        let found = match fs::symlink_metadata(path) {
            Err(error) if storage::is_absent(&error) => return Ok(None),
            found => found?,
        };
        if found.is_dir() {
            return Ok(Some(Kind::Folder { mode: mode_of(&found) }));
        } else if found.is_symlink() {
            let target = fs::read_link(path)?.into_os_string().into_string();
            return Ok(Some(Kind::Symlink {
                target: target.map_err(|_| io::Error::other("its target is not Unicode"))?,
            }));
        }
        // One byte more than it had shows that it has grown.
        let content = self.content(Disk::open(path)?.take(found.len() + 1), found.len())?;
        if content.bytes != found.len() || storage::stamp(&fs::symlink_metadata(path)?) != storage::stamp(&found) {
            return Err(io::Error::other("it changed while it was being copied"));
        }
        Ok(Some(Kind::File { mode: mode_of(&found), content }))
    }

    fn content(&mut self, source: impl Read, expected: u64) -> io::Result<Content> {
        self.spend(expected)?;
        if expected < self.own_blob_bytes {
            let offset = self.shared.bytes;
            return Ok(Content { blob: String::new(), offset, bytes: self.shared.add(source)? });
        }
        self.own_blob(source)
    }

    fn own_blob(&self, source: impl Read) -> io::Result<Content> {
        let mut draft = self.store.contents.draft()?;
        let bytes = draft.add(source)?;
        Ok(Content { blob: self.store.contents.keep(draft)?, offset: 0, bytes })
    }

    fn commits(&mut self, commits: &Commits) -> io::Result<SavedCommits> {
        let Commits { top, reference, tip, message, .. } = commits.clone();
        let arguments = ["pack-objects", "--revs", "--stdout", "--quiet", "--window=0"];
        let pack = git::run(top.as_ref(), &arguments, commits.range().as_bytes(), PACKING_TIME)?;
        self.spend(pack.len() as u64)?;
        Ok(SavedCommits { top, reference, tip, message, pack: self.own_blob(pack.as_slice())? })
    }

    fn spend(&mut self, bytes: u64) -> io::Result<()> {
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or_else(|| io::Error::other(too_much()))?;
        Ok(())
    }
}

/// Without the set-id bits of a file, which would give it the rights of whoever restores it.
pub(super) fn mode_of(found: &Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(found) & if found.is_dir() { 0o3777 } else { 0o777 };
    #[cfg(not(unix))]
    if found.permissions().readonly() { 0o555 } else { 0o755 }
}
