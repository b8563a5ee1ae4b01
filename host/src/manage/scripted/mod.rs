//! Plays scripted tool calls through a real client. A server on loopback stands in for the model,
//! so no account is needed and no tokens are spent. The calls really run.

mod anthropic;
mod chat;
mod gemini;
mod openai;
mod script;

use std::fmt;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
pub use script::{Returned, Step};
use serde_json::Value;
use tiny_http::{Header, Request, Response, Server};

use crate::client::Client;
use crate::client::description::ModelApi;
use crate::process::{self, Finished};
use script::Script;

/// One headless run of a client.
pub struct Play<'a> {
    pub client: Client,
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
    /// Every request that the model got.
    pub sent: Json,
    pub client: Finished,
}

/// JSON that is too long to print.
#[derive(Default)]
pub struct Json(pub String);

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} bytes of JSON", self.0.len())
    }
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
        let mut api: Box<dyn Api> = match self.client.model_api {
            Some(ModelApi::Anthropic) => Box::new(anthropic::Messages),
            Some(ModelApi::OpenaiResponses) => Box::new(openai::Responses::default()),
            Some(ModelApi::Gemini) => Box::new(gemini::GenerateContent),
            Some(ModelApi::OpenaiChat) => Box::new(chat::Completions::Copilot),
            Some(ModelApi::OpenaiCompatible) => Box::new(chat::Completions::OpenCode),
            None => bail!("{} cannot be run against a scripted model", self.client),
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
    let body: Value = serde_json::from_reader(std::io::BufReader::new(request.as_reader())).unwrap_or_default();
    let (kind, text) = match body.is_object().then(|| api.answer(script, &request, &body)).flatten() {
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
    script.sent.0.push_str(&body.to_string());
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
