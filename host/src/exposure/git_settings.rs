//! The secrets in git's own settings, such as a token in a remote's address, which some of its commands print.

use regex_lite::Regex;

use super::Holder;
use super::flows::Follower;
use super::text::{Line, Piece, decoy};
use crate::effects::Command;
use crate::paths::Repository;
use crate::syntax::options::{Arguments, lists};

const CONFIG_OPTIONS: &str = "-f --file --blob -t --type --default --comment --value --url";
const CONFIG_CHANGES: &str = "--add --replace-all --unset --unset-all --rename-section --remove-section -e --edit";
const OTHER_WAY: &str = "add `| sed 's#//.*@#//#'` to see an address without it";

/// A key, and one of its values.
type Setting = (String, String);

impl Follower<'_> {
    /// What `git config`, `git var`, `git remote` and `git ls-remote` print of them.
    pub fn in_git_settings(&self, command: &Command) -> Vec<Piece> {
        let disk = &self.question.secrets.project.disk;
        let parsed = Arguments::parse(&command.arguments[command.global_options + 1..], CONFIG_OPTIONS);
        let repository = self.checkout_of(command).and_then(|(top, _)| Repository::at(disk, &top));
        let own = repository.map(|repository| repository.config_file()).filter(|_| !parsed.has("--global"));
        let users = Repository::users_config_files(disk).filter(|_| !parsed.has("--local"));
        let files = Vec::from_iter(own.into_iter().chain(users).filter(|_| !parsed.has("-f --file --blob --system")));
        let found = files.iter().flat_map(|file| self.sources.file(file, &disk.real(file)));
        let pieces = Vec::from_iter(found.filter(|piece| piece.source.holder == Holder::File));
        if pieces.is_empty() {
            return pieces;
        }
        let settings = Vec::from_iter(files.iter().flat_map(|file| Repository::settings_in(disk, file)));
        let lines = match command.subcommand() {
            Some("config" | "var") => printed_settings(&parsed, &settings),
            name => printed_addresses(name == Some("remote"), &parsed, &settings),
        };
        let text: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
        let in_text = |piece: &Piece| {
            let values = piece.source.secrets.iter().map(|(_, value)| value);
            let places = values.flat_map(|value| text.match_indices(value).map(|(at, _)| at..at + value.len()));
            let paid = self.allowance.pay(text.len() * piece.source.secrets.len());
            piece.with(paid.and_then(|()| Line::all(&text, &decoy(&text, places))))
        };
        pieces.iter().filter_map(in_text).map(|piece| piece.amid().noting(OTHER_WAY)).collect()
    }
}

fn printed_settings(parsed: &Arguments, settings: &[Setting]) -> Vec<String> {
    let value_after = |sign: &str, (key, value): &Setting| {
        if parsed.has("--name-only") { key.clone() } else { format!("{key}{sign}{value}") }
    };
    match parsed.operands[..] {
        _ if parsed.has(CONFIG_CHANGES) => Vec::new(),
        _ if parsed.has("-l --list") || parsed.operands == ["list"] => {
            settings.iter().map(|setting| value_after("=", setting)).collect()
        }
        ["get", pattern] | [pattern, ..] if parsed.has("--get-regexp --regexp") => {
            let pattern = Regex::new(&format!("(?i){pattern}")).ok();
            let matching = settings.iter().filter(|(key, _)| pattern.as_ref().is_none_or(|found| found.is_match(key)));
            matching.map(|setting| value_after(" ", setting)).collect()
        }
        ["get", key] | [key] => values_of(key, settings).map(str::to_owned).collect(),
        [key, _] if parsed.has("--get --get-all") => values_of(key, settings).map(str::to_owned).collect(),
        _ => Vec::new(),
    }
}

/// A key that is only known at run time may be any.
fn values_of<'s>(wanted: &'s str, settings: &'s [Setting]) -> impl Iterator<Item = &'s str> {
    let fits = move |key: &str| key.eq_ignore_ascii_case(wanted) || wanted.contains(crate::text::UNKNOWN);
    settings.iter().filter(move |(key, _)| fits(key)).map(|(_, value)| value.as_str())
}

fn printed_addresses(is_remote: bool, parsed: &Arguments, settings: &[Setting]) -> Vec<String> {
    let (names, has_names) = match parsed.operands[..] {
        ref names if !is_remote && parsed.has("--get-url") => (names, false),
        [] | ["show"] if is_remote && parsed.has("-v --verbose") => (&[][..], true),
        ["get-url" | "show", ref names @ ..] if is_remote && !names.is_empty() => (names, false),
        _ => return Vec::new(),
    };
    let is_named =
        |name| names.is_empty() || names.iter().any(|own| *own == name || own.contains(crate::text::UNKNOWN));
    let rewrites = Vec::from_iter(settings.iter().filter_map(|(key, start)| {
        let (base, name) = key.strip_prefix("url.")?.rsplit_once('.')?;
        lists("insteadof pushinsteadof", name).then_some((start, base))
    }));
    let mut lines = Vec::new();
    for (key, address) in settings {
        let remote = key.strip_prefix("remote.").and_then(|rest| rest.rsplit_once('.'));
        let Some((name, _)) = remote.filter(|(name, kind)| lists("url pushurl", kind) && is_named(*name)) else {
            continue;
        };
        let rewritten =
            rewrites.iter().filter_map(|(start, base)| Some(format!("{base}{}", address.strip_prefix(*start)?)));
        for address in rewritten.chain([address.clone()]) {
            if has_names {
                lines.extend(["fetch", "push"].map(|way| format!("{name}\t{address} ({way})")));
            } else {
                lines.push(address);
            }
        }
    }
    lines
}
