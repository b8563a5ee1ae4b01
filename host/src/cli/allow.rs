//! `denywins allow`: shows a stopped call and the objections to it, and lets it through.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::entry::{members, section, time_label};
use super::terminal::{confirm, note, print_json, say};
use super::{Shared, Status, log, record};
use crate::client::Client;
use crate::config::allowance::{self, Allowance, MAX_LENGTH};
use crate::config::format::Mode;
use crate::config::trust::{TrustStore, is_needed_by};
use crate::config::{Config, Instance, LayerKind, SELF_PROTECT, kept, parse_duration, pins};
use crate::journal::{Entry, Journal, PolicyEntry, Scope};
use crate::manage::exceptions;
use crate::share::edit::Edit;
use crate::share::transaction::Transaction;
use crate::site::Site;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// The call's journal entry. The start of its id is enough, and `last` is this project's newest stopped or hindered call
    id: String,
    /// Let the same call through for so long, such as 15m or 2h, up to 30d. Without this, it passes once
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_length)]
    length: Option<Duration>,
    /// Write an exception for it into the config
    #[arg(long, conflicts_with = "length")]
    always: bool,
    /// With --always, why that is safe
    #[arg(long, requires = "always")]
    reason: Option<String>,
}

fn parse_length(typed: &str) -> Result<Duration, &'static str> {
    parse_duration(typed)
        .filter(|length| !length.is_zero() && *length <= MAX_LENGTH)
        .ok_or("give a time such as 15m or 2h, up to 30d")
}

pub fn run(args: Args, shared: Shared) -> Result<Status> {
    // self-protect stops the command itself, but cannot see one that a program starts.
    if let Some(client) = Client::all().find(|client| std::env::var_os(&client.shell_variable).is_some()) {
        bail!(
            "only a person may allow a call, and this runs inside {client} ({} is set)\nhelp: run it in your own terminal",
            client.shell_variable
        );
    }
    let here = Site::here()?;
    let mut scope = Scope::of(&here);
    let mut find = |is_meant: fn(&Entry) -> bool| {
        log::find(&mut Journal::open(&here)?, &args.id, |entry| is_meant(entry) && scope.holds(entry))
    };
    // Most confined calls come to no harm, so `last` means one of those only if there is no other.
    let found = find(|entry| entry.is_stopped_call() || entry.is_hindered_call());
    let entry = match found.or_else(|_| find(|entry| !entry.restrainers().is_empty())) {
        Err(_) if args.id.eq_ignore_ascii_case("last") => {
            bail!(
                "no call has been stopped in {}\nhelp: `denywins log --everywhere` shows the ids of other projects' calls",
                scope.folder
            )
        }
        found => found?.0,
    };
    let id = text::line(&entry.id, 16);
    ensure!(
        entry.is_stopped_call() || !entry.restrainers().is_empty(),
        "entry {id} is not a call that was stopped, confined or watched\nhelp: `denywins log --verdict deny,ask` shows those"
    );
    let site = Site::new(entry.directory.as_deref())?;
    let config = Config::load(&site)?;
    let mut objectors = if entry.is_stopped_call() { entry.objectors() } else { entry.restrainers() };
    objectors.retain(|policy| {
        policy.mode.stops() || policy.mode == Mode::Warn && (!entry.is_stopped_call() || policy.verdict == "error")
    });
    show(&entry, &objectors, shared);
    let mut instances = objectors.iter().map(|policy| instance_of(policy, &config)).collect::<Result<Vec<_>>>()?;
    instances.dedup_by(|a, b| std::ptr::eq(*a, *b));
    let call = entry.fingerprint.clone().with_context(|| {
        format!("entry {id} cannot be allowed, since no rule of yours stopped it or it is from an older denywins\nhelp: mend what it names, and have the agent make the call again")
    })?;
    let names = text::listed(&instances.iter().map(|instance| &instance.name).collect::<Vec<_>>());
    let (extent, exceptions) = if args.always {
        ("always".to_owned(), write_exceptions(&site, &config, &entry, &instances, args.reason, shared)?)
    } else {
        let extent =
            args.length.map_or("once".to_owned(), |length| format!("for {}", humantime::format_duration(length)));
        confirm(&format!("Let this call through {extent}?"), shared.yes)?;
        let allowance = Allowance {
            entry: entry.id.clone(),
            project: site.project_at(&site.directory),
            call,
            summary: entry.summary(100),
            policies: instances
                .iter()
                .map(|instance| (instance.name.clone(), instance.layer.document.file.clone()))
                .collect(),
            is_unsaved: entry.unsaved.is_some(),
            is_for_one_call: args.length.is_none(),
            until: Allowance::end_after(args.length),
            used_by: None,
        };
        allowance::give(&site, allowance)?;
        (extent, Vec::new())
    };
    record(&site, "allow", &format!("allow {id} {extent}, past {names}: {}", entry.summary(200)), &instances);
    if shared.json {
        let policies: Vec<_> = instances.iter().map(|instance| &instance.name).collect();
        print_json(&json!({ "entry": entry.id, "extent": extent, "policies": policies, "exceptions": exceptions }))?;
    } else {
        say(format!("Allowed {extent}. Tell the agent to make the same call again."));
    }
    Ok(Status::Success)
}

