//! Runs components in wasmtime: a fresh instance for each call, within limits.

mod answer;
mod branches;
mod cache;
mod capabilities;
mod clues;
mod command_sets;
pub mod compiler;
mod connections;
mod exceptions;
mod exposures;
mod facts;
mod interest;
mod limits;
mod losses;
mod manifest;
mod path_sets;
mod repositories;
mod restraints;
mod runs;
mod runtime;
mod shape;
mod state;
mod texts;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use answer::worded;
pub use branches::OnBranches;
use cache::{Cache, Record};
pub use manifest::{Capabilities, Manifest, Summary, Unseen};
pub use runs::Errand;
use runtime::Runtime;
use serde_json::{Map, Value};
use state::State;
pub use state::{Context, Facts, Machine, RunOutcome};
use wasmtime::component::{Component as Code, Resource};

use crate::component::Component;
use crate::decision::Verdict;
use crate::fault::Fault;
use crate::protect::Restraint;
use crate::secrets::Label;
use crate::stakes::Loss;
use crate::text;
use crate::text_list::TextList;

/// Larger components take too long to compile while a call waits.
pub const MAX_HURRIED_COMPILE_BYTES: usize = 4 << 20;

pub struct Sandbox {
    cache: Option<Cache>,
    cache_trouble: RefCell<Option<String>>,
    hurried: bool,
    loaded: RefCell<HashMap<String, Rc<Policy>>>,
}

/// A component whose manifest is known.
pub struct Policy {
    pub component: Component,
    pub summary: Arc<Summary>,
    record: RefCell<Record>,
    /// What the cache gave, to whichever thread asked first.
    cached: Arc<OnceLock<Option<Code>>>,
    compiled: OnceCell<Code>,
}

/// The effects to which a policy limits itself under some settings, if it does.
pub type Narrowed = Option<Arc<TextList>>;

/// Why settings cannot be used.
pub enum Refusal {
    /// The policy has no such setting, and these are the ones that it has.
    Unknown {
        setting: String,
        known: Vec<String>,
    },
    Invalid {
        setting: String,
        message: String,
    },
    Fault(Fault),
}

/// A policy's answer, made inert and capped.
pub struct Answer {
    pub verdict: Verdict,
    pub notices: Vec<String>,
    /// For the model. It may be empty.
    pub advice: String,
    /// The granted commands that it has run.
    pub ran: Vec<String>,
    /// What it wants saved before the call runs.
    pub saves: Vec<Rc<Loss>>,
    /// The secrets that it wants out of the tool's output.
    pub masks: Vec<Label>,
    /// What it wants confined or watched.
    pub restraints: Vec<Rc<Restraint>>,
    /// Its exceptions kept some of the call from it.
    pub is_excepted: bool,
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl Sandbox {
    /// Without a usable cache folder, components are compiled on every run.
    pub fn new(cache_folder: Option<&Path>) -> Self {
        let cache = cache_folder.map_or(Err("there is no home folder".to_owned()), |folder| {
            Cache::open(folder).map_err(|error| format!("{}: {error}", folder.display()))
        });
        Self {
            cache_trouble: RefCell::new(cache.as_ref().err().cloned()),
            cache: cache.ok(),
            hurried: false,
            loaded: RefCell::default(),
        }
    }

    /// Sets wasmtime up ahead of its first use, which reports any failure.
    pub fn start_runtime() {
        _ = Runtime::get();
    }

    /// For the hook, which has a deadline: compiles as little as it can, and no large component.
    pub fn hurried(self) -> Self {
        Self { hurried: true, ..self }
    }

    /// Whether code has to be copied out of the cache, as on a file system that is mounted `noexec`.
    pub fn copies_code(&self) -> bool {
        self.cache.as_ref().is_some_and(Cache::forbids_running)
    }

    /// Why compiled code could not be kept, if it could not.
    pub fn cache_trouble(&self) -> Option<String> {
        self.cache_trouble.borrow().clone()
    }

    /// Compiles the component unless the cache knows it.
    pub fn load(&self, component: &Component) -> Result<Rc<Policy>, Fault> {
        if let Some(policy) = self.loaded.borrow().get(&component.digest) {
            return Ok(policy.clone());
        }
        let shipped = self.hurried.then(|| Record::shipped(component)).flatten();
        let (record, compiled) = match shipped.or_else(|| self.cache.as_ref()?.record(&component.digest)) {
            Some(record) => (record, OnceCell::new()),
            None => self.compile(component).map(|(record, code)| (record, code.into()))?,
        };
        let policy = Rc::new(Policy {
            component: component.clone(),
            summary: record.summary.clone(),
            record: record.into(),
            cached: Arc::default(),
            compiled,
        });
        self.loaded.borrow_mut().insert(component.digest.clone(), policy.clone());
        Ok(policy)
    }

    /// Loads the code of all but the first of these on another thread, while the first is at work.
    /// Loading takes as long as judging.
    pub fn prefetch<'a>(&self, policies: impl Iterator<Item = &'a Policy>) {
        let mut wanted: Vec<(Arc<OnceLock<Option<Code>>>, Record)> = Vec::new();
        for policy in policies.filter(|policy| policy.cached.get().is_none() && policy.compiled.get().is_none()) {
            if !wanted.iter().any(|(cached, _)| Arc::ptr_eq(cached, &policy.cached)) {
                wanted.push((policy.cached.clone(), policy.record.borrow().clone()));
            }
        }
        let (Some(cache), 2..) = (self.cache.clone(), wanted.len()) else { return };
        let Ok(engine) = Runtime::get().map(|runtime| runtime.engine.clone()) else { return };
        // Without the thread, each is loaded when its turn comes.
        _ = std::thread::Builder::new().spawn(move || {
            for (cached, mut record) in wanted.into_iter().skip(1) {
                cached.get_or_init(|| cache.load(&engine, &mut record));
            }
        });
    }

