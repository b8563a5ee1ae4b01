//! Where the programs that open connections are told to go.

use super::address::{Endpoint, is_url, may_be_remote, of_remote_path, of_url};
use super::databases;
use crate::effects::Command;
use crate::effects::partial::ANYTHING;
use crate::syntax::command_line::RSYNC_OPTIONS;
use crate::syntax::options::{Arguments, Grammar, lists};

pub const SSH_OPTIONS: &str = "-b -B -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w";
pub const SCP_OPTIONS: &str = "-c -D -F -i -J -l -o -P -S -X";
const CURL_PROXIES: &str = "--proxy --preproxy --proxy1.0 --socks4 --socks4a --socks5 --socks5-hostname --doh-url";
const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "ftp_proxy"];
const HTTPIE_OPTIONS: &str = "-a --auth -A --auth-type -o --output -p --print --session --proxy --verify --cert \
    --cert-key --timeout --pretty -s --style --raw --max-redirects";
const NETCAT_OPTIONS: &str = "-p -s -w -i -q -x -X -e -c -o -I -O -T -P -W -m --proxy --proxy-type --proxy-auth --source \
    --source-port --wait --exec --sh-exec --output --idle-timeout";
const SFTP_OPTIONS: &str = "-B -b -c -D -F -i -J -l -o -P -R -S -s -X";
/// Any URL among their arguments is fetched. The registries that they know by themselves are not seen.
const TAKING_URLS: &str = "pip pip3 uv uvx pipx poetry npm npx pnpm yarn bun cargo gem helm aria2c lynx w3m links lftp \
    websocat wscat yt-dlp svn hg";

pub(super) fn reached_by(command: &Command) -> Vec<Endpoint> {
    let words = command.arguments.as_slice();
    let mut reached = match command.program.as_str() {
        "curl" => curl(words),
        "wget" => wget(words),
        "http" | "https" | "xh" | "xhs" => httpie(words),
        "ssh" | "autossh" | "mosh" | "ssh-copy-id" => return ssh(words),
        "scp" => return copy(&Arguments::parse(words, SCP_OPTIONS), true),
        "rsync" => return copy(&Arguments::parse(words, RSYNC_OPTIONS), false),
        "sftp" => return sftp(words),
        "nc" | "ncat" | "netcat" => return netcat(words),
        name @ ("telnet" | "ftp") => {
            return host_and_port(&Arguments::parse(words, "-l -b -e -n -P -o").operands, name);
        }
        "socat" => return words.iter().filter_map(|word| socat(word)).collect(),
        "openssl" => {
            let places = Arguments::parse(words, "-connect -proxy");
            return places.values("-connect -proxy").map(|place| Endpoint::at(place, "tls")).collect();
        }
        name if lists(TAKING_URLS, name) && !runs_other_code(command) => {
            let urls = words.iter().flat_map(|word| word.split(' ')).map(|word| {
                word.strip_prefix('-').and_then(|option| option.split_once('=')).map_or(word, |(_, value)| value)
            });
            urls.filter(|url| is_url(url)).flat_map(|url| of_url(url, "https")).collect()
        }
        _ => return databases::reached_by(command),
    };
    if !reached.is_empty() {
        reached.extend(proxies(command));
    }
    reached
}

/// The rest of its words are then another program's.
fn runs_other_code(command: &Command) -> bool {
    command.is_wrapper || command.subcommand().is_some_and(|name| lists("run test exec start config init", name))
}

/// Those that the call itself sets.
pub(super) fn proxies(command: &Command) -> Vec<Endpoint> {
    let is_proxy = |name: &str| PROXY_VARIABLES.iter().any(|known| name.eq_ignore_ascii_case(known));
    command.environment.iter().filter(|(name, _)| is_proxy(name)).flat_map(|(_, url)| of_url(url, "http")).collect()
}

fn parsed<'w>(program: &str, words: &'w [String]) -> Arguments<'w> {
    Grammar::of(program).unwrap_or(Grammar::of_valued("")).parse(words)
}

fn curl(words: &[String]) -> Vec<Endpoint> {
    let given = parsed("curl", words);
    if given.has("--unix-socket --abstract-unix-socket") && !given.has("--next") {
        return Vec::new();
    }
    let urls = given.operands.iter().copied().chain(given.values("--url")).chain(given.values(CURL_PROXIES));
    let mut reached = Vec::from_iter(urls.flat_map(|url| of_url(url, "http")));
    // `HOST:PORT:ADDRESS` and `HOST:PORT:OTHER:PORT` send the request elsewhere.
    let detours = given.values("--resolve --connect-to").filter_map(|detour| detour.splitn(3, ':').nth(2));
    let places = detours.flat_map(|places| places.split(',')).filter(|place| !place.starts_with(':'));
    reached.extend(places.map(|place| Endpoint::at(place, "tcp")));
    reached.extend(given.has("--config --expand-url").then(|| Endpoint::unknown("http")));
    reached
}

fn wget(words: &[String]) -> Vec<Endpoint> {
    let given = parsed("wget", words);
    let proxies = given.values("--execute").filter_map(|setting| setting.split_once('='));
    let proxies = proxies.filter(|(name, _)| name.trim().ends_with("_proxy") && !name.starts_with(['u', 'n']));
    let urls = given.operands.iter().copied().chain(proxies.map(|(_, url)| url));
    let unlisted = given.has("--input-file --span-hosts").then(|| Endpoint::unknown("http"));
    urls.flat_map(|url| of_url(url, "http")).chain(unlisted).collect()
}

