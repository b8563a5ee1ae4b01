//! Says which commands an agent may run.

mod coverage;
mod rewrite;

use std::collections::BTreeMap;

use denywins_sdk::{
    Agent, Canary, Capabilities, Command, CommandSet, Effect, EventKind, Interest, Policy, Probe, SettingsError,
    ToolCall, Verdict, export_policy,
};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct CommandRules {
    /// If given, a line that does anything else is denied. Each entry is a command's leading words.
    only: Option<CommandSet>,
    /// Commands that are denied.
    deny: CommandSet,
    /// Commands that the user is asked about.
    ask: CommandSet,
    /// Commands to which `deny` and `ask` do not apply.
    except: CommandSet,
    /// A line that does nothing else runs without a prompt. Needs `grant.approve`.
    approve: CommandSet,
    /// Leading words, and what replaces them. Needs `grant.rewrite`.
    rewrite: BTreeMap<String, String>,
}

impl Policy for CommandRules {
    const EVENTS: &[EventKind] = &[EventKind::BeforeTool];
    const EFFECTS: &[Interest<'static>] = &[
        Interest::AnyCommand,
        Interest::UnresolvedCommand,
        Interest::Tool("Bash"),
        Interest::Tool("Monitor"),
        Interest::Tool("PowerShell"),
    ];
    const CAPABILITIES: Capabilities = Capabilities::NONE.approve().rewrite();
    const EXAMPLES: &str = include_str!("../examples.json");

    fn validate(&self) -> Result<(), SettingsError> {
        let is_broken = |(key, new): &(&String, &String)| {
            key.trim().is_empty() || new.trim().is_empty() || key.contains(['*', '|', '&', ';', '"', '\''])
        };
        self.rewrite.iter().find(is_broken).map_or(Ok(()), |(key, _)| {
            let why = format!("`{key}` needs plain leading words on both sides, such as \"pip\" = \"uv pip\"");
            Err(SettingsError::new(format!("rewrite.{key}"), why))
        })
    }

    fn narrowed_effects(&self) -> Option<Vec<Interest<'_>>> {
        let only_stops = self.only.is_none() && self.approve.patterns().is_empty() && self.rewrite.is_empty();
        only_stops.then(|| [self.deny.as_effects(), self.ask.as_effects(), vec![Interest::UnresolvedCommand]].concat())
    }

    fn before_tool(&self, call: &ToolCall, agent: &Agent) -> Verdict {
        // The host ignores a rewrite that is not granted, so objections must come first.
        let objection = Verdict::strictest([self.listed(call, agent), self.unlisted(call, agent)]);
        if objection != Verdict::Pass {
            return objection;
        }
        if let Some(line) = rewrite::apply(&self.rewrite, call) {
            return Verdict::rewrite_command(line);
        }
        let is_approved = !self.approve.patterns().is_empty()
            && matches!(call.tool().as_str(), "Bash" | "Monitor" | "PowerShell")
            && !call.commands().is_empty()
            && coverage::gap(&self.approve, call).is_none();
        if is_approved { Verdict::Approve } else { Verdict::Pass }
    }

    fn canaries(&self, _agent: &Agent) -> Vec<Canary> {
        let canary = |name, command: &str| Canary::new(name, Probe::unreached(command), Probe::shell("true"));
        let listed = self.deny.canary_commands().chain(self.ask.canary_commands());
        let listed = listed.map(|(rule, command)| canary(format!("run {rule}"), &command));
        let unlisted = self.only.iter().map(|_| canary("run an unlisted command".to_owned(), "denywins-canary"));
        let approved =
            self.approve.canary_commands().map(|(rule, command)| canary(format!("approve {rule}"), &command));
        let keys = self.rewrite.keys().map(|key| (key, CommandSet::new([key])));
        let rewritten =
            keys.filter_map(|(key, set)| Some(canary(format!("rewrite {key}"), &set.canary_commands().next()?.1)));
        listed.chain(unlisted).chain(approved.map(Canary::approved)).chain(rewritten.map(Canary::rewritten)).collect()
    }
}

impl CommandRules {
    fn stopped(&self) -> impl Iterator<Item = &str> {
        self.deny.patterns().iter().chain(self.ask.patterns()).map(|rule| rule.trim())
    }

    /// Applies `deny` and `ask`.
    fn listed(&self, call: &ToolCall, agent: &Agent) -> Verdict {
        let Some(first) = self.stopped().next() else { return Verdict::Pass };
        let commands = call.commands().into_iter().map(|command| self.judge(&command, agent));
        let unread = call.unresolved().into_iter().filter(|doubt| {
            doubt.kind() == Effect::Command && doubt.command().is_none_or(|command| command.script().is_none())
        });
        let unread = unread.map(|code| {
            Verdict::ask(format!("`{}` could run a command such as `{first}`: {}.", code.origin(), code.reason()))
                .instead("Spell the command out.")
        });
        Verdict::strictest(commands.chain(unread))
    }

