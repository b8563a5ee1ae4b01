//! Tells the wrapper what one command may do. The client gives a shell no sign of its call or agent, so a ticket is
//! found by the command's text.
//!
//! A ticket is a file named `AGENT.CALL.TEXT.STATE`, where the first three are digests. It is good for one shell.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Mounts;
use crate::client::Shell;
use crate::paths::Disk;
use crate::protect::key_for;
use crate::storage;

/// Exists while a ticket is waiting for a confined command. Without it, no shell starts the wrapper.
pub(super) const PENDING: &str = "pending";
/// A call may wait so long for the user's consent.
const KEPT: Duration = Duration::from_secs(24 * 3600);
/// The shell of a background call can start after the client has reported on that call.
const GRACE: Duration = Duration::from_secs(10);
/// More agents than this do not run one text at once.
const MAX_SPACES: usize = 100;

#[derive(Default, Serialize, Deserialize)]
pub struct Ticket {
    pub mounts: Mounts,
    pub transcript: Option<Transcript>,
}

/// Where to learn that a call was refused. No hook is told when the user refuses one.
#[derive(Serialize, Deserialize)]
pub struct Transcript {
    file: PathBuf,
    /// Its length before the call.
    offset: u64,
    call_id: String,
}

/// What became of a call's ticket.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Receipt {
    Confined,
    /// No shell took it.
    Untaken,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum State {
    Free,
    Waiting,
    /// It was applied to a command that no ticket names, and may yet be wanted for its own.
    Guessed,
    Taken,
}

/// A ticket's name.
#[derive(Clone, Debug)]
pub(super) struct Stub {
    agent: String,
    call: String,
    pub text: String,
    pub state: State,
}

/// The tickets of one session, with other processes held off.
pub(super) struct Tickets {
    pub folder: PathBuf,
    pub stubs: Vec<Stub>,
    _turn: File,
}

impl Transcript {
    pub fn from_now(file: PathBuf, call_id: String) -> Self {
        Self { offset: file.metadata().map_or(0, |found| found.len()), file, call_id }
    }

    fn tells_of_failure(&self, shell: &dyn Shell) -> io::Result<bool> {
        let mut file = Disk::open(&self.file)?;
        file.seek(SeekFrom::Start(self.offset))?;
        Ok(BufReader::new(file).lines().map_while(Result::ok).any(|line| shell.tells_of_failure(&line, &self.call_id)))
    }
}

impl State {
    const ALL: [Self; 4] = [Self::Free, Self::Waiting, Self::Guessed, Self::Taken];

    fn name(self) -> &'static str {
        match self {
            Self::Free => "free",
            Self::Waiting => "waiting",
            Self::Guessed => "guessed",
            Self::Taken => "taken",
        }
    }

    pub fn is_pending(self) -> bool {
        matches!(self, Self::Waiting | Self::Guessed)
    }
}

impl Stub {
    fn parse(name: &str) -> Option<Self> {
        let [agent, call, text, state] = Vec::from_iter(name.split('.').map(str::to_owned)).try_into().ok()?;
        Some(Self { agent, call, text, state: State::ALL.into_iter().find(|known| known.name() == state)? })
    }

    fn name(&self) -> String {
        [&self.agent, &self.call, &self.text, self.state.name()].join(".")
    }
}

impl Tickets {
    pub fn open(folder: &Path) -> io::Result<Self> {
        // The folder itself is locked, which works where it is read-only.
        let turn = File::open(folder)?;
        turn.lock()?;
        let names = fs::read_dir(folder)?.flatten().map(|entry| entry.file_name());
        let stubs = names.filter_map(|name| Stub::parse(name.to_str()?)).collect();
        Ok(Self { folder: folder.to_owned(), stubs, _turn: turn })
    }

