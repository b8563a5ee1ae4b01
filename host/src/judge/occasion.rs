//! One event, however many hooks receive it.
//!
//! With the hook registered twice, two processes judge each event. Both give their own verdict, but
//! the second takes from the first what commands printed and how the stop was counted.

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::client::{self, Client, Payload};
use crate::decision::{Decision, Outcome};
use crate::event::{Event, EventBody};
use crate::sandbox::RunOutcome;
use crate::storage::{self, Record};

/// How long after one hook another may get the same event, where a client runs them in turn.
const PATIENCE: Duration = Duration::from_secs(60);
/// Longer than any event takes.
const KEPT: Duration = Duration::from_secs(2 * 3600);

/// How an event came to this process.
#[derive(Clone, Debug)]
pub struct Delivery {
    /// Names the event's journal entry, and what is saved for it.
    pub id: String,
    /// Whether the client would put a question to the user, rather than refuse the call.
    pub can_ask: bool,
    /// What tells the event from all others of its session, where the client gives that.
    pub event_id: Option<String>,
    /// The same before and after a call, where the client gives that.
    pub call_id: Option<String>,
    /// Where the client will write whether the call was refused.
    pub transcript: Option<PathBuf>,
    /// After a call, that call goes on. At a stop, some call does.
    pub has_background_work: bool,
    /// Tells one registration of the hook from another.
    pub receiver: u64,
    pub started: SystemTime,
}

impl Delivery {
    pub fn now(id: String, client: Client, payload: &Payload) -> Self {
        // `init` registers the bare name, and `init --user` a path.
        let receiver = BuildHasherDefault::<DefaultHasher>::default().hash_one(Vec::from_iter(std::env::args_os()));
        Self {
            id,
            can_ask: client.can_ask(payload),
            event_id: client.event_id(payload),
            call_id: client::call_id(payload),
            transcript: client.shell().and_then(|shell| shell.transcript(payload)),
            has_background_work: client.has_background_work(payload),
            receiver,
            started: SystemTime::now(),
        }
    }

    /// Whether the call may run after this decision, perhaps once the user has agreed.
    pub fn lets_run(&self, decision: &Decision) -> bool {
        !decision.stops() || decision.outcome == Outcome::Ask && self.can_ask
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Shared {
    receivers: Vec<u64>,
    changed: Option<SystemTime>,
    /// By folder and command.
    pub outcomes: BTreeMap<String, RunOutcome>,
    /// How many stops before this one were refused, once it has been counted as refused too.
    pub earlier_refusals: Option<u32>,
}

impl Record for Shared {
    const VERSION: u64 = 1;
}

/// Holds the event's other hooks off until it is dropped.
pub(super) struct Occasion {
    pub shared: Shared,
    file: PathBuf,
    _turn: File,
}

impl Occasion {
    pub fn file(cache: &Path, event: &Event, delivery: &Delivery) -> PathBuf {
        let what = match &event.body {
            EventBody::BeforeTool(call) => serde_json::to_string(call).unwrap_or_default(),
            EventBody::AfterTool { call, .. } => format!("after {}", serde_json::to_string(call).unwrap_or_default()),
            other => format!("{other:?}"),
        };
        let key = format!("{:?}", (event.client, &event.session, &event.agent.id, &delivery.event_id, what));
        cache.join("events").join(storage::name_for(key.as_bytes())).with_extension("json")
    }

    /// Waits for any other hook that is at work on the event.
    pub fn join(file: PathBuf, delivery: &Delivery) -> Option<Self> {
        storage::forget_old(file.parent()?, KEPT);
        let turn = storage::lock(&file).ok()?;
        // Without an event id: if this same hook has handled such an event before, this one is new.
        let is_same = |shared: &Shared| match shared.changed.map(|changed| delivery.started.duration_since(changed)) {
            Some(Ok(since)) => {
                since < PATIENCE && (delivery.event_id.is_some() || !shared.receivers.contains(&delivery.receiver))
            }
            Some(Err(ahead)) => ahead.duration() < KEPT,
            None => false,
        };
        let mut shared = Shared::load(&file).ok().filter(is_same).unwrap_or_default();
        shared.receivers.push(delivery.receiver);
        Some(Self { shared, file, _turn: turn })
    }

    pub fn save(&mut self) {
        self.shared.changed = Some(SystemTime::now());
        _ = self.shared.save(&self.file);
    }
}
