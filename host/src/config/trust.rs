//! Which grants of projects and baselines a person has agreed to.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::baseline::{WITHIN, series_of};
use super::{Baseline, Instance};
use crate::component::{self, Component};
use crate::fault::Fault;
use crate::site::{Site, no_home};
use crate::storage::Record;

#[derive(Default, Serialize, Deserialize)]
pub struct TrustStore {
    /// For each config file, the fingerprint of each trusted instance.
    configs: BTreeMap<String, BTreeMap<String, String>>,
}

impl Record for TrustStore {
    const VERSION: u64 = 1;
}

/// Whether the instance has grants that are void until a person trusts them.
pub fn is_needed_by(instance: &Instance) -> bool {
    instance.layer.needs_trust && !instance.grants.is_empty()
}

/// What the user has trusted, and what an administrator has for everyone.
pub struct Trusted([TrustStore; 2]);

impl Trusted {
    /// A store that cannot be read trusts nothing, and `denywins trust` says what is wrong with it.
    pub fn at(site: &Site) -> Self {
        Self([TrustStore::open(site), TrustStore::load(&system_file(site))].map(Result::unwrap_or_default))
    }

    pub fn includes(&self, instance: &Instance, component: &Component) -> bool {
        self.0.iter().any(|store| store.trusts(instance, component))
    }
}

impl TrustStore {
    pub fn open(site: &Site) -> Result<Self, Fault> {
        file(site).map_or_else(|| Ok(Self::default()), |file| Self::load(&file))
    }

    pub fn trusts(&self, instance: &Instance, component: &Component) -> bool {
        let trusted = self.configs.get(&config_key(instance)).and_then(|instances| instances.get(&key(instance)));
        trusted == Some(&fingerprint(instance, component))
    }

    pub fn add(site: &Site, trusted: &[(&Instance, &Component)]) -> Result<(), Fault> {
        Self::update(&file(site).ok_or_else(no_home)?, |store| store.insert(trusted))
    }

    pub fn insert(&mut self, trusted: &[(&Instance, &Component)]) {
        for (instance, component) in trusted {
            let instances = self.configs.entry(config_key(instance)).or_default();
            instances.insert(key(instance), fingerprint(instance, component));
        }
    }
}

pub fn system_file(site: &Site) -> PathBuf {
    site.folders.system.join("trust.json")
}

/// A baseline's rule may have the name of another's, or of one in the config itself.
fn key(instance: &Instance) -> String {
    let within = |key: String, baseline: &Rc<Baseline>| format!("{}{WITHIN}{key}", series_of(&baseline.uses));
    instance.layer.baselines().fold(instance.name.clone(), within)
}

fn file(site: &Site) -> Option<PathBuf> {
    Some(site.folders.data.as_ref()?.join("trust.json"))
}

/// The folder is resolved and the file is not: a symlink to a trusted config would otherwise run
/// its commands in another project.
fn config_key(instance: &Instance) -> String {
    let folder = instance.layer.root().folder();
    folder.canonicalize().as_deref().unwrap_or(folder).join(super::CONFIG_NAME).to_string_lossy().into_owned()
}

/// Covers the table's meaning and the component, but not layout, comments or a bundled
/// component's version.
fn fingerprint(instance: &Instance, component: &Component) -> String {
    let mut table = json!(instance.table);
    // Leaving defaults out keeps stored fingerprints valid when the format gains a key.
    let defaults = json!(super::format::Policy::default());
    drop_defaults(&mut table, &defaults);
    table.sort_all_objects();
    let code = if component.is_bundled() { instance.uses() } else { &component.digest };
    component::digest(format!("{code}\n{table}").as_bytes())
}

fn drop_defaults(value: &mut Value, defaults: &Value) {
    if let Value::Object(members) = value {
        members.retain(|key, member| {
            let Some(default) = defaults.get(key) else { return true };
            let differs = member != default;
            drop_defaults(member, default);
            differs
        });
    }
}
