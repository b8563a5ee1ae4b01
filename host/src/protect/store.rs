//! The folder of saved copies, private to the user and bounded in size and age.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::contents::Contents;
use super::record::{Kind, Save};
use super::save::mode_of;
use crate::fault::Fault;
use crate::paths::AbsPath;
use crate::site::{Folders, no_home};
use crate::storage::{self, Record, age_of};

/// `docs/limits.md` states these values.
pub const KEPT_DAYS: u64 = 14;
const MAX_TOTAL_BYTES: u64 = 2 << 30;
/// Nothing this recent makes room for more, so a burst of deletes cannot push out the one that mattered.
const PROTECTED: Duration = Duration::from_secs(3600);
/// Listing the whole store takes time, so small saves only do it now and then.
const TIDY_AFTER: Duration = Duration::from_secs(600);
const TIDY_AT_BYTES: u64 = 1 << 20;

pub struct Store {
    folder: PathBuf,
    pub(super) contents: Contents,
}

impl Store {
    pub fn of(folders: &Folders) -> Result<Self, Fault> {
        let folder = folders.saved().ok_or_else(no_home)?;
        Ok(Self { contents: Contents { folder: folder.join("contents") }, folder })
    }

    /// Holds other saves and undos off until the result is dropped.
    pub(super) fn take_turn(&self) -> io::Result<File> {
        storage::create_private_folder(&self.contents.folder)?;
        storage::lock(&self.folder.join("turn"))
    }

    fn records(&self) -> PathBuf {
        self.folder.join("records")
    }

    /// The id and the file of each save, the newest first.
    fn listed(&self) -> Vec<(String, PathBuf)> {
        let names = fs::read_dir(self.records()).into_iter().flatten().flatten();
        let mut names: Vec<_> = names.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort_unstable_by(|a, b| b.cmp(a));
        let id_in = |name: &str| Some(name.strip_suffix(".json")?.split_once('-')?.1.to_owned());
        names.iter().filter_map(|name| Some((id_in(name)?, self.records().join(name)))).collect()
    }

    pub fn newest_first(&self) -> impl Iterator<Item = Result<Save, Fault>> + use<> {
        self.listed().into_iter().map(|(_, file)| Save::load(&file))
    }

    /// `name` is the start of an id in any project, or `last` for the newest save of `project`.
    pub fn find(&self, name: &str, project: &str) -> Result<Save, Fault> {
        let (start, help) = (name.trim().to_ascii_lowercase(), "`denywins undo --list` shows the saves");
        if start == "last" {
            // A save that cannot be read may be the one that is meant.
            let last = self.newest_first().find(|save| save.as_ref().map_or(true, |save| save.project == project));
            let help = "`denywins undo --list --everywhere` shows the saves of other projects";
            return last.unwrap_or_else(|| Err(Fault::new(format!("nothing has been saved in {project}"), help)));
        }
        let shown = crate::text::line(name, 40);
        match self.listed().iter().filter(|(id, _)| !start.is_empty() && id.starts_with(&start)).collect::<Vec<_>>()[..]
        {
            [(_, file)] => Save::load(file),
            [] => Err(Fault::new(format!("there is no save `{shown}`, and none is kept past {KEPT_DAYS} days"), help)),
            _ => Err(Fault::new(format!("several saves have an id that starts with `{shown}`"), "give more of it")),
        }
    }

    /// A save exists once this has succeeded. `began` is a time before any of its blobs were written.
    pub(super) fn add(&self, save: &Save, began: SystemTime) -> io::Result<()> {
        let json = save.to_json()?;
        if json.len() as u64 > storage::MAX_RECORD_BYTES {
            return Err(io::Error::other("its paths are too long to list"));
        }
        let since_1970 = began.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let file = self.records().join(format!("{:020}-{}.json", since_1970.as_micros(), save.id));
        // The oldest files are removed first, so a record must look older than its blobs.
        storage::write_private(&file, &json)?.set_modified(began - Duration::from_secs(2))
    }

