//! From `policy new` to a denial on a teammate's machine, each person in a home of their own.

use std::env;
use std::path::Path;
use std::process::Command;

use super::refused;
use super::server::{LOGIN, Registry, log_in};
use super::signing::keygen;
use crate::harness::{BINARY, Project, Ran};

#[test]
#[ignore = "needs docker-registry, ssh-keygen and Rust's wasm32-unknown-unknown target"]
fn a_new_policy_reaches_a_teammate_vetted_and_denies_without_the_registry() {
    let author = Project::new();
    author.denywins(&["policy", "new", "frozen"]).expect(0, &[]);
    build(&author.path("frozen"));
    author.denywins(&["policy", "test", "frozen/frozen.wasm"]).expect(0, &["0 failed"]);
    for with_password in [false, true] {
        share(&author, with_password);
    }
}

/// With the test run's own environment, where cargo has its crates.
fn build(folder: &Path) {
    let toolchain = env::var_os("DENYWINS_WASM_TOOLCHAIN").map(|folder| Path::new(&folder).join("bin"));
    let path = env::join_paths(toolchain.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
    let mut command = Command::new(BINARY);
    command.args(["policy", "build"]).current_dir(folder).env("PATH", path).env_remove("LD_LIBRARY_PATH");
    command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("story"));
    Ran::from(command.output().unwrap()).expect(0, &["Built"]);
}

fn share(author: &Project, with_password: bool) {
    let registry = Registry::start(with_password);
    let source = registry.reference("policies/frozen:1");
    let [security, lead, teammate] = [(); 3].map(|()| Project::new());
    if with_password {
        refused(author, &["policy", "push", "frozen/frozen.wasm", &source], 2, &["docker login"]);
        [author, &security, &lead, &teammate].iter().for_each(|person| log_in(person, &registry.host, LOGIN));
    }
    author.denywins(&["policy", "push", "frozen/frozen.wasm", &source]).expect(0, &["Pushed"]);

    let signer = keygen(&security, "security", "-t ed25519 -N ''");
    lead.write("denywins.toml", format!("[vetting]\n{signer}"));
    refused(&lead, &["add", &source, "--yes"], 2, &["not vetted"]);
    security.sh(&format!("denywins policy vet {source} --key ~/security --note 'Read the source'"));
    lead.denywins(&["add", &source, "--yes"]).expect(0, &["security (SHA256:", "Read the source", "0 failed"]);
    lead.sh("git add denywins.toml denywins.lock; git -c user.name=Dev -c user.email=dev@example.com commit -m Freeze");

    teammate.sh(&format!("cd; rm -rf project; git clone -c core.autocrlf=true {} project", lead.root.display()));
    teammate.call("main", "Write", "README.md").expect("fault", &["missing from the store", "`denywins sync`"]);
    teammate.denywins(&["sync"]).expect(0, &["fetched"]);
    teammate.sh("git diff --exit-code denywins.toml denywins.lock");

    drop(registry);
    teammate.call("main", "Write", "migrations/001.sql").expect("deny", &["frozen denied", "is frozen"]);
    teammate.call("main", "Write", "README.md").expect("pass", &[]);
    teammate.denywins(&["sync"]).expect(0, &["ready"]);
    teammate.denywins(&["policy", "inspect", "frozen"]).expect(0, &["Read the source"]);
}
