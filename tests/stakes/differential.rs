//! Composes destructive commands, and runs those that pass in real bash: git or `undo` must then have every file.
//!
//! `DENYWINS_TEST_SEED` and `DENYWINS_TEST_ROUNDS` choose another run.

use std::collections::BTreeSet;

use super::{UNATTENDED, saves};
use crate::harness::compose::{Grammar, Random, setting};
use crate::harness::{DEFAULT_GUARDS, Project, shell};

#[rustfmt::skip]
const GRAMMAR: Grammar = Grammar {
    actions: &[
        "rm -f @F", "rm -f @F @F", "rm -rf @D", "rm -rf @D/*", "rm -f @D/*.py", "echo x > @F", ": > @F", "cp @F @F",
        "cp -r @D/. @D", "mv @F @F", "mv @F @D", "mv @D @N", "mv @D @D", "mv @F @N", "rm -rf @N", "ln -sf @F @F",
        "sed -i 1,9d @F", "truncate -s 0 @F", "dd if=@F of=@F", "install @F @F", "echo x | tee @F",
        "find @D -type f -delete", "find @D -name '*.md' -exec rm {} +", "find @D -type f -print0 | xargs -0 rm -f",
        "for f in @D/*; do rm -f \"$f\"; done", "mkdir -p @N", "cd @D", "cd ..", "echo '*.md' >> .gitignore",
        "git reset -q --hard", "git reset -q --hard HEAD~1", "git reset -q", "git reset -q HEAD~1", "git checkout -q -- @D",
        "git checkout -q .", "git checkout -q HEAD -- @F", "git checkout -qf feature", "git checkout -q feature -- @D",
        "git restore @F", "git restore -SW @D", "git restore --staged @D", "git restore -s HEAD~1 .",
        "git switch -q --discard-changes feature", "git switch -q feature", "git clean -fq", "git clean -fdq",
        "git clean -fdxq", "git clean -fXq @D", "git clean -fdq @D", "git rm -qf @F", "git rm -rqf @D",
        "git rm -rq --cached @D", "git mv -f @F @F", "git add -A", "git add @F", "git add -f @D", "git commit -qm Work",
        "git commit -qam Work", "git stash -q", "git stash -qu", "git stash pop -q", "git stash drop -q", "git stash clear",
        "git branch -D feature", "git branch -f feature", "git checkout -qB feature", "git branch keep feature",
    ],
    shapes: &[
        "@C", "@C; @C", "@C; @C; @C", "{ @C; } && { @C; }", "{ @C; } && { @C; } && { @C; }", "{ @C; } || { @C; }",
        "( @C ); @C", "if @C; then @C; fi; @C", "for i in 1 2; do @C; done", "sh -c @Q", "cd docs && { @C; }",
    ],
    files: &[
        "src/app.py", "src/util.py", "code/scratch.py", "src/staged.py", "src/both.py", "docs/guide.md", "docs/draft.md",
        "docs/api.md", "data/shop.db", "store/corpus.txt", "README.md", "draft.md", "../README.md",
    ],
    folders: &["src", "src/lib", "code", "docs", "notes", "store", "store/deep", "data", "build", "../src", "src-old"],
    new: &["new", "src/new", "docs/new", "build/new", "store/new"],
};

/// Each way in which a file can stand with git. Every content is its own, so that it can be looked for anywhere.
const SETUP: &str = "printf 'store/\\n*.db\\n' >> .gitignore; mkdir -p data notes store/deep
    for f in data/schema.sql src/both.py; do echo committed $f > $f; done; git add .gitignore data src/both.py; git commit -qm More
    for f in src/staged.py src/both.py src/lib/words.txt; do echo staged $f > $f; git add $f; done
    for f in src/both.py data/shop.db store/corpus.txt store/deep/a.md notes/a.md notes/b.py; do echo mine $f > $f; done";

/// The object ids of the files that are not build output, and of what the stash and the other branch hold.
const AT_STAKE: &str = "find . -name .git -prune -o -path ./build -prune -o -type f -print0 | xargs -0 git hash-object
    for name in feature stash; do git ls-tree -r --object-only $name; done";
/// Those that a person could still get at without searching the reflog.
const AT_HAND: &str = "find . -name .git -prune -o -type f -print0 | xargs -0r git hash-object
    git ls-files --format='%(objectname)'; git rev-list --objects --no-object-names --all $(git stash list --format=%H)";

fn contents(project: &Project, listing: &str) -> BTreeSet<String> {
    project.sh(listing).stdout.lines().map(str::to_owned).collect()
}

#[test]
#[ignore = "needs bubblewrap"]
fn whenever_a_call_passes_git_or_undo_brings_every_file_back() {
    let (mut random, rounds) = (Random(setting("DENYWINS_TEST_SEED", 1)), setting("DENYWINS_TEST_ROUNDS", 200));
    let (mut lost, mut undone) = (Vec::new(), 0);
    for round in 0..rounds {
        let project = Project::with(if round % 4 == 0 { DEFAULT_GUARDS } else { UNATTENDED });
        // Out of the tree, where a command that cleans it would be stopped by self-protect.
        project.sh(&format!("mkdir -p ~/.config/denywins; mv denywins.toml ~/.config/denywins; {SETUP}"));
        let command = GRAMMAR.compose(1 + random.below(2), &mut random);
        let before = contents(&project, AT_STAKE);
        let reply = project.call("main", "Bash", &*command);
        if reply.verdict != "pass" {
            assert!(reply.stops(), "{command}: {reply:#?}");
            continue;
        }
        let run = shell::run(&project, &project.root, &command);
        let mut missing = &before - &contents(&project, AT_HAND);
        if !missing.is_empty() && !saves(&project).is_empty() {
            undone += 1;
            // A person moves away what is in the way, as `undo` tells them to.
            if project.denywins(&["undo", saves(&project)[0]["id"].as_str().unwrap(), "--yes"]).status != Some(0) {
                project.sh("mkdir ~/away; mv ./* ~/away");
                project.denywins(&["undo", saves(&project)[0]["id"].as_str().unwrap(), "--yes"]).expect(0, &[]);
            }
            missing = &missing - &contents(&project, AT_HAND);
        }
        lost.extend((!missing.is_empty()).then(|| format!("{command}\n  lost {missing:?}\n  {}", run.errors)));
    }
    assert!(lost.is_empty(), "{}", lost.join("\n"));
    // Stopping everything, or composing only harmless commands, would pass the check above.
    assert!(undone > rounds / 4, "only {undone} of {rounds} commands passed and needed an undo");
}
