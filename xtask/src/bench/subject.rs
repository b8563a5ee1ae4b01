//! One command under measurement, with a home and a project of its own.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::calls::{self, Call};

/// Where a session's hooks leave lines for the script of every command.
const PRELUDE: &str = ".claude/session-env/hook.sh";
const COMPILED: &str = ".cache/denywins/compiled";

/// The part of a call that is measured. A command goes through all its steps either way, as it does in a session.
#[derive(Clone, Copy, PartialEq)]
pub enum Timed {
    Before,
    After,
    Both,
    /// Both hooks, and between them the shell, which exits where the command would start.
    Whole,
}

impl Timed {
    /// `Whole` stands for the shell's step.
    fn includes(self, step: Self) -> bool {
        self == step || self == Self::Whole || self == Self::Both && step != Self::Whole
    }

    /// A call that is denied has no event after it, unless that event is all that is measured.
    fn needs_event_after(self, is_denied: bool) -> bool {
        self == Self::After || self != Self::Before && !is_denied
    }
}

#[derive(Clone)]
pub struct Subject {
    pub name: String,
    pub project: PathBuf,
    /// A slow subject runs only in some rounds.
    pub every: usize,
    pub times: Vec<Duration>,
    home: PathBuf,
    words: Vec<String>,
    calls: Vec<Call>,
    binary: Option<PathBuf>,
    cold: bool,
    timed: Timed,
}

impl Subject {
    pub fn new(scratch: &Path, name: &str, words: &[&str], calls: Vec<Call>) -> Result<Self> {
        let home = tempfile::tempdir_in(scratch)?.keep();
        let project = home.join("project");
        for file in ["src/app.py", "tests/test_app.py", "docs/guide.md", "build/out.txt", "README.md"] {
            fs::create_dir_all(project.join(file).parent().unwrap_or(&project))?;
            fs::write(project.join(file), "x = 1\n")?;
        }
        fs::write(project.join(".gitignore"), "build/\n.env\n")?;
        fs::write(project.join(".env"), super::calls::env_file())?;
        let words = words.iter().map(|word| (*word).to_owned()).collect();
        let subject = Self {
            name: name.to_owned(),
            project,
            every: 1,
            times: Vec::new(),
            home,
            words,
            calls: Vec::new(),
            binary: None,
            cold: false,
            timed: Timed::Before,
        }
        .with_calls(name, calls);
        subject.prepare(&["git", "init", "--quiet"])?;
        subject.prepare(&["git", "remote", "add", "origin", "git@code.example:team/project.git"])?;
        if subject.words[0] == "openmoat" {
            fs::create_dir(subject.home.join(".claude"))?;
            subject.prepare(&["openmoat", "init", "--hosts", "claude-code"])?;
        }
        Ok(subject)
    }

    pub fn denywins(scratch: &Path, name: &str, binary: &Path, config: &str, calls: Vec<Call>) -> Result<Self> {
        let subject = Self::new(scratch, name, &[&binary.to_string_lossy(), "hook", "--client", "claude"], calls)?;
        fs::write(subject.project.join("denywins.toml"), config)?;
        subject.copy_compiled_code(scratch)?;
        subject.prepare(&[&binary.to_string_lossy(), "trust", "--yes"])?;
        let subject = Self { binary: Some(binary.to_owned()), ..subject };
        subject.start_session()?;
        Ok(subject)
    }

    /// Compiling once for each subject would take minutes. Each gets a copy, since its settings are noted beside the code.
    fn copy_compiled_code(&self, scratch: &Path) -> Result<()> {
        let binary = self.words[0].as_str();
        let shared = scratch.join("caches").join(binary.trim_start_matches('/'));
        if !shared.exists() {
            let first = Self::new(scratch, "compiling", &[binary], Vec::new())?;
            fs::write(first.project.join("denywins.toml"), super::FIVE)?;
            first.prepare(&[binary, "sync"])?;
            fs::create_dir_all(shared.parent().unwrap_or(scratch))?;
            fs::rename(first.home.join(COMPILED), &shared)?;
        }
        let own = self.home.join(COMPILED);
        fs::create_dir_all(own.parent().unwrap_or(&own))?;
        self.prepare(&["cp", "-a", &shared.to_string_lossy(), &own.to_string_lossy()])
    }

