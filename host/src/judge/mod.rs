//! Takes an event through the configured policies to a decision.

mod guard;
mod machine;
pub mod message;
mod occasion;
mod places;
mod run;
mod session;
mod tree;

use std::rc::Rc;
use std::time::{Duration, Instant};

pub use guard::{Guard, Ready};
use machine::LocalMachine;
pub use machine::Runs;
pub use occasion::Delivery;
use serde_json::{Map, Value};

use crate::client::Client;
use crate::config::format::Mode;
use crate::config::pause::{self, Pause};
use crate::config::{Config, Instance};
use crate::decision::{self, Decision, Opinion, Outcome, Verdict};
use crate::effects::{self, Effects, Surroundings};
use crate::event::{Agent, Event, EventBody, EventKind, ToolCall};
use crate::fault::Fault;
use crate::paths::AbsPath;
use crate::sandbox::{Facts, Sandbox};
use crate::site::Site;
use crate::text;

/// Some clients would send an agent back for ever.
const MAX_REFUSED_STOPS: u32 = 3;

pub struct Judge<'a> {
    site: &'a Site,
    config: &'a Config,
    sandbox: &'a Sandbox,
    machine: Rc<LocalMachine>,
    pub guards: Vec<Guard<'a>>,
}

/// All that came of one event.
pub struct Judgement {
    pub facts: Rc<Facts>,
    pub decision: Decision,
    /// For the agent, if the call is stopped.
    pub message: String,
    /// For the user.
    pub notices: Vec<String>,
    /// One for each configured policy, and another for each that judged a rewritten call.
    pub reports: Vec<Report>,
}

/// What one policy made of one call.
#[derive(Clone, Debug)]
pub struct Report {
    pub policy: String,
    pub digest: Option<String>,
    pub mode: Mode,
    pub standing: Standing,
    /// Whether this is about the call as it was rewritten.
    pub rewritten: bool,
    pub time: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    /// The policy's own verdict, before its mode and grants are applied.
    Judged(Verdict),
    Failed(Fault),
    /// It wants no such event or effects.
    Uninterested,
    /// It does not concern this agent.
    OutOfScope,
    Paused,
}

impl<'a> Judge<'a> {
    /// Loads every policy and checks its settings. One that fails is kept, and denies every call.
    pub fn new(site: &'a Site, config: &'a Config, sandbox: &'a Sandbox, runs: Runs) -> Self {
        Self::with_pauses(site, config, sandbox, runs, &pause::in_force(site))
    }

    pub fn with_pauses(site: &'a Site, config: &'a Config, sandbox: &'a Sandbox, runs: Runs, pauses: &[Pause]) -> Self {
        let machine = Rc::new(LocalMachine::new(site, config, runs));
        let guards = guard::prepare(site, config, sandbox, machine.clone(), pauses);
        Self { site, config, sandbox, machine, guards }
    }

    /// A judge of guards that were made by hand, such as one for a policy's example case.
    pub fn of_one(
        site: &'a Site,
        config: &'a Config,
        sandbox: &'a Sandbox,
        runs: Runs,
        make: impl FnOnce(Rc<dyn crate::sandbox::Machine>) -> Guard<'a>,
    ) -> Self {
        let machine = Rc::new(LocalMachine::new(site, config, runs));
        Self { site, config, sandbox, guards: vec![make(machine.clone())], machine }
    }

