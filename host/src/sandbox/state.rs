//! What one instance of a policy can see and has used.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use wasmtime::component::Resource;
use wasmtime::{Error, Result, format_err};

use super::Errand;
use super::clues::Haystacks;
use super::exceptions::Excepted;
use super::exposures::Exposed;
use super::limits::{CALL_COST, Limits};
use super::path_sets::WeighedSet;
use crate::config::{Branches, Exception, Grants};
use crate::effects::connections::{self, Connection};
use crate::effects::{self, CommandId, Contents, Effects};
use crate::event::{Event, EventBody};
use crate::exposure::Exposure;
use crate::paths::{AbsPath, Anchor, Disk, Head, PathSet, SearchAllowance};
use crate::protect::Restraint;
use crate::secrets::{Known, Label, Secrets};
use crate::stakes::{Loss, Stakes};
use crate::syntax::command_pattern::CommandSet;

/// An event, analysed once for all policies.
pub struct Facts {
    pub event: Event,
    pub effects: Effects,
    /// Where the agent is.
    pub folder: AbsPath,
    /// `None` for an event that is not analysed.
    pub secrets: Option<Rc<Secrets>>,
    /// The secrets that a tool's output held. The event has their masks.
    pub leaks: Vec<Label>,
    pub(super) exposures: OnceCell<Rc<[Exposure]>>,
    /// After a call, the texts that its files had before, by real path. `None` if the call was not noted then.
    pub earlier_texts: Option<HashMap<AbsPath, Rc<str>>>,
    unseen: OnceCell<Vec<CommandId>>,
    connections: OnceCell<Vec<Connection>>,
    pub(super) haystacks: Haystacks,
    size: usize,
}

/// What one configured policy may reach of the machine.
pub struct Context {
    pub anchor: Rc<Anchor>,
    /// Only those in force.
    pub grants: Grants,
    /// Only those that are for this repository, and have not ended.
    pub exceptions: Vec<Exception>,
    pub branches: Option<Branches>,
    pub is_bundled: bool,
    /// Its effects name `confine`, so the client's shell has been prepared for it.
    pub may_confine: bool,
    pub machine: Rc<dyn Machine>,
}

/// The host's part in the capabilities. The sandbox checks the grant before it calls any of this.
pub trait Machine {
    /// The top of the checkout that the client was started in, else the client's directory.
    fn project(&self) -> &Anchor;
    /// Path patterns for `temp`, `denywins` or `remotes`.
    fn place(&self, name: &str, anchor: &Anchor) -> Vec<String>;
    fn saved_folder(&self) -> Option<AbsPath>;
    fn run(&self, name: &str, context: &Context, errand: &Errand) -> Result<RunOutcome, String>;
    /// Whether this policy's commands only seem to run.
    fn pretends(&self, context: &Context) -> bool;
    fn unchanged_since_pass(&self, name: &str, context: &Context) -> bool;

    /// Whether the client would run the call that is being judged under our wrapper.
    fn can_confine(&self) -> bool;

    /// A proof takes every policy to be on its branches, and its repository to have no exception.
    fn is_proof(&self) -> bool {
        false
    }

