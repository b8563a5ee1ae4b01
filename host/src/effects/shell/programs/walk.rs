//! Lists the trees that programs work through.

use super::super::invocation::Invocation;
use super::super::{braces, limits, partial};
use crate::effects::process::Process;
use crate::paths::{FileKind, Frontier};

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

/// Walks at most about `limit` entries. `keeps` decides on each, and on what lies below it.
pub fn tree(invocation: &mut Invocation, top: &str, limit: usize, keeps: &dyn Fn(&Found) -> bool) -> Tree {
    let (real, weight) = (invocation.locate(top), invocation.walking_weight());
    let mut tree = Tree::default();
    let mut pending = Frontier::new([String::new()]);
    while let Some(folder) = pending.pop() {
        let is_open = tree.entries.len() < limit && real.is_known();
        let Some(entries) = is_open.then(|| invocation.analysis.files.list(&real.child(&folder), weight)).flatten()
        else {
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

/// What a copy of the folder reads when a file at its top is left out, as a secret often is: the other entries, or
/// else the folder. An access cannot say "this tree, except one file".
pub fn remaining(invocation: &mut Invocation, folder: &str, keeps: &dyn Fn(&Found) -> bool) -> Vec<String> {
    let (kept, left): (Vec<_>, Vec<_>) = tree(invocation, folder, 1, &|_| true).entries.into_iter().partition(keeps);
    if left.iter().all(|found| found.kind == FileKind::Folder) || kept.len() > limits::PASSES {
        return vec![folder.to_owned()];
    }
    kept.iter().map(|found| partial::inside(folder, &found.path)).collect()
}

/// An operand of a program that expands braces and wildcards itself.
pub fn expanded(invocation: &mut Invocation, operand: &str) -> Vec<String> {
    if !operand.contains(['*', '?', '{']) || invocation.kind(operand).is_some() {
        return vec![operand.to_owned()];
    }
    braces::of_text(operand).iter().flat_map(|pattern| invocation.glob(pattern)).collect()
}
