//! One verdict for a call, which names each harm that a person would agree to.

use denywins_sdk::{Objection, Verdict};

const MAX_NAMED: usize = 5;

#[derive(Default)]
pub struct Objections {
    denials: Vec<Objection>,
    questions: Vec<Objection>,
    has_more: bool,
}

impl Objections {
    pub fn add(&mut self, verdict: Verdict) {
        let (kept, objection) = match verdict {
            Verdict::Deny(objection) => (&mut self.denials, objection),
            Verdict::Ask(objection) => (&mut self.questions, objection),
            _ => return,
        };
        if !kept.contains(&objection) {
            self.has_more |= kept.len() == MAX_NAMED;
            kept.extend((kept.len() < MAX_NAMED).then_some(objection));
        }
    }

    /// The strictest comes first, and gives the advice.
    pub fn verdict(self) -> Verdict {
        let all: Vec<_> = self.denials.iter().chain(&self.questions).collect();
        let Some(first) = all.first() else { return Verdict::Pass };
        let more = if self.has_more || all.len() > MAX_NAMED { "It would destroy more besides." } else { "" };
        let lines = all.iter().take(MAX_NAMED).fold(String::new(), |lines, one| format!("{lines}{}\n", one.reason));
        let reason = (lines + more).trim_end().to_owned();
        if self.denials.is_empty() { Verdict::ask(reason) } else { Verdict::deny(reason) }.instead(&first.instead)
    }
}
