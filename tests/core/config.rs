use std::process::Command;

use super::GUARD;
use crate::harness::{BINARY, Project, Ran};

#[test]
fn a_mistake_denies_every_call_with_its_line_and_fix() {
    let project = Project::new();
    for (config, phrases) in [
        ("[policy.src-write-guard", &["denywins.toml:1:"][..]),
        ("\n[policies.src-write-guard]", &["denywins.toml:2:2", "policies", "[policy."]),
        ("[policy.src-write-guard]\nmode\u{A0}= \"ask\"", &[":2:", "no-break space"]),
        ("[policy.src-write-guard]\nmode = “ask”", &[":2:", "curly quote"]),
        ("[policy.src-write-guard]\rmode = \"ask\"", &[":1:", "carriage return"]),
        ("version = 2\nnovelty = 1", &["denywins.toml:1:1", "upgrade denywins"]),
        ("[policy.src-write-guard]\nexcept_agents = []", &[":2:1", "did you mean `except-agents`?"]),
        ("[policy.src-write-guard]\npaths = []", &[":2:1", "settings.paths"]),
        ("[policy.src-write-guard]\nmode = \"Observe\"", &[":2:8", "did you mean `observe`?"]),
        ("[policy.src-write-guard]\nagents = \"coder\"", &[":2:10", "expected a list", "in brackets"]),
        ("[policy.src-write-guard]\nmode = observe", &[":2:8", "in quotes"]),
        ("[policy.src-write-guard]\nenabled = false", &[":2:1", "remove that"]),
        ("[policy.src-write-guard]\nsettings.paths = [\"src\\lib\"]", &[":2:", "single quotes"]),
        ("[policy.src-write-guard]\nsettings.paths = [\"C:\\Users\"]", &[":2:", "single quotes"]),
        ("[policy.block-skip]\n[policy.block-skip]", &[":2:9", "its own name"]),
        ("[policy.write-scope]", &[":1:9", "missing key `paths`"]),
        ("[policy.mine]\nuse = \"registry.example/team/mine:1\"", &[":2:1", "oci://"]),
        ("[policy.src-write-guard]\nagents = []", &[":2:1", "nobody"]),
        ("[policy.src-write-guard]\nagents = [\"a\",\n \"@subagents\"]", &[":3:2", "@subagent"]),
        (
            "[policy.src-write-guard]\n\nsettings.writer = []",
            &[":3:10", "has no setting `writer`", "did you mean `writers`?"],
        ),
        (
            "[policy.src-write-guard.settings]\npaths = [\n  \"src\",\n  \"lib/[\",\n]",
            &[":4:3", "not a valid path pattern"],
        ),
        (
            "[policy.src-write-guard]\nagents = [\"x\"]\nsettings.unresolved = \"dney\"",
            &[":3:10", "did you mean `deny`?"],
        ),
        ("[policy.src-write-guard]\nsettings.paths = \"src\"", &[":2:10", "expected a list", "in brackets"]),
        ("[policy.Src-Write-Guard]", &[":1:9", "did you mean `src-write-guard`?"]),
        ("[policy.mine]\nuse = \"./missing.wasm\"", &[":2:1", "missing.wasm"]),
        ("[policy.self-protect]\nmode = \"observe\"", &["always on"]),
        ("[policy.\"a\\nb\"]\nuse = \"block-skip\"", &["cannot name a policy"]),
        ("[policy.require-tests]\ngrant.run.t = { command = \"true\", timeout = \"soon\" }", &[":2:35", "\"10m\""]),
        ("[policy.require-tests]\ngrant.run.t = { comand = \"true\" }", &[":2:", "expected a command"]),
    ] {
        project.write("denywins.toml", config);
        project.call("subagent:coder", "Read", "README.md").expect("fault", phrases).expect("fault", &["help:"]);
        project.call("main", "Stop", "").expect("pass", phrases);
        project.denywins(&["list"]).expect(2, phrases);
    }
}

#[test]
fn no_config_denies_and_says_how_to_make_one() {
    Project::new().call("main", "Read", "README.md").expect("fault", &["denywins init"]);
}

