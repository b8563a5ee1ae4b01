//! Puts our hook into a settings file, or takes it out, and leaves every other byte alone.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::authorship;
use super::entry::{self, Launch};
use super::file::SettingsFile;
use crate::client::settings::BYTE_ORDER_MARK;
use crate::config::Document;
use crate::fault::Fault;
use crate::storage;

/// A file's text before and after. `None` is no file.
pub struct Change {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Change {
    pub fn is_needed(&self) -> bool {
        self.before != self.after
    }

    pub fn name(&self) -> &'static str {
        match (&self.before, &self.after) {
            _ if !self.is_needed() => "unchanged",
            (None, _) => "created",
            (_, None) => "removed",
            _ => "updated",
        }
    }

    /// Fails if the file is no longer what the change was planned on.
    pub fn apply(&self) -> Result<()> {
        let now = Document::read(&self.path)?.map(|document| document.text);
        ensure!(now == self.before, "{} was changed by another program meanwhile", self.path.display());
        match &self.after {
            _ if !self.is_needed() => Ok(()),
            Some(text) => storage::write_shared(&self.path, text.as_bytes()),
            // The folder goes too if that empties it.
            None => {
                fs::remove_file(&self.path).map(|()| _ = fs::remove_dir(self.path.parent().unwrap_or(Path::new(""))))
            }
        }
        .with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// Leaves exactly one entry of ours for each event, in the place of the first if there was one. A
/// person's own line stays beside it, even one that runs denywins.
pub fn register(file: &SettingsFile, launch: &Launch) -> Result<Change, Fault> {
    // A file that the client would discard guards nothing, however well our entry is written.
    file.check()?;
    let tree = file.tree()?;
    let root = tree.object_value_or_set();
    for (key, value) in file.client.settings.required.iter().filter(|(key, _)| root.get(key).is_none()) {
        root.insert(0, key, input(value));
    }
    let not_a = |key: &str, shape| {
        Fault::new(format!("`{key}` is not {shape}"), format!("make it {shape}")).at(file.path.display())
    };
    let hooks = match member(&root, "hooks") {
        Some(hooks) => hooks.object_value().ok_or_else(|| not_a("hooks", "an object"))?,
        None => root.object_value_or_set("hooks"),
    };
    for described in file.client.events() {
        let event = described.name.as_str();
        let list = match member(&hooks, event) {
            Some(list) => list.array_value().ok_or_else(|| not_a(event, "a list"))?,
            None => hooks.array_value_or_set(event),
        };
        let mut wanted = entry::item(file.client, described, launch);
        let earlier = list.elements().into_iter().flat_map(|item| [handlers(&item), vec![item]].concat()).find(is_ours);
        if let Some(earlier) = earlier.and_then(|handler| handler.to_serde_value()) {
            let handler = if file.client.settings.groups_handlers { &mut wanted["hooks"][0] } else { &mut wanted };
            authorship::keep_additions(&earlier, handler);
        }
        // A client may tie its trust in a hook to the hook's position, so others' must not move.
        let index = list.elements().iter().position(is_only_ours);
        let is_right = index.is_some_and(|index| list.elements()[index].to_serde_value().as_ref() == Some(&wanted));
        remove_ours(&list, index.filter(|_| is_right));
        if !is_right {
            list.insert(index.unwrap_or(list.elements().len()), input(&wanted));
        }
    }
    Ok(Change { path: file.path.clone(), before: file.text.clone(), after: Some(text(file, &tree)) })
}

/// Also removes the lists, objects and file that held nothing else.
pub fn unregister(file: &SettingsFile) -> Result<Change, Fault> {
    let tree = file.tree()?;
    let mut change = Change { path: file.path.clone(), before: file.text.clone(), after: file.text.clone() };
    let Some(member) = tree.object_value().and_then(|root| member(&root, "hooks")) else { return Ok(change) };
    let Some(hooks) = member.object_value() else { return Ok(change) };
    for event in hooks.properties() {
        if event.array_value().is_some_and(|list| remove_ours(&list, None) && list.elements().is_empty()) {
            event.remove();
        }
    }
    if tree.to_string() != file.body() {
        if hooks.properties().is_empty() {
            member.remove();
        }
        let bare: String = tree.to_string().split_whitespace().collect();
        let fresh = Value::from(file.client.settings.required.clone()).to_string();
        let is_empty = (bare == "{}" || bare == fresh) && !storage::has_other_names(&file.path);
        change.after = (!is_empty).then(|| text(file, &tree));
    }
    Ok(change)
}

/// Of members with the same name, clients take the last.
fn member(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|member| member.decoded_name().as_deref() == Some(name))
}

fn is_ours(handler: &CstNode) -> bool {
    handler.to_serde_value().is_some_and(|handler| authorship::is_only_ours(&handler))
}

/// The handlers of a group. An item that is a handler itself has none.
fn handlers(item: &CstNode) -> Vec<CstNode> {
    item.as_object().and_then(|group| group.array_value("hooks")).map(|list| list.elements()).unwrap_or_default()
}

fn is_only_ours(item: &CstNode) -> bool {
    let handlers = handlers(item);
    if handlers.is_empty() { is_ours(item) } else { handlers.iter().all(is_ours) }
}

/// Whether anything was removed.
fn remove_ours(list: &CstArray, spared: Option<usize>) -> bool {
    let items = list.elements().into_iter().enumerate().filter(|(index, _)| Some(*index) != spared);
    let ours: Vec<CstNode> =
        items
            .flat_map(|(_, item)| {
                if is_only_ours(&item) { vec![item] } else { handlers(&item).into_iter().filter(is_ours).collect() }
            })
            .collect();
    let found = !ours.is_empty();
    ours.into_iter().for_each(CstNode::remove);
    found
}

fn text(file: &SettingsFile, tree: &CstRootNode) -> String {
    format!("{}{tree}", if file.has_mark() { BYTE_ORDER_MARK } else { "" })
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(name, value)| (name.clone(), input(value))).collect())
        }
    }
}
