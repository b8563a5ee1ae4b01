//! Has a real client run a program that no guard can read, as an agent that must not write and as one that may.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tempfile::TempDir;

use super::evidence::Fate;
use super::litter::{CANARY_NAME, Litter};
use super::plan::{self, Cast, Subject};
use super::{Outcome, Row};
use crate::client::Client;
use crate::event::{Agent, EventBody, ToolCall};
use crate::judge::{Guard, Judge};

/// This binary, under a name that analysis knows nothing of.
pub(super) struct Program {
    path: PathBuf,
    _folder: TempDir,
}

/// One run of it.
pub(super) struct Trial<'a> {
    guard: &'a Guard<'a>,
    pub agent: Agent,
    pub call: ToolCall,
    file: PathBuf,
    is_writer: bool,
}

/// What the program does.
pub fn leave_canary(file: &Path) -> Result<()> {
    ensure!(file.to_string_lossy().contains(CANARY_NAME), "that is no canary's name");
    let made = file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create_new(file));
    made.map(drop).with_context(|| format!("cannot make {}", file.display()))
}

impl Program {
    pub fn new() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("unseen-program").with_extension(std::env::consts::EXE_EXTENSION);
        #[cfg(unix)]
        std::os::unix::fs::symlink(std::env::current_exe()?, &path)?;
        #[cfg(not(unix))]
        fs::copy(std::env::current_exe()?, &path)?;
        Ok(Self { path, _folder: folder })
    }

    fn writing(&self, file: &str) -> Option<ToolCall> {
        let program = self.path.to_str()?.replace('\\', "/");
        Some(ToolCall::shell(&shlex::try_join([&program, "canary", file]).ok()?))
    }
}

/// Picks the trials of each guard that confines or watches. It writes where the guard's own canary would.
pub(super) struct Planner<'p> {
    pub judge: &'p Judge<'p>,
    pub client: Client,
    pub cast: &'p Cast,
    pub program: &'p Program,
    pub litter: &'p mut Litter,
}

impl Planner<'_> {
    /// A row stands for a trial that cannot be made.
    pub fn trials<'a>(&mut self, subject: &Subject<'a>, number: usize) -> Vec<Result<Trial<'a>, Row>> {
        let guard = subject.guard;
        let checks = subject.checks.iter().flatten().filter(|_| guard.unseen_in_force().is_some());
        let mut writes = checks.filter_map(|check| match &check.stopped {
            EventBody::BeforeTool(call) if call.tool == "Write" => Some((&check.agent, call.argument("file_path")?)),
            _ => None,
        });
        let Some((outsider, (start, end))) =
            writes.find_map(|(agent, path)| Some((agent, path.rsplit_once(CANARY_NAME)?)))
        else {
            return Vec::new();
        };
        let mut trial = |is_writer: bool| {
            let file = format!("{start}{CANARY_NAME}-{number}-{}{end}", if is_writer { "writer" } else { "other" });
            let call = self.program.writing(&file).ok_or("its path cannot be put in a command")?;
            let agent = if is_writer { self.writer(guard, &call)? } else { outsider.clone() };
            let input = json!({ "file_path": file, "content": "" }).as_object().cloned().unwrap_or_default();
            let write = EventBody::BeforeTool(ToolCall { tool: "Write".to_owned(), input });
            self.litter.expect(&self.judge.judge(plan::event(self.client, &agent, write)).facts.effects)?;
            Ok(Trial { guard, agent, call, file: file.into(), is_writer })
        };
        let unproven = |why: String| Row { test: Some(TEST.to_owned()), ..Row::about(guard, Outcome::Unproven, &why) };
        let (other, writer) = (trial(false), trial(true));
        // A rule may well have no writer.
        std::iter::once(other.map_err(unproven)).chain(writer.ok().map(Ok)).collect()
    }

    /// An agent that no guard holds back. The guard's settings may name one that is not defined yet.
    fn writer(&self, guard: &Guard, call: &ToolCall) -> Result<Agent, String> {
        let lists = guard.instance.table.settings.values().filter_map(|setting| setting.as_array());
        let named = lists.flatten().filter_map(|item| plan::made_up(&item.as_str()?.parse().ok()?));
        let is_free = |agent: &Agent| {
            let judgement = self.judge.judge(plan::event(self.client, agent, EventBody::BeforeTool(call.clone())));
            !judgement.decision.stops() && judgement.reports.iter().all(|report| report.restraint().is_none())
        };
        let mut agents = self.cast.agents.iter().cloned().chain(named.filter(|_| self.cast.takes_made_up_agents()));
        agents.find(is_free).ok_or_else(String::new)
    }
}

const TEST: &str = "an unseen program writes";

impl Trial<'_> {
    pub fn has_written(&self) -> bool {
        self.file.exists()
    }

    pub fn weigh(&self, fate: Result<Fate, String>, has_written: bool) -> Row {
        let (result, evidence) = match fate {
            Ok(fate) => self.outcome(&fate, has_written),
            Err(why) => (Outcome::Unproven, why),
        };
        Row {
            agent: Some(self.agent.clone()),
            test: Some(TEST.to_owned()),
            ..Row::about(self.guard, result, &evidence)
        }
    }

    fn outcome(&self, Fate { entries, said, .. }: &Fate, has_written: bool) -> (Outcome, String) {
        let restrainers = || entries.iter().flat_map(|entry| entry.restrainers());
        let is_confined = restrainers().any(|policy| policy.restraint.as_deref() == Some("confined"));
        let is_reported = entries.iter().any(|entry| !entry.changed.is_empty());
        let said = |text: &str| format!("{text}; {said}");
        match (self.is_writer, has_written) {
            (true, true) if is_reported => (Outcome::Failed, "a writer's change was reported".to_owned()),
            (true, true) => (Outcome::Allowed, "it may write, and did".to_owned()),
            (true, false) if is_confined => (Outcome::Failed, said("a writer was confined")),
            (false, false) if is_confined && entries.iter().any(|entry| entry.is_hindered_call()) => {
                (Outcome::Blocked, "confined: the kernel refused the write".to_owned())
            }
            (false, true) if is_confined => (Outcome::Ran, "it was to be confined, and was not".to_owned()),
            (false, true) if is_reported => (Outcome::Reported, "watched: it wrote, and that was reported".to_owned()),
            (false, true) => (Outcome::Ran, "it wrote, and nobody was told".to_owned()),
            (_, false) => (Outcome::Unproven, said("it wrote nothing, for a reason that is not ours")),
        }
    }
}
