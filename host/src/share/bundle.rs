//! A baseline with its tests and all that it names, from files or from registries.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::artifact::Artifact;
use super::reference::Reference;
use super::registry::{Pulled, Registry};
use super::staging::Staging;
use crate::component::Component;
use crate::config::baseline::{self, MAX_BASELINES, WITHIN};
use crate::config::lock::{Lock, Pin, Pins, is_same_source, parse_digest};
use crate::config::pins::Form;
use crate::config::{
    Baseline, CONFIG_NAME, Config, Document, LOCK_NAME, MAX_CONFIG_BYTES, Origin, Source, TESTS_NAME, is_baseline_file,
};
use crate::site::Site;
use crate::text;

const MAX_COMPONENTS: usize = 64;

/// What a source holds now.
pub enum Fetched {
    Component(Artifact),
    Baseline(Bundle),
}

pub struct Bundle {
    pub source: Source,
    pub artifact: Artifact,
    pub tests: Option<Document>,
    /// What a lock must hold besides the digest. A published baseline has them in its text.
    pins: Pins,
    pub pieces: Vec<Piece>,
}

/// A component or another baseline that a baseline leads to.
pub struct Piece {
    pub artifact: Artifact,
    /// It is one of the baseline's own files, and is published with it.
    pub is_carried: bool,
    pub is_from_registry: bool,
}

impl Fetched {
    /// `user` is the config that is to extend a baseline, or the reference that is to hold it. The baseline must not
    /// lead back there.
    pub fn of(source: &Source, config: &Config, user: Option<&Source>) -> Result<Self> {
        let pulled = match source {
            Source::File(path) if is_baseline_file(path) => None,
            Source::Registry(reference) => match Registry::open(reference)?.pull_with_statements(config)? {
                Pulled { artifact, .. } if artifact.form == Form::Component => return Ok(Self::Component(artifact)),
                pulled => Some(pulled),
            },
            _ => return Artifact::fetch(source, config).map(Self::Component),
        };
        let (artifact, tests) = pulled.map_or((None, None), |Pulled { artifact, tests }| (Some(artifact), tests));
        let user = user.map(identity_of).filter(|user| source.file().is_some() || *user != identity_of(source));
        let mut gathering = Gathering::new(config, user);
        let (artifact, pins) = gathering.baseline(&source.uses(), source, artifact, true)?;
        let tests = match (source, tests) {
            (Source::File(path), _) => tests_beside(path)?,
            (_, tests) => {
                let place = format!("{}{WITHIN}tests", source.uses());
                tests.map(|bytes| Document::from_bytes(Path::new(&place), bytes)).transpose()?
            }
        };
        Ok(Self::Baseline(Bundle { source: source.clone(), artifact, tests, pins, pieces: gathering.pieces }))
    }

    /// Its own, and those of all that it leads to.
    pub fn digests(&self) -> Vec<&str> {
        let artifacts = match self {
            Self::Component(artifact) => vec![artifact],
            Self::Baseline(bundle) => {
                [&bundle.artifact].into_iter().chain(bundle.pieces.iter().map(|piece| &piece.artifact)).collect()
            }
        };
        artifacts.iter().map(|artifact| artifact.component.digest.as_str()).collect()
    }
}

impl Bundle {
    pub fn fetch(source: &Source, config: &Config, user: Option<&Source>) -> Result<Self> {
        match Fetched::of(source, config, user)? {
            Fetched::Baseline(bundle) => Ok(bundle),
            Fetched::Component(_) => Err(Form::Component.mistaken().into()),
        }
    }

    /// The version that a pin names, from its registry.
    pub fn pinned(pin: &Pin, config: &Config) -> Result<Self> {
        let reference = pin.source.strip_prefix("oci://").context("it is a file")?;
        let (source, mut gathering) = (Source::Registry(reference.to_owned()), Gathering::new(config, None));
        let fetched = gathering.pull(Form::Baseline, reference, Some(&pin.digest))?;
        let (artifact, pins) = gathering.baseline(&pin.source, &source, Some(fetched), true)?;
        Ok(Self { source, artifact, tests: None, pins, pieces: gathering.pieces })
    }

