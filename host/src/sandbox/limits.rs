//! What one instance of a policy may use. The limits grow with the call that it judges.

use wasmtime::{ResourceLimiter, Result, bail};

pub const STACK_BYTES: usize = 1 << 20;
const FUEL: u64 = 400_000_000;
const FUEL_PER_BYTE: u64 = 2_000;
const MEMORY_BYTES: usize = 128 << 20;
const MEMORY_PER_BYTE: usize = 16;
const OUTPUT_BYTES: usize = 1 << 20;
/// In watchdog ticks during which the policy was seen running, so a busy machine does not count.
const TICKS: u64 = 7;
const BYTES_PER_TICK: u64 = 100_000;

/// What a call into the host costs, in the unit of fuel.
pub const CALL_COST: u64 = 1_000;

#[derive(Debug)]
pub struct Limits {
    pub fuel: u64,
    /// What one call may copy out of the guest.
    pub output_bytes: usize,
    /// Host calls draw on an allowance of their own, as large as the fuel.
    host_fuel: u64,
    /// Summed over all memories and tables.
    memory_left: usize,
    ticks_left: u64,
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
            ticks_left: TICKS + size as u64 / BYTES_PER_TICK,
        }
    }

    pub fn charge(&mut self, cost: u64) -> Result<()> {
        let Some(left) = self.host_fuel.checked_sub(cost) else { bail!("it ran out of fuel calling the host") };
        self.host_fuel = left;
        Ok(())
    }

    pub fn tick(&mut self) -> Result<()> {
        let Some(left) = self.ticks_left.checked_sub(1) else { bail!("it ran out of time") };
        self.ticks_left = left;
        Ok(())
    }

    fn allocate(&mut self, bytes: usize) -> Result<bool> {
        let Some(left) = self.memory_left.checked_sub(bytes) else { bail!("it went past its memory limit") };
        self.memory_left = left;
        Ok(true)
    }
}

impl ResourceLimiter for Limits {
    fn memory_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> Result<bool> {
        self.allocate(desired.saturating_sub(current))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> Result<bool> {
        self.allocate(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    // Python needs dozens of instances. Each memory reserves gigabytes of address space.
    fn instances(&self) -> usize {
        200
    }

    fn tables(&self) -> usize {
        32
    }

    fn memories(&self) -> usize {
        8
    }
}
