//! Whatever breaks, no command has more rights than its agent in silence, and no person is locked out.

use serde_json::json;

use super::shell::{ROOT, Shell, USER, WITHOUT_NAMESPACES};
use super::{CODER, GUARD, guarded, unseen};
use crate::harness::Project;

const TICKETS: &str = "~/.local/state/denywins/shells/*";

fn has_generated(project: &Project) -> bool {
    std::fs::remove_file(project.path("src/version.py")).is_ok()
}

#[track_caller]
fn expect_a_free_person(shell: &Shell) {
    shell.run("make generate").expect(0, &[]);
    assert!(has_generated(shell.project));
}

#[track_caller]
fn expect_watching(shell: &Shell, why: &str) {
    shell.call("main", "make generate").1.expect("pass", &["src/version.py (new) changed", why]);
    assert!(has_generated(shell.project));
}

#[test]
#[ignore = "needs user namespaces and make"]
fn a_broken_wrapper_or_ticket_stops_one_command() {
    let project = guarded(GUARD);
    let shell = Shell::start(&project, USER);
    for (damage, cause) in [
        ("ln -sf /missing wrapper", "the denywins binary is missing"),
        ("rm wrapper", "the denywins binary is missing"),
        ("echo '{\"mou' > $(ls *.waiting)", "its ticket is damaged"),
        (": > $(ls *.waiting)", "its ticket is damaged"),
        ("rm *.waiting", "its ticket is missing"),
    ] {
        let call = shell.before("main", "make generate");
        project.sh(&format!("cd {TICKETS}; {damage}"));
        let ran = shell.run(&call.text).expect(126, &["this command was not run", cause]);
        assert!(!has_generated(&project));
        expect_a_free_person(&shell);
        assert_eq!(shell.after(&call, &ran).notice, "");
        shell.is_refused("main", "make generate");
        assert_eq!(shell.leftovers(), "");
    }
}

#[test]
#[ignore = "needs user namespaces, bubblewrap and make"]
fn a_failed_mount_stops_the_command_and_has_the_session_watched() {
    let project = guarded(GUARD);
    let shell = Shell { account: WITHOUT_NAMESPACES, ..Shell::start(&project, USER) };
    let (ran, reply) = shell.call("main", "make generate");
    ran.expect(126, &["it cannot be confined, because this system refuses user namespaces", "Repeat the command"]);
    assert!(reply.notice.contains("watched, not confined, because this system refuses"), "{reply:?}");
    assert!(!has_generated(&project));
    expect_a_free_person(&shell);
    expect_watching(&shell, "refuses user namespaces");
    shell.before("main", "echo > \"$f\"").reply.expect("ask", &[]);
}

#[test]
#[ignore = "needs user namespaces and make"]
fn a_new_form_of_script_has_the_session_watched() {
    let project = guarded(GUARD);
    let shell = Shell::start(&project, USER);
    let call = shell.before("main", "make generate");
    let reply = shell.after(&call, &shell.run_ending("{ make generate; }"));
    reply.expect("deny", &["confined this call", "watched, not confined, because Claude Code now starts commands"]);
    assert!(!has_generated(&project));
    expect_watching(&shell, "now starts commands");
    assert_eq!(shell.call("main", "make report").1.notice, "");
}

#[test]
#[ignore = "needs user namespaces and make"]
fn a_shell_that_skips_our_lines_is_found_out() {
    let project = guarded(GUARD);
    let shell = Shell::start(&project, USER);
    let call = shell.before("main", "make generate");
    let reply = shell.after(&call, &project.sh("make generate"));
    reply.expect(
        "pass",
        &["\nsrc/version.py changed during", "`make generate` was to run confined, and did not", "watched, not"],
    );
    assert!(has_generated(&project));
    expect_watching(&shell, "did not go through our wrapper");

    let shell = Shell::start(&project, USER);
    std::fs::remove_file(&shell.prelude).unwrap();
    shell.call("main", "make report").1.expect("pass", &["watched, not confined, because our lines are gone"]);
    expect_watching(&shell, "our lines are gone");
}

#[test]
#[ignore = "needs user namespaces and make"]
fn a_command_that_another_hook_rewrites_is_still_confined() {
    let project = guarded(GUARD);
    let shell = Shell::start(&project, ROOT);
    for (caller, status) in [("main", 2), (CODER, 0), ("main", 2)] {
        let call = shell.before(caller, "make generate");
        assert_eq!(shell.after(&call, &shell.run("nice make generate").expect(status, &[])).notice, "");
    }
}

