//! Policies in an OCI registry, in the CNCF layout for Wasm artifacts.
//!
//! Each statement is an artifact under a tag of its own, made of the component's digest and the
//! signer's id. So signers never write to the same place, and no referrers API is needed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use oci_client::Reference;
use oci_client::annotations::{ORG_OPENCONTAINERS_IMAGE_TITLE as TITLE, ORG_OPENCONTAINERS_IMAGE_VERSION};
use oci_client::client::{Config, ImageLayer};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest};
use oci_wasm::{ToConfig, WASM_LAYER_MEDIA_TYPE, WasmConfig};
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LINK};
use reqwest::{Method, Response, StatusCode, Url};

use super::artifact::Artifact;
use super::transport::{Failure, Transport};
use crate::component::{self, Component, MAX_COMPONENT_BYTES};
use crate::config::lock::parse_digest;
use crate::config::statement::{self, MAX_STATEMENT_BYTES, Signed};
use crate::sandbox::Summary;
use crate::text;

const STATEMENT_TYPE: &str = "application/vnd.denywins.statement.v1+json";
const SIGNATURE_TYPE: &str = "application/vnd.denywins.statement.v1.sshsig";
const EMPTY_TYPE: &str = "application/vnd.oci.empty.v1+json";
/// For a manifest, and for one page of tags.
const MAX_LISTING_BYTES: u64 = 4 << 20;
const MAX_TAG_PAGES: usize = 100;
const UPLOAD_STEP_BYTES: usize = 64 << 10;
const PAUSES_BEFORE_RETRIES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

pub struct Registry {
    reference: Reference,
    transport: Transport,
}

impl Registry {
    /// `typed` is a reference without `oci://`.
    pub fn open(typed: &str) -> Result<Self> {
        let reference = parse_reference(typed)?;
        Ok(Self { transport: Transport::open(reference.resolve_registry())?, reference })
    }

    /// The component that the reference names now.
    pub fn pull(&self) -> Result<Component> {
        let name = self.reference.digest().or(self.reference.tag()).unwrap_or("latest");
        let shown = format!("oci://{}", self.reference);
        let json = (self.manifest(name)?)
            .with_context(|| format!("{shown} was not found\nhelp: check the repository and the tag"))?;
        let manifest: OciImageManifest = serde_json::from_slice(&json)
            .map_err(|_| anyhow!("{shown} is not a Wasm artifact\nhelp: publish it with `denywins policy push`"))?;
        // `oras push` gives a file a generic type unless it is told one.
        let is_component = |layer: &&OciDescriptor| {
            let title = layer.annotations.as_ref().and_then(|annotations| annotations.get(TITLE));
            layer.media_type == WASM_LAYER_MEDIA_TYPE || title.is_some_and(|title| title.ends_with(".wasm"))
        };
        let [layer] = manifest.layers.iter().filter(is_component).collect::<Vec<_>>()[..] else {
            bail!(
                "{shown} does not have exactly one {WASM_LAYER_MEDIA_TYPE} layer\nhelp: publish it with `denywins policy push`"
            );
        };
        let size = u64::try_from(layer.size).ok().filter(|size| *size <= MAX_COMPONENT_BYTES).with_context(|| {
            format!("{shown} is too large: {} bytes, and the limit is {} MiB", layer.size, MAX_COMPONENT_BYTES >> 20)
        })?;
        self.blob(&layer.digest, size, &self.progress("Fetching")).map(Component::from_bytes)
    }

    /// A pinned component, wherever the tag has moved since.
    pub fn pull_pinned(&self, digest: &str) -> Result<Component> {
        self.blob(digest, MAX_COMPONENT_BYTES, &self.progress("Fetching")).map(Component::from_bytes)
    }

    /// The signers that have a tag for `digest`. Empty where the registry does not list tags.
    pub fn signer_ids(&self, digest: &str) -> Result<BTreeSet<String>> {
        let (prefix, mut ids, mut page) = (statement_tag(digest, ""), BTreeSet::new(), self.url("tags/list")?);
        for _ in 0..MAX_TAG_PAGES {
            let response = self.transport.send(Method::GET, page, |request| request)?;
            if matches!(response.status().as_u16(), 401 | 403 | 404 | 405) {
                break;
            }
            let next = next_page(&response);
            let listing: serde_json::Value =
                serde_json::from_slice(&self.listing(response)?).context("the registry's list of tags is malformed")?;
            let tags = listing["tags"].as_array().into_iter().flatten().filter_map(|tag| tag.as_str());
            let is_id = |id: &&str| id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
            ids.extend(tags.filter_map(|tag| tag.strip_prefix(&prefix)).filter(is_id).map(str::to_owned));
            let Some(next) = next else { break };
            page = next;
        }
        Ok(ids)
    }

