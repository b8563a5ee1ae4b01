//! An error that says how to fix it.

use std::fmt;

/// Converts into `anyhow::Error` at the edges.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub problem: String,
    pub help: String,
    /// `denywins sync` may mend it, so an agent is let through to run that.
    pub is_mended_by_sync: bool,
}

impl Fault {
    pub fn new(problem: impl Into<String>, help: impl Into<String>) -> Self {
        Self { problem: problem.into(), help: help.into(), is_mended_by_sync: false }
    }

    pub fn mended_by_sync(self) -> Self {
        Self { is_mended_by_sync: true, ..self }
    }

    /// Puts a place, such as `denywins.toml:7:10`, in front.
    pub fn at(self, place: impl fmt::Display) -> Self {
        Self { problem: format!("{place}: {}", self.problem), ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}\nhelp: {}", self.problem, self.help)
    }
}

impl std::error::Error for Fault {}
