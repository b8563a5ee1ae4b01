//! `test`, `check --tool` and `prove`, on rules from config alone.

use serde_json::json;

use crate::harness::Project;

const CONFIG: &str = r#"
[policy.no-debugging]
use = "content-rules"
settings = { paths = ["src/**/*.js"], deny = ['\bconsole\.(log|dir)\(', '^\s*debugger;?$'], ask = ['\d{3}-[A-Z]+'] }
[policy.no-ids]
use = "content-rules"
settings = { in = ["commands", "prompts"], deny = ['CUST-\d{6}'] }
[policy.network-rules]
settings = { only = ["code.example"], deny = ["10.*", "*.prod.example:22"] }
[policy.lint]
use = "run-checks"
settings.paths = ["**/*.py"]
grant.run.lint = "touch ran"
[policy.before-push]
use = "run-checks"
settings = { on = "command", commands = ["git push"] }
grant.run.tests = "touch ran"
[policy.briefing]
use = "run-checks"
settings.on = "session-start"
grant.run.history = "touch ran"
[policy.house]
use = "command-rules"
grant = { approve = true, rewrite = true }
settings = { deny = ["deploy-[a-z]? --force*", "fly:*", "CI=* rm -rf *"], approve = ["git log"], rewrite = { pip = "uv pip" } }
[policy.prefer-rg]
use = "command-rules"
mode = "warn"
settings.deny = ["grep"]
[policy.frozen]
use = "write-scope"
branches = ["release/*"]
settings.paths = []
"#;

const TESTS: &str = r#"
[[test]]
tool = "Write"
input = { file_path = "src/a.js", content = "console.log(1)\nlet a\n" }
files = { "src/a.js" = "console.log(1)\n" }
verdict = "quiet"
[[test]]
tool = "bash"
input = "git push fork"
remotes = { fork = "https://other.example/x" }
verdict = "Deny"
says = "may not reach other.example"
[[test]]
tool = "Bash"
input = "git push"
commands = { tests = false }
verdict = "deny"
[[test]]
tool = "after:Edit"
input = "src/app.py"
commands = { lint = false }
verdict = "told"
[[test]]
tool = "Edit"
input = "README.md"
branch = "release/2"
verdict = "deny"
[[test]]
name = "an agent cannot change the config"
tool = "Edit"
input = "denywins.toml"
agent = "subagent:coder"
verdict = "deny"
[[test]]
tool = "Bash"
input = "pip install x"
verdict = "rewrite"
says = "uv pip install x"
"#;

fn with_tests(tests: impl AsRef<[u8]>) -> Project {
    let project = Project::new();
    project.write("denywins.toml", CONFIG);
    project.write("denywins.test.toml", tests);
    project
}

#[test]
fn a_config_is_tested_without_trust_and_whatever_the_machine_has() {
    let project = with_tests(format!("\u{FEFF}{}", TESTS.replace('\n', "\r\n")));
    project.write("~/.config/denywins/denywins.toml", "[policy.tool-rules]\nsettings.only = []\n");
    project.sh("git switch -qc release/1");
    let before = project.sh("git status --short").stdout;
    project
        .denywins(&["test"])
        .expect(0, &["7 passed, 0 failed", "No test makes these act: briefing, no-debugging, no-ids and prefer-rg."]);
    assert_eq!(project.sh("cd docs; denywins test > /dev/null; cd ..; git status --short").stdout, before);
    project.denywins(&["log"]).expect(0, &["No entries"]);
}

#[test]
fn a_test_that_fails_has_its_place_and_what_was_said() {
    let project = with_tests(TESTS.replace("release/2", "topic").replace("reach other", "reach another"));
    let phrases = [
        "denywins.test.toml:23:1: expected deny, got pass",
        "It does not say",
        "> network-rules: The main",
        "5 passed, 2 failed",
    ];
    project.denywins(&["test"]).expect(1, &phrases);
    let report = project.denywins(&["test", "--json"]).expect(1, &[]).json();
    assert_eq!((&report["failed"], &report["cases"][4]["got"]), (&json!(2), &json!("pass")));
}

