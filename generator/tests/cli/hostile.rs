//! Specs past the limits, and specs damaged at random.

use crate::scratch::{PICK, Scratch, edited};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const LANGUAGE: &str = include_str!("../data/type.toml");

fn with_formula(formula: &str) -> String {
    Scratch::with_spec("pick", &edited(PICK, "take(input, index, dim)", formula)).fail(&["check"])
}

#[test]
fn limits_are_refusals() {
    assert!(
        with_formula(&format!("{}input{}", "(".repeat(5000), ")".repeat(5000)))
            .contains("100 levels")
    );
    assert!(with_formula(&format!("{}input", "-".repeat(16_000))).contains("100 levels"));
    assert!(with_formula(&format!("{}input", "1+".repeat(8000))).contains("100 levels"));
    assert!(with_formula(&format!("{}input", " ".repeat(20_000))).contains("at most 16384 bytes"));
    assert!(with_formula(&"#".repeat(2 << 20)).contains("past the limit"));
    assert!(with_formula("input + dim + len(0..1 << 40)").contains("past the limit"));
    assert!(
        with_formula("input + dim + sum((0..99999).map(|i| sum(0..99999)))")
            .contains("compile-time steps")
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_spec_with_one_word_swapped_never_panics(from: prop::sample::Index, to: prop::sample::Index) {
        let is_word = |char: char| char.is_alphanumeric() || char == '_';
        let words: Vec<_> = LANGUAGE.split(|char| !is_word(char)).filter(|it| !it.is_empty()).collect();
        let (old, new) = (*from.get(&words), *to.get(&words));
        let start = old.as_ptr() as usize - LANGUAGE.as_ptr() as usize;
        let damaged = [&LANGUAGE[..start], new, &LANGUAGE[start + old.len()..]].concat();
        let outcome = Scratch::with_spec("type", &damaged).run(&["generate"]);
        let is_placed = outcome.stderr.contains("--> specs/test/type.toml:");
        prop_assert!(outcome.status == Some(0) || outcome.status == Some(1) && is_placed, "{}", outcome.stderr);
    }
}
