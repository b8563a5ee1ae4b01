//! Drives the real Claude Code against a scripted model, and what all real clients share.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use denywins::client::Client;
use denywins::manage::scripted::{Play, Played, Step};
use serde_json::Value;

use super::{Project, known};

/// The folder that holds the program of each client.
pub fn clients_folder() -> PathBuf {
    std::env::var_os("DENYWINS_TEST_CLIENTS").expect("set DENYWINS_TEST_CLIENTS to npm's .bin folder").into()
}

/// What the model got back for each step of a run.
#[derive(Debug)]
pub struct Session(pub Played);

impl Session {
    #[track_caller]
    pub fn result(&self, step: usize) -> &str {
        &self.0.results[step].as_ref().unwrap_or_else(|| panic!("step {step} was never reached: {self:#?}")).text
    }

    /// Checks that a step's result holds each phrase.
    #[track_caller]
    pub fn expect(&self, step: usize, phrases: &[&str]) -> &Self {
        let result = self.result(step);
        assert!(phrases.iter().all(|phrase| result.contains(phrase)), "step {step}: wanted {phrases:?}, got {result}");
        self
    }
}

impl Project {
    /// A step for a real client. `caller` is `main`, `subagent:TYPE` or `subagent:OUTER/INNER`, and
    /// `input` is as for [`Project::call`].
    pub fn step(&self, caller: &str, tool: &str, input: impl Into<Value>) -> Step {
        let input = self.localise(&Self::payload("main", tool, input)["tool_input"].to_string());
        Step::new(caller, tool, serde_json::from_str(&input).unwrap())
    }

    /// Defines a Claude Code agent, for use as a subagent or with `--agent`.
    pub fn define_agent(&self, name: &str) {
        let definition = format!("---\nname: {name}\ndescription: Scripted.\n---\nDo the task.\n");
        self.write(&format!(".claude/agents/{name}.md"), definition);
    }

    /// Plays the steps in the project root, with the usual tools allowed.
    pub fn claude(&self, steps: &[Step]) -> Session {
        self.claude_with(".", &[], steps)
    }

    /// The same from another folder, or with arguments such as `--agent coder`.
    pub fn claude_with(&self, folder: &str, arguments: &[&str], steps: &[Step]) -> Session {
        let allowed: &[&str] =
            if arguments.contains(&"--allowedTools") { &[] } else { &["--allowedTools", "Bash,Write,Edit,Read"] };
        play(known::CLAUDE, self.client_command(known::CLAUDE, folder), &[arguments, allowed].concat(), steps)
    }

    /// A real client with nothing of this machine's environment but the place of node.
    pub fn client_command(&self, client: Client, folder: &str) -> Command {
        let temp = self.home.with_file_name("temp");
        std::fs::create_dir_all(&temp).unwrap();
        let node = denywins::manage::setup::program::find("node");
        let path = &self.env.iter().find(|(name, _)| name == "PATH").unwrap().1;
        let path = format!("{path}:{}", node.as_deref().and_then(Path::parent).unwrap_or(&temp).display());
        let mut command = self.command(clients_folder().join(client.name()));
        command.current_dir(self.path(folder)).env_remove("CLAUDE_PROJECT_DIR");
        command.env("PATH", path).env("TMPDIR", temp).env("SHELL", "/bin/bash");
        command
    }
}

#[track_caller]
pub fn play(client: Client, command: Command, arguments: &[&str], steps: &[Step]) -> Session {
    let timeout = Duration::from_secs(240);
    let played = Play { client, command, arguments, steps, timeout, offline: true }.run().unwrap();
    // A client may count a prompt that is held back as a failure.
    assert!(played.client.status == Some(0) || played.sent.0.is_empty(), "{played:#?}");
    Session(played)
}
