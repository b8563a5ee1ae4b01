//! What a policy's exceptions and branches take out of the facts that it sees.

use super::{Context, Facts, OnBranches};
use crate::config::Exception;
use crate::effects::{Access, AccessKind, Command, CommandId, Doubt, Effects, Unresolved};
use crate::paths::{AbsPath, Anchor, PathSet, Pattern};
use crate::syntax::command_pattern::{CommandPattern, CommandSet};

/// The exceptions of one policy, and which of a call's facts they cover.
#[derive(Default)]
pub(super) struct Excepted {
    /// One set for each exception that has paths.
    pub paths: Vec<PathSet>,
    /// Those paths, to be left out when a tree is searched.
    pub exclusions: Vec<Pattern>,
    /// The same as text, each with its `!`.
    pub typed_exclusions: Vec<String>,
    pub hides_a_secret: bool,
    commands: Vec<bool>,
    accesses: Vec<bool>,
    unresolved: Vec<bool>,
}

impl Excepted {
    pub fn of(facts: &Facts, context: &Context) -> Self {
        let effects = &facts.effects;
        let excepted = Self::new(context, effects);
        let Some(on) = OnBranches::of(facts, context) else { return excepted };
        let is_off = |unresolved: &Unresolved| match unresolved.access() {
            Some(access) => !on.has_access(access),
            None => unresolved.command.is_some_and(|id| !on.has_command(id)),
        };
        let commands = (0..effects.commands.len()).map(|id| excepted.hides_command(id) || !on.has_command(id));
        let accesses =
            effects.accesses.iter().enumerate().map(|(at, one)| excepted.hides_access(at) || !on.has_access(one));
        let unresolved =
            effects.unresolved.iter().enumerate().map(|(at, one)| excepted.hides_unresolved(at) || is_off(one));
        Self {
            commands: commands.collect(),
            accesses: accesses.collect(),
            unresolved: unresolved.collect(),
            ..excepted
        }
    }

    fn new(Context { exceptions, anchor, machine, .. }: &Context, effects: &Effects) -> Self {
        let exceptions = Vec::from_iter(exceptions.iter().filter(|one| one.remotes.is_empty() || !machine.is_proof()));
        if exceptions.is_empty() {
            return Self::default();
        }
        let mut excepted = Self { commands: commands(&exceptions, effects, machine.project()), ..Self::default() };
        for exception in exceptions.iter().filter(|exception| !exception.paths.is_empty()) {
            // An agent could point an excepted name at another file, so a pattern that names a symlink frees nothing.
            let is_direct = |pattern: &Pattern| {
                let folder = anchor.locate(&pattern.literal);
                pattern.excludes || anchor.disk.real(&folder) == anchor.without_own_links(&folder)
            };
            let patterns = exception.paths.iter().flat_map(|typed| Pattern::parse(typed).unwrap_or_default());
            let patterns: Vec<_> = patterns.filter(is_direct).collect();
            if patterns.iter().all(|pattern| !pattern.excludes) {
                excepted.exclusions.extend(patterns.iter().cloned().map(Pattern::excluding));
                let is_whole = |typed: &&String| Pattern::parse(typed).is_ok_and(|all| all.iter().all(is_direct));
                let typed = exception.paths.iter().filter(is_whole);
                excepted.typed_exclusions.extend(typed.map(|typed| format!("!{}", typed.trim())));
            }
            excepted.paths.push(PathSet::of_parsed(anchor.clone(), patterns));
        }
        let covers = |access: &Access| {
            let command = access.command.filter(|id| excepted.hides_command(*id)).map(|id| &effects.commands[id]);
            // The same words mean other files elsewhere, and a redirect is a deed of its own.
            let is_its_own = |command: &Command| {
                anchor.relative(&command.works_in).is_some() && (!access.is_redirect || command.script.is_some())
            };
            command.is_some_and(is_its_own) || excepted.paths.iter().any(|set| set.holds(&access.target))
        };
        let accesses = effects.accesses.iter().map(covers).collect();
        let unresolved = effects.unresolved.iter().map(|unresolved| match &unresolved.doubt {
            Doubt::Access(access) => covers(access),
            Doubt::Unread => false,
            Doubt::Command | Doubt::Query => unresolved.command.is_some_and(|id| excepted.hides_command(id)),
        });
        let unresolved = unresolved.collect();
        Self { accesses, unresolved, ..excepted }
    }

