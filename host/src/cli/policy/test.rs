//! `denywins policy test`: a policy's example cases or a baseline's tests, through the real sandbox.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use crate::authoring::{Project, examples};
use crate::cli::baseline::BaselineReview;
use crate::cli::terminal::{note, print_json, say};
use crate::cli::{Shared, Status};
use crate::config::{Config, Source};
use crate::sandbox::{MAX_HURRIED_COMPILE_BYTES, Sandbox};
use crate::share::artifact;
use crate::share::bundle::Fetched;
use crate::share::staging::Staging;
use crate::site::Site;

#[derive(clap::Args)]
pub struct Args {
    /// A policy's folder, built first if it has changed; a .wasm file; a .toml baseline; oci://host/repo:tag; or a bundled policy's name
    #[arg(default_value = ".")]
    source: PathBuf,
}

pub fn run(args: Args, shared: Shared) -> Result<Status> {
    let (site, config) = (Site::here()?, Config::default());
    let sandbox = Sandbox::new(site.folders.cache.as_deref());
    let component = match Fetched::of(&find(&args.source)?, &config, None)? {
        Fetched::Component(artifact) => artifact.component,
        Fetched::Baseline(bundle) => {
            let (staging, file) = (Staging::new(&site)?, args.source.with_extension("test.toml"));
            let findings = BaselineReview::new(bundle, &staging, &config, &sandbox)?.test()?.unwrap_or_default();
            let holder = if args.source.is_file() { &file } else { &args.source };
            return crate::cli::test::report(findings, holder, shared);
        }
    };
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

fn find(source: &Path) -> Result<Source> {
    if !source.is_dir() {
        return artifact::parse_source(&source.to_string_lossy());
    }
    let project = Project::open(source)?;
    // Python and JavaScript give other bytes on every build, which would void pins and statements.
    if !project.is_built() {
        super::build::build(&project)?;
    }
    Ok(Source::File(project.component_file()))
}
