//! `denywins policy vet`: runs the cases of a policy or a baseline, and signs a statement that travels with it.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use serde_json::json;
use ssh_key::PublicKey;

use super::subject::Desk;
use crate::cli::terminal::{print_json, say};
use crate::cli::{Shared, Status};
use crate::config::{Config, Source, statement};
use crate::share::artifact;
use crate::share::bundle::Fetched;
use crate::share::registry::Registry;
use crate::share::signing;
use crate::share::transaction::Transaction;
use crate::site::Site;

#[derive(clap::Args)]
pub struct Args {
    /// A .wasm file, a .toml baseline or oci://host/repo:tag
    source: String,
    /// An SSH private key, or the .pub file of a key in ssh-agent
    #[arg(long)]
    key: PathBuf,
    /// What you checked, for those who rely on it
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    note: String,
}

pub fn run(args: Args, shared: Shared) -> Result<Status> {
    let source = artifact::parse_source(&args.source)?;
    if let Source::Bundled(name) = source {
        bail!(
            "{name} is bundled, and needs no vetting\nhelp: name a .wasm file, a .toml baseline or oci://host/repo:tag"
        );
    }
    ensure!(args.key.exists(), "there is no key at {}\nhelp: `ssh-keygen -t ed25519` makes one", args.key.display());
    let site = Site::here()?;
    let desk = Desk::new(&site, Config::load_any(&site)?)?;
    let fetched = Fetched::of(&source, &desk.config, None)?;
    desk.refuse_revoked(&fetched)?;
    let has_pins = fetched.digests().len() > 1;
    let subject = desk.review(fetched, &args.source)?;
    shared.show(subject.summary());
    if !subject.passes(shared)? {
        return Ok(Status::Finding);
    }
    if has_pins {
        shared.show("Your statement also stands for what this baseline pins, wherever that is used through it.");
    }

    let statement = subject.statement(args.note);
    let signed = signing::sign(&statement, &args.key)?;
    let place = match &source {
        Source::Registry(reference) => Registry::open(reference)?.push_statement(&signed, &subject.title())?,
        _ => {
            let (file, mut transaction) = (PathBuf::from(&args.source), Transaction::default());
            transaction.write_statement(&file, &signed)?;
            transaction.commit();
            statement::files(&file, &statement::signer_id(&signed.signer))[0].display().to_string()
        }
    };

    let public_key = PublicKey::from(signed.signer.clone()).to_openssh()?;
    if shared.json {
        let key = signed.fingerprint();
        print_json(&json!({ "statement": statement, "location": place, "key": key, "public_key": public_key }))?;
    } else {
        say(format!("Signed: {place}\nTo require it, a config needs:\n  [vetting]\n  signers.NAME = \"{public_key}\""));
    }
    Ok(Status::Success)
}
