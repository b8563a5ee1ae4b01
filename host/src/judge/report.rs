//! What one policy made of one call.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use super::Guard;
use crate::config::LayerKind;
use crate::config::format::Mode;
use crate::decision::Verdict;
use crate::fault::Fault;
use crate::protect::{Plan, Restraint};
use crate::secrets::Label;
use crate::stakes::Loss;

#[derive(Clone, Debug)]
pub struct Report {
    pub policy: String,
    pub digest: Option<String>,
    /// The file that configures it, or the reference of its baseline, unless it is built in.
    pub config: Option<PathBuf>,
    pub mode: Mode,
    pub standing: Standing,
    /// Whether this is about the call as it was rewritten.
    pub rewritten: bool,
    /// A person has let the call past it.
    pub is_allowed: bool,
    /// Its exceptions kept some of the call from it.
    pub is_excepted: bool,
    pub time: Duration,
    /// What it wants the model told, whether or not it may.
    pub advice: Option<String>,
    /// Its advice or its warning goes to the model.
    pub is_heard: bool,
    /// The granted commands that it has run, or would.
    pub ran: Vec<String>,
    pub(super) saves: Vec<Rc<Loss>>,
    pub(super) masks: Vec<Label>,
    pub(super) restraints: Vec<Rc<Restraint>>,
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
    /// Nothing of the event happens on its branches.
    OtherBranch,
    /// An exception frees this repository of it.
    Excepted,
    Paused,
}

impl Report {
    pub(super) fn of(guard: &Guard) -> Self {
        Self {
            policy: guard.instance.name.clone(),
            digest: guard.ready.as_ref().ok().map(|ready| ready.policy.component.digest.clone()),
            config: (guard.instance.layer.kind != LayerKind::BuiltIn)
                .then(|| guard.instance.layer.document.file.clone()),
            mode: guard.instance.mode(),
            standing: Standing::Uninterested,
            rewritten: false,
            is_allowed: false,
            is_excepted: false,
            time: Duration::ZERO,
            advice: None,
            is_heard: false,
            ran: Vec::new(),
            saves: Vec::new(),
            masks: Vec::new(),
            restraints: Vec::new(),
        }
    }

    /// Whether it asks, denies or has failed, in a mode in which that counts.
    pub fn objects(&self) -> bool {
        match &self.standing {
            Standing::Judged(verdict) => verdict.reason().is_some() && self.mode.stops(),
            standing => matches!(standing, Standing::Failed(_)) && self.mode != Mode::Observe,
        }
    }

    /// Whether a copy would be made for it, if the call were to run.
    pub fn saves_something(&self) -> bool {
        matches!(Plan::of(&Vec::from_iter(self.saves.iter().map(Rc::as_ref))), Ok(Some(_)))
    }

    /// `confined` or `watched`, if the call is for this policy's sake.
    pub fn restraint(&self) -> Option<&'static str> {
        let confines = self.restraints.iter().any(|restraint| restraint.confines());
        (!self.restraints.is_empty()).then_some(if confines { "confined" } else { "watched" })
    }

    /// Notes a question that the host asks in the policy's name.
    pub(super) fn object(&mut self, question: &str) {
        self.is_allowed = false;
        match &mut self.standing {
            Standing::Judged(Verdict::Ask(said) | Verdict::Deny(said)) => {
                *said = format!("{said}\n{}", question.lines().next().unwrap_or_default())
            }
            other => *other = Standing::Judged(Verdict::Ask(question.to_owned())),
        }
    }
}

impl Standing {
    /// A verdict's name, or why there is none.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Judged(verdict) => verdict.name(),
            Self::Failed(_) => "error",
            Self::Uninterested => "pass",
            Self::OutOfScope => "other-agents",
            Self::OtherBranch => "other-branches",
            Self::Excepted => "excepted",
            Self::Paused => "paused",
        }
    }
}
