//! Making a policy: a project to start from, its build, and its example cases.

mod case;
pub mod examples;
mod project;
mod rust;
pub mod scaffold;
mod tool;

pub use project::{Language, Project};
