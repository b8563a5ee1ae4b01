//! What a person is shown about a baseline before they add, update, push or vet it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::authoring::suite::{self, Findings};
use crate::cli::Shared;
use crate::cli::review::{Review, Vetters, row};
use crate::cli::terminal::note;
use crate::config::baseline::name_of;
use crate::config::lock::Pin;
use crate::config::{Config, Document, Slot, Source};
use crate::judge::Judge;
use crate::sandbox::Sandbox;
use crate::share::artifact::Artifact;
use crate::share::bundle::Bundle;
use crate::share::outline::{Outline, Values, in_reading_order, lines_of};
use crate::share::staging::Staging;
use crate::site::Site;
use crate::text;

pub struct BaselineReview<'a> {
    pub bundle: Bundle,
    pub name: String,
    pub outline: Outline,
    /// Those that are not bundled, each once.
    pub components: Vec<Review<'a>>,
    /// A config of this baseline alone.
    trial: Config,
    site: &'a Site,
    /// The person's own, which names the signers.
    config: &'a Config,
    sandbox: &'a Sandbox,
}

pub(super) fn config_of(site: &Site, trial: Document) -> Result<Config> {
    Ok(Config::from_documents(site, vec![Slot::in_project(trial, &site.root)])?)
}

impl<'a> BaselineReview<'a> {
    /// Fails if any of its rules would not load.
    pub fn new(bundle: Bundle, staging: &'a Staging, config: &'a Config, sandbox: &'a Sandbox) -> Result<Self> {
        let site = &staging.site;
        let trial = config_of(site, bundle.staged(staging)?)?;
        if let Some((_, fault)) = Judge::of_config(site, &trial, sandbox).warm().into_iter().next() {
            return Err(fault.into());
        }
        let mut components = BTreeMap::new();
        for instance in trial.instances.iter().filter(|instance| !matches!(instance.source, Source::Bundled(_))) {
            let artifact = Artifact::installed(site, config, &instance.part())?;
            let review = Review::new(artifact, config, sandbox).map_err(|fault| fault.at(instance.place(&["use"])))?;
            components.insert(review.artifact.component.digest.clone(), review);
        }
        let (name, outline) = (name_of(&bundle.source.uses()), Outline::of(&trial));
        Ok(Self { bundle, name, outline, components: components.into_values().collect(), trial, site, config, sandbox })
    }

    pub fn digest(&self) -> &str {
        &self.bundle.artifact.component.digest
    }

    pub fn pin(&self, uses: &str) -> Pin {
        Pin { capabilities: self.grants(), ..self.bundle.pin(uses) }
    }

    /// Each with its rule's name.
    pub fn grants(&self) -> Vec<String> {
        let instances = self.trial.instances.iter();
        instances
            .flat_map(|one| one.grants.described().into_iter().map(|what| format!("{}: {what}", one.name)))
            .collect()
    }

    pub fn vetters(&self) -> Vetters<'_> {
        Vetters { config: self.config, artifact: &self.bundle.artifact }
    }

    pub fn summary(&self) -> String {
        let rule = |(name, values): (&String, &Values)| {
            let lines = in_reading_order(values.iter(), |(key, _)| key).flat_map(|(key, value)| lines_of(key, value));
            std::iter::once(name.clone()).chain(lines.map(|line| format!("  {line}"))).collect::<Vec<_>>()
        };
        let extended = self.extended().into_iter().map(|(label, digest)| format!("{label} ({digest})"));
        let lines = [
            Some(format!("{}, a baseline", self.name)),
            Some(row("digest", [self.digest().to_owned()], "")),
            (self.trial.baselines.len() > 1).then(|| row("extends", extended, "")),
            Some(row("rules", self.outline.0.iter().flat_map(rule), "none")),
            pins_row(self.components.iter()),
            Some(row("grants", self.grants(), "nothing")),
            Some(self.vetters().rows()),
        ];
        lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    /// The baselines that it leads to, with their digests.
    fn extended(&self) -> Vec<(String, String)> {
        let inner = self.trial.baselines.iter().skip(1);
        inner.filter_map(|one| Some((text::line(&one.uses, 300), one.part().pin().ok()?.digest))).collect()
    }

    pub fn json(&self) -> Value {
        let extended = self.extended().into_iter().map(|(uses, digest)| json!({ "use": uses, "digest": digest }));
        json!({
            "name": self.name,
            "baseline": true,
            "digest": self.digest(),
            "extends": Value::from_iter(extended),
            "rules": self.outline,
            "grants": self.grants(),
            "components": Value::from_iter(self.components.iter().map(Review::json)),
            "vetted_by": self.vetters().json(),
            "ignored_statements": self.bundle.artifact.flaws,
        })
    }

    /// `None` if it carries no tests.
    pub fn test(&self) -> Result<Option<Findings>> {
        let run = |tests| suite::run(self.site, &self.trial, self.sandbox, tests).context("its tests cannot run");
        self.bundle.tests.as_ref().map(run).transpose()
    }

    /// Runs its components' example cases and its own tests, and shows how they went.
    pub fn passes_tests(&self, shared: Shared) -> Result<bool> {
        for component in &self.components {
            if !component.passes_examples(shared)? {
                return Ok(false);
            }
        }
        let results = self.test()?.map(|findings| findings.results).unwrap_or_default();
        let passed = crate::cli::review::show_tally("tests", results.iter().map(|(_, result)| result), shared);
        if !passed {
            note(format!("{} fails its own tests, so nothing was changed.", self.name));
        }
        Ok(passed)
    }
}

/// `None` if there are no components.
pub(super) fn pins_row<'a>(components: impl Iterator<Item = &'a Review<'a>>) -> Option<String> {
    let summaries = Vec::from_iter(components.map(Review::summary));
    (!summaries.is_empty())
        .then(|| row("components", summaries.iter().flat_map(|one| one.lines()).map(str::to_owned), ""))
}
