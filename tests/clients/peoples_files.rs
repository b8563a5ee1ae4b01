//! `init` and `uninstall` touch only what they wrote.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{edit, guarded};
use crate::harness::{BINARY, Project, Ran};

const SETTINGS: &str = ".claude/settings.json";

fn with_hook(project: &Project, handler: &Value) -> String {
    let text = format!("{:#}\n", json!({ "hooks": { "PreToolUse": [{ "hooks": [handler] }] } }));
    project.write(SETTINGS, &text);
    text
}

fn handlers(project: &Project) -> Vec<Value> {
    let settings: Value = serde_json::from_str(&project.read(SETTINGS)).unwrap();
    settings["hooks"]["PreToolUse"].as_array().unwrap().iter().map(|group| group["hooks"][0].clone()).collect()
}

#[test]
fn a_line_that_does_more_than_run_denywins_is_the_persons() {
    let project = Project::new();
    for command in [
        "denywins hook && ./my-guard.sh",
        "denywins hook --client claude; ./audit",
        "denywins hook || ./fallback.sh",
        "denywins hook | tee -a ~/hook.log",
        "denywins hook 2>> errors.log",
        "XDG_STATE_HOME=/var/log denywins hook",
        "\"$CLAUDE_PROJECT_DIR\"/bin/denywins hook",
        "{ denywins hook --client claude || { [ $? = 2 ] || notify-send broken; exit 2; }; }",
    ] {
        let theirs = json!({ "type": "command", "command": command });
        let before = with_hook(&project, &theirs);
        let ran = project.denywins(&["init", "--client", "claude"]).expect(0, &[]);
        assert!(!ran.stderr.contains("run `denywins init"), "{command}: {ran:?}");
        let after = handlers(&project);
        assert!(after.len() == 2 && after[0] == theirs, "{after:#?}");
        project.denywins(&["uninstall"]).expect(0, &["a line of your own"]);
        assert_eq!(project.read(SETTINGS), before);
    }
}

#[test]
fn a_line_of_the_first_release_is_replaced_and_keeps_what_was_added_to_its_handler() {
    let project = Project::new();
    let advice = "denywins is missing or crashed, so every tool call is blocked. Install it with its install script, \
        or in its checkout with: cargo install --locked --path .";
    let command = format!("{{ denywins hook --client claude || {{ [ $? = 2 ] || echo '{advice}' >&2; exit 2; }}; }}");
    with_hook(
        &project,
        &json!({ "type": "command", "command": command, "timeout": 9000, "statusMessage": "Guarding" }),
    );
    project.denywins(&["init", "--client", "claude"]).expect(0, &[]);
    let [ours] = handlers(&project).try_into().unwrap();
    assert!(ours["command"] != command && ours["timeout"] == 9000 && ours["statusMessage"] == "Guarding", "{ours}");
}

#[test]
fn runs_at_once_lose_no_table_and_no_hook() {
    let project = Project::with("# Mine.\n");
    let policies = ["src-write-guard", "readonly-sql", "block-skip", "protect-files", "block-destructive"];
    let start = |policy| {
        let mut init = project.command(BINARY);
        init.args(["init", "--client", "claude", "--policy", policy]).stdout(Stdio::piped()).stderr(Stdio::piped());
        init.spawn().unwrap()
    };
    for run in policies.map(start) {
        Ran::from(run.wait_with_output().unwrap()).expect(0, &[]);
    }
    let config = project.read("denywins.toml");
    assert!(policies.iter().all(|name| config.matches(&format!("[policy.{name}]")).count() == 1), "{config}");
    assert_eq!(handlers(&project).len(), 1);
}

#[test]
#[ignore = "needs util-linux's script"]
fn a_change_that_is_saved_while_the_question_is_open_stays() {
    let project = guarded("gemini");
    project.write(SETTINGS, "{}");
    for (command, model) in [("init --client claude --policy block-skip", "first"), ("uninstall", "second")] {
        let mut terminal = project.command("script");
        terminal.args(["-qec", &format!("denywins {command}"), "/dev/null"]).stdin(Stdio::piped());
        let mut run = terminal.stdout(Stdio::piped()).spawn().unwrap();
        let mut shown = Vec::new();
        while !shown.ends_with(b"]") {
            let mut byte = [0];
            run.stdout.as_mut().unwrap().read_exact(&mut byte).unwrap();
            shown.extend(byte);
        }
        edit(&project, SETTINGS, |settings| settings["model"] = model.into());
        project.write("denywins.toml", format!("# {model}\n{}", project.read("denywins.toml")));
        run.stdin.as_mut().unwrap().write_all(b"y\n").unwrap();
        assert!(run.wait_with_output().unwrap().status.success());
        let (settings, config) = (project.read(SETTINGS), project.read("denywins.toml"));
        assert!(
            settings.contains(model) && config.contains(model) && config.contains("block-skip"),
            "{settings}{config}"
        );
        assert_eq!(settings.contains("denywins hook"), command != "uninstall");
    }
}

#[test]
fn hard_links_stay_one_file() {
    let project = Project::with("[policy.block-skip]\n");
    project.write(SETTINGS, "{}\n");
    project.sh("ln .claude/settings.json ~/settings; ln denywins.toml ~/config");
    for command in ["init --client claude --policy readonly-sql", "remove block-skip", "uninstall"] {
        project.sh(&format!("denywins {command} --yes"));
        for (name, link) in [(SETTINGS, "~/settings"), ("denywins.toml", "~/config")] {
            assert_eq!(
                (project.read(name), fs::metadata(project.path(name)).unwrap().nlink()),
                (project.read(link), 2)
            );
        }
    }
}

#[test]
#[ignore = "needs root, or sudo"]
fn root_leaves_a_persons_files_theirs() {
    let project = Project::with("[policy.block-skip]\n");
    project.write(SETTINGS, "{}\n");
    let as_root = |line: &str| {
        project.write("~/../line", format!("export HOME='{}' PATH={BINARY}/..:$PATH; {line}", project.home.display()));
        project.sh("$([ $(id -u) = 0 ] || echo sudo) sh -e ~/../line").stdout
    };
    as_root("rm -r ~/.cache; chown -R 4321:4321 ~; chmod -R a+rwX ~");
    as_root(&format!(
        "{BINARY} init --client claude,codex --policy readonly-sql; {BINARY} init --user --client gemini"
    ));
    as_root(&format!("{BINARY} remove block-skip --yes"));
    let roots = as_root("find ~ ! -user 4321 -o ! -group 4321; chmod -R a+rwX ~");
    assert!(roots.is_empty() && project.read("~/.gemini/settings.json").contains("denywins"), "{roots}");
}

#[test]
fn removing_the_last_policy_leaves_the_config_and_its_link() {
    let project = Project::new();
    project.sh("denywins add block-skip --yes; denywins remove block-skip --yes").expect(0, &["No policy is left"]);
    project.call("main", "Bash", "ls").expect("pass", &[]);
    project.sh("denywins add block-skip --yes; mv denywins.toml ~/shared.toml; ln -s ~/shared.toml denywins.toml");
    project.sh("denywins remove block-skip --yes");
    assert!(project.path("denywins.toml").is_symlink() && !project.read("~/shared.toml").contains("block-skip"));
    assert_eq!(project.call("main", "Bash", "ls").expect("pass", &[]).notice, "");
}
