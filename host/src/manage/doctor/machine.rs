//! What this machine's files and environment do to the config as a whole.

use super::{Examined, Finding, Level};
use crate::config::format::Mode;
use crate::config::{CONFIG_NAME, Config, Instance};
use crate::manage::restraints::Outlook;
use crate::manage::survey::Scope;
use crate::sandbox::Sandbox;
use crate::site::{Site, hook_copy};

/// The sandbox must have compiled the config's policies.
pub(super) fn check(site: &Site, config: &Config, sandbox: &Sandbox, clients: &[Examined]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for document in config.layers.iter().map(|layer| &layer.document) {
        findings.extend(document.stand_in.iter().map(|copy| {
            let file = &document.file;
            Finding::new(Level::Warning, "kept-config", file.display(), copy.situation(file), copy.remedy())
        }));
    }
    if let Some(layer) = config.layers.last().filter(|_| config.has_no_policy()) {
        let problem = "no policy is configured, so only denywins's own files are guarded";
        let fix =
            format!("run `denywins init{} --policy block-destructive,protect-files,block-skip`", layer.kind.flag());
        findings.push(Finding::new(Level::Off, "no-policy", layer.document.file.display(), problem, fix));
    }
    findings.extend(config.instances.iter().filter_map(|instance| idle_override(config, instance)));
    findings.extend(cache(site, sandbox).into_iter().chain(unregistered_config(site, clients)).chain(other_copy(site)));
    findings
}

/// A table that looks as if it loosened the baseline's rule of the same name.
fn idle_override(config: &Config, instance: &Instance) -> Option<Finding> {
    let (name, table) = (&instance.name, &instance.table);
    let loosens = !table.exception.is_empty() || !table.except_agents.is_empty() || table.mode != Mode::Enforce;
    let baseline = config.baseline_with(name).filter(|_| loosens && instance.baseline().is_none())?;
    let problem = format!("this is a second {name}, and leaves that of the baseline {} as it is", baseline.label());
    let fix = "to loosen that one, ask the baseline's owner for an exception";
    Some(Finding::new(Level::Warning, "baseline-rule", instance.place(&[]), problem, fix))
}

/// Nobody can mend the other reasons for watching, or they are somebody's choice.
pub(super) fn unconfined(outlook: &Outlook) -> Option<Finding> {
    let why = outlook.why.as_ref().filter(|_| outlook.is_the_systems_fault)?;
    let problem = format!("{} can only watch unseen programs, because {why}", outlook.policy);
    let fix =
        "allow user namespaces for the denywins binary, on Linux 5.12 or later, or set `settings.unseen = \"watch\"`";
    Some(Finding::new(Level::Warning, "unconfined", &outlook.config, problem, fix).of(outlook.client))
}

fn cache(site: &Site, sandbox: &Sandbox) -> Option<Finding> {
    let folder = site.folders.cache.as_ref().map_or("HOME".into(), |folder| folder.display().to_string());
    if let Some(why) = sandbox.cache_trouble() {
        let problem = format!(
            "the cache is unusable ({why}), so every call compiles its policies, which takes seconds and can miss the deadline"
        );
        let fix = "make it a folder that only you can write to, or point XDG_CACHE_HOME at one";
        return Some(Finding::new(Level::Off, "unusable-cache", folder, problem, fix));
    }
    let problem = "the cache is mounted noexec, so each call copies its policies' code, which is slower";
    let fix = "point XDG_CACHE_HOME at another file system";
    sandbox.copies_code().then(|| Finding::new(Level::Warning, "noexec-cache", folder, problem, fix))
}

fn other_copy(site: &Site) -> Option<Finding> {
    let (home, own) = (site.folders.home.as_deref()?, std::env::current_exe().ok()?);
    let problem = "the hook runs this copy, which is another build of denywins than the one that you ran";
    let fix = "run `denywins init`, which replaces it";
    hook_copy::differs_from(home, &own)
        .then(|| Finding::new(Level::Warning, "other-binary", hook_copy::path(home).display(), problem, fix))
}

/// A hook in the user's settings is meant to apply that config everywhere.
fn unregistered_config(site: &Site, clients: &[Examined]) -> Option<Finding> {
    let file = Some(site.folders.unregistered_config.as_ref()?.join(CONFIG_NAME)).filter(|file| file.exists())?;
    let mut hooks = clients.iter().flat_map(|client| &client.survey.hooks);
    let level = Level::off_if(hooks.any(|hook| hook.ours && hook.scope == Scope::User));
    let problem = "only XDG_CONFIG_HOME leads here, so a client that is started without it does not get these rules";
    Some(Finding::new(level, "unregistered-config", file.display(), problem, "run `denywins init --user`"))
}
