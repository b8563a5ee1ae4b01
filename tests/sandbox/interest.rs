//! The calls for which a policy is loaded. The guest here denies every call that it sees.

use std::fs;

use denywins::client;
use denywins::component::{BUNDLED, Component};
use denywins::config::Config;
use denywins::decision::Verdict;
use denywins::judge::{Judge, Runs, Standing};
use denywins::sandbox::Sandbox;
use denywins::storage;
use serde_json::{Map, Value, json};

use super::guest::Guest;
use super::{Arena, assert_contained};
use crate::harness::{Project, cases};

#[track_caller]
fn assert_sees(effects: Value, calls: &[(bool, &str, &str)]) {
    let arena = Arena::new(&Guest::denying("Seen.").declaring("effects", effects).build());
    arena.0.sh("mkdir vault; touch vault/key; ln -s vault/key shortcut; ln -s docs linked");
    for (is_seen, tool, input) in calls {
        assert_eq!(arena.call(tool, *input).text.contains("Seen."), *is_seen, "{tool} {input}");
    }
}

#[test]
fn a_pattern_leaves_out_only_plain_accesses_elsewhere() {
    assert_sees(
        json!(["read:vault", "write:vault", "write:linked/*.md", "write:!vault/key", "write:@denywins"]),
        &[
            (true, "Read", "vault/key"),
            (true, "Read", "shortcut"),
            (true, "Read", "VAULT/Key"),
            (true, "Write", "vault/key"),
            (true, "Write", "docs/new.md"),
            (true, "Write", ".claude/worktrees/other/vault/key"),
            (true, "Write", "denywins.lock"),
            (true, "Write", "../.cache/denywins/x"),
            (true, "Grep", "docs"),
            (true, "Bash", "cat \"$(pick)\""),
            (true, "Bash", "chmod 600 README.md"),
            (true, "Bash", "cp README.md notes.txt"),
            (true, "Bash", "for n in 1 2 3 4 5 6 7 8 9; do echo > $n.txt; done"),
            (false, "Read", "README.md"),
            (false, "Read", "docs/new.md"),
            (false, "Write", "docs/new.txt"),
            (false, "Bash", "grep x README.md >> notes.txt"),
            (false, "Bash", "ls -R vault"),
            (false, "Bash", "rm vault/key"),
        ],
    );
}

#[test]
fn texts_leave_out_only_commands_that_cannot_hold_one() {
    assert_sees(
        json!(["command:git/push/reset", "command:py*/manage.py"]),
        &[
            (true, "Bash", "sudo git -C docs push"),
            (true, "Bash", "git RESET"),
            (true, "Bash", "git \"$(pick)\""),
            (true, "Bash", "python3.12 app/manage.py flush"),
            (true, "Bash", &format!("git log {}", "x ".repeat(2000))),
            (false, "Bash", "git status && echo push"),
            (false, "Bash", "python3 -m pytest"),
        ],
    );
}

#[test]
fn patterns_that_are_costly_to_match_load_the_policy_instead() {
    assert_sees(json!([format!("read:{}{}", "{a,b}".repeat(8), "?".repeat(100))]), &[(true, "Read", "README.md")]);
}

#[test]
fn effects_that_the_host_cannot_follow_are_refused() {
    let declaring = |effects| Guest::new().declaring("effects", effects).build();
    assert_contained(&declaring(json!(["checkout:src"])), "it wants `checkout:src`");
    assert_contained(&declaring(json!(["write:"])), "is not a valid path pattern");
    assert_contained(&declaring(json!(vec!["command:git"; 1000])), "its effects are longer");
}

