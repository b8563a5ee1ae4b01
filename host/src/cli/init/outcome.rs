//! What `init` has done, and what is left to a person.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::changes;
use super::offer::Offer;
use crate::cli::Shared;
use crate::cli::doctor::described;
use crate::cli::terminal::{note, print_json, say, step_for, titles};
use crate::client::Client;
use crate::client::settings::Scope;
use crate::config::CONFIG_NAME;
use crate::judge::Judge;
use crate::manage::doctor::Finding;
use crate::manage::setup::edit::Change;
use crate::paths::Repository;
use crate::site::Site;
use crate::text;

pub struct Outcome {
    pub user: bool,
    /// Nobody named the clients.
    pub is_detected: bool,
    pub clients: Vec<Client>,
    pub changes: Vec<Change>,
    /// The hook's copy of the binary, if it is new.
    pub copy: Option<PathBuf>,
    pub offers: Vec<Offer>,
    pub warnings: Vec<Finding>,
    pub trust_steps: Vec<(Client, String)>,
}

impl Outcome {
    pub fn print(&self, site: &Site, judge: &Judge, shared: Shared) -> Result<()> {
        let mut steps = Vec::from_iter(self.trust_steps.iter().map(|(client, step)| step_for(*client, step)));
        if judge.guards.iter().any(|guard| guard.is_untrusted()) {
            steps.push("Run `denywins trust`: until then, what the config grants is void.".to_owned());
        }
        steps.extend(self.offers.iter().filter_map(|offer| offer.step(self.user)));
        let policies = Vec::from_iter(judge.guards.iter().map(|guard| guard.instance.name.as_str()));
        if shared.json {
            let (files, offers) =
                (changes::as_json(&self.changes), Vec::from_iter(self.offers.iter().map(Offer::as_json)));
            let Self { clients, warnings, copy, .. } = self;
            return print_json(&json!({
                "clients": clients, "policies": policies, "files": files, "warnings": warnings, "steps": steps,
                "deny_lists": offers, "copy": copy,
            }));
        }
        changes::print(site, &self.changes);
        self.copy.iter().for_each(|copy| say(format!("{:9} {}, for the hook to run", "copied to", copy.display())));
        say(format!("\nRegistered with {}: {}.", titles(self.clients.iter().copied()), text::listed(&policies)));
        let waiting = titles(self.trust_steps.iter().map(|(client, _)| *client));
        if !waiting.is_empty() {
            say(format!("Not guarded until you trust the hook: {waiting}."));
        }
        let absent = titles(Client::all().filter(|client| self.is_detected && !self.clients.contains(client)));
        if !absent.is_empty() {
            say(format!("Not found here, and so not guarded: {absent}. `--client` adds one."));
        }
        self.offers.iter().filter_map(Offer::report).for_each(say);
        self.warnings.iter().for_each(|warning| note(described(site, warning)));
        let folder = self.copy.as_deref().and_then(Path::parent);
        steps.extend(
            folder.map(|folder| {
                format!("If your shell does not find `denywins`, add {} to your PATH.", folder.display())
            }),
        );
        steps.push("Run `denywins prove` to see each guard fire, and start a new session of your client.".to_owned());
        steps.extend(self.sharing(site));
        say(format!("\nNext:\n- {}", steps.join("\n- ")));
        Ok(())
    }

    fn sharing(&self, site: &Site) -> Option<String> {
        Repository::at(&site.disk, &site.root.folder).filter(|_| !self.user)?;
        let shared = self.clients.iter().flat_map(|client| client.init_files(&[Scope::Project])).map(|(_, path)| path);
        let files = Vec::from_iter(std::iter::once(CONFIG_NAME.to_owned()).chain(shared));
        Some(format!("To guard your team too, commit {}.", text::listed(&files)))
    }
}
