//! One hook in a client's settings, and how the client would run it.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use super::{Obstacle, Scope};
use crate::client::Client;
use crate::client::description::{ClientEvent, Matcher};
use crate::site::Site;

/// One handler of one event.
#[derive(Clone, Debug)]
pub struct Registration {
    pub client: Client,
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
    /// Its event, if that is one that we register.
    pub fn described_event(&self) -> Option<&'static ClientEvent> {
        self.client.events().iter().find(|event| event.name == self.event)
    }

    /// Whether it is meant to judge tool calls before they run.
    pub fn is_guard(&self) -> bool {
        let event = self.event.to_ascii_lowercase().replace(['_', '-', '.'], "");
        ["pretool", "toolexecutebefore", "beforetool", "beforeshell", "beforemcp", "beforeread"]
            .iter()
            .any(|start| event.starts_with(start))
    }

    /// Whether it asks the client to block the call if it fails.
    pub fn fails_closed(&self) -> bool {
        self.client.hook.fail_closed.iter().any(|(key, value)| self.handler[key] == *value)
    }

    /// The names in its matcher, if the client takes that for a list and not a regular expression.
    pub(super) fn listed_names(&self) -> Option<Vec<&str>> {
        let is_list = |matcher: &&str| matcher.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c));
        let matcher = self.matcher.as_deref().filter(|_| self.client.hook.matcher == Matcher::ListOrSearch);
        Some(matcher.filter(is_list)?.split(['|', ',']).map(str::trim).collect())
    }

    /// Whether its matcher takes this tool or agent. Clients also know some tools by other names.
    pub fn matches(&self, name: &str) -> bool {
        let Some(matcher) = &self.matcher else { return true };
        let aliases = self.client.hook.matcher_aliases.get(name).into_iter().flatten().map(String::as_str);
        let names: Vec<_> = aliases.chain([name]).collect();
        if let Some(listed) = self.listed_names() {
            return listed.iter().any(|listed| names.contains(listed));
        }
        let pattern =
            if self.client.hook.matcher == Matcher::Whole { format!("^(?:{matcher})$") } else { matcher.clone() };
        regex_lite::Regex::new(&pattern).is_ok_and(|pattern| names.iter().any(|name| pattern.is_match(name)))
    }

    /// `None` where the client's default applies.
    pub fn timeout(&self) -> Option<Duration> {
        self.client.timeout_of(&self.handler)
    }

    /// The process that the client would start. It waits for a payload on stdin.
    pub fn process(&self, site: &Site) -> Command {
        let (shell, flag) = match self.client.hook.has_bash_on_windows {
            true if cfg!(windows) => ("bash", "-c"),
            _ if cfg!(windows) => ("powershell", "-Command"),
            _ => ("/bin/sh", "-c"),
        };
        let mut command = Command::new(shell);
        // In the form with `args`, the client fills this in without a shell.
        let line = if self.handler["args"].is_array() { self.expand_arguments() } else { self.command.clone() };
        let call_operator = if cfg!(windows) && self.client.hook.handler_on_windows.is_some() && line.starts_with('\'')
        {
            "& "
        } else {
            ""
        };
        command.args([flag, &format!("{call_operator}{line}")]).current_dir(&site.local).envs(self.env.iter().cloned());
        command.envs(
            self.client.version_variable.as_ref().zip(self.client.told_version().map(|version| version.to_string())),
        );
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
