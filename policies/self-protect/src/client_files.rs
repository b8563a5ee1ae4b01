//! Finds the clients' settings files that a call changes, and what it would leave in each.

use std::cell::{Cell, LazyCell};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use denywins_sdk::{Access, Effect, Manner, PathSet, UNKNOWN, Verdict, host};

use crate::LEAVE_IT;
use crate::clients::{CLIENTS, Client};
use crate::files::{Changes, removes_folder};
use crate::harm::{self, Harm};

/// One of a client's settings files.
#[derive(Clone, Copy)]
struct Described {
    client: &'static Client,
    /// How its path ends. The last name may hold a `*`.
    end: &'static str,
    index: usize,
}

fn described() -> impl Iterator<Item = Described> {
    CLIENTS.iter().flat_map(|client| client.files.iter().map(move |&(end, index)| Described { client, end, index }))
}

/// The settings files that lie in a project or the home.
fn dotted() -> impl Iterator<Item = Described> {
    described().filter(|file| file.end.starts_with('.'))
}

/// Bytes of settings that are parsed for one call. Past that, what a change leaves counts as unseen.
const PARSED_BYTES: usize = 1 << 20;
/// Reading is cheaper than parsing: this many bytes read count as one parsed.
const READ_PER_PARSED: usize = 8;
/// Loading a client's rules for one file counts as parsing this many bytes.
const RULES_BYTES: usize = 8 << 10;
/// Many rules are tried on each object and each member, so those count as this many bytes more.
const OBJECT_BYTES: usize = 256;
const MEMBER_BYTES: usize = 64;

/// What is left of [`PARSED_BYTES`].
struct Allowance(Cell<usize>);

impl Allowance {
    fn spend(&self, bytes: usize) -> Result<(), Harm> {
        let left = self.0.get().checked_sub(bytes);
        self.0.set(left.unwrap_or(0));
        left.map(drop).ok_or_else(|| Harm::Possible("this call changes too much of such files to check".to_owned()))
    }

    /// `text` is only called while something is left.
    fn read(&self, text: impl FnOnce() -> Option<String>) -> Result<String, Harm> {
        self.spend(1)?;
        let text = text().filter(|text| !text.contains(UNKNOWN)).ok_or_else(unseen)?;
        self.spend(text.len() / READ_PER_PARSED).map(|()| text)
    }

    fn check(&self, file: Described, old: &str, new: &str) -> Result<(), Harm> {
        if old == new {
            return Ok(());
        }
        let weight = if file.end.ends_with(".toml") { 4 } else { 1 };
        self.spend(RULES_BYTES + weight * (old.len() + new.len()))?;
        let count = |sign: char| old.matches(sign).count() + new.matches(sign).count();
        self.spend(OBJECT_BYTES * count('{') + MEMBER_BYTES * (count(':') + count('=')))?;
        harm::of_change(file.client, file.index, old, new).map_or(Ok(()), Err)
    }
}

/// The folders that settings lie in.
struct Folders {
    /// In lower case.
    names: BTreeSet<String>,
    /// Those that this session's clients read: in the client's folder or above it, and in the home.
    in_force: PathSet,
}

impl Folders {
    fn new(changes: &Changes) -> Self {
        let names = described().flat_map(|file| file.end.rsplit('/').skip(1)).map(str::to_ascii_lowercase).collect();
        let tops: BTreeSet<_> = dotted().filter_map(|file| file.end.split('/').next()).collect();
        let places = changes.ours.patterns().iter().filter_map(|config| config.strip_suffix("denywins.toml"));
        let folders = places.chain(["~/"]).flat_map(|place| tops.iter().map(move |name| format!("{place}{name}")));
        Self { names, in_force: PathSet::new(folders) }
    }
}

fn in_project_or_home(file: Described) -> [String; 2] {
    let end = file.end.replace('*', "denywins");
    [format!("~/{end}"), end]
}

pub fn judge(changes: &Changes) -> Verdict {
    // The settings may be a link to another file, as with a folder of dotfiles.
    let linked = LazyCell::new(|| PathSet::new(dotted().flat_map(in_project_or_home)));
    let folders = LazyCell::new(|| Folders::new(changes));
    let mut by_file: BTreeMap<String, (Described, Vec<&Access>)> = BTreeMap::new();
    let (mut verdicts, allowance) = (Vec::new(), Allowance(Cell::new(PARSED_BYTES)));
    for change in &changes.all {
        let (named, real) = (change.path(), change.real_path());
        match file_at(&named, &real, &linked) {
            Some(_) if changes.is_scratch(change) => {}
            Some(file) => by_file.entry(real).or_insert((file, Vec::new())).1.push(change),
            // A partly unknown path may stand for a long list of files, with a settings file among them.
            None if named.contains(UNKNOWN) && !change.is_tree() => {
                let hit = linked.touched_by(change).filter(|hit| hit.certain);
                verdicts.extend(hit.map(|hit| objection(format_args!("{}", hit.shown), unseen())));
            }
            None => verdicts.push(judge_folder(change, &named, changes, &folders, &allowance)),
        }
    }
    for (file, changes) in by_file.into_values() {
        let harm = check_file(file, &changes, &allowance).err();
        verdicts.extend(harm.map(|harm| objection(format_args!("{}", changes[0].shown()), harm)));
    }
    Verdict::strictest(verdicts)
}

