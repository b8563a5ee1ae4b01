//! Where Gemini CLI finds hooks, and what stops them.

use std::env;
use std::path::{Path, PathBuf};

use super::{Obstacle, Scope, Survey, folders_above, record};
use crate::client::setup::{Product, is_within, managed};
use crate::site::Site;

const SETTINGS: &str = ".gemini/settings.json";

pub(super) fn survey(survey: &mut Survey, site: &Site) {
    let system =
        env::var_os("GEMINI_CLI_SYSTEM_SETTINGS_PATH").map_or_else(|| managed::file(Product::Gemini), PathBuf::from);
    let home = Product::Gemini.user_folder(site).unwrap_or_default();
    survey.load(Scope::Managed, &system.with_file_name("system-defaults.json"));
    survey.load(Scope::User, &home.join("settings.json"));
    let needs_trust = survey.setting("/security/folderTrust/enabled").is_none_or(|(value, _)| *value != false);
    for file in folders_above(site).map(|folder| folder.join(SETTINGS)) {
        let fix = "start it in the project's root, or run `denywins init --user --client gemini`";
        survey.list(Scope::Project, &file, Some(Obstacle::subdirectory(Product::Gemini, &file, fix)));
    }
    survey.load(Scope::Project, &site.local.join(SETTINGS));
    survey.load(Scope::Managed, &system);
    survey.list_plugins(site, "extensions/*/hooks/hooks.json");

    let trust_file =
        env::var_os("GEMINI_CLI_TRUSTED_FOLDERS_PATH").map_or_else(|| home.join("trustedFolders.json"), PathBuf::from);
    if needs_trust && !is_trusted(&trust_file, &site.local) {
        let problem = "Gemini CLI does not trust this folder, so it runs no hook from its settings here";
        let obstacle =
            Obstacle::new("untrusted-folder", &trust_file, problem, "start `gemini` here, and trust the folder");
        survey.switch_off(&obstacle, |hook| hook.scope != Scope::Plugin);
    }
    if let Some((_, file)) = survey.setting("/hooksConfig/enabled").filter(|(value, _)| **value == false) {
        let obstacle = Obstacle::new(
            "hooks-disabled",
            file,
            "`hooksConfig.enabled` is false, which switches hooks off",
            "remove that key",
        );
        survey.switch_off(&obstacle, |_| true);
    }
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
    let directory = site.local.to_string_lossy().into_owned();
    for hook in &mut survey.hooks {
        hook.env = ["GEMINI_PROJECT_DIR", "CLAUDE_PROJECT_DIR"].map(|name| (name.to_owned(), directory.clone())).into();
    }
}

/// The rule with the longest path decides.
fn is_trusted(file: &Path, folder: &Path) -> bool {
    if let Ok(set @ ("true" | "false")) = env::var("GEMINI_CLI_TRUST_WORKSPACE").as_deref() {
        return set == "true";
    }
    let rules = record(file);
    let covering = rules.as_object().into_iter().flatten().filter(|(path, level)| {
        let path = Path::new(path);
        is_within(folder, path.parent().filter(|_| *level == "TRUST_PARENT").unwrap_or(path))
    });
    covering
        .max_by_key(|(path, _)| path.len())
        .is_some_and(|(_, level)| level == "TRUST_FOLDER" || level == "TRUST_PARENT")
}
