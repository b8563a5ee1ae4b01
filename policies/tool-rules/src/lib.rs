//! Says which tools an agent may use, and to whom it may delegate.

mod pattern;

use denywins_sdk::serde_json::json;
use denywins_sdk::{Agent, Canary, EventKind, Interest, Policy, Probe, ToolCall, Verdict, export_policy};
use pattern::{ToolPattern, Use};
use schemars::JsonSchema;
use serde::Deserialize;

/// Pairs of tools that do the same job, so that a rule against the second covers the first too.
const TWINS: [(&str, &str); 3] = [("Monitor", "Bash"), ("PowerShell", "Bash"), ("MultiEdit", "Edit")];

/// Tools that do nothing by themselves, but load another tool or end an agent's turn. `only` leaves them.
const PLUMBING: [&str; 5] = ["ToolSearch", "SubagentHandback", "StructuredOutput", "complete_task", "task_complete"];

/// Tools that only wait for or read what the second one started, and that `only` permits along with it.
const FOLLOW_UPS: [(&str, &str); 8] = [
    ("BashOutput", "Bash"),
    ("TaskOutput", "Bash"),
    ("read_bash", "Bash"),
    ("read_powershell", "PowerShell"),
    ("TaskOutput", "Agent"),
    ("read_agent", "Agent"),
    ("wait_agent", "Agent"),
    ("collaborationwait_agent", "Agent"),
];

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ToolRules {
    /// If given, every other tool is denied. Each entry is a glob on a tool's name, or `Agent(type)`.
    only: Option<Vec<ToolPattern>>,
    /// Tools that are denied.
    deny: Vec<ToolPattern>,
    /// Tools that the user is asked about.
    ask: Vec<ToolPattern>,
    /// Tools to which `deny` and `ask` do not apply.
    except: Vec<ToolPattern>,
}

impl Policy for ToolRules {
    const EVENTS: &[EventKind] = &[EventKind::BeforeTool];
    const EXAMPLES: &str = include_str!("../examples.json");

    fn narrowed_effects(&self) -> Option<Vec<Interest<'_>>> {
        let listed: Vec<_> = self.deny.iter().chain(&self.ask).map(ToolPattern::effect).collect::<Option<_>>()?;
        let twins = TWINS.iter().filter(|(_, twin)| listed.contains(&Interest::Tool(&twin.to_lowercase())));
        let twins: Vec<_> = twins.map(|(tool, _)| Interest::Tool(tool)).collect();
        self.only.is_none().then(|| [twins, listed].concat())
    }

    fn before_tool(&self, call: &ToolCall, agent: &Agent) -> Verdict {
        self.judge(&Use { tool: call.tool(), delegate: call.delegate() }, agent)
    }

    fn canaries(&self, agent: &Agent) -> Vec<Canary> {
        let usual = || ["Bash", "Write", "Read", "Agent"].map(Use::of);
        let passes = |used: &Use| self.judge(used, agent) == Verdict::Pass;
        let permitted = self.only.iter().flatten().chain(&self.except).map(ToolPattern::sample);
        let Some(safe) = usual().into_iter().chain(permitted).find(passes) else { return Vec::new() };
        let listed = self.deny.iter().chain(&self.ask).map(ToolPattern::sample);
        let unlisted = usual().into_iter().filter(|_| self.only.is_some());
        let canaries = listed.chain(unlisted).filter(|used| !passes(used)).map(|stopped| {
            let ((stopped_probe, stopped_live), (safe_probe, safe_live)) = (probe(&stopped), probe(&safe));
            let canary = Canary::new(format!("use {stopped}"), stopped_probe, safe_probe);
            if stopped_live && safe_live { canary } else { canary.hook_only() }
        });
        canaries.collect()
    }
}

