//! Where Copilot CLI finds hooks, and what stops them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Obstacle, Registration, Scope, Survey, matching, record};
use crate::client::setup::{Product, is_within, managed};
use crate::process;
use crate::site::Site;

const TIME_TO_LIST: Duration = Duration::from_secs(30);

pub(super) fn survey(survey: &mut Survey, site: &Site) {
    let (root, home): (&Path, _) = (site.root.folder.as_ref(), Product::Copilot.user_folder(site).unwrap_or_default());
    let policies = managed::file(Product::Copilot).with_file_name("");
    let disabled =
        |file: &Path| Obstacle::new("hooks-disabled", file, "`disableAllHooks` switches hooks off", "remove that key");
    let folders =
        [(Scope::Managed, policies), (Scope::User, home.join("hooks")), (Scope::Project, root.join(".github/hooks"))];
    for (scope, folder) in folders {
        for path in matching(&folder, "*.json") {
            // In a file of hooks, the switch covers that file alone.
            if survey.list(scope, &path, None).is_some_and(|file| file.value["disableAllHooks"] == true) {
                survey.switch_off(&disabled(&path), |hook| hook.file == path && hook.scope != Scope::Managed);
            }
        }
    }
    survey.load(Scope::User, &home.join("settings.json"));
    survey.load(Scope::Project, &root.join(".github/copilot/settings.json"));
    survey.load(Scope::Local, &root.join(".github/copilot/settings.local.json"));
    survey.list_plugins(site, "installed-plugins/**/hooks.json");
    if let Some((_, file)) = survey.setting("/disableAllHooks").filter(|(value, _)| **value == true) {
        survey.switch_off(&disabled(file), |hook| hook.scope != Scope::Managed);
    }
    // It reads Claude Code's project settings too, this switch included.
    let claude = Product::Claude.project_files().iter().map(|file| root.join(file));
    for file in claude.filter(|file| record(file)["disableAllHooks"] == true) {
        survey.switch_off(&disabled(&file), |hook| hook.scope != Scope::Managed);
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
            Product::Copilot.trust_step(true).unwrap_or_default(),
        ));
    }
}

/// `disabledHooks` lists hashes of hooks, which only Copilot CLI can make.
fn check_disabled_keys(survey: &mut Survey, settings: &Path) {
    let record = record(settings);
    let Some(disabled) = record["disabledHooks"].as_array().filter(|keys| !keys.is_empty()) else { return };
    let Some(listed) = discover(&survey.hooks) else {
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
fn discover(hooks: &[Registration]) -> Option<Vec<Value>> {
    let (copilot, home) = (Product::Copilot.program()?, tempfile::tempdir().ok()?);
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
