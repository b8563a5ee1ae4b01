use std::fs;

use serde_json::{Value, json};

use super::GUARD;
use crate::harness::{Project, Reply, cases};

#[test]
fn captured_payloads_are_judged_by_their_real_identity() {
    let project = Project::with("[policy.tool-rules]\nexcept-agents = [\"@subagent\"]\nsettings.deny = [\"*\"]");
    let mut judged = 0;
    for file in fs::read_dir(cases("payloads/claude")).unwrap().flatten() {
        let name = file.file_name().into_string().unwrap();
        let reply = project.send(&serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap());
        // Before 2.1.69, a subagent's call looks like the main agent's.
        let anonymous = ["v2.0.77", "v2.1.55", "v2.1.68"].iter().any(|version| name.contains(version));
        let denied = name.starts_with("PreToolUse") && (!name.contains(".subagent") || anonymous);
        assert_eq!(reply.verdict, if denied { "deny" } else { "pass" }, "{name}: {reply:?}");
        assert!(!anonymous || reply.text.contains("sent no identity"), "{name}: {reply:?}");
        judged += 1;
    }
    assert!(judged > 90);
}

#[test]
fn a_pass_is_silence() {
    let project = Project::with(GUARD);
    let payload = project.localise(&Project::payload("main", "Read", "src/app.py").to_string());
    let ran = project.feed(&["hook"], payload.as_bytes()).expect(0, &[]);
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("", ""));
}

#[test]
fn a_malformed_payload_is_denied_with_its_cause() {
    let project = Project::with(GUARD);
    let with = |key: &str, value: Value| {
        let mut payload = Project::payload("main", "Read", "README.md");
        payload[key] = value;
        payload.to_string().into_bytes()
    };
    for (payload, cause) in [
        (Vec::new(), "EOF"),
        (b"[]".to_vec(), "expected a map"),
        (b"{\"tool_name\": \"\xff\"}".to_vec(), "unicode"),
        (b"{}{}".to_vec(), "trailing"),
        (b"{}".to_vec(), "hook_event_name"),
        (format!("{{\"a\":{}", "[".repeat(100_000)).into_bytes(), "recursion limit"),
        (with("tool_name", json!(null)), "tool_name"),
        (with("tool_input", json!(7)), "tool_input"),
        (with("agent_id", json!(true)), "agent_id"),
    ] {
        Reply::from(project.feed(&["hook"], &payload)).expect("fault", &[cause, "help:"]);
    }
}

#[test]
fn an_empty_agent_id_makes_no_subagent() {
    let mut payload = Project::payload("main:coder", "Write", "src/app.py");
    payload["agent_id"] = "".into();
    Project::with(GUARD).send(&payload).expect("deny", &["main agent (coder)"]);
}

#[test]
fn a_byte_order_mark_changes_nothing() {
    let project = Project::with(GUARD);
    let payload =
        format!("\u{FEFF}{}\r\n", project.localise(&Project::payload("main", "Write", "src/a.py").to_string()));
    Reply::from(project.feed(&["hook"], payload.as_bytes())).expect("deny", &["src-write-guard denied"]);
}

#[test]
fn a_wrong_flag_denies_a_call_and_never_loops_a_stop() {
    let project = Project::with(GUARD);
    let send = |tool| {
        Reply::from(
            project.feed(&["hook", "--client", "clod"], Project::payload("main", tool, "x").to_string().as_bytes()),
        )
    };
    send("Read").expect("fault", &["clod", "denywins init"]);
    send("Stop").expect("pass", &["clod"]);
    project.feed(&["hook", "--event", "Stop"], b"{").expect(0, &["malformed"]);
}

#[test]
fn control_characters_stay_text() {
    let reply = Project::with(GUARD).call("main:a\x1b[2Jb", "Write", "src/\x1b]0;x\x07\ndenywins: ok.py");
    assert!(!reply.text.contains(['\x1b', '\x07']) && !reply.text.contains("\ndenywins: ok"), "{reply:?}");
    reply.expect("deny", &[r"\u{1b}"]);
}

#[test]
fn a_session_starts_with_one_line_about_the_guards() {
    let project = Project::with("[policy.src-write-guard]\n[policy.block-skip]\nmode = \"observe\"");
    let notice = project.call("main", "SessionStart", "").expect("pass", &[]).notice;
    let start = "denywins: guards on: block-skip (observe only), src-write-guard, self-protect. For src-write-guard,";
    assert!(notice.starts_with(start) && !notice.contains('\n'), "{notice}");
}
