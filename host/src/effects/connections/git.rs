//! Where git's commands go: a remote's name leads to an address through the config, as the call has changed it.

use std::collections::HashMap;

use super::address::{Endpoint, may_be_remote, of_remote_path};
use super::programs;
use crate::effects::{Command, CommandId, Effects};
use crate::paths::{AbsPath, Disk, Head, Repository};
use crate::syntax::options::lists;
use crate::text::UNKNOWN;

/// Each command looks through all the settings. Past this, its hosts are unknown.
const MAX_WORK: usize = 2_000_000;
const CHANGING_OR_REACHING: &str = "clone fetch pull push ls-remote remote submodule subtree archive config";

/// Each key, as `git config --list` spells it, with a value.
type Settings = Vec<(String, String)>;

pub(super) struct Remotes<'e> {
    effects: &'e Effects,
    disk: &'e Disk,
    /// By the top of each checkout, the weakest first.
    settings: HashMap<AbsPath, Settings>,
    work: usize,
    has_cloned: bool,
}

/// The settings that one command sees.
struct View<'s> {
    disk: &'s Disk,
    layers: [&'s Settings; 2],
    branch: Option<String>,
}

impl<'e> Remotes<'e> {
    pub fn new(effects: &'e Effects, disk: &'e Disk) -> Self {
        Self { effects, disk, settings: HashMap::new(), work: 0, has_cloned: false }
    }

    /// The commands must come in their order.
    pub fn reached_by(&mut self, id: CommandId) -> Vec<Endpoint> {
        let (command, disk) = (&self.effects.commands[id], self.disk);
        let Some(subcommand) = command.subcommand().filter(|name| lists(CHANGING_OR_REACHING, name)) else {
            return Vec::new();
        };
        let operands = Vec::from_iter(command.line().operands.iter().map(|at| command.arguments[*at].as_str()));
        let folder = command.checkout_folder();
        // The remote of a fresh clone has been judged with the clone, and another machine's are its own affair.
        let is_elsewhere = command.remote.is_some() || self.has_cloned && !disk.is_folder(&disk.real(&folder));
        self.has_cloned |= subcommand == "clone";
        let checkout = self.effects.checkout_at(disk, &folder, id).filter(|_| !is_elsewhere);
        let (top, head) = checkout.unwrap_or((AbsPath::unknown(), Head::Detached));
        let settings = self.settings.entry(top.clone()).or_insert_with(|| read_settings(disk, &top));
        self.work += settings.len();
        if self.work > MAX_WORK {
            return vec![Endpoint::unknown("git")];
        }
        settings.extend(changes(command, subcommand, &operands));
        let given = command.line().separate_options.iter().filter(|option| option.name == "-c");
        let given =
            given.filter_map(|option| option.value.as_ref()?.split_once('=')).map(|(key, value)| setting(key, value));
        let branch = if let Head::Branch(name) = &head { Some(name.clone()) } else { None };
        let view = View { disk, layers: [settings, &given.collect()], branch };

        let is_push = subcommand == "push" || subcommand == "subtree" && operands.first() == Some(&"push");
        let names = view.named_by(command, subcommand, &operands, &top);
        let is_unknown = !folder.is_known() && !is_elsewhere && subcommand != "clone";
        let mut reached = Vec::new();
        for name in &names {
            let found = Vec::from_iter(view.addresses(name, is_push).iter().flat_map(|address| endpoints(address)));
            let may_be_a_name = found.is_empty() && is_unknown && !name.contains('/');
            reached.extend(found.into_iter().chain(may_be_a_name.then(|| Endpoint::unknown("git"))));
        }
        if !reached.is_empty() {
            reached.extend(view.last("http.proxy").into_iter().flat_map(|proxy| super::address::of_url(proxy, "http")));
            reached.extend(programs::proxies(command));
        }
        reached
    }
}

fn read_settings(disk: &Disk, top: &AbsPath) -> Settings {
    let own = top.is_known().then(|| Repository::at(disk, top)).flatten().map(|repository| repository.config_file());
    let mut users = Vec::from_iter(Repository::users_config_files(disk));
    users.reverse();
    users.iter().chain(&own).flat_map(|file| Repository::settings_in(disk, file)).collect()
}

/// Only the middle of a key keeps its letter case.
fn setting(key: &str, value: &str) -> (String, String) {
    let (start, name) = key.rsplit_once('.').unwrap_or(("", key));
    let (section, middle) = start.split_at(start.find('.').unwrap_or(start.len()));
    (format!("{}{middle}.{}", section.to_lowercase(), name.to_lowercase()), value.to_owned())
}

/// An empty value clears the earlier ones, as it does in git.
fn changes(command: &Command, subcommand: &str, operands: &[&str]) -> Settings {
    // `git remote` has no table of options, so the values of `-t` and `-m` stand among its operands.
    let url = |name: &str, key: &str, url: &str, replaces: bool| {
        let cleared = replaces.then_some("").into_iter();
        cleared.chain([url]).map(|value| setting(&format!("remote.{name}.{key}"), value)).collect()
    };
    match (subcommand, operands) {
        ("remote", ["add", .., name, address]) => url(name, "url", address, false),
        ("remote", ["set-url", name, address, ..]) if !command.line().has("--delete") => url(
            name,
            if command.line().has("--push") { "pushurl" } else { "url" },
            address,
            !command.line().has("--add"),
        ),
        ("config", [key, value] | ["set", key, value]) if key.contains('.') => {
            vec![setting(key, ""), setting(key, value)]
        }
        _ => Vec::new(),
    }
}

