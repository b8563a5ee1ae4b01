//! Lists the bundled components with their digests, so that the hook never hashes them, converts
//! the clients' descriptions, and links the binary for a quick start.

mod clients;
mod link;

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, error, fs};

use sha2::{Digest, Sha256};

type Result<T> = std::result::Result<T, Box<dyn error::Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=host/components");
    let mut files: Vec<_> = fs::read_dir("host/components")?.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "wasm"));
    files.sort();
    let mut table = String::from("&[\n");
    for file in files {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        let wasm = fs::read(&file)?;
        let digest: String = Sha256::digest(&wasm).iter().map(|byte| format!("{byte:02x}")).collect();
        let content = format!(r#"include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/host/components/{name}.wasm"))"#);
        // A static of its own keeps the content from lying between the names, which every call reads.
        let bytes = format!("{{ static BYTES: [u8; {}] = *{content}; &BYTES }}", wasm.len());
        let summary = fs::read_to_string(file.with_extension("json")).ok();
        let fields = format!(r#"name: "{name}", digest: "sha256:{digest}", bytes: {bytes}, summary: {summary:?}"#);
        writeln!(table, "Bundled {{ {fields} }},")?;
    }
    let output = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(output.join("bundled.rs"), table + "]")?;

    clients::convert("host/clients".as_ref(), &output)?;
    link::choose_options(&output)
}
