//! What happened in a client, in words that belong to no client.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::syntax::agent_pattern::AgentPattern;
pub use crate::syntax::agent_pattern::Role;

#[derive(Clone, Debug)]
pub struct Event {
    pub body: EventBody,
    /// The client's name, as `--client` spells it.
    pub client: &'static str,
    pub agent: Agent,
    pub session: Option<String>,
    /// Where relative paths start. The model chooses it, so config is never looked for here.
    pub cwd: Option<String>,
}

/// The events that a policy can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EventKind {
    BeforeTool,
    AfterTool,
    Prompt,
    Stop,
    SessionStart,
}

/// What an event holds, by its kind.
#[derive(Clone, Debug)]
pub enum EventBody {
    BeforeTool(ToolCall),
    AfterTool {
        call: ToolCall,
        output: String,
        has_failed: bool,
    },
    Prompt(String),
    /// An agent wants to finish. `repeated` if its last attempt was refused.
    Stop {
        repeated: bool,
    },
    SessionStart,
    /// An event that no policy is asked about, by the client's name for it.
    Other(String),
}

/// A tool call in the one vocabulary: Claude Code's tool names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolCall {
    pub tool: String,
    pub input: Map<String, Value>,
}

/// The type of agent that a delegation without a type starts.
pub const DEFAULT_DELEGATE: &str = "general-purpose";

impl Event {
    /// The tool call that is about to run, or has run.
    pub fn call(&self) -> Option<&ToolCall> {
        match &self.body {
            EventBody::BeforeTool(call) | EventBody::AfterTool { call, .. } => Some(call),
            _ => None,
        }
    }

    pub fn is(&self, kind: EventKind) -> bool {
        self.body.kind() == Some(kind)
    }
}

impl EventKind {
    pub const ALL: [Self; 5] = [Self::BeforeTool, Self::AfterTool, Self::Prompt, Self::Stop, Self::SessionStart];

    /// The name that policies see.
    pub fn name(self) -> &'static str {
        match self {
            Self::BeforeTool => "before-tool",
            Self::AfterTool => "after-tool",
            Self::Prompt => "prompt",
            Self::Stop => "stop",
            Self::SessionStart => "session-start",
        }
    }

    /// Whether a fault blocks it. On a stop that would loop the agent, and on a prompt lock the user out.
    pub fn fails_closed(self) -> bool {
        self == Self::BeforeTool
    }

    /// Whether a policy gets it only by naming it. Most configs have no use for these.
    pub fn is_optional(self) -> bool {
        matches!(self, Self::AfterTool | Self::Prompt)
    }
}

impl EventBody {
    pub fn kind(&self) -> Option<EventKind> {
        Some(match self {
            Self::BeforeTool(_) => EventKind::BeforeTool,
            Self::AfterTool { .. } => EventKind::AfterTool,
            Self::Prompt(_) => EventKind::Prompt,
            Self::Stop { .. } => EventKind::Stop,
            Self::SessionStart => EventKind::SessionStart,
            Self::Other(_) => return None,
        })
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Other(name) => name,
            known => known.kind().map_or("", EventKind::name),
        }
    }
}

impl ToolCall {
    pub fn shell(command: &str) -> Self {
        let input = Map::from_iter([("command".to_owned(), command.into())]);
        Self { tool: "Bash".to_owned(), input }
    }

    pub fn argument(&self, name: &str) -> Option<&str> {
        self.input.get(name)?.as_str()
    }

    pub fn command_line(&self) -> Option<&str> {
        matches!(self.tool.as_str(), "Bash" | "Monitor" | "PowerShell").then(|| self.argument("command"))?
    }

    /// The text of a call that a POSIX shell runs.
    pub fn script(&self) -> Option<&str> {
        self.command_line().filter(|_| self.tool != "PowerShell")
    }

