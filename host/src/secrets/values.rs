//! Whether one value is a secret, given its name and the file that holds it.

use std::net::IpAddr;
use std::ops::Range;

use super::names::{has_word, is_listed, is_public_name, is_secret_name, is_setting_name};
use super::tokens::looks_random;
use super::{Holding, typed};

const SWITCHES: [&str; 12] =
    ["true", "false", "yes", "no", "on", "off", "null", "none", "nil", "undefined", "{}", "[]"];
const PLACEHOLDER_STARTS: [&str; 9] =
    ["your-", "your_", "your ", "changeme", "change-me", "change_me", "replace-", "replace_", "op://"];

/// Anything shorter turns up by chance.
const SHORTEST_MASKED: usize = 8;
/// Values that are made of these words and of digits are defaults of development, and stand in many other places.
const COMMON_WORDS: &str = "password passwd pass secret key token admin root user test testing dev development local \
    localhost demo example sample default changeme postgres postgresql mysql mariadb mongo redis rabbitmq guest minio \
    minioadmin my app db api jwt super supersecret mysecret mypassword mysecretpassword secretkey qwerty letmein abc dummy \
    fake change me in production for only not use insecure";
/// Among such words, one of these says that the value guards nothing.
const STAND_IN_WORDS: [&str; 7] = ["test", "testing", "dev", "development", "dummy", "fake", "example"];

pub(super) enum Nature {
    Plain,
    /// It is kept from the model, and never masked.
    Doubtful,
    /// These parts of it are secrets.
    Secret(Vec<Range<usize>>),
}

/// `is_literal` if it stands in single quotes, where `$` refers to nothing.
pub(super) fn nature_of(name: &str, value: &str, is_literal: bool, holding: Holding) -> Nature {
    if is_switch(value) || is_placeholder(value) || !is_literal && is_reference(value) {
        return Nature::Plain;
    }
    let mut parts = parts_in(value);
    let is_fingerprint =
        value.len() == 40 && has_word(name, &["gpg"]) && value.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_fingerprint || value.starts_with("arn:") || is_local_default(value, &parts) {
        return Nature::Plain;
    }
    let is_named = is_named_secret(name, value, holding);
    let is_opaque =
        || holding != Holding::Perhaps && has_random_run(value) && !is_setting_name(name) && !is_public_name(name);
    if is_named && (parts.is_empty() || !is_address(value)) || parts.is_empty() && is_opaque() {
        parts.push(0..value.len());
    }
    let is_word = |word: &str| word.len() < 8 || !word.contains(|c: char| c.is_ascii_digit());
    let is_wordy = || value.split([' ', '\n', ',', ';', '=']).all(is_word);
    let is_plain = || match holding {
        Holding::Perhaps => true,
        _ if value.parse::<f64>().is_ok() || is_setting_name(name) || is_public_name(name) => true,
        _ if has_word(name, &["webhook", "dsn", "seed"]) => false,
        Holding::Settings => is_wordy() || is_address(value) || is_path(value) || is_host(value),
        Holding::Credentials => is_address(value) && has_word(name, &["url", "uri"]),
    };
    match parts.is_empty() {
        false => Nature::Secret(parts),
        true if is_plain() => Nature::Plain,
        true => Nature::Doubtful,
    }
}

/// The secrets within a longer text, such as the password of an address.
pub(super) fn parts_in(text: &str) -> Vec<Range<usize>> {
    let found = typed::find(text, false);
    let is_real = |part: &Range<usize>| {
        text.get(part.clone()).is_some_and(|part| !is_switch(part) && !is_placeholder(part) && !is_path(part))
    };
    found
        .secrets
        .into_iter()
        .filter(is_real)
        .chain(found.unread.map(|at| text.floor_char_boundary(at)..text.len()))
        .collect()
}

