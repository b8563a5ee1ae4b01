//! Making a policy: a project to start from, its build, and its example cases. Testing a config with such cases.

mod case;
pub mod examples;
mod outcome;
mod project;
mod rust;
pub mod scaffold;
mod scratch;
pub mod suite;
mod tool;

pub use case::Case;
pub use outcome::CaseResult;
pub use project::{Language, Project};
