//! What `policy push`, `vet` and `inspect` work on: a component or a baseline.

use anyhow::Result;
use serde_json::Value;

use crate::cli::Shared;
use crate::cli::baseline::BaselineReview;
use crate::cli::review::Review;
use crate::config::statement::{self, Statement};
use crate::config::{Config, vetting};
use crate::fault::Fault;
use crate::sandbox::Sandbox;
use crate::share::artifact::Artifact;
use crate::share::bundle::Fetched;
use crate::share::registry::{BASELINE_TITLE, Registry};
use crate::share::staging::Staging;
use crate::site::Site;

/// What a review needs for as long as it lasts.
pub struct Desk {
    pub config: Config,
    sandbox: Sandbox,
    staging: Staging,
}

pub enum Subject<'a> {
    Component(Box<Review<'a>>),
    Baseline(Box<BaselineReview<'a>>),
}

impl Desk {
    pub fn new(site: &Site, config: Config) -> Result<Self> {
        Ok(Self { config, sandbox: Sandbox::new(site.folders.cache.as_deref()), staging: Staging::new(site)? })
    }

    /// `typed` is the source, for an error.
    pub fn review(&self, fetched: Fetched, typed: &str) -> Result<Subject<'_>> {
        let Self { config, sandbox, staging } = self;
        Ok(match fetched {
            Fetched::Component(artifact) => {
                Subject::Component(Review::new(artifact, config, sandbox).map_err(|fault| fault.at(typed))?.into())
            }
            Fetched::Baseline(bundle) => {
                Subject::Baseline(BaselineReview::new(bundle, staging, config, sandbox)?.into())
            }
        })
    }

    /// Also for what a baseline pins.
    pub fn refuse_revoked(&self, fetched: &Fetched) -> Result<(), Fault> {
        fetched.digests().iter().try_for_each(|digest| vetting::refuse_revoked(&self.config, digest))
    }
}

impl Subject<'_> {
    pub fn artifact(&self) -> &Artifact {
        match self {
            Self::Component(review) => &review.artifact,
            Self::Baseline(review) => &review.bundle.artifact,
        }
    }

    pub fn summary(&self) -> String {
        match self {
            Self::Component(review) => review.summary(),
            Self::Baseline(review) => review.summary(),
        }
    }

    pub fn json(&self) -> Value {
        match self {
            Self::Component(review) => review.json(),
            Self::Baseline(review) => review.json(),
        }
    }

    /// Runs its example cases or its tests, and shows how they went.
    pub fn passes(&self, shared: Shared) -> Result<bool> {
        match self {
            Self::Component(review) => review.passes_examples(shared),
            Self::Baseline(review) => review.passes_tests(shared),
        }
    }

    pub fn statement(&self, note: String) -> Statement {
        let (name, version, capabilities) = match self {
            Self::Component(review) => {
                let summary = &review.manifest.summary;
                (summary.name.clone(), summary.version.clone(), summary.capabilities.described())
            }
            Self::Baseline(review) => (review.name.clone(), String::new(), review.grants()),
        };
        let digest = self.artifact().component.digest.clone();
        Statement { format: statement::FORMAT, name, version, digest, capabilities, note }
    }

    /// The name of its file in a registry.
    pub fn title(&self) -> String {
        match self {
            Self::Component(review) => format!("{}.wasm", review.manifest.summary.name),
            Self::Baseline(_) => BASELINE_TITLE.to_owned(),
        }
    }

    /// Returns the manifest's digest.
    pub fn push(&self, registry: &Registry) -> Result<String> {
        match self {
            Self::Component(review) => registry.push(&review.artifact, &review.manifest.summary),
            Self::Baseline(review) => registry.push_baseline(&review.bundle),
        }
    }
}
