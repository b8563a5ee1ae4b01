//! Each client's settings files, and our hook's entry in them. The hook's own path uses none of this.

pub mod authorship;
pub mod edit;
pub mod entry;
pub mod exclude;
pub mod file;
pub mod managed;
pub mod program;
pub mod spelling;
mod validity;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fmt};

use serde::Serialize;

use super::{COPILOT_WITH_IDENTITY, Version};
use crate::config::FILE_NAME;
use crate::fault::Fault;
use crate::site::{Site, no_home};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Product {
    Claude,
    Codex,
    Cursor,
    Gemini,
    Copilot,
}

/// What one of a client's events is to us.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Moment {
    BeforeTool,
    /// Cursor names an MCP tool's server only in a second event.
    BeforeMcpTool,
    Stop,
    SubagentStop,
    SessionStart,
}

pub const CLAUDE_LOCAL_SETTINGS: &str = ".claude/settings.local.json";
pub const CLAUDE_WITH_IDENTITY: Version = Version(2, 1, 69);
pub const CLAUDE_WITH_ON_FAILURE: Version = Version(2, 1, 295);

impl Product {
    pub const ALL: [Self; 5] = [Self::Claude, Self::Codex, Self::Cursor, Self::Gemini, Self::Copilot];

    /// As `--client` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Cursor => "cursor",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
        }
    }

    /// Whether its tool calls say which agent makes them.
    pub fn sends_identity(self) -> bool {
        matches!(self, Self::Claude | Self::Codex)
            || self == Self::Copilot && copilot_version() >= COPILOT_WITH_IDENTITY
    }

    /// The first version that does, where older ones are still in use.
    pub fn first_with_identity(self) -> Option<Version> {
        match self {
            Self::Claude => Some(CLAUDE_WITH_IDENTITY),
            Self::Copilot => Some(COPILOT_WITH_IDENTITY),
            _ => None,
        }
    }

    /// Whether an event lists groups of a matcher and handlers, rather than handlers.
    pub fn groups_handlers(self) -> bool {
        matches!(self, Self::Claude | Self::Codex | Self::Gemini)
    }

    /// The events that we register, the one before a tool call first.
    pub fn events(self) -> &'static [(&'static str, Moment)] {
        use Moment::*;
        match self {
            Self::Claude | Self::Codex => &[
                ("PreToolUse", BeforeTool),
                ("Stop", Stop),
                ("SubagentStop", SubagentStop),
                ("SessionStart", SessionStart),
            ],
            Self::Cursor => &[
                ("preToolUse", BeforeTool),
                ("beforeMCPExecution", BeforeMcpTool),
                ("stop", Stop),
                ("subagentStop", SubagentStop),
                ("sessionStart", SessionStart),
            ],
            Self::Gemini => &[("BeforeTool", BeforeTool), ("AfterAgent", Stop), ("SessionStart", SessionStart)],
            Self::Copilot => &[
                ("preToolUse", BeforeTool),
                ("agentStop", Stop),
                ("subagentStop", SubagentStop),
                ("sessionStart", SessionStart),
            ],
        }
    }

    pub fn moment(self, event: &str) -> Option<Moment> {
        self.events().iter().find(|(name, _)| *name == event).map(|(_, moment)| *moment)
    }

    /// The files that `init` registers in, from the project's folder. Claude Code, started in a
    /// subdirectory, reads only the local one, and runs a command that is in both once.
    pub fn project_files(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &[".claude/settings.json", CLAUDE_LOCAL_SETTINGS],
            Self::Codex => &[".codex/hooks.json"],
            Self::Cursor => &[".cursor/hooks.json"],
            Self::Gemini => &[".gemini/settings.json"],
            Self::Copilot => &[".github/hooks/denywins.json"],
        }
    }

    pub fn user_folder(self, site: &Site) -> Option<PathBuf> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let moved = match self {
            Self::Claude => variable("CLAUDE_CONFIG_DIR"),
            Self::Codex => variable("CODEX_HOME"),
            Self::Cursor => None,
            Self::Gemini => variable("GEMINI_CLI_HOME").map(|home| home.join(".gemini")),
            Self::Copilot => variable("COPILOT_HOME"),
        };
        moved.or_else(|| Some(site.folders.home.as_ref()?.join(format!(".{}", self.name()))))
    }

    pub fn user_file(self, site: &Site) -> Option<PathBuf> {
        Some(self.user_folder(site)?.join(match self {
            Self::Claude | Self::Gemini => "settings.json",
            Self::Codex | Self::Cursor => "hooks.json",
            Self::Copilot => "hooks/denywins.json",
        }))
    }

    /// The files that `init` and `uninstall` edit, with or without `--user`.
    pub fn files(self, site: &Site, user: bool) -> Result<Vec<PathBuf>, Fault> {
        if user {
            return Ok(vec![self.user_file(site).ok_or_else(no_home)?]);
        }
        Ok(self.project_files().iter().map(|file| project_folder(site).join(file)).collect())
    }

    /// The client's program, if it is on the PATH.
    pub fn program(self) -> Option<PathBuf> {
        program::find(if self == Self::Cursor { "cursor-agent" } else { self.name() })
    }

    pub fn version(self) -> Option<Version> {
        Version::of(&self.program()?)
    }

    /// Whether it is installed, or has left a folder in the home or the project.
    pub fn is_in_use(self, site: &Site) -> bool {
        self.program().is_some()
            || self.user_folder(site).is_some_and(|folder| folder.is_dir())
            || project_folder(site).join(self.project_files()[0]).parent().is_some_and(Path::is_dir)
    }

    /// What a person must still do before the client runs a new hook.
    pub fn trust_step(self, in_project: bool) -> Option<&'static str> {
        Some(match (self, in_project) {
            (Self::Codex, true) => "start `codex` here, trust the project, then trust each denywins hook in `/hooks`",
            (Self::Codex, false) => "start `codex`, and trust each denywins hook in `/hooks`",
            (Self::Cursor, true) => "open this folder in Cursor, and trust the workspace",
            (Self::Gemini, true) => "start `gemini` here, and trust the folder",
            (Self::Copilot, true) => {
                "start `copilot` here, and trust the folder; for `copilot -p`, set GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true"
            }
            _ => return None,
        })
    }
}

/// The installed one. Where none is found, a current one is assumed.
pub fn copilot_version() -> Version {
    static INSTALLED: LazyLock<Option<Version>> = LazyLock::new(|| Product::Copilot.version());
    INSTALLED.unwrap_or(COPILOT_WITH_IDENTITY)
}

impl fmt::Display for Product {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Cursor => "Cursor",
            Self::Gemini => "Gemini CLI",
            Self::Copilot => "Copilot CLI",
        })
    }
}

/// The nearest folder of the repository that has a config, else its top level.
pub fn project_folder(site: &Site) -> PathBuf {
    let root: &Path = site.root.folder.as_ref();
    let mut inside = site.local.ancestors().take_while(|folder| folder.starts_with(root));
    inside.find(|folder| folder.join(FILE_NAME).exists()).unwrap_or(root).to_owned()
}

/// Whether a path is `folder` or lies in it, once symlinks are resolved.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    real(path).starts_with(real(folder))
}

pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
