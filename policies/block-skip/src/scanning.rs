//! Compares the skips of two texts. One call may only scan so much.

use std::cell::Cell;
use std::collections::BTreeSet;

use crate::markers::{Language, Skip};

/// How many skips of one file are traced to their tests.
const TRACED_SKIPS: usize = 16;
const SCANNED_BYTES: usize = 32 << 20;
/// Bytes of files that one call may scan. The sandbox's fuel grows with the call's size, but not with the files'.
const BYTES_FROM_FILES: usize = 3 << 20;
const BYTES_FROM_FILES_PER_WRITE: usize = 3 << 10;
const BYTES_PER_OWN_BYTE: usize = 8;
/// Examining a name that could be a marker costs as much as scanning so many bytes.
const BYTES_PER_NAME: usize = 40;
/// How much of the edited files one call reads for context. Further edits are judged on their own text.
const CONTEXT_BYTES: usize = 1 << 20;
/// How many skips of one file are searched for a condition. Any further one counts as having none.
const EXAMINED_SKIPS: usize = 200;

pub struct Added {
    pub marker: String,
    /// So are all the other skips that were added.
    pub is_conditional_in_new_test: bool,
}

#[derive(Default)]
pub struct Scanning {
    scanned: Cell<usize>,
    allowed_for_writes: Cell<usize>,
    context: Cell<usize>,
}

impl Scanning {
    /// Makes room for one more write, and for the text that the call itself gives it.
    pub fn allow_for(&self, own_text: Option<&str>) {
        self.allowed_for_writes
            .update(|bytes| bytes + BYTES_FROM_FILES_PER_WRITE + BYTES_PER_OWN_BYTE * own_text.map_or(0, str::len));
    }

    /// The whole text of an edited file, while there is room for context.
    pub fn context(&self, text: impl FnOnce() -> Option<String>) -> Option<String> {
        let text = (self.context.get() < CONTEXT_BYTES).then(text)??;
        self.context.update(|bytes| bytes + text.len());
        (text.len() <= CONTEXT_BYTES).then_some(text)
    }

    pub fn is_spent(&self) -> bool {
        self.scanned.get() > SCANNED_BYTES.min(BYTES_FROM_FILES + self.allowed_for_writes.get())
    }

    fn skips<'a>(&self, language: Language, text: &'a str) -> Vec<Skip<'a>> {
        if self.spend(text.len()) { language.skips(text, || self.spend(BYTES_PER_NAME)) } else { Vec::new() }
    }

    fn spend(&self, bytes: usize) -> bool {
        self.scanned.update(|scanned| scanned + bytes);
        !self.is_spent()
    }

    /// A skip that `new` has and the old text of the file lacked.
    pub fn added(&self, language: Language, old: impl FnOnce() -> String, new: &str) -> Option<Added> {
        self.compare(language, old, new, true)
    }

    /// The same where both texts are only a part of a file that has other tests.
    pub fn added_in_part(&self, language: Language, old: String, new: &str) -> Option<Added> {
        self.compare(language, || old, new, false)
    }

    fn compare(&self, language: Language, old: impl FnOnce() -> String, new: &str, is_whole: bool) -> Option<Added> {
        let skips = self.skips(language, new);
        if skips.is_empty() {
            return None;
        }
        let old = old();
        let kept = self.skips(language, &old);
        let first = culprit(&Vec::from_iter(&skips), &kept, &old)?;
        let is_new_file = is_whole && old.trim().is_empty();
        let is_in_new_test = |skip: &Skip| {
            is_new_file || skip.owner().is_some_and(|test| self.spend(old.len() / 16) && !old.contains(test))
        };
        let is_mild =
            |index: usize, skip: &Skip| index < EXAMINED_SKIPS && skip.is_conditional() && is_in_new_test(skip);
        let others: Vec<_> =
            skips.iter().enumerate().filter(|(index, skip)| !is_mild(*index, skip)).map(|(_, skip)| skip).collect();
        let other = culprit(&others, &kept, &old);
        Some(Added {
            marker: other.unwrap_or(first).chars().take(60).collect(),
            is_conditional_in_new_test: other.is_none(),
        })
    }
}

/// The marker of one of `skips` that is not among those that the `old` text had.
fn culprit<'a>(skips: &[&Skip<'a>], kept: &[Skip], old: &str) -> Option<&'a str> {
    // An `.only` switches off every other test, so removing a skip does not make up for adding one.
    let grows = |focuses| {
        skips.iter().filter(|skip| skip.focuses() == focuses).count()
            > kept.iter().filter(|skip| skip.focuses() == focuses).count()
    };
    let skipped: BTreeSet<_> = kept.iter().map(Skip::test).collect();
    let mut fresh = skips.iter().filter(|skip| !skipped.contains(&skip.test()));
    let culprit = match [true, false].into_iter().find(|focuses| grows(*focuses)) {
        Some(focuses) => fresh.chain(skips).find(|skip| skip.focuses() == focuses),
        // With no more skips than before, one may still have moved to a test that ran.
        None => fresh.by_ref().take(TRACED_SKIPS).find(|skip| skip.test().is_some_and(|test| old.contains(test))),
    };
    culprit.map(|skip| skip.marker)
}
