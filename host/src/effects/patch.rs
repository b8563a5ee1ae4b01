//! Reads patches: unified and context diffs, and the `*** Begin Patch` format of Codex.

use super::AccessKind;
use super::process::{Process, Touch};
use crate::text::UNKNOWN;

/// What a diff does to one file. Names are as the diff spells them, and `None` for no file.
#[derive(Debug, Default, PartialEq)]
pub(super) struct FileChange {
    pub old: Option<String>,
    pub new: Option<String>,
    /// Whether git renames or copies `old`. If not, the two names are two spellings of one file.
    pub renames: bool,
    pub copies: bool,
    pub is_from_git: bool,
    pub hunks: Vec<Hunk>,
}

/// The lines of a hunk, context included.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Hunk {
    pub before: String,
    pub after: String,
}

impl Hunk {
    fn push(&mut self, line: &str) {
        let text = line.get(1..).unwrap_or_default();
        for (side, absent) in [(&mut self.before, '+'), (&mut self.after, '-')] {
            if !line.starts_with([absent, '\\']) {
                side.extend([text, "\n"]);
            }
        }
    }
}

impl FileChange {
    pub fn reverse(&mut self) {
        std::mem::swap(&mut self.old, &mut self.new);
        self.hunks.iter_mut().for_each(|hunk| std::mem::swap(&mut hunk.before, &mut hunk.after));
    }

    /// Reports the change, once its names are paths from the process's directory.
    pub fn report(&self, process: &mut dyn Process) {
        let Some(path) = &self.new else {
            return self.old.iter().for_each(|old| process.touch(Touch::new(AccessKind::Delete, old)));
        };
        match &self.old {
            Some(old) if self.renames || self.copies => process.transfer(old, path, self.renames),
            _ if self.hunks.is_empty() => process.touch(Touch::new(AccessKind::Write, path)),
            _ => {}
        }
        for hunk in &self.hunks {
            let before = self.old.is_some().then(|| hunk.before.as_str().into());
            process.touch(Touch {
                before,
                after: Some(hunk.after.as_str().into()),
                ..Touch::new(AccessKind::Write, path)
            });
        }
    }
}

/// The files that a unified or context diff changes.
pub(super) fn parse_diff(text: &str) -> Vec<FileChange> {
    let mut changes: Vec<FileChange> = Vec::new();
    let mut lines = text.lines().peekable();
    let mut awaits_names = false;
    while let Some(line) = lines.next() {
        let line = line.trim_start();
        let second = match line.get(..4) {
            Some("--- ") => lines.next_if(|next| next.trim_start().starts_with("+++ ")),
            Some("*** ") if !line.ends_with("****") => lines.next_if(|next| next.starts_with("--- ")),
            _ => None,
        };
        if let Some(second) = second {
            changes.extend((!std::mem::take(&mut awaits_names)).then(FileChange::default));
            if let Some(change) = changes.last_mut() {
                (change.old, change.new) = (file_name(&line[4..]), file_name(&second.trim_start()[4..]));
            }
        } else if let Some(names) = line.strip_prefix("diff --git ") {
            let middle = names.find(" b/").or(names.find(" \"b/")).or(names.find(' ')).unwrap_or(names.len());
            changes.push(FileChange {
                old: file_name(&names[..middle]),
                new: file_name(&names[middle..]),
                is_from_git: true,
                ..FileChange::default()
            });
            awaits_names = true;
        } else if let Some(change) = changes.last_mut() {
            if line.starts_with("@@") {
                let mut hunk = Hunk::default();
                let (mut old, mut new) = line_counts(line).unwrap_or((usize::MAX, usize::MAX));
                // Hand-written counts are often wrong, so only what looks like a header ends a hunk early.
                while let Some(line) = lines.next_if(|line| {
                    let is_body = line.is_empty() || line.starts_with([' ', '+', '-', '\\']);
                    let is_header = ["--- a/", "--- /dev/null"].iter().any(|start| line.starts_with(start));
                    is_body
                        && !is_header
                        && (old > 0 || new > 0 || line.starts_with('+'))
                        && !(old == usize::MAX && line.starts_with("--- "))
                }) {
                    if old != usize::MAX {
                        old = old.saturating_sub(usize::from(!line.starts_with(['+', '\\'])));
                        new = new.saturating_sub(usize::from(!line.starts_with(['-', '\\'])));
                    }
                    hunk.push(line);
                }
                change.hunks.push(hunk);
            } else if awaits_names {
                change.renames |= line.starts_with("rename from ");
                change.copies |= line.starts_with("copy from ");
                change.new.take_if(|_| line.starts_with("deleted file mode"));
            }
        }
    }
    changes
}

