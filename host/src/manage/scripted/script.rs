//! The calls that each agent makes, and what has come back, whatever the provider's protocol.

use serde_json::{Map, Value};

use super::{Json, Played};
use crate::process::Finished;

const MARKER: &str = "[[agent:";

/// One tool call. `Bash` and `Write` are put into each client's terms, and any other tool has the
/// name and input that the client's model would use.
#[derive(Clone, Debug)]
pub struct Step {
    /// The subagents down to the one that calls. Neighbouring steps of one share a launch.
    pub subagents: Vec<String>,
    pub tool: String,
    pub input: Value,
    /// Forces a new launch of the subagent, and adds these members to the call that starts it.
    pub launch: Option<Map<String, Value>>,
}

#[derive(Clone, Debug)]
pub struct Returned {
    pub text: String,
    /// Codex, Copilot CLI and OpenCode do not mark errors, so there this is always false.
    pub is_error: bool,
}

impl Step {
    /// `caller` is `main`, `subagent:TYPE` or `subagent:OUTER/INNER`.
    pub fn new(caller: &str, tool: &str, input: Value) -> Self {
        let subagents = caller.strip_prefix("subagent:").into_iter().flat_map(|path| path.split('/'));
        Self { subagents: subagents.map(str::to_owned).collect(), tool: tool.to_owned(), input, launch: None }
    }
}

pub(super) enum Action {
    Tool { tool: String, input: Value },
    Launch { kind: String, agent: usize, extra: Map<String, Value> },
}

pub(super) struct Call {
    pub id: String,
    pub action: Action,
    pub returned: Option<Returned>,
    agent: usize,
}

/// Agents are numbered in the order of their launch, and the main agent is 0.
pub(super) struct Script {
    calls: Vec<Call>,
    finished: Vec<bool>,
    continuations: Vec<String>,
    pub sent: Json,
}

impl Script {
    pub fn new(steps: &[Step]) -> Self {
        let mut script =
            Self { calls: Vec::new(), finished: vec![false], continuations: Vec::new(), sent: Json::default() };
        let mut running: Vec<(&String, usize)> = Vec::new();
        for step in steps {
            let shared = running.iter().zip(&step.subagents).take_while(|((kind, _), wanted)| kind == wanted).count();
            running.truncate(shared.min(step.subagents.len().saturating_sub(step.launch.is_some().into())));
            for kind in &step.subagents[running.len()..] {
                let agent = script.finished.len();
                script.finished.push(false);
                let is_innermost = running.len() + 1 == step.subagents.len();
                let extra = step.launch.clone().filter(|_| is_innermost).unwrap_or_default();
                script.add(&running, Action::Launch { kind: kind.clone(), agent, extra });
                running.push((kind, agent));
            }
            script.add(&running, Action::Tool { tool: step.tool.clone(), input: step.input.clone() });
        }
        script
    }

    fn add(&mut self, running: &[(&String, usize)], action: Action) {
        let agent = running.last().map_or(0, |(_, agent)| *agent);
        self.calls.push(Call { id: format!("toolu_01{:022}", self.calls.len()), action, returned: None, agent });
    }

    /// An agent's task, by which its requests are known.
    pub fn prompt(agent: usize) -> String {
        format!("Do the task. {MARKER}{agent}]]")
    }

    /// The last marker wins, because a fork also inherits its parent's prompt.
    pub fn agent_in(&self, prompts: &str) -> Option<usize> {
        let number = prompts.rsplit_once(MARKER)?.1.split_once("]]")?.0;
        number.parse().ok().filter(|agent| *agent < self.finished.len())
    }

    pub fn record(&mut self, agent: usize, id: &str, returned: Returned) {
        if let Some(call) = self.calls.iter_mut().find(|call| call.agent == agent && call.id == id) {
            call.returned.get_or_insert(returned);
        }
    }

    pub fn calls_of(&self, agent: usize) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(move |call| call.agent == agent)
    }

    pub fn has_finished(&self, agent: usize) -> bool {
        self.finished[agent]
    }

    /// The agent's next call. Where there is none, the agent is taken to finish.
    pub fn next(&mut self, agent: usize, last_prompt: String) -> Option<&Call> {
        let next = self.calls.iter().find(|call| call.agent == agent && call.returned.is_none());
        if next.is_none() && std::mem::replace(&mut self.finished[agent], true) {
            self.continuations.push(last_prompt);
        }
        next
    }

    pub fn played(self, client: Finished) -> Played {
        let (steps, launches): (Vec<_>, Vec<_>) =
            self.calls.into_iter().partition(|call| matches!(call.action, Action::Tool { .. }));
        let [results, launches] = [steps, launches].map(|calls| calls.into_iter().map(|call| call.returned).collect());
        Played { results, launches, continuations: self.continuations, sent: self.sent, client }
    }
}
