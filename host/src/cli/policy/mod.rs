//! `denywins policy`: the commands of a policy's author.

mod inspect;
mod push;
mod test;
mod vet;

use anyhow::Result;

use super::{Shared, Status};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a policy's example cases through the sandbox
    Test(test::Args),
    /// Show a policy's manifest, settings, capabilities, imports and digest, and who vetted it
    Inspect(inspect::Args),
    /// Publish a policy and its statements to an OCI registry
    Push(push::Args),
    /// Run a policy's example cases, and sign a statement that you have vetted it
    Vet(vet::Args),
}

pub fn run(command: Command, shared: Shared) -> Result<Status> {
    match command {
        Command::Test(args) => test::run(args, shared),
        Command::Inspect(args) => inspect::run(args, shared),
        Command::Push(args) => push::run(args, shared),
        Command::Vet(args) => vet::run(args, shared),
    }
}
