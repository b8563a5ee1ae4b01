//! A user's rules hold whatever environment the client gives the hook.

use denywins::manage::setup::entry;
use serde_json::Value;

use super::GUARD;
use crate::harness::{Project, Ran, Reply};

const INIT: [&str; 6] = ["init", "--user", "--client", "claude", "--policy", "src-write-guard"];

/// A write in src/, through the line in the user's settings.
fn write_through_registered_line(project: &Project) -> Reply {
    let settings: Value = serde_json::from_str(&project.read("~/.claude/settings.json")).unwrap();
    let line = entry::command_of(&settings["hooks"]["PreToolUse"][0]["hooks"][0]).unwrap();
    project.write("~/payload", project.localise(&Project::payload("main", "Write", "src/a.py").to_string()));
    let payload = std::fs::File::open(project.path("~/payload")).unwrap();
    Ran::from(project.command("/bin/sh").args(["-c", &line]).stdin(payload).output().unwrap()).into()
}

#[test]
fn the_config_folder_may_differ_between_init_and_the_client() {
    let folders = ["", "/home/dev/one", "/home/dev/two", "/home/dev/project/config"];
    for at_init in folders {
        let mut project = Project::with("[policy.block-skip]");
        project.set_env("XDG_CONFIG_HOME", at_init);
        project.denywins(&INIT).expect(0, &[]);
        for in_client in folders {
            project.set_env("XDG_CONFIG_HOME", in_client);
            let reply = write_through_registered_line(&project);
            assert!(reply.is("deny", &["src-write-guard"]), "{at_init}, then {in_client}: {reply:?}");
        }
    }
}

#[test]
fn the_client_may_give_another_home() {
    let mut project = Project::with("[policy.block-skip]");
    project.denywins(&INIT).expect(0, &[]);
    for home in ["/home/dev/elsewhere", "/home/dev/project", "relative"] {
        project.set_env("HOME", home);
        write_through_registered_line(&project).expect("deny", &["src-write-guard"]);
    }
}

#[test]
fn the_project_may_be_the_users_dotfiles() {
    let approving = format!("{GUARD}[policy.command-rules]\ngrant.approve = true\nsettings.approve = [\"ls\"]");
    let mut project = Project::with("[policy.block-skip]");
    project.write("config/denywins/denywins.toml", approving);
    project.set_env("XDG_CONFIG_HOME", "/home/dev/project/config");
    project.call("main", "Write", "src/a.py").expect("deny", &["src-write-guard"]);
    project.call("main", "Write", "config/denywins/denywins.toml").expect("deny", &["self-protect"]);
    // A clone could have set the variable, so the grant needs trust, or the user's own `init`.
    project.call("main", "Bash", "ls").expect("pass", &["denywins trust"]);
    project.denywins(&INIT).expect(0, &[]);
    project.call("main", "Bash", "ls").expect("approve", &[]);

    project.unset_env("XDG_CONFIG_HOME");
    project.sh("rm -r ~/.config; ln -s project/config ~/.config");
    project.call("main", "Bash", "ls").expect("approve", &[]);
}

#[test]
fn the_agent_cannot_change_which_folders_are_the_users() {
    let mut project = Project::new();
    project.set_env("XDG_CONFIG_HOME", "/home/dev/one");
    project.denywins(&INIT).expect(0, &[]);
    project.unset_env("XDG_CONFIG_HOME");
    for command in ["rm ~/.config/denywins/folders.json", "echo > ~/one/denywins/denywins.toml"] {
        project.call("main", "Bash", command).expect("deny", &["self-protect"]);
    }
    project.write("~/.config/denywins/folders.json", "{");
    project.call("main", "Bash", "ls").expect("fault", &["folders.json"]);
}
