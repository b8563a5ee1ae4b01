//! HTTP to a registry that may be slow, broken or hostile.
//!
//! Every reply is bounded in size and time, and credentials go only to the registry and its token server.

use std::cell::{OnceCell, RefCell};
use std::error::Error;
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use http_auth::ChallengeParser;
use indicatif::ProgressBar;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue, LOCATION, WWW_AUTHENTICATE};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;

use super::credentials::{self, Credentials};
use super::reference::Reference;
use super::retry;
use crate::text;

const MAX_SILENCE: Duration = Duration::from_secs(20);
const MAX_TRANSFER_TIME: Duration = Duration::from_secs(15 * 60);
const MAX_REDIRECTS: usize = 5;
const MAX_REPLY_BYTES: u64 = 1 << 20;

/// A registry's answer that is no success.
#[derive(Debug)]
pub struct Failure {
    pub status: StatusCode,
    text: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

pub struct Transport {
    runtime: tokio::runtime::Runtime,
    client: Client,
    /// The registry's `/v2/`.
    pub base: Url,
    host: String,
    reference: Reference,
    /// With where they were found. They are looked up only when the registry asks, since a helper may prompt.
    credentials: OnceCell<Result<(Credentials, String), String>>,
    authorization: RefCell<Option<HeaderValue>>,
}

impl Transport {
    pub fn open(reference: &Reference) -> Result<Self> {
        let host = &reference.host;
        let base = Url::parse(&format!("https://{host}/v2/")).with_context(|| format!("{host} is not a host"))?;
        // ring builds much faster than the default back end. It lacks post-quantum key exchange, but what is
        // fetched is checked by its digest anyway.
        #[allow(deprecated)]
        let _was_installed_before = rustls::crypto::ring::default_provider().install_default();
        let builder = Client::builder()
            .user_agent(concat!("denywins/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none());
        // Through a proxy, plain HTTP to loopback would leave this machine.
        let builder = if is_loopback(&base) { builder.no_proxy() } else { builder };
        let mut transport = Self {
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
            client: builder.build().context("cannot set up TLS with this system's certificates")?,
            base,
            host: host.to_owned(),
            reference: reference.clone(),
            credentials: OnceCell::new(),
            authorization: RefCell::default(),
        };
        if is_loopback(&transport.base) {
            let plain = Url::parse(&format!("http://{host}/v2/"))?;
            // A TLS server answers plain HTTP with status 400, or with no HTTP at all.
            match transport.wait(MAX_SILENCE, transport.client.get(plain.clone()).send())? {
                Ok(response) if response.status() != StatusCode::BAD_REQUEST => transport.base = plain,
                Err(error) if error.is_connect() => return Err(transport.unreachable(&error)),
                _ => {}
            }
        }
        Ok(transport)
    }

    /// Follows redirects, logs in if the registry asks, and waits if it is busy. `prepare` adds headers and a body.
    pub fn send(
        &self,
        method: Method,
        mut url: Url,
        prepare: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response> {
        let (mut redirects, mut has_logged_in) = (0, false);
        loop {
            let is_registry = url.origin() == self.base.origin();
            let authorization = self.authorization.borrow().clone().filter(|_| is_registry);
            let request = || {
                let request = prepare(self.request(method.clone(), url.clone())?);
                Ok(authorization.iter().fold(request, |request, value| request.header(AUTHORIZATION, value)))
            };
            let response =
                self.exchange(request, if method == Method::PUT { MAX_TRANSFER_TIME } else { MAX_SILENCE })?;
            match response.status() {
                StatusCode::UNAUTHORIZED if is_registry && !has_logged_in => {
                    if !self.log_in(&response)? {
                        return Ok(response);
                    }
                    has_logged_in = true;
                }
                status if status.is_redirection() => {
                    redirects += 1;
                    ensure!(redirects <= MAX_REDIRECTS, "{} redirects without end", self.host);
                    url = self.location(&response)?;
                }
                _ => return Ok(response),
            }
        }
    }

    pub fn location(&self, response: &Response) -> Result<Url> {
        let location = response.headers().get(LOCATION).and_then(|value| value.to_str().ok());
        location.and_then(|location| response.url().join(location).ok()).context("the registry gave no usable Location")
    }

    /// Turns any status but success into an error with the registry's own words.
    pub fn accepted(&self, response: Response) -> Result<Response> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let wait = retry::asked_for(&response).map(humantime::format_duration);
        let (host, reason) =
            (&self.host, self.reason_in(response).map(|reason| format!(": {reason}")).unwrap_or_default());
        let text = match wait {
            _ if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => self.refusal(status, &reason),
            Some(wait) => format!("{host} answered {status}{reason}\nhelp: try again in {wait}, as it asks"),
            None => format!("{host} answered {status}{reason}"),
        };
        bail!(Failure { status, text })
    }

    /// In a registry's list of errors, a token server's reply, a line of plain text, or else the challenge.
    fn reason_in(&self, response: Response) -> Option<String> {
        let challenge = bearer_challenge(&response).into_iter().flatten();
        let challenged = challenge.filter(|(key, _)| key.starts_with("error")).map(|(_, value)| value).next_back();
        let body = self.read(response, MAX_REPLY_BYTES, &ProgressBar::hidden()).unwrap_or_default();
        let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        let members = ["/errors/0/message", "/errors/0/code", "/error_description", "/details", "/message", "/error"];
        let detail = reply["errors"][0]["detail"].as_str().map(|detail| format!(" ({detail})")).unwrap_or_default();
        let mut stated = members.into_iter().filter_map(|member| reply.pointer(member)?.as_str());
        let stated = stated.find(|reason| !reason.is_empty()).map(|reason| format!("{reason}{detail}"));
        let plain = Some(String::from_utf8_lossy(&body).trim().to_owned());
        let plain = plain.filter(|text| !text.is_empty() && !text.starts_with(['<', '{']));
        stated.or(plain).or(challenged).map(|reason| text::line(&reason, 300))
    }

    /// The body, refused as soon as it is known to be larger than `limit`.
    pub fn read(&self, mut response: Response, limit: u64, progress: &ProgressBar) -> Result<Vec<u8>> {
        let too_large = || anyhow!("{} sent more than the limit of {limit} bytes", self.host);
        match response.content_length() {
            Some(length) if length > limit => return Err(too_large()),
            Some(length) => progress.set_length(length),
            None => {}
        }
        let interrupted = |error: reqwest::Error| {
            anyhow!("the download from {} was interrupted: {}\nhelp: try again", self.host, root_cause(&error))
        };
        let (started, mut body) = (Instant::now(), Vec::new());
        while let Some(chunk) = self.wait(MAX_SILENCE, response.chunk())?.map_err(interrupted)? {
            if (body.len() + chunk.len()) as u64 > limit {
                return Err(too_large());
            }
            ensure!(started.elapsed() < MAX_TRANSFER_TIME, "the download from {} is too slow", self.host);
            body.extend_from_slice(&chunk);
            progress.inc(chunk.len() as u64);
        }
        Ok(body)
    }

    fn json(&self, response: Response) -> Result<Value> {
        Ok(serde_json::from_slice(&self.read(response, MAX_REPLY_BYTES, &ProgressBar::hidden())?)?)
    }

    /// Every address that a registry names passes through here.
    fn request(&self, method: Method, url: Url) -> Result<RequestBuilder> {
        ensure!(
            may_follow(&self.base, &url),
            "{} points to {}, and plain HTTP is for a registry on loopback only\nhelp: have it serve HTTPS throughout",
            self.host,
            text::line(&url[..url::Position::BeforePath], 200)
        );
        Ok(self.client.request(method, url))
    }

    fn exchange(&self, request: impl Fn() -> Result<RequestBuilder>, patience: Duration) -> Result<Response> {
        let mut tries = 0;
        loop {
            let response = self.wait(patience, request()?.send())?.map_err(|error| self.unreachable(&error))?;
            let Some(pause) = retry::pause_after(&response, tries) else { return Ok(response) };
            let (status, time) = (response.status(), humantime::format_duration(pause));
            eprintln!("{} answered {status}. Trying again in {time}…", self.host);
            drop(response);
            std::thread::sleep(pause);
            tries += 1;
        }
    }

    fn wait<T>(&self, patience: Duration, work: impl Future<Output = T>) -> Result<T> {
        self.runtime.block_on(async { tokio::time::timeout(patience, work).await }).map_err(|_| {
            let patience = humantime::format_duration(patience);
            anyhow!("{} did not answer within {patience}\nhelp: check the network, and try again", self.host)
        })
    }

    /// False if there is nothing to log in with.
    fn log_in(&self, refusal: &Response) -> Result<bool> {
        let found = self.credentials.get_or_init(|| credentials::find(&self.reference));
        let credentials = found.as_ref().ok().map(|(credentials, _)| credentials);
        // reqwest encodes the header, for a request that is never sent.
        let carrier = self.client.get(self.base.clone());
        let carrier = match (bearer_challenge(refusal), credentials) {
            (Some(challenge), _) => carrier.bearer_auth(self.token(challenge, credentials)?),
            (None, Some(Credentials::Password { user, password })) => carrier.basic_auth(user, Some(password)),
            (None, _) => return Ok(false),
        };
        self.authorization.replace(carrier.build()?.headers_mut().remove(AUTHORIZATION));
        Ok(true)
    }

    /// Docker's token protocol: the challenge names a server, which gives a token for the scope.
    fn token(&self, challenge: Vec<(String, String)>, credentials: Option<&Credentials>) -> Result<String> {
        let realm = challenge.iter().find(|(key, _)| key == "realm").and_then(|(_, realm)| Url::parse(realm).ok());
        let realm = realm.with_context(|| format!("{} asks for a token, but not from where", self.host))?;
        let asked = challenge.iter().filter(|(key, _)| key == "service" || key == "scope");
        let asked: Vec<(&str, &str)> = asked.map(|(key, value)| (key.as_str(), value.as_str())).collect();
        let request = || {
            let start = |method| self.request(method, realm.clone());
            Ok(match credentials {
                None => start(Method::GET)?.query(&asked),
                Some(Credentials::Password { user, password }) => {
                    start(Method::GET)?.query(&asked).basic_auth(user, Some(password))
                }
                Some(Credentials::IdentityToken(token)) => {
                    let grant = [("grant_type", "refresh_token"), ("client_id", "denywins"), ("refresh_token", token)];
                    let mut form = url::form_urlencoded::Serializer::new(String::new());
                    let form = form.extend_pairs(&asked).extend_pairs(grant).finish();
                    start(Method::POST)?.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form)
                }
            })
        };
        let reply = self.json(self.accepted(self.exchange(request, MAX_SILENCE)?)?).unwrap_or_default();
        let token = reply["token"].as_str().or(reply["access_token"].as_str());
        token.map(str::to_owned).with_context(|| format!("the token server of {} gave no token", self.host))
    }

    fn refusal(&self, status: StatusCode, reason: &str) -> String {
        let host = &self.host;
        let problem = match self.credentials.get() {
            Some(Ok((_, place))) => format!("{host} refused your credentials from {place} ({status}{reason})"),
            Some(Err(why)) => format!("{host} wants credentials ({status}{reason}), and {why}"),
            None => format!("{host} refused access ({status}{reason})"),
        };
        format!(
            "{problem}\nhelp: check the repository's name and your rights there, and run `docker login {host}`, or that of podman or oras"
        )
    }

    fn unreachable(&self, error: &reqwest::Error) -> anyhow::Error {
        let help = "check its address and the network. Beyond loopback it must serve HTTPS, with a certificate that this system trusts";
        anyhow!("cannot reach the registry {}: {}\nhelp: {help}", self.host, root_cause(error))
    }
}

/// Its parameters, with their names in lower case.
fn bearer_challenge(response: &Response) -> Option<Vec<(String, String)>> {
    let headers = response.headers().get_all(WWW_AUTHENTICATE).into_iter().filter_map(|value| value.to_str().ok());
    let bearer =
        headers.flat_map(ChallengeParser::new).flatten().find(|one| one.scheme.eq_ignore_ascii_case("bearer"))?;
    Some(bearer.params.iter().map(|(key, value)| (key.to_lowercase(), value.to_unescaped())).collect())
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    text::line(&causes.last().unwrap_or(error).to_string(), 300)
}

fn may_follow(registry: &Url, url: &Url) -> bool {
    url.scheme() == "https" || url.scheme() == "http" && is_loopback(url) && is_loopback(registry)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_only_from_loopback_to_loopback() {
        let (local, remote) = ("http://127.0.0.1:5000", "https://registry.example");
        for (registry, next, allowed) in [
            (local, "http://localhost:9/token", true),
            (local, "http://[::1]:9/", true),
            (local, "https://blobs.example/", true),
            (remote, "https://blobs.example/", true),
            (remote, "http://registry.example/", false),
            (remote, "http://127.0.0.1:9/", false),
            (local, "http://blobs.example/", false),
            (local, "http://localhost.example/", false),
            (local, "http://127.0.0.1.example/", false),
            (local, "http://localhost@blobs.example/", false),
            (local, "file:///x", false),
        ] {
            assert_eq!(may_follow(&registry.parse().unwrap(), &next.parse().unwrap()), allowed, "{next}");
        }
    }
}
