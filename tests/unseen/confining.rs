//! What the kernel lets a confined command do, with the real wrapper and shell.

use super::shell::{ROOT, Shell, USER};
use super::{CODER, GUARD, guarded, unseen};
use crate::harness::Project;

fn state(project: &Project) -> String {
    project
        .sh("find src/ -printf '%p %m %s %T@\n' | sort; git rev-parse HEAD; git status --short; git stash list")
        .stdout
}

#[test]
#[ignore = "needs user namespaces, make and zsh"]
fn no_kind_of_change_reaches_the_guarded_paths() {
    for (account, program) in [(ROOT, "bash"), (USER, "bash"), (USER, "zsh")] {
        let project = guarded("[policy.src-write-guard]\nsettings.paths = ['src', 'docs/src']\n");
        let (shell, before) = (Shell { program, ..Shell::start(&project, account) }, state(&project));
        for line in [
            "echo x > src/app.py",
            "touch src/new.py",
            "echo x > code/lib/new.py",
            "rm src/app.py",
            "chmod 777 src/app.py",
            "mv src gone",
            "mv docs gone",
            "mv ../project ../gone",
            "cd src/lib && touch new.py",
        ] {
            shell.is_refused("main", &unseen(line));
        }
        for line in [
            "ln src/app.py build/link",
            "umount src",
            "mount -o remount,rw,bind src",
            "unshare -Urm sh -c 'umount src || mount -o remount,rw,bind src'",
            &format!("touch /proc/{}/root{}/src/new.py", std::process::id(), project.root.display()),
        ] {
            assert_ne!(shell.call("main", &unseen(line)).0.status, Some(0), "{line}");
        }
        let inside = Shell { folder: "src", ..shell };
        inside.is_refused("main", "make -s -f ../Makefile do 'X=touch new.py'");
        assert_eq!(state(&project), before);
        let shell = Shell { folder: ".", ..inside };
        shell.works("main", &unseen("touch new.txt && mv new.txt docs/ && sed -i s/Demo/Shop/ README.md"));
        shell.works("subagent:any", "make generate");
        assert!(project.path("src/version.py").exists());
        assert_eq!(shell.leftovers(), "");
    }
}

#[test]
#[ignore = "needs user namespaces and make"]
fn the_agent_is_told_why_and_only_when_that_is_why() {
    let project = guarded(&format!("{GUARD}message = 'See docs/roles.md.'\n"));
    let shell = Shell::start(&project, USER);
    let reply = shell.is_refused("main", "make generate");
    reply.expect(
        "deny",
        &["`make generate` ran with src read-only", "Delegate the change to coder.\nSee docs/roles.md."],
    );
    let (ran, reply) = shell.call("main", &unseen("exit 3"));
    assert_eq!((ran.status, reply.text.as_str()), (Some(2), ""));
    project.denywins(&["log"]).expect(0, &["[confined]", "[src-write-guard refused a write]"]);
}

#[test]
#[ignore = "needs user namespaces and make"]
fn our_own_files_and_the_clients_settings_are_read_only_too() {
    let project = guarded(GUARD);
    project.denywins(&["init", "--client", "claude", "--yes"]).expect(0, &[]);
    project.sh("rm .claude/settings.local.json; mkdir -p .claude/notes ~/.claude/shell-snapshots ~/.claude/projects");
    project.write("~/dotfiles/settings.json", "{}");
    project.sh("ln -s ../dotfiles/settings.json ~/.claude/settings.json");
    let shell = Shell::start(&project, USER);
    for file in [
        "denywins.toml",
        ".claude/settings.json",
        ".claude/settings.local.json",
        "~/.claude/settings.json",
        "~/.claude/shell-snapshots/new.sh",
        "~/.claude/session-env/1/hook.sh",
        "~/.local/state/denywins/allowances.json",
        "~/.cache/denywins/new",
    ] {
        shell.is_refused("main", &unseen(&format!("echo >> {file}")));
    }
    shell.works("main", &unseen("touch .claude/notes/a ~/.claude/projects/a ~/.cache/other ~/other"));
    // What does not exist cannot be mounted.
    let (_, reply) = shell.call("main", &unseen("touch denywins.lock"));
    reply.expect("pass", &["denywins.lock (new) changed", "That can switch guards off"]);
}

