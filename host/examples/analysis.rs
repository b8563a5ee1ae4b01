//! Times the analysis of shell commands: `cargo run --release --example analysis`.
//!
//! Each call starts with a fresh view of the disk, as the hook does.

use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use denywins::effects::{Effects, Surroundings, analyse};
use denywins::event::ToolCall;
use denywins::paths::{AbsPath, Disk};
use serde_json::Value;

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases");

/// The start, the repeated middle and the end of commands that are grown to a size.
const SHAPES: [(&str, [&str; 3]); 5] = [
    ("quoted heredoc", ["cat > a.md <<'EOF'\n", "Run `make $(TARGET)` to build it, then read the log.\n", "EOF\n"]),
    ("expanding heredoc", ["cat > a.md <<EOF\n", "The files are kept in $HOME until they are needed.\n", "EOF\n"]),
    ("one argument", ["git commit -m \"", "Say what \\\"changed\\\" and why it had to change. ", "\""]),
    (
        "many commands",
        [
            "",
            "echo 'one more line of the report, which is long enough to stay within the limit on commands' >> build/report.txt\n",
            "",
        ],
    ),
    ("unclosed quote", ["echo \"", "text that is never closed ", ""]),
];

fn main() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let root = AbsPath::from_os(&scratch.path().canonicalize()?.join("project")).context("no usable temp folder")?;
    let made = Command::new("bash").arg(format!("{CASES}/fixture.sh")).arg(root.as_str()).status()?;
    ensure!(made.success(), "the fixture could not be built");

    let mut times = Vec::new();
    for line in std::fs::read_to_string(format!("{CASES}/shell.jsonl"))?.lines() {
        let case: Value = serde_json::from_str(line)?;
        times.push(median(&root, case["command"].as_str().context("a case has no command")?, 21).0);
    }
    times.sort();
    let [half, most, all] = [50, 90, 100].map(|percent| times[(times.len() - 1) * percent / 100]);
    println!("{} commands: median {half:.0?}, 90th percentile {most:.0?}, slowest {all:.0?}\n", times.len());

    println!("{:20}{:>12}{:>12}{:>12}", "", "10 kB", "100 kB", "1 MB");
    for (name, [start, middle, end]) in SHAPES {
        let runs = [10_000, 100_000, 1_000_000]
            .map(|bytes| median(&root, &[start, &middle.repeat(bytes / middle.len()), end].concat(), 3));
        let outcome = runs[2].1.unresolved.first().map_or("resolved", |unresolved| &unresolved.reason);
        println!("{name:20}{:>12.1?}{:>12.1?}{:>12.1?}  {outcome}", runs[0].0, runs[1].0, runs[2].0);
    }

    println!("\nPast a limit:");
    for command in [
        "x".repeat(3 << 20),
        format!("echo {}x{}", "$(echo ".repeat(1000), ")".repeat(1000)),
        format!("a=12345678; {}", "a=$a$a; ".repeat(60)),
        "for a in {1..150}; do f; done; ".repeat(1000),
        "find /usr -name core -delete".to_owned(),
    ] {
        let (time, effects) = median(&root, &command, 3);
        println!("{time:>10.1?}  {}", effects.unresolved.last().map_or("resolved", |unresolved| &unresolved.reason));
    }
    Ok(())
}

fn median(root: &AbsPath, command: &str, rounds: usize) -> (Duration, Effects) {
    let call = ToolCall::shell(command);
    let style = denywins::paths::Style::of(root.as_str());
    let timed = |_| {
        let start = Instant::now();
        let disk = Disk::new(style, root.parent());
        let place =
            Surroundings { disk: &disk, cwd: root.clone(), project: root.clone(), temp: root.join("/tmp", style) };
        let effects = black_box(analyse(&call, &place));
        (start.elapsed(), effects)
    };
    let mut runs: Vec<_> = (0..rounds).map(timed).collect();
    runs.sort_by_key(|(time, _)| *time);
    runs.swap_remove(rounds / 2)
}
