//! Which parts of a call happen on a policy's branches.

use std::cell::RefCell;
use std::collections::HashMap;

use super::{Context, Facts};
use crate::config::Branches;
use crate::effects::{Access, CommandId, Effects};
use crate::paths::{AbsPath, Head};

pub struct OnBranches<'o> {
    branches: &'o Branches,
    facts: &'o Facts,
    context: &'o Context,
    /// By folder, and by how many commands have moved a head. `None` if the folder's checkout does not decide.
    answers: RefCell<HashMap<(AbsPath, usize), Option<bool>>>,
}

impl<'o> OnBranches<'o> {
    /// `None` if the policy holds everywhere.
    pub fn of(facts: &'o Facts, context: &'o Context) -> Option<Self> {
        let branches = context.branches.as_ref().filter(|_| !context.machine.is_proof())?;
        Some(Self { branches, facts, context, answers: RefCell::default() })
    }

    /// An event without commands or accesses happens where the agent is.
    pub fn has_any(&self) -> bool {
        let effects = &self.facts.effects;
        let mut accesses = effects.possible_accesses().peekable();
        if effects.commands.is_empty() && accesses.peek().is_none() {
            return self.holds_in(&[], 0);
        }
        (0..effects.commands.len()).any(|id| self.has_command(id)) || accesses.any(|access| self.has_access(access))
    }

    pub(super) fn has_command(&self, id: CommandId) -> bool {
        self.holds_in(&[self.folder_of(id)], id)
    }

    pub(super) fn has_access(&self, access: &Access) -> bool {
        let (real, commands) = (&access.target.real, &self.facts.effects.commands);
        let folder = real.ancestors().skip(usize::from(!access.target.tree)).find(AbsPath::is_known);
        match access.command {
            Some(id) if self.adds_worktree(id, real) => self.holds_in(&[Some(real.clone())], id + 1),
            Some(id) => self.holds_in(&[folder, self.folder_of(id)], id),
            // The redirect of a group may come before a switch, or after it.
            None => [0, commands.len()].iter().any(|moment| self.holds_in(std::slice::from_ref(&folder), *moment)),
        }
    }

    /// Its files are on the branch that it is made for.
    fn adds_worktree(&self, id: CommandId, top: &AbsPath) -> bool {
        let Effects { commands, head_moves, .. } = &self.facts.effects;
        commands[id].subcommand() == Some("worktree")
            && head_moves.iter().any(|moved| moved.command == id && moved.top == *top)
    }

    fn folder_of(&self, id: CommandId) -> Option<AbsPath> {
        let command = &self.facts.effects.commands[id];
        command.remote.is_none().then(|| command.checkout_folder())
    }

    /// The first folder that lies in a checkout decides, then the agent's, then the project's.
    fn holds_in(&self, folders: &[Option<AbsPath>], moment: CommandId) -> bool {
        let (effects, anchor) = (&self.facts.effects, &self.context.anchor);
        let moves = effects.head_moves.partition_point(|moved| moved.command < moment);
        let decide = |folder: &AbsPath| match effects.checkout_at(&anchor.disk, folder, moment)? {
            // A submodule is seldom on a branch of its own.
            (top, Head::Detached) if anchor.tops().all(|own| *own != top) => None,
            (_, head) => Some(self.branches.include(&head)),
        };
        let mut candidates = folders.iter().flatten().chain([&self.facts.folder, &anchor.folder]);
        let known = |folder: &AbsPath| {
            *self.answers.borrow_mut().entry((folder.clone(), moves)).or_insert_with(|| decide(folder))
        };
        candidates.find_map(known).unwrap_or_else(|| self.branches.include(&Head::Detached))
    }
}
