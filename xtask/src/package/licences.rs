//! The licence texts of all that is compiled into the binary, and into the policies that it carries.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::platform::{self, Platform};
use crate::workspace;

/// Where Debian and Ubuntu keep the terms of the glibc that a static binary is linked with.
const GLIBC: [&str; 2] = ["/usr/share/doc/libc6/copyright", "/usr/share/common-licenses/LGPL-2.1"];
const STANDARD_LIBRARY: &str = "share/doc/rust/COPYRIGHT-library.html";

pub fn gather(platform: &Platform, binary: &[u8]) -> Result<String> {
    let (linked, mut users_by_text) = (linked_crates()?, BTreeMap::<String, Vec<String>>::new());
    let metadata: Value = serde_json::from_str(&cargo(&["metadata", "--format-version", "1"])?)?;
    for package in metadata["packages"].as_array().into_iter().flatten().filter(|package| !package["source"].is_null())
    {
        let member = |key| package[key].as_str().unwrap_or_default();
        let name = format!("{} v{}", member("name"), member("version"));
        if linked.contains(&name) {
            for text in texts_of(package).context(name.clone())? {
                users_by_text.entry(text).or_default().push(format!("{name} ({})", member("license")));
            }
        }
    }
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output()?.stdout;
    let rust = Path::new(String::from_utf8(sysroot)?.trim()).join(STANDARD_LIBRARY);
    users_by_text.entry(read(&rust)?).or_default().push("Rust's standard library".to_owned());
    for file in GLIBC.iter().filter(|_| platform.has_glibc_inside(binary)) {
        users_by_text.entry(read(Path::new(file))?).or_default().push("glibc (LGPL-2.1-or-later)".to_owned());
    }

    let mut parts = Vec::from_iter(users_by_text.into_iter().map(|(text, users)| (users.join("\n"), text)));
    parts.sort();
    let mut notices =
        "denywins includes the software below, on one platform or more. Each list is followed by its terms.\n"
            .to_owned();
    for (users, text) in parts {
        write!(notices, "\n{}\n{users}\n\n{text}\n", "=".repeat(80))?;
    }
    Ok(notices)
}

/// On any platform, so that the main npm package has one list.
fn linked_crates() -> Result<BTreeSet<String>> {
    let mut arguments =
        vec!["tree", "--workspace", "--exclude", "xtask", "--edges", "normal,no-proc-macro", "--prefix", "none"];
    let targets = platform::ALL.iter().map(|platform| platform.target).chain(["wasm32-unknown-unknown"]);
    arguments.extend(targets.flat_map(|target| ["--target", target]));
    Ok(cargo(&arguments)?.lines().map(|line| Vec::from_iter(line.split(' ').take(2)).join(" ")).collect())
}

fn cargo(arguments: &[&str]) -> Result<String> {
    let output = crate::cargo().args(arguments).args(["--locked", "--quiet"]).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "cargo {} failed", arguments[0]);
    Ok(String::from_utf8(output.stdout)?)
}

fn texts_of(package: &Value) -> Result<Vec<String>> {
    let folder = Path::new(package["manifest_path"].as_str().context("it has no manifest")?).with_file_name("");
    let files = licence_files(&folder)?;
    if !files.is_empty() {
        return files.iter().map(|file| read(file)).collect();
    }
    // Some crates name a standard licence, and leave its text out.
    let terms = package["license"].as_str().unwrap_or_default();
    if terms.contains("Apache-2.0") && !terms.contains("AND") {
        return Ok(vec![read(&workspace().join("LICENSE-APACHE"))?]);
    }
    ensure!(terms == "MIT", "it comes without the text of its licence, {terms}");
    let authors =
        Vec::from_iter(package["authors"].as_array().into_iter().flatten().filter_map(Value::as_str)).join(", ");
    let holders = if authors.is_empty() {
        format!("the authors of {}", package["name"].as_str().unwrap_or_default())
    } else {
        authors
    };
    let mit = read(&workspace().join("LICENSE-MIT"))?;
    Ok(vec![format!(
        "Copyright (c) {holders}\n\n{}",
        &mit[mit.find("Permission is").context("LICENSE-MIT has changed")?..]
    )])
}

/// At any depth, since a crate may carry others' code with its own terms.
fn licence_files(folder: &Path) -> Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
        if path.is_dir() && !["TESTS", "EXAMPLES", "BENCHES"].contains(&name.as_str()) {
            files.extend(licence_files(&path)?);
        } else if ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE"].iter().any(|start| name.starts_with(start))
            && !name.ends_with(".RS")
        {
            files.insert(path);
        }
    }
    Ok(files)
}

fn read(file: &Path) -> Result<String> {
    let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    Ok(String::from_utf8_lossy(&bytes).replace("\r\n", "\n").trim().to_owned())
}