fn file_at(named: &str, real: &str, linked: &LazyCell<PathSet, impl FnOnce() -> PathSet>) -> Option<Described> {
    let is_data = |path: &str| {
        let is_known =
            |end: &str| ["json", "jsonc", "toml", "js", "ts"].iter().any(|known| end.eq_ignore_ascii_case(known));
        path.rsplit_once('.').is_some_and(|(_, end)| is_known(end))
    };
    if !is_data(named) && !is_data(real) {
        return None;
    }
    let links_here = |file: &Described| PathSet::new(in_project_or_home(*file)).contains(real);
    let by_name = described().find(|file| ends_with(named, file.end) || ends_with(real, file.end));
    by_name.or_else(|| linked.contains(real).then(|| dotted().find(links_here))?)
}

fn ends_with(path: &str, names: &str) -> bool {
    let fits = |own: &str, name: &str| match name.strip_prefix('*') {
        Some(end) => own.to_ascii_lowercase().ends_with(end),
        None => own.eq_ignore_ascii_case(name),
    };
    let mut own = path.rsplit('/');
    names.rsplit('/').all(|name| own.next().is_some_and(|own| fits(own, name)))
}

fn unseen() -> Harm {
    Harm::Possible("what the change leaves there cannot be seen beforehand".to_owned())
}

fn check_file(file: Described, changes: &[&Access], allowance: &Allowance) -> Result<(), Harm> {
    let (first, last) = (changes[0], changes[changes.len() - 1]);
    let old = allowance.read(|| first.old_text())?;
    // The host's reading of a regular expression could differ from the program's, so a script's pattern
    // must stand in the file as it is written. And the source of a copy may yet change.
    let is_plain = |change: &&Access| match (change.kind(), change.manner()) {
        (Effect::Delete, _) => change.exists(),
        (_, Some(Manner::Metadata)) => true,
        _ if change.command().is_some() => {
            let is_found =
                |before: String| allowance.spend(old.len() / READ_PER_PARSED).is_ok() && old.contains(&before);
            change.after().is_some() && change.before().is_none_or(is_found)
        }
        _ => change.after().is_some(),
    };
    let new = allowance.read(|| changes.iter().all(is_plain).then(|| last.new_text())?)?;
    allowance.check(file, &old, &new)
}

fn objection(file: fmt::Arguments, harm: Harm) -> Verdict {
    match harm {
        Harm::Certain(why) => {
            Verdict::deny(format!("This change to {file} could switch denywins off: {why}.")).instead(LEAVE_IT)
        }
        Harm::Possible(why) => Verdict::ask(format!("{file} decides whether and for whom denywins runs, and {why}."))
            .instead("Make a plain edit that leaves the hooks alone, or leave the change to the user."),
    }
}

/// Judges removing a folder that holds settings, and replacing or locking the settings' own folder.
fn judge_folder(
    change: &Access,
    folder: &str,
    changes: &Changes,
    known: &LazyCell<Folders, impl FnOnce() -> Folders>,
    allowance: &Allowance,
) -> Verdict {
    let removes = removes_folder(change);
    let replaces = change.kind() == Effect::Write
        && match change.manner() {
            Some(Manner::Copy | Manner::Move) => change.is_tree(),
            manner => manner == Some(Manner::Permissions),
        };
    if !(removes || replaces) {
        return Verdict::Pass;
    }
    let name = folder.rsplit('/').next().unwrap_or_default();
    let is_settings_folder = known.names.contains(name.to_ascii_lowercase().as_str());
    let holds_settings = removes && known.in_force.touched_by(change).is_some_and(|hit| hit.certain);
    if !is_settings_folder && !holds_settings || changes.is_scratch(change) {
        return Verdict::Pass;
    }
    let harms = described().filter_map(|file| {
        let end = file.end;
        let inside =
            end.match_indices('/').find(|(at, _)| ends_with(folder, &end[..*at])).map(|(at, _)| &end[at + 1..]);
        if !removes {
            return inside
                .filter(|_| end.starts_with('.'))
                .map(|_| Harm::Possible("this changes the whole folder".to_owned()));
        }
        let path = format!("{folder}/{}", inside.or(holds_settings.then_some(end))?.replace('*', "denywins"));
        let old = allowance.read(|| host::read_file(&path).ok().map(Option::unwrap_or_default));
        old.and_then(|old| allowance.check(file, &old, "")).err()
    });
    harms.max().map_or(Verdict::Pass, |harm| objection(format_args!("{}", change.shown()), harm))
}
