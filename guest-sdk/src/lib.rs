//! Write a denywins policy in Rust.
//!
//! A policy is a struct that holds its settings. Implement [`Policy`] for it and name it in
//! [`export_policy!`]. The host has already parsed the shell, resolved the paths and told the
//! clients apart, so a policy only judges facts.
//!
//! ```
//! use denywins_sdk::{Agent, PathSet, Policy, ToolCall, Verdict, export_policy, testing};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! #[serde(deny_unknown_fields)]
//! struct Frozen {
//!     /// Files that nobody may change.
//!     paths: PathSet,
//! }
//!
//! impl Policy for Frozen {
//!     fn before_tool(&self, call: &ToolCall, _agent: &Agent) -> Verdict {
//!         match call.changes().find_map(|change| self.paths.touched_by(&change)) {
//!             Some(hit) => Verdict::deny(format!("{} is frozen.", hit.shown)).instead("Add a new file."),
//!             None => Verdict::Pass,
//!         }
//!     }
//! }
//!
//! export_policy!(Frozen);
//!
//! # fn main() {
//! // Policies are tested natively, with `cargo test`.
//! let policy: Frozen = testing::configured(r#"{ "paths": ["migrations"] }"#).unwrap();
//! let agent = testing::main_agent();
//! assert_eq!(policy.before_tool(&testing::write("migrations/1.sql", ""), &agent).name(), "deny");
//! assert_eq!(policy.before_tool(&testing::write("README.md", ""), &agent).name(), "pass");
//! # }
//! ```
#![warn(missing_docs)]

mod canary;
mod connection;
#[cfg(feature = "sql")]
pub mod databases;
mod deeds;
#[doc(hidden)]
pub mod export;
mod exposure;
mod facts;
pub mod host;
mod interest;
#[cfg(target_arch = "wasm32")]
#[path = "syntax/phrases.rs"]
mod phrases;
mod policy;
mod sets;
#[cfg(all(feature = "sql", target_arch = "wasm32"))]
#[path = "syntax/sql.rs"]
pub mod sql;
#[cfg(target_arch = "wasm32")]
#[path = "syntax/stars.rs"]
mod stars;
// The host's own readers, so that a native test matches as the host would.
#[cfg(not(target_arch = "wasm32"))]
#[allow(dead_code)]
mod syntax;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
mod unseen;
mod verdict;

pub use canary::{Canary, Probe};
pub use connection::Connection;
pub use deeds::{Deeds, Words};
#[cfg(target_arch = "wasm32")]
use export::backend;
pub use exposure::{Exposure, Holder, Way};
pub use facts::{
    Access, Agent, Choice, ChosenBy, Command, Disposable, Effect, Loss, Manner, Passage, Prompt, Query, Repository,
    Role, ToolCall, UNKNOWN, Unresolved,
};
pub use interest::{EventKind, Interest};
pub use policy::{Capabilities, Policy, SettingsError};
pub use serde_json;
pub use sets::{AgentSet, CommandSet, Hit, PathSet, Place};
pub use stars::fits;
#[cfg(all(feature = "sql", not(target_arch = "wasm32")))]
pub use syntax::sql;
#[cfg(not(target_arch = "wasm32"))]
use syntax::{phrases, stars};
#[cfg(not(target_arch = "wasm32"))]
use testing::backend;
pub use unseen::Unseen;
pub use verdict::{Action, Objection, Verdict};
