//! Policies in an OCI registry, in the CNCF layout for Wasm artifacts, and baselines in a layout of our own.
//!
//! Each statement is an artifact under a tag of its own, made of the component's digest and the
//! signer's id. So signers never write to the same place, and no referrers API is needed.

use std::collections::BTreeSet;
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LINK};
use reqwest::{Method, Response, StatusCode, Url};

use super::artifact::Artifact;
use super::bundle::Bundle;
use super::manifest::{Blob, Descriptor, MANIFEST_TYPE, Manifest, Upload, WASM_TYPE};
use super::reference::Reference;
use super::transport::{Failure, Transport};
use crate::component::{self, Component, MAX_COMPONENT_BYTES};
use crate::config::lock::parse_digest;
use crate::config::pins::Form;
use crate::config::statement::{self, MAX_STATEMENT_BYTES, Signed};
use crate::config::{Config, MAX_CONFIG_BYTES, baseline};
use crate::sandbox::Summary;

const BASELINE_TYPE: &str = "application/vnd.denywins.baseline.v1+toml";
const TESTS_TYPE: &str = "application/vnd.denywins.tests.v1+toml";
/// A file within a baseline. It has no title, so that nothing takes the baseline for a component.
const CARRIED_TYPE: &str = "application/vnd.denywins.baseline.file.v1";
/// The name under which `oras pull` saves a baseline.
pub const BASELINE_TITLE: &str = "baseline.toml";
const TESTS_TITLE: &str = "baseline.test.toml";
const STATEMENT_TYPE: &str = "application/vnd.denywins.statement.v1+json";
const SIGNATURE_TYPE: &str = "application/vnd.denywins.statement.v1.sshsig";
/// For a manifest, and for one page of tags.
const MAX_LISTING_BYTES: u64 = 4 << 20;
const MAX_TAG_PAGES: usize = 100;
const UPLOAD_STEP_BYTES: usize = 64 << 10;
const PAUSES_BEFORE_RETRIES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

pub struct Registry {
    reference: Reference,
    transport: Transport,
}

pub struct Pulled {
    pub artifact: Artifact,
    /// Those of a baseline.
    pub tests: Option<Vec<u8>>,
}

impl Registry {
    /// `typed` is a reference without `oci://`.
    pub fn open(typed: &str) -> Result<Self> {
        let reference: Reference = typed.parse()?;
        Ok(Self { transport: Transport::open(&reference)?, reference })
    }

    /// What the reference names now.
    pub fn pull_with_statements(&self, config: &Config) -> Result<Pulled> {
        let name = self.reference.digest.as_ref().unwrap_or(&self.reference.tag);
        let (shown, help) = (&self.reference, "help: publish it with `denywins policy push`");
        let json = (self.manifest(name)?)
            .with_context(|| format!("{shown} was not found\nhelp: check the repository and the tag"))?;
        let Manifest { layers } = serde_json::from_slice(&json)
            .map_err(|_| anyhow!("{shown} is not a Wasm artifact or a baseline\n{help}"))?;
        // `oras push` gives a file a generic type unless it is told one.
        let is = |layer: &Descriptor, kind: &str, ending: &str| {
            layer.media_type == kind || layer.title().is_some_and(|title| title.ends_with(ending))
        };
        let (tests, others): (Vec<_>, Vec<_>) = layers.iter().partition(|layer| is(layer, TESTS_TYPE, ".test.toml"));
        let all = |kind, ending| Vec::from_iter(others.iter().filter(|layer| is(layer, kind, ending)));
        let (form, layer) = match (&all(WASM_TYPE, ".wasm")[..], &all(BASELINE_TYPE, ".toml")[..]) {
            ([layer], _) => (Form::Component, **layer),
            ([], [layer]) => (Form::Baseline, **layer),
            _ => bail!("{shown} does not have exactly one {WASM_TYPE} layer, or one baseline\n{help}"),
        };
        let content = Component::from_bytes(self.layer(layer, limit_of(form))?);
        let tests = tests.first().filter(|_| form == Form::Baseline).map(|tests| self.layer(tests, MAX_CONFIG_BYTES));
        Ok(Pulled { artifact: Artifact::in_registry(form, content, self, config)?, tests: tests.transpose()? })
    }

    fn layer(&self, layer: &Descriptor, limit: u64) -> Result<Vec<u8>> {
        let size = u64::try_from(layer.size).ok().filter(|size| *size <= limit).with_context(|| {
            format!("{} is too large: {} bytes, and the limit is {} MiB", self.reference, layer.size, limit >> 20)
        })?;
        self.blob(&layer.digest, size, &self.progress("Fetching"))
    }

