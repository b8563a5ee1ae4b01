//! A change to one layer's config and lock.

use std::fs::File;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};

use super::config_text;
use super::transaction::Transaction;
use crate::config::lock::{self, Lock, Pin};
use crate::config::{self, Config, Document, Instance, Layer, LayerKind, Slot, Source, kept};
use crate::fault::Fault;
use crate::site::{Site, no_home};
use crate::{storage, text};

/// Starts a config that `add` creates.
const NEW_CONFIG: &str = "# The policies that judge each tool call. `denywins list` shows them.\n";

/// The layers of `kind` and those above them. A command for the user's or the system's config does
/// not depend on the project that it happens to run in.
pub fn config_down_to(site: &Site, kind: LayerKind) -> Result<Config> {
    load(site, kind, None)
}

/// Like [`config_down_to`], with the layer that a new policy belongs in, whose file may not exist yet.
pub fn config_to_add_to(site: &Site, kind: LayerKind) -> Result<(Config, Rc<Layer>)> {
    let slots: Vec<Slot> = config::slots(site).into_iter().filter(|slot| slot.kind == kind).collect();
    let root = slots.iter().rposition(|slot| slot.anchor.folder == site.root.folder).unwrap_or(0);
    // A config above a repository is not that repository's own.
    let outermost =
        if slots.get(root).is_some_and(|slot| slot.file.with_file_name(".git").exists()) { root } else { 0 };
    let innermost = slots[outermost..].iter().rfind(|slot| slot.file.exists());
    let file = &innermost.or(slots.get(root)).ok_or_else(no_home)?.file;
    let config = load(site, kind, Some(file))?;
    let layer = config.layers.iter().find(|layer| layer.document.file == *file).cloned().ok_or_else(no_home)?;
    Ok((config, layer))
}

/// The innermost instance of that name in a layer of `kind`.
pub fn find<'a>(site: &Site, config: &'a Config, kind: LayerKind, name: &str) -> Result<&'a Instance> {
    let own = || config.instances.iter().filter(|instance| instance.layer.kind == kind);
    if let Some(instance) = own().rfind(|instance| instance.name == name) {
        return Ok(instance);
    }
    let everywhere = Config::load_any(site).map(|config| config.instances).unwrap_or_default();
    let elsewhere = everywhere.iter().rfind(|instance| instance.name == name).map(|instance| instance.layer.kind);
    let help = match (elsewhere, text::closest(name, own().map(|instance| instance.name.as_str()))) {
        (Some(LayerKind::BuiltIn), _) => format!("{name} is always on"),
        (Some(LayerKind::Project), _) => "it is the project's: leave out --user and --system".to_owned(),
        (Some(other), _) => format!("it is in the {} config: pass{}", other.name(), other.flag()),
        (None, Some(meant)) => format!("did you mean `{meant}`?"),
        (None, None) => "`denywins list` shows the policies here".to_owned(),
    };
    bail!("the {} config has no policy `{}`\nhelp: {help}", kind.name(), text::line(name, 100))
}

/// The file that is `needed` counts as a new config if it does not exist.
fn load(site: &Site, kind: LayerKind, needed: Option<&Path>) -> Result<Config> {
    let read = |slot: &Slot| {
        let new = || Document::new(&slot.file, NEW_CONFIG);
        match kept::read(site, slot)? {
            // An edit would start from nothing, and take the place of the rules in force.
            Some(Document { stand_in: Some(copy), file, .. }) if slot.kind == kind => {
                Err(Fault::new(copy.situation(&file), copy.remedy()))
            }
            found => Ok(found.or_else(|| (needed == Some(&slot.file)).then(new))),
        }
    };
    Ok(Config::load_with(site, |slot| if slot.kind <= kind { read(slot) } else { Ok(None) })?)
}

/// Holds other denywins commands off the layer until it is dropped.
pub struct Edit {
    layer: Rc<Layer>,
    old_text: String,
    text: String,
    old_lock: Lock,
    lock: Lock,
    _turn: Option<File>,
}

