use std::fs;

use super::*;
use crate::paths::{Disk, Style, escape};

struct Project {
    anchor: Rc<Anchor>,
    _scratch: tempfile::TempDir,
}

impl Project {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let home = AbsPath::from_os(&scratch.path().canonicalize().unwrap()).unwrap();
        let root = home.child("pro[ject]");
        let elsewhere = format!("{}/elsewhere/.git\n", home.as_str());
        for (file, text) in [
            ("src/app.py", ""),
            ("src/gen/out.js", ""),
            ("docs/api/.env", ""),
            ("notes.md", ""),
            (".git/worktrees/other/gitdir", elsewhere.as_str()),
        ] {
            fs::create_dir_all(root.child(file).parent().unwrap()).unwrap();
            fs::write(root.child(file), text).unwrap();
        }
        std::os::unix::fs::symlink("src", root.child("code")).unwrap();
        std::os::unix::fs::symlink("../docs", root.child("src/manual")).unwrap();
        let disk = Rc::new(Disk::new(Style::Posix, Some(home)));
        Self { anchor: Rc::new(Anchor::new(disk, root)), _scratch: scratch }
    }

    /// `§` is an unknown part, `dir/**` a tree, and `dir/**/*.py` a tree of some files.
    fn target(&self, spelt: &str) -> Target {
        let spelt = spelt.replace('§', &UNKNOWN.to_string());
        let (text, names) = spelt.split_once("/**").unwrap_or((&spelt, ""));
        Target {
            path: self.anchor.folder.join(text, Style::Posix),
            real: self.anchor.disk.resolve(&self.anchor.folder, text, true),
            tree: text != spelt,
            names: names.strip_prefix('/').map(str::to_owned).into_iter().collect(),
            skipped: Vec::new(),
            members: PathList::default(),
        }
    }

    fn set(&self, patterns: &str) -> PathSet {
        PathSet::new(self.anchor.clone(), &patterns.split(' ').collect::<Vec<_>>()).unwrap()
    }
}

#[test]
fn targets_touch_sets() {
    let project = Project::new();
    let (yes, maybe, no) = (Some(true), Some(false), None);
    for (patterns, target, expected) in [
        ("src", "src/app.py", yes),
        ("./src/", "src", yes),
        (r"src\", "src/new/a.py", yes),
        ("src/**", "src", yes),
        ("src", "src-old/app.py", no),
        ("src", "docs/src/app.py", no),
        ("src", "code/app.py", yes),
        ("code", "src/app.py", yes),
        ("src", "src/manual/x.md", yes),
        ("src", "../elsewhere/src/app.py", yes),
        ("src", "../elsewhere/docs/app.py", no),
        ("src", ".claude/worktrees/agent-1/src/app.py", yes),
        ("src", "../elsewhere/**", no),
        ("!src/gen src", "src/gen/out.js", no),
        ("*.md", "docs/a.md", no),
        ("a*b*c*d", "a-c-b-c-d", yes),
        ("a*b*c*d", "a-c-b-d", no),
        ("ab*ba", "aba", no),
        ("**/*.{md,txt}", "docs/a.txt", yes),
        ("src/[id]", "src/[id]/page.js", yes),
        ("~/.ssh", "../.ssh/id", yes),
        ("src", "./**", yes),
        ("src", "../**", yes),
        ("src", "docs/**", no),
        ("lib", "./**", no),
        ("**/.env", "docs/**", yes),
        ("**/.env", "src/**", no),
        ("src", "./**/*.py", yes),
        ("src", "./**/*.go", no),
        ("src !src/gen", "./**/*.js", no),
        ("src", "§", maybe),
        ("src", "src/§.py", yes),
        ("src", "build/§", no),
        ("src", "out_§.txt", no),
        ("src", "s§", maybe),
        ("src !src/gen", "src/gen/§", no),
        ("notes.md", "§.log", no),
        ("notes.md", "§.md", maybe),
    ] {
        let hit = project.set(patterns).touched_by(&project.target(target));
        assert_eq!(hit.map(|hit| hit.certain), expected, "{patterns} touched by {target}");
    }
}

#[test]
fn sets_hold_targets() {
    let project = Project::new();
    for (patterns, target, expected) in [
        ("src", "code/app.py", true),
        ("src", "src/manual/x.md", false),
        ("src", "../elsewhere/src/app.py", true),
        ("src", "./**", false),
        ("src", "src/**", true),
        ("src !src/gen", "src/**", false),
        ("src", "src/§", true),
        ("src !src/gen", "src/§", false),
        ("/", "§", false),
    ] {
        assert_eq!(project.set(patterns).holds(&project.target(target)), expected, "{patterns} holds {target}");
    }
}

#[test]
fn a_search_that_is_cut_short_reports_doubt() {
    let project = Project::new();
    let set = project.set("**/*.pem");
    assert_eq!(set.touched_by(&project.target("./**")), None);
    let answers = std::iter::repeat_with(|| set.touched_by(&project.target("./**")));
    assert_eq!(answers.take(20_000).flatten().next().map(|hit| hit.certain), Some(false));
}

#[test]
fn an_escaped_path_matches_itself() {
    let project = Project::new();
    let path = project.anchor.folder.child("a{b,c}*");
    let set = project.set(&escape(path.as_str()));
    assert!(set.contains(&path));
    assert!(!set.contains(&project.anchor.folder.child("ab")));
}

#[test]
fn broken_patterns_are_refused() {
    for pattern in ["", "!", "src/[a", "src/{a,b", "a**b", "*/..", "$HOME/x", &"{a,b}".repeat(20)] {
        assert!(Pattern::parse(pattern).is_err(), "{pattern}");
    }
}
