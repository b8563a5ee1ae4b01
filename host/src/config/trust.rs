//! Which of a project's grants a person has agreed to.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Instance;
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

impl TrustStore {
    pub fn open(site: &Site) -> Result<Self, Fault> {
        file(site).map_or_else(|| Ok(Self::default()), |file| Self::load(&file))
    }

    pub fn trusts(&self, instance: &Instance, component: &Component) -> bool {
        let trusted = self.configs.get(&config_key(instance)).and_then(|instances| instances.get(&instance.name));
        trusted == Some(&fingerprint(instance, component))
    }

    pub fn add(site: &Site, trusted: &[(&Instance, &Component)]) -> Result<(), Fault> {
        Self::update(&file(site).ok_or_else(no_home)?, |store| {
            for (instance, component) in trusted {
                let instances = store.configs.entry(config_key(instance)).or_default();
                instances.insert(instance.name.clone(), fingerprint(instance, component));
            }
        })
    }
}

fn file(site: &Site) -> Option<PathBuf> {
    Some(site.folders.data.as_ref()?.join("trust.json"))
}

/// The folder is resolved and the file is not: a symlink to a trusted config would otherwise run
/// its commands in another project.
fn config_key(instance: &Instance) -> String {
    let folder = instance.layer.folder();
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