fn is_named_secret(name: &str, value: &str, holding: Holding) -> bool {
    let is_mere_key = || {
        !has_word(name, &["api", "apikey", "secret", "private", "access", "auth", "license", "master", "encryption"])
            && has_word(name, &["key", "keys"])
            && (value.starts_with("ssh-")
                || !value.contains(|c: char| c.is_ascii_digit())
                || value.contains(['/', '.']) && !has_random_run(value))
    };
    let is_location = || is_path(value) || is_address(value) && has_word(name, &["url", "uri"]);
    let is_count = || value.parse::<f64>().is_ok() && has_word(name, &["tokens", "max", "min"]);
    let is_harmless = || is_setting_name(name) || is_public_name(name) || holding == Holding::Perhaps && is_mere_key();
    is_secret_name(name) && !(is_location() || is_count() || is_harmless())
}

fn is_switch(value: &str) -> bool {
    value.is_empty() || SWITCHES.iter().any(|switch| switch.eq_ignore_ascii_case(value))
}

fn is_placeholder(value: &str) -> bool {
    let starts = |start: &&str| value.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    let is_bracketed = |(open, close): &(&str, &str)| value.starts_with(open) && value.ends_with(close);
    PLACEHOLDER_STARTS.iter().any(starts) && !has_random_run(value)
        || value.len() <= 64 && value.contains(['-', '_']) && has_word(value, &STAND_IN_WORDS) && is_default(value)
        || [("<", ">"), ("{{", "}}"), (super::MASK_START, "]")].iter().any(is_bracketed)
        || value.len() >= 3 && value.chars().all(|c| "xX*.-_".contains(c))
}

/// `$NAME`, `${NAME}` or `$(command)`, with no default that could be the secret itself.
fn is_reference(value: &str) -> bool {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    let in_braces = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    value.strip_prefix('$').is_some_and(is_name)
        || in_braces.is_some_and(|name| !name.trim_end_matches(":-").contains(['-', '=', '}']))
        || value.starts_with("$(") && value.ends_with(')')
        || value.starts_with('`') && value.ends_with('`')
}

/// Such as `postgres://postgres:postgres@localhost/app`.
fn is_local_default(value: &str, parts: &[Range<usize>]) -> bool {
    let is_local = |rest: &str| ["@localhost:", "@localhost/", "@127.0.0.1"].iter().any(|host| rest.starts_with(host));
    matches!(parts, [password] if is_default(&value[password.clone()]) && is_local(&value[password.end..]))
}

fn is_address(value: &str) -> bool {
    value
        .split_once("://")
        .is_some_and(|(scheme, _)| scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+:".contains(c)))
}

/// Such as `10.0.0.1` and `cache-1:6379`.
fn is_host(value: &str) -> bool {
    let has_port = |(host, port): (&str, &str)| port.parse::<u16>().is_ok() && !host.contains([':', '@']);
    value.parse::<IpAddr>().is_ok() || value.rsplit_once(':').is_some_and(has_port)
}

fn is_path(value: &str) -> bool {
    let starts_so = ["./", "../", "~/", "$HOME/", "$PWD/"].iter().any(|start| value.starts_with(start))
        || value.starts_with('/') && value[1..].contains(['/', '.'])
        || value.get(1..3) == Some(":\\");
    starts_so && !value.contains(['+', '=']) && !looks_random(value.as_bytes())
}

pub(super) fn has_random_run(value: &str) -> bool {
    let is_hex = |run: &str| {
        run.len() >= 24
            && run.bytes().all(|byte| byte.is_ascii_hexdigit())
            && !run.bytes().all(|byte| byte.is_ascii_digit())
    };
    let mut runs = value.split(|c: char| !c.is_ascii_alphanumeric());
    runs.any(|run| is_hex(run) || run.len() >= 16 && looks_random(run.as_bytes()))
}

fn is_default(value: &str) -> bool {
    let words = || value.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    let is_common = |word: &str| is_listed(COMMON_WORDS, word);
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    value.is_ascii() && words().all(is_common) && digits <= if words().next().is_some() { 6 } else { 10 }
}

/// Whether a secret is long and rare enough to be sought in other text.
pub(super) fn is_distinctive(value: &str) -> bool {
    let is_one_word = value.len() <= 12 && value.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    value.chars().count() >= SHORTEST_MASKED && !is_one_word && !is_default(value)
}
