//! run-checks, with commands that really run.

use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::harness::{BINARY, Project};
use crate::unseen::shell::{AS_IT_IS, Shell};

const LIST: &str = "[policy.run-checks]\ngrant.run.list = 'pwd; printf \"<%s>\" \"$@\"; false'\n";
const BEFORE_PUSH: &str = "[policy.run-checks]\nsettings.on = 'command'\nsettings.commands = ['git push']\n";

#[test]
fn names_are_arguments_and_never_shell_text_or_options() {
    let project = Project::with(LIST);
    for (name, given) in
        [("a b.py", "a b.py"), ("$(touch x);'.py", "./$(touch x);'.py"), ("--fix", "./--fix"), ("@a", "./@a")]
    {
        project.write(name, "");
        project.call("main", "after:Write", name).expect("told", &[&format!("\n<{given}>\nThe edit was made")]);
    }
    assert!(!project.path("x").exists());
}

#[test]
fn it_gets_the_files_that_the_call_has_changed_and_no_others() {
    let project = Project::with(LIST);
    project.sh("git worktree add -q -b topic ../beside; ln -s ~/outside link");
    let shell = Shell::unprepared(&project, AS_IT_IS);
    for (line, told) in [
        ("grep -rl hello src | xargs sed -i s/hello/hi/", "\n<src/app.py><src/lib/helpers.py><src/main.rs>\n"),
        ("echo > a; echo >> a; cp a b; mv b docs/c; echo > gone; rm gone", "<a><docs/c>\n"),
        ("echo > a; exit 3", "<a>\n"),
        ("echo > ../beside/a", "beside\n<a>\n"),
    ] {
        let (_, reply) = shell.call("main", line);
        assert!(reply.text.contains(told), "{line}: {reply:?}");
    }
    for line in [
        "cat README.md",
        "echo > build/log; echo > ~/outside; echo > link",
        "chmod +x a; mkdir new; rm a",
        "git stash -q",
    ] {
        shell.works("main", line);
    }
    let mut failed = Project::payload("main", "after:Edit", "README.md");
    (failed["hook_event_name"], failed["error"]) = ("PostToolUseFailure".into(), "No match".into());
    project.send(&failed).expect("quiet", &[]);
}

#[test]
fn a_formatter_runs_before_the_linter_that_follows_it_by_name() {
    let project = Project::with(
        "[policy.run-checks]\ngrant.run.a-format = 'sed -i s/TODO/DONE/ \"$@\"'\ngrant.run.b-lint = '! grep TODO \"$@\"'\n",
    );
    project.call("main", "after:Edit", "src/app.py").expect("quiet", &[]);
    assert!(project.read("src/app.py").contains("DONE"));
}

#[test]
fn a_command_waits_for_the_checks_of_its_own_checkout() {
    let project = Project::with(&format!("{BEFORE_PUSH}grant.run.tests = 'echo made-up failure; test -e green'\n"));
    project.sh("git worktree add -q -b topic ../beside; touch ../beside/green; git init -q ~/other");
    let call = |line| project.call("main", "Bash", line);
    call("git add -A && git commit -m x && git push 2>&1 | tee push.log")
        .expect("deny", &["must wait", "\nmade-up failure\n"]);
    assert!(!project.read("~/.local/state/denywins/journal.jsonl").contains("\\nmade-up failure"));
    for line in ["git -C ../beside push", "cd ~/other && git push", "git commit -m 'git push'"] {
        call(line).expect("quiet", &[]);
    }
    project.write("green", "");
    call("git pull --rebase && git push > push.log").expect("quiet", &[]);
    call("rm green && git commit -am x && git push").expect("deny", &["would miss this call's change to green"]);
}

#[test]
fn nothing_runs_without_trust_and_the_user_is_told() {
    let project = Project::new();
    project.write("denywins.toml", "[policy.run-checks]\ngrant.run.mark = 'touch ran'\n");
    project.call("main", "after:Edit", "README.md").expect("quiet", &["No check is run", "`denywins trust`"]);
    assert!(!project.path("ran").exists());
}

