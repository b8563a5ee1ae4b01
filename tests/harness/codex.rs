//! Drives the real Codex against a scripted model.

use denywins::manage::scripted::Step;
use denywins::manage::survey::list_codex_hooks;

use super::claude::{Session, play};
use super::{Project, known};

const CONFIG: &str = "~/.codex/config.toml";

impl Project {
    /// Starts the user's config afresh, as it is once they have trusted the project.
    pub fn trust_codex_project(&self) {
        let trust = format!("projects.{:?}.trust_level = \"trusted\"\n", self.root);
        self.write(
            CONFIG,
            format!("approval_policy = \"never\"\nfeatures.plugins = false\nfeatures.apps = false\n{trust}"),
        );
    }

    /// Adds a record of trust for each hook, and returns them. Only Codex itself could tell that the hashes are wrong.
    pub fn record_codex_trust(&self) -> [String; 6] {
        let file = self.path(".codex/hooks.json");
        let records = ["pre_tool_use", "post_tool_use", "user_prompt_submit", "stop", "subagent_stop", "session_start"]
            .map(|event| format!("hooks.state.\"{}:{event}:0:0\".trusted_hash = \"sha256:0\"\n", file.display()));
        self.write(CONFIG, self.read(CONFIG) + &records.concat());
        records
    }

    /// The config of someone who has trusted the project and each hook.
    pub fn trust_codex(&self) {
        self.trust_codex_project();
        let hooks = list_codex_hooks(&mut self.client_command(known::CODEX, "."), &self.root).unwrap();
        let records =
            hooks.iter().map(|hook| format!("hooks.state.{}.trusted_hash = {}\n", hook["key"], hook["currentHash"]));
        self.write(CONFIG, self.read(CONFIG) + &records.collect::<String>());
    }

    /// Plays the steps in a folder of the project. `worker` is a built-in subagent.
    pub fn codex(&self, folder: &str, steps: &[Step]) -> Session {
        play(known::CODEX, self.client_command(known::CODEX, folder), &["--sandbox", "workspace-write"], steps)
    }
}
