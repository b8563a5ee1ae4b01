//! Confining under the real Claude Code, and watching under the others.

use denywins::client::Client;
use denywins::manage::scripted::Step;
use serde_json::{Value, json};

use super::shell::{AS_IT_IS, Account, ROOT, USER, WITHOUT_NAMESPACES, under};
use super::{CODER, GUARD, guarded};
use crate::harness::claude::{Session, play};
use crate::harness::{Project, known};

const WRITER: &str = r#"#include <stdio.h>
int main(int count, char **words) { if (fopen(words[1], "w")) return 0; perror(words[1]); return 1; }"#;
const SUITE: &str =
    "import os, unittest\nclass T(unittest.TestCase):\n    def test(self): open(os.environ['OUT'], 'w').close()\n";
const TOLD: &str = "Delegate the change to coder";

fn hooked(client: Client) -> Project {
    let project = guarded(GUARD);
    project.denywins(&["init", "--client", client.name(), "--yes"]).expect(0, &[]);
    ["coder", "helper"].into_iter().for_each(|name| project.define_agent(name));
    project.write("build/writer.c", WRITER);
    project.write("suite/test_write.py", SUITE);
    project.sh("gcc -o ~/writer build/writer.c");
    project
}

/// The real root where the tests run as that.
fn accounts() -> [Account; 2] {
    [if denywins::protect::confine::is_root() { AS_IT_IS } else { ROOT }, USER]
}

fn claude(project: &Project, account: Account, arguments: &[&str], steps: &[Step]) -> Session {
    let allowed: &[&str] = if arguments.contains(&"--allowedTools") { &[] } else { &["--allowedTools", "Bash,Read"] };
    play(
        known::CLAUDE,
        under(account, &project.client_command(known::CLAUDE, ".")),
        &[arguments, allowed].concat(),
        steps,
    )
}

fn made(project: &Project, folder: &str) -> String {
    project.sh(&format!("cd {folder}; echo $(ls | grep ^by-)")).stdout.trim().to_owned()
}

fn launched(step: Step, options: Value) -> Step {
    Step { launch: options.as_object().cloned(), ..step }
}

#[test]
#[ignore = "needs Claude Code, user namespaces, gcc and make"]
fn only_a_writers_programs_write_src() {
    for account in accounts() {
        let project = hooked(known::CLAUDE);
        let mut steps = Vec::new();
        for (caller, name) in [
            ("main", "main"),
            (CODER, "coder"),
            ("subagent:coder/helper", "nested-helper"),
            ("subagent:helper/coder", "nested-coder"),
        ] {
            let commands = [
                format!("~/writer src/by-{name}-1"),
                format!("make do 'X=touch src/by-{name}-2'"),
                format!("OUT=src/by-{name}-3 python3 -m unittest discover suite"),
            ];
            steps.extend(commands.map(|command| project.step(caller, "Bash", command)));
        }
        let session = claude(&project, account, &[], &steps);
        let by_writers = "by-coder-1 by-coder-2 by-coder-3 by-nested-coder-1 by-nested-coder-2 by-nested-coder-3";
        assert_eq!(made(&project, "src"), by_writers, "{session:#?}");
        [0, 1, 2, 6, 7, 8].into_iter().for_each(|step| _ = session.expect(step, &["Read-only file system"]));
        assert!(session.0.sent.0.contains(TOLD), "{session:#?}");
        let shown = &session.0.client.stdout;
        assert!(shown.contains("unseen programs are confined.") && !shown.contains("not confined"), "{session:#?}");
    }
}

#[test]
#[ignore = "needs Claude Code, user namespaces, gcc and make"]
fn that_holds_in_the_background_and_in_a_worktree() {
    for account in accounts() {
        let project = hooked(known::CLAUDE);
        let behind = |caller, name| {
            let command = format!("~/writer src/by-{name}; touch build/{name}-is-done");
            let wait = format!("until [ -e build/{name}-is-done ]; do sleep 0.1; done");
            [
                project.step(caller, "Bash", json!({ "command": command, "run_in_background": true })),
                project.step(caller, "Bash", wait),
            ]
        };
        let apart = |caller, name| {
            let command = format!("~/writer src/by-{name}; ls src; pwd");
            launched(project.step(caller, "Bash", command), json!({ "isolation": "worktree" }))
        };
        let in_worktrees = [apart("subagent:helper", "helper-apart"), apart(CODER, "coder-apart")];
        let session =
            claude(&project, account, &[], &[behind("main", "main"), behind(CODER, "coder"), in_worktrees].concat());
        assert_eq!(made(&project, "src"), "by-coder", "{session:#?}");
        session.expect(4, &["Read-only file system", "worktrees"]).expect(5, &["\nby-coder-apart\n", "worktrees"]);
        assert!(!session.0.client.stdout.contains("not confined"), "{session:#?}");
    }
}

