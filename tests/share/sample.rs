//! A tiny policy that denies the command `deploy`, and keys to vet it with. Neither needs a tool.

use std::path::Path;

use denywins::component::digest;
use denywins::config::statement::{self, NAMESPACE};
use serde_json::{Value, json};
use ssh_key::private::Ed25519Keypair;
use ssh_key::{HashAlg, LineEnding, PrivateKey};

use crate::harness::Project;

#[derive(Clone)]
pub struct Sample {
    pub bytes: Vec<u8>,
    pub digest: String,
}

impl Sample {
    pub fn new(version: &str) -> Self {
        Self::with(json!({ "version": version }))
    }

    /// `changes` replace members of the manifest. With `settings` among them, it refuses to run on none.
    pub fn with(changes: Value) -> Self {
        let mut manifest = json!({
            "name": "no-deploy",
            "version": "1.0.0",
            "description": "Stops deployments.",
            "events": ["before-tool"],
            "effects": ["command:deploy"],
            "examples": [
                { "tool": "Bash", "input": "deploy", "verdict": "deny" },
                { "tool": "Bash", "input": "ls", "verdict": "pass" },
            ],
        });
        manifest.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let reason = format!("Version {} forbids this.", manifest["version"].as_str().unwrap());
        let (refused_length, manifest) = (if changes.get("settings").is_some() { 2 } else { 0 }, manifest.to_string());
        let data = |at: usize, bytes: &[u8]| {
            let escaped: String = bytes.iter().map(|byte| format!("\\{byte:02x}")).collect();
            format!("(data (i32.const {at}) \"{escaped}\")")
        };
        let words =
            |at, words: &[usize]| data(at, &words.iter().flat_map(|w| (*w as u32).to_le_bytes()).collect::<Vec<_>>());
        // Each export returns the address of its result. The zeros at 32 are `ok`.
        let results = [
            words(0, &[1024, manifest.len()]),
            words(64, &[1, 0, 0, 256, 10]),
            words(96, &[4, 512, reason.len(), 0, 0]),
            data(256, b"needs some"),
            data(512, reason.as_bytes()),
            data(1024, manifest.as_bytes()),
        ]
        .concat();
        let mut module = wat::parse_str(format!(
            r#"(module (memory (export "memory") 1) {results}
                (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) (i32.const 32768))
                (func (export "manifest") (result i32) (i32.const 0))
                (func (export "validate") (param i32 i32) (result i32)
                    (select (i32.const 64) (i32.const 32) (i32.eq (local.get 1) (i32.const {refused_length}))))
                (func (export "judge") (param i32 i32 i32) (result i32) (i32.const 96))
                (func (export "canaries") (param i32 i32 i32) (result i32) (i32.const 32)))"#
        ))
        .unwrap();
        let mut resolve = wit_parser::Resolve::new();
        let (package, _) = resolve.push_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("wit/v1")).unwrap();
        let world = resolve.select_world(&[package], Some("policy")).unwrap();
        wit_component::embed_component_metadata(&mut module, &resolve, world, wit_component::StringEncoding::UTF8)
            .unwrap();
        Self::of(wit_component::ComponentEncoder::default().module(&module).unwrap().encode().unwrap())
    }

    /// The same policy, larger by a custom section of `size` bytes.
    pub fn padded(mut self, size: usize) -> Self {
        self.bytes.push(0);
        self.bytes.extend([0, 7, 14, 21].map(|shift| (size >> shift) as u8 | 0x80).into_iter().chain([0]));
        self.bytes.resize(self.bytes.len() + size, 0);
        Self::of(self.bytes)
    }

    pub fn of(bytes: Vec<u8>) -> Self {
        Self { digest: digest(&bytes), bytes }
    }

    /// A project that has added it as `./p.wasm`.
    pub fn added(&self) -> Project {
        let project = Project::new();
        project.write("p.wasm", &self.bytes);
        project.denywins(&["add", "./p.wasm", "--yes"]).expect(0, &["pinned"]);
        project
    }

    pub fn statement(&self, note: &str) -> String {
        json!({ "format": 1, "name": "no-deploy", "version": "1.0.0", "digest": self.digest, "capabilities": [], "note": note })
            .to_string()
    }
}

pub struct Key(PrivateKey);

impl Key {
    pub fn new(seed: u8) -> Self {
        Self(Ed25519Keypair::from_seed(&[seed; 32]).into())
    }

    pub fn public(&self) -> String {
        self.0.public_key().to_openssh().unwrap()
    }

    pub fn fingerprint(&self) -> String {
        self.0.fingerprint(HashAlg::Sha256).to_string()
    }

    /// A `[vetting]` table that requires this key.
    pub fn required(&self) -> String {
        format!("[vetting]\nsigners.security = \"{}\"\n", self.public())
    }

    /// The names of its statement and signature beside `file`.
    pub fn files(&self, file: &str) -> [String; 2] {
        let id = statement::signer_id(self.0.public_key().key_data());
        ["json", "json.sig"].map(|extension| format!("{file}.vetted-{id}.{extension}"))
    }

    pub fn sign(&self, namespace: &str, text: &str) -> String {
        self.0.sign(namespace, HashAlg::Sha512, text.as_bytes()).unwrap().to_pem(LineEnding::LF).unwrap()
    }

    pub fn vet(&self, project: &Project, file: &str, statement: &str) {
        let [text, signature] = self.files(file);
        project.write(&text, statement);
        project.write(&signature, self.sign(NAMESPACE, statement));
    }
}
