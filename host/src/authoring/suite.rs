//! `denywins.test.toml`: cases for a project's own config or for a baseline, each judged in a throwaway project.
//!
//! The result is the same on every machine. So the user's and the system's configs are left out, grants count without
//! trust, and no command really runs.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::case::Case;
use super::outcome::CaseResult;
use super::scratch::Scratch;
use crate::component::Component;
use crate::config::{Config, Document, LayerKind, Slot, mistake, pins};
use crate::fault::Fault;
use crate::judge::{Guard, Judge, Ready, Report, Runs, Standing};
use crate::paths::Anchor;
use crate::sandbox::Sandbox;
use crate::site::Site;
use crate::text;

const VERSION: i64 = 1;
const USUAL_BRANCH: &str = "main";
/// A baseline's author may be a stranger.
const MAX_BASELINE_TESTS: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<i64>,
    #[serde(default)]
    test: Vec<serde_json::Map<String, Value>>,
}

#[derive(Default)]
pub struct Findings {
    /// Each with its place in the file.
    pub results: Vec<(String, CaseResult)>,
    /// The policies that did nothing in any test.
    pub untested: Vec<String>,
}

/// The project's own layers, as they are on disk.
pub fn config(site: &Site) -> Result<Config, Fault> {
    Config::load_with(site, |slot| if slot.kind == LayerKind::Project { Document::read(&slot.file) } else { Ok(None) })
}

/// An error if the config or a test is malformed. No test has run then.
pub fn run(site: &Site, config: &Config, sandbox: &Sandbox, tests: &Document) -> Result<Findings> {
    let File { test: typed, .. } = tests.parse_versioned(VERSION)?;
    let is_of_baseline = config.files().all(|layer| layer.document.is_trial());
    ensure!(
        !is_of_baseline || typed.len() <= MAX_BASELINE_TESTS,
        "it has {} tests, and the limit is {MAX_BASELINE_TESTS}",
        typed.len()
    );
    let read = |(index, typed)| read_case(config, tests, index, typed);
    let cases: Vec<Case> = typed.into_iter().enumerate().map(read).collect::<Result<_, _>>()?;
    let admit = |instance| pins::admit(site, config, instance);
    let components: Vec<Component> = config.instances.iter().map(admit).collect::<Result<_, _>>()?;
    let own = config.instances.iter().filter(|instance| {
        instance.layer.kind == LayerKind::Project && instance.layer.baselines().count() == usize::from(is_of_baseline)
    });
    let (mut results, mut untested) = (Vec::new(), BTreeSet::from_iter(own.map(|instance| instance.name.clone())));
    for (index, case) in cases.iter().enumerate() {
        let place = tests.place(&["test", &index.to_string()]);
        let (result, reports) = run_case(site, config, &components, sandbox, case, &place)?;
        reports.iter().filter(|report| has_acted(report)).for_each(|report| _ = untested.remove(&report.policy));
        results.push((place, result));
    }
    Ok(Findings { results, untested: untested.into_iter().collect() })
}

fn has_acted(report: &Report) -> bool {
    let has_verdict = matches!(&report.standing, Standing::Judged(verdict) if verdict.name() != "pass");
    has_verdict || report.is_heard || !report.ran.is_empty()
}

fn read_case(
    config: &Config,
    tests: &Document,
    index: usize,
    typed: serde_json::Map<String, Value>,
) -> Result<Case, Fault> {
    let number = index.to_string();
    let refuse = |keys: &[&str], problem: &str, help: &str| {
        Fault::new(problem, help).at(tests.place(&[&["test", &number], keys].concat()))
    };
    let case = Case::read(&typed.into()).and_then(Case::with_a_real_tool).map_err(|error| {
        let problem = mistake::reworded(&text::line(&format!("{error:#}"), 400));
        let unknown = problem.strip_prefix("unknown key `").and_then(|rest| rest.split('`').next());
        let help = mistake::fix(&problem).filter(|help| help.starts_with("did you mean"));
        refuse(unknown.as_slice(), &problem, help.as_deref().unwrap_or("a test has `tool`, `input` and `verdict`"))
    })?;
    if !case.settings.is_empty() {
        return Err(refuse(&["settings"], "a test of a config has no `settings`", "change them in the config"));
    }
    let granted = BTreeSet::from_iter(config.instances.iter().flat_map(|instance| instance.grants.run.keys()));
    if let Some(name) = case.commands.keys().find(|name| !granted.contains(name)) {
        let problem = format!("no policy is granted a command named `{}`", text::line(name, 100));
        return Err(refuse(&["commands", name], &problem, "use the NAME of a `grant.run.NAME`"));
    }
    Ok(case)
}

fn run_case(
    real_site: &Site,
    real: &Config,
    components: &[Component],
    sandbox: &Sandbox,
    case: &Case,
    place: &str,
) -> Result<(CaseResult, Vec<Report>)> {
    let folders = Vec::from_iter(real.files().map(|layer| layer.folder()));
    let below = |folder: &Path| folder.strip_prefix(folders[0]).unwrap_or(Path::new("")).to_owned();
    let branch = case.branch.as_deref().unwrap_or(USUAL_BRANCH);
    let scratch = Scratch::new(case, &below(folders[folders.len() - 1]), Some(branch)).context(place.to_owned())?;
    let site = &scratch.site;
    let moved = real.files().map(|layer| {
        let anchor =
            Rc::new(Anchor::new(site.disk.clone(), site.root.locate(&below(layer.folder()).to_string_lossy())));
        (Slot { kind: layer.kind, file: layer.document.file.clone(), anchor }, layer.document.clone())
    });
    // The baselines lie in the real stores.
    let config = Config::from_documents(real_site, moved.collect())?;
    let judge = Judge::of_guards(site, &config, sandbox, Runs::Pretended(case.commands.clone()), |machine| {
        let guard = |(instance, component)| Guard {
            instance,
            pause: None,
            ready: Ready::new(instance, component, sandbox, scratch.fenced(machine.clone()), false),
        };
        config.instances.iter().zip(components).map(guard).collect()
    });
    judge.guards.iter().try_for_each(|guard| guard.ready.as_ref().map(drop).map_err(Fault::clone))?;
    let judgement = judge.judge(case.event(&site.local, scratch.home()));
    Ok((CaseResult::of(case, &judgement, "No policy is concerned with this call."), judgement.reports))
}