    /// Gives the hook's reply.
    pub fn start_session(&self) -> Result<String> {
        fs::create_dir_all(self.home.join(PRELUDE).parent().unwrap_or(&self.home))?;
        Ok(String::from_utf8(self.send(&self.words, &self.localised(calls::session_start()))?.stdout)?)
    }

    /// Runs the hook as Claude Code does after `denywins init`.
    pub fn registered(self) -> Result<Self> {
        self.prepare(&["denywins", "init", "--client", "claude", "--yes"])?;
        let settings: serde_json::Value =
            serde_json::from_slice(&fs::read(self.project.join(".claude/settings.json"))?)?;
        let line =
            settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().context("no hook is registered")?;
        Ok(Self { words: ["/bin/sh", "-c", line].map(str::to_owned).into(), ..self })
    }

    pub fn with_component(self, component: &Path) -> Result<Self> {
        fs::copy(component, self.project.join("policy.wasm"))?;
        self.prepare(&["denywins", "add", "./policy.wasm", "--yes"])?;
        Ok(self)
    }

    pub fn under(mut self, wrapper: &[&str]) -> Self {
        self.words.splice(..0, wrapper.iter().map(|word| (*word).to_owned()));
        self
    }

    /// Other calls in the same project.
    pub fn with_calls(&self, name: &str, calls: Vec<Call>) -> Self {
        let calls = calls.into_iter().map(|call| self.localised(call)).collect();
        Self { name: name.to_owned(), calls, ..self.clone() }
    }

    fn localised(&self, call: Call) -> Call {
        Call { payload: call.payload.replace("PROJECT", &self.project.to_string_lossy()), ..call }
    }

    pub fn timing(self, timed: Timed) -> Self {
        Self { timed, ..self }
    }

    pub fn once_in(self, every: usize) -> Self {
        Self { every, ..self }
    }

    pub fn cold(self) -> Self {
        Self { cold: true, ..self }
    }

    /// Sends each call once, and checks the verdicts.
    pub fn warm_up(&self) -> Result<()> {
        for call in &self.calls {
            let (_, outputs) = self.play(&self.words, call)?;
            for (output, says) in outputs.iter().zip([call.says, None, None]) {
                let reply = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
                let right = match self.binary {
                    Some(_) => {
                        output.status.success() && says.map_or(reply.is_empty(), |phrase| reply.contains(phrase))
                    }
                    None => matches!(output.status.code(), Some(0 | 2)),
                };
                ensure!(right, "{} answered {:.300} with {}: {reply}", self.name, call.payload, output.status);
            }
        }
        Ok(())
    }

    pub fn measure(&mut self) -> Result<()> {
        let (time, _) = self.play(&self.words, &self.calls[self.times.len() % self.calls.len()])?;
        self.times.push(time);
        Ok(())
    }

    /// Gives the measured time, and what each step printed. `hook` is run in the measured steps.
    fn play(&self, hook: &[String], call: &Call) -> Result<(Duration, Vec<Output>)> {
        self.reset()?;
        let command = call.command.as_ref().filter(|_| self.binary.is_some());
        let shell = command.map(|command| self.shell_for(command)).transpose()?;
        let is_denied = self.binary.is_some() && call.says.is_some_and(|says| says.ends_with("denied"));
        let after = (shell.is_some() || self.timed.needs_event_after(is_denied)).then(|| calls::after(call));
        let steps = [
            Some((Timed::Before, None, call)),
            shell.as_ref().map(|shell| (Timed::Whole, Some(shell), call)),
            after.as_ref().map(|after| (Timed::After, None, after)),
        ];
        let (mut time, mut outputs) = (Duration::ZERO, Vec::new());
        for (step, shell, call) in steps.into_iter().flatten() {
            let is_timed = self.timed.includes(step);
            let started = Instant::now();
            outputs.push(self.send(shell.map_or(if is_timed { hook } else { &self.words }, Vec::as_slice), call)?);
            time += if is_timed { started.elapsed() } else { Duration::ZERO };
        }
        Ok((time, outputs))
    }

