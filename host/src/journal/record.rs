//! Builds the entry of this process's one event, and writes it.
//!
//! The entry is drafted before the event is judged and kept in a static, so that a panic or the
//! watchdog can still say which call it was.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant, SystemTime};
use std::{env, thread};

use serde_json::value::to_raw_value;

use super::entry::{Entry, Omission, PolicyEntry, VERSION, may_read, reason_of, settings_mark};
use super::redact::{self, Originals};
use super::{capture, store};
use crate::client::{Client, Payload};
use crate::config::Instance;
use crate::event::{Agent, Event, EventBody, EventKind};
use crate::fault::Fault;
use crate::judge::aftermath::Encounter;
use crate::judge::{Delivery, Guard, Judgement, Report, Saving};
use crate::paths::{Head, Repository};
use crate::secrets::Known;
use crate::site::{Site, proof};
use crate::{storage, text};

const MAX_NAME_BYTES: usize = 200;
const MAX_MASKS: usize = 20;
const MAX_PATH_BYTES: usize = 1024;
/// How long a hook that is failing waits for its entry to be written.
const FAULT_PATIENCE: Duration = Duration::from_millis(500);

static DRAFT: Mutex<Option<Draft>> = Mutex::new(None);

struct Draft {
    entry: Entry,
    began: Instant,
    state: Option<PathBuf>,
    capture_notice: Option<String>,
    capture_failed: bool,
}

/// Starts the clock, captures the payload if that is asked for, and gives the id of the entry.
pub fn received(raw: &[u8]) -> String {
    let mut draft = Draft::new();
    if capture::is_on() {
        let known = draft.guess_site().map(|site| site.secrets.known()).unwrap_or_default();
        match known.masked(&String::from_utf8_lossy(raw)) {
            Cow::Owned(masked) => draft.capture(masked.as_bytes()),
            Cow::Borrowed(_) => draft.capture(raw),
        }
    }
    slot().insert(draft).entry.id.clone()
}

pub fn understood(site: &Site, event: &Event) {
    let mut draft = take();
    draft.place(site);
    // Usually no policy asks for these, and then there is no entry.
    if !event.body.kind().is_some_and(EventKind::is_optional) {
        draft.describe(event, &known_at(Some(site), event));
        draft.name_repository(site, event.cwd.as_deref());
    }
    *slot() = Some(draft);
}

/// Writes the entry and gives its id, which is another hook's if that was quicker. Trouble becomes a notice, and
/// changes no verdict. `is_masked` if the client takes the masks that the judgement has.
pub fn record(
    judgement: &mut Judgement,
    guards: &[Guard],
    delivery: &Delivery,
    site: Option<&Site>,
    is_masked: bool,
) -> Option<String> {
    let mut draft = take();
    let event = &judgement.facts.event;
    let known = known_at(site, event);
    let names = judgement.masks.iter().take(MAX_MASKS).map(|mask| mask.name.clone()).collect();
    *if is_masked { &mut draft.entry.masked } else { &mut draft.entry.shown } = names;
    if draft.entry.directory.is_none() {
        draft.guess_site();
    }
    if draft.entry.event.is_none() {
        draft.describe(event, &known);
        site.inspect(|site| draft.name_repository(site, event.cwd.as_deref()));
    }
    draft.entry.verdict = judgement.decision.name().to_owned();
    draft.entry.rewrite = judgement.decision.rewrite.as_ref().map(|changes| redact::input(changes, &known).0);
    draft.entry.fingerprint.clone_from(&judgement.fingerprint);
    match &judgement.saving {
        Saving::Saved { id, .. } => draft.entry.saved = Some(id.clone()),
        Saving::Failed(why) => draft.entry.unsaved = Some(redact::message(why)),
        Saving::Unneeded => {}
    }
    draft.entry.confinable = judgement.can_confine;
    if let Some(aftermath) = &judgement.aftermath {
        draft.entry.changed = aftermath.changed.iter().map(|name| redact::message(name)).collect();
        draft.entry.saved.clone_from(&aftermath.save);
    } else if judgement.reports.is_empty() {
        let report = judgement.notices.first().unwrap_or(&judgement.message);
        draft.entry.error = Some(redact::message(report.split_once("error: ").map_or(report, |(_, cause)| cause)));
    }
    let rounds = judgement.reports.iter().zip(guards.iter().cycle());
    let redacted = event.call().filter(|_| !draft.is_proof());
    let originals = LazyCell::new(|| redacted.map(|call| redact::originals(&call.input, &known)).unwrap_or_default());
    let mut policies: Vec<_> = rounds.map(|(report, guard)| policy_entry(report, guard, event, &originals)).collect();
    for encounter in judgement.aftermath.iter().flat_map(|aftermath| &aftermath.encounters) {
        policies.retain(|policy| policy.name != encounter.keeper.policy || policy.reason.is_some());
        policies.push(encounter_entry(encounter));
    }
    draft.entry.policies = to_raw_value(&policies).ok();
    draft.entry.mark = Some(mark(&draft.entry, &policies, delivery));

    if draft.capture_failed || matches!(event.body, EventBody::SessionStart) {
        judgement.notices.extend(draft.capture_notice.take());
    }
    let unwritten = |trouble: String| {
        let trouble = text::line(&trouble, 500);
        judgement.notices.push(format!("denywins: this decision is not in the journal: {trouble}. Guards still work."));
    };
    draft.write().map_err(unwritten).ok()
}

