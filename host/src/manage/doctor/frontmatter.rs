//! Slips in an agent's frontmatter, which Claude Code passes over in silence.

use serde_json::Value;

use super::{Finding, Level};
use crate::client::description::AgentFormat;
use crate::client::{TOOLS, settings};
use crate::manage::survey::agents::Definition;
use crate::text;

/// Each key, and whether it restricts the agent.
const KEYS: &[(&str, bool)] = &[
    ("tools", true),
    ("disallowedTools", true),
    ("hooks", true),
    ("permissionMode", true),
    ("name", false),
    ("description", false),
    ("model", false),
    ("maxTurns", false),
    ("mcpServers", false),
    ("skills", false),
];

/// Keys from skills, flags and other clients, with the key that an agent's file needs.
const FOREIGN_KEYS: &[(&str, &str)] =
    &[("allowedtools", "tools"), ("deniedtools", "disallowedTools"), ("blockedtools", "disallowedTools")];

pub(super) fn check(agent: &Definition) -> Vec<Finding> {
    if agent.client.agents.format != Some(AgentFormat::Frontmatter) {
        return Vec::new();
    }
    let mut findings = Vec::new();
    let mut found = |is_off, kind, problem: String, fix: String| {
        findings.push(Finding::new(Level::off_if(is_off), kind, agent.file.display(), problem, fix).of(agent.client))
    };
    for typed in keys(&agent.settings).filter(|typed| KEYS.iter().all(|(key, _)| key != typed)) {
        let plain = typed.replace(['_', '-'], "").to_lowercase();
        let foreign = FOREIGN_KEYS.iter().find(|(key, _)| *key == plain).map(|(_, meant)| *meant);
        let known = || KEYS.iter().map(|(key, _)| *key);
        if let Some(meant) = foreign.or_else(|| settings::meant(typed, known())).or_else(|| slip(typed, known())) {
            let problem = format!("Claude Code ignores the key `{typed}`");
            found(KEYS.contains(&(meant, true)), "misspelt-key", problem, format!("write `{meant}`"));
        }
    }
    for key in ["tools", "disallowedTools"] {
        for typed in tools(&agent.settings[key]).unwrap_or_default() {
            if let Some(meant) = settings::meant(typed, TOOLS.iter().copied()) {
                let problem = format!("`{typed}` in `{key}` names no tool: it must be spelt exactly");
                found(key == "disallowedTools", "misspelt-tool", problem, format!("write `{meant}`"));
            }
        }
    }
    let hooks = &agent.settings["hooks"];
    let events: Vec<_> = hooks.as_object().into_iter().flat_map(|events| events.values()).collect();
    if !hooks.is_null() && (!hooks.is_object() || events.iter().any(|groups| !groups.is_array())) {
        let fix = "under each event, list groups that have a `matcher` and `hooks`".to_owned();
        found(true, "malformed-hook", "`hooks` does not map events to lists, so none of them runs".to_owned(), fix);
    }
    for typed in events.iter().filter_map(|groups| groups.as_array()).flatten().flat_map(keys) {
        if typed != "matcher" && typed.to_lowercase().starts_with("match") {
            let problem = format!("Claude Code ignores the key `{typed}`, so the hook gets every tool's calls");
            found(false, "misspelt-key", problem, "write `matcher`".to_owned());
        }
    }
    findings
}

/// A known key one or two letters away. Short keys are too close to real ones, such as `color`.
fn slip<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    text::closest(typed, known).filter(|meant| meant.len() > 8 || meant.strip_suffix('s') == Some(typed))
}

fn keys(mapping: &Value) -> impl Iterator<Item = &str> {
    mapping.as_object().into_iter().flat_map(|members| members.keys()).map(String::as_str)
}

/// The names in a list of tools, or in a line of them, without their `(…)`. `None` if there is no list.
pub(super) fn tools(list: &Value) -> Option<Vec<&str>> {
    let lines: Vec<&str> = match list {
        Value::String(line) => vec![line],
        _ => list.as_array()?.iter().filter_map(Value::as_str).collect(),
    };
    let outside_brackets = lines.into_iter().flat_map(|line| line.split(')')).filter_map(|part| part.split('(').next());
    Some(
        outside_brackets
            .flat_map(|part| part.split(|c: char| c == ',' || c.is_whitespace()))
            .filter(|name| !name.is_empty())
            .collect(),
    )
}
