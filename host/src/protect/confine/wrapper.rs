//! `denywins confine`: finds a command's ticket, enters what that asks for, and becomes the command's shell.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

#[cfg(target_os = "linux")]
use super::namespace::enter;
use super::tickets::{State, Stub, Tickets};
use super::{Mounts, Region, Session};
use crate::client::Client;
use crate::paths::AbsPath;
use crate::protect::key_for;

/// Starts what is printed in place of a command's output.
pub(super) const NOT_RUN: &str = "denywins: this command was not run:";
/// These stand around a cause that would stop the next command too.
const LASTING: (&str, &str) = ("it cannot be confined, because ", ". Commands are watched instead from now on");

/// What the wrapper said in place of running a command.
pub struct Refusal {
    pub lasting_cause: Option<String>,
}

impl Refusal {
    pub fn shown_in(output: &str) -> Option<Self> {
        let (_, said) = output.lines().find_map(|line| line.split_once(NOT_RUN))?;
        let cause = said.split_once(LASTING.0).and_then(|(_, rest)| rest.split_once(LASTING.1));
        Some(Self { lasting_cause: cause.map(|(cause, _)| cause.to_owned()) })
    }
}

/// `folder` is the session's. It returns only to say why the command was not run.
pub fn run(client: Client, folder: &Path, shell: &OsStr, script: &OsStr, name: &OsStr) -> String {
    let error = take_ticket(client, folder, &script.to_string_lossy()).err().unwrap_or_else(|| {
        let mut command = std::process::Command::new(shell);
        command.arg("-c").args([script, name]);
        #[cfg(unix)]
        return anyhow!(std::os::unix::process::CommandExt::exec(&mut command)).context("its shell cannot start");
        #[cfg(not(unix))]
        anyhow!("confinement needs Linux")
    });
    format!("{NOT_RUN} {}. Repeat the command.", crate::text::line(&format!("{error:#}"), 1000))
}

/// A ticket that causes an error is discarded, so that nothing keeps a person's own commands from running.
fn take_ticket(client: Client, folder: &Path, script: &str) -> Result<()> {
    let shell = client.shell().context("this client's commands cannot be confined")?;
    let handle = File::open(folder).context("its ticket is missing")?;
    let writable = by_handle(&handle).filter(|path| path.exists()).unwrap_or_else(|| folder.to_owned());
    let (session, mut tickets) = (Session::at(client, writable.clone()), Tickets::open(&writable)?);
    if tickets.is_signalled() && !tickets.stubs.iter().any(|stub| stub.state.is_pending()) {
        _ = tickets.signal();
        return Err(anyhow!("its ticket is missing"));
    }
    tickets.drop_stale(shell);
    let command = shell.command_in(script);
    let key = command.as_ref().map(key_for);
    let matching = tickets.stubs.iter().filter(|stub| Some(&stub.text) == key.as_ref() && stub.state != State::Taken);
    // An older one with the same text is that of a call which never ran.
    let (chosen, state): (Vec<Stub>, _) = match matching.min_by_key(|stub| tickets.age(stub)).cloned() {
        Some(free @ Stub { state: State::Free, .. }) => {
            tickets.discard(&[free]);
            return Ok(());
        }
        Some(own) => (vec![own], State::Taken),
        // Another hook has rewritten the command, so it may be that of any call which is about to start.
        None => (tickets.stubs.iter().filter(|stub| stub.state.is_pending()).cloned().collect(), State::Guessed),
    };
    if chosen.is_empty() {
        return Ok(());
    } else if command.is_none() {
        session.lapse(&format!("{client} now starts commands in a way that this denywins does not know"));
    }
    let confined = mounts_of(&tickets, &chosen).context("its ticket is damaged").and_then(|mounts| {
        enter(&mounts, folder)
            .inspect_err(|error| session.lapse(&format!("{error:#}")))
            .map_err(|error| anyhow!("{}{error:#}{}", LASTING.0, LASTING.1))?;
        chosen.iter().try_for_each(|stub| tickets.mark(stub, state)).context("its ticket cannot be taken")
    });
    confined.inspect_err(|_| tickets.discard(&chosen))
}

fn mounts_of(tickets: &Tickets, stubs: &[Stub]) -> Result<Mounts> {
    let mut all = Mounts::default();
    for stub in stubs {
        let Mounts { regions, indexes } = tickets.read(stub)?.mounts;
        ensure!(!regions.is_empty(), "it names no path");
        all.regions.extend(regions);
        all.indexes.extend(indexes);
    }
    // A mount copies those below it. With the outermost first, no policy can multiply them until the kernel refuses.
    all.regions.sort();
    all.regions.dedup();
    Ok(all)
}

/// Shows in an empty folder that a mount can be made here, and that it holds.
pub fn probe(folder: &Path) -> Result<()> {
    let top = AbsPath::from_os(&folder.canonicalize()?).context("the temp folder's name is not Unicode")?;
    let [scratch, guarded, git] = ["scratch", "guarded", "git"].map(|name| top.child(name));
    [&scratch, &guarded, &git].iter().try_for_each(fs::create_dir)?;
    File::create(git.child("index"))?;
    let mounts = Mounts { regions: vec![Region::whole(guarded.clone())], indexes: [git.child("index")].into() };
    enter(&mounts, scratch.as_ref())?;
    ensure!(File::create(guarded.child("file")).is_err(), "a read-only mount does not hold on this system");
    Ok(())
}

/// A path that still leads to a folder after mounts have covered it.
#[cfg_attr(not(unix), allow(unused_variables))]
fn by_handle(folder: &File) -> Option<PathBuf> {
    #[cfg(unix)]
    return Some(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(folder)).into());
    #[cfg(not(unix))]
    None
}

#[cfg(not(target_os = "linux"))]
fn enter(_: &Mounts, _: &Path) -> Result<()> {
    Err(anyhow!("confinement needs Linux"))
}
