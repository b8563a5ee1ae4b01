//! Finds the ways in which a guard may be off, and changes nothing.

mod clients;
mod frontmatter;
mod machine;
mod rules;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;

use crate::client::Client;
use crate::client::Version;
use crate::config::format::Mode;
use crate::config::{self, CONFIG_NAME, Config};
use crate::event::EventKind;
use crate::fault::Fault;
use crate::journal;
use crate::judge::{Guard, Judge, Ready, Runs};
use crate::manage::prove;
use crate::manage::restraints::{self, Outlook};
use crate::manage::survey::agents::Agents;
use crate::manage::survey::{Obstacle, Survey};
use crate::sandbox::Sandbox;
use crate::site::Site;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// A guard does not judge calls that it should.
    Off,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub level: Level,
    /// A name that programs can rely on.
    pub kind: &'static str,
    pub client: Option<Client>,
    /// With the line and column, where they are known.
    pub file: String,
    pub problem: String,
    pub fix: String,
}

/// A client that is installed, or has hooks here.
pub struct Examined {
    pub survey: Survey,
    pub program: Option<PathBuf>,
    pub version: Option<Version>,
    pub last_call: Option<SystemTime>,
    pub last_live_proof: Option<String>,
}

pub struct Report {
    pub clients: Vec<Examined>,
    /// The gravest first.
    pub findings: Vec<Finding>,
    pub outlooks: Vec<Outlook>,
}

pub fn examine(site: &Site) -> Report {
    let last_calls = journal::last_calls(site);
    let mut clients = Examined::all(site, &Vec::from_iter(Client::all()));
    for examined in &mut clients {
        let name = examined.survey.client.name();
        examined.last_call = last_calls.get(name).copied();
        examined.last_live_proof = prove::last_live_proof(site, name);
    }
    clients.retain(|Examined { survey, last_call, .. }| {
        survey.client.is_in_use(site) || !survey.hooks.is_empty() || !survey.discarded.is_empty() || last_call.is_some()
    });
    let (mut findings, mut definitions) = (clients::registration(site, &clients), Vec::new());
    for client in Client::all() {
        let Agents { defined, skipped, .. } = Agents::of(client, site);
        definitions.extend(defined);
        findings.extend(skipped.iter().map(|obstacle| Finding::of_obstacle(Level::Warning, obstacle).of(client)));
    }
    let (mut judged, mut outlooks) = (Vec::new(), Vec::new());
    match Config::load(site) {
        Ok(config) => {
            let sandbox = Sandbox::new(site.folders.cache.as_deref());
            let judge = Judge::new(site, &config, &sandbox, Runs::NONE);
            findings.extend(rules::check(site, &judge, &sandbox, &definitions));
            findings.extend(machine::check(site, &config, &sandbox, &clients));
            findings.extend(clients.iter().flat_map(|client| rules::without_identity(&judge, &sandbox, client)));
            findings.extend(clients.iter().flat_map(|client| rules::cut_short(&judge, client)));
            let hooked = clients.iter().filter(|client| client.has_ours()).map(|client| client.survey.client);
            outlooks = restraints::outlooks(site, &judge.guards, &hooked.collect::<Vec<_>>());
            findings.extend(outlooks.iter().filter_map(machine::unconfined));
            let is_wanted = |kind: &EventKind| {
                judge.guards.iter().any(|guard| {
                    rules::wants(guard, *kind)
                        || *kind == EventKind::AfterTool
                            && (guard.unseen_in_force().is_some() || guard.instance.mode() == Mode::Warn)
                })
            };
            // Apart from a briefing, the start of a session only brings notices.
            let advises = |ready: &Ready| ready.context.grants.advise && ready.takes(EventKind::SessionStart);
            let briefs = |guard: &Guard| guard.ready.as_ref().is_ok_and(advises);
            let matters = |kind: &EventKind| *kind != EventKind::SessionStart || judge.guards.iter().any(briefs);
            judged.extend(EventKind::ALL.into_iter().filter(matters).filter(is_wanted));
        }
        // Before `init` there is no config, and the finding that no hook is registered is enough.
        Err(_) if is_unconfigured(site) && !clients.iter().any(Examined::has_ours) => {}
        Err(fault) => {
            findings.push(Finding::of_fault("broken-config", &site.project_folder().join(CONFIG_NAME), fault))
        }
    }
    findings.extend(clients.iter().flat_map(|client| clients::check(site, client, &judged)));
    findings.extend(definitions.iter().flat_map(frontmatter::check));
    Report { clients, findings: tidy(findings), outlooks }
}

