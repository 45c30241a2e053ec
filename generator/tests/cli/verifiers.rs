//! What an exported verifier checks.

use crate::export::{EXPORT, VERIFIERS, with_tree};
use crate::scratch::{Scratch, edited};

/// The formula fails if `parts` does not divide the width.
const FOLDED: &str = r#"summary = "Sums equal parts of each row."
operands = ["input"]
attrs = [{ name = "parts", type = "i32", min = 1 }]
results = [{ name = "result", shape = "[shape(input)[0], parts]" }]

[golden]
formula = """
let [rows, width] = shape(input);
let sums = reduce(reshape(input, [rows, parts, width / parts]), [2], Sum);
reshape(sums, [rows, parts])
"""
torch = "input.reshape(input.shape[0], parts, -1).sum(2)"

[ttnn]
header = "pick.hpp"

[[cases]]
input = "4x64xbf16"
parts = 2
"#;

const RULE: &str = r#"[[verify]]
that = "rank(input) == 2 && shape(input)[1] % parts == 0"
error = "parts must divide the width of a matrix"

[golden]"#;

/// The verifier, and the export's notes.
fn exported(spec: &str) -> (String, String) {
    let scratch = with_tree();
    scratch.spec("pick", spec);
    let notes = scratch.succeed(&[&EXPORT[..], &["--only=dialect", "--no-format"]].concat()).stderr;
    let text = scratch.read(VERIFIERS);
    (text.split_once("PickOp::verify()").unwrap().1.to_owned(), notes)
}

#[test]
fn a_step_that_no_rule_guards_is_checked_and_noted() {
    let (verifier, notes) = exported(FOLDED);
    assert!(verifier.contains("input must have rank 2, not "), "{verifier}");
    assert!(verifier.contains("reshape"), "{verifier}");
    assert!(notes.contains("the verifier of ttir.pick follows the formula"), "{notes}");
}

#[test]
fn with_enough_rules_only_they_and_the_shape_are_checked() {
    let (verifier, notes) = exported(&edited(FOLDED, "[golden]", RULE));
    assert_eq!(verifier.matches("emitOpError").count(), 3, "{verifier}");
    assert!(!notes.contains("follows the formula"), "{notes}");
}

#[test]
fn a_stated_shape_must_be_the_formulas() {
    let scratch = Scratch::with_spec("pick", &edited(FOLDED, "[0], parts]\" }", "[1], parts]\" }"));
    let said = scratch.fail(&["check"]);
    let cause = "the `shape` of result is [64, 2], but the formula gives [4, 2]";
    assert!(said.contains("pick.toml:") && said.contains(cause), "{said}");
}

#[test]
fn a_shape_that_only_fits_the_cases_is_not_exported() {
    let spec = edited(&edited(FOLDED, "[golden]", RULE), "[0], parts]\" }", "[0], 2]\" }");
    let (verifier, notes) = exported(&spec);
    assert!(notes.contains("the `shape` of result is"), "{notes}");
    assert!(!verifier.contains(", 2}"), "{verifier}");
}

#[test]
fn a_rejected_rank_is_tested_in_the_verifiers_own_words() {
    let scratch = with_tree();
    let case = "[[cases]]\ninput = \"4xbf16\"\nparts = 2\nrejects = \"expected 2 entries\"\n";
    scratch.spec("pick", &format!("{FOLDED}\n{case}"));
    scratch.succeed(&EXPORT);
    let test = scratch.read("tree/test/ttmlir/Dialect/TTIR/pick/pick_tests_negative.mlir");
    assert!(test.contains("CHECK-SAME: input must have rank 2, not\n"), "{test}");
}
