//! `denywins add`: shows a policy, tries it, and puts it in a config with its pin.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::review::{Review, Target};
use super::sync::note_compile_cost;
use super::terminal::{confirm, note, print_json};
use super::{Shared, Status, update};
use crate::config::{Instance, Layer, LayerKind, SELF_PROTECT, Source, pins};
use crate::sandbox::{Capabilities, Sandbox};
use crate::share::artifact::{self, Artifact};
use crate::share::edit::{self, Edit};
use crate::share::transaction::Transaction;
use crate::site::Site;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// A .wasm file, oci://host/repo:tag, or a bundled policy's name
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
            && args.name.as_ref().is_none_or(|name| *name == instance.name)
            && use_value(&instance.source, &layer).is_ok_and(|known| known == uses)
    };
    if let Some(instance) = config.instances.iter().find(is_wanted) {
        let (name, place) = (&instance.name, instance.place(&[]));
        ensure!(args.set.is_empty(), "{place}: {name} is there already\nhelp: edit its settings, or pass --name");
        note(format!("{place}: {name} is there already."));
        return match update::move_pins(&site, &config, &[instance], shared)? {
            Some(_) => finish(instance, &pins::admit(&site, &config, instance)?.digest, shared),
            None => Ok(Status::Finding),
        };
    }

    let lies_outside = Path::new(&uses).is_absolute();
    ensure!(
        !lies_outside || layer.kind != LayerKind::System,
        "other users may be unable to read {uses}\nhelp: copy it and its statements into {} first",
        layer.folder().display()
    );

    let sandbox = Sandbox::new(site.folders.cache.as_deref());
    let artifact = Artifact::fetch(&source, &config)?;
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
    let instance = rehearsed.instances.iter().find(|instance| instance.name == *name).context("the edit was lost")?;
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
        edit.pin(name, review.artifact.pin(&uses, summary));
    }
    edit.write(&mut transaction)?;
    transaction.commit();
    crate::config::kept::remember_current(&site);
    if layer.kind == LayerKind::User {
        site.folders.register()?;
    }

    shared.show(format!("Added {name} to {file}{}.", if is_bundled { "" } else { ", and pinned it in denywins.lock" }));
    explain_grants(instance, &summary.capabilities, is_bundled, shared);
    if lies_outside && layer.kind == LayerKind::Project {
        note(format!("note: {uses} lies outside {}, so other machines will lack it.", layer.folder().display()));
    }
    note_compile_cost(instance, &review.artifact.component);
    finish(instance, &review.artifact.component.digest, shared)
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
