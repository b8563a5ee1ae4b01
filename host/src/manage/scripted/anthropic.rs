//! The Anthropic Messages API, for Claude Code.

use std::process::Command;

use serde_json::{Value, json};
use tiny_http::Request;

use super::script::{Action, Call, Returned, Script};
use super::{Api, Body, MADE_UP_KEY, items, text_of};

pub(super) struct Messages;

impl Api for Messages {
    fn direct(&self, command: &mut Command, url: &str, arguments: &[&str]) {
        let env = [
            ("ANTHROPIC_BASE_URL", url),
            ("ANTHROPIC_API_KEY", MADE_UP_KEY),
            ("ANTHROPIC_AUTH_TOKEN", ""),
            ("CLAUDE_CODE_USE_BEDROCK", ""),
            ("CLAUDE_CODE_USE_VERTEX", ""),
            ("CLAUDE_CODE_USE_FOUNDRY", ""),
            ("CLAUDE_CODE_MAX_RETRIES", "1"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_TELEMETRY", "1"),
            ("DISABLE_ERROR_REPORTING", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
        ];
        // The `env` of a settings file outranks the real environment, and `--settings` outranks that.
        let settings = json!({ "env": Value::from_iter(env) }).to_string();
        command.envs(env).env_remove("CLAUDECODE");
        command.args([
            "-p",
            &Script::prompt(0),
            "--output-format",
            "stream-json",
            "--verbose",
            "--settings",
            &settings,
        ]);
        if !arguments.iter().any(|argument| argument.starts_with("--permission-mode")) {
            // Some versions start in auto mode, which needs a real model.
            command.args(["--permission-mode", "default"]);
        }
        command.args(arguments);
    }

    fn answer(&mut self, script: &mut Script, request: &Request, body: &Value) -> Option<Body> {
        if request.url().split('?').next() != Some("/v1/messages") {
            return None;
        }
        let block = next_call(script, body).unwrap_or_else(|| json!({ "type": "text", "text": "Done." }));
        Some(encode(block, body))
    }
}

fn next_call(script: &mut Script, request: &Value) -> Option<Value> {
    let tools = items(&request["tools"]);
    let turns = || items(&request["messages"]).iter().filter(|message| message["role"] == "user");
    let mut prompts: Vec<String> = turns().map(|message| text_of(&message["content"])).collect();
    // A request without tools is the client's own, such as one for a title.
    let agent = script.agent_in(&prompts.join("\n")).filter(|_| !tools.is_empty())?;
    for block in turns().flat_map(|message| items(&message["content"])) {
        if let Some(id) = block["tool_use_id"].as_str() {
            script.record(
                agent,
                id,
                Returned { text: text_of(&block["content"]), is_error: block["is_error"] == true },
            );
        }
    }
    let Call { id, action, .. } = script.next(agent, prompts.pop()?)?;
    let (name, input) = match action {
        Action::Tool { tool, input } => (tool.as_str(), input.clone()),
        Action::Launch { kind, agent, extra } => {
            let offered = |name: &str| tools.iter().find(|tool| tool["name"] == name);
            let name = if offered("Agent").is_none() && offered("Task").is_some() { "Task" } else { "Agent" };
            let mut input = json!({ "subagent_type": kind, "description": "Run", "prompt": Script::prompt(*agent) });
            if offered(name).is_some_and(|tool| tool["input_schema"]["properties"]["run_in_background"].is_object()) {
                input["run_in_background"] = false.into();
            }
            input.as_object_mut()?.extend(extra.clone());
            (name, input)
        }
    };
    Some(json!({ "type": "tool_use", "id": id, "name": name, "input": input }))
}

fn encode(mut block: Value, request: &Value) -> Body {
    let is_call = block["type"] == "tool_use";
    let stop_reason = if is_call { "tool_use" } else { "end_turn" };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    // The client merges an agent's messages that share an id.
    let id = format!("msg_{}_{}", items(&request["messages"]).len(), block["id"].as_str().unwrap_or("text"));
    let message = |content: Value, stop_reason: Option<&str>| {
        json!({
            "id": id, "type": "message", "role": "assistant", "model": request["model"], "usage": usage,
            "content": content, "stop_reason": stop_reason, "stop_sequence": null,
        })
    };
    if request["stream"] != true {
        return Body::Json(message(json!([block]), Some(stop_reason)));
    }
    let delta = if is_call {
        let input = std::mem::replace(&mut block["input"], json!({}));
        json!({ "type": "input_json_delta", "partial_json": input.to_string() })
    } else {
        json!({ "type": "text_delta", "text": std::mem::replace(&mut block["text"], json!("")) })
    };
    Body::Events(vec![
        json!({ "type": "message_start", "message": message(json!([]), None) }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason, "stop_sequence": null }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ])
}
