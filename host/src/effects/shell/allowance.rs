//! What analysis may still spend on one call.
//!
//! No part of a call can use up what the rest needs. Each command leaves a share for those after
//! it, loops stop unrolling long before anything runs out, and a command of the call's own text
//! that finds too little left is given more.

use std::cell::Cell;

use super::limits;

#[derive(Clone, Copy)]
pub enum Cost {
    Steps,
    Text,
    Code,
    Accesses,
    Files,
    Entries,
    Searched,
    Unpacked,
}

type Amounts = [usize; 8];

/// For each cost: the whole call's allowance, and the minimum for each command of the call's own text. A cost has
/// no minimum if running out of it already makes analysis assume the worst.
const ALLOWANCES: [(usize, usize); 8] = [
    (limits::STEPS, 100),
    (limits::EXPANDED_BYTES, 128 << 10),
    (limits::PARSED_BYTES, 8 << 10),
    (limits::ACCESSES, 50),
    (limits::FOLLOWED_FILES, 4),
    (limits::WALKED_ENTRIES, 1000),
    (limits::SEARCHED_BYTES, 0),
    (limits::UNPACKED_BYTES, 0),
];

/// A command must leave this fraction of what remains (1/8) to the commands after it.
const LEFT_FOR_LATER: usize = 8;

pub struct Allowance {
    used: Cell<Amounts>,
    total: Cell<Amounts>,
    /// What the running command must leave to later ones.
    reserved: Cell<Amounts>,
    top_ups: Cell<usize>,
}

/// What was reserved before a command began.
pub struct Reserved(Amounts);

/// How much may be spent before a loop stops unrolling.
#[derive(Clone, Copy)]
pub struct Mark(Amounts);

impl Allowance {
    pub fn new() -> Self {
        let total = ALLOWANCES.map(|(total, _)| total).into();
        Self { used: Cell::default(), total, reserved: Cell::default(), top_ups: Cell::new(0) }
    }

    fn rooms(&self) -> Amounts {
        let (used, total, reserved) = (self.used.get(), self.total.get(), self.reserved.get());
        std::array::from_fn(|at| total[at].saturating_sub(used[at] + reserved[at]))
    }

    pub fn room(&self, cost: Cost) -> usize {
        self.rooms()[cost as usize]
    }

    /// Whether there was room. If not, what room there was is used, since the work may be done already.
    pub fn spend(&self, cost: Cost, amount: usize) -> bool {
        let (room, mut used) = (self.room(cost), self.used.get());
        used[cost as usize] += amount.min(room);
        self.used.set(used);
        amount <= room
    }

    /// Makes room for work that grows only with something that is paid for already.
    pub fn grant(&self, cost: Cost, amount: usize) {
        let mut total = self.total.get();
        total[cost as usize] += amount;
        self.total.set(total);
    }

    /// Gives a command of the call's own text its minimum. False once that has been needed too often.
    pub fn top_up(&self) -> bool {
        let (rooms, total) = (self.rooms(), self.total.get());
        if rooms.iter().zip(ALLOWANCES).all(|(room, (_, least))| *room >= least) {
            return true;
        }
        self.top_ups.set(self.top_ups.get() + 1);
        if self.top_ups.get() > limits::TOP_UPS {
            return false;
        }
        // Twice the minimum, so that a run of small commands needs few top-ups.
        self.total.set(std::array::from_fn(|at| total[at] + (2 * ALLOWANCES[at].1).saturating_sub(rooms[at])));
        true
    }

    /// Keeps a share back until [`Allowance::release`].
    pub fn reserve(&self) -> Reserved {
        let (rooms, before) = (self.rooms(), self.reserved.get());
        self.reserved.set(std::array::from_fn(|at| before[at] + rooms[at] / LEFT_FOR_LATER));
        Reserved(before)
    }

    pub fn release(&self, Reserved(before): Reserved) {
        self.reserved.set(before);
    }

    /// All loops together get half of the call's allowance, and each gets half of what is left of that.
    pub fn mark(&self) -> Mark {
        let (used, rooms) = (self.used.get(), self.rooms());
        Mark(std::array::from_fn(|at| match ALLOWANCES[at] {
            (_, 0) => usize::MAX,
            (total, _) => used[at] + (total / 2).saturating_sub(used[at]).min(rooms[at] / 2) / 2,
        }))
    }

    pub fn is_past(&self, Mark(mark): Mark) -> bool {
        self.used.get().iter().zip(mark).any(|(used, mark)| *used > mark)
    }
}