fn show(entry: &Entry, objectors: &[PolicyEntry], shared: Shared) {
    let agent = entry.agent.as_ref().map(ToString::to_string).unwrap_or_default();
    let folder = entry.cwd.as_ref().or(entry.directory.as_ref()).cloned().unwrap_or_default();
    let fate = objectors.first().and_then(|policy| policy.restraint.as_deref()).filter(|_| !entry.is_stopped_call());
    let fate = fate.unwrap_or("stopped");
    shared.show(text::line(&format!("At {}, {agent} was {fate} in {folder}.", time_label(&entry.time)), 1500));
    entry.call().iter().for_each(|call| shared.show(section(&call.tool, &members(&call.input))));
    if !entry.omitted.is_empty() {
        shared.show("  The journal left out the parts that are marked ‹so›. The agent's session shows them.");
    }
    for policy in objectors {
        let config = policy.config.as_ref().map(|config| format!(" ({config})")).unwrap_or_default();
        let reason = policy.reason.as_deref().unwrap_or("Its programs are kept out of the guarded paths.");
        shared.show(section(&format!("{}{config} says", policy.name), reason));
    }
    entry.error.iter().for_each(|error| shared.show(section("Error", error)));
    shared.show("");
}

fn instance_of<'c>(policy: &PolicyEntry, config: &'c Config) -> Result<&'c Instance> {
    let name = text::line(&policy.name, 70);
    let is_meant = |instance: &&Instance| {
        instance.name == policy.name
            && policy.config.as_deref().is_none_or(|file| instance.layer.document.file.to_string_lossy() == file)
    };
    match config.instances.iter().find(is_meant) {
        _ if policy.verdict == "error" => {
            bail!("{name} failed, and a fault cannot be allowed away\nhelp: mend what it names")
        }
        _ if name == SELF_PROTECT => {
            bail!("{name} is always on, so no call can be let past it\nhelp: if you want that done, do it yourself")
        }
        Some(instance) if instance.layer.kind == LayerKind::System => {
            bail!(
                "{name} is a rule of this machine, so you cannot let a call past it\nhelp: ask whoever keeps {} for an exception",
                instance.layer.document.file.display()
            )
        }
        Some(instance) => Ok(instance),
        None => bail!("{name} is no longer in the config\nhelp: have the agent make the call again"),
    }
}

/// Each goes into the table of the policy that objected. Gives them as JSON.
fn write_exceptions(
    site: &Site,
    config: &Config,
    entry: &Entry,
    instances: &[&Instance],
    reason: Option<String>,
    shared: Shared,
) -> Result<Vec<Value>> {
    let reason = reason.unwrap_or_else(|| {
        format!("Allowed on {:.10}.", humantime::format_rfc3339(std::time::SystemTime::now()).to_string())
    });
    let mut found = Vec::new();
    for instance in instances {
        let file = &instance.layer.document.file;
        if let Some(copy) = &instance.layer.document.stand_in {
            bail!("{}\nhelp: {}", copy.situation(file), copy.remedy());
        }
        let Some(mut exception) = exceptions::narrowest(site, entry, instance, &reason)? else { continue };
        if let Some(baseline) = instance.baseline() {
            exception.remotes = site.root.remotes().first().map(|remote| vec![glob::Pattern::escape(remote)]);
            bail!(
                "{} comes from the baseline {}, so only its owner can write an exception\nhelp: allow the call once or with --for, and ask them to add this:\n\n{}",
                instance.name,
                baseline.label(),
                exceptions::as_text(&instance.name, &exception).trim_end()
            );
        }
        shared.show(format!("This adds to {}:\n\n{}", file.display(), exceptions::as_text(&instance.name, &exception)));
        found.push((*instance, exception));
    }
    ensure!(!found.is_empty(), "no policy objects to that call any more, so it needs no exception");
    confirm("The policy will then neither judge that nor save before it. Write the exception?", shared.yes)?;
    let mut transaction = Transaction::default();
    let was_trusted = trusted(site, config, instances);
    for (instance, exception) in &found {
        let mut edit = Edit::open(site, &instance.layer)?;
        edit.append(site, &exceptions::as_text(&instance.name, exception))?;
        edit.write(&mut transaction)?;
    }
    transaction.commit();
    kept::remember_current(site);
    if let Err(error) = trust_again(site, &was_trusted) {
        note(format!("warning: run `denywins trust` to put the grants back in force: {error}"));
    }
    let described = |(instance, exception): &(&Instance, _)| json!({ "policy": instance.name, "config": instance.layer.document.file.to_string_lossy(), "exception": exception });
    Ok(found.iter().map(described).collect())
}

/// Those whose grants a person has trusted, as they are now.
fn trusted<'c>(site: &Site, config: &Config, instances: &[&'c Instance]) -> Vec<&'c Instance> {
    let store = TrustStore::open(site).unwrap_or_default();
    let is_trusted = |instance: &&Instance| {
        is_needed_by(instance)
            && pins::admit(site, config, instance).is_ok_and(|component| store.trusts(instance, &component))
    };
    instances.iter().copied().filter(is_trusted).collect()
}

/// Any change to a table voids its grants, but the person has just agreed to this one.
fn trust_again(site: &Site, earlier: &[&Instance]) -> Result<()> {
    let config = Config::load(site)?;
    for old in earlier {
        let is_same = |new: &&Instance| {
            let mut table = new.table.clone();
            table.exception.pop();
            new.name == old.name
                && new.layer.document.file == old.layer.document.file
                && json!(table) == json!(old.table)
        };
        if let Some(new) = config.instances.iter().find(is_same) {
            TrustStore::add(site, &[(new, &pins::admit(site, &config, new)?)])?;
        }
    }
    Ok(())
}
