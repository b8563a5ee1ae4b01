//! `policy test`: example cases, which may be a stranger's.

use denywins::component::BUNDLED;
use serde_json::{Value, json};

use crate::harness::{Project, Ran};
use crate::sandbox::guest::Guest;

fn test_in(project: &Project, guest: Guest, cases: Value, flags: &[&str]) -> Ran {
    project.write("p.wasm", guest.declaring("examples", cases).build());
    project.denywins(&[&["policy", "test", "p.wasm"], flags].concat())
}

fn test(guest: Guest, cases: Value) -> Ran {
    test_in(&Project::new(), guest, cases, &[])
}

fn case(verdict: &str, more: Value) -> Value {
    let mut case = json!({ "tool": "Bash", "input": "ls", "verdict": verdict });
    case.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    case
}

#[test]
fn every_bundled_policy_passes_its_examples() {
    let project = Project::new();
    for bundled in BUNDLED {
        project.denywins(&["policy", "test", bundled.name]).expect(0, &[" passed, 0 failed"]);
    }
    project.denywins(&["policy", "test", "block-skips"]).expect(2, &["did you mean `block-skip`?"]);
}

#[test]
fn a_wrong_verdict_is_a_finding_that_shows_what_the_policy_said() {
    let cases = json!([case("Deny", json!({})), case("pass", json!({ "name": "safe\u{1b}[2J" }))]);
    test(Guest::denying("Never."), cases.clone())
        .expect(1, &[r"FAIL  pass     safe\u{1b}[2J", "expected pass, got deny", "> Never.", "1 passed, 1 failed"]);
    let report = test_in(&Project::new(), Guest::denying("Never."), cases, &["--json"]).expect(1, &[]).json();
    assert_eq!((&report["failed"], &report["cases"][0]["passed"]), (&json!(1), &json!(true)));
}

#[test]
fn a_tool_is_known_in_any_letter_case() {
    let guest = Guest::denying("Never.").declaring("effects", json!(["command:ls"]));
    test(guest, json!([case("deny", json!({ "tool": "bash " }))])).expect(0, &["1 passed"]);
}

#[test]
fn a_case_can_be_a_prompt_or_a_call_that_has_run() {
    let cases = json!([
        case("pass", json!({ "tool": "After: bash", "output": "three files" })),
        case("pass", json!({ "tool": "prompt", "input": "List them" })),
        case("pass", json!({})),
    ]);
    test(Guest::repeating_the_event(), cases).expect(1, &["after:Bash ls", "> three files", "> List them", "1 passed"]);
}

#[test]
fn a_crash_does_not_count_as_a_denial() {
    test(Guest::judging("unreachable"), json!([case("deny", json!({}))])).expect(1, &["got error", "it trapped"]);
}

#[test]
fn a_case_that_never_reaches_the_policy_says_so() {
    let guest = Guest::denying("Never.").declaring("effects", json!(["sql"]));
    test(guest, json!([case("deny", json!({}))])).expect(1, &["got pass", "The policy was not asked"]);
}

#[test]
fn only_declared_capabilities_are_granted() {
    let (rewriter, cases) = (|| Guest::rewriting(r#"{"command": "true"}"#), json!([case("rewrite", json!({}))]));
    test(rewriter(), cases.clone()).expect(0, &[]);
    test(rewriter().declaring("capabilities", json!({})), cases).expect(1, &["needs to declare that capability"]);
}

#[test]
fn a_malformed_case_is_an_error_that_gives_its_number() {
    for (more, complaint) in [
        (json!({ "verdict": "block" }), "`block` is not a verdict"),
        (json!({ "setings": {} }), "unknown field `setings`"),
        (json!({ "input": ["ls"] }), "neither an object nor a string"),
        (json!({ "tool": "after:Stop" }), "Stop is no tool"),
        (json!({ "output": "done" }), "must start with `after:`"),
        (json!({ "tool": "Prompt", "input": {} }), "must be its text"),
        (json!({ "files": Value::from_iter((0..51).map(|n| (n.to_string(), ""))) }), "more than 50 files"),
        (json!({ "files": { "a": "", "a/b": "" } }), "cannot make its file `a/b`"),
    ] {
        test(Guest::new(), json!([case("pass", json!({})), case("pass", more)])).expect(2, &["example 2", complaint]);
    }
    test(Guest::new(), vec![case("pass", json!({})); 201].into()).expect(2, &["the limit is 200"]);
}

#[test]
fn files_stay_in_a_scratch_project_that_is_removed() {
    let mut project = Project::new();
    project.sh("mkdir ../temp");
    project.set_env("TMPDIR", "/home/dev/temp");
    for path in ["../../escaped", "a/../../../escaped", &project.localise("/home/dev/temp/escaped")] {
        let cases = json!([case("pass", json!({ "files": { path: "x" } }))]);
        test_in(&project, Guest::new(), cases, &[]).expect(2, &["is not a plain path in the project"]);
    }
    test_in(&project, Guest::new(), json!([case("pass", json!({ "files": { "a/b": "x" } }))]), &[]).expect(0, &[]);
    assert_eq!(std::fs::read_dir(project.path("~/temp")).unwrap().count(), 0);
}

#[test]
fn reads_reach_only_the_scratch_project_whatever_is_declared() {
    let project = Project::new();
    project.write("~/secret", "hidden");
    let read = |path: &str| {
        let reader = Guest::reading(path).declaring("capabilities", json!({ "read": ["/", "~", ".."] }));
        test_in(&project, reader, json!([case("pass", json!({ "files": { "note": "from the case" } }))]), &[])
    };
    read("note").expect(1, &["> from the case"]);
    let secret = project.localise("/home/dev/secret");
    for path in [&secret, &format!("{}{secret}", "../".repeat(12)), "~/secret"] {
        read(path).expect(1, &["is not granted"]);
    }
}

#[test]
fn no_command_really_runs() {
    let project = Project::new();
    let command = project.localise("touch /home/dev/marked");
    let runner = Guest::running(&command).declaring("capabilities", json!({ "run": true }));
    let cases = json!([case("pass", json!({ "tool": "Stop", "commands": { command: true } }))]);
    test_in(&project, runner, cases, &[]).expect(1, &["got deny", "(not really run)"]);
    assert!(!project.path("~/marked").exists());
}