    /// Leaves a ticket, which is a free one without `ticket`. Gives the number of spaces to put before the text, so
    /// that it differs from that of another agent's call.
    pub fn leave(&mut self, agent: &str, call: &str, text: &str, ticket: Option<&Ticket>) -> io::Result<usize> {
        // With the hook registered twice, the second finds the first one's, and must come to the same text.
        let earlier = self.stubs.iter().find(|stub| stub.call == call).map(|stub| stub.text.clone());
        self.remove(|_, stub| stub.call == call);
        let state = if ticket.is_some() { State::Waiting } else { State::Free };
        let clashes = |key: &String| {
            self.stubs.iter().filter(|other| other.text == *key).any(|other| match other.state {
                State::Taken => false,
                State::Free => state != State::Free,
                _ => state == State::Free || other.agent != agent,
            })
        };
        let padded = || (0..).map(|spaces| (spaces, key_for(&(" ".repeat(spaces) + text))));
        let same = earlier.and_then(|earlier| padded().take(MAX_SPACES).find(|(_, key)| *key == earlier));
        let (spaces, text) = same.or_else(|| padded().find(|(_, key)| !clashes(key))).unwrap_or_default();
        let stub = Stub { agent: agent.to_owned(), call: call.to_owned(), text, state };
        fs::write(self.file(&stub), ticket.map(serde_json::to_vec).transpose()?.unwrap_or_default())?;
        self.stubs.push(stub);
        self.signal().map(|()| spaces)
    }

    /// Removes a call's ticket. `None` if there is none, or it was free.
    pub fn collect(&mut self, call: &str) -> Option<Receipt> {
        let state = self.stubs.iter().find(|stub| stub.call == call)?.state;
        self.remove(|_, stub| stub.call == call);
        match state {
            State::Free => None,
            State::Waiting => Some(Receipt::Untaken),
            State::Guessed | State::Taken => Some(Receipt::Confined),
        }
    }

    /// Gives a background call's shell time to start.
    pub fn extend(&self, call: &str) {
        for stub in self.stubs.iter().filter(|stub| stub.call == call) {
            _ = File::open(self.file(stub)).and_then(|file| file.set_modified(std::time::SystemTime::now()));
        }
    }

    /// Whether the call's shell may still be about to start.
    pub fn is_awaited(&self, call: &str) -> bool {
        self.stubs.iter().any(|stub| stub.call == call && stub.state == State::Waiting && self.age(stub) < GRACE)
    }

    pub fn drop_agents(&mut self, agent: &str, running: &[String]) {
        self.remove(|_, stub| stub.agent == agent && !running.contains(&stub.call));
    }

    /// Removes those of calls that will never run.
    pub fn drop_stale(&mut self, shell: &dyn Shell) {
        self.remove(|tickets, stub| {
            let has_failed = |transcript: Transcript| transcript.tells_of_failure(shell).unwrap_or(false);
            let is_refused = || tickets.read(stub).is_ok_and(|ticket| ticket.transcript.is_some_and(has_failed));
            tickets.age(stub) > KEPT || stub.state.is_pending() && is_refused()
        });
    }

    pub fn read(&self, stub: &Stub) -> io::Result<Ticket> {
        Ok(serde_json::from_slice(&Disk::read(self.file(stub), storage::MAX_RECORD_BYTES)?)?)
    }

    pub fn mark(&mut self, stub: &Stub, state: State) -> io::Result<()> {
        fs::rename(self.file(stub), self.file(&Stub { state, ..stub.clone() }))?;
        self.stubs.iter_mut().filter(|known| known.call == stub.call).for_each(|known| known.state = state);
        self.signal()
    }

    pub fn discard(&mut self, stubs: &[Stub]) {
        self.remove(|_, stub| stubs.iter().any(|discarded| discarded.call == stub.call));
    }

    pub fn age(&self, stub: &Stub) -> Duration {
        storage::age_of(&self.file(stub)).unwrap_or_default()
    }

    pub fn is_signalled(&self) -> bool {
        self.folder.join(PENDING).exists()
    }

    pub fn signal(&self) -> io::Result<()> {
        let file = self.folder.join(PENDING);
        match self.stubs.iter().any(|stub| stub.state.is_pending()) {
            true => File::create(file).map(drop),
            false => storage::unless_gone(fs::remove_file(file)),
        }
    }

    fn remove(&mut self, is_gone: impl Fn(&Self, &Stub) -> bool) {
        let (gone, kept): (Vec<_>, _) =
            std::mem::take(&mut self.stubs).into_iter().partition(|stub| is_gone(self, stub));
        self.stubs = kept;
        gone.iter().for_each(|stub| _ = fs::remove_file(self.file(stub)));
        if gone.iter().any(|stub| stub.state.is_pending()) {
            _ = self.signal();
        }
    }

    fn file(&self, stub: &Stub) -> PathBuf {
        self.folder.join(stub.name())
    }
}
