//! The real registry, with separate homes for an author, a security team, a project and its clone.

use serde_json::json;

use super::sample::{Key, Sample};
use super::server::{LOGIN, Registry, log_in};
use super::signing::keygen;
use super::{deploy, harmless, program, refused};
use crate::harness::{BINARY, Project, Ran};

/// A home that is logged in, and holds `sample` as `p.wasm`.
pub fn publisher(registry: &Registry, sample: &Sample) -> Project {
    let project = Project::new();
    log_in(&project, &registry.host, LOGIN);
    project.write("p.wasm", &sample.bytes);
    project
}

#[test]
#[ignore = "needs docker-registry"]
fn a_pin_outlives_its_tag_until_update_moves_it() {
    let (registry, old, new) = (Registry::start(false), Sample::new("1.0.0"), Sample::new("2.0.0").padded(300_000));
    let (author, project, source) = (publisher(&registry, &old), Project::new(), registry.reference("team/p:stable"));
    let pushed = author.denywins(&["policy", "push", "p.wasm", &source, "--json"]).expect(0, &[]).json();
    project.denywins(&["add", &source, "--yes"]).expect(0, &[]);
    author.write("p.wasm", &new.bytes);
    author.denywins(&["policy", "push", "p.wasm", &source]).expect(0, &[&new.digest]);

    project.denywins(&["policy", "test", &source]).expect(0, &["2 passed"]);

    project.sh("rm -r ~/.local/share/denywins/store; denywins sync");
    deploy(&project).expect("deny", &["Version 1.0.0"]);
    refused(&project, &["update"], 2, &["1.0.0 -> 2.0.0"]);
    project.denywins(&["update", "--yes"]).expect(0, &[]);
    deploy(&project).expect("deny", &["Version 2.0.0"]);

    let exact = registry.reference(&format!("team/p@{}", pushed["manifest"].as_str().unwrap()));
    project.write("denywins.toml", format!("policy.no-deploy.use = '{exact}'"));
    project.denywins(&["update", "--yes"]).expect(0, &["2.0.0 -> 1.0.0"]);
    drop(registry);
    deploy(&project).expect("deny", &["Version 1.0.0"]);
    refused(&project, &["update", "--yes"], 2, &["cannot reach the registry"]);
}

#[test]
#[ignore = "needs docker-registry"]
fn a_password_is_asked_for_by_name() {
    let registry = Registry::start(true);
    let (author, source) = (publisher(&registry, &Sample::new("1.0.0")), registry.reference("p:1"));
    author.denywins(&["policy", "push", "p.wasm", &source]).expect(0, &[]);
    let project = Project::new();
    refused(
        &project,
        &["add", &source, "--yes"],
        2,
        &["wants credentials", &format!("docker login {}", registry.host)],
    );
    log_in(&project, &registry.host, "ZGV2Ondyb25n");
    refused(&project, &["add", &source, "--yes"], 2, &["refused your credentials"]);
    project.write("~/.docker/config.json", "{");
    refused(&project, &["add", &source, "--yes"], 2, &["config.json is malformed"]);
    log_in(&project, &registry.host, LOGIN);
    project.denywins(&["add", &source, "--yes"]).expect(0, &[]);
}

