//! The layers of `denywins.toml`, read as typed and checked once.

pub mod allowance;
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
pub mod statement;
pub mod trust;
pub mod vetting;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

pub use branches::Branches;
pub use document::Document;
pub use exception::Exception;
pub use instance::{GrantedCommand, Grants, Instance, MAX_RUN_TIME, SELF_PROTECT, Source};
use vetting::Vetting;

use crate::fault::Fault;
use crate::paths::{AbsPath, Anchor};
use crate::site::Site;
use crate::storage;

pub use crate::site::CONFIG_NAME;

pub const LOCK_NAME: &str = "denywins.lock";

/// From the outermost inward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LayerKind {
    /// Holds self-protect, and has no file.
    BuiltIn,
    System,
    User,
    Project,
}

/// One config file.
pub struct Layer {
    pub kind: LayerKind,
    pub document: Document,
    /// Where the layer's path patterns start.
    pub anchor: Rc<Anchor>,
    /// Whether it may have come with a clone.
    pub needs_trust: bool,
    vetting: Vetting,
}

/// A place where a config file would apply if it existed.
pub struct Slot {
    pub kind: LayerKind,
    pub file: PathBuf,
    pub anchor: Rc<Anchor>,
}

pub struct Config {
    /// System, user, then projects from the outermost inward.
    pub layers: Vec<Rc<Layer>>,
    /// In the order of their layers, and self-protect last.
    pub instances: Vec<Instance>,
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
    /// The folder that holds the file, its lock and its relative components.
    pub fn folder(&self) -> &Path {
        self.document.file.parent().unwrap_or(Path::new("."))
    }
}

impl Slot {
    /// A layer of the project at `anchor`, with one policy that a person wants to try.
    pub fn trial(source: &str, anchor: &Rc<Anchor>) -> (Self, Document) {
        let document = Document::trial(source);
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
        let mut config = Self { layers: Vec::new(), instances: Vec::new() };
        for (Slot { kind, anchor, .. }, document) in documents {
            let file = document.parse()?;
            let vetting = Vetting::new(file.vetting.unwrap_or_default(), &document)?;
            let is_doubted =
                site.folders.doubted_config.as_deref().is_some_and(|doubted| Some(doubted) == document.file.parent());
            let needs_trust = kind == LayerKind::Project || is_doubted;
            let layer = Rc::new(Layer { kind, document, anchor, needs_trust, vetting });
            for (name, table) in file.policy {
                config.instances.push(Instance::new(name, table, layer.clone())?);
            }
            config.layers.push(layer);
        }
        config.instances.push(Instance::self_protect(config.project(site).clone()));
        Ok(config)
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