    /// Also makes sure that the cached code is whole, so it serves to compile ahead.
    pub fn manifest(&self, policy: &Policy) -> Result<Manifest, Fault> {
        self.read_manifest(self.code(policy)?)
    }

    /// Settings that the policy has accepted before are not checked again.
    pub fn validate(&self, policy: &Policy, settings: &Map<String, Value>) -> Result<Narrowed, Refusal> {
        let json = serde_json::to_string(settings).unwrap_or_default();
        let accepted = || policy.record.borrow().accepted(&json);
        let accepted_in_cache = || {
            self.cache.as_ref()?.complete(&mut policy.record.borrow_mut());
            accepted()
        };
        if let Some(narrowed) = accepted().or_else(accepted_in_cache) {
            return Ok(narrowed);
        }
        if let Some(known) = self.manifest(policy)?.setting_names()
            && let Some(setting) = settings.keys().find(|setting| !known.contains(&setting.as_str()))
        {
            return Err(Refusal::Unknown {
                setting: setting.clone(),
                known: known.into_iter().map(str::to_owned).collect(),
            });
        }
        let (checked, State { narrowed, .. }) =
            Runtime::get()?
                .call(self.code(policy)?, State::new(&json, None), |guest, store| guest.call_validate(store, &json))?;
        checked.map_err(|error| Refusal::Invalid { setting: error.setting, message: error.message })?;
        policy.record.borrow_mut().accept(&json, narrowed.clone());
        self.keep(|cache| cache.save_record(&policy.record.borrow()));
        Ok(narrowed)
    }

    /// `settings` is the JSON of settings that [`Sandbox::validate`] has accepted.
    pub fn judge(
        &self,
        policy: &Policy,
        settings: &str,
        facts: Rc<Facts>,
        context: Rc<Context>,
    ) -> Result<Answer, Fault> {
        let state = State::new(settings, Some((facts.clone(), context)));
        let (verdict, State { notices, advice, outcomes, losses, excepted, masks, restraints, .. }) =
            Runtime::get()?.call(self.code(policy)?, state, |guest, store| {
                guest.call_judge(store, settings, Resource::new_own(0))
            })?;
        let verdict = match verdict {
            runtime::Verdict::Pass => Verdict::Pass,
            // It has not seen all that it would approve.
            runtime::Verdict::Approve if excepted.hides_anything() => Verdict::Pass,
            runtime::Verdict::Approve => Verdict::Approve,
            runtime::Verdict::Rewrite(json) => {
                let members = serde_json::from_str(&json).map_err(malformed("rewrite"))?;
                answer::check_rewrite(&members, &facts.event)?;
                Verdict::Rewrite(members)
            }
            runtime::Verdict::Ask(objection) => Verdict::Ask(worded(objection)),
            runtime::Verdict::Deny(objection) => Verdict::Deny(worded(objection)),
        };
        let saves = losses.into_iter().filter_map(|(loss, is_wanted)| is_wanted.then_some(loss)).collect();
        let (advice, ran) = (advice.trim().to_owned(), outcomes.into_iter().map(|(_, ran)| ran.command).collect());
        Ok(Answer { verdict, notices, advice, ran, saves, masks, restraints, is_excepted: excepted.hides_anything() })
    }

