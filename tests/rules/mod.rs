//! Rules from config alone: content, hosts, checks, advice and branches, and the commands that try them.

mod advice;
mod checks;
mod content;
mod real_clients;
mod testing;

use crate::harness::{Project, cases, run_scenarios};

#[test]
fn the_rules_that_people_write_as_scripts_work() {
    run_scenarios("rules.toml");
}

#[test]
fn hosts_are_judged_by_their_lists() {
    run_scenarios("rules/network.toml");
}

#[test]
fn a_policy_holds_only_on_its_branches() {
    run_scenarios("rules/branches.toml");
}

#[test]
fn each_way_of_naming_a_host_is_read() {
    let project = Project::with("[policy.network-rules]");
    project.sh("git remote add origin git@code.example:team/shop.git; git remote add fork https://u:p@fork.example/shop
        git remote set-url --push fork ssh://push.example:2222/shop; git remote add short s:shop; git remote add near ../near
        git config --global url.https://long.example/.insteadOf s:");
    let table: toml::Table = std::fs::read_to_string(cases("connections.toml")).unwrap().parse().unwrap();
    let mut wrong = Vec::new();
    for (line, expected) in table["reaches"].as_table().unwrap() {
        let found = project.denywins(&["check", "--json", line]).json()["effects"]["connections"].take();
        let shown = found.as_array().unwrap().iter().map(|one| match (one["host"].as_str(), one["port"].as_u64()) {
            (None, _) => "?".to_owned(),
            (Some(host), port) => host.to_owned() + &port.map(|port| format!(":{port}")).unwrap_or_default(),
        });
        let shown = shown.collect::<Vec<_>>().join(" ");
        wrong.extend((Some(shown.as_str()) != expected.as_str()).then(|| format!("{line}: {shown}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_bad_expression_glob_or_host_is_refused_with_its_place() {
    for (table, place, cause) in [
        ("use = 'content-rules'\nsettings.deny = ['a', 'log(']", ":3:23", "unclosed group"),
        ("use = 'content-rules'\nsettings.ask = [\"\\bx\"]", ":3:17", "single quotes"),
        ("use = 'content-rules'\nsettings.in = ['file']", ":3:16", "did you mean `files`?"),
        ("use = 'network-rules'\nsettings.only = ['a', 'https://a.example']", ":3:23", "write only its name"),
        ("use = 'run-checks'\nsettings.paths = ['[']", ":3:19", "not a valid path pattern"),
        ("use = 'run-checks'\nsettings.on = 'command'", ":3:10", "it needs `commands`"),
        ("use = 'block-skip'\nbranches = ['main', 'release/[']", ":3:21", "not a glob on branches"),
        ("use = 'block-skip'\nbranches = []", ":3:1", "would hold nowhere"),
    ] {
        let project = Project::new();
        project.write("denywins.toml", format!("[policy.p]\n{table}\n"));
        project.call("main", "Read", "a").expect("fault", &[&format!("denywins.toml{place}"), cause]);
        for (event, input) in [("Prompt", "Hello"), ("after:Write", "a")] {
            project.call("main", event, input).expect("quiet", &[cause]);
        }
    }
}
