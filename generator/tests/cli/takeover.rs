//! Which parts of an op `export tt-mlir --adopt` replaces unasked.

use crate::adopt::{EMITC, RUNTIME, TABLE, with_attributes};
use crate::export::{EXPORT, change, disown, exported, sources, with};
use crate::scratch::{PICK, Scratch, edited};

const CONVERSION: &str = "tree/lib/Conversion/TTIRToTTNN/TTIRToTTNN.cpp";
const EMITPY: &str = "tree/lib/Conversion/TTNNToEmitPy/TTNNToEmitPy.cpp";
const MODEL: &str = "tree/lib/OpModel/TTNN/TTNNOpModel.cpp";
const BUILDER: &str = "tree/tools/builder/ttir/ttir_builder.py";
const GOLDEN: &str = "tree/tools/golden/mapping.py";

/// The tree's code does what the spec's would, and says `mine` in each part.
fn spelled_otherwise() -> Scratch {
    let scratch = exported();
    disown(&scratch);
    for (path, old, new) in [
        (
            CONVERSION,
            "rewriter.replaceOpWithNewOp<ttnn::GatherOp>",
            "auto &mine = rewriter;\nmine.replaceOpWithNewOp<ttnn::GatherOp>",
        ),
        (
            EMITC,
            "emitter.emit<int8_t>(srcOp.getDimAttr())",
            "/*mine=*/emitter.emit(srcOp.getDim())",
        ),
        (EMITPY, "emitter.emit(srcOp.getIndex())", "/*mine=*/emitter.emit(srcOp.getIndex())"),
        (RUNTIME, "::ttnn::Tensor output =", "int32_t mine = op->dim();\n::ttnn::Tensor output ="),
        (RUNTIME, "op->dim(), index)", "mine, index, std::nullopt)"),
        (MODEL, "inputSpec, dim,", "inputSpec, /*mine=*/static_cast<int8_t>(dim),"),
        (BUILDER, "input_golden", "mine"),
    ] {
        let text = scratch.read(path);
        assert!(text.contains(old), "no `{old}` in {text}");
        scratch.write(path, &text.replace(old, new));
    }
    scratch
}

fn still_mine(scratch: &Scratch) -> Vec<&'static str> {
    let paths = [CONVERSION, EMITC, EMITPY, RUNTIME, MODEL, BUILDER];
    paths.into_iter().filter(|it| scratch.read(it).contains("mine")).collect()
}

