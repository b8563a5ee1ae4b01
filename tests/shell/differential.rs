//! Composes commands, runs them in real bash, and checks that each changed path was foreseen.
//!
//! `DENYWINS_TEST_SEED` and `DENYWINS_TEST_ROUNDS` choose another run.

use std::path::Path;

use denywins::effects::{Access, AccessKind, Doubt, Effects};
use denywins::text::UNKNOWN;

use super::effects;
use crate::harness::compose::{Grammar, Random, setting};
use crate::harness::{Project, shell};

#[rustfmt::skip]
const ACTIONS: &[&str] = &[
    "echo x > @N", "echo x >> @F", "printf '%s\\n' a b | tee @N @F", "cat @F > @N", "ls @D 2> @N", ": > @F",
    "cat > @N <<< text", "touch @N @F", "rm -f @F", "rm -rf @D", "rm -f @D/*.py", "mkdir -p @N/deep", "cp @F @N",
    "cp @F @D", "cp -r @D @N", "cp -r @D @D", "cp -a @D/. @D", "cp -t @D @F", "mv @F @D", "mv @F @N", "mv @D @N",
    "mv @D @D", "ln -s @F @N", "ln -sfn \"$PWD\"/@D link && touch link/made", "install -D @F @N/tool", "chmod 600 @F",
    "chmod -R o-r @D", "sed -i s/e/E/ @F", "sed -i.bak -e 1d @F @F", "sort -o @N @F", "dd if=@F of=@N", "gzip @F",
    "truncate -s 0 @F", "awk -v out=@N '{ print > out }' @F", "find @D -name '*.py' -delete",
    "find @D -type f -exec sed -i s/e/E/ {} +", "find @D -name '*.md' -exec cp {} {}.old \\;",
    "find @D -type f -print0 | xargs -0 chmod 640", "grep -rlZ hello @D | xargs -0r rm", "tar cf @N @D",
    "tar xzf ~/project/build/vendor.tar.gz -C @D", "tar c -C @D . | tar x -C @D", "git checkout -- @D",
    "git clean -fdq @D", "git mv @F @N", "for f in @D/*; do cp \"$f\" \"${f%.*}.new\"; done", "split -l 1 @F @N",
    "ls @D | while read -r f; do touch @D/\"$f.seen\"; done", "cd @D", "pushd @D", "cd ..", "cd missing", "cd -",
];

#[rustfmt::skip]
const SHAPES: &[&str] = &[
    "@C; @C", "@C\n@C", "{ @C; } && { @C; }", "{ @C; } || { @C; }", "( @C ); @C", "{ @C; } | cat", "{ @C; } & wait",
    "if @C; then @C; else @C; fi", "if grep -q hello README.md; then @C; fi; @C", "[ -d src ] && { @C; }",
    "for i in 1 2; do @C; done", "case a in b) @C;; *) @C;; esac", "while true; do @C; break; done",
    "echo \"$( @C )\"", ": \"${unset:-$( @C )}\"", "cat <( @C )", "sh -c @Q", "bash -ec @Q", "eval @Q",
    "timeout 9 env A=1 bash -c @Q", "printf '%s\\n' @Q | bash", "printf '%s\\n' @Q > /tmp/run.sh; . /tmp/run.sh",
    "(trap @Q EXIT; @C)", "(run() { @C; }; run)", "cd docs && { @C; }", "cd src/lib; @C", "! { @C; }",
];

const FILES: &[&str] =
    &["src/app.py", "src/my module.py", "code/util.py", "docs/api.md", "README.md", "app.py", "../README.md"];
const FOLDERS: &[&str] = &["src", "src/lib", "code", "docs", "docs/src", "build/stage", "src-old", "lib", "../src"];
const NEW: &[&str] = &["new", "src/new.py", "code/lib/new one", "docs/new", "src/../build/new", "code/../new"];

const GRAMMAR: Grammar = Grammar { actions: ACTIONS, shapes: SHAPES, files: FILES, folders: FOLDERS, new: NEW };

/// A folder changes with what is in it, so an access below it covers it too.
fn covers(access: &Access, path: &Path) -> bool {
    let real = access.target.real.as_str();
    let reaches = match real.split_once(UNKNOWN) {
        Some((known, _)) => path.to_str().unwrap().starts_with(known),
        None => access.target.tree && path.starts_with(real),
    };
    access.kind != AccessKind::Read && (reaches || Path::new(real).starts_with(path))
}

fn foresees(effects: &Effects, path: &Path) -> bool {
    effects.accesses.iter().any(|access| covers(access, path))
        || effects.unresolved.iter().any(|unresolved| match &unresolved.doubt {
            Doubt::Access(access) => covers(access, path),
            doubt => matches!(doubt, Doubt::Command),
        })
}

#[test]
#[ignore = "needs bubblewrap"]
fn every_path_that_bash_changes_was_foreseen() {
    let (mut random, rounds) = (Random(setting("DENYWINS_TEST_SEED", 1)), setting("DENYWINS_TEST_ROUNDS", 400));
    let (mut missed, mut telling) = (Vec::new(), 0);
    for _ in 0..rounds {
        let (project, command) = (Project::new(), GRAMMAR.compose(1 + random.below(3), &mut random));
        let effects = effects(&project, &command);
        let run = shell::run(&project, &project.root, &command);
        let unseen: Vec<_> = run.changed.iter().filter(|path| !foresees(&effects, &project.root.join(path))).collect();
        missed.extend((!unseen.is_empty()).then(|| format!("{command}\n  changed {unseen:?}\n  {}", run.errors)));
        telling += u64::from(!run.changed.is_empty() && effects.unresolved.is_empty());
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
    // Doubting everything, or composing only commands that fail, would pass the check above.
    assert!(telling > rounds / 3, "only {telling} of {rounds} commands changed something and were fully resolved");
}
