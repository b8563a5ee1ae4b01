//! The commits that go with a dropped stash, or a branch that is deleted or moved.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::checkout::Checkout;
use super::earlier::steps_before;
use super::{Commits, Loss, Stakes};
use crate::effects::{CommandId, Effects, GitDeed, GitStep};
use crate::paths::{AbsPath, Head};
use crate::text::UNKNOWN;

pub(super) fn dropped_by(stakes: &Stakes, effects: &Effects, step: &GitStep, loss: &mut Loss) {
    let found = match &step.deed {
        GitDeed::Moves { reference, to } => {
            loss.commits.extend(if_a_switch_fails(stakes, effects, step, reference));
            with_checkout(stakes, step, |checkout| of_branch(stakes, effects, checkout, step, reference, to.as_deref()))
        }
        GitDeed::DropsStash(which) => {
            // Earlier commands shift the numbers, so any stash may be meant.
            let shifts = |other: &GitStep| {
                matches!(other.deed, GitDeed::Stashes(_) | GitDeed::DropsStash(_) | GitDeed::Unstashes { drops: true })
            };
            let which = which.as_deref().filter(|_| !steps_before(effects, step).any(shifts));
            let number = which.and_then(|name| name.trim_start_matches("stash@{").trim_end_matches('}').parse().ok());
            with_checkout(stakes, step, |checkout| of_stashes(stakes, checkout, number))
        }
        _ => return,
    };
    add(found, loss);
}

/// If the switch fails in `git switch topic; git reset --hard HEAD~1`, `HEAD` is still the branch that it is now.
fn if_a_switch_fails(stakes: &Stakes, effects: &Effects, step: &GitStep, reference: &str) -> Vec<Commits> {
    if effects.head_moves.first().is_none_or(|first| first.command >= step.command) {
        return Vec::new();
    }
    let resets = effects.commands[step.command].subcommand() == Some("reset");
    let of_moved = |checkout: &Checkout| match checkout.repository.head() {
        Head::Branch(name) if resets => of_branch(stakes, effects, checkout, step, &format!("refs/heads/{name}"), None),
        _ => of_branch(stakes, effects, checkout, step, reference, None),
    };
    let found = with_checkout(stakes, step, of_moved).unwrap_or_default();
    found.into_iter().map(|commits| Commits { is_spare: true, ..commits }).collect()
}

/// After `git reset HEAD~1`, that commit's work is only in the files, some of which `command` destroys.
pub(super) fn uncommitted_before(
    stakes: &Stakes,
    effects: &Effects,
    command: CommandId,
    real: &AbsPath,
    loss: &mut Loss,
) {
    let here =
        effects.git_steps_before(command).iter().rev().filter(|step| real.is_within(&step.top, stakes.disk.style));
    let since_commit = here.take_while(|step| !matches!(step.deed, GitDeed::Commits { .. }));
    let Some(step) = since_commit.filter(|step| matches!(step.deed, GitDeed::Uncommits { .. })).last() else { return };
    let GitDeed::Uncommits { reference, to } = &step.deed else { return };
    let find =
        || with_checkout(stakes, step, |checkout| of_branch(stakes, effects, checkout, step, reference, Some(to)));
    add(stakes.uncommitted.borrow_mut().entry(step.command).or_insert_with(find).clone(), loss);
}

/// After `git stash pop`, a stash's work is only in the files, which `step` resets.
pub(super) fn popped_before(stakes: &Stakes, effects: &Effects, step: &GitStep, loss: &mut Loss) {
    let mut own_stashes = 0_usize;
    let pops_an_old_one = steps_before(effects, step).any(|other| {
        let (before, pops) = (own_stashes, matches!(other.deed, GitDeed::Unstashes { drops: true }));
        own_stashes =
            (before + usize::from(matches!(other.deed, GitDeed::Stashes(_)))).saturating_sub(usize::from(pops));
        pops && before == 0
    });
    if pops_an_old_one {
        add(with_checkout(stakes, step, |checkout| of_stashes(stakes, checkout, None)), loss);
    }
}

pub(super) type Found = Result<Vec<Commits>, String>;

fn add(found: Found, loss: &mut Loss) {
    match found {
        Ok(commits) => loss.commits.extend(commits),
        Err(why) => loss.obstruct(why),
    }
}

