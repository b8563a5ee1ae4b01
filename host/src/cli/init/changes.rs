//! Makes and reports the changes to files that `init` and `uninstall` have planned.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::cli::Shared;
use crate::cli::terminal::{self, say};
use crate::config::{self, Document};
use crate::manage::setup::edit::Change;
use crate::site::Site;
use crate::text;

/// Asks, where there is a person to ask. Either way, a plan that cannot be made fails here, before anything is written.
pub fn confirm(site: &Site, shared: Shared, plan: impl Fn() -> Result<Vec<Change>>) -> Result<()> {
    let names: Vec<_> =
        plan()?.iter().filter(|change| change.is_needed()).map(|change| shown(site, &change.path)).collect();
    if io::stdin().is_terminal() && !names.is_empty() {
        terminal::confirm(&format!("Change {}?", text::listed(&names)), shared.yes)?;
    }
    Ok(())
}

/// Puts files back if a later one cannot be written. Files can change while a question is open, so this plans again.
pub fn apply(site: &Site, config: &Path, plan: impl Fn() -> Result<Vec<Change>>) -> Result<Vec<Change>> {
    let _turn = config::take_turn(site, config);
    let changes = plan()?;
    let mut done: Vec<&Change> = Vec::new();
    for change in changes.iter().filter(|change| change.is_needed()) {
        // Two of the paths may be names of one file.
        if Document::read(&change.path).is_ok_and(|now| now.map(|now| now.text) == change.after) {
            continue;
        }
        if let Err(error) = change.apply() {
            for Change { path, before, after } in done {
                Change { path: path.clone(), before: after.clone(), after: before.clone() }.apply()?;
            }
            bail!("{error:#}\nhelp: check its folder's permissions and free space, and try again. Nothing was changed");
        }
        done.push(change);
    }
    Ok(changes)
}

pub fn shown(site: &Site, path: &Path) -> String {
    path.strip_prefix(&site.local).unwrap_or(path).display().to_string()
}

pub fn as_json(changes: &[Change]) -> Value {
    changes.iter().map(|change| json!({ "path": change.path.to_string_lossy(), "change": change.name() })).collect()
}

pub fn print(site: &Site, changes: &[Change]) {
    changes.iter().for_each(|change| say(format!("{:9} {}", change.name(), shown(site, &change.path))));
}
