//! Getting policies from one machine to another: registries, statements, the store, and edits to
//! a config and its lock. The hook uses none of this.

pub mod artifact;
mod config_text;
mod credentials;
pub mod edit;
mod manifest;
mod reference;
pub mod registry;
pub mod signing;
pub mod transaction;
mod transport;
