//! `denywins undo`: lists what was saved before calls destroyed it, and brings it back.

use anyhow::Result;
use serde_json::{Value, json};

use super::terminal::{confirm, note, print_json, print_table, say};
use super::{Shared, Status, fail_with, log, record};
use crate::fault::Fault;
use crate::journal::Journal;
use crate::paths::{AbsPath, Anchor};
use crate::protect::{Change, KEPT_DAYS, Kind, Restoration, Save, Store};
use crate::site::Site;
use crate::{storage, text};

const LISTED_SAVES: usize = 50;
const NAMED_FILES: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// The save to bring back. The start of its id is enough, and `last` is this project's newest. Without it, the saves are listed
    id: Option<String>,
    /// Only show this project's saves, or with an id all that one save holds
    #[arg(long)]
    list: bool,
    /// With --list, include other projects
    #[arg(long, requires = "list", conflicts_with = "id")]
    everywhere: bool,
    /// With --list, show more than the newest 50
    #[arg(long, requires = "list", conflicts_with = "id")]
    all: bool,
}

pub fn run(args: Args, shared: Shared) -> Result<Status> {
    let site = Site::here()?;
    let (store, project) = (Store::of(&site.folders)?, site.project_at(&site.directory));
    let Some(id) = &args.id else { return list(&args, &site, &store, shared) };
    let save = store.find(id, project.as_str()).map_err(|fault| hinted(fault, &site, id))?;
    if !args.list {
        return restore(&save, &site, &store, shared);
    } else if shared.json {
        print_json(&as_json(&save))?;
    } else {
        save.items(&site.root).for_each(|item| say(text::line(&item, usize::MAX)));
    }
    Ok(Status::Success)
}

/// A call that repeats another shares its save, so its journal entry has another id.
fn hinted(mut fault: Fault, site: &Site, id: &str) -> Fault {
    let entry = Journal::open(site)
        .ok()
        .filter(|_| id != "last")
        .and_then(|mut journal| log::find(&mut journal, id, |_| true).ok());
    if let Some(saved) = entry.and_then(|(entry, _)| entry.saved).filter(|saved| !saved.starts_with(id)) {
        fault.help = format!("the save of that journal entry is `{}`", text::line(&saved, 16));
    }
    fault
}

fn list(args: &Args, site: &Site, store: &Store, shared: Shared) -> Result<Status> {
    let project = site.project_at(&site.directory);
    let readable =
        store.newest_first().filter_map(|save| save.map_err(|fault| note(format!("warning: {}", fault.problem))).ok());
    let wanted = readable.filter(|save| args.everywhere || save.project == project.as_str());
    let mut saves: Vec<_> = wanted.take(if args.all { usize::MAX } else { LISTED_SAVES + 1 }).collect();
    let has_more = !args.all && saves.drain(LISTED_SAVES.min(saves.len())..).count() > 0;
    saves.reverse();
    if shared.json {
        print_json(&json!({ "saves": Value::from_iter(saves.iter().map(as_json)) }))?;
    } else if saves.is_empty() && args.everywhere {
        note(format!("Nothing is saved. Copies are kept for up to {KEPT_DAYS} days."));
    } else if saves.is_empty() {
        note(format!("Nothing is saved for {project}. --everywhere includes other projects."));
    } else {
        let row = |save: &Save| {
            let size = indicatif::HumanBytes(save.bytes()).to_string();
            vec![save.id.clone(), save.time.clone(), size, save.cause.clone(), save.summary(&site.root)]
        };
        let header = ["ID", "TIME", "SIZE", "BEFORE", "HOLDS"].map(str::to_owned).to_vec();
        print_table(&std::iter::once(header).chain(saves.iter().map(row)).collect::<Vec<_>>());
        (!args.list).then(|| note("`denywins undo ID` brings one back."));
    }
    if has_more {
        note(format!("These are the newest {LISTED_SAVES}. --all shows the rest."));
    }
    Ok(Status::Success)
}

fn as_json(save: &Save) -> Value {
    let commits =
        save.commits.iter().map(|one| json!({ "repository": one.top, "reference": one.reference, "commit": one.tip }));
    json!({
        "id": save.id,
        "time": save.time,
        "project": save.project,
        "cause": save.cause,
        "bytes": save.bytes(),
        "files": Vec::from_iter(save.paths()),
        "commits": Value::from_iter(commits),
    })
}

fn restore(save: &Save, site: &Site, store: &Store, shared: Shared) -> Result<Status> {
    let restoration = Restoration::new(store, save)?;
    let replaced = restoration.changes.iter().filter(|(_, change)| matches!(change, Change::Replaces(_)));
    let replaced: Vec<_> = replaced.map(|(file, _)| &file.path).collect();
    if !replaced.is_empty() && !shared.yes {
        shared.show(format!(
            "The save {} is from {}, before {}. Bringing it back replaces:",
            save.id, save.time, save.cause
        ));
        shared.show(names(&replaced, &site.root));
        confirm("What is there now is saved first. Go on?", false)?;
    }
    let restored = restoration.carry_out(&storage::new_id())?;
    let makes_folder = restoration
        .changes
        .iter()
        .any(|(file, change)| matches!(file.kind, Kind::Folder { .. }) && *change == Change::Creates);
    let has_changed = !restored.paths.is_empty() || !restored.commits.is_empty() || makes_folder;
    if has_changed {
        record(site, "undo", &format!("undo {}", save.id), &[]);
    }
    if shared.json {
        let failures: Vec<_> = restored.failures.iter().map(ToString::to_string).collect();
        print_json(
            &json!({ "id": save.id, "files": restored.paths, "commits": restored.commits, "replaced": restored.replaced, "failures": failures }),
        )?;
    } else if has_changed {
        say(format!("Restored from {}:", save.id));
        restored.commits.iter().for_each(|commits| say(format!("  {}", text::line(commits, 300))));
        (!restored.paths.is_empty()).then(|| say(names(&Vec::from_iter(&restored.paths), &site.root)));
        restored.replaced.iter().for_each(|id| say(format!("`denywins undo {id}` brings back what this replaced.")));
    } else if restored.failures.is_empty() {
        say(format!(
            "All that the save {} holds is in place already. `denywins undo --list` shows the others.",
            save.id
        ));
    }
    if save.left_to_git > 0 {
        note(format!("{} committed files were not copied. `git restore` brings them back.", save.left_to_git));
    }
    fail_with(restored.failures).map(|()| Status::Success)
}

fn names(paths: &[&AbsPath], project: &Anchor) -> String {
    let mut lines: Vec<_> = paths.iter().take(NAMED_FILES).map(|path| format!("  {}", project.show(path))).collect();
    lines.extend((paths.len() > NAMED_FILES).then(|| format!("  and {} more", paths.len() - NAMED_FILES)));
    lines.join("\n")
}
