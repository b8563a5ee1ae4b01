//! Link options. They stand here because `cargo install` from a registry or git reads no `.cargo/config.toml`.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::Result;

pub fn choose_options(output: &Path) -> Result<()> {
    // Not every linker reads the script that places the hot functions.
    let has_own_linker = env::var_os("RUSTC_LINKER").is_some() || env::var("CARGO_ENCODED_RUSTFLAGS")?.contains("link");
    match (&*env::var("CARGO_CFG_TARGET_OS")?, &*env::var("CARGO_CFG_TARGET_ENV")?) {
        // Windows gives the main thread 1 MB, and the limits on nesting assume 8.
        (_, "msvc") => println!("cargo::rustc-link-arg-bins=/STACK:8388608"),
        ("linux", "gnu") if env::var("PROFILE")? == "release" && !has_own_linker => {
            gather_hot_code(output)?;
            if takes_packed_relocations()? {
                println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
            }
        }
        _ => {}
    }
    Ok(())
}

/// Packed, they are a megabyte less to read at each start. glibc applies them from 2.36 on, and only a static binary
/// is sure to run with the glibc of this machine.
fn takes_packed_relocations() -> Result<bool> {
    let is_static =
        env::var("CARGO_CFG_TARGET_FEATURE")?.contains("crt-static") && env::var("HOST")? == env::var("TARGET")?;
    let told = Command::new("getconf").arg("GNU_LIBC_VERSION").output().map(|output| output.stdout).unwrap_or_default();
    let minor = str::from_utf8(&told)?.trim().split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok());
    Ok(is_static && minor >= Some(36))
}

/// Lays the functions that the hook runs side by side, and their tables too. `cargo xtask hot-code` lists them.
fn gather_hot_code(output: &Path) -> Result<()> {
    println!("cargo::rerun-if-changed=host/build/hot-functions.txt");
    let listed = fs::read_to_string("host/build/hot-functions.txt")?;
    let code = |symbol: &str| format!(".text.{symbol} .text.unlikely.{symbol}\n");
    // The linker keeps the order of statements, but not of the patterns within one.
    let hot: String = listed.lines().map(|symbol| format!("*({})", code(symbol))).collect();
    // Another compiler or source gives other hashes, and then a generic function's other instances matter.
    let generic = listed.lines().filter_map(|symbol| symbol.strip_suffix("E*")?.rsplit_once("17h"));
    let generic = BTreeSet::from_iter(generic.map(|(name, _)| format!("{name}17h*")));
    let other_instances: String = generic.iter().map(|symbol| code(symbol)).collect();
    let tables: String =
        listed.lines().map(|symbol| format!(".rodata.{symbol} .rodata..Lswitch.table.{symbol}\n")).collect();
    let script = format!(
        "SECTIONS {{ .text.hot : {{ {hot} *({other_instances}) }} }} INSERT BEFORE .text;
         SECTIONS {{ .rodata.hot : {{ *({tables}) *(.rodata.cst*) }} }} INSERT BEFORE .rodata;\n"
    );
    let file = output.join("hot.ld");
    fs::write(&file, script)?;
    println!("cargo::rustc-link-arg-bins=-T{}", file.display());
    Ok(())
}
