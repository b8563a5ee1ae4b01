//! `policy vet` with the real OpenSSH.

use serde_json::json;

use super::sample::Sample;
use super::{harmless, refused};
use crate::harness::Project;

/// Makes the key `~/NAME`, and returns a `[vetting]` line for it.
pub fn keygen(project: &Project, name: &str, options: &str) -> String {
    project.sh(&format!("ssh-keygen -q -f ~/{name} {options}"));
    format!("signers.{name} = \"{}\"\n", project.read(&format!("~/{name}.pub")).trim())
}

#[test]
#[ignore = "needs ssh-keygen"]
fn statements_of_each_kind_of_key_count_and_ssh_keygen_accepts_them() {
    let sample = Sample::with(json!({ "capabilities": { "approve": true } }));
    let project = sample.added();
    let kinds = ["ed25519", "ecdsa", "rsa"];
    let signers = kinds.map(|kind| keygen(&project, kind, &format!("-N '' -t {kind}"))).concat();
    project.write("~/.config/denywins/denywins.toml", format!("[vetting]\nrequired = 3\n{signers}"));
    let manual = include_str!("../../docs/sharing.md");
    let recipe: Vec<&str> = manual.lines().filter(|line| line.contains("allowed_signers")).collect();
    for kind in kinds {
        harmless(&project).expect("fault", &["not vetted"]);
        let vetted = project.sh(&format!("denywins policy vet p.wasm --key ~/{kind} --note 'Read it' --json")).json();
        let file = vetted["location"].as_str().unwrap();
        let checked = project.sh(&format!("cp ~/{kind}.pub security.pub; STATEMENT={file}\n{}", recipe.join("\n")));
        checked.expect(0, &["Good \"denywins-vet\" signature for security"]);
        assert_eq!(
            serde_json::from_str::<serde_json::Value>(&project.read(file)).unwrap(),
            json!({ "format": 1, "name": "no-deploy", "version": "1.0.0", "digest": sample.digest, "capabilities": ["approve"], "note": "Read it" })
        );
    }
    harmless(&project).expect("pass", &[]);
}

#[test]
#[ignore = "needs ssh-keygen and ssh-agent"]
fn a_key_may_have_a_passphrase_or_live_in_an_agent() {
    let mut project = Sample::new("1.0.0").added();
    let signers = keygen(&project, "locked", "-t ed25519 -N sesame") + &keygen(&project, "held", "-t ed25519 -N ''");
    project.write("~/.config/denywins/denywins.toml", format!("[vetting]\nrequired = 2\n{signers}"));
    project.write("~/askpass", "#!/bin/sh\necho $ANSWER\n");
    project.set_env("SSH_ASKPASS", "/home/dev/askpass");
    project.set_env("SSH_ASKPASS_REQUIRE", "force");
    project
        .sh("chmod +x ~/askpass; ANSWER=wrong denywins policy vet p.wasm --key ~/locked 2>&1 | grep 'could not sign'");
    project.sh("ANSWER=sesame denywins policy vet p.wasm --key ~/locked");
    project.sh("eval $(ssh-agent -s -a ~/agent); trap 'kill $SSH_AGENT_PID' EXIT
        ssh-add ~/held; rm ~/held; denywins policy vet p.wasm --key ~/held.pub");
    harmless(&project).expect("pass", &[]);
}

#[test]
fn nothing_is_signed_without_passing_cases_a_key_and_ssh_keygen() {
    let mut project = Project::new();
    project.write("key", "");
    project.write("p.wasm", Sample::with(json!({ "effects": ["sql"] })).bytes);
    refused(&project, &["policy", "vet", "p.wasm", "--key", "key"], 1, &["FAIL"]);
    project.write("p.wasm", Sample::new("1.0.0").bytes);
    refused(&project, &["policy", "vet", "p.wasm", "--key", "none"], 2, &["no key at none"]);
    project.sh("! ls p.wasm.vetted-*");
    project.set_env("PATH", "/home/dev");
    refused(&project, &["policy", "vet", "p.wasm", "--key", "key"], 2, &["install OpenSSH"]);
}
