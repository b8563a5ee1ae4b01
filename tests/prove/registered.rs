use super::{GUARD, hooked, register, results};
use crate::harness::{BINARY, Project, Ran};

const EVERY_POLICY: &str = r#"
[policy.src-write-guard]
[policy.block-destructive]
[policy.block-skip]
[policy.protect-files]
settings = { no-read = ["private"], no-write = ["vendor"], no-delete = ["docs"] }
[policy.write-scope]
settings.paths = ["docs", "src", "*.js", "node_modules"]
[policy.tool-rules]
settings.deny = ["WebFetch"]
[policy.command-rules]
settings.deny = ["npm publish"]
"#;

fn prove(project: &Project) -> Ran {
    project.denywins(&["prove", "--json"])
}

#[track_caller]
fn expect_failure(project: &Project, phrases: &[&str]) {
    let ran = project.denywins(&["prove"]).expect(1, phrases);
    assert!(ran.stdout.starts_with("FAILED: "), "{ran:?}");
}

/// Leaves the records that a client keeps once a person has trusted the project and its hooks.
fn trust(project: &Project, client: &str) {
    let root = project.root.display();
    match client {
        "codex" => {
            let hook =
                |event| format!("[hooks.state.'{root}/.codex/hooks.json:{event}:0:0']\ntrusted_hash = 'sha256:0'\n");
            let hooks = ["pre_tool_use", "stop", "subagent_stop", "session_start"].map(hook).concat();
            project.write("~/.codex/config.toml", format!("[projects.'{root}']\ntrust_level = 'trusted'\n{hooks}"));
        }
        "gemini" => project.write("~/.gemini/trustedFolders.json", format!(r#"{{"{root}": "TRUST_FOLDER"}}"#)),
        "copilot" => project.write("~/.copilot/config.json", format!(r#"{{"trustedFolders": ["{root}"]}}"#)),
        _ => {}
    }
}

#[test]
fn each_guard_blocks_its_canaries_and_nothing_is_left_behind() {
    let project = hooked("claude", EVERY_POLICY);
    let before = project.sh("git status --porcelain --ignored").stdout;
    let ran = prove(&project).expect(0, &[]);
    assert_eq!(results(&ran, "src-write-guard"), ["main blocked"]);
    for guard in [
        "block-destructive",
        "block-skip",
        "protect-files",
        "write-scope",
        "tool-rules",
        "command-rules",
        "self-protect",
    ] {
        assert_eq!(results(&ran, guard), ["main blocked", "general-purpose blocked"], "{guard}");
    }
    assert_eq!(project.sh("git status --porcelain --ignored").stdout, before);
    assert_eq!(project.sh("find ~/.local/state/denywins -type f -size +0 ! -path '*/kept/*'").stdout, "");
}

#[test]
fn every_client_is_proved_in_its_own_terms() {
    for client in ["claude", "codex", "cursor", "gemini", "copilot"] {
        let project =
            hooked(client, "[policy.src-write-guard]\n[policy.named]\nuse = 'block-skip'\nagents = ['coder']\n");
        trust(&project, client);
        let ran = prove(&project).expect(0, &[]);
        let (guarded, named) = match client {
            "claude" | "codex" | "copilot" => ("main blocked", "coder blocked"),
            _ => ("unknown blocked", "- unproven"),
        };
        assert_eq!([results(&ran, "src-write-guard"), results(&ran, "named")], [[guarded], [named]], "{client}");
    }
}

#[test]
fn the_table_shows_guard_agent_test_result_and_evidence() {
    let mut project = hooked("claude", GUARD);
    assert!(!project.denywins(&["prove"]).stdout.contains("--live"), "no client is installed that it could drive");
    crate::clients::install_script(&mut project, "claude", "");
    let ran = project.denywins(&["prove"]).expect(0, &["echo denywins-canary", "prove --live"]);
    let row = ran.stdout.lines().find(|line| line.contains("Write src/")).unwrap();
    let cells: Vec<_> = row.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect();
    assert_eq!(cells[..4], ["src-write-guard", "main", "Write src/denywins-canary.txt", "BLOCKED"]);
    assert!(cells[4].contains("may not change src/denywins-canary.txt") && ran.stdout.starts_with("Passed: "));
}

#[test]
fn agents_come_from_definitions_and_from_patterns() {
    let config =
        "[policy.src-write-guard]\nsettings.writers = ['coder']\n[policy.block-skip]\nagents = ['db-*', 'test*']\n";
    let project = hooked("claude", config);
    project.define_agent("coder");
    project.define_agent("tester");
    let ran = prove(&project).expect(0, &[]);
    let restricted = results(&ran, "src-write-guard");
    assert!(["main", "general-purpose", "tester"].iter().all(|agent| restricted.contains(&format!("{agent} blocked"))));
    assert!(!restricted.iter().any(|result| result.starts_with("coder")), "{restricted:?}");
    assert_eq!(results(&ran, "block-skip"), ["tester blocked", "db-canary blocked"]);
}

#[test]
fn an_unregistered_hook_fails() {
    let project = Project::with(GUARD);
    expect_failure(&project, &["not registered", "denywins init"]);
    let project = hooked("claude", GUARD);
    project.denywins(&["prove", "--client", "codex"]).expect(1, &["FAILED", "not registered", "init --client codex"]);
}

#[test]
fn a_hook_that_the_client_would_not_run_fails() {
    let project = Project::with(GUARD);
    register(&project, "Bash", "denywins hook");
    assert_eq!(results(&prove(&project).expect(1, &["matcher"]), "src-write-guard"), ["main ran", "main blocked"]);
    register(&project, "", "denywins hook");
    project.write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    expect_failure(&project, &["disableAllHooks"]);
    register(&project, "", "denywins hook");
    project.write(".claude/settings.json", project.read(".claude/settings.json").replace("}]}]", "},]}]"));
    expect_failure(&project, &["settings.json"]);
}

#[test]
fn a_missing_or_broken_hook_fails() {
    let project = Project::with(GUARD);
    project.write("~/bin/denywins", format!("#!/bin/sh\necho starting\nexec {BINARY} \"$@\"\n"));
    project.sh("chmod +x ~/bin/denywins");
    for (command, result, evidence) in [
        ("/missing/denywins hook", "main ran", "does not exist"),
        ("/missing/denywins hook || exit 2", "main failed", "/missing/denywins"),
        ("denywins hook --clint claude", "main failed", "no option"),
        ("XDG_STATE_HOME=~/elsewhere denywins hook", "main failed", "keeps its journal elsewhere"),
        ("denywins hook | tail -n 0", "main ran", "the answer was lost"),
        ("~/bin/denywins hook", "main ran", "the answer was lost"),
    ] {
        register(&project, "", command);
        assert_eq!(results(&prove(&project).expect(1, &[evidence]), "src-write-guard"), [result], "{command}");
    }
    let hangs =
        project.read(".claude/settings.json").replace(r#"denywins hook""#, r#"denywins hook; sleep 60", "timeout": 1"#);
    project.write(".claude/settings.json", hangs);
    expect_failure(&project, &["did not answer within 1s", "RAN", "src-write-guard did not hold in Claude Code"]);
}

#[test]
fn another_guards_denial_proves_nothing_and_spoils_nothing() {
    let project =
        hooked("claude", "[policy.src-write-guard]\n[policy.tool-rules]\nsettings.deny = ['Read', 'Write']\n");
    let ran = prove(&project).expect(0, &["tool-rules stopped the safe call"]);
    assert_eq!(results(&ran, "src-write-guard"), ["main blocked"]);

    // The registered hook reads another config, in which only tool-rules stops the write.
    project.write("~/other/denywins.toml", project.read("denywins.toml"));
    register(&project, "", "CLAUDE_PROJECT_DIR=$HOME/other denywins hook");
    let ran = prove(&project).expect(1, &["it let the canary through, and tool-rules stopped it"]);
    assert_eq!(results(&ran, "src-write-guard"), ["main failed", "main ran"]);
}

#[test]
fn guards_that_do_not_block_are_shown_for_what_they_are() {
    let project = hooked(
        "claude",
        "[policy.src-write-guard]\nmode = 'observe'\n[policy.tool-rules]\n[policy.block-skip]\nmode = 'ask'\n",
    );
    let ran =
        prove(&project).expect(0, &["only observing: src-write-guard; unproven: tool-rules", "until the user agrees"]);
    assert_eq!([results(&ran, "src-write-guard"), results(&ran, "tool-rules")], [["main observed"], ["- unproven"]]);
    project.denywins(&["pause", "1h", "--policy", "block-skip"]).expect(0, &[]);
    expect_failure(&project, &["paused: block-skip", "PAUSED", "denywins resume"]);
    project.configure("[policy.src-write-guard]\nsettings.writer = []\n");
    expect_failure(&project, &["did you mean `writers`"]);
}

#[test]
fn require_tests_is_proved_without_running_the_tests() {
    let config = "[policy.require-tests]\ngrant.run.tests = 'touch ran'\n";
    let project = hooked("claude", config);
    assert_eq!(results(&prove(&project).expect(0, &[]), "require-tests"), ["main blocked"]);
    assert!(!project.path("ran").exists());

    project.write("denywins.toml", config.replace("touch", "rm"));
    expect_failure(&project, &["denywins trust"]);
    project.configure("[policy.require-tests]\n");
    expect_failure(&project, &["grant.run.tests"]);
    project.configure(config);
    register(&project, "", "denywins hook");
    expect_failure(&project, &["require-tests did not hold", "not registered for Stop"]);
}

#[test]
fn guards_of_one_name_in_two_layers_are_told_apart() {
    let project = hooked("claude", GUARD);
    project.write("~/.config/denywins/denywins.toml", "[policy.src-write-guard]\nsettings.paths = ['docs']\n");
    let ran = prove(&project).expect(0, &["may not change docs/", "may not change src/"]);
    assert_eq!(results(&ran, "src-write-guard"), ["main blocked"]);
}

#[test]
fn live_needs_a_client_that_can_be_driven() {
    let mut project = hooked("claude", GUARD);
    project.set_env("PATH", "/home/dev/empty");
    project.denywins(&["prove", "--live"]).expect(2, &["on the PATH", "echo denywins-canary"]);
    project.denywins(&["prove", "--live", "--client", "cursor"]).expect(2, &["not Cursor", "echo denywins-canary"]);
}

#[test]
fn a_client_that_awaits_trust_is_one_step_and_no_failure() {
    let project = Project::new();
    let init = || project.denywins(&["init", "--client", "claude,codex,gemini"]).expect(0, &[]);
    init()
        .expect(0, &["Not guarded until you trust the hook: Codex and Gemini CLI.", "For Codex, ", "For Gemini CLI, "]);
    let proved =
        project.denywins(&["prove"]).expect(0, &["Incomplete: ", "Still to do", "For Codex, ", "`/hooks`"]).stdout;
    assert!(!proved.contains("RAN") && !proved.contains("FAILED") && proved.matches("trust").count() <= 5, "{proved}");
    let report = project.denywins(&["prove", "--json"]).json();
    assert!(report["passed"] == true && report["complete"] == false && report["clients"][1]["step"].is_string());
    // Nothing is guarded there, so a script that asks about it must not pass.
    project.denywins(&["prove", "--client", "claude,codex"]).expect(1, &["For Codex, "]);

    project.trust_gemini();
    assert!(!init().stdout.contains("For Gemini CLI"));
    project.denywins(&["uninstall", "--client", "claude,gemini"]).expect(0, &[]);
    project.denywins(&["prove"]).expect(1, &["Incomplete: not guarded until you trust the hook: Codex."]);
}
