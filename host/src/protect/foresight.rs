//! An agent's `denywins undo` is judged as the writes that it makes.

use std::rc::Rc;

use super::record::{Kind, SavedFile};
use super::store::Store;
use crate::effects::{Access, AccessKind, Command, Edit, Effects, MAX_ACCESSES, Manner};
use crate::paths::Target;
use crate::site::Site;

const ORIGIN: &str = "denywins undo";
/// The text of a larger file is not known to policies.
const MAX_TEXT_BYTES: u64 = 16 << 20;
const MAX_UNDOS: usize = 16;

pub fn add_writes_of_undo(effects: &mut Effects, site: &Site) {
    let named = |(id, command): (usize, &Command)| Some((id, save_named_by(command)?.to_owned()));
    let undos: Vec<_> = effects.commands.iter().enumerate().filter_map(named).take(MAX_UNDOS + 1).collect();
    let Some(store) = (!undos.is_empty()).then(|| Store::of(&site.folders).ok().map(Rc::new)).flatten() else { return };
    for (count, (command, name)) in undos.into_iter().enumerate() {
        let project = site.project_at(&effects.commands[command].directory);
        let files = store.find(&name, project.as_str()).map(|save| save.files).unwrap_or_default();
        if count == MAX_UNDOS || effects.accesses.len() + files.len() > MAX_ACCESSES {
            effects.mark_unread("it restores too many files to follow", ORIGIN);
            return effects.doubt("it restores too many files to follow", ORIGIN, Some(command));
        }
        for SavedFile { path, kind } in files {
            let manner = if matches!(kind, Kind::Folder { .. }) { Manner::CreateFolder } else { Manner::Restore };
            // A policy gets the text only as that of the file, and so only if it may read the file.
            let edit = match (kind, store.clone()) {
                (Kind::File { content, .. }, store) if content.bytes <= MAX_TEXT_BYTES => Some(Edit::new(move |_| {
                    Some(String::from_utf8_lossy(&store.contents.read(&content).ok()?).replace("\r\n", "\n"))
                })),
                _ => None,
            };
            let write = Access::new(AccessKind::Write, Target::file(path), ORIGIN);
            effects.record(Access { manner: Some(manner), edit, command: Some(command), ..write });
        }
    }
}

fn save_named_by(command: &Command) -> Option<&str> {
    let line =
        (command.program.eq_ignore_ascii_case("denywins") && command.remote.is_none()).then(|| command.line())?;
    let restores = command.subcommand()? == "undo" && !line.has("--list") && !line.has("--help");
    restores.then(|| Some(command.arguments[*line.operands.first()?].as_str()))?
}
