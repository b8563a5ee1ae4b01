//! `denywins init`: writes a config, registers the hook and compiles ahead.

pub(super) mod changes;
mod offer;
mod outcome;
mod starter;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::json;

use self::outcome::Outcome;
use super::terminal::{note, print_json, print_raw, say, titles};
use super::{Shared, Status};
use crate::client::Client;
use crate::client::settings::Scope;
use crate::config::{CONFIG_NAME, Config, Document, kept};
use crate::judge::{Judge, Runs};
use crate::manage::doctor;
use crate::manage::setup::edit::Change;
use crate::manage::setup::entry::Launch;
use crate::manage::setup::{self, entry, exclude, managed};
use crate::sandbox::Sandbox;
use crate::site::{Site, hook_copy, no_home};

#[derive(clap::Args)]
pub struct Args {
    /// A client to register the hook with. May be repeated. Defaults to those in use here
    #[arg(long = "client", value_name = "CLIENT", ignore_case = true, value_delimiter = ',')]
    clients: Vec<Client>,
    /// A bundled policy to turn on. May be repeated
    #[arg(long = "policy", value_name = "POLICY", value_delimiter = ',')]
    policies: Vec<String>,
    /// Guard every project of this user
    #[arg(long)]
    user: bool,
    /// Print the machine-wide settings that no project can switch off, and write nothing
    #[arg(long, conflicts_with_all = ["user", "policies"])]
    managed: bool,
}

pub fn run(Args { mut clients, policies, user, managed }: Args, shared: Shared) -> Result<Status> {
    let site = Site::for_changes()?;
    let is_detected = clients.is_empty() && !managed;
    if is_detected {
        clients.extend(Client::all().filter(|client| client.is_in_use(&site)));
    }
    if clients.is_empty() {
        clients.push(Client::DEFAULT);
    }
    clients.sort();
    clients.dedup();
    if managed {
        return print_managed(&site, &clients, shared);
    }
    let project = site.project_folder();
    if !user && site.folders.home.as_deref().is_some_and(|home| setup::real(home) == setup::real(&project)) {
        bail!(
            "this is the home folder, whose settings apply to every project\nhelp: run `denywins init --user`, or run `denywins init` in a project"
        );
    }

    let (file, binary, home) = (config_file(&site, user)?, entry::own_binary()?, site.folders.home.as_deref());
    let home_with_copy = home.filter(|home| hook_copy::is_used(home, &binary));
    let launch = match user {
        true => {
            Launch { home: home.and_then(Path::to_str).map(str::to_owned), ..Launch::of(entry::own_program(home)?) }
        }
        false => Launch { has_copy: home_with_copy.is_some(), ..Launch::of(entry::BARE_PROGRAM) },
    };
    let launches = Vec::from_iter(clients.iter().map(|client| launch.for_installed(*client)));
    if io::stdin().is_terminal() {
        note(format!("This will guard {}.", titles(clients.iter().copied())));
    }
    let offers = offer::make(&site, &file, user, shared)?;
    let brought = Vec::from_iter(offers.iter().flat_map(offer::Offer::tables));
    // Every file is checked before any is written. The config goes first: a hook without one blocks.
    let plan = || -> Result<Vec<Change>> {
        let mut changes = vec![starter::with_policies(&file, &policies, &brought)?];
        for (client, launch) in clients.iter().zip(&launches) {
            for (described, path) in client.files(&site, user)? {
                changes.push(client.register(described, &path, launch)?);
            }
        }
        let local_files = clients.iter().flat_map(|client| client.init_files(&[Scope::Local])).filter(|_| !user);
        changes.extend(local_files.filter_map(|(_, path)| exclude::local_settings(&project, &path)));
        Ok(changes)
    };
    let config = config_after(&site, &plan()?[0])?;
    let in_force = Config::load_any(&site).map(|config| config.layers).unwrap_or_default();
    if in_force.iter().any(|layer| layer.document.file == file && layer.document.stand_in.is_some()) && !file.exists() {
        note(format!(
            "note: {} is missing, and a new one replaces its kept copy. If git took it away, delete the new one before you bring it back.",
            changes::shown(&site, &file)
        ));
    }
    let sandbox = Sandbox::new(site.folders.cache.as_deref());
    if io::stderr().is_terminal() {
        note("Compiling the policies…");
    }
    let judge = Judge::new(&site, &config, &sandbox, Runs::NONE);
    if let Some((_, fault)) = judge.warm().into_iter().next() {
        return Err(fault.into());
    }
    changes::confirm(&site, shared, plan)?;
    // Before the hook, which would block every call without it.
    let copy = home_with_copy.map(|home| make_copy(home, &binary)).transpose()?.flatten();
    let changes = changes::apply(&site, &file, plan)?;
    kept::remember_current(&site);
    if user {
        site.folders.register()?;
    }

    let (warnings, trust_steps) = doctor::after_init(&site, &judge, &sandbox, &clients, !user);
    let outcome = Outcome { user, is_detected, clients, changes, copy, offers, warnings, trust_steps };
    outcome.print(&site, &judge, shared)?;
    Ok(Status::Success)
}

/// Its path, if it is new.
fn make_copy(home: &Path, binary: &Path) -> Result<Option<PathBuf>> {
    let path = hook_copy::path(home);
    let is_new =
        hook_copy::make(home, binary).with_context(|| format!("cannot copy this binary to {}", path.display()))?;
    Ok(is_new.then_some(path))
}

/// The project's config, or the user's: the one that they have, in whichever of their folders.
pub(super) fn config_file(site: &Site, user: bool) -> Result<PathBuf> {
    if !user {
        return Ok(site.project_folder().join(CONFIG_NAME));
    }
    let files: Vec<_> = site.folders.configs().map(|folder| folder.join(CONFIG_NAME)).collect();
    Ok(files.iter().rfind(|file| file.exists()).or(files.last()).ok_or_else(no_home)?.clone())
}

/// Every layer as it will be once `change` is saved.
fn config_after(site: &Site, change: &Change) -> Result<Config> {
    Ok(Config::load_with(site, |slot| match &change.after {
        Some(text) if slot.file == change.path => Ok(Some(Document::new(&slot.file, text))),
        _ => kept::read(site, slot),
    })?)
}

fn print_managed(site: &Site, clients: &[Client], shared: Shared) -> Result<Status> {
    if hook_copy::is_packaged(&entry::own_binary()?) {
        bail!(
            "this binary belongs to a package, whose place may not last\nhelp: copy {} to a folder such as /usr/local/bin, and run that",
            entry::own_binary()?.display()
        );
    }
    let (program, config) = (entry::own_program(None)?, site.folders.system.join(CONFIG_NAME));
    let mut files = Vec::new();
    for &client in clients {
        let (path, text) = (managed::file(client), managed::text(client, &program)?);
        if shared.json {
            files.push(json!({ "client": client, "path": path, "text": text, "caveat": client.managed.caveat }));
            continue;
        }
        // With one client, stdout is the file itself.
        let heading = format!("# {client}: merge this into {}", path.display());
        if clients.len() == 1 {
            note(heading)
        } else {
            say(heading)
        }
        print_raw(text.as_bytes());
        client.managed.caveat.iter().for_each(|caveat| note(format!("# {caveat}")));
    }
    if shared.json {
        print_json(&json!({ "files": files, "program": program, "config": config }))?;
    } else {
        note(format!(
            "# On each machine, put the binary at {program} and your policies in {}.\n# Let only root or administrators change these files and their folders. Without a config, every call is blocked.",
            config.display()
        ));
    }
    Ok(Status::Success)
}
