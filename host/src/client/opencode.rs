//! OpenCode, which has no hooks. Our plugin, `opencode.js`, makes the payloads and carries out the replies.

use std::path::Path;

use serde_json::{Value, json};

use super::payload::{self, Named, owned, required, text};
use super::vocabulary;
use super::{Adapt, Answer, Client, Payload, Sign};
use crate::event::{Event, EventKind, ToolCall};
use crate::fault::Fault;

const DIRECTORY: &str = "opencode_directory";

pub(super) struct Adapter;

impl Adapt for Adapter {
    fn plugin(&self) -> Option<&'static str> {
        Some(include_str!("opencode.js"))
    }

    fn sign_in(&self, payload: &Payload) -> Option<Sign> {
        payload.contains_key(DIRECTORY).then_some(Sign::Own)
    }

    fn directory(&self, payload: &Payload) -> Option<String> {
        owned(payload, &[DIRECTORY]).ok()?
    }

    fn event(&self, client: Client, payload: &mut Payload, flag: Option<&str>) -> Result<Event, Fault> {
        let named = Named::read(client, payload, flag)?;
        let body = named.body(payload, || call(client, payload))?;
        let cwd = payload::working_directory(payload, &body, &["workdir"])?;
        let (agent, session) = (named.identified(payload)?, owned(payload, &["session_id"])?);
        Ok(Event { body, client: client.name(), agent, session, cwd })
    }

    fn takes_advice(&self, kind: EventKind) -> bool {
        !matches!(kind, EventKind::BeforeTool | EventKind::Stop)
    }

    fn replaces_output(&self, _payload: &Payload) -> bool {
        true
    }

    fn reply(&self, client: Client, answer: &Answer) -> String {
        let refusal = match answer.event.body.kind() {
            Some(EventKind::BeforeTool) => answer.refusal(client),
            Some(EventKind::AfterTool) => None,
            _ => answer.decision.stops().then(|| answer.message.to_owned()),
        };
        let mut reply = match (refusal, &answer.decision.rewrite) {
            (Some(reason), _) => json!({ "decision": "block", "reason": reason }),
            (None, Some(changes)) => json!({ "args": answer.rewritten(client, changes) }),
            (None, None) if answer.message.is_empty() => json!({}),
            (None, None) => json!({ "advice": answer.message }),
        };
        answer.masked.into_iter().for_each(|masked| reply["result"] = masked.clone());
        answer.with_system_message(reply)
    }
}

fn call(client: Client, payload: &Payload) -> Result<ToolCall, Fault> {
    let (name, input) = (required(payload, "tool_name")?, payload::input(payload, "tool_input")?);
    let call = vocabulary::neutral(client, name, input);
    if let Some(tool) = mcp_name(payload, name).filter(|_| call.tool == name) {
        return Ok(ToolCall { tool, ..call });
    }
    let (cwd, searches) = (text(payload, "cwd")?, call.tool == "Grep");
    let call = vocabulary::with_paths(call, |typed| {
        let path = Path::new(cwd.unwrap_or_default()).join(typed);
        // Given a file, it searches that file's whole folder.
        let searched = searches.then(|| path.canonicalize().ok()).flatten().filter(|real| real.is_file());
        if let Some(folder) = searched.as_deref().and_then(Path::parent).and_then(Path::to_str) {
            return vec![folder.to_owned()];
        }
        std::iter::once(vocabulary::literal(typed)).chain(past_links(typed)).collect()
    });
    Ok(vocabulary::in_shell_of(cwd, call))
}

/// It hands an absolute path to the system as it is, where a `..` after a link leads out of the link's target.
fn past_links(typed: &str) -> Option<String> {
    let (through, rest) = typed.rsplit_once("/../").filter(|_| typed.starts_with('/'))?;
    Some(Path::new(through).canonicalize().ok()?.parent()?.join(rest).to_str()?.to_owned())
}

/// A tool is `SERVER_TOOL`, and both may hold underscores, so the longest server that fits is taken.
fn mcp_name(payload: &Payload, name: &str) -> Option<String> {
    let servers = payload.get("mcp_servers")?.as_array()?.iter().filter_map(Value::as_str);
    let spelt = servers.map(|server| server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_"));
    let fitting = spelt.filter_map(|server| Some((name.strip_prefix(&server)?.strip_prefix('_')?, server)));
    fitting.max_by_key(|(_, server)| server.len()).map(|(tool, server)| vocabulary::mcp(&server, tool))
}
