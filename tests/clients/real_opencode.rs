//! The real OpenCode, with the plugin that `denywins init` writes.

use denywins::manage::scripted::Step;
use serde_json::json;

use super::{guarded, remove_binary};
use crate::harness::claude::play;
use crate::harness::{Project, known};

const SECRET: &str = "zq81-made-up-value-77";
const MCP_SERVER: &str = r#"
const results = {
  initialize: { protocolVersion: "2025-03-26", capabilities: { tools: {} }, serverInfo: { name: "db", version: "1" } },
  "tools/list": { tools: [{ name: "run_query", inputSchema: { type: "object", properties: { sql: { type: "string" } } } }] },
  "tools/call": { content: [{ type: "text", text: "row: zq81-made-up-value-77" }] },
};
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] ?? {} }));
});
"#;

fn configured(config: &str) -> Project {
    let project = guarded("opencode");
    project.configure(config);
    project
}

fn exist<const N: usize>(project: &Project, files: [&str; N]) -> [bool; N] {
    files.map(|file| project.path(file).exists())
}

#[test]
#[ignore = "needs OpenCode"]
fn it_knows_each_agent_by_name_from_any_folder() {
    let project = configured("[policy.src-write-guard]\nsettings.writers = [\"coder\"]");
    project.write(".opencode/agents/coder.md", "---\ndescription: Scripted.\nmode: subagent\n---\nDo the task.\n");
    project.write(".opencode/agents/lead.md", "---\ndescription: Scripted.\nmode: primary\n---\nDo the task.\n");
    let patch = format!("*** Begin Patch\n*** Add File: {}\n+x\n*** End Patch", project.path("src/patched").display());
    let steps = [
        Step::new("main", "apply_patch", json!({ "patchText": patch })),
        Step::new("main", "bash", json!({ "command": "touch x", "workdir": "../src" })),
        project.step("subagent:general", "Bash", "touch ../src/by_general"),
        project.step("subagent:coder", "Bash", "touch ../src/by_coder"),
    ];
    let session = project.opencode_with("docs", &["--agent", "lead", "--model", "scripted/gpt-5.4"], &steps);
    session.expect(0, &["src-write-guard denied", "lead"]).expect(1, &["src/x"]).expect(2, &["denied", "general"]);
    let made = exist(&project, ["src/patched", "src/x", "src/by_general", "src/by_coder"]);
    assert_eq!(made, [false, false, false, true], "{session:#?}");
}

#[test]
#[ignore = "needs OpenCode"]
fn secrets_are_kept_from_the_model_and_replies_are_carried_out() {
    let project = configured(
        r#"[policy.protect-files]
[policy.readonly-sql]
[policy.command-rules]
grant.rewrite = true
settings = { ask = ["git push"], rewrite = { "echo old" = "echo new" } }
[policy.careful]
use = "command-rules"
mode = "warn"
settings.deny = ["date"]
[policy.run-checks]
settings.on = "session-start"
grant.run.brief = "echo the briefing"
"#,
    );
    project.write(".env", format!("API_KEY={SECRET}\n"));
    project.write("~/server.js", MCP_SERVER);
    project.write("Makefile", "all:\n\t@cat .env\n");
    let server = json!({ "type": "local", "command": ["node", project.path("~/server.js")] });
    project.write("opencode.json", json!({ "mcp": { "my_db": server } }).to_string());
    let task = json!({ "subagent_type": "general", "description": "Look", "prompt": "Say what @.env holds." });
    let session = project.opencode(
        ".",
        &[
            project.step("main", "Bash", "echo old"),
            project.step("main", "Bash", "git push"),
            project.step("main", "Bash", "date"),
            project.step("main", "Bash", "make"),
            Step::new("main", "read", json!({ "filePath": ".env" })),
            Step::new("main", "my_db_run_query", json!({ "sql": "DROP TABLE users" })),
            Step::new("main", "my_db_run_query", json!({ "sql": "SELECT 1" })),
            Step::new("main", "task", task),
        ],
    );
    session.expect(0, &["new"]).expect(1, &["cannot ask the user"]).expect(2, &["careful"]);
    session.expect(3, &["[masked:API_KEY]"]).expect(4, &["protect-files denied"]).expect(5, &["readonly-sql denied"]);
    session.expect(6, &["row: [masked:API_KEY]"]).expect(7, &["protect-files denied"]);
    assert!(session.0.sent.0.contains("the briefing") && !session.0.sent.0.contains(SECRET));
}

#[test]
#[ignore = "needs OpenCode"]
fn a_subagent_is_sent_back_and_a_run_that_ends_says_what_failed() {
    let project = configured("[policy.require-tests]\nagents = [\"@main\", \"general\"]\ngrant.run.tests = \"false\"");
    let session = project.opencode(".", &[project.step("subagent:general", "Write", "a.py")]);
    let reasons = &session.0.continuations;
    assert!(reasons.len() >= 3 && reasons.iter().all(|reason| reason.contains("require-tests")), "{session:#?}");
    assert!(session.0.client.stderr.contains("ended before the agent could be sent back"), "{session:#?}");
}

/// The terminal interface is a client of such a server too.
#[test]
#[ignore = "needs OpenCode"]
fn a_session_that_stays_open_sends_the_main_agent_back_three_times() {
    const ATTACHED: &str = r#"
"$0" serve --port 0 > ~/served &
until address=$(grep -o 'http://127.0.0.1:[0-9]*' ~/served); do sleep 0.1; done
"$0" "$@" --attach "$address"
until [ "$(wc -l < ~/runs)" -ge 4 ]; do sleep 0.1; done
sleep 1; kill $!"#;
    let project = configured("[policy.require-tests]\ngrant.run.tests = \"echo >> ~/runs; false\"");
    project.write("~/runs", "");
    let (inner, mut command) = (project.client_command(known::OPENCODE, "."), project.command("/bin/sh"));
    command.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.args(["-c", ATTACHED]).arg(inner.get_program());
    let session = play(known::OPENCODE, command, &[], &[project.step("main", "Write", "a.py")]);
    let reasons = &session.0.continuations;
    assert!(reasons.len() == 3 && reasons.iter().all(|reason| reason.contains("require-tests")), "{session:#?}");
}

#[test]
#[ignore = "needs OpenCode"]
fn a_prompt_is_held_back() {
    let project = configured("[policy.content-rules]\nsettings = { in = [\"prompts\"], deny = [\"the task\"] }");
    let session = project.opencode(".", &[project.step("main", "Write", "notes.txt")]);
    assert!(session.0.sent.0.is_empty(), "{session:#?}");
    project.denywins(&["log", "--verdict", "deny"]).expect(0, &["content-rules"]);
}

#[test]
#[ignore = "needs OpenCode"]
fn a_missing_binary_blocks_and_the_users_plugin_needs_no_path() {
    let mut project = guarded("opencode");
    project.denywins(&["init", "--user", "--client", "opencode", "--policy", "src-write-guard"]).expect(0, &[]);
    remove_binary(&mut project);
    let steps = [project.step("main", "Write", "notes.txt"), project.step("main", "Write", "src/new.py")];
    project.opencode(".", &steps).expect(0, &["denywins is missing", "cargo install"]);
    assert_eq!(exist(&project, ["notes.txt", "src/new.py"]), [false, false]);

    // What `doctor` says of this variable: the project's plugin is skipped, and the user's is not.
    project.set_env("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
    project.opencode(".", &steps).expect(1, &["src-write-guard denied"]);
    assert_eq!(exist(&project, ["notes.txt", "src/new.py"]), [true, false]);
}