/// Notes what a person has done with one of our commands, such as `allow` or `pause`.
pub fn record_act(site: &Site, command: &str, note: &str, policies: &[&Instance]) -> Result<(), String> {
    let mut draft = Draft::new();
    draft.place(site);
    draft.name_repository(site, None);
    let lifted = |instance: &&Instance| PolicyEntry {
        name: instance.name.clone(),
        verdict: "pass".to_owned(),
        layer: Some(instance.layer_name().to_owned()),
        baseline: instance.baseline().map(|baseline| baseline.label()),
        ..PolicyEntry::default()
    };
    let policies = Vec::from_iter(policies.iter().map(lifted));
    draft.entry.policies = to_raw_value(&policies).ok().filter(|_| !policies.is_empty());
    (draft.entry.event, draft.entry.verdict) = (Some(command.to_owned()), "pass".to_owned());
    draft.entry.note = Some(shortened(note, MAX_PATH_BYTES));
    draft.write().map(drop)
}

/// For a hook that cannot answer at all. The disk may be the cause, so this does not wait for long.
pub fn record_fault(fault: &Fault, blocks: bool) {
    let (fault, (done, wait)) = (fault.to_string(), mpsc::channel());
    let write = move || {
        let mut draft = take();
        if draft.entry.directory.is_none() {
            draft.guess_site();
        }
        draft.entry.verdict = if blocks { "deny" } else { "pass" }.to_owned();
        draft.entry.error = Some(redact::message(&fault));
        _ = done.send(draft.write());
    };
    if thread::Builder::new().spawn(write).is_ok() {
        _ = wait.recv_timeout(FAULT_PATIENCE);
    }
}

/// The values to keep out of the entry of a call.
fn known_at(site: Option<&Site>, event: &Event) -> Rc<Known> {
    site.filter(|_| event.call().is_some()).map(|site| site.secrets.known()).unwrap_or_default()
}

fn slot() -> MutexGuard<'static, Option<Draft>> {
    DRAFT.lock().unwrap_or_else(PoisonError::into_inner)
}

fn take() -> Draft {
    slot().take().unwrap_or_else(Draft::new)
}

impl Draft {
    fn new() -> Self {
        let now = SystemTime::now().max(SystemTime::UNIX_EPOCH);
        let id = storage::new_id();
        let time = humantime::format_rfc3339_millis(now).to_string();
        Self {
            entry: Entry { version: VERSION, id, time, ..Entry::default() },
            began: Instant::now(),
            state: None,
            capture_notice: None,
            capture_failed: false,
        }
    }

