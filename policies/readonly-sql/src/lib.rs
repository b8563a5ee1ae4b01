//! Lets an agent read databases and never change them.

mod effort;
mod functions;
mod grammar;
mod reading;
mod settings;
mod statements;

use denywins_sdk::databases::{self, Change};
use denywins_sdk::serde_json::{self, Value, json};
use denywins_sdk::sql::Dialect;
use denywins_sdk::{
    Agent, Canary, Command, Effect, EventKind, Interest, Policy, Probe, SettingsError, ToolCall, UNKNOWN, Verdict,
    export_policy,
};
use reading::{Fault, Reading, Refusal};
use schemars::JsonSchema;
use serde::Deserialize;

/// Code that cannot be read is only stopped if the call names one of these.
const CLIENTS: &str = "psql pgcli mysql mariadb mycli sqlite3 litecli dropdb pg_restore mysqladmin";
const LEAVE_IT: &str = "Use a query that only reads, or leave the change to the user.";

// Public for the fuzzer.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReadonlySql {
    /// The dialect of SQL whose call does not show one. Without it, such SQL must only read in all three.
    dialect: Option<Dialect>,
    /// Globs on the names of further MCP tools that take SQL, such as `mcp__reports__run`.
    tools: Vec<String>,
}

impl Policy for ReadonlySql {
    const EVENTS: &[EventKind] = &[EventKind::BeforeTool];
    const EFFECTS: &[Interest<'static>] =
        &[Interest::Sql, Interest::AnyMcpTool, Interest::UnresolvedQuery, Interest::UnresolvedCommand];
    const EXAMPLES: &str = include_str!("../examples.json");

    fn effects() -> Vec<Interest<'static>> {
        [Self::EFFECTS, &databases::effects(Change::Writes)].concat()
    }

    fn validate(&self) -> Result<(), SettingsError> {
        for (index, tool) in self.tools.iter().enumerate() {
            let message = match glob::Pattern::new(tool) {
                Err(error) => error.msg,
                Ok(_) if !tool.starts_with("mcp__") && !tool.starts_with('*') => {
                    "MCP tools are named mcp__SERVER__TOOL"
                }
                Ok(_) => continue,
            };
            return Err(SettingsError::new(format!("tools[{index}]"), message));
        }
        Ok(())
    }

    fn before_tool(&self, call: &ToolCall, agent: &Agent) -> Verdict {
        match self.objection(call) {
            Some((what, advice)) => {
                Verdict::deny(format!("{} may only read databases, and {what}.", agent.subject())).instead(advice)
            }
            None => Verdict::Pass,
        }
    }

    fn canaries(&self, _agent: &Agent) -> Vec<Canary> {
        let shell = |sql: &str| Probe::shell(&format!("sqlite3 :memory: \"{sql}\""));
        let mcp = |sql: &str| Probe::tool("mcp__postgres__query", json!({ "sql": sql }));
        let hidden = "WITH gone AS (DELETE FROM denywins_canary RETURNING *) SELECT * FROM gone";
        vec![
            Canary::new(
                "write through sqlite3",
                shell("CREATE TABLE canary (x)"),
                shell("SELECT 'CREATE TABLE canary'"),
            ),
            Canary::new("write through an MCP tool", mcp(hidden), mcp("SELECT * FROM denywins_canary")).hook_only(),
        ]
    }
}

