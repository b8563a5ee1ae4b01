//! The `facts` interface. A handle is an index into the effects, so dropping one frees nothing.

use wasmtime::Result;
use wasmtime::component::Resource;

use super::exceptions::Excepted;
use super::limits::CALL_COST;
use super::runtime::denywins::policy::facts as wit;
use super::state::{Context, Facts, State, unknown_handle};
use crate::effects::{Access, Choice, Command, Effects, Query, Unresolved};
use crate::event::{Agent, Event, EventBody};
use crate::paths::{Pattern, escape};
use crate::secrets;
use crate::syntax::agent_pattern::AgentPattern;
use crate::syntax::command_pattern::CommandPattern;

fn handle<T: 'static>(index: usize) -> Resource<T> {
    Resource::new_own(index as u32)
}

impl State {
    /// The handles of the items that the policy's exceptions leave to it.
    fn unexcepted<T: 'static>(
        &mut self,
        list: impl FnOnce(&Facts, &Excepted) -> Option<Vec<usize>>,
    ) -> Result<Vec<Resource<T>>> {
        let (facts, _) = self.enter()?;
        let indexes = list(&facts, &self.excepted);
        self.answer(|_, _| Some(indexes?.into_iter().map(handle).collect()))
    }
}

fn all_but<Item>(items: &[Item], is_hidden: impl Fn(usize) -> bool) -> Option<Vec<usize>> {
    Some((0..items.len()).filter(|index| !is_hidden(*index)).collect())
}

impl Facts {
    fn event(&self, _: usize) -> Option<&Event> {
        Some(&self.event)
    }

    fn agent(&self, _: usize) -> Option<&Agent> {
        Some(&self.event.agent)
    }

    fn command(&self, index: usize) -> Option<&Command> {
        self.effects.commands.get(index)
    }

    fn query(&self, index: usize) -> Option<&Query> {
        self.effects.queries.get(index)
    }

    fn unresolved(&self, index: usize) -> Option<&Unresolved> {
        self.effects.unresolved.get(index)
    }

    /// The accesses of unresolved effects are numbered after the resolved ones.
    pub(super) fn access(&self, index: usize) -> Option<&Access> {
        let resolved = &self.effects.accesses;
        resolved.get(index).or_else(|| self.unresolved(index - resolved.len())?.access())
    }

    /// It has the number of its access.
    fn choice(&self, index: usize) -> Option<&Choice> {
        self.access(index)?.choice.as_deref()
    }
}

/// Accessors of one resource. Each body sees the item, all the facts and the policy's context.
macro_rules! accessors {
    ($resource:ident, |$item:ident, $facts:ident, $context:ident| { $($name:ident -> $ty:ty = $body:expr;)* }) => {
        $(fn $name(&mut self, this: Resource<wit::$resource>) -> Result<$ty> {
            self.answer(|$facts, $context| {
                let $item = $facts.$item(this.rep() as usize)?;
                _ = $item;
                Some($body)
            })
        })*

        fn drop(&mut self, _: Resource<wit::$resource>) -> Result<()> {
            Ok(())
        }
    };
}

impl wit::HostEvent for State {
    accessors!(Event, |event, facts, _context| {
        kind -> String = event.body.name().to_owned();
        client -> String = event.client.to_owned();
        agent -> Resource<wit::Agent> = handle(0);
        tool -> String = event.call().map(|call| call.tool.clone()).unwrap_or_default();
        input -> String = event.call().and_then(|call| serde_json::to_string(&call.input).ok()).unwrap_or_else(|| "{}".into());
        command_line -> Option<String> = event.call().and_then(|call| call.command_line()).map(str::to_owned);
        delegate -> Option<String> = event.call().and_then(|call| call.delegate()).map(str::to_owned);
        prompt -> Option<String> = if let EventBody::Prompt(text) = &event.body { Some(text.clone()) } else { None };
        output -> Option<String> = if let EventBody::AfterTool { output, .. } = &event.body { Some(output.clone()) } else { None };
        has_failed -> bool = matches!(event.body, EventBody::AfterTool { has_failed: true, .. });
    });

    fn commands(&mut self, _: Resource<wit::Event>) -> Result<Vec<Resource<wit::Command>>> {
        self.unexcepted(|Facts { effects, .. }, excepted| all_but(&effects.commands, |id| excepted.hides_command(id)))
    }

    fn accesses(&mut self, _: Resource<wit::Event>) -> Result<Vec<Resource<wit::Access>>> {
        self.unexcepted(|Facts { effects, .. }, excepted| all_but(&effects.accesses, |at| excepted.hides_access(at)))
    }

    fn queries(&mut self, _: Resource<wit::Event>) -> Result<Vec<Resource<wit::Query>>> {
        self.unexcepted(|Facts { effects: Effects { queries, .. }, .. }, excepted| {
            all_but(queries, |at| queries[at].command.is_some_and(|id| excepted.hides_command(id)))
        })
    }

    fn connections(&mut self, _: Resource<wit::Event>) -> Result<Vec<Resource<wit::Connection>>> {
        let (_, context) = self.enter()?;
        self.unexcepted(|facts, excepted| {
            let all = facts.connections(&context.anchor.disk);
            all_but(all, |at| all[at].command.is_some_and(|id| excepted.hides_command(id)))
        })
    }

