//! The bundled policies judge facts. Text that is meant for messages decides nothing.

use proc_macro2::TokenTree;

use super::{inside, sources, tokens_of, word};

const FOR_MESSAGES: [&str; 3] = ["origin", "shown", "reason"];
const RAW_LINE: [&str; 2] = ["command_line", "spans"];
/// It has to keep the rest of the line as it was typed.
const REWRITE: &str = "policies/command-rules/src/rewrite.rs";

/// Each use of the raw line, and each use of a message's text but as a whole argument of `format!`.
fn misuses(tokens: &[TokenTree], is_formatted: bool) -> Vec<String> {
    let mut found = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let before = |steps| index.checked_sub(steps).map_or_else(String::new, |at| word(tokens, at));
        found.extend(misuses(&inside(token), before(1) == "!" && ["format", "format_args"].contains(&&*before(2))));
        let name = word(tokens, index);
        if name == "argument" && tokens.get(index + 1).is_some_and(|call| word(&inside(call), 0) == "\"command\"") {
            found.push("argument".to_owned());
        }
        let is_member = before(1) == "." || before(1) == ":" && before(2) == ":";
        let end = index + 1 + usize::from(matches!(tokens.get(index + 1), Some(TokenTree::Group(_))));
        let is_whole_argument = is_formatted && (end == tokens.len() || word(tokens, end) == ",");
        if is_member && (RAW_LINE.contains(&&*name) || FOR_MESSAGES.contains(&&*name) && !is_whole_argument) {
            found.push(name);
        }
    }
    found
}

#[test]
fn a_branch_on_such_text_is_seen() {
    for (code, expected) in [
        (r#"format!("{} {}", change.origin(), hit.shown)"#, 0),
        (r#"if change.origin().starts_with("rm") {}"#, 1),
        (r#"format!("{}", git.shown().contains("--ours"))"#, 1),
        ("let text = hit.shown; commands.map(Command::shown)", 2),
        (r#"format!("{:?}", call.command_line()); call.argument("command")"#, 2),
    ] {
        assert_eq!(misuses(&tokens_of(code), false).len(), expected, "{code}");
    }
}

#[test]
fn no_policy_branches_on_the_raw_line_or_on_a_message() {
    let mut wrong = Vec::new();
    for source in sources("policies/*/src/**/*.rs") {
        let mut names = misuses(&source.tokens, false);
        names.retain(|name| source.path != REWRITE || !RAW_LINE.contains(&name.as_str()));
        wrong.extend(names.iter().map(|name| format!("{} uses `{name}`", source.path)));
    }
    assert_eq!(wrong, [""; 0]);
}
