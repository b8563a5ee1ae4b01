//! `denywins policy`: the commands of whoever writes a policy or a baseline.

mod build;
mod inspect;
mod new;
mod push;
mod subject;
mod test;
mod vet;

use anyhow::Result;

use super::{Shared, Status};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a working policy in a new folder
    New(new::Args),
    /// Build a policy's folder into NAME.wasm
    Build(build::Args),
    /// Run a policy's example cases, or a baseline's tests, through the sandbox
    Test(test::Args),
    /// Show a policy's manifest and settings, or a baseline's rules, with the digest and who vetted it
    Inspect(inspect::Args),
    /// Publish a policy or a baseline and its statements to an OCI registry
    Push(push::Args),
    /// Run the cases of a policy or a baseline, and sign a statement that you have vetted it
    Vet(vet::Args),
}

pub fn run(command: Command, shared: Shared) -> Result<Status> {
    match command {
        Command::New(args) => new::run(args, shared),
        Command::Build(args) => build::run(args, shared),
        Command::Test(args) => test::run(args, shared),
        Command::Inspect(args) => inspect::run(args, shared),
        Command::Push(args) => push::run(args, shared),
        Command::Vet(args) => vet::run(args, shared),
    }
}
