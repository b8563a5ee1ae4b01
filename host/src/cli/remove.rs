//! `denywins remove`: takes a policy or a baseline out of a config and its lock.

use anyhow::{Result, bail};
use serde_json::json;

use super::review::Target;
use super::terminal::{note, print_json, say};
use super::{Shared, Status};
use crate::config::{Config, kept};
use crate::share::edit::{self, Edit};
use crate::share::transaction::Transaction;
use crate::site::Site;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// The policy's name in the config, or a baseline's name or source
    name: String,
    #[command(flatten)]
    target: Target,
}

/// The store keeps its copy, since other projects may have pinned it.
pub fn run(Args { name, target }: Args, shared: Shared) -> Result<Status> {
    let site = Site::for_changes()?;
    let config = edit::config_down_to(&site, target.kind())?;
    let found = edit::find(&site, &config, target.kind(), &name)?;
    let (layer, baseline) = match (&found.policies[..], &found.baselines[..]) {
        ([instance, ..], _) => (&instance.layer, None),
        ([], [.., last]) if found.baselines.iter().all(|other| other.uses == last.uses) => (&last.extender, Some(last)),
        (_, several) => {
            let sources = Vec::from_iter(several.iter().map(|baseline| baseline.label()));
            bail!(
                "several baselines are named `{}`\nhelp: give its source: {}",
                text::line(&name, 100),
                text::choices(&sources)
            )
        }
    };
    let (mut edit, mut transaction) = (Edit::open(&site, layer)?, Transaction::for_layer(layer.kind));
    match baseline {
        Some(baseline) => edit.remove_baseline(&site, baseline)?,
        None => edit.remove(&name)?,
    }
    edit.write(&mut transaction)?;
    transaction.commit();
    kept::remember_current(&site);

    let file = layer.document.file.display();
    if shared.json {
        print_json(&json!({ "name": name, "config": file.to_string() }))?;
    } else {
        say(format!("Removed {name} from {file}."));
        if Config::load_any(&site).is_ok_and(|config| config.has_no_policy()) {
            note("No policy is left here. `denywins add` adds one, and `denywins uninstall` removes the hook.");
        }
    }
    Ok(Status::Success)
}
