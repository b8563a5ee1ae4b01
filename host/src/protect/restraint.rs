//! What one policy wants done about the programs of one call.

use super::confine::Region;
use super::guarded::Guarded;

#[derive(Debug)]
pub struct Restraint {
    /// In the checkouts where the call works.
    pub guarded: Guarded,
    /// What the agent is to do instead of changing those paths.
    pub instead: String,
    /// What will be read-only, in every checkout. The rest is watched.
    pub regions: Vec<Region>,
    /// A server works for the call, and could write where the call cannot.
    pub is_bypassed: bool,
    /// Why it is only watched, if the call itself is the reason.
    pub obstacle: Option<String>,
}

impl Restraint {
    pub fn confines(&self) -> bool {
        !self.regions.is_empty()
    }
}
