//! What a call would destroy, and how much of that git could not bring back.
//!
//! Everything is judged on the disk as it is before the call, since that is all that can be saved. `earlier` says how
//! the call's earlier commands bear on it.

mod checkout;
mod commits;
mod earlier;
mod loss;
mod walk;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use self::checkout::Checkout;
use self::earlier::{Keeper, Moves};
pub use self::loss::{Commits, Doomed, Loss, MAX_BYTES, MAX_FILES, too_much};
use self::walk::{Reach, Walk};
use crate::effects::{Access, AccessKind, CommandId, Effects, Extent, GitDeed, GitStep, Manner, Pick};
use crate::paths::{AbsPath, Disk, FileKind, PathSet, Repository};
use crate::text::UNKNOWN;

/// How long one policy may have the disk searched, and for how many entries. Past that, what would be lost is not known.
const TIME: Duration = Duration::from_secs(3);
const MAX_ENTRIES: usize = 120_000;

/// The untracked files that a policy does not count.
#[derive(Clone, Copy)]
pub struct Disposable<'a> {
    pub always: &'a PathSet,
    /// Also wherever there is no repository.
    pub if_ignored: &'a PathSet,
    /// What the policy's exceptions cover. It is saved where there is room, and is never counted as lost.
    pub excepted: &'a [PathSet],
}

/// Answers one policy's questions about one call.
pub struct Stakes {
    disk: Rc<Disk>,
    /// The agent's folder.
    folder: AbsPath,
    moves: Moves,
    /// The trees that the call deletes. A repository that lies in one brings nothing back.
    deleted: Vec<AbsPath>,
    /// The known paths that the call destroys, which are all that git need be asked about.
    paths: Rc<[AbsPath]>,
    /// The first command that may change which files git ignores.
    ignore_rules_change: Option<CommandId>,
    checkouts: RefCell<HashMap<AbsPath, Option<Rc<Checkout>>>>,
    /// The commits that each `git reset` leaves only in the files.
    uncommitted: RefCell<HashMap<CommandId, commits::Found>>,
    entries_seen: Cell<usize>,
    time_left: Cell<Duration>,
    deadline: Cell<Instant>,
}

impl Stakes {
    pub fn new(disk: Rc<Disk>, folder: AbsPath, effects: &Effects) -> Self {
        let destroying = || effects.accesses.iter().filter(|access| access.destroys());
        let deleted = destroying().filter(|access| access.target.tree && access.kind == AccessKind::Delete);
        Self {
            moves: Moves::of(effects, &disk),
            deleted: deleted
                .filter(|access| access.manner.is_none())
                .map(|access| access.target.real.clone())
                .collect(),
            paths: destroying().map(|access| access.target.real.clone()).collect(),
            ignore_rules_change: earlier::first_change_of_ignore_rules(effects),
            disk,
            folder,
            checkouts: RefCell::default(),
            uncommitted: RefCell::default(),
            entries_seen: Cell::new(0),
            time_left: Cell::new(TIME),
            deadline: Cell::new(Instant::now()),
        }
    }

    /// `index` is that of the access among the known ones, or any larger number.
    pub fn of_access(&self, effects: &Effects, access: &Access, index: usize, disposable: Disposable) -> Loss {
        let mut loss = Loss::new(&access.origin);
        if !access.destroys() {
            return loss;
        }
        let step =
            access.command.and_then(|command| steps_of(effects, command).iter().find(|step| step.pick().is_some()));
        let step = step.filter(|_| access.kind == AccessKind::Delete || access.manner == Some(Manner::Discard));
        let reach = match step.and_then(GitStep::pick) {
            Some(pick) => Reach::Picked(pick),
            None if access.kind == AccessKind::Delete => Reach::Deleted,
            None => Reach::Overwritten,
        };
        let target = &access.target;
        self.timed(|| {
            let mut walk = Walk::new(self, effects, step, reach, disposable, &mut loss);
            walk.keep_to(&target.names);
            if !target.real.is_known() && target.members.is_empty() && !target.real.is_too_long() {
                return walk.guess(access);
            }
            let is_tree = target.tree || access.manner == Some(Manner::Discard);
            let follows = matches!(reach, Reach::Overwritten) && access.manner != Some(Manner::Move);
            let members = target.members.iter().map(|member| self.disk.resolve(&member, member.as_str(), follows));
            for real in target.members.is_empty().then(|| target.real.clone()).into_iter().chain(members) {
                if walk.is_stopped() {
                    return;
                }
                walk.everything_at(&real, is_tree, index);
            }
            if access.manner == Some(Manner::Discard) {
                walk.earlier_changes(&target.real);
            }
        });
        if access.manner == Some(Manner::Discard) && access.kind == AccessKind::Write {
            self.timed(|| step.into_iter().for_each(|step| commits::popped_before(self, effects, step, &mut loss)));
        }
        if let Some(command) = access.command.filter(|_| loss.tracked > 0 || access.manner == Some(Manner::Discard)) {
            self.timed(|| commits::uncommitted_before(self, effects, command, &target.real, &mut loss));
        }
        loss.is_sweeping |= access.manner == Some(Manner::Discard) || access.choice.is_some() && target.tree;
        loss
    }

