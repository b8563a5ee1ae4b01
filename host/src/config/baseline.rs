//! One entry of `extends`: a config from elsewhere, which becomes a layer above the file that names it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use ssh_key::public::KeyData;

use super::lock::{Pin, Pins};
use super::pins::{Form, Part};
use super::{Config, Document, Instance, Layer, Source, format, vetting};
use crate::component::BUNDLED;
use crate::fault::Fault;
use crate::site::Site;
use crate::text;

/// How many baselines may stand in one chain of `extends`.
pub const MAX_DEPTH: usize = 5;
/// For one config file, with those that they extend.
pub const MAX_BASELINES: usize = 32;
/// Joins a baseline's source to that of a file in it.
pub const WITHIN: &str = " > ";

pub struct Baseline {
    /// What `update` and `remove` call it.
    pub name: String,
    /// As typed.
    pub uses: String,
    pub source: Source,
    pub extender: Rc<Layer>,
    /// Its position in `extends`.
    index: usize,
    /// The answers of [`Baseline::is_vetted_by`], since each of its components asks.
    verified: RefCell<Vec<(KeyData, bool)>>,
}

/// The text that a baseline's digest and statements are about: the same whatever git has made of the file's line
/// endings, and with the pins of all that it names. Published digests depend on every byte of this.
pub fn packed(text: &str, pins: &Pins) -> String {
    let text = text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n");
    let own = pins.iter().filter(|(source, _)| !source.contains(WITHIN));
    let lines: String = own.map(|(source, digest)| format!("{} = \"{digest}\"\n", serde_json::json!(source))).collect();
    if lines.is_empty() { text } else { format!("{text}\n[pins]\n{lines}") }
}

/// A source without its tag or digest, which stays the same from version to version.
pub fn series_of(uses: &str) -> &str {
    let last = uses.rfind('/').filter(|_| uses.starts_with("oci://")).unwrap_or(uses.len());
    uses[last..].find([':', '@']).map_or(uses, |end| &uses[..last + end])
}

/// The last word of its repository, or its file's name, or that of the folder if it is a `denywins.toml`.
pub fn name_of(uses: &str) -> String {
    let mut names = series_of(uses).rsplit(['/', '\\']).map(|name| name.strip_suffix(".toml").unwrap_or(name));
    let name = names.find(|name| *name != "denywins").filter(|name| name.contains(char::is_alphanumeric));
    let plain = |c: char| if c.is_alphanumeric() || "_.".contains(c) { c } else { '-' };
    name.unwrap_or("baseline").chars().take(64).map(plain).collect()
}

/// `chain` starts at the outermost baseline, and its last one is about to be followed.
pub fn refuse_chain<T: AsRef<str>>(chain: &[T], is_cycle: bool) -> Result<(), Fault> {
    let problem = match chain.len() {
        _ if is_cycle => "the baselines form a cycle".to_owned(),
        0..=MAX_DEPTH => return Ok(()),
        _ => format!("the baselines are nested deeper than the limit of {MAX_DEPTH}"),
    };
    let chain = Vec::from_iter(chain.iter().map(|uses| text::line(uses.as_ref(), 200))).join(" extends ");
    Err(Fault::new(format!("{problem}: {chain}"), "take one of them out of `extends`"))
}

pub fn too_many() -> Fault {
    let problem = format!("it leads to more baselines than the limit of {MAX_BASELINES}");
    Fault::new(problem, "put their rules together in fewer")
}

impl Baseline {
    fn new(extender: &Rc<Layer>, index: usize, typed: &str) -> Result<Self, Fault> {
        let uses = typed.trim().to_owned();
        let source = extender.origin().baseline(&uses);
        let source = source.map_err(|fault| fault.at(extender.document.place(&["extends", &index.to_string()])))?;
        let (name, extender) = (name_of(&uses), extender.clone());
        Ok(Self { name, uses, source, extender, index, verified: RefCell::default() })
    }