#[test]
fn a_briefing_has_no_secret_and_tells_of_a_failure() {
    let runs = "grant.run = { env = 'cat .env', idle = 'true', news = 'echo offline; false' }";
    let project = Project::with(&format!("[policy.run-checks]\nsettings.on = 'session-start'\n{runs}\n"));
    project.write(".env", "API_KEY=made-up-value-1\n");
    let reply = project
        .call("main", "SessionStart", "")
        .expect("told", &["API_KEY=[masked:API_KEY]", "offline", "`news` failed"]);
    assert!(!reply.text.contains("`true`"), "{reply:?}");
}

const HANGS: &str = "sleep 300 & echo $! > child; echo started; wait";

fn has_ended(project: &Project) -> bool {
    let state = || std::fs::read_to_string(format!("/proc/{}/stat", project.read("child").trim()));
    (0..200).any(|_| state().map_or(true, |state| state.contains(") Z ")) || pause())
}

fn pause() -> bool {
    std::thread::sleep(Duration::from_millis(50));
    false
}

#[test]
fn a_check_that_hangs_is_ended_with_its_children() {
    let project = Project::with(&format!("{BEFORE_PUSH}grant.run.tests = {{ command = '{HANGS}', timeout = '1s' }}\n"));
    project.call("main", "Bash", "git push").expect("deny", &["timed out", "\nstarted"]);
    assert!(has_ended(&project));

    // The user interrupts, and the client ends the hook.
    project.configure(&format!("{BEFORE_PUSH}grant.run.tests = '{HANGS}'\n"));
    project.sh("rm child");
    project.write("~/payload", project.localise(&Project::payload("main", "Bash", "git push").to_string()));
    let payload = std::fs::File::open(project.path("~/payload")).unwrap();
    let hook = project.command(BINARY).arg("hook").stdin(payload).stdout(Stdio::piped()).spawn().unwrap();
    assert!((0..600).any(|_| project.path("child").metadata().is_ok_and(|file| file.len() > 0) || pause()));
    project.sh(&format!("kill {}", hook.id()));
    assert_eq!(hook.wait_with_output().unwrap().status.code(), None);
    assert!(has_ended(&project));
}

#[test]
fn the_registered_timeouts_outlast_the_commands() {
    let project = Project::with(&format!("{BEFORE_PUSH}grant.run.tests = {{ command = '{HANGS}', timeout = '1h' }}\n"));
    project.denywins(&["init", "--client", "claude", "--yes"]).expect(0, &[]);
    let mut settings: serde_json::Value = serde_json::from_str(&project.read(".claude/settings.json")).unwrap();
    for event in ["PreToolUse", "PostToolUse", "PostToolUseFailure", "SessionStart"] {
        assert!(settings["hooks"][event][0]["hooks"][0]["timeout"].as_u64() > Some(3600), "{event}");
    }
    assert!(!project.denywins(&["doctor"]).stdout.contains("timeout"));

    // With a shorter one, the hook answers before the client gives up on it.
    settings["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"] = json!(4);
    project.write(".claude/settings.json", settings.to_string());
    project.call("main", "Bash", "git push").expect("deny", &["timed out", "left it 2 s", "`denywins init`"]);
    project.denywins(&["doctor"]).expect(0, &["timeout ends before those of run-checks's commands"]);
}

#[test]
#[ignore = "outlasts the hook's deadline of 20 seconds"]
fn the_hooks_deadline_waits_for_a_check() {
    let project = Project::with(&format!("{BEFORE_PUSH}grant.run.tests = 'sleep 22'\n"));
    project.call("main", "Bash", "git push").expect("quiet", &[]);
}

#[test]
fn a_call_that_is_denied_anyway_runs_no_check() {
    let project =
        Project::with(&format!("{BEFORE_PUSH}grant.run.tests = 'touch ran'\n[policy.z]\nuse = 'block-destructive'\n"));
    project.call("main", "Bash", "git push --force origin main").expect("deny", &["z denied"]);
    assert!(!project.path("ran").exists());
    project.call("main", "Bash", "git push").expect("quiet", &[]);
    assert!(project.path("ran").exists());
}
