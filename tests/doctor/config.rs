//! The config's own state.

use super::{expect, expect_only};
use crate::clients::guarded;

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
