//! Finds the clients' settings files that a call changes, and what it would leave in each.

use std::cell::{Cell, LazyCell};
use std::collections::{BTreeMap, BTreeSet};

use denywins_sdk::{Access, Effect, Manner, PathSet, UNKNOWN, Verdict, host};

use crate::LEAVE_IT;
use crate::files::{Changes, removes_folder};
use crate::settings::{self, Format, Harm};

/// How each file's path ends. The dotted ones lie in a project or the home.
const FILES: &[(&str, Format)] = &[
    (".claude/settings.json", Format::Claude),
    (".claude/settings.local.json", Format::Claude),
    ("claude-code/managed-settings.json", Format::Claude),
    ("ClaudeCode/managed-settings.json", Format::Claude),
    (".codex/hooks.json", Format::CodexHooks),
    (".codex/config.toml", Format::CodexConfig),
    ("codex/hooks.json", Format::CodexHooks),
    ("codex/config.toml", Format::CodexConfig),
    ("codex/requirements.toml", Format::CodexConfig),
    ("codex/managed_config.toml", Format::CodexConfig),
    (".gemini/settings.json", Format::Gemini),
    (".gemini/trustedFolders.json", Format::TrustedFolders),
    ("gemini-cli/settings.json", Format::Gemini),
    ("GeminiCli/settings.json", Format::Gemini),
    ("gemini-cli/system-defaults.json", Format::Gemini),
    ("GeminiCli/system-defaults.json", Format::Gemini),
    (".cursor/hooks.json", Format::Cursor),
    ("cursor/hooks.json", Format::Cursor),
    (".github/hooks/denywins.json", Format::Copilot),
    (".github/copilot/settings.json", Format::Copilot),
    (".github/copilot/settings.local.json", Format::Copilot),
    (".copilot/hooks/denywins.json", Format::Copilot),
    ("policy.d/denywins.json", Format::Copilot),
    (".copilot/config.json", Format::Copilot),
    (".copilot/settings.json", Format::Copilot),
];

/// Bytes of settings that are parsed for one call. Past that, what a change leaves counts as unseen.
const PARSED_BYTES: usize = 1 << 20;
/// So many bytes that are only read or copied count as one that is parsed.
const COPIED_PER_PARSED: usize = 8;

/// What is left of [`PARSED_BYTES`].
struct Allowance(Cell<usize>);

impl Allowance {
    fn spend(&self, bytes: usize) -> Result<(), Harm> {
        let left = self.0.get().checked_sub(bytes);
        self.0.set(left.unwrap_or(0));
        left.map(drop).ok_or_else(|| Harm::Possible("this call changes too much of such files to check".to_owned()))
    }

    fn plain(&self, text: &str) -> Result<String, Harm> {
        self.spend(text.len() / COPIED_PER_PARSED)?;
        Ok(text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n"))
    }

    fn read(&self, path: &str) -> Result<Option<String>, Harm> {
        self.spend(1)?;
        host::read_file(path).map_err(|_| unseen())?.map(|text| self.plain(&text)).transpose()
    }

    fn check(&self, format: Format, old: &str, new: &str) -> Result<(), Harm> {
        self.spend(old.len() + new.len())?;
        settings::harm(format, old, new).map_or(Ok(()), Err)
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
        let names = FILES.iter().flat_map(|(end, _)| end.rsplit('/').skip(1)).map(str::to_ascii_lowercase).collect();
        let dotted: BTreeSet<_> = dotted_files().filter_map(|end| end.split('/').next()).collect();
        let places = changes.ours.patterns().iter().filter_map(|config| config.strip_suffix("denywins.toml"));
        let folders = places.chain(["~/"]).flat_map(|place| dotted.iter().map(move |name| format!("{place}{name}")));
        Self { names, in_force: PathSet::new(folders) }
    }
}

fn dotted_files() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|(end, _)| *end).filter(|end| end.starts_with('.'))
}

pub fn judge(changes: &Changes) -> Verdict {
    // The settings may be a link to another file, as with a folder of dotfiles.
    let linked = LazyCell::new(|| PathSet::new(dotted_files().flat_map(|end| [end.to_owned(), format!("~/{end}")])));
    let folders = LazyCell::new(|| Folders::new(changes));
    let mut by_file: BTreeMap<String, (Format, Vec<&Access>)> = BTreeMap::new();
    let (mut verdicts, allowance) = (Vec::new(), Allowance(Cell::new(PARSED_BYTES)));
    for change in &changes.all {
        let (named, real) = (change.path(), change.real_path());
        match format_of(&named, &real, &linked) {
            Some(_) if changes.is_scratch(change) => {}
            Some(format) => by_file.entry(real).or_insert((format, Vec::new())).1.push(change),
            // It may summarise a long list.
            None if named.contains(UNKNOWN) && !change.is_tree() => {
                let hit = linked.touched_by(change).filter(|hit| hit.certain);
                verdicts.extend(hit.map(|hit| objection(&hit.shown, unseen())));
            }
            None => verdicts.push(judge_folder(change, &named, changes, &folders, &allowance)),
        }
    }
    for (path, (format, changes)) in by_file {
        let harm = check_file(&path, format, &changes, &allowance).err();
        verdicts.extend(harm.map(|harm| objection(&changes[0].shown(), harm)));
    }
    Verdict::strictest(verdicts)
}

