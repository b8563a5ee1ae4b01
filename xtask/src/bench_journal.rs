//! What the journal adds to a call, and how fast `log` and `replay` read it.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

const CONFIG: &str =
    "[policy.block-destructive]\n[policy.protect-files]\n[policy.block-skip]\n[policy.src-write-guard]\n";
const DRAFT: &str = "settings.paths = [\"src\", \"docs\"]\n";
const JOURNAL: &str = ".local/state/denywins/journal.jsonl";
/// Stands in calls for a number, so that no two entries are alike.
const NUMBER: &str = "NUMBER";
const USER: &str = "someone";

/// `--quick` is for checking that the benchmark works, as on a debug build.
pub fn run(arguments: &[String]) -> Result<()> {
    let (flags, paths): (Vec<_>, Vec<_>) = arguments.iter().partition(|argument| *argument == "--quick");
    let scale = if flags.is_empty() { 1 } else { 50 };
    let binary = match paths.as_slice() {
        [] => build()?,
        [binary] => fs::canonicalize(binary).with_context(|| format!("cannot find {binary}"))?,
        _ => bail!("usage: cargo xtask bench-journal [--quick] [BINARY]"),
    };
    let timer = binary.with_file_name("examples/journal-cost").with_extension(std::env::consts::EXE_EXTENSION);
    ensure!(timer.exists(), "{} is missing: add `--bins --example journal-cost` to the build", timer.display());
    let scratch = tempfile::tempdir()?;
    let home = Home(scratch.path().canonicalize()?);
    fs::create_dir_all(home.0.join("project/src"))?;
    fs::write(home.0.join("project/draft.toml"), [CONFIG, DRAFT].concat())?;

    for line in ["init --quiet", "remote add origin git@code.example:team/project.git"] {
        output(
            home.command(Path::new("git"))
                .env("PATH", std::env::var_os("PATH").unwrap_or_default())
                .args(line.split(' ')),
        )?;
    }

    let usual = usual_calls();
    let of_thirty_rules = home.entries(&binary, &crate::bench::baseline::thirty_rules())?;
    let entries = home.entries(&binary, CONFIG)?;

    println!("| The journal's part of a call | Runs | Median ms | 90th ms |\n|---|--:|--:|--:|");
    let heredoc = format!("cat > notes.md <<'EOF'\n{}EOF", "A line of notes.\n".repeat(600));
    for (name, calls, runs) in [
        ("usual calls", usual, 500),
        ("a heredoc of 10 KB", vec![shell(&heredoc)], 100),
        ("a denied Write of 10 MB", vec![write("src/large.py", 10_000_000)], 50),
        ("a command of 100 KB", vec![shell(&"ls -l docs/a.md && ".repeat(5300))], 50),
    ] {
        let spent = |call| Ok(home.feed(&timer, &[], call)?.trim().parse::<f64>()? / 1e6);
        let mut times = calls.iter().cycle().take(runs / scale).map(spent).collect::<Result<Vec<f64>>>()?;
        times.sort_by(f64::total_cmp);
        println!("| {name} | {} | {:.3} | {:.3} |", times.len(), times[times.len() / 2], times[times.len() * 9 / 10]);
    }

    println!("\n| Command | Entries | Median s | Printed |\n|---|--:|--:|---|");
    for (command, count) in [
        ("log --all", 100_000),
        ("log --all --json", 100_000),
        ("log --all --verdict deny", 100_000),
        ("log", 100_000),
        ("replay --config draft.toml", 10_000),
    ] {
        let count = count / scale;
        let numbered = |(number, entry): (usize, &String)| entry.replace(NUMBER, &number.to_string()) + "\n";
        fs::write(home.0.join(JOURNAL), (0..count).zip(entries.iter().cycle()).map(numbered).collect::<String>())?;
        let (time, printed) = home.median_time(&binary, command, if scale == 1 { 5 } else { 1 })?;
        let printed = match printed.lines().next().filter(|_| command.starts_with("replay")) {
            Some(summary) => summary.to_owned(),
            None => format!("{} lines", printed.lines().count()),
        };
        println!("| `{command}` | {count} | {time:.3} | {printed} |");
    }
    for (rules, entries) in [(4, &entries), (30, &of_thirty_rules)] {
        let (count, file) = (1_000_000 / scale, home.0.join("fleet.jsonl"));
        write_fleet(&file, entries, count)?;
        let (time, printed) =
            home.median_time(&binary, "log --summary --json --from ../fleet.jsonl", if scale == 1 { 3 } else { 1 })?;
        let summary: Value = serde_json::from_str(&printed)?;
        ensure!(summary["entries"] == count, "the summary has {} entries", summary["entries"]);
        let megabytes = file.metadata()?.len() / 1_000_000;
        println!(
            "| `log --summary`, {rules} rules, {megabytes} MB | {count} | {time:.3} | {} stopped |",
            summary["stopped"]
        );
    }
    Ok(())
}

