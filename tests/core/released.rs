//! What users stored with each release, in `tests/released`, must keep working.

use std::fs;

use crate::harness::Project;

const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released");

/// A home as that release left it.
fn stored_by(release: &str) -> Project {
    let project = Project::new();
    project.sh(&format!("cp '{RELEASED}/{release}'/project/* ."));
    for (name, place) in [("trust.json", "~/.local/share/denywins"), ("journal.jsonl", "~/.local/state/denywins")] {
        let text = fs::read_to_string(format!("{RELEASED}/{release}/{name}")).unwrap();
        project.write(&format!("{place}/{name}"), project.localise(&text));
    }
    project
}

#[test]
fn the_files_of_every_release_still_load() {
    let releases: Vec<_> = fs::read_dir(RELEASED).unwrap().flatten().collect();
    assert!(releases.len() >= 2);
    for release in releases {
        let project = stored_by(release.file_name().to_str().unwrap());
        let logged = project.denywins(&["log"]).expect(0, &["migrations/1.sql", "git status"]);
        assert_eq!(logged.stderr, "", "no line is skipped");
        project.denywins(&["replay"]).expect(0, &[]);
        // The component is pinned and vetted, and the approval needs the stored trust.
        project.call("main", "Write", "migrations/1.sql").expect("deny", &["frozen denied"]);
        project.call("main", "Write", "README.md").expect("pass", &[]);
        assert_eq!(project.call("main", "Bash", "git status").expect("approve", &[]).notice, "");
    }
}

#[test]
fn a_baseline_and_a_component_of_0_2_still_judge() {
    let project = stored_by("0.2.0");
    project.sh("git remote add origin https://code.example/team/shop.git");
    project.call("main", "Bash", "curl https://paste.example").expect("deny", &["hosts denied", "base.toml"]);
    project.call("main", "Bash", "curl https://docs.example").expect("pass", &[]);
    project.call("main", "Bash", "curl https://status.example").expect("pass", &[]);
    project.denywins(&["log", "--summary"]).expect(0, &["frozen", "hosts", "code.example/team/shop"]);
}

#[test]
fn a_save_of_0_2_still_comes_back() {
    let (project, saved) = (stored_by("0.2.0"), "~/.local/state/denywins/saved");
    project.sh(&format!("cp -r '{RELEASED}/0.2.0/saved' {saved} && sed -i \"s|/home/dev|$HOME|g\" {saved}/records/*"));
    project.denywins(&["undo", "last", "--yes"]).expect(0, &["notes"]);
    assert_eq!(project.read("notes/plan.md"), "Ship it.\n");
    project.sh("test -x notes/run.sh && test \"$(readlink notes/latest)\" = plan.md");
}
