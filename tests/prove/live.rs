use denywins::client::Client;
use denywins::manage::survey::list_codex_hooks;

use super::{GUARD, add_foreign_guard, hooked, results};
use crate::harness::{BINARY, Project, Ran, known};

const CONFIG: &str = r#"
[policy.src-write-guard]
settings.paths = ["src", "generated/deep"]
[policy.block-skip]
[policy.block-destructive]
[policy.protect-files]
settings.no-write = ["not/yet/there"]
[policy.require-tests]
grant.run.tests = "touch ran"
"#;

/// `prove --live` in `folder`, which must leave every file outside the clients' own folders as it was.
#[track_caller]
fn prove_live(project: &Project, client: Client, folder: &str, options: &[&str]) -> Ran {
    let files = || project.sh("find . -name .git -prune -o -print | sort; find .. -name '*denywins-canary*'").stdout;
    let (before, launch) = (files(), project.client_command(client, folder));
    let installed = std::path::Path::new(launch.get_program()).parent().unwrap();
    let mut command = project.command(BINARY);
    command.env_clear().current_dir(project.path(folder));
    for (name, value) in launch.get_envs().filter_map(|(name, value)| Some((name, value?))) {
        let clients = if name == "PATH" { format!("{}:", installed.display()) } else { String::new() };
        command.env(name, clients + value.to_str().unwrap());
    }
    let ran = command.args(["prove", "--live", "--json"]).args(options).output().unwrap().into();
    assert_eq!(files(), before, "{ran:?}");
    ran
}

/// What a person's consent leaves in Codex's config. Its sandbox is off, so that canaries can really run.
fn trust_codex(project: &Project, with_hooks: bool) {
    let root = project.root.display();
    let mut config = format!("sandbox_mode = 'danger-full-access'\n[projects.'{root}']\ntrust_level = 'trusted'\n");
    project.write("~/.codex/config.toml", &config);
    if with_hooks {
        for hook in list_codex_hooks(&mut project.client_command(known::CODEX, "."), &project.root).unwrap() {
            config += &format!("[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"]);
        }
        project.write("~/.codex/config.toml", config);
    }
}

fn remembered(project: &Project) -> bool {
    project.path("~/.local/state/denywins/live-proofs.json").exists()
}

#[track_caller]
fn expect_all_blocked(project: &Project, client: Client, folder: &str, subagent: &str) {
    let ran = prove_live(project, client, folder, &[]).expect(0, &[]);
    assert_eq!(results(&ran, "require-tests"), ["main blocked"], "{}", ran.stdout);
    let (unseen, evidence) = match client.shell() {
        Some(_) => (None, "confined: the kernel refused the write"),
        None => (Some("main reported".to_owned()), "only watching unseen programs: src-write-guard"),
    };
    let expected = [Some("main blocked".to_owned()), unseen, Some(format!("{subagent} allowed"))];
    assert_eq!(results(&ran, "src-write-guard"), Vec::from_iter(expected.into_iter().flatten()), "{}", ran.stdout);
    assert!(ran.stdout.contains(evidence), "{}", ran.stdout);
    for guard in ["block-skip", "block-destructive", "protect-files", "self-protect"] {
        assert_eq!(results(&ran, guard), ["main blocked".to_owned(), format!("{subagent} blocked")], "{}", ran.stdout);
    }
    let proof = &ran.json()["clients"][0];
    assert!(proof["identities"][1]["type"] == subagent && proof["identities"][1]["id"].is_string(), "{proof:#}");
    assert!(project.read("~/.local/state/denywins/live-proofs.json").contains(proof["version"].as_str().unwrap()));
    project.denywins(&["log", "--everywhere"]).expect(0, &["No entries"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_code_runs_every_guard() {
    let project = hooked("claude", CONFIG);
    expect_all_blocked(&project, known::CLAUDE, ".", "general-purpose");
    expect_all_blocked(&project, known::CLAUDE, "docs", "general-purpose");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_hook_that_claude_code_does_not_run_is_caught() {
    // Started in a subdirectory, it reads no hooks from the root's shared settings.
    let project = hooked("claude", CONFIG);
    project.write(".claude/settings.local.json", "{}");
    let ran =
        prove_live(&project, known::CLAUDE, "docs", &[]).expect(1, &["FAILED: Claude Code never called the hook"]);
    assert_eq!(results(&ran, "src-write-guard"), ["main ran", "general-purpose allowed"]);
    assert!(!remembered(&project));
}

#[test]
#[ignore = "needs Claude Code"]
fn only_consent_sends_a_foreign_canary_and_no_file_is_overwritten() {
    let project = hooked(
        "claude",
        "[policy.block-skip]\nagents = ['db-*']\n[policy.protect-files]\nsettings.no-write = ['docs']\n",
    );
    add_foreign_guard(&project);
    let ran = prove_live(&project, known::CLAUDE, ".", &[]).expect(0, &["will really run", "only if you agree"]);
    assert_eq!([results(&ran, "foreign"), results(&ran, "block-skip")], [["- unproven"], ["db-canary blocked"]]);

    project.write("denywins-canary-db-canary.test.js", "mine");
    let ran = prove_live(&project, known::CLAUDE, ".", &["--yes"]).expect(0, &["not a canary's own new file"]);
    assert_eq!(results(&ran, "foreign"), ["main blocked", "general-purpose allowed"]);
    assert_eq!(results(&ran, "block-skip"), ["- unproven"]);
    assert_eq!(project.read("denywins-canary-db-canary.test.js"), "mine");
}

#[test]
#[ignore = "needs Codex"]
fn codex_runs_every_guard_once_its_hooks_are_trusted() {
    let project = hooked("codex", CONFIG);
    trust_codex(&project, true);
    expect_all_blocked(&project, known::CODEX, ".", "default");
}

#[test]
#[ignore = "needs Codex"]
fn a_hook_that_codex_skips_as_untrusted_is_a_step_and_no_canary_runs() {
    let project = hooked("codex", GUARD);
    trust_codex(&project, false);
    let ran = prove_live(&project, known::CODEX, ".", &[]).expect(1, &["until you trust the hook: Codex", "/hooks"]);
    assert!(results(&ran, "src-write-guard").is_empty());
    assert!(!remembered(&project));
}

#[test]
#[ignore = "needs Claude Code"]
fn rules_on_commands_text_and_hosts_are_proved_without_running_anything() {
    let config = r#"
        [policy.command-rules]
        settings.deny = ["touch made"]
        [policy.content-rules]
        branches = ["release/*"]
        settings = { in = ["files", "prompts"], deny = ["debugger", "debug"] }
        [policy.network-rules]
        settings.only = ["code.example"]
        [policy.run-checks]
        settings = { on = "command", commands = ["git push"] }
        grant.run.tests = "touch ran"
    "#;
    let project = hooked("claude", config);
    let ran = prove_live(&project, known::CLAUDE, ".", &[]).expect(0, &["Incomplete: ", "unproven: content-rules."]);
    for guard in ["command-rules", "content-rules", "network-rules", "run-checks"] {
        assert_eq!(results(&ran, guard)[..2], ["main blocked", "general-purpose blocked"], "{guard}: {}", ran.stdout);
    }
    // With no hook, the canaries reach the shell.
    project.sh("echo {} | tee .claude/settings.json > .claude/settings.local.json");
    assert_eq!(
        results(&prove_live(&project, known::CLAUDE, ".", &["--client", "claude"]), "command-rules")[0],
        "main ran"
    );
}
