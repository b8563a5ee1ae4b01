//! The watches of the calls that are running.
//!
//! A watch is a file named `PROJECT.SESSION.AGENT.CALL.watch`, with four digests, so that most events need only list
//! the folder. It ends in `.background` once the call has returned and goes on. What other calls change meanwhile is
//! added to a `.known` file beside it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use super::{Known, Watch};
use crate::paths::Disk;
use crate::site::Site;
use crate::storage;

const KEPT: Duration = Duration::from_secs(24 * 3600);
const MAX_BYTES: u64 = 256 << 20;

pub struct Watches {
    folder: PathBuf,
    pub slots: Vec<Slot>,
}

/// A watch's name.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    pub project: String,
    pub session: String,
    pub agent: String,
    pub call: String,
    pub is_background: bool,
}

impl Slot {
    fn parse(name: &str) -> Option<Self> {
        let [project, session, agent, call, end] =
            Vec::from_iter(name.split('.').map(str::to_owned)).try_into().ok()?;
        let is_background = end == "background";
        (is_background || end == "watch").then_some(Self { project, session, agent, call, is_background })
    }
}

impl Watches {
    /// `None` without a home.
    pub fn open(site: &Site) -> Option<Self> {
        let folder = site.folders.state.as_ref()?.join("watches");
        let names = fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        Some(Self { slots: names.filter_map(|name| Slot::parse(name.to_str()?)).collect(), folder })
    }

    /// Holds off the other hook, where one is registered twice.
    pub fn take_turn(&self) -> io::Result<File> {
        storage::lock(&self.folder.join("turn"))
    }

    pub fn put(&self, slot: &Slot, watch: &Watch) -> io::Result<()> {
        storage::write_disposable(&self.file(slot), &serde_json::to_vec(watch)?)
    }

    /// With what other calls have changed meanwhile.
    pub fn read(&self, slot: &Slot) -> io::Result<Watch> {
        let mut watch: Watch = serde_json::from_slice(&Disk::read(self.file(slot), MAX_BYTES)?)?;
        let lines = Disk::read(self.with_end(slot, "known"), MAX_BYTES).unwrap_or_default();
        watch.known.extend(lines.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()));
        Ok(watch)
    }

    pub fn remove(&self, slot: &Slot) {
        [self.file(slot), self.with_end(slot, "known")].iter().for_each(|file| _ = fs::remove_file(file));
    }

    /// Ends the watch of a call that has not run, or that nobody can be told about.
    pub fn abandon(&self, site: &Site, slot: &Slot) {
        if let Some(watch) = self.read(slot).ok().filter(|watch| watch.save.is_some()) {
            watch.settle_save(site, &mut watch.compare(site, false));
        }
        self.remove(slot);
    }

    /// Those of the project's other calls, in any session.
    pub fn beside<'w>(&'w self, own: &'w Slot) -> impl Iterator<Item = &'w Slot> {
        self.slots.iter().filter(|slot| slot.project == own.project && slot.call != own.call)
    }

    pub fn send_to_background(&self, slot: &Slot) {
        _ = fs::rename(self.file(slot), self.file(&Slot { is_background: true, ..slot.clone() }));
    }

    pub fn add_known(&self, slot: &Slot, known: &[Known]) {
        let lines: String = known.iter().filter_map(|one| Some(serde_json::to_string(one).ok()? + "\n")).collect();
        let file = File::options().create(true).append(true).open(self.with_end(slot, "known"));
        _ = file.and_then(|mut file| file.write_all(lines.as_bytes()));
    }

    /// Removes those of calls that no client reported on, as after a crash.
    pub fn forget_old(&self) {
        storage::forget_old(&self.folder, KEPT);
    }

    fn file(&self, slot: &Slot) -> PathBuf {
        self.with_end(slot, if slot.is_background { "background" } else { "watch" })
    }

    fn with_end(&self, Slot { project, session, agent, call, .. }: &Slot, end: &str) -> PathBuf {
        self.folder.join([project, session, agent, call, end].join("."))
    }
}
