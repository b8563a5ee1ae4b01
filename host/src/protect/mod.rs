//! What the host does to a call besides stopping it: it saves what the call would destroy and brings that back, and it
//! confines or watches the programs that it cannot read.

pub mod confine;
mod contents;
mod foresight;
mod guarded;
mod memo;
mod record;
mod restraint;
mod save;
mod store;
mod undo;
pub mod watch;

pub use foresight::add_writes_of_undo;
pub use guarded::Guarded;
pub use memo::Memo;
pub use record::{Kind, Save};
pub use restraint::Restraint;
pub use save::Plan;
pub use store::{KEPT_DAYS, Store};
pub use undo::{Change, Restoration};

/// Stands for a client's text, such as an id, in the name of a file of ours.
pub fn key_for(parts: &impl std::fmt::Debug) -> String {
    crate::storage::name_for(format!("{parts:?}").as_bytes())
}

pub fn session_key(client: &str, id: Option<&str>) -> String {
    key_for(&(client, id))
}