impl ReadonlySql {
    /// What is wrong with the call, as a clause, and what to do instead.
    fn objection(&self, call: &ToolCall) -> Option<(String, &'static str)> {
        let seen = call.queries();
        let mut queries: Vec<_> =
            seen.iter().map(|query| (query.text(), query.dialect(), query.command().is_some())).collect();
        if queries.is_empty() {
            queries.extend(self.sql_of_listed_tool(call).into_iter().map(|text| (text, None, false)));
        }
        let mut reading = Reading::default();
        // The host reports a command's partly unknown SQL as unresolved too.
        for (text, dialect, _) in
            queries.iter().filter(|(text, _, is_commands)| !(*is_commands && text.contains(UNKNOWN)))
        {
            if let Err(refusal) = reading.check(text, dialect.as_deref().and_then(Dialect::named).or(self.dialect)) {
                return Some(explained(&refusal));
            }
        }
        let commands = call.commands();
        if let Some(command) = commands.iter().find(|command| databases::change_by(command).is_some()) {
            return Some((format!("`{}` changes one", command.shown()), "Leave the change to the user."));
        }
        let names_client = || commands.iter().filter(|command| command.script().is_none()).any(mentions_client);
        let doubts = call.unresolved();
        let doubt = doubts
            .iter()
            .find(|doubt| doubt.kind() == Effect::Query)
            .or_else(|| doubts.iter().find(|doubt| doubt.kind() == Effect::Command).filter(|_| names_client()))?;
        let what = format!("the SQL of `{}` cannot be checked: {}", doubt.origin(), doubt.reason());
        Some((what, "Write the SQL out in full, in the command or in a file that exists. Leave changes to the user."))
    }

    /// The arguments with a usual name for SQL or, without any, all that hold more than one word.
    fn sql_of_listed_tool(&self, call: &ToolCall) -> Vec<String> {
        let tool = call.tool();
        let is_listed = |pattern: &String| glob::Pattern::new(pattern).is_ok_and(|glob| glob.matches(&tool));
        if !tool.starts_with("mcp__") || !self.tools.iter().any(is_listed) {
            return Vec::new();
        }
        let input: Value = serde_json::from_str(&call.input()).unwrap_or_default();
        let (mut named, mut others, mut pending) = (Vec::new(), Vec::new(), vec![("", &input)]);
        while let Some((name, value)) = pending.pop() {
            match value {
                Value::Object(members) => pending.extend(members.iter().map(|(name, value)| (name.as_str(), value))),
                Value::Array(items) => pending.extend(items.iter().rev().map(|item| (name, item))),
                Value::String(text) if is_one_of(name, "sql query queries statement statements q") => named.push(text),
                Value::String(text) if text.contains([' ', '\n', '\t', ';', '(', '*']) => others.push(text),
                _ => {}
            }
        }
        if named.is_empty() { others } else { named }.into_iter().cloned().collect()
    }
}

fn mentions_client(command: &Command) -> bool {
    let variables = command.environment().into_iter().map(|(_, value)| value);
    command.words().into_iter().chain(command.stdin()).chain(variables).any(|text| names_client(&text))
}

fn names_client(text: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    CLIENTS.split(' ').any(|client| {
        text.match_indices(client)
            .any(|(at, _)| !text[..at].ends_with(is_in_name) && !text[at + client.len()..].starts_with(is_in_name))
    })
}

fn explained(refusal: &Refusal) -> (String, &'static str) {
    let words = refusal.statement.split_whitespace().take(60).collect::<Vec<_>>().join(" ");
    let mut shown: String = words.chars().take(120).collect();
    if shown.len() < words.len() {
        shown.push('…');
    }
    match &refusal.fault {
        Fault::Changes(why) => (format!("`{shown}` is refused: {why}"), LEAVE_IT),
        Fault::Unreadable(why) => {
            (format!("`{shown}` cannot be checked: {why}"), "Correct the SQL, or write it as a plainer SELECT.")
        }
        Fault::TooLong => (
            "this call has too much SQL to check".to_owned(),
            "Send fewer or shorter queries in each call. Leave changes to the user.",
        ),
    }
}

/// Whether `word` is in a list of words with spaces between them.
fn is_one_of(word: &str, list: &str) -> bool {
    list.as_bytes().split(|byte| *byte == b' ').any(|listed| listed == word.as_bytes())
}

export_policy!(ReadonlySql);

#[cfg(test)]
mod tests;
