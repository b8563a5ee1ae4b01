//! Rules about the source code itself, which `docs/architecture.md` states.

mod clients;
mod layers;
mod policies;

use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};

/// A Rust file, without its comments and its unit tests.
struct Source {
    /// From the top of the repository.
    path: String,
    tokens: Vec<TokenTree>,
}

fn sources(pattern: &str) -> Vec<Source> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(top.to_str().unwrap()))).unwrap().flatten();
    let read = |file: std::path::PathBuf| {
        let text = std::fs::read_to_string(&file).unwrap();
        let code = text.split("\n#[cfg(test)]\nmod tests {").next().unwrap();
        Source { path: file.strip_prefix(top).unwrap().to_str().unwrap().to_owned(), tokens: tokens_of(code) }
    };
    let found: Vec<_> = files.filter(|file| !file.ends_with("tests.rs")).map(read).collect();
    assert!(!found.is_empty(), "nothing matches {pattern}");
    found
}

fn tokens_of(code: &str) -> Vec<TokenTree> {
    // Doc comments would become attributes.
    let lines: Vec<_> = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    lines.join("\n").parse::<TokenStream>().unwrap().into_iter().collect()
}

/// What stands between a token's brackets.
fn inside(token: &TokenTree) -> Vec<TokenTree> {
    if let TokenTree::Group(group) = token { group.stream().into_iter().collect() } else { Vec::new() }
}

/// The spelling of the token at `index`, unless it is a pair of brackets.
fn word(tokens: &[TokenTree], index: usize) -> String {
    tokens.get(index).filter(|token| !matches!(token, TokenTree::Group(_))).map(ToString::to_string).unwrap_or_default()
}

/// Components in the wild were built against these bytes. What is added goes into a new folder.
#[test]
fn a_released_interface_never_changes() {
    for (text, released) in [
        (
            include_str!("../../wit/v1/policy.wit"),
            "sha256:ebefa8b9744fa6ed614f2798dcb841634fcf9135fb7ea7c4e64b14f30672f356",
        ),
        (
            include_str!("../../wit/v1.1/policy.wit"),
            "sha256:0a1bd48f639571514f1af6eb2a7a1bfbb90461733e136ec0ea32ad350dbb9421",
        ),
    ] {
        assert_eq!(denywins::component::digest(text.as_bytes()), released);
    }
}
