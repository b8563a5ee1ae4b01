//! Which branch each of git's commands leaves a checkout on.

use super::super::super::partial::{self, base_name};
use super::Git;
use crate::effects::HeadMove;
use crate::paths::{AbsPath, Head, Repository};

impl Git<'_, '_, '_> {
    /// The top and the head of the checkout that the command works on.
    pub(super) fn checkout_and_head(&self) -> Option<(AbsPath, Head)> {
        let (effects, id) = (&self.invocation.analysis.effects, self.invocation.id?);
        effects.checkout_at(self.invocation.analysis.place.disk, &effects.commands[id].checkout_folder(), id)
    }

    pub(super) fn branch(&self) -> Option<String> {
        match self.checkout_and_head()? {
            (_, Head::Branch(name)) => Some(name),
            _ => None,
        }
    }

    /// Whether `git checkout NAME` restores files, rather than moving to a branch.
    pub(super) fn is_path(&self, name: &str) -> bool {
        let disk = self.invocation.analysis.place.disk;
        let is_branch = || {
            Repository::at(disk, &self.invocation.locate(&self.top())).is_some_and(|found| found.has_branch(disk, name))
        };
        (self.invocation.kind(name).is_some() || name.contains('*') || name.starts_with(':')) && !is_branch()
    }

    /// Notes where the command leaves the head, taking it to succeed.
    pub(super) fn move_head(&mut self, subcommand: &str) {
        let Some(command) = self.invocation.id.filter(|_| !self.invocation.analysis.is_dead) else { return };
        let (parsed, operands) = (&self.parsed, self.parsed.operands.as_slice());
        let (created, detaches) =
            (parsed.value("-b -B -c -C --create --force-create --orphan"), parsed.has("-d --detach"));
        let has_paths = parsed.before_dashes.is_some_and(|count| count < operands.len());
        let mut added_worktree = None;
        let head = match (subcommand, created, operands) {
            ("worktree", _, ["add", folder, rest @ ..]) => {
                added_worktree = Some(self.invocation.locate(folder));
                let name = created.or(rest.first().copied()).unwrap_or(base_name(folder));
                if detaches { Head::Detached } else { named(name) }
            }
            ("switch" | "checkout", Some(name), _) => named(name),
            ("switch" | "checkout", None, _) if detaches => Head::Detached,
            ("switch" | "checkout", None, [remote]) if parsed.has("-t --track") => {
                named(remote.split_once('/').map_or(remote, |(_, name)| name))
            }
            ("switch" | "checkout", None, ["HEAD" | "@"]) => return,
            ("switch", None, [name]) | ("rebase", _, [_, name]) | ("symbolic-ref", _, ["HEAD", name]) => named(name),
            ("checkout", None, [name]) if !has_paths && !self.is_path(name) => named(name),
            ("branch", _, [name]) if parsed.has("-m -M --move") => named(name),
            ("branch", _, [old, new]) if parsed.has("-m -M --move") && self.branch().as_deref() == Some(old) => {
                named(new)
            }
            _ => return,
        };
        let own = || self.checkout_and_head().map_or_else(|| self.invocation.locate("."), |(top, _)| top);
        let top = added_worktree.unwrap_or_else(own);
        self.invocation.analysis.effects.head_moves.push(HeadMove { command, top, head });
    }
}

fn named(name: &str) -> Head {
    if !partial::is_known(name) || name == "-" || name.starts_with("@{") {
        return Head::Unknown;
    }
    Head::Branch(name.strip_prefix("refs/heads/").or(name.strip_prefix("heads/")).unwrap_or(name).to_owned())
}
