#![no_main]
#![allow(dead_code)]

#[path = "../../policies/content-rules/src/clues.rs"]
mod clues;
#[path = "../../policies/content-rules/src/expression.rs"]
mod expression;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((typed, text)) = input.split_once('\n').filter(|(typed, _)| typed.len() <= 100) else { return };
    let expression = expression::Expression::from(typed.to_owned());
    if expression.check().is_err() {
        return;
    }
    // The policy is not loaded for a text without a clue, so a match must have one.
    for text in [text.to_owned()].into_iter().chain(expression.example()) {
        let has_clue = |clues: &[String]| clues.iter().any(|clue| clues::folded(&text).contains(clue));
        assert!(expression.matches(&text).is_empty() || expression.clues().is_none_or(has_clue));
    }
});
