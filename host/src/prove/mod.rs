//! Shows that each guard fires, by sending it calls that it must stop.

mod history;

pub use history::{last_live_proof, remember_live_proof};