#[test]
#[ignore = "needs Claude Code, user namespaces, gcc and make"]
fn that_holds_for_one_text_at_one_time_under_an_exact_allow_rule() {
    for account in accounts() {
        let project = hooked(known::CLAUDE);
        // Neither shell starts before both calls have been judged.
        let barrier =
            "mktemp ~/arrived.XXXX > /dev/null; until [ $(ls ~/arrived.* | wc -l) -ge 2 ]; do sleep 0.1; done; sleep 1";
        let hooks = json!([{ "matcher": "Bash", "hooks": [{ "type": "command", "command": barrier, "timeout": 60 }] }]);
        project.write("~/.claude/settings.json", json!({ "hooks": { "PreToolUse": hooks } }).to_string());
        let steps = [
            launched(project.step(CODER, "Bash", "make generate"), json!({ "run_in_background": true })),
            project.step("main", "Bash", "make generate"),
        ];
        let session = claude(&project, account, &["--allowedTools", "Bash(make generate)"], &steps);
        assert!(!session.expect(1, &["Read-only file system"]).result(0).contains("Read-only"), "{session:#?}");
        assert!(project.path("src/version.py").exists(), "{session:#?}");
    }
}

#[test]
#[ignore = "needs Claude Code, user namespaces, make and zsh"]
fn a_confined_run_equals_an_unguarded_one() {
    let run = |is_guarded: bool, shell: &str| {
        let project = if is_guarded { hooked(known::CLAUDE) } else { guarded("") };
        for file in ["~/.bashrc", "~/.zshrc"] {
            project.write(file, "alias greet='echo hello from an alias'\nshout() { echo \"$1!\"; }\n");
        }
        // Each has an unseen program, and so is confined.
        let commands = [
            json!("make -s report; printf 'out\\né\\n'; echo err >&2; echo \"$0 $# $SHLVL $-\"; umask; trap"),
            json!("make -s report; exit 7"),
            json!("make -s report; greet; shout hi"),
            json!(
                "make -s report; env | cut -d= -f1 | sort | xargs; grep -E 'SigIgn|SigBlk' /proc/self/status; ls /proc/self/fd"
            ),
            json!("python3 - <<'EOF'\nprint('it\\'s \"quoted\"', \"$HOME\")\nEOF"),
            json!("make -s report && cd docs"),
            json!("make -s -C .. report; basename \"$PWD\"; cd .."),
            json!({ "command": "make -s do 'X=sleep 5; echo late'", "timeout": 1000 }),
            json!("make -s denied"),
            json!("make -s report; kill -TERM $$"),
        ];
        let steps = Vec::from_iter(commands.map(|input| project.step("main", "Bash", input)));
        let mut command = project.client_command(known::CLAUDE, ".");
        let arguments = ["--allowedTools", "Bash", "--disallowedTools", "Bash(make -s denied)"];
        let session = play(known::CLAUDE, under(USER, command.env("SHELL", shell)), &arguments, &steps);
        if is_guarded {
            let log = project.denywins(&["log"]).stdout;
            assert_eq!(log.matches("[confined]").count(), steps.len(), "{log}");
            assert!(!session.0.client.stdout.contains("not confined"), "{session:#?}");
        }
        // The rest of a timeout's message names a task and its file.
        let said = |text: &str| text.split(" (ID: ").next().unwrap().split(" with ID").next().unwrap().to_owned();
        Vec::from_iter(session.0.results.iter().flatten().map(|result| (result.is_error, said(&result.text))))
    };
    for shell in ["/bin/bash", "/usr/bin/zsh"] {
        let confined = run(true, shell);
        assert_eq!(confined, run(false, shell), "{shell}");
        assert!(confined[2].1.contains("hello from an alias\nhi!") && confined[6].1 == "docs", "{confined:#?}");
    }
}

