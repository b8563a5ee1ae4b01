//! Matches command patterns on a policy's behalf. Nothing interrupts the host's code, so each job is
//! weighed before it starts.

use wasmtime::component::Resource;
use wasmtime::{Error, Result};

use super::runtime::denywins::policy::facts as wit;
use super::state::{State, unknown_handle};
use crate::effects::{Command, Effects};
use crate::syntax::command_pattern::{CommandPattern, CommandSet, Match};

const COST_PER_PATTERN: u64 = 20;
const BYTES_PER_PATTERN: usize = 200;
const BYTES_PER_PATTERN_BYTE: usize = 64;

impl State {
    fn with_command<T>(
        &mut self,
        set: &Resource<wit::CommandSet>,
        command: &Resource<wit::Command>,
        question: impl FnOnce(&CommandSet, &Command, &Effects) -> T,
    ) -> Result<T> {
        let (facts, _) = self.enter()?;
        let set = self.command_sets.get(set.rep() as usize).ok_or_else(unknown_handle)?;
        let command = facts.effects.commands.get(command.rep() as usize).ok_or_else(unknown_handle)?;
        let mut steps = 0;
        for command in std::iter::once(command).chain(wrappers(command, &facts.effects)) {
            self.limits.charge(COST_PER_PATTERN * set.0.len() as u64)?;
            // A match may compare each byte of a pattern with each of the arguments'.
            let concerned =
                set.0.iter().filter(|pattern| CommandPattern::may_concern(&pattern.typed, command.candidate()));
            let weights: u64 = concerned.map(CommandPattern::weight).sum();
            if weights > 0 {
                steps += weights * command.arguments.iter().map(|word| 1 + word.len() as u64).sum::<u64>();
            }
        }
        self.limits.allow_match(steps)?;
        Ok(question(set, command, &facts.effects))
    }
}

/// The commands that do nothing but start this one, the nearest first.
fn wrappers<'e>(command: &'e Command, effects: &'e Effects) -> impl Iterator<Item = &'e Command> {
    let parent = |command: &&'e Command| effects.commands.get(command.parent?).filter(|parent| parent.is_wrapper);
    std::iter::successors(parent(&command), parent)
}

impl wit::HostCommandSet for State {
    fn new(&mut self, patterns: Vec<String>) -> Result<Resource<wit::CommandSet>> {
        self.charge_for_patterns(&patterns)?;
        let bytes = patterns.iter().map(|pattern| BYTES_PER_PATTERN + BYTES_PER_PATTERN_BYTE * pattern.len());
        self.limits.allocate(BYTES_PER_PATTERN + bytes.sum::<usize>())?;
        let parsed: Result<_, String> = patterns.iter().map(|pattern| CommandPattern::parse(pattern)).collect();
        self.command_sets.push(CommandSet(parsed.map_err(Error::msg)?));
        Ok(Resource::new_own(self.command_sets.len() as u32 - 1))
    }

    fn touched_by(
        &mut self,
        set: Resource<wit::CommandSet>,
        command: Resource<wit::Command>,
    ) -> Result<Option<wit::Hit>> {
        self.with_command(&set, &command, |set, command, _| {
            let (pattern, fit) = set.catching(command.candidate())?;
            Some(wit::Hit { shown: pattern.typed.clone(), certain: fit == Match::Yes })
        })
    }

    fn holds(&mut self, set: Resource<wit::CommandSet>, command: Resource<wit::Command>) -> Result<bool> {
        self.with_command(&set, &command, |set, command, effects| {
            set.holds(command.candidate(), wrappers(command, effects).map(Command::candidate))
        })
    }

    fn excepts(&mut self, set: Resource<wit::CommandSet>, command: Resource<wit::Command>) -> Result<bool> {
        self.with_command(&set, &command, |set, command, _| set.excepts(command.candidate()))
    }

    fn allows_variable(
        &mut self,
        set: Resource<wit::CommandSet>,
        command: Resource<wit::Command>,
        name: String,
        value: String,
    ) -> Result<bool> {
        let patterns = self.command_sets.get(set.rep() as usize).map_or(&[][..], |set| &set.0);
        self.limits.allow_match(patterns.iter().map(CommandPattern::weight).sum::<u64>() * value.len() as u64)?;
        self.with_command(&set, &command, |set, command, _| {
            set.allows_variable(command.candidate(), command.is_wrapper, &name, &value)
        })
    }

    fn drop(&mut self, _: Resource<wit::CommandSet>) -> Result<()> {
        Ok(())
    }
}
