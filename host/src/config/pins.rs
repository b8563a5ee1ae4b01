//! Which component an instance may run, and which text a baseline has. Nothing here uses the network.

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ssh_key::public::KeyData;

use super::lock::{self, Lock, Pin};
use super::statement::{Signed, signer_id};
use super::{Config, Document, Instance, Layer, LayerKind, Source, baseline, vetting};
use crate::component::{self, BUNDLED, Bundled, Component};
use crate::fault::Fault;
use crate::paths::Disk;
use crate::site::Site;
use crate::{storage, text};

/// Up to this size, hashing a file costs about as much as looking its digest up.
const ALWAYS_HASHED_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Component,
    Baseline,
}

/// A component or a baseline, as a layer names it.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub form: Form,
    pub layer: &'a Layer,
    pub name: &'a str,
    pub uses: &'a str,
    pub source: &'a Source,
}

/// The component of `instance`, if it is pinned, intact, vetted and not revoked.
pub fn admit(site: &Site, config: &Config, instance: &Instance) -> Result<Component, Fault> {
    if let Some((_, fault)) = &instance.stands_for {
        return Err(fault.clone());
    }
    let unless_revoked = |component: Component| vetting::refuse_revoked(config, &component.digest).map(|()| component);
    let admitted = match &instance.source {
        Source::Bundled(name) => bundled(name).and_then(unless_revoked),
        // A component is tried before it is pinned. It is granted nothing, and judges no real call.
        Source::File(path) if instance.layer.document.is_trial() => Component::read(path).and_then(unless_revoked),
        _ => admit_pinned(site, config, instance),
    };
    admitted.map_err(|fault| fault.at(instance.place(&["use"])))
}

pub fn bundled(name: &str) -> Result<Component, Fault> {
    Component::bundled(name).ok_or_else(|| Fault::new(format!("this build lacks {name}"), "reinstall denywins"))
}

fn admit_pinned(site: &Site, config: &Config, instance: &Instance) -> Result<Component, Fault> {
    refuse_bundled_name(&instance.name)?;
    let (part, pin) = (instance.part(), instance.part().pin()?);
    vetting::refuse_revoked(config, &pin.digest)?;
    let component = part.intact(site, &pin)?;
    let is_vetted_by = |key: &KeyData| part.is_vetted_by(site, &pin.digest, key, &mut Vec::new());
    part.require_vetting(site, config.layers_above(part.layer), &pin.digest, is_vetted_by).map(|()| component)
}

/// The bundled policy that a name could be taken for.
pub fn bundled_namesake(name: &str) -> Option<&'static Bundled> {
    let name = name.replace(['_', '.'], "-");
    BUNDLED.iter().find(|bundled| bundled.name.eq_ignore_ascii_case(&name))
}

/// Denials and the log name the instance, so no other component may speak as a bundled policy.
pub fn refuse_bundled_name(instance: &str) -> Result<(), Fault> {
    let Some(bundled) = bundled_namesake(instance) else { return Ok(()) };
    Err(Fault::new(
        format!("{} is the name of a bundled policy, and no other component may take it", bundled.name),
        "give its table another name, as `denywins add --name` does",
    ))
}

impl Form {
    pub fn extension(self) -> &'static str {
        if self == Self::Baseline { "toml" } else { "wasm" }
    }

    /// For something of this form that is named as the other.
    pub fn mistaken(self) -> Fault {
        match self {
            Self::Baseline => {
                Fault::new("it is a baseline, and no policy", "name it in `extends`, at the top of the file")
            }
            Self::Component => Fault::new("it is a policy, and no baseline", "name it in the `use` of a [policy.NAME]"),
        }
    }

    /// Its name in a folder that holds files by their digests.
    pub fn file_in(self, folder: &Path, digest: &str) -> PathBuf {
        folder.join(digest.trim_start_matches("sha256:")).with_extension(self.extension())
    }

    /// `folder` is the system's, or one for a user's data.
    pub fn in_store(self, folder: &Path, digest: &str) -> PathBuf {
        self.file_in(&folder.join("store"), digest)
    }
}

