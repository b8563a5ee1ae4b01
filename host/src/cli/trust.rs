//! `denywins trust`: shows what a project's config and the baselines grant, and records a person's consent.

use anyhow::Result;
use serde_json::{Value, json};

use super::terminal::{confirm, print_json, say};
use super::{Shared, Status};
use crate::config::trust::{self, TrustStore, Trusted, is_needed_by};
use crate::config::{Config, LayerKind, pins};
use crate::share::edit;
use crate::share::transaction::Transaction;
use crate::site::Site;
use crate::storage::Record;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// Trust the baselines of this machine's config, for everyone
    #[arg(long)]
    system: bool,
}

pub fn run(args: Args, shared: Shared) -> Result<Status> {
    let site = Site::here()?;
    let (config, mut store) = match args.system {
        true => (edit::config_down_to(&site, LayerKind::System)?, TrustStore::load(&trust::system_file(&site))?),
        false => (Config::load(&site)?, TrustStore::open(&site)?),
    };
    // What a baseline that is refused would grant is not known.
    config
        .instances
        .iter()
        .try_for_each(|one| one.stands_for.as_ref().map_or(Ok(()), |(_, fault)| Err(fault.clone())))?;
    let everywhere = Trusted::at(&site);
    let is_trusted = |instance, component| {
        if args.system { store.trusts(instance, component) } else { everywhere.includes(instance, component) }
    };
    let mut holders = Vec::new();
    for instance in config.instances.iter().filter(|instance| is_needed_by(instance)) {
        holders.push((instance, pins::admit(&site, &config, instance)?));
    }
    for (instance, component) in &holders {
        let code = if component.is_bundled() { "bundled" } else { &component.digest };
        let already = if is_trusted(instance, component) { ", already trusted" } else { "" };
        shared.show(format!(
            "{}: {} ({}, {code}{already}) may",
            instance.place(&[]),
            instance.name,
            text::line(instance.uses(), 200)
        ));
        instance.grants.described().iter().for_each(|grant| shared.show(format!("  {grant}")));
        // What a policy approves or rewrites is in its settings.
        for (setting, value) in &instance.table.settings {
            shared.show(format!("  with {} = {value}", text::line(setting, 100)));
        }
    }
    let new: Vec<_> = holders
        .iter()
        .map(|(instance, component)| (*instance, component))
        .filter(|(instance, component)| !is_trusted(instance, component))
        .collect();
    if !new.is_empty() {
        confirm("Put these grants in force?", shared.yes)?;
        if args.system {
            store.insert(&new);
            let mut transaction = Transaction::for_layer(LayerKind::System);
            transaction.write(&trust::system_file(&site), &store.to_json()?)?;
            transaction.commit();
        } else {
            TrustStore::add(&site, &new)?;
        }
    }
    if shared.json {
        let trusted =
            holders.iter().map(|(instance, _)| json!({ "name": instance.name, "grants": instance.grants.described() }));
        print_json(&json!({ "trusted": Value::from_iter(trusted) }))?;
    } else if holders.is_empty() {
        say("This config grants nothing that needs trust.");
    } else {
        say("Trusted. A change to one of these tables, or to its component, voids its grants again.");
    }
    Ok(Status::Success)
}
