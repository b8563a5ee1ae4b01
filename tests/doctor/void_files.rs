//! The values for which a client drops a file's hooks, as `doctor`, self-protect and the client itself see them.

use denywins::client::Client;
use denywins::manage::scripted::Step;
use denywins::manage::survey::list_codex_hooks;
use serde_json::json;

use super::report_in;
use crate::clients::guarded;
use crate::harness::claude::Session;
use crate::harness::{Project, known};

/// Where to put some JSON, the JSON, and whether our hook then still runs. The place is the top of
/// the file, or a further hook of the named event.
type Case = (&'static str, &'static str, bool);

const CLAUDE: &[Case] = &[
    ("", r#""cleanupPeriodDays": 0"#, false),
    ("", r#""cleanupPeriodDays": 1.5"#, false),
    ("", r#""cleanupPeriodDays": 1e30"#, false),
    ("", r#""model": null"#, false),
    ("", r#""attribution": { "sessionUrl": "no" }"#, false),
    ("", r#""sandbox": { "autoAllowBashIfSandboxed": "no" }"#, false),
    ("", r#""$schema": "", "model": "", "outputStyle": "", "language": "", "plansDirectory": "/""#, true),
    ("", r#""statusLine": { "type": "command", "command": "" }, "enabledPlugins": { "": [] }"#, true),
    ("", r#""sandbox": { "excludedCommands": "a" }"#, false),
    ("", r#""includeCoAuthoredBy": "false""#, false),
    ("", r#""statusLine": "line.sh""#, false),
    ("", r#""sandbox": { "enabled": "true" }"#, false),
    ("", r#""permissions": { "additionalDirectories": ".." }"#, false),
    ("", r#""$schema": 1"#, false),
    ("", r#""plansDirectory": 1"#, false),
    ("", r#""respectGitignore": "no""#, false),
    ("", r#""spinnerTipsEnabled": "no""#, false),
    ("", r#""enabledMcpjsonServers": [1]"#, false),
    ("", r#""theme": 1, "disabledMcpjsonServers": "a""#, true),
    ("", r#""enabledPlugins": { "a@b": "yes" }"#, false),
    ("", r#""attribution": "none""#, false),
    ("", r#""attribution": { "commit": false }"#, false),
    ("", r#""permissions": { "additionalDirectories": [1] }"#, false),
    ("", r#""permissions": { "disableAutoMode": true }"#, false),
    ("", r#""env": { "A": null, "B": {} }, "permissions": { "allow": [1] }"#, true),
    ("", r#""env": { "N": 1 }, "attribution": false, "novel": 1, "cleanupPeriodDays": 1.0"#, true),
    ("PreToolUse", r#""type": "command", "timeout": "5""#, false),
    ("PreToolUse", r#""type": "command", "shell": "zsh""#, false),
    ("PreToolUse", r#""type": "Command""#, false),
    ("PreToolUse", r#""type": "command", "timeout": 1e30"#, true),
    ("PreToolUse", r#""type": "command", "if": "", "statusMessage": "", "args": []"#, true),
    ("PreToolUse", r#""type": "command", "once": "yes""#, false),
    ("PreToolUse", r#""type": "command", "statusMessage": 1"#, false),
    ("PreToolUse", r#""type": "http""#, false),
    ("PreToolUse", r#""type": "mcp_tool""#, false),
    ("PermissionRequest", r#""type": "command", "timeout": "5""#, false),
    ("AnEventToCome", r#""type": "command""#, true),
    ("PostToolUse", r#""type": "command", "timeout": "5""#, true),
];

/// These void the file too, by rules that we do not have. So self-protect must ask.
const CLAUDE_UNLISTED: &[Case] = &[
    ("", r#""forceLoginOrgUUID": 1, "otelHeadersHelper": 1"#, false),
    ("", r#""statusLine": { "type": "command", "command": "a", "padding": "1" }"#, false),
    ("", r#""sandbox": { "network": { "allowLocalBinding": "yes" } }"#, false),
    ("PreToolUse", r#""type": "http", "url": "nowhere""#, false),
    ("PreToolUse", r#""type": "prompt""#, false),
];

const CODEX: &[Case] = &[
    ("", r#""$schema": "hooks""#, false),
    ("", r#""hooks": {}"#, false),
    ("", r#""description": "Ours.""#, true),
    ("", r#""description": 1"#, false),
    ("PreToolUse", r#""type": "command", "timeout": 5.0"#, false),
    ("PreToolUse", r#""type": "command", "timeout": null, "args": "x""#, true),
    ("PreToolUse", r#""type": "command", "timeout": 0"#, true),
    ("PreToolUse", r#""type": "http""#, false),
    ("PostCompact", r#""type": "command", "timeout": "5""#, false),
    ("PreModelRequest", r#""type": "command", "timeout": "5""#, false),
    ("Notification", r#""type": "command", "timeout": "5""#, true),
];

const GEMINI: &[Case] = &[
    ("", r#""novel": 1 /* a comment */, "general": { "vimMode": "yes" }"#, true),
    ("BeforeTool", r#""type": "Command", "timeout": "5""#, true),
];

const COPILOT: &[Case] = &[
    ("", r#""novel": 1"#, true),
    ("preToolUse", r#""type": "Command""#, true),
    ("preToolUse", r#""type": "command", "timeoutSec": "5""#, true),
    ("anEventToCome", r#""type": "command""#, true),
];

const ALL: [(Client, &[Case]); 4] =
    [(known::CLAUDE, CLAUDE), (known::CODEX, CODEX), (known::GEMINI, GEMINI), (known::COPILOT, COPILOT)];

/// Checks that `runs` gives each case's result for the text of the case's file.
fn check(client: Client, cases: &[Case], runs: impl Fn(&Project, &str) -> bool) {
    let project = guarded(client.name());
    project.trust_codex_project();
    project.trust_copilot();
    project.trust_gemini();
    let (sound, mut wrong) = (project.read(&client.project_files()[0]), Vec::new());
    for (event, json, expected) in cases {
        let handler = format!(r#"{{ "command": "true", {json} }}"#);
        let group = if client.settings.groups_handlers { format!(r#"{{ "hooks": [{handler}] }}"#) } else { handler };
        let list = format!(r#""{event}": ["#);
        let text = match *event {
            "" => sound.replacen('{', &format!("{{ {json},"), 1),
            _ if sound.contains(&list) => {
                // At the end, since a client may trust a hook by its place in the list.
                let end = sound.find(&list).and_then(|start| Some(start + sound[start..].find("\n    ]")?)).unwrap();
                format!("{},{group}{}", &sound[..end], &sound[end..])
            }
            _ => sound.replacen(r#""hooks": {"#, &format!(r#""hooks": {{ {list}{group}],"#), 1),
        };
        save(&project, client, &sound);
        wrong.extend((runs(&project, &text) != *expected).then(|| format!("{event} {json}")));
    }
    assert_eq!(wrong, [""; 0], "{client}");
}

fn save(project: &Project, client: Client, text: &str) {
    client.project_files().iter().for_each(|file| project.write(file, text));
}

#[test]
fn doctor_knows_them() {
    for (client, cases) in ALL {
        check(client, cases, |project, text| {
            save(project, client, text);
            !report_in(project, ".")["findings"].to_string().contains("discarded-file")
        });
    }
}

fn self_protects_verdict(project: &Project, client: Client, text: &str) -> &'static str {
    let write = json!({ "file_path": project.path(&client.project_files()[0]), "content": text });
    let reply = project.call("main", "Write", write);
    assert_ne!(reply.verdict, "fault", "{reply:?}");
    reply.verdict
}

#[test]
fn self_protect_knows_them() {
    for (client, cases) in ALL {
        check(client, cases, |project, text| self_protects_verdict(project, client, text) != "deny");
    }
    check(known::CLAUDE, CLAUDE_UNLISTED, |project, text| self_protects_verdict(project, known::CLAUDE, text) != "ask");
}

fn check_real(client: Client, cases: &[Case], play: fn(&Project, &str, &[Step]) -> Session) {
    check(client, cases, |project, text| {
        save(project, client, text);
        play(project, ".", &[project.step("main", "Bash", "echo denywins-canary")]).result(0).contains("always denied")
    });
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_code_agrees() {
    check_real(known::CLAUDE, &[CLAUDE, CLAUDE_UNLISTED].concat(), |project, _, steps| project.claude(steps));
}

#[test]
#[ignore = "needs Gemini CLI"]
fn gemini_agrees() {
    check_real(known::GEMINI, GEMINI, Project::gemini);
}

#[test]
#[ignore = "needs Copilot CLI"]
fn copilot_agrees() {
    check_real(known::COPILOT, COPILOT, Project::copilot);
}

#[test]
#[ignore = "needs Codex"]
fn codex_agrees() {
    check(known::CODEX, CODEX, |project, text| {
        save(project, known::CODEX, text);
        !list_codex_hooks(&mut project.client_command(known::CODEX, "."), &project.root).unwrap().is_empty()
    });
}
