//! Every hook that a client would find if started here, and whether it will run. Nothing is changed.
//!
//! Its description says which files and switches it has. A file named for a client adds what only
//! code can tell, such as whether it trusts a folder.

pub mod agents;
mod claude;
mod codex;
mod copilot;
mod frontmatter;
mod gemini;
mod opencode;
mod registration;
mod runnable;

use std::path::{Path, PathBuf};

use serde_json::Value;

pub use self::codex::list_hooks as list_codex_hooks;
pub use self::registration::Registration;
use super::setup::file::SettingsFile;
use super::setup::{entry, managed};
use crate::client::Client;
pub use crate::client::settings::Scope;
use crate::client::settings::{self, File, Holds, LookedIn, Settings};
use crate::fault::Fault;
use crate::site::Site;

#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle {
    /// A name that programs can rely on.
    pub kind: &'static str,
    /// The file in which to fix it.
    pub file: PathBuf,
    pub fault: Fault,
}

pub struct Survey {
    pub client: Client,
    pub hooks: Vec<Registration>,
    /// The settings files in force, the weakest first.
    pub settings: Vec<(Scope, SettingsFile)>,
    /// The files that the client would discard.
    pub discarded: Vec<Obstacle>,
    /// What may stop hooks, where the files do not settle it.
    pub doubts: Vec<Obstacle>,
}

impl Survey {
    pub fn of(client: Client, site: &Site) -> Self {
        let mut survey =
            Self { client, hooks: Vec::new(), settings: Vec::new(), discarded: Vec::new(), doubts: Vec::new() };
        survey.load_described(site);
        match client.name() {
            "claude" => claude::survey(&mut survey, site),
            "codex" => codex::survey(&mut survey, site),
            "gemini" => gemini::survey(&mut survey, site),
            "copilot" => copilot::survey(&mut survey, site),
            "opencode" => opencode::survey(&mut survey, site),
            _ => survey.apply_switches(),
        }
        let directory = site.local.to_string_lossy().into_owned();
        for hook in &mut survey.hooks {
            hook.env.splice(..0, client.hook.directory_variables.iter().map(|name| (name.clone(), directory.clone())));
        }
        for hook in survey.hooks.iter_mut().filter(|hook| hook.off.is_none()) {
            hook.off = runnable::obstacle(hook, site);
        }
        survey
    }

    /// What a person must still do, if it is only for want of their trust that our hook judges no call.
    pub fn trust_step(&self) -> Option<String> {
        let guards = || self.hooks.iter().filter(|hook| hook.ours && hook.is_guard());
        let is_untrusted = |hook: &&Registration| hook.off.as_ref().is_some_and(Obstacle::is_want_of_trust);
        let hook = guards().find(is_untrusted).filter(|_| guards().all(|hook| hook.off.is_some()))?;
        let obstacle = hook.off.as_ref()?;
        // Trusting the folder may be only the first step.
        let all_steps =
            self.client.trust_step(hook.scope == Scope::Project).filter(|_| obstacle.kind == "untrusted-folder");
        Some(all_steps.unwrap_or(&obstacle.fault.help).to_owned())
    }

    /// The value at a JSON pointer in the strongest file that has one.
    pub fn setting(&self, pointer: &str) -> Option<(&Value, &Path)> {
        self.settings.iter().rev().find_map(|(_, file)| Some((file.value.pointer(pointer)?, file.path.as_path())))
    }

    fn load_described(&mut self, site: &Site) {
        let (client, root) = (self.client, site.root.folder.as_str());
        let files = &client.description().settings.files;
        for described in files.iter().filter(|file| matches!(file.holds, Holds::Settings | Holds::Hooks)) {
            for path in site.settings_paths(client, described) {
                let Some(file) = self.list(described.scope, described, &path, None) else { continue };
                if described.holds == Holds::Hooks {
                    self.apply_own_switches(&file);
                } else if described.scope != Scope::Plugin {
                    self.settings.push((described.scope, file));
                }
            }
        }
        let fix = match files.iter().find(|file| file.init && file.scope == Scope::Local) {
            Some(local) => format!("run `denywins init`, which also registers the hook in {}", base_name(&local.path)),
            None => format!("run `denywins init --user --client {}`", client.name()),
        };
        for described in files.iter().filter(|file| file.from == LookedIn::Start) {
            let is_read_anyway = |folder: &Path| {
                folder == Path::new(root)
                    && files.iter().any(|file| file.from == LookedIn::Root && file.path == described.path)
            };
            for folder in site.folders_above().filter(|folder| !is_read_anyway(folder)) {
                let path = folder.join(&described.path);
                let problem = format!("{client} does not read this file when it is started in a subdirectory");
                let unread =
                    Obstacle::new("subdirectory", &path, problem, format!("start it in the project's root, or {fix}"));
                self.list(described.scope, described, &path, Some(unread));
            }
        }
    }

    /// Of several files that set a switch, the strongest decides.
    fn apply_switches(&mut self) {
        for switch in &self.client.description().settings.switches {
            let counting =
                self.settings.iter().rev().filter(|(scope, _)| !switch.only_if_managed || *scope == Scope::Managed);
            let mut set = counting
                .filter_map(|(scope, file)| Some((*scope, file, settings::select(&file.value, &switch.key).pop()?.1)));
            let Some((scope, file, _)) = set.next().filter(|(.., value)| switch.is_off_at(value)) else { continue };
            let (obstacle, spares) = match switch.only_if_managed {
                true => (Obstacle::only_managed(&file.path, &switch.key, &switch.spares), true),
                false => (Obstacle::switched_off(&file.path, &switch.key), scope != Scope::Managed),
            };
            self.switch_off(&obstacle, |hook| !(spares && switch.spares.contains(&hook.scope)));
        }
    }

