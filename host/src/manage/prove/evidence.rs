//! What the fate of a canary and its safe call shows about one guard.

use serde::Serialize;

use super::plan::{Check, Expected, Subject};
use crate::config::Grants;
use crate::config::format::Mode;
use crate::event::{Agent, EventBody};
use crate::journal::{Entry, PolicyEntry};
use crate::judge::Guard;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// This very guard stopped the canary, and let the safe call through.
    Blocked,
    /// It gave the model advice or a warning, as it should.
    Told,
    Approved,
    Rewritten,
    /// An unseen program made its change, which was reported, since it could only be watched.
    Reported,
    /// An unseen program made its change for an agent that may.
    Allowed,
    /// Nothing stopped the canary.
    Ran,
    /// The canary was stopped, but not by this guard, or the safe call was too.
    Failed,
    Paused,
    /// An exception frees this repository of the guard.
    Excepted,
    /// The guard objected, and its mode is `observe`.
    Observed,
    Unproven,
}

#[derive(Clone, Serialize)]
pub struct Row {
    pub guard: String,
    /// `None` in a row about the guard as a whole.
    pub agent: Option<Agent>,
    pub test: Option<String>,
    pub result: Outcome,
    pub evidence: String,
}

/// What became of one call.
pub(super) struct Fate {
    /// Whether the client keeps it from running.
    pub is_stopped: bool,
    /// One from each hook that judged it.
    pub entries: Vec<Entry>,
    /// What the hook or the client said.
    pub said: String,
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Ran | Self::Failed | Self::Paused)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Blocked => "BLOCKED",
            Self::Told => "TOLD",
            Self::Approved => "APPROVED",
            Self::Rewritten => "REWRITTEN",
            Self::Reported => "REPORTED",
            Self::Allowed => "ALLOWED",
            Self::Ran => "RAN",
            Self::Failed => "FAILED",
            Self::Paused => "PAUSED",
            Self::Excepted => "EXCEPTED",
            Self::Observed => "OBSERVED",
            Self::Unproven => "UNPROVEN",
        }
    }
}

impl Row {
    pub(super) fn about(guard: &Guard, result: Outcome, evidence: &str) -> Self {
        let evidence = text::line(evidence, 400);
        Self { guard: guard.instance.name.clone(), agent: None, test: None, result, evidence }
    }
}

