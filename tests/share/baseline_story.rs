//! A company's baseline through the real registry, each person in a home of their own.

use serde_json::{Value, json};

use super::registry::publisher;
use super::sample::{Key, Sample};
use super::server::{LOGIN, Registry, log_in};
use super::signing::keygen;
use super::{append, deploy, harmless, pinned_digest, program, refused, rule};
use crate::harness::{Project, Ran};

const COMMIT: &str = "git add denywins.*; git -c user.name=Dev -c user.email=dev@example.com commit -qm Rules";
const TESTS: &str = "[[test]]\ntool = 'Bash'\ninput = 'terraform apply'\nverdict = 'deny'\n";
const EXCEPTION: &str = "[[policy.infra.exception]]\ncommands = ['terraform apply']\nremotes = ['code.example/team/infra']\nreason = 'Reviewed.'\n";

fn person(name: &str, registry: &Registry) -> Project {
    let mut project = Project::new();
    project.set_env("USER", name);
    log_in(&project, &registry.host, LOGIN);
    project
}

fn apply(project: &Project) -> crate::harness::Reply {
    project.call("main", "Bash", "terraform apply")
}

#[test]
#[ignore = "needs docker-registry and ssh-keygen"]
fn from_writing_a_baseline_to_a_summary_over_two_machines() {
    let mut registry = Registry::start(true);
    let source = registry.reference("platform/base:1");
    let [platform, security, ada, bo, cy] =
        ["platform", "security", "ada", "bo", "cy"].map(|name| person(name, &registry));

    // Write, test, push and vet.
    platform.write("p.wasm", Sample::new("1.0.0").bytes);
    platform.write(
        "base.toml",
        format!("requires = '0.2'\npolicy.no-deploy.use = './p.wasm'\n{}", rule("infra", "terraform aply")),
    );
    platform.write("base.test.toml", TESTS);
    platform.denywins(&["policy", "test", "base.toml"]).expect(1, &["FAIL"]);
    platform.denywins(&["policy", "push", "base.toml", &source]).expect(1, &["fails its own tests"]);
    security.denywins(&["policy", "inspect", &source]).expect(2, &["was not found"]);
    platform.sh("sed -i s/aply/apply/ base.toml; denywins policy test base.toml");
    let signer = keygen(&security, "security", "-t ed25519 -N ''");
    let push = || platform.denywins(&["policy", "push", "base.toml", &source]).expect(0, &["Pushed"]);
    let vet = || security.sh(&format!("denywins policy vet {source} --key ~/security --note 'Read it'"));
    push();

    // Add it in two repositories.
    for (lead, repository) in [(&ada, "infra"), (&bo, "site")] {
        lead.sh(&format!("git remote add origin https://dev:hunter2@code.example/team/{repository}.git"));
        lead.write("denywins.toml", format!("[vetting]\n{signer}"));
        refused(lead, &["add", &source, "--yes"], 2, &["not vetted", "then try again"]);
    }
    vet().expect(0, &["no-deploy 1.0.0", "1 passed", "also stands for"]);
    for lead in [&ada, &bo] {
        lead.denywins(&["add", &source, "--yes"]).expect(0, &["Read it", "1 passed, 0 failed"]);
        apply(lead).expect("deny", &["infra denied", &format!("comes from the baseline {source}")]);
    }
    let first = pinned_digest(&ada);

    // An exception for one of them.
    append(&platform, "base.toml", EXCEPTION);
    push();
    refused(&ada, &["update", "--yes"], 2, &["not vetted"]);
    vet();
    ada.denywins(&["update", "--yes"]).expect(0, &["+ exception", "code.example/team/infra", "deny -> pass"]);
    bo.denywins(&["update", "--yes"]).expect(0, &["+ exception", "0 would change"]);
    apply(&ada).expect("pass", &[]);
    apply(&bo).expect("deny", &[]);
    let second = pinned_digest(&bo);

    // A clone, in which the agent syncs. By then the tag has moved on.
    bo.sh(COMMIT);
    append(&platform, "base.toml", &rule("releases", "npm publish"));
    push();
    cy.sh(&format!("cd; rm -rf project; git clone -q -c core.autocrlf=true {} project", bo.root.display()));
    cy.sh("git remote set-url origin git@code.example:team/site.git");
    cy.call("main", "Read", "README.md")
        .expect("fault", &["missing from the store", "You may run exactly `denywins sync`"]);
    cy.call("main", "Bash", "denywins sync").expect("pass", &[]);
    cy.sh("denywins sync; git diff --exit-code").expect(0, &["fetched  base", "fetched  no-deploy"]);

    // With the registry stopped.
    registry.stop();
    apply(&cy).expect("deny", &["infra denied"]);
    deploy(&cy).expect("deny", &["Version 1.0.0"]);
    cy.call("main", "Bash", "npm publish").expect("pass", &[]);
    cy.call("main", "Bash", "git remote set-url origin git@code.example:team/infra.git")
        .expect("ask", &["self-protect"]);
    cy.sh("denywins sync; denywins policy inspect base").expect(0, &["ready  base", "Read it"]);
    refused(&cy, &["update", "--yes"], 2, &["cannot reach the registry"]);
    cy.sh("for file in ~/.local/share/denywins/store/*.toml; do echo '# x' >> $file; done");
    harmless(&cy).expect("fault", &["has changed", "`denywins sync`"]);
    registry.restart();
    cy.denywins(&["sync"]).expect(0, &["fetched  base"]);

    // Revoke the second version, and update.
    cy.write("~/.config/denywins/denywins.toml", format!("vetting.revoked = ['{first}', '{second}']"));
    harmless(&cy).expect("fault", &[&format!("{second} is revoked"), "`denywins update`"]);
    vet();
    cy.denywins(&["update", "--yes"]).expect(0, &["releases is added", "pass -> deny"]);
    cy.call("main", "Bash", "npm publish").expect("deny", &["releases denied"]);
    cy.sh("denywins allow last --yes; denywins pause 5m --policy infra");

    // A summary over two journals.
    let journals = [&ada, &cy].map(|project| project.path("~/.local/state/denywins").display().to_string());
    let summary = platform.denywins(&["log", "--summary", "--json", "--from", &journals[0], &journals[1]]);
    assert!(!summary.stdout.contains("hunter2"));
    let summary = summary.expect(0, &[]).json();
    let infra = summary["policies"].as_array().unwrap().iter().find(|rule| rule["name"] == "infra").unwrap();
    assert_eq!(json!([infra["baseline"], infra["denied"], infra["excepted"]]), json!([source, 2, 1]));
    let pairs = |list: &Value| {
        Value::from_iter(list.as_array().unwrap().iter().map(|one| json!([one["name"], one["stopped"]])))
    };
    assert_eq!(pairs(&summary["users"]), json!([["cy", 7], ["ada", 1]]));
    assert_eq!(pairs(&summary["repositories"]), json!([["code.example/team/site", 7], ["code.example/team/infra", 1]]));
    assert_eq!(summary["act_counts"], json!({ "allow": 1, "pause": 1 }));
}

