//! `denywins policy test`: a policy's example cases, through the real sandbox.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use crate::authoring::examples::{self, CaseResult};
use crate::cli::terminal::{print_json, say};
use crate::cli::{Shared, Status};
use crate::component::Component;
use crate::sandbox::Sandbox;
use crate::site::Site;

#[derive(clap::Args)]
pub struct Args {
    /// A policy's folder, which is built first; a .wasm file; or a bundled policy's name
    #[arg(default_value = ".")]
    source: PathBuf,
}

pub fn run(args: Args, shared: Shared) -> Result<Status> {
    let component = find(&args.source)?;
    let sandbox = Sandbox::new(Site::here()?.folders.cache.as_deref());
    let results = examples::run(&sandbox, &component).with_context(|| args.source.display().to_string())?;
    let failed = results.iter().filter(|result| !result.passed()).count();
    if shared.json {
        let case = |result: &CaseResult| {
            let CaseResult { name, expected, got, detail } = result;
            json!({ "name": name, "expected": expected, "got": got, "detail": detail, "passed": result.passed() })
        };
        let cases: Vec<_> = results.iter().map(case).collect();
        print_json(&json!({ "passed": results.len() - failed, "failed": failed, "cases": cases }))?;
    } else if results.is_empty() {
        say("The policy has no example cases, so nothing was tested. Add some to examples.json.");
    } else {
        results.iter().for_each(show);
        say(format!("\n{} passed, {failed} failed", results.len() - failed));
    }
    Ok(Status::finding_if(failed > 0 || results.is_empty()))
}

fn find(source: &Path) -> Result<Component> {
    Ok(source.to_str().and_then(Component::bundled).map_or_else(|| Component::read(source), Ok)?)
}

fn show(result: &CaseResult) {
    let CaseResult { name, expected, got, detail } = result;
    if result.passed() {
        return say(format!("ok    {expected:7}  {name}"));
    }
    say(format!("FAIL  {expected:7}  {name}\n      expected {expected}, got {got}"));
    detail.lines().for_each(|line| say(format!("      > {line}")));
}
