//! One regular expression. Compiling it is slow, so that waits until a text holds one of its clues.

use std::cell::OnceCell;
use std::ops::Range;
use std::{fmt, iter};

use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::WhichCaptures;
use regex_syntax::hir::{Class, Hir, HirKind, Look};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::clues;

const MAX_BYTES: usize = 4096;
const MAX_COMPILED_BYTES: usize = 2 << 20;
/// Each search may read the rest of its text, so only a bounded number of them is linear.
const MAX_MATCHES: usize = 100;
const MAX_EXAMPLE_BYTES: usize = 10_000;
/// Below this, compiling a sieve costs more than it saves.
const MIN_SIFTED_BYTES: usize = 8192;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(from = "String")]
#[schemars(with = "String", inline)]
pub struct Expression {
    typed: String,
    clues: OnceCell<Option<Vec<String>>>,
    compiled: OnceCell<Option<Regex>>,
    /// The same for text in ASCII, where `\w` and its like take a small part of the time to compile.
    compiled_for_ascii: OnceCell<Option<Regex>>,
    /// It matches in a whole text wherever the expression matches in one of its lines, and perhaps elsewhere.
    sieve: OnceCell<Option<Regex>>,
}

impl From<String> for Expression {
    fn from(typed: String) -> Self {
        Self { typed, ..Self::default() }
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let start = &self.typed[..self.typed.floor_char_boundary(200)];
        write!(f, "{start}{}", if start.len() < self.typed.len() { "…" } else { "" })
    }
}

impl Expression {
    pub fn check(&self) -> Result<(), String> {
        if self.typed.contains(['\u{8}', '\u{C}']) {
            return Err("TOML has read its `\\b` or `\\f` as a control character: write it in single quotes".to_owned());
        } else if self.typed.len() > MAX_BYTES {
            return Err(format!("it is longer than {MAX_BYTES} bytes"));
        }
        self.parse(true)?;
        let compiled = self.compiled().ok_or_else(|| format!("`{self}` is too large once compiled: repeat less"))?;
        match ["", "a", " ", "0"]
            .iter()
            .all(|line| compiled.find(line).is_some_and(|found| found.is_empty() || line.len() == 1))
        {
            true => Err(format!("`{self}` matches every line")),
            false => Ok(()),
        }
    }

    /// Texts in lower case, of which every match holds one. `None` if there are none such.
    pub fn clues(&self) -> Option<&[String]> {
        self.clues.get_or_init(|| clues::of(&self.typed)).as_deref()
    }

    /// Like grep, it is matched against one line at a time, unless it speaks of line ends.
    pub fn spans_lines(&self) -> bool {
        let sets_s = |flags: &str| flags.chars().take_while(char::is_ascii_alphabetic).any(|flag| flag == 's');
        self.typed.contains(r"\n") || self.typed.contains('\n') || self.typed.split("(?").skip(1).any(sets_s)
    }

    pub fn matches(&self, text: &str) -> Vec<Range<usize>> {
        let for_ascii = || self.compiled_for_ascii.get_or_init(|| self.compile(false)).as_ref();
        let compiled = (text.is_ascii() && self.typed.is_ascii()).then(for_ascii).flatten().or_else(|| self.compiled());
        let found = compiled.into_iter().flat_map(|compiled| compiled.find_iter(text));
        found.take(MAX_MATCHES).map(|found| found.range()).collect()
    }

    /// Those of the text's lines, given in their order, that may match. Finding them is far quicker than matching each.
    pub fn sift<'l, L: AsRef<str>>(&self, text: &str, mut lines: &'l [L]) -> impl Iterator<Item = &'l L> {
        let sieve = || self.sieve.get_or_init(|| build(&without_boundaries(&self.parse(true).ok()?))).as_ref();
        let sieve = (text.len() >= MIN_SIFTED_BYTES).then(sieve).flatten();
        let start = move |line: &L| line.as_ref().as_ptr().addr() - text.as_ptr().addr();
        iter::from_fn(move || {
            if let Some(sieve) = sieve {
                let end = sieve.search_half(&Input::new(text).range(start(lines.first()?)..).earliest(true))?.offset();
                let is_earlier = |line: &L| start(line) + line.as_ref().len() < end;
                if is_earlier(lines.first()?) {
                    lines = &lines[lines.partition_point(is_earlier)..];
                }
            }
            lines.split_off_first()
        })
    }

    /// A text that it matches.
    pub fn example(&self) -> Option<String> {
        let mut core = String::new();
        spell(&self.parse(true).ok()?, &mut core);
        let mut framed = [core.clone(), format!("x{core}"), format!("{core}x"), format!("x{core}x")].into_iter();
        framed.find(|text| text.len() <= MAX_EXAMPLE_BYTES && !text.contains('\0') && !self.matches(text).is_empty())
    }

    fn parse(&self, knows_unicode: bool) -> Result<Hir, String> {
        let mut parser = regex_syntax::ParserBuilder::new();
        let parsed =
            parser.multi_line(true).crlf(true).unicode(knows_unicode).utf8(knows_unicode).build().parse(&self.typed);
        parsed.map_err(|error| {
            let (why, offset) = match &error {
                regex_syntax::Error::Parse(error) => (error.kind().to_string(), error.span().start.offset),
                regex_syntax::Error::Translate(error) => (error.kind().to_string(), error.span().start.offset),
                other => (other.to_string(), 0),
            };
            let column = self.typed[..offset].chars().count() + 1;
            format!("`{self}` is not a regular expression: {why}, at character {column}")
        })
    }

    fn compiled(&self) -> Option<&Regex> {
        self.compiled.get_or_init(|| self.compile(true)).as_ref()
    }

    fn compile(&self, knows_unicode: bool) -> Option<Regex> {
        build(&self.parse(knows_unicode).ok()?)
    }
}

