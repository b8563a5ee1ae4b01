//! How `denywins log --summary` shows its counts.

use anyhow::Result;
use indicatif::HumanCount;
use serde_json::json;

use super::Shared;
use super::entry::time_label;
use super::terminal::{counted, print_json, print_part, say};
use crate::journal::Skipped;
use crate::journal::summary::{Act, Cause, Count, FATES, Group, Rule, RuleCount, Summary};
use crate::text;

const MAX_CAUSES_IN_JSON: usize = 1000;

/// Each table has at most `rows` rows.
pub fn show(mut summary: Summary, skipped: Skipped, rows: usize, shared: Shared) -> Result<()> {
    if shared.json {
        summary.causes.truncate(MAX_CAUSES_IN_JSON.max(rows));
        let mut json = json!(summary);
        json["skipped_lines"] = json!(skipped);
        return print_json(&json);
    }
    let Summary { entries, calls, stopped, first: Some(first), last: Some(last), .. } = &summary else { return Ok(()) };
    let day = |time: &str| text::line(time.get(..10).unwrap_or(time), 10);
    let verdicts =
        summary.verdicts.iter().map(|(verdict, count)| format!("{} {}", HumanCount(*count), text::line(verdict, 10)));
    say(format!(
        "{} from {} to {}, with {}. Stopped: {}.\nVerdicts: {}.",
        counted(*entries, "entry", "entries"),
        day(first),
        day(last),
        counted(*calls, "tool call", "tool calls"),
        HumanCount(*stopped),
        verdicts.collect::<Vec<_>>().join(", ")
    ));

    let fates =
        Vec::from_iter(FATES.into_iter().filter(|fate| summary.policies.iter().any(|rule| rule.fates[fate] > 0)));
    let rule_row = |count: &RuleCount| {
        let numbers = fates.iter().map(|fate| HumanCount(count.fates[fate]).to_string());
        [count.rule.name.clone(), origin(&count.rule)].into_iter().chain(numbers).chain([mostly_for(count)]).collect()
    };
    part("Rules", &[&["RULE", "FROM"], &fates[..], &["STOPS MOSTLY"]].concat(), &summary.policies, rows, rule_row);
    let cause_row = |cause: &Cause| {
        vec![HumanCount(cause.stopped).to_string(), cause.policy.clone(), text::line(&cause.cause, 120)]
    };
    part("Stopped most", &["TIMES", "RULE", "CAUSE"], &summary.causes, rows, cause_row);
    let group_row = |group: &Group| {
        vec![group.name.clone(), HumanCount(group.stopped).to_string(), HumanCount(group.decisions).to_string()]
    };
    for (title, noun, groups) in [
        ("Agents", "AGENT", &summary.agents),
        ("Users", "USER", &summary.users),
        ("Repositories", "REPOSITORY", &summary.repositories),
        ("Machines", "MACHINE", &summary.machines),
        ("Versions of denywins", "VERSION", &summary.versions),
    ] {
        part(title, &[noun, "STOPPED", "OF"], groups, rows, group_row);
    }
    let acts = Vec::from_iter(summary.acts.iter().rev().filter(|act| matches!(act.event.as_str(), "allow" | "pause")));
    let [allowed, paused] = ["allow", "pause"].map(|event| summary.act_counts.get(event).copied().unwrap_or(0));
    let title = format!(
        "Let through by people: {} and {}, the newest first",
        counted(allowed, "allowance", "allowances"),
        counted(paused, "pause", "pauses")
    );
    part(&title, &["TIME", "USER", "REPOSITORY", "WHAT"], &acts, rows, |act| act_row(act));
    Ok(())
}

fn part<T>(title: &str, header: &[&str], items: &[T], limit: usize, row: impl Fn(&T) -> Vec<String>) {
    if items.is_empty() {
        return;
    }
    let header = header.iter().map(|word| word.to_uppercase()).collect();
    print_part(title, std::iter::once(header).chain(items.iter().take(limit).map(row)).collect());
    if items.len() > limit {
        say(format!("  and {} more, which --all shows", HumanCount((items.len() - limit) as u64)));
    }
}

fn origin(rule: &Rule) -> String {
    rule.baseline.as_ref().or(rule.layer.as_ref()).cloned().unwrap_or_else(|| "-".to_owned())
}

fn mostly_for(rule: &RuleCount) -> String {
    let top = |counts: &[Count]| {
        counts.first().map(|first| format!("{} ({})", text::line(&first.name, 60), HumanCount(first.stopped)))
    };
    [&rule.agents, &rule.users, &rule.repositories]
        .into_iter()
        .filter_map(|counts| top(counts))
        .collect::<Vec<_>>()
        .join(", ")
}

fn act_row(Act { time, user, repository, note, .. }: &Act) -> Vec<String> {
    let known = |value: &Option<String>| value.clone().unwrap_or_else(|| "-".to_owned());
    vec![time_label(time), known(user), known(repository), text::line(note, 120)]
}