    /// Without a payload to go by, the environment is all that says where the client is.
    fn guess_site(&mut self) -> Option<Site> {
        let site = Site::new(Client::DEFAULT.directory(&Payload::new()).as_deref()).ok()?;
        self.place(&site);
        self.name_repository(&site, None);
        Some(site)
    }

    fn place(&mut self, site: &Site) {
        self.state.clone_from(&site.folders.state);
        self.entry.directory = Some(shortened(site.directory.as_str(), MAX_PATH_BYTES));
    }

    /// The branch is that of the worktree in which the agent is.
    fn name_repository(&mut self, Site { root, disk, directory, .. }: &Site, cwd: Option<&str>) {
        let moved = cwd.filter(|cwd| *cwd != directory.as_str()).map(|cwd| directory.join(cwd, disk.style));
        let worktree = moved.and_then(|cwd| root.counterpart_at(&cwd));
        let head = Repository::at(disk, worktree.as_ref().unwrap_or(&root.folder)).map(|checkout| checkout.head());
        self.entry.branch =
            if let Some(Head::Branch(name)) = head { Some(shortened(&name, MAX_NAME_BYTES)) } else { None };
        self.entry.repository = root.remotes().first().map(|name| shortened(name, MAX_PATH_BYTES));
    }

    fn is_proof(&self) -> bool {
        self.state.as_deref().and_then(proof::file).is_some()
    }

    fn capture(&mut self, raw: &[u8]) {
        let Some(state) = self.state.as_deref().filter(|_| !self.is_proof()) else { return };
        let kept = capture::keep(state, &self.entry.id, raw);
        let folder = text::line(&capture::folder(state).to_string_lossy(), 300);
        self.capture_failed = kept.is_err();
        self.capture_notice = Some(match kept {
            Ok(()) => format!("denywins: {} keeps raw payloads, secrets included, in {folder}.", capture::VARIABLE),
            Err(error) => format!("denywins: cannot capture this payload in {folder}: {error}."),
        });
    }

    fn describe(&mut self, event: &Event, known: &Known) {
        let name = |name: &str| shortened(name, MAX_NAME_BYTES);
        let (is_proof, entry, agent) = (self.is_proof(), &mut self.entry, &event.agent);
        entry.client = Some(event.client.to_owned());
        entry.session = event.session.as_deref().map(name);
        entry.event = Some(name(event.body.name()));
        entry.agent =
            Some(Agent { name: agent.name.as_deref().map(name), id: agent.id.as_deref().map(name), ..*agent });
        let cwd = event.cwd.as_deref().filter(|cwd| Some(*cwd) != entry.directory.as_deref());
        entry.cwd = cwd.map(|cwd| shortened(cwd, MAX_PATH_BYTES));
        if let Some(call) = event.call() {
            // `prove` finds its canaries by their text, so nothing is redacted. It deletes the file when it ends.
            let (input, omitted) =
                if is_proof { (call.input.clone(), Vec::new()) } else { redact::input(&call.input, known) };
            entry.tool = Some(name(&call.tool));
            entry.input = to_raw_value(&input).ok();
            entry.omitted = omitted;
        }
    }

    fn write(mut self) -> Result<String, String> {
        let state = self.state.ok_or("there is no home folder to keep it in; set HOME")?;
        // The user database may lie on another machine, so it is only asked where the client's environment is silent.
        let user =
            ["USER", "USERNAME"].into_iter().find_map(|name| env::var(name).ok().filter(|user| !user.is_empty()));
        self.entry.user = user.or_else(|| whoami::username().ok()).map(|user| shortened(&user, MAX_NAME_BYTES));
        self.entry.machine = whoami::hostname().ok();
        self.entry.denywins = Some(env!("CARGO_PKG_VERSION").to_owned());
        self.entry.micros = self.began.elapsed().as_micros() as u64;
        let mut line = Vec::with_capacity(2 << 10);
        serde_json::to_writer(&mut line, &self.entry).map_err(|error| error.to_string())?;
        line.push(b'\n');
        let earlier = store::append(&state, &line, self.entry.mark.as_deref());
        earlier.map(|id| id.unwrap_or(self.entry.id)).map_err(|error| {
            format!("cannot write {}: {error}; check its permissions and free space", store::file(&state, 0).display())
        })
    }
}

