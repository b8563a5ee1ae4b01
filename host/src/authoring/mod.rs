//! Making a policy: a project to start from, its build, and its example cases.

mod case;
pub mod examples;
