//! The two kinds of trust without which Codex skips a hook.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Obstacle, Registration, Scope, Survey};
use crate::client::Client;
use crate::manage::setup::real;
use crate::process;
use crate::site::Site;

const TIME_TO_LIST: Duration = Duration::from_secs(30);

pub(super) fn survey(survey: &mut Survey, site: &Site) {
    let home = site.user_folder(survey.client).unwrap_or_default();
    let config_file = home.join("config.toml");
    let config = survey.settings.iter().find(|(_, file)| file.path == config_file).map(|(_, file)| file.value.clone());
    let config = config.unwrap_or_default();

    // A git worktree has the trust of the main checkout.
    let main = site.main_checkout();
    let folders = std::iter::once(site.local.as_path()).chain(site.folders_above()).chain([main.as_path()]);
    let trust = (folders.flat_map(|folder| [folder.to_owned(), real(folder)]))
        .find_map(|folder| config["projects"][&*folder.to_string_lossy()]["trust_level"].as_str());
    if trust != Some("trusted") {
        let problem = "Codex does not trust this project, so it runs without the project's hooks";
        let obstacle =
            Obstacle::new("untrusted-folder", &config_file, problem, "start `codex` here, and trust the project");
        survey.switch_off(&obstacle, |hook| hook.scope == Scope::Project);
        survey.settings.retain(|(scope, _)| *scope != Scope::Project);
    }
    check_plugins(survey, &home, &config);
    survey.apply_switches();
    check_hook_trust(survey, &config["hooks"]["state"], &config_file);
}

fn check_plugins(survey: &mut Survey, home: &Path, config: &Value) {
    for hook in survey.hooks.iter_mut().filter(|hook| hook.scope == Scope::Plugin && hook.off.is_none()) {
        let name = |up| hook.file.ancestors().nth(up).and_then(Path::file_name).unwrap_or_default().display();
        let id = format!("{}@{}", name(3), name(4));
        let prefix = format!("{id}:");
        let mut keys = config["hooks"]["state"].as_object().into_iter().flatten();
        let file = home.join("config.toml");
        if config["plugins"][&id].is_null() || config["plugins"][&id]["enabled"] == false {
            hook.off = Some(Obstacle::new(
                "plugin-disabled",
                &file,
                format!("the plugin {id} is not enabled"),
                "enable it with `/plugins`",
            ));
        } else if !keys.any(|(key, _)| key.starts_with(&prefix)) {
            hook.off = Some(untrusted_hook(hook, "you have not trusted"));
        }
    }
}

fn check_hook_trust(survey: &mut Survey, state: &Value, config_file: &Path) {
    let mut hashes = HashMap::new();
    for hook in
        survey.hooks.iter_mut().filter(|hook| matches!(hook.scope, Scope::User | Scope::Project) && hook.off.is_none())
    {
        let suffix = key_suffix(hook);
        let records = [hook.file.clone(), real(&hook.file)].map(|file| &state[format!("{}{suffix}", file.display())]);
        let record = records.into_iter().find(|record| record.is_object()).unwrap_or(&Value::Null);
        let mut is_modified = |trusted: &str| {
            let settings = survey.settings.iter().find(|(_, file)| file.path == hook.file);
            let listed =
                hashes.entry(hook.file.clone()).or_insert_with(|| list(survey.client, &settings?.1.value["hooks"]));
            let mut listed = listed.iter().flatten();
            listed.any(|now| {
                now["key"].as_str().is_some_and(|key| key.ends_with(&suffix)) && now["currentHash"] != trusted
            })
        };
        hook.off = match record["trusted_hash"].as_str() {
            _ if record["enabled"] == false => Some(Obstacle::new(
                "hooks-disabled",
                config_file,
                "a hook is disabled in `hooks.state`",
                "enable it in Codex's `/hooks`",
            )),
            None => Some(untrusted_hook(hook, "you have not trusted")),
            Some(trusted) if is_modified(trusted) => {
                Some(untrusted_hook(hook, "has been modified since you trusted it"))
            }
            Some(_) => None,
        };
    }
}

fn untrusted_hook(hook: &Registration, why: &str) -> Obstacle {
    let problem = format!("Codex silently skips a hook that {why}");
    Obstacle::new("untrusted-hook", &hook.file, problem, "start `codex`, and trust it in `/hooks`")
}

/// What follows the file in a hook's key, such as `:pre_tool_use:0:0`.
fn key_suffix(hook: &Registration) -> String {
    let words: String =
        hook.event.chars().flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase())).collect();
    format!(":{}:{}:{}", words.trim_start_matches('_'), hook.position.0, hook.position.1)
}

/// What Codex says of these hooks. Only it knows their hashes. It is asked in a scratch home,
/// since it writes to the one it is given.
fn list(client: Client, events: &Value) -> Option<Vec<Value>> {
    let (codex, home) = (client.program()?, tempfile::tempdir().ok()?);
    let events: Value = events.as_object()?.clone().into_iter().filter(|(_, list)| list.is_array()).collect();
    fs::write(home.path().join("hooks.json"), json!({ "hooks": events }).to_string()).ok()?;
    let mut command = Command::new(codex);
    command.env("CODEX_HOME", home.path()).current_dir(home.path());
    command.args(
        ["features.plugins=false", "features.apps=false", "analytics.enabled=false"]
            .iter()
            .flat_map(|setting| ["-c", setting]),
    );
    list_hooks(&mut command, home.path())
}

/// Asks a Codex for the hooks that it would load in `folder`.
pub fn list_hooks(codex: &mut Command, folder: &Path) -> Option<Vec<Value>> {
    let messages = [
        json!({ "id": 0, "method": "initialize", "params": { "clientInfo": { "name": "denywins", "version": "1" } } }),
        json!({ "method": "initialized" }),
        json!({ "id": 1, "method": "hooks/list", "params": { "cwds": [folder.to_str()?] } }),
    ];
    let input: String = messages.iter().map(|message| format!("{message}\n")).collect();
    let reply = |output: &str| {
        output.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()).find(|reply| reply["id"] == 1)
    };
    let finished =
        process::converse(codex.arg("app-server"), input.as_bytes(), TIME_TO_LIST, |output| reply(output).is_some());
    reply(&finished.ok()?.stdout)?["result"]["data"][0]["hooks"].as_array().cloned()
}
