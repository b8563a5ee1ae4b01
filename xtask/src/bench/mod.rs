//! Whole-process latency of the hook, as a client feels it.
//!
//! All subjects take turns within one run, so that a noisy machine slows them alike.

pub mod baseline;
mod calls;
pub mod hot_code;
pub mod limits;
mod rules;
mod subject;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use calls::Call;
use subject::{Subject, Timed};

const TWO: &str = "[policy.src-write-guard]\n[policy.readonly-sql]\n";
const FIVE: &str = "[policy.src-write-guard]\n[policy.readonly-sql]\n[policy.block-destructive]\n[policy.protect-files]\n[policy.block-skip]\n";
const THE_REST: &str = r#"
[policy.tool-rules]
settings.deny = ["WebFetch", "Agent(Explore)"]
[policy.command-rules]
settings.deny = ["git push", "npm publish"]
[policy.write-scope]
settings.paths = ["src", "tests", "docs", "build"]
[policy.require-tests]
grant.run.tests = "true"
"#;

/// The kind of hook that people write by hand.
const BASH_HOOK: &str = r#"input=$(cat)
[ "$(jq -r .tool_name <<< "$input")" = Bash ] || exit 0
line=$(jq -r '.tool_input.command // empty' <<< "$input")
if grep -q src/ <<< "$line" && grep -qE '\b(rm|mv|cp|tee|sed -i)\b|>' <<< "$line"; then echo Blocked >&2; exit 2; fi"#;

/// Other guards, measured if they are on the PATH.
const PEERS: [&[&str]; 2] =
    [&["cc-safety-net", "hook", "--claude-code"], &["openmoat", "guard", "--host", "claude-code"]];

struct Options {
    binary: PathBuf,
    /// Another binary, which is measured beside it on the calls that destroy nothing.
    beside: Option<PathBuf>,
    rounds: usize,
    /// Leaves out the slow subjects.
    quick: bool,
    components: Vec<PathBuf>,
}

pub fn run(arguments: &[String]) -> Result<()> {
    let options = parse(arguments)?;
    let scratch = tempfile::tempdir()?;
    let mut subjects = subjects(&options, &scratch.path().canonicalize()?)?;
    subjects.iter().try_for_each(Subject::warm_up)?;
    for round in 0..options.rounds {
        for subject in subjects.iter_mut().filter(|subject| round % subject.every == 0) {
            subject.measure()?;
        }
    }
    let floor = subjects[0].percentile(50);
    println!(
        "| Subject | Runs | Median ms | × /bin/true | Mean ms | 99th ms | Peak MB |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    for subject in &subjects {
        let ms = |time: Duration| time.as_secs_f64() * 1000.0;
        let (median, runs) = (subject.percentile(50), subject.times.len());
        let tail = if runs >= 100 { format!("{:.2}", ms(subject.percentile(99))) } else { "-".to_owned() };
        let memory = subject.peak_kilobytes().map_or("-".to_owned(), |peak| format!("{:.1}", peak as f64 / 1024.0));
        println!(
            "| {} | {runs} | {:.2} | {:.1} | {:.2} | {tail} | {memory} |",
            subject.name,
            ms(median),
            ms(median) / ms(floor),
            ms(subject.mean())
        );
    }
    Ok(())
}

fn parse(arguments: &[String]) -> Result<Options> {
    let mut options =
        Options { binary: PathBuf::new(), beside: None, rounds: 600, quick: false, components: Vec::new() };
    let mut arguments = arguments.iter();
    while let Some(flag) = arguments.next() {
        let mut value = || arguments.next().with_context(|| format!("{flag} needs a value"));
        match flag.as_str() {
            "--binary" => options.binary = fs::canonicalize(value()?)?,
            "--beside" => options.beside = Some(fs::canonicalize(value()?)?),
            "--component" => options.components.push(fs::canonicalize(value()?)?),
            "--rounds" => options.rounds = value()?.parse::<usize>()?.max(1),
            "--quick" => options.quick = true,
            _ => bail!("bench has no option {flag}"),
        }
    }
    if options.binary.as_os_str().is_empty() {
        let arguments = ["build", "--release", "--package", "denywins"];
        let built = crate::cargo().args(arguments).status()?;
        ensure!(built.success(), "the release build failed");
        options.binary = crate::workspace().join("target/release/denywins");
    }
    Ok(options)
}

