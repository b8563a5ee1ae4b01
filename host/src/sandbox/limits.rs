//! What one instance of a policy may use. The limits grow with the call that it judges.

use std::time::{Duration, Instant};

use wasmtime::{ResourceLimiter, Result, bail, ensure};

use crate::watchdog::TICK;

pub const STACK_BYTES: usize = 1 << 20;
/// Python needs dozens.
pub const INSTANCES: usize = 200;
pub const HANDLES: usize = 100_000;
const FUEL: u64 = 400_000_000;
const FUEL_PER_BYTE: u64 = 2_000;
const MEMORY_BYTES: usize = 128 << 20;
const MEMORY_PER_BYTE: usize = 16;
/// What an element counts for as memory. It is far more than its size, since copying a table is slow and cannot be
/// interrupted.
const BYTES_PER_TABLE_ELEMENT: usize = 512;
const OUTPUT_BYTES: usize = 1 << 20;
const TIME: Duration = Duration::from_millis(600);
/// The host's own code, which answers a policy's questions, is far slower in a debug build.
const MICROSECONDS_PER_BYTE: u64 = if cfg!(debug_assertions) { 10 } else { 1 };
/// A match cannot be interrupted, so it is refused if it could take more steps than the fuel divided by this.
const FUEL_PER_MATCH_STEP: u64 = 20;

/// What a call into the host costs, in the unit of fuel.
pub const CALL_COST: u64 = 1_000;
/// The same for one that goes to the disk.
pub const DISK_COST: u64 = 20 * CALL_COST;

#[derive(Debug)]
pub struct Limits {
    pub fuel: u64,
    /// What one call may copy out of the guest.
    pub output_bytes: usize,
    /// Host calls draw on an allowance of their own, as large as the fuel.
    host_fuel: u64,
    /// Summed over all memories and tables, and what the host keeps for the policy.
    memory_left: usize,
    time_left: Duration,
    /// When time was last charged, and the thread's processor time then.
    looked: (Instant, Option<Duration>),
}

impl Limits {
    /// `size` is roughly the bytes of the call and its effects.
    pub fn for_input(size: usize) -> Self {
        let fuel = FUEL + FUEL_PER_BYTE * size as u64;
        Self {
            fuel,
            output_bytes: OUTPUT_BYTES + 2 * size,
            host_fuel: fuel,
            memory_left: MEMORY_BYTES + MEMORY_PER_BYTE * size,
            time_left: TIME + Duration::from_micros(MICROSECONDS_PER_BYTE * size as u64),
            looked: (Instant::now(), None),
        }
    }

    pub fn charge(&mut self, cost: u64) -> Result<()> {
        let Some(left) = self.host_fuel.checked_sub(cost) else { bail!("it ran out of fuel calling the host") };
        self.host_fuel = left;
        // Compiled code looks at the time only in loops and on entering a function.
        if self.looked.0.elapsed() >= TICK { self.tick() } else { Ok(()) }
    }

    /// Charges the time since the last look, but at most one tick: the rest went on a granted
    /// command, a slow disk or a suspended machine.
    pub fn tick(&mut self) -> Result<()> {
        let (now, processor) = (Instant::now(), processor_time());
        let (then, processor_then) = std::mem::replace(&mut self.looked, (now, processor));
        let spent = processor.zip(processor_then).map_or(now - then, |(now, then)| now.saturating_sub(then));
        let Some(left) = self.time_left.checked_sub(spent.min(TICK)) else { bail!("it ran out of time") };
        self.time_left = left;
        Ok(())
    }

    /// Gives back the time that was just spent, as far as [`Limits::tick`] charges it.
    pub fn excuse(&mut self, spent: Duration) {
        self.time_left += spent.min(TICK);
    }

    pub fn allow_match(&self, steps: u64) -> Result<()> {
        ensure!(
            steps <= self.fuel / FUEL_PER_MATCH_STEP,
            "its patterns are too costly to match against so long a path"
        );
        Ok(())
    }

    pub fn allocate(&mut self, bytes: usize) -> Result<()> {
        let Some(left) = self.memory_left.checked_sub(bytes) else { bail!("it went past its memory limit") };
        self.memory_left = left;
        Ok(())
    }
}

/// Roughly what the host remembers after following a path: each folder on the way.
pub fn bytes_to_follow(path: &str) -> usize {
    const LONGEST_FOLLOWED: usize = 4096;
    const BYTES_PER_ENTRY: usize = 100;
    (path.matches(['/', '\\']).count() + 1) * (path.len().min(LONGEST_FOLLOWED) + BYTES_PER_ENTRY)
}

/// How long this thread has run, where the system says, so that a busy machine denies no calls.
fn processor_time() -> Option<Duration> {
    let statistics = cfg!(target_os = "linux").then(|| std::fs::read_to_string("/proc/thread-self/schedstat"))?.ok()?;
    // A kernel that keeps no such statistics says 0.
    statistics.split(' ').next()?.parse().ok().filter(|nanoseconds| *nanoseconds > 0).map(Duration::from_nanos)
}

impl ResourceLimiter for Limits {
    fn memory_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> Result<bool> {
        self.allocate(desired.saturating_sub(current)).map(|()| true)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> Result<bool> {
        self.allocate(desired.saturating_sub(current).saturating_mul(BYTES_PER_TABLE_ELEMENT)).map(|()| true)
    }

    fn instances(&self) -> usize {
        INSTANCES
    }

    fn tables(&self) -> usize {
        32
    }

    // Each reserves gigabytes of address space.
    fn memories(&self) -> usize {
        8
    }
}
