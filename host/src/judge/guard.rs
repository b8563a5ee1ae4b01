//! A configured policy: its component, its grants in force, and what its verdicts count for.

use std::cell::LazyCell;
use std::rc::Rc;

use super::{Standing, message};
use crate::component::Component;
use crate::config::format::Mode;
use crate::config::pause::Pause;
use crate::config::trust::{self, Trusted};
use crate::config::{Config, Exception, Grants, Instance, pins};
use crate::decision::Verdict;
use crate::event::{Event, EventKind, ToolCall};
use crate::fault::Fault;
use crate::sandbox::{Capabilities, Context, Facts, Machine, Narrowed, OnBranches, Policy, Refusal, Sandbox, Unseen};
use crate::site::Site;
use crate::text;

/// It fetches only what is pinned and compiles it, so it can loosen nothing.
const SYNC: &str = "denywins sync";

pub struct Guard<'a> {
    pub instance: &'a Instance,
    pub pause: Option<Pause>,
    pub ready: Result<Ready, Fault>,
}

pub struct Ready {
    pub policy: Rc<Policy>,
    /// As JSON.
    pub settings: String,
    pub(super) narrowed: Narrowed,
    pub context: Rc<Context>,
    /// It has grants that nobody has trusted.
    pub untrusted: bool,
}

pub(super) fn prepare<'a>(
    site: &Site,
    config: &'a Config,
    sandbox: &Sandbox,
    machine: Rc<dyn Machine>,
    pauses: &[Pause],
) -> Vec<Guard<'a>> {
    let trusted = LazyCell::new(|| Trusted::at(site));
    let guard = |instance: &'a Instance| Guard {
        instance,
        pause: pauses.iter().filter(|pause| pause.covers(instance)).max_by_key(|pause| pause.until).cloned(),
        ready: pins::admit(site, config, instance).and_then(|component| {
            let untrusted = trust::is_needed_by(instance) && !trusted.includes(instance, &component);
            Ready::new(instance, &component, sandbox, machine.clone(), untrusted)
        }),
    };
    config.instances.iter().map(guard).collect()
}

impl Ready {
    pub fn new(
        instance: &Instance,
        component: &Component,
        sandbox: &Sandbox,
        machine: Rc<dyn Machine>,
        untrusted: bool,
    ) -> Result<Self, Fault> {
        let placed = |fault: Fault| fault.at(format_args!("{}: {}", instance.place(&["use"]), instance.uses()));
        let policy = sandbox.load(component).map_err(placed)?;
        let narrowed = sandbox.validate(&policy, &instance.table.settings).map_err(|refusal| match refusal {
            Refusal::Unknown { setting, known } => unknown_setting(instance, &setting, &known),
            Refusal::Invalid { setting, message } => instance.settings_fault(&setting, &message),
            Refusal::Fault(fault) => placed(fault),
        })?;
        let written = if untrusted { Grants::default() } else { instance.grants.clone() };
        let mut grants = limited(written, &policy.summary.capabilities);
        if component.is_bundled() {
            grants.read.extend_from_slice(&policy.summary.capabilities.read);
            grants.advise = policy.summary.capabilities.advise;
        }
        let holds = |exception: &&Exception| !exception.has_ended() && exception.is_for(machine.project());
        let exceptions = instance.exceptions.iter().filter(holds).cloned().collect();
        let may_confine =
            policy.summary.unseen(narrowed.as_deref()) == Some(Unseen::Confine) && instance.mode().stops();
        let (anchor, branches, is_bundled) =
            (instance.layer.anchor.clone(), instance.branches.clone(), component.is_bundled());
        let context = Rc::new(Context { anchor, grants, exceptions, branches, is_bundled, may_confine, machine });
        Ok(Self {
            policy,
            narrowed,
            settings: serde_json::to_string(&instance.table.settings).unwrap_or_default(),
            context,
            untrusted,
        })
    }

    /// Whether it wants events of this kind, under its settings.
    pub fn takes(&self, kind: EventKind) -> bool {
        self.policy.summary.takes(self.narrowed.as_deref(), kind)
    }

    /// Whether some other text in this call could have had it loaded.
    pub fn looks_for_text(&self, Facts { effects, .. }: &Facts) -> bool {
        let names = |kind| {
            let mut lists = std::iter::once(&self.policy.summary.effects).chain(self.narrowed.as_deref());
            lists.any(|wanted| wanted.iter().any(|one| one.starts_with(kind)))
        };
        names("adds:") && effects.possible_accesses().any(|access| access.after.is_some())
            || names("gives:") && !effects.commands.is_empty()
    }

    pub(super) fn wants(&self, kind: EventKind, facts: &Facts) -> bool {
        self.policy.summary.wants(self.narrowed.as_deref(), kind, facts, &self.context)
    }
}

/// A policy that is waiting for `denywins sync` lets that one command by. The others still judge it.
fn on_fault(fault: &Fault, event: &Event) -> Verdict {
    let said = message::fault(fault);
    match event.call().and_then(ToolCall::command_line) {
        _ if !fault.is_mended_by_sync => Verdict::Deny(said),
        Some(line) if line.trim_ascii() == SYNC => Verdict::Pass,
        _ => Verdict::Deny(format!(
            "{said}\nYou may run exactly `{SYNC}` yourself, with nothing before or after it. If that fails, tell the user."
        )),
    }
}

