//! Input that is past a limit or broken is unresolved, and never a crash or a hang.

use super::{Random, cases, effects, setting};
use crate::harness::Project;

#[test]
fn past_a_limit_the_call_is_asked_about() {
    let project = Project::with("[policy.src-write-guard]");
    let nested = |open: &str, close: &str, count| format!("echo {}x{}", open.repeat(count), close.repeat(count));
    for (command, reason) in [
        ("x".repeat(3 << 20), "too long"),
        (nested("$(echo ", ")", 500), "nested too deeply"),
        (nested("$((", "))", 20_000), "too many substitutions"),
        (format!("{}ls{}", "( ".repeat(5000), " )".repeat(5000)), "nested too deeply"),
        (format!("cat {}", "<<a ".repeat(5000)), "heredocs"),
        (format!("{}ls", "sudo ".repeat(100)), "nested too deeply"),
        ("again() { again; }; again".to_owned(), "nested too deeply"),
        ("x='eval \"$x\"'; eval \"$x\"".to_owned(), "nested too deeply"),
        (format!("a=12345678; {}", "a=$a$a; ".repeat(60)), "too much text"),
        ("for a in {1..150}; do f; done; f() { :; }; ".repeat(100), "too many commands"),
        ("echo {1..150}{1..25} {1..150}{1..25} {1..150}{1..25} last".to_owned(), "too many arguments"),
        (format!("touch {}", "{a,b}".repeat(40)), "could"),
    ] {
        let reply = project.call("main", "Bash", command.as_str());
        assert!(reply.is("ask", &[reason]), "{command:.60}: {reply:?}");
    }
}

#[test]
fn large_commands_below_the_limits_are_followed_to_their_end() {
    let project = Project::with("[policy.src-write-guard]");
    let document = format!("cat > docs/a.md <<'EOF'\n{}EOF\n", "Run `rm -rf $(ls src)` or ${x}.\n".repeat(32_000));
    for start in [document, "make && ".repeat(500), "echo hello >> build/a.txt\n".repeat(1000)] {
        project.call("main", "Bash", format!("{start}touch docs/x")).expect("pass", &[]);
        project.call("main", "Bash", format!("{start}touch src/x")).expect("deny", &["src/x"]);
    }
}

#[test]
fn fifos_devices_and_link_loops_never_block() {
    let project = Project::with("[policy.src-write-guard]");
    project.sh("mkfifo pipe.sh; ln -s loop loop; ln -s . docs/again; echo '. ./self.sh' > self.sh");
    for command in ["sh pipe.sh", "./pipe.sh", "sh < pipe.sh", "tar xf pipe.sh", "patch -i /dev/zero", "sh self.sh"] {
        assert!(project.call("main", "Bash", command).is("ask", &[]), "{command}");
    }
    for command in
        ["touch loop/x", "sh loop", "rm docs/**/*.md", "find -L docs -name '*.md' -delete", "cp -r docs /tmp"]
    {
        assert!(project.call("main", "Bash", command).is("pass", &[]), "{command}");
    }
}

#[test]
fn a_tree_too_large_to_walk_keeps_what_is_known() {
    let project = Project::with("[policy.src-write-guard]");
    project.sh("mkdir -p build/many src/__pycache__; cd build/many; seq 21000 | xargs touch");
    project.call("main", "Bash", "find . -name __pycache__ -exec rm -r {} +").expect("pass", &[]);
    project.call("main", "Bash", "find build -name '*.py' -delete; rm build/many/*").expect("pass", &[]);
    project.call("main", "Bash", "find . -name '*.py' -delete").expect("stop", &[]);
    project.call("main", "Bash", "ls build/many/*; rm s*/app.py").expect("stop", &[]);
}

#[test]
fn mangled_commands_never_panic() {
    const NOISE: [&str; 24] = [
        "'", "\"", "\\", "$(", ")", "${", "}", "`", "<<", "\n", "é", "\u{F8FF}", " -", "{a,b}", "*", "[", "$((", ";",
        "|", " ", "/", "=", "\0", "''",
    ];
    let (project, mut random) = (Project::new(), Random(setting("DENYWINS_TEST_SEED", 1)));
    let commands = cases::FILES.map(cases::read).concat();
    for _ in 0..setting("DENYWINS_TEST_ROUNDS", 2000) {
        let mut command = commands[random.below(commands.len())]["command"].as_str().unwrap().to_owned();
        for _ in 0..=random.below(3) {
            let start = command.floor_char_boundary(random.below(command.len() + 1));
            let end = command.floor_char_boundary(start + random.below(6));
            command.replace_range(start..end, random.pick(&NOISE));
        }
        let found = std::panic::catch_unwind(|| effects(&project, &command)).unwrap_or_else(|_| panic!("{command:?}"));
        // A rewrite cuts the command at these places.
        for span in found.commands.iter().flat_map(|command| &command.spans) {
            assert!(command.get(span.clone()).is_some(), "{command:?}: {span:?}");
        }
    }
}
