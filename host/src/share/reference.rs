//! Names of artifacts in a registry, as the OCI distribution specification spells them.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, anyhow};
use regex_lite::Regex;

use crate::config::lock::parse_digest;
use crate::text;

const HOST: &str = r"[a-zA-Z0-9](?:[a-zA-Z0-9.-]*[a-zA-Z0-9])?(?::[0-9]+)?";
const NAME: &str = r"[a-z0-9]+(?:(?:\.|_|__|-+)[a-z0-9]+)*";
const TAG: &str = r"[a-zA-Z0-9_][a-zA-Z0-9._-]{0,127}";
const MAX_REPOSITORY_BYTES: usize = 255;
pub const DOCKER_HUB: &str = "index.docker.io";

#[derive(Clone)]
pub struct Reference {
    pub host: String,
    pub repository: String,
    pub tag: String,
    /// Of the manifest. With one, the tag counts for nothing.
    pub digest: Option<String>,
}

impl FromStr for Reference {
    type Err = Error;

    /// `typed` lacks the `oci://`.
    fn from_str(typed: &str) -> Result<Self> {
        let refuse = |why: &str| {
            let help = "write oci://host/repo:tag, with the repository in lower case";
            anyhow!("oci://{} is not a reference: {why}\nhelp: {help}", text::line(typed, 200))
        };
        // Docker would take a first word without a dot or a port for a stranger's account on its hub.
        if !typed.split_once('/').is_some_and(|(host, _)| host == "localhost" || host.contains(['.', ':'])) {
            return Err(refuse("it must name a host and a repository"));
        }
        let form = Regex::new(&format!("^({HOST})/({NAME}(?:/{NAME})*)(?::({TAG}))?(?:@(.*))?$"))?;
        let parts = form.captures(typed).ok_or_else(|| refuse("its host, repository or tag is misspelt"))?;
        if parts[2].len() > MAX_REPOSITORY_BYTES {
            return Err(refuse("its repository's name is too long"));
        }
        let host = if &parts[1] == "docker.io" { DOCKER_HUB } else { &parts[1] };
        let account = if host == DOCKER_HUB && !parts[2].contains('/') { "library/" } else { "" };
        Ok(Self {
            host: host.to_owned(),
            repository: format!("{account}{}", &parts[2]),
            tag: parts.get(3).map_or("latest", |tag| tag.as_str()).to_owned(),
            digest: parts.get(4).map(|digest| parse_digest(digest.as_str())).transpose().map_err(|why| refuse(&why))?,
        })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.digest {
            Some(digest) => write!(f, "oci://{}/{}@{digest}", self.host, self.repository),
            None => write!(f, "oci://{}/{}:{}", self.host, self.repository, self.tag),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_must_name_its_host_and_stay_within_its_repository() {
        let too_long = format!("registry.example/{}", "a".repeat(256));
        for typed in ["policy", "policy:1", "team/policy:1", "registry.example", "", &too_long] {
            assert!(typed.parse::<Reference>().is_err(), "{typed}");
        }
        for rest in ["a/../b", "a//b", "Team/p", "p:", "p:-1", "p:1/../2", "p:1?a", "p:1\n", "p@sha256:12", "p@../a"] {
            assert!(format!("registry.example/{rest}").parse::<Reference>().is_err(), "{rest}");
        }
    }

    #[test]
    fn the_host_is_the_one_that_was_typed() {
        for host in ["localhost", "127.0.0.1:5000", "registry:5000", "registry.example"] {
            assert_eq!(format!("{host}/team/policy:1").parse::<Reference>().unwrap().host, host);
        }
    }

    #[test]
    fn what_is_left_out_is_filled_in() {
        let pinned = format!("registry:5000/a.b/c__d@sha256:{}", "0".repeat(64));
        for (typed, whole) in [
            ("localhost/team/my--policy:v1.0_a", "localhost/team/my--policy:v1.0_a"),
            ("127.0.0.1:5000/policy", "127.0.0.1:5000/policy:latest"),
            ("docker.io/policy:1", "index.docker.io/library/policy:1"),
            ("docker.io/team/policy:1", "index.docker.io/team/policy:1"),
            (&pinned.replace('@', ":1@"), &pinned),
        ] {
            assert_eq!(typed.parse::<Reference>().unwrap().to_string(), format!("oci://{whole}"));
        }
    }
}
