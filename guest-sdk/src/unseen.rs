//! Keeping programs whose effects the host cannot read out of some paths.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::host::{self, Confinement};
use crate::{Interest, PathSet};

/// A setting that lets the user choose what is done about [unseen programs](crate::ToolCall::unseen).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Unseen {
    /// Run them with the guarded paths read-only where that works, and watch elsewhere.
    Confine,
    /// Report what changed while they ran.
    Watch,
    /// Do nothing.
    Pass,
}

impl Unseen {
    /// What the policy's [narrowed effects](crate::Policy::narrowed_effects) must hold for this choice.
    pub fn interest(self) -> Option<Interest<'static>> {
        match self {
            Self::Confine => Some(Interest::Confine),
            Self::Watch => Some(Interest::Watch),
            Self::Pass => None,
        }
    }

    /// Confines or watches the call, as chosen.
    pub fn apply(self, paths: &PathSet, instead: &str) -> Confinement {
        match self {
            Self::Confine => return host::confine(paths, instead),
            Self::Watch => host::watch(paths, instead),
            Self::Pass => {}
        }
        Confinement::Unconfined
    }
}
