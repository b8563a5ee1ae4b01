//! What git knows, read when a policy asks.

use wasmtime::Result;
use wasmtime::component::Resource;

use super::limits::{DISK_COST, bytes_to_follow};
use super::runtime::denywins::policy::facts as wit;
use super::state::{Handed, State, unknown_handle};
use crate::effects::CommandId;
use crate::paths::{AbsPath, Head, Repository};
use crate::text::UNKNOWN;

impl State {
    /// The checkout that holds `folder`, as the commands before `command` leave it.
    pub(super) fn repository_at(
        &mut self,
        folder: &AbsPath,
        command: CommandId,
    ) -> Result<Option<Resource<wit::Repository>>> {
        let (facts, context) = self.enter()?;
        self.limits.charge(DISK_COST + facts.effects.head_moves.len() as u64)?;
        let Some(checkout) = facts.effects.checkout_at(&context.anchor.disk, folder, command) else { return Ok(None) };
        if self.checkouts.last() != Some(&checkout) {
            self.limits.allocate(bytes_to_follow(checkout.0.as_str()))?;
            self.checkouts.push(checkout);
        }
        Ok(Some(Resource::new_own(self.checkouts.len() as u32 - 1)))
    }

    fn about<T: Handed>(
        &mut self,
        this: &Resource<wit::Repository>,
        question: impl FnOnce(&AbsPath, &Head) -> T,
    ) -> Result<T> {
        let (top, head) = self.checkouts.get(this.rep() as usize).ok_or_else(unknown_handle)?;
        let answer = question(top, head);
        self.answer(|_, _| Some(answer))
    }
}

impl wit::HostRepository for State {
    fn top(&mut self, this: Resource<wit::Repository>) -> Result<String> {
        self.about(&this, |top, _| top.as_str().to_owned())
    }

    fn branch(&mut self, this: Resource<wit::Repository>) -> Result<Option<String>> {
        self.about(&this, |_, head| match head {
            Head::Branch(name) => Some(name.clone()),
            Head::Detached => None,
            Head::Unknown => Some(UNKNOWN.into()),
        })
    }

    fn remotes(&mut self, this: Resource<wit::Repository>) -> Result<Vec<(String, String)>> {
        let (_, context) = self.enter()?;
        self.limits.charge(10 * DISK_COST)?;
        self.about(&this, |top, _| {
            Repository::at(&context.anchor.disk, top)
                .map(|found| found.remotes(&context.anchor.disk))
                .unwrap_or_default()
        })
    }

    fn drop(&mut self, _: Resource<wit::Repository>) -> Result<()> {
        Ok(())
    }
}
