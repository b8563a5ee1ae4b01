//! `denywins.lock`: the digest of each component that a config's policies may run.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::{Deserialize, Deserializer, Serialize};

use super::{Document, Instance, LOCK_NAME, Layer};
use crate::fault::Fault;
use crate::{storage, text};

const VERSION: i64 = 1;
const HEADER: &str = "# Written by denywins. Keep it in version control, beside denywins.toml.\n";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: Option<i64>,
    /// By the name of the instance.
    #[serde(default)]
    pub policy: BTreeMap<String, Pin>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    #[serde(rename = "use")]
    pub source: String,
    #[serde(deserialize_with = "checked_digest")]
    pub digest: String,
    // The rest is for people, and for `update` to compare with. The hook believes none of it.
    pub version: Option<String>,
    #[serde(default)]
    pub capabilities: Vec<String>,
    /// Fingerprints of the keys that had vetted it.
    #[serde(default)]
    pub signers: Vec<String>,
}

/// `sha256:` and 64 hex digits, in lower case.
pub fn parse_digest(typed: &str) -> Result<String, String> {
    let digest = typed.trim().to_ascii_lowercase();
    match digest.strip_prefix("sha256:") {
        Some(hex) if hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()) => Ok(digest),
        _ => Err(format!("`{}` is not a digest, which is `sha256:` and 64 hex digits", text::line(typed, 100))),
    }
}

fn checked_digest<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    parse_digest(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

pub fn file_of(layer: &Layer) -> PathBuf {
    layer.folder().join(LOCK_NAME)
}

impl Lock {
    /// The layer's lock, parsed once for as long as its file stays the same.
    pub fn of(layer: &Layer) -> Result<Rc<Self>, Fault> {
        thread_local! {
            static PARSED: RefCell<HashMap<(PathBuf, String), Rc<Lock>>> = RefCell::default();
        }
        let file = file_of(layer);
        if let Some(copy) = &layer.document.stand_in {
            return Document::new(&file, copy.lock.as_deref().unwrap_or_default())
                .parse_versioned(VERSION)
                .map(Rc::new);
        }
        let stamp = file.metadata().as_ref().map(storage::stamp).unwrap_or_default();
        let key = (file, stamp);
        PARSED.with_borrow_mut(|parsed| match parsed.get(&key) {
            Some(lock) => Ok(lock.clone()),
            None => Self::read(&key.0).map(|lock| parsed.entry(key).or_insert(Rc::new(lock)).clone()),
        })
    }

    /// A missing file pins nothing.
    pub fn read(file: &Path) -> Result<Self, Fault> {
        let Some(document) = Document::read(file)? else { return Ok(Self::default()) };
        document.parse_versioned(VERSION).map_err(|fault| {
            let help = format!("{}; or delete the lock, and pin each policy again with `denywins update`", fault.help);
            Fault { help, ..fault }
        })
    }

    /// The instance's own pin, else that of another with the same source, so that a table can be
    /// renamed or copied.
    pub fn pin_of(&self, instance: &Instance) -> Option<&Pin> {
        let own = self.policy.get(&instance.name);
        own.into_iter().chain(self.policy.values()).find(|pin| is_same_source(&pin.source, instance.uses()))
    }

    pub fn to_text(&self) -> Result<String, toml::ser::Error> {
        Ok(format!("{HEADER}{}", toml::to_string(&Self { version: Some(VERSION), ..self.clone() })?))
    }
}

fn is_same_source(one: &str, other: &str) -> bool {
    one.replace('\\', "/").trim_start_matches("./") == other.replace('\\', "/").trim_start_matches("./")
}
