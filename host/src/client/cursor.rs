//! Cursor. It may take silence for a block, so every reply is an object.

use serde_json::{Map, Value, json};

use super::payload::{self, Stage, owned, required, text};
use super::vocabulary::{self, PATH, Tool};
use super::{Answer, Client, Payload};
use crate::decision::Outcome;
use crate::event::{Event, ToolCall};
use crate::fault::Fault;

pub struct Cursor;

pub(super) const TOOLS: &[Tool] = &[
    Tool("Shell", "Bash", &[]),
    Tool("Write", "Write", &[PATH, ("contents", "content")]),
    Tool("StrReplace", "Edit", &[PATH]),
    Tool("ApplyPatch", "Edit", &[("input", "patch")]),
    Tool("Read", "Read", &[PATH]),
    Tool("Delete", "Delete", &[PATH]),
    Tool("Task", "Agent", &[]),
];

/// `preToolUse` does not say which server an MCP tool belongs to.
const UNNAMED_SERVER: &str = "unknown";

const BEFORE_SHELL: &str = "beforeShellExecution";
const BEFORE_MCP: &str = "beforeMCPExecution";
const BEFORE_READ: &str = "beforeReadFile";
const BEFORE_SUBAGENT: &str = "subagentStart";

impl Client for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn directory(&self, payload: &Payload) -> Option<String> {
        payload.get("workspace_roots")?.get(0)?.as_str().map(|root| without_uri_slash(root).to_owned())
    }

    fn event(&self, payload: &mut Payload, named: Option<&str>) -> Result<Event, Fault> {
        let own = Stage::read(payload, named)?;
        let stage = match own {
            Stage::Other(BEFORE_SHELL | BEFORE_MCP | BEFORE_READ | BEFORE_SUBAGENT) => Stage::BeforeTool,
            // A follow-up would restart an agent that the user has just stopped.
            Stage::Stop | Stage::SubagentStop if text(payload, "status")? == Some("aborted") => Stage::Other("aborted"),
            stage => stage,
        };
        let kind = stage
            .kind(payload, || Ok(vocabulary::in_shell_of(self.directory(payload).as_deref(), call(payload, own)?)))?;
        let cwd = payload::working_directory(payload, &kind, &["working_directory", "cwd"])?;
        Ok(Event {
            kind,
            client: self.name(),
            agent: stage.unidentified(payload)?,
            session: owned(payload, &["conversation_id", "session_id"])?,
            cwd: cwd.map(|cwd| without_uri_slash(&cwd).to_owned()),
        })
    }

    fn event_id(&self, payload: &Payload) -> Option<String> {
        match payload.get("loop_count") {
            Some(count) => Some(format!("{} {count}", payload.get("generation_id")?)),
            None => payload.get("tool_use_id")?.as_str().map(str::to_owned),
        }
    }

    fn reply(&self, answer: &Answer) -> String {
        let Answer { decision, message, notices, .. } = answer;
        if answer.event.call().is_none() {
            return if decision.stops() { json!({ "followup_message": message }) } else { json!({}) }.to_string();
        }
        let event = text(answer.payload, "hook_event_name").ok().flatten().map_or(Stage::BeforeTool, Stage::of);
        let stop = |permission, reason: &str| json!({ "permission": permission, "user_message": reason, "agent_message": reason });
        // Elsewhere an `ask` lets the call run: always on `preToolUse`, and for an MCP tool that is allowed.
        let can_ask = event == Stage::Other(BEFORE_SHELL);
        let mut reply = match (answer.refusal("Cursor"), &decision.rewrite) {
            (Some(_), None) if can_ask && decision.outcome == Outcome::Ask => stop("ask", message),
            (Some(reason), _) => stop("deny", &reason),
            (None, Some(changes)) if event != Stage::BeforeTool => stop("deny", &Answer::refused_rewrite(changes)),
            (None, Some(changes)) => {
                json!({ "permission": "allow", "updated_input": answer.rewritten(TOOLS, changes) })
            }
            (None, None) => json!({ "permission": "allow" }),
        };
        if !notices.is_empty() {
            let lines = reply["user_message"].as_str().into_iter().chain(notices.iter().map(String::as_str));
            reply["user_message"] = lines.collect::<Vec<_>>().join("\n").into();
        }
        reply.to_string()
    }
}

fn call(payload: &Payload, stage: Stage) -> Result<ToolCall, Fault> {
    let of_field = |tool: &str, key: &str| -> Result<ToolCall, Fault> {
        let input = Map::from_iter([(key.to_owned(), Value::from(required(payload, key)?))]);
        Ok(ToolCall { tool: tool.to_owned(), input })
    };
    match stage {
        Stage::Other(BEFORE_SHELL) => return of_field("Bash", "command"),
        Stage::Other(BEFORE_READ) => return of_field("Read", "file_path"),
        Stage::Other(BEFORE_SUBAGENT) => return of_field("Agent", "subagent_type"),
        _ => {}
    }
    let name = required(payload, "tool_name")?;
    let read = if name == "ApplyPatch" { payload::input_or_patch } else { payload::input };
    let input = read(payload, "tool_input")?;
    if let Some(tool) = name.strip_prefix("MCP:").or((stage == Stage::Other(BEFORE_MCP)).then_some(name)) {
        return Ok(ToolCall {
            tool: vocabulary::mcp(text(payload, "mcp_server_name")?.unwrap_or(UNNAMED_SERVER), tool),
            input,
        });
    }
    let call = vocabulary::neutral(TOOLS, name, input);
    // Edits arrive under the name `Write` too.
    let is_edit = call.tool == "Write" && !call.input.contains_key("content") && call.input.contains_key("new_string");
    Ok(if is_edit { ToolCall { tool: "Edit".to_owned(), ..call } } else { call })
}

/// On Windows, folders arrive as the path of a URI: `/c:/work`.
fn without_uri_slash(folder: &str) -> &str {
    folder.strip_prefix('/').filter(|rest| rest.get(1..2) == Some(":")).unwrap_or(folder)
}
