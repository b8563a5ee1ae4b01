//! What a change of baselines would have made of the calls in the journal.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::replay::{as_json, row};
use crate::cli::terminal::table;
use crate::config::{Document, LayerKind};
use crate::journal::{Entry, Journal, PolicyEntry, Scope};
use crate::manage::replay::{Replayed, Trial, replay};
use crate::share::staging::Staging;

/// A person is waiting. `denywins replay` takes them all.
const MAX_CALLS: usize = 10_000;
const MAX_SHOWN: usize = 20;

pub struct PastCalls {
    calls: usize,
    changed: Vec<(Entry, Replayed)>,
    lacking: usize,
}

impl PastCalls {
    /// Only what the `rules` account for counts, and not what a pause or an earlier edit of the config does.
    pub fn under(edited: Vec<Document>, kind: LayerKind, rules: &BTreeSet<String>, staging: &Staging) -> Result<Self> {
        let (site, mut entries) = (&staging.site, Vec::new());
        let mut scope = Scope::of(site);
        // Without a journal there is nothing to show, which is no reason to hold the change back.
        _ = Journal::open(site).and_then(|mut journal| {
            journal.newest_first(|entry, _| {
                if entry.is_call() && !entry.has_failed() && (kind != LayerKind::Project || scope.holds(&entry)) {
                    entries.push(entry);
                }
                if entries.len() < MAX_CALLS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })
        });
        entries.reverse();
        let results =
            replay(&Trial { edited, staging: Some(staging.folder().to_owned()), ..Trial::default() }, &entries)?;
        let is_unsure = |result: &&Replayed| matches!(result, Replayed::Lacking(names) if names.is_empty() || names.iter().any(|name| rules.contains(name)));
        let (calls, lacking) = (entries.len(), results.iter().filter(is_unsure).count());
        let has_acted = |policy: &PolicyEntry| rules.contains(&policy.name) && !policy.is_idle();
        let is_theirs = |(entry, result): &(Entry, Replayed)| match result {
            Replayed::Changed { objections, .. } => {
                objections.iter().any(|one| rules.contains(&one.policy)) || entry.policies().iter().any(has_acted)
            }
            _ => false,
        };
        Ok(Self { calls, changed: entries.into_iter().zip(results).filter(is_theirs).collect(), lacking })
    }

    pub fn described(&self) -> String {
        let Self { calls, changed, lacking } = self;
        if *calls == 0 {
            return "The journal has no past calls to try this on.".to_owned();
        }
        let which = match *calls {
            1 => "the 1 call".to_owned(),
            MAX_CALLS => format!("the newest {calls} calls"),
            _ => format!("the {calls} calls"),
        };
        let unsure = if *lacking == 0 { String::new() } else { format!(", and {lacking} cannot be judged") };
        let mut lines = vec![format!("Of {which} in the journal, {} would change{unsure}.", changed.len())];
        let newest = &changed[changed.len().saturating_sub(MAX_SHOWN)..];
        lines.extend(table(&Vec::from_iter(newest.iter().map(|(entry, result)| row(&(entry, result))))));
        lines.extend((changed.len() > MAX_SHOWN).then(|| format!("  and {} earlier", changed.len() - MAX_SHOWN)));
        lines.join("\n")
    }

    pub fn json(&self) -> Value {
        let changed = self.changed.iter().map(|(entry, result)| as_json(&(entry, result)));
        json!({ "calls": self.calls, "changed": Value::from_iter(changed), "lacking": self.lacking })
    }
}
