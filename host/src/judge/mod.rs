//! Takes an event through the configured policies to a decision.

mod advice;
pub mod aftermath;
mod guard;
mod judgement;
mod leave;
mod machine;
mod masking;
mod memory;
pub mod message;
mod occasion;
mod places;
mod report;
mod restraining;
mod round;
mod run;
mod saving;
mod session;
mod tree;

use std::cell::Cell;
use std::rc::Rc;

pub use guard::{Guard, Ready};
pub use judgement::Judgement;
use leave::Leave;
pub use machine::Runs;
use machine::{LocalMachine, Prospect};
pub use occasion::Delivery;
pub use report::{Report, Standing};
use restraining::Outgoing;
pub use saving::Saving;
use serde_json::Value;

use crate::client::Client;
use crate::config::pause::{self, Pause};
use crate::config::{Config, Instance};
use crate::decision::{self, Decision, Outcome};
use crate::effects::{self, Effects, Surroundings};
use crate::event::{Agent, Event, EventBody, EventKind};
use crate::fault::Fault;
use crate::paths::AbsPath;
use crate::protect::{self, Memo};
use crate::sandbox::{Facts, Sandbox};
use crate::secrets::Label;
use crate::site::{Site, proof};
use crate::text;

/// Some clients would send an agent back for ever.
const MAX_REFUSED_STOPS: u32 = 3;

pub struct Judge<'a> {
    site: &'a Site,
    config: &'a Config,
    sandbox: &'a Sandbox,
    machine: Rc<LocalMachine>,
    heeds_allowances: bool,
    /// Whether calls that no client will run are judged as if they could be confined.
    pub presumes_confinement: Cell<bool>,
    pub guards: Vec<Guard<'a>>,
}

impl<'a> Judge<'a> {
    /// Loads every policy and checks its settings. One that fails is kept, and denies every call.
    pub fn new(site: &'a Site, config: &'a Config, sandbox: &'a Sandbox, runs: Runs) -> Self {
        Self::with_pauses(site, config, sandbox, runs, &pause::in_force(site))
    }

    /// A judge of the config alone: nothing is paused, allowed, run or stored.
    pub fn of_config(site: &'a Site, config: &'a Config, sandbox: &'a Sandbox) -> Self {
        Self { heeds_allowances: false, ..Self::with_pauses(site, config, sandbox, Runs::NONE, &[]) }
    }

    fn with_pauses(site: &'a Site, config: &'a Config, sandbox: &'a Sandbox, runs: Runs, pauses: &[Pause]) -> Self {
        let machine = Rc::new(LocalMachine::new(site, config, runs));
        let guards = guard::prepare(site, config, sandbox, machine.clone(), pauses);
        Self { site, config, sandbox, machine, heeds_allowances: true, presumes_confinement: Cell::new(false), guards }
    }

    /// A judge of guards that were made by hand, as for a test case.
    pub fn of_guards(
        site: &'a Site,
        config: &'a Config,
        sandbox: &'a Sandbox,
        runs: Runs,
        make: impl FnOnce(Rc<dyn crate::sandbox::Machine>) -> Vec<Guard<'a>>,
    ) -> Self {
        let machine = Rc::new(LocalMachine::new(site, config, runs));
        let (guards, presumes_confinement) = (make(machine.clone()), Cell::new(false));
        Self { site, config, sandbox, guards, machine, heeds_allowances: false, presumes_confinement }
    }

