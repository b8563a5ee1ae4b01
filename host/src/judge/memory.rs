//! Notes a call's writes before it runs, if a policy will judge them afterwards.

use super::restraining::{Outgoing, slot_of};
use super::{Guard, Judge};
use crate::effects::{Access, AccessKind};
use crate::event::{Event, EventKind};
use crate::protect::Memo;

impl Judge<'_> {
    pub(super) fn note_writes(&self, Outgoing { facts, delivery, .. }: &Outgoing) {
        let effects = &facts.effects;
        // What a file tool gives and where is as plain afterwards as before.
        let is_by_command = |access: &Access| access.kind == AccessKind::Write && !effects.commands.is_empty();
        let has_unknown_text = effects.accesses.iter().any(Access::has_unknown_text);
        if !has_unknown_text && !effects.accesses.iter().any(is_by_command) {
            return;
        }
        let in_force = |guard: &&Guard| guard.pause.is_none() && guard.instance.judges(&facts.event);
        let ready = self.guards.iter().filter(in_force).flat_map(|guard| &guard.ready);
        let waiting = Vec::from_iter(ready.filter(|ready| ready.wants(EventKind::AfterTool, facts)));
        if !waiting.is_empty() && !self.is_proof() {
            let wants_texts = has_unknown_text && waiting.iter().any(|ready| !ready.context.grants.read.is_empty());
            Memo::of(slot_of(self.site, &facts.event, delivery).call, facts.folder.clone(), effects, wants_texts)
                .keep(self.site);
        }
    }

    pub(super) fn recall_writes(&self, event: &Event) -> Option<Memo> {
        let delivery = self.machine.delivery().filter(|_| event.is(EventKind::AfterTool))?;
        Memo::take(self.site, &slot_of(self.site, event, delivery).call)
    }
}