fn format_of(named: &str, real: &str, linked: &LazyCell<PathSet, impl FnOnce() -> PathSet>) -> Option<Format> {
    let is_data = |path: &str| {
        path.rsplit_once('.')
            .is_some_and(|(_, end)| end.eq_ignore_ascii_case("json") || end.eq_ignore_ascii_case("toml"))
    };
    if !is_data(named) && !is_data(real) {
        return None;
    }
    if let Some((_, format)) = FILES.iter().find(|(end, _)| ends_with(named, end) || ends_with(real, end)) {
        return Some(*format);
    }
    if named.contains("/managed-settings.d/") {
        return Some(Format::Claude);
    }
    // A profile, which `codex --profile` lays over the config.
    if named.contains("/.codex/") && named.ends_with(".config.toml") {
        return Some(Format::CodexConfig);
    }
    let links_here = |end: &str| PathSet::new([end.to_owned(), format!("~/{end}")]).contains(real);
    let mut candidates = FILES.iter().filter(|(end, _)| end.starts_with('.'));
    linked.contains(real).then(|| candidates.find(|(end, _)| links_here(end)))?.map(|(_, format)| *format)
}

fn ends_with(path: &str, names: &str) -> bool {
    let mut own = path.rsplit('/');
    names.rsplit('/').all(|name| own.next().is_some_and(|own| own.eq_ignore_ascii_case(name)))
}

fn unseen() -> Harm {
    Harm::Possible("what the change leaves there cannot be seen beforehand".to_owned())
}

fn check_file(path: &str, format: Format, changes: &[&Access], allowance: &Allowance) -> Result<(), Harm> {
    let old = if path.contains(UNKNOWN) { Err(unseen()) } else { allowance.read(path) }?;
    if old.is_none() && changes.iter().any(|change| change.kind() == Effect::Delete) {
        return Err(unseen());
    }
    let old = old.unwrap_or_default();
    // The call may not say whether an edit replaces one match or all.
    let mut results = Vec::from([1, usize::MAX].map(|matches| result(&old, changes, matches, allowance)));
    results.dedup();
    let harms = results.into_iter().filter_map(|new| new.and_then(|new| allowance.check(format, &old, &new)).err());
    harms.max().map_or(Ok(()), Err)
}

fn objection(file: &str, harm: Harm) -> Verdict {
    match harm {
        Harm::Certain(why) => {
            Verdict::deny(format!("This change to {file} could switch denywins off: {why}.")).instead(LEAVE_IT)
        }
        Harm::Possible(why) => Verdict::ask(format!("{file} decides whether and for whom denywins runs, and {why}."))
            .instead("Make a plain edit that leaves the hooks alone, or leave the change to the user."),
    }
}

/// The text after all the changes, if the call gives it.
fn result(old: &str, changes: &[&Access], matches: usize, allowance: &Allowance) -> Result<String, Harm> {
    changes.iter().try_fold(old.to_owned(), |text, change| {
        if change.kind() == Effect::Delete {
            return Ok(String::new());
        }
        if change.manner() == Some(Manner::Metadata) {
            return Ok(text);
        }
        let after = allowance.plain(&change.after().filter(|after| !after.contains(UNKNOWN)).ok_or_else(unseen)?)?;
        match change.before().map(|before| allowance.plain(&before)).transpose()? {
            Some(before) if before.is_empty() => text.is_empty().then_some(after).ok_or_else(unseen),
            Some(before) => {
                let count = text.matches(&before).take(matches).count();
                allowance.spend(count.saturating_mul(after.len()).saturating_add(text.len()) / COPIED_PER_PARSED)?;
                (count > 0).then(|| text.replacen(&before, &after, count)).ok_or_else(unseen)
            }
            None if change.manner() == Some(Manner::Append) => Ok(text + &after),
            None => Ok(after),
        }
    })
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
    let harms = FILES.iter().filter_map(|(end, format)| {
        let inside =
            end.match_indices('/').find(|(at, _)| ends_with(folder, &end[..*at])).map(|(at, _)| &end[at + 1..]);
        if !removes {
            return inside
                .filter(|_| end.starts_with('.'))
                .map(|_| Harm::Possible("this changes the whole folder".to_owned()));
        }
        let file = format!("{folder}/{}", inside.or(holds_settings.then_some(end))?);
        allowance.read(&file).and_then(|old| old.map_or(Ok(()), |old| allowance.check(*format, &old, ""))).err()
    });
    harms.max().map_or(Verdict::Pass, |harm| objection(&change.shown(), harm))
}
