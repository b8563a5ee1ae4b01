//! OCI image manifests, and the config of the CNCF layout for Wasm artifacts.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::json;
use wit_component::DecodedWasm;

use crate::component;

pub const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
pub const WASM_TYPE: &str = "application/wasm";
const WASM_CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const EMPTY_TYPE: &str = "application/vnd.oci.empty.v1+json";
const TITLE: &str = "org.opencontainers.image.title";
const VERSION: &str = "org.opencontainers.image.version";

/// As much of a manifest as is read.
#[derive(Default, Deserialize)]
pub struct Manifest {
    pub layers: Vec<Descriptor>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    pub media_type: String,
    pub digest: String,
    pub size: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    annotations: Option<BTreeMap<String, String>>,
}

impl Descriptor {
    /// The name under which `oras pull` saves it.
    pub fn title(&self) -> Option<&str> {
        self.annotations.as_ref()?.get(TITLE).map(String::as_str)
    }
}

pub struct Blob {
    pub descriptor: Descriptor,
    pub bytes: Arc<[u8]>,
}

impl Blob {
    pub fn new(bytes: &[u8], media_type: &str, title: Option<String>) -> Self {
        let descriptor = Descriptor {
            media_type: media_type.to_owned(),
            digest: component::digest(bytes),
            size: bytes.len() as i64,
            annotations: title.map(|title| [(TITLE.to_owned(), title)].into()),
        };
        Self { descriptor, bytes: bytes.into() }
    }
}

/// A manifest, and the blobs that a registry must have before it.
pub struct Upload {
    pub manifest: Vec<u8>,
    pub blobs: Vec<Blob>,
}

impl Upload {
    pub fn of_component(bytes: &[u8], name: &str, version: &str) -> Result<Self> {
        let DecodedWasm::Component(types, world) = wit_component::decode(bytes)? else { bail!("it is no component") };
        let world = &types.worlds[world];
        let [exports, imports] = [&world.exports, &world.imports]
            .map(|items| items.keys().map(|key| types.name_world_key(key)).collect::<Vec<_>>());
        let layer = Blob::new(bytes, WASM_TYPE, Some(format!("{name}.wasm")));
        let config = json!({
            // With the real time, the same bytes would give another manifest on every push.
            "created": "1970-01-01T00:00:00Z",
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [layer.descriptor.digest],
            "component": { "exports": exports, "imports": imports },
        });
        let config = Blob::new(config.to_string().as_bytes(), WASM_CONFIG_TYPE, None);
        Ok(Self::new(config, vec![layer], ("annotations", json!({ VERSION: version }))))
    }

    pub fn of_files(artifact_type: &str, files: Vec<Blob>) -> Self {
        Self::new(Blob::new(b"{}", EMPTY_TYPE, None), files, ("artifactType", artifact_type.into()))
    }

    fn new(config: Blob, mut blobs: Vec<Blob>, (key, value): (&str, serde_json::Value)) -> Self {
        let layers: Vec<_> = blobs.iter().map(|layer| &layer.descriptor).collect();
        let manifest = json!({ "schemaVersion": 2, "mediaType": MANIFEST_TYPE, "config": config.descriptor, "layers": layers, key: value });
        blobs.push(config);
        Self { manifest: manifest.to_string().into_bytes(), blobs }
    }
}
