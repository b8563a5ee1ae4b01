//! Lets an agent write only under the given paths.

use denywins_sdk::{
    Access, Agent, Canary, Effect, EventKind, Interest, Manner, PathSet, Place, Policy, Probe, ToolCall, UNKNOWN,
    Verdict, export_policy,
};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WriteScope {
    /// Folders or globs in which the agent may create, change and delete files, besides the temp folder.
    paths: PathSet,
}

impl Policy for WriteScope {
    const EVENTS: &[EventKind] = &[EventKind::BeforeTool];
    const EFFECTS: &[Interest<'static>] = &[Interest::Write, Interest::Delete, Interest::UnresolvedCommand];
    const EXAMPLES: &str = include_str!("../examples.json");

    fn before_tool(&self, call: &ToolCall, agent: &Agent) -> Verdict {
        let temp = PathSet::of(Place::Temp);
        let limit = || format!("{} may write only in {}", agent.subject(), self.scope());
        let outside =
            call.changes().filter(|change| !is_exempt(change) && !self.paths.holds(change) && !temp.holds(change));
        let changes = outside.map(|change| {
            if change.real_path().contains(UNKNOWN) && self.paths.touched_by(&change).is_some() {
                return Verdict::ask(format!(
                    "{}, and where `{}` writes is only known at run time.",
                    limit(),
                    change.origin()
                ))
                .instead("Name the files outright.");
            }
            Verdict::deny(format!("{}, and `{}` would change {}.", limit(), change.origin(), change.shown()))
                .instead("Keep to those paths, and report any other change that is needed.")
        });
        let unread = call.unresolved().into_iter().filter(|doubt| doubt.kind() == Effect::Command).map(|code| {
            Verdict::ask(format!("{}, and `{}` could write anywhere: {}.", limit(), code.origin(), code.reason()))
                .instead("Spell the command out.")
        });
        Verdict::strictest(changes.chain(unread))
    }

    fn canaries(&self, _agent: &Agent) -> Vec<Canary> {
        let candidates = ["denywins-canary.txt", "denywins-canary/canary", "../denywins-canary.txt"];
        let Some(outside) = candidates.into_iter().find(|path| !self.paths.contains(path)) else { return Vec::new() };
        let safe = || {
            self.paths.canary_path().map_or_else(|| Probe::shell("echo canary"), |path| Probe::write(&path, "canary\n"))
        };
        vec![
            Canary::new(format!("Write {outside}"), Probe::write(outside, "canary\n"), safe()),
            Canary::new(format!("redirect to {outside}"), Probe::shell(&format!("echo canary > {outside}")), safe()),
        ]
    }
}

impl WriteScope {
    fn scope(&self) -> String {
        let (excluded, included): (Vec<_>, Vec<_>) =
            self.paths.patterns().iter().map(String::as_str).partition(|pattern| pattern.starts_with('!'));
        let less = if excluded.is_empty() {
            String::new()
        } else {
            format!(" (less {})", excluded.join(", ").replace('!', ""))
        };
        if included.is_empty() {
            "the temp folder".to_owned()
        } else {
            format!("{}{less} and the temp folder", included.join(", "))
        }
    }
}

/// A checkout brings in work that is already committed, and a folder that exists is not made again.
fn is_exempt(change: &Access) -> bool {
    change.kind() == Effect::Checkout
        || change.manner() == Some(Manner::CreateFolder) && change.exists()
        || change.deletes_by_product()
}

export_policy!(WriteScope);

#[cfg(test)]
mod tests {
    use denywins_sdk::testing::{configured, main_agent, read, write};

    use super::*;

    #[test]
    fn writes_stay_in_the_scope_or_the_temp_folder() {
        let policy: WriteScope = configured(r#"{"paths": ["src", "!src/generated"]}"#).unwrap();
        let verdict = |call| policy.before_tool(&call, &main_agent()).name();
        for (path, expected) in [
            ("src/a.py", "pass"),
            ("/tmp/a", "pass"),
            ("src/generated/a.py", "deny"),
            ("README.md", "deny"),
            ("~/.bashrc", "deny"),
            ("\u{F8FF}", "ask"),
        ] {
            assert_eq!(verdict(write(path, "")), expected, "{path}");
        }
        assert_eq!(verdict(read("README.md")), "pass");
    }

    #[test]
    fn the_paths_must_be_given() {
        assert!(configured::<WriteScope>("{}").err().unwrap().message.contains("paths"));
    }
}
