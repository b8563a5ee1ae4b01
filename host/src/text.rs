//! Keeps text from users, agents and policies inert wherever it is shown.

use std::fmt::Write;

pub use crate::syntax::UNKNOWN;

/// One line of at most `limit` characters, with control characters spelt out and invisible ones left out.
pub fn line(text: &str, limit: usize) -> String {
    inert(text, limit, false)
}

/// Like [`line`], but line breaks and tabs stay.
pub fn block(text: &str, limit: usize) -> String {
    inert(&text.replace("\r\n", "\n"), limit, true)
}

fn inert(text: &str, limit: usize, keep_lines: bool) -> String {
    let mut shown = String::with_capacity(text.len().min(limit));
    for (count, c) in text.chars().enumerate() {
        match c {
            _ if count == limit => return shown + "…",
            UNKNOWN => shown.push('…'),
            _ if is_invisible(c) => {}
            '\n' | '\t' if keep_lines => shown.push(c),
            _ if c.is_control() || changes_layout(c) => _ = write!(shown, "{}", c.escape_default()),
            _ => shown.push(c),
        }
    }
    shown
}

/// Direction overrides and line separators, which make text read as something else.
fn changes_layout(c: char) -> bool {
    matches!(c, '\u{061C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Characters that a model reads and a person does not see: zero-width ones, tags and the
/// variation selectors after them.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{200B}' | '\u{2060}'..='\u{2064}' | '\u{FEFF}' | '\u{E0000}'..='\u{E01EF}')
}

/// The candidate that `typed` is probably a slip for.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed: String = typed.chars().take(100).collect::<String>().to_lowercase().replace('_', "-");
    candidates
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(&typed, &candidate.to_lowercase()), candidate))
        .filter(|(distance, candidate)| *distance <= 1 + candidate.len() / 4)
        .min()
        .map(|(_, candidate)| candidate)
}

/// "a", "a and b", "a, b and c".
pub fn listed<T: AsRef<str>>(items: &[T]) -> String {
    joined(items, "and")
}

/// "a", "a or b", "a, b or c".
pub fn choices<T: AsRef<str>>(items: &[T]) -> String {
    joined(items, "or")
}

fn joined<T: AsRef<str>>(items: &[T], last_joint: &str) -> String {
    let items: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {last_joint} {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_overrides_are_spelt_out() {
        assert_eq!(line("a\x1b[2J\n\u{202E}b", 80), r"a\u{1b}[2J\n\u{202e}b");
        assert_eq!(line("a\u{200B}\u{E0041}b", 80), "ab");
        assert_eq!(block("a\r\n\tb\r", 80), "a\n\tb\\r");
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(line("ééé", 2), "éé…");
        assert_eq!(line("éé", 2), "éé");
    }

    #[test]
    fn only_near_misses_are_suggested() {
        assert_eq!(closest("Except_Agents", ["agents", "except-agents"]), Some("except-agents"));
        assert_eq!(closest("colour", ["agents", "mode"]), None);
    }
}
