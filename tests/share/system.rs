//! A company's baseline, in a mount namespace that has a system folder of its own.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::registry::publisher;
use super::sample::{Key, Sample};
use super::server::Registry;
use crate::harness::{Project, Ran};

/// Runs a shell line as `user`, on a machine whose system folder is `~/system` of `machine`.
fn on(machine: &Project, user: &Project, line: &str) -> Ran {
    user.on_machine(&machine.path("~/system"), line)
}

#[test]
#[ignore = "needs docker-registry and bubblewrap"]
fn a_baseline_is_rolled_out_and_updated_without_anyone_else_fetching() {
    let (registry, key) = (Registry::start(true), Key::new(1));
    let (first, source) = (Sample::new("1.0.0"), registry.reference("baseline:stable"));
    let admin = publisher(&registry, &first);
    let publish = |sample: &Sample| {
        admin.write("p.wasm", &sample.bytes);
        key.vet(&admin, "p.wasm", &sample.statement(""));
        admin.denywins(&["policy", "push", "p.wasm", &source]).expect(0, &[]);
    };
    publish(&first);
    // Made in a project, so the administrator's own store has the component too.
    admin.write("denywins.toml", key.required());
    admin.sh(&format!("denywins add {source} --yes; mkdir ~/system; mv denywins.* ~/system"));

    // This person has no credentials, and so could fetch nothing.
    let person = Project::new();
    on(&admin, &person, "denywins check true").expect(2, &["missing from the store", "denywins sync --system"]);
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    for (before, state) in [("umask 077", "fetched"), ("chmod -R go= /etc/denywins/store", "ready")] {
        on(&admin, &admin, &format!("{before}; denywins sync --system")).expect(0, &[state]);
        assert_eq!(mode(&admin.path("~/system/store")), 0o755);
        let files = fs::read_dir(admin.path("~/system/store")).unwrap();
        assert_eq!(files.map(|file| mode(&file.unwrap().path())).collect::<Vec<_>>(), [0o644; 3]);
    }
    on(&admin, &admin, "denywins add p.wasm --system --yes").expect(2, &["copy it and its statements"]);
    on(&admin, &person, "denywins check true").expect(0, &[]);
    on(&admin, &person, "denywins check deploy").expect(1, &["Version 1.0.0"]);

    // The requirement binds the person's own config too.
    person.write("own.wasm", Sample::new("0.1.0").bytes);
    on(&admin, &person, "denywins add own.wasm --user --yes").expect(2, &["not vetted", "/etc/denywins/denywins.toml"]);

    publish(&Sample::new("2.0.0").padded(4 << 20));
    on(&admin, &admin, "denywins update --system --yes").expect(0, &["1.0.0 -> 2.0.0", "run it for them at login"]);
    drop(registry);
    on(&admin, &person, "denywins sync; denywins check deploy").expect(1, &["Version 2.0.0"]);
    assert!(!person.path("~/.local/share/denywins/store").exists());
}
