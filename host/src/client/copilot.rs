//! GitHub Copilot CLI, in its own format and in the Claude-like one that VS Code shares.

use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use super::Version;
use super::payload::{self, Named, owned, required};
use super::vocabulary;
use super::{Adapt, Answer, Client, Payload, Sign, reply};
use crate::event::{Event, EventBody, EventKind, Role, ToolCall};
use crate::fault::Fault;

pub(super) struct Adapter;

/// No payload has the version, but the CLI tells its hooks. The description names it too, for `prove`.
const VERSION_VARIABLE: &str = "COPILOT_CLI_BINARY_VERSION";

impl Adapt for Adapter {
    fn sign_in(&self, payload: &Payload) -> Option<Sign> {
        let is_claude_like = payload.get("hook_event_name").and_then(Value::as_str).is_some_and(|event| {
            matches!(
                event,
                "PreToolUse" | "PostToolUse" | "PostToolUseFailure" | "UserPromptSubmit" | "Stop" | "SubagentStop"
            )
        });
        let is_likely = is_claude_like && payload.contains_key("timestamp");
        if payload.contains_key("sessionId") { Some(Sign::Own) } else { is_likely.then_some(Sign::Likely) }
    }

    /// It also runs the hooks in Claude Code's settings.
    fn stands_in_for(&self, other: Client) -> bool {
        other == Client::DEFAULT && version().is_some()
    }

    fn event(&self, client: Client, payload: &mut Payload, flag: Option<&str>) -> Result<Event, Fault> {
        let named = Named::read(client, payload, flag.or_else(|| implied_event(payload)))?;
        let identified = named.identified(payload)?;
        // No id means the main agent only in a version that gives subagents one.
        let is_known = identified.id.is_some() || version().is_some() && version() >= client.agents.identity_since;
        let agent = if is_known && !named.is_subagents_stop() { identified } else { named.unidentified(payload)? };
        // A subagent's end comes as a plain stop too, and a refusal is only obeyed on the other event.
        let is_echo = named.kind == Some(EventKind::Stop) && named.only.is_none() && agent.role == Role::Subagent;
        let named = if is_echo { Named::passed_over("agentStop") } else { named };
        // A subagent has a session of its own, except in the event of its end.
        let keys = ["parentAgentId", "parent_agent_id", "sessionId", "session_id"];
        Ok(Event {
            body: named.body(payload, || call(client, payload))?,
            client: client.name(),
            agent,
            session: owned(payload, &keys[if named.is_subagents_stop() { 2 } else { 0 }..])?,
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

    fn can_ask(&self, _payload: &Payload) -> bool {
        true
    }

    fn takes_advice(&self, kind: EventKind) -> bool {
        !matches!(kind, EventKind::BeforeTool | EventKind::Stop)
    }

    /// Only the CLI's own format, and not after a call that has failed.
    fn replaces_output(&self, payload: &Payload) -> bool {
        payload.contains_key("toolResult")
    }

    fn reply(&self, client: Client, answer: &Answer) -> String {
        match answer.event.body {
            EventBody::BeforeTool(_) => {}
            EventBody::AfterTool { .. } if let Some(masked) = answer.masked => {
                return json!({ "modifiedResult": masked, "additionalContext": answer.message }).to_string();
            }
            _ if !answer.message.is_empty() && (answer.event.is(EventKind::AfterTool) || !answer.decision.stops()) => {
                return json!({ "additionalContext": answer.message }).to_string();
            }
            _ => return or_notices(answer, &answer.as_decision("block")),
        }
        let (mut reply, mut rewritten) = (reply::permission(answer), None);
        if let Some(changes) = &answer.decision.rewrite {
            let (name, input) = keys(answer.payload);
            match (required(answer.payload, name), payload::input(answer.payload, input)) {
                (Ok(name), Ok(input)) => rewritten = Some(vocabulary::rewritten(client, name, input, changes)),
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
        if let Some(output) = reply::specific("PreToolUse", nested).get("hookSpecificOutput")
            && !answer.payload.contains_key("toolName")
        {
            reply["hookSpecificOutput"] = output.clone();
        }
        or_notices(answer, &reply)
    }
}

fn version() -> Option<Version> {
    Version::find(&std::env::var(VERSION_VARIABLE).ok()?)
}

/// A progress line is its only way to tell the user something. One never goes beside a verdict,
/// since a version that does not know such lines would discard both.
fn or_notices(answer: &Answer, reply: &Value) -> String {
    match reply::silent_if_empty(reply) {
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
    let marks: [(&[&str], _); 8] = [
        (&["toolResult"], "postToolUse"),
        (&["error"], "postToolUseFailure"),
        (&["toolName"], "preToolUse"),
        (&["stopReason", "agentName"], "subagentStop"),
        (&["stopReason"], "agentStop"),
        (&["agentName"], "subagentStart"),
        (&["source"], "sessionStart"),
        (&["prompt"], "userPromptSubmitted"),
    ];
    marks.into_iter().find(|(keys, _)| keys.iter().all(|key| payload.contains_key(*key))).map(|(_, event)| event)
}

fn call(client: Client, payload: &Payload) -> Result<ToolCall, Fault> {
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
    let call = vocabulary::neutral(client, name, input);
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
