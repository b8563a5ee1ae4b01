//! Drives the real OpenCode against a scripted model.

use denywins::manage::scripted::Step;

use super::claude::{Session, play};
use super::{Project, known};

impl Project {
    /// Plays the steps in a folder of the project. `general` is a built-in subagent.
    pub fn opencode(&self, folder: &str, steps: &[Step]) -> Session {
        self.opencode_with(folder, &[], steps)
    }

    /// The same with arguments such as `--agent lead`.
    pub fn opencode_with(&self, folder: &str, arguments: &[&str], steps: &[Step]) -> Session {
        play(known::OPENCODE, self.client_command(known::OPENCODE, folder), arguments, steps)
    }
}
