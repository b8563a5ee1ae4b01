//! `curl` and `wget`: the files that they save and send.

use super::super::invocation::Invocation;
use super::super::partial::{self, ANYTHING, base_name};
use crate::syntax::options::Arguments;

const CURL_WRITES: &str = "-D --dump-header -c --cookie-jar --trace --trace-ascii --stderr --etag-save --libcurl";
const CURL_READS: &str = "-T --upload-file -K --config";
const CURL_SENDS: &str = "-d --data --data-binary --data-ascii --data-urlencode --json -F --form -H --header";
const CURL: &str = "-o --output --output-dir --url -X --request -u --user -A --user-agent -e --referer -b --cookie -m \
    --max-time --connect-timeout -w --write-out -x --proxy -r --range -C -E --cert --key --cacert --retry \
    --retry-delay --data-raw --proto --resolve --max-redirs -z --unix-socket";
const WGET: &str = "-O --output-document -o --output-file -a --append-output -P --directory-prefix -i --input-file \
    --post-file --body-file --post-data --header -U --user-agent -T --timeout -t --tries -e -l -A -R -w -n";

/// The last name in the path of an address.
fn file_name(url: &str) -> &str {
    let path = url.split(['?', '#']).next().unwrap_or_default();
    let path = path.split_once("://").map_or(path, |(_, rest)| rest);
    if path.ends_with('/') || !path.contains(['/', crate::text::UNKNOWN]) { "index.html" } else { base_name(path) }
}

pub fn curl(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let parsed = Arguments::parse(&arguments, &[CURL, CURL_WRITES, CURL_READS, CURL_SENDS].join(" "));
    let urls: Vec<_> = parsed.operands.iter().copied().chain(parsed.values("--url")).collect();
    let sent =
        parsed.values(CURL_SENDS).filter_map(|data| data.strip_prefix('@').or_else(|| Some(data.split_once("=@")?.1)));
    let local = urls.iter().filter_map(|url| url.strip_prefix("file://"));
    sent.filter_map(|path| path.split(';').next())
        .chain(local)
        .chain(parsed.values(CURL_READS))
        .for_each(|path| invocation.reads(path));
    parsed.values(CURL_WRITES).for_each(|path| invocation.writes(path));
    let named = urls.iter().filter(|_| parsed.has("-O --remote-name --remote-name-all"));
    let named = named.map(|url| if parsed.has("-J --remote-header-name") { "./\u{F8FF}" } else { file_name(url) });
    for path in parsed.values("-o --output").filter(|path| *path != "-").chain(named) {
        let folder = parsed
            .value("--output-dir")
            .unwrap_or(if path.starts_with(ANYTHING) && !parsed.has("-o --output") { "." } else { "" });
        invocation.writes(&partial::joined(folder, &path.replace("#1", ANYTHING)));
    }
}

pub fn wget(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let parsed = Arguments::parse(&arguments, WGET);
    parsed.values("-i --input-file --post-file --body-file").for_each(|path| invocation.reads(path));
    parsed.values("-o --output-file -a --append-output").for_each(|path| invocation.writes(path));
    let folder = parsed.value("-P --directory-prefix").unwrap_or(".");
    match parsed.value("-O --output-document") {
        _ if parsed.has("--spider") => {}
        Some(path) => invocation.writes(path),
        None if parsed.has("-r --recursive -m --mirror -i --input-file --content-disposition") => {
            invocation.writes_in(folder)
        }
        None => parsed.operands.iter().for_each(|url| invocation.writes(&partial::inside(folder, file_name(url)))),
    }
}
