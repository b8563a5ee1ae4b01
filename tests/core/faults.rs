//! None of these may turn a denial into a pass.

use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use denywins::component::{Component, digest};

use super::GUARD;
use crate::harness::{BINARY, Project, Ran, Reply};

fn cold() -> Project {
    let project = Project::with_cold_cache();
    project.configure(GUARD);
    project
}

#[track_caller]
fn judges_rightly(project: &Project) -> Reply {
    project.call("main", "Write", "docs/a.md").expect("pass", &[]);
    project.call("main", "Write", "src/a.py").expect("deny", &["src-write-guard denied", "may not change"])
}

/// Starts `line` in a shell in which `$0` is the binary.
fn start(project: &Project, line: &str) -> Child {
    project
        .command("/bin/sh")
        .args(["-c", line, BINARY])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn send(project: &Project, child: &mut Child, path: &str) {
    let payload = project.localise(&Project::payload("main", "Write", path).to_string());
    child.stdin.take().unwrap().write_all(payload.as_bytes()).unwrap();
}

fn finish(child: Child) -> Reply {
    Ran::from(child.wait_with_output().unwrap()).into()
}

fn through(project: &Project, line: &str, path: &str) -> Reply {
    let mut child = start(project, line);
    send(project, &mut child, path);
    finish(child)
}

#[test]
fn a_changed_cache_entry_is_rebuilt_and_never_run() {
    let project = cold();
    project.denywins(&["sync"]).expect(0, &[]);
    let guard = Component::bundled("src-write-guard").unwrap().digest.replace("sha256:", "");
    let mut code = project.cached(".code");
    code.sort_by_key(|file| !file.to_string_lossy().contains(&guard));
    let whole: Vec<_> = code.iter().map(|file| fs::read(file).unwrap()).collect();
    assert_eq!(code.len(), 2);

    let middle = whole[0].len() / 2;
    let mut damaged = whole[0].clone();
    damaged[middle..middle + 64].fill(0xCC);
    for replacement in [&whole[0][..middle], &damaged, &whole[1]] {
        // Putting the old time back must not hide the change.
        let modified = fs::metadata(&code[0]).unwrap().modified().unwrap();
        fs::write(&code[0], replacement).unwrap();
        fs::File::open(&code[0]).unwrap().set_modified(modified).unwrap();
        judges_rightly(&project);
        assert!(fs::read(&code[0]).unwrap() == whole[0]);
    }

    for record in project.cached(".json") {
        fs::write(&record, fs::read_to_string(&record).unwrap().replace("\"write\"", "\"read\"")).unwrap();
    }
    judges_rightly(&project);
}

#[test]
fn a_full_cache_loses_its_least_used_code() {
    let project = cold();
    project.call("main", "Bash", "ls").expect("pass", &[]);
    let version = env!("CARGO_PKG_VERSION");
    project.sh(&format!(
        "cd ~/.cache/denywins/compiled; truncate -s 600M old-{version}.code new-{version}.code; touch -d yesterday old-*"
    ));
    judges_rightly(&project);
    let is_kept = |name| project.path(&format!("~/.cache/denywins/compiled/{name}-{version}.code")).exists();
    assert_eq!([is_kept("old"), is_kept("new")], [false, true]);
}

#[test]
fn a_cache_entry_from_another_wasmtime_is_rebuilt() {
    let project = cold();
    judges_rightly(&project);
    let engine = wasmtime::Engine::default();
    let foreign = engine.precompile_component(&wat::parse_str("(component)").unwrap()).unwrap();
    for (code, record) in project.cached(".code").iter().zip(project.cached(".json")) {
        // The record vouches for the code, as that other version's own would.
        let text = fs::read_to_string(&record).unwrap();
        let json = text.split_once('\n').unwrap().1.replace(&digest(&fs::read(code).unwrap()), &digest(&foreign));
        let checksum = |json: &str| BuildHasherDefault::<DefaultHasher>::default().hash_one(json);
        assert_eq!(text.split_once('\n').map(|(sum, json)| sum == checksum(json).to_string()), Some(true));
        fs::write(record, format!("{}\n{json}", checksum(&json))).unwrap();
        fs::write(code, &foreign).unwrap();
    }
    judges_rightly(&project);
    assert!(project.cached(".code").iter().all(|code| fs::read(code).unwrap() != foreign));
}

#[test]
fn the_cache_is_private_and_a_shared_one_is_not_used() {
    let project = cold();
    judges_rightly(&project);
    let folder = project.path("~/.cache/denywins/compiled");
    for path in project.cached(".code").iter().chain([&folder]) {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    project.call("main", "Write", "src/a.py").expect("deny", &["may not change", "other users can write"]);
}

#[test]
fn without_a_cache_folder_the_verdict_stands_and_the_user_is_told() {
    let project = cold();
    project.write("~/.cache", "a file");
    judges_rightly(&project).expect("deny", &["cache is unusable"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_read_only_or_full_disk_changes_no_verdict_and_loses_no_file() {
    let project = cold();
    let read_only = r#"exec bwrap --ro-bind / / --dev /dev "$0" hook"#;
    let full = r#"exec bwrap --dev-bind / / --size 4096 --tmpfs ~/.cache --size 4096 --tmpfs ~/.local \
        sh -c 'cat /dev/zero > ~/.cache/x 2>/dev/null; cat /dev/zero > ~/.local/x 2>/dev/null; exec "$0" hook' "$0""#;
    for disk in [read_only, full] {
        through(&project, disk, "src/a.py").expect("deny", &["may not change", "cache is unusable"]);
        through(&project, disk, "docs/a.md").expect("pass", &[]);
    }
    let settings = r#"{"model": "mine"}"#;
    let full_project = format!(
        r#"exec bwrap --dev-bind / / --size 4096 --tmpfs "$PWD/.claude" \
        sh -c 'echo "$1" > .claude/settings.json; "$0" init --client claude --yes; echo "status $?"; cat .claude/settings.json' "$0" '{settings}'"#
    );
    Ran::from(start(&project, &full_project).wait_with_output().unwrap()).expect(0, &["status 2", "space", settings]);
}

#[test]
fn no_home_or_path_is_needed() {
    let mut project = cold();
    // With HOME unset, the user database would name the real home, which tests must not write to.
    for (name, folder) in
        [("XDG_CONFIG_HOME", "c"), ("XDG_CACHE_HOME", "k"), ("XDG_STATE_HOME", "s"), ("XDG_DATA_HOME", "d")]
    {
        project.set_env(name, &format!("/home/dev/{folder}"));
    }
    project.unset_env("HOME");
    project.unset_env("PATH");
    judges_rightly(&project);
    project.env = vec![("HOME".to_owned(), "not-absolute".to_owned())];
    judges_rightly(&project).expect("deny", &["no home"]);
}

#[test]
fn sixty_four_first_calls_at_once_all_get_their_verdict() {
    let project = cold();
    let mut children: Vec<_> = (0..64).map(|_| start(&project, r#"exec "$0" hook"#)).collect();
    for (index, child) in children.iter_mut().enumerate() {
        send(&project, child, if index % 2 == 0 { "src/a.py" } else { "docs/a.md" });
    }
    for (index, child) in children.into_iter().enumerate() {
        let (verdict, phrases) = if index % 2 == 0 { ("deny", &["may not change"][..]) } else { ("pass", &[][..]) };
        assert_eq!(finish(child).expect(verdict, phrases).notice, "");
    }
    assert_eq!(project.cached(".code").len(), 1);
}

#[test]
fn a_kill_while_compiling_leaves_nothing_in_the_way() {
    let project = cold();
    let mut child = start(&project, r#"exec "$0" hook"#);
    send(&project, &mut child, "src/a.py");
    while project.cached(".lock").is_empty() {
        assert!(child.try_wait().unwrap().is_none());
    }
    child.kill().unwrap();
    child.wait().unwrap();
    judges_rightly(&project);
}

#[test]
fn compiling_goes_on_after_the_hook_and_its_group_are_killed() {
    let project = cold();
    let mut hook = project.command(BINARY);
    let mut child = hook.arg("hook").process_group(0).stdin(Stdio::piped()).spawn().unwrap();
    send(&project, &mut child, "src/a.py");
    // It has all of its input once it takes the lock, which nothing else then holds.
    let is_locked = |lock: &PathBuf| fs::File::open(lock).unwrap().try_lock().is_err();
    let has_compiler = || !project.sh(&format!("pgrep -P {} || true", child.id())).stdout.is_empty();
    while !(has_compiler() && project.cached(".lock").iter().any(is_locked)) {
        assert!(project.cached(".code").is_empty());
    }
    project.sh(&format!("kill -KILL -{}", child.id()));
    child.wait().unwrap();
    project.cached(".lock").iter().for_each(|lock| fs::File::open(lock).unwrap().lock().unwrap());
    assert_eq!(project.cached(".code").len(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_limit_on_addresses_changes_no_verdict() {
    let project = cold();
    for limit in ["4000000", "unlimited", "2000000"] {
        let line = format!(r#"ulimit -v {limit}; exec "$0" hook"#);
        through(&project, &line, "src/a.py").expect("deny", &["may not change"]);
        assert_eq!(through(&project, &line, "docs/a.md").expect("pass", &[]).notice, "");
    }
}

#[test]
fn half_of_a_surrogate_pair_is_a_character_like_any_other() {
    let project = Project::with(GUARD);
    for half in [r"\ud83d", r"\ude00", r"\ud83d\ud83d\ude00", r"\\\ud83d\n"] {
        for (path, verdict) in [("docs/a.md", "pass"), ("src/HALF.py", "deny")] {
            let payload =
                Project::payload("main", "Write", serde_json::json!({ "file_path": path, "content": "HALF" }));
            let payload = project.localise(&payload.to_string()).replace("HALF", half);
            Reply::from(project.feed(&["hook"], payload.as_bytes())).expect(verdict, &[]);
        }
    }
}

#[test]
fn input_that_never_ends_is_denied() {
    let project = Project::with(GUARD);
    let mut child = start(&project, r#"exec "$0" hook"#);
    let _held_open = child.stdin.take();
    finish(child).expect("fault", &["did not finish sending"]);
}

#[test]
fn a_denial_that_cannot_be_printed_blocks_by_its_status() {
    let project = Project::with(GUARD);
    through(&project, r#"exec "$0" hook >&-"#, "src/a.py").expect("deny", &["may not change"]);
    let mut child = start(&project, r#"exec "$0" hook"#);
    drop(child.stdout.take());
    send(&project, &mut child, "src/a.py");
    finish(child).expect("deny", &["may not change"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_stack_overflow_in_the_host_blocks() {
    let project = Project::with(GUARD);
    // Nesting that is within the limits needs more than this stack.
    let nested = format!("{}touch src/a.py{}", "echo $(".repeat(30), ")".repeat(30));
    let mut child = start(&project, r#"ulimit -s 64; exec "$0" hook"#);
    child.stdin.take().unwrap().write_all(Project::payload("main", "Bash", nested).to_string().as_bytes()).unwrap();
    finish(child).expect("deny", &["overflowed its stack"]);
}

#[test]
#[cfg(debug_assertions)]
fn a_panic_in_the_host_blocks_a_call_and_never_loops_a_stop() {
    let mut project = Project::with(GUARD);
    project.set_env("DENYWINS_DEBUG_PANIC", "1");
    project.call("main", "Read", "README.md").expect("fault", &["panicked", "bug"]);
    project.call("main", "Stop", "").expect("pass", &["panicked"]);
}

#[test]
#[cfg(target_os = "linux")]
fn too_much_input_is_denied_under_a_cap_on_memory() {
    let project = Project::with(GUARD);
    let capped = |kilobytes: usize, input: &str| {
        finish(start(&project, &format!(r#"ulimit -d {kilobytes}; {{ {input}; }} 2>/dev/null | "$0" hook"#)))
    };
    let zeros = |count: usize| format!(r#"printf '{{"a":['; yes 0, | head -n {count}"#);
    capped(400_000, "cat /dev/zero").expect("fault", &["larger than the limit of 64 MiB"]);
    capped(400_000, &zeros(10_000_000)).expect("fault", &["1000000 JSON values"]);
    capped(60_000, &zeros(990_000)).expect("deny", &["memory allocation"]);
}

#[test]
fn a_payload_of_forty_megabytes_is_judged() {
    let project = Project::with(GUARD);
    let input = serde_json::json!({ "file_path": "src/big.txt", "content": "\\\",[{xxxx".repeat(4 << 20) });
    project.call("main", "Write", input).expect("deny", &["may not change src/big.txt"]);
}

#[test]
#[ignore = "needs strace"]
fn a_kill_before_any_write_of_init_or_add_loses_nothing() {
    let component = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/0.1.0/project/frozen.wasm");
    for arguments in
        [&["init", "--client", "claude", "--policy", "block-skip", "--yes"][..], &["add", "./frozen.wasm", "--yes"]]
    {
        let mut kills = 0;
        loop {
            let project = Project::with(&format!("# Mine.\n{GUARD}"));
            project.write(".claude/settings.json", r#"{"model": "mine"}"#);
            project.write("frozen.wasm", fs::read(component).unwrap());
            // Every file is written to a draft and then renamed.
            let inject = format!("inject=/^rename:signal=KILL:when={}", kills + 1);
            let ran = project
                .command("strace")
                .args(["-o", "/dev/null", "-e", &inject, BINARY])
                .args(arguments)
                .output()
                .unwrap();
            if ran.status.code().is_some() {
                Ran::from(ran).expect(0, &[]);
                break;
            }
            kills += 1;
            assert!(project.read("denywins.toml").starts_with("# Mine.\n"));
            assert_eq!(
                serde_json::from_str::<serde_json::Value>(&project.read(".claude/settings.json")).unwrap()["model"],
                "mine"
            );
            judges_rightly(&project);
            project.denywins(arguments).expect(0, &[]);
        }
        assert!(kills >= 2, "{arguments:?}");
    }
}
