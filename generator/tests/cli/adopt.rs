//! How `export tt-mlir --adopt` amends the tree's own code.

use crate::export::{
    DEFINITIONS, EXPORT, VERIFIERS, change, disown, exported, sources, with, with_tree,
};
use crate::scratch::{PICK, Scratch, edited};

pub const TABLE: &str = "tree/include/ttmlir/Target/TTNN/operations/gather.fbs";
pub const RUNTIME: &str = "tree/runtime/lib/ttnn/operations/test/gather.cpp";
pub const EMITC: &str = "tree/lib/Conversion/TTNNToEmitC/TTNNToEmitC.cpp";
pub const STABLEHLO: &str = "tree/lib/Conversion/StableHLOToTTIR/StableHLOToTTIRPatterns.cpp";
const DIM: &str = r#"{ name = "dim", type = "i32", axis_of = "input" }"#;

/// The tree has `pick` in code that no export knows of, and that has habits of its own.
pub fn hand_written() -> Scratch {
    let scratch = exported();
    disown(&scratch);
    change(
        &scratch,
        DEFINITIONS,
        "let hasVerifier = 1;",
        "let hasVerifier = 1;\n  let hasFolder = 1;",
    );
    change(&scratch, VERIFIERS, "index has rank", "my index has rank");
    change(&scratch, RUNTIME, "op->dim(), index)", "myAxis(op->dim()), index, /*sparse=*/false)");
    scratch
}

/// Adopts the op, and leaves all its code to be amended.
pub fn keeping_all() -> Vec<&'static str> {
    [&with("--adopt")[..], &["--keep=conversion,emitc,emitpy,runtime,op-model,builder"]].concat()
}

