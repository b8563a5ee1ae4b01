//! The Chat Completions API, for Copilot CLI in its offline mode.

use std::process::Command;

use serde_json::{Value, json};
use tiny_http::Request;

use super::script::{Action, Call, Returned, Script};
use super::{Api, Body, items, text_of};

pub(super) struct Completions;

impl Api for Completions {
    fn direct(&self, command: &mut Command, url: &str, arguments: &[&str]) {
        let fixed = [("COPILOT_OFFLINE", "true"), ("COPILOT_AUTO_UPDATE", "false"), ("COPILOT_MODEL", "scripted")];
        command.envs(fixed).env("COPILOT_PROVIDER_BASE_URL", format!("{url}/v1")).env("NO_COLOR", "1");
        command.args(arguments).args(["-p", &Script::prompt(0)]);
    }

    fn answer(&mut self, script: &mut Script, _: &Request, body: &Value) -> Option<Body> {
        let message = match next_call(script, body.get("messages")?, body) {
            Some(call) => json!({ "role": "assistant", "content": null, "tool_calls": [call] }),
            None => json!({ "role": "assistant", "content": "Done." }),
        };
        let reason = if message["content"].is_null() { "tool_calls" } else { "stop" };
        let streams = body["stream"] == true;
        let (object, member) =
            if streams { ("chat.completion.chunk", "delta") } else { ("chat.completion", "message") };
        let choice = json!({ "index": 0, member: message, "finish_reason": reason });
        let reply =
            json!({ "id": "reply", "object": object, "created": 0, "model": body["model"], "choices": [choice] });
        Some(if streams { Body::Events(vec![reply]) } else { Body::Json(reply) })
    }
}

fn next_call(script: &mut Script, messages: &Value, request: &Value) -> Option<Value> {
    let from = |role: &'static str| items(messages).iter().filter(move |message| message["role"] == role);
    let mut prompts: Vec<String> = from("user").map(|message| text_of(&message["content"])).collect();
    // A request without tools is the client's own, such as one for a title.
    let agent = script.agent_in(&prompts.join("\n")).filter(|_| !items(&request["tools"]).is_empty())?;
    for result in from("tool") {
        let returned = Returned { text: text_of(&result["content"]), is_error: false };
        script.record(agent, result["tool_call_id"].as_str().unwrap_or_default(), returned);
    }
    let Call { id, action, .. } = script.next(agent, prompts.pop().unwrap_or_default())?;
    let (name, input) = match action {
        Action::Tool { tool, input } if tool == "Bash" => {
            ("bash", json!({ "command": input["command"], "description": "Scripted" }))
        }
        Action::Tool { tool, input } if tool == "Write" => {
            ("create", json!({ "path": input["file_path"], "file_text": input["content"] }))
        }
        Action::Tool { tool, input } => (tool.as_str(), input.clone()),
        Action::Launch { kind, agent, .. } => {
            let prompt = Script::prompt(*agent);
            (
                "task",
                json!({ "agent_type": kind, "name": "helper", "description": "Scripted", "prompt": prompt, "mode": "sync" }),
            )
        }
    };
    Some(
        json!({ "index": 0, "id": id, "type": "function", "function": { "name": name, "arguments": input.to_string() } }),
    )
}
