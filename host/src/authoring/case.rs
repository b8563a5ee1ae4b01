//! One case of a policy's examples or a config's tests, as it is typed. Its author may be a stranger.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::client::Client;
use crate::event::{Agent, Event, EventBody, ToolCall};
use crate::text;

/// The last two are a pass with advice for the model, and one without.
const VERDICTS: [&str; 7] = ["pass", "approve", "rewrite", "ask", "deny", "told", "quiet"];
const EVENTS: [&str; 3] = ["Stop", "Prompt", "SessionStart"];
const TOOLS: [&str; 11] =
    ["Bash", "Monitor", "PowerShell", "Read", "Write", "Edit", "NotebookEdit", "Grep", "Glob", "WebFetch", "Agent"];
const MAX_FILES: usize = 50;
const MAX_PATH_NAMES: usize = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `tool`, `input` and `verdict`")]
pub struct Case {
    name: Option<String>,
    tool: String,
    #[serde(default)]
    input: Value,
    /// Whether `tool` started with `after:`.
    #[serde(skip)]
    has_run: bool,
    output: Option<String>,
    pub verdict: String,
    /// Words that a reason, the advice or a rewrite must hold.
    pub says: Option<String>,
    agent: Option<String>,
    pub branch: Option<String>,
    /// Addresses by name.
    #[serde(default)]
    pub remotes: BTreeMap<String, String>,
    #[serde(default)]
    pub settings: Map<String, Value>,
    /// Text by path. Every path stays below the project root.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    #[serde(default)]
    pub commands: BTreeMap<String, bool>,
}

impl Case {
    pub fn read(typed: &Value) -> Result<Self> {
        let mut case = Self::deserialize(typed)?;
        case.verdict = case.verdict.trim().to_ascii_lowercase();
        let after = case.tool.split_once(':').filter(|(start, _)| start.trim().eq_ignore_ascii_case("after"));
        case.has_run = after.is_some();
        let named = after.map_or(case.tool.as_str(), |(_, tool)| tool).trim();
        // A slip in a tool's name would make a call with no effects, which passes without testing anything.
        case.tool =
            TOOLS.into_iter().chain(EVENTS).find(|tool| tool.eq_ignore_ascii_case(named)).unwrap_or(named).to_owned();
        let is_tool = !EVENTS.contains(&case.tool.as_str());
        ensure!(is_tool || !case.has_run, "`after:` goes before a tool's name, and {} is no tool", case.tool);
        ensure!(case.has_run || case.output.is_none(), "it has an `output`, so its `tool` must start with `after:`");
        ensure!(case.tool != "Prompt" || case.input.is_string(), "the `input` of a Prompt must be its text");
        ensure!(
            VERDICTS.contains(&case.verdict.as_str()),
            "`{}` is not a verdict: they are {}",
            text::line(&case.verdict, 40),
            text::listed(&VERDICTS)
        );
        ensure!(
            matches!(case.input, Value::Null | Value::String(_) | Value::Object(_)),
            "its `input` is neither an object nor a string"
        );
        ensure!(case.files.len() <= MAX_FILES, "it has more than {MAX_FILES} files");
        if let Some(path) = case.files.keys().find(|path| !stays_in_project(path)) {
            bail!(
                "the file `{}` is not a plain path in the project: write up to {MAX_PATH_NAMES} names with `/` between them",
                text::line(path, 100)
            );
        }
        Ok(case)
    }

    /// Refuses what would test nothing: a slip in a tool's name, or a tool without its input.
    pub fn with_a_real_tool(self) -> Result<Self> {
        let (tool, known) = (self.tool.as_str(), || crate::client::TOOLS.iter().copied().chain(EVENTS));
        if let Some(meant) = text::closest(tool, known()).filter(|_| known().all(|name| name != tool)) {
            bail!("there is no tool `{}`: did you mean `{meant}`?", text::line(tool, 80));
        }
        ensure!(!self.input.is_null() || !TOOLS.contains(&tool), "a call of {tool} needs an `input`");
        Ok(self)
    }

    /// One inert line that tells the case from the others.
    pub fn title(&self) -> String {
        let call = || {
            let input = match &self.input {
                Value::Null => String::new(),
                Value::String(text) => text.clone(),
                object => object.to_string(),
            };
            let caller = self.agent.as_ref().map(|agent| format!("{agent}: ")).unwrap_or_default();
            format!("{caller}{}{} {input}", if self.has_run { "after:" } else { "" }, self.tool)
        };
        text::line(self.name.clone().unwrap_or_else(call).trim(), 100)
    }

    pub fn event(&self, project: &Path, home: &Path) -> Event {
        let body = match self.tool.as_str() {
            "Stop" => EventBody::Stop { repeated: false },
            "SessionStart" => EventBody::SessionStart,
            "Prompt" => EventBody::Prompt(self.input.as_str().unwrap_or_default().to_owned()),
            tool => {
                let input = match &self.input {
                    Value::String(text) => expand(tool, text, project, home),
                    other => other.clone(),
                };
                let input = input.as_object().cloned().unwrap_or_default();
                let call = ToolCall { tool: tool.to_owned(), input };
                if self.has_run {
                    EventBody::AfterTool { call, output: self.output.clone().unwrap_or_default(), has_failed: false }
                } else {
                    EventBody::BeforeTool(call)
                }
            }
        };
        Event { body, client: Client::DEFAULT.name(), agent: self.agent(), session: None, cwd: None }
    }

    pub fn agent(&self) -> Agent {
        Agent::from_caller(self.agent.as_deref().unwrap_or("main"))
    }
}

/// By the rules of every platform, so that a case means the same wherever it runs.
fn stays_in_project(path: &str) -> bool {
    // Windows drops a name's trailing dots and spaces.
    let is_plain = |name: &str| !name.trim_end_matches(['.', ' ']).is_empty() && !name.contains(['\\', ':']);
    let path = path.strip_prefix("./").unwrap_or(path);
    !path.starts_with("~/") && path.split('/').count() <= MAX_PATH_NAMES && path.split('/').all(is_plain)
}

/// The input that a string stands for. Clients send absolute paths to file tools.
fn expand(tool: &str, text: &str, project: &Path, home: &Path) -> Value {
    let path = text.strip_prefix("~/").map_or_else(|| project.join(text), |rest| home.join(rest));
    let path = path.to_string_lossy();
    match tool {
        "Bash" | "Monitor" | "PowerShell" => json!({ "command": text }),
        "Read" => json!({ "file_path": path }),
        "Write" => json!({ "file_path": path, "content": "example\n" }),
        "Edit" => json!({ "file_path": path, "old_string": "before", "new_string": "after" }),
        "NotebookEdit" => json!({ "notebook_path": path, "new_source": "example" }),
        "Grep" => json!({ "path": path, "pattern": "example", "output_mode": "content" }),
        "Glob" => json!({ "path": path, "pattern": "*" }),
        "WebFetch" => json!({ "url": text, "prompt": "Summarise it." }),
        "WebSearch" => json!({ "query": text }),
        "Agent" => json!({ "subagent_type": text, "description": "Example", "prompt": "Do the task." }),
        _ if text.is_empty() => json!({}),
        _ => json!({ "sql": text }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_below_the_project_are_taken() {
        for path in ["a.py", "./src/a.py", ".env", ".git/HEAD", "a..b/c"] {
            assert!(stays_in_project(path), "{path}");
        }
        for path in ["", "..", "../a", "a/../../b", "/etc/a", "~/a", "C:/a", r"..\a", ".. /a", &"a/".repeat(20)] {
            assert!(!stays_in_project(path), "{path}");
        }
    }
}
