//! Whether a call has one of the effects that a policy names. If we cannot tell, assume that it has:
//! loading a policy for nothing only costs time, but leaving one out loses a verdict.

use std::cell::LazyCell;

use super::{Context, Facts};
use crate::effects::{Access, AccessKind, Command, Doubt, Effects, Manner};
use crate::event::{EventKind, ToolCall};
use crate::paths::{AbsPath, PathSet, Pattern};
use crate::syntax::command_pattern::{CommandPattern, Match};
use crate::syntax::options::lists;
use crate::text::{self, UNKNOWN};
use crate::text_list::TextList;

// No fuel pays for this work, so past these sizes the policy is simply loaded.
const MAX_LIST_BYTES: usize = 8192;
const MAX_EXPANDED_PATTERN_BYTES: usize = 8192;
const MAX_MATCHED_COMMANDS: usize = 32;
const MAX_MATCHED_ARGUMENT_BYTES: usize = 2048;
const MAX_MATCHED_FILES: usize = 8;
const MAX_MATCHED_PATH_BYTES: usize = 512;

/// In place of a pattern, `@` and one of these: the files of denywins itself, and those that hold the project's remotes.
const PLACES: [&str; 2] = ["denywins", "remotes"];
/// And the files that are secret by their names.
const SECRET_FILES: &str = "@secrets";
/// After a tool, a policy that names this is loaded for no other output.
pub(super) const SECRET_OUTPUT: &str = "secret-output";

pub(super) fn check(wanted: &TextList) -> Result<(), String> {
    const PLAIN: &str = "read write overwrite delete checkout command sql mcp unresolved-command unresolved-query read-saved drop exposure secret-output confine watch connection unknown-text";
    if wanted.iter().map(|effect| effect.len() + 1).sum::<usize>() > MAX_LIST_BYTES {
        return Err(format!("its effects are longer than {MAX_LIST_BYTES} bytes in all"));
    }
    wanted.iter().try_for_each(|effect| match effect.split_once(':') {
        Some(("read" | "write" | "delete", pattern)) => Pattern::parse(pattern).map(drop),
        Some(("runs", pattern)) => CommandPattern::parse(pattern).map(drop),
        Some(("command" | "tool" | "variable" | "adds" | "gives", _)) => Ok(()),
        Some(("on", event)) if EventKind::ALL.iter().any(|kind| kind.name() == event) => Ok(()),
        None if lists(PLAIN, effect) => Ok(()),
        _ => Err(format!("it wants `{}`, which this denywins does not know", text::line(effect, 80))),
    })
}

pub(super) fn has_any(wanted: &TextList, call: &ToolCall, facts: &Facts, context: &Context) -> bool {
    let effects = &facts.effects;
    let doubts = || effects.unresolved.iter().map(|unresolved| &unresolved.doubt);
    let is_long = effects.commands.len() > MAX_MATCHED_COMMANDS;
    let is_shell = call.command_line().is_some() || !effects.commands.is_empty();
    let scripts =
        LazyCell::new(|| Vec::from_iter(effects.commands.iter().map(|command| Some(command.candidate().script()?.0))));
    let has = |effect: &str| match effect.split_once(':').unwrap_or((effect, "")) {
        ("command", "") => is_shell,
        ("overwrite", _) => effects.possible_accesses().any(|access| may_overwrite(access, is_shell, context)),
        ("drop", _) => effects.git_steps.iter().any(|step| step.deed.drops()),
        ("exposure", _) => !facts.exposures(None, context).is_empty(),
        ("read-saved", _) => may_read_saved(effects, context),
        ("confine" | "watch", _) => !facts.unseen(&context.anchor.disk).is_empty(),
        ("connection", _) => !facts.connections(&context.anchor.disk).is_empty(),
        ("unknown-text", _) => effects.possible_accesses().any(Access::has_unknown_text),
        ("adds", clue) => {
            effects.possible_accesses().any(|access| access.after.is_some()) && facts.may_add(clue, context)
        }
        ("gives", clue) => !effects.commands.is_empty() && facts.may_give(clue),
        ("variable", start) => effects.commands.iter().any(|command| has_variable(command, start, is_long)),
        ("command", description) => {
            effects.commands.iter().zip(&*scripts).any(|(command, script)| fits(command, *script, description, is_long))
        }
        ("runs", pattern) => effects.commands.iter().any(|command| may_catch(pattern, command, is_long)),
        ("tool", tool) => call.tool.eq_ignore_ascii_case(tool),
        ("sql", _) => !effects.queries.is_empty(),
        ("mcp", _) => call.tool.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("mcp__")),
        ("unresolved-command", _) => doubts().any(|doubt| matches!(doubt, Doubt::Command)),
        ("unresolved-query", _) => doubts().any(|doubt| matches!(doubt, Doubt::Query)),
        (kind, "") => effects.possible_accesses().any(|access| access.kind.name() == kind),
        _ => false,
    };
    let reaches = |kind: AccessKind| {
        let patterns = wanted.iter().filter_map(|effect| effect.strip_prefix(kind.name())?.strip_prefix(':'));
        let is_meant = |access: &&Access| access.kind == kind && access.manner != Some(Manner::List);
        let accesses = Vec::from_iter(effects.possible_accesses().filter(is_meant));
        !accesses.is_empty() && may_reach(accesses, patterns.collect(), facts, context)
    };
    // The long lists are of programs, and one letter rules out nearly all of those.
    let mut initials = [false; 256];
    let programs = effects.commands.iter().map(|command| command.program.as_str());
    for name in programs.chain(scripts.iter().flatten().copied()) {
        initials[usize::from(name.bytes().next().unwrap_or_default().to_ascii_lowercase())] = true;
    }
    let may_have = |effect: &&str| match effect.strip_prefix("command:").and_then(|name| name.bytes().next()) {
        Some(initial) if initial.is_ascii_alphabetic() => initials[usize::from(initial.to_ascii_lowercase())],
        _ => true,
    };
    wanted.iter().filter(may_have).any(has)
        || [AccessKind::Read, AccessKind::Write, AccessKind::Delete].into_iter().any(reaches)
}

