//! A signed statement that someone has vetted one component.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use ssh_key::public::KeyData;
use ssh_key::{HashAlg, PublicKey, SshSig};

use crate::paths::Disk;
use crate::text;

/// Keeps a signature that was made for anything else, such as a git commit, from counting.
pub const NAMESPACE: &str = "denywins-vet";
pub const FORMAT: u64 = 1;
/// For the statement and for its signature.
pub const MAX_STATEMENT_BYTES: u64 = 64 << 10;

/// All text here is the signer's own: make it inert before showing it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Statement {
    pub format: u64,
    pub name: String,
    pub version: String,
    pub digest: String,
    pub capabilities: Vec<String>,
    pub note: String,
}

/// A statement whose signature holds. Whether its signer counts is for [`super::vetting`] to say.
#[derive(Clone, Debug)]
pub struct Signed {
    pub statement: Statement,
    pub signer: KeyData,
    /// Exactly what was signed.
    pub text: Vec<u8>,
    pub signature: Vec<u8>,
}

impl Signed {
    /// The error says why this is no statement about `digest`.
    pub fn verify(text: Vec<u8>, signature: Vec<u8>, digest: &str) -> Result<Self, String> {
        let armoured = String::from_utf8_lossy(&signature);
        let lines: Vec<&str> = armoured.trim_start_matches('\u{FEFF}').trim().lines().map(str::trim).collect();
        let parsed = SshSig::from_pem(lines.join("\n")).map_err(|_| "its signature is not an SSH signature")?;
        if parsed.namespace() != NAMESPACE {
            return Err(format!("it was signed for `{}`, not `{NAMESPACE}`", text::line(parsed.namespace(), 40)));
        }
        let signer = parsed.public_key().clone();
        PublicKey::from(signer.clone())
            .verify(NAMESPACE, &text, &parsed)
            .map_err(|_| "its signature does not hold, as when even a line ending has changed since it was signed")?;
        let malformed = |error: serde_json::Error| format!("it is malformed: {}", text::line(&error.to_string(), 200));
        let json: serde_json::Value = serde_json::from_slice(&text).map_err(malformed)?;
        if json["format"].as_u64().is_some_and(|format| format != FORMAT) {
            return Err(format!("it has format {}, and needs a newer denywins", json["format"]));
        }
        // Read from the text again, which refuses a key that is given twice.
        let statement: Statement = serde_json::from_slice(&text).map_err(malformed)?;
        if statement.digest != digest {
            return Err(format!("it is about another build, {}", text::line(&statement.digest, 80)));
        }
        Ok(Self { statement, signer, text, signature })
    }

    /// The statement that lies beside `component` under a [`signer_id`], if there is one.
    pub fn read(component: &Path, id: &str, digest: &str) -> Option<Result<Self, String>> {
        let [text_file, signature_file] = files(component, id);
        let read = |file| Disk::read(file, MAX_STATEMENT_BYTES);
        let verified = match (read(&text_file), read(&signature_file)) {
            (Err(error), _) if crate::storage::is_absent(&error) => return None,
            (Ok(text), Ok(signature)) => Self::verify(text, signature, digest),
            (_, Err(error)) if error.kind() == io::ErrorKind::NotFound => Err("its .sig file is missing".to_owned()),
            (Err(error), _) | (_, Err(error)) => Err(error.to_string()),
        };
        Some(verified.map_err(|why| format!("{}: {why}", text_file.display())))
    }

    /// As `ssh-keygen -l` prints it.
    pub fn fingerprint(&self) -> String {
        self.signer.fingerprint(HashAlg::Sha256).to_string()
    }
}

/// Tells one signer's files and tags from another's: the first 16 hex digits of the key's fingerprint.
pub fn signer_id(key: &KeyData) -> String {
    key.fingerprint(HashAlg::Sha256).as_bytes().iter().take(8).map(|byte| format!("{byte:02x}")).collect()
}

/// Where a signer's statement and its signature lie beside a component.
pub fn files(component: &Path, id: &str) -> [PathBuf; 2] {
    ["json", "json.sig"].map(|extension| component.with_added_extension(format!("vetted-{id}.{extension}")))
}

/// The signer id in the name of a statement's file beside `component`.
pub fn id_in<'a>(file_name: &'a str, component: &Path) -> Option<&'a str> {
    file_name.strip_prefix(component.file_name()?.to_str()?)?.strip_prefix(".vetted-")?.strip_suffix(".json")
}
