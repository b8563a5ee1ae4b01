//! The layers of `denywins.toml`, read as typed and checked once.

pub mod allowance;
pub mod baseline;
mod branches;
mod deadline;
mod document;
mod exception;
pub mod format;
mod instance;
pub mod kept;
pub mod lock;
pub mod mistake;
pub mod pause;
pub mod pins;
mod requirement;
mod source;
pub mod statement;
pub mod trust;
pub mod vetting;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

pub use baseline::Baseline;
pub use branches::Branches;
pub use document::{Document, MAX_CONFIG_BYTES};
pub use exception::Exception;
pub use instance::{GrantedCommand, Grants, Instance, MAX_RUN_TIME, SELF_PROTECT};
use pins::Part;
pub use source::{Origin, Source, is_baseline_file};
use vetting::Vetting;

use crate::fault::Fault;
use crate::paths::{AbsPath, Anchor};
use crate::site::Site;
use crate::storage;

pub use crate::site::CONFIG_NAME;

pub const LOCK_NAME: &str = "denywins.lock";
pub const TESTS_NAME: &str = "denywins.test.toml";

/// From the outermost inward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LayerKind {
    /// Holds self-protect, and has no file.
    BuiltIn,
    System,
    User,
    Project,
}

/// One config file, or one baseline.
pub struct Layer {
    /// A baseline has that of the file that extends it.
    pub kind: LayerKind,
    pub document: Document,
    /// Where the layer's path patterns start.
    pub anchor: Rc<Anchor>,
    /// Whether it is a baseline, or may have come with a clone.
    pub needs_trust: bool,
    pub baseline: Option<Rc<Baseline>>,
    vetting: Vetting,
    /// A baseline's own, and those of the files within it. A config's are in its lock.
    pins: lock::Pins,
}

/// A place where a config file would apply if it existed.
pub struct Slot {
    pub kind: LayerKind,
    pub file: PathBuf,
    pub anchor: Rc<Anchor>,
}

#[derive(Default)]
pub struct Config {
    /// System, user, then projects from the outermost inward, each after its baselines.
    pub layers: Vec<Rc<Layer>>,
    /// In the order of their layers, and self-protect last.
    pub instances: Vec<Instance>,
    /// Each entry of an `extends`, loaded or not, before those that it extends.
    pub baselines: Vec<Rc<Baseline>>,
}

impl LayerKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::BuiltIn => "built-in",
            Self::System => "system",
            Self::User => "user",
            Self::Project => "project",
        }
    }

    /// What makes `add`, `update` and `remove` work on this kind of layer, with a space in front.
    pub fn flag(self) -> &'static str {
        match self {
            Self::System => " --system",
            Self::User => " --user",
            Self::Project | Self::BuiltIn => "",
        }
    }
}

impl Layer {
    fn new(kind: LayerKind, document: Document, anchor: &Rc<Anchor>) -> Self {
        let (needs_trust, baseline, vetting, pins) = Default::default();
        Self { kind, document, anchor: anchor.clone(), needs_trust, baseline, vetting, pins }
    }

    /// The folder that holds the file, its lock and its relative components.
    pub fn folder(&self) -> &Path {
        self.document.file.parent().unwrap_or(Path::new("."))
    }
}

impl Slot {
    /// A layer of the project at `anchor`, such as a trial.
    pub fn in_project(document: Document, anchor: &Rc<Anchor>) -> (Self, Document) {
        (Self { kind: LayerKind::Project, file: document.file.clone(), anchor: anchor.clone() }, document)
    }
}

/// A length of time as people type it, in a config or on the command line.
pub fn parse_duration(typed: &str) -> Option<Duration> {
    // To humantime, `15M` would be months.
    humantime::parse_duration(&typed.to_lowercase()).ok()
}

/// System, user, then each folder from the top down to the client's.
pub fn slots(site: &Site) -> Vec<Slot> {
    let users = site.folders.configs().map(|folder| (LayerKind::User, folder));
    let mut slots: Vec<Slot> = (std::iter::once((LayerKind::System, &site.folders.system)).chain(users))
        .map(|(kind, folder)| Slot { kind, file: folder.join(CONFIG_NAME), anchor: site.root.clone() })
        .collect();
    let upward: Vec<(&Path, AbsPath)> = site.local.ancestors().zip(site.directory.ancestors()).collect();
    for (local, folder) in upward.into_iter().rev() {
        let file = local.join(CONFIG_NAME);
        if slots.iter().all(|slot| slot.file != file) {
            let anchor = if folder == site.root.folder {
                site.root.clone()
            } else {
                Rc::new(Anchor::new(site.disk.clone(), folder))
            };
            slots.push(Slot { kind: LayerKind::Project, file, anchor });
        }
    }
    slots
}

