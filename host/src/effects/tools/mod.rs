//! What tools other than the shell would do.

mod table;

use std::rc::Rc;

use serde_json::{Map, Value};
use table::Action;

use super::process::Process;
use super::{Access, AccessKind, Doubt, Effects, Manner, Surroundings, Unresolved, patch, shell};
use crate::event::ToolCall;
use crate::paths::{AbsPath, Target};
use crate::text::UNKNOWN;

pub(super) fn analyse(call: &ToolCall, surroundings: &Surroundings) -> Effects {
    let mut reader = Reader { call, surroundings, effects: Effects::default() };
    if let Some(action) = table::action(call) {
        reader.read(action);
    }
    super::database::read_mcp_call(call, &mut reader.effects);
    reader.effects
}

struct Reader<'a> {
    call: &'a ToolCall,
    surroundings: &'a Surroundings<'a>,
    effects: Effects,
}

impl<'a> Reader<'a> {
    fn read(&mut self, action: Action) {
        let input = &self.call.input;
        match action {
            Action::Read => self.each(table::PATH, |reader, path| reader.record(AccessKind::Read, path, |_| {})),
            Action::List | Action::Search => self.look_through(action),
            Action::Write => self.each_required(table::PATH, |reader, path| {
                reader.record(AccessKind::Write, path, |access| {
                    access.after = text(input, table::CONTENT);
                    access.manner = (write_mode(input) == Some("append")).then_some(Manner::Append);
                });
            }),
            Action::Append => self.each_required(table::PATH, |reader, path| {
                reader.record(AccessKind::Write, path, |access| {
                    (access.after, access.manner) = (text(input, table::CONTENT), Some(Manner::Append));
                });
            }),
            Action::Edit if input.get("dryRun") == Some(&Value::Bool(true)) && self.call.mcp().is_some() => {
                self.read(Action::Read)
            }
            Action::Edit if let Some(patch) = self.call.argument("patch") => {
                let apply = &mut |process: &mut dyn Process| patch::apply_agent_patch(process, patch);
                self.effects = shell::analyse_as("apply_patch", self.surroundings, apply);
            }
            Action::Edit => self.edit(),
            Action::CreateFolder => self.each_required(table::PATH, |reader, path| {
                reader.record(AccessKind::Write, path, |access| access.manner = Some(Manner::CreateFolder));
            }),
            Action::Delete => {
                self.each_required(table::PATH, |reader, path| reader.record(AccessKind::Delete, path, |_| {}))
            }
            Action::Move => self.transfer(AccessKind::Delete, Manner::Move),
            Action::Copy => self.transfer(AccessKind::Read, Manner::Copy),
            Action::Shell if let Some(line) = self.call.argument("command") => {
                self.effects = shell::analyse(line, self.surroundings);
            }
            // A WebSocket monitor runs nothing.
            Action::Shell if input.contains_key("ws") && !input.contains_key("command") => {}
            Action::Shell => self.effects.unresolved.push(Unresolved {
                doubt: Doubt::Command,
                reason: "the call has no `command` text".to_owned(),
                origin: self.call.tool.clone(),
                command: None,
            }),
        }
    }

