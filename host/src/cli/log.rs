//! `denywins log`: past decisions.

use std::ops::ControlFlow;

use anyhow::{Result, bail};
use serde_json::{Map, Value};

use super::filter::Filter;
use super::terminal::{json_line, note, print_raw, print_table, say};
use super::{Shared, Status};
use crate::config::format::Mode;
use crate::event::{Agent, Role};
use crate::journal::{self, Entry, Journal, PolicyEntry, Scope, Skipped};
use crate::site::Site;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// Show this entry in full. The start of its id is enough, and `last` is the newest
    #[arg(conflicts_with_all = ["follow", "limit", "all"])]
    id: Option<String>,
    #[command(flatten)]
    filter: Filter,
    /// Only entries with this verdict. May be repeated
    #[arg(long = "verdict", value_name = "VERDICT", ignore_case = true, value_delimiter = ',')]
    #[arg(value_parser = ["pass", "approve", "rewrite", "ask", "deny", "error"])]
    verdicts: Vec<String>,
    /// Only entries in which this policy did more than pass, in any mode
    #[arg(long)]
    policy: Option<String>,
    /// Include other projects
    #[arg(long)]
    everywhere: bool,
    /// Show the newest N entries
    #[arg(long, short = 'n', value_name = "N", default_value_t = 50)]
    limit: usize,
    /// Show every entry
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Go on showing entries as they are written
    #[arg(long, short)]
    follow: bool,
}

impl Args {
    fn admits(&self, entry: &Entry, scope: &mut Scope) -> bool {
        let has_failed = || entry.error.is_some() || entry.objectors().iter().any(|policy| policy.verdict == "error");
        let has_verdict = |verdict: &String| {
            entry.note.is_none() && verdict.eq_ignore_ascii_case(&entry.verdict)
                || verdict.eq_ignore_ascii_case("error") && has_failed()
        };
        let acted = |name: &String| {
            let is_idle = |policy: &PolicyEntry| {
                !policy.advised
                    && matches!(policy.verdict.as_str(), "pass" | "other-agents" | "other-branches" | "paused")
            };
            let policies =
                if entry.verdict == "pass" { [entry.objectors(), entry.advisers()].concat() } else { entry.policies() };
            policies.iter().any(|policy| policy.name.eq_ignore_ascii_case(name) && !is_idle(policy))
        };
        (self.everywhere || scope.holds(entry))
            && self.filter.admits(entry)
            && (self.verdicts.is_empty() || self.verdicts.iter().any(has_verdict))
            && self.policy.as_ref().is_none_or(acted)
    }
}

pub fn run(args: Args, shared: Shared) -> Result<Status> {
    let site = Site::here()?;
    let (mut journal, mut scope) = (Journal::open(&site)?, Scope::of(&site));
    if let Some(id) = &args.id {
        let (entry, line) = find(&mut journal, id, |entry| args.admits(entry, &mut scope))?;
        if shared.json {
            print_raw(json_line(&line).as_bytes())
        } else {
            show(&entry, &site)
        }
        return Ok(Status::Success);
    }

    let shown = |entry: &Entry, line: &str| if shared.json { json_line(line) } else { row(entry) };
    let (mut rows, mut has_more, mut has_any) = (Vec::new(), false, false);
    journal.newest_first(|entry, line| {
        has_any = has_any || args.everywhere || scope.holds(&entry);
        if args.admits(&entry, &mut scope) {
            if !args.all && rows.len() == args.limit {
                has_more = true;
                return ControlFlow::Break(());
            }
            rows.push(shown(&entry, line));
        }
        ControlFlow::Continue(())
    })?;
    rows.reverse();
    rows.chunks(1000).for_each(|rows| print_raw(rows.concat().as_bytes()));
    journal.skipped.warnings().iter().for_each(note);
    if args.follow {
        journal.follow(|arrived| match arrived {
            Ok((entry, line)) if args.admits(&entry, &mut scope) => print_raw(shown(&entry, line).as_bytes()),
            other => other.err().into_iter().flat_map(Skipped::warnings).for_each(note),
        })?;
    } else if has_more {
        note(format!("These are the newest {}. --all shows the rest.", rows.len()));
    } else if rows.is_empty() {
        note(match (has_any, args.everywhere) {
            (true, _) => "No entries match those filters.".to_owned(),
            (false, true) => "No entries. The hook adds one whenever a client calls it.".to_owned(),
            (false, false) => format!("No entries for {}. --everywhere includes other projects.", scope.folder),
        });
    }
    Ok(Status::Success)
}

