//! OpenCode's plugins, and the ways in which it skips ours without a word.

use std::env;
use std::path::Path;

use serde_json::{Value, json};

use super::{Obstacle, Scope, Survey, record};
use crate::client::settings::Holds;
use crate::manage::setup::entry::{self, BARE_PROGRAM, Launch};
use crate::manage::setup::plugin;
use crate::paths::Disk;
use crate::site::Site;

const MAX_PLUGIN_BYTES: u64 = 1 << 20;

pub(super) fn survey(survey: &mut Survey, site: &Site) {
    let client = survey.client;
    for described in client.description().settings.files.iter().filter(|file| file.holds == Holds::Code) {
        for file in site.settings_paths(client, described).iter().filter(|file| file.symlink_metadata().is_ok()) {
            list(survey, described.scope, file);
        }
    }
    let switches = [
        ("OPENCODE_PURE", "every plugin", None),
        ("OPENCODE_DISABLE_PROJECT_CONFIG", "a project's plugins", Some(Scope::Project)),
    ];
    for (variable, skipped, scope) in switches.into_iter().filter(|(variable, ..)| is_set(variable)) {
        let stopped = survey.hooks.iter_mut().filter(|hook| scope.is_none_or(|scope| hook.scope == scope));
        for hook in stopped.filter(|hook| hook.off.is_none()) {
            let problem = format!("`{variable}` is set in this shell, so OpenCode skips {skipped}");
            hook.off = Some(Obstacle::new("hooks-disabled", &hook.file, problem, "unset that variable"));
        }
    }
}

fn is_set(variable: &str) -> bool {
    env::var(variable).is_ok_and(|value| ["1", "true", "yes", "on", "y"].contains(&value.to_lowercase().as_str()))
}

/// Ours stands in the list as a hook for each event, with the command that it starts.
fn list(survey: &mut Survey, scope: Scope, file: &Path) {
    let (client, bytes) = (survey.client, Disk::read(file, MAX_PLUGIN_BYTES).unwrap_or_default());
    let text = String::from_utf8_lossy(&bytes);
    if !plugin::is_ours(&text) && file.file_stem().is_none_or(|name| name != BARE_PROGRAM) {
        return survey.add(scope, file, &json!({ "plugin": [{ "type": "plugin" }] }), None);
    }
    let launch = plugin::launch_of(client, &text);
    let changed = launch.is_none().then(|| {
        let problem = "this is not the plugin that `init` writes, and OpenCode silently skips one that fails to load";
        let flag = match scope {
            Scope::Managed => " --managed",
            Scope::User => " --user",
            _ => "",
        };
        let fix = format!("run `denywins init{flag} --client opencode`, and keep formatters away from the file");
        Obstacle::new("changed-plugin", file, problem, fix)
    });
    let launch = Launch { has_copy: true, ..launch.unwrap_or_else(|| Launch::of(BARE_PROGRAM)) };
    let hooks = client.events().iter().map(|event| (&event.name, json!([entry::item(client, event, &launch)])));
    survey.add(scope, file, &hooks.collect(), changed.or_else(|| unlisted(scope, file)));
}

/// OpenCode looks for no plugins in its managed folder, so the settings there have to name ours.
fn unlisted(scope: Scope, file: &Path) -> Option<Obstacle> {
    let settings = ["opencode.json", "opencode.jsonc"].map(|name| file.with_file_name(name));
    let names_it = |plugins: Value| plugins.to_string().contains("denywins.js");
    (scope == Scope::Managed && !settings.iter().any(|file| names_it(record(file)["plugin"].take()))).then(|| {
        let (problem, fix) =
            ("OpenCode loads no managed plugin that is not listed here", r#"add "plugin": ["./denywins.js"]"#);
        Obstacle::new("ignored-hook", &settings[0], problem, fix)
    })
}