    /// What a git command destroys besides its accesses: stashes, branches, and the work in other checkouts.
    pub fn of_command(&self, effects: &Effects, command: CommandId, disposable: Disposable) -> Loss {
        let git = &effects.commands[command];
        let subcommand = git.subcommand().unwrap_or_default();
        let mut loss = Loss::new(&crate::text::line(&format!("{} {subcommand}", git.program), 60));
        for step in steps_of(effects, command) {
            self.timed(|| {
                commits::dropped_by(self, effects, step, &mut loss);
                let (folder, reach) = match &step.deed {
                    GitDeed::Clears { folder, extent: Extent::Tracked } => (folder, Reach::Reset),
                    GitDeed::Clears { folder, .. } => (folder, Reach::Cleared),
                    GitDeed::DropsStash(_) => (&step.top, Reach::KeptBy(Keeper::Stash)),
                    GitDeed::Moves { .. } => (&step.top, Reach::KeptBy(Keeper::Commit)),
                    _ => return,
                };
                if !folder.is_known() {
                    return loss.obstruct("where it works is only known at run time".to_owned());
                }
                if matches!(reach, Reach::KeptBy(keeper) if !earlier::has_kept_work(effects, &self.disk, step, keeper))
                {
                    return;
                }
                let mut walk = Walk::new(self, effects, Some(step), reach, disposable, &mut loss);
                walk.everything_at(folder, true, effects.accesses.len());
                walk.earlier_changes(folder);
            });
        }
        loss.is_sweeping = true;
        loss
    }

    /// Whether git ignores the path. Of a partly unknown one, it is the known folder that counts.
    pub fn is_ignored(&self, real: &AbsPath) -> bool {
        let Some(known) = real.ancestors().take_while(|_| !real.is_too_long()).find(AbsPath::is_known) else {
            return false;
        };
        let checkout = known.parent().and_then(|folder| self.checkout_of(&folder));
        let kind = self.disk.kind(&known).unwrap_or(FileKind::Folder);
        checkout.is_some_and(|checkout| checkout.ignored.holds(&known, kind) == Some(true))
    }

    /// The nearest checkout that holds the folder and will outlive the call.
    fn checkout_of(&self, folder: &AbsPath) -> Option<Rc<Checkout>> {
        folder.ancestors().take_while(|_| !folder.is_too_long()).find_map(|top| self.checkout_at(&top))
    }

    fn checkout_at(&self, top: &AbsPath) -> Option<Rc<Checkout>> {
        let open = || {
            let repository = self.disk.is_folder(top).then(|| Repository::at(&self.disk, top))??;
            // Its commits lie in `objects`, and its branches in `refs`.
            let vitals = ["objects", "refs"].map(|name| repository.store().child(name));
            let takes = |tree: &AbsPath| vitals.iter().any(|vital| vital.is_within(tree, self.disk.style));
            let is_whole = self.disk.is_folder(&vitals[0]) && !self.deleted.iter().any(takes);
            is_whole.then(|| Rc::new(Checkout::open(&self.disk, repository, self.paths.clone())))
        };
        self.checkouts.borrow_mut().entry(top.clone()).or_insert_with(open).clone()
    }

    fn timed(&self, work: impl FnOnce()) {
        self.deadline.set(Instant::now() + self.time_left.get());
        work();
        self.time_left.set(self.remaining());
    }

    /// Counts one more entry, and says whether there is any allowance left for it.
    fn may_look(&self) -> bool {
        self.entries_seen.update(|seen| seen + 1);
        self.entries_seen.get() <= MAX_ENTRIES && !self.remaining().is_zero()
    }

    fn remaining(&self) -> Duration {
        self.deadline.get().saturating_duration_since(Instant::now())
    }
}

impl GitStep {
    fn pick(&self) -> Option<&Pick> {
        if let GitDeed::Picks(pick) = &self.deed { Some(pick) } else { None }
    }
}

fn steps_of(effects: &Effects, command: CommandId) -> &[GitStep] {
    let steps = &effects.git_steps[effects.git_steps_before(command).len()..];
    &steps[..steps.partition_point(|step| step.command == command)]
}

/// What a partly unknown path starts and ends with.
fn known_ends(path: &AbsPath) -> (&str, &str) {
    let mut known = path.as_str().split(UNKNOWN);
    (known.next().unwrap_or_default(), known.next_back().unwrap_or_default())
}