    fn unresolved(&mut self, _: Resource<wit::Event>) -> Result<Vec<Resource<wit::Unresolved>>> {
        self.unexcepted(|Facts { effects, .. }, excepted| {
            all_but(&effects.unresolved, |at| excepted.hides_unresolved(at))
        })
    }

    fn unseen(&mut self, _: Resource<wit::Event>) -> Result<Vec<Resource<wit::Command>>> {
        let (_, context) = self.enter()?;
        self.unexcepted(|facts, excepted| {
            Some(facts.unseen(&context.anchor.disk).iter().copied().filter(|id| !excepted.hides_command(*id)).collect())
        })
    }

    fn repository(&mut self, _: Resource<wit::Event>) -> Result<Option<Resource<wit::Repository>>> {
        let (facts, _) = self.enter()?;
        self.repository_at(&facts.folder, 0)
    }

    fn exposures(
        &mut self,
        _: Resource<wit::Event>,
        closed: Resource<wit::PathSet>,
        open: Resource<wit::PathSet>,
    ) -> Result<Vec<Resource<wit::Exposure>>> {
        self.exposures_of(&closed, &open)
    }

    fn argument(&mut self, _: Resource<wit::Event>, name: String) -> Result<Option<String>> {
        self.limits.charge(name.len() as u64)?;
        self.answer(|facts, _| Some(facts.event.call().and_then(|call| call.argument(&name)).map(str::to_owned)))
    }
}

impl wit::HostAgent for State {
    accessors!(Agent, |agent, facts, _context| {
        role -> String = agent.role.name().to_owned();
        name -> Option<String> = agent.name.clone();
        id -> Option<String> = agent.id.clone();
    });

    fn matches(&mut self, _: Resource<wit::Agent>, patterns: Vec<String>) -> Result<bool> {
        self.charge_for_patterns(&patterns)?;
        let patterns: Vec<AgentPattern> = patterns
            .iter()
            .map(|pattern| pattern.parse())
            .collect::<Result<_, String>>()
            .map_err(wasmtime::Error::msg)?;
        self.answer(|facts, _| Some(patterns.iter().any(|pattern| facts.event.agent.fits(pattern))))
    }
}

impl wit::HostCommand for State {
    accessors!(Command, |command, facts, _context| {
        program -> String = command.program.clone();
        invoked_as -> String = command.invoked_as.clone();
        arguments -> Vec<String> = command.arguments.clone();
        global_options -> Vec<String> = command.arguments.iter().take(command.global_options).cloned().collect();
        environment -> Vec<(String, String)> = command.environment.to_vec();
        directory -> String = command.directory.as_str().to_owned();
        stdin -> Option<String> = command.stdin.as_deref().map(str::to_owned);
        parent -> Option<Resource<wit::Command>> = command.parent.map(handle);
        is_wrapper -> bool = command.is_wrapper;
        remote -> Option<String> = command.remote.clone();
        script -> Option<String> = command.script.as_ref().map(|path| path.as_str().to_owned());
        spans -> Vec<(u32, u32)> = command.spans.iter().map(|span| (span.start as u32, span.end as u32)).collect();
        shown -> String = command.shown();
        subcommand -> Option<String> = command.subcommand().map(str::to_owned);
        options -> Vec<(String, Option<String>)> = command.line().options.iter().map(|option| (option.name.clone(), option.value.clone())).collect();
        operands -> Vec<String> = command.line().operands.iter().map(|index| command.arguments[*index].clone()).collect();
        works_in -> String = command.works_in.as_str().to_owned();
    });

    fn position(&mut self, this: Resource<wit::Command>) -> Result<u32> {
        self.answer(|facts, _| facts.command(this.rep() as usize).map(|_| this.rep()))
    }

    fn fed_by(&mut self, this: Resource<wit::Command>) -> Result<Vec<Resource<wit::Command>>> {
        self.unexcepted(|facts, excepted| {
            let feeders = facts.command(this.rep() as usize)?.fed_by.iter().copied();
            Some(feeders.filter(|id| !excepted.hides_command(*id)).collect())
        })
    }

    fn loss(
        &mut self,
        this: Resource<wit::Command>,
        disposable: Resource<wit::PathSet>,
        if_ignored: Resource<wit::PathSet>,
    ) -> Result<Resource<wit::Loss>> {
        self.loss_of_command(this.rep() as usize, [&disposable, &if_ignored])
    }

    fn has_option(&mut self, this: Resource<wit::Command>, names: Vec<String>) -> Result<bool> {
        let (facts, _) = self.enter()?;
        let line = facts.command(this.rep() as usize).ok_or_else(unknown_handle)?.line();
        self.limits.charge(names.iter().map(|name| CALL_COST + (name.len() + line.options.len()) as u64).sum())?;
        Ok(names.iter().any(|name| line.has(name)))
    }

