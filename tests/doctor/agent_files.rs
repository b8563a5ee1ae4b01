//! Which files define an agent, as people really save them, by our account and by the client's.

use serde_json::{Value, json};

use super::{expect_only, report_in};
use crate::clients::guarded;
use crate::harness::Project;

const AGENT: &str = "---\nname: NAME\ndescription: Reads\ntools: Read\n---\nRead.\n";
const ROLE: &str = "name = 'NAME'\ndescription = 'Reads'\ndeveloper_instructions = 'Read.'\n";

/// A file, and the cause for which it is skipped, if it is.
type Case = (Vec<u8>, Option<&'static str>);

fn named(index: usize, text: &str) -> String {
    text.replace("NAME", &format!("db-{index}-x"))
}

/// From a change to the text.
fn cases(text: &str, changes: &[(&str, &str, Option<&'static str>)]) -> Vec<Case> {
    let changed = changes.iter().map(|(old, new, cause)| (text.replace(old, new), *cause));
    changed.enumerate().map(|(index, (text, cause))| (named(index, &text).into(), cause)).collect()
}

fn agents() -> Vec<Case> {
    let mut cases = cases(
        AGENT,
        &[
            ("---\nname", "\u{FEFF}--- \nname", None),
            ("\n", "\r\n", None),
            ("Reads", "Use when: rows are wanted", None),
            ("tools: Read", "tools:\n\t- Read", None),
            ("tools: Read", "tools: *", None),
            ("tools: Read", "tools: Read\ntools: Bash", None),
            ("\n", "\r", Some("carriage return")),
            ("---\nname", "\n---\nname", Some("very start")),
            ("---\nRead.", "", Some("never ends")),
            ("name:", "Name:", Some("no `name`")),
            ("description: Reads\n", "", Some("no `description`")),
            ("NAME", "NAME:y", Some("colon")),
            ("tools: ", "tools:\u{A0}", Some("no-break space")),
            ("Reads", "Use when: rows\n  or when: columns", Some("at `description: Use")),
            ("Reads", "Reads\0", Some("NUL")),
        ],
    );
    cases.push(([named(cases.len(), AGENT).as_bytes(), b"Caf\xe9"].concat(), None));
    let wide = format!("\u{FEFF}{}", named(cases.len(), AGENT)).encode_utf16().flat_map(u16::to_le_bytes).collect();
    cases.push((wide, Some("not UTF-8")));
    cases
}

fn roles() -> Vec<Case> {
    cases(
        ROLE,
        &[
            ("\n", "\r\n", None),
            ("name", "\u{FEFF}name", None),
            ("name =", "name\u{A0}=", Some("line 1")),
            ("name = 'NAME'\n", "", Some("no `name`")),
            ("description = 'Reads'\n", "", Some("no `description`")),
            ("developer_instructions = 'Read.'\n", "", Some("no `developer_instructions`")),
        ],
    )
}

fn project(client: &str, ending: &str, cases: &[Case]) -> Project {
    let project = guarded(client);
    project.configure("[policy.readonly-sql]\nagents = [\"db-*\"]");
    for (index, (bytes, _)) in cases.iter().enumerate() {
        project.write(&format!("~/.{client}/agents/{}.{ending}", named(index, "NAME")), bytes);
    }
    project
}

#[track_caller]
fn expect_listed(list: &str, cases: &[Case]) {
    for (index, (_, cause)) in cases.iter().enumerate() {
        assert_eq!(list.contains(&named(index, "NAME")), cause.is_none(), "case {index}: {list}");
    }
}

#[test]
fn doctor_names_the_cause_and_prove_leaves_the_agent_out() {
    for (client, ending, cases) in [("claude", "md", agents()), ("codex", "toml", roles())] {
        let project = project(client, ending, &cases);
        if client == "codex" {
            project.trust_codex_project();
            project.record_codex_trust();
        }
        let findings = report_in(&project, ".")["findings"].take();
        for (index, (_, cause)) in cases.iter().enumerate() {
            let mut skipped = findings.as_array().unwrap().iter().filter(|finding| finding["kind"] == "skipped-agent");
            let finding = skipped.find(|finding| finding["file"].to_string().contains(&named(index, "NAME")));
            let said = finding.map(Value::to_string);
            assert_eq!(said.is_some(), cause.is_some(), "{client} {index}: {said:?}");
            assert!(said.iter().zip(cause).all(|(said, cause)| said.contains(cause)), "{client} {index}: {said:?}");
        }
        let proof = project.denywins(&["prove", "--json"]).json()["clients"][0].take();
        expect_listed(&proof["checks"].to_string(), &cases);
        assert!(proof["notes"].to_string().contains("agent is skipped"), "{proof}");
    }
}

#[test]
fn documents_declared_roles_and_plugins_folders_are_understood() {
    let project = guarded("claude");
    project.write(".claude/agents/README.md", "# Agents\n\n---\nname: example\n---\n");
    project.write(".claude/agents/index.md", "---\ntitle: Agents\n---\n");
    project.write(".codex/config.toml", "agents.coder = { description = 'Codes.', config_file = 'agents/c.toml' }");
    project.write(".codex/agents/c.toml", "model = 'small'");
    let plugins = json!({ "plugins": { "kit@market": [{ "installPath": project.path("~/kit") }] } });
    project.write("~/.claude/plugins/installed_plugins.json", plugins.to_string());
    project.write("~/kit/agents/review/security.md", "Review.");
    project.configure("[policy.src-write-guard]\nsettings.writers = [\"coder\", \"kit:review:security\", \"claude\"]");
    expect_only(&project, &["not-registered"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_code_agrees() {
    let project = project("claude", "md", &agents());
    expect_listed(project.claude(&[project.step("main", "Agent", "nobody")]).result(0), &agents());
}

#[test]
#[ignore = "needs Codex"]
fn codex_agrees() {
    let project = project("codex", "toml", &roles());
    project.trust_codex_project();
    let names: Vec<_> = (0..roles().len()).map(|index| named(index, "NAME")).collect();
    let steps: Vec<_> = names.iter().map(|name| project.step(&format!("subagent:{name}"), "Bash", "true")).collect();
    let results = project.codex(".", &steps).0.results;
    let started: Vec<_> = names.iter().zip(results).filter_map(|(name, result)| result.map(|_| name)).collect();
    expect_listed(&format!("{started:?}"), &roles());
}
