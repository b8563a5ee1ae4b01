//! Lists the functions that the hook runs, which the linker then lays side by side, in that order.
//!
//! They are a tenth of the binary. Spread through it, they cost a page fault each. A stale
//! list costs only speed.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::rules::THREE;
use super::subject::Subject;
use super::{FIVE, THE_REST, calls};

const TARGET: &str = "x86_64-unknown-linux-gnu";

pub fn run() -> Result<()> {
    let mut lines = Vec::new();
    // Each inlines other functions, and gives them other hashes.
    for binary in [build_as_released()?, build_as_installed()?] {
        let instances = instances_by_name(&binary)?;
        for symbol in in_order_of_use(&runs_of(&binary)?) {
            let name = without_hashes(symbol);
            match instances.get(&name) {
                Some(1) => lines.push(name),
                Some(_) => lines.push(format!("{symbol}*")),
                None => {}
            }
        }
    }
    let mut seen = HashSet::new();
    lines.retain(|line| seen.insert(line.clone()));
    println!("{} functions", lines.len());
    Ok(fs::write(crate::workspace().join("host/build/hot-functions.txt"), lines.join("\n") + "\n")?)
}

fn build_as_released() -> Result<PathBuf> {
    build_with_symbols(crate::builder(crate::workspace().join("release/build.sh")).arg(TARGET))?;
    Ok(crate::workspace().join("target").join(TARGET).join("dist/denywins"))
}

fn build_as_installed() -> Result<PathBuf> {
    build_with_symbols(crate::cargo().args([
        "rustc",
        "--release",
        "--package",
        "denywins",
        "--bin",
        "denywins",
        "--",
    ]))?;
    Ok(crate::workspace().join("target/release/denywins"))
}

fn build_with_symbols(build: &mut Command) -> Result<()> {
    ensure!(build.arg("-Cstrip=none").status()?.success(), "the build failed");
    Ok(())
}

/// The symbols that each start of the hook runs, with the usual policies first.
fn runs_of(binary: &Path) -> Result<Vec<BTreeSet<String>>> {
    let (scratch, profiles) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let all = format!("{FIVE}{THE_REST}{THREE}");
    let subject = Subject::denywins(scratch.path(), "the hook", binary, &all, calls::mix())?;
    // Compiling must not be in the profile, and valgrind's processor may lack features of the real one.
    subject.prepare(&["valgrind", "--quiet", "--tool=none", &binary.to_string_lossy(), "sync"])?;
    let output = format!("--callgrind-out-file={}/%p", profiles.path().display());
    let profiled = subject.clone().under(&["valgrind", "--quiet", "--tool=callgrind", "--demangle=no", &output]);
    for config in [FIVE, &all] {
        fs::write(subject.project.join("denywins.toml"), config)?;
        subject.warm_up()?;
        profiled.warm_up()?;
    }

    let mut files = Vec::from_iter(fs::read_dir(profiles.path())?.flatten());
    files.sort_by_key(|file| file.metadata().and_then(|about| about.modified()).ok());
    let symbols_in = |file: &fs::DirEntry| {
        let text = fs::read_to_string(file.path())?;
        ensure!(!text.contains("regalloc2"), "a policy was compiled during the profile");
        let functions = text.lines().filter(|line| line.starts_with("fn=") || line.starts_with("cfn="));
        Ok(functions.filter_map(|line| Some(bare(line.split_once(' ')?.1).to_owned())).collect())
    };
    files.iter().map(symbols_in).collect()
}

/// Those of the first run come first, and so on. Functions that the same runs need are then neighbours.
fn in_order_of_use(runs: &[BTreeSet<String>]) -> Vec<&str> {
    let mut symbols = Vec::from_iter(BTreeSet::from_iter(runs.iter().flatten().map(String::as_str)));
    symbols.sort_by_cached_key(|symbol| Vec::from_iter(runs.iter().map(|run| !run.contains(*symbol))));
    symbols
}

/// How many functions have each name. Those of C are left out, since they have no sections of their own.
fn instances_by_name(binary: &Path) -> Result<BTreeMap<String, usize>> {
    let listed = String::from_utf8(Command::new("nm").arg("--defined-only").arg(binary).output()?.stdout)?;
    let symbols = BTreeSet::from_iter(listed.lines().filter_map(|line| line.rsplit(' ').next()).map(bare));
    let mut instances = BTreeMap::new();
    for symbol in symbols.into_iter().filter(|symbol| symbol.starts_with("_ZN") || symbol.starts_with("_R")) {
        *instances.entry(without_hashes(symbol)).or_default() += 1;
    }
    Ok(instances)
}

/// Without callgrind's mark of recursion, and LLVM's of a function that two units share.
fn bare(symbol: &str) -> &str {
    symbol.split('\'').next().and_then(|symbol| symbol.split(".llvm.").next()).unwrap_or(symbol)
}

/// A Rust symbol with `*` for the parts that differ from build to build.
fn without_hashes(symbol: &str) -> String {
    if let Some((name, _)) = symbol.rsplit_once("17h").filter(|_| symbol.starts_with("_ZN")) {
        return format!("{name}17h*");
    }
    // The newer mangling, of a release and of the standard library, writes each crate as `Cs`, a hash and `_`.
    let mut parts = symbol.split("Cs");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |name, part| format!("{name}Cs*{}", part.find('_').map_or("", |end| &part[end..]))) + "*"
}
