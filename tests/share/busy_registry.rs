//! What hosted registries do: limit rates, fail now and then, keep tags immutable, and give reasons.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::bad_registry::sound;
use super::sample::{Key, Sample};
use super::server::{LOGIN, Scripted, log_in, response};
use super::{refused, rule};
use crate::harness::Project;

/// Sound, once it has given these answers to requests for the manifest.
fn sound_after(answers: Vec<Vec<u8>>) -> Scripted {
    let (sample, answers) = (Sample::new("1.0.0"), Mutex::new(answers.into_iter()));
    Scripted::start(move |request| {
        let first = request.contains("/manifests/1 ").then(|| answers.lock().unwrap().next());
        first.flatten().unwrap_or_else(|| sound(&sample, request))
    })
}

fn count(registry: &Scripted, start: &str) -> usize {
    registry.requests().iter().filter(|request| request.starts_with(start)).count()
}

#[test]
fn a_busy_registry_is_asked_again_when_it_says() {
    let past = httpdate::fmt_http_date(SystemTime::now() - Duration::from_secs(60));
    let heads =
        ["429 Slow\nretry-after: 1".to_owned(), format!("503 Busy\nretry-after: {past}"), "502 Broken".to_owned()];
    let registry = sound_after(heads.iter().map(|head| response(head, "")).collect());
    let said =
        ["429 Too Many Requests. Trying again in 1s", "Unavailable. Trying again in 0s", "Gateway. Trying again in 2s"];
    Project::new().denywins(&["add", &registry.reference(), "--yes"]).expect(0, &said);
}

#[test]
fn it_is_not_asked_for_ever_nor_where_that_cannot_help() {
    let later = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(7230));
    for (head, tries, phrase) in [
        ("500 Broken\nretry-after: 0".to_owned(), 4, "answered 500 Internal Server Error: over quota"),
        ("429 Slow\nretry-after: 3600".to_owned(), 1, "try again in 1h"),
        (format!("429 Slow\nretry-after: {later}"), 1, "try again in 2h"),
        ("501 Never".to_owned(), 1, "501"),
        ("422 Wrong".to_owned(), 1, "422"),
    ] {
        let registry = sound_after(vec![response(&head, "over quota"); 9]);
        refused(&Project::new(), &["add", &registry.reference(), "--yes"], 2, &[phrase]);
        assert_eq!(count(&registry, "GET /v2/team/p/manifests/1 "), tries, "{head}");
    }
}

#[test]
fn a_refusal_shows_the_registrys_own_reason() {
    let errors = |error| json!({ "errors": [error] }).to_string();
    let project = Project::new();
    for (head, body, reason) in [
        (
            "403 No",
            errors(json!({ "code": "DENIED", "message": "SSO session\u{1b}[2J expired" })),
            "Forbidden: SSO session",
        ),
        (
            "403 No",
            errors(json!({ "code": "DENIED", "message": "denied", "detail": "outside the VPN" })),
            "denied (outside the VPN)",
        ),
        (
            "401 No\nwww-authenticate: Basic realm=\"x\"",
            errors(json!({ "code": "UNAUTHORIZED" })),
            "Unauthorized: UNAUTHORIZED",
        ),
        ("401 No", "The token has expired.\n".to_owned(), "The token has expired."),
        ("403 No\nwww-authenticate: Bearer error=\"insufficient_scope\"", "<html>".to_owned(), "insufficient_scope"),
    ] {
        let registry = sound_after(vec![response(head, &body); 9]);
        refused(&project, &["add", &registry.reference(), "--yes"], 2, &[reason, "docker login"]);
        log_in(&project, &registry.host, LOGIN);
        refused(&project, &["add", &registry.reference(), "--yes"], 2, &[reason, "docker login"]);
    }
    let answers =
        Mutex::new(vec![response("401 No", r#"{"details":"the account is locked"}"#), response("503 Busy", "")]);
    let tokens = Scripted::start(move |_| answers.lock().unwrap().pop().unwrap());
    let registry =
        sound_after(vec![response(&format!("401 No\nwww-authenticate: Bearer realm=\"http://{}/\"", tokens.host), "")]);
    refused(&project, &["add", &registry.reference(), "--yes"], 2, &["Trying again", "the account is locked"]);
}

/// Takes each tag once. Its first upload fails, and is then forgotten.
fn immutable() -> Scripted {
    let (stored, uploads) = (Mutex::new(HashMap::<String, String>::new()), AtomicUsize::new(0));
    Scripted::start(move |request| {
        let [method, target] = [0, 1].map(|word| request.split(' ').nth(word).unwrap().replace("%3A", ":"));
        let name = target.rsplit(['/', '=']).next().unwrap().to_owned();
        let mut stored = stored.lock().unwrap();
        match (method.as_str(), stored.get(&name)) {
            ("POST", _) => response("202 Accepted\nlocation: /upload", ""),
            ("PUT", Some(_)) => {
                response("400 No", r#"{"errors":[{"code":"TAG_INVALID","message":"the tag is immutable"}]}"#)
            }
            ("PUT", None) => match uploads.fetch_add(1, SeqCst) {
                0 => response("500 Broken\nretry-after: 0", ""),
                1 => response("404 Unknown upload", ""),
                _ => {
                    stored.insert(name, request.split_once("\r\n\r\n").unwrap().1.to_owned());
                    response("201 Created", "")
                }
            },
            ("GET", Some(body)) => response("200 OK", body),
            (_, Some(_)) => response("200 OK", ""),
            _ => response("404 Not Found", ""),
        }
    })
}

#[test]
fn the_same_bytes_can_be_pushed_to_an_immutable_tag_again_and_are_sent_once() {
    let (project, sample) = (Project::new(), Sample::new("1.0.0"));
    project.write("p.wasm", &sample.bytes);
    Key::new(1).vet(&project, "p.wasm", &sample.statement(""));
    project.write("base.toml", format!("policy.no-deploy.use = './p.wasm'\n{}", rule("ours", "make")));
    for (file, other) in [("base.toml", b"# Another.".to_vec()), ("p.wasm", Sample::new("2.0.0").bytes)] {
        let registry = immutable();
        let push = |to: &str| project.denywins(&["policy", "push", file, to, "--json"]);
        let first = push(&registry.reference()).expect(0, &[]).json();
        let sent = [count(&registry, "POST"), count(&registry, "PUT")];
        // A manifest that held the time would differ by now.
        std::thread::sleep(Duration::from_millis(1100));
        assert_eq!(push(&registry.reference()).expect(0, &[]).json()["manifest"], first["manifest"]);
        assert_eq!(push(&(registry.reference() + ".0")).expect(0, &[]).json()["manifest"], first["manifest"]);
        assert_eq!(
            [count(&registry, "POST"), count(&registry, "PUT")],
            [sent[0], sent[1] + 1],
            "only the new tag is sent"
        );
        project.write(file, other);
        push(&registry.reference()).expect(2, &["the tag is immutable"]);
    }
}

#[test]
fn a_component_whose_examples_fail_is_not_pushed() {
    let (project, registry) = (Project::new(), immutable());
    project.write("p.wasm", Sample::with(json!({ "effects": ["sql"] })).bytes);
    refused(
        &project,
        &["policy", "push", "p.wasm", &registry.reference()],
        1,
        &["FAIL", "fails its own example cases"],
    );
    assert_eq!(count(&registry, "POST") + count(&registry, "PUT"), 0);
}
