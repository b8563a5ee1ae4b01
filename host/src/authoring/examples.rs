//! Runs a manifest's example cases through the real sandbox, each in a throwaway project.
//!
//! The policy has every capability that it declares, and none reaches the machine: commands are
//! pretended, and reads end at the throwaway project.

use std::fs;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;

use super::case::Case;
use crate::component::Component;
use crate::config::{Config, Document, GrantedCommand, Grants, LayerKind, MAX_RUN_TIME, Slot};
use crate::judge::{Guard, Judge, Judgement, Ready, Runs, Standing};
use crate::paths::{AbsPath, Anchor, Disk, Style};
use crate::sandbox::{Context, Machine, RunOutcome, Sandbox, Summary};
use crate::secrets::Secrets;
use crate::site::{Folders, Site};
use crate::syntax::agent_pattern::AgentPattern;
use crate::text;

/// Their size is bounded by the sandbox's limit on a manifest.
const MAX_CASES: usize = 200;

/// All text here is inert.
#[derive(Clone, Debug, Serialize)]
pub struct CaseResult {
    pub name: String,
    pub expected: String,
    /// A verdict, or `error`: a policy that fails has not denied.
    pub got: String,
    /// What the policy said, or how it failed. It may be empty, or several lines.
    pub detail: String,
}

impl CaseResult {
    pub fn passed(&self) -> bool {
        self.expected == self.got
    }
}

/// An error if the component does not load or a case is malformed. No case has run then.
pub fn run(sandbox: &Sandbox, component: &Component) -> Result<Vec<CaseResult>> {
    let policy = sandbox.load(component)?;
    let examples = sandbox.manifest(&policy)?.examples;
    ensure!(examples.len() <= MAX_CASES, "it has {} examples, and the limit is {MAX_CASES}", examples.len());
    let numbered = |index: usize, error: anyhow::Error| {
        anyhow::anyhow!("example {}: {}", index + 1, text::line(&format!("{error:#}"), 400))
    };
    let read = |(index, typed)| Case::read(typed).map_err(|error| numbered(index, error));
    let cases: Vec<Case> = examples.iter().enumerate().map(read).collect::<Result<_>>()?;
    let run = |(index, case)| run_case(sandbox, component, &policy.summary, case).map_err(|e| numbered(index, e));
    cases.iter().enumerate().map(run).collect()
}

fn run_case(sandbox: &Sandbox, component: &Component, summary: &Summary, case: &Case) -> Result<CaseResult> {
    let home = tempfile::Builder::new().prefix("denywins-example-").tempdir().context("cannot make a temp folder")?;
    let site = scratch_site(home.path(), case)?;
    let config = config_of(&site, summary, case)?;
    let instance = &config.instances[0];
    let judge = Judge::of_one(&site, &config, sandbox, Runs::Pretended(case.commands.clone()), |machine| {
        let confined = Rc::new(Fenced { machine, project: site.disk.real(&site.directory), style: site.disk.style });
        Guard { instance, pause: None, ready: Ready::new(instance, component, sandbox, confined, false) }
    });
    let (got, detail) = outcome(&judge.judge(case.event(&site.local, home.path())));
    Ok(CaseResult { name: case.title(), expected: case.verdict.clone(), got: got.to_owned(), detail })
}

/// A home that holds the project, which holds the case's files.
fn scratch_site(home: &Path, case: &Case) -> Result<Site> {
    let local = home.join("project");
    fs::create_dir(&local)?;
    for (name, content) in &case.files {
        let file = local.join(name);
        fs::create_dir_all(file.parent().unwrap_or(&local))
            .and_then(|()| fs::write(&file, content))
            .with_context(|| format!("cannot make its file `{name}`"))?;
    }
    let directory = AbsPath::from_os(&local).context("the temp folder is not an absolute path in Unicode")?;
    let disk = Rc::new(Disk::new(Style::of(directory.as_str()), directory.parent()));
    let own = |base: &str| Some(home.join(base).join("denywins"));
    let folders = Folders {
        home: Some(home.to_owned()),
        config: own(".config"),
        cache: own(".cache"),
        state: own(".local/state"),
        data: own(".local/share"),
        other_configs: Vec::new(),
        doubted_config: None,
        unregistered_config: None,
        other_data: Vec::new(),
        ..Site::here()?.folders
    };
    let root = Rc::new(Anchor::new(disk.clone(), directory.clone()));
    let secrets = Rc::new(Secrets::new(root.clone(), None).without_environment());
    Ok(Site { root, directory, local, disk, folders, secrets })
}

/// Its first instance is the policy, for every agent and with all that it asks for.
fn config_of(site: &Site, summary: &Summary, case: &Case) -> Result<Config> {
    let file = site.local.join(crate::config::CONFIG_NAME);
    let slot = Slot { kind: LayerKind::BuiltIn, file: file.clone(), anchor: site.root.clone() };
    let text = "[policy.example]\nuse = 'example.wasm'".to_owned();
    let mut config = Config::from_documents(site, vec![(slot, Document::new(&file, &text))])?;
    // Set here and not in the text, which could hold neither a null nor the name self-protect.
    let instance = &mut config.instances[0];
    instance.name.clone_from(&summary.name);
    instance.table.source = None;
    instance.table.settings.clone_from(&case.settings);
    instance.agents = Some(vec![AgentPattern::Role(case.agent().role)]);
    let pretended = |name: &String| (name.clone(), GrantedCommand { line: name.clone(), timeout: MAX_RUN_TIME });
    let (read, run) = (summary.capabilities.read.clone(), case.commands.keys().map(pretended).collect());
    instance.grants = Grants { read, run, approve: true, rewrite: true };
    Ok(config)
}

fn outcome(judgement: &Judgement) -> (&'static str, String) {
    let mut said = Vec::new();
    for report in &judgement.reports {
        match &report.standing {
            Standing::Failed(fault) => return ("error", text::block(&fault.to_string(), 1000)),
            Standing::Judged(verdict) => said.extend(verdict.reason()),
            Standing::Uninterested => {
                said.push("The policy was not asked: its manifest wants no such event or effect.")
            }
            _ => {}
        }
    }
    said.extend(judgement.notices.iter().map(String::as_str));
    (judgement.decision.name(), text::block(&said.join("\n"), 1000))
}

/// The machine, with nothing to read outside the project.
struct Fenced {
    machine: Rc<dyn Machine>,
    project: AbsPath,
    style: Style,
}

impl Machine for Fenced {
    fn place(&self, name: &str, anchor: &Anchor) -> Vec<String> {
        self.machine.place(name, anchor)
    }

    fn saved_folder(&self) -> Option<AbsPath> {
        self.machine.saved_folder()
    }

    fn can_confine(&self) -> bool {
        false
    }

    fn run(&self, name: &str, context: &Context) -> Result<RunOutcome, String> {
        self.machine.run(name, context)
    }

    fn unchanged_since_pass(&self, _: &str, _: &Context) -> bool {
        false
    }

    fn hides(&self, real: &AbsPath) -> bool {
        !real.is_within(&self.project, self.style)
    }
}
