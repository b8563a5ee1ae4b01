//! One `[[policy.NAME.exception]]`, checked and ready to use.

use std::time::{Duration, SystemTime};

use super::{Instance, format};
use crate::fault::Fault;
use crate::paths::Pattern;
use crate::syntax::command_pattern::CommandPattern;
use crate::text;

const DAY: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Debug)]
pub struct Exception {
    pub commands: Vec<String>,
    pub is_exact: bool,
    pub paths: Vec<String>,
    /// Its last day, as `2027-01-31`, and the end of that day.
    pub until: Option<(String, SystemTime)>,
    pub reason: String,
}

impl Exception {
    pub(super) fn read(instance: &Instance, index: usize, typed: &format::Exception) -> Result<Self, Fault> {
        let format::Exception { commands, exact, paths, until, reason } = typed.clone();
        let refuse = |keys: &[&str], problem: &str, help: &str| {
            Fault::new(problem, help).at(instance.place(&[&["exception", &index.to_string()], keys].concat()))
        };
        if commands.is_empty() && paths.is_empty() {
            return Err(refuse(&[], "the exception frees nothing", "give it `commands` or `paths`"));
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
        let last_day = |typed: toml::Value| {
            let day = typed.as_str().map_or_else(|| typed.to_string(), |day| day.trim().to_owned());
            let problem = format!("`{}` is not a day", text::line(&day, 40));
            let start = humantime::parse_rfc3339(&format!("{day}T00:00:00Z"));
            Ok((day, start.map_err(|_| refuse(&["until"], &problem, "write one such as 2027-01-31"))? + DAY))
        };
        Ok(Self { commands, is_exact: exact, paths, until: until.map(last_day).transpose()?, reason })
    }

    pub fn has_ended(&self) -> bool {
        self.until.as_ref().is_some_and(|(_, end)| *end <= SystemTime::now())
    }

    /// What it frees, as one inert line.
    pub fn subject(&self) -> String {
        let commands = self.commands.iter().map(|command| format!("`{}`", command.trim()));
        text::line(&commands.chain(self.paths.iter().cloned()).collect::<Vec<_>>().join(", "), 300)
    }
}
