//! Rules in the config that do less than they seem to.

use serde_json::{Map, Value};

use super::clients::init_again;
use super::{Examined, Finding, Level, frontmatter};
use crate::client::Client;
use crate::client::description::AgentFormat;
use crate::config::{Grants, Instance, LayerKind};
use crate::event::{Agent, Event, EventBody, EventKind, Role, ToolCall};
use crate::judge::{Guard, Judge};
use crate::manage::survey::Registration;
use crate::manage::survey::agents::Definition;
use crate::sandbox::Sandbox;
use crate::site::Site;
use crate::syntax::agent_pattern::AgentPattern;
use crate::text;

/// What `pick` gives for each client that says which agent calls, as "a, b or c".
fn of_identifying(pick: impl Fn(Client) -> Option<String>) -> String {
    let clients = Client::all().filter(|client| client.agents.identity_since.is_some());
    text::choices(&clients.filter_map(pick).collect::<Vec<_>>())
}

pub(super) fn check(site: &Site, judge: &Judge, sandbox: &Sandbox, definitions: &[Definition]) -> Vec<Finding> {
    let broken = judge.warm().into_iter();
    let mut findings: Vec<_> = broken
        .map(|(instance, fault)| Finding::of_fault("broken-config", &instance.layer.document.file, fault))
        .collect();
    for guard in &judge.guards {
        findings.extend(state(guard));
        findings.extend(ended_exceptions(site, guard.instance));
        findings.extend(unmatched_patterns(guard, sandbox, definitions));
        findings.extend(definitions.iter().filter_map(|agent| delegation(judge, guard.instance, agent, definitions)));
    }
    findings
}

fn state(guard: &Guard) -> Vec<Finding> {
    let Guard { instance, pause, ready } = guard;
    let name = &instance.name;
    let paused = pause.as_ref().map(|pause| {
        let problem = format!("{name} is paused for another {}", pause.time_left());
        Finding::new(Level::Off, "paused", instance.place(&[]), problem, "run `denywins resume`")
    });
    let void = guard.is_untrusted().then(|| {
        // Without approving or rewriting, a policy still guards. Without its command, its files or its voice, it cannot.
        let Grants { run, read, advise, .. } = &instance.grants;
        let level = Level::off_if(!run.is_empty() || !read.is_empty() || *advise);
        let problem = format!(
            "the grants of {name} are void until you trust them: it may not {}",
            instance.grants.described().join(", or ")
        );
        Finding::new(level, "void-grant", instance.place(&["grant"]), problem, "run `denywins trust`")
    });
    let runs_nothing =
        instance.grants.run.is_empty() && ready.as_ref().is_ok_and(|ready| ready.policy.summary.capabilities.run);
    let idle = runs_nothing.then(|| {
        let problem = format!("{name} works by running commands, and is granted none");
        let fix = "set `grant.run.NAME = \"COMMAND\"` in its table, then run `denywins trust`";
        let is_bundled = ready.as_ref().is_ok_and(|ready| ready.policy.component.is_bundled());
        Finding::new(Level::off_if(is_bundled), "idle-policy", instance.place(&[]), problem, fix)
    });
    paused.into_iter().chain(void).chain(idle).collect()
}

/// Those that a baseline has for other repositories are not this one's concern.
fn ended_exceptions(site: &Site, instance: &Instance) -> impl Iterator<Item = Finding> {
    instance.exceptions.iter().enumerate().filter(|(_, exception)| exception.is_for(&site.root)).filter_map(
        |(index, exception)| {
            let (day, _) = exception.until.as_ref().filter(|_| exception.has_ended())?;
            let problem = format!("{}: the exception for {} ended on {day}", instance.name, exception.subject());
            let place = instance.place(&["exception", &index.to_string(), "until"]);
            Some(Finding::new(
                Level::Warning,
                "ended-exception",
                place,
                problem,
                "remove it, or give it a later `until`",
            ))
        },
    )
}