impl Edit {
    /// Reads the files afresh, since they may have changed while a person was deciding.
    pub fn open(site: &Site, layer: &Rc<Layer>) -> Result<Self> {
        let file = &layer.document.file;
        let turn = config::take_turn(site, file);
        let text = Document::read(file)?.map_or_else(|| NEW_CONFIG.to_owned(), |document| document.text);
        let old_lock = Lock::read(&lock::file_of(layer))?;
        let mut edit =
            Self { layer: layer.clone(), old_text: text.clone(), text, old_lock, lock: Lock::default(), _turn: turn };
        // Each instance gets a pin of its own, and pins that none uses are dropped.
        for instance in edit.parsed(site)?.instances.iter().filter(|one| !matches!(one.source, Source::Bundled(_))) {
            if let Some(pin) = edit.old_lock.pin_of(instance).or(edit.old_lock.policy.get(&instance.name)) {
                edit.lock.policy.insert(instance.name.clone(), pin.clone());
            }
        }
        Ok(edit)
    }

    /// This layer alone, as edited so far.
    pub fn parsed(&self, site: &Site) -> Result<Config> {
        let Layer { kind, document: Document { file, .. }, anchor, .. } = &*self.layer;
        let slot = Slot { kind: *kind, file: file.clone(), anchor: anchor.clone() };
        Ok(Config::from_documents(site, vec![(slot, Document::new(file, &self.text))])?)
    }

    pub fn add(&mut self, site: &Site, name: &str, table: toml_edit::Table) -> Result<()> {
        let file = self.layer.document.file.display();
        let is_free = self.parsed(site)?.instances.iter().all(|instance| instance.name != name);
        ensure!(is_free, "there is a policy `{name}` already\nhelp: choose another name with --name");
        self.text = config_text::with_policy(&self.text, name, table).with_context(|| file.to_string())?;
        self.parsed(site).map(drop)
    }

    /// Adds tables to policies that are there already.
    pub fn append(&mut self, site: &Site, tables: &str) -> Result<()> {
        let file = self.layer.document.file.display();
        self.text = config_text::with_tables(&self.text, tables).with_context(|| file.to_string())?;
        self.parsed(site).map(drop)
    }

    pub fn remove(&mut self, name: &str) -> Result<()> {
        let file = self.layer.document.file.display();
        self.text = config_text::without_policy(&self.text, name).with_context(|| format!("{file}: {name}"))?;
        self.lock.policy.remove(name);
        Ok(())
    }

    pub fn pin(&mut self, name: &str, pin: Pin) {
        self.lock.policy.insert(name.to_owned(), pin);
    }

    /// Writes in an order that never leaves a table without its pin. A pin without a table is harmless.
    pub fn write(&self, transaction: &mut Transaction) -> Result<()> {
        if self.text.len() < self.old_text.len() {
            self.write_config(transaction)?;
            self.write_lock(transaction)
        } else {
            self.write_lock(transaction)?;
            self.write_config(transaction)
        }
    }

    fn write_config(&self, transaction: &mut Transaction) -> Result<()> {
        // Even a config without policies stays, since having none denies every call.
        if self.text == self.old_text {
            Ok(())
        } else {
            transaction.write(&self.layer.document.file, self.text.as_bytes())
        }
    }

    fn write_lock(&self, transaction: &mut Transaction) -> Result<()> {
        let file = lock::file_of(&self.layer);
        if self.lock.policy == self.old_lock.policy {
            Ok(())
        } else if self.lock.policy.is_empty() && !storage::has_other_names(&file) {
            transaction.delete(&file)
        } else {
            let old = Document::read(&file)?.unwrap_or_default().text;
            transaction.write(&file, config_text::with_line_endings_of(&old, &self.lock.to_text()?).as_bytes())
        }
    }
}
