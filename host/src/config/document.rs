//! A TOML file's text, and errors that point into it.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::json;
use toml::de::{DeTable, DeValue};

use super::kept::{self, StandIn};
use super::lock::{Lock, Pin};
use super::{format, mistake, requirement};
use crate::fault::Fault;
use crate::paths::Disk;
use crate::{storage, text};

pub const MAX_CONFIG_BYTES: u64 = 1 << 20;
/// In place of a file's path, which is always absolute.
const TRIAL: &str = "--policy";

#[derive(Clone, Debug, Default)]
pub struct Document {
    pub file: PathBuf,
    pub text: String,
    /// Set where git has taken the file away, and the text is that of its kept copy.
    pub stand_in: Option<StandIn>,
    /// The text of its lock, where that is not the file beside it.
    pub lock: Option<String>,
}

impl Document {
    pub fn new(file: &Path, text: &str) -> Self {
        Self { file: file.to_owned(), text: text.to_owned(), ..Self::default() }
    }

    pub fn from_bytes(file: &Path, bytes: Vec<u8>) -> Result<Self, Fault> {
        let text = String::from_utf8(bytes)
            .map_err(|_| Fault::new("it is not UTF-8", "save it as UTF-8").at(file.display()))?;
        Ok(Self { file: file.to_owned(), text, ..Self::default() })
    }

    /// `None` if there is no such file.
    pub fn read(file: &Path) -> Result<Option<Self>, Fault> {
        // A dangling symlink is a config that someone meant to apply.
        if file.symlink_metadata().is_err_and(|error| storage::is_absent(&error)) {
            return Ok(None);
        }
        Self::require(file).map(Some)
    }

    pub fn require(file: &Path) -> Result<Self, Fault> {
        let bytes = Disk::read(file, MAX_CONFIG_BYTES).map_err(|error| {
            Fault::new(format!("cannot read it: {error}"), "repair or remove the file").at(file.display())
        })?;
        Self::from_bytes(file, bytes)
    }

    /// A config of one policy that is named on the command line, to be tried with its default settings.
    pub fn trial(source: &str) -> Self {
        let name = source.rsplit(['/', '\\']).next().unwrap_or(source).split([':', '@']).next().unwrap_or(source);
        let text = format!("[policy.{}]\nuse = {}\n", json!(name.trim_end_matches(".wasm")), json!(source));
        Self::new(Path::new(TRIAL), &text)
    }

    /// A config of one baseline, to be tried as `pin` has it.
    pub fn trial_of_baseline(pin: &Pin) -> Self {
        let lock = Lock::of_baseline(pin.clone()).to_text().ok();
        Self { lock, ..Self::new(Path::new(TRIAL), &format!("extends = [{}]\n", json!(pin.source))) }
    }

    pub fn is_trial(&self) -> bool {
        self.file == Path::new(TRIAL)
    }

    pub fn parse(&self) -> Result<format::File, Fault> {
        self.parse_versioned(format::VERSION)
    }

    /// Reads a file whose `version` key, if present, may be at most `newest`.
    pub fn parse_versioned<T: DeserializeOwned>(&self, newest: i64) -> Result<T, Fault> {
        let table = DeTable::parse(&self.text).map_err(|error| self.explain(&error))?;
        // The versions come first, since a newer file's other keys would only mislead.
        let required = table.get_ref().get("requires").and_then(|value| match value.get_ref() {
            DeValue::Float(number) => Some(number.as_str()),
            other => other.as_str(),
        });
        required.map_or(Ok(()), requirement::check).map_err(|fault| fault.at(self.place(&["requires"])))?;
        if let Some(DeValue::Integer(version)) = table.get_ref().get("version").map(|value| value.get_ref()) {
            let fault = match version.as_str().parse::<i64>() {
                Ok(known) if (1..=newest).contains(&known) => None,
                Ok(..1) => {
                    Some(Fault::new(format!("there is no version {version}"), format!("write `version = {newest}`")))
                }
                _ => {
                    Some(Fault::new(format!("version {version} is newer than this denywins reads"), "upgrade denywins"))
                }
            };
            if let Some(fault) = fault {
                return Err(fault.at(self.place(&["version"])));
            }
        }
        T::deserialize(toml::Deserializer::from(table)).map_err(|error| self.explain(&error))
    }

    /// `file:line:column` of the deepest part of a key path that is in the file. A number picks an
    /// item of a list.
    pub fn place<T: AsRef<str>>(&self, keys: &[T]) -> String {
        let Ok(root) = DeTable::parse(&self.text) else { return self.file.display().to_string() };
        let root = DeValue::Table(root.into_inner());
        let (mut value, mut offset) = (&root, 0);
        for key in keys.iter().map(AsRef::as_ref) {
            let found = match value {
                DeValue::Table(table) => table.get_key_value(key).map(|(key, value)| (key.span(), value)),
                DeValue::Array(items) => {
                    key.parse().ok().and_then(|index: usize| items.get(index)).map(|item| (item.span(), item))
                }
                _ => None,
            };
            let Some((span, inner)) = found else { break };
            (value, offset) = (inner.get_ref(), span.start);
        }
        self.place_of(offset)
    }

    fn place_of(&self, offset: usize) -> String {
        if self.is_trial() {
            return TRIAL.to_owned();
        }
        let before = self.text.get(..offset).unwrap_or(&self.text).trim_start_matches('\u{FEFF}');
        let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
        let (file, line) = (self.file.display(), before.matches('\n').count() + 1);
        // A reference ends in a tag, which a further colon would seem to go on.
        if self.file.starts_with("oci://") { format!("{file}, line {line}") } else { format!("{file}:{line}:{column}") }
    }

    fn explain(&self, error: &toml::de::Error) -> Fault {
        let problem = mistake::reworded(&text::line(error.message().trim(), 400));
        let offset = error.span().map_or(0, |span| span.start);
        if kept::has_conflict_markers(&self.text) {
            let help = "resolve the conflict in your own editor, or undo the merge";
            return Fault::new("it has git's conflict markers", help).at(self.place_of(offset));
        }
        let line = self.text.get(..offset).and_then(|before| self.text.lines().nth(before.matches('\n').count()));
        let help = line.and_then(mistake::lookalike_in).or_else(|| mistake::fix(&problem));
        Fault::new(problem, help.as_deref().unwrap_or("correct that line")).at(self.place_of(offset))
    }
}
