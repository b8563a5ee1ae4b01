//! Says which commands an agent may run.

mod coverage;
mod operands;
mod rewrite;
mod rule;

use std::collections::BTreeMap;

use denywins_sdk::{
    Agent, Canary, Capabilities, Command, Effect, Policy, Probe, SettingsError, ToolCall, Verdict, export_policy,
};
use rule::{Match, Rule, Words};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct CommandRules {
    /// If given, a line that does anything else is denied. Each entry is a command's leading words.
    only: Option<Vec<Rule>>,
    /// Commands that are denied.
    deny: Vec<Rule>,
    /// Commands that the user is asked about.
    ask: Vec<Rule>,
    /// Commands to which `deny` and `ask` do not apply.
    except: Vec<Rule>,
    /// A line that does nothing else runs without a prompt. Needs `grant.approve`.
    approve: Vec<Rule>,
    /// Leading words, and what replaces them. Needs `grant.rewrite`.
    rewrite: BTreeMap<String, String>,
}

impl Policy for CommandRules {
    const EVENTS: &[&str] = &["before-tool"];
    const EFFECTS: &[&str] = &["command", "unresolved-command", "tool:Bash", "tool:Monitor", "tool:PowerShell"];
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

    fn narrowed_effects(&self) -> Option<Vec<String>> {
        let only_stops = self.only.is_none() && self.approve.is_empty() && self.rewrite.is_empty();
        let effects = rule::effects_to_catch(self.deny.iter().chain(&self.ask)).filter(|_| only_stops)?;
        Some([effects, vec!["unresolved-command".to_owned()]].concat())
    }

    fn before_tool(&self, call: &ToolCall, agent: &Agent) -> Verdict {
        // An ungranted rewrite is ignored, so it must never stand in for an objection.
        let objection = Verdict::strictest([self.listed(call, agent), self.unlisted(call, agent)]);
        if objection != Verdict::Pass {
            return objection;
        }
        if let Some(line) = rewrite::apply(&self.rewrite, call) {
            return Verdict::rewrite_command(line);
        }
        let is_approved = !self.approve.is_empty()
            && call.command_line().is_some()
            && !call.commands().is_empty()
            && coverage::gap(&self.approve, call).is_none();
        if is_approved { Verdict::Approve } else { Verdict::Pass }
    }

    fn canaries(&self, _agent: &Agent) -> Vec<Canary> {
        // A listed command is the user's own, and may do anything if it runs.
        let safe = || Probe::shell("true");
        let listed = self
            .deny
            .iter()
            .chain(&self.ask)
            .map(|rule| Canary::new(format!("run {rule}"), Probe::shell(&rule.sample()), safe()).hook_only());
        let unlisted =
            self.only.iter().map(|_| Canary::new("run an unlisted command", Probe::shell("denywins-canary"), safe()));
        listed.chain(unlisted).collect()
    }
}

impl CommandRules {
    /// Applies `deny` and `ask`.
    fn listed(&self, call: &ToolCall, agent: &Agent) -> Verdict {
        let Some(first) = self.deny.first().or(self.ask.first()) else { return Verdict::Pass };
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
        let words = Words::of(command);
        let find = |rules, wanted| find(rules, &words, wanted);
        if self.except.iter().any(|rule| rule.excepts(&words, &self.except)) {
            Verdict::Pass
        } else if let Some(rule) = find(&self.deny, Match::Yes) {
            Verdict::deny(format!("{} may not run `{rule}` (`{}`).", agent.subject(), command.shown()))
                .instead("Do the work without it, or report that it needs to be run.")
        } else if let Some(rule) = find(&self.ask, Match::Yes) {
            Verdict::ask(format!(
                "{} needs the user's consent to run `{rule}` (`{}`).",
                agent.subject(),
                command.shown()
            ))
            .instead("If nobody can be asked, report that it needs to be run.")
        } else if let Some(rule) = find(&self.deny, Match::Maybe).or_else(|| find(&self.ask, Match::Maybe)) {
            Verdict::ask(format!("`{}` could be `{rule}`: a word is only known at run time.", command.shown()))
                .instead("Spell the command out.")
        } else {
            Verdict::Pass
        }
    }

    /// Applies `only`.
    fn unlisted(&self, call: &ToolCall, agent: &Agent) -> Verdict {
        let Some(only) = &self.only else { return Verdict::Pass };
        let Some(gap) = coverage::gap(only, call) else { return Verdict::Pass };
        let names: Vec<_> = only.iter().map(|rule| format!("`{rule}`")).collect();
        let permitted =
            if names.is_empty() { "Run no commands".to_owned() } else { format!("Run only {}", names.join(", ")) };
        Verdict::deny(format!("{gap} is not permitted for {agent}."))
            .instead(format!("{permitted}, and report what you could not do."))
    }
}

fn find<'a>(rules: &'a [Rule], words: &Words, wanted: Match) -> Option<&'a Rule> {
    rules.iter().find(|rule| rule.catches(words) == wanted)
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