pub fn with_attributes(names: &[&str]) -> String {
    let attrs =
        names.iter().map(|it| format!(r#", {{ name = "{it}", type = "bool", default = false }}"#));
    let params = names.iter().map(|it| format!(r#", "{it}""#));
    let spec = edited(PICK, DIM, &format!("{DIM}{}", attrs.collect::<String>()));
    edited(&spec, r#"}, "index"]"#, &format!(r#"}}, "index"{}]"#, params.collect::<String>()))
}

#[test]
fn adopting_changes_no_part_that_is_kept_and_is_advised() {
    let scratch = hand_written();
    assert!(scratch.fail(&EXPORT).contains("--adopt takes over the tree's ttir.pick"));
    let before = sources(&scratch);
    assert!(scratch.succeed(&keeping_all()).stdout.contains("is up to date"));
    assert!(scratch.succeed(&EXPORT).stdout.contains("is up to date"));
    assert!(sources(&scratch) == before);
    assert!(with_tree().fail(&keeping_all()).contains("the tree has no ttir.pick"));
}

#[test]
fn a_new_attribute_reaches_each_layer_and_can_be_taken_back() {
    let scratch = hand_written();
    let before = sources(&scratch);
    scratch.succeed(&keeping_all());
    scratch.spec("pick", &with_attributes(&["sparse"]));
    let notes = scratch.succeed(&EXPORT).stderr;
    assert!(
        notes.contains("do not know of `sparse`") && notes.contains("IR/TTIROps.cpp"),
        "{notes}"
    );
    for (path, text) in [
        (DEFINITIONS, "DefaultValuedAttr<BoolAttr, \"false\">:$sparse);"),
        (DEFINITIONS, "let hasFolder = 1;"),
        (VERIFIERS, "my index has rank"),
        ("tree/include/ttmlir/Dialect/TTNN/IR/TTNNOps.td", ":$sparse);"),
        (
            "tree/lib/Conversion/TTIRToTTNN/TTIRToTTNN.cpp",
            "newOp.setSparseAttr(op.getSparseAttr());",
        ),
        (EMITC, "getIndex()), emitter.emit<bool>(srcOp.getSparseAttr())"),
        ("tree/lib/Conversion/TTNNToEmitPy/TTNNToEmitPy.cpp", "srcOp.getSparseAttr()"),
        (TABLE, "  out: tt.target.ttnn.TensorRef;\n  sparse: bool;\n}"),
        ("tree/lib/Target/TTNN/TTNNToFlatbuffer.cpp", "output, sparse);"),
        (RUNTIME, "myAxis(op->dim()), index, op->sparse());"),
        (
            "tree/include/ttmlir/OpModel/TTNN/TTNNOpModel.h",
            "bool sparse, TTNNLayoutAttr outputLayout",
        ),
        ("tree/lib/OpModel/TTNN/TTNNOpModel.cpp", "indexSpec, sparse)"),
        (
            "tree/lib/Dialect/TTNN/Interfaces/TTNNOpModelInterface.cpp",
            "sparse, opConfig.outputLayout",
        ),
        ("tree/tools/builder/ttir/ttir_builder.py", "sparse: bool = False"),
        ("tree/tools/golden/mapping.py", "sparse_attr"),
    ] {
        assert!(scratch.read(path).contains(text), "no `{text}` in {}", scratch.read(path));
    }
    assert!(scratch.succeed(&EXPORT).stdout.contains("is up to date"));
    scratch.succeed(&with("--remove"));
    assert!(sources(&scratch) == before);
}

#[test]
fn slots_and_edits_outlive_a_second_attribute() {
    let scratch = hand_written();
    scratch.spec("pick", &with_attributes(&["sparse"]));
    scratch.succeed(&keeping_all());
    change(
        &scratch,
        EMITC,
        "class GatherOpConversionPattern",
        "class GatherOpConversionPattern final",
    );
    scratch.spec("pick", &with_attributes(&["early", "sparse"]));
    scratch.succeed(&EXPORT);
    assert!(scratch.read(TABLE).contains("  sparse: bool;\n  early: bool;\n}"));
    assert!(
        scratch
            .read("tree/lib/Target/TTNN/TTNNToFlatbuffer.cpp")
            .contains("output, sparse, early);")
    );
    assert!(["final", "getEarlyAttr"].iter().all(|it| scratch.read(EMITC).contains(it)));
}

/// The tree's own code has `sparse` in every layer.
fn hand_written_with_attribute() -> Scratch {
    let scratch = with_tree();
    scratch.spec("pick", &with_attributes(&["sparse"]));
    scratch.succeed(&EXPORT);
    disown(&scratch);
    scratch.succeed(&keeping_all());
    scratch
}

#[test]
fn a_removed_attribute_leaves_each_layer_but_keeps_its_slot() {
    let scratch = hand_written_with_attribute();
    let before = sources(&scratch);
    scratch.spec("pick", PICK);
    assert!(scratch.succeed(&EXPORT).stderr.contains("may still use `sparse`"));
    assert!(scratch.read(TABLE).contains("  sparse: bool (deprecated);\n  out:"));
    let is_code =
        |path: &str| [".td", ".cpp", ".h", "/ttir_builder.py"].iter().any(|it| path.ends_with(it));
    for (path, text) in sources(&scratch) {
        // The way to the CPU is one of the other lowerings that the note lists.
        let is_left = !is_code(&path) || path.contains("TTIRToEmitPy");
        assert!(
            is_left || !text.replace("SparseMatmul", "").to_lowercase().contains("sparse"),
            "{path}: {text}"
        );
    }
    assert!(scratch.succeed(&EXPORT).stdout.contains("is up to date"));
    scratch.succeed(&with("--remove"));
    assert!(sources(&scratch) == before);
}

#[test]
fn an_attribute_that_the_tree_computes_with_is_not_removed() {
    let scratch = hand_written_with_attribute();
    change(&scratch, RUNTIME, "op->out(), output", "op->sparse() ? a : b, output");
    let before = sources(&scratch);
    scratch.spec("pick", PICK);
    let said = scratch.fail(&EXPORT);
    assert!(said.contains("gather.cpp:") && said.contains("cannot take `sparse` out"), "{said}");
    assert!(sources(&scratch) == before);
}

#[test]
fn an_attribute_that_came_and_went_keeps_the_slots_after_it() {
    let scratch = hand_written();
    scratch.spec("pick", &with_attributes(&["sparse", "late"]));
    scratch.succeed(&keeping_all());
    scratch.spec("pick", &with_attributes(&["late"]));
    scratch.succeed(&EXPORT);
    assert!(scratch.read(TABLE).contains("  sparse: bool (deprecated);\n  late: bool;\n}"));
}

#[test]
fn the_verifier_gains_only_the_rules_that_come_after_adoption() {
    let scratch = hand_written();
    change(&scratch, DEFINITIONS, "AnyRankedTensor:$index,", "AnyRankedTensor:$positions,");
    scratch.succeed(&keeping_all());
    let rule = "[[verify]]\nthat = \"shape(index)[dim] <= 64\"\nerror = \"too many\"\n\n[golden]";
    scratch.spec("pick", &edited(PICK, "[golden]", rule));
    scratch.succeed(&EXPORT);
    let text = scratch.read(VERIFIERS);
    let (rules, own) = text.split_once("PickOp::verify()").unwrap();
    assert!(rules.contains("op.getPositions()") && rules.contains("too many"), "{text}");
    assert!(!rules.contains("index has rank"), "{text}");
    assert!(own.contains("my index has rank") && own.contains("return verifyPickOpRules(*this);"));
}

#[test]
fn a_spec_that_describes_another_op_is_refused() {
    let scratch = hand_written();
    let cases = [
        ("$dim);", "$dim,\n BoolAttr:$mine);", "has `mine`, which the spec lacks"),
        ("I32Attr:$dim", "SI64Attr:$dim", "has `dim` as SI64Attr where the spec has I32Attr"),
        ("AnyRankedTensor:$index,", "", "has other operands"),
    ];
    let definitions = scratch.read(DEFINITIONS);
    for (old, new, reason) in cases {
        scratch.write(DEFINITIONS, &edited(&definitions, old, new));
        let said = scratch.fail(&keeping_all());
        assert!(said.contains("TTIROps.td:") && said.contains(reason), "{said}");
    }
}

#[test]
fn a_default_must_agree_at_first_and_may_change_later() {
    let scratch = hand_written();
    change(&scratch, DEFINITIONS, "I32Attr:$dim", "DefaultValuedAttr<I32Attr, \"0\">:$dim");
    let with_default = |default| {
        edited(PICK, "axis_of = \"input\"", &format!("axis_of = \"input\", default = {default}"))
    };
    scratch.spec("pick", &with_default(-1));
    assert!(
        scratch.fail(&keeping_all()).contains("has the default \"0\" where the spec has \"-1\"")
    );
    scratch.spec("pick", &with_default(0));
    scratch.succeed(&keeping_all());
    scratch.spec("pick", &with_default(-1));
    scratch.succeed(&EXPORT);
    assert!(scratch.read(DEFINITIONS).contains("DefaultValuedAttr<I32Attr, \"-1\">:$dim"));
}

#[test]
fn a_call_that_has_something_else_in_the_place_is_refused() {
    let scratch = hand_written();
    change(&scratch, RUNTIME, "/*sparse=*/false", "isSparse(input)");
    scratch.spec("pick", &with_attributes(&["sparse"]));
    let said = scratch.fail(&keeping_all());
    assert!(said.contains("gather.cpp:") && said.contains("passes `isSparse(input)`"), "{said}");
    scratch.succeed(&[&keeping_all()[..], &["--skip", "runtime"]].concat());
}

#[test]
fn an_op_of_a_template_gets_a_class_of_its_own() {
    let scratch = hand_written();
    let shared = scratch
        .read(EMITC)
        .replace("mlir::tt::ttnn::GatherOp", "Op")
        .replace("GatherOpConversion", "Shared");
    let shared = edited(&shared, "class Shared", "template <typename Op>\nclass Shared");
    scratch
        .write(EMITC, &edited(&shared, "add<SharedPattern>", "add<SharedPattern<ttnn::GatherOp>>"));
    scratch.spec("pick", &with_attributes(&["sparse"]));
    scratch.succeed(&keeping_all());
    let text = scratch.read(EMITC);
    let (template, own) = text.split_once("class GatherOpConversionPattern").unwrap();
    assert!(template.contains("class SharedPattern") && !template.contains("Sparse"), "{text}");
    assert!(
        own.contains("matchAndRewrite(ttnn::GatherOp srcOp") && own.contains("getSparseAttr"),
        "{text}"
    );
    assert!(own.contains("add<GatherOpConversionPattern>"), "{text}");
}

#[test]
fn only_the_folds_and_custom_calls_that_come_after_adoption_are_added() {
    let fold = |dim: i32| {
        format!(
            "\n[[folds]]\nwhen = \"dim == {dim} && len(shape(type(input))) == 2\"\n\
             becomes = \"ttir::pick(input, index, {dim} + 2, result = type(result))\"\n"
        )
    };
    let spec = |calls: &str, folds: String| format!("stablehlo = [{calls}]\n{PICK}{folds}");
    let scratch = hand_written();
    let before = sources(&scratch);
    scratch.spec("pick", &spec(r#""tt.old""#, fold(-1)));
    scratch.succeed(&keeping_all());
    assert!(sources(&scratch) == before);

    scratch.spec("pick", &spec(r#""tt.old", "tt.new""#, fold(-1) + &fold(-2)));
    scratch.succeed(&EXPORT);
    let (verifiers, patterns) = (scratch.read(VERIFIERS), scratch.read(STABLEHLO));
    assert!(scratch.read(DEFINITIONS).contains("let hasCanonicalizer = 1;"));
    assert_eq!(verifiers.matches("patterns.add(").count(), 1, "{verifiers}");
    assert!(verifiers.contains("!= -2"), "{verifiers}");
    assert!(patterns.contains(r#""tt.new""#) && !patterns.contains("tt.old"), "{patterns}");
    scratch.succeed(&with("--remove"));
    assert!(sources(&scratch) == before);
}

#[test]
fn a_compute_config_reaches_each_layer_of_the_device_op() {
    let scratch = hand_written();
    change(&scratch, RUNTIME, "#include \"tt/runtime/detail/ttnn/operations/utils.h\"\n", "");
    let trial = "tree/lib/Dialect/TTNN/Transforms/Trial.cpp";
    scratch.write(
        trial,
        "void f() {\n  it.validateOp<GatherOp>(op, loc, {type}, x, index, dim);\n}\n",
    );
    let before = sources(&scratch);
    scratch.succeed(&keeping_all());
    scratch
        .spec("pick", &edited(PICK, r#"}, "index"]"#, r#"}, "index", "compute_kernel_config"]"#));
    scratch.succeed(&EXPORT);
    let ops = "tree/include/ttmlir/Dialect/TTNN/IR/TTNNOps.td";
    for (path, text) in [
        (ops, "<\"gather\", [TTNN_ComputeKernelConfigOpInterface]>"),
        (ops, "OptionalAttr<TTNN_DeviceComputeKernelConfig>:$compute_config);"),
        ("tree/lib/Conversion/TTIRToTTNN/TTIRToTTNN.cpp", ", /*compute_config=*/nullptr)"),
        (trial, "dim, /*compute_config=*/nullptr)"),
        (EMITC, "emitter.emit(srcOp.getComputeConfigAttr())"),
        (TABLE, "include \"ttmlir/Target/TTNN/operations/configs.fbs\";"),
        (TABLE, "  compute_config: tt.target.ttnn.DeviceComputeKernelConfig;\n}"),
        (RUNTIME, "ttnn/operations/utils.h"),
        (RUNTIME, "index, *computeConfig)"),
        ("tree/lib/OpModel/TTNN/TTNNOpModel.cpp", "indexSpec, *computeConfigValue)"),
    ] {
        assert!(scratch.read(path).contains(text), "no `{text}` in {}", scratch.read(path));
    }
    assert!(scratch.succeed(&EXPORT).stdout.contains("is up to date"));
    scratch.succeed(&with("--remove"));
    assert!(sources(&scratch) == before);
}

#[test]
fn an_integer_changes_its_sign_in_the_record_and_where_the_op_is_built() {
    let user = "tree/lib/Dialect/TTNN/Transforms/Mine.cpp";
    let scratch = hand_written();
    let call = |dim: &str| format!("  b.create<GatherOp>(loc, type, x, index, {dim});\n");
    let calls = ["b.getI32IntegerAttr(1)", "-1", "mine"].map(call).concat();
    scratch.write(user, &format!("void build() {{\n{calls}}}\n"));
    scratch.succeed(&keeping_all());
    let retyped =
        |ty: &str| edited(PICK, r#"from = "dim","#, &format!(r#"from = "dim", type = "{ty}","#));

    scratch.spec("pick", &retyped("i64"));
    assert!(scratch.fail(&EXPORT).contains("`dim` cannot change from I32Attr to I64Attr"));
    scratch.spec("pick", &retyped("si32"));
    assert!(scratch.fail(&EXPORT).contains("`--replace conversion`"));
    let notes = scratch.succeed(&with("--replace=conversion")).stderr;
    assert!(notes.contains("if `mine` is an attribute") && !notes.contains("`-1`"), "{notes}");
    for (path, text) in [
        ("tree/include/ttmlir/Dialect/TTNN/IR/TTNNOps.td", " SI32Attr:$dim"),
        ("tree/lib/Conversion/TTIRToTTNN/TTIRToTTNN.cpp", "getSI32IntegerAttr("),
        (user, "b.getSI32IntegerAttr(1)"),
    ] {
        assert!(scratch.read(path).contains(text), "no `{text}` in {}", scratch.read(path));
    }
    assert!(scratch.succeed(&EXPORT).stdout.contains("is up to date"));
}
