//! A baseline as a layer: what it does in the config that extends it.

use serde_json::json;

use super::sample::{Key, Sample};
use super::{append, deploy, extending, harmless, pinned_digest, refused, rule};
use crate::harness::Project;

const ORIGIN: &str = "comes from the baseline ./rules/base.toml";

#[test]
fn the_shipped_baselines_pass_their_tests_and_every_rule_is_tested() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/baselines");
    for name in ["everyday", "unattended", "platform"] {
        let tested = Project::new().denywins(&["policy", "test", &format!("{folder}/{name}.toml"), "--json"]);
        assert_eq!(tested.expect(0, &[]).json()["untested"], json!([]), "{name}");
    }
}

#[test]
fn adding_and_removing_one_leaves_the_config_as_it_was() {
    let before = "\u{FEFF}# Ours.\r\n\r\n[policy.block-skip]\r\n";
    let project = Project::with(before);
    project.write("rules/base.toml", rule("deploys", "deploy"));
    refused(&project, &["add", "rules/base.toml"], 2, &["settings.deny = [\"deploy\"]", "--yes"]);
    refused(&project, &["add", "rules/base.toml", "--name", "x", "--yes"], 2, &["takes no --name"]);
    let added = project.denywins(&["add", "rules/base.toml", "--yes", "--json"]).expect(0, &[]).json();
    assert_eq!((&added["name"], &added["digest"]), (&json!("base"), &json!(pinned_digest(&project))));
    assert_eq!(project.read("denywins.toml"), before.replacen("\r\n", "\r\nextends = [\"./rules/base.toml\"]\r\n", 1));
    deploy(&project).expect("deny", &["deploys denied", ORIGIN, "denywins.toml:2:12 extends"]);
    harmless(&project).expect("pass", &[]);
    refused(&project, &["add", "./rules/base.toml"], 0, &["there already", "up to date"]);

    let listed = project.denywins(&["list", "--json"]).json();
    assert_eq!(
        [&listed["policies"][0]["layer"], &listed["policies"][0]["baseline"]],
        ["baseline", "./rules/base.toml"]
    );
    assert_eq!(
        (&listed["policies"][1]["layer"], &listed["baselines"][0]["digest"]),
        (&json!("project"), &added["digest"])
    );
    project.denywins(&["list"]).expect(0, &["baseline ./rules/base.toml", "extended by denywins.toml"]);
    project.denywins(&["policy", "inspect", "base"]).expect(0, &["base, a baseline", "deploys"]);

    refused(&project, &["remove", "deploys"], 2, &[ORIGIN, "`denywins remove base`"]);
    project.denywins(&["remove", "base"]).expect(0, &[]);
    assert_eq!(project.read("denywins.toml"), before);
    assert!(!project.path("denywins.lock").exists());
    deploy(&project).expect("pass", &[]);
}

#[test]
fn the_file_that_extends_it_cannot_loosen_it() {
    let project = extending(&format!("[policy.src-write-guard]\n{}", rule("deploys", "deploy")));
    let extends = project.read("denywins.toml");
    let exception = "[[policy.src-write-guard.exception]]\npaths = ['src']\nreason = 'Ours.'";
    for own in
        [exception, "[policy.src-write-guard]\nmode = 'observe'", "[policy.src-write-guard]\nexcept-agents = ['@main']"]
    {
        project.write("denywins.toml", format!("{extends}{own}"));
        project.call("main", "Write", "src/app.py").expect("deny", &[ORIGIN]);
        project.denywins(&["doctor"]).expect(1, &["this is a second src-write-guard"]);
    }
    project.configure(&format!(
        "{extends}[policy.ours]\nuse = 'command-rules'\ngrant.approve = true\nsettings.approve = ['deploy']"
    ));
    deploy(&project).expect("deny", &[ORIGIN]);
    project.write("denywins.toml", format!("{extends}[policy.deploys]\nmode = 'observe'"));
    harmless(&project).expect("fault", &["deploys is a rule of the baseline", "ask the baseline's owner"]);
}

#[test]
fn a_person_can_allow_or_pause_its_rule_but_write_no_exception() {
    let project = extending(&rule("deploys", "deploy"));
    project.sh("git remote add origin git@code.example:team/site.git");
    deploy(&project).expect("deny", &["denywins allow"]);
    let table = "[[policy.deploys.exception]]\ncommands = [\"deploy\"]\nremotes = [\"code.example/team/site\"]";
    refused(&project, &["allow", "last", "--always", "--yes"], 2, &["only its owner", table]);
    project.denywins(&["allow", "last", "--yes"]).expect(0, &[]);
    deploy(&project).expect("pass", &["you allowed it"]);
    deploy(&project).expect("deny", &[]);
    project.denywins(&["pause", "1m"]).expect(0, &[]);
    deploy(&project).expect("pass", &["paused: deploys"]);
}