#[test]
#[ignore = "needs user namespaces and make"]
fn what_is_ignored_or_excluded_stays_writable() {
    let config = "[policy.src-write-guard]\nsettings.paths = ['src', '!src/made']\n";
    let project =
        guarded(&format!("{config}[[policy.src-write-guard.exception]]\npaths = ['src/config.json']\nreason = 'x'\n"));
    project.sh("mkdir -p src/lib/deep/build src/__pycache__ src/made src/new; printf 'lib/\n!src/lib/\nwords.txt\n' >> .gitignore");
    project.sh("mkdir src/kept; touch src/kept/a; git add src/kept; echo kept/ >> .gitignore");
    let shell = Shell::start(&project, USER);
    shell
        .works("main", &unseen("touch src/lib/deep/build/a src/__pycache__/a.pyc src/made/a; echo >> src/config.json"));
    for file in ["src/kept/a", "src/new/a", "src/lib/words.txt", "src/lib/deep/a"] {
        shell.is_refused("main", &unseen(&format!("touch {file}")));
    }
}

#[test]
#[ignore = "needs user namespaces and make"]
fn what_cannot_be_mounted_is_watched() {
    let project = guarded("[policy.src-write-guard]\nsettings.paths = ['app', 'docs/**/*.md']\n");
    let shell = Shell::start(&project, USER);
    shell.is_refused("main", &unseen("echo x >> docs/api.md"));
    shell.works("main", &unseen("touch docs/notes.txt"));
    let (_, reply) = shell.call("main", &unseen("mkdir app && touch app/a.py docs/new.md"));
    reply.expect("pass", &["app/a.py (new) and docs/new.md (new) changed during this call"]);
    shell.is_refused("main", &unseen("touch app/a.py"));
}

#[test]
#[ignore = "needs user namespaces and make"]
fn every_worktree_is_held_wherever_the_agent_is() {
    let project = guarded(GUARD);
    project.sh("git worktree add -q ../beside -b one; git worktree add -q .claude/worktrees/inner -b two");
    let shell = Shell::start(&project, USER);
    shell.is_refused("main", "make -C ../beside generate");
    shell.is_refused("main", &unseen("touch .claude/worktrees/inner/src/a"));
    let shell = Shell { folder: ".claude/worktrees/inner", ..shell };
    shell.is_refused("main", "make generate");
    shell.is_refused("main", &unseen("touch ../../../src/a"));
    shell.works("main", &unseen("touch docs/a"));
    shell.works(CODER, "make generate");
}

#[test]
#[ignore = "needs user namespaces and make"]
fn no_git_operation_is_left_half_applied() {
    let project = guarded(GUARD);
    let (shell, before) = (Shell::start(&project, USER), state(&project));
    for line in ["git switch feature", "git pull --no-rebase . feature", "git stash", "git reset --hard feature"] {
        shell.is_refused("main", &unseen(line)).expect("deny", &["Run git commands yourself"]);
        assert_eq!(state(&project), before, "{line}");
    }
    for line in [
        "git switch feature && make test",
        "git stash && python3 -m unittest; git stash pop",
        "make test && cd \"$(cat place)\" && git pull",
        "git worktree add ../new && make -C ../new generate",
        "bash -c 'git switch feature; make test'",
    ] {
        shell.before("main", line).reply.expect("deny", &["`git ", "a call of its own"]);
    }
    shell.works("main", &unseen("git status && git describe --always --dirty && git config a.b c && git tag v1"));
    shell.works("main", "make report && git add docs && git commit -qm Docs");
    shell.works(
        "main",
        "git init -q ~/other && cd ~/other && git switch -qc a && make --quiet -f /dev/null --eval 'a:' a",
    );
    shell.works("main", "git switch -q feature");
    assert!(project.read("src/app.py").contains("\"hi \""));

    // A script cannot be split, so it is watched.
    project.write("update.sh", "git switch -q main\nmake generate\n");
    let (_, reply) = shell.call("main", "sh update.sh");
    reply.expect("pass", &["\nsrc/version.py (new) changed during", "not confined, because `sh` would not work"]);
}

