//! A throwaway project and home, and Claude Code's side of a hook call.

mod batch;
pub mod claude;
pub mod codex;
pub mod compose;
pub mod copilot;
pub mod gemini;
pub mod known;
pub mod opencode;
mod project;
mod reply;
mod scenarios;
pub mod shell;

pub use project::{BINARY, Project, cases};
pub use reply::{Ran, Reply};
pub use scenarios::run_scenarios;

/// The policies that `init` turns on.
pub const DEFAULT_GUARDS: &str = "[policy.block-destructive]\n[policy.protect-files]\n[policy.block-skip]\n";
