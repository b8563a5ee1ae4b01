//! Turns each description in `host/clients` into JSON, which is many times quicker to read than TOML.
//! The protocol gets a file of its own, since most calls of the hook need nothing else.

use std::fs;
use std::path::Path;

use super::Result;

pub fn convert(folder: &Path, output: &Path) -> Result<()> {
    println!("cargo::rerun-if-changed={}", folder.display());
    for entry in fs::read_dir(folder)? {
        let file = entry?.path();
        let mut description: toml::Table = fs::read_to_string(&file)?.parse()?;
        let protocol = description.remove("protocol");
        let converted = output.join(file.file_name().unwrap_or_default());
        fs::write(converted.with_extension("protocol.json"), serde_json::to_string(&protocol)?)?;
        fs::write(converted.with_extension("json"), serde_json::to_string(&description)?)?;
    }
    Ok(())
}