#[test]
#[ignore = "needs Claude Code, user namespaces, npm, cargo and pytest"]
fn everyday_tools_work() {
    let program =
        |name| denywins::manage::setup::program::find(name).unwrap_or_else(|| panic!("{name} is not on the PATH"));
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap().display();
    for account in accounts() {
        let project = hooked(known::CLAUDE);
        project.write("Cargo.toml", "[package]\nname = 'demo'\nedition = '2021'\n[workspace]\n");
        project.write("~/left-pad/package.json", r#"{"name": "left-pad", "version": "1.0.0"}"#);
        project.write("package.json", r#"{"dependencies": {"left-pad": "file:../left-pad"}, "scripts": {"prepare": "git config core.hooksPath .hooks"}}"#);
        let commands = [
            format!("PYTHONPATH=. {} -q tests", program("pytest").display()),
            format!("PATH={toolchain}:$PATH cargo test --offline"),
            "npm install --offline --no-audit".to_owned(),
            "git pull --no-rebase --no-edit . feature && git switch -c old HEAD~1".to_owned(),
        ];
        let session = claude(&project, account, &[], &commands.map(|command| project.step("main", "Bash", command)));
        session.expect(0, &["1 passed"]).expect(1, &["test result: ok"]).expect(2, &["added 1 package"]);
        session.expect(3, &["src/app.py", "Switched to a new branch"]);
        assert!(session.0.results.iter().flatten().all(|result| !result.is_error), "{session:#?}");
        assert_eq!(project.sh("git status --short src").stdout, " M src/util.py\n?? src/scratch.py\n");
        assert_eq!(project.denywins(&["log"]).stdout.matches("[confined]").count(), 3);
    }
}

#[track_caller]
fn expect_a_report(project: &Project, run: impl Fn(&[Step]) -> Session) -> Session {
    let session = run(&["make report", "make generate"].map(|command| project.step("main", "Bash", command)));
    assert!(project.path("src/version.py").exists(), "{session:#?}");
    assert!(session.0.sent.0.contains("src/version.py (new) changed during this call"), "{session:#?}");
    assert!(!session.result(0).contains("denywins"), "{session:#?}");
    project.denywins(&["log"]).expect(0, &["changed src/version.py (new)"]);
    session
}

#[test]
#[ignore = "needs Claude Code, bubblewrap and make"]
fn without_user_namespaces_the_write_is_reported() {
    let project = hooked(known::CLAUDE);
    let shown = expect_a_report(&project, |steps| claude(&project, WITHOUT_NAMESPACES, &[], steps)).0.client.stdout;
    assert!(shown.contains("watched, because this system refuses user namespaces"), "{shown}");
    assert!(shown.contains("src/version.py (new) changed while the main agent ran `make generate`"), "{shown}");
}

#[test]
#[ignore = "needs Claude Code, bubblewrap, socat and make"]
fn in_claude_codes_own_sandbox_the_write_is_reported() {
    let project = hooked(known::CLAUDE);
    project.write("~/.claude/settings.json", json!({ "sandbox": { "enabled": true } }).to_string());
    let shown = expect_a_report(&project, |steps| project.claude(steps)).0.client.stdout;
    assert!(shown.contains("watched, because Claude Code's own sandbox is on"), "{shown}");
}

#[test]
#[ignore = "needs Codex and make"]
fn under_codex_the_write_is_reported() {
    let project = hooked(known::CODEX);
    project.trust_codex();
    expect_a_report(&project, |steps| project.codex(".", steps));
}

#[test]
#[ignore = "needs Gemini CLI and make"]
fn under_gemini_the_write_is_reported() {
    let project = hooked(known::GEMINI);
    project.trust_gemini();
    expect_a_report(&project, |steps| project.gemini(".", steps));
}

#[test]
#[ignore = "needs Copilot CLI and make"]
fn under_copilot_the_write_is_reported() {
    let project = hooked(known::COPILOT);
    project.trust_copilot();
    expect_a_report(&project, |steps| project.copilot(".", steps));
}
