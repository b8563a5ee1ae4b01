//! Plays scripted tool calls through a real client. A server on loopback stands in for the model,
//! so no account is needed and no tokens are spent. The calls really run.

mod anthropic;
mod chat;
mod gemini;
mod openai;
mod script;

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
pub use script::{Returned, Step};
use serde_json::Value;
use tiny_http::{Header, Request, Response, Server};

use crate::client::setup::Product;
use crate::process::{self, Finished};
use script::Script;

/// One headless run of a client.
pub struct Play<'a> {
    /// Any but Cursor.
    pub client: Product,
    /// The client's program, with its directory and environment.
    pub command: Command,
    /// Further arguments, such as `--allowedTools Bash` or `--sandbox workspace-write`.
    pub arguments: &'a [&'a str],
    pub steps: &'a [Step],
    pub timeout: Duration,
    /// Names our server, which forwards nothing, as the proxy for every other host.
    pub offline: bool,
}

#[derive(Debug)]
pub struct Played {
    /// What the model got back for each step. `None` if the step was never reached.
    pub results: Vec<Option<Returned>>,
    /// The same for each call that started a subagent.
    pub launches: Vec<Option<Returned>>,
    /// What agents were told when they had finished and were sent back, as by a refused stop.
    pub continuations: Vec<String>,
    pub client: Finished,
}

/// A model provider's protocol, and how to point its client at us.
trait Api: Send {
    fn direct(&self, command: &mut Command, url: &str, arguments: &[&str]);

    /// `None` for anything but a request to the model.
    fn answer(&mut self, script: &mut Script, request: &Request, body: &Value) -> Option<Body>;
}

enum Body {
    Json(Value),
    /// Server-sent events, each named by its `type` if it has one.
    Events(Vec<Value>),
}

const MADE_UP_KEY: &str = "made-up-key";

impl Play<'_> {
    pub fn run(mut self) -> Result<Played> {
        let mut api: Box<dyn Api> = match self.client {
            Product::Claude => Box::new(anthropic::Messages),
            Product::Codex => Box::new(openai::Responses::default()),
            Product::Gemini => Box::new(gemini::GenerateContent),
            Product::Copilot => Box::new(chat::Completions),
            other => bail!("{other} cannot be run against a scripted model"),
        };
        let server = Server::http("127.0.0.1:0").map_err(|error| anyhow!("cannot listen on loopback: {error}"))?;
        let url = format!("http://{}", server.server_addr());
        api.direct(&mut self.command, &url, self.arguments);
        self.command.envs(["NO_PROXY", "no_proxy"].map(|name| (name, "127.0.0.1,localhost")));
        if self.offline {
            self.command.envs(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].map(|name| (name, &url)));
        }
        let mut script = Script::new(self.steps);
        let finished = std::thread::scope(|scope| {
            scope.spawn(|| server.incoming_requests().for_each(|request| serve(request, &mut *api, &mut script)));
            let finished = process::run(&mut self.command, self.timeout);
            server.unblock();
            finished
        });
        Ok(script.played(finished.with_context(|| format!("cannot start {}", self.command.get_program().display()))?))
    }
}

fn serve(mut request: Request, api: &mut dyn Api, script: &mut Script) {
    let body = serde_json::from_reader(std::io::BufReader::new(request.as_reader())).ok();
    let (kind, text) = match body.and_then(|body| api.answer(script, &request, &body)) {
        None => return drop(request.respond(Response::empty(404))),
        Some(Body::Json(value)) => ("application/json", value.to_string()),
        Some(Body::Events(events)) => {
            let frame = |event: &Value| match event["type"].as_str() {
                Some(name) => format!("event: {name}\ndata: {event}\n\n"),
                None => format!("data: {event}\n\n"),
            };
            ("text/event-stream", events.iter().map(frame).collect())
        }
    };
    let headers = Header::from_bytes("content-type", kind).into_iter().collect();
    _ = request.respond(Response::new(200.into(), headers, text.as_bytes(), Some(text.len()), None));
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a string, or of a list of parts.
fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        parts => items(parts).iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n"),
    }
}