#[test]
#[ignore = "needs docker-registry"]
fn what_it_names_by_reference_is_pinned_when_it_is_pushed() {
    let registry = Registry::start(false);
    let (author, project) = (publisher(&registry, &Sample::new("1.0.0")), Project::new());
    let [component, company, team] = ["p:1", "company:1", "team:1"].map(|name| registry.reference(name));
    let push = |file: &str, to: &str| author.denywins(&["policy", "push", file, to, "--json"]).expect(0, &[]).json();
    push("p.wasm", &component);
    author.write("company.toml", format!("policy.no-deploy.use = '{component}'"));
    author.write("team.toml", format!("extends = ['{company}']\n{}", rule("ours", "make")));
    assert_eq!(
        push("company.toml", &company)["manifest"],
        push("company.toml", &registry.reference("copy:1"))["manifest"]
    );
    push("team.toml", &team);
    author.denywins(&["add", &component, "--yes"]).expect(0, &[]);
    author.write("p.wasm", Sample::new("2.0.0").bytes);
    push("p.wasm", &component);

    project.denywins(&["add", &team, "--yes"]).expect(0, &[]);
    project.sh("rm -r ~/.local/share/denywins/store; denywins sync");
    deploy(&project)
        .expect("deny", &["Version 1.0.0", &format!("baseline {company}, which"), &format!("through {team}")]);
    // The lock beside the file chooses the version, and without one the tag does.
    assert_eq!(push("company.toml", &company)["policy"]["components"][0]["version"], "1.0.0");
    author.sh("denywins remove no-deploy");
    assert_eq!(push("company.toml", &company)["policy"]["components"][0]["version"], "2.0.0");

    let second = registry.reference("team:2");
    push("team.toml", &second);
    refused(&project, &["add", &second, "--yes"], 2, &["already", "denywins update team"]);
    // As in a fresh clone, the old version is not on this machine.
    project.sh("sed -i s/team:1/team:2/ denywins.toml; rm -r ~/.local/share/denywins/store");
    project
        .denywins(&["update", "--yes"])
        .expect(0, &["team:1 -> ", "company/no-deploy is changed", "no-deploy 2.0.0"]);
    assert_eq!(project.read("denywins.lock").matches("[[baseline]]").count(), 1);
    deploy(&project).expect("deny", &["Version 2.0.0"]);

    author.write("company.toml", format!("extends = ['{team}']"));
    refused(&author, &["policy", "push", "company.toml", &company], 2, &["cycle"]);
    for (config, phrase) in [
        (format!("extends = ['{component}']"), "it is a policy"),
        (format!("policy.p.use = '{team}'"), "it is a baseline"),
    ] {
        project.write("denywins.toml", config);
        refused(&project, &["update", "--yes"], 2, &[phrase]);
    }
}

