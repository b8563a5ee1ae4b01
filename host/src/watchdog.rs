//! The one background thread. It keeps time for the sandbox and for the hook's deadline, since
//! neither fuel nor epochs can interrupt the host's own code.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

pub const TICK: Duration = Duration::from_millis(100);

type Action = Box<dyn Fn() + Send>;

struct Duties {
    started: bool,
    each_tick: Vec<Action>,
    deadline: Option<(Instant, Action)>,
}

static DUTIES: Mutex<Duties> = Mutex::new(Duties { started: false, each_tick: Vec::new(), deadline: None });

/// Starts the thread with a short job, which the process may end without.
pub fn start_with(job: fn()) -> io::Result<()> {
    started(job).map(drop)
}

pub fn every_tick(action: impl Fn() + Send + 'static) -> io::Result<()> {
    started(|| {})?.each_tick.push(Box::new(action));
    Ok(())
}

/// Replaces the deadline.
pub fn after(time: Duration, action: impl Fn() + Send + 'static) -> io::Result<()> {
    started(|| {})?.deadline = Some((Instant::now() + time, Box::new(action)));
    Ok(())
}

/// Stops the deadline's clock while `work` runs.
pub fn apart<T>(work: impl FnOnce() -> T) -> T {
    let (deadline, started) = (duties().deadline.take(), Instant::now());
    let result = work();
    duties().deadline = deadline.map(|(due, action)| (due + started.elapsed(), action));
    result
}

fn duties() -> MutexGuard<'static, Duties> {
    DUTIES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn started(first_job: fn()) -> io::Result<MutexGuard<'static, Duties>> {
    let mut duties = duties();
    if !duties.started {
        thread::Builder::new().spawn(move || keep_time(first_job))?;
        duties.started = true;
    }
    Ok(duties)
}

fn keep_time(first_job: fn()) {
    first_job();
    loop {
        thread::sleep(TICK);
        let mut duties = duties();
        duties.each_tick.iter().for_each(|action| action());
        if let Some((_, action)) = duties.deadline.take_if(|(due, _)| *due <= Instant::now()) {
            action();
        }
    }
}
