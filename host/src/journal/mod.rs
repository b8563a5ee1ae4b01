//! One JSON line for each decision, private to the user, with secrets and file contents left out.
//!
//! The hook uses `record`, and through it `capture`, `redact` and `store`. The rest is for the
//! commands that people run.

mod capture;
mod entry;
mod read;
mod record;
mod redact;
mod store;
mod stream;
pub mod summary;

pub use capture::file as capture_file;
pub use entry::{Entry, Omission, PolicyEntry, may_read, reason_of, settings_mark};
pub use read::{Journal, Scope, Skipped, last_calls};
pub use record::{received, record, record_act, record_fault, understood};
pub use stream::Stream;
