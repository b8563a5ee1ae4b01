//! Tells people what they can do next: allow a stopped call, or undo one that has destroyed something.

use crate::event::EventKind;
use crate::judge::message::FOR_THE_USER;
use crate::judge::{Judgement, Saving};
use crate::protect::Store;
use crate::site::Site;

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

pub(super) fn after_a_save(judgement: &mut Judgement, site: &Site) {
    let Judgement { facts, advice, notices, saving, .. } = judgement;
    if let Saving::Saved { id, news: Some(what) } = saving {
        notices.push(format!("denywins: saved {what} first. `denywins undo {id}` brings that back."));
        advice.push(format!(
            "denywins: saved {what} before this call. If it was a mistake, `denywins undo {id} --yes` brings that back."
        ));
    } else if facts.event.is(EventKind::SessionStart) {
        Store::of(&site.folders).iter().for_each(Store::tidy);
    }
}
