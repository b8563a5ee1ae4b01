//! Registries that break, lie or ask for tokens.

use serde_json::json;

use super::sample::Sample;
use super::server::{LOGIN, Scripted, log_in, response};
use super::{deploy, harmless, refused};
use crate::harness::Project;

fn manifest(digest: &str, size: usize) -> Vec<u8> {
    let layer = json!({ "mediaType": "application/wasm", "digest": digest, "size": size });
    response("200 OK", json!({ "schemaVersion": 2, "config": layer, "layers": [layer] }).to_string())
}

/// What a sound registry with only this component answers.
pub fn sound(sample: &Sample, request: &str) -> Vec<u8> {
    match request {
        _ if request.contains("/manifests/1 ") => manifest(&sample.digest, sample.bytes.len()),
        _ if request.contains("/blobs/") => response("200 OK", &sample.bytes),
        _ => response("404 Not Found", ""),
    }
}

/// Sound, but for requests that hold `part`.
fn sound_but(part: &'static str, answer: Vec<u8>) -> Scripted {
    let sample = Sample::new("1.0.0");
    Scripted::start(move |request| if request.contains(part) { answer.clone() } else { sound(&sample, request) })
}

#[test]
fn a_bad_answer_gives_a_clear_error_and_changes_nothing() {
    let (project, sample) = (Project::with("# Ours.\n"), Sample::new("1.0.0"));
    let cut_short = response(&format!("200 OK\ncontent-length: {}", sample.bytes.len()), &sample.bytes[..100]);
    let complaint = json!({ "errors": [{ "message": "down\u{1b}[2J" }] }).to_string();
    for (part, answer, phrase) in [
        ("/blobs/", response("200 OK", Sample::new("6.6.6").bytes), "wrong digest"),
        ("/blobs/", cut_short, "was interrupted"),
        ("/blobs/", response("200 OK", vec![0; 1 << 20]), "more than the limit"),
        ("/blobs/", response("404 Not Found", ""), "has no sha256:"),
        ("/blobs/", response("307 Again\nlocation: again", ""), "redirects without end"),
        ("/manifests/", manifest(&sample.digest, 1 << 40), "too large"),
        ("/manifests/", manifest("sha256:../../x", 1), "not a digest"),
        ("/manifests/", response("200 OK", vec![b' '; 5 << 20]), "more than the limit"),
        ("/manifests/", response("200 OK", "<html>"), "not a Wasm artifact"),
        ("/manifests/", response("404 Not Found", ""), "was not found"),
        ("/manifests/", response("503 Busy", complaint), "503 Service Unavailable: down"),
        ("/manifests/", response("401 No\nwww-authenticate: Basic realm=\"x\"", ""), "docker login"),
        ("/tags/", response("500 Broken", ""), "500"),
    ] {
        refused(&project, &["add", &sound_but(part, answer).reference(), "--yes"], 2, &[phrase]);
    }
    let registry = sound_but("/manifests/", manifest(&sample.digest, sample.bytes.len()));
    let by_digest = format!("oci://{}/team/p@{}", registry.host, sample.digest);
    refused(&project, &["add", &by_digest, "--yes"], 2, &["wrong digest"]);
    refused(&project, &["add", &format!("oci://{}/Team:1", registry.host), "--yes"], 2, &["not a reference"]);
}

#[test]
fn sync_takes_nothing_but_the_pinned_bytes() {
    let (project, digest) = (Project::new(), Sample::new("1.0.0").digest);
    for (answer, phrase) in [
        (response("200 OK", Sample::new("6.6.6").bytes), "wrong digest"),
        (response("200 OK\ncontent-length: 134217729", ""), "more than the limit"),
    ] {
        let source = sound_but("/blobs/", answer).reference();
        project.write("denywins.toml", format!("policy.p.use = '{source}'"));
        project.write("denywins.lock", format!("policy.p = {{ use = '{source}', digest = '{digest}' }}"));
        refused(&project, &["sync"], 2, &[phrase]);
        harmless(&project).expect("fault", &["missing from the store", "`denywins sync`"]);
    }
}

#[test]
fn only_sync_repairs_the_store_and_only_then_is_the_network_used() {
    let (project, registry) = (Project::new(), sound_but("nothing", Vec::new()));
    project.denywins(&["add", &registry.reference(), "--yes"]).expect(0, &[]);
    let asked = registry.requests().len();
    deploy(&project).expect("deny", &["Version 1.0.0"]);
    project.denywins(&["sync"]).expect(0, &["ready"]);
    project.sh("for file in ~/.local/share/denywins/store/*.wasm; do echo >> $file; done");
    harmless(&project).expect("fault", &["has changed", "`denywins sync`"]);
    assert_eq!(registry.requests().len(), asked);
    project.denywins(&["sync"]).expect(0, &["fetched"]);
    harmless(&project).expect("pass", &[]);
}

