//! `denywins forget`: drops the copy that stands in for a missing or conflicted config.

use anyhow::{Context, Result};
use serde_json::json;

use super::terminal::{note, print_json, say};
use super::{Shared, Status};
use crate::config::{Config, kept};
use crate::site::Site;

pub fn run(shared: Shared) -> Result<Status> {
    let site = Site::here()?;
    let files = kept::forget(&site).context("cannot drop the copy")?;
    if shared.json {
        print_json(&json!({ "forgotten": files.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>() }))?;
    } else if files.is_empty() {
        say("No copy of a config is in force here.");
    } else {
        files.iter().for_each(|file| say(format!("Dropped the copy of {}.", file.display())));
        if let Err(fault) = Config::load(&site) {
            note(format!("The hook now blocks every call here: {fault}"));
        }
    }
    Ok(Status::Success)
}