fn with_checkout(stakes: &Stakes, step: &GitStep, find: impl FnOnce(&Checkout) -> Found) -> Found {
    stakes.checkout_at(&step.top).map_or(Ok(Vec::new()), |checkout| find(&checkout))
}

/// The commit of each branch, tag and remote branch.
fn references<'c>(stakes: &Stakes, checkout: &'c Checkout) -> Result<&'c BTreeMap<String, String>, String> {
    let read = || {
        let format = "--format=%(refname) %(objectname) %(symref)";
        let listed = checkout.git(stakes, &["for-each-ref", format, "refs/heads", "refs/tags", "refs/remotes"], "");
        // A symbolic name holds nothing by itself, and has its target after the last space.
        let pair = |line: &str| line.strip_suffix(' ')?.split_once(' ').map(|(name, id)| (name.into(), id.into()));
        Ok(listed.map_err(|error| error.to_string())?.lines().filter_map(pair).collect())
    };
    checkout.references.get_or_init(read).as_ref().map_err(String::clone)
}

fn of_branch(
    stakes: &Stakes,
    effects: &Effects,
    checkout: &Checkout,
    step: &GitStep,
    reference: &str,
    to: Option<&str>,
) -> Found {
    if reference.contains([UNKNOWN, '*']) {
        return Err("the branch is only known at run time".to_owned());
    }
    let references = references(stakes, checkout)?;
    let tip = match reference.strip_prefix("refs/heads/") {
        Some(name) if !name.starts_with(['@', '-']) => references.get(reference).cloned(),
        name => checkout.resolve(stakes, name.unwrap_or("HEAD~0")),
    };
    let Some(tip) = tip else { return Ok(Vec::new()) };
    let moves_of = |name: &str| {
        let moves = |other: &&GitStep| match &other.deed {
            GitDeed::Moves { reference, .. } | GitDeed::Uncommits { reference, .. } => reference == name,
            _ => false,
        };
        effects.git_steps.iter().filter(moves).count()
    };
    let staying =
        references.iter().filter(|(name, _)| *name != reference && moves_of(name) == 0).map(|(_, id)| id.clone());
    // The new place holds commits only while no further step moves the branch on.
    let to = to.filter(|_| moves_of(reference) == 1);
    let bases = staying.chain(to.and_then(|to| checkout.resolve(stakes, to))).collect();
    let (top, reference) = (checkout.repository.top.clone(), reference.to_owned());
    let mut commits = Commits { top, reference, tip, message: String::new(), bases, is_spare: false };
    let has_own = |range: &str| {
        let own = checkout.git(stakes, &["rev-list", "--max-count=1", "--stdin"], range);
        own.map(|own| !own.is_empty()).map_err(|error| error.to_string())
    };
    if !has_own(&commits.range())? {
        return Ok(Vec::new());
    }
    let holders = steps_before(effects, step).filter(|other| other.always_precedes(step));
    let held = holders
        .filter_map(|other| if let GitDeed::Holds(held) = &other.deed { checkout.resolve(stakes, held) } else { None });
    let held: String = held.map(|id| format!("^{id}\n")).collect();
    commits.is_spare = !held.is_empty() && !has_own(&(commits.range() + &held))?;
    Ok(vec![commits])
}

/// The stash with this number, or else all of them, the oldest first.
fn of_stashes(stakes: &Stakes, checkout: &Checkout, number: Option<usize>) -> Found {
    let bases: Rc<[_]> = references(stakes, checkout)?.values().cloned().collect();
    if checkout.resolve(stakes, Commits::STASH).is_none() {
        return Ok(Vec::new());
    }
    let arguments = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", Commits::STASH, "--"];
    let listed = checkout.git(stakes, &arguments, "").map_err(|error| error.to_string())?;
    let stashes: Vec<_> = listed.lines().filter_map(|line| line.split_once(' ')).enumerate().collect();
    let wanted = stashes.into_iter().rev().filter(|(index, _)| number.is_none_or(|number| number == *index));
    let stash = |(_, (tip, message)): (_, (&str, &str))| Commits {
        top: checkout.repository.top.clone(),
        reference: Commits::STASH.to_owned(),
        tip: tip.to_owned(),
        message: message.to_owned(),
        bases: bases.clone(),
        is_spare: false,
    };
    Ok(wanted.map(stash).collect())
}
