//! The ways in which the hook ends. Clients let a call run when its hook crashes, so every crash
//! is turned into status 2 with a reason on stderr, which blocks in all of them.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

// Exits without running destructors, which take time. Every reply ends in a newline, so it is flushed already.
use signal_hook::low_level::exit;

use crate::client::Client;
use crate::fault::Fault;
use crate::judge::message;
use crate::sandbox::compiler;
use crate::{journal, watchdog};

const BLOCKED: i32 = 2;

static BLOCKS: std::sync::LazyLock<Arc<AtomicBool>> = std::sync::LazyLock::new(|| Arc::new(AtomicBool::new(true)));
static ENDING: AtomicBool = AtomicBool::new(false);
static CLIENT: Mutex<Option<Client>> = Mutex::new(None);

pub fn answer_to(client: Client) {
    _ = CLIENT.lock().map(|mut known| *known = Some(client));
}

/// Turned off for events on which a block would loop the agent.
pub fn block_on_fault(blocks: bool) {
    BLOCKS.store(blocks, SeqCst);
}

pub fn catch_crashes() {
    std::panic::set_hook(Box::new(|panic| {
        fail(&Fault::new(
            format!("denywins {panic}"),
            "this is a bug: please report it, and try the call in another form",
        ))
    }));
    // A stack overflow or a failed allocation prints its cause and aborts.
    _ = signal_hook::flag::register_conditional_shutdown(signal_hook::consts::SIGABRT, BLOCKED, BLOCKS.clone());
}

pub fn fail_after(time: Duration, what: &'static str) {
    let late = move || {
        let problem = format!("{what} within {}", humantime::format_duration(time));
        fail(&if compiler::is_awaited() {
            Fault::new(problem + ", because a policy is still being compiled", "that goes on, so try again shortly")
        } else {
            Fault::new(problem, "try again; if it keeps happening, run `denywins sync` and `denywins doctor`")
        })
    };
    if let Err(error) = watchdog::after(time, late) {
        fail(&Fault::new(
            format!("cannot start a thread: {error}"),
            "check this machine's limits on processes and memory",
        ));
    }
}

pub fn fail(fault: &Fault) -> ! {
    claim_the_end();
    journal::record_fault(fault, BLOCKS.load(SeqCst));
    if BLOCKS.load(SeqCst) {
        block(&message::unjudged(fault));
    }
    let notice = format!("denywins could not judge this event.\n{}", message::fault(fault));
    _ = writeln!(io::stderr(), "{notice}");
    _ = writeln!(io::stdout(), "{}", serde_json::json!({ "systemMessage": notice }));
    exit(0)
}

/// `objection` is the reason, if the reply stops the call.
pub fn reply(text: &str, objection: Option<&str>) -> ! {
    claim_the_end();
    let delivered = text.is_empty() || writeln!(io::stdout(), "{text}").is_ok();
    match objection {
        Some(reason) if BLOCKS.load(SeqCst) && (!delivered || stdout_is_discarded()) => block(reason),
        _ => exit(0),
    }
}

fn block(reason: &str) -> ! {
    _ = writeln!(io::stderr(), "{reason}");
    if let Some(refusal) = CLIENT.lock().ok().and_then(|client| (*client)?.refusal(reason)) {
        _ = writeln!(io::stdout(), "{refusal}");
    }
    exit(BLOCKED)
}

/// Lets only one of the main thread and the watchdog speak.
fn claim_the_end() {
    if ENDING.swap(true, SeqCst) {
        // The other is about to exit, unless it is stuck on a client that does not read.
        thread::sleep(Duration::from_secs(1));
        exit(if BLOCKS.load(SeqCst) { BLOCKED } else { 0 });
    }
}

/// Rust opens the null device in place of a closed stdout, so writing to it succeeds.
fn stdout_is_discarded() -> bool {
    is_device(io::stdout()) && !io::IsTerminal::is_terminal(&io::stdout())
}

#[cfg(unix)]
pub fn is_device(stream: impl std::os::fd::AsFd) -> bool {
    use rustix::fs::{FileType, fstat};
    fstat(stream).is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode) == FileType::CharacterDevice)
}

#[cfg(not(unix))]
pub fn is_device<T>(_stream: T) -> bool {
    false
}
