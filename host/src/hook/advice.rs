//! Gets advice to the model, as soon as the client has a way.

use crate::client::Client;
use crate::event::{Event, EventBody, ToolCall};
use crate::judge::{Delivery, Judgement};
use crate::protect::{Store, key_for};
use crate::site::Site;

pub(super) fn deliver(judgement: &mut Judgement, site: &Site, client: Client, delivery: &Delivery) {
    let (facts, store) = (judgement.facts.clone(), Store::of(&site.folders).ok());
    let (event, decision, mut advice) = (&facts.event, &judgement.decision, std::mem::take(&mut judgement.advice));
    if let (EventBody::AfterTool { call, .. }, Some(store)) = (&event.body, &store) {
        advice.splice(..0, store.take_untold(|| key(event, call)));
    }
    let Some(kind) = event.body.kind().filter(|_| !advice.is_empty()) else { return };
    let (is_taken, text) = (client.takes_advice(kind) && !decision.stops(), advice.join("\n\n"));
    match &event.body {
        // The reason for a question goes to the user, and the advice must reach the model.
        EventBody::BeforeTool(call) if !is_taken && delivery.lets_run(decision) => {
            let call = call.rewritten(&decision.rewrite.clone().unwrap_or_default());
            store.iter().for_each(|store| store.tell_later(&key(event, &call), &text));
        }
        EventBody::BeforeTool(_) | EventBody::AfterTool { .. } => judgement.tell(&text),
        _ if is_taken => judgement.tell(&text),
        // No model will hear it, so the user does.
        _ => {
            advice.retain(|paragraph| !judgement.notices.contains(paragraph));
            judgement.notices.append(&mut advice);
        }
    }
}

/// Spaces may have been put before a command since it was judged.
fn key(event: &Event, call: &ToolCall) -> String {
    let what = call.command_line().map_or_else(|| call.essence(), |line| line.trim_start().to_owned());
    key_for(&(&event.session, &event.agent.id, what))
}
