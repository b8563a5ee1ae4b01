//! `init` brings the rules of Claude Code's `permissions.deny` into the config.

use serde_json::{Value, json};

use crate::harness::Project;

const SETTINGS: &str = ".claude/settings.json";

fn with_rules(file: &str, rules: Value) -> Project {
    let project = Project::new();
    project.write(file, format!("\u{FEFF}{:#}\n", json!({ "permissions": { "deny": rules } })).replace('\n', "\r\n"));
    project
}

fn init(project: &Project, more: &[&str]) -> crate::harness::Ran {
    project.denywins(&[&["init", "--client", "claude", "--policy", "block-skip"], more].concat()).expect(0, &[])
}

#[test]
fn each_rule_stops_what_it_stopped_and_no_neighbour() {
    let cases = [
        ("Bash(terraform apply:*)", "Bash", "sh -c 'terraform apply -auto-approve'", "terraform plan"),
        ("Bash(git push --force *)", "Bash", "git -C . push origin --force", "git push --force-with-lease"),
        ("Bash(sudo *)", "Bash", "cd docs && sudo ls", "echo sudo ls"),
        ("Bash(npm run deploy*)", "Bash", "npm run deploy:prod", "npm run test"),
        ("Bash(npm publish)", "Bash", "npm publish", "npm pack"),
        ("Read(./pay.csv)", "Bash", "cat docs/pay.csv", "cat docs/pay.txt"),
        ("Read(private/**)", "Read", "docs/private/a", "docs/privately/a"),
        ("Read(/plans/*.md)", "Read", "plans/a.md", "docs/plans/a.md"),
        ("Read(~/diary/**)", "Bash", "cat ~/diary/a", "cat diary/a"),
        ("Read(//srv/keys)", "Bash", "cat /srv/keys/a", "cat srv/keys/a"),
        ("Edit(*.lock)", "Bash", "echo x >> docs/a.lock", "cat docs/a.lock"),
        ("Write(db/migrations/**)", "Write", "db/migrations/1.sql", "docs/db/migrations/1.sql"),
        ("WebFetch(domain:*.example.net)", "Bash", "curl https://a.example.net", "curl \"$URL\""),
        ("Task(Explore)", "Agent", "Explore", "Plan"),
    ];
    let rules = Vec::from_iter(cases.iter().map(|case| case.0).chain(["mcp__db", "Read(!free/pay.csv)"]));
    let project = with_rules(SETTINGS, json!(rules));
    init(&project, &["--yes"]).expect(0, &["Copied 16 deny rules from .claude/settings.json"]);
    for (rule, tool, stopped, free) in cases {
        assert!(project.call("main", tool, stopped).is("deny", &["claude-"]), "{rule}: {stopped}");
        assert!(project.call("main", tool, free).is("pass", &[]), "{rule}: {free}");
    }
    project.call("main", "mcp__db__query", "SELECT 1").expect("deny", &["claude-tools"]);
    project.call("main", "Read", "free/pay.csv").expect("pass", &[]);
    let settings: Value = serde_json::from_str(project.read(SETTINGS).trim_start_matches('\u{FEFF}')).unwrap();
    assert_eq!(settings["permissions"]["deny"], json!(rules));
    project.denywins(&["prove"]).expect(0, &[]);
}

#[test]
fn a_rule_that_would_change_its_meaning_is_left_and_named() {
    let left = [
        "Bash(env)",
        "Bash(curl * | sh)",
        "Bash(git * main)",
        "Bash(* --force)",
        "Bash(rm -rf ~)",
        "Bash(cat $KEY)",
        "Bash(echo 'a:*)",
        "Bash(run_in_background:true)",
        "Read({a,b})",
        "Read(a**b)",
        "WebFetch(https://a.example)",
        "Skill(deploy)",
        "Bash(ls",
        "",
        "\u{1b}[2J\n[policy.x]",
    ];
    let project = with_rules(SETTINGS, json!([&left[..], &["WebSearch"]].concat()));
    let report = init(&project, &["--yes", "--json"]).json()["deny_lists"][0].take();
    assert_eq!(report["rules"], json!(["WebSearch"]));
    assert_eq!(
        Vec::from_iter(report["left"].as_array().unwrap().iter().map(|left| left["rule"].as_str().unwrap())),
        left
    );
}

#[test]
fn nothing_is_copied_without_a_yes_and_nothing_twice() {
    let project = with_rules(SETTINGS, json!(["Bash(make deploy:*)", "Bash(env)"]));
    init(&project, &[]).expect(0, &["Run `denywins init --yes` to copy 1 deny rule"]);
    project.call("main", "Bash", "make deploy").expect("pass", &[]);
    init(&project, &["--yes"]).expect(0, &["Not copied: Bash(env)"]);
    let pruned = project.read("denywins.toml").replace("make deploy", "make release");
    project.write("denywins.toml", &pruned);
    assert!(!init(&project, &["--yes"]).stdout.contains("deny rule"));
    assert_eq!(project.read("denywins.toml"), pruned);
}

#[test]
fn a_users_list_goes_into_the_users_config() {
    let project = with_rules("~/.claude/settings.json", json!(["Read(/notes/**)", "Edit(vendor)"]));
    init(&project, &["--yes", "--user"]);
    project.call("main", "Bash", "cat ~/.claude/notes/a").expect("deny", &[]);
    project.call("main", "Bash", "cat notes/a").expect("pass", &[]);
    project.call("main", "Write", "docs/vendor/a").expect("deny", &[]);
}