#[test]
fn code_that_does_the_same_is_replaced_and_then_follows_the_spec() {
    let scratch = spelled_otherwise();
    let before = sources(&scratch);
    let said = scratch.succeed(&with("--adopt")).stderr;
    let all = "the spec now gives its conversion, emitc, emitpy, runtime, op-model, builder";
    assert!(said.contains(all), "{said}");
    assert_eq!(still_mine(&scratch), [""; 0]);
    assert_eq!(scratch.read(GOLDEN), before[&GOLDEN["tree/".len()..]]);
    assert!(scratch.succeed(&with("--adopt")).stdout.contains("is up to date"));

    let constant = r#"}, "index", { name = "sparse", cpp = "bool", value = "true" }]"#;
    scratch.spec("pick", &edited(PICK, r#"}, "index"]"#, constant));
    assert!(!scratch.succeed(&EXPORT).stderr.contains("--replace"));
    assert!(scratch.read(RUNTIME).contains("index, /*sparse=*/true)"));

    scratch.spec("pick", &with_attributes(&["sparse"]));
    scratch.succeed(&EXPORT);
    for (path, text) in [
        (CONVERSION, "op.getSparseAttr()"),
        (EMITC, "srcOp.getSparseAttr()"),
        (EMITPY, "srcOp.getSparseAttr()"),
        (TABLE, "  out: tt.target.ttnn.TensorRef;\n  sparse: bool;\n}"),
        (RUNTIME, "index, op->sparse())"),
        (MODEL, "indexSpec, sparse)"),
        (BUILDER, "sparse: bool = False"),
        (GOLDEN, "sparse_attr"),
    ] {
        assert!(scratch.read(path).contains(text), "no `{text}` in {}", scratch.read(path));
    }
    scratch.succeed(&with("--remove"));
    assert!(sources(&scratch) == before);
}

#[test]
fn code_that_does_something_else_stays_and_the_difference_is_named() {
    for (part, path, old, new, difference) in [
        (
            "conversion",
            CONVERSION,
            "auto &mine",
            "tag(op);\nauto &mine",
            "has `tag(op)`, which the spec lacks",
        ),
        (
            "conversion",
            CONVERSION,
            "using OpConversionPattern<ttir::PickOp>::OpConversionPattern;",
            "PickOpConversionPattern(MLIRContext *mine) {}",
            "has a constructor of its own",
        ),
        ("emitc", EMITC, "srcOp.getDim()", "srcOp.getDim() + 1", "has `srcOp.getDim() + 1` where"),
        (
            "emitpy",
            EMITPY,
            "getIndex())",
            "getIndex()), emitter.emit(std::nullopt, \"fast\")",
            "\"fast\")`, which the spec lacks",
        ),
        ("runtime", RUNTIME, "mine, index", "index, mine", "where the spec gives `op->dim()`"),
        (
            "runtime",
            RUNTIME,
            "int32_t mine",
            "if (isRetained()) {\nreturn;\n}\nint32_t mine",
            "has `if (isRetained())`",
        ),
        ("op-model", MODEL, "static_cast<int8_t>(dim)", "0", "has `0` where the spec gives `dim`"),
        ("builder", BUILDER, "dim: int,", "dim: int = 0,", "has `dim = 0`"),
    ] {
        let scratch = spelled_otherwise();
        scratch.write(path, &scratch.read(path).replace(old, new));
        let (before, said) = (scratch.read(path), scratch.succeed(&with("--adopt")).stderr);
        let note = format!(
            "keeps its own {part}, which `--replace {part}` would change:\n  {}:",
            &path["tree/".len()..]
        );
        assert!(said.contains(&note) && said.contains(difference), "{said}");
        assert_eq!((still_mine(&scratch), scratch.read(path)), (vec![path], before));

        let said = scratch.succeed(&[&EXPORT[..], &["--replace", part]].concat()).stderr;
        assert!(
            said.contains(&format!("its {part} changes")) && said.contains(difference),
            "{said}"
        );
        assert_eq!(still_mine(&scratch), [""; 0]);
    }
}

#[test]
fn a_part_can_be_kept_or_given_back() {
    let scratch = spelled_otherwise();
    assert!(scratch.fail(&with("--keep=emitc")).contains("--keep is for an adopted op"));
    scratch.succeed(&[&with("--adopt")[..], &["--keep=emitc"]].concat());
    assert_eq!(still_mine(&scratch), [EMITC]);
    scratch.succeed(&with("--keep=runtime"));
    scratch.succeed(&EXPORT);
    assert_eq!(still_mine(&scratch), [EMITC, RUNTIME]);
    let both = [&with("--keep=emitc")[..], &["--replace=emitc"]].concat();
    assert!(scratch.fail(&both).contains("named by both --keep and --replace"));
}

#[test]
fn the_golden_is_replaced_when_that_is_asked() {
    let scratch = spelled_otherwise();
    scratch.succeed(&[&with("--adopt")[..], &["--replace=golden"]].concat());
    // The device op still has the old one.
    assert!(scratch.read(GOLDEN).contains("ttir.PickOp: ttir_pick_op_golden,"));
}

#[test]
fn code_that_takes_an_attribute_for_optional_is_not_written_for_one_that_is_not() {
    let scratch = spelled_otherwise();
    let definitions = "tree/include/ttmlir/Dialect/TTNN/IR/TTNNOps.td";
    change(&scratch, definitions, "I32Attr:$dim", "OptionalAttr<I32Attr>:$dim");
    let said = scratch.succeed(&with("--adopt")).stderr;
    assert!(said.contains("which in the tree may lack `dim`"), "{said}");
    assert_eq!(still_mine(&scratch), [CONVERSION, EMITC, EMITPY, RUNTIME, MODEL]);
}