/// Holds other denywins commands off a config, and the settings beside it, until the result is dropped.
pub fn take_turn(site: &Site, file: &Path) -> Option<File> {
    let name = storage::name_for(file.as_os_str().as_encoded_bytes());
    storage::lock(&site.folders.cache.as_ref()?.join("edits").join(name)).ok()
}

impl Config {
    /// Every layer that applies at `site`. Having none is a fault: the hook would guard nothing.
    pub fn load(site: &Site) -> Result<Self, Fault> {
        let config = Self::load_any(site)?;
        if config.layers.is_empty() {
            return Err(Fault::new(
                format!(
                    "there is no {CONFIG_NAME} in {} or above it, nor in the user's or the system's config",
                    site.directory
                ),
                "if git took it away, bring it back from your own terminal. Otherwise run `denywins init` to write one, or `denywins uninstall` to remove the hook",
            ));
        }
        Ok(config)
    }

    /// Like [`Config::load`], but there may be no layers.
    pub fn load_any(site: &Site) -> Result<Self, Fault> {
        Self::load_with(site, |slot| kept::read(site, slot))
    }

    /// The layers for which `read` gives a text.
    pub fn load_with(site: &Site, read: impl Fn(&Slot) -> Result<Option<Document>, Fault>) -> Result<Self, Fault> {
        let mut found = Vec::new();
        for slot in slots(site) {
            found.extend(read(&slot)?.map(|document| (slot, document)));
        }
        Self::from_documents(site, found)
    }

    /// A config from texts that need not be on disk, such as an edit that is not yet saved.
    pub fn from_documents(site: &Site, documents: Vec<(Slot, Document)>) -> Result<Self, Fault> {
        let mut config = Self::default();
        for (Slot { kind, anchor, .. }, document) in documents {
            let is_doubted =
                site.folders.doubted_config.as_deref().is_some_and(|doubted| Some(doubted) == document.file.parent());
            let needs_trust = kind == LayerKind::Project || is_doubted;
            config.add_layer(site, Layer { needs_trust, ..Layer::new(kind, document, &anchor) })?;
        }
        config.refuse_baselines(site);
        config.instances.push(Instance::self_protect(config.project(site).clone()));
        Ok(config)
    }

    fn add_layer(&mut self, site: &Site, mut layer: Layer) -> Result<(), Fault> {
        let file = layer.document.parse()?;
        layer.vetting = Vetting::new(file.vetting.unwrap_or_default(), &layer.document)?;
        for (source, typed) in file.pins.into_iter().flatten() {
            let digest = match layer.baseline {
                Some(_) => lock::parse_digest(&typed).map_err(|problem| Fault::new(problem, "correct that line")),
                None => Err(Fault::new("only a baseline has [pins]", "remove the table, and run `denywins update`")),
            };
            let digest = digest.map_err(|fault| fault.at(layer.document.place(&["pins", &source])))?;
            layer.pins.insert(source, digest);
        }
        let layer = Rc::new(layer);
        self.extend(site, &layer, &file.extends)?;
        for (name, table) in file.policy {
            self.refuse_override(&layer, &name, &table)?;
            self.instances.push(Instance::new(name, table, layer.clone())?);
        }
        self.layers.push(layer);
        Ok(())
    }

    /// The layers that are not baselines.
    pub fn files(&self) -> impl DoubleEndedIterator<Item = &Rc<Layer>> {
        self.layers.iter().filter(|layer| layer.baseline.is_none())
    }

    /// Every baseline and every component that is not bundled.
    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        let components = self.instances.iter().filter(|instance| instance.stands_for.is_none()).map(Instance::part);
        let all = self.baselines.iter().map(|baseline| baseline.part()).chain(components);
        all.filter(|part| !matches!(part.source, Source::Bundled(_)))
    }

    pub fn layers_above(&self, layer: &Layer) -> &[Rc<Layer>] {
        let own = self.layers.iter().position(|known| std::ptr::eq(&**known, layer));
        &self.layers[..own.unwrap_or(self.layers.len())]
    }

    /// Whether self-protect is all that there is.
    pub fn has_no_policy(&self) -> bool {
        self.instances.iter().all(|instance| instance.layer.kind == LayerKind::BuiltIn)
    }

    /// The innermost project with a config, else the site's root.
    pub fn project<'a>(&'a self, site: &'a Site) -> &'a Rc<Anchor> {
        self.layers.last().map_or(&site.root, |layer| &layer.anchor)
    }
}