fn httpie(words: &[String]) -> Vec<Endpoint> {
    let given = Arguments::parse(words, HTTPIE_OPTIONS);
    let is_method = |word: &&&str| lists("GET POST PUT PATCH DELETE HEAD OPTIONS", &word.to_ascii_uppercase());
    let proxies = given.values("--proxy").filter_map(|proxy| Some(proxy.split_once(':')?.1));
    let url = given.operands.iter().find(|word| !is_method(word)).map(|url| match url.strip_prefix(':') {
        Some(rest) if rest.starts_with("//") => format!("http{url}"),
        Some(_) => format!("localhost{url}"),
        None => (*url).to_owned(),
    });
    url.as_deref().into_iter().chain(proxies).flat_map(|url| of_url(url, "http")).collect()
}

/// Options may follow the host too, up to the command.
pub(super) fn ssh(words: &[String]) -> Vec<Endpoint> {
    let before = Arguments::leading(words, SSH_OPTIONS);
    let Some(host) = words.get(before.first_operand).filter(|_| !before.has("-G -Q")) else { return detours(&before) };
    let after = Arguments::leading(&words[before.first_operand + 1..], SSH_OPTIONS);
    let own = of_url(host, "ssh").into_iter().map(|endpoint| endpoint.on(before.value("-p").or(after.value("-p"))));
    own.chain(detours(&before)).chain(detours(&after)).collect()
}

/// The hosts that ssh's options put in the place of its own, or on the way there.
fn detours(given: &Arguments) -> Vec<Endpoint> {
    let mut places = Vec::from_iter(given.values("-J"));
    for (name, value) in given.values("-o").filter_map(|setting| setting.trim().split_once([' ', '=', '\t'])) {
        let value = value.trim_start_matches([' ', '=']).trim_matches('"');
        match name.to_ascii_lowercase().as_str() {
            _ if value == "none" => {}
            "hostname" | "proxyjump" => places.push(value),
            "proxycommand" => places.push(ANYTHING),
            _ => {}
        }
    }
    places.into_iter().flat_map(|places| places.split(',')).flat_map(|place| of_url(place, "ssh")).collect()
}

fn copy(given: &Arguments, is_scp: bool) -> Vec<Endpoint> {
    let protocol =
        |operand: &str| if !is_scp && operand.contains("::") && !operand.contains('[') { "rsync" } else { "ssh" };
    let remote = given.operands.iter().flat_map(|operand| of_remote_path(operand, protocol(operand)));
    let mut reached =
        Vec::from_iter(remote.map(|endpoint| endpoint.on(given.value(if is_scp { "-P" } else { "--port" }))));
    // The last is where files go, and with a known place elsewhere the others are files.
    let doubtful = if reached.is_empty() { &given.operands[..] } else { &given.operands[..0] };
    reached.extend(doubtful.iter().any(|operand| may_be_remote(operand)).then(|| Endpoint::unknown("ssh")));
    if is_scp {
        reached.extend(detours(given));
    } else if let Some(shell) = given.value("-e --rsh").and_then(shlex::split).filter(|shell| !shell.is_empty()) {
        reached.extend(ssh(&shell[1..]));
    }
    reached
}

fn sftp(words: &[String]) -> Vec<Endpoint> {
    let given = Arguments::parse(words, SFTP_OPTIONS);
    let own = given.operands.first().map(|place| match of_remote_path(place, "ssh") {
        none if none.is_empty() => vec![Endpoint::at(place, "ssh")],
        some => some,
    });
    own.into_iter().flatten().map(|endpoint| endpoint.on(given.value("-P"))).chain(detours(&given)).collect()
}

fn netcat(words: &[String]) -> Vec<Endpoint> {
    let given = Arguments::parse(words, NETCAT_OPTIONS);
    if given.has("-l --listen -U --unixsock") {
        return Vec::new();
    }
    let proxies = given.values("-x --proxy").map(|proxy| Endpoint::at(proxy, "tcp"));
    host_and_port(&given.operands, if given.has("-u --udp") { "udp" } else { "tcp" })
        .into_iter()
        .chain(proxies)
        .collect()
}

fn host_and_port(operands: &[&str], protocol: &str) -> Vec<Endpoint> {
    let hosts = operands.first().into_iter().flat_map(|host| of_url(host, protocol));
    hosts.map(|endpoint| endpoint.on(operands.get(1).copied())).collect()
}

/// Such as `TCP4:HOST:PORT,fork`.
fn socat(word: &str) -> Option<Endpoint> {
    let (kind, rest) = word.split(',').next()?.split_once(':')?;
    let kind = kind.to_ascii_lowercase();
    let protocol =
        ["tcp", "udp", "openssl", "ssl", "socks", "proxy"].into_iter().find(|name| kind.starts_with(name))?;
    let is_server = ["-l", "-recv", "-server"].iter().any(|end| kind.contains(end));
    (!is_server).then(|| Endpoint::at(rest, if protocol == "udp" { "udp" } else { "tcp" }))
}
