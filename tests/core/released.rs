//! What users stored with each release, in `tests/released`, must keep working.

use std::fs;

use crate::harness::Project;

#[test]
fn the_files_of_every_release_still_load() {
    let releases: Vec<_> =
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released")).unwrap().flatten().collect();
    assert!(!releases.is_empty());
    for release in releases {
        let project = Project::new();
        project.sh(&format!("cp '{}'/project/* .", release.path().display()));
        for (name, place) in [("trust.json", "~/.local/share/denywins"), ("journal.jsonl", "~/.local/state/denywins")] {
            let text = fs::read_to_string(release.path().join(name)).unwrap();
            project.write(&format!("{place}/{name}"), project.localise(&text));
        }

        let logged = project.denywins(&["log"]).expect(0, &["migrations/1.sql", "git status"]);
        assert_eq!(logged.stderr, "", "no line is skipped");
        project.denywins(&["replay"]).expect(0, &[]);
        // The component is pinned and vetted, and the approval needs the stored trust.
        project.call("main", "Write", "migrations/1.sql").expect("deny", &["frozen denied"]);
        project.call("main", "Write", "README.md").expect("pass", &[]);
        assert_eq!(project.call("main", "Bash", "git status").expect("approve", &[]).notice, "");
    }
}
