//! The `facts` interface. A handle is an index into the effects, so dropping one frees nothing.

use wasmtime::Result;
use wasmtime::component::Resource;

use super::runtime::denywins::policy::facts as wit;
use super::state::{Facts, State};
use crate::agent_pattern::AgentPattern;
use crate::effects::{Access, Command, Doubt, Query, Unresolved};
use crate::event::{Agent, Event};

fn handle<T: 'static>(index: usize) -> Resource<T> {
    Resource::new_own(index as u32)
}

fn handles<T: 'static, Item>(items: &[Item]) -> Vec<Resource<T>> {
    (0..items.len()).map(handle).collect()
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
        resolved.get(index).or_else(|| match &self.unresolved(index - resolved.len())?.doubt {
            Doubt::Access(access) => Some(access),
            _ => None,
        })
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
        kind -> String = event.kind.name().to_owned();
        client -> String = event.client.to_owned();
        agent -> Resource<wit::Agent> = handle(0);
        tool -> String = event.call().map(|call| call.tool.clone()).unwrap_or_default();
        input -> String = event.call().and_then(|call| serde_json::to_string(&call.input).ok()).unwrap_or_else(|| "{}".into());
        command_line -> Option<String> = event.call().and_then(|call| call.command_line()).map(str::to_owned);
        delegate -> Option<String> = event.call().and_then(|call| call.delegate()).map(str::to_owned);
        commands -> Vec<Resource<wit::Command>> = handles(&facts.effects.commands);
        accesses -> Vec<Resource<wit::Access>> = handles(&facts.effects.accesses);
        queries -> Vec<Resource<wit::Query>> = handles(&facts.effects.queries);
        unresolved -> Vec<Resource<wit::Unresolved>> = handles(&facts.effects.unresolved);
    });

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
        self.answer(|facts, _| Some(patterns.iter().any(|pattern| pattern.matches(&facts.event.agent))))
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
        fed_by -> Vec<Resource<wit::Command>> = command.fed_by.iter().copied().map(handle).collect();
        parent -> Option<Resource<wit::Command>> = command.parent.map(handle);
        is_wrapper -> bool = command.is_wrapper;
        remote -> Option<String> = command.remote.clone();
        script -> Option<String> = command.script.as_ref().map(|path| path.as_str().to_owned());
        spans -> Vec<(u32, u32)> = command.spans.iter().map(|span| (span.start as u32, span.end as u32)).collect();
        shown -> String = command.shown();
    });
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
    });
}

impl wit::HostQuery for State {
    accessors!(Query, |query, facts, _context| {
        text -> String = query.text.clone();
        dialect -> Option<String> = query.dialect.map(|dialect| dialect.name().to_owned());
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
