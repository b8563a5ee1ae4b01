//! Whether the commands of one session of a client can be confined, and the folder that holds their tickets.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::tickets::{PENDING, Receipt, Ticket, Tickets};
use super::wrapper::NOT_RUN;
use crate::client::{Client, Shell};
use crate::paths::Disk;
use crate::protect::session_key;
use crate::site::Site;
use crate::storage::{self, Record};
use crate::{process, text};

const STATUS: &str = "status.json";
/// A symlink to the binary that wrote the newest ticket, so that an upgrade leaves no session without a wrapper.
const WRAPPER: &str = "wrapper";
/// Holds the id of the shell that has been through the wrapper.
const MARK: &str = "DENYWINS_SHELL";
/// For a session whose client may still be running.
const KEPT: Duration = Duration::from_secs(7 * 24 * 3600);
const PROBE_TIME: Duration = Duration::from_secs(5);

pub struct Session {
    client: Client,
    folder: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct Status {
    /// The file of the client's that has our lines.
    prelude: Option<PathBuf>,
    /// The client's process, with the namespace in which that is its id.
    owner: Option<(PathBuf, u32)>,
    /// Why commands are watched instead.
    obstacle: Option<String>,
    /// The user has been told that.
    is_told: bool,
}

impl Record for Status {
    const VERSION: u64 = 1;
}

/// Why no command of this client can be confined here, as a clause.
pub fn obstacle(site: &Site, client: Client) -> Option<String> {
    obstacle_by_design(site, client).or_else(|| probe().err())
}

/// The same, as far as the system itself need not be tried.
pub fn obstacle_by_design(site: &Site, client: Client) -> Option<String> {
    let Some(shell) = client.shell() else { return Some(format!("{client} gives a hook no way to confine them")) };
    if !cfg!(target_os = "linux") {
        return Some("confinement needs Linux".to_owned());
    }
    sandbox_obstacle(site, client, shell)
}

fn sandbox_obstacle(site: &Site, client: Client, shell: &dyn Shell) -> Option<String> {
    let settings: Vec<_> = site.hook_settings(client).map(|(_, settings)| settings).collect();
    shell.has_own_sandbox(&settings).then(|| format!("{client}'s own sandbox is on"))
}

/// Tries it in another process, since a namespace cannot be left.
fn probe() -> Result<(), String> {
    let run = || {
        let folder = tempfile::tempdir()?;
        process::run(Command::new(std::env::current_exe()?).args(["confine", "--probe"]).arg(folder.path()), PROBE_TIME)
    };
    match run() {
        Ok(finished) if finished.status == Some(0) => Ok(()),
        Ok(finished) if !finished.stdout.trim().is_empty() => Err(text::line(finished.stdout.trim(), 300)),
        Ok(_) => Err("a trial of confinement did not finish".to_owned()),
        Err(error) => Err(format!("a trial of confinement cannot start: {error}")),
    }
}

fn process_namespace() -> Option<PathBuf> {
    fs::read_link("/proc/self/ns/pid").ok()
}

impl Session {
    /// `None` where none can be confined.
    pub fn of(site: &Site, client: &str, id: Option<&str>) -> Option<Self> {
        let client = Client::named(client).filter(|client| cfg!(target_os = "linux") && client.shell().is_some())?;
        let folder = site.folders.state.as_ref()?.join("shells").join(session_key(client.name(), Some(id?)));
        Some(Self { client, folder })
    }

    pub(super) fn at(client: Client, folder: PathBuf) -> Self {
        Self { client, folder }
    }

    /// Clears the tickets of sessions whose clients have ended, and gives the keys of those sessions. That includes
    /// this one if it is being resumed, but not if it only "starts" because it was compacted.
    pub fn clear_ended(&self) -> Vec<String> {
        let folders = self.folder.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
        let has_ended = |folder: &PathBuf| if *folder == self.folder { !self.is_ongoing() } else { has_ended(folder) };
        let cleared =
            folders.map(|entry| entry.path()).filter(has_ended).filter(|folder| fs::remove_dir_all(folder).is_ok());
        cleared.filter_map(|folder| Some(folder.file_name()?.to_str()?.to_owned())).collect()
    }

    fn owner(&self) -> Option<(PathBuf, u32)> {
        process_namespace().zip(self.client.shell()?.process_id())
    }

    fn is_ongoing(&self) -> bool {
        self.status().is_some_and(|status| status.owner.is_some() && status.owner == self.owner())
    }

    /// Gives the client our lines. The error says why commands will be watched instead.
    pub fn begin(&self, site: &Site) -> Result<(), String> {
        let prelude = self.client.shell().and_then(|shell| shell.prelude_file());
        let install = || match &prelude {
            None => Some(format!("{} gave the hook no file for its shell's set-up", self.client)),
            Some(file) => self.add_lines(file).err().map(|error| format!("cannot write {}: {error}", file.display())),
        };
        let lapse = self.status().and_then(|earlier| earlier.obstacle);
        let obstacle = lapse.or_else(|| obstacle(site, self.client)).or_else(install);
        let status = Status { prelude, owner: self.owner(), obstacle, is_told: true };
        self.store(&status).map_err(|error| format!("cannot write to {}: {error}", self.folder.display()))?;
        status.obstacle.map_or(Ok(()), Err)
    }

