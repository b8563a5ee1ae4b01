//! What holds for any input at all. The property tests and the fuzzers both check it.

use denywins::client::{self, Answer};
use denywins::decision::{Decision, Outcome};
use denywins::effects::{self, Surroundings};
use denywins::event::ToolCall;
use denywins::hook;
use denywins::paths::{AbsPath, Disk, Style};

/// A payload is refused, or its call can be analysed and denied with one JSON object.
pub fn of_payload(raw: &[u8]) {
    let Ok(mut payload) = hook::decode(raw) else { return };
    let client = client::detect(&payload, None);
    let Ok(event) = client.event(&mut payload, None) else { return };
    let Some(call) = event.call() else { return };
    of_call(call, Style::Posix);
    let decision = Decision { outcome: Outcome::Deny, ..Decision::default() };
    let reply =
        client.reply(&Answer { payload: &payload, event: &event, decision: &decision, message: "why", notices: &[] });
    assert!(
        serde_json::from_str::<serde_json::Value>(&reply).unwrap().is_object() && reply.contains("deny"),
        "{reply}"
    );
}

/// Any text can be analysed, in both shells and under both kinds of root.
pub fn of_command(line: &str) {
    let call = ToolCall::shell(line);
    of_call(&call, Style::Posix);
    of_call(&ToolCall { tool: "PowerShell".to_owned(), ..call }, Style::Windows);
}

fn of_call(call: &ToolCall, style: Style) {
    let path = |text| AbsPath::parse(text, style).unwrap();
    let project = path(if style == Style::Windows { "D:/work" } else { env!("CARGO_MANIFEST_DIR") });
    let disk = Disk::new(style, Some(project.clone()));
    let found =
        effects::analyse(call, &Surroundings { disk: &disk, cwd: project.clone(), project, temp: path("/tmp") });
    for (index, command) in found.commands.iter().enumerate() {
        // Policies follow these links and cut the line at these spans.
        assert!(command.parent.is_none_or(|parent| parent < index));
        assert!(command.fed_by.iter().all(|feeder| *feeder < found.commands.len()));
        assert!(command.global_options <= command.arguments.len());
        assert!(
            call.command_line().is_none_or(|line| command.spans.iter().all(|span| line.get(span.clone()).is_some()))
        );
    }
    assert!(found.accesses.iter().all(|access| access.target.path.is_known()));
}
