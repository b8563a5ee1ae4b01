//! Runs a granted command for a policy, which chooses neither its text nor any argument but the call's own files.

use wasmtime::component::Resource;
use wasmtime::{Result, format_err};

use super::limits::{CALL_COST, DISK_COST};
use super::runtime::denywins::policy::facts::{Access, Command};
use super::runtime::denywins::policy::host as wit;
use super::state::{RunOutcome, State, unknown_handle};
use crate::paths::{AbsPath, FileKind};
use crate::text;

/// What a granted command is run for.
#[derive(Default)]
pub struct Errand {
    /// A place in the worktree where it is to run. By default, the agent's.
    pub near: Option<AbsPath>,
    /// Its arguments. They lie in the project, and their paths have no symlinks.
    pub files: Vec<AbsPath>,
}

type Ran = Result<Resource<wit::Outcome>, String>;

impl State {
    pub(super) fn run_granted(&mut self, name: String, errand: &Errand) -> Result<Ran> {
        let (_, context) = self.enter()?;
        self.limits.charge(DISK_COST + name.len() as u64)?;
        if !context.grants.run.contains_key(&name) {
            return Ok(Err(format!("no command named `{}` is granted", text::line(&name, 100))));
        }
        if let Some(index) = self.outcomes.iter().position(|(ran, _)| *ran == name) {
            return Ok(Ok(Resource::new_own(index as u32)));
        }
        Ok(context.machine.run(&name, &context, errand).map(|outcome| {
            self.outcomes.push((name, outcome));
            Resource::new_own(self.outcomes.len() as u32 - 1)
        }))
    }

    pub(super) fn run_on_files(&mut self, name: String, accesses: &[Resource<Access>]) -> Result<Option<Ran>> {
        let (facts, context) = self.enter()?;
        self.limits.charge(accesses.len() as u64 * CALL_COST)?;
        let (anchor, mut files) = (&context.anchor, Vec::new());
        for access in accesses {
            let real = &facts.access(access.rep() as usize).ok_or_else(unknown_handle)?.target.real;
            let is_there = || anchor.disk.kind(real) == Some(FileKind::File) || context.machine.pretends(&context);
            files.extend((real.is_known() && anchor.relative(real).is_some() && is_there()).then(|| real.clone()));
        }
        files.sort();
        files.dedup();
        let Some(near) = files.first().cloned() else { return Ok(None) };
        self.run_granted(name, &Errand { near: Some(near), files }).map(Some)
    }

    pub(super) fn run_for_command(&mut self, name: String, command: &Resource<Command>) -> Result<Ran> {
        let (facts, _) = self.enter()?;
        let folder = &facts.effects.commands.get(command.rep() as usize).ok_or_else(unknown_handle)?.works_in;
        self.run_granted(name, &Errand { near: folder.is_known().then(|| folder.clone()), files: Vec::new() })
    }

    fn outcome(&mut self, handle: &Resource<wit::Outcome>) -> Result<&RunOutcome> {
        self.limits.charge(10 * CALL_COST)?;
        let (_, outcome) =
            self.outcomes.get(handle.rep() as usize).ok_or_else(|| format_err!("it used an unknown outcome"))?;
        Ok(outcome)
    }
}

impl wit::HostOutcome for State {
    fn passed(&mut self, this: Resource<wit::Outcome>) -> Result<bool> {
        Ok(self.outcome(&this)?.passed)
    }

    fn timed_out(&mut self, this: Resource<wit::Outcome>) -> Result<bool> {
        Ok(self.outcome(&this)?.timed_out)
    }

    fn command(&mut self, this: Resource<wit::Outcome>) -> Result<String> {
        Ok(self.outcome(&this)?.command.clone())
    }

    fn output(&mut self, this: Resource<wit::Outcome>) -> Result<String> {
        Ok(self.outcome(&this)?.output.clone())
    }

    fn drop(&mut self, _: Resource<wit::Outcome>) -> Result<()> {
        Ok(())
    }
}
