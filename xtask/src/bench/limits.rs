//! The processor time of calls that reach or pass a limit, with every bundled policy on.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use super::calls::{Call, call, shell, write};
use super::rules::THREE;
use super::subject::Subject;
use super::{FIVE, THE_REST, parse};

/// Trees, scripts and archives that the calls work on.
const PROJECT: &str = r#"
files() { mkdir -p "$1"; (cd "$1"; seq -f "$2" "$3" | xargs touch); }
mkdir -p node_modules; (cd node_modules; seq -f 'p%g/lib' 2000 | xargs mkdir -p; printf '%s\0' p{1..2000}/lib/{1..60}.js | xargs -0 touch)
files build/flat %g.txt 80000; files build/keys %g.pem 2000; files tests/many test_%g.py 2000
mkdir ../other; for n in {1..2000}; do printf 'def test_a():\n    assert 1\n%.0s' {1..110} > ../other/test_$n.py; done
echo KEY=made-up > .env; tar czf build/all.tgz build/keys tests/many
seq -f 'echo %g > build/out.txt' 30000 > steps.sh; seq -f '[ -e a%0100g ] || :' 8000 > bytes.sh
seq -f 'touch build/%g-{1..4000}' 9 > accesses.sh; seq -f 'sh bytes.sh %g' 100 > opened.sh
"#;

const ROUNDS: usize = 3;

fn calls() -> Vec<(&'static str, Call)> {
    let grown = |start: &str, middle: &str, bytes: usize, end: &str| {
        shell(&[start, &middle.repeat(bytes / middle.len()), end].concat())
    };
    let edits = vec![json!({ "old_string": "x = 1", "new_string": "x = 2" }); 10_000];
    let test = "#[test] fn ignore() {}\n";
    vec![
        (
            "a quoted heredoc of 15 MB",
            grown("cat > docs/a.md <<'E'\n", "Run `make $(ALL)` to build it.\n", 15_000_000, "E"),
        ),
        (
            "an expanding heredoc of 4 MB",
            grown("cat > docs/a.md <<E\n", "The files are kept for a week.\n", 4_000_000, "E"),
        ),
        ("one argument of 1 MB", grown("git commit -m \"", "Say \\\"why\\\" it changed. ", 1_000_000, "\"")),
        ("1 MB of short commands", grown("", "echo a >> build/a.txt\n", 1_000_000, "")),
        ("700 KB that only zsh accepts", grown("", "echo 'a few words to print'\n", 700_000, "for a (1 2) :")),
        ("1 MB of operands", grown("rm -f ", "build/some/file.txt ", 1_000_000, "")),
        ("1 MB of one-letter words", grown("echo ", "a ", 1_000_000, "")),
        ("1 MB of Python", grown("python3 - <<'E'\n", "open('build/a', 'w').write(str(1 + 2))\n", 1_000_000, "E")),
        ("1 MB of PowerShell", call("PowerShell", json!({ "command": "Write-Output a > build/a\n".repeat(40_000) }))),
        ("1,000 queries", grown("psql <<'E'\n", "SELECT a, count(*) FROM t WHERE b > 1 GROUP BY 1;\n", 50_000, "E")),
        ("15 MB of SQL", grown("psql <<'E'\n", "SELECT a, count(*) FROM t WHERE b > 1 GROUP BY 1;\n", 15_000_000, "E")),
        ("10,000 addresses", grown("", "curl -s https://code.example/a; git fetch; ", 215_000, "")),
        ("doubling a variable", grown("a=12345678; ", "a=$a$a; ", 500, "")),
        (
            "three nested loops",
            shell(
                "for a in {1..150}; do for b in build/keys/*; do for c in 1 2; do cp $b build/$a$c; done; done; done",
            ),
        ),
        ("a thousand loops", grown("", "for a in {1..150}; do rm -f build/$a; done; ", 44_000, "")),
        ("scripts past each limit", shell("sh steps.sh; sh bytes.sh; sh accesses.sh; sh opened.sh; cat .env*")),
        ("a hundred such scripts", grown("", "sh steps.sh; sh accesses.sh; ", 1450, "")),
        ("`rm -rf` of 2,000 packages", shell("rm -rf node_modules/*")),
        ("`rm -rf` of 120,000 files", shell("rm -rf node_modules")),
        ("`tar` of the project", shell("tar czf /tmp/a.tgz --exclude=.env --exclude=keys .")),
        ("a glob of 80,000 files", shell("cat build/flat/*")),
        ("`find` and `xargs` over all", shell("find . -type f | xargs grep -l x | xargs sed -i s/a/b/")),
        ("a hundred walks", grown("", "find . -name '*.tmp' -delete; grep -r --include='*.key' x .; ", 3000, "")),
        ("`git clean` and `git stash`", shell("git clean -fdx; git stash -u; git checkout .")),
        ("reading 2,000 keys", shell("find build/keys -type f | xargs grep x")),
        ("a hundred recursive searches", grown("", "grep -rn x . | sort; ", 2100, "")),
        ("an env file through 10,000 filters", grown("cat .env", " | sed s/a/b/", 130_000, "")),
        ("unpacking 4,000 files a hundred times", grown("", "tar xf build/all.tgz; ", 2200, "")),
        ("copying in 2,000 tests of 3 KB", shell("cp ../other/* tests/")),
        ("editing 2,000 tests", shell("sed -i 's/a/b/' tests/many/*")),
        ("10,000 edits of one test", call("MultiEdit", json!({ "file_path": "tests/test_app.py", "edits": edits }))),
        ("a test of 10 MB", call("Write", json!({ "file_path": "tests/a.rs", "content": test.repeat(440_000) }))),
        ("a Write of 60 MB", write(60_000_000)),
        ("a million JSON values", call("mcp__notes__add", json!({ "notes": vec!["a"; 999_000] }))),
    ]
}

pub fn run(arguments: &[String]) -> Result<()> {
    let (options, scratch) = (parse(arguments)?, tempfile::tempdir()?);
    let subject = project(&options.binary, &scratch.path().canonicalize()?)?;
    println!("| Call | Verdict | Processor ms |\n|---|---|--:|");
    let mut faults = Vec::new();
    for (name, call) in calls() {
        let mut runs = (0..ROUNDS).map(|_| subject.processor_time(&call)).collect::<Result<Vec<_>>>()?;
        runs.sort();
        let (time, reply) = &runs[ROUNDS / 2];
        let verdict = ["deny", "ask"].into_iter().find(|verdict| reply.contains(&format!(r#"Decision":"{verdict}"#)));
        println!("| {name} | {} | {} |", verdict.unwrap_or("pass"), time.as_millis());
        faults.extend(reply.contains("error: ").then(|| format!("{name}: {reply:.600}")));
    }
    ensure!(faults.is_empty(), "a policy failed:\n{}", faults.join("\n"));
    Ok(())
}

fn project(binary: &Path, scratch: &Path) -> Result<Subject> {
    let subject = Subject::denywins(scratch, "limits", binary, &format!("{FIVE}{THE_REST}{THREE}"), Vec::new())?;
    subject.prepare(&["bash", "-ec", PROJECT])?;
    subject.prepare(&["denywins", "sync"])?;
    Ok(subject)
}
