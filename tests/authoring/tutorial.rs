//! Follows the tutorial in docs/writing-policies.md.
//!
//! In a `console` block, a line after `$` is typed, and the lines below it must be in its output.
//! Any other block is saved as the file that the sentence before it ends with.

use std::fs;

use crate::harness::Ran;

const PAGE: &str = include_str!("../../docs/writing-policies.md");

#[test]
#[ignore = "needs Rust's wasm32-unknown-unknown target"]
fn the_tutorial_ends_in_a_denial() {
    let project = super::with_rust();
    let tutorial = PAGE.split("\n## ").find(|section| section.starts_with("Tutorial")).unwrap();
    let mut folder = project.root.clone();
    for pair in tutorial.split("```").collect::<Vec<_>>().chunks_exact(2) {
        let (prose, (language, block)) = (pair[0], pair[1].split_once('\n').unwrap());
        if language != "console" {
            fs::write(folder.join(prose.rsplit('`').nth(1).unwrap()), block).unwrap();
            continue;
        }
        for step in format!("\n{block}").split("\n$ ").skip(1) {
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
    project.call("main", "Bash", "cargo build").expect("pass", &[]);
}
