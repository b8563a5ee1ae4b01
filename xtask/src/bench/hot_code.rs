//! Lists the functions that the hook runs, which the linker then lays side by side.
//!
//! They are a twentieth of the binary. Spread through it, they cost a page fault each. A stale
//! list costs only speed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::rules::THREE;
use super::subject::Subject;
use super::{FIVE, THE_REST, calls};

const TARGET: &str = "x86_64-unknown-linux-gnu";
/// Of a generic function with more, the hashes of those that ran follow its name.
const FEW_INSTANCES: usize = 2;

/// The instances of a function that ran.
#[derive(Default)]
struct Hot {
    hashes: BTreeSet<String>,
    has_many_instances: bool,
}

pub fn run() -> Result<()> {
    let mut functions = BTreeMap::<String, Hot>::new();
    // Each inlines other functions.
    for profile in ["release", "dist"] {
        let binary = build_with_symbols(profile)?;
        let ran = symbols_that_run(&binary)?;
        for (name, instances) in instances_by_name(&binary)? {
            for symbol in instances.intersection(&ran) {
                let hot = functions.entry(name.clone()).or_default();
                hot.hashes
                    .extend(name.strip_suffix('*').and_then(|start| symbol.strip_prefix(start)).map(str::to_owned));
                hot.has_many_instances |= instances.len() > FEW_INSTANCES;
            }
        }
    }
    let line = |(name, hot): (&String, &Hot)| {
        let hashes = hot.hashes.iter().filter(|_| hot.has_many_instances);
        Vec::from_iter(std::iter::once(name).chain(hashes).map(String::as_str)).join(" ") + "\n"
    };
    println!("{} functions", functions.len());
    Ok(fs::write(
        crate::workspace().join("host/build/hot-functions.txt"),
        String::from_iter(functions.iter().map(line)),
    )?)
}

/// Built as a release is, since the hashes in symbols depend on that.
fn build_with_symbols(profile: &str) -> Result<PathBuf> {
    let mut build = crate::cargo();
    build.args(["rustc", "--profile", profile, "--package", "denywins", "--target", TARGET, "--bin", "denywins"]);
    build.args(["--", "-C", "strip=none"]).env("RUSTFLAGS", "-Ctarget-feature=+crt-static");
    ensure!(build.status()?.success(), "the build failed");
    Ok(crate::workspace().join("target").join(TARGET).join(profile).join("denywins"))
}

fn symbols_that_run(binary: &Path) -> Result<BTreeSet<String>> {
    let (scratch, profiles) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let subject =
        Subject::denywins(scratch.path(), "the hook", binary, &format!("{FIVE}{THE_REST}{THREE}"), calls::mix())?;
    // Compiling must not be in the profile, and valgrind's processor may lack features of the real one.
    subject.prepare(&["valgrind", "--quiet", "--tool=none", &binary.to_string_lossy(), "sync"])?;
    subject.warm_up()?;
    let output = format!("--callgrind-out-file={}/%p", profiles.path().display());
    let subject = subject.under(&["valgrind", "--quiet", "--tool=callgrind", "--demangle=no", &output]);
    subject.warm_up()?;

    let mut ran = BTreeSet::new();
    for profile in fs::read_dir(profiles.path())? {
        let text = fs::read_to_string(profile?.path())?;
        ensure!(!text.contains("regalloc2"), "a policy was compiled during the profile");
        let functions = text.lines().filter(|line| line.starts_with("fn=") || line.starts_with("cfn="));
        ran.extend(functions.filter_map(|line| Some(bare(line.split_once(' ')?.1).to_owned())));
    }
    Ok(ran)
}

fn instances_by_name(binary: &Path) -> Result<BTreeMap<String, BTreeSet<String>>> {
    let symbols = String::from_utf8(Command::new("nm").arg("--defined-only").arg(binary).output()?.stdout)?;
    let mut instances = BTreeMap::<String, BTreeSet<String>>::new();
    for symbol in symbols.lines().filter_map(|line| line.rsplit(' ').next()).map(bare) {
        instances.entry(without_hashes(symbol)).or_default().insert(symbol.to_owned());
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
    // The standard library's newer mangling writes each crate as `Cs`, a hash and `_`.
    let mut parts = symbol.split("Cs");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |name, part| format!("{name}Cs*{}", part.find('_').map_or("", |end| &part[end..]))) + "*"
}
