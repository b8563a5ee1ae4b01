//! Judging by what would be lost, saving and undoing, and letting a stopped call through.

mod allow;
mod differential;
mod exceptions;
mod real_clients;
mod saving;
mod undo;

use serde_json::Value;

use crate::harness::{Project, run_scenarios};

/// Everything in the project is saved, and passes.
const UNATTENDED: &str = "[policy.block-destructive]\nsettings.in-project = \"save\"\n";
const STORE: &str = "~/.local/state/denywins/saved";

/// Makes a call that must pass, and runs it.
#[track_caller]
fn destroy(project: &Project, command: &str) {
    project.call("main", "Bash", command).expect("pass", &[]);
    project.sh(command);
}

/// The project's saves, the oldest first.
fn saves(project: &Project) -> Vec<Value> {
    project.denywins(&["undo", "--list", "--all", "--json"]).expect(0, &[]).json()["saves"].as_array().unwrap().clone()
}

#[test]
fn a_call_is_judged_by_what_it_would_cost() {
    run_scenarios("stakes.toml");
}

#[test]
fn what_git_could_bring_back_is_known() {
    run_scenarios("stakes/files.toml");
}

#[test]
fn destruction_elsewhere_asks_and_everyday_work_passes() {
    run_scenarios("stakes/elsewhere.toml");
}

#[test]
fn ways_round_checks_ask() {
    run_scenarios("stakes/checks.toml");
}
