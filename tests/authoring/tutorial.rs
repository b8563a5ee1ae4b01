//! Follows the tutorial in docs/writing-policies.md.
//!
//! In a `console` block, a line after `$` is typed, and the lines below it must be in its output.
//! Any other block is saved as the file that the sentence before it ends with.

use std::fs;
use std::path::PathBuf;

use crate::harness::{Project, Ran};

const PAGE: &str = include_str!("../../docs/writing-policies.md");

/// Each block under a heading: the file that it is saved as unless it is typed, and its text.
fn blocks(heading: &str) -> Vec<(Option<&'static str>, &'static str)> {
    let section = PAGE.split_once(&format!("\n### {heading}\n")).unwrap().1.split("\n##").next().unwrap();
    let block = |pair: &[&'static str]| {
        let (language, text) = pair[1].split_once('\n').unwrap();
        ((language != "console").then(|| pair[0].rsplit('`').nth(1).unwrap()), text)
    };
    section.split("```").collect::<Vec<_>>().chunks_exact(2).map(block).collect()
}

fn follow(project: &Project, mut folder: PathBuf, blocks: &[(Option<&str>, &str)]) {
    for (file, text) in blocks {
        if let Some(file) = file {
            fs::write(folder.join(file), text).unwrap();
            continue;
        }
        for step in format!("\n{text}").split("\n$ ").skip(1) {
            let (command, output) = step.split_once('\n').unwrap_or((step, ""));
            if let Some(target) = command.strip_prefix("cd ") {
                folder = folder.join(target).canonicalize().unwrap();
                continue;
            }
            let ran = project.command("/bin/sh").args(["-c", command]).current_dir(&folder).output().unwrap();
            let is_finding = output.contains("expected") || output.contains("denied");
            Ran::from(ran).expect(is_finding.into(), &output.lines().collect::<Vec<_>>());
        }
    }
    project.call("main", "Bash", "env CI=1 cargo publish").expect("deny", &["no-publish denied", "Ask the user"]);
    project.call("main", "Bash", "cargo build").expect("quiet", &[]);
    project.call("main", "after:Write", "Cargo.toml").expect("told", &["add it to CHANGELOG.md"]);
}

#[test]
#[ignore = "needs Rust's wasm32-unknown-unknown target"]
fn the_tutorial_ends_in_a_denial_and_advice() {
    let project = super::with_rust();
    follow(&project, project.root.clone(), &[blocks("A rule before a call"), blocks("Advice after a call")].concat());
}

/// An interpreter takes long to compile, so this starts at the last step.
fn follow_in(language: &str, heading: &str, check: &'static str) {
    let (project, rust) = (super::with_tools(&[]), blocks("Advice after a call"));
    project.denywins(&["policy", "new", "no-publish", "--lang", language]).expect(0, &[]);
    let end = rust[3].1.replace("update no-publish", "add ./no-publish/no-publish.wasm");
    follow(&project, project.path("no-publish"), &[rust[1], blocks(heading)[0], (None, check), (None, &end)]);
}

#[test]
#[ignore = "needs componentize-py, ruff and mypy"]
fn so_does_its_python() {
    follow_in("python", "In Python", "$ mypy --strict . && ruff check && ruff format --check");
}

#[test]
#[ignore = "needs jco and tsc"]
fn so_does_its_javascript() {
    follow_in("js", "In JavaScript", "$ tsc -p jsconfig.json");
}
