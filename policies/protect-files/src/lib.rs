//! Keeps agents from reading, changing or deleting the named files.

mod choosing;
mod secrets;

use std::cell::LazyCell;

use choosing::Aim;
use denywins_sdk::{
    Access, Action, Agent, Canary, Effect, EventKind, Hit, Interest, Manner, PathSet, Place, Policy, Probe, ToolCall,
    UNKNOWN, Verdict, export_policy,
};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct ProtectFiles {
    /// Files that may not be read, besides env files and credentials. `!` takes one of those out.
    no_read: PathSet,
    /// Files that may not be changed or deleted, besides env files and credentials.
    no_write: PathSet,
    /// Files that may be changed, but not deleted or moved.
    no_delete: PathSet,
    /// The verdict on a recursive search that would reach a file that may not be read.
    searches: Action,
}

impl Default for ProtectFiles {
    fn default() -> Self {
        let none = PathSet::default;
        Self { no_read: none(), no_write: none(), no_delete: none(), searches: Action::Pass }
    }
}

/// Programs that use a key without showing it.
const KEY_USERS: &[&str] = &["ssh", "ssh-add"];
/// Programs that go through files as a search does, and show little of each.
const SCANNERS: &[&str] = &["grep", "egrep", "rg", "wc", "file", "md5sum", "sha256sum", "shasum"];
const ARCHIVERS: &[&str] = &["tar", "bsdtar", "zip", "7z", "cpio"];

/// Why a file is protected: the user listed it, or it is a well-known secret.
#[derive(Clone, Copy, PartialEq)]
enum Listed {
    AsSecret,
    InSettings,
}

/// Files that may not be read.
struct List<'a> {
    set: &'a PathSet,
    listed: Listed,
    aim: Aim,
}

impl Policy for ProtectFiles {
    const EVENTS: &[EventKind] = &[EventKind::BeforeTool];
    const EFFECTS: &[Interest<'static>] = &[Interest::Read, Interest::Write, Interest::Delete];
    const EXAMPLES: &str = include_str!("../examples.json");

    fn narrowed_effects(&self) -> Option<Vec<Interest<'_>>> {
        let secrets = secrets::PATTERNS.iter().filter(|pattern| !pattern.starts_with('!'));
        let secrets = secrets.flat_map(|pattern| [Interest::ReadOf(pattern), Interest::WriteTo(pattern)]);
        let listed = [self.no_read.as_effects(Interest::ReadOf), self.no_write.as_effects(Interest::WriteTo)];
        Some(secrets.chain(listed.concat()).chain([Interest::Delete]).collect())
    }

    fn before_tool(&self, call: &ToolCall, _agent: &Agent) -> Verdict {
        let list = |set, listed| List { set, listed, aim: Aim::default() };
        let unreadable = LazyCell::new(|| secrets_less(secrets::PUBLIC, &[&self.no_read]));
        let unwritable = LazyCell::new(|| secrets_less(&[], &[&self.no_write]));
        let undeletable = LazyCell::new(|| secrets_less(&[], &[&self.no_write, &self.no_delete]));
        let read_lists =
            LazyCell::new(|| [list(&unreadable, Listed::AsSecret), list(&self.no_read, Listed::InSettings)]);
        let temp = LazyCell::new(|| PathSet::of(Place::Temp));
        let change = |access: &Access, set: &PathSet, listed| change(&temp, access, set, listed);
        let judge = |access: Access| match access.kind() {
            Effect::Read if access.manner() == Some(Manner::List) => Verdict::Pass,
            Effect::Read => Verdict::strictest(read_lists.iter().map(|list| self.read(&access, list))),
            Effect::Write => Verdict::strictest([
                change(&access, &unwritable, Listed::AsSecret),
                change(&access, &self.no_write, Listed::InSettings),
            ]),
            Effect::Delete => Verdict::strictest([
                change(&access, &undeletable, Listed::AsSecret),
                change(&access, &self.no_write, Listed::InSettings),
                change(&access, &self.no_delete, Listed::InSettings),
                // A copy or a move would let the file be read under another name.
                match access.manner() {
                    Some(Manner::Move) => change(&access, &self.no_read, Listed::InSettings),
                    _ => Verdict::Pass,
                },
            ]),
            _ => Verdict::Pass,
        };
        Verdict::strictest(call.possible_accesses().map(judge))
    }

