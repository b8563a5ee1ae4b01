//! The trait that a policy implements, and what it declares about itself.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Agent, Canary, EventKind, Interest, Prompt, ToolCall, Verdict};

/// A policy. The implementing type is its settings: doc comments on the fields become their help.
///
/// Every call gets a fresh instance, so a policy keeps no state. A panic denies the call.
pub trait Policy: DeserializeOwned + JsonSchema {
    /// The events for which the policy is loaded. [`Policy::after_tool`] and [`Policy::before_prompt`] are
    /// only called if their events are added here.
    const EVENTS: &[EventKind] = &[EventKind::BeforeTool, EventKind::Stop, EventKind::SessionStart];

    /// If not empty, the policy is loaded only for tool calls with one of these effects, which
    /// keeps other calls fast.
    const EFFECTS: &[Interest<'static>] = &[];

    /// What the policy asks to be granted.
    const CAPABILITIES: Capabilities = Capabilities::NONE;

    /// Example cases, usually `include_str!("../examples.json")`. `denywins policy test` and
    /// `denywins add` run them through the real sandbox. They are a JSON list of objects:
    ///
    /// | Member | Holds |
    /// |---|---|
    /// | `tool` | a tool's name; `after:` and a tool's name; `Prompt`, `Stop` or `SessionStart` |
    /// | `input` | its input; or a string: the command, path, SQL, agent type or prompt |
    /// | `output` | optional, after a tool: what it returned |
    /// | `verdict` | `pass`, `approve`, `rewrite`, `ask` or `deny`; `told` or `quiet`, for a pass with or without advice |
    /// | `says` | optional: words that the reason or the advice must hold |
    /// | `agent` | `main` (the default), `main:TYPE`, `subagent:TYPE` or `unknown` |
    /// | `settings`, `files`, `branch`, `name` | optional: settings, the project's files by path, its branch, and a title |
    /// | `commands` | optional: whether each granted command, by name, passes. None is really run |
    const EXAMPLES: &str = "[]";

    /// [`Policy::EFFECTS`], for a policy that works some of them out, as from a table of [`Deeds`](crate::Deeds).
    fn effects() -> Vec<Interest<'static>> {
        Self::EFFECTS.to_vec()
    }

    /// Checks what the types cannot, once for each change of the settings. The error is shown with its line in the config.
    fn validate(&self) -> Result<(), SettingsError> {
        Ok(())
    }

    /// Like [`Policy::EFFECTS`], for these settings: the policy is loaded only for tool calls that
    /// also have one of these effects. Any other call passes unseen, so leave it at `None` unless
    /// the list is certainly complete.
    fn narrowed_effects(&self) -> Option<Vec<Interest<'_>>> {
        None
    }

    /// Judges a tool call before it runs.
    fn before_tool(&self, _call: &ToolCall, _agent: &Agent) -> Verdict {
        Verdict::Pass
    }

    /// Judges a tool call that has run. The agent is told of an objection, and nothing is undone.
    fn after_tool(&self, _call: &ToolCall, _agent: &Agent) -> Verdict {
        Verdict::Pass
    }

    /// Judges what the user sends. An objection holds it back.
    fn before_prompt(&self, _prompt: &Prompt, _agent: &Agent) -> Verdict {
        Verdict::Pass
    }

    /// Judges an agent's wish to finish. A denial sends it back to work.
    fn before_stop(&self, _agent: &Agent) -> Verdict {
        Verdict::Pass
    }

    /// Runs when a session starts, for a [notice](crate::host::notify) or [advice](crate::host::advise).
    fn session_start(&self, _agent: &Agent) {}

    /// Calls with which `denywins prove` shows these settings at work on `agent`. Empty for an
    /// agent that they do not restrict.
    fn canaries(&self, _agent: &Agent) -> Vec<Canary> {
        Vec::new()
    }
}

/// What a policy may do besides judging, once the config grants it.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Capabilities {
    read: &'static [&'static str],
    run: bool,
    approve: bool,
    rewrite: bool,
    advise: bool,
}

impl Capabilities {
    /// Nothing but judging.
    pub const NONE: Self = Self { read: &[], run: false, approve: false, rewrite: false, advise: false };

    /// [Reading files](crate::host::read_file) that match these path patterns.
    pub const fn read(self, patterns: &'static [&'static str]) -> Self {
        Self { read: patterns, ..self }
    }

    /// [Running commands](crate::host::run) that the config names.
    pub const fn run(self) -> Self {
        Self { run: true, ..self }
    }

    /// Answering [`Verdict::Approve`].
    pub const fn approve(self) -> Self {
        Self { approve: true, ..self }
    }

    /// Answering [`Verdict::Rewrite`].
    pub const fn rewrite(self) -> Self {
        Self { rewrite: true, ..self }
    }

    /// [Giving the model advice](crate::host::advise).
    pub const fn advise(self) -> Self {
        Self { advise: true, ..self }
    }
}

/// What is wrong with the settings.
#[derive(Clone, Debug, PartialEq)]
pub struct SettingsError {
    /// The setting at fault, such as `paths` or `paths[2]`. Empty if there is no single one.
    pub setting: String,
    /// What is wrong, and what would be right.
    pub message: String,
}

impl SettingsError {
    /// An error in one setting.
    pub fn new(setting: impl Into<String>, message: impl Into<String>) -> Self {
        Self { setting: setting.into(), message: message.into() }
    }
}
