//! `denywins policy test`: a policy's example cases, through the real sandbox.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use crate::authoring::{Project, examples};
use crate::cli::terminal::{note, print_json, say};
use crate::cli::{Shared, Status};
use crate::component::Component;
use crate::config::{Source, pins};
use crate::sandbox::{MAX_HURRIED_COMPILE_BYTES, Sandbox};
use crate::share::artifact;
use crate::share::registry::Registry;
use crate::site::Site;

#[derive(clap::Args)]
pub struct Args {
    /// A policy's folder, built first if it has changed; a .wasm file; oci://host/repo:tag; or a bundled policy's name
    #[arg(default_value = ".")]
    source: PathBuf,
}

pub fn run(args: Args, shared: Shared) -> Result<Status> {
    let component = find(&args.source)?;
    let sandbox = Sandbox::new(Site::here()?.folders.cache.as_deref());
    if component.bytes()?.len() > MAX_HURRIED_COMPILE_BYTES {
        note("Loading it. A large component takes a while the first time…");
    }
    let results = examples::run(&sandbox, &component).with_context(|| args.source.display().to_string())?;
    let failed = results.iter().filter(|result| !result.passed()).count();
    if shared.json {
        print_json(&json!({ "passed": results.len() - failed, "failed": failed, "cases": results }))?;
    } else if results.is_empty() {
        say("The policy has no example cases, so nothing was tested. Add some to examples.json.");
    } else {
        results.iter().for_each(|result| crate::cli::test::show(result, ""));
        say(format!("\n{} passed, {failed} failed", results.len() - failed));
    }
    Ok(Status::finding_if(failed > 0 || results.is_empty()))
}

fn find(source: &Path) -> Result<Component> {
    if source.is_dir() {
        let project = Project::open(source)?;
        // Python and JavaScript give other bytes on every build, which would void pins and statements.
        if !project.is_built() {
            super::build::build(&project)?;
        }
        return Ok(Component::read(&project.component_file())?);
    }
    match artifact::parse_source(&source.to_string_lossy())? {
        Source::Bundled(name) => Ok(pins::bundled(name)?),
        Source::File(path) => Ok(Component::read(&path)?),
        Source::Registry(reference) => Registry::open(&reference)?.pull(),
    }
}
