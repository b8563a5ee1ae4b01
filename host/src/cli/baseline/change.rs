//! A baseline on its way into a config: new there, or in place of an earlier version.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::review::{BaselineReview, config_of, pins_row};
use crate::cli::review::{change_row, row};
use crate::config::lock::{Pin, is_same_source};
use crate::config::{Config, Document, Instance, Layer, kept, pins};
use crate::sandbox::Sandbox;
use crate::share::artifact::VET_FIRST;
use crate::share::bundle::Bundle;
use crate::share::edit;
use crate::share::outline::{Difference, Outline};
use crate::share::staging::Staging;
use crate::site::Site;

/// What a config's `extends` is to have.
pub struct Wanted<'a> {
    pub layer: &'a Rc<Layer>,
    pub uses: String,
    pub bundle: Bundle,
    pub old: Option<Pin>,
}

pub struct Change<'a> {
    pub layer: &'a Rc<Layer>,
    pub review: BaselineReview<'a>,
    pub old: Option<Pin>,
    pub new: Pin,
    /// `None` if there was no earlier version, or its text cannot be had.
    earlier: Option<Outline>,
}

impl Wanted<'_> {
    pub fn leads_to(&self, instance: &Instance) -> bool {
        brings(self.layer, &self.uses, instance)
    }
}

fn brings(layer: &Layer, uses: &str, instance: &Instance) -> bool {
    let outermost = instance.layer.baselines().last().or(instance.baseline());
    outermost.is_some_and(|one| one.extender.document.file == layer.document.file && is_same_source(&one.uses, uses))
}

/// Fails unless the hook would admit the baselines once `edited` is saved, and still admit all that it does now. A
/// baseline's own `[vetting]` can shut out a component that the config has. Nothing is compiled.
pub fn rehearse(staging: &Staging, before: &Config, wanted: &[Wanted], edited: &[Document]) -> Result<()> {
    let (Some(first), site) = (wanted.first(), &staging.site) else { return Ok(()) };
    let after = edit::config_with(site, first.layer.kind, edited)?;
    let is_admitted_now = |new: &Instance| {
        let is_same = |old: &&Instance| old.name == new.name && old.layer.document.file == new.layer.document.file;
        before.instances.iter().filter(is_same).any(|old| pins::admit(site, before, old).is_ok())
    };
    for instance in &after.instances {
        match pins::admit(site, &after, instance) {
            Err(fault) if wanted.iter().any(|one| one.leads_to(instance)) || is_admitted_now(instance) => {
                // Nothing is pinned yet, so there is nothing to sync.
                let help = if fault.is_mended_by_sync { VET_FIRST } else { &fault.help };
                bail!("{}\nhelp: {help}", fault.problem);
            }
            _ => {}
        }
    }
    Ok(())
}

impl<'a> Change<'a> {
    pub fn new(wanted: Wanted<'a>, staging: &'a Staging, config: &'a Config, sandbox: &'a Sandbox) -> Result<Self> {
        let Wanted { layer, uses, bundle, old } = wanted;
        // In a fresh clone, only the registry has the old version.
        let fetched = |old: &Pin| outline_of(&staging.site, Bundle::pinned(old, config).ok()?.staged(staging).ok()?);
        let earlier = old.as_ref().and_then(|old| kept_outline(&staging.site, layer, old).or_else(|| fetched(old)));
        let review = BaselineReview::new(bundle, staging, config, sandbox)?;
        Ok(Self { layer, new: review.pin(&uses), review, old, earlier })
    }

    pub fn is_new_text(&self) -> bool {
        self.old.as_ref().is_none_or(|old| old.digest != self.new.digest)
    }

    pub fn leads_to(&self, instance: &Instance) -> bool {
        brings(self.layer, &self.new.source, instance)
    }

    fn differences(&self) -> Vec<Difference> {
        if !self.is_new_text() {
            return Vec::new();
        }
        self.review.outline.since(self.earlier.as_ref().unwrap_or(&Outline::default()))
    }

    /// The names of the rules that come, go or change.
    pub fn rules(&self) -> BTreeSet<String> {
        self.differences().iter().map(|difference| difference.policy().to_owned()).collect()
    }

    pub fn described(&self) -> String {
        let (review, new) = (&self.review, &self.new);
        let name = &review.name;
        let old = match &self.old {
            None => return review.summary(),
            Some(old) if old == new => return format!("{name} is up to date."),
            Some(_) if self.is_new_text() && self.earlier.is_none() => {
                return format!(
                    "The pinned version of {name} is not here to compare with. It is now {}",
                    review.summary()
                );
            }
            Some(old) => old,
        };
        let rule = |difference: &Difference| {
            let lines = difference.values.iter().flat_map(|changed| changed.lines()).map(|line| format!("  {line}"));
            std::iter::once(format!("{} is {}", difference.rule, difference.change)).chain(lines).collect::<Vec<_>>()
        };
        let mut lines = vec![format!("The baseline {name} has changed.")];
        lines.extend((old.source != new.source).then(|| change_row("source", &old.source, &new.source)));
        lines.push(change_row("digest", &old.digest, &new.digest));
        lines.push(row("rules", self.differences().iter().flat_map(rule), "as before"));
        let known =
            Vec::from_iter(self.earlier.iter().flat_map(|old| old.0.values()).filter_map(|one| one.get("digest")));
        let is_new = |digest: &str| self.is_new_text() && known.iter().all(|known| *known != digest);
        lines.extend(pins_row(review.components.iter().filter(|one| is_new(&one.artifact.component.digest))));
        lines.push(review.vetters().changes(old, new));
        lines.join("\n")
    }

    pub fn json(&self) -> Value {
        let changes = self.earlier.as_ref().map(|_| self.differences());
        json!({ "name": self.review.name, "from": self.old, "to": self.new, "changes": changes })
    }
}

/// A file that has changed is gone, but the hook has kept a copy.
fn kept_outline(site: &Site, layer: &Layer, old: &Pin) -> Option<Outline> {
    let source = if old.source.starts_with("oci://") {
        old.source.clone()
    } else {
        layer.folder().join(&old.source).to_str()?.to_owned()
    };
    outline_of(site, kept::with_files_of(site, layer, Document::trial_of_baseline(&Pin { source, ..old.clone() })))
}

fn outline_of(site: &Site, trial: Document) -> Option<Outline> {
    let config = config_of(site, trial).ok()?;
    config.instances.iter().all(|instance| instance.stands_for.is_none()).then(|| Outline::of(&config))
}
