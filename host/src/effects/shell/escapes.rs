//! Backslash escapes, as `$'…'`, `printf` and `echo -e` read them, and quoting.

pub fn decode(text: &str) -> String {
    let mut decoded = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        decoded.push_str(plain);
        let number = |skip: usize, radix: u32, most: usize| {
            let digits = escaped[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
            let value = u32::from_str_radix(&escaped[skip..skip + digits], radix).ok()?;
            Some((char::from_u32(value)?, skip + digits))
        };
        let known = match escaped.chars().next() {
            Some('n') => Some(('\n', 1)),
            Some('t') => Some(('\t', 1)),
            Some('r') => Some(('\r', 1)),
            Some('a') => Some(('\x07', 1)),
            Some('b') => Some(('\x08', 1)),
            Some('f') => Some(('\x0c', 1)),
            Some('v') => Some(('\x0b', 1)),
            Some('e' | 'E') => Some(('\x1b', 1)),
            Some(c @ ('\\' | '\'' | '"')) => Some((c, 1)),
            Some('x') => number(1, 16, 2),
            Some('u') => number(1, 16, 4),
            Some('U') => number(1, 16, 8),
            Some('0'..='7') => number(0, 8, 3),
            _ => None,
        };
        let (c, length) = known.unwrap_or(('\\', 0));
        decoded.push(c);
        rest = &escaped[length..];
    }
    decoded + rest
}

/// `text` as one shell word.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