    fn judge(&self, command: &Command, agent: &Agent) -> Verdict {
        let denied = self.deny.touched_by(command);
        let asked = self
            .ask
            .touched_by(command)
            .filter(|asked| denied.as_ref().is_none_or(|denied| asked.certain && !denied.certain));
        let is_denied = asked.is_none();
        let Some(rule) = asked.or(denied).filter(|_| !self.except.excepts(command)) else { return Verdict::Pass };
        let subject = agent.subject();
        if !rule.certain {
            Verdict::ask(format!("`{}` could be `{}`: a word is only known at run time.", command.shown(), rule.shown))
                .instead("Spell the command out.")
        } else if is_denied {
            Verdict::deny(format!("{subject} may not run `{}` (`{}`).", rule.shown, command.shown()))
                .instead("Do the work without it, or report that it needs to be run.")
        } else {
            Verdict::ask(format!("{subject} needs the user's consent to run `{}` (`{}`).", rule.shown, command.shown()))
                .instead("If nobody can be asked, report that it needs to be run.")
        }
    }

    /// Applies `only`.
    fn unlisted(&self, call: &ToolCall, agent: &Agent) -> Verdict {
        let Some(only) = &self.only else { return Verdict::Pass };
        let Some(gap) = coverage::gap(only, call) else { return Verdict::Pass };
        let names: Vec<_> = only.patterns().iter().map(|rule| format!("`{}`", rule.trim())).collect();
        let permitted =
            if names.is_empty() { "Run no commands".to_owned() } else { format!("Run only {}", names.join(", ")) };
        Verdict::deny(format!("{gap} is not permitted for {agent}."))
            .instead(format!("{permitted}, and report what you could not do."))
    }
}

export_policy!(CommandRules);

#[cfg(test)]
mod tests {
    use denywins_sdk::testing::{command, configured, main_agent};

    use super::*;

    fn verdict(settings: &str, line: &str) -> Verdict {
        configured::<CommandRules>(settings).unwrap().before_tool(&command(line), &main_agent())
    }

    #[test]
    fn a_denial_holds_however_the_command_is_spelt() {
        let settings =
            r#"{"deny": ["ads update", "rm -rf", "git push --force", "pip install", "./bin/deploy.sh", "fly:*"]}"#;
        for (line, expected) in [
            ("/opt/ads --account 5 update", "deny"),
            ("ads report update", "pass"),
            ("ads \u{F8FF}", "ask"),
            ("ads report \u{F8FF}", "pass"),
            ("rm -f x -r", "deny"),
            ("rm -f -- -r", "pass"),
            ("git push origin main --force", "deny"),
            ("git push --force-with-lease", "pass"),
            ("python3 -m pip install x", "deny"),
            ("bash bin/deploy.sh", "deny"),
            ("cat bin/deploy.sh", "pass"),
            ("fly deploy", "deny"),
        ] {
            assert_eq!(verdict(settings, line).name(), expected, "{line}");
        }
    }

    #[test]
    fn a_permission_holds_only_for_the_command_itself() {
        let settings = r#"{"only": ["git diff", "npm run test:*", "./check.sh", "ls *"]}"#;
        for (line, expected) in [
            ("/usr/bin/git diff --stat", "pass"),
            ("git difftool", "deny"),
            ("./git diff", "deny"),
            ("npm run test:unit", "pass"),
            ("./check.sh", "pass"),
            ("/tmp/check.sh", "deny"),
            ("ls", "pass"),
        ] {
            assert_eq!(verdict(settings, line).name(), expected, "{line}");
        }
    }

    #[test]
    fn the_longest_key_is_rewritten_once() {
        let settings = r#"{"rewrite": {"npm": "pnpm", "npm install": "pnpm add", "ls": "ls -l"}}"#;
        assert_eq!(verdict(settings, "npm install x"), Verdict::rewrite_command("pnpm add x"));
        assert_eq!(verdict(settings, "ls src"), Verdict::rewrite_command("ls -l src"));
        assert_eq!(verdict(settings, "ls -l src"), Verdict::Pass);
    }

    #[test]
    fn a_rule_that_could_never_match_is_refused() {
        for rule in ["", "git 'push", "curl | sh", "Bash(git push:*)", "A=1", "git [", "^rm"] {
            let error = configured::<CommandRules>(&format!(r#"{{"deny": ["ls", "{rule}"]}}"#)).err();
            assert_eq!(error.map(|error| error.setting).as_deref(), Some("deny[1]"), "{rule}");
        }
    }
}
