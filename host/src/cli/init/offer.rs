//! Offers to bring the rules of Claude Code's `permissions.deny` into the config.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::changes::shown;
use super::starter;
use crate::cli::Shared;
use crate::cli::terminal::{confirm, counted, note};
use crate::client::Client;
use crate::client::settings::Scope;
use crate::manage::setup::file::SettingsFile;
use crate::manage::setup::permissions::Translation;
use crate::site::Site;
use crate::text;

/// What came of one settings file's list.
pub struct Offer {
    file: String,
    /// How the names of its tables start.
    prefix: &'static str,
    translation: Translation,
    is_accepted: bool,
    /// Whether there was a way to ask.
    was_made: bool,
}

/// A list is offered until the config has one of its tables, so that rules which were taken out stay out.
pub fn make(site: &Site, config: &Path, user: bool, shared: Shared) -> Result<Vec<Offer>> {
    let (client, tables, mut offers) = (Client::DEFAULT, starter::tables_in(config)?, Vec::new());
    for (described, path) in client.files(site, user)? {
        let prefix = if described.scope == Scope::Local { "claude-local" } else { "claude" };
        // `init` names the flaws of a file that it registers in, and has no business with any other.
        let Ok(settings) = SettingsFile::read(client, described, &path) else { continue };
        let rules = settings.value["permissions"]["deny"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let folder = path
            .parent()
            .filter(|_| user)
            .map(|folder| format!("{}/", crate::paths::escape(&folder.to_string_lossy())));
        let translation = Translation::of(rules, &folder.unwrap_or_default());
        if translation.brought.is_empty() || Translation::table_names(prefix).any(|name| tables.contains_key(&name)) {
            continue;
        }
        let (file, was_made) = (shown(site, &path), shared.yes || io::stdin().is_terminal());
        if was_made && !shared.yes {
            note(format!("These rules of {file} hold only in {client}:"));
            translation.brought.iter().for_each(|rule| note(format!("  {}", text::line(rule, 200))));
        }
        let readers = if described.scope == Scope::Local { " and for everyone who shares that file" } else { "" };
        let question = format!("Copy them into {}, to hold in every client{readers}?", shown(site, config));
        let is_accepted = was_made && confirm(&question, shared.yes).is_ok();
        offers.push(Offer { file, prefix, translation, is_accepted, was_made });
    }
    Ok(offers)
}

impl Offer {
    /// For the config, if the offer was accepted.
    pub fn tables(&self) -> Vec<String> {
        let heading = format!("# From `permissions.deny` in {}.", text::line(&self.file, 500));
        let tables = self.translation.tables(self.prefix).into_iter().filter(|_| self.is_accepted);
        tables.map(|table| format!("{heading}\n{table}")).collect()
    }

    pub fn report(&self) -> Option<String> {
        let Translation { brought, left, .. } = &self.translation;
        let left = left.iter().map(|(rule, why)| format!("\n  Not copied: {}, since {why}.", text::line(rule, 200)));
        let start = format!("Copied {} from {}, whose own list stays as it is.", rules(brought.len()), self.file);
        self.is_accepted.then(|| start + &left.collect::<String>())
    }

    /// The step that takes the offer up, where nobody could be asked.
    pub fn step(&self, user: bool) -> Option<String> {
        let (count, flag) = (rules(self.translation.brought.len()), if user { " --user" } else { "" });
        (!self.was_made).then(|| {
            format!("Run `denywins init{flag} --yes` to copy {count} from `permissions.deny` in {}, to hold in every client.", self.file)
        })
    }

    pub fn as_json(&self) -> Value {
        let left = self.translation.left.iter().map(|(rule, why)| json!({ "rule": rule, "why": why }));
        json!({ "file": self.file, "copied": self.is_accepted, "rules": self.translation.brought, "left": Value::from_iter(left) })
    }
}

fn rules(count: usize) -> String {
    counted(count as u64, "deny rule", "deny rules")
}