#[test]
#[ignore = "needs docker-registry and oras"]
fn it_travels_whole_between_files_registries_and_oras() {
    let (registry, key, sample) = (Registry::start(false), Key::new(1), Sample::new("1.0.0"));
    let (author, host) = (publisher(&registry, &sample), &registry.host);
    author.write("inner.toml", "policy.no-deploy.use = './p.wasm'\r\n");
    author.write("base.toml", format!("\u{FEFF}extends = ['./inner.toml']\r\n{}", rule("infra", "terraform apply")));
    author.write("base.test.toml", TESTS);
    let digest =
        author.denywins(&["policy", "inspect", "base.toml", "--json"]).json()["digest"].as_str().unwrap().to_owned();
    key.vet(&author, "base.toml", &sample.statement("travels").replace(&sample.digest, &digest));
    let [source, mirror] = ["base:1", "mirror/base:1"].map(|name| registry.reference(name));
    author.sh(&format!("denywins policy push base.toml {source}; denywins policy push {source} {mirror}"));
    let project = Project::with(&key.required());
    project.denywins(&["add", &mirror, "--yes"]).expect(0, &[&digest, "travels", "tests      1 passed"]);
    deploy(&project).expect("deny", &["Version 1.0.0"]);

    let oras = |line: &str| {
        let mut command = author.command(program("oras"));
        Ran::from(command.args(line.split(' ')).arg("--plain-http").output().unwrap()).expect(0, &[])
    };
    oras(&format!("pull {host}/base:1 -o pulled"));
    author.sh("cp inner.toml p.wasm pulled; denywins policy inspect pulled/baseline.toml").expect(0, &[&digest]);
    author.write("plain.toml", rule("infra", "terraform apply"));
    oras(&format!("push {host}/plain:1 plain.toml base.test.toml"));
    Project::new().denywins(&["add", &registry.reference("plain:1"), "--yes"]).expect(0, &["1 passed"]);
    oras(&format!("push {host}/unpinned:1 inner.toml"));
    refused(&Project::new(), &["add", &registry.reference("unpinned:1"), "--yes"], 2, &["not in its [pins]"]);
}

#[test]
#[ignore = "needs docker-registry and bubblewrap"]
fn the_systems_baseline_needs_nothing_of_its_users_and_cannot_be_lifted() {
    let registry = Registry::start(true);
    let (admin, person, source) = (person("admin", &registry), Project::new(), registry.reference("base:1"));
    let approving = "[policy.looks]\nuse = 'command-rules'\ngrant.approve = true\nsettings.approve = ['git status']\n";
    admin.write("base.toml", format!("{approving}{}{EXCEPTION}", rule("infra", "terraform apply")));
    admin.sh(&format!("denywins policy push base.toml {source}; mkdir ~/system"));
    let on = |user: &Project, line: &str| user.on_machine(&admin.path("~/system"), line);
    on(&admin, &format!("denywins add --system {source} --yes")).expect(0, &["`denywins trust --system`"]);
    on(&admin, "rm -r /etc/denywins/store; denywins sync --system").expect(0, &["fetched  base"]);
    drop(registry);

    on(&person, "denywins check 'git status'").expect(0, &["Decision: pass", "void until"]);
    on(&admin, "umask 077; denywins trust --system --yes; stat -c %a /etc/denywins/trust.json").expect(0, &["644"]);
    person.write("~/.local/share/denywins/trust.json", "damaged");
    on(&person, "denywins check 'git status'").expect(0, &["Decision: approve"]);
    on(&person, "denywins check 'terraform apply'")
        .expect(1, &["is a rule of this machine, and comes from the baseline"]);
    on(&person, "denywins pause 1m").expect(2, &["nothing here can be paused"]);
    on(&person, "git remote add origin git@code.example:team/infra; denywins check 'terraform apply'").expect(0, &[]);
}
