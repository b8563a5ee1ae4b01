//! The text that a call adds to files and gives to commands, in which policies' clues are looked for.

use std::cell::OnceCell;

use super::{Context, Facts};
use crate::effects::{AccessKind, Contents};
use crate::event::EventKind;
use crate::syntax::lines::new_lines;

/// No fuel pays for this work, so past these sizes any text may be there.
const MAX_EDITS: usize = 8;
const MAX_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Haystacks {
    /// `None` if it cannot be told.
    added: OnceCell<Option<String>>,
    given: OnceCell<String>,
}

impl Facts {
    /// An edit can complete a text that it gives only a part of. That shows in the file, which not every policy may read.
    pub(super) fn may_add(&self, clue: &str, context: &Context) -> bool {
        let has_edits = || {
            self.effects
                .accesses
                .iter()
                .any(|access| access.before.is_some() || access.after.is_some() && !access.replaces_whole_text())
        };
        context.grants.read.is_empty() && has_edits()
            || self.haystacks.added.get_or_init(|| self.added(context)).as_ref().is_none_or(|text| holds(text, clue))
    }

    pub(super) fn may_give(&self, clue: &str) -> bool {
        let given = || {
            let mut text = String::new();
            for command in &self.effects.commands {
                let words = std::iter::once(&command.program).chain(&command.arguments);
                words.for_each(|word| text.extend([word, " "]));
                text.extend([command.stdin.as_deref().unwrap_or_default(), " "]);
            }
            folded(text.replace('\n', " "))
        };
        holds(self.haystacks.given.get_or_init(given), clue)
    }

    fn added(&self, context: &Context) -> Option<String> {
        let (effects, disk) = (&self.effects, &context.anchor.disk);
        let (mut text, mut contents, mut edits) = (String::new(), None, 0);
        for (index, access) in effects.numbered_accesses().filter(|(_, access)| access.kind == AccessKind::Write) {
            let Some(given) = &access.after else { continue };
            (text.len() + given.len() <= MAX_BYTES).then_some(())?;
            text.extend([given, "\n"]);
            if !access.replaces_whole_text() && self.event.is(EventKind::BeforeTool) {
                edits += 1;
                (edits <= MAX_EDITS).then_some(())?;
                let contents = contents.get_or_insert_with(|| Contents::new(effects, |_| true));
                let texts = contents.before(effects, disk, index).zip(contents.after(effects, disk, index));
                text.extend(texts.iter().flat_map(|(old, new)| new_lines(old, new, 0)).map(|(_, lines)| lines + "\n"));
            }
        }
        Some(folded(text))
    }
}

fn holds(text: &str, clue: &str) -> bool {
    text.len() > MAX_BYTES || text.contains(&clue.to_ascii_lowercase())
}

/// The Kelvin sign and the long s are other cases of `k` and `s`.
fn folded(mut text: String) -> String {
    text.make_ascii_lowercase();
    if text.is_ascii() { text } else { text.replace('\u{212A}', "k").replace('\u{17F}', "s") }
}