fn build(expression: &Hir) -> Option<Regex> {
    let config = Regex::config().nfa_size_limit(Some(MAX_COMPILED_BYTES)).which_captures(WhichCaptures::Implicit);
    Regex::builder().configure(config).build_from_hir(expression).ok()
}

/// Outside ASCII `\b` takes the slowest engine, and `\A` means something else in a text than in a line.
fn without_boundaries(expression: &Hir) -> Hir {
    match expression.kind() {
        HirKind::Look(look) if !matches!(look, Look::StartCRLF | Look::EndCRLF) => Hir::empty(),
        HirKind::Repetition(repeated) => Hir::repetition(repeated.with(without_boundaries(&repeated.sub))),
        HirKind::Capture(group) => without_boundaries(&group.sub),
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(without_boundaries).collect()),
        HirKind::Alternation(choices) => Hir::alternation(choices.iter().map(without_boundaries).collect()),
        _ => expression.clone(),
    }
}

fn spell(expression: &Hir, text: &mut String) {
    match expression.kind() {
        _ if text.len() > MAX_EXAMPLE_BYTES => {}
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => text.push_str(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(class) => {
            let ranges: Vec<_> = match class {
                Class::Unicode(class) => class.iter().map(|range| range.start()..=range.end()).collect(),
                Class::Bytes(class) => class.iter().map(|range| range.start().into()..=range.end().into()).collect(),
            };
            let mut plain = ('a'..='z').chain(' '..='~');
            let member = plain.find(|c| ranges.iter().any(|range| range.contains(c)));
            text.extend(member.or_else(|| Some(*ranges.last()?.start())));
        }
        HirKind::Repetition(repeated) => (0..repeated.min).for_each(|_| spell(&repeated.sub, text)),
        HirKind::Capture(group) => spell(&group.sub, text),
        HirKind::Concat(parts) => parts.iter().for_each(|part| spell(part, text)),
        HirKind::Alternation(choices) => choices.iter().take(1).for_each(|choice| spell(choice, text)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letters_are_those_of_unicode_in_any_text() {
        for (typed, text, count) in
            [(r"\b\w{3}\b", "abc déf", 2), (r"\b\w{3}\b", "abc d f", 1), (r"\p{Lu}.", "Ab", 1), ("(?i)É", "é", 1)]
        {
            assert_eq!(Expression::from(typed.to_owned()).matches(text).len(), count, "{typed} {text}");
        }
    }

    #[test]
    fn sifting_drops_no_line_that_matches() {
        let lines = ["", "ab", "é ab é", "xaby", "a", "b ", "ab\r", "\rb", "AB", " "];
        let text = String::from_iter((0..5000).map(|n| format!("{}{}", lines[n * n / 7 % 10], ["\n", "\r\n"][n % 2])));
        for typed in [r"\bab\b", r"\Aab\z", r"(?-m)^a$", r"^b\s+$", r"a[^x]*b", r"^$", r"\Bab|AB", r"a\s*b", r"[ab]{2}"]
        {
            let expression = Expression::from(typed.to_owned());
            let (all, does_match) = (Vec::from_iter(text.lines()), |line: &&&str| !expression.matches(line).is_empty());
            let kept = Vec::from_iter(expression.sift(&text, &all));
            let count = all.iter().filter(does_match).count();
            assert!(count > 0 && kept.len() < all.len(), "{typed}");
            assert_eq!(kept.into_iter().filter(does_match).count(), count, "{typed}");
        }
    }
}
