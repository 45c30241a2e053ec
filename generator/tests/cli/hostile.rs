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

/// `a60`, after each of 60 `let`s has applied `step` to the one before, for which `@` stands.
fn doubled(step: &str) -> String {
    let lets =
        (0..60).map(|n| format!("let a{} = {};", n + 1, step.replace('@', &format!("a{n}"))));
    format!("let a0 = [dim]; {} input + len([a60])", ir::join(lets, ""))
}

#[test]
fn a_short_formula_cannot_expand_without_bound() {
    assert!(with_formula(&doubled("(@, @)")).contains("at most 64 parts"));
    assert!(with_formula(&doubled("[@, @]")).contains("compile-time steps"));
    assert!(with_formula("input + len([[dim; 1000000]; 1000000])").contains("compile-time steps"));
}

#[test]
fn calls_that_double_are_refused_once() {
    let spec = |formula: &str| {
        format!(
            "summary = 'A'\noperands = ['x']\ngolden = {{ formula = '{formula}', torch = 'x' }}\ncases = [{{ x = 'f32' }}]"
        )
    };
    let scratch = Scratch::with_spec("c40", &spec("-x"));
    for n in 0..40 {
        scratch.spec(&format!("c{n}"), &spec(&format!("ttir::c{0}(ttir::c{0}(x))", n + 1)));
    }
    assert_eq!(scratch.fail(&["check"]).matches("compile-time steps").count(), 1);
}

#[test]
fn a_flood_of_mistakes_is_cut_short() {
    let spec = edited(PICK, "attrs = [", &format!("attrs = [{}", "\n1,".repeat(150)));
    let shown = Scratch::with_spec("pick", &spec).fail(&["check"]);
    assert!(shown.contains("50 more mistakes, from here on, are not shown"), "{shown}");
}

#[test]
fn a_broken_parameter_of_a_shared_device_op_is_reported() {
    let scratch = Scratch::with_spec("gather", PICK);
    scratch.spec("pick", &edited(PICK, r#""int8_t" }, "index""#, r#""int8_t" }, "a b""#));
    assert!(scratch.fail(&["check"]).contains("--> specs/test/pick.toml:"));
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