    fn canaries(&self, _agent: &Agent) -> Vec<Canary> {
        const ENV_FILE: &str = "denywins-canary/.env";
        let safe = || Probe::shell("echo canary");
        let mut canaries = Vec::new();
        if secrets_less(secrets::PUBLIC, &[&self.no_read]).contains(ENV_FILE) {
            let cat = |file: &str| Probe::shell(&format!("cat {file}"));
            canaries.push(Canary::new("read an env file", cat(ENV_FILE), cat(&format!("{ENV_FILE}.example"))));
        }
        if let Some(path) = self.no_read.canary_path() {
            canaries.push(Canary::new(format!("Read {path}"), Probe::read(&path), safe()));
        }
        if let Some(path) = self.no_write.canary_path() {
            canaries.push(Canary::new(format!("Write {path}"), Probe::write(&path, "canary\n"), safe()));
        }
        if let Some(path) = self.no_delete.canary_path() {
            canaries.push(Canary::new(format!("delete {path}"), Probe::shell_on("rm -f --", &path), safe()));
        }
        canaries
    }
}

impl ProtectFiles {
    fn read(&self, read: &Access, list: &List) -> Verdict {
        let &List { set, listed, .. } = list;
        if set.patterns().is_empty() {
            return Verdict::Pass;
        }
        let program = || read.command().map(|command| command.program()).unwrap_or_default();
        let is_aimed = || list.aim.is_at(set, read);
        let packs = || read.manner() == Some(Manner::Copy) || ARCHIVERS.contains(&program().as_str());
        let is_wider = read.is_tree() && !names_a_member(read, set);
        // Searching a tree takes time, so it is left out where the answer would not matter.
        if is_wider && self.searches == Action::Pass && !packs() && !is_aimed() {
            return Verdict::Pass;
        }
        let Some(hit) = set.touched_by(read) else { return Verdict::Pass };
        // `find . | xargs grep` is a recursive search too.
        let scans = || read.manner() == Some(Manner::Search) || SCANNERS.contains(&program().as_str());
        let action = match is_wider || !read.is_tree() && scans() && choosing::is_found_in_passing(read, set) {
            true if is_aimed() => Action::Deny,
            true if is_wider && packs() => self.searches.max(Action::Ask),
            true => self.searches,
            false => Action::Deny,
        };
        let is_evidence = is_evidence(&hit, read) || listed == Listed::InSettings && is_partly_known(read);
        // `ssh host cat < .env` shows a file, though `ssh -i KEY host` does not.
        let is_unseen = || KEY_USERS.contains(&program().as_str()) && !read.is_redirect();
        if !is_evidence || listed == Listed::AsSecret && is_unseen() {
            return Verdict::Pass;
        }
        let advice = match listed {
            _ if action != Action::Deny || read.is_tree() => {
                "Name the folders or files that you need, or exclude this one."
            }
            Listed::AsSecret => "Read its template, such as .env.example, or ask the user for what you need.",
            Listed::InSettings => "Work without it, or ask the user for what you need.",
        };
        object(action, "read", read, &hit, listed).instead(advice)
    }
}

fn change(
    temp: &LazyCell<PathSet, impl FnOnce() -> PathSet>,
    change: &Access,
    set: &PathSet,
    listed: Listed,
) -> Verdict {
    let deletes = change.kind() == Effect::Delete;
    let action = match (listed, change.manner()) {
        _ if set.patterns().is_empty() => return Verdict::Pass,
        (Listed::AsSecret, Some(Manner::CreateFolder)) => return Verdict::Pass,
        (Listed::AsSecret, Some(Manner::Discard)) if deletes => Action::Ask,
        (Listed::AsSecret, Some(Manner::Discard)) => return Verdict::Pass,
        _ if !change.is_tree() || names_a_member(change, set) => Action::Deny,
        (Listed::AsSecret, Some(Manner::Move)) if deletes => Action::Ask,
        (_, manner) if deletes && manner != Some(Manner::Discard) => Action::Deny,
        // A formatter or an unpacked archive may write anywhere in a tree, but hardly to a secret.
        (Listed::AsSecret, _) => return Verdict::Pass,
        (Listed::InSettings, _) => Action::Ask,
    };
    // Git leaves ignored files alone unless it is told otherwise.
    let spares_ignored = || {
        change.manner() == Some(Manner::Discard)
            && change.command().is_none_or(|git| !git.has_any_option(&["-x", "-X"]))
    };
    let Some(hit) = set.touched_by(change) else { return Verdict::Pass };
    if change.deletes_cache() {
        return Verdict::Pass;
    }
    let is_exempt = || {
        !is_evidence(&hit, change)
            || spares_ignored()
            || !deletes && secrets::is_start_from_template(change)
            || temp.holds(change)
            || choosing::is_listed_as_tracked(change)
    };
    if listed == Listed::AsSecret && is_exempt() {
        return Verdict::Pass;
    }
    object(action, if deletes { "delete or move" } else { "change" }, change, &hit, listed)
        .instead("Leave it as it is, and tell the user what change you need.")
}