#[test]
fn every_objection_names_the_baseline() {
    let project = extending(
        "[policy.warned]\nuse = 'command-rules'\nmode = 'warn'\nsettings.deny = ['grep']\n\
         [policy.asked]\nuse = 'command-rules'\nsettings.ask = ['make']\n\
         [policy.prompts]\nuse = 'content-rules'\nsettings.in = ['prompts']\nsettings.deny = ['swordfish']\n\
         [policy.require-tests]\ngrant.run.tests = 'false'\n",
    );
    project.denywins(&["trust", "--yes"]).expect(0, &[]);
    project.call("main", "Bash", "grep x README.md").expect("told", &[ORIGIN]);
    project.call("main", "Bash", "make").expect("ask", &[ORIGIN]);
    project.call("main", "Prompt", "It is swordfish").expect("deny", &[ORIGIN]);
    project.call("main", "Stop", "").expect("deny", &[ORIGIN]);
}

#[test]
fn its_paths_start_from_the_root_of_the_file_that_extends_it() {
    let frozen = "[policy.frozen]\nuse = 'protect-files'\nsettings.no-write = ['docs']\n";
    let mut project = Project::new();
    project.write("rules/base.toml", frozen);
    project.write("web/denywins.toml", "extends = ['../rules/base.toml']");
    project.sh("cd web; denywins update --yes");
    project.set_env("CLAUDE_PROJECT_DIR", "/home/dev/project/web");
    project.call("main", "Write", "web/docs/a.md").expect("deny", &["frozen"]);
    for path in ["docs/a.md", "rules/docs/a.md"] {
        project.call("main", "Write", path).expect("pass", &[]);
    }

    let project = Project::new();
    project.write("~/.config/denywins/base.toml", frozen);
    project.sh("denywins add --user ~/.config/denywins/base.toml --yes");
    project.call("main", "Write", "docs/a.md").expect("deny", &["comes from the baseline ./base.toml"]);
    refused(&project, &["remove", "base"], 2, &["pass --user"]);
}

#[test]
fn its_grants_are_void_until_trusted_in_every_layer() {
    let approving = "[policy.looks]\nuse = 'command-rules'\ngrant.approve = true\nsettings.approve = ['git status']\n";
    for flag in ["", "--user"] {
        let project = Project::new();
        project.write("~/base.toml", approving);
        project
            .sh(&format!("denywins add {flag} ~/base.toml --yes"))
            .expect(0, &["looks: approve calls", "void until"]);
        project.call("main", "Bash", "git status").expect("pass", &["void until"]);
        project.denywins(&["trust", "--yes"]).expect(0, &["base.toml:1:9: looks"]);
        project.call("main", "Bash", "git status").expect("approve", &[]);

        // Only a change to the rule's own table voids them.
        append(&project, "~/base.toml", &rule("deploys", "deploy"));
        project.sh(&format!("denywins update {flag} --yes"));
        project.call("main", "Bash", "git status").expect("approve", &[]);
        project
            .sh(&format!("sed -i s/status/push/ ~/base.toml; denywins update {flag} --yes"))
            .expect(0, &["void until"]);
        project.call("main", "Bash", "git push").expect("pass", &["void until"]);
    }
}

#[test]
fn one_may_extend_others_and_hold_components() {
    let project = Project::new();
    project.write("rules/company/p.wasm", Sample::new("1.0.0").bytes);
    project.write("rules/company/all.toml", "[policy.no-deploy]\nuse = './p.wasm'\n");
    for team in ["web", "data"] {
        project.write(&format!("rules/{team}.toml"), format!("extends = ['./company/all.toml']\n{}", rule(team, team)));
        project.denywins(&["add", &format!("rules/{team}.toml"), "--yes"]).expect(0, &["all/no-deploy", "2 passed"]);
    }
    let denied = deploy(&project).expect("deny", &["Version 1.0.0", "./rules/web.toml > ./company/all.toml"]);
    assert_eq!(denied.text.matches("denied this call").count(), 1, "a baseline that is reached twice holds once");
    project.call("main", "Bash", "web; data").expect("deny", &["web denied", "data denied"]);
    for file in ["rules/web.toml", "rules/company/all.toml", "rules/company/p.wasm"] {
        project.call("main", "Write", file).expect("deny", &["self-protect"]);
    }

    project.write("rules/company/p.wasm", Sample::new("2.0.0").bytes);
    harmless(&project).expect("fault", &["p.wasm has changed", "`denywins update web`"]);
    project.denywins(&["update", "--yes"]).expect(0, &["all/no-deploy is changed", "no-deploy 2.0.0"]);
    deploy(&project).expect("deny", &["Version 2.0.0"]);
    project.denywins(&["remove", "rules/web.toml"]).expect(0, &[]);
    deploy(&project).expect("deny", &["./rules/data.toml > ./company/all.toml"]);
}