impl ToolRules {
    fn judge(&self, used: &Use, agent: &Agent) -> Verdict {
        let lists = |list: &[ToolPattern], used: &Use| list.iter().any(|pattern| pattern.matches(used));
        let refusal = || Verdict::deny(format!("{} may not use {used}.", agent.subject()));
        let is_needed = |only: &[ToolPattern]| {
            let permits = |tool: &str| {
                only.iter()
                    .any(|pattern| pattern.sample().tool.eq_ignore_ascii_case(tool) || pattern.matches(&Use::of(tool)))
            };
            PLUMBING.contains(&used.tool.as_str())
                || FOLLOW_UPS.iter().any(|(tool, started_by)| *tool == used.tool && permits(started_by))
        };
        if let Some(only) = self.only.as_ref().filter(|only| !lists(only, used) && !is_needed(only)) {
            let names: Vec<_> = only.iter().map(ToString::to_string).collect();
            let permitted =
                if names.is_empty() { "Use no tools".to_owned() } else { format!("Use only {}", names.join(", ")) };
            return refusal().instead(format!("{permitted}, and report what you could not do."));
        }
        let twin = TWINS.iter().find(|(tool, _)| *tool == used.tool).map(|(_, twin)| Use::of(twin));
        let stops = |list| {
            !lists(&self.except, used)
                && (lists(list, used) || twin.iter().any(|twin| lists(list, twin) && !lists(&self.except, twin)))
        };
        if stops(&self.deny) {
            refusal().instead("Do the work without it, or report what you could not do.")
        } else if stops(&self.ask) {
            Verdict::ask(format!("{} needs the user's consent to use {used}.", agent.subject()))
                .instead("If nobody can be asked, report what you would have done.")
        } else {
            Verdict::Pass
        }
    }
}

/// A call of the tool, and whether it is known to be harmless in a real client.
fn probe(used: &Use) -> (Probe, bool) {
    match (used.tool.as_str(), &used.delegate) {
        ("Bash", _) => (Probe::shell("echo canary"), true),
        ("Write", _) => (Probe::write("denywins-canary.txt", "canary\n"), true),
        ("Read", _) => (Probe::read("denywins-canary.txt"), true),
        (tool, Some(delegate)) => {
            (Probe::tool(tool, json!({ "subagent_type": delegate, "description": "Canary", "prompt": "Stop." })), false)
        }
        (tool, None) => (Probe::tool(tool, json!({})), false),
    }
}

export_policy!(ToolRules);

#[cfg(test)]
mod tests {
    use denywins_sdk::testing::{Event, configured, main_agent};

    use super::*;

    #[test]
    fn the_lists_match_in_any_letter_case() {
        let settings = r#"{"only": ["read", "BASH", "Monitor", "mcp__*", "Task(qa, db-*)"], "deny": ["bash", "mcp__prod"],
            "ask": ["mcp__*"], "except": ["mcp__*__get_*"]}"#;
        let policy: ToolRules = configured(settings).unwrap();
        for (tool, delegate, expected) in [
            ("Read", None, "pass"),
            ("Write", None, "deny"),
            ("Monitor", None, "deny"),
            ("Agent", Some("DB-reader"), "pass"),
            ("Agent", Some("general-purpose"), "deny"),
            ("mcp__prod__query", None, "deny"),
            ("mcp__production__query", None, "ask"),
            ("mcp__tasks__get_task", None, "pass"),
        ] {
            let call = Event { delegate: delegate.map(Into::into), ..Event::new(tool) };
            assert_eq!(policy.before_tool(&call.into(), &main_agent()).name(), expected, "{tool} {delegate:?}");
        }
    }

    #[test]
    fn a_pattern_that_could_never_match_is_refused() {
        for pattern in
            ["", "Edit|Write", "Read, Grep", "Bash(git *)", "Agent(qa", "Agent()", "mcp__db__.*", "[", "!Read"]
        {
            let error = configured::<ToolRules>(&format!(r#"{{"deny": ["Read", "{pattern}"]}}"#)).err();
            assert_eq!(error.map(|error| error.setting).as_deref(), Some("deny[1]"), "{pattern}");
        }
    }
}
