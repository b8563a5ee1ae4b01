//! Where a component or a baseline comes from, as `use` and `extends` say it.

use std::path::{Path, PathBuf};

use super::pins::Form;
use super::{Document, Layer, SELF_PROTECT, format};
use crate::component::BUNDLED;
use crate::fault::Fault;
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Bundled(&'static str),
    File(PathBuf),
    /// Without `oci://`.
    Registry(String),
}

/// The file in which a source is typed.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub folder: &'a Path,
    /// Its own source, if it is a baseline.
    pub baseline: Option<&'a Source>,
}

pub fn is_baseline_file(path: impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

impl Source {
    pub fn file(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    /// As a config anywhere on this machine could name it.
    pub fn uses(&self) -> String {
        match self {
            Self::Bundled(name) => (*name).to_owned(),
            Self::File(path) => path.to_string_lossy().into_owned(),
            Self::Registry(reference) => format!("oci://{reference}"),
        }
    }

    pub fn outside(typed: &str) -> Fault {
        Fault::new(
            format!(
                "`{}` lies outside the baseline, which can name only files in its own folder",
                text::line(typed, 200)
            ),
            "put the file there, or publish it and name its oci:// reference",
        )
    }
}

impl Layer {
    pub(super) fn origin(&self) -> Origin<'_> {
        Origin { folder: self.folder(), baseline: self.baseline.as_ref().map(|baseline| &baseline.source) }
    }
}

impl Origin<'_> {
    /// All that a file names and that needs a pin, each as it is typed.
    pub fn sources_in(self, document: &Document, file: &format::File) -> Result<Vec<(Form, String, Source)>, Fault> {
        let baselines = file.extends.iter().enumerate().map(|(index, typed)| {
            let source = self.baseline(typed.trim());
            let source = source.map_err(|fault| fault.at(document.place(&["extends", &index.to_string()])))?;
            Ok((Form::Baseline, typed.trim().to_owned(), source))
        });
        let components = file.policy.iter().map(|(name, table)| {
            let typed = table.source.as_ref().unwrap_or(name);
            let source = self.component(typed).map_err(|fault| fault.at(document.place(&["policy", name, "use"])))?;
            Ok((Form::Component, typed.clone(), source))
        });
        baselines.chain(components).filter(|found| !matches!(found, Ok((_, _, Source::Bundled(_))))).collect()
    }

    pub(super) fn component(self, typed: &str) -> Result<Source, Fault> {
        if let Some(reference) = typed.strip_prefix("oci://") {
            return Ok(Source::Registry(reference.to_owned()));
        }
        let shown = || text::line(typed, 200);
        let starts_with_host = |(first, _): (&str, &str)| first.contains(['.', ':']) && !first.starts_with('.');
        if is_baseline_file(typed) {
            return Err(Form::Baseline.mistaken());
        } else if typed.split_once('/').is_some_and(starts_with_host) && !typed.ends_with(".wasm") {
            let problem = format!("`{}` is neither a .wasm file nor a reference", shown());
            return Err(Fault::new(problem, "write \"./file.wasm\" or \"oci://host/repo:tag\""));
        } else if typed.contains(['/', '\\']) || typed.ends_with(".wasm") {
            return self.file(typed);
        }
        let names = || BUNDLED.iter().map(|bundled| bundled.name).filter(|name| *name != SELF_PROTECT);
        BUNDLED.iter().map(|bundled| bundled.name).find(|name| *name == typed).map(Source::Bundled).ok_or_else(|| {
            let help = match text::closest(typed, names()) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!(
                    "set `use` to \"./file.wasm\", \"oci://host/repo:tag\" or one of {}",
                    names().collect::<Vec<_>>().join(", ")
                ),
            };
            Fault::new(format!("there is no bundled policy `{}`", text::line(typed, 100)), help)
        })
    }

    pub(super) fn baseline(self, typed: &str) -> Result<Source, Fault> {
        match typed.strip_prefix("oci://") {
            Some(reference) => Ok(Source::Registry(reference.to_owned())),
            None if is_baseline_file(typed) && !typed.contains("://") => self.file(typed),
            None => Err(Fault::new(
                format!("`{}` is neither a .toml file nor a reference", text::line(typed, 200)),
                "write \"./base.toml\" or \"oci://host/repo:tag\"",
            )),
        }
    }

    fn file(self, typed: &str) -> Result<Source, Fault> {
        let path = typed.replace('\\', "/");
        match self.baseline {
            // By the rules of every platform, since a baseline goes to all of them.
            Some(_) if path.starts_with(['/', '~']) || path.contains([':', '>']) || path.split('/').any(is_way_up) => {
                Err(Source::outside(typed))
            }
            // A baseline's files are published with it, in its repository.
            Some(published @ Source::Registry(_)) => Ok(published.clone()),
            _ => Ok(Source::File(self.folder.join(path.trim_start_matches("./")))),
        }
    }
}

/// Windows drops a name's trailing spaces.
fn is_way_up(name: &str) -> bool {
    name.trim_end() == ".."
}
