//! Which component an instance may run. Nothing here uses the network.

use std::fs;
use std::path::{Path, PathBuf};

use super::lock::{self, Lock, Pin};
use super::statement::{Signed, signer_id};
use super::{Config, Instance, LayerKind, Source, vetting};
use crate::component::{self, BUNDLED, Bundled, Component};
use crate::fault::Fault;
use crate::paths::Disk;
use crate::site::Site;
use crate::{storage, text};

/// Up to this size, hashing a file costs about as much as looking its digest up.
const ALWAYS_HASHED_BYTES: u64 = 64 << 10;

/// The component of `instance`, if it is pinned, intact, vetted and not revoked.
pub fn admit(site: &Site, config: &Config, instance: &Instance) -> Result<Component, Fault> {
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
    let Pin { digest, .. } = pin_of(instance)?;
    vetting::refuse_revoked(config, &digest)?;
    let component = intact(site, instance, &digest)?;

    let files = files(site, instance, &digest);
    let help = match instance.source {
        Source::File(_) => "have a signer run `denywins policy vet` on it, and keep the statement beside it".to_owned(),
        _ => format!("have a signer run `denywins policy vet` on it, then run {}", sync_command(instance)),
    };
    let mut flaws = Vec::new();
    let vetted = vetting::require(config, &instance.layer, &help, |key| {
        let mut found = files.iter().filter_map(|file| Signed::read(file, &signer_id(key), &digest));
        found.any(|signed| signed.map_err(|flaw| flaws.push(flaw)).is_ok_and(|signed| signed.signer == *key))
    });
    vetted.map(|()| component).map_err(|fault| match flaws.first() {
        Some(flaw) => Fault { problem: format!("{} ({flaw})", fault.problem), ..fault },
        None => fault,
    })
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

pub fn pin_of(instance: &Instance) -> Result<Pin, Fault> {
    Lock::of(&instance.layer)?.pin_of(instance).cloned().ok_or_else(|| {
        Fault::new(
            format!(
                "{} is not pinned in {}",
                text::line(instance.uses(), 200),
                lock::file_of(&instance.layer).display()
            ),
            format!("review and pin it with {}, as `denywins add` would have", update_command(instance)),
        )
    })
}

/// Where `sync --system` keeps a registry's component, for everyone.
pub fn in_system_store(site: &Site, digest: &str) -> PathBuf {
    in_store(&site.folders.system, digest)
}

pub fn in_user_store(site: &Site, digest: &str) -> Option<PathBuf> {
    Some(in_store(site.folders.data.as_ref()?, digest))
}

fn in_store(folder: &Path, digest: &str) -> PathBuf {
    folder.join("store").join(format!("{}.wasm", digest.trim_start_matches("sha256:")))
}

/// Where the instance's component may lie, with its statements beside it.
pub fn files(site: &Site, instance: &Instance, digest: &str) -> Vec<PathBuf> {
    match &instance.source {
        Source::Bundled(_) => Vec::new(),
        Source::File(path) => {
            let kept = instance.layer.document.stand_in.iter().map(|copy| copy.component(digest));
            kept.chain([path.clone()]).collect()
        }
        Source::Registry(_) => {
            let users = site.folders.data.iter().chain(&site.folders.other_data).map(|data| in_store(data, digest));
            [in_system_store(site, digest)].into_iter().chain(users).collect()
        }
    }
}

/// The first of the instance's files that has `digest`, vetted or not.
pub fn intact(site: &Site, instance: &Instance, digest: &str) -> Result<Component, Fault> {
    let mut problem = None;
    for file in files(site, instance, digest) {
        match current_digest(site, &file) {
            Ok(found) if found == digest => return Ok(Component::stored(found, file)),
            Ok(found) => {
                problem = Some(format!("{} has changed: it is {found}, and {digest} is pinned", file.display()));
            }
            Err(_) if matches!(file.try_exists(), Ok(false)) => {}
            Err(fault) => problem = Some(fault.problem),
        }
    }
    Err(match (&instance.source, problem) {
        (Source::File(_), Some(problem)) => Fault::new(
            problem,
            format!("restore the file, or review and pin the new one with {}", update_command(instance)),
        ),
        (Source::File(path), None) => Fault::new(
            format!("{} is missing", path.display()),
            format!("restore the file, or run `denywins remove {}{}`", instance.name, instance.layer.kind.flag()),
        ),
        (_, problem) => Fault::new(
            problem.unwrap_or_else(|| format!("{} is missing from the store", text::line(instance.uses(), 200))),
            format!("run {}", sync_command(instance)),
        ),
    })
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

fn update_command(instance: &Instance) -> String {
    format!("`denywins update {}{}`", instance.name, instance.layer.kind.flag())
}

fn sync_command(instance: &Instance) -> &'static str {
    match instance.layer.kind {
        LayerKind::System => "`denywins sync`, or have an administrator run `denywins sync --system`",
        _ => "`denywins sync`",
    }
}