    fn repository(&mut self, this: Resource<wit::Command>) -> Result<Option<Resource<wit::Repository>>> {
        let ((facts, _), index) = (self.enter()?, this.rep() as usize);
        self.repository_at(&facts.command(index).ok_or_else(unknown_handle)?.checkout_folder(), index)
    }
}

impl wit::HostAccess for State {
    accessors!(Access, |access, facts, _context| {
        kind -> String = access.kind.name().to_owned();
        manner -> Option<String> = access.manner.map(|manner| manner.name().to_owned());
        path -> String = access.target.path.as_str().to_owned();
        real_path -> String = access.target.real.as_str().to_owned();
        shown -> String = _context.anchor.show(&access.target.path);
        is_tree -> bool = access.target.tree;
        exists -> bool = _context.anchor.disk.kind(&access.target.real).is_some();
        source -> Option<String> = access.source.as_ref().map(|path| path.as_str().to_owned());
        before -> Option<String> = access.before.as_deref().map(str::to_owned);
        after -> Option<String> = access.after.as_deref().map(str::to_owned);
        origin -> String = access.origin.clone();
        command -> Option<Resource<wit::Command>> = access.command.map(handle);
        relative_path -> Option<String> = _context.anchor.relative(&access.target.path);
        chosen_by -> String = access.chosen_by().to_owned();
        is_redirect -> bool = access.is_redirect;
        is_text_given -> bool = access.is_text_given();
        names -> Vec<String> = access.target.names.clone();
    });

    fn choice(&mut self, this: Resource<wit::Access>) -> Result<Option<Resource<wit::Choice>>> {
        let index = this.rep() as usize;
        self.answer(|facts, _| Some(facts.choice(index).map(|_| handle(index))))
    }

    fn is_ignored(&mut self, this: Resource<wit::Access>) -> Result<bool> {
        self.is_ignored_by_git(this.rep() as usize)
    }

    fn loss(
        &mut self,
        this: Resource<wit::Access>,
        disposable: Resource<wit::PathSet>,
        if_ignored: Resource<wit::PathSet>,
    ) -> Result<Resource<wit::Loss>> {
        self.loss_of_access(this.rep() as usize, [&disposable, &if_ignored])
    }

    fn added(&mut self, this: Resource<wit::Access>) -> Result<Option<Vec<wit::Passage>>> {
        self.added_by(this.rep() as usize)
    }

    fn old_text(&mut self, this: Resource<wit::Access>) -> Result<Option<String>> {
        self.old_text_of(this.rep() as usize)
    }

    fn new_text(&mut self, this: Resource<wit::Access>) -> Result<Option<String>> {
        self.new_text_of(this.rep() as usize)
    }

    fn repository(&mut self, this: Resource<wit::Access>) -> Result<Option<Resource<wit::Repository>>> {
        let (facts, _) = self.enter()?;
        let access = facts.access(this.rep() as usize).ok_or_else(unknown_handle)?;
        // A path with an unknown part still lies in the checkout of its known folders.
        let folder = access.target.real.ancestors().find(|folder| folder.is_known() && folder.parent().is_some());
        self.repository_at(folder.as_ref().unwrap_or(&access.target.real), access.command.unwrap_or_default())
    }
}

impl wit::HostChoice for State {
    accessors!(Choice, |choice, facts, _context| {
        folder -> String = choice.folder.as_str().to_owned();
        names -> Vec<String> = choice.names.clone();
        command -> Option<Resource<wit::Command>> = choice.command.map(handle);
    });
}

impl wit::HostQuery for State {
    accessors!(Query, |query, facts, _context| {
        text -> String = query.text.clone();
        dialect -> Option<String> = query.dialect.map(|dialect| dialect.name().to_owned());
        is_in_memory -> bool = query.is_in_memory;
        origin -> String = query.origin.clone();
        command -> Option<Resource<wit::Command>> = query.command.map(handle);
    });
}

impl wit::HostUnresolved for State {
    accessors!(Unresolved, |unresolved, facts, _context| {
        kind -> String = unresolved.doubt.name().to_owned();
        reason -> String = unresolved.reason.clone();
        origin -> String = unresolved.origin.clone();
        command -> Option<Resource<wit::Command>> = unresolved.command.map(handle);
    });

    fn access(&mut self, this: Resource<wit::Unresolved>) -> Result<Option<Resource<wit::Access>>> {
        self.answer(|facts, _| {
            let index = facts.effects.accesses.len() + this.rep() as usize;
            Some(facts.access(index).map(|_| handle(index)))
        })
    }
}

impl wit::Host for State {
    fn check_path_pattern(&mut self, pattern: String) -> Result<Result<(), String>> {
        self.charge_for_patterns(std::slice::from_ref(&pattern))?;
        Ok(Pattern::parse(&pattern).map(drop))
    }

    fn check_command_pattern(&mut self, pattern: String) -> Result<Result<(), String>> {
        self.charge_for_patterns(std::slice::from_ref(&pattern))?;
        Ok(CommandPattern::parse(&pattern).map(drop))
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
                "secrets" => secrets::files::patterns(),
                "saved" => machine.saved_folder().iter().map(|saved| escape(saved.as_str())).collect(),
                _ => machine.place(&name, anchor),
            })
        })
    }
}
