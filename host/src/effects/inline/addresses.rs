//! The URLs that code hands to a function which may open them.

use super::calls::Arguments;
use super::reader::CodeReader;
use super::value::Value;
use crate::effects::connections::is_url;
use crate::syntax::options::lists;

/// Libraries are too many to list, so a function counts by its name. `replace` and `print` are given URLs too.
const OPENING_NAMES: &str = "get post put patch delete head options got ky axios axios.create uri uri.parse goto visit \
    clone_from create_engine from_url websocket getstore mirror send stream";
const OPENING_WORDS: [&str; 9] =
    ["fetch", "request", "open", "retrieve", "load", "connect", "read_", "client", "session"];
/// These open a connection whatever they are given.
const FETCHERS: &str = "fetch urllib.request.urlopen urllib.request.urlretrieve axios https.get http.get";
const FETCHING_MODULES: [&str; 3] = ["requests", "httpx", "axios"];
const METHODS: &str = "get post put patch delete head options";

impl CodeReader<'_> {
    /// `name` is the function's whole name, or a method's with a dot in front.
    pub fn note_addresses(&mut self, name: &str, arguments: &Arguments) {
        let named = arguments.option("url uri href base_url baseURL connectionString dsn");
        let values = arguments.positional.iter().take(2).chain(named).flat_map(Value::alternatives);
        let mut urls = Vec::from_iter(values.filter_map(|value| match value {
            Value::Text(text) if is_url(text) => Some(text.clone()),
            _ => None,
        }));
        let (owner, last) = name.rsplit_once(['.', ':']).unwrap_or(("", name));
        match arguments.positional.first() {
            Some(Value::List(pair))
                if lists("connect create_connection", last)
                    && let [host, port] = &pair[..] =>
            {
                urls.push(format!("tcp://{}:{}", host.summary(), port.summary()));
            }
            Some(Value::Text(host)) if lists("HTTPConnection HTTPSConnection", last) => {
                urls.push(format!("tcp://{host}"))
            }
            _ => {}
        }
        let fetches = || lists(FETCHERS, name) || FETCHING_MODULES.contains(&owner) && lists(METHODS, last);
        // In a script's file every function is read, also with unknown arguments.
        if urls.is_empty() && self.is_inline() && fetches() {
            let given = arguments.get(0, "url").map(Value::summary);
            urls.extend(given.filter(|url| url.starts_with(crate::text::UNKNOWN)));
        }
        let opens = || {
            let (name, last) = (name.to_ascii_lowercase(), last.to_ascii_lowercase());
            lists(OPENING_NAMES, &last)
                || lists(OPENING_NAMES, &name)
                || OPENING_WORDS.iter().any(|word| last.contains(word))
        };
        if !urls.is_empty() && (opens() || fetches()) {
            urls.iter().for_each(|url| self.process.open_url(url));
        }
    }
}