    /// The policy's canaries for the agent of `facts`, as it gives them.
    pub fn canaries(
        &self,
        policy: &Policy,
        settings: &str,
        facts: Rc<Facts>,
        context: Rc<Context>,
    ) -> Result<Vec<Value>, Fault> {
        let state = State::new(settings, Some((facts, context)));
        let (json, _) = Runtime::get()?.call(self.code(policy)?, state, |guest, store| {
            guest.call_canaries(store, settings, Resource::new_own(0))
        })?;
        serde_json::from_str(&json).map_err(malformed("list of canaries"))
    }

    fn code<'a>(&self, policy: &'a Policy) -> Result<&'a Code, Fault> {
        if let Some(code) = policy.compiled.get() {
            return Ok(code);
        }
        let engine = &Runtime::get()?.engine;
        if let Some(code) =
            policy.cached.get_or_init(|| self.cache.as_ref()?.load(engine, &mut policy.record.borrow_mut()))
        {
            return Ok(code);
        }
        let (record, code) = self.compile(&policy.component)?;
        policy.record.replace(record);
        Ok(policy.compiled.get_or_init(|| code))
    }

    fn compile(&self, component: &Component) -> Result<(Record, Code), Fault> {
        let bytes = component.bytes()?;
        if self.hurried && bytes.len() > MAX_HURRIED_COMPILE_BYTES {
            let limited = if runtime::has_little_address_space() { ", under the client's `ulimit -v`" } else { "" };
            return Err(Fault::new(
                "it is not compiled yet, and too large to compile during a call",
                format!("run `denywins sync`{limited}"),
            )
            .mended_by_sync());
        }
        let runtime = Runtime::get()?;
        let lock = || self.cache.as_ref()?.lock(&component.digest);
        let cached = || {
            let mut record = self.cache.as_ref()?.record(&component.digest)?;
            self.cache.as_ref()?.load(&runtime.engine, &mut record).map(|code| (record, code))
        };
        if let Some(cache) = self.cache.as_ref().filter(|_| self.hurried) {
            // Only the first of several calls finds the lock free and no code.
            let apart = || {
                drop(lock()?);
                cached().or_else(|| compiler::run(cache.top(), &bytes).ok().and_then(|()| cached()))
            };
            // If that fails, compiling here finds out why.
            if let Some(found) = compiler::awaiting(apart) {
                return Ok(found);
            }
        }
        let _lock = lock();
        if let Some(found) = cached() {
            return Ok(found);
        }
        let code = runtime.compile(&bytes)?;
        let mut record = Record::new(&component.digest, self.read_manifest(&code)?.summary);
        self.keep(|cache| cache.store(&mut record, &code.serialize().map_err(std::io::Error::other)?));
        Ok((record, code))
    }

    fn read_manifest(&self, code: &Code) -> Result<Manifest, Fault> {
        let (json, _) = Runtime::get()?.call(code, State::new("", None), |guest, store| guest.call_manifest(store))?;
        Manifest::parse(&json).map_err(|why| {
            Fault::new(format!("its manifest is not valid: {why}"), "tell its author, or upgrade denywins")
        })
    }

    fn keep(&self, write: impl FnOnce(&Cache) -> std::io::Result<()>) {
        if let Some(Err(error)) = self.cache.as_ref().map(write) {
            self.cache_trouble.replace(Some(error.to_string()));
        }
    }
}

fn malformed(what: &'static str) -> impl Fn(serde_json::Error) -> Fault {
    move |error| {
        Fault::new(
            format!("the policy's {what} is malformed: {}", text::line(&error.to_string(), 200)),
            "tell its author",
        )
    }
}