    pub fn hides_command(&self, id: CommandId) -> bool {
        self.commands.get(id) == Some(&true)
    }

    pub fn hides_access(&self, index: usize) -> bool {
        self.accesses.get(index) == Some(&true)
    }

    pub fn hides_unresolved(&self, index: usize) -> bool {
        self.unresolved.get(index) == Some(&true)
    }

    pub fn hides_anything(&self) -> bool {
        self.hides_a_secret
            || self.commands.iter().chain(&self.accesses).chain(&self.unresolved).any(|is_hidden| *is_hidden)
    }
}

impl Context {
    /// Whether an exception frees this repository of the whole policy.
    pub fn is_waived(&self) -> bool {
        self.exceptions.iter().any(Exception::frees_whole_policy)
    }

    /// That covers no call that runs a command outside the repository, or changes a file of another.
    pub fn is_waived_for(&self, Facts { effects, .. }: &Facts) -> bool {
        let project = self.machine.project();
        let is_in_another = |access: &Access| {
            let known = access.target.real.ancestors().find(AbsPath::is_known);
            access.kind != AccessKind::Read && known.is_some_and(|path| project.owns(&path) == Some(false))
        };
        self.is_waived()
            && effects.commands.iter().all(|command| command.remote.is_some() || works_in(project, command))
            && !effects.possible_accesses().any(is_in_another)
    }
}

fn works_in(project: &Anchor, command: &Command) -> bool {
    project.owns(&command.checkout_folder()) == Some(true)
}

/// For each command, whether it is excepted. A command comes after the one that starts it.
fn commands(exceptions: &[&Exception], effects: &Effects, project: &Anchor) -> Vec<bool> {
    let set_of = |exception: &Exception| {
        CommandSet(exception.commands.iter().flat_map(|typed| CommandPattern::parse(typed)).collect())
    };
    let sets: Vec<_> = exceptions.iter().map(|exception| (exception, set_of(exception))).collect();
    // One in a container counts by where the container is started.
    let is_in_repository = |command: &Command| {
        let mut outward = std::iter::successors(Some(command), |inner| effects.commands.get(inner.parent?));
        outward.find(|command| command.remote.is_none()).is_some_and(|local| works_in(project, local))
    };
    let is_named = |command: &Command| {
        let climbs = || command.arguments.iter().any(|word| word.split(['/', '\\']).any(|name| name == ".."));
        // The same words are another deed on another machine, so there the pattern must start with the way to it.
        command.remote.as_deref().is_none_or(|remote| remote == "docker")
            && !command.is_function
            && sets.iter().any(|(exception, set)| {
                let fits = if exception.is_exact {
                    set.is_exactly(command.candidate())
                } else {
                    set.excepts(command.candidate())
                };
                // `build/*` must not stand for `build/../src`.
                fits && !(climbs() && exception.commands.iter().any(|typed| typed.contains('*')))
                    && (exception.remotes.is_empty() || is_in_repository(command))
            })
    };
    let mut started = vec![0_usize; effects.commands.len()];
    effects.commands.iter().filter_map(|command| command.parent).for_each(|parent| started[parent] += 1);
    // Further words can give a wrapper further commands, as in `ssh host EXCEPTED ';' OTHER`.
    let wraps_no_more = |id: CommandId| {
        started[id] == 1 || sets.iter().any(|(_, set)| set.is_exactly(effects.commands[id].candidate()))
    };
    let mut hidden: Vec<bool> = Vec::with_capacity(effects.commands.len());
    for command in &effects.commands {
        // What a script or a wrapper runs is its own doing, while `find -exec` can be given any further command.
        let is_run_by =
            |id: CommandId| command.script.is_some() || effects.commands[id].is_wrapper && wraps_no_more(id);
        hidden
            .push(command.parent.is_some_and(|id| hidden.get(id) == Some(&true) && is_run_by(id)) || is_named(command));
    }
    hidden
}
