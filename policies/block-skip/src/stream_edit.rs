//! The text that `sed -i` or `perl -pi` puts into a file, as far as its script shows it.

use denywins_sdk::{Command, ToolCall};

pub fn is_editor(command: &Command) -> bool {
    matches!(command.program().as_str(), "sed" | "gsed" | "perl")
}

/// Each text that the call's scripts replace, with what replaces it.
pub fn replacements(call: &ToolCall) -> Vec<(String, String)> {
    let scripts = call.commands().into_iter().filter(is_editor).flat_map(|editor| editor.arguments());
    scripts.filter_map(|script| replacement(&script)).collect()
}

fn replacement(script: &str) -> Option<(String, String)> {
    let script = script.trim_start_matches(|c: char| c.is_ascii_digit() || matches!(c, ',' | '$' | ' '));
    let script = match script.strip_prefix('/') {
        Some(address) => address.split_once('/')?.1.trim_start(),
        None => script,
    };
    let mut letters = script.chars();
    match (letters.next()?, letters.clone().next()?) {
        ('s', delimiter) if delimiter.is_ascii_punctuation() => {
            let mut parts = letters.as_str().split(delimiter).skip(1).map(unescaped);
            let (before, after) = (parts.next()?, parts.next()?);
            // What a group matched is not known, but it is often the name that `.skip` follows.
            let after = after.replace('&', &before).replace("1.", "it.").replace('$', "");
            // The pattern may stop short of the call's bracket, as in `s/it/xit/`.
            Some((before + "(", after + "("))
        }
        ('i' | 'a' | 'c', _) => Some((String::new(), unescaped(letters.as_str()))),
        _ => None,
    }
}

fn unescaped(text: &str) -> String {
    text.replace("\\n", "\n").replace("\\t", "\t").replace("\\b", "").replace('\\', "")
}
