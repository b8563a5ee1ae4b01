//! Walks the names in source code, past its comments and strings, in one pass.

use crate::markers::Language;

/// A name, with the dotted chain that it ends.
pub struct Name<'a> {
    /// `skip` in `it.skip`.
    pub last: &'a str,
    /// `it.skip`, as it is written.
    pub chain: &'a str,
    /// All the text on either side of the chain.
    pub before: &'a str,
    pub after: &'a str,
}

/// Calls `visit` on each name that `wanted` picks.
pub fn walk<'a>(text: &'a str, language: Language, wanted: impl Fn(&[u8]) -> bool, mut visit: impl FnMut(Name<'a>)) {
    let bytes = text.as_bytes();
    let hash_comments = matches!(language, Language::Python | Language::Ruby);
    let (mut at, mut chain_start, mut name_end) = (0, 0, 0);
    // Where a dot follows a name, the next name goes on with its chain.
    let (mut after_name, mut after_dot) = (false, false);
    while let Some(&byte) = bytes.get(at) {
        if IN_NAME[usize::from(byte)] {
            let start = at;
            while bytes.get(at).is_some_and(|byte| IN_NAME[usize::from(*byte)]) {
                at += 1;
            }
            if !after_dot {
                chain_start = start;
            }
            (name_end, after_name, after_dot) = (at, true, false);
            if wanted(&bytes[start..at]) {
                let (before, chain) = (&text[..chain_start], &text[chain_start..at]);
                visit(Name { last: &text[start..at], chain, before, after: &text[at..] });
            }
            continue;
        }
        if byte <= b' ' {
            at += 1;
            continue;
        }
        let rest = &bytes[at..];
        (after_name, after_dot) = (false, after_name && byte == b'.');
        at += match byte {
            b'#' if hash_comments => length_through(rest, 0, b"\n", false),
            b'/' if !hash_comments && rest.starts_with(b"//") => length_through(rest, 0, b"\n", false),
            b'/' if !hash_comments && rest.starts_with(b"/*") => length_through(rest, 2, b"*/", false),
            b'"' | b'#'
                if language == Language::Rust && name_end == at && matches!(&bytes[chain_start..at], b"r" | b"br") =>
            {
                raw_string_length(rest)
            }
            b'"' | b'\'' | b'`' => string_length(rest, language),
            _ => 1,
        };
    }
}

/// Where the last of some short words ends in the text, to within a few bytes after it. All are
/// sought at once, each letter of each word being one bit of the state.
pub fn last_end<'a>(text: &str, words: impl Iterator<Item = &'a str>) -> Option<usize> {
    const STEP: usize = 8;
    let (mut masks, mut starts, mut ends, mut bit) = ([0u64; 256], 0, 0, 1u64);
    for word in words {
        assert!(bit.leading_zeros() as usize >= word.len() && bit != 0, "the words need more than 63 bits");
        starts |= bit;
        for byte in word.bytes() {
            masks[usize::from(byte)] |= bit;
            bit <<= 1;
        }
        ends |= bit >> 1;
    }
    let (mut state, mut last) = (0, None);
    let mut advance = |byte: u8| {
        state = (state << 1 | starts) & masks[usize::from(byte)];
        state
    };
    let (chunks, rest) = text.as_bytes().as_chunks::<STEP>();
    for (index, &[a, b, c, d, e, f, g, h]) in chunks.iter().enumerate() {
        let reached =
            advance(a) | advance(b) | advance(c) | advance(d) | advance(e) | advance(f) | advance(g) | advance(h);
        if reached & ends != 0 {
            last = Some((index + 1) * STEP);
        }
    }
    rest.iter().any(|byte| advance(*byte) & ends != 0).then_some(text.len()).or(last)
}

const IN_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

fn string_length(rest: &[u8], language: Language) -> usize {
    let quote = rest[0];
    match (language, quote) {
        (Language::JavaScript, b'`') | (Language::Rust, b'"') => length_through(rest, 1, &[quote], true),
        (Language::Go, b'`') => length_through(rest, 1, b"`", false),
        (_, b'`') => 1,
        // A lifetime or a label.
        (Language::Rust, _) if rest.get(1) != Some(&b'\\') && rest.get(2) != Some(&b'\'') => 1,
        (Language::Python | Language::Java | Language::CSharp, _) if rest.starts_with(&[quote; 3]) => {
            length_through(rest, 3, &[quote; 3], true)
        }
        // Ending at the line keeps a stray quote, as in a regular expression, from hiding the rest.
        _ => {
            let mut at = 1;
            while rest.get(at).is_some_and(|byte| *byte != quote && *byte != b'\n') {
                at += if rest[at] == b'\\' { 2 } else { 1 };
            }
            at + 1
        }
    }
}

fn raw_string_length(rest: &[u8]) -> usize {
    let hashes = rest.iter().take_while(|byte| **byte == b'#').count();
    if rest.get(hashes) != Some(&b'"') {
        return hashes;
    }
    length_through(rest, hashes + 1, &[b"\"", &rest[..hashes]].concat(), false)
}

/// The length up to and including `end`, or all of `rest`.
fn length_through(rest: &[u8], mut at: usize, end: &[u8], escapes: bool) -> usize {
    while let Some(&byte) = rest.get(at) {
        if byte == end[0] && rest[at..].starts_with(end) {
            return at + end.len();
        }
        at += if escapes && byte == b'\\' { 2 } else { 1 };
    }
    rest.len()
}
