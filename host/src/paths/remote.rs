//! A git remote's address, without what differs from one person's clone to another's.

/// `code.example/team/site`, for any of git's spellings. A folder on this machine keeps its path, which then starts
/// with `/` or `.`, so that it cannot pass for a host.
pub fn repository_name(address: &str) -> String {
    let address = without_credentials(address.trim());
    let (authority, path) = match address.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => {
            // As in `git@host:team/site`. One letter is a drive.
            let first = address.split('/').next().unwrap_or_default();
            let rest = &address[first.rfind('@').filter(|at| first[*at..].contains(':')).map_or(0, |at| at + 1)..];
            match rest.split_once(':').filter(|(host, _)| host.len() > 1 && !host.contains('/')) {
                // A helper's command line, which may hold anything.
                Some((helper, rest)) if rest.starts_with(':') => (helper, ""),
                Some(found) => found,
                None if rest.starts_with(['/', '.']) => return without_ending(rest).to_owned(),
                None => return format!("./{}", without_ending(rest)),
            }
        }
    };
    let has_port = |(_, port): &(&str, &str)| port.bytes().all(|byte| byte.is_ascii_digit());
    let host = authority.rsplit_once(':').filter(has_port).map_or(authority, |(host, _)| host);
    let name = format!("{host}/{}", without_ending(path.trim_start_matches('/')));
    if host.is_empty() { name } else { name.to_lowercase() }
}

fn without_ending(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    path.strip_suffix(".git").unwrap_or(path).trim_end_matches('/')
}

/// A token can stand in place of the user's name, or in the query.
pub(super) fn without_credentials(address: &str) -> String {
    let Some((scheme, rest)) = address.split_once("://") else { return address.to_owned() };
    let authority = rest.split('/').next().unwrap_or_default();
    // An `@` in the path is part of it, unless a password has a slash and so passes for a port.
    let is_cut_short = !authority.contains(['@', '['])
        && authority.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    let rest = &rest[if is_cut_short { rest } else { authority }.rfind('@').map_or(0, |at| at + 1)..];
    format!("{scheme}://{}", rest.split(['?', '#']).next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_loses_its_credentials_and_nothing_else() {
        for (address, expected) in [
            ("https://user:p@ss@host/a.git?token=x", "https://host/a.git"),
            ("https://token@host:8443/@team/a.git", "https://host:8443/@team/a.git"),
            ("https://host:8443/@team/a.git", "https://host:8443/@team/a.git"),
            ("https://user:with/slash@host/a.git", "https://host/a.git"),
            ("git@host:team/a.git", "git@host:team/a.git"),
        ] {
            assert_eq!(without_credentials(address), expected);
        }
    }

    #[test]
    fn every_spelling_of_an_address_gives_one_name() {
        for address in [
            "https://code.example/team/site",
            "https://dev:secret@Code.Example:8443/Team/Site.git/",
            "git@code.example:team/site.git",
            "dev:secret@code.example:/team/site",
            "ssh://git@code.example:2222/team/site.git",
            "git://code.example/team/site?token=secret",
            "code.example:team/site",
        ] {
            assert_eq!(repository_name(address), "code.example/team/site", "{address}");
        }
        for (address, name) in [
            ("code.example/team/site", "./code.example/team/site"),
            ("https://other.example/@code.example/team/site", "other.example/@code.example/team/site"),
            ("file:///srv/Site.git", "/srv/Site"),
            ("/srv/Site/.git", "/srv/Site"),
            ("ext::connect --token secret", "ext/"),
        ] {
            assert_eq!(repository_name(address), name);
        }
    }
}
