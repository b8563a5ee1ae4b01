//! What stops Copilot CLI's hooks, besides its own switch.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Obstacle, Registration, Scope, Survey, record};
use crate::client::Client;
use crate::manage::setup::is_within;
use crate::process;
use crate::site::Site;

const TIME_TO_LIST: Duration = Duration::from_secs(30);

pub(super) fn survey(survey: &mut Survey, site: &Site) {
    let (root, home): (&Path, _) = (site.root.folder.as_ref(), site.user_folder(survey.client).unwrap_or_default());
    survey.apply_switches();
    // It reads Claude Code's project settings too, this switch included.
    let claude = Client::DEFAULT.project_files().into_iter().map(|file| root.join(file));
    for file in claude.filter(|file| record(file)["disableAllHooks"] == true) {
        survey.switch_off(&Obstacle::switched_off(&file, "disableAllHooks"), |hook| hook.scope != Scope::Managed);
    }
    check_disabled_keys(survey, &home.join("settings.json"));

    // The form in which it keeps its trust is not documented, so a missing record is only a doubt.
    let config = home.join("config.json");
    let state = record(&config);
    let listed = ["trustedFolders", "trusted_folders"].into_iter().filter_map(|key| state[key].as_array()).flatten();
    let is_trusted =
        listed.filter_map(|folder| folder.as_str().map(PathBuf::from)).any(|folder| is_within(&site.local, &folder));
    if !is_trusted && survey.hooks.iter().any(|hook| hook.scope == Scope::Project) {
        let problem =
            "Copilot CLI runs a repository's hooks only in a trusted folder, and this one is not listed as one";
        survey.doubts.push(Obstacle::new(
            "untrusted-folder",
            &config,
            problem,
            survey.client.trust_step(true).unwrap_or_default(),
        ));
    }
}

/// `disabledHooks` lists hashes of hooks, which only Copilot CLI can make.
fn check_disabled_keys(survey: &mut Survey, settings: &Path) {
    let record = record(settings);
    let Some(disabled) = record["disabledHooks"].as_array().filter(|keys| !keys.is_empty()) else { return };
    let Some(listed) = discover(survey.client, &survey.hooks) else {
        let problem = "`disabledHooks` switches some hooks off, and Copilot CLI did not say which";
        let fix = "see that no denywins hook is among them, or remove that key";
        return survey.doubts.push(Obstacle::new("hooks-disabled", settings, problem, fix));
    };
    for found in listed.iter().filter(|found| disabled.contains(&found["disableKey"])) {
        let index = || Path::new(found["source"].as_str()?).file_stem()?.to_str()?.parse::<usize>().ok();
        let Some(hook) = index().and_then(|index| survey.hooks.get_mut(index)) else { continue };
        if hook.scope != Scope::Managed {
            let fix = format!("remove {} from that list", found["disableKey"]);
            hook.off.get_or_insert(Obstacle::new("hooks-disabled", settings, "`disabledHooks` names the hook", fix));
        }
    }
}

/// What Copilot CLI says of these hooks. It is asked in a scratch home, where each has a file that is
/// named for its index.
fn discover(client: Client, hooks: &[Registration]) -> Option<Vec<Value>> {
    let (copilot, home) = (client.program()?, tempfile::tempdir().ok()?);
    let folder = home.path().join("hooks");
    fs::create_dir(&folder).ok()?;
    for (index, hook) in hooks.iter().enumerate() {
        let file = json!({ "version": 1, "hooks": { &hook.event: [hook.handler] } });
        fs::write(folder.join(format!("{index}.json")), file.to_string()).ok()?;
    }
    let mut command = Command::new(copilot);
    command.args(["--headless", "--stdio"]).env("COPILOT_HOME", home.path()).current_dir(home.path());
    // Offline, it wants a model's address, though it calls none. Nothing can listen on this one.
    command.envs([("COPILOT_OFFLINE", "true"), ("COPILOT_PROVIDER_BASE_URL", "http://127.0.0.1:0")]);
    command.envs([("COPILOT_MODEL", "none"), ("COPILOT_AUTO_UPDATE", "false")]);
    let parameters = json!({ "projectPaths": [home.path().to_str()?] });
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "hooks.discover", "params": parameters }).to_string();
    let reply = |output: &str| {
        let bodies = output.split("Content-Length:").filter_map(|message| message.split_once("\r\n\r\n"));
        bodies.filter_map(|(_, body)| serde_json::from_str::<Value>(body).ok()).find(|reply| reply["id"] == 1)
    };
    let input = format!("Content-Length: {}\r\n\r\n{request}", request.len());
    let finished = process::converse(&mut command, input.as_bytes(), TIME_TO_LIST, |output| reply(output).is_some());
    reply(&finished.ok()?.stdout)?["result"]["hooks"].as_array().cloned()
}