    /// `None` if that signer has none. The inner error says why what is there is no statement.
    pub fn pull_statement(&self, digest: &str, id: &str) -> Result<Option<Result<Signed, String>>> {
        let tag = statement_tag(digest, id);
        let Some(json) = self.manifest(&tag)? else { return Ok(None) };
        let layers = serde_json::from_slice::<OciImageManifest>(&json).unwrap_or_default().layers;
        let part = |kind| {
            layers
                .iter()
                .find(|layer| layer.media_type == kind && (0..=MAX_STATEMENT_BYTES as i64).contains(&layer.size))
        };
        let read = |layer: &OciDescriptor| self.blob(&layer.digest, MAX_STATEMENT_BYTES, &ProgressBar::hidden());
        let signed = match (part(STATEMENT_TYPE), part(SIGNATURE_TYPE)) {
            (Some(text), Some(signature)) => Signed::verify(read(text)?, read(signature)?, digest),
            _ => Err("it is not a statement with a signature".to_owned()),
        };
        Ok(Some(signed.map_err(|why| format!("the tag {tag}: {why}"))))
    }

    /// Moves the tag last, so that nobody sees the component without its statements. Returns the
    /// manifest's digest.
    pub fn push(&self, artifact: &Artifact, summary: &Summary) -> Result<String> {
        ensure!(self.reference.digest().is_none(), "cannot push to a digest\nhelp: write oci://host/repo:tag");
        let (config, mut layer) = WasmConfig::from_raw_component(artifact.component.bytes()?.into_owned(), None)?;
        layer.annotations = annotated(TITLE, &format!("{}.wasm", summary.name));
        let (config, layers) = (config.to_config()?, [layer]);
        let version = annotated(ORG_OPENCONTAINERS_IMAGE_VERSION, &summary.version);
        let manifest = OciImageManifest::build(&layers, &config, version);
        artifact.statements.iter().try_for_each(|signed| self.push_statement(signed, summary).map(drop))?;
        self.publish(self.reference.tag().unwrap_or("latest"), manifest, config, &layers)
    }

    /// Returns the statement's own reference.
    pub fn push_statement(&self, signed: &Signed, summary: &Summary) -> Result<String> {
        let id = statement::signer_id(&signed.signer);
        // With these titles, `oras pull` lays the files beside the component as denywins would.
        let [text, signature] = statement::files(Path::new(&format!("{}.wasm", summary.name)), &id);
        let layers = [(&signed.text, STATEMENT_TYPE, text), (&signed.signature, SIGNATURE_TYPE, signature)].map(
            |(bytes, kind, file)| {
                ImageLayer::new(bytes.clone(), kind.into(), annotated(TITLE, &file.to_string_lossy()))
            },
        );
        let config = Config::new("{}", EMPTY_TYPE.to_owned(), None);
        let mut manifest = OciImageManifest::build(&layers, &config, None);
        manifest.artifact_type = Some(STATEMENT_TYPE.to_owned());
        let tag = statement_tag(&signed.statement.digest, &id);
        let publish = || self.publish(&tag, manifest.clone(), config.clone(), &layers);
        // Signers send some of the same blobs. While one is being stored, a registry may take it for invalid.
        let may_be_clash = |error: &anyhow::Error| {
            error.downcast_ref().is_some_and(|it: &Failure| it.status == StatusCode::BAD_REQUEST)
        };
        let mut published = publish();
        for pause in PAUSES_BEFORE_RETRIES {
            if published.as_ref().is_err_and(may_be_clash) {
                thread::sleep(pause);
                published = publish();
            }
        }
        published?;
        Ok(format!("oci://{}/{}:{tag}", self.reference.registry(), self.reference.repository()))
    }

