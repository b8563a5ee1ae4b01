//! `patch`, `git apply`, `git am` and Codex's `apply_patch`.

use super::super::invocation::Invocation;
use super::super::partial::{self, ANYTHING};
use super::super::stream::{Packed, Source};
use super::super::{glob, wildcard};
use crate::effects::AccessKind;
use crate::effects::patch::{FileChange, apply_agent_patch, parse_diff};
use crate::effects::process::{Input, Process};
use crate::syntax::options::Arguments;

/// The changes in a patch file or on standard input. `None` if they cannot all be seen.
fn changes(invocation: &mut Invocation, path: &str, reverses: bool) -> Option<Vec<FileChange>> {
    let text = match if path == "-" { invocation.stdin() } else { invocation.read(path) } {
        Input::Text(text) => text,
        // An earlier program may yet make the file.
        Input::Absent if path != "-" || !matches!(invocation.frame.stdin, Source::Absent) => return None,
        Input::Absent => return Some(Vec::new()),
        Input::Unknown => {
            let Packed::Names(names) = invocation.packed(path)? else { return None };
            let change = |name: &String| {
                let name = Some(format!("b/{name}"));
                FileChange { old: name.clone(), new: name, is_from_git: true, ..FileChange::default() }
            };
            return Some(names.iter().map(change).collect());
        }
    };
    let mut changes = parse_diff(&text);
    changes.iter_mut().filter(|_| reverses).for_each(FileChange::reverse);
    (!text.lines().any(partial::is_opaque)).then_some(changes)
}

fn stripped(name: &str, count: usize) -> &str {
    name.splitn(count.saturating_add(1), '/').last().unwrap_or(name)
}

pub fn run(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let valued = "-p --strip -i --input -d --directory -o --output -r --reject-file -F --fuzz -z --suffix -B -V -D -g";
    let parsed = Arguments::parse(&arguments, valued);
    if parsed.has("--dry-run -C --check --version --help") {
        return;
    }
    parsed.values("-d --directory").for_each(|folder| invocation.change_directory(folder));
    let source = parsed.value("-i --input").or(parsed.operands.get(1).copied()).unwrap_or("-");
    let changes = changes(invocation, source, parsed.has("-R --reverse"));
    let only = parsed.value("-o --output").or(parsed.operands.first().copied());
    let Some(changes) = changes.filter(|changes| !changes.is_empty() || only.is_none()) else {
        return invocation.writes(only.unwrap_or(&partial::inside(".", ANYTHING)));
    };
    let count = parsed.value("-p --strip").and_then(|count| count.parse().ok());
    for mut change in changes.into_iter().filter(|_| only != Some("-")) {
        let is_git = change.new.as_ref().is_some_and(|name| name.starts_with("b/"));
        // Without `-p` it takes the last name alone, or the whole path where its folders exist.
        let local = |name: &String| match count {
            None if invocation.kind(name).is_some() => name.clone(),
            None if is_git && invocation.kind(stripped(name, 1)).is_some() => stripped(name, 1).to_owned(),
            count => stripped(name, count.unwrap_or(usize::MAX)).to_owned(),
        };
        (change.old, change.new) = (change.old.as_ref().map(local), change.new.as_ref().map(local));
        if let Some(path) = only {
            (change.new, change.renames, change.copies) = (Some(path.to_owned()), false, false);
        } else if !change.renames && !change.copies && change.new.is_some() && change.old != change.new {
            // Of two names it patches one that exists.
            if let Some(old) = change.old.clone().filter(|old| invocation.kind(old).is_some()) {
                change
                    .new
                    .iter()
                    .filter(|new| invocation.kind(new).is_some())
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|new| invocation.writes(new));
                change.new = Some(old);
            }
        }
        change.report(invocation);
    }
}

pub fn git(invocation: &mut Invocation, name: &str, arguments: &[String], top: &str) {
    let parsed = Arguments::parse(arguments, "-p -C --directory --exclude --include --whitespace");
    let only_shows = parsed.has("--check --stat --numstat --summary") && !parsed.has("--apply");
    if only_shows || parsed.has("--cached --quit --show-current-patch") {
        return;
    } else if parsed.has("--abort --continue --skip --resolved") {
        return invocation.access(AccessKind::Checkout, top, None, true);
    }
    let count = parsed.value("-p").and_then(|count| count.parse().ok()).unwrap_or(1);
    let folder = partial::joined(top, parsed.value("--directory").unwrap_or("."));
    let is_chosen = |path: &str| {
        !parsed.values("--exclude").any(|glob| wildcard::matches(glob, path))
            && (!parsed.has("--include") || parsed.values("--include").any(|glob| wildcard::matches(glob, path)))
    };
    for source in parsed.operands_or("-") {
        let is_mailbox = name == "am" && invocation.is_folder(source);
        let Some(changes) = changes(invocation, source, parsed.has("-R --reverse")).filter(|_| !is_mailbox) else {
            let included = parsed.values("--include").chain((!parsed.has("--include")).then_some("*"));
            included.for_each(|glob| invocation.writes(&partial::inside(&folder, &glob::blurred(glob))));
            continue;
        };
        for mut change in changes {
            if !change.new.iter().chain(&change.old).any(|name| is_chosen(stripped(name, count))) {
                continue;
            }
            for name in change.old.iter_mut().chain(&mut change.new) {
                let path = stripped(name, count);
                // Below the top, a diff that git did not make is relative to the current folder.
                let is_relative = !change.is_from_git && !parsed.has("--directory");
                *name = partial::joined(if is_relative { "." } else { &folder }, path);
            }
            change.report(invocation);
        }
    }
}

pub fn agent(invocation: &mut Invocation) {
    let given =
        invocation.arguments.first().filter(|text| text.contains('\n')).map(|text| Input::Text(text.as_str().into()));
    match given.unwrap_or_else(|| invocation.stdin()) {
        Input::Text(text) => apply_agent_patch(invocation, &text),
        Input::Unknown => invocation.writes(ANYTHING),
        Input::Absent => {}
    }
}
