//! `denywins add`: shows a policy or a baseline, tries it, and puts it in a config with its pin.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::baseline::Wanted;
use super::review::{Review, Target};
use super::sync::note_compile_cost;
use super::terminal::{confirm, note, print_json};
use super::{Shared, Status, update};
use crate::config::baseline::{name_of, series_of};
use crate::config::lock::Lock;
use crate::config::{Config, Instance, Layer, LayerKind, SELF_PROTECT, Source, pins};
use crate::sandbox::{Capabilities, Sandbox};
use crate::share::artifact;
use crate::share::bundle::{Bundle, Fetched};
use crate::share::edit::{self, Edit};
use crate::share::transaction::Transaction;
use crate::site::Site;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// A .wasm file, a .toml baseline, oci://host/repo:tag, or a bundled policy's name
    source: String,
    /// What to call it in the config. Defaults to the policy's own name
    #[arg(long)]
    name: Option<String>,
    /// A setting, such as 'paths=["src"]'. The value is TOML, or else text. May be repeated
    #[arg(long, value_name = "SETTING=VALUE")]
    set: Vec<String>,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: Args, shared: Shared) -> Result<Status> {
    let site = Site::for_changes()?;
    let source = artifact::parse_source(&args.source)?;
    ensure!(source != Source::Bundled(SELF_PROTECT), "self-protect is always on, so there is nothing to add");
    let (config, layer) = edit::config_to_add_to(&site, args.target.kind())?;
    let uses = use_value(&source, &layer)?;
    let settings = read_settings(&args.set)?;

    let is_wanted = |instance: &&Instance| {
        instance.layer.document.file == layer.document.file
            && instance.baseline().is_none()
            && args.name.as_ref().is_none_or(|name| *name == instance.name)
            && use_value(&instance.source, &layer).is_ok_and(|known| known == uses)
    };
    if let Some(instance) = config.instances.iter().find(is_wanted) {
        let (name, place) = (&instance.name, instance.place(&[]));
        ensure!(args.set.is_empty(), "{place}: {name} is there already\nhelp: edit its settings, or pass --name");
        note(format!("{place}: {name} is there already."));
        return match update::move_pins(&site, &config, &[instance], Vec::new(), shared)? {
            Some(_) => finish(instance, &pins::admit(&site, &config, instance)?.digest, shared),
            None => Ok(Status::Finding),
        };
    }

    ensure!(
        !Path::new(&uses).is_absolute() || layer.kind != LayerKind::System,
        "other users may be unable to read {uses}\nhelp: copy it and its statements into {} first",
        layer.folder().display()
    );

    let sandbox = Sandbox::new(site.folders.cache.as_deref());
    let artifact = match Fetched::of(&source, &config, Some(&Source::File(layer.document.file.clone())))? {
        Fetched::Component(artifact) => artifact,
        Fetched::Baseline(bundle) => {
            let help = "help: a baseline is taken whole. Add rules of your own beside it";
            ensure!(
                args.name.is_none() && args.set.is_empty(),
                "{uses} is a baseline, so takes no --name or --set\n{help}"
            );
            return extend(&site, &config, &layer, uses, bundle, shared);
        }
    };
    artifact.check_vetting(&config, &layer).map_err(|fault| fault.at(&uses))?;
    let review = Review::new(artifact, &config, &sandbox).map_err(|fault| fault.at(&uses))?;
    let summary = &review.manifest.summary;
    let name = args.name.as_ref().unwrap_or(&summary.name);
    let is_bundled = review.artifact.component.is_bundled();
    if !is_bundled {
        pins::refuse_bundled_name(name)?;
    }
    let mut table = toml_edit::Table::from_iter((*name != uses).then_some(("use", &uses)));
    table.extend((!settings.is_empty()).then_some(("settings", settings)));
    let prepare = || {
        let mut edit = Edit::open(&site, &layer)?;
        edit.add(&site, name, table.clone())?;
        anyhow::Ok(edit)
    };

    // A rehearsal, so that nobody is asked about an edit that would fail.
    let rehearsed = prepare()?.parsed(&site)?;
    let is_new = |instance: &&Instance| instance.name == *name && instance.baseline().is_none();
    let instance = rehearsed.instances.iter().find(is_new).context("the edit was lost")?;
    shared.show(review.summary());
    let help = format!(
        "give settings as --set NAME=VALUE or --set 'NAME=[\"a\", \"b\"]'; `denywins policy inspect {}` lists them",
        args.source
    );
    review.check_settings(&instance.table.settings, &help)?;
    if !is_bundled && !review.passes_examples(shared)? {
        return Ok(Status::Finding);
    }
    let file = layer.document.file.display();
    confirm(&format!("Add {name} to {file}?"), shared.yes)?;

    let (mut edit, mut transaction) = (prepare()?, Transaction::for_layer(layer.kind));
    if matches!(source, Source::Registry(_)) {
        transaction.store(&site, &review.artifact)?;
    }
    if !is_bundled {
        edit.pin(name, review.pin(&uses));
    }
    edit.write(&mut transaction)?;
    transaction.commit();
    crate::config::kept::remember_current(&site);
    if layer.kind == LayerKind::User {
        site.folders.register()?;
    }

    shared.show(format!("Added {name} to {file}{}.", if is_bundled { "" } else { ", and pinned it in denywins.lock" }));
    explain_grants(instance, &summary.capabilities, is_bundled, shared);
    note_if_outside(&uses, &layer);
    note_compile_cost(instance, &review.artifact.component);
    finish(instance, &review.artifact.component.digest, shared)
}

