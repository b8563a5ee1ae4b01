use std::fs;
use std::os::unix::fs::PermissionsExt;

use denywins::journal;
use denywins::site::Site;
use serde_json::json;

use super::{GUARD, JOURNAL, entries};
use crate::harness::{Project, Reply};

#[test]
fn a_decision_is_one_private_versioned_line() {
    let project = Project::with(GUARD);
    project.call("main", "Bash", "touch src/a.py").expect("deny", &[]);
    project.call("subagent:coder", "Write", "src/a.py").expect("pass", &[]);
    let [denied, passed] = entries(&project).try_into().unwrap();
    for (member, value) in [
        ("version", json!(1)),
        ("client", json!("claude")),
        ("directory", json!(project.root)),
        ("event", json!("before-tool")),
        ("agent", json!({ "role": "main" })),
        ("input", json!({ "command": "touch src/a.py" })),
        ("verdict", json!("deny")),
    ] {
        assert_eq!(denied[member], value, "{member}");
    }
    let policy = &denied["policies"][0];
    assert_eq!((&policy["name"], &policy["verdict"]), (&json!("src-write-guard"), &json!("deny")));
    assert_eq!(policy["digest"], project.denywins(&["list", "--json"]).json()["policies"][0]["digest"]);
    assert!(policy["reason"].as_str().unwrap().contains("src/a.py") && policy["micros"].as_u64() > Some(0));
    assert_eq!((&passed["agent"]["type"], &passed["omitted"]), (&json!("coder"), &json!(["text"])));

    let mode = |name| fs::metadata(project.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(JOURNAL), mode("~/.local/state/denywins")), (0o600, 0o700));
    fs::set_permissions(project.path(JOURNAL), fs::Permissions::from_mode(0o644)).unwrap();
    project.call("main", "Bash", "ls");
    assert_eq!(mode(JOURNAL), 0o600);
}

#[test]
fn secrets_and_contents_reach_neither_the_call_nor_the_reasons() {
    let project = Project::with(
        "[policy.src-write-guard]\n[policy.block-skip]\n[policy.command-rules]\nsettings.deny = ['mysql', 'curl']\n",
    );
    let test = "@pytest.mark.skip(reason='hunter2-in-a-file')\ndef test_a(): pass\n";
    project.call("main", "Bash", "mysql -phunter2 app").expect("deny", &[]);
    project
        .call("main", "Bash", "curl -H 'Authorization: Bearer hunter2' https://a:hunter2@example.com")
        .expect("deny", &[]);
    project.call("main", "Bash", "cat > src/a.py <<EOF\nhunter2\nEOF").expect("deny", &[]);
    project.call("main", "Write", json!({ "file_path": "tests/test_new.py", "content": test })).expect("stop", &[]);
    project.call("main", "Agent", json!({ "subagent_type": "coder", "prompt": "Log in with hunter2" }));
    project.call("main", "mcp__db__query", "CREATE USER a IDENTIFIED BY 'hunter2'");
    for command in [
        "curl -sSu a:hunter2 example.com",
        "SSHPASS=hunter2 DB_PASS_PROD=hunter2 API_KEY_PROD=hunter2 mysql",
        r#"python3 -c "requests.get(url, auth=('a','hunter2'))""#,
    ] {
        project.call("main", "Bash", command);
    }
    project.call("main", "mcp__runner__run", json!({ "args": ["--password", "hunter2"] }));
    let journal = project.read(JOURNAL);
    assert!(journal.lines().count() == 10 && !journal.contains("hunter2"), "{journal}");
}

#[test]
fn a_large_call_makes_a_small_entry() {
    let project = Project::with(GUARD);
    project.call("main", "Write", json!({ "file_path": "src/a.py", "content": "x = 1\n".repeat(1 << 20) }));
    let journal = project.read(JOURNAL);
    assert!(journal.len() < 2000 && journal.contains("may not change src/a.py"), "{journal}");
}

