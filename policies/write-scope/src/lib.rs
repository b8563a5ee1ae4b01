//! Lets an agent write only under the given paths.

use denywins_sdk::host::Confinement;
use denywins_sdk::{
    Access, Agent, Canary, Effect, EventKind, Interest, Manner, PathSet, Place, Policy, Probe, ToolCall, UNKNOWN,
    Unseen, Verdict, export_policy,
};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WriteScope {
    /// Folders or globs in which the agent may create, change and delete files, besides the temp folder.
    paths: PathSet,
    /// What is done about programs whose effects cannot be read, such as `make`, for the rest of the project.
    #[serde(default = "watch")]
    unseen: Unseen,
}

fn watch() -> Unseen {
    Unseen::Watch
}

const KEEP_TO_SCOPE: &str = "Keep to those paths, and report any other change that is needed.";

impl Policy for WriteScope {
    const EVENTS: &[EventKind] = &[EventKind::BeforeTool];
    const EFFECTS: &[Interest<'static>] =
        &[Interest::Write, Interest::Delete, Interest::UnresolvedCommand, Interest::Confine, Interest::Watch];
    const EXAMPLES: &str = include_str!("../examples.json");

    fn narrowed_effects(&self) -> Option<Vec<Interest<'_>>> {
        let always = [Interest::Write, Interest::Delete, Interest::UnresolvedCommand];
        Some(always.into_iter().chain(self.unseen.interest()).collect())
    }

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
                .instead(KEEP_TO_SCOPE)
        });
        let unread = call.unresolved().into_iter().filter(|doubt| doubt.kind() == Effect::Command).map(|code| {
            Verdict::ask(format!("{}, and `{}` could write anywhere: {}.", limit(), code.origin(), code.reason()))
                .instead("Spell the command out.")
        });
        match Verdict::strictest(changes.chain(unread)) {
            denial @ Verdict::Deny(_) => denial,
            verdict if call.unseen().is_empty() => verdict,
            verdict => Verdict::strictest([verdict, self.restrain(&limit())]),
        }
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
    /// Only the project is guarded from unseen programs: they need their caches in the home.
    fn restrain(&self, limit: &str) -> Verdict {
        let patterns = self.paths.patterns().iter().map(|pattern| pattern.trim());
        let (excluded, included): (Vec<_>, Vec<_>) = patterns.partition(|pattern| pattern.starts_with('!'));
        let rest = PathSet::new(included.iter().map(|pattern| format!("!{pattern}")).chain([".".to_owned()]));
        let holes = (!excluded.is_empty()).then(|| PathSet::new(excluded.iter().map(|pattern| &pattern[1..])));
        let instead = format!("{limit}. {KEEP_TO_SCOPE}");
        Verdict::strictest([rest].iter().chain(&holes).map(|outside| match self.unseen.apply(outside, &instead) {
            Confinement::Mixed(command) => Verdict::deny(format!(
                "{limit}, so this call's programs must run with the rest of the project read-only, and `{command}` cannot."
            ))
            .instead("Run that command as a call of its own, and the rest as another."),
            _ => Verdict::Pass,
        }))
    }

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
