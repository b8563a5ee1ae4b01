//! Test a policy natively, with `cargo test` and no host.
//!
//! The functions here make common calls. For any other, fill in an [`Event`] and convert it with
//! `.into()`. The project is `/project` and the home `/home/dev`. Patterns and options are read
//! by the host's own code, but there is no disk and no shell. So leave symlinks, the files in a tree
//! and shell syntax to the policy's example cases, which run in the real host.

pub(crate) mod backend;
mod sets;

pub use backend::{Access, Agent, Choice, Command, Connection, Event, Exposure, Loss, Query, Repository, Unresolved};
use serde_json::json;

use crate::host::Outcome;
use crate::{Passage, Policy, Prompt, SettingsError, ToolCall};

/// A policy from settings in JSON, checked as the host would have them checked.
pub fn configured<P: Policy>(settings: &str) -> Result<P, SettingsError> {
    crate::export::configure(settings)
}

/// The agent that the user started.
pub fn main_agent() -> crate::Agent {
    Agent { role: "main".into(), ..Agent::default() }.into()
}

/// A subagent of this type.
pub fn subagent(name: &str) -> crate::Agent {
    Agent { role: "subagent".into(), name: Some(name.into()), id: Some("a1".into()) }.into()
}

/// The agent of a client that sends no identity.
pub fn unknown_agent() -> crate::Agent {
    Agent { role: "unknown".into(), ..Agent::default() }.into()
}

/// A call with no known effects.
pub fn tool(name: &str) -> ToolCall {
    Event::new(name).into()
}

/// Reading a file.
pub fn read(path: &str) -> ToolCall {
    Event { accesses: vec![Access::new("read", path)], ..Event::new("Read") }.into()
}

/// Writing a whole file.
pub fn write(path: &str, content: &str) -> ToolCall {
    let old = text_of(path);
    let (added, new_text) = (Some(new_lines(&old, content, 1)), Some(content.into()));
    let (after, old_text) = (Some(content.into()), Some(old));
    let access = Access { after, is_text_given: true, added, old_text, new_text, ..Access::new("write", path) };
    Event { accesses: vec![access], ..Event::new("Write") }.into()
}

/// Replacing text in a file.
pub fn edit(path: &str, before: &str, after: &str) -> ToolCall {
    let old = text_of(path);
    let line =
        old.split_once(before).filter(|_| !before.is_empty()).map_or(0, |(start, _)| start.matches('\n').count() + 1);
    let access = Access {
        before: Some(before.into()),
        after: Some(after.into()),
        is_text_given: true,
        added: Some(new_lines(before, after, line as u32)),
        new_text: (old.matches(before).count() == 1).then(|| old.replace(before, after)),
        old_text: Some(old),
        ..Access::new("write", path)
    };
    Event { accesses: vec![access], ..Event::new("Edit") }.into()
}

/// What [`put_file`] has put there.
fn text_of(path: &str) -> String {
    backend::read_file(path).ok().flatten().unwrap_or_default().replace("\r\n", "\n")
}

fn new_lines(old: &str, new: &str, first: u32) -> Vec<Passage> {
    let passages = crate::syntax::lines::new_lines(old, new, first).into_iter();
    passages.map(|(line, text)| Passage { line, text }).collect()
}

/// A call that has run, and returned this.
pub fn ran(call: ToolCall, output: &str) -> ToolCall {
    Event { output: Some(output.into()), ..call.0 }.into()
}

/// What the user sends.
pub fn prompt(text: &str) -> Prompt {
    Prompt(Event { prompt: Some(text.into()), ..Event::new("") })
}

/// Running one command, whose words are split at spaces.
pub fn command(line: &str) -> ToolCall {
    let input = json!({ "command": line }).to_string();
    Event { input, command_line: Some(line.into()), commands: vec![Command::new(line)], ..Event::new("Bash") }.into()
}

/// Sending SQL through an MCP tool.
pub fn sql(text: &str, dialect: Option<&str>) -> ToolCall {
    const TOOL: &str = "mcp__db__query";
    let query = Query { text: text.into(), dialect: dialect.map(Into::into), origin: TOOL.into(), ..Query::default() };
    Event { input: json!({ "sql": text }).to_string(), queries: vec![query], ..Event::new(TOOL) }.into()
}

/// Makes a file readable on this thread.
pub fn put_file(path: &str, text: &str) {
    backend::MACHINE.with_borrow_mut(|machine| machine.files.push((sets::absolute(path), text.into())));
}

/// Grants a command on this thread, and says how it ends.
pub fn grant_command(name: &str, passed: bool, output: &str) {
    let outcome = Outcome { passed, timed_out: false, command: name.into(), output: output.into() };
    backend::MACHINE.with_borrow_mut(|machine| machine.commands.push((name.into(), outcome)));
}

/// The notices left on this thread since the last look.
pub fn notices() -> Vec<String> {
    backend::MACHINE.with_borrow_mut(|machine| std::mem::take(&mut machine.notices))
}

/// The files and references that were to be saved on this thread since the last look.
pub fn saved() -> Vec<String> {
    backend::MACHINE.with_borrow_mut(|machine| std::mem::take(&mut machine.saved))
}

/// The advice that was given on this thread since the last look.
pub fn advice() -> Vec<String> {
    backend::MACHINE.with_borrow_mut(|machine| std::mem::take(&mut machine.advice))
}

/// Says whether calls on this thread can be confined. At first they cannot, and are watched instead.
pub fn set_can_confine(can_confine: bool) {
    backend::MACHINE.with_borrow_mut(|machine| machine.can_confine = can_confine);
}

/// `confined` or `watched`, for each set of paths that was on this thread since the last look.
pub fn restraints() -> Vec<&'static str> {
    backend::MACHINE.with_borrow_mut(|machine| std::mem::take(&mut machine.restraints))
}

/// Whether masks were asked for on this thread since the last look.
pub fn has_masked() -> bool {
    backend::MACHINE.with_borrow_mut(|machine| std::mem::take(&mut machine.has_masked))
}
