//! `denywins update`: shows what a policy's source holds now, and moves its pin there.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::review::{Review, Target};
use super::sync::note_compile_cost;
use super::terminal::{confirm, print_json};
use super::{Shared, Status};
use crate::config::lock::{Lock, Pin};
use crate::config::{Config, Instance, Source, pins, trust};
use crate::sandbox::Sandbox;
use crate::share::artifact::Artifact;
use crate::share::edit::{self, Edit};
use crate::share::transaction::Transaction;
use crate::site::Site;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// The policies' names in the config. Defaults to all that are not bundled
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

pub fn run(Args { names, target }: Args, shared: Shared) -> Result<Status> {
    let (site, kind) = (Site::for_changes()?, target.kind());
    let config = edit::config_down_to(&site, kind)?;
    let instances: Vec<&Instance> = match names.is_empty() {
        true => config.instances.iter().filter(|instance| instance.layer.kind == kind).collect(),
        false => names.iter().map(|name| edit::find(&site, &config, kind, name)).collect::<Result<_>>()?,
    };
    let Some(updated) = move_pins(&site, &config, &instances, shared)? else { return Ok(Status::Finding) };
    if instances.iter().all(|instance| matches!(instance.source, Source::Bundled(_))) {
        let layer = kind.name();
        shared.show(format!("There is nothing to update in the {layer} config. Bundled policies come with denywins."));
    }
    if shared.json {
        print_json(&json!({ "updated": updated }))?;
    }
    Ok(Status::Success)
}

/// Moves all of the pins, or none, and returns each move as JSON. `None` if example cases failed.
/// The instances are of one kind of layer.
pub(super) fn move_pins(
    site: &Site,
    config: &Config,
    instances: &[&Instance],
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
    let moved: Vec<&Move> = moves.iter().filter(|one| one.old.as_ref() != Some(&one.new)).collect();
    let names = text::listed(&moved.iter().map(|one| &one.instance.name).collect::<Vec<_>>());
    if !moved.is_empty() {
        confirm(&format!("Pin {names} as shown?"), shared.yes)?;
    }
    write(site, config, &moves)?;

    if !moved.is_empty() {
        shared.show(format!("Pinned {names} in denywins.lock."));
    }
    for Move { instance, review, .. } in moved.iter().filter(|one| one.is_new_code()) {
        if trust::is_needed_by(instance) {
            shared.show(format!("The grants of {} are void until you run `denywins trust`.", instance.name));
        }
        note_compile_cost(instance, &review.artifact.component);
    }
    Ok(Some(moved.iter().map(|one| json!({ "name": one.instance.name, "from": one.old, "to": one.new })).collect()))
}

/// The store is filled first, so a pin never names what is not there.
fn write(site: &Site, config: &Config, moves: &[Move]) -> Result<()> {
    let Some(first) = moves.first() else { return Ok(()) };
    let (mut edits, mut transaction) = (Vec::new(), Transaction::for_layer(first.instance.layer.kind));
    for layer in &config.layers {
        let own: Vec<&Move> =
            moves.iter().filter(|one| one.instance.layer.document.file == layer.document.file).collect();
        if !own.is_empty() {
            let mut edit = Edit::open(site, layer)?;
            own.iter().for_each(|one| edit.pin(&one.instance.name, one.new.clone()));
            edits.push(edit);
        }
    }
    for one in moves.iter().filter(|one| matches!(one.instance.source, Source::Registry(_))) {
        transaction.store(site, &one.review.artifact)?;
    }
    edits.iter().try_for_each(|edit| edit.write(&mut transaction))?;
    transaction.commit();
    crate::config::kept::remember_current(site);
    Ok(())
}

impl<'a> Move<'a> {
    fn plan(instance: &'a Instance, config: &'a Config, sandbox: &'a Sandbox) -> Result<Self> {
        pins::refuse_bundled_name(&instance.name)?;
        let lock = Lock::of(&instance.layer)?;
        // After `use` is changed to another tag, the old pin is still the one to compare with.
        let old = lock.policy.get(&instance.name).or(lock.pin_of(instance)).cloned();
        let artifact = Artifact::fetch(&instance.source, config)?;
        artifact.check_vetting(config, &instance.layer)?;
        let review = Review::new(artifact, config, sandbox)?;
        let help = format!("change the settings at {} first", instance.place(&["settings"]));
        review.check_settings(&instance.table.settings, &help)?;
        let new = review.artifact.pin(instance.uses(), &review.manifest.summary);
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
