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
