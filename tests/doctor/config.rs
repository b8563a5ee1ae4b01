//! The config's own state.

use super::{expect, expect_only};
use crate::clients::guarded;
use crate::harness::Project;

#[test]
fn a_broken_config() {
    let project = guarded("claude");
    project.configure("[policy.src-write-guard]\nsettings.writer = []");
    expect(&project, "off", "broken-config", &["denywins.toml:2", "did you mean `writers`?"]);
    project.configure("[policy");
    expect(&project, "off", "broken-config", &["denywins.toml:1"]);
}

#[test]
fn void_grants() {
    let project = guarded("claude");
    project.write("denywins.toml", "[policy.command-rules]\ngrant.approve = true\nsettings.approve = [\"ls\"]");
    expect(&project, "warning", "void-grant", &["denywins trust"]);
    project.write("denywins.toml", "[policy.require-tests]\ngrant.run.tests = \"touch ran\"");
    expect(&project, "off", "void-grant", &["denywins.toml:2", "touch ran", "denywins trust"]);
    project.denywins(&["trust", "--yes"]).expect(0, &[]);
    expect_only(&project, &[]);
    assert!(!project.path("ran").exists());
}

#[test]
fn an_active_pause() {
    let project = guarded("claude");
    project.denywins(&["pause", "15m"]).expect(0, &[]);
    expect(&project, "off", "paused", &["src-write-guard", "denywins resume"]);
    project.denywins(&["resume"]).expect(0, &[]);
    expect_only(&project, &[]);
}

#[test]
fn rules_that_need_an_identity_which_the_client_does_not_send() {
    let project = guarded("cursor");
    expect(&project, "warning", "no-identity", &["Cursor", "`writers` of src-write-guard"]);
    project.configure("[policy.readonly-sql]\nagents = [\"Explore\"]");
    expect(&project, "off", "no-identity", &["readonly-sql", "judges nobody", "@unknown"]);
    project.configure(
        "[policy.readonly-sql]\nagents = [\"Explore\", \"@unknown\"]\n[policy.src-write-guard]\nsettings.writers = []",
    );
    expect_only(&project, &[]);
}

#[test]
fn a_config_that_guards_nothing() {
    let project = guarded("claude");
    for empty in ["", "\u{FEFF}\r\n", "# [policy.block-skip]\n"] {
        project.configure(empty);
        expect(&project, "off", "no-policy", &["denywins.toml", "denywins init --policy"]);
    }
    project.configure("[policy.require-tests]");
    expect(&project, "off", "idle-policy", &["grant.run"]);
}

#[test]
fn a_copy_that_stands_in_for_the_config() {
    let project = guarded("claude");
    project.sh("rm denywins.toml");
    expect(&project, "warning", "kept-config", &["is missing", "denywins forget"]);
}

#[test]
fn a_user_config_that_only_a_variable_leads_to() {
    let mut project = Project::new();
    project.denywins(&["init", "--user", "--client", "claude"]).expect(0, &[]);
    project.set_env("XDG_CONFIG_HOME", "/home/dev/elsewhere");
    project.write("~/elsewhere/denywins/denywins.toml", "[policy.readonly-sql]");
    expect(&project, "off", "unregistered-config", &["elsewhere", "denywins init --user"]);
    project.denywins(&["init", "--user", "--client", "claude"]).expect(0, &[]);
    expect_only(&project, &[]);
}

#[test]
fn a_cache_that_cannot_be_used() {
    let project = guarded("claude");
    project.sh("rm -r ~/.cache; touch ~/.cache");
    expect(&project, "off", "unusable-cache", &["every call compiles"]);
}

#[test]
#[ignore = "needs util-linux's unshare"]
fn a_noexec_cache_is_named_and_is_not_compiled_again() {
    let project = guarded("claude");
    project.write("~/payload", project.localise(&Project::payload("main", "Write", "src/a.py").to_string()));
    let listing = "ls -li --full-time ~/.cache/denywins/compiled/*.code";
    let line = format!(
        "mount -t tmpfs -o noexec none ~/.cache; denywins sync; {listing} > ~/before; denywins hook < ~/payload; \
        {listing} | cmp - ~/before; denywins doctor"
    );
    project.sh(&format!("unshare -rm sh -ec '{line}'")).expect(0, &["may not change", "mounted noexec"]);
}
