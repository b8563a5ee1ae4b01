//! The real binary with real components, end to end. The fixtures need a POSIX shell and git.
#![cfg(unix)]

mod authoring;
mod clients;
mod core;
mod doctor;
mod guards;
mod harness;
mod inline;
mod journal;
mod prove;
mod rules;
mod sandbox;
mod secrets;
mod share;
mod shell;
mod sql;
mod stakes;
mod structure;
mod unseen;
