//! The `[vetting]` tables: who must have vetted a component or a baseline, and which may never run.

use std::rc::Rc;

use ssh_key::PublicKey;
use ssh_key::public::KeyData;

use super::lock::parse_digest;
use super::{Config, Document, Layer, format};
use crate::fault::Fault;
use crate::text;

/// One layer's table, checked. The default requires nothing.
#[derive(Default)]
pub(super) struct Vetting {
    /// Each key once, however many names it has.
    signers: Vec<Signer>,
    required: usize,
    revoked: Vec<String>,
}

pub struct Signer {
    pub name: String,
    pub key: KeyData,
}

/// The signers of every layer.
pub fn signers(config: &Config) -> impl Iterator<Item = &Signer> {
    config.layers.iter().flat_map(|layer| &layer.vetting.signers)
}

/// A revocation in any layer applies to all.
pub fn refuse_revoked(config: &Config, digest: &str) -> Result<(), Fault> {
    for layer in &config.layers {
        if let Some(index) = layer.vetting.revoked.iter().position(|revoked| revoked == digest) {
            let place = layer.document.place(&["vetting", "revoked", &index.to_string()]);
            return Err(Fault::new(
                format!("{digest} is revoked ({place})"),
                "use another version: `denywins update` moves a pin, and `denywins remove` drops it",
            ));
        }
    }
    Ok(())
}

/// The first requirement that is not met for something that `layer` names, with that requirement's keys. It is bound
/// by the layers `above`, by `layer` itself, and by those that extend `layer`.
pub fn shortfall<'a>(
    above: &'a [Rc<Layer>],
    layer: &'a Layer,
    has_vetted: impl Fn(&KeyData) -> bool,
) -> Option<(String, Vec<&'a KeyData>)> {
    let extenders = layer.baselines().map(|baseline| &*baseline.extender);
    above.iter().map(Rc::as_ref).chain([layer]).chain(extenders).find_map(|binding| {
        let Vetting { signers, required, .. } = &binding.vetting;
        let found = signers.iter().filter(|signer| has_vetted(&signer.key)).take(*required).count();
        (found < *required).then(|| {
            let names = text::listed(&Vec::from_iter(signers.iter().map(|signer| text::line(&signer.name, 64))));
            let place = binding.document.place(&["vetting"]);
            let problem = format!("it is not vetted: {place} requires {required} of {names}, and it has {found}");
            (problem, signers.iter().map(|signer| &signer.key).collect())
        })
    })
}

impl Vetting {
    pub(super) fn new(table: format::Vetting, document: &Document) -> Result<Self, Fault> {
        let refuse = |keys: &[&str], problem: String, help: &str| {
            Fault::new(problem, help).at(document.place(&[&["vetting"], keys].concat()))
        };
        let mut signers: Vec<Signer> = Vec::new();
        for (name, typed) in table.signers {
            let key = KeyData::from(PublicKey::from_openssh(typed.trim()).map_err(|_| {
                let problem = format!("the signer `{}` is not an SSH public key", text::line(&name, 64));
                refuse(&["signers", &name], problem, "paste the line of a .pub file, such as \"ssh-ed25519 AAAA…\"")
            })?);
            if signers.iter().all(|known| known.key != key) {
                signers.push(Signer { name, key });
            }
        }
        let mut revoked = Vec::new();
        for (index, typed) in table.revoked.iter().enumerate() {
            revoked.push(parse_digest(typed).map_err(|problem| {
                refuse(&["revoked", &index.to_string()], problem, "`denywins policy inspect` shows a policy's digest")
            })?);
        }
        let required = table.required.unwrap_or(signers.len().min(1));
        if required > signers.len() {
            let problem = format!("`required` is {required}, but the number of different signers is {}", signers.len());
            return Err(refuse(&["required"], problem, "add keys to `signers` in this same file, or lower `required`"));
        }
        Ok(Self { signers, required, revoked })
    }
}
