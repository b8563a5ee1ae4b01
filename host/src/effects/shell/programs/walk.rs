//! Lists the trees that programs work through.

use super::super::invocation::Invocation;
use super::super::{braces, limits, partial, wildcard};
use crate::effects::process::Process;
use crate::paths::{Disk, FileKind, Frontier};

pub struct Found {
    /// From the top of the walk.
    pub path: String,
    pub kind: FileKind,
}

/// What lies below a folder, nearest first.
#[derive(Default)]
pub struct Tree {
    pub entries: Vec<Found>,
    /// The folders that were not listed, because of a limit.
    pub unlisted: Vec<String>,
}

/// What the top-level `.gitignore` names. A pattern that is not understood ignores nothing.
#[derive(Default)]
pub struct Ignored(Vec<String>);

impl Ignored {
    pub fn read(top: &str) -> Self {
        let bytes = Disk::read(format!("{top}/.gitignore"), 1 << 16).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines = text
            .lines()
            .map(|line| line.trim_matches([' ', '\u{FEFF}']).trim_start_matches("**/").trim_end_matches('/'));
        Self(
            lines
                .filter(|line| !line.is_empty() && !line.starts_with('#'))
                .take(limits::PASSES)
                .map(str::to_owned)
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The last pattern that matches decides.
    pub fn holds(&self, path: &str) -> bool {
        let applies = |line: &&String| {
            let pattern = line.trim_start_matches('!');
            let text = if pattern.contains('/') { path.trim_start_matches("./") } else { partial::base_name(path) };
            wildcard::matches(pattern.trim_start_matches('/'), text)
        };
        self.0.iter().rfind(applies).is_some_and(|line| !line.starts_with('!'))
    }
}

/// Walks at most about `limit` entries. `keeps` decides on each, and on what lies below it.
pub fn tree(it: &mut Invocation, top: &str, limit: usize, keeps: &dyn Fn(&Found) -> bool) -> Tree {
    let (real, weight) = (it.locate(top), it.walking_weight());
    let mut tree = Tree::default();
    let mut pending = Frontier::new([String::new()]);
    while let Some(folder) = pending.pop() {
        let is_open = tree.entries.len() < limit && real.is_known();
        let Some(entries) = is_open.then(|| it.analysis.files.list(&real.child(&folder), weight)).flatten() else {
            tree.unlisted.push(folder);
            continue;
        };
        for entry in entries.iter() {
            let found = Found { path: partial::joined(&folder, &entry.name), kind: entry.kind };
            if keeps(&found) {
                if found.kind == FileKind::Folder {
                    pending.push(&entry.name, found.path.clone());
                }
                tree.entries.push(found);
            }
        }
    }
    tree
}

/// The entries of a folder that remain when some file at its top is left out, or else the folder.
/// A tree cannot be reported with exceptions, and this is how secrets are kept out of a copy.
pub fn remaining(it: &mut Invocation, folder: &str, keeps: &dyn Fn(&Found) -> bool) -> Vec<String> {
    let (kept, left): (Vec<_>, Vec<_>) = tree(it, folder, 1, &|_| true).entries.into_iter().partition(keeps);
    if left.iter().all(|found| found.kind == FileKind::Folder) || kept.len() > limits::PASSES {
        return vec![folder.to_owned()];
    }
    kept.iter().map(|found| partial::inside(folder, &found.path)).collect()
}

/// An operand of a program that expands braces and wildcards itself.
pub fn expanded(it: &mut Invocation, operand: &str) -> Vec<String> {
    if !operand.contains(['*', '?', '{']) || it.kind(operand).is_some() {
        return vec![operand.to_owned()];
    }
    braces::of_text(operand).iter().flat_map(|pattern| it.glob(pattern)).collect()
}
