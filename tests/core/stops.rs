use crate::harness::Project;

/// The command leaves a line in `~/runs` each time, and passes while `ok` exists.
fn counting(extra: &str) -> Project {
    Project::with(&format!("[policy.require-tests]\ngrant.run.tests = \"echo >> ~/runs; test -e ok\"\n{extra}"))
}

fn runs(project: &Project) -> usize {
    std::fs::read(project.path("~/runs")).map_or(0, |lines| lines.len())
}

#[test]
fn after_three_refusals_the_agent_may_stop_and_the_user_is_told() {
    let project = counting("");
    for _ in 0..2 {
        for _ in 0..3 {
            project.call("main", "Stop", "").expect("deny", &["require-tests"]);
        }
        project.call("main", "Stop", "").expect("pass", &["3 refusals", "require-tests"]);
    }
}

#[test]
fn refusals_that_cannot_be_counted_do_not_loop() {
    let project = counting("");
    project.write("~/.local/state/denywins/sessions", "not a folder");
    let mut stop = Project::payload("main", "Stop", "");
    project.send(&stop).expect("deny", &[]);
    stop["stop_hook_active"] = true.into();
    project.send(&stop).expect("pass", &["still objects"]);
}

#[test]
fn nothing_runs_while_the_tree_is_unchanged() {
    let project = counting("");
    project.call("main", "SessionStart", "");
    project.write("build/ignored.txt", "");
    project.call("main", "Stop", "").expect("pass", &[]);
    assert_eq!(runs(&project), 0);

    project.write("src/app.py", "changed");
    // Compacting starts a session again, which must not excuse the change.
    project.call("main", "SessionStart", "");
    project.call("main", "Stop", "").expect("deny", &[]);
    project.write("ok", "");
    project.call("main", "Stop", "").expect("pass", &[]);
    project.call("main", "Stop", "").expect("pass", &[]);
    assert_eq!(runs(&project), 2);

    project.sh("rm ok");
    project.call("main", "Stop", "").expect("deny", &[]);
}

#[test]
fn a_subagents_stop_is_judged_only_where_agents_names_it() {
    counting("").call("subagent:coder", "Stop", "").expect("pass", &[]);
    let project = counting("agents = [\"coder\"]");
    project.call("subagent:coder", "Stop", "").expect("deny", &[]);
    project.call("subagent:other", "Stop", "").expect("pass", &[]);
}

#[test]
fn tests_run_in_the_worktree_where_the_agent_works() {
    let project = counting("");
    project.sh("git worktree add -q ../beside feature && touch ../beside/ok");
    for (cwd, verdict) in [("/home/dev/beside/docs", "pass"), ("/home/dev/project/docs", "deny"), ("/usr", "deny")] {
        let mut stop = Project::payload("main", "Stop", "");
        stop["cwd"] = cwd.into();
        project.send(&stop).expect(verdict, &[]);
    }
}

#[test]
fn a_timeout_ends_the_children_too() {
    let run = r#"{ command = "echo started; sleep 600 & echo $! > ~/child; wait", timeout = "1s" }"#;
    let project = Project::with(&format!("[policy.require-tests]\ngrant.run.tests = {run}"));
    project.call("main", "Stop", "").expect("deny", &["started"]);
    let state = project.sh("ps -o stat= -p $(cat ~/child) || true").stdout;
    assert!(matches!(state.trim().chars().next(), None | Some('Z')), "{state}");
}

#[test]
fn a_granted_command_gets_no_api_keys_and_only_its_end_is_shown() {
    let line = r#"seq 100000; printf "\033[31m[$ANTHROPIC_API_KEY$OPENAI_API_KEY|$DATABASE_URL]\033[0m\n"; exit 1"#;
    let mut project = Project::with(&format!("[policy.require-tests]\ngrant.run.tests = '{line}'"));
    for (name, value) in [("ANTHROPIC_API_KEY", "k1"), ("OPENAI_API_KEY", "k2"), ("DATABASE_URL", "db")] {
        project.set_env(name, value);
    }
    let reply = project.call("main", "Stop", "").expect("deny", &["100000\n[|db]"]);
    assert!(reply.text.len() < 6000);
}

#[test]
fn an_untrusted_command_never_runs() {
    let project = Project::new();
    project.write("denywins.toml", "[policy.require-tests]\ngrant.run.tests = \"echo >> ~/runs\"");
    project.call("main", "Stop", "").expect("pass", &["denywins trust"]);
    assert_eq!(runs(&project), 0);
}
