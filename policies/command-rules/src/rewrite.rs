//! Replaces the leading words of commands, and leaves the rest of the line as it was typed.

use std::collections::BTreeMap;
use std::ops::Range;

use denywins_sdk::{Command, ToolCall};

/// The new line, if any command in it starts with a key of the table.
pub fn apply(table: &BTreeMap<String, String>, call: &ToolCall) -> Option<String> {
    let line = (!table.is_empty()).then(|| call.command_line())??;
    let commands = call.commands();
    let mut edits: Vec<_> = commands.iter().filter_map(|command| edit(table, command, &line)).collect();
    edits.sort_by_key(|(span, _)| span.start);
    let (mut rewritten, mut copied) = (String::new(), 0);
    for (span, replacement) in edits {
        // A command in a loop is listed once for each turn.
        if span.start >= copied {
            rewritten.extend([&line[copied..span.start], replacement]);
            copied = span.end;
        }
    }
    (copied > 0).then(|| rewritten + &line[copied..])
}

fn edit<'a>(table: &'a BTreeMap<String, String>, command: &Command, line: &str) -> Option<(Range<usize>, &'a str)> {
    if command.remote().is_some() || command.script().is_some() {
        return None;
    }
    let words: Vec<_> = std::iter::once(command.invoked_as()).chain(command.arguments()).collect();
    let starts_with = |leading: &str| {
        leading.split_whitespace().enumerate().all(|(at, word)| words.get(at).is_some_and(|own| own == word))
    };
    let matching = table.iter().filter(|(key, _)| starts_with(key));
    let (length, replacement) =
        matching.map(|(key, new)| (key.split_whitespace().count(), new.trim())).max_by_key(|(length, _)| *length)?;
    let spans = command.spans();
    let spans = spans.get(..length)?;
    let span = spans.first()?.start..spans.last()?.end;
    // A redirect between the words would be lost.
    let is_unbroken = spans.windows(2).all(|pair| {
        line.get(pair[0].end..pair[1].start).is_some_and(|gap| gap.trim_matches([' ', '\t', '\\', '\n']).is_empty())
    });
    // `ls` to `ls -l` and `pytest` to `uv run pytest` must not apply to their own results.
    let is_done = replacement.split_whitespace().count() >= length && starts_with(replacement)
        || replacement.len() > span.len() && line.get(..span.end)?.ends_with(replacement);
    // `python -m pip` names a module, where no other program's name can stand.
    let is_module = line.get(..span.start)?.trim_end().ends_with(" -m");
    (is_unbroken && !is_done && !is_module).then_some((span, replacement))
}