/// Identifies an event and its verdicts, the same in every hook that gets it. Without an event id, a repeat is only
/// known by reaching the same hook again, so the hook's own mark follows after a dot.
fn mark(entry: &Entry, policies: &[PolicyEntry], delivery: &Delivery) -> String {
    let verdicts: Vec<_> = policies.iter().map(|policy| (&policy.name, &policy.verdict)).collect();
    let call = (&entry.tool, entry.input.as_ref().map(|input| input.get()), &entry.cwd);
    let caller =
        (&entry.client, &entry.directory, &entry.session, entry.agent.as_ref().map(|agent| (&agent.id, &agent.name)));
    let event = (&delivery.event_id, &entry.event, caller, call, &entry.verdict, &entry.error, verdicts);
    let event = BuildHasherDefault::<DefaultHasher>::default().hash_one(event);
    let receiver = delivery.event_id.is_none().then(|| format!(".{:04x}", delivery.receiver as u16));
    format!("{event:016x}{}", receiver.unwrap_or_default())
}

fn policy_entry(
    report: &Report,
    guard: &Guard,
    event: &Event,
    originals: &LazyCell<Originals, impl FnOnce() -> Originals>,
) -> PolicyEntry {
    let ready = guard.ready.as_ref().ok();
    let cleaned = |reason: String| match (event.call(), ready) {
        // The reason may quote the prompt or the tool's output, which the journal must not keep.
        _ if event.body.kind().is_some_and(EventKind::is_optional) => Omission::Text.mark().to_owned(),
        // What a granted command printed follows the first line.
        (call, _) if call.is_none() || !report.ran.is_empty() => {
            redact::message(reason.lines().next().unwrap_or_default())
        }
        // The reason may quote a file that the policy has read, which the journal must not keep.
        (_, Some(ready)) if !ready.policy.component.is_bundled() && !ready.context.grants.read.is_empty() => {
            Omission::Text.mark().to_owned()
        }
        (call, _) => {
            let saw_text = call.is_some_and(|call| call.command_line().is_some())
                || ready.is_some_and(|ready| may_read(ready, event, Omission::Text));
            redact::reason(&reason, originals, saw_text)
        }
    };
    let entry = PolicyEntry {
        name: report.policy.clone(),
        verdict: report.standing.name().to_owned(),
        layer: Some(guard.instance.layer_name().to_owned()),
        baseline: None,
        mode: report.mode,
        reason: reason_of(&report.standing).map(cleaned),
        rewritten: report.rewritten,
        allowed: report.is_allowed,
        excepted: report.is_excepted,
        advised: report.is_heard,
        restraint: report.restraint().map(str::to_owned),
        config: report
            .config
            .as_ref()
            .filter(|_| report.objects() || report.restraint().is_some())
            .map(|file| file.to_string_lossy().into_owned()),
        digest: report.digest.clone(),
        settings: ready.and_then(settings_mark),
        micros: report.time.as_micros() as u64,
    };
    let baseline =
        guard.instance.baseline().filter(|_| entry.is_involved() || !entry.is_idle() || entry.restraint.is_some());
    PolicyEntry { baseline: baseline.map(|baseline| baseline.label()), ..entry }
}

fn encounter_entry(Encounter { keeper, was_refused, reason }: &Encounter) -> PolicyEntry {
    PolicyEntry {
        name: keeper.policy.clone(),
        verdict: "pass".to_owned(),
        layer: Some(keeper.layer.clone()),
        baseline: keeper.baseline.clone(),
        reason: Some(redact::message(reason)),
        restraint: Some(if *was_refused { "confined" } else { "watched" }.to_owned()),
        config: Some(keeper.config.to_string_lossy().into_owned()),
        ..PolicyEntry::default()
    }
}

fn shortened(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    [&text[..text.floor_char_boundary(limit)], Omission::Part.mark()].concat()
}
