//! The plain texts of which every match of an expression holds one. They tell quickly that it cannot match.

use regex_syntax::ast::{Ast, RepetitionKind, RepetitionRange, parse::Parser};

const MAX_CLUE_BYTES: usize = 24;
const MAX_CLUES: usize = 16;

/// In lower case, so that flags do not matter.
pub fn of(expression: &str) -> Option<Vec<String>> {
    required(&Parser::new().parse(expression).ok()?)
}

/// A text as clues are looked for in it. The Kelvin sign and the long s match `(?i)k` and `(?i)s`.
pub fn folded(text: &str) -> String {
    let lower = text.to_ascii_lowercase();
    if lower.is_ascii() { lower } else { lower.replace('\u{212A}', "k").replace('\u{17F}', "s") }
}

fn required(expression: &Ast) -> Option<Vec<String>> {
    match expression {
        Ast::Literal(_) => Some(vec![plain(expression)?.into()]),
        Ast::Group(group) => required(&group.ast),
        Ast::Repetition(repeated) => match repeated.op.kind {
            RepetitionKind::OneOrMore
            | RepetitionKind::Range(
                RepetitionRange::Exactly(1..) | RepetitionRange::AtLeast(1..) | RepetitionRange::Bounded(1.., _),
            ) => required(&repeated.ast),
            _ => None,
        },
        Ast::Alternation(choices) => {
            let all = choices.asts.iter().map(required).collect::<Option<Vec<_>>>()?.concat();
            Some(all).filter(|all| all.len() <= MAX_CLUES)
        }
        Ast::Concat(sequence) => {
            let runs = sequence.asts.chunk_by(|left, right| plain(left).is_some() && plain(right).is_some());
            let each = runs.filter_map(|run| match run {
                [part] => required(part),
                _ => Some(vec![run.iter().filter_map(plain).take(MAX_CLUE_BYTES).collect()]),
            });
            each.max_by_key(|clues| clues.iter().map(String::len).min())
        }
        _ => None,
    }
}

/// The one character that a part stands for, unless its other case lies outside ASCII.
fn plain(part: &Ast) -> Option<char> {
    let Ast::Literal(literal) = part else { return None };
    let c = literal.c;
    let has_no_case = c.to_lowercase().eq([c]) && c.to_uppercase().eq([c]) && !c.is_alphabetic();
    (c.is_ascii() || has_no_case).then(|| c.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use crate::expression::Expression;

    #[test]
    fn the_most_telling_text_is_taken() {
        for (expression, clues) in [
            (r"console\.log\(", "console.log("),
            (r"(?i)^\s*Co-Authored", "co-authored"),
            (r"\b(pdb|ipdb)\.x?", "pdb|ipdb"),
            (r"colou?r", "colo"),
            (r"(?x) a b # c", "ab"),
            ("—|É", ""),
            (r"(todo)*\d+", ""),
        ] {
            assert_eq!(super::of(expression).unwrap_or_default().join("|"), clues, "{expression}");
        }
    }

    #[test]
    fn a_text_without_the_clues_never_matches() {
        let parts = ["a", "K", "s", "é", "(?i)", "(a|sK)", "?", "*", "+", "{2}", "{0,1}", "|", ".", "[ak]", "^"];
        let letters = ["a", "A", "k", "\u{212A}", "\u{17F}", "S", "É", ""];
        let mut seed = 1_u64;
        let mut pick = |from: &[&str]| -> String {
            let mut next = || {
                seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                from[(seed >> 33) as usize % from.len()]
            };
            (0..4).map(|_| next()).collect()
        };
        let mut matched = 0;
        for _ in 0..1000 {
            let expression = Expression::from(pick(&parts));
            for text in (0..20).map(|_| pick(&letters)).filter(|text| !expression.matches(text).is_empty()) {
                let Some(clues) = expression.clues() else { continue };
                assert!(clues.iter().any(|clue| super::folded(&text).contains(clue)), "{expression} {text}");
                matched += 1;
            }
        }
        assert!(matched > 100, "{matched}");
    }
}