    /// What is pinned, wherever the tag has moved since.
    pub fn pull_pinned(&self, form: Form, digest: &str) -> Result<Component> {
        self.blob(digest, limit_of(form), &self.progress("Fetching")).map(Component::from_bytes)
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
        let layers = serde_json::from_slice::<Manifest>(&json).unwrap_or_default().layers;
        let part = |kind| {
            layers
                .iter()
                .find(|layer| layer.media_type == kind && (0..=MAX_STATEMENT_BYTES as i64).contains(&layer.size))
        };
        let read = |layer: &Descriptor| self.blob(&layer.digest, MAX_STATEMENT_BYTES, &ProgressBar::hidden());
        let signed = match (part(STATEMENT_TYPE), part(SIGNATURE_TYPE)) {
            (Some(text), Some(signature)) => Signed::verify(read(text)?, read(signature)?, digest),
            _ => Err("it is not a statement with a signature".to_owned()),
        };
        Ok(Some(signed.map_err(|why| format!("the tag {tag}: {why}"))))
    }

    /// Returns the manifest's digest.
    pub fn push(&self, artifact: &Artifact, summary: &Summary) -> Result<String> {
        let upload = Upload::of_component(&artifact.component.bytes()?, &summary.name, &summary.version)?;
        self.push_with_statements(&upload, [(artifact, format!("{}.wasm", summary.name))])
    }

    pub fn push_baseline(&self, Bundle { artifact, tests, pieces, .. }: &Bundle) -> Result<String> {
        let mut files = vec![Blob::new(&artifact.component.bytes()?, BASELINE_TYPE, Some(BASELINE_TITLE.to_owned()))];
        let tests = tests.iter().map(|tests| baseline::packed(&tests.text, &Default::default()));
        files.extend(tests.map(|text| Blob::new(text.as_bytes(), TESTS_TYPE, Some(TESTS_TITLE.to_owned()))));
        let carried = || pieces.iter().filter(|piece| piece.is_carried).map(|piece| &piece.artifact);
        for piece in carried() {
            if files.iter().all(|file| file.descriptor.digest != piece.component.digest) {
                files.push(Blob::new(&piece.component.bytes()?, CARRIED_TYPE, None));
            }
        }
        let title = |piece: &Artifact| piece.form.file_in(Path::new(""), &piece.component.digest).display().to_string();
        let vetted = carried().map(|piece| (piece, title(piece))).chain([(artifact, BASELINE_TITLE.to_owned())]);
        self.push_with_statements(&Upload::of_files(BASELINE_TYPE, files), vetted)
    }

    /// Moves the tag last, so that nobody sees an artifact without its statements.
    fn push_with_statements<'a>(
        &self,
        upload: &Upload,
        vetted: impl IntoIterator<Item = (&'a Artifact, String)>,
    ) -> Result<String> {
        ensure!(self.reference.digest.is_none(), "cannot push to a digest\nhelp: write oci://host/repo:tag");
        for (artifact, title) in vetted {
            artifact.statements.iter().try_for_each(|signed| self.push_statement(signed, &title).map(drop))?;
        }
        self.publish(&self.reference.tag, upload)
    }

    /// `title` is that of the file which it is about. Returns the statement's own reference.
    pub fn push_statement(&self, signed: &Signed, title: &str) -> Result<String> {
        let id = statement::signer_id(&signed.signer);
        // With these titles, `oras pull` lays the files beside the component as denywins would.
        let [text, signature] = statement::files(Path::new(title), &id);
        let files = [(&signed.text, STATEMENT_TYPE, text), (&signed.signature, SIGNATURE_TYPE, signature)]
            .map(|(bytes, kind, file)| Blob::new(bytes, kind, Some(file.to_string_lossy().into_owned())));
        let upload = Upload::of_files(STATEMENT_TYPE, files.into());
        let tag = statement_tag(&signed.statement.digest, &id);
        let publish = || self.publish(&tag, &upload);
        // Signers send some of the same blobs. While one is being stored, a registry may take it for invalid.
        let may_be_clash = |error: &anyhow::Error| has_status(error, StatusCode::BAD_REQUEST);
        let mut published = publish();
        for pause in PAUSES_BEFORE_RETRIES {
            if published.as_ref().is_err_and(may_be_clash) {
                thread::sleep(pause);
                published = publish();
            }
        }
        published?;
        Ok(format!("oci://{}/{}:{tag}", self.reference.host, self.reference.repository))
    }

