//! Gemini CLI's trust in a folder, and its list of disabled hooks.

use std::env;
use std::path::Path;

use super::{Obstacle, Scope, Survey, record};
use crate::client::settings::Holds;
use crate::manage::setup::is_within;
use crate::site::Site;

pub(super) fn survey(survey: &mut Survey, site: &Site) {
    // A project has no say in whether it needs trust.
    let mut deciding = survey.settings.iter().rev().filter(|(scope, _)| *scope != Scope::Project);
    let needs_trust = deciding.find_map(|(_, file)| file.value["security"]["folderTrust"]["enabled"].as_bool());
    let described = survey.client.settings.files.iter().filter(|file| file.holds == Holds::Trust);
    let trust_file = described.flat_map(|file| site.settings_paths(survey.client, file)).next().unwrap_or_default();
    if !trust_by_variable().unwrap_or_else(|| needs_trust == Some(false) || is_trusted(&trust_file, &site.local)) {
        let problem = "Gemini CLI does not trust this folder, so it runs no hook from its settings here";
        let obstacle =
            Obstacle::new("untrusted-folder", &trust_file, problem, "start `gemini` here, and trust the folder");
        survey.switch_off(&obstacle, |hook| hook.scope != Scope::Plugin);
    }
    survey.apply_switches();
    // These lists add up over all files.
    let lists = survey
        .settings
        .iter()
        .filter_map(|(_, file)| Some((file.path.clone(), file.value["hooksConfig"]["disabled"].as_array()?.clone())));
    for (file, names) in lists.collect::<Vec<_>>() {
        let obstacle =
            Obstacle::new("hooks-disabled", &file, "`hooksConfig.disabled` lists a hook", "remove it from that list");
        survey
            .switch_off(&obstacle, |hook| names.contains(hook.handler.get("name").unwrap_or(&hook.handler["command"])));
    }
}

fn trust_by_variable() -> Option<bool> {
    let flag = |name| env::var(name).ok()?.parse().ok();
    if flag("GEMINI_RESTRICTED_MODE") == Some(true) { Some(false) } else { flag("GEMINI_CLI_TRUST_WORKSPACE") }
}

/// The rule with the longest path decides.
fn is_trusted(file: &Path, folder: &Path) -> bool {
    let rules = record(file);
    let covering = rules.as_object().into_iter().flatten().filter(|(path, level)| {
        let path = Path::new(path);
        is_within(folder, path.parent().filter(|_| *level == "TRUST_PARENT").unwrap_or(path))
    });
    covering
        .max_by_key(|(path, _)| path.len())
        .is_some_and(|(_, level)| level == "TRUST_FOLDER" || level == "TRUST_PARENT")
}
