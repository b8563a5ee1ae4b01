//! `denywins list`: the policies in force here, and the bundled ones that are not.

use anyhow::Result;
use serde_json::{Value, json};

use super::terminal::{print_json, print_part, print_table, say};
use super::{Shared, Status, fail_with};
use crate::client::Client;
use crate::component::BUNDLED;
use crate::config::{Baseline, Config, Exception, Layer, LayerKind, Source, allowance};
use crate::judge::{Guard, Judge, Runs};
use crate::manage::restraints::{self, Outlook};
use crate::sandbox::Sandbox;
use crate::site::Site;
use crate::text;

const HOW_TO_ADD: &str = "`denywins policy inspect NAME` describes one, and `denywins add NAME` turns it on.";

pub fn run(shared: Shared) -> Result<Status> {
    let site = Site::here()?;
    let config = Config::load_any(&site)?;
    let sandbox = Sandbox::new(site.folders.cache.as_deref());
    let guards =
        if config.layers.is_empty() { Vec::new() } else { Judge::new(&site, &config, &sandbox, Runs::NONE).guards };
    let is_used = |name| config.instances.iter().any(|instance| instance.source == Source::Bundled(name));
    let unused: Vec<&str> = BUNDLED.iter().map(|bundled| bundled.name).filter(|name| !is_used(name)).collect();
    let project = site.project_at(&site.directory);
    let allowed = allowance::open_to(&site, None).into_iter().filter(|allowance| allowance.project == project);
    let allowed: Vec<_> =
        allowed.map(|allowance| [allowance.entry.clone(), allowance.extent(), allowance.summary]).collect();
    let in_use: Vec<_> = Client::all().filter(|client| *client == Client::DEFAULT || client.is_in_use(&site)).collect();
    let outlooks = restraints::outlooks(&site, &guards, &in_use);

    if shared.json {
        let allowed =
            allowed.iter().map(|[entry, extent, call]| json!({ "entry": entry, "extent": extent, "call": call }));
        print_json(
            &json!({ "policies": Value::from_iter(guards.iter().map(|guard| as_json(&site, guard))), "baselines": Value::from_iter(config.baselines.iter().map(|baseline| baseline_json(baseline))), "available": unused, "allowed": Value::from_iter(allowed), "unseen": outlooks }),
        )?;
    } else if guards.is_empty() {
        say(format!(
            "There is no denywins.toml here: run `denywins init`.\n\nBundled: {}\n{HOW_TO_ADD}",
            unused.join(", ")
        ));
    } else {
        let header = ["NAME", "USES", "AGENTS", "MODE", "STATE", "CONFIG"].map(str::to_owned).to_vec();
        print_table(&std::iter::once(header).chain(guards.iter().map(|guard| row(&site, guard))).collect::<Vec<_>>());
        let exceptions =
            || guards.iter().flat_map(|guard| guard.instance.exceptions.iter().map(move |one| (guard, one)));
        let (here, elsewhere): (Vec<_>, Vec<_>) = exceptions().partition(|(_, one)| one.is_for(&site.root));
        let mut exceptions = Vec::from_iter(here.into_iter().map(|(guard, one)| exception_row(guard, one)));
        let others = |count| vec!["(others)".to_owned(), format!("{count} for other repositories, which --json lists")];
        exceptions.extend(Some(elsewhere.len()).filter(|count| *count > 0).map(others));
        print_part("Baselines", config.baselines.iter().map(|baseline| baseline_row(&site, baseline)).collect());
        let outlook_row = |one: &Outlook| vec![one.policy.clone(), one.client.to_string(), one.described()];
        print_part("Unseen programs, such as make", outlooks.iter().map(outlook_row).collect());
        print_part("Exceptions", exceptions);
        print_part(
            "Calls that you have allowed, until `denywins resume`",
            allowed.into_iter().map(Vec::from).collect(),
        );
        if !unused.is_empty() {
            say(format!("\nAlso bundled: {}\n{HOW_TO_ADD}", unused.join(", ")));
        }
    }
    fail_with(guards.into_iter().filter_map(|guard| guard.ready.err())).map(|()| Status::Success)
}