/// What `init` warns of, and for each client that needs one, the step of trust that remains.
pub fn after_init(
    site: &Site,
    judge: &Judge,
    sandbox: &Sandbox,
    clients: &[Client],
    in_project: bool,
) -> (Vec<Finding>, Vec<(Client, String)>) {
    let (mut findings, mut steps) = (Vec::new(), Vec::new());
    for examined in Examined::all(site, clients) {
        findings.extend(clients::ours(site, &examined, &[]));
        findings.extend(rules::without_identity(judge, sandbox, &examined));
        let Survey { client, doubts, .. } = &examined.survey;
        let may_remain = client.description().trust_step.is_unseen || doubts.iter().any(Obstacle::is_want_of_trust);
        let usual = || client.trust_step(in_project).filter(|_| may_remain).map(str::to_owned);
        steps.extend(examined.survey.trust_step().or_else(usual).map(|step| (*client, step)));
    }
    findings.retain(|finding| !matches!(finding.kind, "untrusted-folder" | "untrusted-hook"));
    (tidy(findings), steps)
}

fn is_unconfigured(site: &Site) -> bool {
    config::slots(site).iter().all(|slot| slot.file.symlink_metadata().is_err())
}

fn tidy(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| finding.level);
    let mut seen = std::collections::HashSet::new();
    findings.retain(|finding| seen.insert((finding.file.clone(), finding.problem.clone())));
    findings
}

impl Examined {
    fn all(site: &Site, clients: &[Client]) -> Vec<Self> {
        // Some clients take seconds to print their version, so those are asked on threads while the files are read.
        std::thread::scope(|scope| {
            let asking: Vec<_> = clients.iter().map(|client| (*client, scope.spawn(|| client.version()))).collect();
            let examine = |(client, version): (Client, std::thread::ScopedJoinHandle<_>)| Self {
                survey: Survey::of(client, site),
                program: client.program(),
                version: version.join().ok().flatten(),
                last_call: None,
                last_live_proof: None,
            };
            asking.into_iter().map(examine).collect()
        })
    }

    /// Whether our hook is in any of its files, running or not.
    fn has_ours(&self) -> bool {
        self.survey.hooks.iter().any(|hook| hook.ours)
    }
}

impl Report {
    pub fn count(&self, level: Level) -> usize {
        self.findings.iter().filter(|finding| finding.level == level).count()
    }
}

impl Level {
    fn off_if(is_off: bool) -> Self {
        if is_off { Self::Off } else { Self::Warning }
    }
}

impl Finding {
    fn new(
        level: Level,
        kind: &'static str,
        file: impl ToString,
        problem: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self { level, kind, client: None, file: file.to_string(), problem: problem.into(), fix: fix.into() }
    }

    fn of_obstacle(level: Level, Obstacle { kind, file, fault }: &Obstacle) -> Self {
        Self::new(level, kind, file.display(), &fault.problem, &fault.help)
    }

    /// A fault in a config starts with its place, unless there is no file.
    fn of_fault(kind: &'static str, default: &Path, Fault { problem, help, .. }: Fault) -> Self {
        let (place, problem) = match problem.split_once(": ") {
            Some((place, problem)) if Path::new(place).is_absolute() => (place.to_owned(), problem),
            _ => (default.display().to_string(), problem.as_str()),
        };
        Self::new(Level::Off, kind, place, format!("{problem}, so the hook can only block every call"), help)
    }

    fn of(self, client: Client) -> Self {
        Self { client: Some(client), ..self }
    }
}
