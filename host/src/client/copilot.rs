//! GitHub Copilot CLI, in its own format and in the Claude-like one that VS Code shares.

use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use super::Version;
use super::payload::{self, Stage, owned, required};
use super::vocabulary::{self, Arguments, PATH, Tool};
use super::{Answer, Client, Payload, ruling};
use crate::event::{Event, Role, ToolCall};
use crate::fault::Fault;

pub struct Copilot;

/// The earliest that is known to say which agent calls. 1.0.92 does not.
pub const WITH_IDENTITY: Version = Version(1, 0, 102);
/// No payload has the version, but the CLI tells its hooks.
pub const VERSION_VARIABLE: &str = "COPILOT_CLI_BINARY_VERSION";

const WRITE: Arguments = &[PATH, ("file_text", "content")];
const EDIT: Arguments = &[PATH, ("old_str", "old_string"), ("new_str", "new_string")];
const TYPED: Arguments = &[("input", "command")];
const FILE: (&str, &str) = ("filePath", "file_path");
const DELEGATE: Arguments = &[("agent_type", "subagent_type")];

pub(super) const TOOLS: &[Tool] = &[
    Tool("bash", "Bash", &[]),
    Tool("powershell", "PowerShell", &[]),
    Tool("write_bash", "Bash", TYPED),
    Tool("write_powershell", "PowerShell", TYPED),
    Tool("create", "Write", WRITE),
    Tool("edit", "Edit", EDIT),
    Tool("str_replace_editor", "Edit", EDIT),
    Tool("apply_patch", "Edit", &[("input", "patch")]),
    Tool("view", "Read", &[PATH]),
    Tool("grep", "Grep", &[]),
    Tool("rg", "Grep", &[]),
    Tool("glob", "Glob", &[]),
    Tool("task", "Agent", DELEGATE),
    Tool("web_fetch", "WebFetch", &[]),
    Tool("web_search", "WebSearch", &[]),
    Tool("ask_user", "AskUserQuestion", &[]),
    Tool("update_todo", "TodoWrite", &[]),
    // The Claude-like format renames tools, but not their arguments.
    Tool("Write", "Write", WRITE),
    Tool("Edit", "Edit", EDIT),
    Tool("Read", "Read", &[PATH]),
    Tool("Agent", "Agent", DELEGATE),
    Tool("Task", "Agent", DELEGATE),
    // VS Code's own tools.
    Tool("run_in_terminal", "Bash", &[]),
    Tool("send_to_terminal", "Bash", &[]),
    Tool("create_file", "Write", &[FILE]),
    Tool("replace_string_in_file", "Edit", &[FILE]),
    Tool("multi_replace_string_in_file", "Edit", &[("replacements", "edits")]),
    Tool("insert_edit_into_file", "Edit", &[FILE, ("code", "new_string")]),
    Tool("edit_notebook_file", "NotebookEdit", &[("filePath", "notebook_path")]),
    Tool("read_file", "Read", &[FILE]),
    Tool("grep_search", "Grep", &[("query", "pattern"), ("includePattern", "glob")]),
];

impl Client for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn event(&self, payload: &mut Payload, named: Option<&str>) -> Result<Event, Fault> {
        let stage = Stage::read(payload, named.or_else(|| implied_event(payload)))?;
        let named = stage.identified(payload)?;
        // No id means the main agent only in a version that gives subagents one.
        let is_known = named.id.is_some() || version().is_some_and(|version| version >= WITH_IDENTITY);
        let agent = if is_known && stage != Stage::SubagentStop { named } else { stage.unidentified(payload)? };
        // A subagent's end comes as this event too, and a refusal is only obeyed on the other.
        let stage =
            if stage == Stage::Stop && agent.role == Role::Subagent { Stage::Other("agentStop") } else { stage };
        // A subagent has a session of its own, except in the event of its end.
        let keys = ["parentAgentId", "parent_agent_id", "sessionId", "session_id"];
        Ok(Event {
            kind: stage.kind(payload, || call(payload))?,
            client: self.name(),
            agent,
            session: owned(payload, &keys[if stage == Stage::SubagentStop { 2 } else { 0 }..])?,
            cwd: owned(payload, &["cwd"])?,
        })
    }

    /// Its own format gives the time in milliseconds, and the Claude-like one as text.
    fn event_id(&self, payload: &Payload) -> Option<String> {
        let time = payload.get("timestamp")?;
        let written = || humantime::parse_rfc3339(time.as_str()?).ok()?.duration_since(UNIX_EPOCH).ok();
        Some(written().map_or_else(|| time.to_string(), |since| since.as_millis().to_string()))
    }

    fn refusal(&self, reason: &str) -> Option<String> {
        Some(json!({ "permissionDecision": "deny", "permissionDecisionReason": reason }).to_string())
    }

    fn reply(&self, answer: &Answer) -> String {
        if answer.event.call().is_none() {
            return or_notices(answer, &answer.stop_reply("block"));
        }
        let (mut reply, mut rewritten) = (ruling::permission(answer), None);
        if let Some(changes) = &answer.decision.rewrite {
            let (name, input) = keys(answer.payload);
            match (required(answer.payload, name), payload::input(answer.payload, input)) {
                (Ok(name), Ok(input)) => rewritten = Some(vocabulary::rewritten(TOOLS, name, input, changes)),
                // A bare patch has no arguments to replace.
                _ => {
                    reply["permissionDecision"] = "deny".into();
                    reply["permissionDecisionReason"] = Answer::refused_rewrite(changes).into();
                }
            }
        }
        let mut nested = reply.clone();
        if let Some(input) = rewritten {
            (nested["updatedInput"], reply["modifiedArgs"]) = (input.clone(), input);
        }
        // The CLI documents only the flat reply, and VS Code only the nested one.
        if let Some(output) = ruling::specific("PreToolUse", nested).get("hookSpecificOutput")
            && !answer.payload.contains_key("toolName")
        {
            reply["hookSpecificOutput"] = output.clone();
        }
        or_notices(answer, &reply)
    }
}

