//! `denywins hook`: one payload in, one reply out, whatever goes wrong.

mod exit;

use std::ffi::OsString;
use std::io::{self, Read};
use std::time::Duration;

use crate::client::{self, Answer, Client, Payload};
use crate::config::{Config, MAX_RUN_TIME, kept};
use crate::event::{Event, EventKind};
use crate::fault::Fault;
use crate::journal;
use crate::judge::{Delivery, Guard, Judge, Judgement};
use crate::sandbox::Sandbox;
use crate::site::{self, Site};

pub const MAX_PAYLOAD_BYTES: u64 = 64 << 20;
/// Each costs far more time and memory than its bytes do.
const MAX_PAYLOAD_VALUES: usize = 1_000_000;
const INPUT_DEADLINE: Duration = Duration::from_secs(5);
/// Registrations give the hook longer than these, so that it is denywins that answers.
pub const DEADLINE: Duration = Duration::from_secs(20);
pub const STOP_DEADLINE: Duration = MAX_RUN_TIME.saturating_add(DEADLINE);

#[derive(Default)]
pub struct Options {
    client: Option<&'static dyn Client>,
    event: Option<String>,
    home: Option<String>,
    usage_error: Option<String>,
}

impl Options {
    /// `None` if help is asked for.
    pub fn parse(arguments: impl Iterator<Item = OsString>) -> Option<Self> {
        let mut options = Self::default();
        let mut arguments = arguments.map(|argument| argument.to_string_lossy().into_owned());
        while let Some(argument) = arguments.next() {
            let (flag, attached) =
                argument.split_once('=').map_or((&*argument, None), |(flag, value)| (flag, Some(value)));
            let mut value = || attached.map(str::to_owned).or_else(|| arguments.next()).unwrap_or_default();
            match flag {
                "-h" | "--help" => return None,
                "--event" => options.event = Some(value()),
                "--home" => options.home = Some(value()),
                "--client" => {
                    let name = value();
                    options.client = client::named(&name);
                    if options.client.is_none() {
                        options.usage_error = Some(format!("there is no client `{name}`"));
                    }
                }
                _ => options.usage_error = Some(format!("`denywins hook` has no option `{argument}`")),
            }
        }
        Some(options)
    }
}

pub fn run(options: Options) -> ! {
    exit::catch_crashes();
    exit::answer_to(client::presumed(options.client));
    options.home.iter().for_each(|home| site::use_home(home.into()));
    exit::block_on_fault(!options.event.as_deref().is_some_and(client::must_not_block));
    exit::fail_after(INPUT_DEADLINE, "the client did not finish sending its payload");
    let raw = read_input().unwrap_or_else(|fault| exit::fail(&fault));
    exit::fail_after(DEADLINE, "the call was not judged");
    journal::received(&raw);
    let mut payload = decode(&raw).unwrap_or_else(|fault| exit::fail(&fault));
    // Its memory, which can be megabytes, is quicker to use again than fresh memory.
    drop(raw);
    let client = client::detect(&payload, options.client);
    exit::answer_to(client);
    let delivery = Delivery::now(client.event_id(&payload));
    let event = client.event(&mut payload, options.event.as_deref()).unwrap_or_else(|fault| exit::fail(&fault));
    exit::block_on_fault(matches!(event.kind, EventKind::BeforeTool(_)));
    if matches!(event.kind, EventKind::Stop { .. }) {
        exit::fail_after(STOP_DEADLINE, "the stop was not judged");
    }

    // No input is known to cause a panic, so the tests of debug builds ask for one.
    debug_assert!(std::env::var_os("DENYWINS_DEBUG_PANIC").is_none());

    let reply = |mut judgement: Judgement, guards: &[Guard]| -> ! {
        journal::record(&mut judgement, guards, &delivery);
        let Judgement { facts, decision, message, notices, .. } = &judgement;
        let text = client.reply(&Answer { payload: &payload, event: &facts.event, decision, message, notices });
        exit::reply(&text, decision.stops().then_some(message))
    };
    if let Some(problem) = options.usage_error {
        reply(Judgement::of_fault(event, &Fault::new(problem, "run `denywins init` to register the hook again")), &[]);
    }
    match Site::new(client.directory(&payload).as_deref()) {
        Ok(site) => judge(&site, event, delivery.clone(), |judgement, guards| reply(judgement, guards)),
        Err(fault) => reply(Judgement::of_fault(event, &fault), &[]),
    }
}

/// Hands the judgement on while everything is still loaded: exiting is quicker than tidying up.
fn judge<T>(site: &Site, event: Event, delivery: Delivery, finish: impl FnOnce(Judgement, &[Guard]) -> T) -> T {
    journal::understood(site, &event);
    match Config::load(site) {
        Ok(config) => {
            let sandbox = Sandbox::new(site.folders.cache.as_deref()).hurried();
            let judge = Judge::new(site, &config, &sandbox, journal::runs(site, &config, &event, delivery));
            if judge.guards.iter().all(|guard| guard.ready.is_ok()) {
                kept::remember(site, &config);
            }
            finish(judge.judge(event), &judge.guards)
        }
        Err(fault) => finish(Judgement::of_fault(event, &fault), &[]),
    }
}

fn read_input() -> Result<Vec<u8>, Fault> {
    let mut raw = Vec::with_capacity(8 << 10);
    io::stdin().lock().take(MAX_PAYLOAD_BYTES + 1).read_to_end(&mut raw).map_err(client::malformed)?;
    let limit = if raw.len() as u64 > MAX_PAYLOAD_BYTES {
        format!("{} MiB", MAX_PAYLOAD_BYTES >> 20)
    } else if has_too_many_values(&raw) {
        format!("{MAX_PAYLOAD_VALUES} JSON values")
    } else {
        return Ok(raw);
    };
    Err(Fault::new(format!("the payload is larger than the limit of {limit}"), "split the work into smaller calls"))
}

fn has_too_many_values(json: &[u8]) -> bool {
    let starts_value = |byte: &&u8| matches!(byte, b',' | b'[' | b'{');
    let (mut is_in_string, mut is_escaped) = (false, false);
    let outside_strings = json.iter().filter(|byte| {
        is_in_string ^= **byte == b'"' && !is_escaped;
        is_escaped = **byte == b'\\' && !is_escaped;
        !is_in_string
    });
    // Counting without regard to strings is many times quicker, and nearly always enough.
    json.len() > MAX_PAYLOAD_VALUES
        && json.iter().filter(starts_value).count() > MAX_PAYLOAD_VALUES
        && outside_strings.filter(starts_value).count() > MAX_PAYLOAD_VALUES
}

pub fn decode(raw: &[u8]) -> Result<Payload, Fault> {
    // Cursor on Windows starts with a byte-order mark.
    client::from_json(raw.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(raw)).map_err(client::malformed)
}
