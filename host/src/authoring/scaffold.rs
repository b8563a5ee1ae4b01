//! A new policy's folder: a working policy, its examples, and its own copy of the SDK.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Language;
use super::project::EXAMPLES_FILE;
use crate::component::Component;
use crate::text;

const NAME_IN_TEMPLATES: &str = "\"policy-name\"";
const WIT: (&str, &str) = ("denywins/policy.wit", include_str!("../../../wit/v1.1/policy.wit"));

/// Files as a path in the project and a text, from the templates of the same path or from another.
macro_rules! templates {
    ($folder:literal: $($path:literal),*) => { [$(templates!($path = concat!($folder, "/", $path))),*] };
    ($path:literal = $template:expr) => { ($path, include_str!(concat!("../../templates/", $template))) };
}

/// The folder's name is the policy's. It is made whole or not at all.
pub fn create(folder: &Path, language: Language) -> Result<String> {
    let name = folder.file_name().unwrap_or(folder.as_os_str()).to_string_lossy().into_owned();
    check_name(&name)?;
    let is_free = !folder.exists() || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "{} exists already\nhelp: choose another name", folder.display());
    write(folder, &name, files(language)?).with_context(|| format!("cannot make {}", folder.display()))?;
    Ok(name)
}

/// What cargo, npm, Python's packaging and registries all take.
fn check_name(name: &str) -> Result<()> {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    ensure!(
        name.len() <= 64 && name.starts_with(|c: char| c.is_ascii_lowercase()) && name.split(['-', '_']).all(is_word),
        "`{}` cannot name a policy\nhelp: start with a letter, and use up to 64 small letters and digits, with `-` between words",
        text::line(name, 70)
    );
    ensure!(Component::bundled(name).is_none(), "{name} is a bundled policy\nhelp: choose another name");
    Ok(())
}

fn files(language: Language) -> Result<BTreeMap<String, String>> {
    let mut files =
        vec![(EXAMPLES_FILE, include_str!("../../templates/examples.json")), templates!(".gitignore" = "gitignore")];
    let mut sdk = BTreeMap::<String, String>::new();
    match language {
        Language::Rust => {
            files.extend([templates!("Cargo.toml" = "rust/manifest.toml"), templates!("src/lib.rs" = "rust/lib.rs")]);
            sdk = serde_json::from_str(include_str!("../../templates/rust/sdk-archive.json"))?;
        }
        Language::Python => {
            files.extend(
                templates!("python": "pyproject.toml", "policy.py", "denywins/__init__.py", "denywins/component.py"),
            );
            files.extend(templates!("python": "denywins/settings.py", "denywins/wit.py", "denywins/wit.pyi"));
            files.push(WIT);
        }
        Language::Js => {
            files.extend(templates!("js": "package.json", "jsconfig.json", "policy.js", "denywins/index.js"));
            files.extend(templates!("js": "denywins/component.js", "denywins/settings.js", "denywins/wit.d.ts"));
            files.extend(templates!("js": "denywins/bundle.config.mjs"));
            files.push(WIT);
        }
    }
    let sdk = sdk.into_iter().map(|(path, text)| (format!("denywins-sdk/{path}"), text));
    Ok(files.into_iter().map(|(path, text)| (path.to_owned(), text.to_owned())).chain(sdk).collect())
}

fn write(folder: &Path, name: &str, files: BTreeMap<String, String>) -> std::io::Result<()> {
    let folder = std::path::absolute(folder)?;
    let parent = folder.parent().unwrap_or(&folder);
    fs::create_dir_all(parent)?;
    // A temp folder is private, so the project is made inside one.
    let scratch = tempfile::Builder::new().prefix(".denywins-").tempdir_in(parent)?;
    let draft = scratch.path().join(name);
    for (path, text) in files {
        let file = draft.join(path);
        fs::create_dir_all(file.parent().unwrap_or(&draft))?;
        fs::write(file, text.replace(NAME_IN_TEMPLATES, &format!("\"{name}\"")))?;
    }
    if folder.exists() {
        fs::remove_dir(&folder)?;
    }
    fs::rename(draft, folder)
}
