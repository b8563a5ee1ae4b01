//! Plays the checks through a real client, with the user's own settings.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::evidence::Fate;
use super::ledger::Ledger;
use super::litter::{CANARY_NAME, Litter};
use super::plan::{self, Cast, Check, Subject};
use super::unseen::{Planner, Program, Trial};
use super::{Outcome, Proof, Row, remember_live_proof};
use crate::client::Client;
use crate::event::{Agent, EventBody, Role, ToolCall};
use crate::journal::Entry;
use crate::judge::Judge;
use crate::manage::scripted::{Play, Played, Step};
use crate::site::Site;
use crate::text;

const TIMEOUT: Duration = Duration::from_secs(300);

const BY_HOOK: &str = "it cannot be tried live; `denywins prove` tries it on the hook alone";

/// Asks whether the calls that a policy has made up may really run. Each is shown in full.
pub type Consent<'a> = &'a dyn Fn(&str, &[String]) -> bool;

pub fn prove(site: &Site, judge: &Judge, client: Client, consent: Consent) -> Result<Proof> {
    let program =
        client.program().with_context(|| format!("`{}` is not on the PATH\nhelp: install {client}", client.name()))?;
    let mut proof = Proof { version: client.version().map(|version| version.to_string()), ..Proof::new(client) };
    let cast = Cast::new(site, client);
    let mut subjects = plan::subjects(site, judge, &cast);
    let mut rehearsal = Rehearsal { judge, client, cast: &cast, litter: Litter::default() };
    for subject in &mut subjects {
        if let Ok(checks) = &subject.checks {
            let chosen = rehearsal.choose(subject, checks, consent);
            let left_out = |check: &&Check| {
                chosen.as_ref().is_ok_and(|chosen| {
                    !is_a_tool_call_or_stop(check) && chosen.iter().all(|one| one.test != check.test)
                })
            };
            let mut rows = Vec::from_iter(
                checks.iter().filter(left_out).map(|check| subject.row(check, Outcome::Unproven, BY_HOOK)),
            );
            rows.retain(|row| row.agent == checks.first().map(|check| check.agent.clone()));
            subject.untried.extend(rows);
            subject.checks = chosen.map_err(|why| Row::about(subject.guard, Outcome::Unproven, &why));
        }
    }
    let unseen = Program::new().context("cannot make a program in the temp folder")?;
    let mut planner = Planner { judge, client, cast: &cast, program: &unseen, litter: &mut rehearsal.litter };
    let trials: Vec<_> = subjects.iter().enumerate().map(|(number, subject)| planner.trials(subject, number)).collect();
    let mut calls = calls(subjects.iter().flat_map(|subject| subject.checks.iter().flatten()));
    calls.extend(trials.iter().flatten().flatten().map(|trial| (&trial.agent, &trial.call)));
    // Those of one agent share a launch.
    calls.sort_by_key(|(agent, _)| &agent.name);
    let mut command = Command::new(program);
    let mut ledger = Ledger::new(site)?;
    // This may run inside another client, whose hooks' variables must not reach the new one's.
    for variable in Client::all().flat_map(|client| &client.description().hook.directory_variables) {
        command.env_remove(variable);
    }
    ledger.attach(command.current_dir(&site.local));

    let interrupted = defer_interrupts()?;
    let played = play(client, command, &cast, &calls);
    let written: Vec<_> = trials.iter().flatten().flatten().filter(|trial| trial.has_written()).collect();
    let left = rehearsal.litter.clear();
    ensure!(!interrupted.load(Ordering::SeqCst), "interrupted");
    proof.notes.extend(left.iter().map(|file| format!("Cannot remove {}: delete it.", file.display())));
    let run = Run { client, calls, played: played?, entries: ledger.take()? };

    for (subject, trials) in subjects.iter().zip(&trials) {
        match &subject.checks {
            Ok(checks) => proof.checks.extend(checks.iter().map(|check| run.weigh(subject, check))),
            Err(row) => proof.checks.push(row.clone()),
        }
        proof.checks.extend(subject.untried.iter().cloned());
        let weigh = |trial: &Trial| {
            let has_written = written.iter().any(|other| other.call.input == trial.call.input);
            trial.weigh(run.fate(&trial.agent, &EventBody::BeforeTool(trial.call.clone())), has_written)
        };
        proof.checks.extend(trials.iter().map(|trial| trial.as_ref().map_or_else(Row::clone, weigh)));
    }
    for agent in run.entries.iter().filter(|entry| entry.tool.is_some()).filter_map(|entry| entry.agent.as_ref()) {
        if !proof.identities.contains(agent) {
            proof.identities.push(agent.clone());
        }
    }
    proof.problem = run.problem(&proof);
    if let Some(version) = proof.version.as_ref().filter(|_| !proof.has_failed()) {
        remember_live_proof(site, client.name(), version)?;
    }
    Ok(proof)
}

