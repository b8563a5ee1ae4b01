//! Counts over many entries: what is stopped most, by which rule and for whom, and what people have let through.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::{Entry, PolicyEntry};
use crate::config::CONFIG_NAME;
use crate::config::format::Mode;
use crate::text;

/// Reasons quote paths and commands, so there may be as many as there are entries.
const MAX_CAUSES: usize = 100_000;
const MAX_CAUSE_CHARACTERS: usize = 200;
const MAX_ACTS: usize = 1000;
/// For what an entry does not say, as one of 0.1 says no user.
const UNKNOWN: &str = "unknown";
/// In place of a rule, where a fault kept all of them from being asked.
const NO_RULE: &str = "(none)";
const OTHER_CAUSES: &str = "(other causes)";

type Counts = HashMap<String, u64>;

#[derive(Default)]
pub struct Tally {
    entries: u64,
    calls: u64,
    first: Option<String>,
    last: Option<String>,
    verdicts: Counts,
    /// By agent, user, machine, repository and version, how many decisions there were and how many stopped something.
    groups: [HashMap<String, [u64; 2]>; 5],
    rules: HashMap<Rule, RuleTally>,
    causes: HashMap<(Rule, String), u64>,
    act_counts: Counts,
    acts: Vec<Act>,
}

/// The same wherever a baseline is extended. The rules of different projects are one if they have one name.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Rule {
    pub name: String,
    pub layer: Option<String>,
    pub baseline: Option<String>,
}

#[derive(Default)]
struct RuleTally {
    fates: [u64; FATES.len()],
    /// Its stops by agent, user and repository.
    stopped_for: [Counts; 3],
}

/// What a rule can make of an event. The first three stop it.
pub const FATES: [&str; 8] = ["denied", "asked", "failed", "warned", "restrained", "allowed", "excepted", "paused"];
const STOPPING_FATES: usize = 3;

/// What a person did.
#[derive(Serialize)]
pub struct Act {
    pub time: String,
    pub event: String,
    pub user: Option<String>,
    pub machine: Option<String>,
    pub repository: Option<String>,
    pub policies: Vec<Rule>,
    pub note: String,
}

/// `docs/fleet.md` says what each member means. Every list has the most stopped first.
#[derive(Serialize)]
pub struct Summary {
    pub entries: u64,
    pub calls: u64,
    pub stopped: u64,
    pub first: Option<String>,
    pub last: Option<String>,
    pub verdicts: BTreeMap<String, u64>,
    pub policies: Vec<RuleCount>,
    pub causes: Vec<Cause>,
    pub agents: Vec<Group>,
    pub users: Vec<Group>,
    pub machines: Vec<Group>,
    pub repositories: Vec<Group>,
    pub versions: Vec<Group>,
    pub act_counts: BTreeMap<String, u64>,
    /// The newest, oldest first.
    pub acts: Vec<Act>,
}

#[derive(Serialize)]
pub struct RuleCount {
    #[serde(flatten)]
    pub rule: Rule,
    pub stopped: u64,
    /// By each of [`FATES`].
    #[serde(flatten)]
    pub fates: BTreeMap<&'static str, u64>,
    pub agents: Vec<Count>,
    pub users: Vec<Count>,
    pub repositories: Vec<Count>,
}

#[derive(Serialize)]
pub struct Count {
    pub name: String,
    pub stopped: u64,
}

#[derive(Serialize)]
pub struct Group {
    pub name: String,
    pub decisions: u64,
    pub stopped: u64,
}

#[derive(Serialize)]
pub struct Cause {
    pub policy: String,
    pub baseline: Option<String>,
    pub cause: String,
    pub stopped: u64,
}

impl Rule {
    fn of(policy: &PolicyEntry) -> Self {
        Self { name: policy.name.clone(), layer: policy.layer.clone(), baseline: policy.baseline.clone() }
    }
}

