//! A client's command line, as `getopt_long` reads it.

/// The options that take a value, each by its letter (or `' '`) and its long name.
pub(super) type Valued = [(char, &'static str)];

pub(super) enum Argument<'a> {
    /// An option from the table, by its long name.
    Valued(&'static str, &'a str),
    /// Any other option, without its dashes.
    Flag(&'a str),
    Operand(&'a str),
}

/// `attached` holds the letters whose optional value is the rest of their word, as in `-pSECRET`.
pub(super) fn parse<'a>(words: &'a [String], valued: &Valued, attached: &str) -> Vec<Argument<'a>> {
    let mut parsed = Vec::new();
    let mut words = words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        if word == "--" {
            parsed.extend(words.by_ref().map(Argument::Operand));
        } else if let Some(long) = word.strip_prefix("--") {
            let (name, value) = long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
            parsed.push(match long_name(name, valued) {
                Some(name) => Argument::Valued(name, value.or_else(|| words.next()).unwrap_or_default()),
                None => Argument::Flag(name),
            });
        } else if let Some(letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty()) {
            for (at, letter) in letters.char_indices() {
                let (flag, rest) = letters[at..].split_at(letter.len_utf8());
                if let Some((_, name)) = valued.iter().find(|(short, _)| *short == letter) {
                    let value = if rest.is_empty() { words.next().unwrap_or_default() } else { rest };
                    parsed.push(Argument::Valued(name, value));
                    break;
                }
                parsed.push(Argument::Flag(flag));
                if attached.contains(letter) {
                    break;
                }
            }
        } else {
            parsed.push(Argument::Operand(word));
        }
    }
    parsed
}

/// Long options may be cut short. MySQL also takes `_` for `-`, and the prefix `loose-`.
fn long_name(typed: &str, valued: &Valued) -> Option<&'static str> {
    let typed = typed.to_ascii_lowercase().replace('_', "-");
    let typed = typed.strip_prefix("loose-").unwrap_or(&typed);
    let names = || valued.iter().map(|(_, name)| *name);
    names().find(|name| *name == typed).or_else(|| names().find(|name| typed.len() > 1 && name.starts_with(typed)))
}
