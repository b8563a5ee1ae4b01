//! The matches that a new text has and an old one lacked.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Range;

use crate::clues;
use crate::expression::Expression;

/// How far around a change an expression that spans lines looks.
const CONTEXT_BYTES: usize = 2048;

pub struct Difference<'t> {
    old: &'t str,
    new: &'t str,
    /// How many bytes of whole lines the two share at their start, and at their end.
    shared: (usize, usize),
    folded: OnceCell<String>,
    /// Those that only the old text has, and those that only the new one has.
    lines: OnceCell<[Vec<Line<'t>>; 2]>,
}

struct Line<'t> {
    text: &'t str,
    /// The nearest line above that both texts have. It tells a line that was reworded from one somewhere else.
    below: &'t str,
}

impl AsRef<str> for Line<'_> {
    fn as_ref(&self) -> &str {
        self.text
    }
}

impl<'t> Difference<'t> {
    pub fn of(old: &'t str, new: &'t str) -> Self {
        let (a, b) = (old.as_bytes(), new.as_bytes());
        let same = shared_length(a.chunks(8).zip(b.chunks(8)));
        let start = a[..same].iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        let same = shared_length(a[start..].rchunks(8).zip(b[start..].rchunks(8)));
        let end = a[a.len() - same..].iter().position(|byte| *byte == b'\n').map_or(0, |at| same - at - 1);
        Self { old, new, shared: (start, end), folded: OnceCell::new(), lines: OnceCell::new() }
    }

    /// How much there is to search.
    pub fn bytes(&self) -> usize {
        self.middle(self.old, 0).len() + self.middle(self.new, 0).len()
    }

    /// How many lines of the new text come before the rule's first new match.
    pub fn new_match(&self, rule: &Expression, was_elsewhere: &dyn Fn(&str) -> bool) -> Option<usize> {
        let folded = self.folded.get_or_init(|| clues::folded(self.middle(self.new, CONTEXT_BYTES)));
        if rule.clues().is_some_and(|clues| !clues.iter().any(|clue| folded.contains(clue))) {
            return None;
        }
        let whole = |text| [Line { text: self.middle(text, CONTEXT_BYTES), below: "" }];
        let spanning = rule.spans_lines().then(|| [whole(self.old), whole(self.new)]);
        let [removed, added] = match &spanning {
            Some([old, new]) => [&old[..], &new[..]],
            None => self.lines().each_ref().map(Vec::as_slice),
        };
        // An old match accounts for a new one of the same text, in the same place or in a line that has only moved.
        let mut unspent: Option<HashMap<_, usize>> = None;
        let keys = |line: &Line<'t>, found: &'t str| [(true, line.text.trim(), found), (false, line.below, found)];
        for (line, range) in matches(rule, self.middle(self.new, CONTEXT_BYTES), added) {
            let unspent = unspent.get_or_insert_with(|| {
                let earlier = matches(rule, self.middle(self.old, CONTEXT_BYTES), removed);
                counted(earlier.flat_map(|(line, range)| keys(line, line.text[range].trim())))
            });
            let [as_moved, as_reworded] = keys(line, line.text[range.clone()].trim());
            let was_there = spend(unspent, &as_moved) | spend(unspent, &as_reworded);
            if !was_there && !was_elsewhere(line.text) {
                let offset = line.text.as_ptr().addr() - self.new.as_ptr().addr() + range.start;
                return Some(self.new[..offset].bytes().filter(|byte| *byte == b'\n').count());
            }
        }
        None
    }

    /// The lines in which the two differ, with whole lines around them up to so many bytes.
    fn middle(&self, text: &'t str, context: usize) -> &'t str {
        let (start, end) = (self.shared.0, text.len() - self.shared.1);
        let from = text.ceil_char_boundary(start.saturating_sub(context));
        let from = if from == 0 { 0 } else { text[from..start].find('\n').map_or(start, |at| from + at + 1) };
        let to = text.floor_char_boundary(end + context);
        &text[from..if to == text.len() { to } else { text[end..to].rfind('\n').map_or(end, |at| end + at + 1) }]
    }

    fn lines(&self) -> &[Vec<Line<'t>>; 2] {
        let only_in = |one: &'t str, other: &'t str| {
            let (mut others, mut below) = (counted(other.lines().filter(|_| !one.is_empty())), "");
            let own = one.lines().filter_map(|text| {
                if !others.is_empty() && spend(&mut others, &text) {
                    below = text;
                    return None;
                }
                Some(Line { text, below })
            });
            own.collect()
        };
        let (old, new) = (self.middle(self.old, 0), self.middle(self.new, 0));
        self.lines.get_or_init(|| [only_in(old, new), only_in(new, old)])
    }
}

/// The rule's matches in these lines of the text.
fn matches<'a, 't>(
    rule: &'a Expression,
    text: &'a str,
    lines: &'a [Line<'t>],
) -> impl Iterator<Item = (&'a Line<'t>, Range<usize>)> {
    rule.sift(text, lines).flat_map(|line| rule.matches(line.text).into_iter().map(move |range| (line, range)))
}

/// In whole chunks, which are much quicker to compare than bytes.
fn shared_length<'b>(chunks: impl Iterator<Item = (&'b [u8], &'b [u8])>) -> usize {
    let is_same = |(left, right): &(&[u8], &[u8])| match (<[u8; 8]>::try_from(*left), <[u8; 8]>::try_from(*right)) {
        (Ok(left), Ok(right)) => u64::from_ne_bytes(left) == u64::from_ne_bytes(right),
        _ => false,
    };
    8 * chunks.take_while(is_same).count()
}

fn counted<T: Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> HashMap<T, usize> {
    let mut counts = HashMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

fn spend<T: Eq + std::hash::Hash>(counts: &mut HashMap<T, usize>, item: &T) -> bool {
    counts.get_mut(item).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_match_that_was_not_there_counts() {
        let log = r"log\(";
        for (rule, old, new, line) in [
            (log, "", "a\nlog(1)\n", Some(2)),
            (log, "a\nlog(1)\n", "log(1)\nb\na\n", None),
            (log, "a\nlog(1)\n", "a\nlog(1)\nlog(1)\n", Some(3)),
            (log, "a\nf(); log(1)\n", "a\ng(); log(2)\n", None),
            (log, "log(1)\na\n", "if x:\n  a\nb\n  log(1)\n", None),
            (log, "log(1)\na\n", "a\nlog(2)\n", Some(2)),
            (log, "log(1)\n", "  log(1)\n  log(2)\n", Some(2)),
            (log, "log(1)", "log(1); log(2)", Some(1)),
            (r"\s+$", "a\n", "a\n\nb\r\n", None),
            (r"\s+$", "a\né\n", "a\né \n", Some(2)),
            (r"except:\n\s*pass", "try:\n  a\nexcept:\n  b\n", "try:\n  a\nexcept:\n  pass\n", Some(3)),
            (r"except:\n\s*pass", "except:\n  pass\n", "a\nexcept:\n    b\nexcept:\n  pass\n", None),
        ] {
            for frame in [String::new(), "ééé the same line\n".repeat(300)] {
                let (old, new) = (format!("{frame}{old}\n{frame}"), format!("{frame}{new}\n{frame}"));
                let found = Difference::of(&old, &new).new_match(&rule.to_owned().into(), &|_| false);
                assert_eq!(found.map(|before| before + 1 - frame.lines().count()), line, "{rule}");
            }
        }
    }
}
