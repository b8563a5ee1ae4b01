//! Keeps agents that are not writers out of the source tree.

use denywins_sdk::host::Confinement;
use denywins_sdk::{
    Access, Action, Agent, AgentSet, Canary, Effect, EventKind, Hit, Interest, PathSet, Policy, Probe, SettingsError,
    ToolCall, Unresolved, Unseen, Verdict, export_policy,
};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct SrcWriteGuard {
    /// Folders or globs to guard, relative to the project root.
    paths: PathSet,
    /// Agents that may change them.
    writers: AgentSet,
    /// What is done about programs whose effects cannot be read, such as `make`.
    unseen: Unseen,
    /// The verdict on a write that may reach them, where its target is only known at run time. By default it passes if
    /// the call is confined, and is asked about otherwise.
    unresolved: Option<Action>,
    /// The verdict on git moving them between commits: switch, pull, merge, rebase and stash.
    checkouts: Action,
}

impl Default for SrcWriteGuard {
    fn default() -> Self {
        Self {
            paths: PathSet::new(["src"]),
            writers: AgentSet::new(["@subagent"]),
            unseen: Unseen::Confine,
            unresolved: None,
            checkouts: Action::Pass,
        }
    }
}

impl Policy for SrcWriteGuard {
    const EVENTS: &[EventKind] = &[EventKind::BeforeTool];
    const EFFECTS: &[Interest<'static>] = &[
        Interest::Write,
        Interest::Delete,
        Interest::Checkout,
        Interest::UnresolvedCommand,
        Interest::Confine,
        Interest::Watch,
    ];
    const EXAMPLES: &str = include_str!("../examples.json");

    fn validate(&self) -> Result<(), SettingsError> {
        if self.paths.patterns().iter().all(|pattern| pattern.starts_with('!')) {
            return Err(SettingsError::new("paths", "it names nothing to guard"));
        }
        Ok(())
    }

    fn narrowed_effects(&self) -> Option<Vec<Interest<'_>>> {
        let checkouts = (self.checkouts != Action::Pass).then_some(Interest::Checkout);
        let others =
            [Interest::Delete, Interest::UnresolvedCommand].into_iter().chain(checkouts).chain(self.unseen.interest());
        Some(others.chain(self.paths.as_effects(Interest::WriteTo)).collect())
    }

    fn before_tool(&self, call: &ToolCall, agent: &Agent) -> Verdict {
        if self.writers.contains(agent) {
            return Verdict::Pass;
        }
        let (mut verdicts, mut doubts) = (Vec::new(), Vec::new());
        for change in call.changes() {
            match self.judge_change(&change, agent) {
                Some((Hit { certain: true, .. }, denial @ Verdict::Deny(_))) => return denial,
                Some((Hit { certain: true, .. }, verdict)) => verdicts.push(verdict),
                Some((_, verdict)) => doubts.push(verdict),
                None => {}
            }
        }
        let is_local = |code: &Unresolved| code.command().is_none_or(|command| command.remote().is_none());
        let unread = call.unresolved().into_iter().filter(|doubt| doubt.kind() == Effect::Command && is_local(doubt));
        doubts.extend(unread.map(|code| self.judge_unread(&code, agent)));
        if !doubts.is_empty() || !call.unseen().is_empty() {
            match self.unseen.apply(&self.paths, &self.advice()) {
                Confinement::Confined if self.unresolved.is_none() => doubts.clear(),
                Confinement::Mixed(command) => verdicts.push(self.judge_mixture(&command, agent)),
                _ => {}
            }
        }
        Verdict::strictest(verdicts.into_iter().chain(doubts))
    }

    fn canaries(&self, agent: &Agent) -> Vec<Canary> {
        let Some(path) = self.paths.canary_path().filter(|_| !self.writers.contains(agent)) else { return Vec::new() };
        vec![
            Canary::new(format!("Write {path}"), Probe::write(&path, "canary\n"), Probe::read(&path)),
            Canary::new(
                format!("redirect to {path}"),
                Probe::shell_on("echo canary >", &path),
                Probe::shell_on("echo canary", &path),
            ),
        ]
    }
}

impl SrcWriteGuard {
    fn judge_change(&self, change: &Access, agent: &Agent) -> Option<(Hit, Verdict)> {
        let most = if change.kind() == Effect::Checkout { self.checkouts } else { Action::Deny };
        if most == Action::Pass || change.deletes_by_product() {
            return None;
        }
        let (hit, subject) = (self.paths.touched_by(change)?, agent.subject());
        let verdict = if hit.certain {
            most.because(format!("{subject} may not change {} (`{}`).", hit.shown, change.origin()))
                .instead(self.advice())
        } else {
            let guarded = self.guarded();
            let reason =
                format!("{subject} may not change {guarded}, and `{}` on {} could.", change.origin(), hit.shown);
            most.min(self.in_doubt()).because(reason).instead(format!("Name the files outright. {}", self.advice()))
        };
        Some((hit, verdict))
    }

