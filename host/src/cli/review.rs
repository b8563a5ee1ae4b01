//! What a person is shown about a policy before they add, update or vet it.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::Shared;
use super::terminal::note;
use crate::authoring::{CaseResult, examples};
use crate::config::lock::Pin;
use crate::config::statement::Signed;
use crate::config::vetting::{self, Signer};
use crate::config::{Config, LayerKind, mistake};
use crate::fault::Fault;
use crate::sandbox::{Manifest, Narrowed, Refusal, Sandbox};
use crate::share::artifact::Artifact;
use crate::text;

/// Which config a command changes.
#[derive(clap::Args, Clone, Copy)]
pub struct Target {
    /// Change your own config, which applies in every project
    #[arg(long, conflicts_with = "system")]
    user: bool,
    /// Change this machine's config, which applies to everyone
    #[arg(long)]
    system: bool,
}

impl Target {
    pub fn kind(self) -> LayerKind {
        match self {
            Self { system: true, .. } => LayerKind::System,
            Self { user: true, .. } => LayerKind::User,
            _ => LayerKind::Project,
        }
    }
}

/// A compiled policy. Its text is a stranger's, so each piece is kept to one line of its own.
pub struct Review<'a> {
    pub artifact: Artifact,
    pub manifest: Manifest,
    config: &'a Config,
    sandbox: &'a Sandbox,
}

impl<'a> Review<'a> {
    pub fn new(artifact: Artifact, config: &'a Config, sandbox: &'a Sandbox) -> Result<Self, Fault> {
        let spinner = indicatif::ProgressBar::new_spinner().with_message("Compiling");
        spinner.enable_steady_tick(std::time::Duration::from_millis(120));
        let manifest = artifact.manifest(sandbox);
        spinner.finish_and_clear();
        Ok(Self { manifest: manifest?, artifact, config, sandbox })
    }

    pub fn summary(&self) -> String {
        let Manifest { summary, description, .. } = &self.manifest;
        let mut lines = vec![format!("{} {}", summary.name, summary.version)];
        lines.extend((!description.is_empty()).then(|| format!("  {}", text::line(description, 400))));
        lines.push(row("digest", [self.artifact.component.digest.clone()], ""));
        lines.push(self.judged());
        lines.push(row("asks to", summary.capabilities.described(), "nothing: it can only judge calls"));
        lines.push(self.vetters().rows());
        lines.join("\n")
    }

    /// What it gets to see.
    fn judged(&self) -> String {
        let summary = &self.manifest.summary;
        let effects = if summary.effects.is_empty() {
            String::new()
        } else {
            format!(" ({})", Vec::from_iter(summary.effects.iter()).join(", "))
        };
        row("judges", [text::line(&(summary.events.join(", ") + &effects), 400)], "")
    }

    /// How it differs from what was pinned.
    pub fn changes(&self, old: &Pin, new: &Pin) -> String {
        let version = |pin: &Pin| pin.version.clone().unwrap_or_else(|| "unknown".to_owned());
        let mut lines =
            Vec::from_iter((old.source != new.source).then(|| change_row("source", &old.source, &new.source)));
        lines.extend([
            change_row("version", &version(old), &version(new)),
            change_row("digest", &old.digest, &new.digest),
            self.judged(),
            row("asks to", differences(&old.capabilities, &new.capabilities), "nothing, as before"),
            self.vetters().changes(old, new),
        ]);
        lines.join("\n")
    }

    pub fn pin(&self, source: &str) -> Pin {
        let summary = &self.manifest.summary;
        Pin {
            version: Some(summary.version.clone()),
            capabilities: summary.capabilities.described(),
            ..self.artifact.pin(source)
        }
    }

    fn vetters(&self) -> Vetters<'_> {
        Vetters { config: self.config, artifact: &self.artifact }
    }

    pub fn json(&self) -> Value {
        let Manifest { summary, description, .. } = &self.manifest;
        json!({
            "name": summary.name,
            "version": summary.version,
            "description": description,
            "digest": self.artifact.component.digest,
            "bundled": self.artifact.component.is_bundled(),
            "events": summary.events,
            "effects": summary.effects,
            "capabilities": summary.capabilities,
            "vetted_by": self.vetters().json(),
            "ignored_statements": self.artifact.flaws,
        })
    }

    /// The effects to which it limits itself where it has no settings.
    pub fn narrowed_effects(&self) -> Narrowed {
        let policy = self.sandbox.load(&self.artifact.component).ok()?;
        self.sandbox.validate(&policy, &Default::default()).ok()?
    }

    /// Runs the example cases, and shows how they went.
    pub fn passes_examples(&self, shared: Shared) -> Result<bool> {
        let results = examples::run(self.sandbox, &self.artifact.component).context("its example cases cannot run")?;
        let passed = show_tally("examples", results.iter(), shared);
        if !passed {
            note(format!("{} fails its own example cases, so nothing was changed.", self.manifest.summary.name));
        }
        Ok(passed)
    }

    /// Settings that the policy refuses would deny every call.
    pub fn check_settings(&self, settings: &Map<String, Value>, help: &str) -> Result<(), Fault> {
        let name = &self.manifest.summary.name;
        let problem = match self.sandbox.validate(&*self.sandbox.load(&self.artifact.component)?, settings) {
            Ok(_) => return Ok(()),
            Err(Refusal::Fault(fault)) => return Err(fault),
            Err(Refusal::Unknown { setting, .. }) => format!("{name} has no setting `{setting}`"),
            Err(Refusal::Invalid { setting, message }) if setting.is_empty() => {
                format!("{name} refuses its settings: {message}")
            }
            Err(Refusal::Invalid { setting, message }) => format!("{name} refuses the setting `{setting}`: {message}"),
        };
        Err(Fault::new(mistake::reworded(&text::line(&problem, 600)), help))
    }
}

