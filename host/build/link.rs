//! Link options. They stand here because `cargo install` from a registry or git reads no `.cargo/config.toml`.

use std::path::Path;
use std::{env, fs};

use crate::Result;

pub fn choose_options(output: &Path) -> Result<()> {
    // Not every linker reads the script that places the hot functions.
    let has_own_linker = env::var_os("RUSTC_LINKER").is_some() || env::var("CARGO_ENCODED_RUSTFLAGS")?.contains("link");
    match (&*env::var("CARGO_CFG_TARGET_OS")?, &*env::var("CARGO_CFG_TARGET_ENV")?) {
        // Windows gives the main thread 1 MB, and the limits on nesting assume 8.
        (_, "msvc") => println!("cargo::rustc-link-arg-bins=/STACK:8388608"),
        ("linux", "gnu") if env::var("PROFILE")? == "release" && !has_own_linker => gather_hot_code(output)?,
        _ => {}
    }
    Ok(())
}

/// Lays the functions that the hook runs side by side. `cargo xtask hot-code` lists them.
fn gather_hot_code(output: &Path) -> Result<()> {
    println!("cargo::rerun-if-changed=host/build/hot-functions.txt");
    let sections = |symbol: &str| format!(".text.{symbol} .text.unlikely.{symbol}\n");
    // Another compiler or source gives other hashes, and then a generic function's other instances matter.
    let (mut hot, mut other_instances) = (String::new(), String::new());
    for line in fs::read_to_string("host/build/hot-functions.txt")?.lines() {
        let Some((name, hashes)) = line.split_once("* ") else {
            hot += &sections(line);
            continue;
        };
        hot.extend(hashes.split(' ').map(|hash| sections(&format!("{name}{hash}*"))));
        other_instances += &sections(&format!("{name}*"));
    }
    let file = output.join("hot.ld");
    fs::write(&file, format!("SECTIONS {{ .text.hot : {{ *({hot}) *({other_instances}) }} }} INSERT BEFORE .text;\n"))?;
    println!("cargo::rustc-link-arg-bins=-T{}", file.display());
    Ok(())
}
