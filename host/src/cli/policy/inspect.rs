//! `denywins policy inspect`: all that can be known of a policy or a baseline without adding it.

use anyhow::Result;
use serde_json::{Value, json};

use super::subject::{Desk, Subject};
use crate::cli::review::{Review, row};
use crate::cli::terminal::{note, print_json, say};
use crate::cli::{Shared, Status};
use crate::config::{Config, Source};
use crate::share::artifact::{self, Artifact};
use crate::share::bundle::{Bundle, Fetched};
use crate::site::Site;
use crate::text;

const MAX_SETTINGS_SHOWN: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// A .wasm file, a .toml baseline, oci://host/repo:tag, a bundled policy, or a name in the config
    source: String,
}

pub fn run(args: Args, shared: Shared) -> Result<Status> {
    let site = Site::here()?;
    // Messages about a broken config send people here, so it must work with one.
    let config = Config::load_any(&site).or_else(|fault| {
        note(format!("warning: signers and revocations are unknown: {}", fault.problem));
        Config::from_documents(&site, Vec::new())
    })?;
    let desk = Desk::new(&site, config)?;
    let fetched = find(&site, &desk.config, &args.source)?;
    let revoked = desk.refuse_revoked(&fetched).err();
    let subject = desk.review(fetched, &args.source)?;
    let (mut json, mut lines) = (subject.json(), vec![subject.summary()]);
    json["revoked"] = json!(revoked.is_some());
    lines.extend(revoked.iter().map(|fault| row("REVOKED", [fault.problem.clone()], "")));
    if let Subject::Component(review) = &subject {
        let Review { artifact, manifest, .. } = &**review;
        let (imports, size) = (artifact.imports()?, artifact.component.bytes()?.len());
        lines.extend([
            row("size", [indicatif::HumanBytes(size as u64).to_string()], ""),
            row("imports", imports.iter().map(|import| text::line(import, 200)), "nothing"),
            row("examples", [manifest.examples.len().to_string()], ""),
            row("settings", settings(&manifest.settings), "none"),
        ]);
        json["size"] = json!(size);
        json["imports"] = json!(imports);
        json["settings"] = manifest.settings.clone();
        // Only JSON shows them, and finding them out runs the policy.
        if shared.json {
            json["narrowed_effects"] = json!(review.narrowed_effects());
        }
        json["examples"] = json!(manifest.examples.len());
    }
    if shared.json {
        print_json(&json)?;
    } else {
        say(lines.join("\n"));
    }
    Ok(Status::finding_if(revoked.is_some()))
}

/// A name from the config stands for what is pinned.
fn find(site: &Site, config: &Config, typed: &str) -> Result<Fetched> {
    let instance = config.instances.iter().rfind(|instance| instance.name == typed && instance.stands_for.is_none());
    match (instance, config.baselines.iter().rfind(|baseline| baseline.name == typed)) {
        (Some(instance), _) if matches!(instance.source, Source::Bundled(_)) => {
            Fetched::of(&instance.source, config, None)
        }
        (Some(instance), _) => Artifact::installed(site, config, &instance.part()).map(Fetched::Component),
        (None, Some(baseline)) => Bundle::installed(site, config, baseline).map(Fetched::Baseline),
        (None, None) => Fetched::of(&artifact::parse_source(typed)?, config, None),
    }
}

/// A line for each setting, and one for its description.
fn settings(schema: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, setting) in schema["properties"].as_object().into_iter().flatten().take(MAX_SETTINGS_SHOWN) {
        let is_required = schema["required"].as_array().is_some_and(|required| required.contains(&json!(name)));
        let usual = match &setting["default"] {
            _ if is_required => " (required)".to_owned(),
            Value::Null => String::new(),
            default => format!(" = {default}"),
        };
        lines.push(text::line(&format!("{name}{usual}"), 300));
        let words = setting["description"].as_str().map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
        lines.extend(words.map(|description| format!("    {}", text::line(&description, 600))));
    }
    lines
}
