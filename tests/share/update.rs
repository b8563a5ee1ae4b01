use serde_json::json;

use super::sample::{Key, Sample};
use super::{append, deploy, refused};

#[test]
fn changes_are_shown_before_a_pin_moves() {
    let (old_key, new_key) = (Key::new(1), Key::new(2));
    let old = Sample::with(json!({ "capabilities": { "rewrite": true, "run": true } }));
    let project = old.added();
    old_key.vet(&project, "p.wasm", &old.statement(""));
    project.denywins(&["update", "--yes"]).expect(0, &["1.0.0 (unchanged)", &format!("+ {}", old_key.fingerprint())]);

    let new = Sample::with(json!({ "version": "2.0.0", "capabilities": { "approve": true, "run": true } }));
    project.write("p.wasm", &new.bytes);
    new_key.vet(&project, "p.wasm", &new.statement(""));
    let (gone, come) = (format!("- {}", old_key.fingerprint()), format!("+ {}", new_key.fingerprint()));
    let shown = ["1.0.0 -> 2.0.0", &new.digest, "+ approve", "- rewrite", "run (as before)", &gone, &come, "--yes"];
    refused(&project, &["update"], 2, &shown);

    let updated = project.denywins(&["update", "--yes", "--json"]).expect(0, &[]).json();
    assert_eq!(updated["updated"][0]["from"]["digest"], old.digest);
    deploy(&project).expect("deny", &["Version 2.0.0"]);
    project.denywins(&["update"]).expect(0, &["up to date"]);
}

#[test]
fn all_pins_move_or_none() {
    let project = Sample::new("1.0.0").added();
    project.sh("cp p.wasm q.wasm && denywins add q.wasm --name second --yes");
    project.write("p.wasm", Sample::new("2.0.0").bytes);
    project.write("q.wasm", Sample::with(json!({ "effects": ["sql"] })).bytes);
    refused(&project, &["update", "--yes"], 1, &["FAIL"]);
    project.denywins(&["update", "no-deploy", "--yes"]).expect(0, &["Pinned no-deploy"]);
}

#[test]
fn new_code_does_not_inherit_a_projects_trust() {
    let project = Sample::new("1.0.0").added();
    append(&project, "denywins.toml", "grant.approve = true\n");
    project.denywins(&["trust", "--yes"]).expect(0, &[]);
    project.write("p.wasm", Sample::new("2.0.0").bytes);
    project.denywins(&["update", "--yes"]).expect(0, &["void until you run `denywins trust`"]);
    assert_eq!(project.denywins(&["list", "--json"]).json()["policies"][0]["state"], "untrusted");
}