#[test]
fn tests_that_would_test_nothing_are_refused() {
    let start = "[[test]]\ntool = 'Bash'\n";
    for (tests, status, said) in [
        (format!("{start}input = 'ls'\nverdcit = 'pass'"), 2, "test.toml:4:1: unknown key `verdcit`"),
        (format!("{start}input = 'ls'\nverdict = 'block'"), 2, "`block` is not a verdict"),
        (format!("{start}verdict = 'pass'"), 2, "needs an `input`"),
        (
            format!("{start}input = 'ls'\nverdict = 'pass'\ncommands.test = false"),
            2,
            "test.toml:5:10: no policy is granted",
        ),
        (format!("{start}input = 'ls'\nverdict = 'pass'\nfiles.'../a' = ''"), 2, "not a plain path"),
        ("[[test]]\ntool = 'Wrte'\ninput = 'a'\nverdict = 'pass'".to_owned(), 2, "did you mean `Write`?"),
        ("[[tests]]".to_owned(), 2, "did you mean `test`?"),
        (String::new(), 1, "nothing was tested"),
    ] {
        with_tests(tests).denywins(&["test"]).expect(status, &[said]);
    }
    let project = with_tests(TESTS);
    project.write("denywins.toml", CONFIG.replace("(log|dir)", "(log"));
    project.denywins(&["test"]).expect(2, &["denywins.toml:4:"]);
    project.denywins(&["test", "absent.toml"]).expect(2, &["there is no absent.toml", "[[test]]"]);
}

#[test]
fn check_judges_any_call_and_runs_nothing() {
    let project = Project::with(CONFIG);
    for (arguments, status, said) in [
        (&["--tool", "Write", r#"{"file_path": "src/a.js", "content": "debugger"}"#][..], 1, "src/a.js:1"),
        (&["--tool", "webfetch", "https://other.example"], 1, "other.example (https, port 443)"),
        (&["--tool", "Prompt", "about", "CUST-123456"], 1, "held this prompt back"),
        (&["--tool", "after:Edit", "src/app.py"], 0, "if `touch ran` passes"),
        (&["--tool", "SessionStart"], 0, "(not really run)"),
        (&["--tool", "Read", "README.md"], 0, "Decision: pass"),
        (&["grep a b"], 0, "prefer-rg warns"),
        (&["--tool", "Wrte", "a"], 2, "did you mean `Write`?"),
        (&["--tool", "Write", r#"{"file_path": }"#], 2, "not valid JSON"),
    ] {
        project.denywins(&[&["check"], arguments].concat()).expect(status, &[said]);
    }
    assert!(!project.path("ran").exists());
}

#[test]
fn every_rule_is_proved_in_every_client_and_nothing_runs() {
    let project = Project::with(CONFIG);
    project.denywins(&["init", "--client", "claude,codex,cursor,gemini,copilot", "--yes"]).expect(0, &[]);
    project.trust_gemini();
    project.trust_copilot();
    let ran = project.denywins(&["prove", "--json", "--client", "claude,cursor,gemini,copilot"]);
    let report = ran.json();
    assert!(report["summary"].as_str().unwrap().starts_with("Passed") && report["complete"] == true, "{report:#}");
    let rows = report["clients"][0]["checks"].as_array().unwrap().iter().filter(|row| row["agent"]["role"] == "main");
    let rows = Vec::from_iter(
        rows.map(|row| format!("{} {}", row["guard"].as_str().unwrap(), row["result"].as_str().unwrap())),
    );
    let count = |wanted: &str| rows.iter().filter(|row| *row == wanted).count();
    let wanted = ["no-debugging blocked", "no-ids blocked", "network-rules blocked", "house blocked", "frozen blocked"];
    assert_eq!(wanted.map(count), [3, 2, 3, 3, 2], "{rows:?}");
    let wanted =
        ["lint told", "briefing told", "prefer-rg told", "before-push blocked", "house approved", "house rewritten"];
    assert_eq!(wanted.map(count), [1; 6], "{rows:?}");
    assert!(!project.path("ran").exists());
}

#[test]
fn a_rule_that_is_unproven_or_off_is_never_passed() {
    let project = Project::new();
    project.denywins(&["init", "--client", "claude", "--yes"]).expect(0, &[]);
    for (table, status, said) in [
        ("use = 'content-rules'\nsettings.deny = ['a', 'a^b']", 0, "no text could be made up"),
        ("use = 'network-rules'\nsettings = { deny = ['a.example'], except = ['*'] }", 0, "let a.example through"),
        ("use = 'command-rules'", 0, "gives no canary"),
        ("use = 'command-rules'\nsettings.approve = ['ls']", 1, "it lacks `grant.approve = true`"),
        ("use = 'run-checks'", 1, "it has nothing to run"),
    ] {
        project.configure(&format!("[policy.p]\n{table}\n"));
        let ran = project.denywins(&["prove"]).expect(status, &[said]);
        assert!(
            ran.stdout.starts_with(["Incomplete: ", "FAILED: "][status as usize]) && !ran.stdout.contains("Passed"),
            "{ran:?}"
        );
    }
}
