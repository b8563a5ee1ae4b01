//! What happened in a client, in words that belong to no client.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Debug)]
pub struct Event {
    pub kind: EventKind,
    /// The client's name, as `--client` spells it.
    pub client: &'static str,
    pub agent: Agent,
    pub session: Option<String>,
    /// Where relative paths start. The model chooses it, so config is never looked for here.
    pub cwd: Option<String>,
}

#[derive(Clone, Debug)]
pub enum EventKind {
    BeforeTool(ToolCall),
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
    pub fn call(&self) -> Option<&ToolCall> {
        match &self.kind {
            EventKind::BeforeTool(call) => Some(call),
            _ => None,
        }
    }
}

impl EventKind {
    /// The name that policies see.
    pub fn name(&self) -> &str {
        match self {
            Self::BeforeTool(_) => "before-tool",
            Self::Stop { .. } => "stop",
            Self::SessionStart => "session-start",
            Self::Other(name) => name,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Main,
    Subagent,
    /// The client sends no identity.
    Unknown,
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

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Main => "main",
            Self::Subagent => "subagent",
            Self::Unknown => "unknown",
        }
    }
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