#[test]
fn a_config_that_cannot_be_read_is_never_skipped() {
    for (make, cause) in [
        ("mkfifo denywins.toml", "regular file"),
        ("ln -s gone denywins.toml", "cannot read"),
        (r"printf '\377\376[\0' > denywins.toml", "UTF-8"),
        ("head -c 2000000 /dev/zero > denywins.toml", "larger than"),
    ] {
        let project = Project::new();
        project.write("~/.config/denywins/denywins.toml", GUARD);
        project.sh(make);
        project.call("main", "Read", "README.md").expect("fault", &["denywins.toml", cause]);
    }
}

#[test]
fn a_config_saved_on_windows_means_the_same() {
    let project = Project::with("\u{FEFF}\r\n[policy.src-write-guard]\r\n\r\nsettings.paths = ['docs\\']\r\n");
    project.call("main", "Write", "docs/a.md").expect("deny", &["src-write-guard denied"]);
    project.call("main", "Write", "src/a.py").expect("pass", &[]);
}

#[test]
fn layers_add_up_and_none_loosens_another() {
    let mut project = Project::with(
        "[policy.src-write-guard]\nsettings.writers = [\"@main\"]\nsettings.paths = [\"src\", \"tests\"]",
    );
    project.write("~/.config/denywins/denywins.toml", GUARD);
    project.write("docs/denywins.toml", "[policy.inner]\nuse = \"src-write-guard\"");
    project.call("main", "Write", "src/a.py").expect("deny", &[]);
    project.call("subagent:x", "Write", "tests/a.py").expect("deny", &[]);
    project.call("main", "Write", "docs/src/a.py").expect("pass", &[]);

    // Started in a subdirectory, each layer keeps its own root.
    project.set_env("CLAUDE_PROJECT_DIR", "/home/dev/project/docs");
    project.call("main", "Write", "docs/src/a.py").expect("deny", &["inner denied"]);
    project.call("main", "Write", "src/a.py").expect("deny", &["src-write-guard denied"]);
}

#[test]
fn the_payloads_directory_chooses_no_config() {
    let project = Project::with(GUARD);
    project.write("~/elsewhere/denywins.toml", "");
    let mut payload = Project::payload("main", "Bash", "touch ../project/src/a.py");
    payload["cwd"] = "/home/dev/elsewhere".into();
    project.send(&payload).expect("deny", &["src/a.py"]);
}

#[test]
fn a_variable_adds_a_config_and_never_moves_the_cache_into_the_project() {
    let mut project = Project::with("");
    project.write("~/.config/denywins/denywins.toml", GUARD);
    project.write("~/xdg/denywins/denywins.toml", "[policy.block-destructive]");
    for (folder, verdict) in [("/home/dev/xdg", "deny"), ("/home/dev/project/x", "pass"), ("../xdg", "pass")] {
        project.set_env("XDG_CONFIG_HOME", folder);
        project.call("main", "Write", "src/a.py").expect("deny", &[]);
        project.call("main", "Bash", "git push --force").expect(verdict, &[]);
    }
    project.sh("mkdir cache; ln -s project/cache ../shortcut");
    for folder in ["/home/dev/project/cache", "/home/dev/shortcut"] {
        project.set_env("XDG_CACHE_HOME", folder);
        project.call("main", "Write", "src/a.py").expect("deny", &[]);
        assert!(!project.path("cache/denywins").exists());
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_system_layer_binds_and_cannot_be_paused() {
    let project = Project::with("[policy.block-skip]");
    project.write("~/system/denywins.toml", GUARD);
    let run = |arguments: &[&str]| -> Ran {
        let mut bwrap: Command = project.command("bwrap");
        bwrap
            .args(["--dev-bind", "/", "/", "--tmpfs", "/etc", "--ro-bind"])
            .arg(project.path("~/system"))
            .arg("/etc/denywins");
        bwrap.arg(BINARY).args(arguments).output().unwrap().into()
    };
    run(&["pause", "1h", "--policy", "src-write-guard"]).expect(2, &["cannot be paused"]);
    run(&["pause", "1h"]).expect(0, &["Paused block-skip"]);
    run(&["check", "touch src/a.py"]).expect(1, &["src-write-guard denied"]);
}
