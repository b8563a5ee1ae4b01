//! Builds a Rust policy: a core module from cargo, wrapped as a component.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::tool::{CARGO, RUSTC};

const TARGET: &str = "wasm32-unknown-unknown";

pub(super) fn build(folder: &Path, name: &str) -> Result<Vec<u8>> {
    let printed = RUSTC.run(RUSTC.command(folder).args(["--print", "sysroot"]))?;
    let sysroot = Path::new(printed.trim());
    ensure!(
        sysroot.join("lib/rustlib").join(TARGET).exists(),
        "Rust's target {TARGET} is not installed\nhelp: run `rustup target add {TARGET}` in the policy's folder"
    );
    // First, so that the folders to be remapped exist.
    CARGO.run(CARGO.command(folder).args(["fetch", "--target", TARGET]))?;
    let messages = CARGO.run(
        (CARGO.command(folder))
            .args(["build", "--release", "--lib", "--target", TARGET, "--message-format", "json-render-diagnostics"])
            .env("CARGO_ENCODED_RUSTFLAGS", remapping_flags(sysroot).join("\x1f")),
    )?;
    let module = built_module(&messages).with_context(|| {
        format!(
            "cargo built no WebAssembly for {name}\nhelp: put `crate-type = [\"cdylib\"]` under `[lib]` in Cargo.toml"
        )
    })?;
    let module = fs::read(module)?;
    let exports_policy = wasmparser::Parser::new(0).parse_all(&module).flatten().any(|payload| match payload {
        wasmparser::Payload::ExportSection(exports) => {
            exports.into_iter().flatten().any(|export| export.name == "judge")
        }
        _ => false,
    });
    ensure!(exports_policy, "{name} exports no policy\nhelp: end src/lib.rs with `export_policy!(YourPolicy);`");
    wit_component::ComponentEncoder::default()
        .validate(true)
        .module(&module)
        .and_then(|mut encoder| encoder.encode())
        .context("cannot make a component of the module; a policy can import nothing but denywins's interface")
}

/// Panic messages hold source paths, which would name the builder and change the digest from one
/// machine to the next. Cargo already makes the project's own relative. The last flag that matches wins.
fn remapping_flags(sysroot: &Path) -> Vec<String> {
    let mut places = vec![(sysroot.to_owned(), "rust")];
    if let Some(home) = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo"))) {
        // These folders are named after the mirror that the builder uses.
        let registries = fs::read_dir(home.join("registry/src")).into_iter().flatten().flatten();
        places.push((home, "cargo"));
        places.extend(registries.map(|registry| (registry.path(), "crates")));
    }
    places.iter().map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display())).collect()
}

/// The package that was asked for is built last.
fn built_module(messages: &str) -> Option<PathBuf> {
    let messages = messages.lines().rev().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let files = messages.into_iter().find_map(|message| message["filenames"].as_array().cloned())?;
    files.iter().filter_map(Value::as_str).find(|file| file.ends_with(".wasm")).map(PathBuf::from)
}
