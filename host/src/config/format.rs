//! `denywins.toml` as people type it. The doc comments here are the JSON Schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub const VERSION: i64 = 1;

/// The config of denywins.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "denywins.toml")]
pub struct File {
    /// The version of this format. 1 if absent.
    #[schemars(range(min = 1, max = VERSION))]
    pub version: Option<i64>,
    /// The oldest denywins that this config is written for, such as "0.2". An older one says to upgrade.
    pub requires: Option<String>,
    /// Baselines, each "oci://host/repo:tag" or "./base.toml". Each is a layer above this file.
    #[serde(default)]
    pub extends: Vec<String>,
    /// The policies that judge each call, by a name of your choice.
    #[serde(default)]
    pub policy: BTreeMap<String, Policy>,
    /// Who must have vetted baselines, and components that are not bundled.
    pub vetting: Option<Vetting>,
    /// In a published baseline, the digest of each component and baseline that it names.
    pub pins: Option<BTreeMap<String, String>>,
}

/// One instance of a policy.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table such as [policy.NAME]")]
pub struct Policy {
    /// A bundled policy's name, "./file.wasm" or "oci://host/repo:tag". Defaults to the instance's name.
    #[serde(rename = "use")]
    pub source: Option<String>,
    /// The agents that it concerns: globs on the type, "@main", "@subagent" or "@unknown". Defaults to everyone.
    pub agents: Option<Vec<String>>,
    /// Agents that it leaves alone.
    pub except_agents: Vec<String>,
    /// The git branches on which it holds: globs such as "release/*", and "!NAME" to leave one out. Defaults to everywhere.
    pub branches: Option<Vec<String>>,
    pub mode: Mode,
    /// The team's own advice, added to what the policy tells the model.
    pub message: Option<String>,
    /// The policy's own settings.
    pub settings: Map<String, Value>,
    pub grant: Grant,
    /// Commands and paths that the policy does not see.
    pub exception: Vec<Exception>,
}

/// Takes the matching commands and accesses out of what one policy sees.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [[policy.NAME.exception]]")]
pub struct Exception {
    /// The leading words of commands, as in command-rules.
    #[serde(default)]
    pub commands: Vec<String>,
    /// Whether a command must have no further words than those.
    #[serde(default)]
    pub exact: bool,
    /// Path patterns.
    #[serde(default)]
    pub paths: Vec<String>,
    /// The only repositories in which it holds, such as "code.example/team/site". Alone, this frees the whole policy there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remotes: Option<Vec<String>>,
    /// The last day on which it holds, in UTC, such as 2027-01-31.
    #[schemars(with = "Option<String>")]
    pub until: Option<toml::Value>,
    /// Why it is safe.
    pub reason: String,
}

/// What becomes of the policy's verdicts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// They count as given.
    #[default]
    Enforce,
    /// Denials become questions to the user.
    Ask,
    /// Objections become advice to the model, and stop nothing.
    Warn,
    /// They are only logged.
    Observe,
}

/// What the policy may do besides judging. A project's grants are void until `denywins trust`.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Grant {
    /// Path patterns of the files that it may read.
    pub read: Vec<String>,
    /// Shell commands that it may run, by name.
    pub run: BTreeMap<String, Run>,
    /// Whether it may skip the user's permission prompt.
    pub approve: bool,
    /// Whether it may change a call.
    pub rewrite: bool,
    /// Whether it may give the model advice. A bundled policy needs no grant for that.
    pub advise: bool,
}

/// A shell command, alone or with its timeout.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = r#"expected a command, or { command = "…", timeout = "10m" }"#)]
pub enum Run {
    Command(String),
    Timed {
        command: String,
        /// Such as "90s" or "10m". Defaults to 10 minutes, and is at most an hour.
        timeout: Option<String>,
    },
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Vetting {
    /// Trusted SSH public keys, by a name of your choice.
    pub signers: BTreeMap<String, String>,
    /// How many of the signers must have vetted a component. Defaults to 1 if there are any.
    pub required: Option<usize>,
    /// Digests that may never run.
    pub revoked: Vec<String>,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Enforce => "enforce",
            Self::Ask => "ask",
            Self::Warn => "warn",
            Self::Observe => "observe",
        }
    }

    /// Whether an objection stops a call.
    pub fn stops(self) -> bool {
        matches!(self, Self::Enforce | Self::Ask)
    }
}