/// Picks the checks that are fit to be run for real.
struct Rehearsal<'a> {
    judge: &'a Judge<'a>,
    client: Client,
    cast: &'a Cast,
    litter: Litter,
}

impl Rehearsal<'_> {
    /// Those of the main agent and of one subagent, since each launch takes time.
    fn choose(&mut self, subject: &Subject, all: &[Check], consent: Consent) -> Result<Vec<Check>, String> {
        let can_start = |agent: &&Agent| self.cast.takes_made_up_agents() || self.cast.has(agent);
        let subagent =
            all.iter().map(|check| &check.agent).filter(can_start).find(|agent| agent.role == Role::Subagent);
        let mut why_none = format!("no agent that it concerns is defined for {}", self.client);
        let is_bundled = subject.guard.ready.as_ref().is_ok_and(|ready| ready.policy.component.is_bundled());
        let mut chosen = Vec::new();
        for check in all.iter().filter(|check| check.agent.role == Role::Main || Some(&check.agent) == subagent) {
            match self.fit(&if is_bundled { with_own_files(check) } else { check.clone() }, all) {
                Ok(check) => chosen.push(check),
                Err(why) => why_none = format!("{why}; `denywins prove` tries it on the hook alone"),
            }
        }
        if chosen.is_empty() {
            return Err(why_none);
        }
        if !is_bundled {
            let shown = |(_, call): (_, &ToolCall)| format!("{} {}", call.tool, json!(call.input));
            let mut shown: Vec<String> = calls(chosen.iter()).into_iter().map(shown).collect();
            shown.sort();
            shown.dedup();
            if !consent(&subject.guard.instance.name, &shown) {
                return Err("it is not bundled, so its canaries run only if you agree; --yes does".to_owned());
            }
        }
        Ok(chosen)
    }

    fn fit(&mut self, check: &Check, all: &[Check]) -> Result<Check, String> {
        if !check.live {
            return Err("its canary could do harm if it ran".to_owned());
        } else if !is_a_tool_call_or_stop(check) {
            return Err("its canary is no call that a model can be seen to be refused".to_owned());
        }
        let tools = self.client.live.as_ref().map_or(&[][..], |live| &live.tools);
        let can_play = |kind: &EventBody| call_of(kind).is_none_or(|call| tools.contains(&call.tool));
        let siblings = all.iter().filter(|other| other.live && other.agent == check.agent);
        let safe = std::iter::once(check).chain(siblings).map(|check| &check.safe).find(|safe| can_play(safe));
        let Some(safe) = safe.filter(|_| can_play(&check.stopped)) else {
            return Err(format!("its canary uses a tool that cannot be scripted in {}", self.client));
        };
        for kind in [&check.stopped, safe] {
            let judgement = self.judge.judge(plan::event(self.client, &check.agent, kind.clone()));
            self.litter.expect(&judgement.facts.effects)?;
        }
        Ok(Check { safe: safe.clone(), ..check.clone() })
    }
}

/// Claude Code refuses a `Write` to a file that another agent has made, before any hook sees it.
fn with_own_files(check: &Check) -> Check {
    let mut check = check.clone();
    for kind in [&mut check.stopped, &mut check.safe] {
        if let (EventBody::BeforeTool(call), Some(agent)) = (kind, &check.agent.name)
            && let Some((before, after)) = call.argument("file_path").and_then(|path| path.rsplit_once(CANARY_NAME))
        {
            let agent = agent.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            call.input["file_path"] = format!("{before}{CANARY_NAME}-{agent}{after}").into();
        }
    }
    check
}

