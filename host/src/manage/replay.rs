//! Judges past calls again. Nothing is run, and nothing is stored but compiled code.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::thread;

use serde::Serialize;

use crate::client::{self, Client};
use crate::config::format::Mode;
use crate::config::{self, Config, Document, LayerKind, SELF_PROTECT, Slot, kept};
use crate::decision::Outcome;
use crate::effects::{Command, Effects};
use crate::event::ToolCall;
use crate::fault::Fault;
use crate::journal::{Entry, Omission, PolicyEntry, capture_file, may_read, reason_of, settings_mark};
use crate::judge::{Guard, Judge, Judgement, Ready, Report, Standing};
use crate::paths::Disk;
use crate::sandbox::Sandbox;
use crate::site::Site;

/// Fewer calls are not worth a thread, which loads every policy for itself.
const MIN_SHARE: usize = 500;

/// How the config differs from today's.
#[derive(Default)]
pub struct Trial {
    /// Stands in for the project's own `denywins.toml`.
    pub config: Option<Document>,
    /// Further layers, each with a policy or a baseline to try.
    pub added: Vec<Document>,
    /// Changes that are not yet saved, each in place of its file. They may concern many projects, so one whose config
    /// is broken is no error.
    pub edited: Vec<Document>,
    /// One more store.
    pub staging: Option<PathBuf>,
}

pub enum Replayed {
    Same,
    Changed {
        verdict: &'static str,
        objections: Vec<Objection>,
    },
    /// These policies may need what the journal left out.
    Lacking(Vec<String>),
}

#[derive(Serialize)]
pub struct Objection {
    pub policy: String,
    pub reason: String,
}

/// One result for each entry, all of which are tool calls.
pub fn replay(trial: &Trial, entries: &[Entry]) -> Result<Vec<Replayed>, Fault> {
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let shares = entries.chunks(entries.len().div_ceil(threads).max(MIN_SHARE));
    thread::scope(|scope| {
        // As deep a stack as the hook's main thread has.
        let start = |share| thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, move || trial.judge(share));
        let mut results = Vec::new();
        for worker in shares.map(start).collect::<Vec<_>>() {
            let worker = worker.map_err(|error| Fault::new(format!("cannot start a thread: {error}"), "try again"))?;
            results.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(results)
    })
}

impl Trial {
    /// What the user should know of the config here. One that is broken is an error.
    pub fn warnings(&self) -> Result<Vec<String>, Fault> {
        self.with_judge(&self.site(None)?, |judge| {
            let untrusted = judge.guards.iter().filter(|guard| guard.is_untrusted());
            let notice =
                |guard: &Guard| format!("warning: the grants of {} are not trusted, so are void", guard.instance.name);
            untrusted.map(notice).collect()
        })
    }

    fn site(&self, directory: Option<&str>) -> Result<Site, Fault> {
        let mut site = Site::new(directory)?;
        site.folders.other_data.extend(self.staging.clone());
        Ok(site)
    }

    /// Which configs apply depends on where the client was started.
    fn judge(&self, entries: &[Entry]) -> Result<Vec<Replayed>, Fault> {
        let mut by_directory: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, entry) in entries.iter().enumerate() {
            by_directory.entry(entry.directory.as_deref()).or_default().push((index, entry));
        }
        let mut results = BTreeMap::new();
        for (directory, entries) in by_directory {
            let site = self.site(directory)?;
            let judged = self.with_judge(&site, |judge| {
                results.extend(entries.iter().map(|(index, entry)| (*index, judge_again(&site, judge, entry))));
            });
            match judged {
                Err(_) if !self.edited.is_empty() => {
                    results.extend(entries.iter().map(|(index, _)| (*index, Replayed::Lacking(Vec::new()))))
                }
                judged => judged?,
            }
        }
        Ok(results.into_values().collect())
    }

    fn with_judge<T>(&self, site: &Site, work: impl FnOnce(&Judge) -> T) -> Result<T, Fault> {
        let config = self.config(site)?;
        let sandbox = Sandbox::new(site.folders.cache.as_deref());
        let judge = Judge::of_config(site, &config, &sandbox);
        for guard in &judge.guards {
            guard.ready.as_ref().map_err(Fault::clone)?;
        }
        Ok(work(&judge))
    }

    fn config(&self, site: &Site) -> Result<Config, Fault> {
        if !self.edited.is_empty() {
            let real =
                |file: &Path| file.parent().and_then(|folder| folder.canonicalize().ok()).unwrap_or(file.to_owned());
            let edit_of = |slot: &Slot| self.edited.iter().find(|edit| real(&edit.file) == real(&slot.file));
            let read =
                |slot: &Slot| edit_of(slot).cloned().map_or_else(|| kept::read(site, slot), |edit| Ok(Some(edit)));
            return Config::load_with(site, read);
        } else if self.config.is_none() && self.added.is_empty() {
            return Config::load(site);
        }
        let slots = config::slots(site);
        let own = slots.iter().rposition(|slot| slot.kind == LayerKind::Project && slot.file.exists());
        let anchor = own.map_or(&site.root, |own| &slots[own].anchor).clone();
        let mut documents = Vec::new();
        for (index, slot) in slots.into_iter().enumerate() {
            if self.config.is_none() || Some(index) != own {
                documents.extend(Document::read(&slot.file)?.map(|document| (slot, document)));
            }
        }
        documents.extend(self.config.iter().chain(&self.added).map(|tried| Slot::in_project(tried.clone(), &anchor)));
        Config::from_documents(site, documents)
    }
}

