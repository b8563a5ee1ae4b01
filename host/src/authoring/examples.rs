//! Runs a manifest's example cases through the real sandbox, each in a throwaway project.
//!
//! The policy has every capability that it declares, and none reaches the machine: commands are
//! pretended, and reads end at the throwaway project.

use std::path::Path;

use anyhow::{Result, ensure};

use super::case::Case;
use super::outcome::CaseResult;
use super::scratch::Scratch;
use crate::component::Component;
use crate::config::{Config, Document, GrantedCommand, Grants, LayerKind, MAX_RUN_TIME, Slot};
use crate::judge::{Guard, Judge, Ready, Runs};
use crate::sandbox::{Sandbox, Summary};
use crate::site::Site;
use crate::syntax::agent_pattern::AgentPattern;
use crate::text;

/// Their size is bounded by the sandbox's limit on a manifest.
const MAX_CASES: usize = 200;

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
    let branch = case.branch.as_deref().or((!case.remotes.is_empty()).then_some("main"));
    let scratch = Scratch::new(case, Path::new(""), branch)?;
    let (site, config) = (&scratch.site, config_of(&scratch.site, summary, case)?);
    let instance = &config.instances[0];
    let judge = Judge::of_guards(site, &config, sandbox, Runs::Pretended(case.commands.clone()), |machine| {
        vec![Guard {
            instance,
            pause: None,
            ready: Ready::new(instance, component, sandbox, scratch.fenced(machine), false),
        }]
    });
    let silence = "The policy was not asked: its manifest wants no such event or effect.";
    Ok(CaseResult::of(case, &judge.judge(case.event(&site.local, scratch.home())), silence))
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
    instance.grants = Grants { read, run, approve: true, rewrite: true, advise: true };
    Ok(config)
}
