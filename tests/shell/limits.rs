//! Input that is past a limit or broken is unresolved, and never a crash or a hang.

use denywins::event::ToolCall;
use serde_json::json;

use super::{effects, effects_of};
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
        (":; ".repeat(30_000), "too many commands"),
        (format!("{}ls", "time -p ! coproc ".repeat(20_000)), "nested too deeply"),
        (format!("echo '{}'", "{".repeat(100_000)), "braces"),
        (format!("echo '{}'", "{{a} }".repeat(50_000)), "braces"),
        (format!("case a in {}) ;; esac", "[".repeat(100_000)), "braces"),
        (format!("cp {}a b", "-a ".repeat(2000)), "too many options"),
        (format!("touch {}", "{a,b}".repeat(40)), "could"),
    ] {
        let reply = project.call("main", "Bash", command.as_str());
        assert!(reply.is("ask", &[reason]), "{command:.60}: {reply:?}");
    }
}

/// Two parts that are each within the limits, and whose sizes would multiply.
#[test]
fn ignore_rules_are_not_followed_down_a_path_that_cannot_exist() {
    let found = effects(&Project::new(), &format!("git clean -fX {}; rm docs/api.md", "a/".repeat(50_000)));
    assert!(found.accesses.iter().any(|access| access.target.real.name() == "api.md"));
}

#[test]
fn work_that_grows_with_the_product_of_two_lengths_is_given_up() {
    let project = Project::new();
    for (start, first, middle, second, end) in [
        ("cd ", "a/", "; ", "ls; ", ""),
        ("git -C ", "a/", "", "b/", " reset --hard"),
        ("git -C ", "a/", "", "b/", " switch topic"),
        ("IFS='", "xxxx", "'; a='", "y", "'; echo $a"),
        ("a=", "xxxx", "; a=$a$a$a$a; echo ", "$a", ""),
        ("export a='", "xxxx", "'; ", "b=1 c; ", ""),
        ("echo '", "a", "' | xargs -I@ echo ", "@", ""),
        ("echo '", "a", "' | parallel echo ", "{}", ""),
        ("sed -i'", "*", "' s/a/b/ ", "a", ""),
        ("perl -i'", "*", "' -e1 ", "a", ""),
        ("pwsh -c \"'", "x", "'", "|sort", "\""),
        ("pwsh -c \"'", "x", "'", " >a", "\""),
        ("pwsh -c 'ls ", "a,", "a -filter ", "b,", "b'"),
    ] {
        let found = effects(&project, &[start, &first.repeat(20_000), middle, &second.repeat(20_000), end].concat());
        assert!(
            found.unresolved.iter().any(|doubt| doubt.reason.starts_with("it ") && doubt.reason.contains(" too ")),
            "{start}{first}{middle}{second}"
        );
    }
}

#[test]
fn a_walk_with_many_patterns_to_try_is_cut_short() {
    let project = Project::new();
    project.sh("mkdir build/many; cd build/many; seq 2000 | xargs touch");
    for program in ["find build/many -type f ! -name @ -delete", "grep -rL x build/many --exclude=@ | xargs rm"] {
        let is_cut = |length| effects(&project, &program.replace('@', &"a".repeat(length))).accesses.len() < 1000;
        assert_eq!((is_cut(100), is_cut(100_000)), (false, true), "{program}");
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
    project.sh("mkdir -p build/many src/__pycache__; cd build/many; seq 121000 | xargs touch");
    project.call("main", "Bash", "find . -name __pycache__ -exec rm -r {} +").expect("pass", &[]);
    project.call("main", "Bash", "find build -name '*.py' -delete; rm build/many/*").expect("pass", &[]);
    project.call("main", "Bash", "find . -name '*.py' -delete").expect("stop", &[]);
    project.call("main", "Bash", "ls build/many/*; rm s*/app.py").expect("deny", &["src/app.py"]);
}

#[test]
fn the_lists_of_a_file_tool_do_not_multiply_without_limit() {
    let project = Project::new();
    let (paths, edits) = (vec!["docs/a"; 20_000], vec![json!({ "new_string": "x" }); 20_000]);
    for (tool, input) in [
        ("mcp__files__copy_file", json!({ "source": paths, "destination": paths })),
        ("MultiEdit", json!({ "paths": paths, "edits": edits })),
        ("MultiEdit", json!({ "file_path": "a".repeat(1 << 20), "edits": edits })),
        ("Write", json!({ "paths": paths, "content": "x".repeat(1 << 20) })),
    ] {
        let call = ToolCall { tool: tool.to_owned(), input: input.as_object().unwrap().clone() };
        let found = effects_of(&project, &call);
        assert!(
            found.accesses.len() <= 12_001
                && found.is_unread()
                && found.unresolved[0].reason.contains("too many files"),
            "{tool}"
        );
    }
}
