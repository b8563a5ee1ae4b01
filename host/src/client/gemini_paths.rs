//! The files that Gemini CLI really opens. It corrects a tool's paths after the hook has seen them:
//! see `utils/paths.ts` and `utils/pathCorrector.ts` in its source.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::vocabulary;
use crate::event::ToolCall;
use crate::paths::{AbsPath, Disk, FileKind, Frontier, Style};

/// Gemini CLI searches the 50 nearest folders that are not ignored. We do not skip ignored ones, so we search more.
const SEARCHED_FOLDERS: usize = 2000;
const SEARCHED_ENTRIES: usize = 100_000;

struct Workspace {
    disk: Disk,
    folder: AbsPath,
}

pub(super) fn as_opened(mut call: ToolCall, cwd: Option<&str>) -> ToolCall {
    let own = || AbsPath::from_os(&std::env::current_dir().ok()?);
    let Some(folder) = cwd.and_then(|cwd| AbsPath::parse(cwd, Style::of(cwd))).or_else(own) else { return call };
    let workspace = Workspace { disk: Disk::new(Style::of(folder.as_str()), None), folder };
    let is_one_file = call.input.contains_key("file_path");
    let searches = call.tool == "Edit" && call.argument("old_string") != Some("");
    let matches = call.tool == "Read" && !is_one_file;
    if matches {
        split_globs(&mut call);
    }
    vocabulary::with_paths(call, |typed| {
        let path = if is_one_file { workspace.without_mark(&typed.replace('\0', "")) } else { typed.to_owned() };
        let mut paths = workspace.decoded(&path);
        if searches && !paths.iter().any(|path| workspace.has(path)) {
            paths.splice(..0, workspace.ending_in(&path));
        }
        // Its globs match in any letter case.
        paths.extend(Some(path.to_lowercase()).filter(|lower| matches && *lower != path && workspace.has(lower)));
        paths
    })
}

/// `read_many_files` takes globs, which are searches of the folders that they start from.
fn split_globs(call: &mut ToolCall) {
    let mut globs = Vec::new();
    for item in call.input.get_mut("paths").and_then(Value::as_array_mut).into_iter().flatten() {
        let typed = item.as_str().unwrap_or_default().replace('\\', "/");
        if let Some(wildcard) = typed.find(['*', '?', '{']) {
            *item = typed[..wildcard].rsplit_once('/').map_or(".", |(folder, _)| folder).into();
            globs.push(typed.to_lowercase());
        }
    }
    if !globs.is_empty() {
        call.input.insert("glob".to_owned(), globs.join(" ").into());
    }
}

impl Workspace {
    fn locate(&self, path: &str) -> AbsPath {
        self.folder.join(path, self.disk.style)
    }

    fn has(&self, path: &str) -> bool {
        self.disk.kind(&self.disk.real(&self.locate(path))).is_some()
    }

    /// It drops a leading `@`, unless a file or folder has that name.
    fn without_mark(&self, path: &str) -> String {
        let Some(rest) = path.strip_prefix('@').map(|rest| rest.trim_start_matches(['/', '\\'])) else {
            return path.to_owned();
        };
        let first = path.split(['/', '\\']).next().filter(|first| *first != "@");
        let is_name = rest.is_empty() || self.has(path) || first.is_some_and(|first| self.has(first));
        if is_name { path } else { rest }.to_owned()
    }

    /// It decodes `%2F` and the like in the whole absolute path, and on some routes twice.
    fn decoded(&self, path: &str) -> Vec<String> {
        let decode = |path: &str| {
            let whole = self.locate(path).as_str().to_owned();
            let is_escape =
                |rest: &str| rest.as_bytes().get(..2).is_some_and(|hex| hex.iter().all(u8::is_ascii_hexdigit));
            let is_encoded = whole.contains('%') && whole.split('%').skip(1).all(is_escape);
            is_encoded.then(|| percent_decode_str(&whole).decode_utf8().ok().map(String::from))?
        };
        match decode(path) {
            Some(once) => std::iter::successors(Some(once), |path| decode(path)).take(2).collect(),
            None => vec![vocabulary::literal(path)],
        }
    }

    /// An edit of a relative path that does not exist goes to a file whose path ends so.
    fn ending_in(&self, path: &str) -> Vec<String> {
        let end = path.replace('\\', "/");
        if AbsPath::parse(&end, self.disk.style).is_some() {
            return Vec::new();
        }
        let name = end.rsplit('/').next().unwrap_or_default();
        let (mut pending, mut room, mut found) = (Frontier::new([self.folder.clone()]), SEARCHED_ENTRIES, Vec::new());
        for _ in 0..SEARCHED_FOLDERS {
            let Some(folder) = pending.pop() else { break };
            let file = folder.child(name);
            if file.as_str().ends_with(&end) && self.disk.kind(&file) == Some(FileKind::File) {
                found.extend(self.decoded(file.as_str()));
            }
            let entries = self.disk.list(&folder, room / 2);
            room -= entries.as_ref().map_or(room / 2, |entries| entries.len());
            let folders = entries.iter().flat_map(|entries| entries.iter());
            for entry in folders.filter(|entry| entry.kind == FileKind::Folder && &*entry.name != ".git") {
                pending.push(&entry.name, folder.child(&entry.name));
            }
        }
        found
    }
}