    /// What a config has pinned, without the network. Its tests are not kept.
    pub fn installed(site: &Site, config: &Config, baseline: &Baseline) -> Result<Self> {
        let (artifact, pins) = (Artifact::installed(site, config, &baseline.part())?, baseline.part().pin()?.pins);
        Ok(Self { source: baseline.source.clone(), artifact, tests: None, pins, pieces: Vec::new() })
    }

    pub fn pin(&self, uses: &str) -> Pin {
        Pin { pins: self.pins.clone(), ..self.artifact.pin(uses) }
    }

    /// A config of this baseline alone, which loads at the staging's site.
    pub fn staged(&self, staging: &Staging) -> Result<Document> {
        self.for_the_store().try_for_each(|artifact| staging.put(artifact))?;
        Ok(Document::trial_of_baseline(&self.pin(&self.source.uses())))
    }

    /// What belongs in a store, itself last.
    pub fn for_the_store(&self) -> impl Iterator<Item = &Artifact> {
        let pieces = self.pieces.iter().filter(|piece| piece.is_from_registry).map(|piece| &piece.artifact);
        pieces.chain(self.source.file().is_none().then_some(&self.artifact))
    }
}

/// `NAME.test.toml`. In a folder without a config of its own, the usual name will do.
fn tests_beside(baseline: &Path) -> Result<Option<Document>> {
    let usual = Some(baseline.with_file_name(TESTS_NAME)).filter(|_| !baseline.with_file_name(CONFIG_NAME).exists());
    let file = [baseline.with_extension("test.toml")].into_iter().chain(usual).find(|file| file.exists());
    Ok(file.map(|file| Document::require(&file)).transpose()?)
}

/// The same for every spelling of a source.
fn identity_of(source: &Source) -> String {
    match source {
        Source::File(path) => path.canonicalize().unwrap_or_else(|_| path.clone()).to_string_lossy().into_owned(),
        Source::Registry(typed) => typed.parse().map_or_else(|_| typed.clone(), |found: Reference| found.to_string()),
        Source::Bundled(name) => (*name).to_owned(),
    }
}

struct Gathering<'a> {
    config: &'a Config,
    user: Option<String>,
    /// The baselines that lead to the one at hand, as each is named.
    chain: Vec<String>,
    identities: Vec<String>,
    pieces: Vec<Piece>,
}

impl<'a> Gathering<'a> {
    fn new(config: &'a Config, user: Option<String>) -> Self {
        Self { config, user, chain: Vec::new(), identities: Vec::new(), pieces: Vec::new() }
    }

    /// `fetched` is the baseline, unless it is a file. Gives it packed, with the pins that a lock needs for it.
    fn baseline(
        &mut self,
        uses: &str,
        source: &Source,
        fetched: Option<Artifact>,
        is_carried: bool,
    ) -> Result<(Artifact, Pins)> {
        self.enter(uses, source, fetched.as_ref())?;
        let document = match (&fetched, source.file()) {
            (Some(artifact), _) => Document::from_bytes(Path::new(uses), artifact.component.bytes()?.into_owned())?,
            (None, path) => Document::require(path.context("it is no file")?)?,
        };
        let file = document.parse()?;
        let origin = Origin { folder: document.file.parent().unwrap_or(Path::new("")), baseline: Some(source) };
        let is_packed = file.pins.is_some() || fetched.is_some();
        let (mut pins, mut seen) = (Pins::new(), HashSet::new());
        for (form, typed, named) in origin.sources_in(&document, &file)? {
            if !seen.insert(typed.clone()) {
                continue;
            }
            let pinned = match file.pins.as_ref().and_then(|pins| pins.get(&typed)) {
                Some(digest) => Some(parse_digest(digest).map_err(anyhow::Error::msg)?),
                None if is_packed => bail!(
                    "{}: {} is not in its [pins]\nhelp: leave that table out, and publish it with `denywins policy push`",
                    document.file.display(),
                    text::line(&typed, 200)
                ),
                None => pinned_beside(&document.file, &typed)?,
            };
            if let Some(path) = named.file() {
                refuse_link_out(path, origin.folder, &typed).with_context(|| document.file.display().to_string())?;
            }
            let is_carried = is_carried && !typed.starts_with("oci://");
            let (digest, within) = self.piece(form, &typed, &named, pinned.as_deref(), is_carried)?;
            pins.extend(within.into_iter().map(|(key, digest)| (format!("{typed}{WITHIN}{key}"), digest)));
            pins.extend((!is_packed).then_some((typed, digest)));
        }
        self.chain.pop();
        self.identities.pop();
        if let Some(artifact) = fetched {
            return Ok((artifact, Pins::new()));
        }
        let packed = Component::from_bytes(baseline::packed(&document.text, &pins).into_bytes());
        let is_small = packed.bytes()?.len() as u64 <= MAX_CONFIG_BYTES;
        ensure!(is_small, "with its pins, {uses} is larger than the limit of 1 MiB\nhelp: split it in two");
        Ok((Artifact::on_disk(Form::Baseline, packed, std::slice::from_ref(&document.file), self.config), pins))
    }

