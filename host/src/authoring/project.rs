//! A policy's folder of sources, and how it becomes `NAME.wasm`.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::rust;
use super::tool::{COMPONENTIZE_PY, JCO};
use crate::config::Document;
use crate::storage;

pub(super) const EXAMPLES_FILE: &str = "examples.json";
/// What builds and denywins itself leave in a project.
const NOT_SOURCES: [&str; 6] = ["target", "node_modules", "venv", "__pycache__", "denywins.toml", "denywins.lock"];

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
}

impl Language {
    /// The file that holds the policy's name, version and description.
    fn package_file(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Python => "pyproject.toml",
            Self::Js => "package.json",
        }
    }

    /// The file that holds the rule.
    pub fn source_file(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Python => "policy.py",
            Self::Js => "policy.js",
        }
    }
}

pub struct Project {
    /// Absolute.
    folder: PathBuf,
    language: Language,
    pub name: String,
}

impl Project {
    pub fn open(folder: &Path) -> Result<Self> {
        let folder = std::path::absolute(folder)?;
        let is_used = |language: &Language| {
            [language.package_file(), language.source_file()].iter().all(|file| folder.join(file).exists())
        };
        let Some(language) = [Language::Rust, Language::Python, Language::Js].into_iter().find(is_used) else {
            bail!(
                "there is no policy in {}\nhelp: name a folder that `denywins policy new NAME` made, or go to one",
                folder.display()
            );
        };
        let file = folder.join(language.package_file());
        let package = read_data(&file)?;
        let name = match language {
            Language::Rust => &package["package"]["name"],
            Language::Python => &package["project"]["name"],
            Language::Js => &package["name"],
        };
        // It becomes the name of a file.
        let name = name.as_str().filter(|name| !name.is_empty() && !name.contains(['/', '\\', ':']));
        let name = name.with_context(|| format!("{} needs a plain `name`, such as \"my-policy\"", file.display()))?;
        Ok(Self { name: name.to_owned(), folder, language })
    }

    pub fn component_file(&self) -> PathBuf {
        self.folder.join(format!("{}.wasm", self.name))
    }

    /// Whether the component is there, and newer than every source.
    pub fn is_built(&self) -> bool {
        let built = fs::metadata(self.component_file()).and_then(|metadata| metadata.modified());
        built.is_ok_and(|built| !changed_since(&self.folder, built))
    }

    /// A build that fails leaves the last component as it was.
    pub fn build(&self) -> Result<Vec<u8>> {
        // Check the examples first. Each toolchain would report a mistake in them its own way, and Rust's only on
        // loading.
        let examples = self.folder.join(EXAMPLES_FILE);
        ensure!(read_data(&examples)?.is_array(), "{} must be a list of cases", examples.display());
        let scratch = tempfile::tempdir()?;
        let output = scratch.path().join("policy.wasm");
        let component = match self.language {
            Language::Rust => rust::build(&self.folder, &self.name)?,
            Language::Python => {
                let mut command = COMPONENTIZE_PY.command(&self.folder);
                command.args(["--quiet", "--wit-path", "denywins/policy.wit", "--world", "policy"]);
                command.args(["componentize", "denywins.component", "--stub-wasi", "--output"]).arg(&output);
                COMPONENTIZE_PY.run(&mut command).and_then(|_| Ok(fs::read(&output)?))?
            }
            Language::Js => {
                let mut command = JCO.command(&self.folder);
                command.args(["componentize", "denywins/component.js", "--bundle", "--wit", "denywins/policy.wit"]);
                command.args(["--bundle-config", "denywins/bundle.config.mjs"]);
                command.args(["--world-name", "policy", "--disable", "all", "--out"]).arg(&output);
                JCO.run(&mut command).and_then(|_| Ok(fs::read(&output)?))?
            }
        };
        let file = self.component_file();
        storage::write_shared(&file, &component).with_context(|| format!("cannot write {}", file.display()))?;
        Ok(component)
    }
}

/// A JSON or TOML file.
fn read_data(file: &Path) -> Result<Value> {
    let Document { text, .. } = Document::read(file)?.with_context(|| format!("{} is missing", file.display()))?;
    let text = text.trim_start_matches('\u{FEFF}');
    let is_json = file.extension().is_some_and(|extension| extension == "json");
    let data = if is_json {
        serde_json::from_str(text).map_err(anyhow::Error::from)
    } else {
        toml::from_str(text).map_err(Into::into)
    };
    data.with_context(|| file.display().to_string())
}

fn changed_since(folder: &Path, time: SystemTime) -> bool {
    fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        // Vetting statements lie beside a component, and are named after it.
        if name.starts_with('.') || name.contains(".wasm") || NOT_SOURCES.contains(&name.as_str()) {
            false
        } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            changed_since(&entry.path(), time)
        } else {
            fs::metadata(entry.path()).and_then(|metadata| metadata.modified()).is_ok_and(|changed| changed > time)
        }
    })
}
