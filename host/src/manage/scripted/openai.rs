//! The OpenAI Responses API, for Codex.

use std::collections::HashMap;
use std::process::Command;

use serde_json::{Value, json};
use tiny_http::Request;

use super::script::{Action, Call, Returned, Script};
use super::{Api, Body, MADE_UP_KEY, items, text_of};
use crate::manage::prove::mimic::patch_that_adds;

/// In a step's input, stands for the id of the shell that was last left running.
const NEWEST_SHELL: &str = "$SESSION";

#[derive(Default)]
pub(super) struct Responses {
    /// The agent of each Codex thread.
    threads: HashMap<String, usize>,
    /// The agent that the next new thread is.
    launched: usize,
    newest_shell: u64,
    waits: usize,
}

impl Api for Responses {
    fn direct(&self, command: &mut Command, url: &str, arguments: &[&str]) {
        let provider = format!(
            r#"model_providers.scripted={{ name = "scripted", base_url = "{url}/v1", env_key = "SCRIPTED_MODEL_KEY", request_max_retries = 0, stream_max_retries = 0 }}"#
        );
        let overrides = [
            &provider,
            r#"model_provider="scripted""#,
            "features.multi_agent_v2=true",
            "check_for_update_on_startup=false",
            "analytics.enabled=false",
        ];
        command.env("SCRIPTED_MODEL_KEY", MADE_UP_KEY).args(["exec", "--skip-git-repo-check"]);
        command.args(overrides.iter().flat_map(|setting| ["-c", setting])).args(arguments).arg(Script::prompt(0));
    }

    fn answer(&mut self, script: &mut Script, request: &Request, body: &Value) -> Option<Body> {
        let thread = request.headers().iter().find(|header| header.field.equiv("thread-id"))?.value.to_string();
        let agent = *self.threads.entry(thread).or_insert(self.launched);
        let item = self.next_call(script, agent, body).unwrap_or_else(
            || json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": "Done." }] }),
        );
        Some(Body::Events(vec![
            json!({ "type": "response.output_item.done", "item": item }),
            json!({ "type": "response.completed", "response": { "id": "response" } }),
        ]))
    }
}

impl Responses {
    fn next_call(&mut self, script: &mut Script, agent: usize, request: &Value) -> Option<Value> {
        let history = items(&request["input"]);
        for item in history.iter().filter(|item| item.get("output").is_some()) {
            let text = text_of(&item["output"]);
            self.newest_shell = running_shell(&text).unwrap_or(self.newest_shell);
            script.record(agent, item["call_id"].as_str().unwrap_or_default(), Returned { text, is_error: false });
        }
        // A launch returns at once, and the steps are to run in order.
        let is_running = |call: &Call| match (&call.action, &call.returned) {
            (Action::Launch { agent, .. }, Some(returned)) => {
                returned.text.contains("\"task_name\"") && !script.has_finished(*agent)
            }
            _ => false,
        };
        if script.calls_of(agent).any(is_running) {
            self.waits += 1;
            let id = format!("wait_{}", self.waits);
            return Some(function_call(&id, Some("collaboration"), "wait_agent", &json!({ "timeout_ms": 10_000 })));
        }
        let Call { id, action, .. } = script.next(agent, text_of(&history.last()?["content"]))?;
        Some(match action {
            Action::Tool { tool, input } => self.tool_call(id, tool, input, calls_from_javascript(request)),
            Action::Launch { kind, agent, extra } => {
                self.launched = *agent;
                let mut task = json!({
                    "task_name": format!("task_{agent}"), "agent_type": kind,
                    "message": Script::prompt(*agent), "fork_turns": "none",
                });
                task.as_object_mut()?.extend(extra.clone());
                function_call(id, Some("collaboration"), "spawn_agent", &task)
            }
        })
    }

    fn tool_call(&self, id: &str, tool: &str, input: &Value, from_javascript: bool) -> Value {
        let text = |key: &str| input[key].as_str().unwrap_or_default();
        let (tool, mut input) = match tool {
            "Bash" => ("exec_command", json!({ "cmd": input["command"] })),
            "Write" => ("apply_patch", patch_that_adds(text("file_path"), text("content")).into()),
            _ => (tool, input.clone()),
        };
        if input["session_id"] == NEWEST_SHELL {
            input["session_id"] = self.newest_shell.into();
        }
        let custom = |name, input| json!({ "type": "custom_tool_call", "call_id": id, "name": name, "input": input });
        match (input, tool.rsplit_once("__")) {
            (input, _) if from_javascript => custom("exec", format!("text(await tools.{tool}({input}))")),
            (Value::String(text), _) => custom(tool, text),
            (input, Some((server, tool))) => function_call(id, Some(server), tool, &input),
            (input, None) => function_call(id, None, tool, &input),
        }
    }
}

fn function_call(id: &str, namespace: Option<&str>, name: &str, input: &Value) -> Value {
    json!({ "type": "function_call", "call_id": id, "namespace": namespace, "name": name, "arguments": input.to_string() })
}

/// Some models are offered one tool, `exec`, and call the others from its script.
fn calls_from_javascript(request: &Value) -> bool {
    fn offers_exec(holder: &Value) -> bool {
        items(&holder["tools"]).iter().any(|tool| tool["name"] == "exec" || offers_exec(tool))
    }
    offers_exec(request) || items(&request["input"]).iter().any(offers_exec)
}

fn running_shell(output: &str) -> Option<u64> {
    let (_, rest) = output.split_once("\"session_id\":").or_else(|| output.split_once("session ID "))?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
