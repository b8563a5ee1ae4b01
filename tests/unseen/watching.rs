//! What is reported after a call that could not be confined.

use serde_json::json;

use super::shell::{AS_IT_IS, Shell};
use super::{CODER, GUARD, guarded};
use crate::harness::{Project, Reply};

const WATCH: &str = "[policy.src-write-guard]\nsettings.writers = ['coder']\nsettings.unseen = 'watch'\n";

/// What is said after a call to an unseen program, during which `line` ran.
#[track_caller]
fn after(shell: &Shell, caller: &str, line: &str) -> Reply {
    let call = shell.before(caller, "./build/tool");
    assert_eq!((call.reply.verdict, call.reply.text.as_str()), ("pass", ""));
    shell.after(&call, &shell.project.sh(line))
}

#[track_caller]
fn expect_silence(reply: Reply) {
    assert_eq!((reply.text.as_str(), reply.notice.as_str()), ("", ""));
}

fn saves(project: &Project) -> String {
    project.sh("cd ~/.local/state/denywins; find saved/records saved/contents -type f || true").stdout
}

#[test]
fn each_kind_of_change_is_told_to_the_agent_and_the_user() {
    for (line, named) in [
        ("echo x >> src/app.py", "src/app.py"),
        (
            "cp -p src/app.py /tmp/$$; sed s/hello/howdy/ /tmp/$$ > src/app.py; touch -r /tmp/$$ src/app.py; rm /tmp/$$",
            "src/app.py",
        ),
        ("chmod +x src/app.py", "src/app.py"),
        ("mkdir -p src/a/b; touch src/a/b/c.py", "src/a/b/c.py (new)"),
        ("mkdir src/empty", "src/empty (new)"),
        ("rm -r src/lib", "src/lib/helpers.py (deleted) and src/lib/words.txt (deleted)"),
        ("mv src/app.py src/main.py", "src/app.py (deleted) and src/main.py (new)"),
        ("echo x >> src/app.py; git commit -qam Hidden", "src/app.py"),
        ("git checkout -q src/util.py", "src/util.py"),
        ("touch 'src/a\nb\x1b[2J'", r"src/a\nb\u{1b}[2J (new)"),
        ("for n in $(seq 10 21); do touch src/$n; done", "src/19 (new) and 2 more"),
    ] {
        let project = guarded(WATCH);
        let Reply { text, notice, .. } = after(&Shell::unprepared(&project, AS_IT_IS), "main", line);
        assert!(text.contains(&format!("{named} changed during this call")), "{line}: {text}");
        assert!(text.contains("Nothing was undone") && text.contains("Delegate the change to coder"), "{text}");
        assert!(
            notice.contains(&format!("{named} changed while the main agent ran `./build/tool`")),
            "{line}: {notice}"
        );
    }
}

#[test]
fn what_leaves_the_work_as_it_was_is_not_reported() {
    let project = guarded(WATCH);
    let shell = Shell::unprepared(&project, AS_IT_IS);
    project.sh("mkdir src/build");
    for line in [
        "echo x >> docs/api.md; touch src-old/a",
        "touch src/app.py src/util.py src/scratch.py",
        "sed -i s/absent/x/ src/*.py",
        "git stash -q; git stash pop -q",
        "mkdir -p src/__pycache__ src/lib/build; touch src/__pycache__/a.pyc src/.DS_Store src/build/a src/lib/build/a",
        "touch src/brief; rm src/brief",
    ] {
        expect_silence(after(&shell, "main", line));
    }
    expect_silence(after(&shell, CODER, "echo x >> src/app.py"));
    assert_eq!([shell.leftovers(), saves(&project)], ["", ""]);
}

