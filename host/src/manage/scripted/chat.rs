//! The Chat Completions API, for Copilot CLI in its offline mode and for OpenCode.

use std::process::Command;

use serde_json::{Value, json};
use tiny_http::Request;

use super::script::{Action, Call, Returned, Script};
use super::{Api, Body, MADE_UP_KEY, items, text_of};

#[derive(Clone, Copy)]
pub(super) enum Completions {
    Copilot,
    OpenCode,
}

impl Api for Completions {
    fn direct(&self, command: &mut Command, url: &str, arguments: &[&str]) {
        let url = format!("{url}/v1");
        command.env("NO_COLOR", "1");
        match self {
            Self::Copilot => {
                command.envs([
                    ("COPILOT_OFFLINE", "true"),
                    ("COPILOT_AUTO_UPDATE", "false"),
                    ("COPILOT_MODEL", "scripted"),
                ]);
                command.env("COPILOT_PROVIDER_BASE_URL", url).args(arguments).args(["-p", &Script::prompt(0)])
            }
            Self::OpenCode => direct_opencode(command, &url).arg("run").args(arguments).arg(Script::prompt(0)),
        };
    }

    fn answer(&mut self, script: &mut Script, _: &Request, body: &Value) -> Option<Body> {
        let message = match next_call(*self, script, body.get("messages")?, body) {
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

fn direct_opencode<'a>(command: &'a mut Command, url: &str) -> &'a mut Command {
    // It offers a GPT model `apply_patch` in place of its tools that write.
    let models = json!({ "scripted": { "tool_call": true }, "gpt-5.4": { "tool_call": true } });
    let options = json!({ "baseURL": url, "apiKey": MADE_UP_KEY });
    let config = json!({
        "provider": { "scripted": { "npm": "@ai-sdk/openai-compatible", "options": options, "models": models } },
        "enabled_providers": ["scripted"],
        "model": "scripted/scripted",
        "share": "disabled",
        "snapshot": false,
    });
    let downloads = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"];
    command.envs(downloads.map(|download| (format!("OPENCODE_DISABLE_{download}"), "true")));
    // It waits for npm to install a package beside each plugin, which offline fails at once.
    command.env("npm_config_offline", "true").env("OPENCODE_CONFIG_CONTENT", config.to_string())
}

fn next_call(client: Completions, script: &mut Script, messages: &Value, request: &Value) -> Option<Value> {
    let from = |role: &'static str| items(messages).iter().filter(move |message| message["role"] == role);
    let mut prompts: Vec<String> = from("user").map(|message| text_of(&message["content"])).collect();
    // A request without tools is the client's own, such as one for a title.
    let agent = script.agent_in(&prompts.join("\n")).filter(|_| !items(&request["tools"]).is_empty())?;
    for result in from("tool") {
        let returned = Returned { text: text_of(&result["content"]), is_error: false };
        script.record(agent, result["tool_call_id"].as_str().unwrap_or_default(), returned);
    }
    let Call { id, action, .. } = script.next(agent, prompts.pop().unwrap_or_default())?;
    let (name, input) = match (action, client) {
        (Action::Tool { tool, input }, _) if tool == "Bash" => {
            ("bash", json!({ "command": input["command"], "description": "Scripted" }))
        }
        (Action::Tool { tool, input }, Completions::Copilot) if tool == "Write" => {
            ("create", json!({ "path": input["file_path"], "file_text": input["content"] }))
        }
        (Action::Tool { tool, input }, Completions::OpenCode) if tool == "Write" => {
            ("write", json!({ "filePath": input["file_path"], "content": input["content"] }))
        }
        (Action::Tool { tool, input }, _) => (tool.as_str(), input.clone()),
        (Action::Launch { kind, agent, .. }, _) => {
            let mut task = match client {
                Completions::Copilot => json!({ "agent_type": kind, "name": "helper", "mode": "sync" }),
                Completions::OpenCode => json!({ "subagent_type": kind }),
            };
            (task["description"], task["prompt"]) = ("Scripted".into(), Script::prompt(*agent).into());
            ("task", task)
        }
    };
    Some(
        json!({ "index": 0, "id": id, "type": "function", "function": { "name": name, "arguments": input.to_string() } }),
    )
}