#[test]
fn one_that_two_layers_extend_holds_once() {
    let project = extending(&rule("deploys", "deploy"));
    project.sh("denywins add --user rules/base.toml --yes");
    let denied = deploy(&project).expect("deny", &[".config/denywins/denywins.toml:2:12 extends"]);
    assert_eq!(denied.text.matches("denied this call").count(), 1);
    project.denywins(&["remove", "base", "--user"]).expect(0, &[]);
    deploy(&project).expect("deny", &[ORIGIN]);
}

#[test]
fn line_endings_and_a_bom_change_neither_its_digest_nor_its_statement() {
    let (text, key) = (rule("deploys", "deploy"), Key::new(1));
    let project = extending(&text);
    let digest = pinned_digest(&project);
    assert_eq!(digest, denywins::component::digest(text.as_bytes()));
    key.vet(&project, "rules/base.toml", &Sample::of(text.clone().into()).statement(""));
    append(&project, "denywins.toml", &key.required());
    project.write("rules/base.toml", format!("\u{FEFF}{}", text.replace('\n', "\r\n")));
    deploy(&project).expect("deny", &[ORIGIN]);
    project.denywins(&["update", "--yes"]).expect(0, &["digest", "(unchanged)", "+ security"]);
    assert_eq!(pinned_digest(&project), digest);
}

#[test]
fn it_stays_in_force_when_git_takes_the_config_away() {
    let project = Project::new();
    project.write("rules/p.wasm", Sample::new("1.0.0").bytes);
    project.write("rules/base.toml", "[policy.no-deploy]\nuse = './p.wasm'\n");
    project.denywins(&["add", "rules/base.toml", "--yes"]).expect(0, &[]);
    project.sh("git -c user.name=Dev -c user.email=dev@example.com stash -u; test ! -e rules");
    deploy(&project).expect("deny", &["Version 1.0.0", "the copy that last loaded"]);
    harmless(&project).expect("pass", &[]);
}

#[test]
fn it_can_be_tried_before_it_is_added_and_counts_in_the_projects_tests() {
    let project = Project::with("[policy.block-skip]");
    project.write("base.toml", rule("deploys", "deploy"));
    deploy(&project).expect("pass", &[]);
    project.denywins(&["check", "--policy", "base.toml", "deploy"]).expect(1, &["deploys denied"]);
    project.denywins(&["replay", "--policy", "base.toml"]).expect(1, &["pass -> deny"]);
    project.write("denywins.test.toml", "[[test]]\ntool = 'Bash'\ninput = 'deploy'\nverdict = 'deny'");
    project.denywins(&["test"]).expect(1, &["FAIL"]);
    // Those tests are the project's, and not the baseline's.
    project.denywins(&["add", "base.toml", "--yes"]).expect(0, &["none, so nothing shows", "pass -> deny"]);
    project.denywins(&["test"]).expect(0, &["1 passed"]);
}

#[test]
fn prove_and_list_say_where_an_exception_frees_the_repository() {
    let whole = "[[policy.src-write-guard.exception]]\nremotes = ['code.example/team/site']\nreason = 'Ours.'\n";
    let part =
        "[[policy.deploys.exception]]\ncommands = ['deploy *']\nremotes = ['code.example/team/*']\nreason = 'Ours.'\n";
    let project = extending(&format!("{whole}{}{part}", rule("deploys", "deploy")));
    project.sh("denywins init --client claude --yes");
    project.denywins(&["list"]).expect(0, &["2 for other repositories"]);
    project.sh("git remote add origin https://code.example/team/site");
    project.denywins(&["list"]).expect(0, &["excepted in this repository", "`deploy *` in code.example/team/*"]);
    project.denywins(&["prove", "--client", "claude"]).expect(0, &["Passed", "excepted here: src-write-guard"]);
}
