//! The host behind the `denywins` binary. This library exists for its own tests, benchmarks and
//! fuzzers, and is not a stable interface: policies use `denywins-sdk`.

pub mod agent_pattern;
pub mod authoring;
pub mod cli;
pub mod client;
pub mod component;
pub mod config;
pub mod decision;
pub mod doctor;
pub mod effects;
pub mod event;
pub mod fault;
pub mod hook;
pub mod journal;
pub mod judge;
pub mod paths;
pub mod process;
pub mod prove;
pub mod sandbox;
pub mod scripted;
pub mod share;
pub mod site;
pub mod storage;
pub mod text;
pub mod watchdog;
