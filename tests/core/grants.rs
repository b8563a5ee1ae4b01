use crate::harness::Project;

const APPROVER: &str = "[policy.command-rules]\ngrant.approve = true\nsettings.approve = [\"ls\"]\n";

#[test]
fn a_projects_grants_are_void_until_trusted_and_again_after_a_change() {
    let project = Project::new();
    project.write("denywins.toml", APPROVER);
    project.call("main", "Bash", "ls").expect("pass", &["denywins trust"]);
    project.denywins(&["trust"]).expect(2, &["skipping your prompt", "[\"ls\"]", "--yes"]);
    project.call("main", "Bash", "ls").expect("pass", &["denywins trust"]);

    project.denywins(&["trust", "--yes"]).expect(0, &["skipping your prompt"]);
    assert_eq!(project.call("main", "Bash", "ls").expect("approve", &[]).notice, "");
    project.write("denywins.toml", format!("# A comment.\n[policy.block-skip]\n{APPROVER}").replace('\n', "\r\n"));
    project.call("main", "Bash", "ls").expect("approve", &[]);
    project.write("denywins.toml", APPROVER.replace("\"ls\"", "\"ls\", \"curl\""));
    project.call("main", "Bash", "ls").expect("pass", &["denywins trust"]);
}

#[test]
fn trust_belongs_to_one_folder() {
    let mut project = Project::with(APPROVER);
    project.sh("mkdir ../clone && ln -s ../project/denywins.toml ../clone/");
    project.set_env("CLAUDE_PROJECT_DIR", "/home/dev/clone");
    project.call("main", "Bash", "ls").expect("pass", &["denywins trust"]);
}

#[test]
fn a_damaged_trust_store_trusts_nothing() {
    let project = Project::with(APPROVER);
    project.write("~/.local/share/denywins/trust.json", "{");
    project.call("main", "Bash", "ls").expect("pass", &["denywins trust"]);
    project.denywins(&["trust", "--yes"]).expect(2, &["trust.json", "delete"]);
}

#[test]
fn the_users_own_grants_need_no_trust() {
    let project = Project::new();
    project.write("~/.config/denywins/denywins.toml", APPROVER);
    project.call("main", "Bash", "ls").expect("approve", &[]);
}

#[test]
fn an_ungranted_approve_or_rewrite_is_ignored_aloud() {
    let project =
        Project::with("[policy.command-rules]\nsettings.approve = [\"ls\"]\nsettings.rewrite = { pip = \"uv pip\" }");
    project.call("main", "Bash", "ls").expect("pass", &["grant.approve"]);
    project.call("main", "Bash", "pip list").expect("pass", &["grant.rewrite"]);
}

#[test]
fn a_rewrite_keeps_the_rest_of_the_input() {
    let project =
        Project::with("[policy.command-rules]\ngrant.rewrite = true\nsettings.rewrite = { pip = \"uv pip\" }");
    let reply = project.call("main", "Bash", serde_json::json!({ "command": "pip list", "timeout": 5 }));
    reply.expect("rewrite", &["\"uv pip list\"", "\"timeout\":5"]);
}

#[test]
fn a_pause_is_shown_while_it_lasts_and_spares_self_protect() {
    let project = Project::with(
        "[policy.src-write-guard]\n[policy.docs]\nuse = \"src-write-guard\"\nsettings.paths = [\"docs\"]",
    );
    project.denywins(&["pause", "10M", "--policy", "docs"]).expect(0, &["Paused docs", "10m"]);
    project.call("main", "Write", "docs/a.md").expect("pass", &["paused: docs (10m left)"]);
    project.call("main", "Write", "src/a.py").expect("deny", &["paused"]);
    project.denywins(&["pause", "1h"]).expect(0, &[]);
    project.call("main", "Write", "src/a.py").expect("pass", &["paused"]);
    project.call("main", "Write", "denywins.toml").expect("stop", &["self-protect"]);
    project.denywins(&["resume"]).expect(0, &["on again"]);
    assert_eq!(project.call("main", "Write", "docs/a.md").expect("deny", &[]).notice, "");

    project.denywins(&["pause", "1h", "--policy", "doc"]).expect(2, &["no policy here is named"]);
    project.denywins(&["pause", "1h", "--policy", "self-protect"]).expect(2, &["cannot be paused"]);
    project.denywins(&["pause", "3d"]).expect(2, &["up to 24h"]);
}

#[test]
fn a_pause_ends_by_itself_and_holds_in_one_project() {
    let mut project = Project::new();
    project.write("~/.config/denywins/denywins.toml", super::GUARD);
    project.denywins(&["pause", "1s"]).expect(0, &[]);
    std::thread::sleep(std::time::Duration::from_secs(2));
    project.call("main", "Write", "src/a.py").expect("deny", &[]);

    project.denywins(&["pause", "1h"]).expect(0, &[]);
    project.set_env("CLAUDE_PROJECT_DIR", "/home/dev/other");
    project.call("main", "Write", "../other/src/a.py").expect("deny", &[]);
}
