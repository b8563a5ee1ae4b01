//! Which calls to try, on which guard, as which agent.

use serde::Deserialize;

use super::{Outcome, Row};
use crate::client::Client;
use crate::config::Instance;
use crate::event::{Agent, Event, EventBody, EventKind, Role, ToolCall};
use crate::judge::{Guard, Judge};
use crate::manage::survey::agents::Agents;
use crate::site::Site;
use crate::syntax::agent_pattern::AgentPattern;
use crate::text;

/// For one guard and agent. A policy could list millions.
const MAX_CANARIES: usize = 100;

/// What a policy gives. See `Canary` in the SDK.
#[derive(Deserialize)]
struct Canary {
    name: String,
    stopped: Option<ToolCall>,
    safe: Option<ToolCall>,
    #[serde(default)]
    live: bool,
    expects: Option<Expected>,
    unproven: Option<String>,
}

/// What a canary must bring, if that is not a stop.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Expected {
    Advice,
    Approve,
    Rewrite,
}

/// One thing that a guard must stop for one agent, beside one that it must let through.
#[derive(Clone)]
pub(super) struct Check {
    pub agent: Agent,
    pub test: String,
    pub stopped: EventBody,
    pub safe: EventBody,
    /// Its policy says that it is harmless if it runs.
    pub live: bool,
    pub expects: Option<Expected>,
}

/// A guard with its checks, or with the row that says why it has none.
pub(super) struct Subject<'a> {
    pub guard: &'a Guard<'a>,
    /// How many guards before it have its name, since layers may repeat one.
    pub namesakes: usize,
    pub checks: Result<Vec<Check>, Row>,
    /// The rules that it has besides, and that cannot be tried.
    pub untried: Vec<Row>,
}

/// The agents that a client can be seen to have.
pub(super) struct Cast {
    client: Client,
    /// The main agent and a generic subagent, then those that the user has defined.
    pub agents: Vec<Agent>,
}

impl Cast {
    /// Whether the client can start this agent as it is.
    pub fn has(&self, agent: &Agent) -> bool {
        let is_built_in = |name: &str| self.client.agents.built_in.iter().any(|built_in| built_in == name);
        self.agents.contains(agent) || agent.name.as_deref().is_some_and(is_built_in)
    }

    /// Whether a live run can define further agents.
    pub fn takes_made_up_agents(&self) -> bool {
        self.client.live.iter().flat_map(|live| &live.arguments).any(|word| word == "{agents}")
    }

    pub fn new(site: &Site, client: Client) -> Self {
        if !client.sends_identity() {
            return Self { client, agents: vec![Agent::new(Role::Unknown, None)] };
        }
        let generic = client.description().agents.default.as_str();
        let (defined, mut agents) = (Agents::of(client, site).defined, vec![Agent::new(Role::Main, None)]);
        for name in std::iter::once(generic).chain(defined.iter().map(|definition| definition.name.as_str())) {
            let agent = Agent::new(Role::Subagent, Some(name));
            if !agents.contains(&agent) {
                agents.push(agent);
            }
        }
        Self { client, agents }
    }

    /// Those that the instance concerns, with one made up for each pattern that matches none.
    fn concerned_by(&self, instance: &Instance) -> Vec<Agent> {
        let mut agents = self.agents.clone();
        for pattern in instance.agents.iter().flatten().filter(|_| self.client.sends_identity()) {
            if !agents.iter().any(|agent| agent.fits(pattern) && instance.concerns(agent)) {
                agents.extend(made_up(pattern));
            }
        }
        agents.retain(|agent| instance.concerns(agent));
        agents
    }
}

pub(super) fn made_up(pattern: &AgentPattern) -> Option<Agent> {
    let AgentPattern::Type(glob) = pattern else { return None };
    let (mut name, mut rest) = (String::new(), glob.as_str().chars());
    while let Some(c) = rest.next() {
        match c {
            '*' => name.push_str("canary"),
            '?' => name.push('x'),
            '[' => {
                let class: String = rest.by_ref().take_while(|c| *c != ']').collect();
                name.push(class.chars().next().filter(|first| *first != '!').unwrap_or('_'));
            }
            _ => name.push(c),
        }
    }
    Some(Agent::new(Role::Subagent, Some(&name))).filter(|agent| agent.fits(pattern))
}

pub(super) fn subjects<'a>(site: &Site, judge: &'a Judge<'a>, cast: &Cast) -> Vec<Subject<'a>> {
    let subject = |(index, guard): (usize, &'a Guard<'a>)| {
        let mut untried = Vec::new();
        let checks =
            checks(site, judge, guard, cast, &mut untried).map_err(|(result, why)| Row::about(guard, result, &why));
        let namesakes = judge.guards[..index].iter().filter(|other| other.instance.name == guard.instance.name).count();
        Subject { guard, namesakes, checks, untried }
    };
    judge.prove();
    judge.guards.iter().enumerate().map(subject).collect()
}

