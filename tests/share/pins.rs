//! What the hook refuses to run, although its compiled code is cached.

use std::fs;
use std::os::unix::fs::{FileExt, MetadataExt};

use serde_json::json;

use super::sample::Sample;
use super::{append, deploy, harmless, refused};
use crate::harness::Project;

#[test]
fn a_changed_or_missing_file_denies_and_names_the_fix() {
    let sample = Sample::new("1.0.0");
    let project = sample.added();
    project.write("p.wasm", Sample::new("6.6.6").bytes);
    harmless(&project).expect("fault", &["p.wasm has changed", &sample.digest, "`denywins update no-deploy`"]);
    refused(&project, &["sync"], 2, &["has changed"]);
    project.sh("rm p.wasm");
    harmless(&project).expect("fault", &["p.wasm is missing", "restore the file"]);
    project.write("p.wasm", &sample.bytes);
    harmless(&project).expect("pass", &[]);
}

#[test]
fn a_large_file_is_hashed_once_and_still_cannot_change_unseen() {
    let sample = Sample::new("1.0.0").padded(100_000);
    let project = sample.added();
    harmless(&project).expect("pass", &[]);
    // Hashing the file again would replace what is remembered of it.
    let memory = fs::read_dir(project.path("~/.cache/denywins/digests")).unwrap().next().unwrap().unwrap().path();
    let written = denywins::storage::stamp(&memory.metadata().unwrap());
    harmless(&project).expect("pass", &[]);
    assert_eq!(denywins::storage::stamp(&memory.metadata().unwrap()), written);

    let file = fs::File::options().write(true).open(project.path("p.wasm")).unwrap();
    let before = file.metadata().unwrap();
    file.write_at(&[1], before.size() - 1).unwrap();
    file.set_modified(before.modified().unwrap()).unwrap();
    harmless(&project).expect("fault", &["has changed"]);
    file.write_at(&[0], before.size() - 1).unwrap();
    harmless(&project).expect("pass", &[]);
}

#[test]
fn an_unpinned_component_denies_until_a_person_pins_it() {
    let project = Sample::new("1.0.0").added();
    project.sh("rm denywins.lock");
    harmless(&project).expect("fault", &["denywins.toml:4:1", "not pinned", "`denywins update no-deploy`"]);
    refused(&project, &["sync", "--yes"], 2, &["not pinned"]);
    project.denywins(&["update", "no-deploy", "--yes"]).expect(0, &["not pinned yet", "2 passed"]);
    harmless(&project).expect("pass", &[]);

    // A pin is for one source, even where another has the same bytes.
    project.sh("cp p.wasm q.wasm");
    project.write("denywins.toml", "[policy.no-deploy]\nuse = './q.wasm'");
    harmless(&project).expect("fault", &["not pinned"]);
}

#[test]
fn a_table_can_be_renamed_or_copied() {
    let project = Sample::new("1.0.0").added();
    append(&project, "denywins.toml", "[policy.copy]\nuse = '.\\p.wasm'\n");
    deploy(&project).expect("deny", &["copy", "no-deploy"]);
    project.denywins(&["remove", "no-deploy"]).expect(0, &[]);
    harmless(&project).expect("pass", &[]);
    project.write("denywins.toml", "[policy.Block-Skip]\nuse = './p.wasm'");
    harmless(&project).expect("fault", &["name of a bundled policy"]);
}

#[test]
fn a_lock_as_people_save_it_works_or_names_its_fault() {
    let sample = Sample::new("1.0.0");
    let project = sample.added();
    let lock = format!("[policy.no-deploy]\nuse = './p.wasm'\ndigest = '{}'\n", sample.digest);
    let windows = format!("\u{FEFF}\r\n{}", lock.replace('\n', "\r\n"));
    for text in [&lock, &windows, &lock.replace(&sample.digest, &sample.digest.to_uppercase())] {
        project.write("denywins.lock", text);
        harmless(&project).expect("pass", &[]);
    }
    for (text, phrases) in [
        (lock.replace(&sample.digest, "sha256:../../x"), ["denywins.lock:3:10", "not a digest"]),
        (format!("<<<<<<< HEAD\n{lock}"), ["denywins.lock:1:", "denywins update"]),
        (format!("version = 2\n{lock}"), ["newer", "upgrade denywins"]),
        (format!("{lock}vetted = true"), ["denywins.lock:4:1", "unknown key `vetted`"]),
    ] {
        project.write("denywins.lock", text);
        harmless(&project).expect("fault", &phrases);
        refused(&project, &["add", "block-skip", "--yes"], 2, &phrases);
    }
}

#[test]
fn sync_compiles_what_is_too_large_to_compile_during_a_call() {
    let project = Project::with("[policy.big]\nuse = './p.wasm'");
    // The cache that tests share must not know it.
    let sample = Sample::with(json!({ "description": project.home })).padded(4 << 20);
    project.write("p.wasm", &sample.bytes);
    project.write("denywins.lock", format!("policy.big = {{ use = './p.wasm', digest = '{}' }}", sample.digest));
    harmless(&project).expect("fault", &["too large to compile", "denywins sync"]);
    let synced = project.denywins(&["sync", "--json"]).expect(0, &[]).json();
    assert_eq!(
        synced["policies"][0],
        json!({ "name": "big", "version": "1.0.0", "digest": sample.digest, "state": "ready" })
    );
    harmless(&project).expect("pass", &[]);
}

#[test]
fn sync_compiles_bundled_policies_too() {
    let project = Project::with_cold_cache();
    project.write("denywins.toml", "");
    project.denywins(&["sync"]).expect(0, &["self-protect"]);
    let digest = denywins::component::Component::bundled("self-protect").unwrap().digest;
    project.sh(&format!("ls ~/.cache/denywins/compiled/{}-*.code", &digest[7..]));
}