#[test]
fn faults_are_recorded_too() {
    let project = Project::with("[policy.src-write-guard\n");
    Reply::from(project.feed(&["hook"], b"{\"tool_na")).expect("fault", &[]);
    project.call("main", "Bash", "ls").expect("fault", &[]);
    let [torn, misconfigured] = entries(&project).try_into().unwrap();
    assert!(torn["verdict"] == "deny" && torn["error"].as_str().unwrap().contains("malformed"), "{torn}");
    assert!(misconfigured["error"].as_str().unwrap().contains("denywins.toml:1"), "{misconfigured}");
    assert_eq!(misconfigured["input"]["command"], "ls");
    assert_eq!(project.denywins(&["log", "--verdict", "error"]).stdout.lines().count(), 2);
}

#[test]
fn a_journal_that_cannot_be_written_warns_and_changes_no_verdict() {
    for obstacle in ["mkdir", "mkfifo", "ln -s /dev/null"] {
        let project = Project::with(GUARD);
        project.sh(&format!("mkdir -p ~/.local/state/denywins; {obstacle} {JOURNAL}"));
        project.call("main", "Bash", "ls").expect("pass", &["not in the journal", "journal.jsonl"]);
        project.call("main", "Write", "src/a.py").expect("deny", &["not in the journal", "src-write-guard"]);
    }
}

#[test]
fn a_projects_environment_cannot_switch_it_off() {
    for proof in ["1", "", "../journal.jsonl", "/dev/null"] {
        let mut project = Project::with(GUARD);
        project.set_env("DENYWINS_PROOF", proof);
        project.set_env("XDG_STATE_HOME", "/home/dev/project/state");
        project.call("main", "Bash", "ls");
        assert_eq!(entries(&project).len(), 1, "{proof}");
    }
}

#[test]
fn parallel_calls_stay_whole_across_a_rotation() {
    let project = Project::with(GUARD);
    project.write(JOURNAL, "\n".repeat((16 << 20) - 20_000));
    project.write("~/.local/state/denywins/journal.7.jsonl", "the oldest, which is dropped\n");
    project.write("~/.local/state/denywins/journal.6.jsonl", "the oldest that is kept\n");
    std::thread::scope(|scope| {
        for call in 0..16 {
            let project = &project;
            scope.spawn(move || {
                project.call("main", "Bash", format!("ls {call} {}", "a".repeat(5000))).expect("pass", &[])
            });
        }
    });
    project.call("main", "Bash", "ls");
    let rotated = project.read("~/.local/state/denywins/journal.1.jsonl");
    let earlier = rotated.trim_start().lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    assert_eq!(earlier.count() + entries(&project).len(), 17);
    assert_eq!(project.read("~/.local/state/denywins/journal.7.jsonl"), "the oldest that is kept\n");
}

#[test]
fn raw_payloads_are_kept_only_on_request() {
    let mut project = Project::with(GUARD);
    let captures = project.path("~/.local/state/denywins/captures");
    project.call("main", "Bash", "TOKEN=hunter2 make");
    assert!(!captures.exists());

    project.set_env("DENYWINS_CAPTURE", "1");
    project.call("main", "SessionStart", "").expect("pass", &["keeps raw payloads"]);
    project.feed(&["hook"], b"not JSON: TOKEN=hunter2");
    let file = captures.join(format!("{}.json", entries(&project)[2]["id"].as_str().unwrap()));
    assert_eq!(fs::read(&file).unwrap(), b"not JSON: TOKEN=hunter2");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    project.denywins(&["log", "last"]).expect(0, &[file.to_str().unwrap()]);
    assert!(!project.read(JOURNAL).contains("hunter2"));
}

#[test]
fn the_last_calls_are_this_projects_own() {
    let mut project = Project::with(GUARD);
    let mut site = Site::new(project.path("docs").to_str()).unwrap();
    site.folders.state = Some(project.path("~/.local/state/denywins"));
    project.feed(&["hook"], b"not a client");
    assert_eq!(journal::last_calls(&site), [].into());

    project.call("main", "Bash", "ls");
    project.call("main", "Stop", "");
    project.set_env("CLAUDE_PROJECT_DIR", "/home/dev/project-two");
    project.call("main", "Bash", "ls");
    let stopped = humantime::parse_rfc3339(entries(&project)[2]["time"].as_str().unwrap()).unwrap();
    assert_eq!(journal::last_calls(&site), [("claude".to_owned(), stopped)].into());
}
