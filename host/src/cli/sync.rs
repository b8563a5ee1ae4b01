//! `denywins sync`: fetches exactly what is pinned, and compiles every policy ahead of its first call.

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};

use super::terminal::{note, print_json, print_table, say};
use super::{Shared, Status, fail_with};
use crate::component::Component;
use crate::config::pins::{self, Form, Part};
use crate::config::{Baseline, CONFIG_NAME, Config, Instance, LayerKind, Source};
use crate::judge::{Guard, Judge, Runs};
use crate::sandbox::{MAX_HURRIED_COMPILE_BYTES, Sandbox};
use crate::share::artifact::Artifact;
use crate::share::edit;
use crate::share::registry::Registry;
use crate::share::staging::Staging;
use crate::share::transaction::Transaction;
use crate::site::Site;

#[derive(clap::Args)]
pub struct Args {
    /// Fill the store beside this machine's config, which everyone reads
    #[arg(long)]
    system: bool,
}

/// What has come of asking registries. One part's trouble does not keep the others from being fetched.
#[derive(Default)]
struct Fetching {
    /// Each digest with the reference that was asked for it.
    tried: HashSet<(String, String)>,
    fetched: HashSet<String>,
    errors: Vec<anyhow::Error>,
    /// The digests that those errors are about.
    failed: HashSet<String>,
}

pub fn run(args: Args, shared: Shared) -> Result<Status> {
    let mut site = Site::here()?;
    if args.system {
        // Ignore the administrator's own store: other users cannot read it.
        (site.folders.data, site.folders.other_data) = (None, Vec::new());
    }
    let (staging, sandbox) = (Staging::new(&site)?, Sandbox::new(site.folders.cache.as_deref()));
    let mut fetching = Fetching::default();
    // Only a baseline's text says what else is needed.
    let mut config = load(&staging.site, args.system)?;
    while fetching.fetch_lacking(&staging, &config, &sandbox) {
        config = load(&staging.site, args.system)?;
    }
    let mut errors = std::mem::take(&mut fetching.errors);
    // For the system, storing it again makes it readable to all, in case it was copied here by other means.
    let is_kept =
        |part: &Part| matches!(part.source, Source::Registry(_)) && (args.system || fetching.has_fetched(part));
    let components = config.instances.iter().filter(|one| pins::admit(&staging.site, &config, one).is_ok());
    let baselines = config.baselines.iter().filter(|baseline| is_admitted(&config, baseline));
    for part in components.map(Instance::part).chain(baselines.map(|baseline| baseline.part())).filter(is_kept) {
        errors.extend(keep(&site, &staging, &config, &part, args.system).err());
    }

    let judge = Judge::new(&staging.site, &config, &sandbox, Runs::NONE);
    let broken = judge.warm();
    let is_reported =
        |instance: &Instance| digest_of(&instance.part()).is_some_and(|one| fetching.failed.contains(&one));
    errors.extend(broken.iter().filter(|(instance, _)| !is_reported(instance)).map(|(_, fault)| fault.clone().into()));
    errors.extend(sandbox.cache_trouble().map(|why| {
        anyhow!("compiled code cannot be kept: {why}\nhelp: make that folder yours alone, or set XDG_CACHE_HOME")
    }));
    let broken = Vec::from_iter(broken.into_iter().map(|(instance, _)| instance));
    report(&config, &judge.guards, &broken, &fetching, &args, shared)?;
    fail_with(errors).map(|()| Status::Success)
}

fn report(
    config: &Config,
    guards: &[Guard],
    broken: &[&Instance],
    fetching: &Fetching,
    args: &Args,
    shared: Shared,
) -> Result<()> {
    let state_of = |part: &Part, works: bool| match works {
        false => "broken",
        true if fetching.has_fetched(part) => "fetched",
        true => "ready",
    };
    let (mut rows, mut baselines, mut policies) = (Vec::new(), Vec::new(), Vec::new());
    for baseline in &config.baselines {
        let (part, label) = (baseline.part(), baseline.label());
        let state = state_of(&part, is_admitted(config, baseline));
        rows.push(vec![state.to_owned(), baseline.name.clone(), format!("the baseline {label}")]);
        baselines.push(json!({ "name": baseline.name, "use": label, "digest": digest_of(&part), "state": state }));
    }
    for guard in guards.iter().filter(|guard| guard.instance.stands_for.is_none()) {
        let (instance, policy) = (guard.instance, guard.ready.as_ref().ok().map(|ready| &ready.policy));
        let state = state_of(&instance.part(), broken.iter().all(|one| !std::ptr::eq(*one, instance)));
        let (version, digest) = policy.map(|policy| (&policy.summary.version, &policy.component.digest)).unzip();
        rows.push(vec![state.to_owned(), instance.name.clone(), version.cloned().unwrap_or_default()]);
        policies.push(json!({ "name": instance.name, "version": version, "digest": digest, "state": state }));
        if let Some(policy) = policy.filter(|_| args.system) {
            note_compile_cost(instance, &policy.component);
        }
    }
    if shared.json {
        return print_json(&json!({ "policies": Value::from(policies), "baselines": Value::from(baselines) }));
    }
    print_table(&rows);
    if guards.iter().any(|guard| guard.is_untrusted()) {
        let flag = if args.system { " --system" } else { "" };
        say(format!("Some grants are void until you run `denywins trust{flag}`."));
    }
    Ok(())
}