impl Part<'_> {
    pub fn pin(&self) -> Result<Pin, Fault> {
        if self.layer.baseline.is_some() {
            return self.layer.packed_pin(self.uses).ok_or_else(|| {
                let help = "its owner must publish it with `denywins policy push`, or correct its [pins]";
                Fault::new(format!("{} is not pinned in the baseline that names it", self.subject()), help)
            });
        }
        Lock::of(self.layer)?.pin_of(self).cloned().ok_or_else(|| {
            Fault::new(
                format!("{} is not pinned in {}", self.subject(), lock::file_of(self.layer).display()),
                format!("review and pin it with {}, as `denywins add` would have", self.command("update")),
            )
        })
    }

    /// Where it may lie, with its statements beside it.
    pub fn files(&self, site: &Site, digest: &str) -> Vec<PathBuf> {
        match self.source {
            Source::Bundled(_) => Vec::new(),
            Source::File(path) => {
                let copy = self.layer.root().document.stand_in.iter();
                copy.map(|copy| copy.file_of(self.form, digest)).chain([path.clone()]).collect()
            }
            Source::Registry(_) => {
                let folders =
                    [&site.folders.system].into_iter().chain(&site.folders.data).chain(&site.folders.other_data);
                folders.map(|folder| self.form.in_store(folder, digest)).collect()
            }
        }
    }

    /// The first of its files that has the pinned digest, vetted or not.
    pub fn intact(&self, site: &Site, pin: &Pin) -> Result<Component, Fault> {
        let mut problem = None;
        for file in self.files(site, &pin.digest) {
            match self.content_of(site, &file, pin) {
                Ok(found) if found.digest == pin.digest => return Ok(found),
                Ok(Component { digest: found, .. }) => {
                    problem =
                        Some(format!("{} has changed: it is {found}, and {} is pinned", file.display(), pin.digest));
                }
                Err(_) if matches!(file.try_exists(), Ok(false)) => {}
                Err(fault) => problem = Some(fault.problem),
            }
        }
        Err(match (self.source, problem) {
            (Source::File(_), Some(problem)) => Fault::new(
                problem,
                format!("restore the file, or review and pin the new one with {}", self.command("update")),
            ),
            (Source::File(path), None) => Fault::new(
                format!("{} is missing", path.display()),
                format!("restore the file, or run {}", self.command("remove")),
            ),
            (_, problem) => Fault::new(
                problem.unwrap_or_else(|| format!("{} is missing from the store", self.subject())),
                format!("run {}", self.sync_command()),
            )
            .mended_by_sync(),
        })
    }

    fn content_of(&self, site: &Site, file: &Path, pin: &Pin) -> Result<Component, Fault> {
        if self.form == Form::Component {
            return Ok(Component::stored(current_digest(site, file)?, file.to_owned()));
        }
        let text = Document::require(file)?.text;
        let packed = if self.source.file().is_some() { baseline::packed(&text, &pin.pins) } else { text };
        Ok(Component::from_bytes(packed.into_bytes()))
    }

    /// Adds to `flaws` why a statement that is there does not count.
    pub(super) fn is_vetted_by(&self, site: &Site, digest: &str, key: &KeyData, flaws: &mut Vec<String>) -> bool {
        let files = self.files(site, digest);
        let mut found = files.iter().filter_map(|file| Signed::read(file, &signer_id(key), digest));
        found.any(|signed| signed.map_err(|flaw| flaws.push(flaw)).is_ok_and(|signed| signed.signer == *key))
    }

    /// A statement about a baseline also stands for all that it pins.
    pub(super) fn require_vetting(
        &self,
        site: &Site,
        above: &[Rc<Layer>],
        digest: &str,
        is_vetted_by: impl Fn(&KeyData) -> bool,
    ) -> Result<(), Fault> {
        // Whoever tries a baseline out may be about to vet it.
        if self.layer.root().document.is_trial() {
            return Ok(());
        }
        let counts =
            |key: &KeyData| self.layer.baselines().any(|outer| outer.is_vetted_by(site, key)) || is_vetted_by(key);
        let Some((problem, keys)) = vetting::shortfall(above, self.layer, counts) else { return Ok(()) };
        let mut flaws = Vec::new();
        keys.iter().for_each(|key| _ = self.is_vetted_by(site, digest, key, &mut flaws));
        let problem = flaws.first().map_or_else(|| problem.clone(), |flaw| format!("{problem} ({flaw})"));
        let outermost = self.layer.baselines().last();
        let subject = outermost.map_or("it".to_owned(), |outermost| format!("the baseline {}", outermost.label()));
        let vet = format!("have a signer run `denywins policy vet` on {subject}");
        Err(match self.source {
            Source::File(_) => Fault::new(problem, format!("{vet}, and keep the statement beside it")),
            _ => Fault::new(problem, format!("{vet}, then run {}", self.sync_command())).mended_by_sync(),
        })
    }

    /// A baseline's faults already start with its source.
    fn subject(&self) -> String {
        if self.form == Form::Baseline { "it".to_owned() } else { text::line(self.uses, 200) }
    }

    /// What a baseline names moves only with that baseline.
    fn command(&self, verb: &str) -> String {
        let name = self.layer.baselines().last().map_or(self.name, |outermost| &outermost.name);
        format!("`denywins {verb} {name}{}`", self.layer.kind.flag())
    }

    fn sync_command(&self) -> &'static str {
        match self.layer.kind {
            LayerKind::System => "`denywins sync`, or have an administrator run `denywins sync --system`",
            _ => "`denywins sync`",
        }
    }
}

/// Hashing megabytes on every call is too slow, so a large file's digest is remembered with its stamp. Forging that
/// record runs no new code: compiled code is cached by digest, and a component is hashed again before it is
/// compiled.
fn current_digest(site: &Site, file: &Path) -> Result<String, Fault> {
    let large = fs::metadata(file).ok().filter(|metadata| metadata.len() > ALWAYS_HASHED_BYTES);
    let (Some(metadata), Some(cache)) = (large, &site.folders.cache) else { return Ok(Component::read(file)?.digest) };
    let name = component::digest(file.as_os_str().as_encoded_bytes()).replace(':', "-");
    let (memory, stamp) = (cache.join("digests").join(name), storage::stamp(&metadata) + " ");
    let remembered = Disk::read(&memory, 1024).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    if let Some(Ok(digest)) = remembered.as_ref().and_then(|line| line.strip_prefix(&stamp)).map(lock::parse_digest) {
        return Ok(digest);
    }
    // The stamp is from before the read, so a change during it is seen next time.
    let digest = Component::read(file)?.digest;
    _ = storage::write_private(&memory, (stamp + &digest).as_bytes());
    Ok(digest)
}
