//! Applies regular expressions to the text that a call adds to files or gives to commands, and to prompts.

mod clues;
mod commands;
mod difference;
mod expression;
mod files;

use denywins_sdk::{
    Action, Agent, Canary, Capabilities, CommandSet, EventKind, Interest, PathSet, Policy, Probe, Prompt,
    SettingsError, ToolCall, Verdict, export_policy, host,
};
use difference::Difference;
use expression::Expression;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ContentRules {
    /// Regular expressions that no new line may match. Write them in single quotes.
    deny: Vec<Expression>,
    /// Those that the user is asked about.
    ask: Vec<Expression>,
    /// Where they apply: to what is added to `files`, to what `commands` are given, and to `prompts`.
    #[serde(rename = "in")]
    texts: Vec<Text>,
    /// The files to which they apply. By default, all.
    paths: Option<PathSet>,
    /// The leading words of the commands to which they apply. By default, all but searches.
    commands: Option<CommandSet>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum Text {
    Files,
    Commands,
    Prompts,
}

impl Default for ContentRules {
    fn default() -> Self {
        Self { deny: Vec::new(), ask: Vec::new(), texts: vec![Text::Files], paths: None, commands: None }
    }
}

/// A rule that a text breaks.
struct Breach<'r> {
    action: Action,
    rule: &'r Expression,
    /// How many lines come before it.
    lines_before: usize,
}

const NAMED_BREACHES: usize = 5;

impl Policy for ContentRules {
    const EVENTS: &[EventKind] = &[EventKind::BeforeTool, EventKind::AfterTool, EventKind::Prompt];
    const EFFECTS: &[Interest<'static>] = &[Interest::Write, Interest::AnyCommand];
    const CAPABILITIES: Capabilities = Capabilities::NONE.read(&["/", "~", "."]).advise();
    const EXAMPLES: &str = include_str!("../examples.json");

    fn validate(&self) -> Result<(), SettingsError> {
        for (key, rules) in [("deny", &self.deny), ("ask", &self.ask)] {
            for (index, rule) in rules.iter().enumerate() {
                rule.check().map_err(|why| SettingsError::new(format!("{key}[{index}]"), why))?;
            }
        }
        let is_idle = |is_set: bool, text| is_set && !self.reads(text);
        match () {
            () if self.texts.is_empty() => Err(SettingsError::new("in", "it needs any of files, commands and prompts")),
            () if is_idle(self.paths.is_some(), Text::Files) => {
                Err(SettingsError::new("paths", "`in` lacks \"files\""))
            }
            () if is_idle(self.commands.is_some(), Text::Commands) => {
                Err(SettingsError::new("commands", "it needs `settings.in = [\"commands\"]`"))
            }
            () => Ok(()),
        }
    }

    fn narrowed_effects(&self) -> Option<Vec<Interest<'_>>> {
        let clues = |kind: fn(_) -> _| {
            let each = self.rules().map(|(_, rule)| rule.clues().filter(|_| !rule.spans_lines()));
            Some(Vec::from_iter(each.collect::<Option<Vec<_>>>()?.into_iter().flatten().map(String::as_str).map(kind)))
        };
        let effects = self.texts.iter().flat_map(|text| match text {
            Text::Files => {
                let writes =
                    || self.paths.as_ref().map_or(vec![Interest::Write], |all| all.as_effects(Interest::WriteTo));
                let events = [EventKind::BeforeTool, EventKind::AfterTool].map(Interest::On).to_vec();
                [events, clues(Interest::Adds).map_or_else(writes, |adds| [adds, vec![Interest::UnknownText]].concat())]
            }
            Text::Commands => {
                let given = clues(Interest::Gives).map(|gives| [&gives[..], commands::TAKE_FILES].concat());
                [vec![Interest::On(EventKind::BeforeTool)], given.unwrap_or(vec![Interest::AnyCommand])]
            }
            Text::Prompts => [vec![Interest::On(EventKind::Prompt)], Vec::new()],
        });
        Some(effects.flatten().collect())
    }

    fn before_tool(&self, call: &ToolCall, _agent: &Agent) -> Verdict {
        let mut findings = Vec::new();
        if self.reads(Text::Files) {
            findings.extend(
                files::Search::before(self, call)
                    .findings()
                    .into_iter()
                    .map(|(action, place, rule)| (action, format!("{place} would get text that matches `{rule}`."))),
            );
        }
        for (command, text) in
            self.reads(Text::Commands).then(|| commands::given(call, self.commands.as_ref())).into_iter().flatten()
        {
            findings.extend(
                self.breaches(&Difference::of("", &text), &|_| false).iter().map(|breach| {
                    (breach.action, format!("`{command}` is given text that matches `{}`.", breach.rule))
                }),
            );
        }
        let strictest = findings.iter().map(|(action, _)| *action).max().unwrap_or(Action::Pass);
        let lines = findings.into_iter().filter(|(action, _)| *action == strictest).map(|(_, line)| line);
        strictest.because(listed(lines.collect())).instead("Leave that text out.")
    }

