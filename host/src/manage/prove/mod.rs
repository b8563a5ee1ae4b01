//! Shows that each guard fires, by sending it calls that it must stop.
//!
//! `plan` makes the checks, `registered` or `live` carries them out, and `evidence` says what the
//! results show. The hook reports each policy's own verdict to a `ledger`, in place of the journal.

mod evidence;
mod history;
mod ledger;
mod litter;
pub mod live;
pub mod mimic;
mod plan;
pub mod registered;
pub mod unseen;

pub use evidence::{Outcome, Row};
pub use history::{last_live_proof, remember_live_proof};
use serde::Serialize;

use crate::client::Client;
use crate::event::Agent;

/// What was shown for one client.
#[derive(Serialize)]
pub struct Proof {
    pub client: Client,
    /// Of the client that really ran.
    pub version: Option<String>,
    /// The settings files whose hooks were run.
    pub files: Vec<String>,
    /// Why the proof as a whole failed, and what to do about it.
    pub problem: Option<String>,
    /// What a person must still do before the client runs the hook. Nothing was tried then.
    pub step: Option<String>,
    /// Each identity that arrived from the real client.
    pub identities: Vec<Agent>,
    pub checks: Vec<Row>,
    pub notes: Vec<String>,
}

impl Proof {
    fn new(client: Client) -> Self {
        let (files, identities, checks, notes) = Default::default();
        Self { client, version: None, files, problem: None, step: None, identities, checks, notes }
    }

    /// Whether every rule was tried.
    pub fn is_complete(&self) -> bool {
        self.step.is_none() && self.checks.iter().all(|row| row.result != Outcome::Unproven)
    }

    pub fn has_failed(&self) -> bool {
        self.problem.is_some() || self.checks.iter().any(|row| row.result.is_failure())
    }
}
