//! Compares guarded paths before and after a call. It cannot tell who changed them, so it never undoes anything.

mod known;
mod scan;
mod snapshot;
mod store;

use std::path::PathBuf;
use std::rc::Rc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use self::known::Known;
pub use self::snapshot::{Change, ChangeKind, MAX_SCANNED};
use self::snapshot::{Ended, Snapshot};
pub use self::store::{Slot, Watches};
use super::{Guarded, Plan, Restraint, Store};
use crate::paths::{AbsPath, escape};
use crate::site::Site;
use crate::stakes::Doomed;
use crate::{storage, text};

/// All that is kept of a call until it has ended, so that no change of the config can come between.
#[derive(Serialize, Deserialize)]
pub struct Watch {
    /// Tells a second hook that it has the same call.
    pub event_id: Option<String>,
    /// The call's first unseen program and its agent, for a message.
    pub program: String,
    pub agent: String,
    /// Stands for the exact call, for `denywins allow`.
    pub fingerprint: Option<String>,
    pub duties: Vec<Duty>,
    /// Why no call of the session could be confined, if a policy wanted that.
    pub session_obstacle: Option<String>,
    began: SystemTime,
    /// Holds the uncommitted files, until it is known which of them changed.
    save: Option<String>,
    known: Vec<Known>,
    #[serde(skip)]
    uncommitted: Vec<Doomed>,
}

/// The paths of one policy.
#[derive(Serialize, Deserialize)]
pub struct Duty {
    /// `None` for the files of denywins itself.
    pub keeper: Option<Keeper>,
    /// Those that are read-only, for a message.
    confined: Vec<String>,
    sets: Vec<(Guarded, Snapshot)>,
}

/// The policy that guards them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Keeper {
    pub policy: String,
    pub config: PathBuf,
    pub layer: String,
    pub baseline: Option<String>,
    /// Where it is configured, for the user.
    pub whereabouts: String,
    pub instead: String,
    /// Why the call was watched, if it was to be confined.
    pub obstacle: Option<String>,
}

/// What came of a watch.
#[derive(Default)]
pub struct Findings {
    /// For each duty.
    pub changes: Vec<Vec<Change>>,
    /// Some paths held too many files to look at.
    pub is_partial: bool,
    /// The other agents that ran unseen programs meanwhile.
    pub others: Vec<String>,
    /// The save that holds the uncommitted work which has changed.
    pub save: Option<String>,
}

impl Duty {
    /// For a message. `None` if all are only watched.
    pub fn confined_paths(&self) -> Option<String> {
        (!self.confined.is_empty()).then(|| text::listed(&self.confined))
    }
}

impl Findings {
    pub fn has_changes(&self) -> bool {
        self.changes.iter().any(|changes| !changes.is_empty())
    }
}

impl Watch {
    pub fn new(program: String, agent: String, known: Vec<Known>) -> Self {
        let (event_id, fingerprint, duties, session_obstacle, save, uncommitted) = Default::default();
        let began = SystemTime::now();
        Self { event_id, program, agent, fingerprint, duties, session_obstacle, began, save, known, uncommitted }
    }

    pub fn add(&mut self, site: &Site, keeper: Keeper, restraints: &[Rc<Restraint>]) {
        let confined = restraints.iter().filter(|one| one.confines()).map(|one| one.guarded.shown()).collect();
        let take = |Restraint { guarded, regions, is_bypassed, .. }: &Restraint| {
            let held = regions.iter().filter(|_| !is_bypassed).map(|region| region.root.clone());
            let (snapshot, uncommitted) = Snapshot::take(guarded, held.collect(), &site.disk);
            self.uncommitted.extend(uncommitted);
            (guarded.clone(), snapshot)
        };
        let sets = restraints.iter().map(Rc::as_ref).map(take).collect();
        self.duties.push(Duty { keeper: Some(keeper), confined, sets });
    }

    pub fn add_own_files(&mut self, site: &Site, files: &[AbsPath]) {
        let patterns = files.iter().map(|file| escape(file.as_str())).collect();
        let guarded = Guarded { roots: vec![site.root.folder.clone()], patterns };
        let (snapshot, _) = Snapshot::take(&guarded, Vec::new(), &site.disk);
        self.duties.push(Duty { keeper: None, confined: Vec::new(), sets: vec![(guarded, snapshot)] });
    }

    /// Copies the uncommitted files. A failure stops nothing, since the call is not known to harm them.
    pub fn save_first(&mut self, site: &Site) {
        let Some(store) = Store::of(&site.folders).ok().filter(|_| !self.uncommitted.is_empty()) else { return };
        let plan = Plan::provisional(&self.program, &self.uncommitted);
        self.save =
            plan.carry_out(&store, &storage::new_id(), &site.project_at(&site.directory)).ok().map(|save| save.id);
    }

    pub fn is_confined(&self) -> bool {
        self.duties.iter().any(|duty| !duty.confined.is_empty())
    }

    /// `has_escaped` if the call was to be confined, and was not.
    pub fn compare(&self, site: &Site, has_escaped: bool) -> Findings {
        let (ended, mut findings) = (Ended { began: self.began, has_escaped }, Findings::default());
        let store = Store::of(&site.folders).ok();
        let save =
            store.as_ref().zip(self.save.as_ref()).and_then(|(store, id)| Some((store, store.find(id, "").ok()?)));
        for duty in &self.duties {
            let mut changes = Vec::new();
            for (guarded, snapshot) in &duty.sets {
                let (found, is_whole) = snapshot.changes(guarded, &site.disk, ended);
                changes.extend(found);
                findings.is_partial |= !is_whole;
            }
            changes.retain(|change| save.as_ref().is_none_or(|(store, save)| !store.has_as_it_is(save, &change.path)));
            known::leave_out(&self.known, &mut changes);
            findings.changes.push(changes);
        }
        for known in &self.known {
            if let Known::Program(agent) = known
                && !findings.others.contains(agent)
            {
                findings.others.push(agent.clone());
            }
        }
        findings
    }

    /// Keeps the copies of the files that have changed, and no others.
    pub fn settle_save(&self, site: &Site, findings: &mut Findings) {
        let Some((store, id)) = Store::of(&site.folders).ok().zip(self.save.clone()) else { return };
        let changed = findings.changes.iter().flatten().map(|change| &change.path).collect();
        findings.save = store.narrow(&id, &changed).unwrap_or(true).then_some(id);
    }
}