#[test]
#[ignore = "needs user namespaces and make"]
fn a_commit_hook_is_watched_and_sudo_is_confined_only_for_root() {
    let project = guarded(GUARD);
    project.sh("printf '#!/bin/sh\necho >> src/app.py\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    let shell = Shell::start(&project, USER);
    shell
        .call("main", "git add docs && git commit -qm Docs")
        .1
        .expect("pass", &["src/app.py changed during this call"]);
    shell.before("main", "sudo -v; make generate").reply.expect("deny", &["`sudo -v` cannot"]);
    let restraint = |shell: &Shell| {
        shell.before("main", "sudo make install").reply.expect("pass", &[]);
        project.denywins(&["log", "last", "--json"]).json()["policies"].to_string().contains("\"confined\"")
    };
    assert_eq!([restraint(&shell), restraint(&Shell::start(&project, ROOT))], [false, true]);
}

#[test]
#[ignore = "needs user namespaces and make"]
fn doubt_passes_where_the_call_is_confined() {
    let project = guarded(GUARD);
    let shell = Shell::start(&project, USER);
    project.write("target", "src/app.py");
    shell.is_refused("main", "echo x > \"$(cat target)\"");
    project.write("target", "docs/api.md");
    shell.works("main", "echo x > \"$(cat target)\"");
    project.denywins(&["replay"]).expect(0, &[]);
    for line in ["git switch feature; echo x > \"$f\"", "docker run image; echo x > \"$f\"", "git restore \"$f\""] {
        shell.before("main", line).reply.expect("ask", &[]);
    }
    project.configure(&format!("{GUARD}settings.unresolved = 'ask'\n"));
    shell.before("main", "echo x > \"$f\"").reply.expect("ask", &[]);
    project.configure("[policy.src-write-guard]\nsettings.paths = ['app']\n");
    shell.before("main", "echo x > \"$f\"").reply.expect("ask", &[]);
}

#[test]
#[ignore = "needs user namespaces and make"]
fn every_opaque_case_is_stopped_or_confined() {
    let all = crate::shell::cases::FILES.into_iter().flat_map(crate::shell::cases::read);
    let opaque: Vec<_> = all.filter(|case| case["opaque"] == true).collect();
    assert!(opaque.len() >= 7);
    let project = guarded(GUARD);
    let sources = || project.sh("find src -printf '%p %m %s %T@\n' | sort").stdout;
    let (shell, before) = (Shell::start(&project, USER), sources());
    for command in opaque.iter().map(|case| case["command"].as_str().unwrap()).chain(["make generate"]) {
        let call = shell.before("main", command);
        if !call.reply.stops() {
            let told = shell.after(&call, &shell.run(&call.text));
            assert!(told.text.contains("confined this call"), "{command}: {told:?}");
        }
        assert_eq!(sources(), before, "{command}");
    }
}

#[test]
#[ignore = "needs user namespaces and make"]
fn a_person_can_lift_it() {
    let project = guarded(GUARD);
    let shell = Shell::start(&project, USER);
    let entry = shell.is_refused("main", "make generate").entry().to_owned();
    shell.works("main", "make report");
    project.denywins(&["allow", "last", "--yes"]).expect(0, &["was confined", "make generate", "Allowed once"]);
    shell.is_refused("main", &unseen("touch src/a"));
    shell.works("main", "make generate");
    shell.is_refused("main", "make generate");

    project.denywins(&["pause", "5m"]).expect(0, &[]);
    shell.works("main", "make generate");
    project.denywins(&["resume"]).expect(0, &[]);
    shell.is_refused("main", "make generate");

    project.denywins(&["allow", &entry, "--always", "--yes"]).expect(0, &["commands = [\"make generate\"]"]);
    shell.works("main", "make generate 2>&1 | tail -1");
    shell.is_refused("main", &unseen("touch src/a"));
    shell.before("main", "make generate && make test").reply.expect("deny", &["`make generate` cannot"]);

    project.configure(&format!("{GUARD}mode = 'warn'\n"));
    shell.call("main", &unseen("touch src/b")).1.expect("told", &["src/b (new) changed"]);
    for setting in ["mode = 'observe'", "settings.unseen = 'pass'"] {
        project.configure(&format!("{GUARD}{setting}\n"));
        shell.works("main", &unseen("touch src/a"));
    }
}

#[test]
#[ignore = "needs user namespaces and make"]
fn two_agents_with_one_text_each_keep_their_own_rights() {
    let project = guarded(GUARD);
    let shell = Shell::start(&project, USER);
    for (callers, order) in
        [(["main", CODER], [0, 1]), (["main", CODER], [1, 0]), ([CODER, "main"], [0, 1]), ([CODER, "main"], [1, 0])]
    {
        let calls = callers.map(|caller| shell.before(caller, "make generate"));
        for at in order {
            let ran = shell.run(&calls[at].text);
            assert_eq!(ran.status == Some(0), callers[at] == CODER, "{callers:?} {order:?}: {ran:?}");
            assert_eq!(shell.after(&calls[at], &ran).notice, "");
        }
    }
    assert_eq!(shell.leftovers(), "");
}

#[test]
#[ignore = "needs user namespaces and make"]
fn write_scope_confines_on_request_and_no_policy_undoes_another() {
    let scope = "[policy.write-scope]\nagents = ['writer']\nsettings.unseen = 'confine'\nsettings.paths = ['docs', 'src/lib', '!docs/src']\n";
    let project = guarded(&format!("{GUARD}{scope}"));
    let shell = Shell::start(&project, USER);
    shell.works("subagent:writer", &unseen("touch docs/a build/a ~/a && git tag v1"));
    for file in ["README.md", "new.txt", "docs/src/a", "src/lib/a"] {
        shell.is_refused("subagent:writer", &unseen(&format!("touch {file}")));
    }
    shell.works("main", &unseen("touch README.md"));
}
