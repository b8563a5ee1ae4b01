//! Which version of each client last passed a live proof, in each project.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::fault::Fault;
use crate::journal::Scope;
use crate::site::{Site, no_home};
use crate::storage::Record;

#[derive(Default, Serialize, Deserialize)]
struct LiveProofs {
    projects: BTreeMap<String, BTreeMap<String, String>>,
}

impl Record for LiveProofs {
    const VERSION: u64 = 1;
}

/// The version that `client` had when `prove --live` last passed in this project.
pub fn last_live_proof(site: &Site, client: &str) -> Option<String> {
    LiveProofs::load(&file(site)?).ok()?.projects.remove(Scope::of(site).folder.as_str())?.remove(client)
}

pub fn remember_live_proof(site: &Site, client: &str, version: &str) -> Result<(), Fault> {
    LiveProofs::update(&file(site).ok_or_else(no_home)?, |proofs| {
        let clients = proofs.projects.entry(Scope::of(site).folder.to_string()).or_default();
        clients.insert(client.to_owned(), version.to_owned());
    })
}

fn file(site: &Site) -> Option<PathBuf> {
    Some(site.folders.state.as_ref()?.join("live-proofs.json"))
}
