//! Changes to the files of denywins itself, and to the definitions of agents.

use std::cell::LazyCell;
use std::fmt;

use denywins_sdk::{Access, ChosenBy, Command, Effect, Manner, PathSet, Place, ToolCall, UNKNOWN, Verdict};

use crate::LEAVE_IT;
use crate::clients::CLIENTS;
use crate::commands::is_given_our_binary;

/// The writes and deletes of a call, less the making of folders. There can be thousands, so whatever
/// they share is asked of the host once.
pub struct Changes {
    pub all: Vec<Access>,
    pub ours: LazyCell<PathSet>,
    temp: LazyCell<PathSet>,
}

impl Changes {
    pub fn of(call: &ToolCall) -> Self {
        let counts = |change: &Access| match (change.kind(), change.manner()) {
            (Effect::Checkout, _) | (_, Some(Manner::CreateFolder)) => false,
            // `git clean` spares what is committed, so it counts only for a file that it names.
            (Effect::Delete, Some(Manner::Discard)) => {
                let holds_it =
                    |git: Command| format!("{}/", git.works_in()).starts_with(&format!("{}/", change.path()));
                change.chosen_by() == ChosenBy::Name && !change.command().is_some_and(holds_it)
            }
            _ => true,
        };
        Self {
            all: call.changes().filter(counts).collect(),
            ours: LazyCell::new(|| PathSet::of(Place::Denywins)),
            temp: LazyCell::new(|| PathSet::of(Place::Temp)),
        }
    }

    /// No client of this session reads a file in the temp folder.
    pub fn is_scratch(&self, change: &Access) -> bool {
        self.temp.holds(change)
    }
}

pub fn judge(changes: &Changes) -> Verdict {
    Verdict::strictest(changes.all.iter().map(|change| judge_change(change, changes)))
}

/// The saved copies hold what was in other files, secrets too, under names that no rule covers.
pub fn judge_reads(call: &ToolCall) -> Verdict {
    let saved = PathSet::of(Place::Saved);
    let mut reads = call
        .possible_accesses()
        .filter(|access| access.kind() == Effect::Read && access.manner() != Some(Manner::List));
    match reads.find(|read| saved.touched_by(read).is_some_and(|hit| hit.certain)) {
        Some(read) => Verdict::deny(format!(
            "`{}` would read the copies that denywins has saved, which are closed to agents.",
            read.origin()
        ))
        .instead("Leave that folder out. `denywins undo --list` shows what is saved."),
        None => Verdict::Pass,
    }
}

/// Whether the change takes a folder away with all that it holds.
pub fn removes_folder(change: &Access) -> bool {
    change.kind() == Effect::Delete && change.is_tree()
}

fn judge_change(change: &Access, changes: &Changes) -> Verdict {
    let (ours, is_scratch) = (&*changes.ours, |change| changes.is_scratch(change));
    let mut paths = vec![change.path(), change.real_path()];
    paths.dedup();
    let spellings: Vec<_> = paths.iter().map(|path| path.to_ascii_lowercase()).collect();
    let refuse = |what: fmt::Arguments| {
        Verdict::deny(format!("{what} belongs to denywins, and no agent may change it (`{}`).", change.origin()))
            .instead(LEAVE_IT)
    };
    // A copy of the project carries its config along, which loosens nothing.
    let is_carried_along = || {
        let same_name = |source: String| source.rsplit('/').next() == paths[0].rsplit('/').next();
        change.manner() == Some(Manner::Copy)
            && !is_our_program(&spellings[0])
            && change.source().is_some_and(|source| ours.contains(&source) && same_name(source))
            && !change.exists()
    };
    if paths.iter().any(|path| ours.contains(path))
        || spellings.iter().any(|path| would_be_ours(path)) && !is_scratch(change) && !is_carried_along()
    {
        return refuse(format_args!("{}", change.shown()));
    }
    let is_partly_known = paths[0].contains(UNKNOWN);
    if is_partly_known && change.command().is_some_and(|command| is_given_our_binary(&command)) {
        return refuse(format_args!("The binary"));
    }
    // A partly unknown path may stand for a long list of files, with one of ours among them.
    if (removes_folder(change) || is_partly_known && !change.is_tree())
        && let Some(hit) = ours.touched_by(change).filter(|hit| hit.certain)
    {
        return refuse(format_args!("{}", hit.shown));
    }
    if change.source().is_some_and(|source| is_our_program(&source) && ours.contains(&source)) {
        return Verdict::ask("Under another name, denywins could be run to loosen the guards.").instead(LEAVE_IT);
    }
    let defines_agent = |path: &String| {
        path.contains("/agent")
            && CLIENTS
                .iter()
                .flat_map(|client| client.agent_folders)
                .any(|folder| format!("{path}/").contains(&format!("/{folder}/")))
    };
    if spellings.iter().any(defines_agent) && !is_scratch(change) {
        return Verdict::ask(format!("{} defines an agent, and rules go by who an agent is.", change.shown()))
            .instead(LEAVE_IT);
    }
    Verdict::Pass
}

/// A config that a later session would load, or a program that could be found before the real one.
fn would_be_ours(path: &str) -> bool {
    let mut names = path.rsplit('/');
    matches!(names.next(), Some("denywins.toml" | "denywins.lock"))
        || is_our_program(path) && matches!(names.next(), Some("bin" | ".bin" | "sbin" | "shims"))
}

fn is_our_program(path: &str) -> bool {
    matches!(path.rsplit('/').next(), Some("denywins" | "denywins.exe" | "denywins.cmd" | "denywins.bat"))
}