fn may_overwrite(access: &Access, is_shell: bool, context: &Context) -> bool {
    let (real, disk) = (&access.target.real, &context.anchor.disk);
    // A file may also have been moved there, which is why a move counts whatever lies at its end.
    access.kind == AccessKind::Write
        && access.destroys()
        && (is_shell || access.manner.is_some())
        && (matches!(access.manner, Some(Manner::Move | Manner::Discard))
            || !real.is_known()
            || disk.kind(real).is_some())
}

fn may_read_saved(effects: &Effects, Context { anchor, machine, .. }: &Context) -> bool {
    let mut reads = effects
        .possible_accesses()
        .filter(|access| access.kind == AccessKind::Read && access.manner != Some(Manner::List));
    let (saved, style) =
        (LazyCell::new(|| machine.saved_folder().map(|folder| anchor.disk.real(&folder))), anchor.disk.style);
    reads.any(|Access { target, .. }| {
        let reaches = |saved: &AbsPath| {
            target.real.is_within(saved, style) || target.tree && saved.is_within(&target.real, style)
        };
        !target.members.is_empty() || saved.as_ref().is_some_and(reaches)
    })
}

fn has_variable(command: &Command, start: &str, is_long_call: bool) -> bool {
    !command.environment.is_empty()
        && (is_long_call || command.environment.iter().any(|(name, _)| name.starts_with(start)))
}

/// `description` is a program or the script that it runs, then any texts of which an argument must hold one: `git/push/reset`.
fn fits(command: &Command, script: Option<&str>, description: &str, is_long_call: bool) -> bool {
    let (name, texts) = description.split_once('/').unwrap_or((description, ""));
    let is_named = |program: &str| match name.strip_suffix('*') {
        Some(start) => program.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start)),
        None => program.eq_ignore_ascii_case(name),
    };
    let may_hold_text = || {
        let arguments = command.arguments.join(" ").to_ascii_lowercase();
        let holds = |text: &str| arguments.contains(&text.to_ascii_lowercase());
        arguments.contains(UNKNOWN) || texts.split('/').any(holds)
    };
    (is_named(&command.program) || script.is_some_and(is_named))
        && (is_long_call || is_long(command) || may_hold_text())
}

fn may_catch(pattern: &str, command: &Command, is_long_call: bool) -> bool {
    let catches =
        || CommandPattern::parse(pattern).is_ok_and(|parsed| parsed.catches(command.candidate()) != Match::No);
    CommandPattern::may_concern(pattern, command.candidate()) && (is_long_call || is_long(command) || catches())
}

fn is_long(command: &Command) -> bool {
    command.arguments.iter().map(|word| word.len() + 1).sum::<usize>() > MAX_MATCHED_ARGUMENT_BYTES
}

fn may_reach(accesses: Vec<&Access>, patterns: Vec<&str>, facts: &Facts, context: &Context) -> bool {
    if patterns.is_empty() {
        return false;
    }
    let is_plain = |Access { target, manner, source, .. }: &Access| {
        // On Windows, `/**` does not reach the other drives.
        let is_simple = [&target.path, &target.real].iter().all(|path| {
            path.is_known()
                && path.as_str().len() <= MAX_MATCHED_PATH_BYTES
                && path.root() == context.anchor.folder.root()
        });
        is_simple && !target.tree && source.is_none() && matches!(manner, None | Some(Manner::Append | Manner::Search))
    };
    if accesses.len() > MAX_MATCHED_FILES || !accesses.iter().all(|access| is_plain(access)) {
        return true;
    }
    let is_secret = |Access { target, .. }: &Access| {
        [&target.path, &target.real]
            .iter()
            .any(|path| facts.secrets.as_ref().is_none_or(|secrets| secrets.is_guarded(path)))
    };
    patterns.contains(&SECRET_FILES) && accesses.iter().any(|access| is_secret(access))
        || set_of(&patterns, context)
            .is_none_or(|set| accesses.iter().any(|access| set.touched_by(&access.target).is_some()))
}

/// Exclusions are left out, since the patterns of several lists may stand together here. A place also counts as a
/// path, since a project may have a folder of that name.
fn set_of(patterns: &[&str], Context { anchor, machine, .. }: &Context) -> Option<PathSet> {
    let places = patterns.iter().filter_map(|pattern| pattern.strip_prefix('@')).filter(|name| PLACES.contains(name));
    let own_files = Vec::from_iter(places.flat_map(|name| machine.place(name, anchor)));
    let (mut parsed, mut bytes_left) = (Vec::new(), MAX_EXPANDED_PATTERN_BYTES);
    for pattern in patterns.iter().copied().chain(own_files.iter().map(String::as_str)) {
        if !pattern.trim_start().starts_with('!') {
            let alternatives = Pattern::parse(pattern).ok()?;
            bytes_left = bytes_left.checked_sub(alternatives.len() * pattern.len())?;
            parsed.extend(alternatives);
        }
    }
    Some(PathSet::of_parsed(anchor.clone(), parsed).in_any_case())
}
