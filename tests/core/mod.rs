//! The way of one event: payloads, config, identity, paths and the commands around them.

use crate::harness::run_scenarios;

#[test]
fn identity_scoping_and_deny_wins() {
    run_scenarios("core.toml");
}
