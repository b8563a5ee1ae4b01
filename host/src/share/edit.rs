//! A change to one layer's config and lock.

use std::fs::File;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};

use super::config_text;
use super::transaction::Transaction;
use crate::config::baseline::series_of;
use crate::config::lock::{self, Lock, Pin, is_same_source};
use crate::config::{self, Baseline, Config, Document, Instance, Layer, LayerKind, Slot, Source, kept};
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

/// The same, with edits that are not yet saved.
pub fn config_with(site: &Site, kind: LayerKind, edited: &[Document]) -> Result<Config> {
    let read = |slot: &Slot| match edited.iter().find(|document| document.file == slot.file) {
        _ if slot.kind > kind => Ok(None),
        Some(document) => Ok(Some(document.clone())),
        None => kept::read(site, slot),
    };
    Ok(Config::load_with(site, read)?)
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
    let layer = config.files().find(|layer| layer.document.file == *file).cloned().ok_or_else(no_home)?;
    Ok((config, layer))
}

/// The policies and baselines that the config files of one kind name themselves.
#[derive(Default)]
pub struct Entries<'a> {
    pub policies: Vec<&'a Instance>,
    pub baselines: Vec<&'a Rc<Baseline>>,
}

pub fn entries(config: &Config, kind: LayerKind) -> Entries<'_> {
    let is_own = |layer: &Layer| layer.kind == kind && layer.baseline.is_none();
    Entries {
        policies: config.instances.iter().filter(|one| is_own(&one.layer) && one.stands_for.is_none()).collect(),
        baselines: config.baselines.iter().filter(|baseline| is_own(&baseline.extender)).collect(),
    }
}

/// Whether a person means this baseline, by its name or its source.
pub fn is_named(baseline: &Baseline, typed: &str) -> bool {
    let is_its_file = |file: &Path| std::path::absolute(typed).is_ok_and(|typed| typed == file);
    [&baseline.name, &baseline.uses, series_of(&baseline.uses)].iter().any(|name| is_same_source(name, typed))
        || baseline.source.file().is_some_and(is_its_file)
}

