//! The options by which `log` and `replay` pick entries of the journal.

use std::time::SystemTime;

use crate::client::Client;
use crate::config::parse_duration;
use crate::journal::Entry;
use crate::syntax::agent_pattern::AgentPattern;

#[derive(clap::Args)]
pub struct Filter {
    /// Only since this long ago (15m, 2d) or this time in UTC (2026-01-31, "2026-01-31 09:00:00")
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<SystemTime>,
    /// Only these agents: a glob on the type, @main, @subagent or @unknown
    #[arg(long, value_name = "PATTERN", value_parser = parse_agent)]
    agent: Option<AgentPattern>,
    /// Only this client
    #[arg(long, ignore_case = true)]
    client: Option<Client>,
    /// Only these tools: a glob such as Bash or 'mcp__*'
    #[arg(long, value_name = "GLOB")]
    tool: Option<glob::Pattern>,
    /// Only the session whose id starts so
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only these users: a glob
    #[arg(long, value_name = "GLOB")]
    user: Option<glob::Pattern>,
    /// Only these machines: a glob
    #[arg(long, value_name = "GLOB")]
    machine: Option<glob::Pattern>,
    /// Only these repositories: a glob such as 'code.example/team/*'
    #[arg(long, value_name = "GLOB")]
    repository: Option<glob::Pattern>,
}

fn parse_since(typed: &str) -> Result<SystemTime, &'static str> {
    let at = |rest| humantime::parse_rfc3339_weak(&format!("{typed}{rest}")).ok();
    parse_duration(typed)
        .map(|ago| SystemTime::now().checked_sub(ago).unwrap_or(SystemTime::UNIX_EPOCH))
        .or_else(|| ["", ":00", " 00:00:00"].into_iter().find_map(at))
        .ok_or("give a length of time such as 15m or 2d, or a date such as 2026-01-31")
}

/// Also takes a role as the log shows it, without the `@`.
fn parse_agent(typed: &str) -> Result<AgentPattern, String> {
    format!("@{typed}").parse().or_else(|_| typed.parse())
}

impl Filter {
    pub fn admits(&self, entry: &Entry) -> bool {
        fn holds<W, T>(wanted: &Option<W>, actual: &Option<T>, test: impl Fn(&W, &T) -> bool) -> bool {
            wanted.as_ref().is_none_or(|wanted| actual.as_ref().is_some_and(|actual| test(wanted, actual)))
        }
        let any_case = glob::MatchOptions { case_sensitive: false, ..glob::MatchOptions::new() };
        let globs = [
            (&self.tool, &entry.tool),
            (&self.user, &entry.user),
            (&self.machine, &entry.machine),
            (&self.repository, &entry.repository),
        ];
        self.since.is_none_or(|since| entry.when().is_some_and(|time| time >= since))
            && holds(&self.agent, &entry.agent, |pattern, agent| agent.fits(pattern))
            && holds(&self.client, &entry.client, |wanted, client| wanted.name() == client)
            && globs
                .iter()
                .all(|(wanted, actual)| holds(wanted, actual, |glob, text| glob.matches_with(text, any_case)))
            && holds(&self.session, &entry.session, |start, session| session.starts_with(start))
    }
}
