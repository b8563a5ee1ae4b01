//! Chores: `cargo xtask CHORE`.

mod bench;
mod bench_journal;
mod components;
mod package;
mod sdk_archive;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};

const USAGE: &str = "usage: cargo xtask CHORE
  bench [--quick] [--rounds N] [--binary FILE] [--beside FILE] [--component FILE]...   time the hook as a whole process
  bench-journal [--quick] [BINARY]   time the journal's part of a call, log and replay
  bench-limits [--binary FILE]   the processor time of calls at the limits
  components [NAME]...   rebuild the stale bundled components, or the named ones
  components --check     rebuild them all, and fail if one differs from the committed bytes
  hot-code               list the functions that the hook runs, for the linker (needs valgrind)
  package BINARY TARGET FOLDER   put a binary's archive, npm packages and wheel in the folder
  sdk-archive            pack the SDK for `denywins policy new`";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some((chore, arguments)) = arguments.split_first() else { bail!(USAGE) };
    match chore.as_str() {
        "bench" => bench::run(arguments),
        "bench-journal" => bench_journal::run(arguments),
        "bench-limits" => bench::limits::run(arguments),
        "components" => components::run(arguments),
        "hot-code" => bench::hot_code::run(),
        "package" => package::run(arguments),
        "sdk-archive" => sdk_archive::run(),
        _ => bail!(USAGE),
    }
}

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().map(Path::to_owned).unwrap_or_default()
}

/// Cargo or a script that runs it, in the workspace. It is not given the variables that describe xtask,
/// or ring would be built again for them.
fn builder(program: impl AsRef<OsStr>) -> Command {
    let mut builder = Command::new(program);
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    for name in names.filter(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
        builder.env_remove(name);
    }
    builder.current_dir(workspace());
    builder
}

fn cargo() -> Command {
    builder(env!("CARGO"))
}