    /// Whether the tool returns while its command goes on.
    pub fn is_for_the_background(&self) -> bool {
        self.command_line().is_some()
            && (self.tool == "Monitor" || self.input.get("run_in_background") == Some(&Value::Bool(true)))
    }

    /// The same for two calls that do the same. A model words a call's description anew each time.
    pub fn essence(&self) -> String {
        let counts = |key: &str| match self.command_line() {
            Some(_) => key == "command",
            None => key != "description" || self.mcp().is_some(),
        };
        let mut input: Value =
            self.input.iter().filter(|(key, _)| counts(key)).map(|(key, value)| (key.clone(), value.clone())).collect();
        input.sort_all_objects();
        format!("{} {input}", self.tool)
    }

    /// The call with some members of its input replaced.
    pub fn rewritten(&self, changes: &Map<String, Value>) -> Self {
        let mut call = self.clone();
        call.input.extend(changes.clone());
        call
    }

    /// The type of the agent that this call starts.
    pub fn delegate(&self) -> Option<&str> {
        let named = self.argument("subagent_type").map(str::trim).filter(|name| !name.is_empty());
        (self.tool == "Agent").then(|| named.unwrap_or(DEFAULT_DELEGATE))
    }

    /// The server and the tool of an MCP call.
    pub fn mcp(&self) -> Option<(&str, &str)> {
        self.tool.strip_prefix("mcp__")?.split_once("__")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agent {
    pub role: Role,
    #[serde(rename = "type", default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The role is a guess: the payload may come from a client too old to send identity.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub assumed: bool,
}

impl Agent {
    pub fn new(role: Role, name: Option<&str>) -> Self {
        Self { role, name: name.map(str::to_owned), id: None, assumed: false }
    }

    /// Reads `main`, `main:TYPE`, `subagent`, `subagent:TYPE`, `unknown`, or a bare subagent type.
    pub fn from_caller(caller: &str) -> Self {
        let (role, name) = caller.split_once(':').map_or((caller, None), |(role, name)| (role, Some(name)));
        match role.trim_start_matches('@') {
            "main" => Self::new(Role::Main, name),
            "subagent" => Self::new(Role::Subagent, name.or(Some(DEFAULT_DELEGATE))),
            "unknown" => Self::new(Role::Unknown, None),
            // A plugin's agents are named `plugin:agent`.
            _ => Self::new(Role::Subagent, Some(caller)),
        }
    }

    pub fn fits(&self, pattern: &AgentPattern) -> bool {
        pattern.matches(self.role, self.name.as_deref())
    }

    /// The inverse of [`Agent::from_caller`].
    pub fn caller(&self) -> String {
        match &self.name {
            Some(name) => format!("{}:{name}", self.role.name()),
            None => self.role.name().to_owned(),
        }
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.role, &self.name) {
            (Role::Main, None) => write!(f, "the main agent"),
            (Role::Main, Some(name)) => write!(f, "the main agent ({name})"),
            (Role::Subagent, None) => write!(f, "a subagent"),
            (Role::Subagent, Some(name)) => write!(f, "the subagent {name}"),
            (Role::Unknown, _) => write!(f, "an agent that the client does not identify"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_pick_agents() {
        for (pattern, caller, expected) in [
            ("@main", "main:coder", true),
            ("@main", "subagent:main", false),
            ("main", "main", false),
            ("@SubAgent", "subagent:x", true),
            ("db-*", "subagent:DB-reader", true),
            ("db-*", "main:db-reader", true),
            ("db-*", "subagent:web", false),
            ("*", "unknown", false),
            ("@unknown", "unknown", true),
        ] {
            let matched = Agent::from_caller(caller).fits(&pattern.parse().unwrap());
            assert_eq!(matched, expected, "{pattern} on {caller}");
        }
    }

    #[test]
    fn patterns_that_could_never_match_are_refused() {
        for pattern in ["", "@subagents", "!admin", "db-["] {
            assert!(pattern.parse::<AgentPattern>().is_err(), "{pattern}");
        }
    }
}
