//! `denywins test`: the cases of `denywins.test.toml`, against the project's config.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::terminal::{print_json, say};
use super::{Shared, Status};
use crate::authoring::CaseResult;
use crate::authoring::suite::{self, Findings};
use crate::config::{CONFIG_NAME, Document, TESTS_NAME};
use crate::sandbox::Sandbox;
use crate::site::Site;
use crate::text;

const EXAMPLE: &str = "[[test]]\ntool = \"Bash\"\ninput = \"git push --force\"\nverdict = \"deny\"";

#[derive(clap::Args)]
pub struct Args {
    /// The tests. By default, the denywins.test.toml beside the config
    file: Option<PathBuf>,
}

pub fn run(args: Args, shared: Shared) -> Result<Status> {
    let site = Site::here()?;
    let config = suite::config(&site)?;
    let innermost =
        config.layers.last().with_context(|| format!("there is no {CONFIG_NAME} here\nhelp: run `denywins init`"))?;
    let file = args.file.unwrap_or_else(|| innermost.folder().join(TESTS_NAME));
    let tests = Document::read(&file)?.with_context(|| {
        format!("there is no {}\nhelp: write one, with tables such as this\n{EXAMPLE}", file.display())
    })?;
    let sandbox = Sandbox::new(site.folders.cache.as_deref());
    report(suite::run(&site, &config, &sandbox, &tests)?, &file, shared)
}

/// `file` is where the tests are, or would be.
pub(super) fn report(Findings { results, untested }: Findings, file: &Path, shared: Shared) -> Result<Status> {
    let failed = results.iter().filter(|(_, result)| !result.passed()).count();
    if shared.json {
        let case = |(place, result): &(String, CaseResult)| {
            let mut case = json!(result);
            case["place"] = place.as_str().into();
            case
        };
        let cases: Vec<_> = results.iter().map(case).collect();
        print_json(
            &json!({ "passed": results.len() - failed, "failed": failed, "cases": cases, "untested": untested }),
        )?;
    } else if results.is_empty() {
        say(format!("{} has no test, so nothing was tested. Add tables such as this:\n{EXAMPLE}", file.display()));
    } else {
        results.iter().for_each(|(place, result)| show(result, &format!("{place}: ")));
        say(format!("\n{} passed, {failed} failed", results.len() - failed));
        if !untested.is_empty() {
            say(format!("No test makes these act: {}.", text::listed(&untested)));
        }
    }
    Ok(Status::finding_if(failed > 0 || results.is_empty()))
}

/// `place` goes before what was expected.
pub(super) fn show(result: &CaseResult, place: &str) {
    let CaseResult { name, expected, got, detail, .. } = result;
    if result.passed() {
        return say(format!("ok    {expected:7}  {name}"));
    }
    say(format!("FAIL  {expected:7}  {name}\n      {place}expected {expected}, got {got}"));
    detail.lines().for_each(|line| say(format!("      > {line}")));
}
