//! What the name of a variable, an option or a setting says about its value.

/// A name that holds one of these names a secret…
const NAME_PARTS: [&str; 11] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "apikey",
    "authorization",
    "cookie",
    "private_key",
    "mnemonic",
];
/// …as does one with one of these words, as in `DB_PASS` and `API_KEY_PROD`…
const NAME_WORDS: [&str; 12] =
    ["key", "keys", "pass", "pwd", "pw", "auth", "pat", "salt", "sig", "signature", "creds", "bearer"];
/// …or a word that ends so, as in `SSHPASS`…
const WORD_ENDS: [&str; 3] = ["pass", "pwd", "key"];
const ORDINARY_WORDS: [&str; 10] =
    ["bypass", "compass", "surpass", "askpass", "oldpwd", "hotkey", "monkey", "turkey", "turnkey", "signingkey"];
/// …unless its last word says that it only refers to one.
const REFERENCES: [&str; 8] = ["file", "path", "dir", "stdin", "name", "type", "tokens", "helper"];
/// After one of the short words, these say so too.
const PROPERTIES: [&str; 16] = [
    "id", "url", "size", "bits", "count", "length", "rate", "mode", "method", "format", "prefix", "enabled",
    "provider", "domain", "sock", "tests",
];
/// The last words of the names of plain settings.
const SETTINGS: &str = "host hostname port env environment name user username database db schema region zone level mode \
    dir directory path home file folder root timeout ttl expiry expiration expires in lifetime limit max min size count \
    length retries interval version model bucket queue topic domain email from locale lang language timezone tz debug \
    enabled disabled driver connection provider backend type format prefix id ids issuer audience algorithm scope scopes \
    origin origins hosts project profile context namespace cluster server registry endpoint header shell term stage \
    title description method rounds workers store output kind flags options opts tag image branch public arn \
    addr address ip ms seconds secs minutes hours days attempts window expire age channel cron schedule tokenizer";

pub fn is_secret_name(name: &str) -> bool {
    let name = name.trim_start_matches('-');
    if !(2..=64).contains(&name.len()) {
        return false;
    }
    let is_among = |list: &[&str], word: &str| list.iter().any(|listed| listed.eq_ignore_ascii_case(word));
    let is_telling = |word: &str| {
        let ends_in = |end: &&str| {
            word.get(word.len().saturating_sub(end.len())..).is_some_and(|tail| tail.eq_ignore_ascii_case(end))
        };
        is_among(&NAME_WORDS, word) || WORD_ENDS.iter().any(ends_in) && !is_among(&ORDINARY_WORDS, word)
    };
    let last = words_of(name).last().unwrap_or_default();
    if is_telling(last) {
        return true;
    }
    let holds =
        |part: &&str| name.as_bytes().windows(part.len()).any(|window| window.eq_ignore_ascii_case(part.as_bytes()));
    // In lower case, a first word such as that of `key_field` or `--pass-through` is a verb or a noun.
    let skipped = usize::from(name.bytes().any(|byte| byte.is_ascii_lowercase()));
    let has_word = || words_of(name).skip(skipped).any(is_telling) && !is_among(&PROPERTIES, last);
    (NAME_PARTS.iter().any(holds) || has_word()) && !is_among(&REFERENCES, last) && !name.starts_with("no-")
}

/// The words of `api_key`, `API-KEY2` and `apiKey` alike.
fn words_of(name: &str) -> impl Iterator<Item = &str> {
    let is_joined = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic() == b.is_ascii_alphabetic() && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    let runs = name.as_bytes().chunk_by(is_joined).filter(|run| run[0].is_ascii_alphabetic());
    runs.filter_map(|run| str::from_utf8(run).ok())
}

/// Whether the name is that of a plain setting, such as `PORT` or `TOKEN_TTL`.
pub fn is_setting_name(name: &str) -> bool {
    let last = words_of(name).last().unwrap_or_default();
    is_listed(SETTINGS, last) || name == "PWD"
}

/// In any letter case. Every call asks this of each variable, and one search is far quicker than splitting the list.
pub(super) fn is_listed(lower_case_words: &str, word: &str) -> bool {
    let (list, word) = (lower_case_words.as_bytes(), word.to_ascii_lowercase());
    let is_edge = |at: usize| list.get(at).is_none_or(|byte| *byte == b' ');
    let is_whole = |at: usize| is_edge(at.wrapping_sub(1)) && is_edge(at + word.len());
    !word.is_empty() && memchr::memmem::find_iter(list, &word).any(is_whole)
}

/// Whether a variable of this name is taken to hold a secret while its value is not known.
pub fn suggests_secret(name: &str) -> bool {
    is_secret_name(name) && !is_setting_name(name) && !is_public_name(name) && !has_word(name, &["url", "uri"])
}

/// Such as `PUBLIC_KEY` and `STRIPE_PUBLISHABLE_KEY`.
pub(super) fn is_public_name(name: &str) -> bool {
    has_word(name, &["public", "publishable", "pub"]) && !has_word(name, &["secret", "private", "password"])
}

pub(super) fn has_word(name: &str, wanted: &[&str]) -> bool {
    words_of(name).any(|word| wanted.iter().any(|wanted| wanted.eq_ignore_ascii_case(word)))
}