    pub fn judge(&self, event: Event) -> Judgement {
        let asks_for_it = |guard: &Guard| guard.ready.as_ref().map_or(true, |ready| ready.policy.summary.takes(&event));
        if event.body.kind().is_some_and(EventKind::is_optional) && !self.guards.iter().any(asks_for_it) {
            return Judgement::without_policies(event, Outcome::Pass, String::new(), Vec::new());
        }
        let facts = Rc::new(self.analyse(event));
        self.machine.begin(&facts, &self.guards);
        let mut reports = Vec::new();
        let mut notices = message::standing_notices(&facts.event, self.config, &self.guards);
        let opinions = self.round(&facts, false, &mut reports, &mut notices);
        let mut decision = decision::combine(&opinions, |changes| {
            self.round(&Rc::new(self.analyse(rewritten(&facts.event, changes))), true, &mut reports, &mut notices)
        });
        if let EventBody::Stop { repeated } = facts.event.body {
            self.limit_refusals(&facts.event, repeated, &mut decision, &mut notices);
        }
        notices.extend(self.sandbox.cache_trouble().map(|why| {
            format!(
                "denywins: policies are compiled on every call, which is slow, because the cache is unusable ({why})."
            )
        }));
        let mut seen = std::collections::HashSet::new();
        notices.retain(|notice| seen.insert(notice.clone()));
        let message = message::objections(&facts.event, &decision);
        Judgement { facts, decision, message, notices, reports }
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

    fn analyse(&self, event: Event) -> Facts {
        let Site { disk, directory, .. } = self.site;
        let cwd = match event.cwd.as_deref().filter(|cwd| !cwd.is_empty()) {
            None => directory.clone(),
            // A folder in another machine's spelling could be anywhere.
            Some(cwd) if crate::paths::Style::of(cwd) != disk.style && !cwd.starts_with('/') && cwd.contains(':') => {
                AbsPath::unknown()
            }
            Some(cwd) => directory.join(cwd, disk.style),
        };
        let effects = event.call().map_or_else(Effects::default, |call| {
            let (cwd, project) = (cwd.clone(), directory.clone());
            effects::analyse(call, &Surroundings { disk, cwd, project, temp: self.site.temp() })
        });
        Facts::new(event, effects, cwd)
    }

    /// Asks every policy about one call.
    fn round(
        &self,
        facts: &Rc<Facts>,
        rewritten: bool,
        reports: &mut Vec<Report>,
        notices: &mut Vec<String>,
    ) -> Vec<Opinion> {
        let asked: Vec<_> = self.guards.iter().map(|guard| guard.asked_about(facts)).collect();
        self.sandbox.prefetch(asked.iter().flatten().map(|ready| &*ready.policy));
        let opine = |(guard, asked): (&Guard, Result<&Ready, Standing>)| {
            let started = Instant::now();
            let standing = asked.map_or_else(|standing| standing, |ready| self.consult(guard, ready, facts, notices));
            let (policy, mode) = (guard.instance.name.clone(), guard.instance.mode());
            let verdict = guard.effective(&standing, &facts.event, notices);
            let digest = guard.ready.as_ref().ok().map(|ready| ready.policy.component.digest.clone());
            reports.push(Report { policy: policy.clone(), digest, mode, standing, rewritten, time: started.elapsed() });
            Opinion { policy, verdict }
        };
        self.guards.iter().zip(asked).map(opine).collect()
    }

    fn consult(&self, guard: &Guard, ready: &Ready, facts: &Rc<Facts>, notices: &mut Vec<String>) -> Standing {
        let Ready { policy, settings, context, .. } = ready;
        match self.sandbox.judge(policy, settings, facts.clone(), context.clone()) {
            Ok(answer) => {
                notices.extend(
                    answer.notices.iter().map(|notice| format!("denywins: {} says: {notice}", guard.instance.name)),
                );
                Standing::Judged(answer.verdict)
            }
            Err(fault) => Standing::Failed(fault.at(guard.instance.place(&[]))),
        }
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

impl Judgement {
    /// The answer when the policies cannot be asked at all.
    pub fn of_fault(event: Event, fault: &Fault) -> Self {
        let (outcome, message, notices) = match event.body {
            EventBody::BeforeTool(_) => (Outcome::Deny, message::unjudged(fault), Vec::new()),
            _ => (
                Outcome::Pass,
                String::new(),
                vec![format!("denywins cannot run, and blocks every tool call.\n{}", message::fault(fault))],
            ),
        };
        Self::without_policies(event, outcome, message, notices)
    }

    fn without_policies(event: Event, outcome: Outcome, message: String, notices: Vec<String>) -> Self {
        let facts = Rc::new(Facts::bare(event));
        Self { facts, decision: Decision { outcome, ..Decision::default() }, message, notices, reports: Vec::new() }
    }

    /// No policy asks for such events, and nothing went wrong.
    pub fn is_empty(&self) -> bool {
        self.reports.is_empty() && self.message.is_empty() && self.notices.is_empty()
    }
}

fn rewritten(event: &Event, changes: &Map<String, Value>) -> Event {
    let mut event = event.clone();
    if let EventBody::BeforeTool(ToolCall { input, .. }) = &mut event.body {
        input.extend(changes.clone());
    }
    event
}

impl Standing {
    /// A verdict's name, or why there is none.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Judged(verdict) => verdict.name(),
            Self::Failed(_) => "error",
            Self::Uninterested => "pass",
            Self::OutOfScope => "other-agents",
            Self::Paused => "paused",
        }
    }
}