    pub fn part(&self) -> Part<'_> {
        Part { form: Form::Baseline, layer: &self.extender, name: &self.name, uses: &self.uses, source: &self.source }
    }

    /// Where `extends` names it.
    pub fn place(&self) -> String {
        self.extender.document.place(&["extends", &self.index.to_string()])
    }

    /// Its source as one inert line. For a file within another baseline, that one's comes first.
    pub fn label(&self) -> String {
        let outer = self.extender.baseline.as_ref().filter(|_| !self.uses.starts_with("oci://"));
        outer.map(|outer| outer.label() + WITHIN).unwrap_or_default() + &text::line(&self.uses, 300)
    }

    /// Whether a signer's statement about it is on this machine.
    pub(super) fn is_vetted_by(&self, site: &Site, key: &KeyData) -> bool {
        let known = self.verified.borrow().iter().find(|(known, _)| known == key).map(|(_, answer)| *answer);
        known.unwrap_or_else(|| {
            let part = self.part();
            let answer = part.pin().is_ok_and(|pin| part.is_vetted_by(site, &pin.digest, key, &mut Vec::new()));
            self.verified.borrow_mut().push((key.clone(), answer));
            answer
        })
    }

    /// Its layer before it is parsed, if it is pinned and intact.
    fn read(self: &Rc<Self>, site: &Site) -> Result<(Layer, Pin), Fault> {
        let mut chain = Vec::from_iter(self.extender.baselines().map(|outer| outer.uses.as_str()));
        let is_cycle = self.uses.starts_with("oci://") && chain.contains(&self.uses.as_str());
        chain.reverse();
        chain.push(&self.uses);
        refuse_chain(&chain, is_cycle)?;
        let pin = self.part().pin()?;
        let file = if let Source::File(path) = &self.source { path.clone() } else { PathBuf::from(self.label()) };
        let document = Document::from_bytes(&file, self.part().intact(site, &pin)?.bytes()?.into_owned())?;
        let Layer { kind, anchor, .. } = &*self.extender;
        let layer = Layer { baseline: Some(self.clone()), needs_trust: true, ..Layer::new(*kind, document, anchor) };
        Ok((Layer { pins: pin.pins.clone(), ..layer }, pin))
    }

    /// Says whose fault it is, and where the baseline is named.
    fn placed(&self, fault: Fault) -> Fault {
        // Whoever tries one has just named it.
        if self.extender.document.is_trial() {
            return fault;
        }
        fault.at(format_args!("{}: the baseline {}", self.place(), self.label()))
    }
}

impl Layer {
    /// Its own baseline, then those that extend that one.
    pub fn baselines(&self) -> impl Iterator<Item = &Rc<Baseline>> {
        std::iter::successors(self.baseline.as_ref(), |baseline| baseline.extender.baseline.as_ref())
    }

    /// The config file that leads to it, which is the layer itself unless it is a baseline.
    pub fn root(&self) -> &Self {
        self.baselines().last().map_or(self, |outermost| &outermost.extender)
    }

    /// What a baseline has pinned for one of its sources, with the pins of the files within that one.
    pub(super) fn packed_pin(&self, uses: &str) -> Option<Pin> {
        let start = format!("{uses}{WITHIN}");
        let within = |(key, digest): (&String, &String)| Some((key.strip_prefix(&start)?.to_owned(), digest.clone()));
        let pins = BTreeMap::from_iter(self.pins.iter().filter_map(within));
        Some(Pin { source: uses.to_owned(), digest: self.pins.get(uses)?.clone(), pins, ..Pin::default() })
    }
}

impl Config {
    /// Adds the layers of the baselines that `extender` names. One that cannot be loaded leaves an instance that
    /// denies every call, so that the rest of the config can still be shown and mended.
    pub(super) fn extend(&mut self, site: &Site, extender: &Rc<Layer>, extends: &[String]) -> Result<(), Fault> {
        let is_of_this_file = |layer: &Layer| std::ptr::eq(layer.root(), extender.root());
        for (index, typed) in extends.iter().enumerate() {
            let baseline = Rc::new(Baseline::new(extender, index, typed)?);
            if self.baselines.iter().filter(|known| is_of_this_file(&known.extender)).count() == MAX_BASELINES {
                return Err(too_many().at(baseline.place()));
            }
            self.baselines.push(baseline.clone());
            let before = (self.layers.len(), self.instances.len(), self.baselines.len());
            let loaded = baseline.read(site).and_then(|(layer, pin)| {
                let has_digest = |known: &Baseline| known.part().pin().is_ok_and(|known| known.digest == pin.digest);
                let mut known = self.layers.iter().filter(|layer| layer.anchor.folder == extender.anchor.folder);
                // Two layers may extend the same one, whose rules would then all speak twice.
                if known.any(|layer| layer.baseline.as_deref().is_some_and(has_digest)) {
                    return Ok(());
                }
                self.add_layer(site, layer)
            });
            if let Err(fault) = loaded {
                self.layers.truncate(before.0);
                self.instances.truncate(before.1);
                self.baselines.truncate(before.2);
                self.instances.push(Instance::in_place_of(&baseline, baseline.placed(fault)));
            }
        }
        Ok(())
    }

