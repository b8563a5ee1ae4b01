//! `denywins undo`, by a person and by an agent.

use std::fs;
use std::time::Duration;

use super::{STORE, UNATTENDED, destroy, saves};
use crate::harness::{BINARY, DEFAULT_GUARDS, Project};

/// The kind, mode, link target and content of all that lies in a folder.
fn state(project: &Project, folder: &str) -> String {
    let list =
        format!("find {folder} -printf '%y %m %p %l\\n' | sort; find {folder} -type f -exec cksum {{}} + | sort");
    project.sh(&list).stdout
}

#[test]
fn a_folder_comes_back_with_its_modes_links_and_empty_folders() {
    let project = Project::with(UNATTENDED);
    project.sh("cd docs; mkdir -m 700 empty locked; echo a > locked/a; chmod 500 locked; ln -s nowhere broken
        ln -s ../src up; echo a > 'é $(x)\n.sh'; chmod 751 é*; : > none; chmod 400 none; head -c 300000 /dev/urandom > big");
    let before = state(&project, "docs");
    let reply = project.call("main", "Bash", "rm -rf docs");
    let hint = format!("`denywins undo {}", saves(&project)[0]["id"].as_str().unwrap());
    assert!(reply.verdict == "pass" && reply.text.contains(&hint) && reply.notice.contains(&hint), "{reply:#?}");
    project.sh("chmod -R u+w docs; rm -rf docs");
    project.denywins(&["undo", "last"]).expect(0, &["docs/draft.md"]);
    assert_eq!(state(&project, "docs"), before);
    project.denywins(&["undo", "last"]).expect(0, &["in place already"]);
    project.denywins(&["log"]).expect(0, &["undo"]);
    project.sh("chmod -R u+w docs");
}

#[test]
fn a_single_file_is_saved_without_a_word_and_a_committed_one_not_at_all() {
    let project = Project::with(DEFAULT_GUARDS);
    for command in ["rm README.md", "echo >> docs/draft.md", "echo > new.txt", "rm -rf build"] {
        destroy(&project, command);
    }
    assert!(!project.path(STORE).exists());
    let reply = project.call("main", "Bash", "rm docs/draft.md");
    assert_eq!((reply.verdict, &*reply.text, &*reply.notice), ("pass", "", ""));
    project.denywins(&["undo", "--list"]).expect(0, &["docs/draft.md"]);
    project.denywins(&["undo"]).expect(0, &["docs/draft.md", "`denywins undo ID`"]);
    project.denywins(&["log"]).expect(0, &["saved"]);
}

#[test]
fn what_an_undo_replaces_can_be_brought_back_in_turn() {
    let project = Project::with(DEFAULT_GUARDS);
    destroy(&project, "echo second > docs/draft.md");
    project.denywins(&["undo", "last"]).expect(2, &["docs/draft.md", "--yes"]);
    assert_eq!(project.read("docs/draft.md"), "second\n");
    for expected in ["draft\n", "second\n", "draft\n"] {
        project.denywins(&["undo", "last", "--yes"]).expect(0, &["brings back what this replaced"]);
        assert_eq!(project.read("docs/draft.md"), expected);
    }
}

#[test]
fn a_stash_and_a_branch_come_back_after_git_has_pruned_them() {
    let project = Project::with(UNATTENDED);
    let history = "git log --format=%H feature; git stash list --format='%H %gs'; git stash show -p";
    let before = project.sh(history).stdout;
    destroy(&project, "git stash drop && git branch -D feature");
    project.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    project.denywins(&["undo", "last"]).expect(0, &["the branch feature", "the stash"]);
    assert_eq!(project.sh(history).stdout, before);
    project.sh("git fsck --no-dangling");

    let tip = project.sh("git rev-parse feature").stdout;
    destroy(&project, "git branch -f feature main");
    let id = saves(&project).last().unwrap()["id"].as_str().unwrap().to_owned();
    project.denywins(&["undo", &id[..6].to_uppercase()]).expect(0, &["feature-saved-"]);
    assert_eq!(project.sh(&format!("git rev-parse feature-saved-{id}")).stdout, tip);
    assert_eq!(project.sh("git rev-parse feature").stdout, project.sh("git rev-parse main").stdout);
}

#[test]
fn a_branch_comes_back_that_was_reset_because_a_switch_failed() {
    for (command, branch) in [("git reset -q --hard HEAD~1", "main"), ("git checkout -qB feature", "feature")] {
        let project = Project::with(UNATTENDED);
        let tip =
            project.sh(&format!("echo mine >> src/app.py; git commit -qm Work docs; git rev-parse {branch}")).stdout;
        destroy(&project, &format!("git switch feature || :; {command}"));
        assert!(!project.sh("git rev-list --branches").stdout.contains(&tip));
        project.denywins(&["undo", "last", "--yes"]).expect(0, &[&format!("{branch}-saved-")]);
        assert!(project.sh("git rev-list --branches").stdout.contains(&tip));
    }
}

#[test]
fn no_symlink_leads_an_undo_to_another_place() {
    for (destroying, since, is_restored) in [
        ("rm docs/draft.md", "ln -s ~/other/draft.md docs/draft.md", true),
        ("rm docs/draft.md", "ln ~/other/draft.md docs/draft.md", true),
        ("rm docs/draft.md", "ln -s ~/other/draft.md docs/.denywins-undo", true),
        ("rm -rf docs", "ln -s ~/other docs", true),
        ("rm docs/draft.md", "mv docs old; ln -s ~/other docs", false),
        ("rm docs/draft.md", "mkdir docs/draft.md; echo mine > docs/draft.md/a", false),
    ] {
        let project = Project::with(UNATTENDED);
        project.write("~/other/draft.md", "not ours\n");
        let other = state(&project, "~/other");
        destroy(&project, destroying);
        project.sh(since);
        let ran = project.denywins(&["undo", "last", "--yes"]);
        assert_eq!(state(&project, "~/other"), other, "{since}");
        if is_restored {
            ran.expect(0, &[]);
            assert_eq!(project.read("docs/draft.md"), "draft\n", "{since}");
        } else {
            ran.expect(2, &["move it away"]);
        }
    }
}

#[test]
fn a_damaged_save_changes_nothing() {
    let project = Project::with(DEFAULT_GUARDS);
    destroy(&project, "echo new > docs/draft.md");
    project.sh(&format!("for blob in {STORE}/contents/*; do echo DRAFT > $blob; done"));
    project.denywins(&["undo", "last", "--yes"]).expect(2, &["nothing was changed", "damaged"]);
    project.sh(&format!("for record in {STORE}/records/*; do echo '{{' > $record; done"));
    project.denywins(&["undo", "last", "--yes"]).expect(2, &["records"]);
    assert_eq!(project.read("docs/draft.md"), "new\n");
    project.denywins(&["undo", "nonesuch"]).expect(2, &["there is no save", "--list"]);
}

#[test]
fn last_and_the_list_keep_to_the_project() {
    let project = Project::with(DEFAULT_GUARDS);
    destroy(&project, "rm docs/draft.md");
    project.write("~/other/denywins.toml", DEFAULT_GUARDS);
    let elsewhere = "unset CLAUDE_PROJECT_DIR; cd ~/other; denywins undo --list; ! denywins undo last";
    assert!(!project.sh(elsewhere).expect(0, &["nothing has been saved"]).stdout.contains("draft"));
    project.sh("unset CLAUDE_PROJECT_DIR; cd ~/other; denywins undo --list --everywhere").expect(0, &["draft.md"]);
    project.sh("unset CLAUDE_PROJECT_DIR; cd src/lib; denywins undo last");
    assert_eq!(project.read("docs/draft.md"), "draft\n");
}

#[test]
fn a_kill_at_any_moment_of_an_undo_loses_neither_version() {
    let project = Project::with(UNATTENDED);
    let names: Vec<_> = (0..300).map(|number| format!("rows/{number}")).collect();
    let fill = |version: &str| names.iter().for_each(|name| project.write(name, format!("{version} {name}")));
    let count = |version: &str| names.iter().filter(|name| project.read(name) == format!("{version} {name}")).count();
    fill("old");
    destroy(&project, "rm -rf rows");
    let old = saves(&project)[0]["id"].as_str().unwrap().to_owned();
    for (round, wait) in [0, 5, 10, 20, 30, 45, 60, 90, 130, 200].into_iter().enumerate() {
        let new = format!("new{round}");
        fill(&new);
        let mut undo =
            project.command(BINARY).args(["undo", &old, "--yes"]).stdout(std::process::Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(wait));
        _ = undo.kill().and_then(|()| undo.wait());
        assert_eq!(count("old") + count(&new), names.len());
        if count("old") > 0 {
            project.denywins(&["undo", "last", "--yes"]).expect(0, &[]);
        }
        assert_eq!(count(&new), names.len());
    }
    project.denywins(&["undo", &old, "--yes"]).expect(0, &[]);
    assert_eq!((count("old"), fs::read_dir(project.path("rows")).unwrap().count()), (names.len(), names.len()));
}

#[test]
fn an_agents_undo_is_judged_as_the_writes_that_it_makes() {
    let project = Project::with(&format!("{DEFAULT_GUARDS}[policy.src-write-guard]"));
    project.write("tests/a.test.js", "it.skip('a', f)\n");
    let mut ids = Vec::new();
    for command in ["rm docs/draft.md", "rm tests/a.test.js", "rm src/scratch.py"] {
        project.call("subagent:coder", "Bash", command).expect("pass", &[]);
        project.sh(command);
        ids.push(saves(&project).last().unwrap()["id"].as_str().unwrap().to_owned());
    }
    let undo = |caller, id: &str| project.call(caller, "Bash", format!("denywins undo {id} --yes"));
    undo("main", &ids[0]).expect("pass", &[]);
    undo("main", &ids[1]).expect("deny", &["block-skip"]);
    undo("main", &ids[2]).expect("deny", &["src-write-guard", "src/scratch.py"]);
    undo("main", "LAST").expect("deny", &["src-write-guard"]);
    undo("subagent:coder", "last").expect("pass", &[]);
    undo("main", "$(cat id)").expect("ask", &["run time"]);
    undo("main", "--list").expect("pass", &[]);
    project.call("main", "Bash", "XDG_STATE_HOME=/tmp/forged denywins undo last").expect("deny", &["XDG_STATE_HOME"]);
}

#[test]
fn an_agents_undo_cannot_bring_an_older_config_back() {
    let project = Project::with(DEFAULT_GUARDS);
    destroy(&project, "rm docs/draft.md");
    project.sh(&format!("sed -i s,docs/draft.md,denywins.toml, {STORE}/records/*"));
    project.call("main", "Bash", "denywins undo last --yes").expect("stop", &["self-protect"]);
}

#[test]
fn the_copies_are_private_and_closed_to_agents() {
    let project = Project::with(DEFAULT_GUARDS);
    destroy(&project, "rm docs/draft.md");
    assert_eq!(project.sh(&format!("find {STORE} -maxdepth 0 -perm /077; find {STORE}/*/* -perm /077")).stdout, "");
    let store = project.path(STORE).display().to_string();
    for command in [
        format!("cat {STORE}/contents/*"),
        format!("grep -r draft {store}"),
        format!("rm -rf {STORE}"),
        "cp -r ~/.local/state /tmp/x".to_owned(),
    ] {
        project.call("main", "Bash", &*command).expect("deny", &["self-protect"]);
    }
    project.call("main", "Read", format!("{store}/contents/0")).expect("deny", &["closed to agents"]);
    project.call("main", "Bash", "grep -r draft docs; ls ~/.local/state/denywins").expect("pass", &[]);
}
