//! Finds the secrets in a file. One reader serves env files, INI, TOML, YAML, JSON, XML and shell scripts, since
//! all give a name and then a value. What it cannot read so is in doubt.

use std::ops::Range;

use super::Holding;
use super::names::{has_word, suggests_secret};
use super::values::{self, Nature};

const KEYWORDS: [&str; 7] = ["export ", "declare -x ", "readonly ", "local ", "set ", "setenv ", "$env:"];
const MAX_NAME_BYTES: usize = 200;
const BLOCK_START: &str = "-----BEGIN ";
/// Of the lines in a block that look like settings, these are its own.
const BLOCK_HEADERS: [&str; 7] = ["Proc-Type", "DEK-Info", "Version", "Comment", "MessageID", "Hash", "Charset"];

/// A secret's place in a text.
#[derive(Clone, Debug)]
pub struct Span {
    /// Empty if it has none.
    pub name: String,
    pub place: Range<usize>,
    /// False if it only might be a secret.
    pub is_sure: bool,
}

#[derive(Default)]
pub struct Found {
    pub spans: Vec<Span>,
    /// The names of users, databases and hosts. A password that repeats one is no secret to mask.
    pub identities: Vec<Range<usize>>,
}

pub(super) fn read(text: &str, holding: Holding) -> Found {
    let mut reader = Reader { text, holding, at: 0, owner: None, is_unclosed: [false; 2], found: Found::default() };
    while reader.at < text.len() {
        reader.line();
    }
    reader.found
}

/// The secrets in one variable of the environment.
pub(super) fn of_variable(name: &str, value: &str) -> Vec<Span> {
    let Nature::Secret(parts) = values::nature_of(name, value, true, Holding::Perhaps) else { return Vec::new() };
    parts.into_iter().map(|place| Span { name: name.to_owned(), place, is_sure: true }).collect()
}

struct Reader<'t> {
    text: &'t str,
    holding: Holding,
    at: usize,
    /// The secret's name whose value follows as a list or a block of lines.
    owner: Option<&'t str>,
    /// No further double, or single, quote follows, so looking for one again would take quadratic time.
    is_unclosed: [bool; 2],
    found: Found,
}

impl<'t> Reader<'t> {
    fn line_end(&self) -> usize {
        self.text[self.at..].find(['\n', '\r']).map_or(self.text.len(), |length| self.at + length)
    }

