//! Decides `test`, `[` and `[[` where their operands are known. `None` means that it may go either way.

use super::expand::Expansion;
use super::partial::is_known;
use super::state::Shell;
use super::syntax::Test;
use super::{Analysis, wildcard};
use crate::paths::FileKind;
use crate::text::UNKNOWN;

pub fn or(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(true) || b == Some(true) { Some(true) } else { a.and(b) }
}

pub fn and(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(false) || b == Some(false) { Some(false) } else { a.and(b) }
}

pub fn evaluate(test: &Test, expansion: &mut Expansion) -> Option<bool> {
    match test {
        Test::Not(inner) => evaluate(inner, expansion).map(|holds| !holds),
        Test::Both(all, left, right) => {
            let (left, right) = (evaluate(left, expansion), evaluate(right, expansion));
            if *all { and(left, right) } else { or(left, right) }
        }
        Test::Unary(operator, word) => {
            let text = expansion.text(&word.parts);
            let is_local = expansion.frame.remote.is_none();
            unary(expansion.analysis, expansion.shell, operator, &text).filter(|_| is_local && !expansion.loose)
        }
        Test::Binary(left, operator, right) => {
            let (left, right) = (expansion.text(&left.parts), expansion.pattern(&right.parts));
            if expansion.loose || !is_known(&left) || !is_known(&right) {
                return None;
            }
            match operator.as_str() {
                "=" | "==" | "!=" if expansion.analysis.afford(left.len() * right.len()) => {
                    Some(wildcard::matches(&right, &left) != (operator == "!="))
                }
                _ => binary(&left, operator, &right),
            }
        }
    }
}

/// The arguments of `test`.
pub fn test(analysis: &Analysis, shell: &Shell, words: &[String]) -> Option<bool> {
    match words {
        [text] => unary(analysis, shell, "-n", text),
        [not, rest @ ..] if not == "!" && rest.len() <= 3 => test(analysis, shell, rest).map(|holds| !holds),
        [operator, text] => unary(analysis, shell, operator, text),
        [left, operator, right] if is_known(left) && is_known(right) => binary(left, operator, right),
        _ => None,
    }
}

fn unary(analysis: &Analysis, shell: &Shell, operator: &str, text: &str) -> Option<bool> {
    match operator {
        "-n" | "-z" if is_known(text) || text.contains(|c| c != UNKNOWN) => Some(text.is_empty() == (operator == "-z")),
        // A file that exists decides the test. One that is missing does not, since it may yet be made.
        "-e" | "-f" | "-d" if !analysis.has_acted => {
            let kind =
                analysis.files.kind(&analysis.files.resolve(&shell.cwd, text, true)).filter(|_| !text.is_empty())?;
            Some(operator == "-e" || kind == if operator == "-d" { FileKind::Folder } else { FileKind::File })
        }
        _ => None,
    }
}

fn binary(left: &str, operator: &str, right: &str) -> Option<bool> {
    let order = || Some(left.parse::<i64>().ok()?.cmp(&right.parse().ok()?));
    Some(match operator {
        "=" | "==" => left == right,
        "!=" => left != right,
        "-eq" => order()?.is_eq(),
        "-ne" => order()?.is_ne(),
        "-lt" => order()?.is_lt(),
        "-le" => order()?.is_le(),
        "-gt" => order()?.is_gt(),
        "-ge" => order()?.is_ge(),
        _ => return None,
    })
}
