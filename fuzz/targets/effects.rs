#![no_main]

#[path = "../../tests/core/invariants.rs"]
#[allow(dead_code)]
mod invariants;

libfuzzer_sys::fuzz_target!(|line: &str| invariants::of_command(line));
