//! Sends an agent back to work while the tests fail.

use denywins_sdk::{Agent, Capabilities, EventKind, Policy, Verdict, export_policy, host};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RequireTests {}

const SHOWN_BYTES: usize = 1500;

impl Policy for RequireTests {
    const EVENTS: &[EventKind] = &[EventKind::Stop, EventKind::SessionStart];
    const CAPABILITIES: Capabilities = Capabilities::NONE.run();
    const EXAMPLES: &str = include_str!("../examples.json");

    fn before_stop(&self, _agent: &Agent) -> Verdict {
        let due = commands().into_iter().filter(|name| !host::unchanged_since_pass(name));
        Verdict::strictest(due.map(|name| {
            match host::run(&name) {
                Ok(outcome) if outcome.passed => Verdict::Pass,
                Ok(outcome) => Verdict::deny(format!("The work is not done: {}", outcome.failure(SHOWN_BYTES)))
                    .instead("Fix the cause, then finish. If you cannot, tell the user what still fails."),
                Err(why) => Verdict::deny(format!("The command `{name}` could not be run: {why}."))
                    .instead("Tell the user that the tests did not run."),
            }
        }))
    }

    fn session_start(&self, _agent: &Agent) {
        commands();
    }
}

/// The granted commands. With none there is no guard, and the user must know.
fn commands() -> Vec<String> {
    let names = host::granted_commands();
    if names.is_empty() {
        host::notify(
            "No tests are run. Set `grant.run.tests = \"COMMAND\"` for this policy, then run `denywins trust`.",
        );
    }
    names
}

export_policy!(RequireTests);

#[cfg(test)]
mod tests {
    use denywins_sdk::testing::{grant_command, main_agent, notices};

    use super::*;

    #[test]
    fn every_granted_command_must_pass() {
        grant_command("lint", true, "");
        assert_eq!(RequireTests {}.before_stop(&main_agent()), Verdict::Pass);
        grant_command("tests", false, &format!("first\n{}3 failed\n", "é ok\n".repeat(1000)));
        let Verdict::Deny(objection) = RequireTests {}.before_stop(&main_agent()) else { panic!("it may stop") };
        assert!(objection.reason.ends_with("é ok\n3 failed") && !objection.reason.contains("first"));
    }

    #[test]
    fn without_a_command_the_user_is_told() {
        assert_eq!(RequireTests {}.before_stop(&main_agent()), Verdict::Pass);
        assert!(notices()[0].contains("grant.run.tests"));
    }
}