fn endpoints(address: &str) -> Vec<Endpoint> {
    match address.split_once("::").filter(|(helper, _)| helper.chars().all(|c| c.is_ascii_alphanumeric())) {
        Some(("ext", _)) => vec![Endpoint::unknown("git")],
        Some((_, inner)) => of_remote_path(inner, "ssh"),
        None if may_be_remote(address) || address.starts_with(UNKNOWN) && address.ends_with(".git") => {
            vec![Endpoint::unknown("git")]
        }
        None => of_remote_path(address, "ssh"),
    }
}

impl View<'_> {
    fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.layers.iter().copied().flatten().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    fn values(&self, key: &str) -> Vec<&str> {
        let values = Vec::from_iter(self.all().filter(|(own, _)| *own == key).map(|(_, value)| value));
        values.rsplit(|value| value.is_empty()).next().unwrap_or_default().to_vec()
    }

    fn last(&self, key: &str) -> Option<&str> {
        self.values(key).pop()
    }

    /// The middles of the keys `SECTION.MIDDLE.NAME`, each with its value.
    fn each<'v>(&'v self, section: &'v str, name: &'v str) -> impl Iterator<Item = (&'v str, &'v str)> {
        let middle =
            move |key: &'v str| key.strip_prefix(section)?.strip_prefix('.')?.strip_suffix(name)?.strip_suffix('.');
        self.all().filter_map(move |(key, value)| Some((middle(key)?, value))).filter(|(_, value)| !value.is_empty())
    }

    /// The remotes and addresses that a command goes to.
    fn named_by(&self, command: &Command, subcommand: &str, operands: &[&str], top: &AbsPath) -> Vec<String> {
        let line = command.line();
        let option = |name| line.named(&line.options, name).filter_map(|option| option.value.as_deref()).last();
        let of_branch = |key: &str| self.last(&format!("branch.{}.{key}", self.branch.as_ref()?));
        let usual = || of_branch("remote").unwrap_or("origin");
        let every = || Vec::from_iter(self.each("remote", "url").map(|(name, _)| name));
        let names = match (subcommand, operands) {
            ("push", []) => vec![
                option("--repo").or(of_branch("pushremote")).or(self.last("remote.pushdefault")).unwrap_or_else(usual),
            ],
            ("fetch" | "pull", _) if line.has("--all") => every(),
            ("fetch", _) if line.has("--multiple") => operands.to_vec(),
            ("fetch" | "pull" | "ls-remote", []) => vec![usual()],
            ("ls-remote", _) if line.has("--get-url") => Vec::new(),
            ("clone" | "fetch" | "pull" | "push" | "ls-remote", [name, ..]) => vec![*name],
            ("remote", ["update"]) => every(),
            ("remote", ["update" | "prune" | "show", names @ ..]) if !line.has("-n") => names.to_vec(),
            ("remote", ["add", .., address]) if line.has("-f") || line.has("--fetch") => vec![*address],
            ("submodule", ["add", rest @ ..]) | ("subtree", ["add" | "pull" | "push", rest @ ..]) => rest.to_vec(),
            ("submodule", ["update", ..]) => return self.submodules(top),
            ("archive", _) => option("--remote").into_iter().collect(),
            _ => Vec::new(),
        };
        let members = |name: &str| match self.values(&format!("remotes.{name}")) {
            none if none.is_empty() => vec![name.to_owned()],
            group => group.iter().flat_map(|names| names.split_whitespace()).map(str::to_owned).collect(),
        };
        names.into_iter().flat_map(members).collect()
    }

    /// One with a relative address lies beside the checkout's own remote.
    fn submodules(&self, top: &AbsPath) -> Vec<String> {
        let listed = Repository::settings_in(self.disk, &top.child(".gitmodules"));
        let listed = View { disk: self.disk, layers: [&listed, &Vec::new()], branch: None };
        let url = |(name, url)| self.last(&format!("submodule.{name}.url")).unwrap_or(url);
        let urls = listed.each("submodule", "url").map(url);
        urls.map(|url| if url.starts_with('.') { "origin" } else { url }.to_owned()).collect()
    }

    /// A name that is no remote's is an address itself.
    fn addresses(&self, name: &str, is_push: bool) -> Vec<String> {
        let for_push = if is_push { self.values(&format!("remote.{name}.pushurl")) } else { Vec::new() };
        let mut urls = if for_push.is_empty() { self.values(&format!("remote.{name}.url")) } else { for_push.clone() };
        // It fetches from the first only.
        urls.truncate(if is_push { usize::MAX } else { 1 });
        urls.extend(urls.is_empty().then_some(name));
        let replaced = |url: &str, key: &'static str| {
            let fitting = self.each("url", key).filter(|(_, start)| url.starts_with(start));
            fitting.max_by_key(|(_, start)| start.len()).map(|(base, start)| format!("{base}{}", &url[start.len()..]))
        };
        let pushed = |url: &str| (is_push && for_push.is_empty()).then(|| replaced(url, "pushinsteadof")).flatten();
        urls.into_iter()
            .map(|url| pushed(url).or_else(|| replaced(url, "insteadof")).unwrap_or_else(|| url.to_owned()))
            .collect()
    }
}
