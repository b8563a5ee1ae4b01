//! The hooks of Claude Code's plugins and agents.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::agents::Agents;
use super::{Obstacle, Scope, Survey, record, variables};
use crate::client::Client;
use crate::manage::setup::real;
use crate::site::Site;

pub(super) struct Plugin {
    /// `name@marketplace`.
    pub id: String,
    pub folder: PathBuf,
}

pub(super) fn survey(survey: &mut Survey, site: &Site) {
    plugins(site, survey.client).iter().for_each(|plugin| add_plugin(survey, plugin));
    add_frontmatter(survey, site);
    survey.apply_switches();

    // Any file's `env` reaches every hook, and its PATH decides what a bare name runs.
    let mut env: Vec<_> = survey.settings.iter().flat_map(|(_, file)| variables(&file.value["env"])).collect();
    env.retain(|(name, _)| !matches!(name.as_str(), "HOME" | "XDG_CONFIG_HOME" | "CLAUDE_PROJECT_DIR"));
    survey.hooks.iter_mut().for_each(|hook| hook.env.extend(env.clone()));
}

fn add_frontmatter(survey: &mut Survey, site: &Site) {
    let definitions = Agents::of(survey.client, site).defined;
    let state = match std::env::var_os("CLAUDE_CONFIG_DIR") {
        Some(folder) => PathBuf::from(folder),
        None => site.folders.home.clone().unwrap_or_default(),
    };
    let is_trusted = std::cell::LazyCell::new(|| {
        let projects = record(&state.join(".claude.json"))["projects"].take();
        let accepted =
            |folder: &Path| projects[folder.to_string_lossy().replace('\\', "/")]["hasTrustDialogAccepted"] == true;
        site.local.ancestors().any(accepted) || real(&site.local).ancestors().any(accepted)
    });
    for agent in definitions.iter().filter(|agent| agent.settings.get("hooks").is_some()) {
        let off = match agent.scope {
            Scope::Project if !*is_trusted => Some(Obstacle::new(
                "untrusted-folder",
                &agent.file,
                "the hooks in a project agent's frontmatter run only once the folder is trusted, and this one is not",
                "start `claude` here and trust the folder, or move the rule to denywins.toml",
            )),
            Scope::Plugin => Some(Obstacle::new(
                "ignored-hook",
                &agent.file,
                "Claude Code ignores the hooks in the frontmatter of a plugin's agent",
                "move the rule to denywins.toml",
            )),
            _ => None,
        };
        survey.add(Scope::Agent, &agent.file, &agent.settings["hooks"], off);
    }
}

fn add_plugin(survey: &mut Survey, Plugin { id, folder }: &Plugin) {
    let first = survey.hooks.len();
    let manifest = folder.join(".claude-plugin/plugin.json");
    let declared = record(&manifest)["hooks"].take();
    let mut files = vec![folder.join("hooks/hooks.json")];
    for item in declared.as_array().map_or(std::slice::from_ref(&declared), Vec::as_slice) {
        match item {
            Value::String(path) => files.push(folder.join(path.trim_start_matches("./"))),
            inline => survey.add(Scope::Plugin, &manifest, inline.get("hooks").unwrap_or(inline), None),
        }
    }
    files.dedup();
    let like_settings = &survey.client.description().settings.files[0];
    files.iter().for_each(|file| _ = survey.list(Scope::Plugin, like_settings, file, None));
    let enabled = survey.setting(&format!("/enabledPlugins/{}", id.replace('~', "~0").replace('/', "~1")));
    let off = enabled.is_none_or(|(value, _)| *value == false).then(|| {
        let file = enabled.map_or(manifest.as_path(), |(_, file)| file);
        Obstacle::new("plugin-disabled", file, format!("the plugin {id} is not enabled"), "enable it with `/plugin`")
    });
    for hook in &mut survey.hooks[first..] {
        hook.env.push(("CLAUDE_PLUGIN_ROOT".to_owned(), folder.to_string_lossy().into_owned()));
        hook.off = hook.off.take().or_else(|| off.clone());
    }
}

/// The plugins installed for the user or for this project.
pub(super) fn plugins(site: &Site, client: Client) -> Vec<Plugin> {
    let Some(folder) = site.user_folder(client) else { return Vec::new() };
    let installed = record(&folder.join("plugins/installed_plugins.json"));
    let plugin = |(id, installs): (&String, &Value)| {
        let installs = installs.as_array().map_or(std::slice::from_ref(installs), Vec::as_slice);
        let applies =
            |install: &&Value| install["projectPath"].as_str().is_none_or(|project| site.local.starts_with(project));
        Some(Plugin { id: id.clone(), folder: installs.iter().find(applies)?["installPath"].as_str()?.into() })
    };
    installed["plugins"].as_object().into_iter().flatten().filter_map(plugin).collect()
}
