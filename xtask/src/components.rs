//! Builds the bundled policies into `host/components`, where the binary embeds them from.
//!
//! Beside `NAME.wasm` lie `NAME.sources`, a hash of what it was built from, and `NAME.json`, from
//! which the hook learns whether a call concerns the policy before it has ever compiled it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::workspace;

/// Other compilers give other bytes.
const PINNED_RUST: &str = "1.96.0";
const TARGET: &str = "wasm32-unknown-unknown";

pub fn run(arguments: &[String]) -> Result<()> {
    let check = arguments == ["--check"];
    let mut names = if arguments.is_empty() || check { policies()? } else { arguments.to_vec() };
    if arguments.is_empty() {
        names.retain(|name| !is_fresh(name).unwrap_or(false));
    }
    fs::create_dir_all(workspace().join("host/components"))?;
    for name in &names {
        let component = build(name)?;
        let file = committed(name, "wasm");
        if check {
            ensure!(fs::read(&file)? == component, "{} differs from a fresh build", file.display());
        } else {
            fs::write(&file, &component)?;
            fs::write(committed(name, "sources"), sources_hash(name)? + "\n")?;
        }
        println!("{name}: {} bytes", component.len());
    }
    // All of them, since an earlier run may have ended before this step.
    if check { Ok(()) } else { policies()?.iter().try_for_each(|name| summarise(name)) }
}

fn summarise(name: &str) -> Result<()> {
    const MEMBERS: [&str; 5] = ["name", "version", "events", "effects", "capabilities"];
    let inspect = ["run", "--quiet", "--", "policy", "inspect", "--json", name];
    let output = crate::cargo().args(inspect).stderr(Stdio::inherit()).output()?;
    let manifest: Value = serde_json::from_slice(&output.stdout).with_context(|| format!("cannot inspect {name}"))?;
    // The hook takes the file as proof that the policy accepts empty settings.
    if manifest["settings"].get("required").is_some() {
        return Ok(());
    }
    let summary: Map<_, _> = MEMBERS.map(|member| (member.to_owned(), manifest[member].clone())).into_iter().collect();
    let shipped = serde_json::json!({ "summary": summary, "narrowed_effects": manifest["narrowed_effects"] });
    Ok(fs::write(committed(name, "json"), format!("{shipped}\n"))?)
}

fn policies() -> Result<Vec<String>> {
    let folders = fs::read_dir(workspace().join("policies"))?;
    let names: Result<BTreeSet<_>> =
        folders.map(|folder| Ok(folder?.file_name().to_string_lossy().into_owned())).collect();
    Ok(names?.into_iter().collect())
}

fn committed(name: &str, extension: &str) -> PathBuf {
    workspace().join(format!("host/components/{name}.{extension}"))
}

fn is_fresh(name: &str) -> Result<bool> {
    Ok(fs::read_to_string(committed(name, "sources"))?.trim() == sources_hash(name)?)
}

/// `DENYWINS_WASM_TOOLCHAIN` names a folder with `bin/cargo`. Without it, rustup supplies one.
fn cargo() -> Result<Command> {
    let Some(toolchain) = env::var_os("DENYWINS_WASM_TOOLCHAIN") else {
        let mut command = Command::new("rustup");
        command.args(["run", PINNED_RUST, "cargo"]).env_remove("RUSTC");
        return Ok(command);
    };
    let bin = Path::new(&toolchain).join("bin");
    let mut command = Command::new(bin.join("cargo"));
    command.env("RUSTC", bin.join("rustc")).env_remove("LD_LIBRARY_PATH");
    Ok(command)
}

fn build(name: &str) -> Result<Vec<u8>> {
    let root = workspace();
    let output = root.join("target/guests");
    let mut flags = Vec::new();
    // The folder under `registry/src` is named after the mirror that the builder uses.
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    for registry in fs::read_dir(cargo_home.context("cargo has no home")?.join("registry/src"))? {
        flags.push(format!("--remap-path-prefix={}=crates", registry?.path().display()));
    }
    let built = cargo()?
        .args(["build", "--quiet", "--locked", "--profile", "guest", "--target", TARGET, "--package", name])
        .current_dir(&root)
        .env("CARGO_TARGET_DIR", &output)
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .status();
    ensure!(
        built.is_ok_and(|status| status.success()),
        "cannot build {name}\nhelp: the toolchain comes from `rustup toolchain install {PINNED_RUST} --target {TARGET}`"
    );
    let module = fs::read(output.join(format!("{TARGET}/guest/{}.wasm", name.replace('-', "_"))))?;
    wit_component::ComponentEncoder::default().validate(true).module(&module)?.encode()
}

fn sources_hash(name: &str) -> Result<String> {
    let root = workspace();
    let mut files = BTreeSet::new();
    let mut pending = vec![root.join("policies").join(name), root.join("guest-sdk/src"), root.join("guest-sdk/wit")];
    if name == "self-protect" {
        pending.extend([root.join("host/clients"), root.join("host/src/client/settings.rs")]);
    }
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(&path)?.flatten().map(|entry| entry.path()));
        } else {
            files.insert(path.strip_prefix(&root)?.to_string_lossy().replace('\\', "/"));
        }
    }
    let mut hash = Sha256::new_with_prefix(env!("CARGO_PKG_VERSION"));
    for file in files {
        hash.update(&file);
        hash.update(fs::read_to_string(root.join(&file))?.replace("\r\n", "\n"));
    }
    Ok(hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn committed_components_are_built_from_the_current_sources() {
        let stale: Vec<_> = policies().unwrap().into_iter().filter(|name| !is_fresh(name).unwrap()).collect();
        assert!(stale.is_empty(), "{stale:?} changed: run `cargo xtask components`");
    }

    #[test]
    fn the_sdk_carries_the_current_interface() {
        let read = |path| fs::read_to_string(workspace().join(path)).unwrap();
        assert_eq!(read("guest-sdk/wit/policy.wit"), read("wit/v1.1/policy.wit"));
    }
}
