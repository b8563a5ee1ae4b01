//! Matches path patterns on a policy's behalf. Nothing interrupts the host's code, so each job is
//! weighed before it starts.

use std::time::Instant;

use wasmtime::component::Resource;
use wasmtime::{Error, Result};

use super::limits::{CALL_COST, Limits, bytes_to_follow};
use super::runtime::denywins::policy::facts as wit;
use super::state::{Context, State, unknown_handle};
use crate::paths::{PathSet, Pattern, Target};

const COST_PER_PATTERN_BYTE: u64 = 500;
const MATCH_COST_PER_PATTERN: u64 = 50;
const MAX_ALTERNATIVES: u64 = 256;
const BYTES_PER_PATTERN: usize = 200;
const BYTES_PER_GLOB_BYTE: usize = 32;

pub(super) struct WeighedSet {
    pub set: PathSet,
    pub typed: Vec<String>,
    /// The same without what the policy's exceptions cover, if they have paths.
    unexcepted: Option<PathSet>,
    /// The bytes of its patterns from their first wildcard on. A match may compare each with every byte of the
    /// path.
    glob_bytes: usize,
}

impl WeighedSet {
    pub fn pay_for_match(&self, path: &str, limits: &mut Limits) -> Result<()> {
        limits.charge(MATCH_COST_PER_PATTERN * self.set.pattern_count() as u64)?;
        limits.allow_match(self.glob_bytes as u64 * path.len() as u64)
    }
}

/// Each pair of braces is expanded by copying the pattern, once for every alternative.
fn cost_to_parse(pattern: &str) -> u64 {
    let (braces, commas) = (pattern.matches('{').count() as u64, pattern.matches(',').count() as u32);
    let most_alternatives = 2_u64.saturating_pow(commas).min(MAX_ALTERNATIVES);
    CALL_COST + pattern.len() as u64 * (COST_PER_PATTERN_BYTE + braces * most_alternatives)
}

impl State {
    pub(super) fn charge_for_patterns(&mut self, patterns: &[String]) -> Result<()> {
        self.limits.charge(patterns.iter().map(|pattern| cost_to_parse(pattern)).sum())
    }

    fn with_target<T>(
        &mut self,
        set: &Resource<wit::PathSet>,
        access: &Resource<wit::Access>,
        question: impl FnOnce(&WeighedSet, &Target, &Context) -> T,
    ) -> Result<T> {
        let (facts, context) = self.enter()?;
        let set = self.path_sets.get(set.rep() as usize).ok_or_else(unknown_handle)?;
        let target = &facts.access(access.rep() as usize).ok_or_else(unknown_handle)?.target;
        set.pay_for_match(target.real.as_str(), &mut self.limits)?;
        let (started, searchable) = (Instant::now(), self.searches.left());
        let answer = question(set, target, &context);
        // Searches have an allowance of their own, so that a large tree or a slow disk fails no policy.
        if self.searches.left() < searchable {
            self.limits.excuse(started.elapsed());
        }
        Ok(answer)
    }
}

impl wit::HostPathSet for State {
    fn new(&mut self, patterns: Vec<String>) -> Result<Resource<wit::PathSet>> {
        let (_, context) = self.enter()?;
        let (mut parsed, mut glob_bytes) = (Vec::new(), 0);
        for pattern in &patterns {
            self.limits.charge(cost_to_parse(pattern))?;
            let expanded = Pattern::parse(pattern).map_err(Error::msg)?;
            let alternatives = expanded.len();
            parsed.extend(expanded);
            let glob = pattern.find(['*', '?', '[']).map_or(0, |start| pattern.len() - start);
            glob_bytes += alternatives * glob;
            let kept = BYTES_PER_PATTERN + bytes_to_follow(pattern) + glob * BYTES_PER_GLOB_BYTE;
            self.limits.allocate(alternatives * kept)?;
            self.limits
                .charge((alternatives as u64 - 1) * (CALL_COST + pattern.len() as u64 * COST_PER_PATTERN_BYTE))?;
        }
        let set_of = |patterns| PathSet::of_parsed(context.anchor.clone(), patterns).sharing(&self.searches);
        let exclusions = Some(&self.excepted.exclusions).filter(|exclusions| !exclusions.is_empty());
        let unexcepted = exclusions.map(|exclusions| set_of([parsed.as_slice(), exclusions].concat()));
        self.path_sets.push(WeighedSet { set: set_of(parsed), typed: patterns, unexcepted, glob_bytes });
        Ok(Resource::new_own(self.path_sets.len() as u32 - 1))
    }

    fn touched_by(&mut self, set: Resource<wit::PathSet>, access: Resource<wit::Access>) -> Result<Option<wit::Hit>> {
        self.with_target(&set, &access, |weighed, target, Context { anchor, .. }| {
            // An excepted file is hidden by itself, and must not be found again in a tree.
            let hit = weighed.unexcepted.as_ref().filter(|_| target.tree).unwrap_or(&weighed.set).touched_by(target)?;
            Some(wit::Hit { shown: anchor.show(&hit.path), certain: hit.certain })
        })
    }

    fn holds(&mut self, set: Resource<wit::PathSet>, access: Resource<wit::Access>) -> Result<bool> {
        self.with_target(&set, &access, |weighed, target, _| weighed.set.holds(target))
    }

    fn contains(&mut self, set: Resource<wit::PathSet>, path: String) -> Result<bool> {
        let (_, context) = self.enter()?;
        self.limits.charge(path.len() as u64 * MATCH_COST_PER_PATTERN)?;
        let weighed = self.path_sets.get(set.rep() as usize).ok_or_else(unknown_handle)?;
        weighed.pay_for_match(&path, &mut self.limits)?;
        Ok(weighed.set.contains(&context.anchor.locate(&path)))
    }

    fn drop(&mut self, _: Resource<wit::PathSet>) -> Result<()> {
        Ok(())
    }
}