    /// Leaves a provisional save only these of its files. False if that is none, and so the save is gone.
    pub(super) fn narrow(&self, id: &str, kept: &HashSet<&AbsPath>) -> io::Result<bool> {
        let _turn = self.take_turn()?;
        let Some((_, file)) = self.listed().into_iter().find(|(own, _)| own == id) else { return Ok(false) };
        let mut save = Save::load(&file).map_err(io::Error::other)?;
        let blob = save.contents().next().map(|content| content.blob.clone());
        save.files.retain(|saved| kept.contains(&saved.path));
        if save.files.is_empty() {
            fs::remove_file(file)?;
            blob.iter().for_each(|blob| self.contents.remove(blob));
            return Ok(false);
        }
        let modified = file.metadata()?.modified()?;
        storage::write_private(&file, &save.to_json()?)?.set_modified(modified).map(|()| true)
    }

    /// Whether a save holds a file as it is now.
    pub(super) fn has_as_it_is(&self, save: &Save, path: &AbsPath) -> bool {
        let saved = save.files.binary_search_by(|saved| saved.path.cmp(path)).map(|at| &save.files[at].kind);
        let (Ok(Kind::File { mode, content }), Ok(found)) = (saved, fs::symlink_metadata(path)) else { return false };
        found.is_file() && *mode == mode_of(&found) && self.contents.is_in(content, path.as_ref(), &found)
    }

    /// Removes what is too old, if that has not been done lately.
    pub fn tidy(&self) {
        if self.folder.exists()
            && let Ok(_turn) = self.take_turn()
        {
            _ = self.make_room(0);
        }
    }

    pub(super) fn make_room(&self, incoming: u64) -> io::Result<()> {
        let marker = self.folder.join("tidied");
        if incoming < TIDY_AT_BYTES && age_of(&marker).is_some_and(|age| age < TIDY_AFTER) {
            return Ok(());
        }
        let described = |entry: fs::DirEntry| {
            Some((age_of(&entry.path()).unwrap_or_default(), entry.metadata().ok()?.len(), entry.path()))
        };
        let entries = [self.records(), self.contents.folder.clone()].into_iter().flat_map(fs::read_dir).flatten();
        let mut files: Vec<_> = entries.flatten().filter_map(described).collect();
        files.sort_unstable();
        let mut total = incoming + files.iter().map(|(_, bytes, _)| bytes).sum::<u64>();
        for (age, bytes, file) in files.iter().rev() {
            // Drafts are only written during a turn, so this one was left by a process that was killed.
            let is_draft = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            if is_draft || age.as_secs() > KEPT_DAYS * 24 * 3600 || total > MAX_TOTAL_BYTES && *age > PROTECTED {
                fs::remove_file(file)?;
                total -= bytes;
            }
        }
        if total > MAX_TOTAL_BYTES {
            _ = fs::remove_file(marker);
            return Err(io::Error::other(format!(
                "the last hour's saves fill the {} GiB that are kept",
                MAX_TOTAL_BYTES >> 30
            )));
        }
        storage::forget_old(&self.untold(), PROTECTED * 24);
        File::create(marker)?.set_modified(SystemTime::now())
    }

    fn untold(&self) -> PathBuf {
        self.folder.join("untold")
    }

    /// Keeps a message for the agent until the call that `key` stands for has run.
    pub fn tell_later(&self, key: &str, message: &str) {
        _ = storage::create_private_folder(&self.untold()).and_then(|()| fs::write(self.untold().join(key), message));
    }

    /// The message that waits for a call, once. `key` is only worked out if any waits.
    pub fn take_untold(&self, key: impl FnOnce() -> String) -> Option<String> {
        fs::read_dir(self.untold()).ok()?.next()?.ok()?;
        let file = self.untold().join(key());
        fs::read_to_string(&file).ok().filter(|_| fs::remove_file(file).is_ok())
    }
}