    pub fn judge(&self, mut event: Event) -> Judgement {
        let Some(leaks) = self.prepare(&mut event) else {
            return Judgement::without_policies(event, Outcome::Pass, String::new(), Vec::new());
        };
        let memo = self.recall_writes(&event);
        let facts = Rc::new(facts_of(self.site, event, leaks, memo));
        let is_proof = self.is_proof();
        if is_proof {
            self.prove();
        }
        self.machine.begin(&facts, &self.guards);
        let mut notices = message::standing_notices(&facts.event, self.config, &self.guards);
        if facts.event.is(EventKind::SessionStart) {
            if let Some((sentences, first)) = self.begin_restraints(&facts.event).zip(notices.first_mut()) {
                *first = format!("{first} {sentences}");
            }
            notices.extend(self.masking_shortfall());
        }
        self.foresee_prospect(&facts.event);
        // A canary must meet the rules as they are, and leave nothing behind.
        let is_call = facts.event.is(EventKind::BeforeTool);
        let delivery = self.machine.delivery().filter(|_| is_call && !is_proof);
        let leave = Leave::new(self.site, &facts, delivery, self.heeds_allowances && is_call && !is_proof);
        let (mut decision, mut reports, mut saving, mut last_facts) =
            self.decide(&facts, &leave, delivery, &mut notices);
        if !decision.stops() && reports.iter().any(|report| report.is_allowed) {
            if leave.take() {
                notices.extend(leave.allowance().map(message::allowed));
            } else {
                let unheeded = Leave::new(self.site, &facts, None, false);
                (decision, reports, saving, last_facts) = self.decide(&facts, &unheeded, None, &mut notices);
            }
        }
        let last_reports = &reports[reports.len() - self.guards.len()..];
        let outgoing = self.machine.delivery().filter(|delivery| is_call && delivery.lets_run(&decision));
        let outgoing =
            outgoing.map(|delivery| Outgoing { facts: &last_facts, delivery, reports: last_reports, leave: &leave });
        outgoing.iter().for_each(|outgoing| self.note_writes(outgoing));
        let padding = outgoing.map_or(0, |outgoing| self.restrain(&outgoing, &mut decision, &mut notices));
        let is_restrained = !decision.stops() && last_reports.iter().any(|report| report.restraint().is_some());
        if let EventBody::Stop { repeated } = facts.event.body {
            self.limit_refusals(&facts.event, repeated, &mut decision, &mut notices);
        }
        notices.extend(self.sandbox.cache_trouble().map(|why| {
            format!(
                "denywins: policies are compiled on every call, which is slow, because the cache is unusable ({why})."
            )
        }));
        let mut advice = Vec::new();
        for (report, guard) in reports.iter_mut().zip(self.guards.iter().cycle()) {
            let paragraphs = guard.advice(report, &facts.event, &mut notices);
            report.is_heard = !paragraphs.is_empty();
            advice.extend(paragraphs);
        }
        for texts in [&mut notices, &mut advice] {
            let mut seen = std::collections::HashSet::new();
            texts.retain(|text| seen.insert(text.clone()));
        }
        let objectors: Vec<_> =
            reports.iter().zip(self.guards.iter().cycle()).filter(|(report, _)| report.objects()).collect();
        let instances: Vec<_> = objectors.iter().map(|(_, guard)| guard.instance).collect();
        let message = message::objections(&facts.event, &decision, &instances);
        let is_allowable = decision.stops()
            && !objectors.is_empty()
            && objectors
                .iter()
                .all(|(report, guard)| guard.instance.is_the_users() && matches!(report.standing, Standing::Judged(_)));
        let fingerprint = ((is_allowable || is_restrained) && delivery.is_some())
            .then(|| leave.fingerprint().map(str::to_owned))
            .flatten();
        let masks = masking::wanted(&facts.leaks, &reports);
        let can_confine = self.machine.prospect_if_asked() == Some(Prospect::Confinable);
        let (facts, aftermath) = (facts.clone(), None);
        Judgement {
            facts,
            decision,
            message,
            advice,
            notices,
            reports,
            saving,
            masks,
            fingerprint,
            can_confine,
            padding,
            aftermath,
        }
    }