fn baseline_row(site: &Site, baseline: &Baseline) -> Vec<String> {
    let digest = baseline.part().pin().map_or_else(|_| "not pinned".to_owned(), |pin| text::line(&pin.digest, 19));
    vec![
        baseline.name.clone(),
        baseline.label(),
        digest,
        format!("extended by {}", layer_label(site, &baseline.extender)),
    ]
}

fn baseline_json(baseline: &Baseline) -> Value {
    let (digest, extender) = (baseline.part().pin().ok().map(|pin| pin.digest), &baseline.extender);
    json!({ "name": baseline.name, "use": baseline.label(), "digest": digest, "extended_by": extender.document.file.to_string_lossy(), "layer": extender.kind.name() })
}

fn layer_label(site: &Site, layer: &Layer) -> String {
    let file = &layer.document.file;
    match &layer.baseline {
        _ if layer.kind == LayerKind::BuiltIn => "built in".to_owned(),
        Some(baseline) => format!("baseline {}", baseline.label()),
        None => file.strip_prefix(&site.local).unwrap_or(file).display().to_string(),
    }
}

fn exception_row(guard: &Guard, exception: &Exception) -> Vec<String> {
    let end = match &exception.until {
        Some((day, _)) if exception.has_ended() => format!("ended {day}"),
        Some((day, _)) => format!("until {day}"),
        None => "always".to_owned(),
    };
    vec![guard.instance.name.clone(), exception.subject(), end, exception.reason.clone()]
}

fn state(guard: &Guard) -> &'static str {
    match &guard.ready {
        _ if guard.pause.is_some() => "paused",
        Err(_) => "broken",
        Ok(_) if guard.is_waived() => "excepted",
        Ok(ready) if ready.untrusted => "untrusted",
        Ok(_) => "on",
    }
}

fn row(site: &Site, guard: &Guard) -> Vec<String> {
    let (instance, table) = (guard.instance, &guard.instance.table);
    let mut agents = table.agents.as_ref().map_or_else(|| "everyone".to_owned(), |agents| agents.join(", "));
    if !table.except_agents.is_empty() {
        agents = format!("{agents} except {}", table.except_agents.join(", "));
    }
    let state = match (&guard.pause, state(guard)) {
        (Some(pause), _) => format!("paused for {}", pause.time_left()),
        (_, "untrusted") => "on, grants void until `denywins trust`".to_owned(),
        (_, "excepted") => "excepted in this repository".to_owned(),
        (_, state) => state.to_owned(),
    };
    let state = instance.where_it_holds().iter().fold(state, |state, branches| format!("{state}, only {branches}"));
    let config = layer_label(site, &instance.layer);
    vec![instance.name.clone(), instance.uses().to_owned(), agents, instance.mode().name().to_owned(), state, config]
}

fn as_json(site: &Site, guard: &Guard) -> Value {
    let (instance, policy) = (guard.instance, guard.ready.as_ref().ok().map(|ready| &ready.policy));
    let exceptions = instance.exceptions.iter().map(|one| {
        let until = one.until.as_ref().map(|(day, _)| day);
        let remotes = Vec::from_iter(one.remotes.iter().map(glob::Pattern::as_str));
        json!({ "commands": one.commands, "exact": one.is_exact, "paths": one.paths, "remotes": remotes, "here": one.is_for(&site.root), "until": until, "ended": one.has_ended(), "reason": one.reason })
    });
    json!({
        "name": instance.name,
        "use": instance.uses(),
        "version": policy.map(|policy| &policy.summary.version),
        "digest": policy.map(|policy| &policy.component.digest),
        "agents": instance.table.agents,
        "except_agents": instance.table.except_agents,
        "branches": instance.table.branches,
        "mode": instance.mode(),
        "state": state(guard),
        "grants": instance.grants.described(),
        "exceptions": Value::from_iter(exceptions),
        "layer": instance.layer_name(),
        "baseline": instance.baseline().map(|baseline| baseline.label()),
        "config": (instance.layer.kind != LayerKind::BuiltIn).then(|| instance.layer.document.file.to_string_lossy()),
    })
}