fn checks(
    site: &Site,
    judge: &Judge,
    guard: &Guard,
    cast: &Cast,
    untried: &mut Vec<Row>,
) -> Result<Vec<Check>, (Outcome, String)> {
    if let Some(pause) = &guard.pause {
        return Err((Outcome::Paused, format!("for {} more; `denywins resume` ends the pause", pause.time_left())));
    } else if guard.is_waived() {
        return Err((Outcome::Excepted, "an exception frees this repository of it".to_owned()));
    }
    let broken = |why: &dyn std::fmt::Display| (Outcome::Failed, why.to_string().replace('\n', "; "));
    let ready = guard.ready.as_ref().map_err(|fault| broken(fault))?;
    // Only the bundled policy is known to refuse a stop when its command fails.
    let runs_tests = ready.context.is_bundled && ready.takes(EventKind::Stop) && ready.policy.summary.capabilities.run;
    let (agents, mut checks) = (cast.concerned_by(guard.instance), Vec::new());
    let malformed =
        |why: &dyn std::fmt::Display| broken(&format_args!("its canary is malformed: {why}; tell its author"));
    let mut leave_untried = |test: String, why: &str| {
        if untried.iter().all(|row| row.test.as_ref() != Some(&test)) {
            untried.push(Row { test: Some(test), ..Row::about(guard, Outcome::Unproven, why) });
        }
    };
    for agent in &agents {
        let canaries = judge.canaries(guard, agent).map_err(|fault| broken(&fault))?;
        if canaries.len() > MAX_CANARIES {
            leave_untried(format!("{} more", canaries.len() - MAX_CANARIES), "there are too many: split the table");
        }
        for canary in canaries.into_iter().take(MAX_CANARIES) {
            let Canary { name, stopped, safe, live, expects, unproven } =
                serde_json::from_value(canary).map_err(|error| malformed(&error))?;
            let test = text::line(&name, 80);
            if let Some(why) = unproven {
                leave_untried(test, &why);
                continue;
            }
            let (stopped, safe) = stopped.zip(safe).ok_or_else(|| malformed(&"it needs `stopped` and `safe`"))?;
            let [stopped, safe] = [stopped, safe].map(|call| event_body(placed(call, site, guard.instance)));
            checks.push(Check { agent: agent.clone(), test, stopped, safe, live, expects });
        }
        let [stopped, safe] = [false, true].map(|repeated| EventBody::Stop { repeated });
        if runs_tests && guard.instance.judges(&event(cast.client, agent, stopped.clone())) {
            let test = "finish, with the tests taken to fail".to_owned();
            checks.push(Check { agent: agent.clone(), test, stopped, safe, live: true, expects: None });
        }
    }
    let why = match (checks.is_empty(), agents.is_empty()) {
        (false, _) => return Ok(checks),
        (_, true) if !cast.client.sends_identity() => {
            format!("it is for named agents, and {} names none, so it is off there", cast.client)
        }
        (_, true) => format!("it concerns no agent of {}", cast.client),
        (_, false) => "it gives no canary for these settings and agents".to_owned(),
    };
    Err((Outcome::Unproven, why))
}

pub(super) fn event(client: Client, agent: &Agent, kind: EventBody) -> Event {
    Event { body: kind, client: client.name(), agent: agent.clone(), session: None, cwd: None }
}

fn event_body(call: ToolCall) -> EventBody {
    match (call.tool.as_str(), call.tool.strip_prefix("after:")) {
        ("Prompt", _) => EventBody::Prompt(call.argument("prompt").unwrap_or_default().to_owned()),
        ("SessionStart", _) => EventBody::SessionStart,
        (_, Some(tool)) => {
            let call = ToolCall { tool: tool.to_owned(), input: call.input.clone() };
            EventBody::AfterTool { call, output: String::new(), has_failed: false }
        }
        _ => EventBody::BeforeTool(call),
    }
}

/// A canary's paths start at its config's folder, and clients send absolute ones.
fn placed(mut call: ToolCall, site: &Site, instance: &Instance) -> ToolCall {
    let anchor = &instance.layer.anchor;
    if let Some(path) = call.argument("file_path") {
        call.input["file_path"] = anchor.locate(path).as_str().into();
    }
    if let Some(line) = call.command_line().filter(|_| anchor.folder != site.directory) {
        let folder = shlex::try_quote(anchor.folder.as_str()).unwrap_or_default();
        call.input["command"] = format!("(cd {folder} && {line})").into();
    }
    call
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_made_up_to_match_its_pattern() {
        let name = |pattern: &str| made_up(&pattern.parse().unwrap()).and_then(|agent| agent.name);
        assert_eq!(name("db-*").as_deref(), Some("db-canary"));
        assert_eq!(name("[a-c]?[!x]").as_deref(), Some("ax_"));
        assert_eq!(name("@main"), None);
    }
}
