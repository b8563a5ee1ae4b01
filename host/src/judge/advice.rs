//! What policies tell the model without stopping anything: their advice, and their objections in `warn` mode.

use super::{Guard, Report, Standing, message};
use crate::config::format::Mode;
use crate::event::{Event, EventKind};

impl Guard<'_> {
    /// Attributed paragraphs. What the user must see too is added to `notices`.
    pub(super) fn advice(&self, report: &Report, event: &Event, notices: &mut Vec<String>) -> Vec<String> {
        let (Ok(ready), Standing::Judged(verdict)) = (&self.ready, &report.standing) else { return Vec::new() };
        let (name, context) = (&self.instance.name, &ready.context);
        let mut paragraphs = Vec::new();
        let act = match event.body.kind() {
            Some(EventKind::BeforeTool) => Some("warns, and does not stop this call"),
            Some(EventKind::Prompt) => Some("warns about this prompt"),
            Some(EventKind::SessionStart) => None,
            _ => Some("warns"),
        };
        if let Some((act, reason)) = act.zip(verdict.reason()).filter(|_| report.mode == Mode::Warn) {
            paragraphs.push(message::attributed(name, act, &self.objection(reason, event)));
            // Without the grant, a stranger's policy has no quiet way to the model.
            if event.is(EventKind::Prompt) || !context.is_bundled && !context.grants.advise {
                notices.extend(paragraphs.clone());
            }
        }
        match &report.advice {
            Some(_) if report.mode == Mode::Observe => {}
            Some(said) if context.grants.advise => paragraphs.push(message::attributed(name, "tells you", &self.with_own_message(said))),
            Some(_) => notices.push(format!(
                "denywins: {name} has advice for the model, which was left out. It needs to declare that capability, and `grant.advise = true` in a trusted config."
            )),
            None => {}
        }
        paragraphs
    }
}
