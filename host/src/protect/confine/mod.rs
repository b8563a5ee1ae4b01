//! Runs one agent's command with some paths read-only.
//!
//! At the start of a `session`, the hook gives the client lines for the script of every command. Before a call it
//! leaves a `ticket`, which names the `regions` to protect. Those lines then have the shell start again under the
//! `wrapper`, which finds the ticket by the command's text and enters a `namespace`.

#[cfg(target_os = "linux")]
mod namespace;
mod own_files;
mod regions;
mod session;
mod tickets;
pub mod wrapper;

pub use own_files::OwnFiles;
pub use regions::{Mounts, Region, regions};
pub use session::{Session, obstacle, obstacle_by_design};
pub use tickets::{Receipt, Ticket, Transcript};

/// Root needs no user namespace, so set-id programs work for it.
pub fn is_root() -> bool {
    #[cfg(unix)]
    return rustix::process::geteuid().is_root();
    #[cfg(not(unix))]
    false
}