    fn publish(&self, tag: &str, Upload { manifest, blobs }: &Upload) -> Result<String> {
        // A registry with immutable tags may refuse even the manifest that it has.
        let url = self.url(&format!("manifests/{tag}"))?;
        let present = self.transport.send(Method::GET, url.clone(), |request| request.header(ACCEPT, MANIFEST_TYPE))?;
        if present.status() == StatusCode::OK && self.listing(present)? == *manifest {
            return Ok(component::digest(manifest));
        }
        blobs.iter().try_for_each(|blob| self.provide(blob))?;
        let response = self
            .transport
            .send(Method::PUT, url, |request| request.header(CONTENT_TYPE, MANIFEST_TYPE).body(manifest.clone()))?;
        self.transport.accepted(response).map(|_| component::digest(manifest))
    }

    fn provide(&self, blob: &Blob) -> Result<()> {
        let url = self.url(&format!("blobs/{}", blob.descriptor.digest))?;
        if self.transport.send(Method::HEAD, url, |request| request)?.status() == StatusCode::OK {
            return Ok(());
        }
        match self.upload(blob) {
            // A registry drops an upload that has failed, so a second try at the same address finds nothing.
            Err(error) if has_status(&error, StatusCode::NOT_FOUND) => self.upload(blob),
            sent => sent,
        }
    }

    fn upload(&self, blob: &Blob) -> Result<()> {
        let Self { transport, .. } = self;
        let begun =
            transport.send(Method::POST, self.url("blobs/uploads/")?, |request| request.header(CONTENT_LENGTH, 0))?;
        let mut url = transport.location(&transport.accepted(begun)?)?;
        url.query_pairs_mut().append_pair("digest", &blob.descriptor.digest);
        let progress = self.progress("Pushing");
        progress.set_length(blob.bytes.len() as u64);
        let sent = transport.send(Method::PUT, url, |request| {
            let (data, progress) = (blob.bytes.clone(), progress.clone());
            let steps = (0..data.len()).step_by(UPLOAD_STEP_BYTES).map(move |start| {
                progress.set_position(start as u64);
                Ok::<_, std::io::Error>(data[start..data.len().min(start + UPLOAD_STEP_BYTES)].to_vec())
            });
            (request.header(CONTENT_TYPE, "application/octet-stream").header(CONTENT_LENGTH, blob.bytes.len()))
                .body(reqwest::Body::wrap_stream(futures_util::stream::iter(steps)))
        })?;
        transport.accepted(sent).map(drop)
    }

    /// `name` is a tag or a digest.
    fn manifest(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let url = self.url(&format!("manifests/{name}"))?;
        let response = self.transport.send(Method::GET, url, |request| request.header(ACCEPT, MANIFEST_TYPE))?;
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
            self.reference.repository
        );
        self.verified(self.transport.read(self.transport.accepted(response)?, limit, progress)?, &digest)
    }

    fn verified(&self, bytes: Vec<u8>, digest: &str) -> Result<Vec<u8>> {
        let (found, host) = (component::digest(&bytes), &self.reference.host);
        ensure!(
            found == digest,
            "{host} sent content with the wrong digest: {found} in place of {digest}\nhelp: try again, and tell the registry's owner if it persists"
        );
        Ok(bytes)
    }

    fn url(&self, path: &str) -> Result<Url> {
        Ok(self.transport.base.join(&format!("{}/{path}", self.reference.repository))?)
    }

    /// Drawn only on a terminal.
    fn progress(&self, verb: &str) -> ProgressBar {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}");
        ProgressBar::no_length()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_message(format!("{verb} {}", self.reference.repository))
            .with_finish(ProgressFinish::AndClear)
    }
}

fn limit_of(form: Form) -> u64 {
    if form == Form::Baseline { MAX_CONFIG_BYTES } else { MAX_COMPONENT_BYTES }
}

fn has_status(error: &anyhow::Error, status: StatusCode) -> bool {
    error.downcast_ref().is_some_and(|failure: &Failure| failure.status == status)
}

fn statement_tag(digest: &str, id: &str) -> String {
    format!("vetted-{}-{id}", digest.trim_start_matches("sha256:"))
}

/// From `Link: </v2/…?last=b>; rel="next"`.
fn next_page(response: &Response) -> Option<Url> {
    let mut links = response.headers().get(LINK)?.to_str().ok()?.split('<').filter_map(|link| link.split_once('>'));
    response.url().join(links.find(|(_, parameters)| parameters.contains("next"))?.0).ok()
}
