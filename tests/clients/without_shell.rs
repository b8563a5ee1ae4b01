//! The handlers that start the hook without a shell, and where `init` dares to write them.

use serde_json::Value;

use super::{edit, install_script};
use crate::harness::claude::clients_folder;
use crate::harness::{BINARY, Project, Reply};

const USER_SETTINGS: &str = "~/.claude/settings.json";
const INIT: [&str; 5] = ["init", "--client", "claude", "--policy", "src-write-guard"];

fn events_without_shell(project: &Project, file: &str) -> Vec<String> {
    let settings: Value = serde_json::from_str(&project.read(file)).unwrap();
    let events = settings["hooks"].as_object().unwrap().iter();
    events.filter(|(_, list)| list[0]["hooks"][0]["args"].is_array()).map(|(event, _)| event.clone()).collect()
}

#[test]
fn only_a_users_own_settings_for_a_client_that_fails_closed_go_without() {
    let mut project = Project::new();
    let init_user = |project: &Project| project.denywins(&[&INIT[..], &["--user"]].concat()).expect(0, &[]);
    install_script(&mut project, "claude", "echo 2.1.295");
    project.denywins(&INIT).expect(0, &[]);
    assert_eq!(events_without_shell(&project, ".claude/settings.json"), [""; 0]);
    project.denywins(&["uninstall"]).expect(0, &[]);
    init_user(&project);
    assert_eq!(events_without_shell(&project, USER_SETTINGS), ["PreToolUse", "PostToolUse", "PostToolUseFailure"]);
    init_user(&project).expect(0, &["unchanged"]);
    project.denywins(&["doctor"]).expect(0, &["No guard is off.\n"]);
    project.denywins(&["prove"]).expect(0, &["Passed"]);

    install_script(&mut project, "claude", "echo 2.1.294");
    project.denywins(&["doctor"]).expect(0, &["whose hook is missing"]);
    init_user(&project);
    assert_eq!(events_without_shell(&project, USER_SETTINGS), [""; 0]);
}

#[test]
fn a_client_that_drops_the_arguments_still_gets_a_verdict() {
    let mut project = Project::with("[policy.src-write-guard]");
    let payload = project.localise(&Project::payload("main", "Write", "src/new.py").to_string());
    Reply::from(project.feed(&[], payload.as_bytes())).expect("deny", &["src-write-guard"]);
    project.denywins(&[]).expect(2, &["Usage"]);
    project.unset_env("CLAUDE_PROJECT_DIR");
    project.feed(&[], payload.as_bytes()).expect(2, &["Usage"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_code_obeys_such_a_handler_and_blocks_without_the_binary() {
    let mut project = Project::new();
    install_script(&mut project, "claude", &format!("exec '{}' \"$@\"", clients_folder().join("claude").display()));
    project.denywins(&[&INIT[..], &["--user"]].concat()).expect(0, &[]);
    assert!(!events_without_shell(&project, USER_SETTINGS).is_empty());
    let steps = [project.step("main", "Write", "src/new.py"), project.step("main", "Bash", "make -v && touch made")];
    project.claude(&steps).expect(0, &["src-write-guard denied"]);
    std::fs::remove_file(project.path("made")).unwrap();

    edit(&project, USER_SETTINGS, |settings| {
        *settings = serde_json::from_str(&settings.to_string().replace(BINARY, "/gone/denywins")).unwrap();
    });
    let session = project.claude(&steps);
    session.expect(1, &["/gone/denywins"]);
    assert!(!project.path("made").exists() && !project.path("src/new.py").exists(), "{session:#?}");
}
