//! What a policy answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A policy's answer. Across policies, deny beats ask, which beats the rest.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Verdict {
    /// No objection. The client's own permission checks decide.
    Pass,
    /// Skip the user's prompt. Needs [`Capabilities::approve`](crate::Capabilities::approve).
    Approve,
    /// Replace members of the tool's input, and judge the call again.
    /// Needs [`Capabilities::rewrite`](crate::Capabilities::rewrite).
    Rewrite(serde_json::Map<String, serde_json::Value>),
    /// Let the user decide. Where a client cannot ask, this denies.
    Ask(Objection),
    /// Block the call.
    Deny(Objection),
}

/// Why a call is stopped. The agent reads both parts.
#[derive(Clone, Debug, PartialEq)]
pub struct Objection {
    /// What is wrong with the call.
    pub reason: String,
    /// What the agent should do instead.
    pub instead: String,
}

impl Verdict {
    /// Blocks the call. Follow it with [`Verdict::instead`].
    pub fn deny(reason: impl Into<String>) -> Self {
        Self::Deny(Objection { reason: reason.into(), instead: String::new() })
    }

    /// Asks the user. Follow it with [`Verdict::instead`].
    pub fn ask(reason: impl Into<String>) -> Self {
        Self::Ask(Objection { reason: reason.into(), instead: String::new() })
    }

    /// Runs another command line in place of a shell tool's own.
    pub fn rewrite_command(line: impl Into<String>) -> Self {
        Self::Rewrite([("command".to_owned(), line.into().into())].into_iter().collect())
    }

    /// Adds what to do instead to an ask or a denial.
    pub fn instead(mut self, advice: impl Into<String>) -> Self {
        if let Self::Ask(objection) | Self::Deny(objection) = &mut self {
            objection.instead = advice.into();
        }
        self
    }

    /// The first denial, else the first ask, else [`Verdict::Pass`].
    pub fn strictest(verdicts: impl IntoIterator<Item = Self>) -> Self {
        let mut strictest = Self::Pass;
        for verdict in verdicts {
            match verdict {
                Self::Deny(_) => return verdict,
                Self::Ask(_) if strictest == Self::Pass => strictest = verdict,
                _ => {}
            }
        }
        strictest
    }

    /// `pass`, `approve`, `rewrite`, `ask` or `deny`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Approve => "approve",
            Self::Rewrite(_) => "rewrite",
            Self::Ask(_) => "ask",
            Self::Deny(_) => "deny",
        }
    }
}

/// A setting that lets the user choose the verdict for some kind of call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Action {
    /// Let it through.
    Pass,
    /// Ask the user.
    Ask,
    /// Block it.
    Deny,
}

impl Action {
    /// The chosen verdict, with this reason if it needs one.
    pub fn because(self, reason: impl Into<String>) -> Verdict {
        match self {
            Self::Pass => Verdict::Pass,
            Self::Ask => Verdict::ask(reason),
            Self::Deny => Verdict::deny(reason),
        }
    }
}
