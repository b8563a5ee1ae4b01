//! The hosts that a call is known to reach. They are worked out from its commands, when a policy asks.

mod address;
mod databases;
mod git;
mod programs;

use std::collections::HashSet;

pub use self::address::{Endpoint, is_url};
pub(super) use self::programs::{SCP_OPTIONS, SSH_OPTIONS};
use super::{CommandId, Effects};
use crate::event::ToolCall;
use crate::paths::Disk;

/// An MCP tool with one of these in its name is taken to open the address that it is given.
const FETCHING: [&str; 12] = [
    "fetch", "navigate", "browse", "scrape", "crawl", "download", "request", "http", "new_page", "open_url",
    "read_url", "extract",
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Connection {
    pub endpoint: Endpoint,
    pub origin: String,
    pub command: Option<CommandId>,
}

/// A URL that a redirect or some code opens. Unlike a command's words, that cannot be found afterwards.
#[derive(Clone, Debug)]
pub struct Opened {
    pub url: String,
    pub origin: String,
    pub command: Option<CommandId>,
}

pub fn of(call: &ToolCall, effects: &Effects, disk: &Disk) -> Vec<Connection> {
    let mut all = Vec::new();
    let mut add = |endpoints: Vec<Endpoint>, origin: &str, command| {
        all.extend(endpoints.into_iter().map(|endpoint| Connection { endpoint, origin: origin.to_owned(), command }));
    };
    add(of_tool(call), &crate::text::line(&call.tool, 60), None);
    let mut remotes = git::Remotes::new(effects, disk);
    for (id, command) in effects.commands.iter().enumerate().filter(|(_, command)| !command.is_function) {
        let endpoints = if command.program == "git" { remotes.reached_by(id) } else { programs::reached_by(command) };
        if !endpoints.is_empty() {
            add(endpoints, &command.deed(), Some(id));
        }
    }
    for Opened { url, origin, command } in &effects.opened {
        add(address::of_url(url, "https"), origin, *command);
    }
    let mut seen = HashSet::new();
    all.retain(|connection| seen.insert(connection.clone()));
    all
}

fn of_tool(call: &ToolCall) -> Vec<Endpoint> {
    let fetches = |(server, tool): (&str, &str)| {
        let name = format!("{server} {tool}").to_ascii_lowercase();
        FETCHING.iter().any(|word| name.contains(word))
    };
    if call.tool != "WebFetch" && !call.mcp().is_some_and(fetches) {
        return Vec::new();
    }
    let given = ["url", "urls", "uri"].iter().filter_map(|key| call.input.get(*key));
    let given = given.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    let mut urls = Vec::from_iter(given.filter_map(|url| url.as_str()));
    // Gemini CLI's tool takes its addresses from a prompt.
    if urls.is_empty() && call.tool == "WebFetch" {
        let words = call.argument("prompt").unwrap_or_default().split_whitespace();
        urls.extend(words.filter(|word| is_url(word)).map(|word| word.trim_end_matches([',', ';', ')'])));
    }
    urls.into_iter().flat_map(address::as_a_browser_reads).collect()
}
