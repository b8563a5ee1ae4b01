//! `denywins policy push`: publishes a component, with its statements, to a registry.

use anyhow::{Context, Result};
use serde_json::json;

use crate::cli::review::Review;
use crate::cli::terminal::{print_json, say};
use crate::cli::{Shared, Status};
use crate::config::Config;
use crate::sandbox::Sandbox;
use crate::share::artifact::{self, Artifact};
use crate::share::registry::Registry;
use crate::site::Site;

#[derive(clap::Args)]
pub struct Args {
    /// A .wasm file, or an oci:// reference to copy from
    source: String,
    /// oci://host/repo:tag
    destination: String,
}

pub fn run(Args { source, destination }: Args, shared: Shared) -> Result<Status> {
    let reference = (destination.strip_prefix("oci://"))
        .with_context(|| format!("`{destination}` is not a reference\nhelp: write oci://host/repo:tag"))?;
    let site = Site::here()?;
    let config = Config::load_any(&site)?;
    let artifact = Artifact::fetch(&artifact::parse_source(&source)?, &config)?;
    let registry = Registry::open(reference)?;
    let sandbox = Sandbox::new(site.folders.cache.as_deref());
    let review = Review::new(artifact, &config, &sandbox).map_err(|fault| fault.at(&source))?;
    let manifest = registry.push(&review.artifact, &review.manifest.summary)?;

    if shared.json {
        print_json(&json!({ "reference": destination, "manifest": manifest, "policy": review.json() }))?;
    } else {
        say(format!("{}\nPushed. Others get it with `denywins add {destination}`.", review.summary()));
    }
    Ok(Status::Success)
}
