//! Packs the SDK into one file under `host/`, from which `policy new` vendors it.
//!
//! The host cannot embed `guest-sdk` itself, because `cargo package` drops any folder with a
//! `Cargo.toml`. The archive is a JSON object of texts by path.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, Item, TableLike};

use crate::workspace;

const ARCHIVE: &str = "host/templates/rust/sdk-archive.json";

pub fn run() -> Result<()> {
    Ok(fs::write(workspace().join(ARCHIVE), pack()?)?)
}

fn read(path: &str) -> Result<String> {
    Ok(fs::read_to_string(workspace().join(path)).context(path.to_owned())?.replace("\r\n", "\n"))
}

fn pack() -> Result<String> {
    let mut files = BTreeMap::from([
        ("Cargo.toml".to_owned(), standalone_manifest()?),
        ("LICENSE-MIT".to_owned(), read("LICENSE-MIT")?),
    ]);
    let mut pending = vec!["src".to_owned(), "wit".to_owned()];
    while let Some(path) = pending.pop() {
        match fs::read_dir(workspace().join("guest-sdk").join(&path)) {
            Ok(entries) => {
                pending.extend(entries.flatten().map(|entry| format!("{path}/{}", entry.file_name().display())))
            }
            Err(_) => _ = files.insert(path.clone(), read(&format!("guest-sdk/{path}"))?),
        }
    }
    Ok(serde_json::to_string_pretty(&files)? + "\n")
}

/// The SDK's manifest, with what it inherits from the workspace spelt out.
fn standalone_manifest() -> Result<String> {
    let root: DocumentMut = read("Cargo.toml")?.parse()?;
    let mut manifest: DocumentMut = read("guest-sdk/Cargo.toml")?.parse()?;
    manifest.remove("lints");
    inherit(manifest.as_table_mut(), "", &root["workspace"])?;
    Ok(manifest.to_string())
}

fn inherit(table: &mut dyn TableLike, table_name: &str, workspace: &Item) -> Result<()> {
    for (key, item) in table.iter_mut() {
        if item.get("workspace").is_some() {
            let shared = if table_name == "package" { "package" } else { "dependencies" };
            *item = workspace[shared].get(key.get()).with_context(|| format!("the workspace has no `{key}`"))?.clone();
        } else if let Some(inner) = item.as_table_like_mut() {
            inherit(inner, key.get(), workspace)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_archive_holds_the_current_sdk() {
        assert!(read(ARCHIVE).unwrap() == pack().unwrap(), "the SDK changed: run `cargo xtask sdk-archive`");
    }
}