    fn apply_own_switches(&mut self, file: &SettingsFile) {
        for switch in &self.client.description().settings.switches {
            if settings::select(&file.value, &switch.key).iter().any(|(_, value)| switch.is_off_at(value)) {
                let obstacle = Obstacle::switched_off(&file.path, &switch.key);
                self.switch_off(&obstacle, |hook| hook.file == file.path && !switch.spares.contains(&hook.scope));
            }
        }
    }

    /// Lists a file's hooks, and returns the file if the client would take it.
    fn list(
        &mut self,
        scope: Scope,
        described: &'static File,
        path: &Path,
        unread: Option<Obstacle>,
    ) -> Option<SettingsFile> {
        if self.settings.iter().any(|(_, file)| file.path == path) || self.discarded.iter().any(|old| old.file == path)
        {
            return None;
        }
        let read = SettingsFile::read(self.client, described, path);
        let unprotected = read.as_ref().ok().filter(|file| scope == Scope::Managed && file.text.is_some());
        let unprotected = unprotected.and_then(|_| managed::unprotected(self.client, path)).map(|place| {
            let problem =
                format!("{} skips this file, because others than root can change {}", self.client, place.display());
            Fault::new(problem, "give it to root, and run `chmod go-w` on it")
        });
        let fault = read.as_ref().map_err(Fault::clone).and_then(SettingsFile::check).err().or(unprotected);
        let void = fault.map(|fault| Obstacle::of_fault("discarded-file", path, fault));
        self.discarded.extend(void.clone());
        let file = read.ok().filter(|file| file.text.is_some())?;
        self.add(scope, path, &file.value["hooks"], void.clone().or(unread));
        void.is_none().then_some(file)
    }

    fn add(&mut self, scope: Scope, file: &Path, events: &Value, off: Option<Obstacle>) {
        for found in Settings::handlers(events) {
            let (event, handler) = (found.event, found.handler);
            let ungrouped = (!found.item["hooks"].is_array() && self.client.settings.groups_handlers).then(|| {
                let problem = format!("a {event} hook is not inside a `hooks` list, so it is ignored");
                Obstacle::new("malformed-hook", file, problem, r#"write it as { "hooks": [ … ] }"#)
            });
            let matcher = found.item["matcher"].as_str().filter(|matcher| !matches!(*matcher, "" | "*" | ".*"));
            let kind = || format!("({} hook)", handler["type"].as_str().unwrap_or("empty"));
            self.hooks.push(Registration {
                client: self.client,
                scope,
                file: file.to_owned(),
                event: event.to_owned(),
                matcher: matcher.map(str::to_owned),
                command: entry::command_of(handler).unwrap_or_else(kind),
                handler: handler.clone(),
                ours: entry::is_ours(handler),
                off: off.clone().or(ungrouped),
                position: found.position,
                env: variables(&handler["env"]).filter(|_| self.client.hook.takes_env).collect(),
            });
        }
    }

    /// Marks the hooks that `stops` picks, unless something stops them already.
    fn switch_off(&mut self, obstacle: &Obstacle, stops: impl Fn(&Registration) -> bool) {
        let stopped = self.hooks.iter_mut().filter(|hook| hook.off.is_none() && stops(hook));
        stopped.for_each(|hook| hook.off = Some(obstacle.clone()));
    }
}

impl Obstacle {
    fn new(kind: &'static str, file: &Path, problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { kind, file: file.to_owned(), fault: Fault::new(problem, fix) }
    }

    pub fn is_want_of_trust(&self) -> bool {
        matches!(self.kind, "untrusted-folder" | "untrusted-hook")
    }

    /// Whether the client does start the hook, which then fails.
    pub fn is_failure_to_start(&self) -> bool {
        matches!(self.kind, "missing-program" | "not-executable")
    }

    /// From a fault that may name the file itself.
    fn of_fault(kind: &'static str, file: &Path, Fault { problem, help, .. }: Fault) -> Self {
        Self::new(kind, file, problem.trim_start_matches(&format!("{}: ", file.display())), help)
    }

    fn switched_off(file: &Path, key: &str) -> Self {
        Self::new("hooks-disabled", file, format!("`{key}` switches hooks off"), "remove that key")
    }

    fn only_managed(file: &Path, key: &str, spared: &[Scope]) -> Self {
        let others = if spared.contains(&Scope::Plugin) { " and plugins'" } else { "" };
        let fix = "ask your administrator to install what `denywins init --managed` prints";
        Self::new("hooks-disabled", file, format!("`{key}` lets only managed{others} hooks run"), fix)
    }
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn variables(env: &Value) -> impl Iterator<Item = (String, String)> {
    env.as_object().into_iter().flatten().filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())))
}

/// A client's own record, or null where it cannot be read.
fn record(path: &Path) -> Value {
    // Claude Code's grows far past the limit on a settings file.
    let bytes = crate::paths::Disk::read(path, 256 << 20).unwrap_or_default();
    jsonc_parser::parse_to_serde_value(&String::from_utf8_lossy(&bytes), &Default::default()).unwrap_or_default()
}
