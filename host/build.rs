//! Lists the bundled components with their digests, so that the hook never hashes them.

use std::fmt::Write;
use std::path::Path;
use std::{env, error, fs};

use sha2::{Digest, Sha256};

fn main() -> Result<(), Box<dyn error::Error>> {
    println!("cargo::rerun-if-changed=host/components");
    let mut files: Vec<_> = fs::read_dir("host/components")?.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "wasm"));
    files.sort();
    let mut table = String::from("&[\n");
    for file in files {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        let digest: String = Sha256::digest(fs::read(&file)?).iter().map(|byte| format!("{byte:02x}")).collect();
        let bytes = format!(r#"include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/host/components/{name}.wasm"))"#);
        writeln!(table, r#"Bundled {{ name: "{name}", digest: "sha256:{digest}", bytes: {bytes} }},"#)?;
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("bundled.rs"), table + "]")?;

    // Windows gives the main thread 1 MB, and the limits on nesting assume the 8 MB of other systems.
    if env::var("CARGO_CFG_TARGET_ENV")? == "msvc" {
        println!("cargo::rustc-link-arg-bins=/STACK:8388608");
    }
    Ok(())
}