    fn skip(&mut self, end: usize, is_skipped: impl Fn(char) -> bool) -> &'t str {
        let rest = self.text[self.at..end].trim_start_matches(is_skipped);
        self.at = end - rest.len();
        rest
    }

    fn line(&mut self) {
        let (mut end, mut is_comment) = (self.line_end(), false);
        loop {
            let rest = self.skip(end, |c| c.is_whitespace() || "\u{FEFF}{},".contains(c));
            match rest.as_bytes() {
                [] => break,
                [b'#' | b';', ..] | [b'/', b'/', b' ', ..] => {
                    is_comment = true;
                    self.skip(end, |c| "#;/".contains(c));
                }
                _ if rest.starts_with(BLOCK_START) => self.block(rest),
                [b']', ..] => (self.at, self.owner) = (self.at + 1, None),
                [b'[', ..] if self.owner.is_none() && is_heading(rest) => self.at = end,
                [b'[', ..] | [b'-', b' ', ..] => self.at += 1,
                [b'<', ..] if self.holding == Holding::Perhaps && self.element(end) => {}
                _ if self.assignment(end, is_comment) => {}
                _ => self.leftover(end, is_comment),
            }
            if self.at > end {
                end = self.line_end();
            }
        }
        self.at = end + 1;
    }

    /// A key or a certificate in PEM.
    fn block(&mut self, rest: &str) {
        let label = rest[BLOCK_START.len()..].split("-----").next().unwrap_or_default();
        let start = (self.at + BLOCK_START.len() + label.len()).min(self.text.len());
        let is_harmless = ["CERTIFICATE", "PUBLIC", "PARAMETERS"].iter().any(|harmless| label.contains(harmless));
        // Nothing in a harmless block is looked at, so it may hold only what such blocks do.
        let end = start + block_length(&self.text[start..], is_harmless);
        if !is_harmless {
            self.note(self.owner.unwrap_or(super::PRIVATE_KEY), start..end, true);
        }
        self.at = end;
        self.at = self.line_end();
    }

    /// A tag of XML, and the text up to the next.
    fn element(&mut self, end: usize) -> bool {
        let rest = &self.text[self.at + 1..end];
        let tag = rest[..rest.floor_char_boundary(MAX_NAME_BYTES)].split_once('>').map(|(name, _)| name);
        let Some(name) = tag.filter(|name| name.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c))) else {
            return false;
        };
        let start = self.at + name.len() + 2;
        self.at = self.text[start..end].find('<').map_or(end, |length| start + length);
        self.judge(name, start..start + self.text[start..self.at].trim_end().len(), false);
        true
    }

    fn assignment(&mut self, end: usize, is_comment: bool) -> bool {
        let rest = without_keyword(&self.text[self.at..end]);
        let Some((name, value)) = split_assignment(rest) else { return false };
        // "Note: see the wiki" is prose.
        if is_comment && !rest[..rest.len() - value.len()].contains('=') && value.trim().contains(' ') {
            return false;
        }
        self.at = end - value.len();
        let value = self.skip(end, char::is_whitespace);
        self.owner = None;
        let place = match value.trim_end().as_bytes() {
            [] | [b'{' | b'[', ..] | [b'|' | b'>', b'-' | b'+'] | [b'|' | b'>'] | [b'<', b'<', ..]
                if self.opens(value) =>
            {
                self.owner = Some(name).filter(|name| suggests_secret(name));
                self.at = if value.starts_with(['{', '[']) { self.at + 1 } else { end };
                return true;
            }
            [b'"' | b'\'', ..] => self.quoted(end),
            _ => self.bare(end, rest.starts_with('"')),
        };
        self.judge(name, place, value.starts_with('\''));
        true
    }

    /// In an env file a value may start with any character.
    fn opens(&self, value: &str) -> bool {
        self.holding != Holding::Settings && !value.starts_with(super::MASK_START) && !value.starts_with("{{")
    }

    fn quoted(&mut self, end: usize) -> Range<usize> {
        let (quote, start) = (self.text.as_bytes()[self.at], self.at + 1);
        let (kind, mut is_escaped) = (usize::from(quote == b'\''), false);
        let closes = |byte: u8| {
            let closes = byte == quote && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped && quote == b'"';
            closes
        };
        let close = (!self.is_unclosed[kind]).then(|| self.text[start..].bytes().position(closes)).flatten();
        self.is_unclosed[kind] = close.is_none();
        // A quote that the writer left open must not make a later line's secret part of a plain value.
        let is_stray = |close: &usize| *close > end && self.text[..*close].ends_with(['=', ' ']);
        let close = close.map(|length| start + length).filter(|close| !is_stray(close));
        self.at = close.map_or(end, |close| close + 1);
        start..close.unwrap_or_else(|| start + self.text[start..end].trim_end().len())
    }

    fn bare(&mut self, end: usize, is_json: bool) -> Range<usize> {
        let (start, rest) = (self.at, &self.text[self.at..end]);
        let length = if is_json { rest.find([',', '}']) } else { rest.find(" #") }.unwrap_or(rest.len());
        self.at += length;
        start..start + rest[..length].trim_end().len()
    }

    fn judge(&mut self, name: &str, place: Range<usize>, is_literal: bool) {
        let (start, value) = (place.start, &self.text[place.clone()]);
        match values::nature_of(name, value, is_literal, self.holding) {
            Nature::Secret(parts) => {
                parts.iter().for_each(|part| self.note(name, start + part.start..start + part.end, true))
            }
            Nature::Doubtful => self.note(name, place, false),
            // A quote that was left open may have taken in the next settings.
            Nature::Plain if value.contains('\n') && value.contains(['=', ':']) && self.holding != Holding::Perhaps => {
                self.note(name, place, false)
            }
            Nature::Plain if has_word(name, &["user", "username", "name", "db", "database", "host"]) => {
                self.found.identities.push(place)
            }
            Nature::Plain => {}
        }
    }

    /// Text that gives no name: an item of a list, a line of a block, a command or prose.
    fn leftover(&mut self, end: usize, is_comment: bool) {
        let is_item = !is_comment && self.text[self.at..].starts_with('"');
        let start = self.at + usize::from(is_item);
        let place = if is_item { self.quoted(end) } else { start..start + self.text[start..end].trim_end().len() };
        self.at = if is_item { self.at } else { end };
        let text = &self.text[place.clone()];
        let mut parts = values::parts_in(text);
        // "Get the key: it is on the dashboard" is prose.
        parts.retain(|part| !is_comment || !text[part.clone()].contains(' '));
        parts.extend(login_password(text).filter(|_| !is_comment));
        let is_bare_secret = || !text.contains(' ') && parts.is_empty() && self.holding != Holding::Perhaps;
        if let Some(owner) = self.owner.filter(|_| !is_comment && !is_terminator(text)) {
            self.note(owner, place, true);
        } else if text.contains(char::is_alphanumeric)
            && (self.holding != Holding::Perhaps && !is_comment || is_bare_secret() && values::has_random_run(text))
        {
            self.note("", place, is_bare_secret());
        }
        parts.iter().for_each(|part| self.note("", start + part.start..start + part.end, true));
    }

    fn note(&mut self, name: &str, place: Range<usize>, is_sure: bool) {
        self.found.spans.push(Span { name: name.to_owned(), place, is_sure });
    }
}

