//! `denywins remove`: takes a policy out of a config and its lock.

use anyhow::Result;
use serde_json::json;

use super::review::Target;
use super::terminal::{note, print_json, say};
use super::{Shared, Status};
use crate::config::{Config, kept};
use crate::share::edit::{self, Edit};
use crate::share::transaction::Transaction;
use crate::site::Site;

#[derive(clap::Args)]
pub struct Args {
    /// The policy's name in the config
    name: String,
    #[command(flatten)]
    target: Target,
}

/// The store keeps the component, since other projects may have pinned it.
pub fn run(Args { name, target }: Args, shared: Shared) -> Result<Status> {
    let site = Site::for_changes()?;
    let config = edit::config_down_to(&site, target.kind())?;
    let layer = &edit::find(&site, &config, target.kind(), &name)?.layer;
    let (mut edit, mut transaction) = (Edit::open(&site, layer)?, Transaction::for_layer(layer.kind));
    edit.remove(&name)?;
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