#[test]
fn a_bundled_policy_would_pass_each_call_that_it_is_not_loaded_for() {
    let project = Project::with(
        "[policy]
         src-write-guard = {}
         readonly-sql = {}
         block-destructive = {}
         block-skip = {}
         protect-files.settings = { no-read = ['docs'], no-write = ['tests/*.py'] }
         command-rules.settings.deny = ['git push', 'rm -rf', 'pip install', 'deploy.sh']",
    );
    let site = project.site();
    let (config, sandbox) = (Config::load(&site).unwrap(), Sandbox::new(Some(&project.path("~/.cache/denywins"))));
    let judge = Judge::new(&site, &config, &sandbox, Runs::NONE);
    let mut left_out = 0;
    for file in ["block-destructive", "block-skip", "command-rules", "protect-files", "self-protect"] {
        let text = fs::read_to_string(cases(&format!("guards/{file}.toml"))).unwrap();
        let scenarios = toml::from_str::<Value>(&text).unwrap()["scenario"].take();
        for call in scenarios.as_array().unwrap().iter().flat_map(|scenario| scenario["calls"].as_array().unwrap()) {
            let payload = Project::payload("main", call[2].as_str().unwrap(), call[3].clone());
            let mut payload = serde_json::from_str(&project.localise(&payload.to_string())).unwrap();
            let judgement = judge.judge(client::Client::of_payload(&payload, None).event(&mut payload, None).unwrap());
            let reports = judge.guards.iter().zip(&judgement.reports);
            for (guard, report) in reports.filter(|(_, report)| report.standing == Standing::Uninterested) {
                let ready = guard.ready.as_ref().unwrap();
                let answer =
                    sandbox.judge(&ready.policy, &ready.settings, judgement.facts.clone(), ready.context.clone());
                assert_eq!(answer.unwrap().verdict, Verdict::Pass, "{} on {call}", report.policy);
                left_out += 1;
            }
        }
    }
    assert!(left_out > 1000, "{left_out}");
}

#[test]
fn shipped_summaries_are_what_the_components_say() {
    let project = Project::new();
    let sandbox = Sandbox::new(Some(&project.path("~/.cache/denywins")));
    for bundled in BUNDLED {
        let component = Component::bundled(bundled.name).unwrap();
        let policy = sandbox.load(&component).unwrap();
        let said = sandbox.validate(&policy, &Map::new()).ok();
        let said = said.map(|narrowed| json!({ "summary": policy.summary, "narrowed_effects": narrowed }));
        let shipped = component.shipped_summary().map(|json| serde_json::from_str(json).unwrap());
        assert_eq!(shipped, said, "{}: run `cargo xtask components`", bundled.name);
    }
}

#[test]
fn a_guarded_folder_may_have_the_name_of_a_place() {
    for folder in ["@secrets", "@denywins", "@remotes"] {
        let project = Project::with(&format!("[policy.src-write-guard]\nsettings.paths = ['{folder}']\n"));
        project.call("main", "Write", format!("{folder}/a.py")).expect("deny", &["src-write-guard denied"]);
        project.call("main", "Write", "src/a.py").expect("pass", &[]);
    }
}

#[test]
fn settings_are_checked_once_and_then_decide_what_a_policy_is_loaded_for() {
    let project = Project::with_cold_cache();
    project.configure("[policy.src-write-guard]\n[policy.docs]\nuse = 'src-write-guard'\nsettings.paths = ['docs']\n");
    let stamps = || Vec::from_iter(project.cached("").iter().map(|file| storage::stamp(&file.metadata().unwrap())));
    project.call("main", "Bash", "ls").expect("pass", &[]);
    let first = stamps();
    assert!(!first.is_empty());
    project.call("main", "Write", "docs/a.md").expect("deny", &["docs denied"]);
    project.call("main", "Write", "src/a.py").expect("deny", &["src-write-guard denied"]);
    project.call("main", "Write", "notes.md").expect("pass", &[]);
    assert_eq!(stamps(), first);
}

#[test]
fn a_first_call_compiles_only_the_policies_that_it_concerns() {
    let project = Project::with_cold_cache();
    project.configure("[policy.src-write-guard]\n[policy.readonly-sql]\n");
    let compiled = || project.cached(".code").len();
    project.call("main", "Bash", "ls").expect("pass", &[]);
    project.call("main", "Write", "notes.md").expect("pass", &[]);
    assert_eq!(compiled(), 0);
    for _ in 0..2 {
        project.call("main", "Write", "src/app.py").expect("deny", &["src-write-guard denied"]);
        assert_eq!(compiled(), 1);
    }
    project.configure("[policy.src-write-guard]\nsettings.writer = []\n");
    project.call("main", "Bash", "ls").expect("fault", &["has no setting `writer`"]);
}