#[test]
fn credentials_go_to_the_token_server_and_nowhere_else() {
    let sample = Sample::new("1.0.0");
    let (blobs, proxy) = (sound_but("nothing", Vec::new()), sound_but("nothing", Vec::new()));
    let tokens = Scripted::start(|request| match request.contains(LOGIN) || request.contains("refresh_token=kept") {
        true => response("200 OK", r#"{ "access_token": "granted" }"#),
        false => response("401 No", ""),
    });
    let challenge = format!("Bearer realm=\"http://{}/t\",service=\"s\",scope=\"repository:team/p:pull\"", tokens.host);
    let moved = response(&format!("307 Moved\nlocation: http://{}/blobs/x", blobs.host), "");
    let registry = Scripted::start(move |request| match request {
        _ if !request.contains("Bearer granted") => response(&format!("401 No\nwww-authenticate: {challenge}"), ""),
        _ if request.contains("/blobs/") => moved.clone(),
        _ => sound(&sample, request),
    });
    let mut project = Project::new();
    project.set_env("HTTP_PROXY", &format!("http://{}", proxy.host));
    let inspect = ["policy", "inspect", &registry.reference()];
    refused(&project, &inspect, 2, &["wants credentials", "docker login"]);
    log_in(&project, &registry.host, LOGIN);
    project.denywins(&inspect).expect(0, &["no-deploy 1.0.0"]);
    assert!(tokens.requests()[1].contains("service=s&scope=repository%3Ateam%2Fp%3Apull"));

    // A credential helper, which gives an identity token.
    project.write("~/.docker/config.json", r#"{ "credsStore": "test" }"#);
    project.write(
        "~/docker-credential-test",
        "#!/bin/sh\nread -r host\necho '{\"Username\":\"<token>\",\"Secret\":\"kept\"}'\n",
    );
    project.sh(&format!("chmod +x ~/docker-*; PATH=$PATH:$HOME denywins policy inspect {}", registry.reference()));

    assert!(blobs.requests().len() == 2 && !blobs.requests().concat().contains("authorization"));
    assert!(proxy.requests().is_empty());
}

#[test]
fn plain_http_is_not_followed_beyond_what_is_plainly_loopback() {
    let project = Project::new();
    let bystander = sound_but("nothing", Vec::new());
    // The test's own server, in a spelling that denywins does not count as loopback.
    let elsewhere = format!("http://{}/x", bystander.host.replace("127.0.0.1", "[::ffff:127.0.0.1]"));
    project.write("p.wasm", Sample::new("1.0.0").bytes);
    for head in [
        format!("307 Moved\nlocation: {elsewhere}"),
        format!("202 Upload\nlocation: {elsewhere}"),
        format!("401 No\nwww-authenticate: Bearer realm=\"{elsewhere}\""),
    ] {
        let registry = sound_but("/team/", response(&head, ""));
        log_in(&project, &registry.host, LOGIN);
        refused(&project, &["policy", "push", "p.wasm", &registry.reference()], 2, &["plain HTTP"]);
    }
    assert!(bystander.requests().is_empty());
}

#[test]
fn statements_are_found_on_later_pages_and_junk_is_named() {
    let sample = Sample::new("1.0.0");
    let tags = json!({ "tags": [format!("vetted-{}-0123456789abcdef", &sample.digest[7..])] }).to_string();
    let registry = Scripted::start(move |request| match request {
        _ if request.contains("/tags/list ") => {
            response("200 OK\nlink: <list?last=a>; rel=\"next\"", r#"{"tags":["a"]}"#)
        }
        _ if request.contains("/tags/list?last=a") => response("200 OK", &tags),
        _ if request.contains("/manifests/vetted-") => response("200 OK", "{}"),
        _ => sound(&sample, request),
    });
    let shown = ["vetted by  nobody", "0123456789abcdef: it is not a statement"];
    Project::new().denywins(&["policy", "inspect", &registry.reference()]).expect(0, &shown);
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_statement_is_sent_again_while_the_registry_takes_a_blob_for_invalid() {
    let project = Project::new();
    super::signing::keygen(&project, "key", "-t ed25519 -N ''");
    for (refusals, status) in [(2, 0), (3, 2)] {
        let (sample, refusals) = (Sample::new("1.0.0"), std::cell::Cell::new(refusals));
        let registry = Scripted::start(move |request| match request.split(' ').next().unwrap() {
            "POST" => response("202 Accepted\nlocation: /upload", ""),
            "PUT" if refusals.replace(refusals.get() - 1) > 0 => response("400 Bad Request", ""),
            "PUT" => response("201 Created", ""),
            _ => sound(&sample, request),
        });
        let key = project.home.join("key");
        project.denywins(&["policy", "vet", &registry.reference(), "--key", key.to_str().unwrap()]).expect(status, &[]);
    }
}
