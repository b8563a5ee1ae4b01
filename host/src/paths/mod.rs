//! Paths as the client's machine understands them, and patterns over them.
//!
//! Paths are text rather than `std::path` values, because the rules follow the project root's
//! spelling and not the platform that denywins was built for.

mod abs_path;
mod anchor;
mod disk;
mod frontier;
mod ignored;
mod list;
mod remote;
mod repository;
mod set;
mod tracked;

pub use abs_path::{AbsPath, Style};
pub use anchor::Anchor;
pub use disk::{Disk, Entry, FileKind};
pub use frontier::Frontier;
pub use ignored::Ignored;
pub use list::PathList;
pub use remote::repository_name;
pub use repository::{Head, Repository, git_top_level};
pub use set::{Hit, PathSet, SearchAllowance, Target};
pub use tracked::Tracked;

pub use crate::syntax::path_pattern::{Pattern, Progress, escape};
