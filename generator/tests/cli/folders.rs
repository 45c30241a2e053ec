//! `folder = true` in an export. The oracles build the folders, and check their values.

use crate::export::{DEFINITIONS, EXPORT, VERIFIERS, change, disown, sources, with, with_tree};
use crate::scratch::{PICK, Scratch};

const LEAKY: &str = r#"summary = "Scales the negative values."
operands = ["input"]
attrs = [{ name = "slope", type = "f32", default = 0.5 }]

[golden]
formula = "select(input > 0, input, slope * input)"
torch = "torch.where(input > 0, input, slope * input)"

[ttnn]
header = "pick.hpp"

[[cases]]
input = "4x64xbf16"
"#;

fn asking(scratch: &Scratch, spec: &str) {
    scratch.spec("pick", &format!("folder = true\n{spec}"));
}

/// The tree has the op as its own, without a folder.
fn adopted() -> Scratch {
    let scratch = with_tree();
    scratch.spec("pick", LEAKY);
    scratch.succeed(&EXPORT);
    disown(&scratch);
    scratch.succeed(&with("--adopt"));
    scratch
}

#[test]
fn an_adopted_op_gains_a_folder_and_loses_it_again() {
    let scratch = adopted();
    let before = sources(&scratch);
    asking(&scratch, LEAKY);
    scratch.succeed(&EXPORT);
    let text = scratch.read(VERIFIERS);
    assert!(text.contains("return eltwise::select(input > 0, input, slope * input);"), "{text}");
    assert_eq!(scratch.read(DEFINITIONS).matches("let hasFolder = 1;").count(), 2);
    scratch.spec("pick", LEAKY);
    scratch.succeed(&EXPORT);
    assert!(sources(&scratch) == before);
}

#[test]
fn the_trees_own_folder_is_not_replaced() {
    let scratch = adopted();
    let own = "OpFoldResult PickOp::fold(FoldAdaptor) {\n  return {};\n}\n\nvoid TTIRDialect::init";
    change(&scratch, VERIFIERS, "void TTIRDialect::init", own);
    asking(&scratch, LEAKY);
    assert!(scratch.fail(&EXPORT).contains("ttir.pick has a folder already"));
}

#[test]
fn a_formula_that_moves_data_is_refused() {
    let scratch = with_tree();
    asking(&scratch, PICK);
    let error = scratch.fail(&EXPORT);
    assert!(error.contains("ttir.pick can have no `folder`: `take` is not elementwise"), "{error}");
}

#[test]
fn a_header_that_an_earlier_pull_request_brought_stays_the_trees() {
    let scratch = with_tree();
    asking(&scratch, LEAKY);
    scratch.succeed(&EXPORT);
    let path = "tree/include/ttmlir/Dialect/TTIR/IR/ElementwiseFolding.h";
    let header = scratch.read(path);
    for (text, differs) in [(header.clone(), false), (header + "// More.\n", true)] {
        let later = with_tree();
        later.write(path, &text);
        asking(&later, LEAKY);
        assert_eq!(later.succeed(&EXPORT).stderr.contains("differs from the export's"), differs);
        later.succeed(&with("--remove"));
        assert_eq!(later.read(path), text);
    }
}