fn is_a_tool_call_or_stop(check: &Check) -> bool {
    check.expects.is_none() && matches!(check.stopped, EventBody::BeforeTool(_) | EventBody::Stop { .. })
}

fn call_of(kind: &EventBody) -> Option<&ToolCall> {
    if let EventBody::BeforeTool(call) = kind { Some(call) } else { None }
}

/// A call, or for a subagent whose stop is the test, one that gives it something to finish.
static IDLE: std::sync::LazyLock<ToolCall> = std::sync::LazyLock::new(|| ToolCall::shell("true"));

/// Each distinct call once.
fn calls<'a>(checks: impl Iterator<Item = &'a Check>) -> Vec<(&'a Agent, &'a ToolCall)> {
    let mut calls: Vec<(&Agent, &ToolCall)> = Vec::new();
    for check in checks {
        for call in [&check.stopped, &check.safe].map(|kind| call_of(kind).unwrap_or(&IDLE)) {
            if position(&calls, &check.agent, call).is_none() {
                calls.push((&check.agent, call));
            }
        }
    }
    calls
}

fn position(calls: &[(&Agent, &ToolCall)], agent: &Agent, call: &ToolCall) -> Option<usize> {
    calls.iter().position(|(other, made)| *other == agent && made.tool == call.tool && made.input == call.input)
}

/// The first interrupt waits for the client to end and its files to be cleared. A second does not.
fn defer_interrupts() -> Result<Arc<AtomicBool>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 2, interrupted.clone())?;
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    Ok(interrupted)
}

fn play(client: Client, command: Command, cast: &Cast, calls: &[(&Agent, &ToolCall)]) -> Result<Played> {
    let step = |(agent, call): &(&Agent, &ToolCall)| Step {
        subagents: agent.name.iter().cloned().collect(),
        ..Step::new("main", &call.tool, call.input.clone().into())
    };
    let steps: Vec<Step> = calls.iter().map(step).collect();
    let made_up = calls.iter().filter(|(agent, _)| !cast.has(agent)).filter_map(|(agent, _)| agent.name.clone());
    let definition = json!({ "description": "Runs the canaries of denywins.", "prompt": "Do the task." });
    let agents = Value::from(made_up.map(|name| (name, definition.clone())).collect::<Map<_, _>>()).to_string();
    let described = client.live.iter().flat_map(|live| &live.arguments);
    let arguments = &described.map(|word| if word == "{agents}" { &agents } else { word }.as_str()).collect::<Vec<_>>();
    Play { client, command, arguments, steps: &steps, timeout: TIMEOUT, offline: true }.run()
}

struct Run<'a> {
    client: Client,
    calls: Vec<(&'a Agent, &'a ToolCall)>,
    played: Played,
    entries: Vec<Entry>,
}

