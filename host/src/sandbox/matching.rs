//! Pattern matching on a policy's behalf.

use wasmtime::component::Resource;
use wasmtime::{Error, Result, format_err};

use super::limits::CALL_COST;
use super::runtime::denywins::policy::facts as wit;
use super::state::{Context, Facts, State};
use crate::agent_pattern::AgentPattern;
use crate::paths::{PathSet, Pattern, escape};

/// Parsed patterns take host memory, which this keeps to some megabytes.
const COST_PER_PATTERN_BYTE: u64 = 500;
const MATCH_COST_PER_PATTERN: u64 = 50;

impl State {
    pub(super) fn charge_for_patterns(&mut self, patterns: &[String]) -> Result<()> {
        self.limits
            .charge(patterns.iter().map(|pattern| CALL_COST + pattern.len() as u64 * COST_PER_PATTERN_BYTE).sum())
    }

    fn with_set<T>(
        &mut self,
        set: &Resource<wit::PathSet>,
        question: impl FnOnce(&PathSet, &Facts, &Context) -> Option<T>,
    ) -> Result<T> {
        let (facts, context) = self.enter()?;
        let unknown = || format_err!("it used a handle that it was not given");
        let set = self.path_sets.get(set.rep() as usize).ok_or_else(unknown)?;
        self.limits.charge(MATCH_COST_PER_PATTERN * set.pattern_count() as u64)?;
        question(set, &facts, &context).ok_or_else(unknown)
    }
}

impl wit::HostPathSet for State {
    fn new(&mut self, patterns: Vec<String>) -> Result<Resource<wit::PathSet>> {
        let (_, context) = self.enter()?;
        for pattern in &patterns {
            // Braces multiply a pattern.
            let alternatives =
                if pattern.contains('{') { Pattern::parse(pattern).map_err(Error::msg)?.len() } else { 1 };
            (0..alternatives).try_for_each(|_| self.charge_for_patterns(std::slice::from_ref(pattern)))?;
        }
        self.path_sets.push(PathSet::new(context.anchor.clone(), &patterns).map_err(Error::msg)?);
        Ok(Resource::new_own(self.path_sets.len() as u32 - 1))
    }

    fn touched_by(&mut self, set: Resource<wit::PathSet>, access: Resource<wit::Access>) -> Result<Option<wit::Hit>> {
        self.with_set(&set, |set, facts, context| {
            let hit = set.touched_by(&facts.access(access.rep() as usize)?.target);
            Some(hit.map(|hit| wit::Hit { shown: context.anchor.show(&hit.path), certain: hit.certain }))
        })
    }

    fn holds(&mut self, set: Resource<wit::PathSet>, access: Resource<wit::Access>) -> Result<bool> {
        self.with_set(&set, |set, facts, _| Some(set.holds(&facts.access(access.rep() as usize)?.target)))
    }

    fn contains(&mut self, set: Resource<wit::PathSet>, path: String) -> Result<bool> {
        self.limits.charge(path.len() as u64 * MATCH_COST_PER_PATTERN)?;
        self.with_set(&set, |set, _, context| Some(set.contains(&context.anchor.locate(&path))))
    }

    fn drop(&mut self, _: Resource<wit::PathSet>) -> Result<()> {
        Ok(())
    }
}

impl wit::Host for State {
    fn check_path_pattern(&mut self, pattern: String) -> Result<Result<(), String>> {
        self.charge_for_patterns(std::slice::from_ref(&pattern))?;
        Ok(Pattern::parse(&pattern).map(drop))
    }

    fn check_agent_pattern(&mut self, pattern: String) -> Result<Result<(), String>> {
        self.charge_for_patterns(std::slice::from_ref(&pattern))?;
        Ok(pattern.parse::<AgentPattern>().map(drop))
    }

    fn place(&mut self, name: String) -> Result<Vec<String>> {
        self.limits.charge(100 * CALL_COST)?;
        self.answer(|_, Context { anchor, machine, .. }| {
            Some(match name.as_str() {
                "project" => vec![escape(anchor.folder.as_str())],
                "home" => anchor.disk.home.iter().map(|home| escape(home.as_str())).collect(),
                _ => machine.place(&name, anchor),
            })
        })
    }
}
