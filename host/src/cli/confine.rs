//! `denywins confine`: the wrapper, and the trial of whether it would work.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::Status;
use super::terminal::{note, say};
use crate::client::Client;
use crate::protect::confine::wrapper;

/// What shells give for a command that they found and could not run.
const NOT_EXECUTED: i32 = 126;

#[derive(clap::Args)]
pub struct Args {
    /// Try a mount in this empty folder, and print why it fails
    #[arg(long, value_name = "FOLDER")]
    probe: Option<PathBuf>,
    client: Option<Client>,
    /// The session's folder of tickets
    folder: Option<PathBuf>,
    /// The shell, its script and its name
    #[arg(last = true)]
    shell: Vec<OsString>,
}

pub fn run(args: Args) -> Result<Status> {
    match (args.probe, args.client.zip(args.folder), args.shell.as_slice()) {
        (Some(folder), None, []) => {
            Ok(Status::finding_if(wrapper::probe(&folder).inspect_err(|why| say(format!("{why:#}"))).is_err()))
        }
        (None, Some((client, folder)), [shell, script, name]) => {
            note(wrapper::run(client, &folder, shell, script, name));
            std::process::exit(NOT_EXECUTED)
        }
        _ => bail!("`confine` is for a client's shell to run"),
    }
}
