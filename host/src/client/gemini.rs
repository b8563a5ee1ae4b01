//! Gemini CLI.

use serde_json::{Value, json};

use super::payload::{self, Stage, owned, required, text};
use super::vocabulary::{self, Tool};
use super::{Answer, Client, Payload, gemini_paths, ruling};
use crate::event::{Event, ToolCall};
use crate::fault::Fault;

pub struct Gemini;

const FOLDER: (&str, &str) = ("dir_path", "path");
const SEARCH: vocabulary::Arguments = &[FOLDER, ("include_pattern", "glob")];

pub(super) const TOOLS: &[Tool] = &[
    Tool("run_shell_command", "Bash", &[("is_background", "run_in_background")]),
    Tool("write_file", "Write", &[]),
    Tool("replace", "Edit", &[("allow_multiple", "replace_all")]),
    Tool("read_file", "Read", &[]),
    Tool("read_many_files", "Read", &[("include", "paths")]),
    Tool("grep_search", "Grep", SEARCH),
    Tool("search_file_content", "Grep", SEARCH),
    Tool("glob", "Glob", &[FOLDER]),
    Tool("list_directory", "Glob", &[FOLDER]),
    Tool("invoke_agent", "Agent", &[("agent_name", "subagent_type")]),
    Tool("web_fetch", "WebFetch", &[]),
    Tool("google_web_search", "WebSearch", &[]),
    Tool("activate_skill", "Skill", &[("name", "skill")]),
    Tool("ask_user", "AskUserQuestion", &[]),
    Tool("write_todos", "TodoWrite", &[]),
];

impl Client for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn event(&self, payload: &mut Payload, named: Option<&str>) -> Result<Event, Fault> {
        let stage = Stage::read(payload, named)?;
        let kind = stage.kind(payload, || call(payload))?;
        let cwd = payload::working_directory(payload, &kind, &["dir_path"])?;
        Ok(Event {
            kind,
            client: self.name(),
            agent: stage.unidentified(payload)?,
            session: owned(payload, &["session_id"])?,
            cwd,
        })
    }

    fn event_id(&self, payload: &Payload) -> Option<String> {
        payload.get("timestamp").map(Value::to_string)
    }

    fn reply(&self, answer: &Answer) -> String {
        // Its `ask` hangs a headless run, and a payload does not say whether the run is one.
        answer.with_system_message(match (answer.refusal("Gemini CLI"), &answer.decision.rewrite) {
            _ if answer.event.call().is_none() => answer.stop_reply("deny"),
            (Some(reason), _) => json!({ "decision": "deny", "reason": reason }),
            (None, Some(changes)) => {
                ruling::specific("BeforeTool", json!({ "tool_input": answer.rewritten(TOOLS, changes) }))
            }
            (None, None) => json!({}),
        })
    }
}

fn call(payload: &Payload) -> Result<ToolCall, Fault> {
    let (name, input) = (required(payload, "tool_name")?, payload::input(payload, "tool_input")?);
    // The name alone, `mcp_SERVER_TOOL`, is ambiguous where the server's has an underscore.
    let mcp = match payload.get("mcp_context").and_then(Value::as_object) {
        Some(context) => Some((required(context, "server_name")?, required(context, "tool_name")?)),
        None => name.strip_prefix("mcp_").and_then(|rest| rest.split_once('_')),
    };
    if let Some((server, tool)) = mcp {
        return Ok(ToolCall { tool: vocabulary::mcp(server, tool), input });
    }
    let cwd = text(payload, "cwd")?;
    Ok(vocabulary::in_shell_of(cwd, gemini_paths::as_opened(vocabulary::neutral(TOOLS, name, input), cwd)))
}
