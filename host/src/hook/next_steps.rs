//! Tells people what they can do next: allow a stopped call, or undo one that has destroyed something.

use crate::client::Client;
use crate::event::{Event, EventBody, ToolCall};
use crate::judge::message::FOR_THE_USER;
use crate::judge::{Judgement, Saving};
use crate::protect::Store;
use crate::site::Site;
use crate::storage;

/// `entry` is the id of the call in the journal.
pub(super) fn after_a_stop(judgement: &mut Judgement, entry: &str) {
    let Judgement { message, fingerprint, .. } = judgement;
    if message.lines().any(|line| line.starts_with(FOR_THE_USER)) {
        *message += &match fingerprint {
            Some(_) => format!(
                "\nThis is journal entry {entry}. To let the call through, run `denywins allow {entry}` in your own terminal."
            ),
            None => format!(
                "\nThis is journal entry {entry}, which `denywins log {entry}` shows. `denywins allow` cannot let it through."
            ),
        };
    }
}

/// The user is told at once. So is the agent where the client can do that, and otherwise once the call has run.
pub(super) fn after_a_save(judgement: &mut Judgement, site: &Site, client: Client) {
    let Judgement { facts, decision, message, notices, saving, .. } = judgement;
    let Ok(store) = Store::of(&site.folders) else { return };
    match (&facts.event.body, saving) {
        (EventBody::BeforeTool(call), Saving::Saved { id, news: Some(what) }) => {
            notices.push(format!("denywins: saved {what} first. `denywins undo {id}` brings that back."));
            let advice = format!(
                "denywins: saved {what} before this call. If it was a mistake, `denywins undo {id} --yes` brings that back."
            );
            if client.advises_before_a_call() && !decision.stops() {
                *message = advice;
            } else {
                store.tell_later(
                    &key(&facts.event, &call.rewritten(&decision.rewrite.clone().unwrap_or_default())),
                    &advice,
                );
            }
        }
        (EventBody::AfterTool { call, .. }, _) if let Some(advice) = store.take_untold(|| key(&facts.event, call)) => {
            *message = format!("{message}\n\n{advice}").trim_start().to_owned();
        }
        (EventBody::SessionStart, _) => store.tidy(),
        _ => {}
    }
}

fn key(event: &Event, call: &ToolCall) -> String {
    storage::name_for(format!("{:?}", (&event.session, &event.agent.id, call.essence())).as_bytes())
}
