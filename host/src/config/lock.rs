//! `denywins.lock`: the digest of each baseline that a config extends, and of each component that it may run.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::{Deserialize, Deserializer, Serialize};

use super::baseline::series_of;
use super::pins::{Form, Part};
use super::{Document, LOCK_NAME, Layer};
use crate::fault::Fault;
use crate::{storage, text};

const VERSION: i64 = 1;
const HEADER: &str = "# Written by denywins. Keep it in version control, beside denywins.toml.\n";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: Option<i64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub baseline: Vec<Pin>,
    /// By the name of the instance.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub policy: BTreeMap<String, Pin>,
}

/// Digests by source.
pub type Pins = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    #[serde(rename = "use")]
    pub source: String,
    #[serde(deserialize_with = "checked_digest")]
    pub digest: String,
    /// For a baseline that is a file, what it names. Its digest covers these.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pins: Pins,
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
        if let Some(text) = &layer.document.lock {
            return Document::new(&file, text).parse_versioned(VERSION).map(Rc::new);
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
    pub fn pin_of(&self, part: &Part) -> Option<&Pin> {
        let is_its_own = |pin: &&Pin| is_same_source(&pin.source, part.uses);
        match part.form {
            Form::Baseline => self.baseline.iter().find(is_its_own),
            Form::Component => self.policy.get(part.name).into_iter().chain(self.policy.values()).find(is_its_own),
        }
    }

    /// The pin to compare an update with. After the source is changed to another tag, that is still the old one.
    pub fn earlier_pin_of(&self, part: &Part) -> Option<&Pin> {
        self.pin_of(part).or_else(|| match part.form {
            Form::Baseline => self.baseline.iter().find(|pin| series_of(&pin.source) == series_of(part.uses)),
            Form::Component => self.policy.get(part.name),
        })
    }

    pub fn of_baseline(pin: Pin) -> Self {
        Self { baseline: vec![pin], ..Self::default() }
    }

    pub fn has_same_pins(&self, other: &Self) -> bool {
        (&self.baseline, &self.policy) == (&other.baseline, &other.policy)
    }

    pub fn to_text(&self) -> Result<String, toml::ser::Error> {
        Ok(format!("{HEADER}{}", toml::to_string(&Self { version: Some(VERSION), ..self.clone() })?))
    }
}

pub fn is_same_source(one: &str, other: &str) -> bool {
    one.replace('\\', "/").trim_start_matches("./") == other.replace('\\', "/").trim_start_matches("./")
}