fn fate_of(policy: &PolicyEntry, entry: &Entry) -> Option<usize> {
    let fate = match policy.verdict.as_str() {
        _ if policy.allowed => "allowed",
        // One that cannot load has no digest, and denies in any mode.
        "error" if entry.is_stop() && (policy.mode != Mode::Observe || policy.digest.is_none()) => "failed",
        "deny" | "ask" if !policy.mode.stops() => "warned",
        "deny" if policy.mode == Mode::Enforce || !entry.is_call() => "denied",
        "deny" | "ask" => "asked",
        "paused" if entry.is_call() => "paused",
        "excepted" if entry.is_call() => "excepted",
        _ if policy.restraint.is_some() && policy.reason.is_some() => "restrained",
        _ if policy.excepted => "excepted",
        _ => return None,
    };
    FATES.iter().position(|known| *known == fate)
}

/// A fault starts with a place in a config, whose path differs from machine to machine.
fn cause_of(policy: &PolicyEntry) -> String {
    let line = policy.reason.as_deref().and_then(|reason| reason.lines().next()).unwrap_or_default();
    let placed = line.split_once(": ").filter(|(place, _)| policy.verdict == "error" && place.contains(CONFIG_NAME));
    text::line(placed.map_or(line, |(_, cause)| cause), MAX_CAUSE_CHARACTERS)
}

/// Most keys are there already, and are then not copied.
fn slot<T: Default>(map: &mut HashMap<String, T>, key: &str, change: impl FnOnce(&mut T)) {
    match map.get_mut(key) {
        Some(value) => change(value),
        None => change(map.entry(key.to_owned()).or_default()),
    }
}

impl Tally {
    pub fn add(&mut self, entry: Entry) {
        self.entries += 1;
        self.extend_times(&entry.time);
        if entry.note.is_some() {
            return self.add_act(entry);
        }
        self.calls += u64::from(entry.is_call());
        slot(&mut self.verdicts, &entry.verdict, |count| *count += 1);
        let agent = entry.agent.as_ref().map(|agent| agent.caller());
        let keys = [&agent, &entry.user, &entry.machine, &entry.repository, &entry.denywins];
        let keys @ [agent, user, _, repository, _] = keys.map(|key| key.as_deref().unwrap_or(UNKNOWN));
        for (group, key) in self.groups.iter_mut().zip(keys) {
            slot(group, key, |[decisions, stopped]| {
                (*decisions, *stopped) = (*decisions + 1, *stopped + u64::from(entry.is_stop()))
            });
        }
        let fault = entry.error.as_ref().map(|error| PolicyEntry {
            name: NO_RULE.to_owned(),
            verdict: "error".to_owned(),
            reason: Some(error.clone()),
            ..PolicyEntry::default()
        });
        // A rule judges a rewritten call twice, and two layers may have the same rule. It counts once.
        let mut counted = Vec::new();
        for policy in entry.involved().into_iter().chain(fault) {
            let Some(found) = fate_of(&policy, &entry).map(|fate| (Rule::of(&policy), fate)) else { continue };
            if counted.contains(&found) {
                continue;
            }
            let (rule, fate) = &found;
            let tally = self.rules.entry(rule.clone()).or_default();
            tally.fates[*fate] += 1;
            if *fate < STOPPING_FATES {
                for (counts, key) in tally.stopped_for.iter_mut().zip([agent, user, repository]) {
                    slot(counts, key, |count| *count += 1);
                }
                self.add_cause((rule.clone(), cause_of(&policy)), 1);
            }
            counted.push(found);
        }
    }

    fn extend_times(&mut self, time: &str) {
        if self.first.as_deref().is_none_or(|first| time < first) {
            self.first = Some(time.to_owned());
        }
        if self.last.as_deref().is_none_or(|last| time > last) {
            self.last = Some(time.to_owned());
        }
    }

    fn add_cause(&mut self, (rule, cause): (Rule, String), count: u64) {
        let mut key = (rule, cause);
        if self.causes.len() >= MAX_CAUSES && !self.causes.contains_key(&key) {
            key.1 = OTHER_CAUSES.to_owned();
        }
        *self.causes.entry(key).or_default() += count;
    }

