//! The hosts that a call reaches, worked out when a policy asks.

use wasmtime::Result;
use wasmtime::component::Resource;

use super::runtime::denywins::policy::facts as wit;
use super::state::{Handed, State};
use crate::effects::connections::Connection;

impl State {
    fn of_connection<T: Handed>(
        &mut self,
        this: &Resource<wit::Connection>,
        question: impl FnOnce(&Connection) -> T,
    ) -> Result<T> {
        self.answer(|facts, context| facts.connections(&context.anchor.disk).get(this.rep() as usize).map(question))
    }
}

impl wit::HostConnection for State {
    fn host(&mut self, this: Resource<wit::Connection>) -> Result<Option<String>> {
        let host = self.of_connection(&this, |connection| connection.endpoint.host.clone())?;
        // A secret's value has been blanked out of it.
        Ok(host.filter(|host| !host.contains(crate::text::UNKNOWN)))
    }

    fn port(&mut self, this: Resource<wit::Connection>) -> Result<Option<u32>> {
        self.of_connection(&this, |connection| connection.endpoint.port.map(u32::from))
    }

    fn protocol(&mut self, this: Resource<wit::Connection>) -> Result<String> {
        self.of_connection(&this, |connection| connection.endpoint.protocol.clone())
    }

    fn is_loopback(&mut self, this: Resource<wit::Connection>) -> Result<bool> {
        self.of_connection(&this, |connection| connection.endpoint.is_loopback())
    }

    fn origin(&mut self, this: Resource<wit::Connection>) -> Result<String> {
        self.of_connection(&this, |connection| connection.origin.clone())
    }

    fn command(&mut self, this: Resource<wit::Connection>) -> Result<Option<Resource<wit::Command>>> {
        self.of_connection(&this, |connection| connection.command.map(|id| Resource::new_own(id as u32)))
    }

    fn drop(&mut self, _: Resource<wit::Connection>) -> Result<()> {
        Ok(())
    }
}
