//! One hook in a client's settings, and how the client would run it.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use super::{Obstacle, Scope};
use crate::client::COPILOT_VERSION_VARIABLE;
use crate::client::setup::{Moment, Product, copilot_version};
use crate::site::Site;

/// One handler of one event.
#[derive(Clone, Debug)]
pub struct Registration {
    pub client: Product,
    pub scope: Scope,
    pub file: PathBuf,
    /// In the client's spelling.
    pub event: String,
    /// `None` if it takes every tool.
    pub matcher: Option<String>,
    /// The shell line, or the type of a hook that has none.
    pub command: String,
    pub handler: Value,
    /// Whether it is `denywins hook`.
    pub ours: bool,
    /// Why it will not run.
    pub off: Option<Obstacle>,
    /// Its group's place in the event's list, and its own in the group.
    pub(super) position: (usize, usize),
    /// What the client adds to its environment.
    pub(super) env: Vec<(String, String)>,
}

impl Registration {
    pub fn moment(&self) -> Option<Moment> {
        self.client.moment(&self.event)
    }

    /// Whether it is meant to judge tool calls before they run.
    pub fn is_guard(&self) -> bool {
        let event = self.event.to_ascii_lowercase().replace(['_', '-'], "");
        ["pretool", "beforetool", "beforeshell", "beforemcp", "beforeread"].iter().any(|start| event.starts_with(start))
    }

    /// Whether it asks the client to block the call if it fails.
    pub fn fails_closed(&self) -> bool {
        self.handler["onFailure"] == "block" || self.handler["failClosed"] == true
    }

    /// The names in its matcher, if the client takes that for a list and not a regular expression.
    pub(super) fn listed_names(&self) -> Option<Vec<&str>> {
        let is_list = |matcher: &&str| matcher.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c));
        let matcher = self.matcher.as_deref().filter(|_| matches!(self.client, Product::Claude | Product::Codex));
        Some(matcher.filter(is_list)?.split(['|', ',']).map(str::trim).collect())
    }

    /// Whether its matcher takes this tool or agent. Clients also know some tools by other names.
    pub fn matches(&self, name: &str) -> bool {
        let Some(matcher) = &self.matcher else { return true };
        let names: &[&str] = match (self.client, name) {
            (Product::Claude, "Agent") => &["Agent", "Task"],
            (Product::Codex, "apply_patch") => &["apply_patch", "Edit", "Write"],
            _ => &[name],
        };
        if let Some(listed) = self.listed_names() {
            return listed.iter().any(|listed| names.contains(listed));
        }
        let pattern = if self.client == Product::Copilot { format!("^(?:{matcher})$") } else { matcher.clone() };
        regex_lite::Regex::new(&pattern).is_ok_and(|pattern| names.iter().any(|name| pattern.is_match(name)))
    }

    /// `None` where the client's default applies.
    pub fn timeout(&self) -> Option<Duration> {
        let number = ["timeoutSec", "timeout"].iter().find_map(|key| self.handler[key].as_f64())?;
        Duration::try_from_secs_f64(if self.client == Product::Gemini { number / 1000.0 } else { number }).ok()
    }

    /// The process that the client would start. It waits for a payload on stdin.
    pub fn process(&self, site: &Site) -> Command {
        let (shell, flag) = match self.client {
            Product::Claude if cfg!(windows) => ("bash", "-c"),
            _ if cfg!(windows) => ("powershell", "-Command"),
            _ => ("/bin/sh", "-c"),
        };
        let mut command = Command::new(shell);
        // In the form with `args`, the client fills this in without a shell.
        let line = if self.handler["args"].is_array() { self.expand_arguments() } else { self.command.clone() };
        let call_operator =
            if cfg!(windows) && self.client == Product::Cursor && line.starts_with('\'') { "& " } else { "" };
        command.args([flag, &format!("{call_operator}{line}")]).current_dir(&site.local).envs(self.env.iter().cloned());
        if self.client == Product::Copilot {
            command.env(COPILOT_VERSION_VARIABLE, copilot_version().to_string());
        }
        command
    }

    fn expand_arguments(&self) -> String {
        let fill = |word: String| {
            self.env.iter().fold(word, |word, (name, value)| word.replace(&format!("${{{name}}}"), value))
        };
        let words: Vec<String> = shlex::Shlex::new(&self.command).map(fill).collect();
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }
}
