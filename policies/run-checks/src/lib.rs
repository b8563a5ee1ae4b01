//! Runs granted commands after an edit, before a command, or at the start of a session.

use denywins_sdk::host::{self, Outcome};
use denywins_sdk::{
    Access, Agent, Canary, Capabilities, Command, CommandSet, Effect, EventKind, Interest, Manner, PathSet, Place,
    Policy, Probe, SettingsError, ToolCall, UNKNOWN, Verdict, export_policy,
};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct RunChecks {
    /// When each `grant.run` is run: after an `edit`, with the files as "$@"; before a `command`; or at `session-start`.
    on: Occasion,
    /// With `edit`, the files to check. By default, all in the project that git does not ignore.
    paths: Option<PathSet>,
    /// With `command`, the leading words of the commands that wait for the checks, such as `git push`.
    commands: CommandSet,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum Occasion {
    #[default]
    Edit,
    Command,
    SessionStart,
}

/// For the outputs of all commands together. It leaves room for the rest of a message.
const SHOWN_BYTES: usize = 3000;

impl Policy for RunChecks {
    const EVENTS: &[EventKind] = &[EventKind::BeforeTool, EventKind::AfterTool, EventKind::SessionStart];
    const EFFECTS: &[Interest<'static>] = &[Interest::Write, Interest::AnyCommand];
    const CAPABILITIES: Capabilities = Capabilities::NONE.run().advise();
    const EXAMPLES: &str = include_str!("../examples.json");

    fn validate(&self) -> Result<(), SettingsError> {
        match (self.on, self.paths.is_some(), self.commands.patterns().is_empty()) {
            (Occasion::Command, _, true) => {
                Err(SettingsError::new("on", "it needs `commands`, such as [\"git push\"]"))
            }
            (Occasion::Edit | Occasion::SessionStart, _, false) => {
                Err(SettingsError::new("commands", "it only counts with `settings.on = \"command\"`"))
            }
            (Occasion::Command | Occasion::SessionStart, true, _) => {
                Err(SettingsError::new("paths", "it only counts with `settings.on = \"edit\"`"))
            }
            _ => Ok(()),
        }
    }

    fn narrowed_effects(&self) -> Option<Vec<Interest<'_>>> {
        let (event, effects) = match (self.on, &self.paths) {
            (Occasion::Edit, Some(paths)) => (EventKind::AfterTool, paths.as_effects(Interest::WriteTo)),
            (Occasion::Edit, None) => (EventKind::AfterTool, vec![Interest::Write]),
            (Occasion::Command, _) => (EventKind::BeforeTool, self.commands.as_effects()),
            (Occasion::SessionStart, _) => (EventKind::SessionStart, Vec::new()),
        };
        Some([event, EventKind::SessionStart].map(Interest::On).into_iter().chain(effects).collect())
    }

    fn before_tool(&self, call: &ToolCall, _agent: &Agent) -> Verdict {
        let waits =
            |command: &Command| self.commands.touched_by(command).is_some() && is_for_the_project(command, call);
        let Some(command) = call.commands().into_iter().find(waits) else { return Verdict::Pass };
        let names = checks();
        if let Some(change) = call.accesses().iter().find(|access| !names.is_empty() && comes_first(access, &command)) {
            let reason =
                format!("The checks before `{}` would miss this call's change to {}.", command.shown(), change.shown());
            return Verdict::deny(reason).instead("Make the change in a call of its own.");
        }
        let failure = names.iter().find_map(|name| failure(name, host::run_for(name, &command), SHOWN_BYTES));
        failure.map_or(Verdict::Pass, |failure| {
            Verdict::deny(format!("`{}` must wait: {failure}", command.shown()))
                .instead("Fix the cause, then try again. If you cannot, tell the user what still fails.")
        })
    }

    fn after_tool(&self, call: &ToolCall, _agent: &Agent) -> Verdict {
        let mut files = call.accesses();
        // A command may have failed after its edit, but a file tool has then made none.
        files.retain(|file| self.is_checked(file) && (!call.has_failed() || !call.commands().is_empty()));
        let names = if self.on == Occasion::Edit && !files.is_empty() { checks() } else { Vec::new() };
        let run = |name: &String| failure(name, host::run_on(name, &files).transpose()?, SHOWN_BYTES / names.len());
        let failures: Vec<_> = names.iter().filter_map(run).collect();
        if !failures.is_empty() {
            host::advise(&format!(
                "After this edit, {}\nThe edit was made. Fix what the checks report.",
                failures.join("\n")
            ));
        }
        Verdict::Pass
    }

    fn session_start(&self, _agent: &Agent) {
        let names = checks();
        for name in names.iter().filter(|_| self.on == Occasion::SessionStart) {
            let share = SHOWN_BYTES / names.len();
            match host::run(name) {
                Ok(outcome) if outcome.passed && outcome.output.trim().is_empty() => {}
                Ok(outcome) if outcome.passed => {
                    host::advise(&format!("`{}` prints:\n{}", outcome.command, outcome.end_of_output(share)));
                }
                other => {
                    host::notify(&format!("The command `{name}` failed, so the model's briefing lacks it."));
                    host::advise(&failure(name, other, share).unwrap_or_default());
                }
            }
        }
    }

    fn canaries(&self, _agent: &Agent) -> Vec<Canary> {
        let canary = |name: String, probe| Canary::new(name, probe, Probe::shell("true"));
        match self.on {
            Occasion::Edit => {
                let path = self.paths.as_ref().map_or(Some("denywins-canary.txt".to_owned()), PathSet::canary_path);
                vec![match path {
                    Some(path) => canary(format!("edit {path}"), Probe::write(&path, "canary\n").after()).advised(),
                    None => Canary::unproven("edit a file", "no name could be made up that `paths` covers"),
                }]
            }
            Occasion::Command => {
                let commands = self.commands.canary_commands();
                commands.map(|(rule, command)| canary(format!("run {rule}"), Probe::unreached(&command))).collect()
            }
            Occasion::SessionStart => vec![canary("start a session".to_owned(), Probe::session_start()).advised()],
        }
    }
}

impl RunChecks {
    fn is_checked(&self, access: &Access) -> bool {
        is_edit(access) && access.kind() == Effect::Write && self.paths.as_ref().is_none_or(|paths| paths.holds(access))
    }
}

/// Whether it changes what a file of the project's own holds.
fn is_edit(access: &Access) -> bool {
    let leaves_content = matches!(access.manner(), Some(Manner::Permissions | Manner::Metadata | Manner::CreateFolder));
    let is_in_git = |path: &String| path.starts_with(".git/");
    matches!(access.kind(), Effect::Write | Effect::Delete)
        && !leaves_content
        && access.relative_path().is_some_and(|path| !is_in_git(&path))
        && !access.is_ignored()
}

/// Whether it is an edit that the call may make before the command.
fn comes_first(access: &Access, command: &Command) -> bool {
    // What git itself changes, as in `git stash && git push`, is no new work.
    let is_earlier = |by: Command| by.program() != "git" && by.position() < command.position();
    access.command().is_some_and(is_earlier) && is_edit(access)
}

/// A push from another repository is no business of this project's tests.
fn is_for_the_project(command: &Command, call: &ToolCall) -> bool {
    let is_ours = |top: String| {
        top.contains(UNKNOWN)
            || PathSet::of(Place::Project).contains(&top)
            || call.repository().is_none_or(|own| own.top() == top)
    };
    command.repository().is_none_or(|repository| is_ours(repository.top()))
}

/// The granted commands. With none there is no check, and the user must know.
fn checks() -> Vec<String> {
    let names = host::granted_commands();
    if names.is_empty() {
        host::notify("No check is run. Set `grant.run.NAME = \"COMMAND\"` for this policy, then run `denywins trust`.");
    }
    names
}

fn failure(name: &str, ended: Result<Outcome, String>, bytes: usize) -> Option<String> {
    match ended {
        Ok(outcome) => (!outcome.passed).then(|| outcome.failure(bytes)),
        Err(why) => Some(format!("the check `{name}` could not be run: {why}.")),
    }
}

export_policy!(RunChecks);

#[cfg(test)]
mod tests {
    use denywins_sdk::testing::{advice, configured, grant_command, main_agent, ran, write};

    use super::*;

    #[test]
    fn every_failure_after_an_edit_keeps_the_end_of_its_output() {
        for name in ["a", "b", "c"] {
            grant_command(name, name == "b", &format!("{}{name} ends so\n", "é line\n".repeat(1000)));
        }
        RunChecks::default().after_tool(&ran(write("src/a.py", ""), ""), &main_agent());
        let [told] = advice().try_into().unwrap();
        assert!(
            told.contains("a ends so") && told.contains("c ends so") && !told.contains("b ends") && told.len() < 4000
        );
    }

    #[test]
    fn a_setting_that_would_do_nothing_is_refused() {
        for (settings, place) in [
            (r#"{"on": "command"}"#, "on"),
            (r#"{"commands": ["git push"]}"#, "commands"),
            (r#"{"on": "session-start", "paths": ["src"]}"#, "paths"),
        ] {
            assert_eq!(configured::<RunChecks>(settings).err().unwrap().setting, place);
        }
    }
}