/// A capability must be both declared and granted.
fn limited(grants: Grants, declared: &Capabilities) -> Grants {
    Grants {
        read: if declared.read.is_empty() { Vec::new() } else { grants.read },
        run: if declared.run { grants.run } else { Default::default() },
        approve: grants.approve && declared.approve,
        rewrite: grants.rewrite && declared.rewrite,
        advise: grants.advise && declared.advise,
    }
}

fn unknown_setting(instance: &Instance, setting: &str, known: &[String]) -> Fault {
    let help = match text::closest(setting, known.iter().map(String::as_str)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if known.is_empty() => "it has no settings".to_owned(),
        None => format!("its settings are {}", text::listed(known)),
    };
    Fault::new(format!("{} has no setting `{}`", instance.uses(), text::line(setting, 100)), text::line(&help, 400))
        .at(instance.place(&["settings", setting]))
}

impl Guard<'_> {
    /// Whether an exception has switched it off in this repository.
    pub fn is_waived(&self) -> bool {
        self.ready.as_ref().is_ok_and(|ready| ready.context.is_waived())
    }

    /// Whether it has grants that nobody has trusted.
    pub fn is_untrusted(&self) -> bool {
        self.ready.as_ref().is_ok_and(|ready| ready.untrusted)
    }

    /// The policy, if it is to judge this event, or else why not.
    pub(super) fn asked_about(&self, facts: &Facts) -> Result<&Ready, Standing> {
        match &self.ready {
            _ if self.pause.is_some() => Err(Standing::Paused),
            // A broken policy is a broken config, whoever calls.
            Err(fault) => Err(Standing::Failed(fault.clone())),
            Ok(_) if !self.instance.judges(&facts.event) => Err(Standing::OutOfScope),
            Ok(ready) if !facts.event.body.kind().is_some_and(|kind| ready.wants(kind, facts)) => {
                Err(Standing::Uninterested)
            }
            Ok(ready) if ready.context.is_waived_for(facts) => Err(Standing::Excepted),
            Ok(ready) if OnBranches::of(facts, &ready.context).is_some_and(|on| !on.has_any()) => {
                Err(Standing::OtherBranch)
            }
            Ok(ready) => Ok(ready),
        }
    }

    /// What the policy says, followed by the table's `message`.
    pub(super) fn with_own_message(&self, said: &str) -> String {
        let own = self.instance.message().into_iter();
        message::unlike_a_fault(&own.fold(said.to_owned(), |said, own| format!("{said}\n{own}")))
    }

    /// The same for a reason, which may be that the agent is on the wrong branch.
    pub(super) fn objection(&self, reason: &str, event: &Event) -> String {
        let branches = self.instance.where_it_holds().map(|branches| format!("\nThis rule holds only {branches}."));
        // A call that is stopped ends in a paragraph for the user, which says that.
        let is_stopped_call = event.is(EventKind::BeforeTool) && self.instance.mode().stops();
        let baseline = self.instance.baseline().filter(|_| !is_stopped_call);
        let baseline = baseline.map(|baseline| format!("\nThis rule comes from the baseline {}.", baseline.label()));
        self.with_own_message(&branches.iter().chain(&baseline).fold(reason.to_owned(), |said, more| said + more))
    }

    /// What a standing counts for, given the instance's mode and grants.
    pub(super) fn effective(&self, standing: &Standing, event: &Event, notices: &mut Vec<String>) -> Verdict {
        let Instance { name, table, .. } = self.instance;
        let is_tool_call = event.is(EventKind::BeforeTool);
        let (verdict, grants) = match (standing, &self.ready) {
            // In `observe` mode a crash blocks nothing. A policy that cannot load blocks in any mode.
            (Standing::Failed(fault), ready) if is_tool_call && (table.mode != Mode::Observe || ready.is_err()) => {
                return on_fault(fault, event);
            }
            (Standing::Failed(fault), _) => {
                notices.push(format!("denywins: {name} cannot run.\n{}", message::fault(fault)));
                return Verdict::Pass;
            }
            (Standing::Judged(verdict), Ok(ready)) if table.mode != Mode::Observe => (verdict, &ready.context.grants),
            _ => return Verdict::Pass,
        };
        let advised = |reason: &String| self.objection(reason, event);
        match verdict {
            _ if event.is(EventKind::SessionStart) => Verdict::Pass,
            Verdict::Deny(_) | Verdict::Ask(_) if table.mode == Mode::Warn => Verdict::Pass,
            Verdict::Deny(reason) if table.mode == Mode::Enforce => Verdict::Deny(advised(reason)),
            // After a tool or on a prompt there is nothing to ask the user about.
            Verdict::Deny(reason) | Verdict::Ask(reason) if event.body.kind().is_some_and(EventKind::is_optional) => {
                Verdict::Deny(advised(reason))
            }
            Verdict::Deny(reason) | Verdict::Ask(reason) => Verdict::Ask(advised(reason)),
            Verdict::Approve if is_tool_call && grants.approve => Verdict::Approve,
            Verdict::Rewrite(_) if is_tool_call && grants.rewrite => verdict.clone(),
            Verdict::Approve | Verdict::Rewrite(_) if is_tool_call => {
                let what = verdict.name();
                notices.push(format!(
                    "denywins: {name} would {what} this call, which was ignored. It needs to declare that capability, and `grant.{what} = true` in a trusted config."
                ));
                Verdict::Pass
            }
            _ => Verdict::Pass,
        }
    }
}