#[test]
fn a_call_that_is_fully_understood_is_not_scanned() {
    let project = guarded(WATCH);
    let shell = Shell::unprepared(&project, AS_IT_IS);
    for line in ["git switch feature", "cat src/app.py | wc -l > build/n", "sh scripts/report.sh", "ssh host make"] {
        shell.before("main", line).reply.expect("pass", &[]);
        assert_eq!(shell.leftovers(), "", "{line}");
    }
    shell.before("main", "make");
    assert_ne!(shell.leftovers(), "");
}

#[test]
fn uncommitted_work_is_saved_first_and_never_put_back_unasked() {
    let project = guarded(WATCH);
    let shell = Shell::unprepared(&project, AS_IT_IS);
    let before = project.read("src/util.py");
    let reply = after(&shell, "main", "echo lost > src/util.py; echo x >> src/app.py");
    let id = &reply.notice.split_once("`denywins undo ").unwrap().1[..10];
    assert_eq!(project.read("src/util.py"), "lost\n");
    // A later edit of a file that the call left alone must survive the undo.
    project.write("src/scratch.py", "later");
    expect_silence(after(&shell, "main", "true"));
    project.denywins(&["undo", "--list"]).expect(0, &[id, "./build/tool"]);
    project.denywins(&["undo", "last", "--yes"]).expect(0, &["src/util.py"]);
    assert_eq!([project.read("src/util.py"), project.read("src/scratch.py")], [&before, "later"]);

    // The copy is there even if the client never reports on the call.
    shell.before("main", "./build/tool");
    project.sh("rm src/scratch.py");
    project.denywins(&["undo", "last", "--yes"]).expect(0, &[]);
    assert_eq!(project.read("src/scratch.py"), "later");
}

#[test]
fn what_a_writer_is_known_to_have_changed_is_left_out() {
    let project = guarded(WATCH);
    let shell = Shell::unprepared(&project, AS_IT_IS);
    project.call(CODER, "Write", "src/early.py").expect("pass", &[]);
    let call = shell.before("main", "./build/tool");
    project.write("src/early.py", "");
    project.call(CODER, "after:Write", "src/early.py");
    project.call(CODER, "Write", "src/new/late.py").expect("pass", &[]);
    project.write("src/new/late.py", "");
    shell.works(CODER, "sed -i s/hello/hi/ src/app.py && rm -r src/lib");
    project.call("main", "Write", "src/index.js").expect("deny", &[]);
    let reply = shell.after(&call, &project.sh("echo >> src/index.js"));
    assert!(
        reply.text.contains(".\nsrc/index.js changed during this call") && !reply.text.contains("Meanwhile"),
        "{reply:?}"
    );

    let call = shell.before("main", "./build/tool");
    shell.works(CODER, "perl -e 'system q(echo), q(x)'");
    shell.after(&call, &project.sh("touch src/b")).expect("pass", &["Meanwhile the subagent coder ran a program"]);
}

#[test]
fn a_checkout_in_the_same_call_hides_no_other_change() {
    let project = guarded(WATCH);
    let shell = Shell::unprepared(&project, AS_IT_IS);
    let call = shell.before("main", "git switch feature && ./build/tool");
    let reply = shell.after(&call, &project.sh("git switch -q feature; echo >> src/index.js"));
    reply.expect("pass", &[".\nsrc/index.js changed during this call"]);
}

#[test]
fn a_worktree_a_missing_folder_and_a_symlink_are_watched() {
    let project =
        guarded("[policy.src-write-guard]\nsettings.unseen = 'watch'\nsettings.paths = ['code', 'app', 'docs/*.md']\n");
    project.sh("git worktree add -q ../beside -b other");
    let shell = Shell::unprepared(&project, AS_IT_IS);
    after(&shell, "main", "mkdir app; touch app/a docs/a.md docs/a.txt src/a")
        .expect("pass", &["\napp/a (new), docs/a.md (new) and src/a (new) changed"]);
    after(&shell, "main", "ln -sfn docs code").expect("pass", &["\ncode"]);
    let shell = Shell { folder: "../beside", ..shell };
    after(&shell, "main", "echo >> ../beside/src/app.py").expect("pass", &["~/beside/src/app.py changed"]);
}

