//! Baselines, as `add`, `update`, `check`, `replay` and the `policy` commands treat them.

mod change;
mod past;
mod review;

use anyhow::Result;
pub use change::{Change, Wanted, rehearse};
pub use past::PastCalls;
pub use review::BaselineReview;

use crate::config::{Config, Document, is_baseline_file};
use crate::share::artifact;
use crate::share::bundle::Fetched;
use crate::share::staging::Staging;

/// A config for each policy or baseline that `--policy` names. They load at the staging's site.
pub fn trials(sources: &[String], staging: &Staging) -> Result<Vec<Document>> {
    let trial = |typed: &String| {
        if is_baseline_file(typed) || typed.starts_with("oci://") {
            let source = artifact::parse_source(typed)?;
            if let Fetched::Baseline(bundle) = Fetched::of(&source, &Config::default(), None)? {
                return bundle.staged(staging);
            }
        }
        Ok(Document::trial(typed))
    };
    sources.iter().map(trial).collect()
}