fn load(site: &Site, is_for_system: bool) -> Result<Config> {
    if !is_for_system {
        return Ok(Config::load(site)?);
    }
    let (config, file) = (edit::config_down_to(site, LayerKind::System)?, site.folders.system.join(CONFIG_NAME));
    ensure!(!config.layers.is_empty(), "there is no {}\nhelp: `denywins add --system` starts one", file.display());
    Ok(config)
}

fn digest_of(part: &Part) -> Option<String> {
    if matches!(part.source, Source::Bundled(_)) { None } else { part.pin().ok().map(|pin| pin.digest) }
}

fn is_admitted(config: &Config, baseline: &Rc<Baseline>) -> bool {
    let mut refused = config.instances.iter().filter_map(|instance| instance.stands_for.as_ref());
    !refused.any(|(refused, _)| baseline.extender.baselines().chain([baseline]).any(|one| Rc::ptr_eq(one, refused)))
}

fn keep(site: &Site, staging: &Staging, config: &Config, part: &Part, is_for_system: bool) -> Result<()> {
    let mut transaction = Transaction::for_layer(if is_for_system { LayerKind::System } else { LayerKind::User });
    transaction.store(site, &Artifact::installed(&staging.site, config, part)?)?;
    transaction.commit();
    Ok(())
}

impl Fetching {
    /// Whether anything came. The network is used only for what the hook would refuse.
    fn fetch_lacking(&mut self, staging: &Staging, config: &Config, sandbox: &Sandbox) -> bool {
        let (site, mut has_come) = (&staging.site, false);
        for instance in &config.instances {
            if !pins::admit(site, config, instance).is_err_and(|fault| fault.is_mended_by_sync) {
                continue;
            }
            // If it is there, it lacks a statement. One about a baseline that pins it will do.
            let own = instance.part();
            let is_there = own.pin().is_ok_and(|pin| own.intact(site, &pin).is_ok());
            let outer = instance.layer.baselines().filter(|_| is_there).map(|baseline| baseline.part());
            for part in [own].into_iter().chain(outer) {
                let (Source::Registry(reference), Some(digest)) = (part.source, digest_of(&part)) else { continue };
                if !self.tried.insert((digest.clone(), reference.clone())) {
                    continue;
                }
                if let Err(error) = fetch(staging, config, &part, reference, sandbox) {
                    self.failed.insert(digest);
                    self.errors.push(error.context(format!("{}: {}", instance.place(&["use"]), part.name)));
                    continue;
                }
                self.fetched.insert(digest);
                // Its `[vetting]` may bind what comes after it.
                if part.form == Form::Baseline {
                    return true;
                }
                has_come = true;
            }
        }
        has_come
    }

    fn has_fetched(&self, part: &Part) -> bool {
        digest_of(part).is_some_and(|digest| self.fetched.contains(&digest))
    }
}

fn fetch(staging: &Staging, config: &Config, part: &Part, reference: &str, sandbox: &Sandbox) -> Result<()> {
    let (pin, registry) = (part.pin()?, Registry::open(reference)?);
    let content = part.intact(&staging.site, &pin).or_else(|_| registry.pull_pinned(part.form, &pin.digest))?;
    let artifact = Artifact::in_registry(part.form, content, &registry, config)?;
    // Code that nobody has vetted is not even compiled. What a baseline pins was looked at when that was added.
    if part.form == Form::Component && part.layer.baseline.is_none() {
        artifact.check_vetting(config, part.layer)?;
        artifact.manifest(sandbox)?;
    }
    staging.put(&artifact)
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