/// The innermost policy of that name in a layer of `kind`, and the baselines of that name. There is at least one.
pub fn find<'a>(site: &Site, config: &'a Config, kind: LayerKind, name: &str) -> Result<Entries<'a>> {
    let own = entries(config, kind);
    let found = Entries {
        policies: own.policies.iter().copied().rfind(|instance| instance.name == name).into_iter().collect(),
        baselines: own.baselines.iter().copied().filter(|baseline| is_named(baseline, name)).collect(),
    };
    if !found.policies.is_empty() || !found.baselines.is_empty() {
        return Ok(found);
    }
    let everywhere = Config::load_any(site).unwrap_or_default();
    let policies = everywhere.instances.iter().filter(|instance| instance.name == name).map(|instance| &instance.layer);
    let baselines = everywhere.baselines.iter().filter(|baseline| is_named(baseline, name));
    let holder = policies.chain(baselines.map(|baseline| &baseline.extender)).next_back();
    if let Some((layer, outermost)) = holder.and_then(|layer| Some((layer, layer.baselines().last()?))) {
        let whole = format!("{}{}", outermost.name, layer.kind.flag());
        bail!(
            "`{}` comes from the baseline {}, and only its owner can change that\nhelp: ask them for an exception. `denywins update {whole}` takes their newest version, and `denywins remove {whole}` drops all of it",
            text::line(name, 100),
            outermost.label()
        );
    }
    let names = own.policies.iter().map(|instance| &instance.name).chain(own.baselines.iter().map(|one| &one.name));
    let help = match (holder.map(|layer| layer.kind), text::closest(name, names.map(String::as_str))) {
        (Some(LayerKind::BuiltIn), _) => format!("{name} is always on"),
        (Some(LayerKind::Project), _) => "it is the project's: leave out --user and --system".to_owned(),
        (Some(other), _) => format!("it is in the {} config: pass{}", other.name(), other.flag()),
        (None, Some(meant)) => format!("did you mean `{meant}`?"),
        (None, None) => "`denywins list` shows the policies here".to_owned(),
    };
    bail!("the {} config has no policy or baseline `{}`\nhelp: {help}", kind.name(), text::line(name, 100))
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
            Self { layer: layer.clone(), old_text: text.clone(), text, lock: old_lock.clone(), old_lock, _turn: turn };
        edit.keep_pins_in_use(site)?;
        Ok(edit)
    }

    /// Each instance gets a pin of its own, and pins that nothing uses are dropped.
    fn keep_pins_in_use(&mut self, site: &Site) -> Result<()> {
        let (config, old) = (self.parsed(site)?, std::mem::take(&mut self.lock));
        let Entries { policies, baselines } = entries(&config, self.layer.kind);
        for instance in policies.iter().filter(|one| !matches!(one.source, Source::Bundled(_))) {
            self.lock
                .policy
                .extend(old.earlier_pin_of(&instance.part()).map(|pin| (instance.name.clone(), pin.clone())));
        }
        let used = Vec::from_iter(baselines.iter().filter_map(|baseline| old.earlier_pin_of(&baseline.part())));
        self.lock.baseline = old.baseline.iter().filter(|pin| used.contains(pin)).cloned().collect();
        Ok(())
    }

    /// The config and its lock, as edited so far.
    pub fn document(&self) -> Result<Document> {
        Ok(Document { lock: Some(self.lock.to_text()?), ..Document::new(&self.layer.document.file, &self.text) })
    }

    /// This layer alone, as edited so far.
    pub fn parsed(&self, site: &Site) -> Result<Config> {
        let Layer { kind, document: Document { file, .. }, anchor, .. } = &*self.layer;
        let slot = Slot { kind: *kind, file: file.clone(), anchor: anchor.clone() };
        Ok(Config::from_documents(site, vec![(slot, self.document()?)])?)
    }

    pub fn add(&mut self, site: &Site, name: &str, table: toml_edit::Table) -> Result<()> {
        let file = self.layer.document.file.display();
        let is_free =
            self.parsed(site)?.instances.iter().all(|instance| instance.name != name || instance.baseline().is_some());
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

    /// Pins a baseline in place of `old`, and puts it in `extends` if it is not there.
    pub fn extend(&mut self, old: Option<&Pin>, pin: Pin) -> Result<()> {
        let extends = self.document()?.parse()?.extends;
        let is_extended = |source: &str| extends.iter().any(|typed| is_same_source(typed.trim(), source));
        if !is_extended(&pin.source) {
            let file = self.layer.document.file.display();
            self.text = config_text::with_baseline(&self.text, &pin.source).with_context(|| file.to_string())?;
        }
        // Another entry may still have the old tag.
        let is_replaced = |known: &Pin| {
            is_same_source(&known.source, &pin.source) || Some(known) == old && !is_extended(&known.source)
        };
        let position = self.lock.baseline.iter().position(is_replaced).unwrap_or(self.lock.baseline.len());
        self.lock.baseline.retain(|known| !is_replaced(known));
        self.lock.baseline.insert(position, pin);
        Ok(())
    }

    pub fn remove_baseline(&mut self, site: &Site, baseline: &Baseline) -> Result<()> {
        let file = self.layer.document.file.display();
        self.text = config_text::without_baseline(&self.text, &baseline.uses).with_context(|| file.to_string())?;
        self.keep_pins_in_use(site)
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
        if self.lock.has_same_pins(&self.old_lock) {
            Ok(())
        } else if self.lock.has_same_pins(&Lock::default()) && !storage::has_other_names(&file) {
            transaction.delete(&file)
        } else {
            let old = Document::read(&file)?.unwrap_or_default().text;
            transaction.write(&file, config_text::with_line_endings_of(&old, &self.lock.to_text()?).as_bytes())
        }
    }
}
