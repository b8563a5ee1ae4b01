//! Reads the host out of an address, in each of the ways in which programs spell one.

use std::net::IpAddr;

use url::{Host, Url};

use crate::text::UNKNOWN;

/// Longer than any host with its user and password.
const MAX_AUTHORITY_BYTES: usize = 8 << 10;
/// Each scheme that a URL in code is known by, with its usual port.
const SCHEMES: [(&str, u16); 22] = [
    ("http", 80),
    ("https", 443),
    ("ws", 80),
    ("wss", 443),
    ("ftp", 21),
    ("ftps", 990),
    ("ssh", 22),
    ("scp", 22),
    ("sftp", 22),
    ("git", 9418),
    ("rsync", 873),
    ("telnet", 23),
    ("smtp", 25),
    ("amqp", 5672),
    ("postgres", 5432),
    ("postgresql", 5432),
    ("mysql", 3306),
    ("mariadb", 3306),
    ("redis", 6379),
    ("rediss", 6379),
    ("mongodb", 27017),
    ("sqlserver", 1433),
];
/// Their URLs may list several hosts, and name others in the query.
const WITH_SEVERAL_HOSTS: [&str; 3] = ["postgres", "postgresql", "mongodb"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint {
    /// `None` if it is only known at run time, or cannot be read.
    pub host: Option<String>,
    pub port: Option<u16>,
    pub protocol: String,
}

impl Endpoint {
    pub(super) fn unknown(protocol: &str) -> Self {
        Self { host: None, port: None, protocol: protocol.to_owned() }
    }

    /// `authority` is `[USER@]HOST[:PORT]`, or an IPv6 address alone.
    pub(super) fn at(authority: &str, protocol: &str) -> Self {
        // An unknown part is taken for an ordinary name, so it cannot move the host.
        let place = authority.rsplit('@').next().unwrap_or_default();
        let (place, has_unknown_port) = match place.rsplit_once(':') {
            Some((host, port)) if port.contains(UNKNOWN) => (host, true),
            _ => (place, false),
        };
        let place =
            place.parse::<std::net::Ipv6Addr>().map_or_else(|_| place.to_owned(), |address| format!("[{address}]"));
        // Braces are a glob to curl.
        let is_plain = place.len() <= MAX_AUTHORITY_BYTES && !place.contains([UNKNOWN, '{', '/', '\\', '?', '#']);
        let Some(url) = is_plain.then(|| Url::parse(&format!("http://{place}/")).ok()).flatten() else {
            return Self::unknown(protocol);
        };
        let host = url.host().map(|host| match host {
            Host::Domain(name) => name.trim_end_matches('.').to_owned(),
            Host::Ipv4(address) => address.to_string(),
            Host::Ipv6(address) => address.to_canonical().to_string(),
        });
        let given = place.rsplit_once(':').and_then(|(_, port)| port.parse().ok());
        let usual = SCHEMES.iter().find(|(name, _)| *name == family(protocol)).map(|(_, port)| *port);
        Self { host, port: given.or(usual).filter(|_| !has_unknown_port), protocol: protocol.to_owned() }
    }

    /// With the port that an option gives, if one does.
    pub(super) fn on(self, port: Option<&str>) -> Self {
        Self { port: port.map_or(self.port, |port| port.parse().ok()), ..self }
    }

    pub fn is_loopback(&self) -> bool {
        self.host.as_deref().is_some_and(|host| match host.parse::<IpAddr>() {
            Ok(address) => address.is_loopback() || address.is_unspecified(),
            Err(_) => host == "localhost" || host.ends_with(".localhost"),
        })
    }
}

/// `ssh` for `git+ssh`, and `postgresql` for `postgresql+psycopg`.
fn family(scheme: &str) -> &str {
    let is_known = |part: &&str| SCHEMES.iter().any(|(name, _)| name == part);
    scheme.rsplit('+').find(is_known).unwrap_or(scheme)
}

/// The scheme in lower case, and what follows its slashes. curl takes one slash or three as well.
fn split_scheme(text: &str) -> Option<(String, &str)> {
    let (scheme, rest) = text.split_once(":/")?;
    let is_scheme = |c: char| c.is_ascii_alphanumeric() || "+-".contains(c) || c == UNKNOWN;
    let scheme =
        Some(scheme).filter(|scheme| !scheme.is_empty() && scheme.chars().all(is_scheme))?.to_ascii_lowercase();
    let names_no_host = rest.starts_with("//") && !["http", "https", "ftp"].contains(&scheme.as_str());
    Some((scheme, if names_no_host { &rest[1..] } else { rest.trim_start_matches('/') }))
}

/// Whether a text starts as the URL of another machine does.
pub fn is_url(text: &str) -> bool {
    let scheme = text.get(..text.floor_char_boundary(40)).and_then(|start| start.split_once("://"));
    scheme.is_some_and(|(scheme, _)| SCHEMES.iter().any(|(name, _)| *name == family(&scheme.to_ascii_lowercase())))
}

/// `otherwise` is the scheme of a URL that has none.
pub(super) fn of_url(text: &str, otherwise: &str) -> Vec<Endpoint> {
    let text = text.trim();
    let (scheme, rest) = split_scheme(text).unwrap_or_else(|| (otherwise.to_owned(), text));
    if ["file", "unix", "sqlite"].contains(&scheme.as_str()) {
        return Vec::new();
    }
    let scheme = if scheme.contains(UNKNOWN) { otherwise } else { &scheme };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let mut places = vec![authority];
    if WITH_SEVERAL_HOSTS.contains(&family(scheme)) {
        places = authority.rsplit('@').next().unwrap_or_default().split(',').collect();
        let query = rest.split_once('?').into_iter().flat_map(|(_, query)| query.split('&'));
        let named = query.filter_map(|pair| pair.strip_prefix("host=").or(pair.strip_prefix("hostaddr=")));
        places.extend(named.flat_map(|hosts| hosts.split(',')));
        // That is the folder of a socket.
        places.retain(|place| !place.starts_with([':', '/']) && !place.to_ascii_lowercase().starts_with("%2f"));
    }
    // Browsers end the host at a backslash, and other programs take that for part of the user's name.
    places.extend(authority.split_once('\\').map(|(start, _)| start));
    places.into_iter().filter(|place| !place.is_empty()).map(|place| Endpoint::at(place, scheme)).collect()
}

/// A browser also drops tabs, and takes `https:host` for `https://host`.
pub(super) fn as_a_browser_reads(text: &str) -> Vec<Endpoint> {
    match Url::parse(text) {
        Ok(url) if url.is_special() => {
            [of_url(url.as_str(), "https"), if is_url(text) { of_url(text, "https") } else { Vec::new() }].concat()
        }
        Ok(url) if ["about", "data", "blob"].contains(&url.scheme()) => Vec::new(),
        Ok(url) if url.scheme() == "view-source" => of_url(url.path(), "https"),
        _ => of_url(text, "https"),
    }
}

/// A URL, or `[USER@]HOST:PATH` as scp, rsync and git take it. Empty for a local path.
pub(super) fn of_remote_path(text: &str, protocol: &str) -> Vec<Endpoint> {
    if text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains('/')) {
        return of_url(text, protocol);
    }
    let end = text.find("]:").map(|at| at + 1).or_else(|| text.find(':'));
    // One letter is a drive.
    let place = end.map(|end| &text[..end]).filter(|place| place.len() > 1 && !place.contains(['/', '\\']));
    place.map(|place| Endpoint::at(place, protocol)).into_iter().collect()
}

/// Whether a word that looks like no remote path could become one at run time.
pub(super) fn may_be_remote(word: &str) -> bool {
    word.starts_with(UNKNOWN) && !word.contains('/')
}
