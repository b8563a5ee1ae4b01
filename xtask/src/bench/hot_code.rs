//! Lists the functions that the hook runs, which the linker then lays side by side.
//!
//! They are a twentieth of the binary. Spread through it, they cost a page fault each. A stale
//! list costs only speed.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use super::subject::Subject;
use super::{FIVE, THE_REST, calls};

pub fn run() -> Result<()> {
    let root = crate::workspace();
    let with_symbols = ["rustc", "--release", "--bin", "denywins", "--", "-C", "strip=none"];
    ensure!(Command::new(env!("CARGO")).args(with_symbols).current_dir(&root).status()?.success(), "the build failed");
    let (scratch, profiles) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let binary = root.join("target/release/denywins");
    let subject = Subject::denywins(scratch.path(), "the hook", &binary, &format!("{FIVE}{THE_REST}"), calls::mix())?;
    // Compiling must not be in the profile.
    subject.warm_up()?;
    let output = format!("--callgrind-out-file={}/%p", profiles.path().display());
    let subject = subject.under(&["valgrind", "--quiet", "--tool=callgrind", "--demangle=no", &output]);
    subject.warm_up()?;

    let mut names = BTreeSet::new();
    for profile in fs::read_dir(profiles.path())? {
        let text = fs::read_to_string(profile?.path())?;
        ensure!(!text.contains("regalloc2"), "a policy was compiled during the profile");
        let functions = text.lines().filter(|line| line.starts_with("fn=") || line.starts_with("cfn="));
        names.extend(functions.filter_map(|line| without_hashes(line.split_once(' ')?.1)));
    }
    println!("{} functions", names.len());
    Ok(fs::write(root.join("host/hot-functions.txt"), names.into_iter().map(|name| name + "\n").collect::<String>())?)
}

/// A Rust symbol with `*` for the parts that differ from build to build.
fn without_hashes(symbol: &str) -> Option<String> {
    // Callgrind marks recursion with `'2`.
    let symbol = symbol.split('\'').next()?.split(".llvm.").next()?;
    if symbol.starts_with("_ZN") {
        return Some(format!("{}17h*", symbol.rsplit_once("17h")?.0));
    }
    // The standard library's newer mangling writes each crate as `Cs`, a hash and `_`.
    let mut parts = symbol.strip_prefix("_R")?.split("Cs");
    let start = format!("_R{}", parts.next()?);
    Some(parts.fold(start, |name, part| format!("{name}Cs*{}", part.find('_').map_or("", |end| &part[end..]))) + "*")
}