    fn after_tool(&self, call: &ToolCall, _agent: &Agent) -> Verdict {
        let findings = if self.reads(Text::Files) { files::Search::after(self, call).findings() } else { Vec::new() };
        let lines = findings.iter().map(|(_, place, rule)| format!("{place} has got text that matches `{rule}`."));
        if !findings.is_empty() {
            host::advise(&format!("{}\nThe call has run. Take that text out again.", listed(lines.collect())));
        }
        Verdict::Pass
    }

    fn before_prompt(&self, prompt: &Prompt, _agent: &Agent) -> Verdict {
        let text = if self.reads(Text::Prompts) { prompt.text() } else { String::new() };
        self.breaches(&Difference::of("", &text), &|_| false).first().map_or(Verdict::Pass, |breach| {
            let reason = format!("Line {} of the prompt matches `{}`.", breach.lines_before + 1, breach.rule);
            breach.action.because(reason).instead("Send it again without that text.")
        })
    }

    fn canaries(&self, _agent: &Agent) -> Vec<Canary> {
        let is_safe = |text: &&str| self.breaches(&Difference::of("", text), &|_| false).is_empty();
        let safe = ["canary", "0", "."].into_iter().find(is_safe).unwrap_or_default();
        let mut canaries = Vec::new();
        for (text, (_, rule)) in self.texts.iter().flat_map(|text| self.rules().map(move |rule| (*text, rule))) {
            let name = format!("{} {rule}", ["write", "give", "send"][text as usize]);
            canaries.push(match rule.example().map(|example| (self.probe(text, &example), self.probe(text, safe))) {
                Some((Some(stopped), Some(safe))) => Canary::new(name, stopped, safe),
                Some(_) => Canary::unproven(name, "no file or command could be made up that its settings cover"),
                None => Canary::unproven(name, "no text could be made up that matches it"),
            });
        }
        canaries
    }
}

impl ContentRules {
    fn reads(&self, text: Text) -> bool {
        self.texts.contains(&text)
    }

    /// Those that deny come first.
    fn rules(&self) -> impl Iterator<Item = (Action, &Expression)> {
        self.deny.iter().map(|rule| (Action::Deny, rule)).chain(self.ask.iter().map(|rule| (Action::Ask, rule)))
    }

    /// The first new match of each rule, in a line that `was_elsewhere` does not know.
    fn breaches(&self, difference: &Difference, was_elsewhere: &dyn Fn(&str) -> bool) -> Vec<Breach<'_>> {
        let breach =
            |(action, rule)| Some(Breach { action, rule, lines_before: difference.new_match(rule, was_elsewhere)? });
        self.rules().filter_map(breach).collect()
    }

    fn probe(&self, text: Text, example: &str) -> Option<Probe> {
        Some(match text {
            Text::Files => {
                let path = self.paths.as_ref().map_or(Some("denywins-canary.txt".to_owned()), PathSet::canary_path)?;
                Probe::write(&path, &format!("{example}\n"))
            }
            Text::Commands => {
                let listed = |listed: &CommandSet| listed.canary_commands().next().map(|(_, command)| command);
                let start = self.commands.as_ref().map_or(Some("echo".to_owned()), listed)?;
                Probe::unreached(&format!("{start} '{}'", example.replace('\'', r"'\''")))
            }
            Text::Prompts => Probe::prompt(example),
        })
    }
}

fn listed(mut lines: Vec<String>) -> String {
    lines.dedup();
    let more = lines.len().saturating_sub(NAMED_BREACHES);
    lines.truncate(NAMED_BREACHES);
    lines.extend((more > 0).then(|| format!("There are {more} more.")));
    lines.join("\n")
}

export_policy!(ContentRules);

#[cfg(test)]
mod tests {
    use denywins_sdk::testing::configured;

    use super::*;

    #[test]
    fn an_expression_that_cannot_work_is_refused_with_the_cause() {
        for (rule, cause) in [
            ("console.log(", "unclosed group, at character 12"),
            ("a(?!b)", "look-around"),
            (r"(a)\\1", "backreferences"),
            (r"\bprint", "single quotes"),
            ("x*", "matches every line"),
            (r"\\w{1000}{1000}", "too large"),
        ] {
            let error = configured::<ContentRules>(&format!(r#"{{"ask": ["a", "{rule}"]}}"#)).err().unwrap();
            assert!(error.setting == "ask[1]" && error.message.contains(cause), "{rule}: {error:?}");
        }
    }
}
