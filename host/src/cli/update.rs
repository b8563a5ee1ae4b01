//! `denywins update`: shows what the sources of policies and baselines hold now, and moves their pins there.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::baseline::{Change, PastCalls, Wanted, rehearse};
use super::review::{Review, Target};
use super::sync::note_compile_cost;
use super::terminal::{confirm, print_json};
use super::{Shared, Status};
use crate::config::lock::{Lock, Pin};
use crate::config::trust::{self, Trusted};
use crate::config::{Baseline, Config, Document, Instance, Layer, LayerKind, Source, kept, pins};
use crate::sandbox::Sandbox;
use crate::share::artifact::Artifact;
use crate::share::bundle::Bundle;
use crate::share::edit::{self, Edit, Entries};
use crate::share::staging::Staging;
use crate::share::transaction::Transaction;
use crate::site::Site;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// The names of policies and baselines in the config. Defaults to all that are not bundled
    names: Vec<String>,
    #[command(flatten)]
    target: Target,
}

struct Move<'a> {
    instance: &'a Instance,
    review: Review<'a>,
    old: Option<Pin>,
    new: Pin,
}

/// A baseline's new pin, with the layer that gets it and the pin that it replaces.
type Extension<'a> = (&'a Rc<Layer>, Option<&'a Pin>, Pin);

pub fn run(Args { names, target }: Args, shared: Shared) -> Result<Status> {
    let (site, kind) = (Site::for_changes()?, target.kind());
    let config = edit::config_down_to(&site, kind)?;
    let mut chosen = if names.is_empty() { edit::entries(&config, kind) } else { Entries::default() };
    for name in &names {
        let Entries { policies, baselines } = edit::find(&site, &config, kind, name)?;
        chosen.policies.extend(policies);
        chosen.baselines.extend(baselines);
    }
    let fetch = |baseline| newest(baseline, &config).with_context(|| baseline.name.clone());
    let wanted: Vec<Wanted> = chosen.baselines.iter().map(|baseline| fetch(baseline)).collect::<Result<_>>()?;
    let is_idle = wanted.is_empty() && chosen.policies.iter().all(|one| matches!(one.source, Source::Bundled(_)));
    let Some(result) = move_pins(&site, &config, &chosen.policies, wanted, shared)? else { return Ok(Status::Finding) };
    if is_idle {
        let layer = kind.name();
        shared.show(format!("There is nothing to update in the {layer} config. Bundled policies come with denywins."));
    }
    if shared.json {
        print_json(&result)?;
    }
    Ok(Status::Success)
}

fn newest<'a>(baseline: &'a Rc<Baseline>, config: &Config) -> Result<Wanted<'a>> {
    let layer = &baseline.extender;
    let old = Lock::of(layer)?.earlier_pin_of(&baseline.part()).cloned();
    let bundle = Bundle::fetch(&baseline.source, config, Some(&Source::File(layer.document.file.clone())))?;
    Ok(Wanted { layer, uses: baseline.uses.clone(), bundle, old })
}

/// Moves all of the pins, or none, and returns what `--json` prints. `None` if example cases or tests failed.
/// The instances and baselines are of one kind of layer. A baseline that is not in `extends` is put there.
pub(super) fn move_pins(
    site: &Site,
    config: &Config,
    instances: &[&Instance],
    wanted: Vec<Wanted>,
    shared: Shared,
) -> Result<Option<Value>> {
    let sandbox = Sandbox::new(site.folders.cache.as_deref());
    let mut moves = Vec::new();
    for instance in instances.iter().filter(|instance| !matches!(instance.source, Source::Bundled(_))) {
        let planned = Move::plan(instance, config, &sandbox).with_context(|| instance.name.clone())?;
        shared.show(planned.described());
        if planned.is_new_code() && !planned.review.passes_examples(shared)? {
            return Ok(None);
        }
        moves.push(planned);
    }
    let layers = moves.iter().map(|one| &one.instance.layer).chain(wanted.iter().map(|one| one.layer));
    let Some(kind) = layers.map(|layer| layer.kind).next() else { return Ok(Some(json!({ "updated": [] }))) };

    let staging = Staging::new(site)?;
    let edited = rehearsed(&staging, config, &moves, &wanted)?;
    let mut changes = Vec::new();
    for one in wanted {
        let change = Change::new(one, &staging, config, &sandbox)?;
        shared.show(change.described());
        if change.is_new_text() && !change.review.passes_tests(shared)? {
            return Ok(None);
        }
        changes.push(change);
    }
    let rules = BTreeSet::from_iter(changes.iter().flat_map(Change::rules));
    let past = (!rules.is_empty()).then(|| PastCalls::under(edited, kind, &rules, &staging)).transpose()?;
    past.iter().for_each(|past| shared.show(past.described()));

    let moved: Vec<&Move> = moves.iter().filter(|one| one.old.as_ref() != Some(&one.new)).collect();
    let changed: Vec<&Change> = changes.iter().filter(|one| one.old.as_ref() != Some(&one.new)).collect();
    let names = moved.iter().map(|one| &one.instance.name).chain(changed.iter().map(|one| &one.review.name));
    let names = text::listed(&Vec::from_iter(names));
    if !names.is_empty() {
        confirm(&format!("Pin {names} as shown?"), shared.yes)?;
    }
    write(site, config, kind, &moves, &changes)?;

    if !names.is_empty() {
        shared.show(format!("Pinned {names} in denywins.lock."));
    }
    for Move { instance, review, .. } in moved.iter().filter(|one| one.is_new_code()) {
        if trust::is_needed_by(instance) {
            shared.show(format!("The grants of {} are void until you run `denywins trust`.", instance.name));
        }
        note_compile_cost(instance, &review.artifact.component);
    }
    note_next_steps(site, kind, &changed, shared);
    let updated = moved.iter().map(|one| json!({ "name": one.instance.name, "from": one.old, "to": one.new }));
    let mut result = json!({ "updated": Value::from_iter(updated.chain(changed.iter().map(|one| one.json()))) });
    past.iter().for_each(|past| result["past_calls"] = past.json());
    Ok(Some(result))
}

