//! Drives the real Gemini CLI against a scripted model.

use denywins::manage::scripted::Step;
use serde_json::json;

use super::claude::{Session, play};
use super::{Project, known};

impl Project {
    /// Writes the settings of a user who signs in by key and has trusted the project.
    pub fn trust_gemini(&self) {
        let settings = json!({
            "security": { "auth": { "selectedType": "gemini-api-key" } },
            "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
            "privacy": { "usageStatisticsEnabled": false },
            "model": { "disableLoopDetection": true },
            "tools": { "useRipgrep": false },
        });
        self.write("~/.gemini/settings.json", settings.to_string());
        self.write("~/.gemini/trustedFolders.json", json!({ self.root.to_str().unwrap(): "TRUST_FOLDER" }).to_string());
    }

    /// Plays the steps in a folder of the project. `generalist` is a built-in subagent.
    pub fn gemini(&self, folder: &str, steps: &[Step]) -> Session {
        play(known::GEMINI, self.client_command(known::GEMINI, folder), &["--approval-mode", "yolo"], steps)
    }
}