    fn publish(
        &self,
        tag: &str,
        mut manifest: OciImageManifest,
        config: Config,
        layers: &[ImageLayer],
    ) -> Result<String> {
        layers.iter().try_for_each(|layer| self.upload(layer))?;
        self.upload(&ImageLayer::new(config.data, config.media_type, None))?;
        manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.to_owned());
        let json = serde_json::to_vec(&manifest)?;
        let response = self.transport.send(Method::PUT, self.url(&format!("manifests/{tag}"))?, |request| {
            request.header(CONTENT_TYPE, OCI_IMAGE_MEDIA_TYPE).body(json.clone())
        })?;
        self.transport.accepted(response).map(|_| component::digest(&json))
    }

    fn upload(&self, blob: &ImageLayer) -> Result<()> {
        let Self { transport, .. } = self;
        let begun =
            transport.send(Method::POST, self.url("blobs/uploads/")?, |request| request.header(CONTENT_LENGTH, 0))?;
        let mut url = transport.location(&transport.accepted(begun)?)?;
        url.query_pairs_mut().append_pair("digest", &blob.sha256_digest());
        let progress = self.progress("Pushing");
        progress.set_length(blob.data.len() as u64);
        let sent = transport.send(Method::PUT, url, |request| {
            let (data, progress) = (blob.data.clone(), progress.clone());
            let steps = (0..data.len()).step_by(UPLOAD_STEP_BYTES).map(move |start| {
                progress.set_position(start as u64);
                Ok::<_, std::io::Error>(data.slice(start..data.len().min(start + UPLOAD_STEP_BYTES)))
            });
            (request.header(CONTENT_TYPE, "application/octet-stream").header(CONTENT_LENGTH, blob.data.len()))
                .body(reqwest::Body::wrap_stream(futures_util::stream::iter(steps)))
        })?;
        transport.accepted(sent).map(drop)
    }

    /// `name` is a tag or a digest.
    fn manifest(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let url = self.url(&format!("manifests/{name}"))?;
        let response = self.transport.send(Method::GET, url, |request| request.header(ACCEPT, OCI_IMAGE_MEDIA_TYPE))?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let json = self.listing(response)?;
        if name.contains(':') { self.verified(json, name).map(Some) } else { Ok(Some(json)) }
    }

    fn listing(&self, response: Response) -> Result<Vec<u8>> {
        self.transport.read(self.transport.accepted(response)?, MAX_LISTING_BYTES, &ProgressBar::hidden())
    }

    fn blob(&self, digest: &str, limit: u64, progress: &ProgressBar) -> Result<Vec<u8>> {
        let digest = parse_digest(digest).map_err(|why| anyhow!("the registry's manifest is malformed: {why}"))?;
        let response = self.transport.send(Method::GET, self.url(&format!("blobs/{digest}"))?, |request| request)?;
        ensure!(
            response.status() != StatusCode::NOT_FOUND,
            "the registry has no {digest} in {}\nhelp: have its publisher push it again, or move on with `denywins update`",
            self.reference.repository()
        );
        self.verified(self.transport.read(self.transport.accepted(response)?, limit, progress)?, &digest)
    }

    fn verified(&self, bytes: Vec<u8>, digest: &str) -> Result<Vec<u8>> {
        let (found, host) = (component::digest(&bytes), self.reference.registry());
        ensure!(
            found == digest,
            "{host} sent content with the wrong digest: {found} in place of {digest}\nhelp: try again, and tell the registry's owner if it persists"
        );
        Ok(bytes)
    }

    fn url(&self, path: &str) -> Result<Url> {
        Ok(self.transport.base.join(&format!("{}/{path}", self.reference.repository()))?)
    }

    /// Drawn only on a terminal.
    fn progress(&self, verb: &str) -> ProgressBar {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}");
        ProgressBar::no_length()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_message(format!("{verb} {}", self.reference.repository()))
            .with_finish(ProgressFinish::AndClear)
    }
}

fn parse_reference(typed: &str) -> Result<Reference> {
    let refuse = |why: &dyn std::fmt::Display| {
        let help = "write oci://host/repo:tag, with the repository in lower case";
        anyhow!("oci://{} is not a reference: {why}\nhelp: {help}", text::line(typed, 200))
    };
    // Docker would take a first word without a dot or a port for a stranger's account on its hub.
    if !typed.split_once('/').is_some_and(|(host, _)| host == "localhost" || host.contains(['.', ':'])) {
        return Err(refuse(&"it must name a host and a repository"));
    }
    typed.parse().map_err(|error| refuse(&error))
}

fn statement_tag(digest: &str, id: &str) -> String {
    format!("vetted-{}-{id}", digest.trim_start_matches("sha256:"))
}

fn annotated(key: &str, value: &str) -> Option<BTreeMap<String, String>> {
    Some([(key.to_owned(), value.to_owned())].into())
}

/// From `Link: </v2/…?last=b>; rel="next"`.
fn next_page(response: &Response) -> Option<Url> {
    let mut links = response.headers().get(LINK)?.to_str().ok()?.split('<').filter_map(|link| link.split_once('>'));
    response.url().join(links.find(|(_, parameters)| parameters.contains("next"))?.0).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_must_name_its_host() {
        for typed in ["policy", "policy:1", "team/policy:1", "registry.example", "registry.example/a/../b", ""] {
            assert!(parse_reference(typed).is_err(), "{typed}");
        }
        for host in ["localhost", "127.0.0.1:5000", "registry:5000", "registry.example"] {
            assert_eq!(parse_reference(&format!("{host}/team/policy:1")).unwrap().resolve_registry(), host);
        }
    }
}
