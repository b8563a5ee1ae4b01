//! Confines or watches a call's unseen programs on a policy's behalf.

use std::rc::Rc;
use std::time::Instant;

use wasmtime::component::Resource;
use wasmtime::{Result, ensure};

use super::answer;
use super::limits::DISK_COST;
use super::runtime::denywins::policy::facts::PathSet;
use super::state::{Context, Facts, State, unknown_handle};
use crate::effects::{Access, AccessKind, CommandId, Effects, Manner};
use crate::event::EventKind;
use crate::paths::{self, AbsPath, Anchor};
use crate::protect::confine::{self, Region};
use crate::protect::{Guarded, Restraint};

/// Each costs a walk of the disk.
const MAX_RESTRAINTS: usize = 4;

impl State {
    /// See `confine` in the WIT.
    pub(super) fn restrain(
        &mut self,
        paths: &Resource<PathSet>,
        instead: &str,
        wants_confinement: bool,
    ) -> Result<Result<bool, String>> {
        let (facts, context) = self.enter()?;
        self.limits.charge(DISK_COST + instead.len() as u64)?;
        ensure!(
            self.restraints.len() < MAX_RESTRAINTS,
            "it confines or watches more than {MAX_RESTRAINTS} sets of paths"
        );
        let weighed = self.path_sets.get(paths.rep() as usize).ok_or_else(unknown_handle)?;
        if !facts.event.is(EventKind::BeforeTool) {
            return Ok(Ok(false));
        }
        let (anchor, started) = (&context.anchor, Instant::now());
        let patterns = [weighed.typed.as_slice(), &self.excepted.typed_exclusions].concat();
        let guarded = Guarded { roots: roots_at_work(&facts, anchor), patterns };
        let (instead, regions) = (facts.masked(answer::instead(instead)), Vec::new());
        let mut restraint = Restraint { guarded, instead, regions, is_bypassed: false, obstacle: None };
        let mut answer = Ok(false);
        if wants_confinement && context.may_confine && context.machine.can_confine() {
            let others = anchor.counterparts().filter(|root| !restraint.guarded.roots.contains(root));
            let roots = restraint.guarded.roots.iter().cloned().chain(others).collect();
            let (regions, is_whole) = confine::regions(&Guarded { roots, ..restraint.guarded.clone() }, &anchor.disk);
            let is_excepted = |id| self.excepted.hides_command(id);
            match Misfits::of(&facts, &context, &weighed.set, &regions, &is_excepted) {
                _ if regions.is_empty() => {}
                Some(Misfits { first, has_bystanders }) => {
                    let shown = facts.masked(facts.effects.commands[first].shown());
                    restraint.obstacle =
                        Some(format!("`{}` would not work if confined", facts.effects.commands[first].deed()));
                    answer = if has_bystanders { Err(shown) } else { Ok(false) };
                }
                None => {
                    let is_served = |id: &CommandId| facts.effects.commands[*id].works_through_a_server();
                    restraint.is_bypassed = facts.unseen(&anchor.disk).iter().any(is_served);
                    answer = Ok(is_whole && !restraint.is_bypassed);
                    restraint.regions = regions;
                }
            }
        }
        // That work has limits of its own, so that a large tree or a slow disk fails no policy.
        self.limits.excuse(started.elapsed());
        self.restraints.push(Rc::new(restraint));
        Ok(answer)
    }
}

/// The project, and its counterparts in the worktrees where the call works.
fn roots_at_work(facts: &Facts, anchor: &Anchor) -> Vec<AbsPath> {
    let mut folders: Vec<_> =
        facts.effects.commands.iter().map(|command| &command.works_in).chain([&facts.folder]).collect();
    folders.sort();
    folders.dedup();
    let mut roots: Vec<_> = folders.into_iter().filter_map(|folder| anchor.counterpart_at(folder)).collect();
    roots.sort();
    roots.dedup();
    roots.push(anchor.folder.clone());
    roots
}

/// The commands of a call that would fail, or end half done, if it were confined.
struct Misfits {
    first: CommandId,
    /// An unseen program runs beside them, rather than by way of them, and so could have a call of its own.
    has_bystanders: bool,
}

impl Misfits {
    fn of(
        facts: &Facts,
        Context { anchor, .. }: &Context,
        set: &paths::PathSet,
        regions: &[Region],
        is_excepted: &dyn Fn(CommandId) -> bool,
    ) -> Option<Self> {
        let (Effects { commands, .. }, disk) = (&facts.effects, &anchor.disk);
        let unseen = facts.unseen(disk);
        let is_in_project =
            |path: &AbsPath| !path.is_known() || anchor.tops().any(|top| path.is_within(top, disk.style));
        let would_fail = |access: &&Access| {
            let (real, exists) = (&access.target.real, || disk.kind(&access.target.real).is_some());
            match access.kind {
                AccessKind::Read => false,
                AccessKind::Checkout => is_in_project(real),
                _ if !real.is_known() => access.command.is_some_and(|id| commands[id].program == "git"),
                AccessKind::Delete if !exists() => false,
                _ if access.manner == Some(Manner::CreateFolder) && exists() => false,
                kind => {
                    regions.iter().any(|region| region.refuses(real, kind == AccessKind::Delete))
                        || access.target.tree && set.touched_by(&access.target).is_some_and(|hit| hit.certain)
                }
            }
        };
        let is_root = confine::is_root();
        let is_misfit = |id: &CommandId| {
            let command = &commands[*id];
            command.remote.is_none()
                && (command.needs_freedom(is_root)
                    || is_excepted(*id) && unseen.binary_search(id).is_ok()
                    || command.may_move_checkout(disk) && is_in_project(&disk.real(&command.works_in)))
        };
        let failing = facts.effects.possible_accesses().filter(would_fail).filter_map(|access| access.command);
        let misfits: Vec<_> = failing.chain((0..commands.len()).filter(is_misfit)).collect();

        // What a script runs cannot be parted from the command that runs the script.
        let upwards = |id: CommandId| std::iter::successors(Some(id), |id| commands[*id].parent);
        let in_the_call = |id: CommandId| upwards(id).find(|id| commands[*id].script.is_none()).unwrap_or(id);
        let (mut is_misfit, mut leads_to_one) = (vec![false; commands.len()], vec![false; commands.len()]);
        for id in misfits.iter().map(|id| in_the_call(*id)) {
            is_misfit[id] = true;
            upwards(id).for_each(|above| leads_to_one[above] = true);
        }
        let stands_by = |id: &CommandId| !leads_to_one[*id] && !upwards(*id).any(|above| is_misfit[above]);
        Some(Self { first: is_misfit.iter().position(|is| *is)?, has_bystanders: unseen.iter().any(stands_by) })
    }
}
