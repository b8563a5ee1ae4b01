//! One `[policy.NAME]` table, checked and ready to use.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use super::format::{self, Mode};
use super::pins::{Form, Part};
use super::{Baseline, Branches, Document, Exception, Layer, LayerKind, Source, mistake, parse_duration};
use crate::event::{Agent, Event, EventBody, Role};
use crate::fault::Fault;
use crate::paths::{Anchor, Pattern};
use crate::syntax::agent_pattern::AgentPattern;
use crate::text;

pub const SELF_PROTECT: &str = "self-protect";
/// The most that all granted commands of one event may take. The registered hook outlasts it.
pub const MAX_RUN_TIME: Duration = Duration::from_secs(3600);
const DEFAULT_RUN_TIME: Duration = Duration::from_secs(600);

pub struct Instance {
    pub name: String,
    pub layer: Rc<Layer>,
    /// The table as it was typed.
    pub table: format::Policy,
    pub source: Source,
    /// `None` for everyone.
    pub agents: Option<Vec<AgentPattern>>,
    pub except_agents: Vec<AgentPattern>,
    /// `None` for everywhere.
    pub branches: Option<Branches>,
    /// As written. Whether they are in force is for [`super::trust`] to say.
    pub grants: Grants,
    /// Those that have ended too.
    pub exceptions: Vec<Exception>,
    /// Set if this is no table, but takes the place of a baseline that is refused. It then denies every call.
    pub stands_for: Option<(Rc<Baseline>, Fault)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grants {
    pub read: Vec<String>,
    pub run: BTreeMap<String, GrantedCommand>,
    pub approve: bool,
    pub rewrite: bool,
    pub advise: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GrantedCommand {
    pub line: String,
    pub timeout: Duration,
}

impl Instance {
    pub(super) fn new(name: String, table: format::Policy, layer: Rc<Layer>) -> Result<Self, Fault> {
        let mut instance = Self { table, ..Self::blank(name, layer) };
        instance.check_name()?;
        let source = instance.layer.origin().component(instance.uses());
        instance.source = source.map_err(|fault| fault.at(instance.place(&["use"])))?;
        instance.agents =
            instance.table.agents.as_ref().map(|typed| instance.read_agents("agents", typed)).transpose()?;
        if instance.agents.as_ref().is_some_and(Vec::is_empty) {
            let fault =
                Fault::new("`agents` is empty, so the policy would judge nobody", "remove the key to judge everyone");
            return Err(fault.at(instance.place(&["agents"])));
        }
        instance.except_agents = instance.read_agents("except-agents", &instance.table.except_agents)?;
        instance.branches =
            instance.table.branches.as_ref().map(|typed| Branches::read(&instance, typed)).transpose()?;
        instance.grants = instance.read_grants()?;
        let exceptions = instance.table.exception.iter().enumerate();
        instance.exceptions =
            exceptions.map(|(index, typed)| Exception::read(&instance, index, typed)).collect::<Result<_, _>>()?;
        Ok(instance)
    }

    pub(super) fn self_protect(anchor: Rc<Anchor>) -> Self {
        Self::blank(SELF_PROTECT.to_owned(), Rc::new(Layer::new(LayerKind::BuiltIn, Document::default(), &anchor)))
    }

    pub(super) fn in_place_of(baseline: &Rc<Baseline>, fault: Fault) -> Self {
        Self {
            table: format::Policy { source: Some(baseline.uses.clone()), ..Default::default() },
            source: baseline.source.clone(),
            stands_for: Some((baseline.clone(), fault)),
            ..Self::blank(baseline.name.clone(), baseline.extender.clone())
        }
    }

    fn blank(name: String, layer: Rc<Layer>) -> Self {
        let (table, agents, except_agents, branches, grants, exceptions, stands_for) = Default::default();
        let source = Source::Bundled(SELF_PROTECT);
        Self { name, layer, table, source, agents, except_agents, branches, grants, exceptions, stands_for }
    }

    /// Its component, or the baseline whose place it takes.
    pub fn part(&self) -> Part<'_> {
        let form = if self.stands_for.is_some() { Form::Baseline } else { Form::Component };
        Part { form, layer: &self.layer, name: &self.name, uses: self.uses(), source: &self.source }
    }

    /// The baseline that it comes from, or whose place it takes.
    pub fn baseline(&self) -> Option<&Rc<Baseline>> {
        self.stands_for.as_ref().map(|(baseline, _)| baseline).or(self.layer.baseline.as_ref())
    }

    /// `baseline`, or else the kind of its layer.
    pub fn layer_name(&self) -> &'static str {
        if self.baseline().is_some() { "baseline" } else { self.layer.kind.name() }
    }

    /// Whether the person at this machine may pause it or let a call past it. The system's rules are not theirs.
    pub fn is_the_users(&self) -> bool {
        matches!(self.layer.kind, LayerKind::User | LayerKind::Project)
    }

    pub fn mode(&self) -> Mode {
        self.table.mode
    }

    /// The table's `message`, inert and capped.
    pub fn message(&self) -> Option<String> {
        self.table.message.as_ref().map(|message| text::block(message.trim(), 2000))
    }

    /// "on main and release/*" or "off release/old", if it does not hold everywhere.
    pub fn where_it_holds(&self) -> Option<String> {
        let typed = self.table.branches.as_ref()?.iter().map(|glob| glob.trim());
        let (off, on): (Vec<_>, Vec<_>) = typed.partition(|glob| glob.starts_with('!'));
        let off = Vec::from_iter(off.iter().map(|glob| &glob[1..]));
        let parts = [("on", on), ("off", off)].into_iter().filter(|(_, globs)| !globs.is_empty());
        let parts = Vec::from_iter(parts.map(|(word, globs)| format!("{word} {}", text::listed(&globs))));
        Some(text::line(&parts.join(", but "), 200))
    }