    /// Why a call that is judged now cannot be confined.
    pub fn obstacle(&self, site: &Site) -> Option<String> {
        let Some(Status { prelude, obstacle, .. }) = self.status() else {
            return Some("this session began without confinement, which a new one will have".to_owned());
        };
        let has_lines = |file: &PathBuf| self.lines().is_ok_and(|lines| holds(file, &lines));
        let is_gone = || prelude.as_ref().is_none_or(|file| !has_lines(file));
        obstacle
            .or_else(|| sandbox_obstacle(site, self.client, self.client.shell()?))
            .or_else(|| is_gone().then(|| format!("our lines are gone from {}'s set-up of its shell", self.client)))
    }

    /// Whether a wrapper could look for a ticket.
    pub fn takes_tickets(&self) -> bool {
        self.folder.join(STATUS).exists()
    }

    /// Has the rest of the session watched instead.
    pub fn lapse(&self, why: &str) {
        let status = self.status().unwrap_or_default();
        if status.obstacle.is_none() {
            _ = self.store(&Status { obstacle: Some(why.to_owned()), is_told: false, ..status });
        }
    }

    /// Why the session is watched, unless the user knows.
    pub fn news(&self) -> Option<String> {
        let status = self.status().filter(|status| !status.is_told)?;
        let why = status.obstacle.clone();
        _ = self.store(&Status { is_told: true, ..status });
        why
    }

    /// See [`Tickets::leave`].
    pub fn leave(&self, agent: &str, call: &str, text: &str, ticket: Option<&Ticket>) -> io::Result<usize> {
        let mut tickets = Tickets::open(&self.folder)?;
        self.client.shell().into_iter().for_each(|shell| tickets.drop_stale(shell));
        if ticket.is_some() {
            self.point_at_this_binary()?;
        }
        tickets.leave(agent, call, text, ticket)
    }

    /// Removes the ticket of a call that has ended.
    pub fn collect(&self, call: &str) -> Option<Receipt> {
        Tickets::open(&self.folder).ok()?.collect(call)
    }

    /// Keeps the ticket of a call that goes on in the background.
    pub fn extend(&self, call: &str) {
        _ = Tickets::open(&self.folder).map(|tickets| tickets.extend(call));
    }

    pub fn awaits(&self, call: &str) -> bool {
        Tickets::open(&self.folder).is_ok_and(|tickets| tickets.is_awaited(call))
    }

    /// Removes the tickets of an agent that has finished, apart from those of the calls that are still `running`.
    pub fn finish(&self, agent: &str, running: &[String]) {
        _ = Tickets::open(&self.folder).map(|mut tickets| tickets.drop_agents(agent, running));
    }

    fn status(&self) -> Option<Status> {
        let file = self.folder.join(STATUS);
        Status::load(&file).ok().filter(|_| file.exists())
    }

    fn store(&self, status: &Status) -> io::Result<()> {
        storage::write_disposable(&self.folder.join(STATUS), &status.to_json()?)
    }

    /// While a ticket is pending, the shell becomes the wrapper, which starts it again on the same script. A shell that
    /// finds no wrapper stops, once, so that it cannot keep a person's own commands from running.
    fn lines(&self) -> io::Result<String> {
        let quoted = |path: &Path| {
            let quoted = path.to_str().and_then(|path| shlex::try_quote(path).ok());
            quoted.map(String::from).ok_or_else(|| io::Error::other("the path of our state is not Unicode"))
        };
        let (folder, client) = (quoted(&self.folder)?, self.client.name());
        Ok(format!(
            r#"if [[ ${{{MARK}-}} == "$$" ]]; then \builtin typeset +x {MARK}; elif [[ -e {folder}/{PENDING} ]]; then
  if [[ -x {folder}/{WRAPPER} ]]; then \builtin export {MARK}=$$; \builtin exec {folder}/{WRAPPER} confine {client} {folder} -- "${{ZSH_ARGZERO:-${{BASH-}}}}" "${{ZSH_EXECUTION_STRING:-${{BASH_EXECUTION_STRING-}}}}" "$0"; fi
  \builtin echo '{NOT_RUN} the denywins binary is missing. Install it again, and repeat the command.' >&2; \command rm -f {folder}/{PENDING}; \builtin exit 126
fi
"#
        ))
    }

    fn add_lines(&self, file: &Path) -> io::Result<()> {
        let lines = self.lines()?;
        if holds(file, &lines) {
            return Ok(());
        }
        // Another hook's last line may have no end.
        File::options().create(true).append(true).open(file)?.write_all(format!("\n{lines}").as_bytes())
    }

    fn point_at_this_binary(&self) -> io::Result<()> {
        let (link, binary) = (self.folder.join(WRAPPER), std::env::current_exe()?);
        if fs::read_link(&link).is_ok_and(|target| target == binary) {
            return Ok(());
        }
        let draft = link.with_extension("new");
        _ = fs::remove_file(&draft);
        #[cfg(unix)]
        std::os::unix::fs::symlink(binary, &draft)?;
        fs::rename(draft, link)
    }
}

fn holds(file: &Path, lines: &str) -> bool {
    Disk::read(file, storage::MAX_RECORD_BYTES).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(lines))
}

/// A process's id means nothing in another namespace, so there only time can tell.
fn has_ended(session: &Path) -> bool {
    let owner = Status::load(&session.join(STATUS)).ok().and_then(|status| status.owner);
    let id = owner.filter(|(namespace, _)| Some(namespace) == process_namespace().as_ref()).map(|(_, id)| id);
    id.is_some_and(|id| !Path::new(&format!("/proc/{id}")).exists()) || storage::age_of(session) > Some(KEPT)
}
