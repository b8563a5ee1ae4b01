//! Which of a person's logins is sent to a registry.

use base64::Engine;
use serde_json::{Value, json};

use super::server::{Scripted, response};
use crate::harness::Project;

const DOCKER: &str = "~/.docker/config.json";

fn login(user: &str) -> Value {
    json!({ "auth": base64::engine::general_purpose::STANDARD.encode(format!("{user}:pass:word")) })
}

/// The user's name that reaches the registry, and the error.
fn sent_by(project: &Project, registry: &Scripted) -> (Option<String>, String) {
    let before = registry.requests().len();
    let ran = project.denywins(&["policy", "inspect", &registry.reference()]).expect(2, &[]);
    assert!(!ran.stderr.contains("pass:word"), "{ran:?}");
    let requests = registry.requests()[before..].concat();
    let sent = requests.lines().find_map(|line| line.strip_prefix("authorization: Basic "));
    let sent =
        sent.map(|text| String::from_utf8(base64::engine::general_purpose::STANDARD.decode(text).unwrap()).unwrap());
    (sent.map(|login| login.strip_suffix(":pass:word").unwrap().to_owned()), ran.stderr)
}

#[test]
fn dockers_sources_come_in_dockers_order_and_podmans_after_them() {
    let registry = Scripted::start(|_| response("401 No\nwww-authenticate: Basic realm=\"x\"", ""));
    let (mut project, host) = (Project::new(), registry.host.as_str());
    for helper in ["store", "own"] {
        let answer = json!({ "Username": helper, "Secret": "pass:word" });
        project.write(
            &format!("~/bin/docker-credential-{helper}"),
            format!("#!/bin/sh\n[ \"$1 $(cat)\" = 'get {host}' ] && echo '{answer}'"),
        );
    }
    project.write("~/bin/docker-credential-empty", "#!/bin/sh\necho credentials not found in native keychain; exit 1");
    project.sh("chmod +x ~/bin/*");
    project.set_env("PATH", "/home/dev/bin:/usr/bin:/bin");
    let expect = |project: &Project, user: &str, place: &str| {
        let (sent, error) = sent_by(project, &registry);
        assert!(sent.as_deref() == Some(user) && error.contains(place), "wanted {user} from {place}: {sent:?} {error}");
    };
    let auths = |user| json!({ "auths": { host: login(user) } });
    assert!(sent_by(&project, &registry).1.contains("neither Docker nor Podman has any"));

    // From the weakest to the strongest.
    project.write("~/.config/containers/auth.json", auths("podman").to_string());
    expect(&project, "podman", "containers/auth.json");
    let [folder, other] = ["team", "tea"].map(|path| format!("{host}/{path}"));
    let nested = json!({ "auths": { host: login("host"), folder: login("team"), other: login("other") } });
    project.write("~/run/containers/auth.json", nested.to_string());
    project.set_env("XDG_RUNTIME_DIR", "/home/dev/run");
    expect(&project, "team", "run/containers/auth.json");
    project.write("~/auth.json", json!({ "credHelpers": { host: "own" } }).to_string());
    project.set_env("REGISTRY_AUTH_FILE", "/home/dev/auth.json");
    expect(&project, "own", "docker-credential-own");
    project.write("~/auth.json", auths("named").to_string());

    // A helper takes the place of the file's entries, even where it has nothing.
    for store in ["empty", "absent"] {
        project.write(DOCKER, json!({ "auths": { host: login("stale") }, "credsStore": store }).to_string());
        expect(&project, "named", "auth.json");
    }
    for (config, user) in [
        (
            json!({ "auths": { format!("https://{host}/v1/"): login("url"), format!("{host}0"): login("other") } }),
            "url",
        ),
        (json!({ "auths": { host: { "username": "spelt", "password": "pass:word" } }, "credHelpers": null }), "spelt"),
        (json!({ "auths": { host: login("stale") }, "credsStore": "store" }), "store"),
        (json!({ "credsStore": "store", "credHelpers": { host: "own", "other.example": "empty" } }), "own"),
        (json!({ "auths": { host: login("file") }, "credsStore": "store", "credHelpers": { host: "" } }), "file"),
    ] {
        project.write(DOCKER, format!("\u{FEFF}{config:#}\r\n"));
        expect(&project, user, "refused your credentials from");
    }
    project.set_env("DOCKER_AUTH_CONFIG", &json!({ "auths": { "other.example": login("other") } }).to_string());
    expect(&project, "file", "config.json");
    project.set_env("DOCKER_AUTH_CONFIG", &auths("variable").to_string());
    expect(&project, "variable", "DOCKER_AUTH_CONFIG");
}
