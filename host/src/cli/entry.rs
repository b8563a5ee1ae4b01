//! How an entry of the journal is shown: as a row, and in full.

use serde_json::{Map, Value};

use super::terminal::{print_table, say};
use crate::config::format::Mode;
use crate::event::{Agent, Role};
use crate::journal::{self, Entry, PolicyEntry};
use crate::site::Site;
use crate::text;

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
pub fn time_label(time: &str) -> String {
    text::line(time.get(..19).unwrap_or(time), 19) + "Z"
}

/// Columns have fixed widths, so that rows which are followed line up with those before them.
pub fn row(entry: &Entry, names_user: bool) -> String {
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
    let known = |value: &Option<String>| text::line(value.as_deref().unwrap_or("?"), 40);
    let user = if names_user {
        format!("{:24}  ", format!("{}@{}", known(&entry.user), known(&entry.machine)))
    } else {
        String::new()
    };
    let person = if names_user { "a person" } else { "you" };
    format!(
        "{}  {}  {user}{:7}  {:7}  {:16}  {}{causes}\n",
        text::line(&entry.id, 16),
        time_label(&entry.time),
        text::line(if entry.note.is_some() { "-" } else { &entry.verdict }, 10),
        text::line(entry.client.as_deref().unwrap_or("-"), 10),
        if entry.note.is_some() { person.to_owned() } else { agent_label(entry.agent.as_ref()) },
        entry.summary(100),
    )
}

pub fn show(entry: &Entry, site: &Site) {
    let agent = entry.agent.as_ref().map(|agent| {
        let id = agent.id.as_ref().map(|id| format!(", id {id}")).unwrap_or_default();
        format!("{agent}{id}{}", if agent.assumed { " (assumed: the client sent no identity)" } else { "" })
    });
    let marks: Vec<_> = entry.omitted.iter().map(|omission| omission.mark()).collect();
    let captured = site.folders.state.as_deref().and_then(|state| journal::capture_file(state, &entry.id));
    let facts = [
        ("Entry", Some(entry.id.clone())),
        ("Time", Some(entry.time.clone())),
        ("User", entry.user.clone()),
        ("Machine", entry.machine.clone()),
        ("Version", entry.denywins.clone()),
        ("Repository", entry.repository.clone()),
        ("Branch", entry.branch.clone()),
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
    if !policies.is_empty() && entry.note.is_none() {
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
    let origin = policy.baseline.clone().or(policy.layer.clone()).unwrap_or_default();
    vec![
        format!("  {}", policy.name),
        verdict,
        milliseconds(policy.micros),
        origin,
        policy.digest.clone().unwrap_or_default(),
    ]
}

fn milliseconds(micros: u64) -> String {
    format!("{:.2} ms", micros as f64 / 1000.0)
}

fn listed(names: &[String]) -> Option<String> {
    (!names.is_empty()).then(|| text::listed(names))
}