fn subjects(options: &Options, scratch: &Path) -> Result<Vec<Subject>> {
    let other = |name: &str, words: &[&str]| Subject::new(scratch, name, words, calls::mix());
    let hook = |name: &str, config: &str, calls| Subject::denywins(scratch, name, &options.binary, config, calls);
    let mut subjects = vec![
        other("/bin/true", &["/bin/true"])?,
        hook("both hooks, through the registered shell line", FIVE, calls::mix())?.registered()?.timing(Timed::Both),
        hook("both hooks, without a shell", FIVE, calls::mix())?.timing(Timed::Both),
        hook("five policies", FIVE, calls::mix())?,
        hook("five policies, through the registered shell line", FIVE, calls::mix())?.registered()?,
        hook("five policies, a Read", FIVE, vec![calls::read("src/app.py")])?,
        hook("five policies, `git status`", FIVE, vec![calls::shell("git status --short")])?,
        hook("src-write-guard and readonly-sql", TWO, calls::mix())?,
        hook("ten policies", &format!("{FIVE}{THE_REST}"), calls::mix())?,
    ];
    subjects.extend(around_a_call(&hook("five policies", FIVE, Vec::new())?, "five policies"));
    if let Some(beside) = &options.beside {
        let harmless =
            ["cargo build --release 2>&1 | tail -5", "git status --short && git diff --stat", "ls docs > list.txt"];
        let alone = harmless.map(|line| (format!("`{}`", line.replace('|', "\\|")), vec![calls::shell(line)]));
        for (name, calls) in alone.into_iter().chain([("the mix".to_owned(), calls::mix())]) {
            subjects.push(hook(&name, FIVE, calls.clone())?);
            subjects.push(Subject::denywins(scratch, &format!("{name}, by the other binary"), beside, FIVE, calls)?);
        }
    }
    for count in [1, 10, 100] {
        // The exclusion makes each instance judge the call, and let it pass.
        let paths = |index| format!(r#"["lib{index}", "tests", "!tests/test_cart.py"]"#);
        let instance =
            |index| format!("[policy.p{index}]\nuse = \"src-write-guard\"\nsettings.paths = {}\n", paths(index));
        let config: String = (0..count).map(instance).collect();
        subjects.push(hook(&format!("Write, judged by {count} × src-write-guard"), &config, vec![calls::write(1000)])?);
    }
    for component in &options.components {
        let name = format!("Write, judged by {}", component.file_name().unwrap_or_default().display());
        subjects.push(hook(&name, "", vec![calls::write(1000)])?.with_component(component)?);
    }
    subjects.extend(with_unseen_programs(hook)?);
    subjects.extend(rules::subjects(hook)?);
    subjects.extend(baseline::subjects(hook)?);
    if options.quick {
        return Ok(subjects);
    }

    for (name, bytes, every) in [("1 KB", 1000, 1), ("1 MB", 1_000_000, 5), ("10 MB", 10_000_000, 20)] {
        subjects
            .push(hook(&format!("five policies, Write of {name}"), FIVE, vec![calls::write(bytes)])?.once_in(every));
    }
    for (name, bytes, every) in [("2 KB", 2000, 1), ("1 MB", 1_000_000, 5), ("10 MB", 10_000_000, 20)] {
        subjects
            .push(hook(&format!("five policies, masking {name}"), FIVE, vec![calls::masked(bytes)])?.once_in(every));
    }
    let saving = FIVE.replace("destructive]\n", "destructive]\nsettings.in-project = \"save\"\n");
    subjects.extend(in_a_large_repository(hook("five policies, project of 100,000 files", &saving, calls::mix())?)?);
    let notes = hook("saving 1,000 files of 2 KB", &saving, vec![calls::saved("rm -rf notes")])?.once_in(5);
    fs::create_dir(notes.project.join("notes"))?;
    (0..1000).try_for_each(|file| fs::write(notes.project.join(format!("notes/{file}.md")), format!("{file:2000}")))?;
    subjects.push(notes);
    for (name, call) in [("a Write", calls::write(1000)), ("SQL in a shell command", calls::sql_in_shell())] {
        subjects.push(hook(&format!("five policies, empty cache, {name}"), FIVE, vec![call])?.cold().once_in(120));
    }
    subjects.push(other("bash, jq and grep", &["bash", "-c", BASH_HOOK])?.once_in(5));
    let is_installed = |program| {
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(program).is_file())
    };
    for peer in PEERS.into_iter().filter(|peer| is_installed(peer[0])) {
        subjects.push(other(peer[0], peer)?.once_in(5));
    }
    Ok(subjects)
}

