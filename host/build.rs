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

    choose_link_options(&env::var("CARGO_CFG_TARGET_OS")?, &env::var("CARGO_CFG_TARGET_ENV")?);
    Ok(())
}

/// These stand here because `cargo install` reads no `.cargo/config.toml`.
fn choose_link_options(os: &str, libc: &str) {
    let is_static = env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    match (os, libc) {
        // Windows gives the main thread 1 MB, and the limits on nesting assume 8.
        (_, "msvc") => println!("cargo::rustc-link-arg-bins=/STACK:8388608"),
        // Relocating the binary and loading libgcc would take a fifth of a call's time.
        ("linux", "gnu") if !is_static => {
            println!("cargo::rustc-link-arg-bins=-no-pie");
            println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
        }
        _ => {}
    }
}
