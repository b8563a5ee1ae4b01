//! Signs statements with ssh-keygen, which knows passphrases, agents and hardware keys.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};

use crate::config::statement::{MAX_STATEMENT_BYTES, NAMESPACE, Signed, Statement};

/// `key` is a private key, or the public half of one that ssh-agent holds.
pub fn sign(statement: &Statement, key: &Path) -> Result<Signed> {
    // One line with no ending, so that git's conversion of line endings cannot break the signature.
    let text = serde_json::to_vec(statement)?;
    ensure!(
        text.len() as u64 <= MAX_STATEMENT_BYTES,
        "the statement would be larger than {MAX_STATEMENT_BYTES} bytes\nhelp: shorten the note"
    );
    // A file leaves standard input free for the passphrase.
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let file = folder.path().join("statement");
    fs::write(&file, &text)?;
    let status = Command::new("ssh-keygen")
        .args(["-q", "-Y", "sign", "-n", NAMESPACE, "-f"])
        .args([key, &file])
        .stdout(std::io::stderr())
        .status()
        .map_err(|error| anyhow!("cannot run ssh-keygen: {error}\nhelp: install OpenSSH 8.2 or later"))?;
    ensure!(
        status.success(),
        "ssh-keygen could not sign with {}\nhelp: --key takes a private key, or the .pub file of a key in ssh-agent",
        key.display()
    );
    let signature = fs::read(file.with_added_extension("sig")).context("ssh-keygen left no signature")?;
    Signed::verify(text, signature, &statement.digest).map_err(|why| {
        anyhow!("denywins cannot check a statement from this key: {why}\nhelp: use an Ed25519, ECDSA or RSA key")
    })
}