/// Up to its last line. One that was cut short, or is only mentioned, ends before the next setting or block.
fn block_length(text: &str, is_strict: bool) -> usize {
    let is_foreign = |line: &str| {
        let line = without_keyword(line.trim_start_matches(|c: char| c.is_whitespace() || "#;".contains(c)));
        // Base64 can end in `=`, and in code an escaped line break may follow.
        let has_value = |value: &str| value.trim().starts_with(|c| c != '=' && c != '\\');
        line.starts_with(BLOCK_START)
            || is_strict && !is_block_line(line)
            || split_assignment(line).is_some_and(|(name, value)| has_value(value) && !BLOCK_HEADERS.contains(&name))
    };
    let mut length = 0;
    for line in text.split_inclusive(['\n', '\r']) {
        if length > 0 && is_foreign(line) {
            return text[..length].trim_end().len();
        } else if let Some(end) = line.find("-----END") {
            return length + end;
        }
        length += line.len();
    }
    length
}

/// Base64, perhaps in quotes, or a header, or the last line.
fn is_block_line(line: &str) -> bool {
    let bare = line.trim_matches(|c: char| c.is_whitespace() || "\"',=".contains(c));
    let mut parts = bare.split("\\n").map(|part| part.trim_end_matches('='));
    parts.all(|part| part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte)))
        || line.split_once(": ").is_some_and(|(name, _)| BLOCK_HEADERS.contains(&name))
        || bare.contains("-----END")
}

fn without_keyword(line: &str) -> &str {
    KEYWORDS.iter().find_map(|keyword| line.strip_prefix(keyword)).unwrap_or(line).trim_start()
}

fn is_heading(line: &str) -> bool {
    line.len() <= MAX_NAME_BYTES && line.trim_end().ends_with(']') && !line.contains([',', ':', '='])
}

/// The word that ends a heredoc.
fn is_terminator(line: &str) -> bool {
    line.len() <= 5 && line.bytes().all(|byte| byte.is_ascii_uppercase())
}

/// The name, and what follows its sign.
fn split_assignment(line: &str) -> Option<(&str, &str)> {
    let start = &line[..line.floor_char_boundary(MAX_NAME_BYTES)];
    let (name, rest) = match start.strip_prefix('"') {
        Some(quoted) => {
            let (name, _) = quoted.split_once('"')?;
            return Some((name, line[name.len() + 2..].trim_start().strip_prefix([':', '='])?));
        }
        None => line.split_at(start.find(|c: char| c.is_whitespace() || c == '=').unwrap_or(start.len())),
    };
    let (name, value) = match name.strip_suffix(':') {
        Some(name) => (name, rest.strip_prefix('=').unwrap_or(rest)),
        None => (name, rest.trim_start().strip_prefix('=')?),
    };
    let is_name_char = |c: char| c.is_alphanumeric() || "_-./:@[]".contains(c);
    // A line of base64 may end in `=` too.
    let is_padding = value.trim().chars().all(|c| c == '=') && (value.contains('=') || name.len() > 40);
    let is_name = name.chars().all(is_name_char) && !name.contains("://") && !values::has_random_run(name);
    (is_name && !name.is_empty() && !is_padding).then(|| (name.rsplit(':').next().unwrap_or(name), value))
}

/// The password in a line of `.netrc` or `.pgpass`.
fn login_password(line: &str) -> Option<Range<usize>> {
    let mut words = line.split_whitespace();
    let after_keyword = words.find(|word| *word == "password").and_then(|_| words.next());
    let is_netrc = ["machine ", "password ", "default ", "login "].iter().any(|start| line.starts_with(start));
    let is_port = |port: &str| port == "*" || port.parse::<u16>().is_ok();
    let last_field = line.splitn(5, ':').nth(4).filter(|_| line.split(':').nth(1).is_some_and(is_port));
    let password = after_keyword.filter(|_| is_netrc).or(last_field)?;
    line.rfind(password).map(|start| start..start + password.len())
}

#[cfg(test)]
mod tests;
