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

    /// The same once they have also trusted each hook.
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
