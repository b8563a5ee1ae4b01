//! Stopped calls that a person has let through.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Instance, deadline};
use crate::fault::Fault;
use crate::paths::{AbsPath, Disk};
use crate::site::{Site, no_home};
use crate::storage::{self, Record};

pub const MAX_LENGTH: Duration = Duration::from_secs(30 * 24 * 3600);
/// How long an allowance for one call waits for it.
const ONCE_LENGTH: Duration = Duration::from_secs(24 * 3600);
/// How long after one hook another may get the same call.
const SAME_CALL: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    /// The journal entry of the call that was stopped.
    pub entry: String,
    pub project: AbsPath,
    /// See [`fingerprint`].
    pub call: String,
    /// The call as the journal has it.
    pub summary: String,
    /// The name and the config of each policy that objected.
    pub policies: Vec<(String, PathBuf)>,
    /// The call may run although what it destroys cannot be saved.
    pub is_unsaved: bool,
    pub is_for_one_call: bool,
    pub until: u64,
    /// Who has used up an allowance for one call.
    pub used_by: Option<Taker>,
}

/// One hook with one event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Taker {
    pub event_id: Option<String>,
    pub receiver: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Allowances {
    allowances: Vec<Allowance>,
}

impl Record for Allowances {
    const VERSION: u64 = 1;
}

impl Allowance {
    /// The end of one that lasts so long, or else of one for one call.
    pub fn end_after(length: Option<Duration>) -> u64 {
        deadline::after(length.unwrap_or(ONCE_LENGTH))
    }

    pub fn frees(&self, instance: &Instance) -> bool {
        let is_named =
            |(name, config): &(String, PathBuf)| *name == instance.name && *config == instance.layer.document.file;
        instance.is_the_users() && self.policies.iter().any(is_named)
    }

    /// "once", or "for 14m".
    pub fn extent(&self) -> String {
        if self.is_for_one_call { "once".to_owned() } else { format!("for {}", deadline::time_left(self.until)) }
    }

    fn has_ended(&self) -> bool {
        deadline::has_passed(self.until, MAX_LENGTH)
    }

    /// With the hook registered twice, both get the one call.
    fn is_open_to(&self, taker: Option<&Taker>) -> bool {
        let is_same_call = |first: &Taker| {
            taker.is_some_and(|taker| {
                taker.event_id == first.event_id && (taker.event_id.is_some() || taker.receiver != first.receiver)
            })
        };
        !self.has_ended() && self.used_by.as_ref().is_none_or(is_same_call)
    }
}

/// Those that `taker` may use, in any project. A file that cannot be read allows nothing.
pub fn open_to(site: &Site, taker: Option<&Taker>) -> Vec<Allowance> {
    let stored = file(site).and_then(|file| Allowances::load(&file).ok()).unwrap_or_default();
    stored.allowances.into_iter().filter(|allowance| allowance.is_open_to(taker)).collect()
}

/// It takes the place of any earlier one for the same call.
pub fn give(site: &Site, allowance: Allowance) -> Result<(), Fault> {
    Allowances::update(&file(site).ok_or_else(no_home)?, |stored| {
        stored.allowances.retain(|old| !old.has_ended() && old.call != allowance.call);
        stored.allowances.push(allowance);
    })
}

/// Uses up an allowance for one call. False if another call was quicker, or if that cannot be noted.
pub fn take(site: &Site, wanted: &Allowance, taker: &Taker) -> bool {
    let take = |stored: &mut Allowances| {
        let is_wanted = |stored: &&mut Allowance| stored.call == wanted.call && stored.is_open_to(Some(taker));
        let Some(allowance) = stored.allowances.iter_mut().find(is_wanted) else { return false };
        if allowance.is_for_one_call && allowance.used_by.is_none() {
            (allowance.used_by, allowance.until) = (Some(taker.clone()), deadline::after(SAME_CALL));
        }
        true
    };
    !wanted.is_for_one_call || file(site).is_some_and(|file| Allowances::update(&file, take).unwrap_or(false))
}

/// Ends the allowances of a project, and says how many were still open.
pub fn end(site: &Site, project: &AbsPath) -> Result<usize, Fault> {
    Allowances::update(&file(site).ok_or_else(no_home)?, |stored| {
        let ended = stored.allowances.extract_if(.., |allowance| allowance.project == *project);
        ended.filter(|allowance| allowance.is_open_to(None)).count()
    })
}

/// Stands for one exact call in the journal. It is keyed, so that a shared entry gives away no password in the call.
pub fn fingerprint(site: &Site, call: &str) -> io::Result<String> {
    let key = key_in(site.folders.state.as_deref().ok_or(io::ErrorKind::NotFound)?)?;
    Ok(storage::name_for(&[&key, call.as_bytes()].concat()))
}

fn key_in(state: &Path) -> io::Result<Vec<u8>> {
    let file = state.join("allowances.key");
    if !file.exists() {
        storage::create_private_folder(state)?;
        let mut draft = tempfile::NamedTempFile::new_in(state)?;
        draft.write_all([(); 4].map(|()| storage::new_id()).concat().as_bytes())?;
        // Another hook may have been quicker, and then its key counts.
        _ = draft.persist_noclobber(&file);
    }
    Disk::read(file, 1 << 10)
}

fn file(site: &Site) -> Option<PathBuf> {
    Some(site.folders.state.as_ref()?.join("allowances.json"))
}