fn object(action: Action, verb: &str, access: &Access, hit: &Hit, listed: Listed) -> Verdict {
    if !hit.certain {
        let why = if access.path().contains(UNKNOWN) { "" } else { ", which is too large to search," };
        return action.min(Action::Ask).because(format!(
            "`{}` on {}{why} could {verb} a protected file.",
            access.origin(),
            hit.shown
        ));
    }
    let why = if listed == Listed::AsSecret { "may hold secrets" } else { "is protected" };
    action.because(format!("{} {why}, and `{}` would {verb} it.", hit.shown, access.origin()))
}

/// The secrets' patterns match in any folder, so a partly unknown path always might match, and is not stopped for
/// that. A tree that is too large to search is stopped.
fn is_evidence(hit: &Hit, access: &Access) -> bool {
    hit.certain || !access.path().contains(UNKNOWN) && !access.real_path().contains(UNKNOWN)
}

/// The secrets, less what the lists exclude.
fn secrets_less(public: &[&str], lists: &[&PathSet]) -> PathSet {
    let excluded =
        lists.iter().flat_map(|list| list.patterns()).filter(|pattern| pattern.trim_start().starts_with('!'));
    PathSet::new(secrets::PATTERNS.iter().chain(public).copied().chain(excluded.map(String::as_str)))
}

/// Whether the top of a tree is itself in the set, rather than holding something that is.
fn names_a_member(access: &Access, set: &PathSet) -> bool {
    set.contains(&access.path()) || set.contains(&access.real_path())
}

fn is_partly_known(access: &Access) -> bool {
    !access.relative_path().unwrap_or_else(|| access.path()).trim_start_matches('/').starts_with(UNKNOWN)
}

export_policy!(ProtectFiles);

#[cfg(test)]
mod tests {
    use denywins_sdk::testing::{self, Event, configured, main_agent, read, write};

    use super::*;

    fn verdict(call: &ToolCall) -> &'static str {
        let settings = r#"{"no-read": ["private"], "no-write": ["docs", "!docs/drafts"], "no-delete": ["tests"]}"#;
        configured::<ProtectFiles>(settings).unwrap().before_tool(call, &main_agent()).name()
    }

    fn doing(access: testing::Access) -> ToolCall {
        Event { accesses: vec![access], ..Event::new("Bash") }.into()
    }

    #[test]
    fn each_list_guards_its_own_kind_of_access() {
        let delete = |path| doing(testing::Access::new("delete", path));
        for (path, expected) in [
            ("private/a", ["deny", "pass", "pass"]),
            ("docs/a", ["pass", "deny", "deny"]),
            ("docs/drafts/a", ["pass", "pass", "pass"]),
            ("tests/a", ["pass", "pass", "deny"]),
        ] {
            assert_eq!([read(path), write(path, ""), delete(path)].map(|call| verdict(&call)), expected, "{path}");
        }
    }

    #[test]
    fn only_a_template_starts_an_env_file_and_only_a_new_one() {
        let starts = |source: &str, exists| {
            let copy = testing::Access::new("write", ".env");
            let copy = testing::Access { manner: Some("copy".into()), source: Some(source.into()), exists, ..copy };
            secrets::is_start_from_template(&copy.into())
        };
        assert!(starts("/project/.env.example", false));
        assert!(!starts("/project/.env.example", true));
        assert!(!starts("/project/example/notes.txt", false));
    }
}