#[test]
fn a_background_call_is_reported_when_the_agent_stops() {
    let project = guarded(WATCH);
    let shell = Shell::unprepared(&project, AS_IT_IS);
    let call = shell.before("main", json!({ "command": "./build/tool", "run_in_background": true }));
    expect_silence(shell.after(&call, &project.sh("true")));
    let mut waiting = Project::payload("main", "Stop", "");
    waiting["background_tasks"] = json!([{ "type": "shell" }]);
    expect_silence(shell.send(&waiting));
    project.write("src/late.py", "");
    shell.event("main", "Stop").expect("pass", &["src/late.py (new) changed while the main agent ran `./build/tool`"]);
    assert_eq!(shell.leftovers(), "");
}

#[test]
fn a_refused_call_blames_nobody_and_leaves_nothing() {
    let project = guarded(WATCH);
    let shell = Shell::unprepared(&project, AS_IT_IS);
    shell.before("main", "./build/tool");
    project.write("src/by_the_user.py", "");
    expect_silence(shell.event("main", "Stop"));
    assert_eq!([shell.leftovers(), saves(&project)], ["", ""]);
}

#[test]
fn a_program_that_takes_the_rule_away_is_still_reported() {
    let project = guarded(WATCH);
    let shell = Shell::unprepared(&project, AS_IT_IS);
    after(&shell, "main", "echo '[policy.block-skip]' > denywins.toml; touch src/a")
        .expect("pass", &["src/a (new) changed", "denywins.toml changed while"]);
}

#[test]
fn a_damaged_watch_is_told_of() {
    let project = guarded(WATCH);
    let shell = Shell::unprepared(&project, AS_IT_IS);
    after(&shell, "main", "for f in ~/.local/state/denywins/watches/*.watch; do echo '{' > $f; done")
        .expect("pass", &["what this call changed is not known"]);
}

#[test]
fn write_scope_watches_the_rest_of_the_project_by_default() {
    let project = guarded("[policy.write-scope]\nsettings.paths = ['docs', '!docs/src']\n");
    let shell = Shell::unprepared(&project, AS_IT_IS);
    shell
        .event("main", "SessionStart")
        .expect("pass", &["For write-scope, unseen programs are watched, as its settings say."]);
    assert_eq!(std::fs::read_to_string(&shell.prelude).unwrap(), "");
    expect_silence(after(&shell, "main", "touch docs/a build/a ~/a; git commit -qm Docs docs/guide.md"));
    after(&shell, "main", "touch a docs/src/a")
        .expect("pass", &["\na (new) and docs/src/a (new) changed", "may write only in docs"]);
}

#[test]
fn a_session_that_began_without_confinement_is_told_so_once() {
    let project = guarded(GUARD);
    let shell = Shell::unprepared(&project, AS_IT_IS);
    if cfg!(target_os = "linux") {
        after(&shell, "main", "true").expect("pass", &["watched, not confined, because this session began without"]);
    }
    expect_silence(after(&shell, "main", "true"));
    after(&shell, "main", "touch src/a").expect("pass", &["It was not confined, because"]);
    project.denywins(&["allow", "last", "--for", "1h", "--yes"]).expect(0, &["was watched"]);
    expect_silence(after(&shell, "main", "touch src/b"));
}

#[test]
fn a_hook_that_is_registered_twice_reports_and_saves_once() {
    let project = guarded(WATCH);
    let shell = Shell::unprepared(&project, AS_IT_IS);
    let call = shell.before("main", "./build/tool");
    shell.send(&call.payload);
    let ran = project.sh("rm src/scratch.py");
    shell.after(&call, &ran).expect("pass", &["src/scratch.py (deleted)"]);
    expect_silence(shell.after(&call, &ran));
    assert_eq!(saves(&project).lines().count(), 2);
}
