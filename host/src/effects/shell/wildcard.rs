//! Shell patterns: `*`, `?`, `[…]`, backslash escapes, and `!(a|b)` or `@(a|b)` as a whole pattern.

pub fn has_wildcard(pattern: &str) -> bool {
    let mut escaped = false;
    pattern.char_indices().any(|(at, c)| {
        let active = !std::mem::replace(&mut escaped, false);
        escaped = active && c == '\\';
        active && (matches!(c, '*' | '?' | '(') || c == '[' && class(&pattern[at + 1..], ' ').is_some())
    })
}

pub fn unescape(pattern: &str) -> String {
    let mut chars = pattern.chars();
    std::iter::from_fn(|| chars.next().map(|c| if c == '\\' { chars.next().unwrap_or(c) } else { c })).collect()
}

/// Whether all of `text` matches. A wildcard matches slashes too.
pub fn matches(pattern: &str, text: &str) -> bool {
    if let Some((kind @ ("!" | "@" | "+"), choices)) = pattern.strip_suffix(')').and_then(|group| group.split_once('('))
    {
        return choices.split('|').any(|choice| plain_matches(choice, text)) != (kind == "!");
    }
    if let Some((start, rest)) = pattern.split_once("@(")
        && let Some((choices, end)) = rest.split_once(')')
    {
        return choices.split('|').any(|choice| plain_matches(&format!("{start}{choice}{end}"), text));
    }
    plain_matches(pattern, text)
}

fn plain_matches(mut pattern: &str, mut text: &str) -> bool {
    // Only the latest star ever needs another try.
    let mut retry: Option<(&str, &str)> = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            retry = Some((pattern, text));
            continue;
        }
        let Some(c) = text.chars().next() else { return pattern.is_empty() };
        if let Some(rest) = step(pattern, c) {
            (pattern, text) = (rest, &text[c.len_utf8()..]);
        } else if let Some((after_star, tried)) = retry {
            let mut later = tried.chars();
            later.next();
            (pattern, text) = (after_star, later.as_str());
            retry = Some((pattern, text));
        } else {
            return false;
        }
    }
}

/// The rest of the pattern, if its first element matches `c`.
fn step(pattern: &str, c: char) -> Option<&str> {
    let mut chars = pattern.chars();
    let expected = match chars.next()? {
        '?' => c,
        '\\' => chars.next().unwrap_or('\\'),
        '[' => match class(chars.as_str(), c) {
            Some((holds, rest)) => return holds.then_some(rest),
            None => '[',
        },
        other => other,
    };
    (expected == c).then_some(chars.as_str())
}

/// Whether the class that starts here holds `c`, and what follows it. `None` if it never closes.
fn class(pattern: &str, c: char) -> Option<(bool, &str)> {
    let negated = pattern.starts_with(['!', '^']);
    let mut rest = &pattern[usize::from(negated)..];
    let mut holds = false;
    for count in 0..256 {
        if let Some(after) = rest.strip_prefix(']').filter(|_| count > 0) {
            return Some((holds != negated, after));
        }
        if let Some(named) = rest.strip_prefix("[:")
            && let (name, after) = named.split_at(named.bytes().take(8).take_while(u8::is_ascii_lowercase).count())
            && let Some(after) = after.strip_prefix(":]")
        {
            holds |= match name {
                "digit" => c.is_ascii_digit(),
                "alpha" => c.is_alphabetic(),
                "alnum" => c.is_alphanumeric(),
                "upper" => c.is_uppercase(),
                "lower" => c.is_lowercase(),
                "space" | "blank" => c.is_whitespace(),
                "punct" => c.is_ascii_punctuation(),
                _ => true,
            };
            rest = after;
            continue;
        }
        let mut chars = rest.strip_prefix('\\').unwrap_or(rest).chars();
        let low = chars.next()?;
        let is_range = chars.as_str().starts_with('-') && !chars.as_str().starts_with("-]");
        let high = if is_range { chars.nth(1)? } else { low };
        holds |= (low..=high).contains(&c);
        rest = chars.as_str();
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_in_bash() {
        for (pattern, text, expected) in [
            ("*.py", "a.b.py", true),
            ("*.py", "a.pyc", false),
            ("s[!a-q]?", "src", true),
            ("[[:digit:]]*", "a1", false),
            (r"\*", "a", false),
            ("[", "[", true),
            ("[]]", "]", true),
            ("!(src|docs)", "src", false),
            ("*.@(js|ts)", "a.ts", true),
            ("*a*a*a*a*a*a*a*a*b", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", false),
        ] {
            assert_eq!(matches(pattern, text), expected, "{pattern} on {text}");
        }
    }
}
