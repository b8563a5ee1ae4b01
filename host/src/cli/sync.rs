//! `denywins sync`: fetches exactly what is pinned, and compiles every policy ahead of its first call.

use std::collections::HashSet;

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};

use super::terminal::{note, print_json, print_table, say};
use super::{Shared, Status, fail_with};
use crate::component::Component;
use crate::config::{CONFIG_NAME, Config, Instance, LayerKind, Source, pins, vetting};
use crate::judge::{Judge, Runs};
use crate::sandbox::{MAX_HURRIED_COMPILE_BYTES, Sandbox};
use crate::share::artifact::Artifact;
use crate::share::edit;
use crate::share::registry::Registry;
use crate::share::transaction::Transaction;
use crate::site::Site;

#[derive(clap::Args)]
pub struct Args {
    /// Fill the store beside this machine's config, which everyone reads
    #[arg(long)]
    system: bool,
}

pub fn run(args: Args, shared: Shared) -> Result<Status> {
    let mut site = Site::here()?;
    let (kind, config) = if args.system {
        // Ignore the administrator's own store: other users cannot read it.
        site.folders.data = None;
        let (config, file) = (edit::config_down_to(&site, LayerKind::System)?, site.folders.system.join(CONFIG_NAME));
        ensure!(!config.layers.is_empty(), "there is no {}\nhelp: `denywins add --system` starts one", file.display());
        (LayerKind::System, config)
    } else {
        (LayerKind::User, Config::load(&site)?)
    };
    let sandbox = Sandbox::new(site.folders.cache.as_deref());

    // One policy's trouble does not keep the others from being fetched and compiled.
    let (mut errors, mut fetched, mut failed) = (Vec::new(), HashSet::new(), HashSet::new());
    let identity = |instance: &Instance| (instance.layer.document.file.clone(), instance.name.clone());
    for instance in &config.instances {
        match provide(&site, &config, instance, kind, &sandbox) {
            Ok(was_fetched) => fetched.extend(was_fetched.then(|| identity(instance))),
            Err(error) => {
                failed.insert(identity(instance));
                errors.push(error.context(format!("{}: {}", instance.place(&["use"]), instance.name)));
            }
        }
    }
    let judge = Judge::new(&site, &config, &sandbox, Runs::NONE);
    for (instance, fault) in judge.warm() {
        errors.extend(failed.insert(identity(instance)).then(|| fault.into()));
    }
    errors.extend(sandbox.cache_trouble().map(|why| {
        anyhow!("compiled code cannot be kept: {why}\nhelp: make that folder yours alone, or set XDG_CACHE_HOME")
    }));

    let (mut rows, mut entries) = (Vec::new(), Vec::new());
    for guard in &judge.guards {
        let (instance, policy) = (guard.instance, guard.ready.as_ref().ok().map(|ready| &ready.policy));
        let state = match identity(instance) {
            known if failed.contains(&known) => "broken",
            known if fetched.contains(&known) => "fetched",
            _ => "ready",
        };
        let (version, digest) = policy.map(|policy| (&policy.summary.version, &policy.component.digest)).unzip();
        rows.push(vec![state.to_owned(), instance.name.clone(), version.cloned().unwrap_or_default()]);
        entries.push(json!({ "name": instance.name, "version": version, "digest": digest, "state": state }));
        if let Some(policy) = policy.filter(|_| args.system) {
            note_compile_cost(instance, &policy.component);
        }
    }
    if shared.json {
        print_json(&json!({ "policies": Value::from(entries) }))?;
    } else {
        print_table(&rows);
        if judge.guards.iter().any(|guard| guard.ready.as_ref().is_ok_and(|ready| ready.untrusted)) {
            say("This project's grants are void until you run `denywins trust`.");
        }
    }
    fail_with(errors).map(|()| Status::Success)
}

/// Whether anything had to be fetched. The network is used only for what the hook would refuse.
fn provide(site: &Site, config: &Config, instance: &Instance, store: LayerKind, sandbox: &Sandbox) -> Result<bool> {
    let Source::Registry(reference) = &instance.source else { return Ok(false) };
    let is_lacking = pins::admit(site, config, instance).is_err();
    let artifact = match store {
        _ if is_lacking => fetch(site, config, instance, reference, sandbox)?,
        // Storing it again makes it readable to all, in case it was copied here by other means.
        LayerKind::System => Artifact::installed(site, config, instance)?,
        _ => return Ok(false),
    };
    let mut transaction = Transaction::for_layer(store);
    transaction.store(site, &artifact)?;
    transaction.commit();
    Ok(is_lacking)
}

fn fetch(site: &Site, config: &Config, instance: &Instance, reference: &str, sandbox: &Sandbox) -> Result<Artifact> {
    pins::refuse_bundled_name(&instance.name)?;
    let digest = pins::pin_of(instance)?.digest;
    vetting::refuse_revoked(config, &digest)?;
    let registry = Registry::open(reference)?;
    let component = pins::intact(site, instance, &digest).or_else(|_| registry.pull_pinned(&digest))?;
    let artifact = Artifact::in_registry(component, &registry, config)?;
    artifact.check_vetting(config, &instance.layer)?;
    artifact.manifest(sandbox)?;
    Ok(artifact)
}

/// Native code is never shared between users, so a large system policy costs each of them a step.
pub(super) fn note_compile_cost(instance: &Instance, component: &Component) {
    if instance.layer.kind == LayerKind::System
        && component.bytes().is_ok_and(|bytes| bytes.len() > MAX_HURRIED_COMPILE_BYTES)
    {
        note(format!(
            "note: {} is too large to compile during a call. Each person's calls are denied until they run `denywins sync`, which needs no network: run it for them at login.",
            instance.name
        ));
    }
}