/// Whether all of the cases have passed.
pub fn show_tally<'a>(label: &str, results: impl ExactSizeIterator<Item = &'a CaseResult>, shared: Shared) -> bool {
    let count = results.len();
    let failure = |case: &CaseResult| format!("FAIL {}: expected {}, got {}", case.name, case.expected, case.got);
    let failures: Vec<String> = results.filter(|result| !result.passed()).map(failure).collect();
    let tally = format!("{} passed, {} failed", count - failures.len(), failures.len());
    let lines = (count > 0).then_some(tally).into_iter().chain(failures.iter().cloned());
    shared.show(row(label, lines, "none, so nothing shows that it works"));
    failures.is_empty()
}

/// Who has vetted an artifact, by the names that a config gives them.
pub struct Vetters<'a> {
    pub config: &'a Config,
    pub artifact: &'a Artifact,
}

impl Vetters<'_> {
    pub fn rows(&self) -> String {
        let vetter = |signed: &Signed| {
            let said = Some(&signed.statement.note).filter(|note| !note.is_empty());
            let said = said.map(|note| format!(": \"{}\"", text::line(note, 400))).unwrap_or_default();
            format!("{}{said}", self.signer(&signed.fingerprint()))
        };
        let nobody = if self.artifact.component.is_bundled() { "nobody: it is bundled" } else { "nobody" };
        self.with_flaws(row("vetted by", self.artifact.statements.iter().map(vetter), nobody))
    }

    pub fn changes(&self, old: &Pin, new: &Pin) -> String {
        let signers = |pin: &Pin| pin.signers.iter().map(|fingerprint| self.signer(fingerprint)).collect::<Vec<_>>();
        self.with_flaws(row("vetted by", differences(&signers(old), &signers(new)), "nobody, as before"))
    }

    pub fn json(&self) -> Value {
        let vetter = |signed: &Signed| {
            let fingerprint = signed.fingerprint();
            json!({ "key": fingerprint, "signer": self.signer_name(&fingerprint), "note": signed.statement.note })
        };
        self.artifact.statements.iter().map(vetter).collect()
    }

    fn with_flaws(&self, rows: String) -> String {
        let flaws = &self.artifact.flaws;
        if flaws.is_empty() {
            rows
        } else {
            rows + "\n" + &row("ignored", flaws.iter().map(|flaw| text::line(flaw, 600)), "")
        }
    }

    /// A key has only the name that a config gives it, never one that it gives itself.
    fn signer(&self, fingerprint: &str) -> String {
        match self.signer_name(fingerprint) {
            Some(name) => format!("{} ({fingerprint})", text::line(name, 64)),
            None => format!("{} (not a signer in your config)", text::line(fingerprint, 64)),
        }
    }

    fn signer_name(&self, fingerprint: &str) -> Option<&str> {
        let is_theirs = |signer: &&Signer| signer.key.fingerprint(Default::default()).to_string() == fingerprint;
        Some(&vetting::signers(self.config).find(is_theirs)?.name)
    }
}

/// A label and its values, one to a line. The values must be inert.
pub fn row(label: &str, values: impl IntoIterator<Item = String>, if_none: &str) -> String {
    let values: Vec<String> = values.into_iter().collect();
    format!("  {label:11}{}", if values.is_empty() { if_none.to_owned() } else { values.join(&format!("\n{:13}", "")) })
}

pub fn change_row(label: &str, old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|value| text::line(value, 200));
    row(label, [if old == new { format!("{new} (unchanged)") } else { format!("{old} -> {new}") }], "")
}

fn differences(old: &[String], new: &[String]) -> Vec<String> {
    let kept =
        new.iter().map(|item| if old.contains(item) { format!("{item} (as before)") } else { format!("+ {item}") });
    let gone = old.iter().filter(|item| !new.contains(item)).map(|item| format!("- {}", text::line(item, 300)));
    kept.chain(gone).collect()
}