/// An id is looked for in every project. `last` is the newest entry that the filters admit.
pub fn find(journal: &mut Journal, id: &str, mut admits: impl FnMut(&Entry) -> bool) -> Result<(Entry, String)> {
    let (start, mut found) = (id.to_ascii_lowercase(), Vec::new());
    journal.newest_first(|entry, line| {
        let is_certain = start == "last" && admits(&entry) || entry.id == start;
        if is_certain || entry.id.starts_with(&start) {
            found.push((entry, line.to_owned()));
        }
        if is_certain || found.len() > 1 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    journal.skipped.warnings().iter().for_each(note);
    match found.pop() {
        Some(entry) if found.is_empty() => Ok(entry),
        Some(_) => bail!("several entries have an id that starts with `{id}`\nhelp: give more of it"),
        None => bail!("the journal has no entry `{id}`\nhelp: `denywins log` shows the ids in its first column"),
    }
}

/// The agent's type, or its role where it has none.
pub fn agent_label(agent: Option<&Agent>) -> String {
    match agent {
        Some(Agent { role: Role::Subagent, name: Some(name), .. }) => text::line(name, 40),
        Some(agent) => text::line(&agent.caller(), 40),
        None => "-".to_owned(),
    }
}

/// A policy's own verdict, and what becomes of it.
pub fn verdict_label(verdict: &str, mode: Mode, rewritten: bool) -> String {
    let mode = if mode == Mode::Enforce { String::new() } else { format!(" (mode: {})", mode.name()) };
    let round = if rewritten { " on the rewritten call" } else { "" };
    format!("{}{round}{mode}", verdict.replace('-', " "))
}

/// To the second, in UTC.
pub fn time_label(entry: &Entry) -> String {
    text::line(entry.time.get(..19).unwrap_or(&entry.time), 19) + "Z"
}

/// Columns have fixed widths, so that rows which are followed line up with those before them.
fn row(entry: &Entry) -> String {
    let objector = |policy: &PolicyEntry| match policy.mode {
        _ if policy.verdict == "error" => format!("{} failed", policy.name),
        _ if policy.allowed => format!("allowed past {}", policy.name),
        _ if entry.is_hindered_call() && policy.restraint.as_deref() == Some("confined") => {
            format!("{} refused a write", policy.name)
        }
        Mode::Warn => format!("{} warned", policy.name),
        Mode::Observe => format!("{} would {}", policy.name, policy.verdict),
        _ => policy.name.clone(),
    };
    let mut causes: Vec<String> = entry.objectors().iter().map(objector).collect();
    causes.extend(entry.advisers().iter().map(|policy| format!("{} advised", policy.name)));
    let restrainers = entry.restrainers().into_iter().filter(|policy| policy.reason.is_none());
    causes.extend(restrainers.filter_map(|policy| policy.restraint).min());
    causes.extend(listed(&entry.changed).map(|names| format!("changed {names}")));
    causes.extend(entry.error.as_ref().map(|_| "error".to_owned()));
    causes.extend(entry.saved.as_ref().map(|_| "saved".to_owned()));
    causes.extend(listed(&entry.masked).map(|names| format!("masked {names}")));
    causes.extend(listed(&entry.shown).map(|names| format!("showed {names}")));
    let causes = if causes.is_empty() { String::new() } else { format!("  [{}]", text::line(&causes.join(", "), 200)) };
    format!(
        "{}  {}  {:7}  {:7}  {:16}  {}{causes}\n",
        text::line(&entry.id, 16),
        time_label(entry),
        text::line(if entry.note.is_some() { "-" } else { &entry.verdict }, 10),
        text::line(entry.client.as_deref().unwrap_or("-"), 10),
        if entry.note.is_some() { "you".to_owned() } else { agent_label(entry.agent.as_ref()) },
        entry.summary(100),
    )
}

fn show(entry: &Entry, site: &Site) {
    let agent = entry.agent.as_ref().map(|agent| {
        let id = agent.id.as_ref().map(|id| format!(", id {id}")).unwrap_or_default();
        format!("{agent}{id}{}", if agent.assumed { " (assumed: the client sent no identity)" } else { "" })
    });
    let marks: Vec<_> = entry.omitted.iter().map(|omission| omission.mark()).collect();
    let captured = site.folders.state.as_deref().and_then(|state| journal::capture_file(state, &entry.id));
    let facts = [
        ("Entry", Some(entry.id.clone())),
        ("Time", Some(entry.time.clone())),
        ("Client", entry.client.clone()),
        ("Directory", entry.directory.clone()),
        ("Working in", entry.cwd.clone()),
        ("Session", entry.session.clone()),
        ("Agent", agent),
        ("Event", entry.event.clone()),
        ("Tool", entry.tool.clone()),
        ("Left out", (!marks.is_empty()).then(|| marks.join(" "))),
        ("Payload", captured.map(|file| file.display().to_string())),
        ("Done", entry.note.clone()),
        ("Verdict", entry.note.is_none().then(|| format!("{}, in {}", entry.verdict, milliseconds(entry.micros)))),
        ("Saved", entry.saved.as_ref().map(|id| format!("`denywins undo {id}` brings it back"))),
        ("Not saved", entry.unsaved.clone()),
        ("Changed", listed(&entry.changed)),
        ("Masked", listed(&entry.masked)),
        ("Shown", listed(&entry.shown).map(|names| format!("the model saw the value of {names}: change it"))),
    ];
    let rows: Vec<_> = facts.into_iter().filter_map(|(name, value)| Some(vec![name.to_owned(), value?])).collect();
    print_table(&rows);

    let section = |title: &str, body: &str| say(section(title, body));
    for (title, input) in [("Input", entry.call().map(|call| call.input)), ("Rewritten", entry.rewrite.clone())] {
        input.iter().for_each(|input| section(title, &members(input)));
    }
    entry.error.iter().for_each(|error| section("Error", error));
    let policies = entry.policies();
    if !policies.is_empty() {
        say("\nPolicies");
        print_table(&policies.iter().map(policy_row).collect::<Vec<_>>());
    }
    for policy in &policies {
        policy.reason.iter().for_each(|reason| section(&format!("{} says", policy.name), reason));
    }
}

/// Indented, so that no line of a command or a reason can pass for one of ours.
pub fn section(title: &str, body: &str) -> String {
    format!("\n{}\n  {}", text::line(title, 1200), body.replace('\n', "\n  "))
}

/// A tool's input, a member to a line.
pub fn members(input: &Map<String, Value>) -> String {
    let member = |(key, value): (&String, &Value)| match value.as_str() {
        Some(text) => format!("{key}: {}", text.replace('\n', "\n  ")),
        None => format!("{key}: {value}"),
    };
    input.iter().map(member).collect::<Vec<_>>().join("\n")
}

/// What kept a policy from stopping a call, to follow its verdict.
pub fn freed_label(is_allowed: bool, is_excepted: bool) -> &'static str {
    match (is_allowed, is_excepted) {
        (true, _) => ", which you allowed",
        (false, true) => ", with an exception",
        (false, false) => "",
    }
}

fn policy_row(policy: &PolicyEntry) -> Vec<String> {
    let verdict =
        verdict_label(&policy.verdict, policy.mode, policy.rewritten) + freed_label(policy.allowed, policy.excepted);
    let verdict = policy
        .restraint
        .as_deref()
        .into_iter()
        .chain(policy.advised.then_some("advised"))
        .fold(verdict, |verdict, way| format!("{verdict}, {way}"));
    vec![format!("  {}", policy.name), verdict, milliseconds(policy.micros), policy.digest.clone().unwrap_or_default()]
}

fn milliseconds(micros: u64) -> String {
    format!("{:.2} ms", micros as f64 / 1000.0)
}

fn listed(names: &[String]) -> Option<String> {
    (!names.is_empty()).then(|| text::listed(names))
}