#[test]
#[ignore = "needs docker-registry and ssh-keygen"]
fn teams_vet_one_digest_at_once_and_sync_brings_their_statements() {
    let (registry, sample, early) = (Registry::start(false), Sample::new("1.0.0"), Key::new(1));
    let (author, project, source) = (publisher(&registry, &sample), Project::new(), registry.reference("p:1"));
    early.vet(&author, "p.wasm", &sample.statement("beside the file"));
    author.denywins(&["policy", "push", "p.wasm", &source]).expect(0, &[]);
    project.denywins(&["add", &source, "--yes"]).expect(0, &["beside the file"]);

    let teams = ["a", "b", "c"];
    let signers = teams.map(|team| keygen(&author, team, "-t ed25519 -N ''")).concat();
    project.write("~/.config/denywins/denywins.toml", format!("{}{signers}required = 4", early.required()));
    harmless(&project).expect("fault", &["requires 4", "it has 1", "denywins sync"]);
    refused(&project, &["sync"], 2, &["not vetted"]);
    let vet = |team| {
        let mut command = author.command(BINARY);
        command.args(["policy", "vet", &source, "--key"]).arg(author.home.join(team));
        command.stdout(std::process::Stdio::null()).spawn().unwrap()
    };
    assert!(teams.map(vet).iter_mut().all(|child| child.wait().unwrap().success()));
    let lock = project.read("denywins.lock");
    project.denywins(&["sync"]).expect(0, &["fetched"]);
    assert_eq!(project.read("denywins.lock"), lock);
    harmless(&project).expect("pass", &[]);

    // A copy to another repository takes them all along.
    let mirror = registry.reference("mirror:1");
    author.denywins(&["policy", "push", &source, &mirror]).expect(0, &[]);
    let inspected = author.denywins(&["policy", "inspect", &mirror, "--json"]).json();
    assert_eq!(inspected["vetted_by"].as_array().unwrap().len(), 4);
}

#[test]
#[ignore = "needs docker-registry and oras"]
fn oras_pulls_what_we_push_and_we_add_what_oras_pushes() {
    let (registry, sample, key) = (Registry::start(true), Sample::new("1.0.0"), Key::new(1));
    let (project, host) = (publisher(&registry, &sample), &registry.host);
    let oras = |line: &str| {
        let mut command = project.command(program("oras"));
        Ran::from(command.args(line.split(' ')).arg("--plain-http").output().unwrap()).expect(0, &[])
    };
    key.vet(&project, "p.wasm", &sample.statement("travels"));
    project.denywins(&["policy", "push", "p.wasm", &registry.reference("ours:1")]).expect(0, &[]);
    let manifest = oras(&format!("manifest fetch {host}/ours:1")).json();
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
    let config = oras(&format!("manifest fetch-config {host}/ours:1")).json();
    assert_eq!((&config["layerDigests"], &config["os"]), (&json!([sample.digest]), &json!("wasip2")));
    assert!(config["component"]["exports"].to_string().contains("judge"), "{config}");
    for tag in oras(&format!("repo tags {host}/ours")).stdout.lines() {
        oras(&format!("pull {host}/ours:{tag} -o pulled"));
    }
    project.denywins(&["policy", "inspect", "pulled/no-deploy.wasm"]).expect(0, &[&sample.digest, "travels"]);

    project.write("config.json", "{}");
    let cncf = "--config config.json:application/vnd.wasm.config.v0+json p.wasm:application/wasm";
    for (name, files) in [("cncf", cncf), ("typed", "p.wasm:application/wasm"), ("bare", "p.wasm config.json")] {
        oras(&format!("push {host}/{name}:1 {files}"));
        project.denywins(&["add", &registry.reference(&format!("{name}:1")), "--name", name, "--yes"]).expect(0, &[]);
    }
    deploy(&project).expect("deny", &["cncf", "typed", "bare", "Version 1.0.0"]);
    oras(&format!("push {host}/other:1 config.json"));
    refused(&project, &["add", &registry.reference("other:1"), "--yes"], 2, &["exactly one application/wasm layer"]);
}

#[test]
#[ignore = "needs docker-registry and openssl"]
#[cfg(target_os = "linux")]
fn https_uses_the_systems_certificates() {
    let mut project = Project::new();
    let request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
    project.sh(&format!(
        "cd; {request} -subj /CN=authority -keyout ca.key -out ca.pem
        {request} -subj /CN=registry -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    ));
    let tls = project.localise("tls: { certificate: /home/dev/cert.pem, key: /home/dev/key.pem }");
    let registry = Registry::start_with(true, &tls);
    log_in(&project, &registry.host, LOGIN);
    project.write("p.wasm", Sample::new("1.0.0").bytes);
    let push = ["policy", "push", "p.wasm", &registry.reference("p:1")];
    refused(&project, &push, 2, &["UnknownIssuer"]);
    project.set_env("SSL_CERT_FILE", "/home/dev/ca.pem");
    project.denywins(&push).expect(0, &[]);
    project.denywins(&["add", &registry.reference("p:1"), "--yes"]).expect(0, &[]);
}
