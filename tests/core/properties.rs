//! Real inputs, spliced and damaged at random.

use std::fs;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::invariants;
use crate::harness::cases;

fn commands() -> Vec<String> {
    let files = fs::read_dir(cases("")).unwrap().flatten().map(|entry| entry.path());
    let mut files: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|extension| extension == "jsonl")).collect();
    files.sort();
    let text: String = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    text.lines()
        .filter_map(|line| Some(serde_json::from_str::<serde_json::Value>(line).ok()?["command"].as_str()?.to_owned()))
        .collect()
}

fn payloads() -> Vec<String> {
    let clients =
        fs::read_dir(cases("payloads")).unwrap().flatten().filter_map(|client| fs::read_dir(client.path()).ok());
    let mut payloads: Vec<_> =
        clients.flatten().flatten().map(|file| fs::read_to_string(file.path()).unwrap()).collect();
    payloads.sort();
    payloads
}

/// One sample with a stretch of it replaced by a stretch of another, or by awkward characters.
fn spliced(samples: Vec<String>) -> impl Strategy<Value = String> {
    let graft = prop_oneof![select(samples.clone()), r#"[\\'"`$(){}\[\]<>|&;*~#\n\x00 é日\u{F8FF}-]{0,4}"#];
    (select(samples), graft, any::<[Index; 2]>(), 0..8_usize, 0..40_usize).prop_map(
        |(base, graft, [at, from], cut, length)| {
            let (at, from) = (at.index(base.chars().count() + 1), from.index(graft.chars().count() + 1));
            base.chars()
                .take(at)
                .chain(graft.chars().skip(from).take(length))
                .chain(base.chars().skip(at + cut))
                .collect()
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_command_is_analysed(line in spliced(commands())) {
        invariants::of_command(&line);
    }

    #[test]
    fn any_payload_is_refused_or_answered(payload in spliced(payloads())) {
        if let Ok(payload) = denywins::client::decode(payload.as_bytes()) {
            invariants::of_payload(payload);
        }
    }
}
