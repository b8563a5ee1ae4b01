//! The events after a tool and on a prompt, which a policy gets only by naming them.

use serde_json::json;

use super::Arena;
use super::guest::Guest;
use crate::harness::Project;

const NEW_EVENTS: [(&str, &str); 2] = [("after:Bash", "echo hello"), ("Prompt", "Say hello")];

#[test]
fn a_policy_that_does_not_name_them_never_gets_them() {
    let arena = Arena::new(&Guest::denying("Seen.").build());
    for (event, input) in NEW_EVENTS {
        arena.call(event, input).expect("pass", &[]);
    }
    assert_eq!(arena.0.denywins(&["log", "--json"]).stdout, "", "nothing was judged, so nothing is logged");
    arena.safe_call().expect("deny", &["Seen."]);
}

#[test]
fn a_released_component_runs_unchanged_and_never_gets_them() {
    let project = Project::new();
    project.sh(concat!("cp '", env!("CARGO_MANIFEST_DIR"), "'/tests/released/0.1.0/project/* ."));
    project.call("main", "Write", "migrations/1.sql").expect("deny", &["frozen denied"]);
    project.call("main", "after:Write", "migrations/1.sql").expect("pass", &[]);
}

#[test]
fn an_objection_reaches_the_agent_or_holds_the_prompt_back() {
    let arena = Arena::new(&Guest::repeating_the_event().build());
    arena.safe_call().expect("pass", &[]);
    let mut ran = Project::payload("main", "after:Bash", "make");
    ran["tool_response"] = json!({ "stdout": "made-up output", "stderr": "and a warning" });
    arena.0.send(&ran).expect("deny", &["rogue objects to this call", "made-up output\nand a warning"]);
    arena.call("Prompt", "made-up prompt").expect("deny", &["rogue held this prompt back", "made-up prompt"]);

    let journal = arena.0.read("~/.local/state/denywins/journal.jsonl");
    assert!(
        journal.contains("after-tool") && journal.contains("\"prompt\"") && !journal.contains("made-up"),
        "{journal}"
    );
    arena.0.denywins(&["log"]).expect(0, &["prompt"]);
    arena.0.denywins(&["replay"]).expect(0, &[]);
}

#[test]
fn a_fault_tells_the_user_and_locks_nobody_out() {
    let arena = Arena::new(&Guest::judging("unreachable").declaring("events", json!(["after-tool", "prompt"])).build());
    for (event, input) in NEW_EVENTS {
        arena.call(event, input).expect("pass", &["rogue", "error: "]);
    }
    arena.0.write("denywins.toml", "[policy");
    for (event, input) in NEW_EVENTS {
        arena.call(event, input).expect("pass", &["denywins.toml:1"]);
    }
}

#[test]
fn effects_choose_the_calls_after_which_a_policy_is_asked() {
    let guest = Guest::denying("Seen.").declaring("events", json!(["after-tool"]));
    let arena = Arena::new(&guest.declaring("effects", json!(["runs:git push"])).build());
    arena.call("after:Bash", "git -C docs push").expect("deny", &["Seen."]);
    arena.call("after:Bash", "git stash push").expect("pass", &[]);
}
