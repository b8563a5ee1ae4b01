//! Runs granted commands, and remembers for policies what they cannot remember themselves.

use std::cell::{Cell, LazyCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::occasion::{Delivery, Occasion, Shared};
use super::places::Places;
use super::session::Session;
use super::{Guard, run, tree};
use crate::client::Client;
use crate::client::settings::Settings;
use crate::config::{Config, GrantedCommand, MAX_RUN_TIME};
use crate::event::{Event, EventBody, EventKind};
use crate::paths::{AbsPath, Anchor};
use crate::sandbox::{Context, Errand, Facts, Machine, RunOutcome};
use crate::site::Site;
use crate::storage::Record;
use crate::watchdog;

/// What the rest of the hook's work keeps of its timeout. Granted commands get as much where none is registered.
const RESERVED_TIME: Duration = Duration::from_secs(15);

/// What happens when a policy runs a granted command.
#[derive(Clone, Debug)]
pub enum Runs {
    /// It runs, and the session's state is kept.
    Real(Delivery),
    /// Nothing runs or is stored. Each command passes unless its name is listed as failing.
    Pretended(BTreeMap<String, bool>),
}

impl Runs {
    /// For a look at verdicts that must change nothing.
    pub const NONE: Self = Self::Pretended(BTreeMap::new());
}

/// Whether the client could run a call under our wrapper.
#[derive(Clone, PartialEq)]
pub(super) enum Prospect {
    Confinable,
    /// With the reason, as a clause.
    Hindered(String),
    /// It is no shell command, or no client will run it.
    Moot,
}

type LazyProspect = LazyCell<Prospect, Box<dyn FnOnce() -> Prospect>>;

pub(super) struct LocalMachine {
    places: Places,
    runs: Runs,
    state_folder: Option<PathBuf>,
    cache_folder: Option<PathBuf>,
    session_file: RefCell<Option<PathBuf>>,
    facts: RefCell<Option<Rc<Facts>>>,
    /// What this hook shares with others that got the same event. It is only opened for a side effect, which is
    /// rare.
    occasion: RefCell<Option<Occasion>>,
    site: Site,
    began: Cell<Instant>,
    pub is_proof: Cell<bool>,
    /// Taken once for each folder and event.
    fingerprints: RefCell<HashMap<AbsPath, Option<String>>>,
    /// Few calls need to know.
    prospect: RefCell<LazyProspect>,
}

impl LocalMachine {
    pub fn new(site: &Site, config: &Config, runs: Runs) -> Self {
        Self {
            places: Places::new(site, config),
            state_folder: site.folders.state.clone().filter(|_| matches!(runs, Runs::Real(_))),
            cache_folder: site.folders.cache.clone(),
            runs,
            session_file: RefCell::default(),
            facts: RefCell::default(),
            occasion: RefCell::default(),
            site: site.clone(),
            began: Cell::new(Instant::now()),
            is_proof: Cell::new(false),
            fingerprints: RefCell::default(),
            prospect: RefCell::new(LazyCell::new(Box::new(|| Prospect::Moot))),
        }
    }

    pub fn begin(&self, facts: &Rc<Facts>, guards: &[Guard]) {
        let event = &facts.event;
        self.began.set(Instant::now());
        self.fingerprints.take();
        self.facts.replace(Some(facts.clone()));
        self.occasion.take();
        self.session_file.replace(self.state_folder.as_deref().map(|folder| Session::file(folder, event)));
        if matches!(event.body, EventBody::SessionStart) {
            // run-checks never asks what has changed.
            let ready = guards.iter().flat_map(|guard| &guard.ready);
            let contexts = ready
                .filter(|ready| !ready.context.is_bundled || ready.takes(EventKind::Stop))
                .map(|ready| &ready.context);
            for context in contexts.filter(|context| !context.grants.run.is_empty()) {
                let folder = self.folder(context);
                // A session also "starts" when it is resumed or compacted, in the middle of its work.
                self.remember(|session| {
                    _ = session.began.entry(folder.to_string()).or_insert_with(|| self.fingerprint(&folder))
                });
            }
        }
    }

    /// Says how to find out about the next call.
    pub fn expect_prospect(&self, find: impl FnOnce() -> Prospect + 'static) {
        self.prospect.replace(LazyCell::new(Box::new(find)));
    }

    pub fn prospect_if_asked(&self) -> Option<Prospect> {
        LazyCell::get(&self.prospect.borrow()).cloned()
    }

    pub fn own_files(&self) -> Vec<AbsPath> {
        self.places.own()
    }

    /// How the event came, if it is a real one.
    pub fn delivery(&self) -> Option<&Delivery> {
        if let Runs::Real(delivery) = &self.runs { Some(delivery) } else { None }
    }

    /// Counts a stop, and returns how many before it were refused in a row. After `most` refusals, only a stop that
    /// is not `repeated` resets the count, so a wrong count cannot hold an agent for ever.
    pub fn count_stop(&self, event: &Event, repeated: bool, refused: bool, most: u32) -> Option<u32> {
        let agent = event.agent.id.clone().unwrap_or_default();
        if !refused && self.session().refused_stops.is_empty() {
            return Some(0);
        }
        // Where two hooks differ, the refusal is what the client obeys.
        if let Some(counted) = self.share(|shared| shared.earlier_refusals).flatten() {
            return Some(counted);
        }
        let earlier = self.remember(|session| {
            let earlier = session.refused_stops.remove(&agent).filter(|count| *count <= most || repeated).unwrap_or(0);
            if refused {
                session.refused_stops.insert(agent, earlier.min(most) + 1);
            }
            earlier
        });
        self.share(|shared| shared.earlier_refusals = earlier.filter(|_| refused));
        earlier
    }

    /// Works on what the hooks of this event share. `None` if they cannot.
    fn share<T>(&self, work: impl FnOnce(&mut Shared) -> T) -> Option<T> {
        let delivery = self.delivery()?;
        let mut occasion = self.occasion.borrow_mut();
        if occasion.is_none() {
            let file = Occasion::file(self.cache_folder.as_ref()?, &self.facts.borrow().as_ref()?.event, delivery);
            *occasion = Occasion::join(file, delivery);
        }
        let occasion = occasion.as_mut()?;
        let result = work(&mut occasion.shared);
        occasion.save();
        Some(result)
    }

    /// The project root, or its counterpart in the worktree where the agent works.
    fn folder(&self, context: &Context) -> AbsPath {
        let anchor = &context.anchor;
        (self.facts.borrow().as_ref())
            .and_then(|facts| anchor.counterpart_at(&anchor.locate(facts.event.cwd.as_ref()?)))
            .unwrap_or_else(|| anchor.folder.clone())
    }

    /// How long all granted commands of this event may take. A client that gave up on the hook might run the call.
    fn time_for_runs(&self, event: &Event) -> Duration {
        let Some((client, kind)) = Client::named(event.client).zip(event.body.kind()) else { return RESERVED_TIME };
        if kind == EventKind::Stop {
            return MAX_RUN_TIME;
        }
        let mut time = MAX_RUN_TIME;
        for (_, settings) in self.site.hook_settings(client) {
            let ours = Settings::handlers(&settings["hooks"]).filter(|found| found.may_be_ours());
            let own = ours.filter(|found| client.event_named(found.event).is_some_and(|named| named.kind == kind));
            let spare = |timeout: Duration| timeout.saturating_sub(RESERVED_TIME).max(timeout / 2);
            time = own
                .map(|found| client.timeout_of(found.handler).map_or(RESERVED_TIME, spare))
                .fold(time, Duration::min);
        }
        time
    }

    fn run_really(&self, command: &GrantedCommand, context: &Context, errand: &Errand) -> Result<RunOutcome, String> {
        let facts = self.facts.borrow().clone().ok_or("no event is being judged")?;
        let (anchor, style) = (&context.anchor, context.anchor.disk.style);
        let near = errand.near.as_ref().filter(|near| anchor.relative(near).is_some());
        let folder = near
            .map_or_else(|| self.folder(context), |near| anchor.counterpart_at(near).unwrap_or(anchor.folder.clone()));
        let real = anchor.disk.real(&folder);
        let files = Vec::from_iter(errand.files.iter().map(|file| file.below(&real, style).unwrap_or(file.as_str())));
        let key = [&[folder.as_str(), &command.line], &files[..]].concat().join("\n");
        if let Some(outcome) = self.share(|shared| shared.outcomes.get(&key).cloned()).flatten() {
            return Ok(outcome);
        }
        let allowed = self.time_for_runs(&facts.event);
        let timeout = command.timeout.min(allowed.saturating_sub(self.began.get().elapsed()));
        let mut outcome = run::shell(&command.line, &files, folder.as_ref(), timeout)
            .map_err(|error| format!("cannot run `{}`: {error}", command.line))?;
        outcome.output = facts.masked(outcome.output);
        if outcome.timed_out && timeout < command.timeout && allowed < MAX_RUN_TIME {
            outcome.output += &format!(
                "\nThe hook's timeout in the client's settings left it {} s. The user can raise that with `denywins init`.",
                allowed.as_secs()
            );
        }
        // Taken afresh, because tests may leave files behind.
        self.fingerprints.take();
        if facts.event.is(EventKind::Stop) || !context.is_bundled {
            let tree = outcome.passed.then(|| self.fingerprint(&folder)).flatten();
            self.remember(|session| session.passed.insert(key.clone(), tree));
        }
        self.share(|shared| shared.outcomes.insert(key, outcome.clone()));
        Ok(outcome)
    }

    fn fingerprint(&self, folder: &AbsPath) -> Option<String> {
        self.fingerprints
            .borrow_mut()
            .entry(folder.clone())
            .or_insert_with(|| tree::fingerprint(folder.as_ref()))
            .clone()
    }

    fn session(&self) -> Session {
        self.session_file.borrow().as_deref().and_then(|file| Session::load(file).ok()).unwrap_or_default()
    }

    fn remember<T>(&self, change: impl FnOnce(&mut Session) -> T) -> Option<T> {
        Session::change(self.session_file.borrow().as_deref()?, change)
    }
}

impl Machine for LocalMachine {
    fn project(&self) -> &Anchor {
        &self.site.root
    }

    fn place(&self, name: &str, anchor: &Anchor) -> Vec<String> {
        self.places.patterns(name, anchor)
    }

    fn saved_folder(&self) -> Option<AbsPath> {
        self.places.saved()
    }

    fn can_confine(&self) -> bool {
        **self.prospect.borrow() == Prospect::Confinable
    }

    fn is_proof(&self) -> bool {
        self.is_proof.get()
    }

    fn pretends(&self, context: &Context) -> bool {
        matches!(self.runs, Runs::Pretended(_)) || self.is_proof.get() && context.is_bundled
    }

    fn run(&self, name: &str, context: &Context, errand: &Errand) -> Result<RunOutcome, String> {
        let command = context.grants.run.get(name).ok_or("it is not granted")?;
        if !self.pretends(context) {
            return watchdog::apart(|| self.run_really(command, context, errand));
        }
        let passed = matches!(&self.runs, Runs::Pretended(results) if results.get(name).copied().unwrap_or(true));
        Ok(RunOutcome {
            passed,
            timed_out: false,
            command: command.line.clone(),
            output: "(not really run)".to_owned(),
        })
    }

    fn unchanged_since_pass(&self, name: &str, context: &Context) -> bool {
        let (session, folder) = (self.session(), self.folder(context));
        let last_run =
            context.grants.run.get(name).and_then(|command| session.passed.get(&format!("{folder}\n{}", command.line)));
        let known_good: Vec<&String> =
            [last_run, session.began.get(&folder.to_string())].into_iter().flatten().flatten().collect();
        !known_good.is_empty() && self.fingerprint(&folder).is_some_and(|now| known_good.contains(&&now))
    }
}
