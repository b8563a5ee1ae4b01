//! What the host does to a call besides stopping it: it saves what the call would destroy, and brings that back.

mod contents;
mod foresight;
mod record;
mod save;
mod store;
mod undo;

pub use foresight::add_writes_of_undo;
pub use record::{Kind, Save};
pub use save::Plan;
pub use store::{KEPT_DAYS, Store};
pub use undo::{Change, Restoration};