fn judge_again(site: &Site, judge: &Judge, entry: &Entry) -> Replayed {
    let captured = (!entry.omitted.is_empty()).then(|| captured_call(site, entry)).flatten();
    let omitted = if captured.is_some() { &[][..] } else { &entry.omitted };
    let Some(event) = captured.or_else(|| entry.call()).and_then(|call| entry.event_of(call)) else {
        return Replayed::Lacking(judge.guards.iter().map(|guard| guard.instance.name.clone()).collect());
    };
    judge.presumes_confinement.set(entry.confinable);
    let judgement = judge.judge(event);
    if omitted.is_empty() {
        let objections = judgement.decision.objections.iter().cloned();
        let objections = objections.map(|(policy, reason)| Objection { policy, reason }).collect();
        return compared(entry, judgement.decision.name(), objections);
    }
    with_gaps(entry, &judgement, &judge.guards)
}

fn captured_call(site: &Site, entry: &Entry) -> Option<ToolCall> {
    let file = capture_file(site.folders.state.as_ref()?, &entry.id)?;
    let mut payload = client::decode(&Disk::read(file, client::MAX_PAYLOAD_BYTES).ok()?).ok()?;
    Client::named(entry.client.as_ref()?)?.event(&mut payload, None).ok()?.call().cloned()
}

/// Judges a call of which the journal left parts out. A policy that has not changed keeps its old verdict. If a
/// changed one may need the missing parts, an objection counts, but a pass proves nothing.
fn with_gaps(entry: &Entry, judgement: &Judgement, guards: &[Guard]) -> Replayed {
    let is_partial = entry.omitted.contains(&Omission::Part) || turns_on_a_gap(&judgement.facts.effects);
    let recorded = entry.policies();
    let (mut opinions, mut unsure) = (Vec::new(), Vec::new());
    for (report, guard) in judgement.reports.iter().zip(guards.iter().cycle()) {
        let Ok(ready) = &guard.ready else { continue };
        if matches!(report.standing, Standing::OutOfScope | Standing::OtherBranch | Standing::Excepted) {
            continue;
        }
        let (mut verdict, mut reason) = (report.standing.name(), reason_of(&report.standing));
        let was_asked = report.standing != Standing::Uninterested || ready.looks_for_text(&judgement.facts);
        let may_need_more =
            was_asked && entry.omitted.iter().any(|omission| may_read(ready, &judgement.facts.event, *omission));
        // The journal keeps no secret, so a call that wrote one looks harmless now.
        let may_need_more = may_need_more
            || ready.policy.summary.takes_exposures()
                && judgement.facts.effects.accesses.iter().any(|access| access.after.is_some())
                && (entry.omitted.contains(&Omission::Secret)
                    || recorded.iter().any(|then| then.name == report.policy && then.reason.is_some()));
        if let Some(then) = recorded.iter().find(|then| is_unchanged(then, report, ready)) {
            (verdict, reason) = (&then.verdict, then.reason.clone());
        } else if report.mode.stops() && (is_partial || may_need_more && reason.is_none()) {
            unsure.push(report.policy.clone());
            continue;
        }
        let outcome = match (verdict, report.mode) {
            (_, Mode::Observe) => continue,
            ("error", _) | ("deny", Mode::Enforce) => Outcome::Deny,
            ("deny" | "ask", Mode::Enforce | Mode::Ask) => Outcome::Ask,
            _ => continue,
        };
        opinions.push((outcome, Objection { policy: report.policy.clone(), reason: reason.unwrap_or_default() }));
    }
    let strictest = opinions.iter().map(|(outcome, _)| *outcome).max();
    let verdict = match strictest {
        Some(Outcome::Deny) => "deny",
        _ if !unsure.is_empty() => return Replayed::Lacking(unsure),
        Some(_) => "ask",
        None if judgement.decision.stops() => "pass",
        None => judgement.decision.name(),
    };
    let objections = opinions.into_iter().filter(|(outcome, _)| Some(*outcome) == strictest);
    compared(entry, verdict, objections.map(|(_, objection)| objection).collect())
}

fn is_unchanged(then: &PolicyEntry, report: &Report, ready: &Ready) -> bool {
    // self-protect cannot be configured, so a new version of it is not what is being tried.
    let is_same_code = then.digest == report.digest || then.name == SELF_PROTECT && report.policy == SELF_PROTECT;
    is_same_code
        && then.settings == settings_mark(ready)
        && then.rewritten == report.rewritten
        && !matches!(then.verdict.as_str(), "paused" | "other-agents" | "other-branches" | "excepted" | "error")
}

/// Whether something that was left out would be run, or names a file.
fn turns_on_a_gap(effects: &Effects) -> bool {
    let programs = effects.commands.iter().map(|command| command.program.as_str());
    let paths = effects.accesses.iter().map(|access| access.target.path.as_str());
    // To any other program, such as `ed`, the text may be instructions.
    let only_stores =
        |command: &Command| command.is_wrapper || ["cat", "tee", "git", "gh"].contains(&&*command.program);
    let obeyed =
        effects.commands.iter().filter(|command| !only_stores(command)).filter_map(|command| command.stdin.as_deref());
    let mut code = obeyed.chain(effects.queries.iter().map(|query| query.text.as_str()));
    programs.chain(paths).any(Omission::is_marked_in) || code.any(|code| code.contains(Omission::Text.mark()))
}

fn compared(entry: &Entry, verdict: &'static str, objections: Vec<Objection>) -> Replayed {
    if entry.verdict == verdict { Replayed::Same } else { Replayed::Changed { verdict, objections } }
}
