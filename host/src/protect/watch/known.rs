//! The changes that calls are known to make, which a watch leaves out.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::snapshot::Change;
use crate::effects::{self, Access, AccessKind, Effects, Manner};
use crate::paths::AbsPath;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Known {
    File(AbsPath),
    /// With globs on the names of the files that change. Empty means all.
    Tree(AbsPath, Vec<String>),
    /// Git brings files into line with its index there.
    Checkout(AbsPath),
    /// This agent ran a program that could have changed anything.
    Program(String),
}

impl Known {
    /// What another call changes.
    pub fn in_call(effects: &Effects) -> Vec<Self> {
        effects.possible_accesses().flat_map(Self::of_access).collect()
    }

    /// What the watched call itself was allowed to change. A tree that it writes in may hide a program's changes.
    pub fn in_watched_call(effects: &Effects) -> Vec<Self> {
        let is_exact = |access: &&Access| access.kind != AccessKind::Write || !access.target.tree;
        effects.possible_accesses().filter(is_exact).flat_map(Self::of_access).collect()
    }

    fn of_access(Access { kind, manner, target, .. }: &Access) -> Vec<Self> {
        let paths = std::iter::once(&target.real).filter(|real| real.is_known()).cloned().chain(target.members.iter());
        let known = paths.filter_map(|path| match kind {
            AccessKind::Read => None,
            AccessKind::Checkout => Some(Self::Checkout(path)),
            AccessKind::Write if *manner == Some(Manner::Discard) => Some(Self::Checkout(path)),
            _ if target.tree => Some(Self::Tree(path, target.names.clone())),
            _ => Some(Self::File(path)),
        });
        known.collect()
    }

    fn path(&self) -> Option<&AbsPath> {
        match self {
            Self::File(path) | Self::Tree(path, _) | Self::Checkout(path) => Some(path),
            Self::Program(_) => None,
        }
    }

    fn explains(&self, change: &Change) -> bool {
        match self {
            Self::File(path) => *path == change.path,
            Self::Tree(_, names) => {
                names.is_empty() || names.iter().any(|glob| effects::fits(glob, change.path.name()))
            }
            Self::Checkout(_) => change.is_clean,
            Self::Program(_) => false,
        }
    }
}

pub(super) fn leave_out(known: &[Known], changes: &mut Vec<Change>) {
    let mut by_path: HashMap<_, Vec<_>> = HashMap::new();
    known.iter().for_each(|one| by_path.entry(one.path()).or_default().push(one));
    changes.retain(|change| {
        let explains =
            |above: AbsPath| by_path.get(&Some(&above)).is_some_and(|all| all.iter().any(|one| one.explains(change)));
        !change.path.ancestors().any(explains)
    });
}
