//! Compares the skips of two texts, within what one call may have scanned.

use std::cell::Cell;
use std::collections::BTreeSet;

use crate::markers::{Language, Skip};

/// How many skips of one file are traced to their tests.
const TRACED_SKIPS: usize = 16;
const SCANNED_BYTES: usize = 32 << 20;
/// The sandbox's fuel grows with the call, and not with the files that are read. So of those, less is scanned.
const BYTES_FROM_FILES: usize = 3 << 20;
const BYTES_FROM_FILES_PER_WRITE: usize = 3 << 10;
const BYTES_PER_OWN_BYTE: usize = 8;
/// Examining a name that could be a marker costs as much as scanning so many bytes.
const BYTES_PER_NAME: usize = 40;

#[derive(Default)]
pub struct Scanning {
    scanned: Cell<usize>,
    allowed_for_writes: Cell<usize>,
}

impl Scanning {
    /// Makes room for one more write, and for the text that the call itself gives it.
    pub fn allow_for(&self, own_text: Option<&str>) {
        self.allowed_for_writes
            .update(|bytes| bytes + BYTES_FROM_FILES_PER_WRITE + BYTES_PER_OWN_BYTE * own_text.map_or(0, str::len));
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

    /// The marker of a skip that `new` has and the old text lacked.
    pub fn added(&self, language: Language, old: impl FnOnce() -> String, new: &str) -> Option<String> {
        let skips = self.skips(language, new);
        if skips.is_empty() {
            return None;
        }
        let old = old();
        let kept = self.skips(language, &old);
        // An `.only` switches off every other test, so it is no fair trade for a skip.
        let grows = |focuses| {
            let count = |skips: &[Skip]| skips.iter().filter(|skip| skip.focuses() == focuses).count();
            count(&skips) > count(&kept)
        };
        let skipped: BTreeSet<_> = kept.iter().map(Skip::test).collect();
        let mut fresh = skips.iter().filter(|skip| !skipped.contains(&skip.test()));
        let culprit = match [true, false].into_iter().find(|focuses| grows(*focuses)) {
            Some(focuses) => fresh.chain(&skips).find(|skip| skip.focuses() == focuses),
            // With no more skips than before, one may still have moved to a test that ran.
            None => fresh.by_ref().take(TRACED_SKIPS).find(|skip| skip.test().is_some_and(|test| old.contains(test))),
        };
        culprit.map(|skip| skip.marker.chars().take(60).collect())
    }
}
