//! One entry of a list: a glob on a tool's name, or `Agent(type, …)`.

use std::fmt;

use denywins_sdk::Interest;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String")]
pub struct ToolPattern {
    typed: String,
    tool: glob::Pattern,
    /// Empty for any type.
    delegates: Vec<glob::Pattern>,
}

/// A call as the lists see it.
pub struct Use {
    pub tool: String,
    pub delegate: Option<String>,
}

impl TryFrom<String> for ToolPattern {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        let refuse = |why: &str| format!("`{typed}` is not a tool pattern: {why}");
        let glob = |text: &str| match text.trim() {
            "" => Err(refuse("a name is empty")),
            name if name.starts_with('!') => Err(refuse("list exceptions under `except`")),
            name => glob::Pattern::new(&name.to_lowercase()).map_err(|error| refuse(error.msg)),
        };
        let (tool, types) = match typed.trim().split_once('(') {
            Some((tool, rest)) => (tool, Some(rest.strip_suffix(')').ok_or_else(|| refuse("a `(` is never closed"))?)),
            None => (typed.as_str(), None),
        };
        let tool = match tool.trim().to_lowercase() {
            // The tool's earlier name.
            name if name == "task" => "agent".to_owned(),
            // As in Claude Code's own rules, a server's name covers its tools.
            name if name
                .strip_prefix("mcp__")
                .is_some_and(|server| !server.contains("__") && !server.ends_with('*')) =>
            {
                name + "__*"
            }
            name => name,
        };
        if tool.contains([' ', ',', '|', '{', ')']) || tool.contains(".*") {
            return Err(refuse("give one name or glob, such as `mcp__db__*`, in each string"));
        }
        if types.is_some() && tool != "agent" {
            return Err(refuse("only Agent takes brackets; command-rules judges commands, and protect-files paths"));
        }
        let delegates = types.into_iter().flat_map(|types| types.split(',')).map(glob).collect::<Result<_, _>>()?;
        Ok(Self { tool: glob(&tool)?, delegates, typed: typed.trim().to_owned() })
    }
}

impl ToolPattern {
    pub fn matches(&self, used: &Use) -> bool {
        let delegate = used.delegate.as_deref().unwrap_or_default().to_lowercase();
        self.tool.matches(&used.tool.to_lowercase())
            && (self.delegates.is_empty() || self.delegates.iter().any(|glob| glob.matches(&delegate)))
    }

    /// An effect that every matching call has, if there is one.
    pub fn effect(&self) -> Option<Interest<'_>> {
        match self.tool.as_str() {
            name if name.is_ascii() && !name.contains(['*', '?', '[']) => Some(Interest::Tool(name)),
            glob => glob.starts_with("mcp__").then_some(Interest::AnyMcpTool),
        }
    }

    /// A call that the pattern probably matches.
    pub fn sample(&self) -> Use {
        let fill = |glob: &str| glob.replace('*', "denywins-canary");
        match self.delegates.first() {
            Some(delegate) => Use { tool: "Agent".to_owned(), delegate: Some(fill(delegate.as_str())) },
            None if self.tool.as_str().starts_with("mcp__") => Use::of(&fill(self.tool.as_str())),
            None => Use::of(&fill(&self.typed)),
        }
    }
}

impl Use {
    pub fn of(tool: &str) -> Self {
        Self { tool: tool.to_owned(), delegate: (tool == "Agent").then(|| "general-purpose".to_owned()) }
    }
}

impl fmt::Display for ToolPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.typed)
    }
}

impl fmt::Display for Use {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.delegate {
            Some(delegate) => write!(f, "{}({delegate})", self.tool),
            None => f.write_str(&self.tool),
        }
    }
}