    /// A table with the name of a baseline's rule and no `use` is meant to change that rule. With a bundled policy's
    /// name it is a second rule, of which `doctor` warns.
    pub(super) fn refuse_override(&self, layer: &Layer, name: &str, table: &format::Policy) -> Result<(), Fault> {
        if table.source.is_some() || BUNDLED.iter().any(|bundled| bundled.name == name) {
            return Ok(());
        }
        let Some(baseline) = self.baseline_with(name) else { return Ok(()) };
        let problem = format!("{name} is a rule of the baseline {}, which this file cannot change", baseline.label());
        let help = "remove this table, and ask the baseline's owner for an exception";
        Err(Fault::new(problem, help).at(layer.document.place(&["policy", name])))
    }

    /// The first that has a rule of this name.
    pub fn baseline_with(&self, rule: &str) -> Option<&Rc<Baseline>> {
        self.instances.iter().filter(|instance| instance.name == rule).find_map(|one| one.layer.baseline.as_ref())
    }

    /// Puts such an instance in place of each baseline that is revoked or not vetted, which only all layers can tell.
    pub(super) fn refuse_baselines(&mut self, site: &Site) {
        // Those within another come later. They go first, so that the outermost fault is the one that stays.
        for baseline in self.baselines.clone().iter().rev() {
            let Err(fault) = self.admit_baseline(site, baseline) else { continue };
            let is_within = |instance: &Instance| {
                let stands_for = instance.stands_for.iter().map(|(missing, _)| missing);
                stands_for.chain(instance.layer.baselines()).any(|known| Rc::ptr_eq(known, baseline))
            };
            let position = self.instances.iter().position(is_within).unwrap_or(0);
            self.instances.retain(|instance| !is_within(instance));
            self.instances.insert(position, Instance::in_place_of(baseline, baseline.placed(fault)));
        }
    }

    fn admit_baseline(&self, site: &Site, baseline: &Rc<Baseline>) -> Result<(), Fault> {
        let Ok(Pin { digest, .. }) = baseline.part().pin() else { return Ok(()) };
        vetting::refuse_revoked(self, &digest)?;
        let is_its_own = |layer: &Rc<Layer>| layer.baseline.as_ref().is_some_and(|own| Rc::ptr_eq(own, baseline));
        let Some(own) = self.layers.iter().position(is_its_own) else { return Ok(()) };
        baseline.part().require_vetting(site, &self.layers[..own], &digest, |key| baseline.is_vetted_by(site, key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_baseline_is_named_for_its_source() {
        for (uses, name) in [
            ("oci://host:5000/team/base:1.2", "base"),
            ("oci://host:5000/base", "base"),
            ("oci://host/team/base:1@sha256:00", "base"),
            ("./rules/strict.toml", "strict"),
            (r"..\platform\denywins.toml", "platform"),
            ("./denywins.toml", "baseline"),
            ("./our rules`.toml", "our-rules-"),
        ] {
            assert_eq!(name_of(uses), name);
        }
    }

    #[test]
    fn the_packed_text_never_changes() {
        let pins = [("./b.toml", "sha256:1"), ("./b.toml > ./p.wasm", "sha256:2"), ("oci://h/p:1", "sha256:3")];
        let pins = Pins::from_iter(pins.map(|(source, digest)| (source.to_owned(), digest.to_owned())));
        assert_eq!(
            packed("\u{FEFF}# a\r\n[policy.x]", &pins),
            "# a\n[policy.x]\n[pins]\n\"./b.toml\" = \"sha256:1\"\n\"oci://h/p:1\" = \"sha256:3\"\n"
        );
        assert_eq!(packed("[policy.x]\r\n", &Pins::new()), "[policy.x]\n");
    }
}
