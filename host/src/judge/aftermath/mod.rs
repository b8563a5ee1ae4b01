//! What came of the calls that were confined or watched. It needs no config and no policy: a watch holds all of that.

mod account;

pub use self::account::{Aftermath, Encounter};
use super::restraining::{slot_of, tell_other_watches};
use super::{Delivery, facts_of};
use crate::event::{Event, EventBody, Role};
use crate::protect::confine::wrapper::Refusal;
use crate::protect::confine::{Receipt, Session};
use crate::protect::watch::{Slot, Watch, Watches};
use crate::site::Site;
use crate::storage;

/// One event, and the calls that it ends.
struct Inquiry<'i> {
    site: &'i Site,
    event: &'i Event,
    own: Slot,
    watches: Watches,
    session: Option<Session>,
    aftermath: Aftermath,
}

/// `None` if there is nothing to say.
pub fn of(site: &Site, event: &Event, delivery: &Delivery) -> Option<Aftermath> {
    let may_have_ticket = match &event.body {
        EventBody::AfterTool { call, .. } => call.script().is_some(),
        EventBody::Stop { .. } => true,
        _ => return None,
    };
    let session = may_have_ticket.then(|| Session::of(site, event.client, event.session.as_deref())).flatten();
    let watches = Watches::open(site)?;
    if watches.slots.is_empty() && !session.as_ref().is_some_and(Session::takes_tickets) {
        return None;
    }
    let own = slot_of(site, event, delivery);
    let mut inquiry = Inquiry { site, event, own, watches, session, aftermath: Aftermath::default() };
    match &event.body {
        EventBody::AfterTool { call, output, has_failed } => {
            inquiry.tell_others();
            if !has_failed && (delivery.has_background_work || call.is_for_the_background()) {
                inquiry.send_to_background();
            } else {
                inquiry.end_call(output, *has_failed);
            }
        }
        _ => inquiry.end_turn(delivery.has_background_work),
    }
    let Inquiry { session, mut aftermath, .. } = inquiry;
    session.and_then(|session| session.news()).iter().for_each(|why| aftermath.tell_of_lapse(why));
    Some(aftermath).filter(|aftermath| !aftermath.is_empty())
}

impl Inquiry<'_> {
    /// The call may have been judged before their watches began.
    fn tell_others(&self) {
        if self.watches.beside(&self.own).next().is_some() {
            let facts = facts_of(self.site, self.event.clone(), Vec::new(), None);
            tell_other_watches(self.site, &self.watches, &self.own, &facts);
        }
    }

    fn send_to_background(&self) {
        self.session.iter().for_each(|session| session.extend(&self.own.call));
        self.watches.send_to_background(&self.own);
    }

    fn end_call(&mut self, output: &str, has_failed: bool) {
        let _turn = self.watches.slots.contains(&self.own).then(|| self.watches.take_turn());
        let receipt = self.session.as_ref().and_then(|session| session.collect(&self.own.call));
        let Some(watch) = self.take(&self.own.clone()) else { return self.explain_background(output, has_failed) };
        // A session that we did not see start has had no first line to say why it is watched.
        if let Some(why) = watch.session_obstacle.as_ref() {
            self.lapse(why);
        }
        if !watch.is_confined() || receipt == Some(Receipt::Confined) {
            self.report(&watch, false);
            return self.aftermath.explain_refusal(&watch, output, has_failed);
        }
        match Refusal::shown_in(output) {
            Some(refusal) => {
                // In the client's sandbox, the wrapper cannot note that itself.
                refusal.lasting_cause.iter().for_each(|why| self.lapse(why));
                self.report(&watch, false);
            }
            // A call that fails may never have got as far as a shell.
            None if self.report(&watch, true) || !has_failed => self.note_escape(&watch),
            None => {}
        }
    }

    /// The call may have read what a background command printed.
    fn explain_background(&mut self, output: &str, has_failed: bool) {
        let Slot { session, agent, .. } = &self.own;
        let is_own = |slot: &&Slot| slot.is_background && slot.session == *session && slot.agent == *agent;
        let behind = self.watches.slots.iter().filter(is_own).filter(|_| account::shows_refusal(output, has_failed));
        if let Some(watch) = behind.flat_map(|slot| self.watches.read(slot)).find(Watch::is_confined) {
            self.aftermath.explain_refusal(&watch, output, has_failed);
        }
    }

    /// A refused call has no event of its own, and a background call none at its end.
    fn end_turn(&mut self, has_background_work: bool) {
        let slots: Vec<_> =
            self.watches.slots.iter().filter(|slot| slot.session == self.own.session).cloned().collect();
        let _turn = (!slots.is_empty()).then(|| self.watches.take_turn());
        let mut running = Vec::new();
        for slot in slots {
            if !slot.is_background {
                if slot.agent == self.own.agent {
                    self.watches.abandon(self.site, &slot);
                }
            } else if self.event.agent.role == Role::Subagent {
                running.push(slot.call);
            } else if has_background_work || self.session.as_ref().is_some_and(|session| session.awaits(&slot.call)) {
                self.look_at_running(&slot);
                running.push(slot.call);
            } else {
                self.end_background(&slot);
            }
        }
        self.session.iter().for_each(|session| session.finish(&self.own.agent, &running));
    }

    /// It is reported only once, or a server would be blamed for each of the user's edits.
    fn look_at_running(&mut self, slot: &Slot) {
        if self.watches.read(slot).is_ok_and(|watch| watch.compare(self.site, false).has_changes())
            && let Some(watch) = self.take(slot)
        {
            self.report(&watch, false);
        }
    }

    fn end_background(&mut self, slot: &Slot) {
        let receipt = self.session.as_ref().and_then(|session| session.collect(&slot.call));
        let Some(watch) = self.take(slot) else { return };
        let has_escaped = watch.is_confined() && receipt == Some(Receipt::Untaken);
        self.report(&watch, has_escaped);
        if has_escaped {
            self.note_escape(&watch);
        }
    }

    fn take(&mut self, slot: &Slot) -> Option<Watch> {
        let read = self.watches.slots.contains(slot).then(|| self.watches.read(slot))?;
        self.watches.remove(slot);
        // With the hook registered twice, the other may have taken it.
        read.inspect_err(|error| _ = (!storage::is_absent(error)).then(|| self.aftermath.tell_of_damage(error))).ok()
    }

    /// Says whether anything changed.
    fn report(&mut self, watch: &Watch, has_escaped: bool) -> bool {
        let mut findings = watch.compare(self.site, has_escaped);
        watch.settle_save(self.site, &mut findings);
        self.aftermath.tell_of_changes(&self.site.root, watch, &findings);
        findings.has_changes()
    }

    fn note_escape(&mut self, watch: &Watch) {
        self.aftermath.tell_of_escape(watch);
        self.lapse("the client's shell did not go through our wrapper");
    }

    fn lapse(&self, why: &str) {
        self.session.iter().for_each(|session| session.lapse(why));
    }
}
