#![no_main]

#[path = "../../tests/core/invariants.rs"]
#[allow(dead_code)]
mod invariants;

libfuzzer_sys::fuzz_target!(|raw: &[u8]| invariants::of_payload(raw));
