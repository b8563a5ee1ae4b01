//! The `host` interface: notices, saving, masking and restraining, and advising, reading and running as far as they are granted.

use std::sync::Arc;

use wasmtime::Result;
use wasmtime::component::Resource;

use super::limits::{CALL_COST, DISK_COST, bytes_to_follow};
use super::runtime::denywins::policy::facts::{Access, Command, Loss, PathSet};
use super::runtime::denywins::policy::host as wit;
use super::state::{State, unknown_handle};
use super::{Errand, answer, interest};
use crate::paths::Disk;
use crate::text_list::TextList;
use crate::{storage, text};

const MAX_READ_BYTES: u64 = 8 << 20;
const MAX_NOTICES: usize = 4;

impl wit::Host for State {
    fn notify(&mut self, notice: String) -> Result<()> {
        self.limits.charge(CALL_COST + notice.len() as u64)?;
        // The last is always kept: a policy that fails may leave its cause in it.
        self.notices.truncate(MAX_NOTICES - 1);
        self.notices.push(answer::notice(&notice));
        Ok(())
    }

    fn advise(&mut self, advice: String) -> Result<()> {
        self.limits.charge(CALL_COST + advice.len() as u64)?;
        answer::add_advice(&mut self.advice, &advice);
        Ok(())
    }

    fn narrow(&mut self, effects: Vec<String>) -> Result<()> {
        self.charge_for_patterns(&effects)?;
        // A list that we do not understand is ignored. That only costs time, while following it could lose a
        // verdict.
        self.narrowed =
            Some(TextList::from_iter(effects)).filter(|effects| interest::check(effects).is_ok()).map(Arc::new);
        Ok(())
    }

    fn save(&mut self, loss: Resource<Loss>) -> Result<()> {
        self.limits.charge(CALL_COST)?;
        self.losses.get_mut(loss.rep() as usize).ok_or_else(unknown_handle)?.1 = true;
        Ok(())
    }

    fn mask(&mut self, open: Resource<PathSet>) -> Result<()> {
        self.mask_all_but(&open)
    }

    fn confine(&mut self, paths: Resource<PathSet>, instead: String) -> Result<Result<bool, String>> {
        self.restrain(&paths, &instead, true)
    }

    fn watch(&mut self, paths: Resource<PathSet>, instead: String) -> Result<()> {
        self.restrain(&paths, &instead, false).map(drop)
    }

    fn read_file(&mut self, path: String) -> Result<Result<Option<String>, String>> {
        let (facts, context) = self.enter()?;
        self.limits.charge(DISK_COST + path.len() as u64 * 500)?;
        self.limits.allocate(bytes_to_follow(&path))?;
        let anchor = &context.anchor;
        let may_read = self.may_read(&context)?;
        let real = anchor.disk.real(&anchor.locate(&path));
        if !may_read(&real) {
            return Ok(Err(format!("reading {} is not granted", text::line(&path, 200))));
        }
        Ok(match Disk::read(&real, MAX_READ_BYTES) {
            Ok(bytes) => {
                self.limits.charge(bytes.len() as u64)?;
                Ok(Some(facts.masked(String::from_utf8_lossy(&bytes).into_owned())))
            }
            Err(error) if storage::is_absent(&error) => Ok(None),
            Err(error) => Err(format!("cannot read {}: {error}", text::line(&path, 200))),
        })
    }

    fn granted_commands(&mut self) -> Result<Vec<String>> {
        self.answer(|_, context| Some(context.grants.run.keys().cloned().collect()))
    }

    fn run(&mut self, name: String) -> Result<Result<Resource<wit::Outcome>, String>> {
        self.run_granted(name, &Errand::default())
    }

    fn run_on(
        &mut self,
        name: String,
        files: Vec<Resource<Access>>,
    ) -> Result<Result<Option<Resource<wit::Outcome>>, String>> {
        Ok(self.run_on_files(name, &files)?.transpose())
    }

    fn run_for(&mut self, name: String, command: Resource<Command>) -> Result<Result<Resource<wit::Outcome>, String>> {
        self.run_for_command(name, &command)
    }

    fn unchanged_since_pass(&mut self, name: String) -> Result<bool> {
        self.limits.charge(DISK_COST + name.len() as u64)?;
        self.answer(|_, context| {
            Some(context.grants.run.contains_key(&name) && context.machine.unchanged_since_pass(&name, context))
        })
    }
}
