//! Exceptions in a config.

use serde_json::json;

use crate::harness::{Project, run_scenarios};

const TABLE: &str = "[[policy.block-destructive.exception]]\n";

#[test]
fn an_exception_frees_what_it_names_and_no_more() {
    run_scenarios("stakes/exceptions.toml");
}

#[test]
fn list_shows_them_and_doctor_names_those_that_have_ended() {
    let today = &humantime::format_rfc3339(std::time::SystemTime::now()).to_string()[..10];
    let project = Project::with(&format!(
        "{TABLE}commands = ['dropdb old']\nuntil = 2020-01-31\nreason = 'Long over.'\n\
         {TABLE}commands = ['dropdb new']\nuntil = '{today}'\nreason = \"Its last \\u001b[2Jday.\"\n"
    ));
    project.denywins(&["init", "--client", "claude", "--yes"]).expect(0, &[]);
    let list = project
        .denywins(&["list"])
        .expect(0, &["`dropdb old`", "ended 2020-01-31", "Long over.", &format!("until {today}")]);
    assert!(!list.stdout.contains('\u{1b}'));
    let policies = project.denywins(&["list", "--json"]).json()["policies"].clone();
    let exceptions = policies.as_array().unwrap().iter().flat_map(|policy| policy["exceptions"].as_array().unwrap());
    assert_eq!(Vec::from_iter(exceptions.map(|exception| &exception["ended"])), [&json!(true), &json!(false)]);
    let report = project.denywins(&["doctor"]).stdout;
    assert!(report.contains("`dropdb old` ended on 2020-01-31") && report.contains("denywins.toml:3:"), "{report}");
    assert!(!report.contains("dropdb new"), "{report}");
    project.denywins(&["check", "dropdb new"]).expect(0, &["exception"]);
}

#[test]
fn a_bad_exception_is_refused_with_its_place() {
    let project = Project::new();
    for (members, place, problem) in [
        ("commands = ['dropdb a']", ":1:", "reason"),
        ("commands = ['dropdb a']\nreason = ' '", ":3:", "reason is empty"),
        ("reason = 'x'", ":1:", "frees nothing"),
        ("reason = 'x'\ncommands = ['a', '']", ":3:18", "leading words"),
        ("reason = 'x'\npaths = ['a/[']", ":3:10", "glob"),
        ("reason = 'x'\npaths = ['a']\nuntil = 'soon'", ":4:", "not a day"),
        ("reason = 'x'\npaths = ['a']\nuntil = '2027-02-30'", ":4:", "not a day"),
        ("reason = 'x'\ncommand = ['a']", ":3:", "commands"),
    ] {
        project.write("denywins.toml", format!("{TABLE}{members}\n"));
        project.call("main", "Bash", "ls").expect("fault", &[&format!("denywins.toml{place}"), problem]);
    }
    project.write("denywins.toml", "[[policy.self-protect.exception]]\npaths = ['denywins.toml']\nreason = 'x'\n");
    project.call("main", "Write", "denywins.toml").expect("fault", &["self-protect"]);
}

#[test]
fn a_project_cannot_except_the_users_rule() {
    let project = Project::with(&format!("{TABLE}commands = ['dropdb shop']\nreason = 'x'\n"));
    project.call("main", "Bash", "dropdb shop").expect("pass", &[]);
    project.write("~/.config/denywins/denywins.toml", "[policy.block-destructive]\n");
    project.call("main", "Bash", "dropdb shop").expect("deny", &[".config/denywins/denywins.toml:1:"]);
}
