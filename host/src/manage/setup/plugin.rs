//! Our plugin, for a client that has no hooks.

use std::path::Path;

use serde_json::{Value, json};

use super::edit::Change;
use super::entry::{self, CANNOT_RUN, Launch};
use crate::client::Client;
use crate::client::settings::BYTE_ORDER_MARK;
use crate::config::Document;
use crate::event::EventKind;
use crate::fault::Fault;
use crate::site::hook_copy;

/// Starts the one line of the source that `init` fills in.
const SETTINGS: &str = "const LAUNCH = ";
/// How the first line starts.
const MARK: &str = "// denywins guards ";

pub fn text(client: Client, launch: &Launch) -> String {
    let milliseconds = entry::timeout(EventKind::BeforeTool).as_secs() * 1000;
    let (words, folder) = (launch.words(client), hook_copy::FOLDER);
    let settings = json!({ "words": words, "folder": folder, "milliseconds": milliseconds, "cannotRun": CANNOT_RUN });
    let fill =
        |line: &str| if line.starts_with(SETTINGS) { format!("{SETTINGS}{settings};\n") } else { format!("{line}\n") };
    client.plugin().unwrap_or_default().lines().map(fill).collect()
}

/// Whether `init` wrote it, whatever has become of it since.
pub fn is_ours(text: &str) -> bool {
    text.lines().any(|line| line.trim_start_matches(BYTE_ORDER_MARK).starts_with(MARK))
}

/// How a plugin starts the hook, if it is as `init` wrote it, apart from its line endings.
pub fn launch_of(client: Client, saved: &str) -> Option<Launch> {
    let lines = || saved.trim_start_matches(BYTE_ORDER_MARK).lines().filter(|line| !line.trim().is_empty());
    let settings = lines().find_map(|line| line.strip_prefix(SETTINGS)?.strip_suffix(';'))?;
    let words = serde_json::from_str::<Value>(settings).ok()?["words"].take();
    let home = words.as_array()?.iter().skip_while(|word| *word != "--home").nth(1).and_then(Value::as_str);
    let launch = Launch { home: home.map(str::to_owned), ..Launch::of(words[0].as_str()?) };
    text(client, &launch).lines().filter(|line| !line.is_empty()).eq(lines()).then_some(launch)
}

pub(super) fn register(client: Client, path: &Path, launch: &Launch) -> Result<Change, Fault> {
    let (before, wanted) = (Document::read(path)?.map(|document| document.text), text(client, launch));
    let after = match &before {
        Some(saved) if !is_ours(saved) && !saved.trim().is_empty() => {
            let problem = "this is a plugin of your own, in the place of the one that denywins writes";
            return Err(Fault::new(problem, "give it another name, and run `denywins init` again").at(path.display()));
        }
        Some(saved) if launch_of(client, saved).is_some_and(|old| text(client, &old) == wanted) => saved.clone(),
        _ => wanted,
    };
    Ok(Change { path: path.to_owned(), before, after: Some(after) })
}

pub(super) fn unregister(path: &Path) -> Result<Change, Fault> {
    let before = Document::read(path)?.map(|document| document.text);
    Ok(Change { path: path.to_owned(), after: before.clone().filter(|saved| !is_ours(saved)), before })
}
