//! Compares a client's settings before and after a change.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::clients::{Client, steers_the_hook};
use crate::settings::{File, Flaw, Holds, Settings, select};

/// Why a change is stopped, as a clause.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    Possible(String),
    Certain(String),
}

/// One settings file of one client.
struct Rules<'a> {
    settings: &'a Settings,
    file: &'a File,
    events: &'a [&'a str],
}

/// What is wrong with replacing `old` by `new` in the client's file of this index. One that is not there is empty text.
pub fn of_change(client: &Client, file: usize, old: &str, new: &str) -> Option<Harm> {
    if old == new {
        return None;
    }
    let settings = client.settings();
    let rules = Rules { settings: &settings, file: &settings.files[file], events: client.events };
    let (had_ours, has_ours) = (old.contains("denywins"), new.contains("denywins"));
    match rules.file.holds {
        Holds::Trust => return Some(Harm::Possible("hooks run only in the folders that it trusts".to_owned())),
        Holds::Code if old.contains("// denywins ") => return Some(hook_lost()),
        Holds::Code if new.is_empty() => return None,
        Holds::Code => return Some(Harm::Possible("a plugin can change a call after it has been judged".to_owned())),
        Holds::Hooks if !had_ours && !has_ours => return None,
        _ => {}
    }
    match (rules.load(old), rules.load(new)) {
        (Ok(old), Ok(new)) => rules.compare(&old, &new),
        (Ok(old), Err(flaw)) => {
            let parsed = settings.parse(rules.file, new).ok().filter(|_| !rules.guards(&old));
            match parsed {
                Some(new) => rules.compare(&old, &new),
                None if had_ours && !has_ours => Some(hook_lost()),
                None => Some(Harm::Certain(format!("the client would discard the file, because {}", flaw.problem()))),
            }
        }
        _ if had_ours && !has_ours => Some(hook_lost()),
        // The client ignored the broken file, so repairing it brings all of its settings into force.
        (Err(_), Ok(new)) => rules.compare(&Value::Null, &new),
        (Err(_), Err(_)) => None,
    }
}

fn hook_lost() -> Harm {
    Harm::Certain("it removes or alters the denywins hook".to_owned())
}

impl Rules<'_> {
    fn load(&self, text: &str) -> Result<Value, Flaw> {
        self.settings.load(self.file, text, self.events)
    }

    /// Whether a guard would be lost if the client discarded the file.
    fn guards(&self, value: &Value) -> bool {
        !self.registrations(value).is_empty()
            || self.settings.kept.iter().any(|(key, kept)| value[key] == *kept)
            || self.settings.fixed.iter().any(|path| !select(value, path).is_empty())
    }

    fn compare(&self, old: &Value, new: &Value) -> Option<Harm> {
        let (registered, left) = (self.registrations(old), self.registrations(new));
        if !registered.is_subset(&left) {
            return Some(hook_lost());
        }
        let required = self.settings.required.iter().filter(|_| !registered.is_empty());
        if let Some(key) = self.loosened(old, new, required) {
            return Some(Harm::Certain(format!("it changes `{key}`")));
        }
        let mut variables = new["env"].as_object().into_iter().flatten();
        if let Some((name, _)) = variables.find(|(name, value)| steers_the_hook(name) && old["env"][name] != **value) {
            return Some(Harm::Certain(format!("`env.{name}` steers the hook itself")));
        }
        let doubted: BTreeMap<_, _> = self.settings.doubts(old, self.events).into_iter().collect();
        let mut doubts = self.settings.doubts(new, self.events).into_iter().filter(|_| !registered.is_empty());
        let why = if let Some((key, _)) = doubts.find(|(key, value)| doubted.get(key) != Some(value)) {
            format!("the client discards the file if `{key}` is not valid")
        } else if let Some(key) = self.settings.identity_keys.iter().find(|key| old[*key] != new[*key]) {
            format!("`{key}` changes who the main agent appears to be")
        } else {
            (left.len() > registered.len()).then(|| "the change adds a hook that runs denywins".to_owned())?
        };
        Some(Harm::Possible(why))
    }

    /// The first key whose change could switch hooks off. `required` must stay too.
    fn loosened<'s>(
        &'s self,
        old: &Value,
        new: &Value,
        required: impl Iterator<Item = (&'s String, &'s Value)>,
    ) -> Option<String> {
        let changed = |path: &str| {
            let [before, after] = [old, new].map(|value| BTreeMap::from_iter(select(value, path)));
            before.keys().chain(after.keys()).find(|key| before.get(*key) != after.get(*key)).cloned()
        };
        let switches = self.settings.switches.iter();
        let switched = switches.filter(|switch| select(new, &switch.key).iter().any(|(_, value)| **value != switch.on));
        let kept = self.settings.kept.iter().chain(required).filter(|(key, kept)| old[*key] == **kept);
        let mut watched =
            switched.map(|switch| &switch.key).chain(&self.settings.fixed).chain(kept.map(|(key, _)| key));
        watched.find_map(|path| changed(path))
    }

    /// Each handler that runs denywins, with all that decides when it runs.
    fn registrations(&self, settings: &Value) -> BTreeSet<String> {
        let ours = Settings::handlers(&settings["hooks"]).filter(|found| found.may_be_ours());
        ours.map(|found| {
            let position = self.settings.trusts_by_position.then_some(found.position);
            format!("{} {} {position:?} {}", found.event, found.item["matcher"], found.handler)
        })
        .collect()
    }
}
