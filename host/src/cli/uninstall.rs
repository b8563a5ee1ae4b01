//! `denywins uninstall`: takes the hook out of clients' settings. The config stays.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::init::changes::{self, shown};
use super::init::config_file;
use super::terminal::{note, print_json, say};
use super::{Shared, Status};
use crate::client::Client;
use crate::manage::setup::edit::Change;
use crate::manage::setup::file::SettingsFile;
use crate::site::Site;

#[derive(clap::Args)]
pub struct Args {
    /// A client to remove the hook from. May be repeated. Defaults to all
    #[arg(long = "client", value_name = "CLIENT", ignore_case = true, value_delimiter = ',')]
    clients: Vec<Client>,
    /// Remove it from this user's settings, rather than the project's
    #[arg(long)]
    user: bool,
}

pub fn run(Args { clients, user }: Args, shared: Shared) -> Result<Status> {
    let site = Site::for_changes()?;
    let clients: Vec<_> = Client::all().filter(|client| clients.is_empty() || clients.contains(client)).collect();
    let plan = || -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for &client in &clients {
            for (described, path) in client.files(&site, user)? {
                // A broken file that never held our hook is no reason to keep it elsewhere.
                if std::fs::read_to_string(&path).map_or(true, |text| text.contains("denywins")) {
                    changes.extend(Some(client.unregister(described, &path)?).filter(Change::is_needed));
                }
            }
        }
        Ok(changes)
    };
    changes::confirm(&site, shared, plan)?;
    let changes = changes::apply(&site, &config_file(&site, user)?, plan)?;
    let remaining: Vec<_> = clients.iter().flat_map(|client| still_registered(&site, *client, user)).collect();
    if shared.json {
        let remaining: Vec<_> = remaining.iter().map(|(path, _)| path.to_string_lossy()).collect();
        print_json(&json!({ "files": changes::as_json(&changes), "still_registered": remaining }))?;
        return Ok(Status::Success);
    }
    changes::print(&site, &changes);
    say(match (changes.is_empty(), user) {
        (true, _) if remaining.iter().any(|(_, remedy)| *remedy == OWN_LINE) => "Nothing was removed.",
        (true, true) => "The hook is not registered in this user's settings.",
        (true, false) => "The hook is not registered in this project.",
        (false, _) => "The hook is removed. denywins.toml stays, and `denywins init` puts it in force again.",
    });
    for (path, remedy) in remaining {
        note(format!("It is still registered in {}: {remedy}.", shown(&site, &path)));
    }
    Ok(Status::Success)
}

const OWN_LINE: &str = "a line of your own runs it there, which is yours to edit";

/// The files that still run the hook, each with what removes it.
fn still_registered(site: &Site, client: Client, user: bool) -> Vec<(PathBuf, &'static str)> {
    let mut files = [user, !user].map(|user| client.files(site, user).unwrap_or_default()).concat();
    files.dedup_by(|a, b| a.1 == b.1);
    let remedy = |(described, path): (_, PathBuf)| {
        let has_own_line = |file: SettingsFile| file.value["hooks"].to_string().contains("denywins hook");
        let remedy = match client.unregister(described, &path).ok()?.is_needed() {
            true if user => "`denywins uninstall` removes that",
            true => "`denywins uninstall --user` removes that",
            false if SettingsFile::read(client, described, &path).is_ok_and(has_own_line) => OWN_LINE,
            false => return None,
        };
        Some((path, remedy))
    };
    files.into_iter().filter_map(remedy).collect()
}
