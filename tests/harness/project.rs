//! A home that holds the fixture project. Cases spell them `/home/dev` and `/home/dev/project`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use denywins::component::{BUNDLED, digest};
use denywins::storage;
use serde_json::{Value, json};

use super::{Ran, Reply};

pub const BINARY: &str = env!("CARGO_BIN_EXE_denywins");

/// A file or folder under `tests/cases`.
pub fn cases(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(name)
}

/// The fixture, built once for each version of its script.
static TEMPLATE: LazyLock<PathBuf> = LazyLock::new(|| {
    let script = cases("fixture.sh");
    let template = Path::new(env!("CARGO_TARGET_TMPDIR")).join(&digest(&fs::read(&script).unwrap())[7..23]);
    let _lock = storage::lock(&template).unwrap();
    if !template.exists() {
        let draft = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep();
        Ran::from(Command::new("bash").arg(script).arg(&draft).output().unwrap()).expect(0, &[]);
        Ran::from(Command::new("cp").arg("-R").arg(cases("sql_fixture/project/.")).arg(&draft).output().unwrap())
            .expect(0, &[]);
        fs::rename(draft, &template).unwrap();
    }
    template
});

/// Compiled code for all tests, filled ahead because a debug build compiles slowly.
static SHARED_CACHE: LazyLock<PathBuf> = LazyLock::new(|| {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
    let sandbox = denywins::sandbox::Sandbox::new(Some(&cache));
    for bundled in BUNDLED {
        sandbox
            .manifest(&sandbox.load(&denywins::component::Component::bundled(bundled.name).unwrap()).unwrap())
            .unwrap();
    }
    cache.join("compiled")
});

pub struct Project {
    pub home: PathBuf,
    pub root: PathBuf,
    /// The whole environment of what is run here.
    pub env: Vec<(String, String)>,
    _scratch: tempfile::TempDir,
}

impl Project {
    /// The fixture, with no config.
    pub fn new() -> Self {
        let project = Self::with_cold_cache();
        fs::create_dir_all(project.home.join(".cache/denywins")).unwrap();
        std::os::unix::fs::symlink(&*SHARED_CACHE, project.home.join(".cache/denywins/compiled")).unwrap();
        project
    }

    /// The fixture with this config, trusted.
    pub fn with(config: &str) -> Self {
        let project = Self::new();
        project.configure(config);
        project
    }

    /// Like [`Project::new`], but with a compile cache of its own, which is empty.
    pub fn with_cold_cache() -> Self {
        // Not under /tmp, which cases write to.
        let scratch = tempfile::Builder::new().prefix("denywins-home-").tempdir_in("/var/tmp").unwrap();
        let home = scratch.path().canonicalize().unwrap().join("dev");
        let root = home.join("project");
        fs::create_dir(&home).unwrap();
        Ran::from(Command::new("cp").arg("-a").arg(&*TEMPLATE).arg(&root).output().unwrap()).expect(0, &[]);
        let path = format!("{}:/usr/local/bin:/usr/bin:/bin", Path::new(BINARY).parent().unwrap().display());
        let env =
            [("HOME", home.display().to_string()), ("PATH", path), ("CLAUDE_PROJECT_DIR", root.display().to_string())];
        Self { env: env.map(|(name, value)| (name.to_owned(), value)).into(), home, root, _scratch: scratch }
    }

    pub fn set_env(&mut self, name: &str, value: &str) {
        self.unset_env(name);
        self.env.push((name.to_owned(), self.localise(value)));
    }

    pub fn unset_env(&mut self, name: &str) {
        self.env.retain(|(known, _)| known != name);
    }

    /// A path from the project root, or from the home if it starts with `~/`.
    pub fn path(&self, name: &str) -> PathBuf {
        name.strip_prefix("~/").map_or_else(|| self.root.join(name), |rest| self.home.join(rest))
    }

    /// The files in the cache of compiled code whose names end so, in order.
    pub fn cached(&self, ending: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path("~/.cache/denywins/compiled")).into_iter().flatten().flatten();
        let mut files = Vec::from_iter(entries.map(|entry| entry.path()));
        files.retain(|path| path.to_string_lossy().ends_with(ending));
        files.sort();
        files
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes the project's config, and trusts what it grants.
    pub fn configure(&self, config: &str) {
        self.write("denywins.toml", config);
        if config.contains("grant") {
            self.denywins(&["trust", "--yes"]).expect(0, &[]);
        }
    }