/// The configs as they would be, once it is known that the hook would take them.
fn rehearsed(staging: &Staging, config: &Config, moves: &[Move], wanted: &[Wanted]) -> Result<Vec<Document>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let mut fetched = fetched_by(moves).chain(wanted.iter().flat_map(|one| one.bundle.for_the_store()));
    fetched.try_for_each(|artifact| staging.put(artifact))?;
    let extensions = Vec::from_iter(wanted.iter().map(|one| (one.layer, one.old.as_ref(), one.bundle.pin(&one.uses))));
    let edits = edits(&staging.site, config, moves, &extensions)?;
    let edited: Vec<Document> = edits.iter().map(Edit::document).collect::<Result<_>>()?;
    rehearse(staging, config, wanted, &edited).map(|()| edited)
}

fn fetched_by<'a>(moves: &'a [Move]) -> impl Iterator<Item = &'a Artifact> {
    moves.iter().filter(|one| matches!(one.instance.source, Source::Registry(_))).map(|one| &one.review.artifact)
}

fn edits(site: &Site, config: &Config, moves: &[Move], extensions: &[Extension]) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    for layer in config.files() {
        let moves = Vec::from_iter(moves.iter().filter(|one| Rc::ptr_eq(&one.instance.layer, layer)));
        let extensions = Vec::from_iter(extensions.iter().filter(|(extender, ..)| Rc::ptr_eq(extender, layer)));
        if !moves.is_empty() || !extensions.is_empty() {
            let mut edit = Edit::open(site, layer)?;
            moves.iter().for_each(|one| edit.pin(&one.instance.name, one.new.clone()));
            extensions.iter().try_for_each(|(_, old, new)| edit.extend(*old, new.clone()))?;
            edits.push(edit);
        }
    }
    Ok(edits)
}

/// The store is filled first, so a pin never names what is not there.
fn write(site: &Site, config: &Config, kind: LayerKind, moves: &[Move], changes: &[Change]) -> Result<()> {
    let extensions = Vec::from_iter(changes.iter().map(|one| (one.layer, one.old.as_ref(), one.new.clone())));
    let (edits, mut transaction) = (edits(site, config, moves, &extensions)?, Transaction::for_layer(kind));
    let mut fetched = fetched_by(moves).chain(changes.iter().flat_map(|one| one.review.bundle.for_the_store()));
    fetched.try_for_each(|artifact| transaction.store(site, artifact))?;
    edits.iter().try_for_each(|edit| edit.write(&mut transaction))?;
    transaction.commit();
    kept::remember_current(site);
    Ok(())
}

fn note_next_steps(site: &Site, kind: LayerKind, changed: &[&Change], shared: Shared) {
    let Some(config) = (!changed.is_empty()).then(|| edit::config_down_to(site, kind).ok()).flatten() else { return };
    let (trusted, mut void) = (Trusted::at(site), Vec::new());
    for instance in config.instances.iter().filter(|instance| changed.iter().any(|one| one.leads_to(instance))) {
        let Ok(component) = pins::admit(site, &config, instance) else { continue };
        note_compile_cost(instance, &component);
        void.extend(
            (trust::is_needed_by(instance) && !trusted.includes(instance, &component)).then_some(&instance.name),
        );
    }
    if !void.is_empty() {
        let flag = if kind == LayerKind::System { kind.flag() } else { "" };
        shared.show(format!("The grants of {} are void until you run `denywins trust{flag}`.", text::listed(&void)));
    }
}

impl<'a> Move<'a> {
    fn plan(instance: &'a Instance, config: &'a Config, sandbox: &'a Sandbox) -> Result<Self> {
        pins::refuse_bundled_name(&instance.name)?;
        let old = Lock::of(&instance.layer)?.earlier_pin_of(&instance.part()).cloned();
        let artifact = Artifact::fetch(&instance.source, config)?;
        artifact.check_vetting(config, &instance.layer)?;
        let review = Review::new(artifact, config, sandbox)?;
        let help = format!("change the settings at {} first", instance.place(&["settings"]));
        review.check_settings(&instance.table.settings, &help)?;
        let new = review.pin(instance.uses());
        Ok(Self { instance, review, old, new })
    }

    fn is_new_code(&self) -> bool {
        self.old.as_ref().is_none_or(|old| old.digest != self.new.digest)
    }

    fn described(&self) -> String {
        let name = &self.instance.name;
        match &self.old {
            None => format!("{name} is not pinned yet. It is {}", self.review.summary()),
            Some(old) if *old == self.new => format!("{name} is up to date."),
            Some(old) => {
                let own_name = &self.review.manifest.summary.name;
                format!("{name} has changed. It is now {own_name}\n{}", self.review.changes(old, &self.new))
            }
        }
    }
}
