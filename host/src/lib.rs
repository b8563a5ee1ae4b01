//! The host behind the `denywins` binary. This library exists for its own tests, benchmarks and
//! fuzzers, and is not a stable interface: policies use `denywins-sdk`.

pub mod authoring;
pub mod cli;
pub mod client;
pub mod component;
pub mod config;
pub mod decision;
pub mod effects;
pub mod event;
pub mod exposure;
pub mod fault;
pub mod hook;
pub mod journal;
pub mod judge;
pub mod manage;
pub mod paths;
pub mod process;
pub mod protect;
pub mod sandbox;
pub mod secrets;
pub mod share;
pub mod site;
pub mod stakes;
pub mod storage;
pub mod syntax;
pub mod text;
pub mod text_list;
pub mod watchdog;