    /// Claude Code's script, with an `exit` before the command.
    fn shell_for(&self, command: &str) -> Result<Vec<String>> {
        let prelude = fs::read_to_string(self.home.join(PRELUDE)).unwrap_or_default();
        let script =
            format!("{prelude}\nexit 0 && eval {} < /dev/null && pwd -P >| /dev/null", shlex::try_quote(command)?);
        Ok(vec!["/bin/bash".to_owned(), "-c".to_owned(), script])
    }

    pub fn mean(&self) -> Duration {
        self.times.iter().sum::<Duration>() / self.times.len() as u32
    }

    pub fn percentile(&self, percent: usize) -> Duration {
        let mut times = self.times.clone();
        times.sort();
        times[(times.len() - 1) * percent / 100]
    }

    /// The most resident memory over the calls, where GNU time is installed.
    pub fn peak_kilobytes(&self) -> Option<u64> {
        let words = [["/usr/bin/time", "-f", "\n%M"].map(str::to_owned).as_slice(), &self.words].concat();
        let outputs = self.calls.iter().flat_map(|call| self.play(&words, call)).flat_map(|(_, outputs)| outputs);
        outputs.filter_map(|output| String::from_utf8_lossy(&output.stderr).lines().last()?.parse().ok()).max()
    }

    /// The time that one call takes in user and system mode, on all threads, and the reply.
    pub fn processor_time(&self, call: &Call) -> Result<(Duration, String)> {
        let timer = ["bash", "-c", r#"TIMEFORMAT='%U %S'; time "$@" 2>&1"#, "bash"].map(str::to_owned);
        // A script cannot be as long as these commands, so the turn is ended in its place.
        let call = self.localised(Call { command: None, ..call.clone() });
        let output = self.send(&[timer.as_slice(), &self.words].concat(), &call)?;
        self.send(&self.words, &self.localised(calls::stop()))?;
        let times = String::from_utf8(output.stderr)?;
        let seconds = times.split_whitespace().map(str::parse::<f64>).sum::<Result<f64, _>>()?;
        Ok((Duration::from_secs_f64(seconds), String::from_utf8(output.stdout)?))
    }

    fn reset(&self) -> Result<()> {
        // Each save then starts from nothing.
        _ = fs::remove_dir_all(self.home.join(".local/state/denywins/saved"));
        if self.cold {
            fs::remove_dir_all(self.home.join(".cache"))?;
        }
        Ok(())
    }

    fn command(&self, words: &[impl AsRef<str>]) -> Result<Command> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let own = self.binary.iter().filter_map(|binary| binary.parent().map(Path::to_owned));
        let mut command = Command::new(words[0].as_ref());
        command.args(words[1..].iter().map(AsRef::as_ref)).current_dir(&self.project).env_clear();
        command.env("PATH", std::env::join_paths(own.chain(std::env::split_paths(&path)))?);
        command.env("HOME", &self.home).env("USER", "dev").env("CLAUDE_PROJECT_DIR", &self.project);
        command.env("CLAUDE_ENV_FILE", self.home.join(PRELUDE));
        Ok(command)
    }

    pub fn prepare(&self, words: &[&str]) -> Result<()> {
        let output = self.command(words)?.output()?;
        ensure!(output.status.success(), "{words:?} failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    }

    fn send(&self, words: &[String], call: &Call) -> Result<Output> {
        let mut child =
            self.command(words)?.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        // /bin/true does not wait for its input.
        _ = child.stdin.take().context("the child has no stdin")?.write_all(call.payload.as_bytes());
        Ok(child.wait_with_output()?)
    }
}
