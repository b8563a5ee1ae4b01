//! A component or a baseline with its statements, from wherever it comes.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::registry::Registry;
use crate::component::{BUNDLED, Component};
use crate::config::lock::Pin;
use crate::config::pins::{self, Form, Part};
use crate::config::statement::{self, Signed};
use crate::config::{Config, Layer, Source, vetting};
use crate::fault::Fault;
use crate::sandbox::{Manifest, Sandbox};
use crate::site::Site;
use crate::text;

/// How many statements are read, besides those of the config's signers.
const MAX_STATEMENTS: usize = 64;
pub const VET_FIRST: &str = "have a signer run `denywins policy vet` on it, then try again";

pub struct Artifact {
    pub form: Form,
    /// For a baseline, its packed text.
    pub component: Component,
    /// One for each signer, whether or not a config names them.
    pub statements: Vec<Signed>,
    /// Why each other thing that posed as a statement is none.
    pub flaws: Vec<String>,
}

/// A source as it is typed on the command line.
pub fn parse_source(typed: &str) -> Result<Source> {
    let shown = text::line(typed, 200);
    if let Some(reference) = typed.strip_prefix("oci://") {
        return Ok(Source::Registry(reference.to_owned()));
    }
    if let Some(bundled) = BUNDLED.iter().find(|bundled| bundled.name == typed) {
        return Ok(Source::Bundled(bundled.name));
    }
    if Path::new(typed).is_file() {
        return Ok(Source::File(std::path::absolute(typed)?));
    }
    match text::closest(typed, BUNDLED.iter().map(|bundled| bundled.name)) {
        Some(meant) => bail!("there is no bundled policy `{shown}`\nhelp: did you mean `{meant}`?"),
        None => bail!(
            "there is no file or bundled policy `{shown}`\nhelp: name a .wasm file, a .toml baseline, oci://host/repo:tag, or a policy from `denywins list`"
        ),
    }
}

impl Artifact {
    /// The component that the source holds now.
    pub fn fetch(source: &Source, config: &Config) -> Result<Self> {
        let form = Form::Component;
        match source {
            Source::Bundled(name) => Ok(Self::unvetted(form, pins::bundled(name)?)),
            Source::File(path) => Ok(Self::on_disk(form, Component::read(path)?, std::slice::from_ref(path), config)),
            Source::Registry(reference) => {
                Registry::open(reference)?.pull_with_statements(config)?.artifact.of_form(form)
            }
        }
    }

    /// What is pinned, without the network.
    pub fn installed(site: &Site, config: &Config, part: &Part) -> Result<Self> {
        let pin = part.pin()?;
        Ok(Self::on_disk(part.form, part.intact(site, &pin)?, &part.files(site, &pin.digest), config))
    }

    pub fn of_form(self, wanted: Form) -> Result<Self> {
        if self.form == wanted { Ok(self) } else { Err(self.form.mistaken().into()) }
    }

    pub fn in_registry(form: Form, component: Component, registry: &Registry, config: &Config) -> Result<Self> {
        let digest = component.digest.clone();
        let mut artifact = Self::unvetted(form, component);
        for id in signer_ids(config, registry.signer_ids(&digest)?) {
            artifact.take(registry.pull_statement(&digest, &id)?);
        }
        Ok(artifact)
    }

    pub(super) fn on_disk(form: Form, component: Component, files: &[PathBuf], config: &Config) -> Self {
        let digest = component.digest.clone();
        let mut artifact = Self::unvetted(form, component);
        for file in files {
            let entries = file.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
            let listed = entries.filter_map(|entry| Some(statement::id_in(entry.file_name().to_str()?, file)?.into()));
            for id in signer_ids(config, listed.collect()) {
                // The hook looks a statement up by its signer, so it would not find one under another name.
                artifact.take(Signed::read(file, &id, &digest).map(|signed| match signed {
                    Ok(signed) if statement::signer_id(&signed.signer) != id => {
                        Err(format!("{}: it is named for another signer", statement::files(file, &id)[0].display()))
                    }
                    signed => signed,
                }));
            }
        }
        artifact
    }

    fn unvetted(form: Form, component: Component) -> Self {
        Self { form, component, statements: Vec::new(), flaws: Vec::new() }
    }

    fn take(&mut self, found: Option<Result<Signed, String>>) {
        match found {
            Some(Ok(new)) if self.statements.iter().all(|old| old.signer != new.signer) => self.statements.push(new),
            Some(Err(flaw)) => self.flaws.push(flaw),
            _ => {}
        }
    }

    /// Fails unless the hook would let it run in `layer`.
    pub fn check_vetting(&self, config: &Config, layer: &Layer) -> Result<(), Fault> {
        vetting::refuse_revoked(config, &self.component.digest)?;
        if self.component.is_bundled() {
            return Ok(());
        }
        let has_vetted = |key: &_| self.statements.iter().any(|signed| signed.signer == *key);
        vetting::shortfall(config.layers_above(layer), layer, has_vetted)
            .map_or(Ok(()), |(problem, _)| Err(Fault::new(problem, VET_FIRST)))
    }

    /// Compiles the component, and refuses one that poses as a bundled policy.
    pub fn manifest(&self, sandbox: &Sandbox) -> Result<Manifest, Fault> {
        let manifest = sandbox.manifest(&*sandbox.load(&self.component)?)?;
        match pins::bundled_namesake(&manifest.summary.name) {
            Some(bundled) if bundled.digest != self.component.digest => Err(Fault::new(
                format!("it calls itself {}, which is the name of a bundled policy", manifest.summary.name),
                format!("its author must rename it; the real one is `denywins add {}`", bundled.name),
            )),
            _ => Ok(manifest),
        }
    }

    pub fn pin(&self, source: &str) -> Pin {
        let signers: BTreeSet<String> = self.statements.iter().map(Signed::fingerprint).collect();
        let digest = self.component.digest.clone();
        Pin { source: source.to_owned(), digest, signers: signers.into_iter().collect(), ..Pin::default() }
    }

    /// The interfaces and functions that the component asks its host for.
    pub fn imports(&self) -> Result<Vec<String>> {
        use wasmparser::Payload;
        let (bytes, mut imports, mut depth) = (self.component.bytes()?, Vec::new(), 0);
        for payload in wasmparser::Parser::new(0).parse_all(&bytes) {
            match payload? {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                Payload::ComponentImportSection(section) if depth == 1 => {
                    for import in section {
                        let import = import?;
                        if !matches!(import.ty, wasmparser::ComponentTypeRef::Type(_)) {
                            imports.push(import.name.name.to_owned());
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(imports)
    }
}

/// The config's signers are always looked for, so a heap of other statements cannot hide theirs.
fn signer_ids(config: &Config, listed: BTreeSet<String>) -> BTreeSet<String> {
    let named = vetting::signers(config).map(|signer| statement::signer_id(&signer.key));
    named.chain(listed.into_iter().take(MAX_STATEMENTS)).collect()
}