fn around_a_call(project: &Subject, name: &str) -> [Subject; 3] {
    [
        ("after each call of the mix", calls::mix(), Timed::After),
        ("before a test run", vec![calls::test_run()], Timed::Before),
        ("after it", vec![calls::test_run()], Timed::After),
    ]
    .map(|(when, calls, timed)| project.with_calls(&format!("{name}, {when}"), calls).timing(timed))
}

/// A whole test run under each choice for unseen programs, and an understood command, with 10,000 guarded files.
fn with_unseen_programs(hook: impl Fn(&str, &str, Vec<Call>) -> Result<Subject>) -> Result<Vec<Subject>> {
    let mut subjects = Vec::new();
    for (unseen, fate) in [("pass", "unguarded"), ("confine", "confined"), ("watch", "watched")] {
        let config = FIVE.replace("write-guard]\n", &format!("write-guard]\nsettings.unseen = \"{unseen}\"\n"));
        let subject =
            hook(&format!("10,000 files in src, a whole test run, {fate}"), &config, vec![calls::test_run()])?;
        let subject = subject.timing(Timed::Whole).once_in(5);
        commit_files(&subject, "src", 100)?;
        if unseen != "pass" && !subject.start_session()?.contains(&format!("unseen programs are {fate}")) {
            eprintln!("Left out, since it does not work here: {}", subject.name);
            continue;
        }
        let understood = vec![calls::shell("git status --short")];
        let understood = (unseen == "watch").then(|| subject.with_calls("there, a whole `git status`", understood));
        subjects.extend([subject].into_iter().chain(understood));
    }
    Ok(subjects)
}

/// Commits so many folders of a hundred files below `top`.
fn commit_files(subject: &Subject, top: &str, folders: usize) -> Result<()> {
    for folder in 0..folders {
        let folder = subject.project.join(format!("{top}/part{}/unit{folder}", folder / 32));
        fs::create_dir_all(&folder)?;
        (0..100).try_for_each(|file| fs::write(folder.join(format!("file{file}.py")), ""))?;
    }
    subject.prepare(&["git", "add", "--all"])?;
    subject.prepare(&["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", "commit", "-qm", "Start"])
}

fn in_a_large_repository(mixed: Subject) -> Result<Vec<Subject>> {
    commit_files(&mixed, "lib", 1000)?;
    fs::write(mixed.project.join("lib/part9/unit300/file2.py"), "x = 2\n")?;
    let slow = |name, call| mixed.with_calls(name, vec![call]).once_in(5);
    let clean = slow("there, restoring a clean file", calls::shell("git restore lib/part9/unit300/file1.py"));
    let changed = slow("there, saving a changed file", calls::saved("git restore lib/part9/unit300/file2.py"));
    let search = slow("there, `grep -rn TODO .`", calls::shell("grep -rn TODO ."));
    let start = slow("there, the start of a session", calls::session_start());
    let around = around_a_call(&mixed, "there");
    Ok([mixed].into_iter().chain(around).chain([clean, changed, search, start]).collect())
}
