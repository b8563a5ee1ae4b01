//! The Gemini API, for Gemini CLI. The client's settings must select sign-in by API key.

use std::process::Command;

use serde_json::{Value, json};
use tiny_http::Request;

use super::script::{Action, Call, Returned, Script};
use super::{Api, Body, MADE_UP_KEY, items, text_of};

pub(super) struct GenerateContent;

impl Api for GenerateContent {
    fn direct(&self, command: &mut Command, url: &str, arguments: &[&str]) {
        command.envs([("GOOGLE_GEMINI_BASE_URL", url), ("GEMINI_API_KEY", MADE_UP_KEY), ("NO_COLOR", "1")]);
        // Left to choose its model, the client would ask a model which.
        command.args(["--model", "gemini-2.5-pro"]).args(arguments).args(["-p", &Script::prompt(0)]);
    }

    fn answer(&mut self, script: &mut Script, request: &Request, body: &Value) -> Option<Body> {
        let content = |part| json!({ "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }] });
        match request.url().split('?').next()?.rsplit(':').next()? {
            "countTokens" => Some(Body::Json(json!({ "totalTokens": 1 }))),
            "generateContent" => Some(Body::Json(content(next_part(script, body)))),
            "streamGenerateContent" => Some(Body::Events(vec![content(next_part(script, body))])),
            _ => None,
        }
    }
}

fn next_part(script: &mut Script, request: &Value) -> Value {
    let tools: Vec<_> = items(&request["tools"]).iter().flat_map(|tool| items(&tool["functionDeclarations"])).collect();
    let turns = items(&request["contents"]);
    let mut prompts: Vec<String> = turns.iter().map(|turn| text_of(&turn["parts"])).collect();
    // A request without tools is the client's own, such as one for a summary.
    let Some(agent) = script.agent_in(&prompts.join("\n")).filter(|_| !tools.is_empty()) else {
        return json!({ "text": "{}" });
    };
    // The client changes the ids of calls, so the newest response is taken for the open call.
    let responses = turns.last().into_iter().flat_map(|turn| items(&turn["parts"]));
    let response = responses.filter_map(|part| part["functionResponse"]["response"].as_object()).next_back();
    let open = script.calls_of(agent).find(|call| call.returned.is_none()).map(|call| call.id.clone());
    if let Some((response, id)) = response.zip(open) {
        let texts = response.values().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        let text = texts.collect::<Vec<_>>().join("\n");
        script.record(agent, &id, Returned { text, is_error: response.contains_key("error") });
    }

    let call = |id: &str, name: &str, args| json!({ "functionCall": { "id": id, "name": name, "args": args } });
    let Some(Call { id, action, .. }) = script.next(agent, prompts.pop().unwrap_or_default()) else {
        let Some(complete) = tools.iter().find(|tool| tool["name"] == "complete_task") else {
            return json!({ "text": "Done." });
        };
        let wants_object = complete.to_string().contains("\"response\"");
        let result = if wants_object { json!({ "response": "Done." }) } else { json!("Done.") };
        return call("complete", "complete_task", json!({ "result": result }));
    };
    match action {
        Action::Tool { tool, input } if tool == "Bash" => call(id, "run_shell_command", input.clone()),
        Action::Tool { tool, input } if tool == "Write" => call(id, "write_file", input.clone()),
        Action::Tool { tool, input } => call(id, tool, input.clone()),
        Action::Launch { kind, agent, .. } => {
            call(id, "invoke_agent", json!({ "agent_name": kind, "prompt": Script::prompt(*agent) }))
        }
    }
}
