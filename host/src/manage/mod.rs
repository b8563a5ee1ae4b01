//! What people run to set the hook up, and to see that it works. The hook itself uses none of it.

pub mod doctor;
pub mod exceptions;
pub mod prove;
pub mod replay;
pub mod restraints;
pub mod scripted;
pub mod setup;
pub mod survey;
