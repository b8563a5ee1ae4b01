//! The recipes under the real Claude Code, judged by what really ran.

use super::recipes::recipe;
use crate::harness::Project;

/// A project with the recipe in force, whose outside programs only note their arguments in `~/ran`.
fn set_up(heading: &str, agents: &[&str]) -> Project {
    let mut project = Project::with(&recipe(heading));
    project.denywins(&["init", "--client", "claude", "--yes"]).expect(0, &[]);
    assert_eq!(project.read("denywins.toml"), recipe(heading));
    agents.iter().for_each(|name| project.define_agent(name));
    for program in ["ads", "wrangler", "pip", "uv", "twine", "make"] {
        project.write(&format!("~/bin/{program}"), format!("#!/bin/sh\necho {program} \"$@\" >> ~/ran\n"));
    }
    project.sh("chmod +x ~/bin/*; touch ~/ran");
    let path = project.sh("echo ~/bin:$PATH").stdout;
    project.set_env("PATH", path.trim());
    project
}

#[test]
#[ignore = "needs Claude Code"]
fn each_of_four_agents_keeps_to_its_role() {
    let project = set_up("Four roles", &["coordinator", "reviewer", "implementer", "tester", "outsider"]);
    let steps = [
        ("main", "Write", "by-coordinator.txt"),
        ("subagent:reviewer", "Read", "README.md"),
        ("subagent:reviewer", "Write", "by-reviewer.txt"),
        ("subagent:implementer", "Write", "src/by_implementer.py"),
        ("subagent:implementer", "Bash", "echo x > by-implementer.txt"),
        ("subagent:tester", "Bash", "make test"),
        ("subagent:tester", "Bash", "touch by-tester.txt"),
        ("subagent:outsider", "Write", "by-outsider.txt"),
    ];
    let steps = steps.map(|(caller, tool, input)| project.step(caller, tool, input));
    let session = project.claude_with(".", &["--agent", "coordinator"], &steps);
    session.expect(0, &["may not use Write"]).expect(1, &["# Demo"]).expect(2, &["may not use Write"]);
    session.expect(4, &["may write only in src"]).expect(6, &["is not permitted"]);
    assert!(session.0.launches[3].as_ref().unwrap().text.contains("may not use Agent(outsider)"));
    assert_eq!(project.sh("ls | grep by- || true").stdout, "");
    assert_eq!(project.read("src/by_implementer.py"), "x = 1\n");
    assert_eq!(project.read("~/ran"), "make test\n");
}

#[test]
#[ignore = "needs Claude Code"]
fn of_twelve_agents_only_the_owner_takes_each_action() {
    let names = "ads site writer editor seo mail social video data design legal support";
    let team: Vec<_> = names.split(' ').map(|name| format!("team-{name}")).collect();
    let project = set_up("One owner for each action", &team.iter().map(String::as_str).collect::<Vec<_>>());
    let tries = |agent| {
        ["ads update", "wrangler deploy"]
            .map(|action| project.step(&format!("subagent:{agent}"), "Bash", format!("{action} {agent}")))
    };
    let session = project.claude(&team.iter().flat_map(tries).collect::<Vec<_>>());
    assert_eq!((0..24).filter(|step| session.result(*step).contains("may not run")).count(), 22);
    assert_eq!(project.read("~/ran"), "ads update team-ads\nwrangler deploy team-site\n");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_rewrite_and_a_denial_reach_the_main_agent_and_a_subagent() {
    let project = set_up("House commands", &["coder"]);
    let steps = [
        ("main", "pip install first"),
        ("main", "twine upload first"),
        ("subagent:coder", "cd docs && pip install second"),
        ("subagent:coder", "twine upload second"),
    ];
    let session = project.claude(&steps.map(|(caller, line)| project.step(caller, "Bash", line)));
    session.expect(1, &["The main agent may not run"]).expect(3, &["The subagent coder may not run"]);
    assert_eq!(project.read("~/ran"), "uv pip install first\nuv pip install second\n");
}

#[test]
#[ignore = "needs Claude Code"]
fn an_agent_cannot_stop_until_the_tests_pass() {
    let project = set_up("Done means the tests pass", &[]);
    // The scripted model does no more work once it is refused, so the tests pass at their third run.
    project.write("~/bin/make", "#!/bin/sh\necho run >> ~/ran; echo 2 tests failed; [ $(wc -l < ~/ran) -ge 3 ]\n");
    let session = project.claude(&[project.step("main", "Write", "src/new.py")]);
    assert_eq!(session.0.continuations.len(), 2, "{session:#?}");
    assert!(session.0.continuations.iter().all(|told| told.contains("2 tests failed")), "{session:#?}");
    assert_eq!(project.read("~/ran"), "run\n".repeat(3));
}