/// The entries again and again, from 500 users in 200 repositories.
fn write_fleet(file: &Path, entries: &[String], count: usize) -> Result<()> {
    let mut fleet = BufWriter::new(File::create(file)?);
    for (number, entry) in (0..count).zip(entries.iter().cycle()) {
        let (head, rest) = entry.split_once(r#","time""#).context("an entry has no time")?;
        let rest = rest.replace(NUMBER, &number.to_string()).replacen(USER, &format!("user{}", number / 7 % 500), 1);
        let rest = rest.replacen("team/project", &format!("team/project{}", number / 11 % 200), 1);
        writeln!(fleet, r#"{}{number:010x}","time"{rest}"#, &head[..head.len() - 11])?;
    }
    Ok(fleet.flush()?)
}

fn build() -> Result<PathBuf> {
    let arguments = ["build", "--release", "--package", "denywins", "--bins", "--example", "journal-cost"];
    let built = crate::cargo().args(arguments).status()?;
    ensure!(built.success(), "the release build failed");
    Ok(crate::workspace().join("target/release/denywins"))
}

fn usual_calls() -> Vec<Value> {
    vec![
        shell("git status --short"),
        shell("cargo test case_NUMBER 2>&1 | tail -20"),
        shell("grep -rn 'fn main' src/NUMBER | head"),
        shell("API_TOKEN=abcNUMBER curl -s https://example.com/items | jq .name"),
        shell("cat > docs/NUMBER.md <<'EOF'\n# Notes\nOne line.\nEOF"),
        shell("sed -i 's/a/b/' src/NUMBER.py"),
        call("Read", json!({ "file_path": "src/NUMBER.py" })),
        call("Grep", json!({ "pattern": "case_NUMBER", "path": "src" })),
        call("Edit", json!({ "file_path": "lib/NUMBER.py", "old_string": "x = 1", "new_string": "x = 2" })),
        write("lib/NUMBER.py", 2000),
    ]
}

fn shell(command: &str) -> Value {
    call("Bash", json!({ "command": command, "description": "Do the next step" }))
}

fn write(path: &str, bytes: usize) -> Value {
    call("Write", json!({ "file_path": path, "content": "value = 1\n".repeat(bytes / 10) }))
}

fn call(tool: &str, input: Value) -> Value {
    let id = "74dc8651-6c57-4282-a0a3-528a66482f16";
    json!({ "hook_event_name": "PreToolUse", "session_id": id, "prompt_id": id, "tool_name": tool, "tool_input": input })
}

/// A throwaway home that holds the project.
struct Home(PathBuf);

impl Home {
    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", &self.0).env("USER", USER).current_dir(self.0.join("project"));
        command
    }

    /// Puts the config in place, and gives what the hook writes of the usual calls under it.
    fn entries(&self, binary: &Path, config: &str) -> Result<Vec<String>> {
        fs::write(self.0.join("project/denywins.toml"), config)?;
        _ = fs::remove_file(self.0.join(JOURNAL));
        usual_calls().iter().try_for_each(|call| self.feed(binary, &["hook"], call).map(drop))?;
        let entries = Vec::from_iter(fs::read_to_string(self.0.join(JOURNAL))?.lines().map(str::to_owned));
        ensure!(entries.len() == usual_calls().len(), "the hook did not write one entry for each call");
        Ok(entries)
    }

    /// In seconds, with what the command printed.
    fn median_time(&self, binary: &Path, command: &str, runs: usize) -> Result<(f64, String)> {
        let (mut times, mut printed) = (Vec::new(), String::new());
        for _ in 0..runs {
            let started = Instant::now();
            printed = output(self.command(binary).args(command.split(' ')))?;
            times.push(started.elapsed().as_secs_f64());
        }
        times.sort_by(f64::total_cmp);
        Ok((times[times.len() / 2], printed))
    }

    fn feed(&self, program: &Path, arguments: &[&str], payload: &Value) -> Result<String> {
        let file = self.0.join("payload.json");
        fs::write(&file, payload.to_string())?;
        output(self.command(program).args(arguments).stdin(File::open(file)?))
    }
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    let is_finding = output.status.code() == Some(1) && !output.stdout.is_empty();
    ensure!(output.status.success() || is_finding, "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