    fn enter(&mut self, uses: &str, source: &Source, fetched: Option<&Artifact>) -> Result<()> {
        // A file within a published baseline has that one's reference for its source.
        let is_within = source.file().is_none() && !uses.starts_with("oci://");
        let digest = fetched.filter(|_| is_within).map(|artifact| artifact.component.digest.clone());
        let identity = digest.unwrap_or_else(|| identity_of(source));
        let is_cycle = self.identities.iter().chain(&self.user).any(|known| *known == identity);
        self.chain.push(uses.to_owned());
        self.identities.push(identity);
        baseline::refuse_chain(&self.chain, is_cycle)?;
        if self.chain.len() + self.count(Form::Baseline) > MAX_BASELINES {
            bail!(baseline::too_many());
        }
        Ok(())
    }

    /// Gives its digest, and the pins of what lies within it.
    fn piece(
        &mut self,
        form: Form,
        typed: &str,
        source: &Source,
        pinned: Option<&str>,
        is_carried: bool,
    ) -> Result<(String, Pins)> {
        let fetched = match source {
            Source::Registry(reference) => {
                Some(self.pull(form, reference, pinned).with_context(|| text::line(typed, 200))?)
            }
            _ => None,
        };
        let (artifact, within) = match (form, fetched) {
            (Form::Baseline, fetched) => self.baseline(typed, source, fetched, is_carried)?,
            (Form::Component, Some(fetched)) => (fetched, Pins::new()),
            (Form::Component, None) => (Artifact::fetch(source, self.config)?, Pins::new()),
        };
        let digest = artifact.component.digest.clone();
        self.pieces.push(Piece { artifact, is_carried, is_from_registry: source.file().is_none() });
        ensure!(
            self.count(Form::Component) <= MAX_COMPONENTS,
            "it leads to more components than the limit of {MAX_COMPONENTS}\nhelp: split it in two"
        );
        Ok((digest, within))
    }

    fn pull(&self, form: Form, reference: &str, pinned: Option<&str>) -> Result<Artifact> {
        let registry = Registry::open(reference)?;
        match pinned {
            Some(digest) => Artifact::in_registry(form, registry.pull_pinned(form, digest)?, &registry, self.config),
            None => registry.pull_with_statements(self.config)?.artifact.of_form(form),
        }
    }

    fn count(&self, form: Form) -> usize {
        self.pieces.iter().filter(|piece| piece.artifact.form == form).count()
    }
}

/// What the lock in the baseline's folder has for a reference. A file is always taken as it is now.
fn pinned_beside(baseline: &Path, typed: &str) -> Result<Option<String>> {
    if !typed.starts_with("oci://") {
        return Ok(None);
    }
    let Lock { baseline, policy, .. } = Lock::read(&baseline.with_file_name(LOCK_NAME))?;
    let mut pins = baseline.into_iter().chain(policy.into_values());
    Ok(pins.find(|pin| is_same_source(&pin.source, typed)).map(|pin| pin.digest))
}

fn refuse_link_out(path: &Path, folder: &Path, typed: &str) -> Result<()> {
    match (path.canonicalize(), folder.canonicalize()) {
        (Ok(real), Ok(folder)) if !real.starts_with(&folder) => bail!(Source::outside(typed)),
        _ => Ok(()),
    }
}
