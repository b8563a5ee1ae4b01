//! Every line that a client on Windows gives to PowerShell, run in a real one.

use denywins::client::Client;
use denywins::client::description::ClientEvent;
use denywins::decision::Verdict;
use denywins::event::{Agent, EventBody, ToolCall};
use denywins::manage::prove::mimic;
use denywins::manage::setup::entry::{self, Launch};
use serde_json::Value;

use super::{install_script, remove_binary};
use crate::harness::{BINARY, Project, Ran, known};

/// Has each character that one of the two shells would take for its own.
const ODD_FOLDER: &str = "~/it's $a `b “c” ‘d’ & (e)";

fn line(client: Client, event: &str, launch: &Launch) -> String {
    let item = entry::item(client, client.event_named(event).unwrap(), launch);
    let handler: &Value = if client.settings.groups_handlers { &item["hooks"][0] } else { &item };
    let line = ["commandWindows", "powershell", "command"].iter().find_map(|key| handler[key].as_str()).unwrap();
    match client {
        known::CURSOR if line.starts_with('\'') => format!("& {line}"),
        // Gemini CLI adds this to every line.
        known::GEMINI => format!("{line}; if ($LASTEXITCODE -ne 0) {{ exit $LASTEXITCODE }}"),
        _ => line.to_owned(),
    }
}

fn run(project: &Project, line: &str, payload: &str) -> Ran {
    project.write("~/payload", payload);
    let mut powershell = project.command(std::env::var_os("DENYWINS_TEST_POWERSHELL").expect("set it to pwsh"));
    powershell.args(["-NoProfile", "-NonInteractive", "-Command", line]);
    powershell.envs([("POWERSHELL_TELEMETRY_OPTOUT", "1"), ("POWERSHELL_UPDATECHECK", "Off")]);
    powershell.env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
    powershell.stdin(std::fs::File::open(project.path("~/payload")).unwrap()).output().unwrap().into()
}

fn verdict(project: &Project, client: Client, launch: &Launch, kind: &EventBody) -> Verdict {
    let agent = Agent::from_caller("main");
    let payload = mimic::payload(client, kind, &agent, project.root.to_str().unwrap()).unwrap();
    let line = line(client, mimic::event_name(client, kind, &agent).unwrap(), launch);
    let ran = run(project, &line, &payload.to_string());
    mimic::verdict(client, ran.status, &ran.stdout, &ran.stderr).unwrap_or_else(|why| panic!("{line}: {why}: {ran:?}"))
}

fn bare() -> Launch {
    Launch { on_windows: true, ..Launch::of(entry::BARE_PROGRAM) }
}

#[test]
#[ignore = "needs PowerShell"]
fn each_line_carries_the_payload_in_and_the_verdict_out() {
    let project = Project::with("[policy.src-write-guard]\n[policy.require-tests]\ngrant.run.tests = \"false\"");
    let program = project.path(ODD_FOLDER).join("denywins");
    std::fs::create_dir(project.path(ODD_FOLDER)).unwrap();
    std::os::unix::fs::symlink(BINARY, &program).unwrap();
    let users =
        Launch { program: program.display().to_string(), home: Some(project.home.display().to_string()), ..bare() };
    for client in super::with_hooks() {
        for launch in [&bare(), &users] {
            let shell = |command| verdict(&project, client, launch, &EventBody::BeforeTool(ToolCall::shell(command)));
            assert!(matches!(shell("touch src/é"), Verdict::Deny(why) if why.contains("src/é")), "{client}");
            assert_eq!(shell("ls"), Verdict::Pass, "{client}");
        }
        project.sh("rm -rf ~/.local/state/denywins/sessions");
        assert_eq!(verdict(&project, client, &users, &EventBody::Stop { repeated: false }).name(), "deny", "{client}");
        for ClientEvent { name: event, .. } in client.events() {
            let ran = run(&project, &line(client, event, &users), "{ torn");
            assert!(
                format!("{ran:?}").contains("malformed") && !ran.stderr.contains("cargo install"),
                "{event}: {ran:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs PowerShell"]
fn a_missing_or_broken_binary_blocks_calls_and_no_other_event() {
    for breakage in [None, Some("exit 1")] {
        let mut project = Project::new();
        match breakage {
            Some(script) => install_script(&mut project, "denywins", script),
            None => remove_binary(&mut project),
        }
        // Codex and Cursor get a plain call, and block on its failure themselves.
        for client in [known::CLAUDE, known::GEMINI, known::COPILOT] {
            for ClientEvent { name: event, kind, .. } in client.events() {
                let ran = run(&project, &line(client, event, &bare()), "{}");
                match mimic::verdict(client, ran.status, &ran.stdout, &ran.stderr) {
                    Ok(Verdict::Deny(why)) if kind.fails_closed() => assert!(why.contains("cargo install"), "{why}"),
                    verdict => {
                        assert_eq!((kind.fails_closed(), verdict), (false, Ok(Verdict::Pass)), "{client} {event}")
                    }
                }
            }
        }
    }
}