    /// The `use` value, as typed or implied.
    pub fn uses(&self) -> &str {
        self.table.source.as_deref().unwrap_or(&self.name)
    }

    /// An agent that the client does not identify is never exempted, and never taken for a named one.
    pub fn concerns(&self, agent: &Agent) -> bool {
        let any_match = |patterns: &[AgentPattern]| patterns.iter().any(|pattern| agent.fits(pattern));
        // It could be the main agent or a subagent, so a rule for either role binds it.
        let by_role = |patterns: &[AgentPattern]| {
            agent.role == Role::Unknown && patterns.iter().any(|pattern| matches!(pattern, AgentPattern::Role(_)))
        };
        self.agents.as_deref().is_none_or(|agents| any_match(agents) || by_role(agents))
            && !any_match(&self.except_agents)
    }

    /// A subagent finishes in the middle of the work, so its stop is judged only where `agents` asks.
    pub fn judges(&self, event: &Event) -> bool {
        let subagent_stops = matches!(event.body, EventBody::Stop { .. }) && event.agent.role == Role::Subagent;
        self.concerns(&event.agent) && !(subagent_stops && self.agents.is_none())
    }

    /// `file:line:column` of a key of this table.
    pub fn place(&self, keys: &[&str]) -> String {
        match self.layer.kind {
            LayerKind::BuiltIn => self.name.clone(),
            _ if let Some((baseline, _)) = &self.stands_for => baseline.place(),
            _ => self.layer.document.place(&[&["policy", self.name.as_str()], keys].concat()),
        }
    }

    /// Places a policy's complaint about `setting`, such as `paths[2]`.
    pub fn settings_fault(&self, setting: &str, message: &str) -> Fault {
        let (setting, message) = (text::line(setting, 100), mistake::reworded(&text::line(message, 400)));
        let keys: Vec<&str> =
            ["settings"].into_iter().chain(setting.split(['.', '[', ']']).filter(|key| !key.is_empty())).collect();
        let help = mistake::fix(&message)
            .unwrap_or_else(|| format!("`denywins policy inspect {}` lists its settings", self.uses()));
        let subject = if setting.is_empty() { "settings".to_owned() } else { format!("setting `{setting}`") };
        Fault::new(format!("{}: bad {subject}: {message}", self.name), help).at(self.place(&keys))
    }

    fn check_name(&self) -> Result<(), Fault> {
        let is_plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
        let fault = if !(1..=64).contains(&self.name.len()) || !self.name.chars().all(is_plain) {
            let problem = format!("`{}` cannot name a policy", text::line(&self.name, 70));
            Fault::new(problem, "use up to 64 letters, digits, `-`, `_` and `.`")
        } else if [self.name.as_str(), self.uses()].iter().any(|name| name.eq_ignore_ascii_case(SELF_PROTECT)) {
            Fault::new("self-protect is always on, and cannot be configured", "remove this table")
        } else {
            return Ok(());
        };
        Err(fault.at(self.place(&[])))
    }

    fn read_agents(&self, key: &str, typed: &[String]) -> Result<Vec<AgentPattern>, Fault> {
        let help = "an agent pattern is a glob on the type, @main, @subagent or @unknown";
        let read = |(index, pattern): (usize, &String)| {
            pattern.parse().map_err(|why: String| Fault::new(why, help).at(self.place(&[key, &index.to_string()])))
        };
        typed.iter().enumerate().map(read).collect()
    }

    fn read_grants(&self) -> Result<Grants, Fault> {
        let format::Grant { read, run, approve, rewrite, advise } = self.table.grant.clone();
        for (index, pattern) in read.iter().enumerate() {
            let help = "a path pattern is a glob from the project root, `~` or `/`";
            let place = || self.place(&["grant", "read", &index.to_string()]);
            Pattern::parse(pattern).map_err(|why| Fault::new(why, help).at(place()))?;
        }
        let mut commands = BTreeMap::new();
        for (name, run) in run {
            let refuse =
                |problem: String, help| Fault::new(problem, help).at(self.place(&["grant", "run", &name, "timeout"]));
            let (line, timeout) = match run {
                format::Run::Command(line) => (line, None),
                format::Run::Timed { command, timeout } => (command, timeout),
            };
            if line.trim().is_empty() {
                return Err(refuse("the command is empty".to_owned(), "write one such as \"cargo test\""));
            }
            let timeout = match timeout.as_deref().map(|typed| (typed, parse_duration(typed))) {
                None => DEFAULT_RUN_TIME,
                Some((_, Some(time))) if !time.is_zero() && time <= MAX_RUN_TIME => time,
                Some((typed, _)) => {
                    let help = "write one such as \"90s\" or \"10m\", up to \"1h\"";
                    return Err(refuse(format!("`{typed}` is not a usable timeout"), help));
                }
            };
            commands.insert(name, GrantedCommand { line, timeout });
        }
        Ok(Grants { read, run: commands, approve, rewrite, advise })
    }
}

impl Grants {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// One phrase for each thing granted.
    pub fn described(&self) -> Vec<String> {
        let reads = self.read.iter().map(|pattern| format!("read {}", text::line(pattern, usize::MAX)));
        // A person decides on this text, so none of it is cut.
        let runs = self.run.values().map(|command| format!("run `{}`", text::line(&command.line, usize::MAX)));
        let approves = self.approve.then(|| "approve calls, skipping your prompt".to_owned());
        let others = [(self.rewrite, "rewrite calls"), (self.advise, "advise the model, unseen by you")];
        let others = others.into_iter().filter(|(is_granted, _)| *is_granted).map(|(_, what)| what.to_owned());
        reads.chain(runs).chain(approves).chain(others).collect()
    }
}
