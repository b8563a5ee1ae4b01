//! Turns what a parser says of a mistake into a config's own words, and a fix.

use crate::text;

/// serde speaks of Rust's types.
pub fn reworded(message: &str) -> String {
    [
        ("unknown field", "unknown key"),
        ("missing field", "missing key"),
        ("unknown variant", "unknown value"),
        ("expected a sequence", "expected a list"),
        ("expected a map", "expected a table"),
    ]
    .into_iter()
    .fold(message.to_owned(), |message, (theirs, ours)| message.replacen(theirs, ours, 1))
}

/// For a message that is [`reworded`].
pub fn fix(message: &str) -> Option<String> {
    let mut fixes = [
        ("expected a list", "put it in brackets, even if it is one item: [\"…\"]"),
        ("string values must be quoted", "put the text in quotes"),
        ("expected a string", "put the text in quotes"),
        ("missing escaped value", "write a path with `/`, or in single quotes: 'src\\lib'"),
        ("unicode value digits", "write a path with `/`, or in single quotes: 'src\\lib'"),
        ("duplicate key", "remove one of the two. To use a policy twice, give each table its own name and a `use`"),
    ]
    .into_iter();
    for_unknown(message).or_else(|| Some(fixes.find(|(phrase, _)| message.contains(phrase))?.1.to_owned()))
}

/// For "unknown key `x`, expected one of `a`, `b`", and the same for a value.
fn for_unknown(message: &str) -> Option<String> {
    let mut quoted = message.strip_prefix("unknown ")?.split('`').skip(1).step_by(2);
    let typed = quoted.next()?;
    let expected: Vec<&str> = quoted.collect();
    let is_in_policy = expected.contains(&"settings");
    match text::closest(typed, expected.iter().copied()) {
        _ if matches!(typed, "extends" | "requires") => Some(format!("put `{typed}` at the top, before any table")),
        _ if typed == "test" && expected.contains(&"policy") => {
            Some("the tests of NAME.toml go in NAME.test.toml, beside it".to_owned())
        }
        Some(meant) => Some(format!("did you mean `{meant}`?")),
        None if is_in_policy && matches!(typed, "enabled" | "disabled") => {
            Some("a policy is on while it has a table: remove that, or set `mode = \"observe\"`".to_owned())
        }
        None if is_in_policy => Some(format!("a policy's own setting is written `settings.{typed}`")),
        None if expected.contains(&"policy") => {
            Some("each policy is a table such as `[policy.src-write-guard]`".to_owned())
        }
        None => None,
    }
}

/// Text copied from a page can hold characters that look right and are not.
pub(super) fn lookalike_in(line: &str) -> Option<String> {
    let found = line.chars().find_map(|c| match c {
        '\u{A0}' => Some("a no-break space"),
        '\u{2018}' | '\u{2019}' | '\u{201C}' | '\u{201D}' => Some("a curly quote"),
        '\r' => Some("a carriage return without a line feed"),
        _ => None,
    })?;
    Some(format!("type that line again: it holds {found}"))
}
