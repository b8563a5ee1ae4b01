//! `denywins policy push`: publishes a component or a baseline, with its statements, to a registry.

use anyhow::{Context, Result};
use serde_json::json;

use super::subject::Desk;
use crate::cli::terminal::{print_json, say};
use crate::cli::{Shared, Status};
use crate::config::{Config, Source};
use crate::share::artifact;
use crate::share::bundle::Fetched;
use crate::share::registry::Registry;
use crate::site::Site;

#[derive(clap::Args)]
pub struct Args {
    /// A .wasm file, a .toml baseline, or an oci:// reference to copy from
    source: String,
    /// oci://host/repo:tag
    destination: String,
}

pub fn run(Args { source, destination }: Args, shared: Shared) -> Result<Status> {
    let reference = (destination.strip_prefix("oci://"))
        .with_context(|| format!("`{destination}` is not a reference\nhelp: write oci://host/repo:tag"))?;
    let site = Site::here()?;
    let desk = Desk::new(&site, Config::load_any(&site)?)?;
    let holder = Source::Registry(reference.to_owned());
    let fetched = Fetched::of(&artifact::parse_source(&source)?, &desk.config, Some(&holder))?;
    let registry = Registry::open(reference)?;
    let subject = desk.review(fetched, &source)?;
    shared.show(subject.summary());
    if !subject.passes(shared)? {
        return Ok(Status::Finding);
    }
    let manifest = subject.push(&registry)?;

    if shared.json {
        print_json(&json!({ "reference": destination, "manifest": manifest, "policy": subject.json() }))?;
    } else {
        say(format!("Pushed. Others get it with `denywins add {destination}`."));
    }
    Ok(Status::Success)
}
