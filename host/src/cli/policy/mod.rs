//! `denywins policy`: the commands of a policy's author.

mod test;

use anyhow::Result;

use super::{Shared, Status};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a policy's example cases through the sandbox
    Test(test::Args),
}

pub fn run(command: Command, shared: Shared) -> Result<Status> {
    match command {
        Command::Test(args) => test::run(args, shared),
    }
}
