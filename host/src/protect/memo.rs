//! What is noted of a call before it runs, for the policies that judge it afterwards.
//!
//! By then the shell may be in another folder, a search may find other files, and the files' old text is gone.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::effects::{Access, AccessKind, CommandId, Contents, Effects, Manner};
use crate::paths::{AbsPath, Disk, Target};
use crate::site::Site;
use crate::storage;

/// `docs/limits.md` states these values.
const MAX_TEXTS: usize = 500;
const MAX_TEXT_BYTES: usize = 8 << 20;
const KEPT: Duration = Duration::from_secs(24 * 3600);
const MAX_BYTES: u64 = 256 << 20;
/// The last memo that was read stays, since the hook may be registered twice.
const LAST: &str = "last";
const LAST_KEPT: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
pub struct Memo {
    call: String,
    /// Where the call started.
    pub folder: AbsPath,
    writes: Vec<(AbsPath, String, Option<CommandId>)>,
    texts: BTreeMap<AbsPath, String>,
}

/// It holds the text of any file, so it lies among the saved copies, and like them with every bit inverted.
fn place(site: &Site) -> Option<PathBuf> {
    Some(site.folders.saved()?.join("memos"))
}

fn inverted(mut bytes: Vec<u8>) -> Vec<u8> {
    super::contents::invert(&mut bytes);
    bytes
}

impl Memo {
    pub fn of(call: String, folder: AbsPath, effects: &Effects, wants_texts: bool) -> Self {
        let is_file = |access: &&Access| !access.target.tree && access.manner != Some(Manner::List);
        let (written, others): (Vec<_>, Vec<_>) =
            effects.accesses.iter().filter(is_file).partition(|access| access.kind == AccessKind::Write);
        let (mut texts, mut room) = (BTreeMap::new(), MAX_TEXT_BYTES);
        let mut contents = Contents::new(effects, |_| true);
        for Access { target: Target { real, .. }, .. } in
            written.iter().chain(&others).take(MAX_TEXTS).filter(|_| wants_texts)
        {
            let fits = fs::metadata(real).map_or(true, |found| found.len() <= room as u64);
            if let Some(text) = (fits && !texts.contains_key(real)).then(|| contents.on_disk(real)).flatten() {
                room = room.saturating_sub(text.len());
                texts.insert(real.clone(), text.to_string());
            }
        }
        let changes = written.iter().filter(|write| write.is_text_given() || write.has_unknown_text());
        let writes = changes.map(|write| (write.target.real.clone(), write.origin.clone(), write.command)).collect();
        Self { call, folder, writes, texts }
    }

    /// Without it the call is only worked out afresh, so a failure stops nothing.
    pub fn keep(&self, site: &Site) {
        let Some((folder, json)) = place(site).zip(serde_json::to_vec(self).ok()) else { return };
        storage::forget_old(&folder, KEPT);
        _ = storage::write_disposable(&folder.join(&self.call), &inverted(json));
    }

    pub fn take(site: &Site, call: &str) -> Option<Self> {
        let (folder, last) = place(site).map(|folder| (folder.clone(), folder.join(LAST)))?;
        let read = |file| serde_json::from_slice::<Self>(&inverted(Disk::read(file, MAX_BYTES).ok()?)).ok();
        let own = folder.join(call);
        let memo = read(&own).inspect(|_| {
            _ = fs::File::options().write(true).open(&own).and_then(|file| file.set_modified(SystemTime::now()));
            _ = fs::rename(&own, &last);
        });
        let is_fresh = || storage::age_of(&last).is_some_and(|age| age < LAST_KEPT);
        memo.or_else(|| is_fresh().then(|| read(&last))?.filter(|memo| memo.call == call))
    }

    /// Adds the writes that analysis no longer finds, and gives the texts.
    pub fn complete(self, effects: &mut Effects) -> HashMap<AbsPath, Rc<str>> {
        let found = effects.accesses.iter().filter(|access| access.kind == AccessKind::Write);
        let mut found = HashSet::<_>::from_iter(found.map(|access| access.target.real.clone()));
        for (real, origin, command) in self.writes.into_iter().filter(|(real, ..)| found.insert(real.clone())) {
            let command = command.filter(|id| *id < effects.commands.len());
            effects.accesses.push(Access { command, ..Access::new(AccessKind::Write, Target::file(real), origin) });
        }
        self.texts.into_iter().map(|(real, text)| (real, text.into())).collect()
    }
}
