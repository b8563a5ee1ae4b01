//! Brace expansion: `{a,b}` and `{1..3}`.

use super::limits;
use super::partial::{ANYTHING, NUMBER};
use super::syntax::Part;

/// A piece of a word that braces do not split.
#[derive(Clone, Copy)]
pub enum Atom<'a> {
    Char(char),
    Part(&'a Part),
}

pub fn has_braces(parts: &[Part]) -> bool {
    let holds = |wanted: &str| parts.iter().any(|part| matches!(part, Part::Bare(text) if text.contains(wanted)));
    holds("{") && (holds(",") || holds(".."))
}

/// The words that `parts` stands for. `None` past the limits.
pub fn expand(parts: &[Part]) -> Option<Vec<Vec<Atom<'_>>>> {
    let atoms = parts.iter().flat_map(|part| match part {
        Part::Bare(text) => chars(text),
        other => vec![Atom::Part(other)],
    });
    let (mut pending, mut words) = (vec![atoms.collect::<Vec<_>>()], Vec::new());
    let mut work = 0;
    while let Some(word) = pending.pop() {
        let Some((open, close, choices)) = first_group(&word) else {
            words.push(word);
            continue;
        };
        work += word.len() * choices.len();
        if words.len() + pending.len() + choices.len() > limits::BRACE_WORDS || work > limits::BRACE_COPIES {
            return None;
        }
        pending.extend(choices.iter().rev().map(|choice| [&word[..open], choice, &word[close + 1..]].concat()));
    }
    Some(words)
}

/// The text before the first brace, and an unknown rest.
pub fn known_start(parts: &[Part]) -> String {
    let start = match parts.first() {
        Some(Part::Bare(text)) => text.split('{').next().unwrap_or_default(),
        _ => "",
    };
    format!("{start}{ANYTHING}")
}

fn chars<'a>(text: &str) -> Vec<Atom<'a>> {
    text.chars().map(Atom::Char).collect()
}

/// The leftmost braces that expand, with their choices.
fn first_group<'a>(word: &[Atom<'a>]) -> Option<(usize, usize, Vec<Vec<Atom<'a>>>)> {
    let mut open: Vec<(usize, Vec<usize>)> = Vec::new();
    let mut best = None;
    let mut last_brace = 0;
    for (at, atom) in word.iter().enumerate() {
        match atom {
            Atom::Char('{') => {
                open.push((at, Vec::new()));
                last_brace = at;
            }
            Atom::Char(',') => open.last_mut().into_iter().for_each(|(_, commas)| commas.push(at)),
            Atom::Char('}') => {
                let Some((start, commas)) = open.pop() else { continue };
                let expands = !commas.is_empty() || start == last_brace && sequence(&word[start + 1..at]).is_some();
                if expands && best.as_ref().is_none_or(|(first, _, _)| start < *first) {
                    best = Some((start, at, commas));
                }
                if open.is_empty() && best.is_some() {
                    break;
                }
            }
            _ => {}
        }
    }
    let (start, end, commas) = best?;
    if commas.is_empty() {
        return Some((start, end, sequence(&word[start + 1..end])?.iter().map(|item| chars(item)).collect()));
    }
    let edges: Vec<usize> = std::iter::once(start).chain(commas).chain([end]).collect();
    Some((start, end, edges.windows(2).map(|pair| word[pair[0] + 1..pair[1]].to_vec()).collect()))
}

fn sequence(inside: &[Atom]) -> Option<Vec<String>> {
    let text = spelt(inside)?;
    let mut ends = text.split("..");
    let (first, last) = (ends.next()?, ends.next()?);
    let step = ends.next().map_or(Some(1), |step| step.parse::<i32>().ok())?.unsigned_abs().max(1) as usize;
    let letter = |text: &str| text.parse::<char>().ok().filter(char::is_ascii_alphabetic).map(|c| c as i64);
    let letters = letter(first).zip(letter(last));
    let (from, to) = letters.or_else(|| first.parse().ok().zip(last.parse().ok()))?;
    if from.abs_diff(to) / step as u64 >= limits::PASSES as u64 {
        return Some(vec![NUMBER.to_owned()]);
    }
    let is_padded = [first, last].iter().any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if is_padded { first.len().max(last.len()).min(64) } else { 0 };
    let values = (0..=from.abs_diff(to) as i64).step_by(step).map(|n| if from < to { from + n } else { from - n });
    Some(values.map(|n| if letters.is_some() { char::from(n as u8).into() } else { format!("{n:0width$}") }).collect())
}

/// The words that unquoted `text` stands for.
pub fn of_text(text: &str) -> Vec<String> {
    let parts = [Part::Bare(text.to_owned())];
    expand(&parts)
        .map_or_else(|| vec![known_start(&parts)], |words| words.iter().filter_map(|word| spelt(word)).collect())
}

fn spelt(atoms: &[Atom]) -> Option<String> {
    atoms.iter().map(|atom| if let Atom::Char(c) = atom { Some(*c) } else { None }).collect()
}
