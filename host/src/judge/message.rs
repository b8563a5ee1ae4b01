//! The words in which a decision reaches the agent and the user.

use super::Guard;
use crate::client::Client;
use crate::config::allowance::Allowance;
use crate::config::format::Mode;
use crate::config::{Config, Instance, LayerKind};
use crate::decision::{Decision, Outcome};
use crate::event::{Event, EventBody, EventKind};
use crate::fault::Fault;
use crate::sandbox::Unseen;
use crate::text;

/// Starts the last paragraph of a stop. No policy can start a line so.
pub const FOR_THE_USER: &str = "denywins: for the user:";

/// Each objection under the name of the policy that made it, and then where the `objectors` are configured.
pub(super) fn objections(event: &Event, decision: &Decision, objectors: &[&Instance]) -> String {
    let act = match (&event.body, decision.outcome) {
        (EventBody::Stop { .. }, _) => "does not let you finish yet",
        (EventBody::AfterTool { .. }, _) => "objects to this call, which has already run",
        (EventBody::Prompt(_), _) => "held this prompt back",
        (_, Outcome::Ask) => "needs the user's consent for this call",
        _ => "denied this call",
    };
    let mut parts: Vec<String> =
        decision.objections.iter().map(|(policy, reason)| attributed(policy, act, reason)).collect();
    let client = Client::named(event.client).filter(|_| event.agent.assumed && decision.stops());
    if let Some((client, version)) = client.and_then(|client| Some((client, client.agents.identity_since?))) {
        parts.push(format!(
            "The client sent no identity, so the caller was treated as the main agent. {client} identifies subagents from version {version}: if this was one, upgrade it."
        ));
    }
    if event.is(EventKind::BeforeTool) && decision.stops() {
        parts.extend(for_the_user(objectors.iter().map(|instance| whereabouts(instance)).collect()));
    }
    parts.join("\n\n")
}

pub(super) fn attributed(policy: &str, act: &str, reason: &str) -> String {
    // A policy must not speak in the host's name, or another policy's.
    let quoted = |line: &str| if imitates_host(line) { format!("\n> {line}") } else { format!("\n{line}") };
    format!("denywins: {policy} {act}.{}", reason.lines().map(quoted).collect::<String>())
}

pub(super) fn for_the_user(mut places: Vec<String>) -> Option<String> {
    places.sort();
    places.dedup();
    (!places.is_empty()).then(|| format!("{FOR_THE_USER} {}.", places.join("; ")))
}

/// "confined", or "watched" with the reason. `obstacle` is why nothing can be confined.
pub fn restraint(wanted: Unseen, obstacle: Option<&str>) -> String {
    match (wanted, obstacle) {
        (Unseen::Confine, None) => "confined".to_owned(),
        (Unseen::Confine, Some(why)) => format!("watched, because {}", text::line(why, 400)),
        (Unseen::Watch, _) => "watched, as its settings say".to_owned(),
    }
}

pub(super) fn whereabouts(instance: &Instance) -> String {
    let (name, place) = (&instance.name, || text::line(&instance.place(&[]), 1000));
    match instance.layer.kind {
        LayerKind::BuiltIn => format!("{name} is built in"),
        kind if let Some((own, outermost)) =
            instance.layer.baseline.as_ref().zip(instance.layer.baselines().last()) =>
        {
            let of_machine = if kind == LayerKind::System { "is a rule of this machine, and " } else { "" };
            let (own, outermost, place) = (own.label(), outermost.label(), text::line(&outermost.place(), 1000));
            let through = if own.starts_with(&outermost) { String::new() } else { format!(" through {outermost}") };
            format!("{name} {of_machine}comes from the baseline {own}, which {place} extends{through}")
        }
        LayerKind::System => format!("{name} is a rule of this machine, set in {}", place()),
        LayerKind::User | LayerKind::Project => format!("{name} is set in {}", place()),
    }
}

pub(super) fn allowed(allowance: &Allowance) -> String {
    format!(
        "denywins: this call passes because you allowed it {} (entry {}).",
        allowance.extent(),
        text::line(&allowance.entry, 16)
    )
}

/// The host's own lines start with "denywins:" or "denywins blocked".
fn imitates_host(line: &str) -> bool {
    let letters = line.chars().filter(|c| c.is_alphanumeric() || *c == ':').take(20);
    let start: String = letters.flat_map(char::to_lowercase).collect();
    start.starts_with("denywins:") || start.starts_with("denywinsblocked")
}

/// Only a fault has a line that starts with `error: `, though a rule may quote a compiler.
pub(super) fn unlike_a_fault(reason: &str) -> String {
    let quoted = |line: &str| if line.starts_with("error: ") { format!("> {line}") } else { line.to_owned() };
    reason.lines().map(quoted).collect::<Vec<_>>().join("\n")
}

pub fn fault(fault: &Fault) -> String {
    format!("error: {}\nhelp: {}", text::line(&fault.problem, 1500), text::line(&fault.help, 600))
}

/// For a tool call that no policy could be asked about.
pub fn unjudged(cause: &Fault) -> String {
    format!("denywins blocked this call, because it cannot judge it.\n{}", fault(cause))
}

/// What the user is told on every event while it lasts, and at the start of a session.
pub(super) fn standing_notices(event: &Event, config: &Config, guards: &[Guard]) -> Vec<String> {
    let names = |pick: &dyn Fn(&Guard) -> Option<String>| {
        Some(guards.iter().filter_map(pick).collect::<Vec<_>>()).filter(|names| !names.is_empty())
    };
    let mut notices = Vec::new();
    // They were shown before the call.
    if matches!(event.body, EventBody::AfterTool { .. }) {
        return notices;
    }
    if matches!(event.body, EventBody::SessionStart) {
        let on = names(&|guard| {
            (guard.pause.is_none() && guard.ready.is_ok() && !guard.is_waived()).then(|| match guard.instance.mode() {
                Mode::Enforce => guard.instance.name.clone(),
                mode => format!("{} ({} only)", guard.instance.name, mode.name()),
            } + &guard.instance.where_it_holds().map(|branches| format!(" ({branches})")).unwrap_or_default())
        });
        notices.extend(on.map(|on| format!("denywins: guards on: {}.", on.join(", "))));
        let waived = names(&|guard| guard.is_waived().then(|| guard.instance.name.clone()));
        notices.extend(waived.map(|off| format!("denywins: excepted in this repository: {}.", off.join(", "))));
    }
    for document in config.layers.iter().map(|layer| &layer.document) {
        notices.extend(document.stand_in.iter().map(|copy| {
            text::line(&format!("denywins: {}: {}.", copy.situation(&document.file), copy.remedy()), 1000)
        }));
    }
    let paused = names(&|guard| Some(format!("{} ({} left)", guard.instance.name, guard.pause.as_ref()?.time_left())));
    notices.extend(
        paused.map(|paused| format!("denywins: paused: {}. `denywins resume` ends the pause.", paused.join(", "))),
    );
    let untrusted = names(&|guard| guard.ready.as_ref().ok()?.untrusted.then(|| guard.instance.name.clone()));
    notices.extend(untrusted.map(|names| {
        format!(
            "denywins: the grants of {} are void until you review them with `denywins trust`.",
            text::listed(&names)
        )
    }));
    notices
}
