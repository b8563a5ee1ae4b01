//! The host behind the `denywins` binary. This library exists for its own tests, benchmarks and
//! fuzzers, and is not a stable interface: policies use `denywins-sdk`.

pub mod agent_pattern;
pub mod effects;
pub mod event;
pub mod paths;
pub mod text;
