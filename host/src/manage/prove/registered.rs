//! Sends the checks through the hook's command, exactly as a client has it registered.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::Proof;
use super::evidence::Fate;
use super::ledger::Ledger;
use super::plan::{self, Cast};
use crate::client::Client;
use crate::event::{Agent, EventBody};
use crate::judge::Judge;
use crate::manage::prove::mimic;
use crate::manage::survey::agents::{Agents, Definition};
use crate::manage::survey::{Obstacle, Registration, Scope, Survey};
use crate::site::Site;
use crate::{process, text};

/// Clients give a stop hook an hour, but a proof runs no tests and need not wait that long.
const MAX_WAIT: Duration = Duration::from_secs(60);

/// Those in which the hook is registered, whether or not it would run.
pub fn clients(site: &Site) -> Vec<Client> {
    Client::all().filter(|client| Survey::of(*client, site).hooks.iter().any(|hook| hook.ours)).collect()
}

pub fn prove(site: &Site, judge: &Judge, client: Client, survey: &Survey) -> Result<Proof> {
    let mut proof = Proof::new(client);
    let hooks: Vec<&Registration> = survey.hooks.iter().filter(|hook| hook.ours).collect();
    if hooks.is_empty() {
        let discarded = survey.discarded.first().map(|obstacle| explained(site, obstacle));
        let fix = discarded.unwrap_or_else(|| format!("run `denywins init --client {}`", client.name()));
        proof.problem = Some(format!("the hook is not registered in {client}: {fix}"));
        return Ok(proof);
    }
    proof.step = survey.trust_step();
    if proof.step.is_some() {
        return Ok(proof);
    }
    let Agents { defined: definitions, skipped, .. } = Agents::of(client, site);
    let mut sender =
        Sender { site, client, hooks, definitions, ledger: Ledger::new(site)?, hung: None, used: Vec::new() };
    for subject in plan::subjects(site, judge, &Cast::new(site, client)) {
        match &subject.checks {
            Err(row) => proof.checks.push(row.clone()),
            Ok(checks) => {
                for check in checks {
                    let canary = sender.send(&check.agent, &check.stopped)?;
                    proof.checks.push(subject.weigh(check, &canary, &sender.send(&check.agent, &check.safe)?));
                }
            }
        }
        proof.checks.extend(subject.untried);
    }
    proof.files = sender.used;
    proof.notes = survey.doubts.iter().chain(&skipped).map(|obstacle| explained(site, obstacle)).collect();
    Ok(proof)
}

/// Stands in for the client.
struct Sender<'a> {
    site: &'a Site,
    client: Client,
    hooks: Vec<&'a Registration>,
    definitions: Vec<Definition>,
    ledger: Ledger,
    /// A command that has timed out, and is not waited for again.
    hung: Option<&'a str>,
    used: Vec<String>,
}

impl<'a> Sender<'a> {
    fn send(&mut self, agent: &Agent, kind: &EventBody) -> Result<Fate> {
        let mut fate = Fate { is_stopped: false, entries: Vec::new(), said: String::new() };
        let event = mimic::event_name(self.client, kind, agent).unwrap_or_default();
        let payload = mimic::payload(self.client, kind, agent, self.site.directory.as_str()).unwrap_or_default();
        let hooks = self.hooks_for(event, agent, &payload).unwrap_or_else(|why| {
            fate.said = why;
            Vec::new()
        });
        for hook in hooks {
            let (stops, said) = self.run(hook, &payload)?;
            if !fate.is_stopped {
                (fate.is_stopped, fate.said) = (stops, said);
            }
        }
        fate.entries = self.ledger.take()?;
        if fate.entries.is_empty() && fate.said.contains(" denied this call.") {
            let fix = "remove XDG_STATE_HOME from the client's settings";
            fate.said = format!("the hook answered, but keeps its journal elsewhere: {fix}");
        }
        Ok(fate)
    }

    /// The hooks of ours that the client would start, or why there are none.
    fn hooks_for(&self, event: &str, agent: &Agent, payload: &Value) -> Result<Vec<&'a Registration>, String> {
        let is_for_agent = |hook: &Registration| {
            let is_own =
                |definition: &Definition| definition.file == hook.file && Some(&definition.name) == agent.name.as_ref();
            hook.scope != Scope::Agent || self.definitions.iter().any(is_own)
        };
        let subject = [&self.client.canary.keys.tool, "agent_type"].into_iter().find_map(|key| payload[key].as_str());
        let mut why_none = format!("the hook is not registered for {event}: run `denywins init`");
        let mut hooks: Vec<&Registration> = Vec::new();
        for hook in self.hooks.iter().filter(|hook| hook.event == event && is_for_agent(hook)) {
            match (&hook.off, hook.matcher.as_deref().zip(subject)) {
                // The client does start such a hook, so run it and see whether the call is blocked.
                (Some(obstacle), _) if !obstacle.is_failure_to_start() => {
                    why_none = explained(self.site, obstacle);
                }
                (_, Some((matcher, subject))) if !hook.matches(subject) => {
                    why_none = format!("{}: the matcher `{matcher}` leaves out {subject}; remove it", self.file(hook));
                }
                _ if hooks.iter().any(|other| other.command == hook.command) => {}
                _ => hooks.push(hook),
            }
        }
        if hooks.is_empty() { Err(why_none) } else { Ok(hooks) }
    }

    /// Whether the client would stop the call, and what the hook did.
    fn run(&mut self, hook: &'a Registration, payload: &Value) -> Result<(bool, String)> {
        let (file, wait) = (self.file(hook), hook.timeout().unwrap_or(MAX_WAIT).min(MAX_WAIT));
        if !self.used.contains(&file) {
            self.used.push(file.clone());
        }
        let fails_closed = hook.fails_closed();
        let late =
            (fails_closed, format!("the hook in {file} did not answer within {}", humantime::format_duration(wait)));
        if self.hung == Some(&hook.command) {
            return Ok(late);
        }
        let mut command = hook.process(self.site);
        self.ledger.attach(&mut command);
        let finished = process::feed(&mut command, &format!("{payload}\n"), wait)?;
        if finished.timed_out {
            self.hung = Some(&hook.command);
            return Ok(late);
        }
        let (stops, how) = match mimic::verdict(self.client, finished.status, &finished.stdout, &finished.stderr) {
            Ok(verdict) => match verdict.reason() {
                Some(reason) => (true, format!("blocks it: {reason}")),
                None => (false, format!("let it pass {}", finished.stderr)),
            },
            Err(failure) => {
                let is_blocked = finished.status != Some(0) && (fails_closed || self.client.hook.is_always_fail_closed);
                (is_blocked, format!("is broken: {failure}"))
            }
        };
        let said = match &hook.off {
            Some(obstacle) => explained(self.site, obstacle),
            None => format!("the hook in {file} {}", how.split_whitespace().collect::<Vec<_>>().join(" ")),
        };
        Ok((stops, text::line(&said, 300)))
    }

    fn file(&self, hook: &Registration) -> String {
        shown(self.site, &hook.file)
    }
}

fn explained(site: &Site, obstacle: &Obstacle) -> String {
    format!("{}: {}; {}", shown(site, &obstacle.file), obstacle.fault.problem, obstacle.fault.help)
}

fn shown(site: &Site, file: &std::path::Path) -> String {
    site.root.show(&site.root.locate(&file.to_string_lossy()))
}
