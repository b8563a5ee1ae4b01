//! The part of the host that reads input. All of it would bring in wasmtime, which takes many minutes to
//! instrument and slows every run.

#![allow(dead_code)]

#[path = "../host/src/authoring/case.rs"]
pub mod case;
#[path = "../host/src/client/mod.rs"]
pub mod client;
#[path = "../host/src/component.rs"]
pub mod component;
#[path = "../host/src/config/mod.rs"]
pub mod config;
#[path = "../host/src/decision.rs"]
pub mod decision;
#[path = "../host/src/effects/mod.rs"]
pub mod effects;
#[path = "../host/src/event.rs"]
pub mod event;
#[path = "../host/src/fault.rs"]
pub mod fault;
#[path = "../host/src/paths/mod.rs"]
pub mod paths;
#[path = "../host/src/manage/setup/permissions.rs"]
pub mod permissions;
#[path = "../host/src/secrets/mod.rs"]
pub mod secrets;
#[path = "../host/src/site/mod.rs"]
pub mod site;
#[path = "../host/src/storage.rs"]
pub mod storage;
#[path = "../host/src/syntax/mod.rs"]
pub mod syntax;
#[path = "../host/src/text.rs"]
pub mod text;
#[path = "../host/src/text_list.rs"]
pub mod text_list;
