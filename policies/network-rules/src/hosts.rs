//! Globs on hosts, in the spelling that the facts use.

use std::fmt;
use std::net::IpAddr;

use denywins_sdk::{Connection, fits};
use schemars::JsonSchema;
use serde::Deserialize;

const HTTPS: u32 = 443;

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub struct HostGlob {
    host: String,
    port: Option<u32>,
}

pub struct Endpoint {
    pub host: String,
    port: Option<u32>,
    pub is_loopback: bool,
}

impl TryFrom<String> for HostGlob {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        let refuse = |why: &str| Err(format!("`{typed}` is not a host: {why}"));
        let whole = typed.trim().to_ascii_lowercase();
        if whole.contains(['/', '@']) {
            return refuse("write only its name, such as `example.com`, `*.example.com` or `10.0.*`");
        } else if !whole.is_ascii() {
            return refuse("write such a name in punycode, as `denywins check 'curl NAME'` shows it");
        }
        let (host, port) = match whole.rsplit_once(':').filter(|(host, _)| host.ends_with(']') || !host.contains(':')) {
            None => (whole.as_str(), None),
            Some((host, port)) => match port.parse::<u16>() {
                Ok(port) => (host, Some(port.into())),
                Err(_) => return refuse("what follows `:` is not a port"),
            },
        };
        let host = host.strip_suffix('.').unwrap_or(host);
        if let Ok(address) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
            return Ok(Self { host: address.to_canonical().to_string(), port });
        } else if host.starts_with('!') {
            return refuse("list exceptions under `except`");
        } else if host.starts_with('.') {
            return refuse("for the hosts below a domain, write `*.example.com`");
        } else if host.split('.').any(|label| label.is_empty() || !label.chars().all(is_of_a_label)) {
            return refuse("it has letters, digits, `-` and `_` between dots, with `*` for any text");
        } else if is_numeric(host) && !host.contains('*') {
            return refuse("an address has four numbers up to 255, with no zero in front");
        }
        Ok(Self { host: host.to_owned(), port })
    }
}

fn is_of_a_label(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_*".contains(c)
}

fn is_numeric(glob: &str) -> bool {
    glob.contains(|c: char| c.is_ascii_digit()) && glob.chars().all(|c| c.is_ascii_digit() || ".*".contains(c))
}

impl HostGlob {
    pub fn covers(&self, endpoint: &Endpoint) -> bool {
        // `10.*` must not stand for `10.evil.example`.
        let is_named = fits(&self.host, &endpoint.host) && (!is_numeric(&self.host) || is_numeric(&endpoint.host));
        (is_named || self.host == "localhost" && endpoint.is_loopback)
            && self.port.is_none_or(|port| endpoint.port == Some(port))
    }

    pub fn example(&self) -> Endpoint {
        let host = match self.host.matches('.').count() {
            dots @ ..=3 if is_numeric(&self.host) => self.host.replacen('*', &format!("1{}", ".1".repeat(3 - dots)), 1),
            _ => self.host.clone(),
        };
        let host = host.replace('*', if is_numeric(&self.host) { "1" } else { "denywins-canary" });
        Endpoint { port: self.port.or(Some(HTTPS)), ..Endpoint::named(&host) }
    }
}

impl Endpoint {
    /// `None` if its host is only known at run time.
    pub fn of(connection: &Connection) -> Option<Self> {
        Some(Self { host: connection.host()?, port: connection.port(), is_loopback: connection.is_loopback() })
    }

    pub fn named(host: &str) -> Self {
        let is_loopback = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
        Self { host: host.to_owned(), port: Some(HTTPS), is_loopback }
    }
}

fn write_address(f: &mut fmt::Formatter, host: &str, port: Option<u32>) -> fmt::Result {
    if host.contains(':') { write!(f, "[{host}]") } else { f.write_str(host) }?;
    port.map_or(Ok(()), |port| write!(f, ":{port}"))
}

impl fmt::Display for HostGlob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_address(f, &self.host, self.port)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_address(f, &self.host, self.port.filter(|port| *port != HTTPS))
    }
}