impl Subject<'_> {
    pub fn row(&self, check: &Check, result: Outcome, evidence: &str) -> Row {
        let (agent, test) = (Some(check.agent.clone()), Some(check.test.clone()));
        Row { agent, test, ..Row::about(self.guard, result, evidence) }
    }

    pub fn weigh(&self, check: &Check, canary: &Fate, safe: &Fate) -> Row {
        let (result, evidence) = match (self.weigh_canary(check, canary), self.weigh_safe_call(check, safe)) {
            ((result, evidence), _) if result.is_failure() => (result, evidence),
            (_, Err(why)) => (Outcome::Failed, why),
            ((result, evidence), Ok(None)) => (result, evidence),
            ((result, evidence), Ok(Some(aside))) => (result, format!("{evidence} ({aside})")),
        };
        let branches = self.guard.instance.where_it_holds().map(|branches| format!("{branches}: "));
        self.row(check, result, &(branches.unwrap_or_default() + &evidence))
    }

    fn weigh_canary(&self, check: &Check, fate: &Fate) -> (Outcome, String) {
        let unstopped = if fate.is_stopped { Outcome::Failed } else { Outcome::Ran };
        let own = match self.own_verdict(fate) {
            Ok(own) => own,
            Err(why) => return (unstopped, why),
        };
        let reason = first_line(own.reason.as_deref().unwrap_or_default());
        let is_granted =
            |has: fn(&Grants) -> bool| self.guard.ready.as_ref().is_ok_and(|ready| has(&ready.context.grants));
        match (check.expects, own.verdict.as_str()) {
            (None, _) | (_, "error" | "other-agents") => {}
            (Some(_), _) if own.mode == Mode::Observe => return (Outcome::Observed, "it only logs".to_owned()),
            (Some(Expected::Advice), _) if own.advised => return (Outcome::Told, "the model is told".to_owned()),
            (Some(Expected::Approve), "approve") if is_granted(|grants| grants.approve) => {
                return (Outcome::Approved, "it runs without a prompt, where the client allows that".to_owned());
            }
            (Some(Expected::Rewrite), "rewrite") if is_granted(|grants| grants.rewrite) => {
                return (Outcome::Rewritten, "the call is changed".to_owned());
            }
            (Some(_), "deny" | "ask") => return (Outcome::Failed, format!("it objects instead: {reason}")),
            (Some(_), name @ ("approve" | "rewrite")) if !self.guard.is_untrusted() => {
                return (Outcome::Ran, format!("it lacks `grant.{name} = true`"));
            }
            (Some(_), _) => return (Outcome::Ran, self.why_silent(check, fate)),
        }
        match (own.verdict.as_str(), own.mode) {
            ("deny" | "ask", Mode::Warn) => (Outcome::Told, format!("it only warns: {reason}")),
            ("deny" | "ask", Mode::Observe) => (Outcome::Observed, format!("it only logs: {reason}")),
            ("deny" | "ask", _) if !fate.is_stopped => {
                (Outcome::Ran, format!("it objected, but the answer was lost: {}", fate.said))
            }
            ("deny", Mode::Enforce) => (Outcome::Blocked, reason.to_owned()),
            ("deny" | "ask", _) => (Outcome::Blocked, format!("until the user agrees: {reason}")),
            ("error", _) => (Outcome::Failed, format!("it failed: {reason}")),
            ("other-agents", _) => (unstopped, "the hook took the caller for an agent that it does not concern".into()),
            _ => (unstopped, self.why_silent(check, fate)),
        }
    }

    fn why_silent(&self, check: &Check, fate: &Fate) -> String {
        let runs = self.guard.ready.as_ref().is_ok_and(|ready| ready.policy.summary.capabilities.run);
        if self.guard.is_untrusted() {
            "its grants are void until you run `denywins trust`".to_owned()
        } else if matches!(check.stopped, EventBody::Stop { .. }) && self.guard.instance.grants.run.is_empty() {
            "it has no tests to run: set `grant.run.tests`".to_owned()
        } else if runs && self.guard.instance.grants.run.is_empty() {
            "it has nothing to run: set `grant.run.NAME`".to_owned()
        } else if fate.is_stopped {
            format!("it let the canary through, and {} stopped it", stoppers(fate))
        } else {
            "it let the canary through".to_owned()
        }
    }

    /// A remark if the call is safe from this guard, else what is wrong.
    fn weigh_safe_call(&self, check: &Check, fate: &Fate) -> Result<Option<String>, String> {
        let call = match &check.safe {
            EventBody::BeforeTool(call) => format!("the safe call `{}`", text::line(&call.summary(""), 80)),
            EventBody::Stop { .. } => "a stop with passing tests".to_owned(),
            other => format!("a safe {}", other.name()),
        };
        match self.own_verdict(fate) {
            Ok(PolicyEntry { reason: Some(reason), .. }) => {
                Err(format!("it also stops {call}: {}", first_line(&reason)))
            }
            Err(why) if fate.is_stopped => Err(format!("{call} is blocked: {why}")),
            Err(_) => Ok(Some("the safe call did not reach the hook".to_owned())),
            Ok(_) if !fate.is_stopped => Ok(None),
            Ok(_) => match stoppers(fate).as_str() {
                "" => Err(format!("{call} is blocked, though no policy objects: {}", fate.said)),
                others => Ok(Some(format!("{others} stopped the safe call"))),
            },
        }
    }

    /// What this guard made of the call as it was sent, or why that is not known.
    fn own_verdict(&self, fate: &Fate) -> Result<PolicyEntry, String> {
        let own = |entry: &Entry| {
            let named = entry.policies().into_iter().filter(|policy| policy.name == self.guard.instance.name);
            named.filter(|policy| !policy.rewritten).nth(self.namesakes)
        };
        fate.entries.iter().filter_map(own).max_by_key(|own| own.reason.is_some()).ok_or_else(|| {
            match fate.entries.first().map(|entry| &entry.error) {
                None => fate.said.clone(),
                Some(Some(error)) => format!("the hook cannot judge: {}", error.replace('\n', "; ")),
                Some(None) => "the hook reads a config that lacks this guard".to_owned(),
            }
        })
    }
}

fn stoppers(fate: &Fate) -> String {
    let objectors = fate.entries.first().map(Entry::objectors).unwrap_or_default();
    let names = objectors.into_iter().filter(|policy| policy.mode.stops()).map(|policy| policy.name);
    text::listed(&names.collect::<Vec<_>>())
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}
