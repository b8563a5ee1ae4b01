//! `init` from a binary that npm or a Python installer has put somewhere. `.ci/run` installs the real packages.

use std::fs;

use super::{ALL, install_script, remove_binary};
use crate::harness::{BINARY, Project, Ran};

const IN_NPX: &str = "~/.npm/_npx/1/node_modules/@denywins/linux-x64/denywins";
const IN_UVX: &str = "~/.cache/uv/1/bin/denywins";
const COPY: &str = "~/.local/share/denywins/bin/denywins";

fn with_package(place: &str) -> Project {
    let mut project = Project::new();
    project.write("~/.cache/uv/1/pyvenv.cfg", "");
    fs::create_dir_all(project.path(place).parent().unwrap()).unwrap();
    // By another process, since a file that this one has open for writing cannot be run.
    project.sh(&format!("cp '{BINARY}' {place}"));
    remove_binary(&mut project);
    project
}

fn run(project: &Project, binary: &str, arguments: &[&str]) -> Ran {
    project.command(project.path(binary)).args(arguments).output().unwrap().into()
}

fn first_line_of_a_session(project: &Project, binary: &str) -> String {
    project.write("~/payload", project.localise(&Project::payload("main", "SessionStart", "").to_string()));
    project.sh(&format!("{binary} hook < ~/payload")).stdout
}

#[test]
fn the_hook_outlives_the_package_and_passes_its_launcher_by() {
    for (place, scope) in [(IN_NPX, None), (IN_UVX, Some("--user"))] {
        let mut project = with_package(place);
        project.trust_gemini();
        let arguments = Vec::from_iter(["init", "--client", ALL, "--policy", "block-skip"].into_iter().chain(scope));
        let ran = run(&project, place, &arguments).expect(0, &["copied to", "to your PATH"]);
        assert!(!ran.stderr.contains("not on the PATH"), "{ran:?}");
        project.sh("rm -rf ~/.npm ~/.cache/uv");
        install_script(&mut project, "denywins", "touch ~/launched");
        let proved = run(&project, COPY, &["prove", "--client", "claude,cursor,gemini,copilot,opencode"]);
        proved.expect(0, &["Passed"]);
        assert!(!project.path("~/launched").exists());
    }
}

#[test]
fn an_upgrade_is_noticed_until_init_runs_again() {
    let project = with_package(IN_NPX);
    project.configure("[policy.block-skip]");
    assert!(first_line_of_a_session(&project, IN_NPX).contains("runs from a package"));
    run(&project, IN_NPX, &["init"]).expect(0, &[]);
    assert!(!first_line_of_a_session(&project, COPY).contains("denywins init"));
    run(&project, IN_NPX, &["doctor"]).expect(0, &["No guard is off.\n"]);

    // The size stays. The last byte is in a table that only tools read.
    project.sh(&format!("truncate --size -1 {IN_NPX} && printf x >> {IN_NPX}"));
    assert!(first_line_of_a_session(&project, COPY).contains("still runs the old one"));
    run(&project, IN_NPX, &["doctor"]).expect(0, &["another build"]);
    run(&project, IN_NPX, &["init"]).expect(0, &["copied to"]);
    project.sh(&format!("cmp {IN_NPX} {COPY}"));
    // The copy is found first, so it must follow a binary that came another way too.
    project.denywins(&["init"]).expect(0, &["copied to"]);
    project.sh(&format!("cmp '{BINARY}' {COPY}"));
}

#[test]
fn managed_settings_never_name_a_packages_file() {
    run(&with_package(IN_UVX), IN_UVX, &["init", "--managed"]).expect(2, &["belongs to a package"]);
}

#[test]
fn agents_can_neither_loosen_through_a_package_nor_replace_the_copy() {
    let project = Project::with("");
    for (command, verdict) in [
        ("npx denywins@latest pause 1h", "deny"),
        ("uvx denywins==0.2.0 pause 1h", "deny"),
        ("npm uninstall -g denywins", "deny"),
        ("python3 -m pip install denywins==0.1.0", "deny"),
        ("uv tool uninstall denywins", "deny"),
        ("echo true > ~/.local/share/denywins/bin/denywins", "deny"),
        ("echo '{}' | CLAUDE_PROJECT_DIR=. denywins", "ask"),
        ("denywins", "pass"),
        ("npx denywins log", "pass"),
        ("npm install lodash", "pass"),
    ] {
        let reply = project.call("main", "Bash", command);
        assert!(reply.is(verdict, &[]), "{command}: {reply:?}");
    }
}
