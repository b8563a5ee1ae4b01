//! What an entry says of where it comes from, and `log --summary`.

use serde_json::{Value, json};

use super::{JOURNAL, entries};
use crate::harness::Project;

const RULES: &str = "[policy.deploys]\nuse = 'command-rules'\nsettings.deny = ['deploy']\nsettings.ask = ['release']\n\
    [[policy.deploys.exception]]\ncommands = ['deploy staging']\nreason = 'It is rebuilt.'\n\
    [policy.searches]\nuse = 'command-rules'\nmode = 'warn'\nsettings.deny = ['grep']\n";

fn machine(user: &str, repository: &str) -> Project {
    let mut project = Project::with(RULES);
    project.set_env("USER", user);
    project.sh(&format!("git remote add origin git@code.example:team/{repository}.git"));
    project
}

/// The named members of each object of a list.
fn columns(list: &Value, members: &[&str]) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|row| Value::from_iter(members.iter().map(|member| row[member].clone())))
        .collect()
}

#[test]
fn an_entry_names_its_user_machine_repository_branch_version_and_layers() {
    let mut project = Project::with("[policy.block-skip]");
    project.write("~/.config/denywins/denywins.toml", "[policy.protect-files]");
    project.sh("git switch -qc fix/cart; git worktree add -q ../side -b side; git remote add backup /srv/backup
        git remote add origin 'https://dev:hunter2@Code.Example/team/site.git?token=hunter2'");
    project.call("main", "Bash", "ls");
    project.set_env("USER", "ada");
    let mut in_worktree = Project::payload("main", "Bash", "ls");
    in_worktree["cwd"] = "/home/dev/side/src".into();
    project.send(&in_worktree);
    project.feed(&["hook"], b"not json");
    project.sh("denywins pause 1m; git switch -q --detach; git remote remove origin; git remote remove backup");
    project.call("main", "Bash", "pwd");

    let (all, site) = (Value::from(entries(&project)), "code.example/team/site");
    let [account, machine] = ["id -un", "uname -n"].map(|line| project.sh(line).stdout.trim().to_owned());
    let expected = [(&*account, Some(site), Some("fix/cart")), ("ada", Some(site), Some("side"))];
    let expected = expected.into_iter().chain([("ada", Some(site), Some("fix/cart")); 2]).chain([("ada", None, None)]);
    let expected = expected
        .map(|(user, repository, branch)| json!([user, machine, repository, branch, env!("CARGO_PKG_VERSION")]));
    assert_eq!(columns(&all, &["user", "machine", "repository", "branch", "denywins"]), Value::from_iter(expected));
    assert_eq!(columns(&all[0]["policies"], &["layer"]), json!([["user"], ["project"], ["built-in"]]));
    assert!(!project.read(JOURNAL).contains("hunter2"));
}

#[test]
fn a_summary_counts_what_is_stopped_for_whom_and_what_was_let_through() {
    let (ada, bo) = (machine("ada", "site"), machine("bo", "shop"));
    for (caller, line) in [
        ("main", "ls"),
        ("main", "deploy staging"),
        ("main", "grep x y"),
        ("main", "release"),
        ("subagent:qa", "deploy"),
    ] {
        ada.call(caller, "Bash", line);
    }
    for line in ["deploy", "deploy", "deploy now"] {
        bo.call("main", "Bash", line).expect("deny", &[]);
    }
    bo.sh("denywins allow last --yes");
    bo.call("main", "Bash", "deploy now").expect("pass", &[]);
    bo.sh("denywins pause 1m --policy deploys");
    bo.call("main", "Bash", "deploy").expect("pass", &[]);
    bo.write("denywins.toml", "[mistake]");
    bo.call("main", "Bash", "ls").expect("fault", &[]);
    ada.sh(&format!(
        "mkdir -p ~/fleet/bo; cp {JOURNAL} ~/fleet/ada.jsonl; gzip < {} > ~/fleet/bo/journal.jsonl.1.gz",
        bo.path(JOURNAL).display()
    ));

    let summary = ada.sh("denywins log --summary --from ~/fleet --json").json();
    assert_eq!(json!([summary["entries"], summary["calls"], summary["stopped"]]), json!([13, 11, 6]));
    assert_eq!(summary["verdicts"], json!({ "ask": 1, "deny": 5, "pass": 5 }));
    let fates = ["name", "layer", "stopped", "denied", "asked", "failed", "warned", "allowed", "excepted", "paused"];
    assert_eq!(
        columns(&summary["policies"], &fates),
        json!([
            ["deploys", "project", 5, 4, 1, 0, 0, 1, 1, 1],
            ["(none)", null, 1, 0, 0, 1, 0, 0, 0, 0],
            ["searches", "project", 0, 0, 0, 0, 1, 0, 0, 0]
        ])
    );
    assert_eq!(columns(&summary["policies"][0]["users"], &["name", "stopped"]), json!([["bo", 3], ["ada", 2]]));
    let most = json!({ "policy": "deploys", "baseline": null, "cause": "The main agent may not run `deploy` (`deploy`).", "stopped": 2 });
    assert_eq!(summary["causes"][0], most);
    assert!(summary["causes"][1]["cause"].as_str().unwrap().starts_with("unknown key `mistake`"), "{summary:#}");
    let group = |name: &str| columns(&summary[name], &["name", "stopped", "decisions"]);
    assert_eq!(group("agents"), json!([["main", 5, 10], ["subagent:qa", 1, 1]]));
    assert_eq!(group("repositories"), json!([["code.example/team/shop", 4, 6], ["code.example/team/site", 2, 5]]));
    let lifted = json!([{ "name": "deploys", "layer": "project", "baseline": null }]);
    assert_eq!(
        columns(&summary["acts"], &["event", "user", "policies"]),
        json!([["allow", "bo", lifted], ["pause", "bo", lifted]])
    );

    let shown = [
        "13 entries",
        "Stopped: 6",
        "main (4), bo (3), code.example/team/shop (3)",
        "1 allowance and 1 pause",
        "pause deploys for 1m",
    ];
    ada.sh("denywins log --summary --from ~/fleet").expect(0, &shown);
    ada.sh("denywins log --summary --from ~/fleet -n 1").expect(0, &["and 2 more"]);
    for (options, count) in [
        ("", 5),
        ("--from ~/fleet --user BO --verdict deny", 4),
        ("--from ~/fleet --repository '*/site'", 5),
        ("--machine elsewhere", 0),
    ] {
        assert_eq!(ada.sh(&format!("denywins log --summary --json {options}")).json()["entries"], count, "{options}");
    }
    let listed = ada.sh("denywins log --from ~/fleet --verdict deny -n 2").expect(0, &["bo@", "newest 2"]).stdout;
    assert!(listed.lines().next().unwrap().contains("deploy now") && listed.lines().count() == 2, "{listed}");
    ada.sh(&format!("denywins log {} --from ~/fleet", &listed[..8]))
        .expect(0, &["code.example/team/shop", "deploys says"]);
    ada.denywins(&["log", "--summary", "fleet.jsonl"]).expect(2, &["--from fleet.jsonl"]);
}

#[test]
fn collected_journals_may_be_old_repeated_damaged_or_hostile() {
    let project = machine("ada\u{1b}[2J", "site");
    project.call("main", "Bash", "deploy");
    let (line, old) = (project.read(JOURNAL), include_str!("../released/0.1.0/journal.jsonl"));
    // Enough for several blocks, and so for every thread.
    let id = entries(&project)[0]["id"].as_str().unwrap().to_owned();
    let many: String = (0..5000).map(|number| line.replace(&id, &format!("{number:010x}"))).collect();
    project.write("a.jsonl", format!("\u{FEFF}{}\r\n{{\"version\":9}}\n{}", many.replace('\n', "\r\n"), &line[..40]));
    let rezoned = line.replacen("Z\"", "+05:30\"", 1);
    project.write("b.jsonl", format!("{old}{many}{rezoned}{}", line.trim_end()));
    let ran = project
        .sh("denywins log --summary --json --from a.jsonl - < b.jsonl")
        .expect(0, &["2 damaged", "5000 repeated"]);
    let (summary, old_count) = (ran.json(), old.lines().count());
    assert_eq!(summary["skipped_lines"], json!({ "damaged": 2, "newer": 1, "repeated": 5000 }));
    assert_eq!(
        columns(&summary["versions"], &["name", "decisions"]),
        json!([[env!("CARGO_PKG_VERSION"), 5001], ["unknown", old_count]])
    );
    assert_eq!(summary["policies"][0]["denied"], 5001);
    for line in ["denywins log --summary --from b.jsonl", "denywins log --from b.jsonl", "denywins log last"] {
        assert!(!project.sh(line).expect(0, &["ada"]).stdout.contains('\x1b'));
    }

    project.write("long.jsonl", vec![b'x'; 17 << 20]);
    project.write("bad.jsonl.gz", "plain");
    for (path, phrase) in [
        ("gone.jsonl", "cannot read gone.jsonl"),
        ("src", "holds no .jsonl file"),
        ("long.jsonl", "more than 16 MiB"),
        ("bad.jsonl.gz", "cannot read"),
    ] {
        project.denywins(&["log", "--summary", "--from", path]).expect(2, &[phrase]);
    }
}
