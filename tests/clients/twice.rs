//! With the hook in both the project's and the user's settings, each event comes to two processes.

use std::thread;

use serde_json::Value;

use super::guarded;
use super::payloads::{payload, with};
use crate::harness::Project;

const FAILING_TESTS: &str = "[policy.require-tests]\ngrant.run.tests = \"echo >> ~/runs; false\"";
const JOURNAL: &str = "~/.local/state/denywins/journal.jsonl";

/// What each of the two hooks replies.
fn deliver(project: &Project, payload: &Value, at_once: bool) -> [String; 2] {
    let payload = project.localise(&payload.to_string());
    let hook = |arguments: &[&str]| project.feed(arguments, payload.as_bytes()).expect(0, &[]).stdout;
    let users = || hook(&["hook", "--home", project.home.to_str().unwrap()]);
    if !at_once {
        return [hook(&["hook"]), users()];
    }
    thread::scope(|scope| {
        let second = scope.spawn(users);
        [hook(&["hook"]), second.join().unwrap()]
    })
}

#[test]
fn the_tests_run_once_for_each_stop_and_the_fourth_stop_is_let_through() {
    let claude = |turn: usize| {
        let mut stop = Project::payload("main", "Stop", "");
        stop["stop_hook_active"] = (turn > 0).into();
        stop
    };
    let gemini = |turn: usize| with("gemini/stop", "/timestamp", format!("2026-01-01T00:00:0{turn}.000Z"));
    let cursor = |turn: usize| with("cursor/stop", "/loop_count", turn);
    let codex = |turn: usize| payload(if turn > 0 { "codex/stop_after_block" } else { "codex/stop" });
    let stops: [&dyn Fn(usize) -> Value; 4] = [&claude, &gemini, &cursor, &codex];
    for (stop, at_once) in stops.into_iter().flat_map(|stop| [(stop, false), (stop, true)]) {
        let project = Project::with(FAILING_TESTS);
        for turn in 0..4 {
            let mut stop = stop(turn);
            stop["session_id"] = "one".into();
            for reply in deliver(&project, &stop, at_once) {
                assert_eq!(
                    reply.contains("does not let you finish") && !reply.contains("3 refusals"),
                    turn < 3,
                    "{stop}: {reply}"
                );
            }
            assert_eq!(project.read("~/runs").len(), turn + 1, "{stop}");
        }
        assert_eq!(project.read(JOURNAL).lines().count(), 4, "{}", project.read(JOURNAL));
    }
}

#[test]
fn a_call_has_one_entry_and_each_hook_gives_the_verdict() {
    for at_once in [false, true] {
        let project = Project::with("[policy.src-write-guard]");
        let mut call = Project::payload("main", "Bash", "touch src/x");
        for id in ["first", "second"] {
            call["tool_use_id"] = id.into();
            assert!(deliver(&project, &call, at_once).iter().all(|reply| reply.contains("src-write-guard denied")));
        }
        assert_eq!(project.read(JOURNAL).lines().count(), 2);
    }
}

#[test]
#[ignore = "needs Claude Code, Codex and Gemini CLI"]
fn real_clients_are_released_after_three_refusals() {
    let project = guarded("claude,codex,gemini");
    project.configure(FAILING_TESTS);
    project.trust_gemini();
    project.denywins(&["init", "--user", "--client", "claude,codex,gemini", "--policy", "block-skip"]).expect(0, &[]);
    project.trust_codex();
    let write = |name| [project.step("main", "Write", name)];
    let clients: [&dyn Fn() -> _; 3] =
        [&|| project.claude(&write("a.py")), &|| project.codex(".", &write("b.py")), &|| {
            project.gemini(".", &write("c.py"))
        }];
    for (index, play) in clients.into_iter().enumerate() {
        let session = play();
        assert_eq!(project.read("~/runs").len(), 4 * (index + 1), "{session:#?}");
    }
}
