//! The outside programs that build a policy, and how to get them.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

pub(super) struct Tool {
    program: &'static str,
    /// Where a project keeps its own copy, which is preferred to the one on the `PATH`.
    local: Option<&'static str>,
    install: &'static str,
}

const INSTALL_RUST: &str = "install Rust from https://rustup.rs, then run `rustup target add wasm32-unknown-unknown`";

pub(super) const CARGO: Tool = Tool { program: "cargo", local: None, install: INSTALL_RUST };
pub(super) const RUSTC: Tool = Tool { program: "rustc", local: None, install: INSTALL_RUST };

pub(super) const COMPONENTIZE_PY: Tool = Tool {
    program: if cfg!(windows) { "componentize-py.exe" } else { "componentize-py" },
    local: Some(if cfg!(windows) { ".venv/Scripts" } else { ".venv/bin" }),
    install: "run `pip install componentize-py`, in a virtual environment that is active or is the policy's `.venv`",
};

pub(super) const JCO: Tool = Tool {
    program: if cfg!(windows) { "jco.cmd" } else { "jco" },
    local: Some("node_modules/.bin"),
    install: "with Node.js installed, run `npm install` in the policy's folder, or `npm install --global @bytecodealliance/jco`",
};

impl Tool {
    pub fn command(&self, project: &Path) -> Command {
        let local = self.local.map(|folder| project.join(folder).join(self.program)).filter(|file| file.exists());
        let mut command = Command::new(local.unwrap_or_else(|| self.program.into()));
        command.current_dir(project).stdin(Stdio::null()).stderr(Stdio::inherit());
        command
    }

    /// Returns the standard output. Progress and errors go straight to the person.
    pub fn run(&self, command: &mut Command) -> Result<String> {
        let Self { program, install, .. } = self;
        let output = match command.output() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                bail!("{program} is not installed\nhelp: {install}")
            }
            started => started.with_context(|| format!("cannot run {program}"))?,
        };
        ensure!(output.status.success(), "{program} failed ({}), so nothing was built", output.status);
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