    /// Whether a file is out of reach whatever is granted. The path has no symlinks.
    fn hides(&self, _real: &AbsPath) -> bool {
        false
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunOutcome {
    pub passed: bool,
    pub timed_out: bool,
    pub command: String,
    pub output: String,
}

pub(super) struct State {
    pub limits: Limits,
    /// `None` while the manifest is read or settings are checked: there is nothing to see then.
    scene: Option<(Rc<Facts>, Rc<Context>)>,
    pub excepted: Excepted,
    pub path_sets: Vec<WeighedSet>,
    pub command_sets: Vec<CommandSet>,
    /// The top and the head of each checkout that the policy has asked for.
    pub checkouts: Vec<(AbsPath, Head)>,
    pub searches: SearchAllowance,
    readable: Option<Rc<PathSet>>,
    /// Of the files that the policy may read.
    pub contents: Option<Contents>,
    /// Of all files. Nothing of them is handed on: they only tell which of the call's lines are new.
    pub hidden_contents: Option<Contents>,
    pub stakes: Option<Rc<Stakes>>,
    /// Each with whether the policy wants it saved.
    pub losses: Vec<(Rc<Loss>, bool)>,
    pub exposed: Vec<Exposed>,
    pub exposure_questions: usize,
    pub masks: Vec<Label>,
    pub restraints: Vec<Rc<Restraint>>,
    /// A command runs at most once for an instance, however often it is asked for.
    pub outcomes: Vec<(String, RunOutcome)>,
    pub notices: Vec<String>,
    pub advice: String,
    /// How often git has been asked for a file's text.
    pub staged_reads: usize,
    pub narrowed: super::Narrowed,
}

impl Facts {
    pub fn new(event: Event, effects: Effects, folder: AbsPath) -> Self {
        const BYTES_PER_EFFECT: usize = 200;
        let input = event.call().map_or(0, |call| call.input.values().map(size_of_json).sum());
        let written = effects.accesses.iter().filter_map(|access| access.after.as_deref()).map(str::len).sum::<usize>();
        let queried = effects.queries.iter().map(|query| query.text.len()).sum::<usize>();
        let said = match &event.body {
            EventBody::AfterTool { output: text, .. } | EventBody::Prompt(text) => text.len(),
            _ => 0,
        };
        let count = effects.commands.len() + effects.accesses.len() + effects.unresolved.len();
        let size = input.max(written).max(queried) + said + count * BYTES_PER_EFFECT;
        let (secrets, leaks, exposures, earlier_texts, unseen, connections, haystacks) = Default::default();
        Self { size, event, effects, folder, secrets, leaks, exposures, earlier_texts, unseen, connections, haystacks }
    }

    pub fn connections(&self, disk: &Disk) -> &[Connection] {
        let find = || self.event.call().map(|call| connections::of(call, &self.effects, disk)).unwrap_or_default();
        self.connections.get_or_init(find)
    }

    /// The commands that may change files in ways that the effects do not show, in their order.
    pub fn unseen(&self, disk: &Disk) -> &[CommandId] {
        self.unseen.get_or_init(|| effects::unseen::commands(&self.effects, disk))
    }

    pub fn with_secrets(self, secrets: Rc<Secrets>, leaks: Vec<Label>) -> Self {
        Self { secrets: Some(secrets), leaks, ..self }
    }

    /// A text from a file, a command or a policy, with each known secret's name in place of its value.
    pub fn masked(&self, text: String) -> String {
        match self.secrets.as_ref().map(|secrets| secrets.known()).as_deref().map(|known| known.masked(&text)) {
            Some(Cow::Owned(masked)) => masked,
            _ => text,
        }
    }

    /// For an event that is not analysed.
    pub fn bare(event: Event) -> Self {
        Self::new(event, Effects::default(), AbsPath::unknown())
    }
}

fn size_of_json(value: &serde_json::Value) -> usize {
    match value {
        serde_json::Value::String(text) => text.len(),
        serde_json::Value::Array(items) => items.iter().map(size_of_json).sum(),
        serde_json::Value::Object(members) => {
            members.iter().map(|(key, member)| key.len() + size_of_json(member)).sum()
        }
        _ => 4,
    }
}

impl State {
    pub fn new(settings: &str, scene: Option<(Rc<Facts>, Rc<Context>)>) -> Self {
        let limits = Limits::for_input(settings.len() + scene.as_ref().map_or(0, |(facts, _)| facts.size));
        Self {
            limits,
            excepted: scene.as_ref().map_or_else(Excepted::default, |(facts, context)| Excepted::of(facts, context)),
            scene,
            stakes: None,
            losses: Vec::new(),
            exposed: Vec::new(),
            exposure_questions: 0,
            masks: Vec::new(),
            restraints: Vec::new(),
            path_sets: Vec::new(),
            command_sets: Vec::new(),
            checkouts: Vec::new(),
            contents: None,
            hidden_contents: None,
            searches: SearchAllowance::default(),
            readable: None,
            outcomes: Vec::new(),
            notices: Vec::new(),
            advice: String::new(),
            staged_reads: 0,
            narrowed: None,
        }
    }

    /// Every host call starts here, and pays for itself.
    pub fn enter(&mut self) -> Result<(Rc<Facts>, Rc<Context>)> {
        self.limits.charge(CALL_COST)?;
        self.scene.clone().ok_or_else(|| format_err!("it asked about a call while none was being judged"))
    }

    /// Answers a question about the facts, and charges for the answer's size.
    pub fn answer<T: Handed>(&mut self, question: impl FnOnce(&Facts, &Context) -> Option<T>) -> Result<T> {
        let (facts, context) = self.enter()?;
        let mut answer = question(&facts, &context).ok_or_else(unknown_handle)?;
        self.limits.charge(answer.weight())?;
        // A rewrite must carry the values over, and whoever may rewrite a call can make it do anything.
        if let Some(secrets) = facts.secrets.as_ref().filter(|_| !context.grants.rewrite) {
            answer.conceal(&secrets.known());
        }
        Ok(answer)
    }

    /// The test of whether the policy may read the file at a real path.
    pub fn may_read(&mut self, context: &Rc<Context>) -> Result<impl Fn(&AbsPath) -> bool + use<>> {
        let readable = match &mut self.readable {
            Some(readable) => readable,
            unset => {
                unset.insert(PathSet::new(context.anchor.clone(), &context.grants.read).map_err(Error::msg)?.into())
            }
        };
        let (readable, machine) = (readable.clone(), context.machine.clone());
        // The saved copies hold what was in other files, so no grant covers them.
        let (disk, saved) = (context.anchor.disk.clone(), machine.saved_folder());
        let is_saved =
            move |real: &AbsPath| saved.as_ref().is_some_and(|saved| real.is_within(&disk.real(saved), disk.style));
        Ok(move |real: &AbsPath| readable.really_contains(real) && !machine.hides(real) && !is_saved(real))
    }
}

pub(super) fn unknown_handle() -> Error {
    format_err!("it used a handle that it was not given")
}

/// A value that is handed to the guest.
pub(super) trait Handed {
    /// What that costs.
    fn weight(&self) -> u64 {
        0
    }

    /// Takes the values of secrets out.
    fn conceal(&mut self, _: &Known) {}
}

impl Handed for bool {}
impl Handed for u32 {}

impl Handed for String {
    fn weight(&self) -> u64 {
        50 + self.len() as u64
    }

    fn conceal(&mut self, known: &Known) {
        if let Cow::Owned(concealed) = known.concealed(self) {
            *self = concealed;
        }
    }
}

/// Handles take host memory that no other limit counts.
impl<T> Handed for Resource<T> {
    fn weight(&self) -> u64 {
        CALL_COST
    }
}

impl<T: Handed> Handed for Option<T> {
    fn weight(&self) -> u64 {
        self.as_ref().map_or(0, T::weight)
    }

    fn conceal(&mut self, known: &Known) {
        self.iter_mut().for_each(|item| item.conceal(known));
    }
}

impl<T: Handed> Handed for Vec<T> {
    fn weight(&self) -> u64 {
        self.iter().map(T::weight).sum()
    }

    fn conceal(&mut self, known: &Known) {
        self.iter_mut().for_each(|item| item.conceal(known));
    }
}

impl<A: Handed, B: Handed> Handed for (A, B) {
    fn weight(&self) -> u64 {
        self.0.weight() + self.1.weight()
    }

    fn conceal(&mut self, known: &Known) {
        self.0.conceal(known);
        self.1.conceal(known);
    }
}
