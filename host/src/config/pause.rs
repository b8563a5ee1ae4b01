//! Policies that a person has switched off for a while.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Instance, deadline};
use crate::fault::Fault;
use crate::paths::AbsPath;
use crate::site::{Site, no_home};
use crate::storage::Record;

pub const MAX_PAUSE: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    /// It holds for clients started in this folder or below it.
    pub project: AbsPath,
    /// `None` for every policy that can be paused.
    pub policy: Option<String>,
    /// Seconds since 1970.
    pub until: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Pauses {
    pauses: Vec<Pause>,
}

impl Record for Pauses {
    const VERSION: u64 = 1;
}

impl Pause {
    pub fn new(site: &Site, project: &AbsPath, policy: Option<String>, length: Duration) -> Self {
        Self { project: site.disk.real(project), policy, until: deadline::after(length) }
    }

    pub fn covers(&self, instance: &Instance) -> bool {
        instance.is_the_users() && self.policy.as_ref().is_none_or(|name| *name == instance.name)
    }

    pub fn time_left(&self) -> String {
        deadline::time_left(self.until)
    }

    fn has_ended(&self) -> bool {
        deadline::has_passed(self.until, MAX_PAUSE)
    }

    fn holds_at(&self, site: &Site) -> bool {
        !self.has_ended() && site.disk.real(&site.directory).is_within(&self.project, site.disk.style)
    }
}

/// A file that cannot be read pauses nothing.
pub fn in_force(site: &Site) -> Vec<Pause> {
    let stored = file(site).and_then(|file| Pauses::load(&file).ok()).unwrap_or_default();
    stored.pauses.into_iter().filter(|pause| pause.holds_at(site)).collect()
}

pub fn begin(site: &Site, pauses: &[Pause]) -> Result<(), Fault> {
    Pauses::update(&file(site).ok_or_else(no_home)?, |stored| {
        let replaced =
            |old: &Pause| pauses.iter().any(|new| (&new.project, &new.policy) == (&old.project, &old.policy));
        stored.pauses.retain(|old| !old.has_ended() && !replaced(old));
        stored.pauses.extend_from_slice(pauses);
    })
}

/// Ends the pauses in force at `site`, and says whether there were any.
pub fn end(site: &Site) -> Result<bool, Fault> {
    Pauses::update(&file(site).ok_or_else(no_home)?, |stored| {
        stored.pauses.extract_if(.., |pause| pause.holds_at(site)).count() > 0
    })
}

fn file(site: &Site) -> Option<PathBuf> {
    Some(site.folders.state.as_ref()?.join("pauses.json"))
}
