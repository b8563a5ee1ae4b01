//! The way of one event: payloads, config, identity, paths and the commands around them.

mod commands;
mod config;
mod environment;
mod faults;
mod grants;
mod install_script;
mod invariants;
mod kept;
mod native_matcher;
mod paths;
mod payloads;
mod properties;
mod released;
mod stops;

use crate::harness::run_scenarios;

const GUARD: &str = "[policy.src-write-guard]\n";

#[test]
fn identity_scoping_and_deny_wins() {
    run_scenarios("core.toml");
}

#[test]
fn file_tools_in_their_many_spellings() {
    run_scenarios("file-tools.toml");
}

#[test]
fn settings_that_narrow_a_policy_lose_no_verdict() {
    run_scenarios("narrowing.toml");
}

#[test]
fn the_same_deed_gets_the_same_verdict_in_any_spelling() {
    run_scenarios("facts.toml");
}
