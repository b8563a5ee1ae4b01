//! One `[[policy.NAME.exception]]`, checked and ready to use.

use std::time::{Duration, SystemTime};

use super::{Instance, format};
use crate::fault::Fault;
use crate::paths::{Anchor, Pattern, repository_name};
use crate::syntax::command_pattern::CommandPattern;
use crate::text;

const DAY: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Debug, Default)]
pub struct Exception {
    pub commands: Vec<String>,
    pub is_exact: bool,
    pub paths: Vec<String>,
    /// Globs on the names of repositories. Empty for everywhere.
    pub remotes: Vec<glob::Pattern>,
    /// Its last day, as `2027-01-31`, and the end of that day.
    pub until: Option<(String, SystemTime)>,
    pub reason: String,
}

impl Exception {
    pub(super) fn read(instance: &Instance, index: usize, typed: &format::Exception) -> Result<Self, Fault> {
        let format::Exception { commands, exact, paths, remotes, until, reason } = typed.clone();
        let refuse = |keys: &[&str], problem: &str, help: &str| {
            Fault::new(problem, help).at(instance.place(&[&["exception", &index.to_string()], keys].concat()))
        };
        if commands.is_empty() && paths.is_empty() && remotes.is_none() {
            return Err(refuse(&[], "the exception frees nothing", "give it `commands`, `paths` or `remotes`"));
        } else if remotes.as_ref().is_some_and(Vec::is_empty) {
            return Err(refuse(&["remotes"], "`remotes` is empty, so it would hold nowhere", "remove the exception"));
        } else if reason.trim().is_empty() {
            return Err(refuse(&["reason"], "the exception's reason is empty", "say why it is safe"));
        }
        for (at, command) in commands.iter().enumerate() {
            let help = "write a command's leading words, such as \"dropdb app_test\"";
            CommandPattern::parse(command).map_err(|why| refuse(&["commands", &at.to_string()], &why, help))?;
        }
        for (at, path) in paths.iter().enumerate() {
            let help = "a path pattern is a glob from the project root, `~` or `/`";
            Pattern::parse(path).map_err(|why| refuse(&["paths", &at.to_string()], &why, help))?;
        }
        let read_remote = |(at, typed): (usize, &String)| {
            let problem = format!("`{}` is not a repository's address", text::line(typed, 200));
            let help = "write its host and path, such as \"code.example/team/site\"";
            remote_pattern(typed).ok_or_else(|| refuse(&["remotes", &at.to_string()], &problem, help))
        };
        let remotes = remotes.iter().flatten().enumerate().map(read_remote).collect::<Result<_, _>>()?;
        let last_day = |typed: toml::Value| {
            let day = typed.as_str().map_or_else(|| typed.to_string(), |day| day.trim().to_owned());
            let problem = format!("`{}` is not a day", text::line(&day, 40));
            let start = humantime::parse_rfc3339(&format!("{day}T00:00:00Z"));
            Ok((day, start.map_err(|_| refuse(&["until"], &problem, "write one such as 2027-01-31"))? + DAY))
        };
        Ok(Self { commands, is_exact: exact, paths, remotes, until: until.map(last_day).transpose()?, reason })
    }

    pub fn has_ended(&self) -> bool {
        self.until.as_ref().is_some_and(|(_, end)| *end <= SystemTime::now())
    }

    /// Whether it is meant for the repository whose top is `project`.
    pub fn is_for(&self, project: &Anchor) -> bool {
        let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        let is_named = |name: &String| self.remotes.iter().any(|remote| remote.matches_with(name, options));
        self.remotes.is_empty() || project.remotes().iter().any(is_named)
    }

    pub fn frees_whole_policy(&self) -> bool {
        !self.remotes.is_empty() && self.commands.is_empty() && self.paths.is_empty()
    }

    /// What it frees and where, as one inert line.
    pub fn subject(&self) -> String {
        let commands = self.commands.iter().map(|command| format!("`{}`", command.trim()));
        let whole = self.frees_whole_policy().then(|| "the whole policy".to_owned());
        let freed = commands.chain(self.paths.iter().cloned()).chain(whole).collect::<Vec<_>>().join(", ");
        let remotes = Vec::from_iter(self.remotes.iter().map(glob::Pattern::as_str));
        text::line(&if remotes.is_empty() { freed } else { format!("{freed} in {}", text::listed(&remotes)) }, 300)
    }
}

/// People type a host and a path, or paste an address in any of git's spellings.
fn remote_pattern(typed: &str) -> Option<glob::Pattern> {
    let typed = typed.trim();
    let first = typed.split('/').next()?;
    let is_address = first.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    let name =
        repository_name(&if is_address || first.is_empty() { typed.to_owned() } else { format!("ssh://{typed}") });
    let is_whole = name.split_once('/').is_some_and(|(_, path)| !path.is_empty());
    // Other patterns take these, and here they would match nothing, or the wrong repository.
    let is_plain = !typed.contains(|c: char| c.is_whitespace() || "!?#{,".contains(c));
    glob::Pattern::new(&name).ok().filter(|_| is_whole && is_plain)
}