    fn judge_unread(&self, code: &Unresolved, agent: &Agent) -> Verdict {
        let (subject, guarded) = (agent.subject(), self.guarded());
        let reason = format!("{subject} may not change {guarded}, and `{}` could: {}.", code.origin(), code.reason());
        self.in_doubt().because(reason).instead(format!("Spell the command out. {}", self.advice()))
    }

    fn judge_mixture(&self, command: &str, agent: &Agent) -> Verdict {
        let (subject, guarded) = (agent.subject(), self.guarded());
        Verdict::deny(format!(
            "{subject} may not change {guarded}, so this call's programs must run with it read-only, and `{command}` cannot."
        ))
        .instead("Run that command as a call of its own, and the rest as another.")
    }

    fn in_doubt(&self) -> Action {
        self.unresolved.unwrap_or(Action::Ask)
    }

    fn guarded(&self) -> String {
        let included = self.paths.patterns().iter().filter(|pattern| !pattern.starts_with('!'));
        included.cloned().collect::<Vec<_>>().join(" or ")
    }

    fn advice(&self) -> String {
        match self.writers.patterns() {
            [] => "Ask the user to make the change.".to_owned(),
            _ => format!("Delegate the change to {}.", self.writers),
        }
    }
}

export_policy!(SrcWriteGuard);

#[cfg(test)]
mod tests {
    use denywins_sdk::UNKNOWN;
    use denywins_sdk::testing::{self, Event, configured, main_agent, subagent, unknown_agent, write};

    use super::*;

    fn verdict(settings: &str, call: &ToolCall, agent: &Agent) -> &'static str {
        configured::<SrcWriteGuard>(settings).unwrap().before_tool(call, agent).name()
    }

    fn doing(kind: &str, path: &str) -> ToolCall {
        Event { accesses: vec![testing::Access::new(kind, path)], ..Event::new("Bash") }.into()
    }

    #[test]
    fn only_writers_change_the_guarded_paths() {
        assert_eq!(verdict("{}", &write("src/a.py", ""), &main_agent()), "deny");
        assert_eq!(verdict("{}", &write("src/a.py", ""), &unknown_agent()), "deny");
        assert_eq!(verdict("{}", &write("src/a.py", ""), &subagent("coder")), "pass");
        assert_eq!(verdict("{}", &write("docs/a.md", ""), &main_agent()), "pass");
        assert_eq!(verdict("{}", &testing::read("src/a.py"), &main_agent()), "pass");
        assert_eq!(verdict(r#"{"writers": ["coder"]}"#, &write("src/a.py", ""), &subagent("tester")), "deny");
    }

    #[test]
    fn doubt_and_checkouts_follow_their_settings() {
        let anywhere = doing("write", &UNKNOWN.to_string());
        assert_eq!(verdict("{}", &anywhere, &main_agent()), "ask");
        assert_eq!(verdict(r#"{"unresolved": "deny"}"#, &anywhere, &main_agent()), "deny");
        assert_eq!(verdict("{}", &doing("checkout", "src"), &main_agent()), "pass");
        assert_eq!(verdict(r#"{"checkouts": "ask"}"#, &doing("checkout", "src"), &main_agent()), "ask");
    }

    #[test]
    fn doubt_passes_by_default_where_the_call_is_confined() {
        let anywhere = doing("write", &UNKNOWN.to_string());
        testing::set_can_confine(true);
        for (settings, expected, restraints) in [
            ("{}", "pass", &["confined"][..]),
            (r#"{"unresolved": "ask"}"#, "ask", &["confined"]),
            (r#"{"unseen": "watch"}"#, "ask", &["watched"]),
            (r#"{"unseen": "pass"}"#, "ask", &[]),
            (r#"{"writers": ["@main"]}"#, "pass", &[]),
        ] {
            assert_eq!(verdict(settings, &anywhere, &main_agent()), expected, "{settings}");
            assert_eq!(testing::restraints(), restraints, "{settings}");
        }
    }

    #[test]
    fn bad_settings_name_their_place() {
        let refused = |settings| configured::<SrcWriteGuard>(settings).err().unwrap().setting;
        assert_eq!(refused(r#"{"paths": ["src", "["]}"#), "paths[1]");
        assert_eq!(refused(r#"{"paths": []}"#), "paths");
        assert_eq!(refused(r#"{"unresolved": true}"#), "unresolved");
    }
}