#[test]
#[ignore = "needs user namespaces and make"]
fn a_person_is_free_beside_a_running_call_and_after_refusing_one() {
    let project = guarded(GUARD);
    let shell = Shell::start(&project, USER);
    expect_a_free_person(&shell);
    let running = shell.before("main", "make generate");
    shell.run(&running.text).expect(2, &[]);
    expect_a_free_person(&shell);

    let refused = shell.before("main", "make generate");
    let result = json!({ "type": "tool_result", "is_error": true, "tool_use_id": refused.payload["tool_use_id"] });
    project.write("~/transcript.jsonl", json!({ "message": { "content": [result] } }).to_string() + "\n");
    expect_a_free_person(&shell);
    shell.is_refused("main", "make generate");
}

#[test]
#[ignore = "needs user namespaces and make"]
fn a_background_call_is_confined_even_if_its_shell_starts_late() {
    let project = guarded(GUARD);
    let shell = Shell::start(&project, USER);
    let call = shell.before("main", json!({ "command": "make generate", "run_in_background": true }));
    assert_eq!(shell.after(&call, &project.sh("true")).notice, "");
    assert_eq!(shell.event("main", "Stop").notice, "");
    project.write("build/task.log", shell.run(&call.text).expect(2, &[]).stderr);
    shell.call("main", "cat build/task.log").1.expect("pass", &["`make generate` ran with src read-only"]);
    assert_eq!(shell.event("main", "Stop").notice, "");
    assert_eq!(shell.leftovers(), "");
}

#[test]
#[ignore = "needs user namespaces and make"]
fn nothing_piles_up_after_refusals_or_crashes() {
    let mut project = guarded(GUARD);
    let strand = |shell: &Shell| {
        for caller in ["main", CODER, "subagent:other"] {
            shell.before(caller, unseen(caller));
        }
        assert_ne!(shell.leftovers(), "");
    };
    let shell = Shell::start(&project, USER);
    strand(&shell);
    for caller in [CODER, "subagent:other", "main"] {
        shell.event(caller, "Stop");
    }
    assert_eq!(shell.leftovers(), "");
    strand(&shell);
    assert_eq!(Shell::start(&project, USER).leftovers(), "");

    // A session whose client has ended is cleared by the next, and one that is compacted keeps its tickets.
    let mut client = project.command("sleep").arg("60").spawn().unwrap();
    project.set_env("CLAUDE_PID", &client.id().to_string());
    let shell = Shell::start(&project, USER);
    let call = shell.before("main", "make generate");
    shell.event("main", "SessionStart");
    shell.run(&call.text).expect(2, &["Read-only"]);
    client.kill().and_then(|()| client.wait()).unwrap();
    let mut next = Project::payload("main", "SessionStart", "");
    next["session_id"] = "another".into();
    shell.send(&next);
    assert_eq!(shell.leftovers(), "");
}

#[test]
#[ignore = "needs user namespaces, bubblewrap and make"]
fn the_first_line_list_and_doctor_say_which_and_why() {
    let project = guarded(GUARD);
    project.denywins(&["init", "--client", "claude,codex", "--yes"]).expect(0, &[]);
    let codex = "watched, because Codex gives a hook no way";
    for (account, sandbox, said) in [
        (USER, false, "confined"),
        (WITHOUT_NAMESPACES, false, "watched, because this system refuses user namespaces"),
        (USER, true, "watched, because Claude Code's own sandbox is on"),
    ] {
        project.write("~/.claude/settings.json", json!({ "sandbox": { "enabled": sandbox } }).to_string());
        let sentence = format!("For src-write-guard, unseen programs are {said}");
        let first = Shell::unprepared(&project, account).event("main", "SessionStart").notice;
        assert!(first.lines().next().unwrap().contains(&sentence), "{first}");
        let run = |command| {
            let mut denywins = project.command(crate::harness::BINARY);
            String::from_utf8(super::shell::under(account, denywins.arg(command)).output().unwrap().stdout).unwrap()
        };
        let (list, doctor) = (run("list"), run("doctor"));
        assert!(list.contains(&format!("Claude Code  {said}")) && list.contains(codex), "{list}");
        assert!(doctor.contains(&sentence) && doctor.contains(codex), "{doctor}");
        assert_eq!(doctor.contains("can only watch unseen programs"), account == WITHOUT_NAMESPACES, "{doctor}");
    }
}
