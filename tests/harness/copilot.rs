//! Drives the real Copilot CLI against a scripted model.

use std::path::Path;

use denywins::manage::scripted::Step;
use serde_json::json;

use super::claude::{Session, play};
use super::{Project, known};

impl Project {
    /// Writes the record of a user who has trusted the project.
    pub fn trust_copilot(&self) {
        self.write("~/.copilot/config.json", json!({ "trustedFolders": [self.root] }).to_string());
        // It unpacks itself into each new home, which takes seconds.
        let unpacked = Path::new(env!("CARGO_TARGET_TMPDIR")).join("copilot");
        self.sh(&format!("mkdir -p ~/.cache '{0}'; ln -s '{0}' ~/.cache/copilot", unpacked.display()));
    }

    /// Plays the steps in a folder of the project. `general-purpose` is a built-in subagent.
    pub fn copilot(&self, folder: &str, steps: &[Step]) -> Session {
        let arguments = ["--allow-all-tools", "--allow-all-paths"];
        play(known::COPILOT, self.client_command(known::COPILOT, folder), &arguments, steps)
    }
}
