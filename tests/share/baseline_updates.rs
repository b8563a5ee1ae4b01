//! What `update` shows of a baseline, and what it leaves when it fails.

use serde_json::json;

use super::sample::Sample;
use super::{append, deploy, extending, refused, rule};
use crate::harness::Project;

const OLD: &str = "[policy.block-skip]\n[policy.deploys]\nuse = 'command-rules'\nsettings.deny = ['deploy', 'release']\n\
    [[policy.deploys.exception]]\ncommands = ['deploy staging']\nreason = 'It is rebuilt.'\n";
const NEW: &str = "[policy.src-write-guard]\n[policy.deploys]\nuse = 'command-rules'\nmode = 'ask'\nsettings.deny = ['deploy', 'ship']\n\
    [[policy.deploys.exception]]\nremotes = ['code.example/team/site']\nuntil = 2099-01-31\nreason = 'It is theirs.'\n";

#[test]
fn it_shows_the_rules_settings_and_exceptions_that_change_and_the_calls_that_would() {
    let project = extending(OLD);
    for line in ["release", "ship", "ls", "make docs"] {
        project.call("main", "Bash", line);
    }
    project.call("main", "Write", "src/app.py").expect("pass", &[]);
    // What the project's own new rule makes of a past call is not the baseline's doing.
    append(&project, "denywins.toml", &rule("ours", "make"));
    project.write("rules/base.toml", NEW);
    deploy(&project).expect("fault", &["has changed"]);
    let shown = [
        "block-skip is removed",
        "src-write-guard is added",
        "deploys is changed",
        "+ mode = \"ask\"",
        "- settings.deny: \"release\"",
        "+ settings.deny: \"ship\"",
        "- exception: { commands = [\"deploy staging\"], reason = \"It is rebuilt.\" }",
        "+ exception: { reason = \"It is theirs.\", remotes = [\"code.example/team/site\"], until = \"2099-01-31\" }",
        "Of the 5 calls in the journal, 3 would change.",
        "deny -> pass  main  Bash release",
        "pass -> ask   main  Bash ship",
        "pass -> deny  main  Write src/app.py",
    ];
    refused(&project, &["update"], 2, &shown);

    let updated = project.denywins(&["update", "--yes", "--json"]).expect(0, &[]).json();
    let changes = updated["updated"][0]["changes"].as_array().unwrap();
    let changes = Vec::from_iter(changes.iter().map(|one| json!([one["rule"], one["change"], one["values"][0]])));
    let mode = json!({ "key": "mode", "from": null, "to": "ask" });
    assert_eq!(
        changes,
        [
            json!(["block-skip", "removed", null]),
            json!(["deploys", "changed", mode]),
            json!(["src-write-guard", "added", null])
        ]
    );
    assert_eq!(updated["past_calls"]["changed"].as_array().unwrap().len(), 3);
    deploy(&project).expect("ask", &[]);
    refused(&project, &["update"], 0, &["base is up to date."]);
}

#[test]
fn one_for_the_user_is_tried_on_the_calls_of_every_project() {
    let mut project = Project::with("[policy.block-skip]");
    deploy(&project).expect("pass", &[]);
    project.write("~/broken/denywins.toml", "[policy.block-skip]");
    project.set_env("CLAUDE_PROJECT_DIR", "/home/dev/broken");
    deploy(&project).expect("pass", &[]);
    project.write("~/broken/denywins.toml", "[mistake]");
    project.write("~/base.toml", rule("deploys", "deploy"));
    let shown = "Of the 2 calls in the journal, 1 would change, and 1 cannot be judged.";
    project.sh("cd; denywins add --user base.toml --yes").expect(0, &[shown]);
}

#[test]
fn without_the_old_text_it_shows_the_whole_new_one() {
    let project = extending(OLD);
    project.write("rules/base.toml", NEW);
    project.sh("rm -r ~/.local/state/denywins/kept");
    project
        .denywins(&["update", "--yes"])
        .expect(0, &["not here to compare with", "settings.deny = [\"deploy\", \"ship\"]"]);
}

#[test]
fn a_failure_moves_no_pin() {
    let project = extending(OLD);
    project.write("p.wasm", Sample::new("1.0.0").bytes);
    project.denywins(&["add", "p.wasm", "--yes"]).expect(0, &[]);
    project.write("p.wasm", Sample::new("2.0.0").bytes);
    project.write("rules/base.toml", NEW);
    project.write("rules/base.test.toml", "[[test]]\ntool = 'Bash'\ninput = 'deploy'\nverdict = 'deny'");
    refused(&project, &["update", "--yes"], 1, &["1.0.0 -> 2.0.0", "expected deny, got ask"]);
    project.sh("rm rules/base.test.toml");
    for (text, phrase) in [
        ("[policy.deploys", "base.toml:1:"),
        ("extends = ['./gone.toml']", "gone.toml"),
        ("extends = ['oci://127.0.0.1:1/gone:1']", "cannot reach the registry"),
        ("[policy.write-scope]", "paths"),
    ] {
        project.write("rules/base.toml", text);
        refused(&project, &["update", "--yes"], 2, &[phrase]);
    }
    project.write("rules/base.toml", NEW);
    project.denywins(&["update", "--yes"]).expect(0, &["Pinned no-deploy and base"]);
    deploy(&project).expect("deny", &["Version 2.0.0"]);
}
