//! Patterns that pick agents by role or by type.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Main,
    Subagent,
    /// The client sends no identity.
    Unknown,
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

#[derive(Clone, Debug, PartialEq)]
pub enum AgentPattern {
    Role(Role),
    Type(glob::Pattern),
}

impl AgentPattern {
    pub fn matches(&self, role: Role, name: Option<&str>) -> bool {
        // Clients start an agent whatever the case of its name, so a rule must hold in any case.
        let any_case = glob::MatchOptions { case_sensitive: false, ..glob::MatchOptions::new() };
        match (self, name) {
            (Self::Role(wanted), _) => role == *wanted,
            (Self::Type(glob), Some(name)) => role != Role::Unknown && glob.matches_with(name, any_case),
            (Self::Type(_), None) => false,
        }
    }
}

impl FromStr for AgentPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        match text.to_ascii_lowercase().as_str() {
            "@main" => Ok(Self::Role(Role::Main)),
            "@subagent" => Ok(Self::Role(Role::Subagent)),
            "@unknown" => Ok(Self::Role(Role::Unknown)),
            "" => Err("an agent pattern is empty".to_owned()),
            role if role.starts_with('@') => Err(format!("`{text}` is not a role: use @main, @subagent or @unknown")),
            negated if negated.starts_with('!') => {
                Err(format!("`{text}`: an agent pattern cannot exclude; list the agent under `except-agents`"))
            }
            _ => glob::Pattern::new(text)
                .map(Self::Type)
                .map_err(|error| format!("`{text}` is not a valid agent pattern: {}", error.msg)),
        }
    }
}

impl fmt::Display for AgentPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Role(role) => write!(f, "@{}", role.name()),
            Self::Type(glob) => glob.fmt(f),
        }
    }
}