pub(super) fn version() -> Option<Version> {
    Version::find(&std::env::var(VERSION_VARIABLE).ok()?)
}

/// A progress line is its only way to tell the user something. One never goes beside a verdict,
/// since a version that does not know such lines would discard both.
fn or_notices(answer: &Answer, reply: &Value) -> String {
    match ruling::silent_if_empty(reply) {
        text if text.is_empty() && !answer.notices.is_empty() => {
            json!({ "type": "progress", "message": answer.notices.join("\n") }).to_string()
        }
        text => text,
    }
}

/// The members that hold the tool's name and input.
fn keys(payload: &Payload) -> (&'static str, &'static str) {
    if payload.contains_key("tool_name") { ("tool_name", "tool_input") } else { ("toolName", "toolArgs") }
}

/// Its own payloads do not name their event, and a hand-written registration may lack `--event`.
fn implied_event(payload: &Payload) -> Option<&'static str> {
    let marks: [(&[&str], _); 7] = [
        (&["toolResult"], "postToolUse"),
        (&["error"], "postToolUseFailure"),
        (&["toolName"], "preToolUse"),
        (&["stopReason", "agentName"], "subagentStop"),
        (&["stopReason"], "agentStop"),
        (&["agentName"], "subagentStart"),
        (&["source"], "sessionStart"),
    ];
    marks.into_iter().find(|(keys, _)| keys.iter().all(|key| payload.contains_key(*key))).map(|(_, event)| event)
}

fn call(payload: &Payload) -> Result<ToolCall, Fault> {
    let (name_key, input_key) = keys(payload);
    let name = required(payload, name_key)?;
    let mut input = match name {
        "apply_patch" | "Edit" => payload::input_or_patch(payload, input_key)?,
        _ => payload::input(payload, input_key)?,
    };
    // An MCP tool is `SERVER-TOOL`, and no tool of its own has a hyphen.
    if let Some((server, tool)) = name.rsplit_once('-').filter(|_| !name.starts_with("mcp__")) {
        return Ok(ToolCall { tool: vocabulary::mcp(server, tool), input });
    }
    // The Claude-like format calls three tools `Edit`.
    let name = match (name, input.get("command").and_then(Value::as_str)) {
        ("str_replace_editor" | "Edit", Some("view")) => "view",
        ("str_replace_editor" | "Edit", Some("create")) => "create",
        ("Edit", _) if input.contains_key("input") && !input.contains_key("path") => "apply_patch",
        _ => name,
    };
    if let ("write_bash" | "write_powershell", Some(Value::String(keys))) = (name, input.get_mut("input")) {
        *keys = typed(keys);
    }
    let call = vocabulary::neutral(TOOLS, name, input);
    // A search takes a path with spaces for several, if they all exist.
    let splits = matches!(call.tool.as_str(), "Grep" | "Glob");
    let call = vocabulary::with_paths(call, |path| {
        let pieces = path.split(' ').filter(|piece| splits && !piece.is_empty() && *piece != path);
        std::iter::once(path).chain(pieces).map(vocabulary::literal).collect()
    });
    // Only these two names say which shell it is.
    Ok(if matches!(name, "bash" | "write_bash") {
        call
    } else {
        vocabulary::in_shell_of(payload::text(payload, "cwd")?, call)
    })
}

/// The text that keys such as `ls{enter}` leave in a terminal. Arrows are taken to move through a menu.
fn typed(keys: &str) -> String {
    let (mut text, mut rest) = (String::new(), keys);
    while let Some(c) = rest.chars().next() {
        let named = ["{enter}", "{backspace}", "{up}", "{down}", "{left}", "{right}"];
        let key = named.into_iter().find(|key| rest.starts_with(key));
        match (key, c) {
            (Some("{enter}"), _) | (None, '\r') => text.push('\n'),
            (Some("{backspace}"), _) if !text.ends_with('\n') => _ = text.pop(),
            (Some(_), _) => {}
            (None, _) => text.push(c),
        }
        rest = &rest[key.map_or(c.len_utf8(), str::len)..];
    }
    text
}