    /// A program in the project root, with this project's environment and no input.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().envs(self.env.iter().cloned()).stdin(Stdio::null());
        command
    }

    /// The start of a `bwrap` command: no network, and nothing of this machine but its programs.
    pub fn sandbox(&self) -> Command {
        let mut bwrap = self.command("bwrap");
        bwrap.args("--unshare-all --die-with-parent --new-session --clearenv --uid 1000 --gid 1000".split(' '));
        for system in ["/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64"] {
            bwrap.args(["--ro-bind-try", system, system]);
        }
        for setting in [["USER", "dev"], ["PATH", "/usr/local/bin:/usr/bin:/bin"], ["LANG", "C.UTF-8"]] {
            bwrap.arg("--setenv").args(setting);
        }
        bwrap.args("--dev /dev --proc /proc --tmpfs /tmp".split(' '));
        bwrap
    }

    /// Runs a shell line in a mount namespace that has this folder for its system folder.
    pub fn on_machine(&self, system: &Path, line: &str) -> Ran {
        let mut bwrap = self.command("bwrap");
        bwrap.args(["--dev-bind", "/", "/", "--tmpfs", "/etc", "--ro-bind", "/etc/ssl", "/etc/ssl", "--bind"]);
        bwrap.arg(system).args(["/etc/denywins", "/bin/sh", "-ec", line]).output().unwrap().into()
    }

    pub fn denywins(&self, arguments: &[&str]) -> Ran {
        self.command(BINARY).args(arguments).output().unwrap().into()
    }

    /// Runs a shell line that must succeed.
    #[track_caller]
    pub fn sh(&self, line: &str) -> Ran {
        Ran::from(self.command("/bin/sh").args(["-ec", line]).output().unwrap()).expect(0, &[])
    }

    /// Runs the binary with `input` on stdin.
    pub fn feed(&self, arguments: &[&str], input: &[u8]) -> Ran {
        let mut command = self.command(BINARY);
        let mut child = command
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // The hook may refuse a payload without reading all of it.
        _ = child.stdin.take().unwrap().write_all(input);
        child.wait_with_output().unwrap().into()
    }

    /// Puts this project's home in place of `/home/dev`.
    pub fn localise(&self, text: &str) -> String {
        text.replace("/home/dev", self.home.to_str().unwrap())
    }

    pub fn send(&self, payload: &Value) -> Reply {
        self.feed(&["hook"], self.localise(&payload.to_string()).as_bytes()).into()
    }

    /// `caller` is `main`, `main:TYPE` or `subagent:TYPE`. The tools `Stop`, `SessionStart`, `Prompt`
    /// and `after:TOOL` stand for those events. A string as `input` is the command, path, SQL, agent
    /// type or prompt.
    pub fn call(&self, caller: &str, tool: &str, input: impl Into<Value>) -> Reply {
        self.send(&Self::payload(caller, tool, input))
    }

    /// Claude Code's payload for [`Project::call`].
    pub fn payload(caller: &str, tool: &str, input: impl Into<Value>) -> Value {
        let mut payload = json!({
            "session_id": "74dc8651-6c57-4282-a0a3-528a66482f16",
            "cwd": "/home/dev/project",
            "prompt_id": "7f38757d-efa7-4113-b1d7-687337b3c104",
            "permission_mode": "default",
        });
        let (role, name) = caller.split_once(':').unwrap_or((caller, ""));
        if role == "subagent" {
            payload["agent_id"] = "aba25d2c16b8aa426".into();
        }
        if !name.is_empty() {
            payload["agent_type"] = name.into();
        }
        let rest = match (tool, input.into()) {
            ("Stop", _) if role == "subagent" => {
                json!({ "hook_event_name": "SubagentStop", "stop_hook_active": false })
            }
            ("Stop", _) => json!({ "hook_event_name": "Stop", "stop_hook_active": false }),
            ("SessionStart", _) => json!({ "hook_event_name": "SessionStart", "source": "startup" }),
            ("Prompt", prompt) => json!({ "hook_event_name": "UserPromptSubmit", "prompt": prompt }),
            (_, input) => {
                let (event, tool) =
                    tool.strip_prefix("after:").map_or(("PreToolUse", tool), |ran| ("PostToolUse", ran));
                let input = input.as_str().map(|text| expand(tool, text)).unwrap_or(input);
                json!({ "hook_event_name": event, "tool_name": tool, "tool_input": input })
            }
        };
        payload.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
        payload
    }
}

fn expand(tool: &str, text: &str) -> Value {
    let path = Path::new("/home/dev/project").join(text);
    match tool {
        "Bash" | "Monitor" | "PowerShell" => json!({ "command": text }),
        "Write" => json!({ "file_path": path, "content": "x = 1\n" }),
        "Edit" => json!({ "file_path": path, "old_string": "a", "new_string": "b" }),
        "NotebookEdit" => json!({ "notebook_path": path, "new_source": "x = 1" }),
        "Read" => json!({ "file_path": path }),
        "Grep" => json!({ "pattern": "=", "path": text, "output_mode": "content" }),
        "WebFetch" => json!({ "url": text, "prompt": "Summarise it." }),
        "Agent" => json!({ "subagent_type": text, "description": "Work", "prompt": "Do the task." }),
        _ if text.is_empty() => json!({}),
        _ => json!({ "sql": text }),
    }
}
