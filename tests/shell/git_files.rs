//! Which files we take git to list, against what git itself lists.

use super::effects;
use crate::harness::Project;

#[track_caller]
fn assert_agrees(project: &Project, options: &str) {
    let line = format!("git ls-files {options}");
    let found = effects(project, &format!("{line} | xargs rm"));
    let root = format!("{}/", project.root.display());
    let deleted = found.possible_accesses().filter(|access| access.kind.name() == "delete");
    let mut ours: Vec<_> = deleted.map(|access| access.target.path.as_str().replace(&root, "")).collect();
    ours.sort();
    assert_eq!(ours, project.sh(&format!("{line} | LC_ALL=C sort")).stdout.lines().collect::<Vec<_>>(), "{line}");
}

#[test]
fn every_format_of_the_index_is_read() {
    for change in [
        "git update-index --index-version 2",
        "git update-index --index-version 4",
        "git update-index --split-index; touch docs/late.md; git add docs",
        "touch docs/intended.md; git add --intent-to-add docs",
        "rm -rf .git; git init --quiet --object-format=sha256; git add docs",
    ] {
        let project = Project::new();
        project.sh(&format!("{change}; touch docs/untracked.md"));
        ["docs", "--others docs"].iter().for_each(|options| assert_agrees(&project, options));
    }
}

#[test]
fn ignore_rules_count_from_every_file_that_git_reads() {
    let project = Project::new();
    project.write(".gitignore", "\u{FEFF}*.log\r\n/top.txt\r\nout/\r\n");
    project.write("docs/.gitignore", "!kept.log\n**/deep/*.tmp\n\\#hash\n");
    project.write(".git/info/exclude", "mine.txt\n");
    project.write("~/.config/git/ignore", "*.swp\n");
    for file in "a.log kept.log top.txt out/kept.log x/deep/a.tmp x/a.tmp #hash mine.txt a.swp new.md".split(' ') {
        project.write(&format!("docs/{file}"), "");
    }
    ["-o --exclude-standard docs", "-oi --exclude-standard docs"]
        .iter()
        .for_each(|options| assert_agrees(&project, options));
}