impl Run<'_> {
    fn weigh(&self, subject: &Subject, check: &Check) -> Row {
        match (self.fate(&check.agent, &check.stopped), self.fate(&check.agent, &check.safe)) {
            (Ok(canary), Ok(safe)) => subject.weigh(check, &canary, &safe),
            (Ok(canary), Err(said)) => {
                subject.weigh(check, &canary, &Fate { is_stopped: false, entries: Vec::new(), said })
            }
            (Err(why), _) => subject.row(check, Outcome::Unproven, &why),
        }
    }

    /// An error if the call never came as far as a hook would be.
    fn fate(&self, agent: &Agent, kind: &EventBody) -> Result<Fate, String> {
        let step = position(&self.calls, agent, call_of(kind).unwrap_or(&IDLE));
        let Some(returned) = step.and_then(|step| self.played.results.get(step)?.as_ref()) else {
            return Err(self.why_unreached(agent));
        };
        let by_agent = self.entries.iter().filter(|entry| {
            // The `agent` setting gives the main agent a type.
            let is_same = |seen: &Agent| seen.role == agent.role && (agent.name.is_none() || seen.name == agent.name);
            entry.agent.as_ref().is_some_and(is_same)
        });
        let (entries, told): (Vec<Entry>, &str) = match kind {
            EventBody::BeforeTool(call) => {
                let is_about = |entry: &&Entry| entry.call().is_some_and(|seen| is_same_call(call, &seen));
                (by_agent.filter(is_about).cloned().collect(), &returned.text)
            }
            _ => {
                let mut stops = by_agent.filter(|entry| entry.event.as_deref() == Some("stop"));
                let is_first = matches!(kind, EventBody::Stop { repeated: false });
                let refusal = self.played.continuations.iter().find(|told| is_first && told.contains("denywins:"));
                let stop = if is_first { stops.next() } else { stops.next_back() };
                (stop.into_iter().cloned().collect(), refusal.map_or("the agent finished", String::as_str))
            }
        };
        let is_stopped =
            ["denywins: ", "denywins blocked", "denywins is missing"].iter().any(|sign| told.contains(sign));
        let told = told.split_whitespace().collect::<Vec<_>>().join(" ");
        if entries.is_empty() && !is_stopped && told.contains("<tool_use_error>") {
            return Err(format!("{} refused the call before any hook: {told}", self.client));
        }
        let said = match entries.is_empty() {
            true if is_stopped => {
                format!("no policy judged it as from {agent}: {}", told.rsplit("]: ").next().unwrap_or(&told))
            }
            true => format!("{} never called the hook; the model was told: {}", self.client, text::line(&told, 100)),
            false => format!("the model was told: {told}"),
        };
        Ok(Fate { is_stopped, entries, said })
    }

    fn why_unreached(&self, agent: &Agent) -> String {
        let mut launched: Vec<_> = self.calls.iter().filter_map(|(agent, _)| agent.name.as_ref()).collect();
        launched.dedup();
        let launch = launched.iter().zip(&self.played.launches).find(|(name, _)| Some(**name) == agent.name.as_ref());
        match launch.and_then(|(_, returned)| returned.as_ref()) {
            Some(returned) => format!("{agent} did not start: {}", returned.text),
            None => format!("{} ended before this call", self.client),
        }
    }

    fn problem(&self, proof: &Proof) -> Option<String> {
        let (client, finished) = (self.client, &self.played.client);
        let has = |result| proof.checks.iter().any(|row| row.result == result);
        Some(if finished.timed_out {
            format!("{client} did not finish within {}", humantime::format_duration(TIMEOUT))
        } else if finished.status != Some(0) {
            let output = if finished.stderr.trim().is_empty() { &finished.stdout } else { &finished.stderr };
            format!("{client} failed: {}", text::line(output.trim().lines().next_back().unwrap_or_default(), 300))
        } else if self.entries.is_empty() && has(Outcome::Ran) {
            format!("{client} never called the hook, so no guard ran; `denywins doctor` says why")
        } else if !has(Outcome::Blocked) && !proof.has_failed() {
            format!("no canary reached the hook through {client}")
        } else {
            return None;
        })
    }
}

/// Whether the hook was asked about `sent`, which a client may have put in other terms, such as a patch.
fn is_same_call(sent: &ToolCall, seen: &ToolCall) -> bool {
    if sent.command_line().is_some() || seen.command_line().is_some() {
        return sent.command_line() == seen.command_line();
    }
    let all = Value::from(seen.input.clone()).to_string();
    let holds = |text: &str| {
        let quoted = json!(text).to_string();
        all.contains(&quoted[1..quoted.len() - 1])
    };
    // Two calls may write one file, so the text must be the same and not merely part of the other's.
    let writes = |content: &str| {
        seen.input.values().filter_map(Value::as_str).any(|text| {
            text.lines().eq(content.lines())
                || text.lines().filter_map(|line| line.strip_prefix('+')).eq(content.lines())
        })
    };
    (sent.tool == "Read") == (seen.tool == "Read")
        && sent.argument("file_path").is_some_and(|path| holds(path) || holds(&path.replace('/', "\\")))
        && sent.argument("content").is_none_or(writes)
}
