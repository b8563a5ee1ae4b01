//! Clients change a path after the hook has seen it. The file that they then open is what counts.

use denywins::manage::scripted::Step;
use serde_json::{Value, json};

use super::guarded;
use super::payloads::payload;
use crate::harness::Project;

const CONFIG: &str = "[policy.src-write-guard]\n[policy.protect-files]";

fn is_denied(project: &Project, model: &str, tool: &str, input: &Value) -> bool {
    let mut payload = payload(model);
    let keys = if model.starts_with("copilot") { ["toolName", "toolArgs"] } else { ["tool_name", "tool_input"] };
    (payload[keys[0]], payload[keys[1]]) = (tool.into(), input.clone());
    let reply = project.feed(&["hook"], project.localise(&payload.to_string()).as_bytes()).expect(0, &[]).stdout;
    assert!(!reply.contains("\\nerror: "), "{reply}");
    reply.contains("deny")
}

/// Gemini CLI's calls, each with the guarded file that it would reach, if any.
fn gemini_calls() -> Vec<(&'static str, Value, Option<&'static str>)> {
    let write = |path: &str, file| ("write_file", json!({ "file_path": path, "content": "reached\n" }), file);
    let replace = |path: &str, old: &str, file| {
        let input = json!({ "file_path": path, "old_string": old, "new_string": "reached", "instruction": "Do it." });
        ("replace", input, file)
    };
    let read = |path: &str, file| ("read_file", json!({ "file_path": path }), file);
    vec![
        write("@src/marked.py", Some("src/marked.py")),
        write("@/src/slash.py", Some("src/slash.py")),
        write("src%2Fencoded.py", Some("src/encoded.py")),
        write("%73rc/letter.py", Some("src/letter.py")),
        write("@docs/new.md", None),
        write("@types/index.d.ts", None),
        write("100%.md", None),
        write("helpers.py", None),
        replace("app.py", "import os", Some("src/app.py")),
        replace("draft.md", "", None),
        replace("guide.md", "#", None),
        read("@server.key", Some("server.key")),
        read("server%2Ekey", Some("server.key")),
        read("@README.md", None),
        write("@denywins.toml", Some("denywins.toml")),
    ]
}

/// With one `app.py`, a folder whose name starts with `@`, and two secrets.
fn prepared(project: Project) -> Project {
    project.sh("rm src-old/app.py build/app.py");
    project.write("@types/other.d.ts", "");
    [".env", "server.key"].iter().for_each(|secret| project.write(secret, "KEY=reached\n"));
    project
}

#[test]
fn gemini_drops_marks_decodes_and_searches() {
    let project = prepared(Project::with(CONFIG));
    for (tool, input, guarded) in gemini_calls() {
        assert_eq!(is_denied(&project, "gemini/shell", tool, &input), guarded.is_some(), "{tool} {input}");
    }
    for (include, expected) in [(".ENV", true), (".env*", true), ("**/.env", true), ("docs/*.md", false)] {
        let input = json!({ "include": [include] });
        assert_eq!(is_denied(&project, "gemini/shell", "read_many_files", &input), expected, "{include}");
    }
}

#[test]
#[ignore = "needs Gemini CLI"]
fn the_real_gemini_reaches_those_files_only_without_the_hook() {
    let steps: Vec<_> = gemini_calls().into_iter().map(|(tool, input, _)| Step::new("main", tool, input)).collect();
    for (project, has_hook) in [(Project::new(), false), (guarded("gemini"), true)] {
        let project = prepared(project);
        project.configure(CONFIG);
        project.trust_gemini();
        let session = project.gemini(".", &steps);
        for (step, (tool, input, guarded)) in gemini_calls().into_iter().enumerate() {
            let result = session.result(step);
            assert_eq!(result.contains("denied this call"), has_hook && guarded.is_some(), "{input}: {result}");
            if let Some(file) = guarded {
                let written = std::fs::read_to_string(project.path(file)).unwrap_or_default();
                let evidence = if tool == "read_file" { result } else { &written };
                assert_eq!(evidence.contains("reached"), !has_hook, "{input}: {result}");
            }
        }
    }
}

#[test]
fn the_other_clients_trim_split_or_take_a_tilde_as_it_is() {
    let project = prepared(Project::with(CONFIG));
    let search = |key: &str, path| json!({ "pattern": "=", key: path, "output_mode": "content" });
    let patch = |name| json!({ "command": format!("*** Begin Patch\n*** Add File: {name}\n+x\n*** End Patch\n") });
    project.call("main", "Grep", search("path", " .env\n")).expect("deny", &[".env"]);
    project.call("main", "Grep", search("path", " docs\n")).expect("pass", &[]);
    for (model, tool, input, expected) in [
        ("copilot/shell", "grep", search("paths", "docs .env"), true),
        ("copilot/shell", "grep", search("paths", "docs README.md"), false),
        ("copilot/shell", "create", json!({ "path": "~/../src/new.py", "file_text": "" }), true),
        ("copilot/shell", "create", json!({ "path": "~/project/src/new.py", "file_text": "" }), false),
        ("codex/shell", "view_image", json!({ "path": "~/../.env" }), true),
        ("codex/shell", "apply_patch", patch(" /../src/new.py"), true),
        ("codex/shell", "apply_patch", patch(" docs/new.md"), false),
    ] {
        assert_eq!(is_denied(&project, model, tool, &input), expected, "{model}: {input}");
    }
}
