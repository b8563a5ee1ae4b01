//! `denywins hook`: one payload in, one reply out, whatever goes wrong.

mod advice;
mod exit;
mod masks;
mod next_steps;
mod registration;

use std::ffi::OsString;
use std::io::{self, Read};
use std::time::Duration;

use crate::client::{self, Answer, Client, MAX_PAYLOAD_BYTES};
use crate::config::{Config, MAX_RUN_TIME, kept};
use crate::event::{Event, EventBody, EventKind};
use crate::fault::Fault;
use crate::judge::{Delivery, Guard, Judge, Judgement, Runs, aftermath};
use crate::sandbox::Sandbox;
use crate::site::{self, Site, proof};
use crate::{journal, watchdog};

/// A JSON value costs far more time and memory than its bytes do, so their number has a limit of its own.
const MAX_PAYLOAD_VALUES: usize = 1_000_000;
const INPUT_DEADLINE: Duration = Duration::from_secs(5);
const DEADLINE: Duration = Duration::from_secs(20);

/// The longest that the hook can take, with granted commands. Registrations give it longer, so that it is denywins
/// that answers.
pub fn longest_time(kind: EventKind) -> Duration {
    // A person is waiting at a prompt.
    if kind == EventKind::Prompt { DEADLINE } else { MAX_RUN_TIME + DEADLINE }
}

/// When denywins gives up. The clock stands still while a granted command runs.
pub fn deadline(kind: EventKind) -> Duration {
    if kind == EventKind::Stop { MAX_RUN_TIME + DEADLINE } else { DEADLINE }
}

#[derive(Default)]
pub struct Options {
    client: Option<Client>,
    event: Option<String>,
    home: Option<String>,
    usage_error: Option<String>,
}

impl Options {
    /// For a start without arguments by a client that reads Claude Code's settings, but drops a handler's `args`.
    pub fn implied() -> Option<Self> {
        let is_fed = !io::IsTerminal::is_terminal(&io::stdin()) && !exit::is_device(io::stdin());
        (is_fed && Client::DEFAULT.directory(&Default::default()).is_some())
            .then(|| Self { client: Some(Client::DEFAULT), ..Self::default() })
    }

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
                    options.client = Client::named(&name);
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
    let presumed = Client::presumed(options.client);
    exit::answer_to(presumed);
    options.home.iter().for_each(|home| site::use_home(home.into()));
    let flagged = options.event.as_deref().and_then(|name| presumed.event_named(name));
    let may_be_a_call = flagged.is_none_or(|event| event.kind.fails_closed());
    exit::block_on_fault(may_be_a_call);
    if may_be_a_call {
        // About half of all calls need wasmtime. Setting the deadline reports a thread that cannot start.
        _ = watchdog::start_with(Sandbox::start_runtime);
    }
    exit::fail_after(INPUT_DEADLINE, "the client did not finish sending its payload");
    let raw = read_input().unwrap_or_else(|fault| exit::fail(&fault));
    exit::fail_after(DEADLINE, "the call was not judged");
    let id = journal::received(&raw);
    let mut payload = client::decode(&raw).unwrap_or_else(|fault| exit::fail(&fault));
    // Freed now, so that later allocations reuse its memory, which is quicker than fresh pages.
    drop(raw);
    let client = Client::of_payload(&payload, options.client);
    exit::answer_to(client);
    let delivery = Delivery::now(id, client, &payload);
    let named = payload.get("hook_event_name").and_then(|name| client.event_named(name.as_str()?));
    named.inspect(|event| exit::block_on_fault(event.kind.fails_closed()));
    let event = client.event(&mut payload, options.event.as_deref()).unwrap_or_else(|fault| exit::fail(&fault));
    exit::block_on_fault(event.body.kind().is_some_and(EventKind::fails_closed));
    if event.is(EventKind::Stop) {
        exit::fail_after(deadline(EventKind::Stop), "the stop was not judged");
    }

    // No input is known to cause a panic, so the tests of debug builds ask for one.
    debug_assert!(std::env::var_os("DENYWINS_DEBUG_PANIC").is_none());

    let reply = |mut judgement: Judgement, guards: &[Guard], site: Option<&Site>| -> ! {
        if let Some(aftermath) = site.and_then(|site| aftermath::of(site, &judgement.facts.event, &delivery)) {
            judgement.add(aftermath);
        }
        let masked = site.and_then(|site| masks::apply(&mut judgement, site, client, &payload));
        if !judgement.is_empty()
            && let Some(entry) = journal::record(&mut judgement, guards, &delivery, site, masked.is_some())
        {
            next_steps::after_a_stop(&mut judgement, &entry);
        }
        if let Some(site) = site {
            next_steps::after_a_save(&mut judgement, site);
            advice::deliver(&mut judgement, site, client, &delivery);
        }
        judgement.pad_command();
        let Judgement { facts, decision, message, notices, .. } = &judgement;
        let (event, masked) = (&facts.event, masked.as_ref());
        let text = client.reply(&Answer { payload: &payload, event, decision, message, notices, masked });
        exit::reply(&text, decision.stops().then_some(message))
    };
    if let Some(problem) = options.usage_error {
        reply(
            Judgement::of_fault(event, &Fault::new(problem, "run `denywins init` to register the hook again")),
            &[],
            None,
        );
    }
    match Site::new(client.directory(&payload).as_deref()) {
        Ok(site) => {
            judge(&site, client, event, delivery.clone(), |judgement, guards| reply(judgement, guards, Some(&site)))
        }
        Err(fault) => reply(Judgement::of_fault(event, &fault), &[], None),
    }
}

/// Hands the judgement on while everything is still loaded: exiting is quicker than tidying up.
fn judge<T>(
    site: &Site,
    client: Client,
    event: Event,
    delivery: Delivery,
    finish: impl FnOnce(Judgement, &[Guard]) -> T,
) -> T {
    journal::understood(site, &event);
    match Config::load(site) {
        Ok(config) => {
            let sandbox = Sandbox::new(site.folders.cache.as_deref()).hurried();
            let judge = Judge::new(site, &config, &sandbox, runs(site, &config, &event, delivery));
            if judge.guards.iter().all(|guard| guard.ready.is_ok()) {
                kept::remember(site, &config);
            }
            let mut judgement = judge.judge(event);
            if judgement.facts.event.is(EventKind::SessionStart) {
                registration::mention_shortfalls(site, client, &mut judgement.notices);
            }
            finish(judgement, &judge.guards)
        }
        Err(fault) => finish(Judgement::of_fault(event, &fault), &[]),
    }
}

/// At a stop that `denywins prove` has caused, granted commands are
/// taken to fail, and to pass once the stop is repeated, which shows both verdicts and runs nothing.
fn runs(site: &Site, config: &Config, event: &Event, delivery: Delivery) -> Runs {
    match event.body {
        EventBody::Stop { repeated } if site.folders.state.as_deref().and_then(proof::file).is_some() => {
            let names = config.instances.iter().flat_map(|instance| instance.grants.run.keys());
            Runs::Pretended(names.map(|name| (name.clone(), repeated)).collect())
        }
        _ => Runs::Real(delivery),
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