/// The settings that the policy's schema marks as lists of agents, each with its value if it is set.
fn agent_settings<'a>(guard: &'a Guard, sandbox: &Sandbox) -> Vec<(String, Option<&'a Vec<Value>>)> {
    let Some(manifest) = guard.ready.as_ref().ok().and_then(|ready| sandbox.manifest(&ready.policy).ok()) else {
        return Vec::new();
    };
    let marked = manifest.settings["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, schema)| schema["items"]["format"] == "agent-pattern");
    marked.map(|(name, _)| (name.clone(), guard.instance.table.settings.get(name).and_then(Value::as_array))).collect()
}

fn types(client: Client, definitions: &[Definition]) -> impl Iterator<Item = &str> {
    let defined = definitions.iter().filter(move |agent| agent.client == client).map(|agent| agent.name.as_str());
    client.description().agents.built_in.iter().map(String::as_str).chain(defined)
}

fn subagent(name: &str) -> Agent {
    Agent::new(Role::Subagent, Some(name))
}

fn unmatched_patterns(guard: &Guard, sandbox: &Sandbox, definitions: &[Definition]) -> Vec<Finding> {
    let instance = guard.instance;
    let known = || Client::all().flat_map(|client| types(client, definitions));
    let mut lists = vec![
        (vec!["agents".to_owned()], instance.table.agents.clone().unwrap_or_default()),
        (vec!["except-agents".to_owned()], instance.table.except_agents.clone()),
    ];
    for (name, value) in agent_settings(guard, sandbox) {
        let patterns = value.into_iter().flatten().filter_map(|pattern| pattern.as_str().map(str::to_owned));
        lists.push((vec!["settings".to_owned(), name], patterns.collect()));
    }
    let mut findings = Vec::new();
    for (keys, patterns) in &lists {
        for (index, typed) in patterns.iter().enumerate() {
            let Ok(pattern @ AgentPattern::Type(_)) = typed.parse() else { continue };
            if known().any(|name| subagent(name).fits(&pattern)) {
                continue;
            }
            let fix = match text::closest(typed, known()) {
                _ if ["main", "subagent", "unknown"].contains(&typed.as_str()) => format!("did you mean `@{typed}`?"),
                Some(meant) => format!("did you mean `{meant}`?"),
                None => {
                    let folders = of_identifying(|client| client.agents.folders.last().cloned());
                    format!("define that agent in {folders}, or correct the pattern")
                }
            };
            // The rules of the user, the system and a baseline may be meant for other projects' agents.
            let is_the_projects = instance.layer.kind == LayerKind::Project && instance.baseline().is_none();
            let level = Level::off_if(keys[0] == "agents" && is_the_projects);
            let index = index.to_string();
            let place = instance.place(&keys.iter().chain([&index]).map(String::as_str).collect::<Vec<_>>());
            let problem = format!("{}: `{typed}` in `{}` matches no defined agent", instance.name, keys.join("."));
            findings.push(Finding::new(level, "unknown-agent", place, problem, fix));
        }
    }
    findings
}

/// An agent that a rule picks by its type, and that may start one which the rule leaves alone.
fn delegation(judge: &Judge, instance: &Instance, agent: &Definition, definitions: &[Definition]) -> Option<Finding> {
    let caller = subagent(&agent.name);
    let lists = |key: &str| {
        frontmatter::tools(&agent.settings[key])
            .map(|tools| tools.iter().any(|tool| matches!(*tool, "Agent" | "Task" | "*")))
    };
    let has_tool = agent.client.agents.format != Some(AgentFormat::Frontmatter)
        || lists("tools") != Some(false) && lists("disallowedTools") != Some(true);
    if instance.agents.is_none() || !instance.concerns(&caller) || !has_tool {
        return None;
    }
    let may_start = |name: &&str| {
        let call = ToolCall {
            tool: "Agent".to_owned(),
            input: Map::from_iter([("subagent_type".to_owned(), Value::from(*name))]),
        };
        let event = Event {
            body: EventBody::BeforeTool(call),
            client: agent.client.name(),
            agent: caller.clone(),
            session: None,
            cwd: None,
        };
        !judge.judge(event).decision.stops()
    };
    // A rule for every subagent but a few means those few to be delegated to.
    let is_free = |name: &&str| !instance.agents.iter().flatten().any(|pattern| subagent(name).fits(pattern));
    let target = types(agent.client, definitions).filter(is_free).find(may_start)?;
    let problem = format!("{} can delegate to {target}, which {} does not restrict", agent.name, instance.name);
    let fix = format!("add a tool-rules policy with `agents = [\"{}\"]` and `settings.deny = [\"Agent\"]`", agent.name);
    Some(Finding::new(Level::Warning, "delegation", agent.file.display(), problem, fix).of(agent.client))
}

/// The rules that depend on who calls, in a client that has our hook and does not say.
pub(super) fn without_identity(judge: &Judge, sandbox: &Sandbox, examined: &Examined) -> Vec<Finding> {
    let client = examined.survey.client;
    let is_old = examined.version.zip(client.agents.identity_since).is_some_and(|(version, first)| version < first);
    if !examined.has_ours() || client.sends_identity() && !is_old {
        return Vec::new();
    }
    let seen = Agent::new(client.agents.role_when_too_old.unwrap_or(Role::Unknown), None);
    let finding = |guard: &Guard| {
        let instance = guard.instance;
        let mut keys: Vec<String> = agent_settings(guard, sandbox)
            .into_iter()
            .filter(|(_, value)| value.is_none_or(|list| !list.is_empty()))
            .map(|(name, _)| format!("`{name}`"))
            .collect();
        let is_by_identity =
            |patterns: &[AgentPattern]| !patterns.is_empty() && !patterns.contains(&AgentPattern::Role(Role::Unknown));
        keys.extend(is_by_identity(instance.agents.as_deref().unwrap_or_default()).then(|| "`agents`".to_owned()));
        keys.extend(is_by_identity(&instance.except_agents).then(|| "`except-agents`".to_owned()));
        let is_off = !instance.concerns(&seen);
        let effect = match seen.role {
            _ if is_off => "judges nobody",
            Role::Main => "treats every agent as the main one",
            _ => "binds every agent alike",
        };
        let others = of_identifying(|client| Some(client.to_string()));
        let fix = match (is_old, is_off) {
            (true, _) => format!("upgrade {client}"),
            (false, true) => format!("add \"@unknown\" to `agents` to bind every agent there, or use {others}"),
            (false, false) => format!("use {others} where agents must differ"),
        };
        let problem = format!(
            "{client} sends no identity, so {} of {} cannot work there: it {effect}",
            text::listed(&keys),
            instance.name
        );
        (!keys.is_empty())
            .then(|| Finding::new(Level::off_if(is_off), "no-identity", instance.place(&[]), problem, fix).of(client))
    };
    judge.guards.iter().filter(|guard| wants(guard, EventKind::BeforeTool)).filter_map(finding).collect()
}

pub(super) fn wants(guard: &Guard, kind: EventKind) -> bool {
    guard.ready.as_ref().is_ok_and(|ready| ready.takes(kind))
}

/// The hooks that the client would give up on before a granted command's own timeout.
pub(super) fn cut_short(judge: &Judge, examined: &Examined) -> Vec<Finding> {
    let finding = |hook: &Registration| {
        let (kind, timeout) = (hook.described_event()?.kind, hook.timeout()?);
        let is_longer = |guard: &&Guard| guard.instance.grants.run.values().any(|command| command.timeout >= timeout);
        let guard = judge.guards.iter().filter(|guard| wants(guard, kind)).find(is_longer)?;
        let problem =
            format!("the {} hook's timeout ends before those of {}'s commands", hook.event, guard.instance.name);
        let finding = Finding::new(Level::Warning, "short-timeout", hook.file.display(), problem, init_again(hook));
        (!matches!(kind, EventKind::Stop | EventKind::Prompt)).then(|| finding.of(hook.client))
    };
    examined.survey.hooks.iter().filter(|hook| hook.ours && hook.off.is_none()).filter_map(finding).collect()
}
