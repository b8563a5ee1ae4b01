//! Packs a built binary in each form that a release has: an archive, npm packages and a wheel.

mod licences;
mod npm;
mod platform;
mod wheel;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use flate2::Compression;
use flate2::write::GzEncoder;
use platform::Platform;

use crate::workspace;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const LICENCE: &str = env!("CARGO_PKG_LICENSE");
const SUMMARY: &str =
    "One hook for coding agents: sandboxed WebAssembly policies judge every tool call, and deny wins.";

#[derive(Clone)]
struct File {
    name: String,
    bytes: Vec<u8>,
    mode: u32,
}

impl File {
    fn text(name: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: text.into(), mode: 0o644 }
    }

    fn program(name: &str, bytes: Vec<u8>) -> Self {
        Self { name: name.to_owned(), bytes, mode: 0o755 }
    }

    fn of_project(name: &str) -> Result<Self> {
        Ok(Self::text(name, fs::read(workspace().join(name)).context(name.to_owned())?))
    }

    fn in_folder(&self, folder: &str) -> Self {
        Self { name: format!("{folder}/{}", self.name), ..self.clone() }
    }
}

/// What every form holds.
struct Contents {
    platform: &'static Platform,
    binary: File,
    readme: File,
    licences: Vec<File>,
}

pub fn run(arguments: &[String]) -> Result<()> {
    let [binary, target, folder] = arguments else { bail!("usage: cargo xtask package BINARY TARGET FOLDER") };
    let (platform, bytes) = (Platform::of(target)?, fs::read(binary).context(binary.clone())?);
    platform::check_position_independence(&bytes).context(binary.clone())?;
    let third_party = File::text("LICENSE-THIRD-PARTY", licences::gather(platform, &bytes)?);
    let licences = vec![File::of_project("LICENSE-APACHE")?, File::of_project("LICENSE-MIT")?, third_party];
    let contents = Contents {
        platform,
        binary: File::program(platform.binary(), bytes),
        readme: File::of_project("README.md")?,
        licences,
    };

    let archived = [&contents.binary, &contents.readme].into_iter().chain(&contents.licences).cloned();
    let archive = (format!("denywins-{target}.tar.gz"), tarball(archived)?);
    fs::create_dir_all(folder)?;
    for (name, bytes) in [archive, npm::of_platform(&contents)?, npm::main(&contents)?, wheel::build(&contents)?] {
        let path = Path::new(folder).join(name);
        fs::write(&path, bytes)?;
        println!("{}", path.display());
    }
    Ok(())
}

/// The same files always give the same bytes.
fn tarball(files: impl Iterator<Item = File>) -> Result<Vec<u8>> {
    /// The start of 2020. Some programs warn of files from 1970.
    const MODIFIED: u64 = 1_577_836_800;
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for file in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(file.bytes.len() as u64);
        header.set_mode(file.mode);
        header.set_mtime(MODIFIED);
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(&mut header, &file.name, file.bytes.as_slice())?;
    }
    Ok(archive.into_inner()?.finish()?)
}