    fn add_act(&mut self, entry: Entry) {
        let policies = entry.policies().iter().map(Rule::of).collect();
        let Entry { time, event, user, machine, repository, note, .. } = entry;
        let (event, note) = (event.unwrap_or_default(), note.unwrap_or_default());
        slot(&mut self.act_counts, &event, |count| *count += 1);
        self.acts.push(Act { time, event, user, machine, repository, policies, note });
        if self.acts.len() >= 2 * MAX_ACTS {
            self.keep_newest_acts();
        }
    }

    fn keep_newest_acts(&mut self) {
        self.acts.sort_by(|a, b| a.time.cmp(&b.time));
        self.acts.drain(..self.acts.len().saturating_sub(MAX_ACTS));
    }

    pub fn merged(mut self, other: Self) -> Self {
        let add = |own: &mut Counts, other: Counts| {
            other.into_iter().for_each(|(key, count)| *own.entry(key).or_default() += count)
        };
        (self.entries, self.calls) = (self.entries + other.entries, self.calls + other.calls);
        other.first.iter().chain(&other.last).for_each(|time| self.extend_times(time));
        add(&mut self.verdicts, other.verdicts);
        add(&mut self.act_counts, other.act_counts);
        for (own, other) in self.groups.iter_mut().zip(other.groups) {
            for (key, counts) in other {
                own.entry(key).or_default().iter_mut().zip(counts).for_each(|(own, count)| *own += count);
            }
        }
        for (rule, RuleTally { fates, stopped_for }) in other.rules {
            let own = self.rules.entry(rule).or_default();
            own.fates.iter_mut().zip(fates).for_each(|(own, count)| *own += count);
            own.stopped_for.iter_mut().zip(stopped_for).for_each(|(own, other)| add(own, other));
        }
        other.causes.into_iter().for_each(|(key, count)| *self.causes.entry(key).or_default() += count);
        self.acts.extend(other.acts);
        self
    }

    pub fn summary(mut self) -> Summary {
        self.keep_newest_acts();
        let [agents, users, machines, repositories, versions] = self.groups.map(|group| {
            let ranked = ranked(group, |[decisions, stopped]| (*stopped, *decisions));
            ranked.map(|(name, [decisions, stopped])| Group { name, decisions, stopped }).collect()
        });
        let stops = |tally: &RuleTally| tally.fates[..STOPPING_FATES].iter().sum::<u64>();
        let policies = ranked(self.rules, |tally| (stops(tally), tally.fates)).map(|(rule, tally)| {
            let (stopped, fates) = (stops(&tally), FATES.into_iter().zip(tally.fates).collect());
            let [agents, users, repositories] = tally
                .stopped_for
                .map(|counts| ranked(counts, |count| *count).map(|(name, stopped)| Count { name, stopped }).collect());
            RuleCount { rule, stopped, fates, agents, users, repositories }
        });
        let cause = |((rule, cause), stopped): ((Rule, String), u64)| Cause {
            policy: rule.name,
            baseline: rule.baseline,
            cause,
            stopped,
        };
        Summary {
            entries: self.entries,
            calls: self.calls,
            stopped: ["ask", "deny"].iter().filter_map(|verdict| self.verdicts.get(*verdict)).sum(),
            first: self.first,
            last: self.last,
            verdicts: self.verdicts.into_iter().collect(),
            policies: policies.collect(),
            causes: ranked(self.causes, |count| *count).map(cause).collect(),
            agents,
            users,
            machines,
            repositories,
            versions,
            act_counts: self.act_counts.into_iter().collect(),
            acts: self.acts,
        }
    }
}

/// The heaviest first, and those of one weight in the order of their keys.
fn ranked<K: Ord, V, W: Ord>(map: HashMap<K, V>, weight: impl Fn(&V) -> W) -> impl Iterator<Item = (K, V)> {
    let mut items = Vec::from_iter(map);
    items.sort_by(|(a, of_a), (b, of_b)| (Reverse(weight(of_a)), a).cmp(&(Reverse(weight(of_b)), b)));
    items.into_iter()
}
