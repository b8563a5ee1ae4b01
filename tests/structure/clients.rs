//! A client is described once, so code names it only in its own files.

use denywins::client::Client;
use proc_macro2::TokenTree;

use super::{inside, sources, word};

/// The files that list each client's own module.
const LISTS: [&str; 2] = ["host/src/client/mod.rs", "host/src/manage/survey/mod.rs"];

/// Where the same word means something else.
const NAMESAKES: [(&str, &str); 8] = [
    // A model's API, with how to point its client at us.
    ("copilot", "host/src/manage/scripted/chat.rs"),
    ("copilot", "host/src/manage/scripted/mod.rs"),
    ("opencode", "host/src/manage/scripted/chat.rs"),
    ("opencode", "host/src/manage/scripted/mod.rs"),
    ("gemini", "host/src/client/description.rs"),
    ("gemini", "host/src/manage/scripted/mod.rs"),
    // A database's cursor.
    ("cursor", "host/src/effects/inline/calls.rs"),
    ("cursor", "policies/readonly-sql/src/statements.rs"),
];

/// These list what many programs keep in the home and the environment, clients among them.
const TABLES: [&str; 2] = ["host/src/secrets/files.rs", "host/src/effects/shell/state.rs"];

fn names(tokens: &[TokenTree], client: &str) -> bool {
    let is_named =
        |index| word(tokens, index).to_lowercase().contains(client) || names(&inside(&tokens[index]), client);
    (0..tokens.len()).any(is_named)
}

/// The default client is left out: its tools and variables are the vocabulary of all.
#[test]
fn code_names_a_client_only_in_its_own_files() {
    let all: Vec<_> = ["host/src/**/*.rs", "policies/*/**/*.rs"].into_iter().flat_map(sources).collect();
    for client in Client::all().filter(|client| *client != Client::DEFAULT).map(Client::name) {
        let naming = all.iter().filter(|source| names(&source.tokens, client)).map(|source| source.path.as_str());
        let is_own = |path: &str| path.rsplit('/').next().unwrap().starts_with(client);
        let others: Vec<_> = naming
            .filter(|path| !is_own(path) && !TABLES.contains(path) && !NAMESAKES.contains(&(client, path)))
            .collect();
        assert!(others.contains(&LISTS[0]) && others.iter().all(|path| LISTS.contains(path)), "{client}: {others:?}");
    }
}

#[test]
fn every_description_is_whole() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/host/clients")).unwrap();
    assert_eq!(files.count(), Client::all().count());
    for client in Client::all() {
        assert!(client.events()[0].kind.fails_closed(), "{client} must list the event before a tool call first");
        assert!(!client.project_files().is_empty(), "{client} has no file for `init`");
    }
}
