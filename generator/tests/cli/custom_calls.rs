//! A custom call's operands and shards, in an export.

use crate::export::{EXPORT, with_tree};
use crate::scratch::{PICK, edited};

#[test]
fn a_shard_must_keep_the_values_of_a_case() {
    let entry = r#"
[[stablehlo]]
name = "tt.pick"
shards = [{ input = 0, index = 0, result = 0 }]
cases = [{ input = "4x6xf32", index = { type = "4x3xi32", range = [0, 6] }, dim = 1 }]
"#;
    let scratch = with_tree();
    for (old, new, cause) in [
        ("input = 0, ", "", "changes the values of case_1"),
        ("index = 0, result = 0", "index = 1, result = 1", "needs a case whose sizes"),
        ("input = 0", "input = 2", "has no axis 2"),
        (", result = 0", "", "each result needs an axis"),
        ("index = 0", "indices = 0", "unknown operand or result `indices`"),
    ] {
        scratch.spec("pick", &format!("{PICK}{}", edited(entry, old, new)));
        let said = scratch.fail(&EXPORT);
        assert!(said.contains(cause), "{said}");
    }
    scratch.spec("pick", &format!("{PICK}{entry}"));
    scratch.succeed(&EXPORT);
    let rules =
        scratch.read("tree/lib/Dialect/StableHLO/Transforms/RegisterCustomShardingRule.cpp");
    assert!(rules.contains("getSplitShardingRule(op, {{{0, 0}, {0}}})"), "{rules}");
}

#[test]
fn flags_tell_which_operands_a_custom_call_has() {
    let entry = r#"
[[stablehlo]]
name = "tt.pick"
operands = [{ name = "shift", flag = "has_shift" }, "input", "index"]
becomes = "ttir::pick(shift.unwrap_or(input), index, dim)"
cases = [{ shift = "4x6xf32", input = "4x6xf32", index = { type = "4x3xi32", range = [0, 6] }, dim = 1 }]
"#;
    let scratch = with_tree();
    for (old, new, cause) in [
        (r#""index"]"#, r#"{ name = "index", optional = true }]"#, "is required or has one too"),
        (r#""has_shift""#, r#""dim""#, "two things named `dim`"),
    ] {
        scratch.spec("pick", &format!("{PICK}{}", edited(entry, old, new)));
        let said = scratch.fail(&["check"]);
        assert!(said.contains(cause), "{said}");
    }
    scratch.spec("pick", &format!("{PICK}{entry}"));
    scratch.succeed(&EXPORT);
    let test = scratch.read("tree/test/ttmlir/Conversion/StableHLOToTTIR/to_pick.mlir");
    assert!(test.contains(r#"has_shift = "True""#) && test.contains(r#"has_shift = "False""#));
}
