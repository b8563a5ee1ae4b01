//! Getting policies and baselines from one machine to another: registries, statements, the store, and edits to
//! a config and its lock. The hook uses none of this.

pub mod artifact;
pub mod bundle;
mod config_text;
mod credentials;
pub mod edit;
mod manifest;
pub mod outline;
mod reference;
pub mod registry;
mod retry;
pub mod signing;
pub mod staging;
pub mod transaction;
mod transport;
