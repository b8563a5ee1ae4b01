//! Which of the host's modules may use which.

use std::collections::BTreeSet;

use proc_macro2::TokenTree;

use super::{inside, sources, tokens_of, word};

/// From the bottom up. A module may use only those in earlier rows, so there can be no cycle.
const LAYERS: &[&[&str]] = &[
    &["syntax", "fault", "decision", "process", "watchdog", "text_list"],
    &["text", "event"],
    &["paths"],
    &["component"],
    &["storage"],
    &["secrets"],
    &["effects", "client"],
    &["site"],
    &["config", "stakes", "exposure"],
    &["protect"],
    &["sandbox"],
    &["judge"],
    &["journal"],
    &["hook"],
    &["manage", "share", "authoring"],
    &["cli"],
];

/// What a module must not use, although it lies lower.
const NEVER: &[(&str, &str)] =
    &[("config", "client"), ("sandbox", "client"), ("journal", "process"), ("share", "judge"), ("hook", "process")];

fn layer_of(module: &str) -> usize {
    LAYERS.iter().position(|row| row.contains(&module)).unwrap_or_else(|| panic!("give `{module}` a layer"))
}

/// The top-level modules that code names, where it stands `depth` modules below the crate's root.
fn modules_in(tokens: &[TokenTree], depth: usize) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for (index, token) in tokens.iter().enumerate() {
        let is_module = index >= 2 && word(tokens, index - 2) == "mod";
        found.extend(modules_in(&inside(token), depth + usize::from(is_module)));
        let supers = (index..).step_by(3).take_while(|at| word(tokens, *at) == "super").count();
        let steps = if word(tokens, index) == "crate" { 1 } else { usize::from(supers == depth) * depth };
        let Some(next) = tokens.get(index + 3 * steps).filter(|_| steps > 0 && word(tokens, index + 1) == ":") else {
            continue;
        };
        let listed = inside(next);
        let firsts = (0..listed.len()).filter(|at| *at == 0 || word(&listed, at - 1) == ",");
        found.extend(firsts.map(|at| word(&listed, at)).chain([word(tokens, index + 3 * steps)]));
    }
    found.remove("");
    found
}

#[test]
fn every_way_to_name_a_module_is_seen() {
    let code = "use crate::a::B; use crate::{b, c::{D, E}}; pub(crate) fn f() { super::super::d::g(); super::own() }
        mod inner { use super::super::also_own; }";
    assert_eq!(Vec::from_iter(modules_in(&tokens_of(code), 2)), ["a", "b", "c", "d"]);
}

#[test]
fn a_module_uses_only_those_below_it() {
    let mut wrong = Vec::new();
    for source in sources("host/src/**/*.rs") {
        let path = source.path.trim_start_matches("host/src/").trim_end_matches(".rs").trim_end_matches("/mod");
        let own = path.split('/').next().unwrap();
        if matches!(own, "lib" | "main") {
            continue;
        }
        let layer = layer_of(own);
        for used in modules_in(&source.tokens, path.split('/').count()) {
            if used != own && (layer_of(&used) >= layer || NEVER.contains(&(own, &used))) {
                wrong.push(format!("{} uses {used}", source.path));
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}
