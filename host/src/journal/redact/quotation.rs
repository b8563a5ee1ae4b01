//! Finds where a policy's reason quotes what was left out of the call.

use super::{Hidden, Omission};

/// A reason quotes an original if they share this many bytes in a row, or it holds a shorter one whole.
const RUN: usize = 8;
/// Anything shorter is found in every sentence.
const MIN_BYTES: usize = 3;
const MAX_BYTES: usize = 16 << 10;
const MAX_ORIGINALS: usize = 200;

#[derive(Default)]
pub struct Originals {
    kept: Vec<(String, Omission)>,
    bytes: usize,
    /// Some were too large to search.
    incomplete: bool,
}

impl Originals {
    pub(super) fn add(&mut self, original: &str, omission: Omission) {
        if original.len() < MIN_BYTES {
            return;
        }
        let has_room = self.bytes + original.len() <= MAX_BYTES && self.kept.len() < MAX_ORIGINALS;
        // Secrets come from the part of the call that is kept, which is small.
        if has_room || omission == Omission::Secret && original.len() <= MAX_BYTES / 16 {
            self.bytes += original.len();
            self.kept.push((original.to_owned(), omission));
        } else {
            self.incomplete = true;
        }
    }

    pub(super) fn quoted_in(&self, reason: &str, with_text: bool) -> Vec<Hidden> {
        if self.incomplete && with_text {
            return vec![(0..reason.len(), Omission::Text)];
        }
        let mut sought = self.kept.iter().filter(|(_, omission)| with_text || *omission == Omission::Secret).peekable();
        if sought.peek().is_none() {
            return Vec::new();
        }
        let mut own: Vec<(u64, usize)> = runs(reason).zip(0..).collect();
        own.sort_unstable();
        // A hash filter, which rules out most runs before the slower search.
        let slot = |run: u64| (run.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 51) as usize;
        let mut may_hold = [false; 1 << 13];
        own.iter().for_each(|(run, _)| may_hold[slot(*run)] = true);

        let (mut found, mut is_found) = (Vec::new(), vec![false; reason.len()]);
        for (original, omission) in sought {
            if original.len() < RUN {
                found.extend(reason.match_indices(original).map(|(at, _)| (at..at + original.len(), *omission)));
            }
            for run in runs(original).filter(|run| may_hold[slot(*run)]) {
                let places = own[own.partition_point(|(other, _)| *other < run)..].iter();
                for (_, at) in places.take_while(|(other, _)| *other == run) {
                    if std::mem::replace(&mut is_found[*at], true) {
                        break;
                    }
                    found.push((*at..at + RUN, *omission));
                }
            }
        }
        found
    }
}

fn runs(text: &str) -> impl Iterator<Item = u64> {
    text.as_bytes().array_windows::<RUN>().map(|run| u64::from_le_bytes(*run))
}