    fn edit(&mut self) {
        let input = &self.call.input;
        let listed: Vec<_> =
            input.get("edits").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_object).collect();
        for edit in if listed.is_empty() { vec![input] } else { listed } {
            let own_paths = strings(edit, table::PATH);
            for path in self.or_unknown(if own_paths.is_empty() { strings(input, table::PATH) } else { own_paths }) {
                self.record(AccessKind::Write, &path, |access| {
                    access.after = text(edit, table::NEW_TEXT);
                    // An edit that quotes nothing still does not give the whole file.
                    access.before = text(edit, table::OLD_TEXT).or_else(|| access.after.as_ref().map(|_| "".into()));
                });
            }
        }
    }

    fn look_through(&mut self, action: Action) {
        let input = &self.call.input;
        let names_only = input.get("output_mode").and_then(Value::as_str).is_some_and(|mode| mode != "content");
        let manner = if action == Action::Search && !names_only { Manner::Search } else { Manner::List };
        let filter = strings(input, table::NAME_FILTER).into_iter().filter(|glob| !glob.contains(['{', '!', ' ', ',']));
        let names: Vec<String> =
            filter.map(|glob| glob.rsplit('/').next().unwrap_or(glob).replace("**", "*")).collect();
        let paths = strings(input, table::PATH);
        for path in if paths.is_empty() { vec!["."] } else { paths } {
            let disk = self.surroundings.disk;
            self.record(AccessKind::Read, path, |access| {
                access.manner = Some(manner);
                access.target.tree = disk.is_folder(&access.target.real);
                access.target.names = if access.target.tree { names.clone() } else { Vec::new() };
            });
        }
    }

    fn transfer(&mut self, kind: AccessKind, manner: Manner) {
        let destinations = self.or_unknown(strings(&self.call.input, table::DESTINATION));
        self.each_required(table::SOURCE, |reader, source| {
            let disk = reader.surroundings.disk;
            let from = reader.target(source, true);
            let tree = disk.is_folder(&from.real);
            reader.record(kind, source, |access| (access.manner, access.target.tree) = (Some(manner), tree));
            for destination in &destinations {
                let into_folder = disk.is_folder(&reader.target(destination, true).real);
                let path =
                    if into_folder { format!("{destination}/{}", from.path.name()) } else { destination.clone() };
                reader.record(AccessKind::Write, &path, |access| {
                    (access.manner, access.source, access.target.tree) = (Some(manner), Some(from.path.clone()), tree);
                });
            }
        });
    }

    fn each(&mut self, keys: &[&str], mut act: impl FnMut(&mut Self, &str)) {
        strings(&self.call.input, keys).into_iter().for_each(|path| act(self, path));
    }

    fn each_required(&mut self, keys: &[&str], mut act: impl FnMut(&mut Self, &str)) {
        self.or_unknown(strings(&self.call.input, keys)).iter().for_each(|path| act(self, path));
    }

    /// A client's own tool that changes files has a path even if it is spelt in a new way. An MCP
    /// tool without one merely shares the name of a file tool.
    fn or_unknown(&self, paths: Vec<&str>) -> Vec<String> {
        if paths.is_empty() && self.call.mcp().is_none() {
            return vec![UNKNOWN.to_string()];
        }
        paths.into_iter().map(str::to_owned).collect()
    }

    fn target(&self, path: &str, follow_last: bool) -> Target {
        let Surroundings { disk, cwd, .. } = self.surroundings;
        let path = path.strip_prefix("file://").unwrap_or(path);
        let (folder, path) = match path
            .strip_prefix('~')
            .filter(|rest| rest.is_empty() || rest.starts_with(['/', '\\']))
        {
            Some(rest) => (disk.home.clone().unwrap_or_else(AbsPath::unknown), rest.trim_start_matches(['/', '\\'])),
            None => (cwd.clone(), path),
        };
        // These tools resolve `..` by its spelling before they open the path.
        let path = folder.join(path, disk.style);
        Target { real: disk.resolve(&folder, path.as_str(), follow_last), path, tree: false, names: Vec::new() }
    }

    fn record(&mut self, kind: AccessKind, path: &str, refine: impl FnOnce(&mut Access)) {
        let mut target = self.target(path, kind != AccessKind::Delete);
        target.tree = kind == AccessKind::Delete
            && self.surroundings.disk.kind(&target.real) == Some(crate::paths::FileKind::Folder);
        let mut access = Access::new(kind, target, &self.call.tool);
        refine(&mut access);
        self.effects.record(access);
    }
}

fn write_mode(input: &Map<String, Value>) -> Option<&str> {
    input.get("mode")?.as_str()
}

/// Every string under any of the keys, alone or in a list.
fn strings<'a>(input: &'a Map<String, Value>, keys: &[&str]) -> Vec<&'a str> {
    let values = keys.iter().filter_map(|key| input.get(*key));
    let items = values.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    items.filter_map(Value::as_str).filter(|text| !text.is_empty()).collect()
}

fn text(input: &Map<String, Value>, keys: &[&str]) -> Option<Rc<str>> {
    keys.iter().find_map(|key| input.get(*key)?.as_str()).map(Rc::from)
}
