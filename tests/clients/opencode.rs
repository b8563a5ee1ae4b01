//! OpenCode's plugin file, and the payloads that it makes.

use serde_json::{Value, json};

use super::guarded;
use crate::harness::Project;

const PLUGIN: &str = ".opencode/plugins/denywins.js";

/// The reason, if the call is denied.
fn denial(project: &Project, tool: &str, input: Value) -> Option<String> {
    let payload = json!({
        "hook_event_name": "tool.execute.before", "opencode_directory": project.root, "cwd": project.root,
        "session_id": "ses_1", "agent_type": "build", "tool_name": tool, "tool_input": input, "mcp_servers": ["db", "db.old"],
    });
    let ran = project.feed(&["hook", "--client", "opencode"], payload.to_string().as_bytes()).expect(0, &[]);
    (!ran.stdout.is_empty()).then(|| ran.json()["reason"].as_str().unwrap().to_owned())
}

fn findings(project: &Project) -> Vec<String> {
    let findings = project.denywins(&["doctor", "--json"]).json()["findings"].take();
    findings
        .as_array()
        .unwrap()
        .iter()
        .map(|found| format!("{} {}", found["level"], found["kind"]).replace('"', ""))
        .collect()
}

#[test]
fn a_call_is_judged_by_what_opencode_would_open() {
    let project =
        Project::with("[policy.src-write-guard]\n[policy.protect-files]\nsettings.no-read = [\"private/pay.csv\"]");
    project.sh("mkdir -p private src/deep; echo ann,1 > private/pay.csv; echo x > private/notes; ln -s src/deep link");
    for (tool, input, is_denied) in [
        ("write", json!({ "filePath": "src/a.py", "content": "" }), true),
        ("write", json!({ "filePath": project.path("link/../a.py"), "content": "" }), true),
        ("write", json!({ "filePath": "link/../a.py", "content": "" }), false),
        ("edit", json!({ "filePath": "src/app.py", "oldString": "a", "newString": "b" }), true),
        ("read", json!({ "filePath": "src/app.py" }), false),
        ("grep", json!({ "pattern": "ann", "path": "private/notes" }), true),
        ("grep", json!({ "pattern": "ann", "path": "private/notes", "include": "notes" }), false),
        ("bash", json!({ "command": "touch a", "workdir": "docs" }), false),
    ] {
        assert_eq!(denial(&project, tool, input.clone()).is_some(), is_denied, "{tool} {input}");
    }
}

#[test]
fn an_mcp_tool_is_split_at_its_servers_name() {
    let project =
        Project::with("[policy.tool-rules]\nsettings.deny = [\"mcp__db_old__run_query\", \"mcp__db__drop_all\"]");
    for (tool, is_denied) in
        [("db_old_run_query", true), ("db_drop_all", true), ("db_run_query", false), ("plan_exit", false)]
    {
        assert_eq!(denial(&project, tool, json!({})).is_some(), is_denied, "{tool}");
    }
}

#[test]
fn doctor_finds_each_way_in_which_the_plugin_is_skipped() {
    let mut project = guarded("opencode");
    let written = project.read(PLUGIN);
    project.write(PLUGIN, format!("\u{FEFF}{}\r\n", written.replace('\n', "\r\n")));
    project.write(".opencode/plugin/other.ts", "");
    assert_eq!(findings(&project), [""; 0]);
    project.denywins(&["doctor"]).expect(0, &["runs  tool.execute.before", "other.ts"]);
    project.denywins(&["init", "--client", "opencode"]).expect(0, &[&format!("unchanged {PLUGIN}")]);
    project.denywins(&["prove"]).expect(0, &["Passed", "OpenCode"]);

    for damaged in [&written[..written.len() - 5], &written.replace("const LAUNCH", "<<<<<<< HEAD\nconst LAUNCH"), ""] {
        project.write(PLUGIN, damaged);
        assert_eq!(findings(&project), ["off changed-plugin"]);
        project.denywins(&["prove"]).expect(1, &["FAILED"]);
        project.denywins(&["init", "--client", "opencode"]).expect(0, &[]);
        assert_eq!(project.read(PLUGIN), written);
    }
    for variable in ["OPENCODE_PURE", "OPENCODE_DISABLE_PROJECT_CONFIG"] {
        project.set_env(variable, "1");
        project.denywins(&["doctor"]).expect(1, &[variable]);
        project.set_env(variable, "0");
        assert_eq!(findings(&project), [""; 0]);
    }
}

#[test]
fn its_agents_are_known_from_files_and_settings() {
    let project = guarded("opencode");
    project
        .configure("[policy.src-write-guard]\nsettings.writers = [\"team/coder\", \"tester\", \"mine\", \"general\"]");
    project.write(".opencode/agent/team/coder.md", "---\ndescription: Writes.\n---\n");
    project.write("opencode.jsonc", "{ // ours\n\"agent\": { \"tester\": {}, }, }");
    assert_eq!(findings(&project), ["warning unknown-agent"]);
    project.write("~/.config/opencode/agents/mine.md", "Helps.");
    assert_eq!(findings(&project), [""; 0]);
}

#[test]
fn init_and_uninstall_leave_a_persons_plugin_alone() {
    let mut project = guarded("opencode");
    project.denywins(&["uninstall"]).expect(0, &[&format!("removed   {PLUGIN}")]);
    project.write(PLUGIN, "export const denywins = async () => ({});");
    project.denywins(&["init", "--client", "opencode"]).expect(2, &["plugin of your own"]);
    project.denywins(&["uninstall"]).expect(0, &[]);
    assert_eq!(project.read(PLUGIN), "export const denywins = async () => ({});");

    project.set_env("XDG_CONFIG_HOME", "/home/dev/moved");
    project.denywins(&["init", "--user", "--client", "opencode"]).expect(0, &["moved/opencode/plugins/denywins.js"]);
}

#[test]
fn agents_cannot_switch_the_plugin_off() {
    let project = guarded("opencode");
    project.write("opencode.json", "{\"model\": \"a/b\", // ours\n}");
    for (command, verdict) in [
        ("rm .opencode/plugins/denywins.js", "deny"),
        ("echo '}' >> .opencode/plugins/denywins.js", "deny"),
        ("rm -r .opencode", "deny"),
        ("mv .opencode/plugins .opencode/old", "deny"),
        ("echo x > .opencode/plugin/other.ts", "ask"),
        ("echo x > .opencode/agent/coder.md", "ask"),
        (r#"echo '{"plugin": ["./x.js"]}' > opencode.json"#, "deny"),
        (r#"echo '{"default_agent": "coder"}' > opencode.json"#, "ask"),
        (r#"echo '{"model": "a/c",}' > opencode.json"#, "pass"),
        ("echo x > .opencode/commands/review.md", "pass"),
        ("mkdir -p docs/plugins && echo x > docs/plugins/other.js", "pass"),
        ("opencode run --pure hi", "deny"),
        ("OPENCODE_PURE=1 opencode run hi", "deny"),
        ("opencode run hi", "ask"),
        ("opencode models", "pass"),
    ] {
        let reply = project.call("main", "Bash", command);
        assert!(reply.is(verdict, &[]), "{command}: {reply:?}");
    }
}