fn extend(
    site: &Site,
    config: &Config,
    layer: &Rc<Layer>,
    uses: String,
    bundle: Bundle,
    shared: Shared,
) -> Result<Status> {
    let (name, file, digest) =
        (name_of(&uses), layer.document.file.display(), bundle.artifact.component.digest.clone());
    let own = || config.baselines.iter().filter(|baseline| Rc::ptr_eq(&baseline.extender, layer));
    let present = own().find(|baseline| use_value(&baseline.source, layer).is_ok_and(|known| known == uses));
    if let Some(other) = own().find(|other| series_of(&other.uses) == series_of(&uses)).filter(|_| present.is_none()) {
        bail!(
            "{}: it extends {} already\nhelp: to move to {uses}, write that there, and run `denywins update {name}{}`",
            other.place(),
            other.label(),
            layer.kind.flag()
        );
    }
    present.iter().for_each(|baseline| note(format!("{}: {name} is there already.", baseline.place())));
    let old = present.map(|baseline| Lock::of(layer).map(|lock| lock.earlier_pin_of(&baseline.part()).cloned()));
    let uses = present.map_or(uses, |baseline| baseline.uses.clone());
    let wanted = Wanted { layer, uses: uses.clone(), bundle, old: old.transpose()?.flatten() };
    let Some(moved) = update::move_pins(site, config, &[], vec![wanted], shared)? else { return Ok(Status::Finding) };
    if layer.kind == LayerKind::User {
        site.folders.register()?;
    }
    if present.is_none() {
        shared.show(format!("Added {name} to the `extends` of {file}."));
    }
    note_if_outside(&uses, layer);
    if shared.json {
        let past = &moved["past_calls"];
        print_json(
            &json!({ "name": name, "use": uses, "digest": digest, "config": file.to_string(), "past_calls": past }),
        )?;
    }
    Ok(Status::Success)
}

fn note_if_outside(uses: &str, layer: &Layer) {
    if Path::new(uses).is_absolute() && layer.kind == LayerKind::Project {
        note(format!("note: {uses} lies outside {}, so other machines will lack it.", layer.folder().display()));
    }
}

fn finish(instance: &Instance, digest: &str, shared: Shared) -> Result<Status> {
    if shared.json {
        let file = instance.layer.document.file.to_string_lossy();
        print_json(&json!({ "name": instance.name, "use": instance.uses(), "digest": digest, "config": file }))?;
    }
    Ok(Status::Success)
}

/// The source as a config names it. A file in the config's folder travels with it.
fn use_value(source: &Source, layer: &Layer) -> Result<String> {
    let path = match source {
        Source::Bundled(name) => return Ok((*name).to_owned()),
        Source::Registry(reference) => return Ok(format!("oci://{reference}")),
        Source::File(path) => path,
    };
    let real = |folder: &Path| folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let resolved = real(path.parent().unwrap_or(path)).join(path.file_name().unwrap_or_default());
    let typed = match resolved.strip_prefix(real(layer.folder())) {
        Ok(inside) => Path::new(".").join(inside),
        // On Windows, a canonical path has a prefix that no config should hold.
        Err(_) if cfg!(windows) => path.clone(),
        Err(_) => resolved,
    };
    match typed.to_str().map(|text| text.replace(std::path::MAIN_SEPARATOR, "/")) {
        Some(text) if !text.contains('\\') => Ok(text),
        _ => bail!("a config cannot name {}\nhelp: give it a Unicode name without backslashes", path.display()),
    }
}

fn read_settings(typed: &[String]) -> Result<toml_edit::Table> {
    let mut settings = toml_edit::Table::new();
    settings.set_dotted(true);
    for assignment in typed {
        let (key, value) =
            assignment.split_once('=').with_context(|| format!("--set takes SETTING=VALUE, not `{assignment}`"))?;
        let value: toml_edit::Value = value.trim().parse().unwrap_or_else(|_| value.into());
        settings.insert(key.trim(), toml_edit::value(value));
    }
    Ok(settings)
}

fn explain_grants(instance: &Instance, asked: &Capabilities, is_bundled: bool, shared: Shared) {
    let reads = toml_edit::Array::from_iter(&asked.read);
    let grants = [
        (!reads.is_empty() && !is_bundled, text::line(&format!("grant.read = {reads}"), 1000)),
        (asked.run, "grant.run.NAME = \"COMMAND\"".to_owned()),
        (asked.approve, "grant.approve = true".to_owned()),
        (asked.rewrite, "grant.rewrite = true".to_owned()),
        (asked.advise && !is_bundled, "grant.advise = true".to_owned()),
    ];
    let lines: Vec<String> = grants.into_iter().filter_map(|(is_asked, line)| is_asked.then_some(line)).collect();
    if !lines.is_empty() {
        let then = if instance.layer.kind == LayerKind::Project { ", then run `denywins trust`" } else { "" };
        let lines = lines.join("\n  ");
        shared.show(format!("Nothing was granted. To grant what it asks for, add to its table{then}:\n  {lines}"));
    }
}