    /// Also gives the facts of the call that would run.
    fn decide(
        &self,
        facts: &Rc<Facts>,
        leave: &Leave,
        delivery: Option<&Delivery>,
        notices: &mut Vec<String>,
    ) -> (Decision, Vec<Report>, Saving, Rc<Facts>) {
        let (mut reports, mut last_facts) = (Vec::new(), facts.clone());
        let opinions = self.round(facts, false, leave, &mut reports, notices);
        let mut decision = decision::combine(&opinions, |changes| {
            let body = facts
                .event
                .call()
                .map_or_else(|| facts.event.body.clone(), |call| EventBody::BeforeTool(call.rewritten(changes)));
            last_facts = Rc::new(facts_of(self.site, Event { body, ..facts.event.clone() }, Vec::new(), None));
            self.round(&last_facts, true, leave, &mut reports, notices)
        });
        let last_round = reports.len() - self.guards.len();
        let saving = self.save(&mut reports[last_round..], &mut decision, leave, delivery);
        (decision, reports, saving, last_facts)
    }

    /// The canaries of one guard for one agent.
    pub fn canaries(&self, guard: &Guard, agent: &Agent) -> Result<Vec<Value>, Fault> {
        let Ready { policy, settings, context, .. } = guard.ready.as_ref().map_err(Fault::clone)?;
        let event = Event {
            body: EventBody::SessionStart,
            client: Client::DEFAULT.name(),
            agent: agent.clone(),
            session: None,
            cwd: None,
        };
        self.sandbox.canaries(policy, settings, Rc::new(Facts::bare(event)), context.clone())
    }

    /// Compiles whatever the cache lacks, and returns what is wrong with each policy that cannot run.
    pub fn warm(&self) -> Vec<(&Instance, Fault)> {
        let check = |guard: &Guard| self.sandbox.manifest(&guard.ready.as_ref().map_err(Fault::clone)?.policy);
        self.guards.iter().filter_map(|guard| Some((guard.instance, check(guard).err()?))).collect()
    }

    /// From now on every policy is taken to be on its branches, and a bundled one's commands to fail.
    pub fn prove(&self) {
        self.machine.is_proof.set(true);
    }

    fn is_proof(&self) -> bool {
        self.site.folders.state.as_deref().and_then(proof::file).is_some()
    }

    fn limit_refusals(&self, event: &Event, repeated: bool, decision: &mut Decision, notices: &mut Vec<String>) {
        // If refusals cannot be counted, refuse only the first stop, or the agent could loop for ever.
        let uncounted = if repeated { MAX_REFUSED_STOPS } else { 0 };
        let earlier =
            self.machine.count_stop(event, repeated, decision.stops(), MAX_REFUSED_STOPS).unwrap_or(uncounted);
        if decision.stops() && earlier >= MAX_REFUSED_STOPS {
            let names: Vec<_> = decision.objections.iter().map(|(policy, _)| policy).collect();
            let reason = decision.objections.first().and_then(|(_, reason)| reason.lines().next()).unwrap_or_default();
            notices.push(format!(
                "denywins: {} may stop after {MAX_REFUSED_STOPS} refusals in a row, but {} still objects: {}",
                text::line(&event.agent.to_string(), 120),
                text::listed(&names),
                text::line(reason, 300),
            ));
            *decision = Decision::default();
        }
    }
}

fn facts_of(site: &Site, event: Event, leaks: Vec<Label>, memo: Option<Memo>) -> Facts {
    let Site { disk, directory, .. } = site;
    let cwd = match event.cwd.as_deref().filter(|cwd| !cwd.is_empty()) {
        _ if let Some(memo) = &memo => memo.folder.clone(),
        None => directory.clone(),
        // A folder in another machine's spelling could be anywhere.
        Some(cwd) if crate::paths::Style::of(cwd) != disk.style && !cwd.starts_with('/') && cwd.contains(':') => {
            AbsPath::unknown()
        }
        Some(cwd) => directory.join(cwd, disk.style),
    };
    let mut effects = event.call().map_or_else(Effects::default, |call| {
        let (cwd, project) = (cwd.clone(), directory.clone());
        effects::analyse(call, &Surroundings { disk, cwd, project, temp: site.temp() })
    });
    protect::add_writes_of_undo(&mut effects, site);
    let earlier_texts = memo.map(|memo| memo.complete(&mut effects));
    let mut facts = Facts::new(event, effects, cwd).with_secrets(site.secrets.clone(), leaks);
    facts.earlier_texts = earlier_texts;
    facts
}
