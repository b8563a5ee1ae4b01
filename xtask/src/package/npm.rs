//! The npm packages: one with the command, and one with the binary for each platform. None has an install script.

use anyhow::Result;
use serde_json::{Value, json};

use super::platform::{self, Platform};
use super::{Contents, File, LICENCE, SUMMARY, VERSION, tarball};

const LAUNCHER: &str = "launcher.js";

fn suffix(platform: &Platform) -> String {
    format!("{}-{}", platform.npm_os, platform.npm_cpu)
}

/// npm installs the one optional dependency that fits the machine.
pub fn main(contents: &Contents) -> Result<(String, Vec<u8>)> {
    let binaries: Value =
        platform::ALL.iter().map(|platform| (format!("@denywins/{}", suffix(platform)), VERSION)).collect();
    let manifest = json!({
        "name": "denywins",
        "description": SUMMARY,
        "bin": { "denywins": LAUNCHER },
        "engines": { "node": ">=16" },
        "optionalDependencies": binaries,
    });
    let launcher = File::program(LAUNCHER, include_bytes!("../../../release/launcher.js").into());
    Ok((format!("denywins-{VERSION}.tgz"), pack(manifest, launcher, contents)?))
}

pub fn of_platform(contents: &Contents) -> Result<(String, Vec<u8>)> {
    let (platform, suffix) = (contents.platform, suffix(contents.platform));
    let mut manifest = json!({
        "name": format!("@denywins/{suffix}"),
        "description": format!("The denywins binary for {}.", platform.target),
        "os": [platform.npm_os],
        "cpu": [platform.npm_cpu],
        // Yarn would otherwise leave the binary in a zip file.
        "preferUnplugged": true,
    });
    if platform.npm_os == "linux" && !platform.has_glibc_inside(&contents.binary.bytes) {
        manifest["libc"] = json!(["glibc"]);
    }
    Ok((format!("denywins-{suffix}-{VERSION}.tgz"), pack(manifest, contents.binary.clone(), contents)?))
}

fn pack(mut manifest: Value, program: File, contents: &Contents) -> Result<Vec<u8>> {
    (manifest["version"], manifest["license"]) = (VERSION.into(), LICENCE.into());
    let manifest = File::text("package.json", serde_json::to_string_pretty(&manifest)? + "\n");
    let files = [&manifest, &program, &contents.readme].into_iter().chain(&contents.licences);
    tarball(files.map(|file| file.in_folder("package")))
}