fn line_counts(header: &str) -> Option<(usize, usize)> {
    let mut counts = header.split(' ').skip(1).map(|range| match range.strip_prefix(['-', '+'])?.split_once(',') {
        Some((_, count)) => count.parse().ok(),
        None => Some(1),
    });
    counts.next()?.zip(counts.next()?)
}

fn file_name(text: &str) -> Option<String> {
    let name = text.split('\t').next().unwrap_or_default().trim();
    let name = match name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
        // Git spells other bytes as escapes.
        Some(quoted) => quoted.split_once('\\').map_or(quoted.to_owned(), |(start, _)| format!("{start}{UNKNOWN}")),
        None => name.to_owned(),
    };
    (name != "/dev/null" && !name.is_empty()).then_some(name)
}

/// Reports what a patch in the format of Codex, or else a unified diff, would change.
pub(super) fn apply_agent_patch(process: &mut dyn Process, text: &str) {
    let mut changes: Vec<FileChange> = Vec::new();
    for line in text.lines() {
        // Codex trims a header, but in an update a line that starts with a space is context.
        let is_context =
            line.starts_with(' ') && changes.last().is_some_and(|last| last.old.is_some() && last.new.is_some());
        let header = line.trim().strip_prefix("*** ").filter(|_| !is_context);
        let named =
            header.and_then(|header| header.split_once(':')).map(|(kind, path)| (kind, Some(path.trim().to_owned())));
        // Codex keeps a space at the start of a name, so for it ` /../a` is `a`. Copilot CLI does not.
        if let Some((_, name)) = header.and_then(|header| header.split_once(": "))
            && name.starts_with(char::is_whitespace)
        {
            let kind = if line.contains("Delete File") { AccessKind::Delete } else { AccessKind::Write };
            process.touch(Touch::new(kind, name));
        }
        match (named, changes.last_mut()) {
            (Some(("Add File", new)), _) => {
                changes.push(FileChange { new, hunks: vec![Hunk::default()], ..FileChange::default() })
            }
            (Some(("Delete File", old)), _) => changes.push(FileChange { old, ..FileChange::default() }),
            (Some(("Update File", old)), _) => {
                changes.push(FileChange { new: old.clone(), old, ..FileChange::default() })
            }
            (Some(("Move to", new)), Some(change)) => (change.new, change.renames) = (new, true),
            (_, Some(change)) if header.is_none() => {
                if line.starts_with("@@") || change.hunks.is_empty() {
                    change.hunks.push(Hunk::default());
                }
                change
                    .hunks
                    .last_mut()
                    .into_iter()
                    .filter(|_| !line.starts_with("@@"))
                    .for_each(|hunk| hunk.push(line));
            }
            _ => {}
        }
    }
    if changes.is_empty() {
        changes = parse_diff(text);
        for name in changes.iter_mut().flat_map(|change| [&mut change.old, &mut change.new]).flatten() {
            *name = name.strip_prefix("a/").or(name.strip_prefix("b/")).unwrap_or(name).to_owned();
        }
    }
    if changes.is_empty() {
        process.touch(Touch::new(AccessKind::Write, UNKNOWN));
    }
    changes.iter().for_each(|change| change.report(process));
}
