//! A policy's native tests must match patterns as the host does.

use std::rc::Rc;

use denywins::paths::{AbsPath, Anchor, Disk, PathSet, Style, Target};
use denywins_sdk::testing;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn joined(names: &'static [&'static str], starts: &'static [&'static str]) -> impl Strategy<Value = String> {
    let names = prop::collection::vec(prop::sample::select(names), 1..4);
    (prop::sample::select(starts), names).prop_map(|(start, names)| format!("{start}{}", names.join("/")))
}

fn pattern() -> impl Strategy<Value = String> {
    joined(
        &["src", "Src", "a.py", "*", "**", "*.py", "[id]", "{src,docs}", "?", "."],
        &["", "", "", "!", "~/", "/", "./"],
    )
}

fn path() -> impl Strategy<Value = String> {
    joined(&["src", "Src", "docs", "a.py", "[id]", "i", "..", "\u{F8FF}", "s\u{F8FF}"], &["", "", "", "~/", "/"])
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn path_sets_agree(patterns in prop::collection::vec(pattern(), 1..4), path in path(), is_tree: bool) {
        let absolute = |text| AbsPath::parse(text, Style::Posix).unwrap();
        let disk = Rc::new(Disk::new(Style::Posix, Some(absolute("/home/dev"))));
        let anchor = Rc::new(Anchor::new(disk, absolute("/project")));
        let hosts = PathSet::new(anchor.clone(), &patterns).unwrap();
        let located = anchor.locate(&path);
        let (names, skipped, members) = Default::default();
        let target = Target { path: located.clone(), real: located.clone(), tree: is_tree, names, skipped, members };

        let native = denywins_sdk::PathSet::new(patterns);
        let access = testing::Access { is_tree, ..testing::Access::new("write", &path) }.into();
        prop_assert_eq!(denywins_sdk::Access::path(&access), located.as_str());
        prop_assert_eq!(native.contains(&path), hosts.contains(&located));
        prop_assert_eq!(native.holds(&access), hosts.holds(&target));
        // Below the project's parents lie this machine's own files, which a native test does not see.
        if !is_tree || located.as_str().starts_with("/project") {
            prop_assert_eq!(native.touched_by(&access).map(|hit| hit.certain), hosts.touched_by(&target).map(|hit| hit.certain));
        }
    }
}
