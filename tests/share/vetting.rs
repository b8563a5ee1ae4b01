use denywins::config::statement::NAMESPACE;

use super::sample::{Key, Sample};
use super::{append, harmless, refused};
use crate::harness::Project;

const USER: &str = "~/.config/denywins/denywins.toml";

#[test]
fn a_users_requirement_binds_a_project_whatever_its_config_and_lock_say() {
    let (sample, security, own) = (Sample::new("1.0.0"), Key::new(1), Key::new(2));
    let project = sample.added();
    project.write(USER, security.required());
    let unvetted = ["not vetted", "requires 1 of security", "denywins policy vet"];
    harmless(&project).expect("fault", &unvetted);
    refused(&project, &["add", "p.wasm", "--name", "again", "--yes"], 2, &unvetted);
    refused(&project, &["update", "--yes"], 2, &unvetted);

    append(&project, "denywins.toml", &(own.required() + "required = 0\n"));
    own.vet(&project, "p.wasm", &sample.statement(""));
    let claimed =
        project.read("denywins.lock").replace("signers = []", &format!("signers = ['{}']", security.fingerprint()));
    project.write("denywins.lock", claimed);
    harmless(&project).expect("fault", &unvetted);

    security.vet(&project, "p.wasm", &sample.statement("Read it.\n\u{1b}[2J"));
    harmless(&project).expect("pass", &[]);
    let named = format!("security ({}): \"Read it.\\n\\u{{1b}}[2J\"", security.fingerprint());
    project.denywins(&["policy", "inspect", "no-deploy"]).expect(0, &[&named, &own.fingerprint()]);
}

#[test]
fn a_requirement_binds_downward_only_and_spares_bundled_policies() {
    let project = Project::with(&(Key::new(1).required() + "[policy.block-skip]\n"));
    project.write("p.wasm", Sample::new("1.0.0").bytes);
    project.denywins(&["add", "p.wasm", "--user", "--yes"]).expect(0, &[]);
    harmless(&project).expect("pass", &[]);
    refused(&project, &["add", "p.wasm", "--yes"], 2, &["not vetted"]);
    project.write("src/denywins.toml", "");
    project.sh("cd src; denywins add ../p.wasm --yes 2>&1 | grep 'not vetted'");
}

#[test]
fn each_key_counts_once() {
    let (sample, one, two) = (Sample::new("1.0.0"), Key::new(1), Key::new(2));
    let project = sample.added();
    project.write(
        USER,
        format!(
            "{}signers.again = '{} a comment'\nsigners.platform = '{}'\nrequired = 2",
            one.required(),
            one.public(),
            two.public()
        ),
    );
    one.vet(&project, "p.wasm", &sample.statement(""));
    for (from, to) in one.files("p.wasm").iter().zip(two.files("p.wasm")) {
        project.write(&to, project.read(from));
    }
    harmless(&project).expect("fault", &["requires 2", "it has 1"]);
    two.vet(&project, "p.wasm", &sample.statement(""));
    harmless(&project).expect("pass", &[]);
}

#[test]
fn only_an_intact_statement_about_this_digest_counts() {
    let (sample, key) = (Sample::new("1.0.0"), Key::new(1));
    let project = sample.added();
    project.write(USER, key.required());
    let (good, other) = (sample.statement("ok"), Sample::new("0.9.0").statement("ok"));
    let newer = good.replace("\"format\":1", "\"format\":2");
    let [text_file, signature_file] = key.files("p.wasm");
    for (text, signature, why) in [
        (other.clone(), key.sign(NAMESPACE, &other), "another build"),
        (good.clone(), key.sign(NAMESPACE, &other), "does not hold"),
        (format!("{good}\r\n"), key.sign(NAMESPACE, &good), "line ending"),
        (good.clone(), key.sign("git", &good), "signed for `git`"),
        (good.clone(), "junk".to_owned(), "not an SSH signature"),
        (newer.clone(), key.sign(NAMESPACE, &newer), "newer denywins"),
        ("[]".to_owned(), key.sign(NAMESPACE, "[]"), "malformed"),
        ("x".repeat(70_000), String::new(), "larger than"),
    ] {
        project.write(&text_file, text);
        project.write(&signature_file, signature);
        harmless(&project).expect("fault", &["not vetted", why]);
        project.denywins(&["policy", "inspect", "p.wasm"]).expect(0, &["vetted by  nobody", why]);
    }
    project.write(&text_file, &good);
    project.write(&signature_file, format!("\u{FEFF}{}\r\n", key.sign(NAMESPACE, &good).replace('\n', "\r\n")));
    harmless(&project).expect("pass", &[]);
}

#[test]
fn a_revocation_in_any_layer_outranks_vetting() {
    let (sample, key) = (Sample::new("1.0.0"), Key::new(1));
    let project = Project::with("");
    project.write("p.wasm", &sample.bytes);
    key.vet(&project, "p.wasm", &sample.statement(""));
    project.write(USER, key.required());
    project.denywins(&["add", "p.wasm", "--user", "--yes"]).expect(0, &[]);
    project.write("denywins.toml", format!("vetting.revoked = ['{}']", Sample::new("0.9.0").digest));
    harmless(&project).expect("pass", &[]);

    project.write("denywins.toml", format!("vetting.revoked = ['{}']", sample.digest.to_uppercase()));
    harmless(&project).expect("fault", &["is revoked", "project/denywins.toml:1:20", "denywins update"]);
    refused(&project, &["add", "p.wasm", "--yes"], 2, &["is revoked"]);
    refused(&project, &["policy", "inspect", "p.wasm"], 1, &["REVOKED"]);
    project.denywins(&["remove", "no-deploy", "--user"]).expect(0, &[]);
    harmless(&project).expect("pass", &[]);
}

#[test]
fn a_mistake_in_the_table_denies_with_its_line_before_anything_relies_on_it() {
    let (project, key) = (Project::new(), Key::new(1));
    for (table, phrases) in [
        ("[vetting]\nsigners.a = '~/.ssh/id.pub'".to_owned(), [":2:9", "not an SSH public key"]),
        (format!("[vetting]\nsigners.a = '{}'", &key.public()[..40]), [":2:9", "not an SSH public key"]),
        ("[vetting]\nrevoked = [\n  'sha256:abc',\n]".to_owned(), [":3:3", "not a digest"]),
        ("[vetting]\nrequired = 1".to_owned(), [":2:1", "different signers is 0"]),
        (format!("{}signers.b = '{}'\nrequired = 2", key.required(), key.public()), [":4:1", "different signers is 1"]),
    ] {
        project.write("denywins.toml", table);
        harmless(&project).expect("fault", &phrases);
        refused(&project, &["sync"], 2, &phrases);
    }
}
