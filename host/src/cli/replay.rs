//! `denywins replay`: what another config or policy would have made of this project's past calls.

use std::ops::ControlFlow;
use std::path::{self, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::entry::{agent_label, time_label};
use super::filter::Filter;
use super::terminal::{counted, note, print_json, print_table, say};
use super::{Shared, Status, baseline};
use crate::config::Document;
use crate::journal::{Entry, Journal, Omission, Scope};
use crate::manage::replay::{Replayed, Trial, replay};
use crate::share::staging::Staging;
use crate::site::Site;
use crate::text;

/// The rest are counted, and listed by `--json`.
const MAX_LACKING_SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Try this file in place of the project's denywins.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Try this baseline, or this bundled policy or .wasm file with its default settings, beside the config. May be repeated
    #[arg(long = "policy", value_name = "POLICY", value_delimiter = ',')]
    policies: Vec<String>,
    #[command(flatten)]
    filter: Filter,
}

pub fn run(args: Args, shared: Shared) -> Result<Status> {
    let site = Site::here()?;
    let read = |file: &PathBuf| {
        Document::read(&path::absolute(file)?)?.with_context(|| format!("there is no file {}", file.display()))
    };
    let staging = Staging::new(&site)?;
    let trial = Trial {
        config: args.config.as_ref().map(read).transpose()?,
        added: baseline::trials(&args.policies, &staging)?,
        staging: Some(staging.folder().to_owned()),
        ..Trial::default()
    };
    // A config that is broken is an error even where there is no call to try it on.
    let notices = trial.warnings()?;
    let (mut journal, mut scope, mut entries) = (Journal::open(&site)?, Scope::of(&site), Vec::new());
    journal.newest_first(|entry, _| {
        if entry.is_call() && scope.holds(&entry) && args.filter.admits(&entry) {
            entries.push(entry);
        }
        ControlFlow::Continue(())
    })?;
    entries.reverse();
    let results = replay(&trial, &entries)?;

    let results = || entries.iter().zip(&results);
    let changed: Vec<_> = results().filter(|(_, result)| matches!(result, Replayed::Changed { .. })).collect();
    let lacking: Vec<_> = results().filter(|(_, result)| matches!(result, Replayed::Lacking(_))).collect();
    let (calls, same) = (entries.len(), entries.len() - changed.len() - lacking.len());
    if shared.json {
        let listed = |results: &[(&Entry, &Replayed)]| Value::from_iter(results.iter().map(as_json));
        print_json(&json!({
            "calls": calls,
            "unchanged": same,
            "changed": listed(&changed),
            "lacking": listed(&lacking),
            "skipped_lines": journal.skipped,
        }))?;
    } else if calls == 0 {
        say(format!("The journal has no such calls for {}.", scope.folder));
    } else {
        let (calls, changes, gaps) = (counted(calls as u64, "call", "calls"), changed.len(), lacking.len());
        say(format!("{calls}: {changes} would change, {same} would not, {gaps} cannot be judged."));
        if changes > 0 {
            say("\nWould change");
            print_table(&changed.iter().map(row).collect::<Vec<_>>());
        }
        if gaps > 0 {
            say("\nCannot be judged, because the journal lacks the data");
            print_table(&lacking[gaps.saturating_sub(MAX_LACKING_SHOWN)..].iter().map(row).collect::<Vec<_>>());
        }
        if gaps > MAX_LACKING_SHOWN {
            say(format!("  and {} earlier, which --json lists", gaps - MAX_LACKING_SHOWN));
        }
    }
    journal.skipped.warnings().iter().chain(&notices).for_each(note);
    Ok(Status::finding_if(!changed.is_empty()))
}

pub(super) fn row((entry, result): &(&Entry, &Replayed)) -> Vec<String> {
    let (now, why) = match result {
        Replayed::Changed { verdict, objections } => {
            let names: Vec<_> = objections.iter().map(|objection| &objection.policy).collect();
            let why = match objections.first().map(|first| first.reason.lines().next().unwrap_or_default()) {
                Some(reason) => format!("{}: {}", text::listed(&names), text::line(reason, 200)),
                None => String::new(),
            };
            (*verdict, why)
        }
        Replayed::Lacking(policies) => ("?", format!("{} may need {}", text::listed(policies), missing(entry))),
        Replayed::Same => (entry.verdict.as_str(), String::new()),
    };
    let (change, agent) = (format!("{} -> {now}", entry.verdict), agent_label(entry.agent.as_ref()));
    vec![format!("  {}", entry.id), time_label(&entry.time), change, agent, entry.summary(60), why]
}

fn missing(entry: &Entry) -> &'static str {
    match entry.omitted.iter().max() {
        Some(Omission::Secret) => "a secret that was left out",
        Some(Omission::Text) => "the text that was left out",
        _ => "a part of the call that was left out",
    }
}

pub(super) fn as_json((entry, result): &(&Entry, &Replayed)) -> Value {
    let mut json = json!({
        "id": entry.id,
        "time": entry.time,
        "client": entry.client,
        "agent": entry.agent,
        "tool": entry.tool,
        "input": entry.call().map(|call| call.input),
        "omitted": entry.omitted,
        "was": entry.verdict,
    });
    match result {
        Replayed::Changed { verdict, objections } => {
            (json["now"], json["objections"]) = (json!(verdict), json!(objections))
        }
        Replayed::Lacking(policies) => json["policies"] = json!(policies),
        Replayed::Same => {}
    }
    json
}
