use denywins_sdk::{EventKind, Interest, Action, Agent, Effect, PathSet, Policy, ToolCall, Verdict, export_policy};

/// The policy's settings.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Frozen {
    /// Files that no agent may change.
    paths: PathSet,
}

impl Default for Frozen {
    fn default() -> Self {
        Self { paths: PathSet::new(["migrations"]) }
    }
}

impl Policy for Frozen {
    const EVENTS: &[EventKind] = &[EventKind::BeforeTool];
    const EFFECTS: &[Interest<'static>] = &[Interest::Write, Interest::Delete];
    const EXAMPLES: &str = include_str!("../examples.json");

    fn before_tool(&self, call: &ToolCall, _agent: &Agent) -> Verdict {
        for change in call.changes().filter(|change| change.kind() != Effect::Checkout) {
            if let Some(hit) = self.paths.touched_by(&change) {
                let action = if hit.certain { Action::Deny } else { Action::Ask };
                return action.because(format!("{} is frozen.", hit.shown)).instead("Ask the user to change it.");
            }
        }
        Verdict::Pass
    }
}

export_policy!(Frozen);
